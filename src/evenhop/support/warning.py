"""Warnings about input that was accepted, but could have meant something else."""

import inspect
import warnings

from evenhop.support.spelling import with_keywords


class InputWarning(UserWarning):
    """The message names the reading that was taken, and the option that settles it."""

    def __init__(self, message: str) -> None:
        super().__init__(with_keywords(message))
        self.message = message


def warn(message: str) -> None:
    """Python shows the warning at the caller's own line, however deep in evenhop it arose."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("evenhop."):
        frame, level = frame.f_back, level + 1
    warnings.warn(InputWarning(message), stacklevel=level)
