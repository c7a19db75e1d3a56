"""What a rule did: the audits before and after it, their comparison, the frontier, and who gained and lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from msgspec import UNSET, UnsetType, structs

from evenhop.audits.audit import audit
from evenhop.audits.compare import compare
from evenhop.fixes.applied import Applied
from evenhop.fixes.drift import group_drift
from evenhop.fixes.groups import group_names
from evenhop.fixes.label_weights import LabelWeights
from evenhop.fixes.sql import sql_of
from evenhop.fixes.unscored import unscored_neighbours
from evenhop.measures.cells import GROUP, LABEL, OTHER_PREDICTION, PREDICTION
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.repair import ChangedDecisions, FrontierPoint
from evenhop.reduce.audited import Audited, recoded, select_classified
from evenhop.reduce.axes import make_axes
from evenhop.reduce.grouped import probes_for
from evenhop.reduce.reducer import Key
from evenhop.reduce.weighing import Weighing, weigh

_Figures = TypeVar("_Figures", AuditFigures, ComparisonFigures)


@dataclass(frozen=True, eq=False, kw_only=True)
class Account:
    """Every figure of a repair, which `report.wording.repair` puts into words."""

    applied: Applied
    before: AuditFigures
    after: AuditFigures
    comparison: ComparisonFigures
    changes: list[ChangedDecisions]
    changes_by_axis: list[ChangedDecisions]
    frontier: list[FrontierPoint] | None
    sql: str | None
    drift: list[str]
    """Warnings about nodes that are unlike those that a saved rule was fitted on."""


def account_of(applied: Applied, dialect: str | None = None) -> Account:
    sql = sql_of(applied, dialect)
    graph, before, after, run = applied.graph, applied.before, applied.after, applied.run
    model, settings = graph.model(before), graph.settings
    audited = select_classified(model, model.split, before.positive)
    probes, frontier, drift = probes_for(audited), None, list[str]()
    axes = make_axes(graph, audited.is_audited)
    # The labels cannot have followed the repaired decisions.
    weighing = weigh([audited], lambda: axes)
    if run is None or not run.fits:
        drift += group_drift(applied.rule, graph.nodes.counts(audited.is_audited, applied.group)[:-1])
        drift += unscored_neighbours(applied, audited)
    if run is not None:
        rows = np.flatnonzero(audited.is_audited)
        if run.trade_off:
            labels = recoded(graph.nodes, graph.labels, before.classes).codes[rows]
            frontier = run.trade_off.frontier(
                rows, np.where(weighing.doubt is None, labels, -1), LabelWeights.of(weighing)
            )
        if not run.fits:
            drift += [each for fix in run.rule.fixes for each in fix.later_warnings(run.stage, rows)]
    first = audit(graph, before, settings, probes, weighing)
    return Account(
        applied=applied,
        before=first,
        after=_labelled_as(first, audit(graph, after, settings, probes, weighing)),
        comparison=_labelled_as(first, compare(graph, before, after, settings, probes, weighing)),
        changes=_changes(applied, audited, weighing, applied.group, group_names(applied.rule.axes)),
        changes_by_axis=[
            change
            for name, axis in axes.items()
            for change in _changes(applied, audited, weighing, axis.key, [*axis.groups, axis.undefined], name)
        ],
        frontier=frontier,
        sql=sql,
        drift=drift,
    )


def _labelled_as(before: AuditFigures, figures: _Figures) -> _Figures:
    """With the labelled shares of the decisions that the labels followed."""
    if before.labelling is None or figures.labelling is None or not before.has_weights:
        return figures
    labelling = structs.replace(figures.labelling, labelled_share=before.labelling.labelled_share)
    return structs.replace(figures, labelling=labelling)


def _changes(
    applied: Applied,
    audited: Audited[Any],
    weighing: Weighing[Any],
    group: Key[Any],
    names: Sequence[str],
    axis: str | UnsetType = UNSET,
) -> list[ChangedDecisions]:
    """For each group, how many audited nodes' decisions changed, and in which way."""
    nodes = applied.graph.nodes
    after = recoded(nodes, applied.graph.model(applied.after).predicted, audited.classes)
    keys = {GROUP: group, LABEL: audited.labels, OTHER_PREDICTION: audited.predicted, PREDICTION: after}
    cells = nodes.cells(keys, audited.is_audited, weights=weighing.weights)
    _, labels, old, new = cells.keys.values()
    changed = old != new
    masks = {"nodes": True, "changed": changed}
    if audited.positive is not None:
        masks["to_positive"] = changed & (new == audited.positive)
        masks["from_positive"] = changed & (old == audited.positive)
    totals = {key: cells.total(cells.nodes * mask, GROUP) for key, mask in masks.items()}
    for key, right in {"gained": new, "lost": old}.items():
        totals[key] = cells.total(cells.mass * (changed & (right == labels)), GROUP)

    def of_group(code: int, name: str) -> ChangedDecisions:
        figures: dict[str, Any] = {key: round(float(total[code])) for key, total in totals.items()}
        if weighing.doubt not in (None, "no_labels"):
            figures |= {"gained": None, "lost": None}
        elif weighing.weights is not None:
            figures["is_estimate"] = True
        return ChangedDecisions(name, axis=axis, **figures)

    return [of_group(code, name) for code, name in enumerate(names) if totals["nodes"][code]]
