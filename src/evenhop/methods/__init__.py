"""What you need to write a method of your own."""

from evenhop.methods.base import Method, Task
from evenhop.methods.inputs import Inputs
from evenhop.methods.registry import register
from evenhop.methods.settings import Settings

__all__ = ["Inputs", "Method", "Settings", "Task", "register"]
