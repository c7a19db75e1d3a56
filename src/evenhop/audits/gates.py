"""What every gate shares: a limit, and the evidence that a pass needs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import structs

from evenhop.measures.measure import BALANCED_ACCURACY, COVERAGE, MEASURES, Direction
from evenhop.records.comparison import Change
from evenhop.records.gates import EACH_GROUP, GateFigures, GateReason, overshoot
from evenhop.records.groups import Coverage
from evenhop.records.labelling import Labelling
from evenhop.records.monitor import AlertFigures
from evenhop.stats.intervals import Interval
from evenhop.support.errors import InputError
from evenhop.support.options import GateOptions
from evenhop.support.options.option import Option

GateOn = Literal["value", "interval"]
MOST_MISSING = 0.05
"""Of any group's predictions, unless a gate on coverage says otherwise."""
_TOO_WIDE, _TOO_WIDE_IF_RARE = 0.25, 0.2
"""The interval of a share that reaches this far past a limit is no ground for a pass."""


class Gauge(NamedTuple):
    """The figure that a gate names. In a comparison, it is the loss."""

    figure: Interval | None
    is_share: bool = True
    of_positives: bool = False
    """Whether it rests on the nodes of a classifier's positive class."""
    axis: str | None = None
    group: str | None = None
    coverage: Coverage | None = None
    grounds: Interval | None = None
    """Where the figure's own interval is not what shows whether there is enough to judge."""
    is_rare: bool = False
    """Whether it rests on a positive class that is rare."""


def loss_of(change: Change | AlertFigures, better: Direction | None) -> Interval:
    """Where neither direction is better, a move either way is a loss."""
    if better == "lower" or (better is None and change.value >= 0):
        return Interval(change.value, change.low, change.high, change.cases or 0)
    # Subtracting from 0 gives no negative zero.
    return Interval(0 - change.value, 0 - change.high, 0 - change.low, change.cases or 0)


def rests_on_positives(measure: str, positive: str | None) -> bool:
    is_of_a_class = measure == BALANCED_ACCURACY or (measure in MEASURES and MEASURES[measure].of_a_class)
    return is_of_a_class and positive is not None


@dataclass(frozen=True)
class Gate:
    """A ceiling or a floor, as the user wrote it. What it may name depends on the task."""

    option: Option[tuple[str, ...]]
    text: str
    on: GateOn

    def __str__(self) -> str:
        return self.option(self.text)

    @property
    def fails(self) -> Literal["above", "below"]:
        return "below" if self.option is GateOptions.fail_below else "above"

    @property
    def is_of_comparison(self) -> bool:
        return self.option is GateOptions.fail_if_worse

    @property
    def path(self) -> str:
        """The NAME of NAME=X, or the whole text if it has no X."""
        return (self.text.rpartition("=")[0] or self.text).strip()

    def limit(self, is_share: bool = True) -> float:
        """The X of NAME=X."""
        name, _, number = self.text.rpartition("=")
        try:
            limit = float(number)
        except ValueError:
            limit = math.nan
        if not name or not (0 <= limit <= 1 if is_share else math.isfinite(limit)):
            wanted = "a fraction from 0 to 1" if is_share else "a number"
            example = "recall=0.6" if self.fails == "below" else "degree.accuracy=0.1"
            raise InputError(f"{self} must be NAME=X with X {wanted}, such as {example}.")
        return limit

    def judge(self, gauge: Gauge, min_count: int) -> GateFigures:
        """A figure that is within the limit passes only on evidence."""
        limit, figure = self.limit(gauge.is_share), gauge.figure
        compared = worst_case = None
        reason: GateReason | None = None
        if figure is None:
            reason = "undefined"
        else:
            best_case, worst_case = (figure.low, figure.high) if self.fails == "above" else (figure.high, figure.low)
            compared = figure.value if self.on == "value" else best_case
            # 0.82 - 0.80 is a little over 0.02, to a computer.
            compared = limit if math.isclose(compared, limit, abs_tol=1e-12 * gauge.is_share) else compared
        passed = compared is not None and overshoot(compared, limit, self.fails) <= 0
        if passed and figure is not None and not names_coverage(self.path):
            reason = self._doubt(gauge, figure, limit, min_count)
        return GateFigures(
            gap=self.path,
            limit=limit,
            compared=None if reason else compared,
            passed=passed and not reason,
            fails=self.fails,
            on=self.on,
            worst_case=worst_case,
            reason=reason,
            axis=gauge.axis if gauge.group else None,
            group=gauge.group,
            coverage=gauge.coverage,
        )

    def _doubt(self, gauge: Gauge, figure: Interval, limit: float, min_count: int) -> GateReason | None:
        grounds = gauge.grounds or figure
        has_few_cases = grounds.cases < min_count
        own_reach, reach = (
            max(overshoot(end, limit, self.fails) for end in (each.low, each.high)) for each in (figure, grounds)
        )
        is_too_wide = gauge.is_share and own_reach > 0 and reach > (_TOO_WIDE_IF_RARE if gauge.is_rare else _TOO_WIDE)
        if not has_few_cases and not is_too_wide:
            return None
        if not gauge.of_positives:
            return "too_few_nodes"
        return "positives_left_out" if has_few_cases and gauge.axis is not None else "too_few_positives"


def names_coverage(path: str) -> bool:
    return path.casefold() in (COVERAGE, f"{EACH_GROUP}.{COVERAGE}")


def least_covered(coverage: Iterable[Coverage]) -> Coverage | None:
    """Of equals, the one that lacks most predictions."""
    return min(coverage, key=lambda each: (each.share, each.predicted - each.due), default=None)


def lacking_predictions(coverage: Iterable[Coverage]) -> Coverage | None:
    """The nodes that lack more predictions than a gate allows by default, if there are any."""
    least = least_covered(coverage)
    return least if least is not None and least.due - least.predicted > MOST_MISSING * least.due else None


def unless_lacking(gates: Iterable[GateFigures], lacking: Coverage | None) -> list[GateFigures]:
    """No gate passes on what is left when some nodes are `lacking` their predictions."""
    return [
        structs.replace(gate, compared=None, passed=False, reason="missing_predictions", coverage=lacking)
        if gate.passed and lacking is not None and not names_coverage(gate.gap)
        else gate
        for gate in gates
    ]


def unless_doubted(gates: Iterable[GateFigures], labelling: Labelling | None) -> list[GateFigures]:
    """Labels that stand for too little leave figures undefined. Weights that do not fit leave every figure in doubt."""
    if labelling is None or not labelling.is_in_doubt:
        return list(gates)
    return [
        structs.replace(gate, compared=None, passed=False, reason="labels_not_random")
        if gate.reason == "undefined"
        or (gate.passed and labelling.design == "weighted" and not names_coverage(gate.gap))
        else gate
        for gate in gates
    ]
