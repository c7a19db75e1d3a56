"""What a rule did: the audits before and after it, their comparison, the frontier, and who gained and lost."""

from dataclasses import dataclass, replace

import numpy as np

from evenhop.audits.audit import audit
from evenhop.audits.compare import compare
from evenhop.fixes.rule import Run, final_decisions
from evenhop.fixes.sql import sql_of
from evenhop.fixes.stage import Decided
from evenhop.fixes.thresholds import Thresholds, thresholds_of
from evenhop.graph import Array, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.repair import ChangedDecisions, FrontierPoint
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.grouped import probes_for


@dataclass(frozen=True, eq=False, kw_only=True)
class Account:
    """Every figure of a repair, which `report.wording.repair` puts into words."""

    run: Run
    graph: Graph
    given: Predictions
    """The model's own."""
    decided: Decided
    """The rule's."""
    before: AuditFigures
    after: AuditFigures
    comparison: ComparisonFigures
    changes: list[ChangedDecisions]
    frontier: list[FrontierPoint] | None
    thresholds: Thresholds | None
    sql: str | None
    rows: Array
    """The audited nodes."""


def account_of(run: Run, settings: AuditSettings) -> Account:
    graph = run.stage.graph.with_sensitive(*run.rule.attributes)
    decided = final_decisions(run.end, run.start.predictions.top_k, run.stage)
    after = decided.predictions
    before = replace(run.start.predictions, positive=after.positive)
    audited = Audited.select(graph, before)
    probes = probes_for(graph, audited, settings)
    labels = graph.labels[audited.rows].recoded(before.classes).codes
    thresholds = thresholds_of(run)
    return Account(
        run=run,
        graph=graph,
        given=before,
        decided=decided,
        before=audit(graph, before, settings, probes),
        after=audit(graph, after, settings, probes),
        comparison=compare(graph, before, after, settings, probes),
        changes=_changes(run, after, audited),
        frontier=run.trade_off.frontier(audited.rows, labels) if run.trade_off else None,
        thresholds=thresholds,
        sql=sql_of(run, thresholds),
        rows=audited.rows,
    )


def _changes(run: Run, after: Predictions, audited: Audited) -> list[ChangedDecisions]:
    """For each of the rule's groups, how many audited nodes' decisions changed, and in which way."""
    names = run.stage.group_names
    group = run.stage.group[audited.rows]
    old, new = audited.predicted, after.predicted[audited.rows].recoded(audited.classes).codes
    changed = old != new
    masks = {
        "nodes": np.full(len(group), True),
        "changed": changed,
        "gained": changed & (new == audited.labels),
        "lost": changed & (old == audited.labels),
    }
    if audited.positive is not None:
        masks["to_positive"] = changed & (new == audited.positive)
        masks["from_positive"] = changed & (old == audited.positive)
    totals = {key: np.bincount(group[mask], minlength=len(names)) for key, mask in masks.items()}
    return [
        ChangedDecisions(name, **{key: int(total[code]) for key, total in totals.items()})
        for code, name in enumerate(names)
        if totals["nodes"][code]
    ]
