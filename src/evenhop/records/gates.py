"""How a pass-or-fail condition came out."""

from typing import Literal

from evenhop.records.groups import Coverage
from evenhop.records.record import Record, require

GateReason = Literal[
    "undefined", "positives_left_out", "too_few_positives", "too_few_nodes", "missing_predictions", "labels_not_random"
]
EACH_GROUP, WORST = "each_group", "worst_"


class GateFigures(Record, frozen=True):
    """The figures of a gate."""

    gap: str
    """The name of the figure, as you typed it, such as `degree.accuracy` or `recall`."""
    limit: float
    """Your limit, in the figure's own unit."""
    compared: float | None
    """The number that was held against `limit`. It is the figure's value, or the favourable end of its interval if `on`
    is `interval`. In a comparison, the figure is the loss. For `each_group`, it is the largest loss that is beyond
    chance, or 0. For `coverage`, it is the worst group's. Null if there is a `reason`."""
    passed: bool
    """Whether the gate passed."""
    fails: Literal["above", "below"]
    """The side of `limit` on which the gate fails."""
    on: Literal["interval", "value"] | None
    """`--gate-on`: whether the whole `interval` must be past the limit to fail, or only the `value`. Null if it was
    not recorded."""
    worst_case: float | None
    """The unfavourable end of the interval, which a pass does not rule out. Null if the figure is undefined, or if
    this was not recorded."""
    reason: GateReason | None
    """Why the gate failed for want of evidence. The figure is `undefined`; or some group has too few nodes of the
    positive class (`positives_left_out`); or that class is too rare for the figure to say much (`too_few_positives`);
    or there are `too_few_nodes` of any class; or some group has `missing_predictions`; or the labels do not stand for
    the audited nodes (`labels_not_random`), as `labelling.doubt` explains. Otherwise null."""
    axis: str | None
    """The axis of `group`. Null whenever that is."""
    group: str | None
    """The group whose figure was `compared`, for a worst group or `each_group`. Otherwise null."""
    coverage: Coverage | None
    """The nodes that lack most predictions, for `missing_predictions` and for a gate on `coverage`. Otherwise null."""

    def __post_init__(self) -> None:
        require((self.axis is None) == (self.group is None), "only one of `axis` and `group` is null")
        is_within_limit = self.compared is not None and overshoot(self.compared, self.limit, self.fails) <= 0
        require(self.passed == is_within_limit, "`passed` does not follow from `compared` and `limit`")


class GateOutcome(GateFigures, frozen=True):
    """How one pass-or-fail condition came out."""

    text: str
    """The outcome, in words."""


def overshoot(value: float, limit: float, fails: Literal["above", "below"]) -> float:
    """How far the value is past the limit. It is negative within it."""
    return value - limit if fails == "above" else limit - value
