"""See `records.rule`."""

from typing import Literal

from evenhop.records.rule import RuleRecord
from evenhop.records.rule import __getattr__ as __getattr__

EvenOutRecord = RuleRecord
RepairName = Literal["none", "parity", "opportunity", "lift"]
"""What a method's `repair` setting may be: nothing, evening out one of two gaps, or a lift."""
