"""The records of one division's groups and gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenhop.inference.estimates import Estimates
from evenhop.inference.intervals import Interval
from evenhop.inference.testing import Outcome
from evenhop.measures.axes import Axis
from evenhop.measures.gaps import GapKind, gap_kinds, label_parity
from evenhop.measures.measure import ACCURACY, RECALL, SELECTION_RATE, shown_measures
from evenhop.results.document import share
from evenhop.results.groups import Axis as AxisRecord
from evenhop.results.groups import ClassRates, Division, Estimate, Gap, Group, Worst
from evenhop.results.record import extended


def estimate(interval: Interval | None) -> Estimate | None:
    return None if interval is None else Estimate(*interval)


def describe(estimates: Estimates, names: Sequence[str], classes: Sequence[str], outcome: Outcome | None) -> Division:
    """`names` are those of the table's groups, or of all but its last."""
    table, effect = estimates.table, outcome.design_effect if outcome else None
    return Division(
        groups=[_group(estimates, code, name, classes) for code, name in enumerate(names)],
        gaps={kind.name: _gap(estimates, kind) for kind in gap_kinds(table.positive is not None)},
        label_parity=label_parity(table.counts()[:-1], table.min_count),
        p_value=outcome.p_value if outcome else None,
        design_effect=effect,
        effective_nodes=round(outcome.nodes / effect) if outcome and effect else None,
    )


def describe_axis(estimates: Estimates, axis: Axis, classes: Sequence[str], outcome: Outcome | None) -> AxisRecord:
    names, undefined = axis.groups.names, int(estimates.margins.predicted[-1].sum())
    described = describe(estimates, (*names, axis.undefined[0]) if undefined else names, classes, outcome)
    cuts = None if axis.cuts is None else list(axis.cuts)
    return extended(described, AxisRecord, cuts=cuts, undefined=undefined, worst=_worst_groups(estimates, names))


def _worst_groups(estimates: Estimates, names: Sequence[str]) -> dict[str, Worst | None]:
    measures = [measure for measure in shown_measures(estimates.table.positive is not None) if measure.better]
    found = {measure.name: estimates.worst(measure) for measure in measures}
    return {name: worst and Worst(*worst[1], group=names[worst[0]]) for name, worst in found.items()}


def _group(estimates: Estimates, code: int, name: str, classes: Sequence[str]) -> Group:
    table, chosen, recalled = estimates.table, estimates.of(SELECTION_RATE).rates, estimates.of(RECALL).rates
    nodes, labelled = int(chosen.totals[code, 0]), recalled.totals[code].tolist()
    measures = {each.name: estimate(estimates.rate(each, code)) for each in shown_measures(table.positive is not None)}
    values: dict[str, Any] = {key: rate and rate.value for key, rate in measures.items()}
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
    return None if interval is None else Gap(*interval, *estimates.chance(kind))
