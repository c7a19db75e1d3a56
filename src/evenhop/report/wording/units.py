"""A measure's figures in its own unit: percent and points for a share, and plain numbers for anything else."""

import math
from dataclasses import dataclass

from evenhop.records.measures import Measures
from evenhop.report.wording.phrases import in_points

_DIGITS = 3
_TINY_SHARE = 5e-4
"""An item's exposure in a large catalogue would round to 0."""


def number(value: float, beside: float | None = None) -> str:
    """To three digits. `beside` is a difference that must still show, as between 1,000,000 and 1,000,002."""
    size = min(abs(value), 10 * abs(beside)) if beside and value else abs(value)
    if not 1e-5 < size < 1e15:
        return f"{value:z.{_DIGITS}g}"
    return f"{value:z,.{max(_DIGITS - 1 - math.floor(math.log10(size)), 0)}f}"


@dataclass(frozen=True)
class Unit:
    is_share: bool

    @classmethod
    def of(cls, measure: str, measures: Measures) -> "Unit":
        return cls(measures[measure].is_share)

    def level(self, value: float, beside: float | None = None) -> str:
        """A group's own figure, such as "42.0%". `beside` is as in `number`."""
        return f"{self.bare(value)}%" if self.is_share else number(value, beside)

    def bare(self, value: float, beside: float | None = None) -> str:
        """For a table or a range, where the unit is said once."""
        if not self.is_share:
            return number(value, beside)
        return number(100 * value) if 0 < abs(value) < _TINY_SHARE else in_points(value)

    def signed(self, value: float) -> str:
        return f"{'+' if value > 0 else ''}{self.bare(value)}"

    def gap(self, value: float) -> str:
        """A difference, such as "4.2 points"."""
        return f"{self.bare(value)}{self.suffix}"

    @property
    def suffix(self) -> str:
        return " points" if self.is_share else ""
