"""How much worse a comparison's figures may get: `--fail-if-worse`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from evenhop.audits.changes import status_of
from evenhop.audits.gates import (
    MOST_MISSING,
    WORST,
    WORST_RATES,
    Gate,
    Gauge,
    axis_and_name,
    find_named,
    lacking_predictions,
    names_coverage,
    rests_on_positives,
    unless_lacking,
)
from evenhop.audits.harm import groups_known_in_advance
from evenhop.measures.axes import find_axis
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.measure import BETTER_OVERALL, COVERAGE, Direction
from evenhop.records.comparison import Change, ComparisonFigures, GroupChanges
from evenhop.records.gates import EACH_GROUP, GateFigures
from evenhop.records.groups import Coverage
from evenhop.records.record import ROUNDING, present
from evenhop.stats.intervals import Interval

_LEVEL = 0.05
"""The most often that `each_group` may fail an equally good model."""


class _Measure(NamedTuple):
    name: str
    better: Direction | None
    is_share: bool = True
    of_positives: bool = False


def with_allowances(comparison: ComparisonFigures, gates: Sequence[Gate]) -> ComparisonFigures:
    """The comparison with the outcomes of its gates."""
    outcomes = []
    for gate in gates:
        measure, judge = _look_up(gate, comparison)
        outcomes.append(outcome := judge(gate, comparison, measure))
        if judge is _of_each_group and measure.better and not outcome.passed and not outcome.reason:
            comparison = _marked_worse(comparison, outcome, measure.name)
    return replace(comparison, gates=unless_lacking(outcomes, _lacking(comparison, outcomes)))


def require_allowance_on_rate(gate: Gate) -> None:
    is_of_each_group = gate.path.rpartition(".")[0].casefold() == EACH_GROUP
    overall = [name for name, better in BETTER_OVERALL.items() if better]
    gate.require_name(overall, [*BETTER_OVERALL] if is_of_each_group else [*ALL_GAPS, *WORST_RATES])


_Judge = Callable[[Gate, ComparisonFigures, _Measure], GateFigures]


def _look_up(gate: Gate, comparison: ComparisonFigures) -> tuple[_Measure, _Judge]:
    """A gate that names no mean is taken to be a classifier's."""
    means = dict(_means(comparison))
    if comparison.task not in (UNSET, "classes") or find_axis(gate.path, means) is not None:
        return find_named(gate.flag, gate.path, means)

    def rate(name: str, better: Direction | None) -> _Measure:
        return _Measure(name, better, of_positives=rests_on_positives(name, comparison.positive))

    require_allowance_on_rate(gate)
    prefix, _, name = gate.path.rpartition(".")
    if prefix.casefold() in ("", EACH_GROUP):
        return rate(name, BETTER_OVERALL[name]), _of_all_or_each(name, is_of_each=bool(prefix))
    axis, _ = axis_and_name(gate.path, comparison.axes)
    if name in ALL_GAPS:
        kind = ALL_GAPS[name]
        return rate(kind.measure.name, kind.better), partial(
            _of_one, comparison.differences.get(f"{axis}.{name}"), axis
        )
    measure = WORST_RATES[name]
    change = present(comparison.axes[axis].worst).get(measure.name)
    return rate(measure.name, measure.better), partial(_of_one, change, axis)


def _means(comparison: ComparisonFigures) -> Iterator[tuple[str, tuple[_Measure, _Judge]]]:
    """Every figure of a mean that a gate may name, by that name."""
    for name, about in (comparison.measures or {}).items():
        measure = _Measure(name, about.better, about.is_share)
        if about.better and name in comparison.differences:
            yield name, (measure, _of_all_or_each(name, is_of_each=False))
        yield f"{EACH_GROUP}.{name}", (measure, _of_all_or_each(name, is_of_each=True))
        for axis, changes in comparison.axes.items():
            if (gap := f"{axis}.{name}") in comparison.differences:
                yield gap, (measure._replace(better="lower"), partial(_of_one, comparison.differences[gap], axis))
            if name in (worst := present(changes.worst)):
                yield f"{axis}.{WORST}{name}", (measure, partial(_of_one, worst[name], axis))


def _of_all_or_each(measure: str, *, is_of_each: bool) -> _Judge:
    if measure == COVERAGE:
        return _of_coverage
    return _of_each_group if is_of_each else _of_all


def _loss(change: Change, better: Direction | None) -> Interval:
    """Where neither direction is better, a move either way is a loss."""
    if better == "lower" or (better is None and change.value >= 0):
        return Interval(change.value, change.low, change.high, present(change.cases))
    # Subtracting from 0 gives no negative zero.
    return Interval(0 - change.value, 0 - change.high, 0 - change.low, present(change.cases))


def _of_one(
    change: Change | None, axis: str | None, gate: Gate, comparison: ComparisonFigures, measure: _Measure
) -> GateFigures:
    loss = None if change is None else _loss(change, measure.better)
    return gate.judge(Gauge(loss, measure.is_share, measure.of_positives, axis), present(comparison.min_count))


def _of_all(gate: Gate, comparison: ComparisonFigures, measure: _Measure) -> GateFigures:
    return _of_one(comparison.differences.get(measure.name), None, gate, comparison, measure)


class _Watched(NamedTuple):
    axis: str | None
    group: str | None
    loss: Interval
    p_value: float


def _of_each_group(gate: Gate, comparison: ComparisonFigures, measure: _Measure) -> GateFigures:
    """The largest loss that is beyond chance, with Bonferroni's correction for the groups that can be judged.

    All the nodes count as one more group: a loss that is spread too thinly to show in any is still some group's.
    """
    min_count, sides = present(comparison.min_count), 2 if measure.better else 1
    changes = [
        (axis, group.name, group.measures.get(measure.name)) for axis, group in groups_known_in_advance(comparison)
    ]
    watched = [
        _Watched(axis, group, _loss(change, measure.better), present(change.p_value) / sides)
        for axis, group, change in [*changes, (None, None, comparison.differences.get(measure.name))]
        if change is not None
    ]
    if not watched:
        return gate.judge(Gauge(None, measure.is_share), min_count)
    judged = [each for each in watched if each.loss.cases >= min_count] or watched
    harmed = [each for each in watched if each.loss.low > 0 and each.p_value <= _LEVEL / len(judged)]
    nobody = _Watched(None, None, Interval(0, 0, 0, 0), 1)
    most = max(harmed, key=lambda each: each.loss.value if gate.on == "value" else each.loss.low, default=nobody)
    figure = most.loss._replace(high=max(each.loss.high for each in (*judged, most)))
    # A pass needs a group that can be judged, and a loss of all the nodes that is known well enough.
    cases = max((each.loss.cases for each in watched if each.axis is not None), default=0)
    grounds = max(watched, key=lambda each: each.loss.cases).loss._replace(cases=cases)
    gauge = Gauge(figure, measure.is_share, measure.of_positives, most.axis, most.group, grounds=grounds)
    return gate.judge(gauge, min_count)


def _marked_worse(comparison: ComparisonFigures, gate: GateFigures, measure: str) -> ComparisonFigures:
    """A loss that fails `each_group` is beyond chance, even if it was not among all the comparison's figures."""

    def marked(changes: Mapping[str, Change | None]) -> dict[str, Change | None]:
        change = changes.get(measure)
        return {**changes, measure: replace(change, shift="worse") if change else None}

    def if_named(group: GroupChanges) -> GroupChanges:
        return replace(group, measures=marked(group.measures)) if group.name == gate.group else group

    comparison = replace(comparison, status=status_of({comparison.status, "worse"}))
    if not isinstance(gate.axis, str):
        return replace(comparison, differences=marked(comparison.differences))
    axis = comparison.axes[gate.axis]
    axis = replace(axis, groups=list(map(if_named, axis.groups)), rest=if_named(axis.rest) if axis.rest else None)
    return replace(comparison, axes={**comparison.axes, gate.axis: axis})


def _of_coverage(gate: Gate, comparison: ComparisonFigures, _: _Measure) -> GateFigures:
    coverage = present(comparison.coverage)
    if (overall := comparison.differences.get(COVERAGE)) is None:
        return gate.judge(Gauge(None), 1)
    fall, where = _largest_fall(coverage.before, coverage.after) or (0 - overall.value, None)
    return gate.judge(Gauge(Interval(fall, fall, fall, present(overall.cases)), coverage=where), 1)


def _largest_fall(before: Sequence[Coverage], after: Sequence[Coverage]) -> tuple[float, Coverage] | None:
    """In the coverage of any nodes, which are given as they are `after`. None if no node lacks a prediction there."""
    shares = {(each.axis, each.group, each.label): each.share for each in before}

    def fall(now: Coverage) -> float:
        # Nodes that were not listed before are taken to have fared as their group did, or else as all did.
        keys = [(now.axis, now.group, now.label), (now.axis, now.group, None), (None, None, None)]
        return next((shares[key] for key in keys if key in shares), 1) - now.share

    most = max(after, key=lambda each: (fall(each), each.due), default=None)
    return None if most is None else (fall(most), most)


def _lacking(comparison: ComparisonFigures, gates: Sequence[GateFigures]) -> Coverage | None:
    """A gate on coverage accepts what both models lack. What only the old one lacks is still not compared."""
    before, after = present(comparison.coverage).before, present(comparison.coverage).after
    allowances = [gate for gate in gates if names_coverage(gate.gap)]
    if not allowances:
        return lacking_predictions([*after, *before])
    allowed = min(gate.limit for gate in allowances)
    for found, limit in (
        (_largest_fall(before, after), allowed),
        (_largest_fall(after, before), max(allowed, MOST_MISSING)),
    ):
        if found is not None and found[0] > limit + ROUNDING:
            return found[1]
    return None
