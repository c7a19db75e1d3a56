"""How much worse a comparison's figures may get: `--fail-if-worse`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from evenhop.audits.changes import status_of
from evenhop.audits.figure_names import Named, figure_of
from evenhop.audits.gates import (
    MOST_MISSING,
    Gate,
    GateOn,
    Gauge,
    lacking_predictions,
    loss_of,
    names_coverage,
    rests_on_positives,
    unless_doubted,
    unless_lacking,
)
from evenhop.audits.harm import groups_known_in_advance
from evenhop.measures.measure import COVERAGE
from evenhop.records.comparison import Change, ComparisonFigures, GroupChanges
from evenhop.records.gates import GateFigures
from evenhop.records.groups import Coverage
from evenhop.records.record import ROUNDING
from evenhop.stats.intervals import Interval

_LEVEL = 0.05
"""The most often that `each_group` may fail an equally good model."""


def with_allowances(comparison: ComparisonFigures, gates: Sequence[Gate]) -> ComparisonFigures:
    """The comparison with the outcomes of its gates."""
    outcomes, min_count = [], comparison.min_count
    assert min_count is not None
    for gate in gates:
        named = figure_of(gate, comparison.measures, comparison.axes, comparison.differences)
        if named.measure == COVERAGE:
            gauge = _of_coverage(comparison)
        elif named.of == "each_group":
            gauge = _of_each_group(comparison, named, gate.on, min_count)
        else:
            gauge = _of_one(comparison, named)
        is_share = comparison.measures[named.measure].is_share
        gauge = gauge._replace(is_share=is_share, of_positives=rests_on_positives(named.measure, comparison.positive))
        outcomes.append(outcome := gate.judge(gauge, min_count))
        shows_harm = named.of == "each_group" and named.better and named.measure != COVERAGE
        if shows_harm and not outcome.passed and not outcome.reason:
            comparison = _marked_worse(comparison, outcome, named.measure)
    outcomes = unless_doubted(outcomes, comparison.labelling)
    return replace(comparison, gates=unless_lacking(outcomes, _lacking(comparison, outcomes)))


def _of_one(comparison: ComparisonFigures, named: Named) -> Gauge:
    change = comparison.differences.get(named.path)
    if named.of == "worst":
        change = comparison.axes[named.axis or ""].worst.get(named.measure)
    return Gauge(None if change is None else loss_of(change, named.better), axis=named.axis)


class _Watched(NamedTuple):
    axis: str | None
    group: str | None
    loss: Interval
    p_value: float


def _of_each_group(comparison: ComparisonFigures, named: Named, on: GateOn, min_count: int) -> Gauge:
    """The largest loss that is beyond chance, with Bonferroni's correction for the groups that can be judged.

    All the nodes count as one more group: a loss that is spread too thinly to show in any is still some group's.
    """
    sides = 2 if named.better else 1
    changes = [
        (axis, group.name, group.measures.get(named.measure)) for axis, group in groups_known_in_advance(comparison)
    ]
    watched = [
        _Watched(axis, group, loss_of(change, named.better), change.p_value / sides)
        for axis, group, change in [*changes, (None, None, comparison.differences.get(named.measure))]
        if change is not None and change.p_value is not None
    ]
    if not watched:
        return Gauge(None)
    judged = [each for each in watched if each.loss.cases >= min_count] or watched
    harmed = [each for each in watched if each.loss.low > 0 and each.p_value <= _LEVEL / len(judged)]
    nobody = _Watched(None, None, Interval(0, 0, 0, 0), 1)
    most = max(harmed, key=lambda each: each.loss.value if on == "value" else each.loss.low, default=nobody)
    figure = most.loss._replace(high=max(each.loss.high for each in (*judged, most)))
    # A pass needs a group that can be judged, and a loss of all the nodes that is known well enough.
    cases = max((each.loss.cases for each in watched if each.axis is not None), default=0)
    grounds = max(watched, key=lambda each: each.loss.cases).loss._replace(cases=cases)
    return Gauge(figure, axis=most.axis, group=most.group, grounds=grounds)


def _marked_worse(comparison: ComparisonFigures, gate: GateFigures, measure: str) -> ComparisonFigures:
    """A loss that fails `each_group` is beyond chance, even if it was not among all the comparison's figures."""

    def marked(changes: Mapping[str, Change | None]) -> dict[str, Change | None]:
        change = changes.get(measure)
        return {**changes, measure: replace(change, shift="worse") if change else None}

    def if_named(group: GroupChanges) -> GroupChanges:
        return replace(group, measures=marked(group.measures)) if group.name == gate.group else group

    comparison = replace(comparison, status=status_of({comparison.status, "worse"}))
    if gate.axis is None:
        return replace(comparison, differences=marked(comparison.differences))
    axis = comparison.axes[gate.axis]
    axis = replace(axis, groups=list(map(if_named, axis.groups)), rest=if_named(axis.rest) if axis.rest else None)
    return replace(comparison, axes={**comparison.axes, gate.axis: axis})


def _of_coverage(comparison: ComparisonFigures) -> Gauge:
    if (overall := comparison.differences.get(COVERAGE)) is None:
        return Gauge(None)
    fall, where = _largest_fall(comparison.coverage.before, comparison.coverage.after) or (0 - overall.value, None)
    return Gauge(Interval(fall, fall, fall, overall.cases or 0), coverage=where)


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
    before, after = comparison.coverage.before, comparison.coverage.after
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
