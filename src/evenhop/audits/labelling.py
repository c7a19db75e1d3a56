"""The record of how the labels came about."""

from typing import Any

from evenhop.graph import Array
from evenhop.measures.cells import LABEL, PREDICTION
from evenhop.measures.measure import ACCURACY, FALSE_POSITIVE_RATE, PRECISION, RECALL
from evenhop.records.labelling import Bounds, Labelling
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.grouped import Grouped
from evenhop.stats.intervals import critical_value, wilson

_Z = critical_value(0.999)


def labelling_of(grouped: Grouped[Any]) -> Labelling:
    """Of two models, the shares and bounds are the new one's."""
    weighing, shares, bounds, follow = grouped.weighing, {}, {}, False
    if isinstance(grouped, ClassifierCells):
        counts = grouped.cells("degree").counts(LABEL, PREDICTION)
        by_class = zip(grouped.classes, counts[:-1].sum(axis=0).tolist(), counts.sum(axis=0).tolist(), strict=True)
        shares = {name: labelled / nodes for name, labelled, nodes in by_class if nodes}
        if weighing.is_seen is not None and grouped.positive is not None:
            bounds = _bounds(counts, grouped.positive)
        follow = weighing.design == "all" and _unlike_the_unlabelled(grouped)
    return Labelling(weighing.design, shares, weighing.effective_labels, weighing.doubt, bounds, follow)


def _unlike_the_unlabelled(grouped: ClassifierCells[Any]) -> bool:
    """Where every audited node has a label, those without one are outside the audit."""
    if grouped.nodes == grouped.graph.count:
        return False
    nodes, audited = grouped.reducer, grouped.cells("degree").counts(PREDICTION)
    is_unlabelled = nodes.among(grouped.outcomes[LABEL], [len(grouped.classes)])
    others = nodes.counts(is_unlabelled, grouped.outcomes[PREDICTION])[:-1]
    if others.sum() < audited.sum():
        return False
    (least, _), (_, most) = (wilson(each, each.sum(), _Z) for each in (audited, others))
    return bool((least > 2 * most).any())


def _bounds(counts: Array, positive: int) -> dict[str, Bounds]:
    """Manski's (1989) worst cases, from [label, decision]. The last label is that of the unlabelled."""
    order = [positive, 1 - positive]
    (caught, missed), (false_alarms, cleared), (flagged, unflagged) = counts[[*order, -1]][:, order].tolist()
    # For each rate: its hits, its other nodes, and the unlabelled who could join each.
    parts = {
        RECALL.name: (caught, missed, flagged, unflagged),
        FALSE_POSITIVE_RATE.name: (false_alarms, cleared, flagged, unflagged),
        PRECISION.name: (caught, false_alarms, flagged, flagged),
        ACCURACY.name: (caught + cleared, missed + false_alarms, flagged + unflagged, flagged + unflagged),
    }
    return {
        name: Bounds(hits / max(hits + others + against, 1), 1 - others / max(hits + others + in_favour, 1))
        for name, (hits, others, in_favour, against) in parts.items()
    }
