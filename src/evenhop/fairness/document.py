"""The parts of the audit document. Rates are fractions, and whatever is undefined is None."""

from typing import Any, NotRequired, TypedDict

AUDIT_FORMAT = 1
Document = dict[str, Any]


class Gap(TypedDict):
    value: float
    low: float
    high: float
    chance: float | None
    p_value: float | None


class Finding(TypedDict):
    axis: str
    gap: str
    robust: bool
    text: str
    harmed: int
    p_value: float
    within: NotRequired[str]
    group: NotRequired[str]


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
