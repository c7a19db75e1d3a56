"""How a pass-or-fail condition came out."""

from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.results.record import Difference, Record, Share, require

GateReason = Literal["undefined", "positives_left_out", "too_few_positives"]


class GateFigures(Record, frozen=True):
    gap: str
    """The figure's name, as it was typed."""
    limit: Share
    compared: Difference | None
    passed: bool
    fails: Literal["above", "below"] | UnsetType = UNSET
    on: Literal["interval", "value"] | UnsetType = UNSET
    worst_case: Difference | UnsetType | None = UNSET
    """The end of the interval that a pass does not rule out."""
    reason: GateReason | UnsetType | None = UNSET
    """Why nothing could be compared."""

    def __post_init__(self) -> None:
        is_floor = self.gap.endswith("_ratio") if self.fails is UNSET else self.fails == "below"
        within = self.compared is not None and (
            self.compared >= self.limit if is_floor else self.compared <= self.limit
        )
        require(self.passed == within, "`passed` does not follow from `compared` and `limit`")


class Gate(GateFigures, frozen=True, kw_only=True):
    text: str


class AnyGate(Gate, frozen=True, kw_only=True):
    """On a figure that need not be a share."""

    limit: float
    compared: float | None
    worst_case: float | UnsetType | None = UNSET
