"""How a pass-or-fail condition came out."""

from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.records.groups import Coverage
from evenhop.records.record import Difference, Record, Share, require

GateReason = Literal["undefined", "positives_left_out", "too_few_positives", "too_few_nodes", "missing_predictions"]
EACH_GROUP = "each_group"


class GateFigures(Record, frozen=True):
    """The figures of a gate."""

    gap: str
    """The name of the figure, as you typed it, such as `degree.accuracy` or `recall`."""
    limit: Share
    """Your limit, in the figure's own unit."""
    compared: Difference | None
    """The number that was held against `limit`. It is the figure's value, or the favourable end of its interval if `on`
    is `interval`. In a comparison, the figure is the loss. For `each_group`, it is the largest loss that is beyond
    chance, or 0. For `coverage`, it is the worst group's. Null if there is a `reason`."""
    passed: bool
    """Whether the gate passed."""
    fails: Literal["above", "below"] | UnsetType = UNSET
    """The side of `limit` on which the gate fails."""
    on: Literal["interval", "value"] | UnsetType = UNSET
    """`--gate-on`: whether the whole `interval` must be past the limit to fail, or only the `value`."""
    worst_case: Difference | UnsetType | None = UNSET
    """The unfavourable end of the interval, which a pass does not rule out. Null if the figure is undefined."""
    reason: GateReason | UnsetType | None = UNSET
    """Why the gate failed for want of evidence. The figure is `undefined`; or some group has too few nodes of the
    positive class (`positives_left_out`); or that class is too rare for the figure to say much (`too_few_positives`);
    or there are `too_few_nodes` of any class; or some group has `missing_predictions`. Otherwise null."""
    axis: str | UnsetType | None = UNSET
    """The axis of `group`. Null whenever that is."""
    group: str | UnsetType | None = UNSET
    """The group whose figure was `compared`, for a worst group or `each_group`. Otherwise null."""
    coverage: Coverage | UnsetType | None = UNSET
    """The nodes that lack most predictions, for `missing_predictions` and for a gate on `coverage`. Otherwise null."""

    def __post_init__(self) -> None:
        require(self.passed == self._is_within_limit(), "`passed` does not follow from `compared` and `limit`")

    def _is_within_limit(self) -> bool:
        if self.compared is None:
            return False
        # The first release wrote no `fails`, and its only floors were on ratios.
        is_floor = self.gap.endswith("_ratio") if self.fails is UNSET else self.fails == "below"
        return self.compared >= self.limit if is_floor else self.compared <= self.limit


class Gate(GateFigures, frozen=True, kw_only=True):
    """How one pass-or-fail condition came out."""

    text: str
    """The outcome, in words."""


class AnyGate(Gate, frozen=True, kw_only=True):
    """A gate on a figure that need not be a share."""

    limit: float
    compared: float | None
    worst_case: float | UnsetType | None = UNSET
