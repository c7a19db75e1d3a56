"""What a rule did: the audits before and after it, their comparison, the frontier, and who gained and lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import UNSET, UnsetType

from evenhop.audits.audit import audit
from evenhop.audits.compare import compare
from evenhop.fixes.applied import Applied
from evenhop.fixes.drift import group_drift
from evenhop.fixes.groups import group_names
from evenhop.fixes.sql import sql_of
from evenhop.measures.cells import GROUP, LABEL, OTHER_PREDICTION, PREDICTION
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.repair import ChangedDecisions, FrontierPoint
from evenhop.reduce.audited import Audited, recoded, select_classified
from evenhop.reduce.axes import make_axes
from evenhop.reduce.grouped import probes_for
from evenhop.reduce.reducer import Key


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


def account_of(applied: Applied) -> Account:
    graph, before, after, run = applied.graph, applied.before, applied.after, applied.run
    model, settings = graph.model(before), graph.settings
    audited = select_classified(model, model.split, before.positive)
    probes, frontier, drift = probes_for(audited), None, list[str]()
    if run is None or not run.fits:
        drift += group_drift(applied.rule, graph.nodes.counts(audited.is_audited, applied.group)[:-1])
    if run is not None:
        rows = np.flatnonzero(audited.is_audited)
        if run.trade_off:
            frontier = run.trade_off.frontier(rows, recoded(graph.nodes, graph.labels, before.classes).codes[rows])
        if not run.fits:
            drift += [each for fix in run.rule.fixes for each in fix.later_warnings(run.stage, rows)]
    return Account(
        applied=applied,
        before=audit(graph, before, settings, probes),
        after=audit(graph, after, settings, probes),
        comparison=compare(graph, before, after, settings, probes),
        changes=_changes(applied, audited, applied.group, group_names(applied.rule.axes)),
        changes_by_axis=[
            change
            for name, axis in make_axes(graph, audited.is_audited).items()
            for change in _changes(applied, audited, axis.key, [*axis.groups, axis.undefined], name)
        ],
        frontier=frontier,
        sql=sql_of(applied),
        drift=drift,
    )


def _changes(
    applied: Applied, audited: Audited[Any], group: Key[Any], names: Sequence[str], axis: str | UnsetType = UNSET
) -> list[ChangedDecisions]:
    """For each group, how many audited nodes' decisions changed, and in which way."""
    nodes = applied.graph.nodes
    after = recoded(nodes, applied.graph.model(applied.after).predicted, audited.classes)
    keys = {GROUP: group, LABEL: audited.labels, OTHER_PREDICTION: audited.predicted, PREDICTION: after}
    cells = nodes.cells(keys, audited.is_audited)
    _, labels, old, new = cells.keys.values()
    changed = old != new
    masks = {"nodes": True, "changed": changed, "gained": changed & (new == labels), "lost": changed & (old == labels)}
    if audited.positive is not None:
        masks["to_positive"] = changed & (new == audited.positive)
        masks["from_positive"] = changed & (old == audited.positive)
    totals = {key: cells.total(cells.nodes * mask, GROUP) for key, mask in masks.items()}
    return [
        ChangedDecisions(name, axis=axis, **{key: int(total[code]) for key, total in totals.items()})
        for code, name in enumerate(names)
        if totals["nodes"][code]
    ]
