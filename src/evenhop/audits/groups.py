"""The records of one division's groups and gaps."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from msgspec import UNSET, structs

from evenhop.measures.axes import Axis
from evenhop.measures.gaps import GapKind, gap_kinds, label_parity
from evenhop.measures.measure import ACCURACY, RECALL, SELECTION_RATE, Direction, shown_measures
from evenhop.records.document import share
from evenhop.records.groups import SMALL_GROUPS, ClassRates, Division, Estimate, Gap, Group, Worst
from evenhop.records.groups import Axis as AxisRecord
from evenhop.records.record import extended, present
from evenhop.records.task_audit import Figure, TaskGroup, WorstFigure
from evenhop.stats.estimates import Estimates
from evenhop.stats.intervals import Interval
from evenhop.stats.testing import Outcome
from evenhop.stats.worst import POOLED, worst_group

W = TypeVar("W", Worst, WorstFigure)


def estimate(interval: Interval | None) -> Estimate | None:
    return None if interval is None else Estimate(**interval._asdict())


def interval_of(figure: Estimate | Figure | None, cases: int = 0) -> Interval | None:
    """`cases` is for a figure that was stored without its own."""
    if figure is None:
        return None
    return Interval(figure.value, figure.low, figure.high, cases if figure.cases is UNSET else figure.cases)


def describe_division(
    estimates: Estimates, names: Sequence[str], classes: Sequence[str], outcome: Outcome | None
) -> Division:
    """The record of a table's groups and gaps. `names` are those of its groups, or of all but the last."""
    table, effect = estimates.table, outcome.design_effect if outcome else None
    return Division(
        groups=[_group(estimates, code, name, classes) for code, name in enumerate(names)],
        gaps={kind.name: _gap(estimates, kind) for kind in gap_kinds(table.positive is not None)},
        label_parity=label_parity(table.counts()[:-1], table.min_count),
        p_value=outcome.p_value if outcome else None,
        design_effect=effect,
        effective_nodes=round(outcome.nodes / effect) if outcome and effect else None,
    )


def describe_axis(
    division: Division, of_rest: Estimates | None, axis: Axis, classes: Sequence[str], min_count: int
) -> AxisRecord:
    """The record of an axis, as yet without its status. `of_rest` has one group, of the nodes that it leaves out."""
    undefined = sum(group.nodes for group in division.groups[len(axis.groups.names) :])
    rest = None
    if of_rest is not None and of_rest.margins.predicted.any():
        rest = structs.replace(_group(of_rest, 0, str(axis.rest), classes), in_gaps=False)
    cuts = None if axis.cuts is None else list(axis.cuts)
    record = extended(division, AxisRecord, cuts=cuts, undefined=undefined, rest=rest)
    measures = shown_measures(has_positive=len(classes) == 2)
    worst = {
        each.name: worst_of(record.every_group, each.name, each.better, min_count, Worst)
        for each in measures
        if each.better
    }
    return structs.replace(record, worst=worst)


def worst_of(
    groups: Sequence[Group | TaskGroup], measure: str, better: Direction, min_count: int, kind: type[W]
) -> W | None:
    """The record, of this `kind`, of the worst of an axis's groups."""
    figures = [interval_of(present(group.measures).get(measure)) for group in groups]
    found = worst_group(figures, [group.in_gaps for group in groups], better, min_count)
    if found is None:
        return None
    return kind(**found.interval._asdict(), group=SMALL_GROUPS if found.place == POOLED else groups[found.place].name)


def _group(estimates: Estimates, code: int, name: str, classes: Sequence[str]) -> Group:
    table = estimates.table
    chosen, recalled = estimates.of(SELECTION_RATE).rates, estimates.of(RECALL).rates
    nodes, labelled = int(chosen.totals[code, 0]), recalled.totals[code].tolist()
    measures = {each.name: estimate(estimates.rate(each, code)) for each in shown_measures(table.positive is not None)}
    # A group also has a field of its own for the value of each measure.
    values: dict[str, Any] = {key: rate.value if rate else None for key, rate in measures.items()}
    accuracy = measures[ACCURACY.name]
    by_class = zip(classes, labelled, chosen.hits[code].tolist(), recalled.hits[code].tolist(), strict=True)
    return Group(
        name=name,
        nodes=nodes,
        labelled=int(np.sum(labelled)),
        in_gaps=bool(table.large[code]),
        accuracy_low=accuracy.low if accuracy else None,
        accuracy_high=accuracy.high if accuracy else None,
        classes=[
            ClassRates(label, members, share(predicted, nodes), share(correct, members))
            for label, members, predicted, correct in by_class
        ],
        measures=measures,
        **values,
    )


def _gap(estimates: Estimates, kind: GapKind) -> Gap | None:
    interval = estimates.gap(kind)
    if interval is None:
        return None
    chance, p_value = estimates.chance(kind)
    return Gap(**interval._asdict(), chance=chance, p_value=p_value)
