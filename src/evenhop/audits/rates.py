"""The family of rates: a classifier's groups, gaps and findings, from the cells of its decisions."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import UNSET, structs

from evenhop.audits import context, needs
from evenhop.audits.causes import with_cause
from evenhop.audits.divisions import tests_of
from evenhop.audits.family import AxisPart, FamilyFigures, estimate
from evenhop.audits.findings import make_finding, with_one_interval
from evenhop.audits.neighbours import with_blind_model
from evenhop.audits.slices import find_slices
from evenhop.graph import Graph, Predictions
from evenhop.measures.axes import Axis, is_homophily
from evenhop.measures.gaps import GapKind, gap_kinds, label_parity
from evenhop.measures.measure import BALANCED_ACCURACY, RECALL, SELECTION_RATE, shown_measures
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import NeedsMemory
from evenhop.records.document import share
from evenhop.records.groups import Breakdown, ClassRates, Estimate, Gap, Group, Intersection
from evenhop.records.measures import RATES
from evenhop.records.record import extended
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.columns import Columns
from evenhop.reduce.memory.engine import Engine
from evenhop.reduce.memory.twins import twins_in_training
from evenhop.stats.estimates import Estimates
from evenhop.stats.testing import Outcome


def audit_rates(
    graph: Graph, predictions: Predictions, audited: Audited, engine: Engine, settings: AuditSettings
) -> FamilyFigures:
    random = np.random.default_rng(settings.seed)
    columns = Columns(engine, graph, audited, predictions, settings)
    axes, intersections, findings = {}, [], []
    for test in tests_of(engine, settings.seed):
        axis, estimates = engine.axes[test.axis], Estimates(test.table, random)
        within = test.within and (test.within[0], engine.axes[test.within[0]].groups.names[test.within[1]])
        # The nodes for which an axis is undefined make a last group, which an intersection leaves out.
        has_undefined = within is None and estimates.margins.predicted[-1].any()
        names = (*axis.groups.names, axis.undefined[0]) if has_undefined else axis.groups.names
        breakdown = _breakdown(estimates, names, engine.classes, test.outcome)

        if test.outcome is not None and test.outcome.failed:
            finding = make_finding(axis.name, within, axis.groups.names, engine.classes, estimates, test.outcome)
            finding, breakdown = with_one_interval(finding, breakdown, engine.classes, engine.positive)
            if not is_homophily(axis.name):
                finding = with_cause(finding, test, columns, random)
            else:
                finding = with_blind_model(finding, graph, audited, predictions, axis)
            findings.append(finding)

        if within is not None:
            intersections.append(extended(breakdown, Intersection, axis=axis.name, within=within[0], group=within[1]))
            continue
        unsettled = needs.unsettled_gaps(breakdown.gaps, breakdown.groups[: len(axis.groups.names)])
        is_determined = needs.label_determines_group(estimates)
        wanted = needs.labels_needed(estimates, names, engine.classes) if unsettled and not is_determined else []
        axes[axis.name] = AxisPart(axis, breakdown, _rest(axis, engine, random), unsettled, wanted, is_determined)

    whole = Estimates(engine.overall(), random)
    overall = _rates(whole, 0) | {BALANCED_ACCURACY: estimate(whole.balanced_accuracy())}
    by_class, with_findings = whole.margins.labelled[0], {finding.axis for finding in findings}
    slices = find_slices(engine, columns, with_findings, random)
    own_keys = {
        "classes": list(audited.classes),
        "positive": None if audited.positive is None else audited.classes[audited.positive],
        "constant_accuracy": share(by_class.max(), by_class.sum()),
        "slices": slices or [],
        "needs_memory": _needs_memory(graph, with_findings, has_slices=slices is not None) or UNSET,
        "intersections": intersections,
        "map": context.accuracy_map(engine),
        "shift": context.shift(engine.axes, audited),
        "leaked": twins_in_training(graph, audited),
    }
    return FamilyFigures(RATES, overall, axes, findings, own_keys)


def _breakdown(
    estimates: Estimates, names: Sequence[str], classes: Sequence[str], outcome: Outcome | None
) -> Breakdown:
    """`names` are those of the table's groups, or of all but the last."""
    table, effect = estimates.table, outcome.design_effect if outcome else None
    return Breakdown(
        groups=[_group(estimates, code, name, classes) for code, name in enumerate(names)],
        gaps={kind.name: _gap(estimates, kind) for kind in gap_kinds(table.positive is not None)},
        label_parity=label_parity(table.counts()[:-1], table.min_count),
        p_value=outcome.p_value if outcome else None,
        design_effect=effect,
        effective_nodes=round(outcome.nodes / effect) if outcome and effect else None,
    )


def _rest(axis: Axis, engine: Engine, random: np.random.Generator) -> Group | None:
    if axis.rest is None or not (table := engine.rest(axis.name)).cells.nodes.any():
        return None
    return structs.replace(_group(Estimates(table, random), 0, axis.rest, engine.classes), in_gaps=False)


def _group(estimates: Estimates, code: int, name: str, classes: Sequence[str]) -> Group:
    chosen, recalled = estimates.of(SELECTION_RATE).rates, estimates.of(RECALL).rates
    nodes, labelled = int(chosen.totals[code, 0]), recalled.totals[code].tolist()
    by_class = zip(classes, labelled, chosen.hits[code].tolist(), recalled.hits[code].tolist(), strict=True)
    return Group(
        name=name,
        nodes=nodes,
        labelled=sum(labelled),
        in_gaps=bool(estimates.table.large[code]),
        classes=[
            ClassRates(label, members, share(predicted, nodes), share(correct, members))
            for label, members, predicted, correct in by_class
        ],
        measures=_rates(estimates, code),
        expected={},
    )


def _rates(estimates: Estimates, group: int) -> dict[str, Estimate | None]:
    measures = shown_measures(estimates.table.positive is not None)
    return {each.name: estimate(estimates.rate(each, group)) for each in measures}


def _gap(estimates: Estimates, kind: GapKind) -> Gap | None:
    interval = estimates.gap(kind)
    return None if interval is None else Gap(*interval, *estimates.chance(kind))


def _needs_memory(graph: Graph, with_findings: Collection[str], *, has_slices: bool) -> list[NeedsMemory]:
    """The parts of the audit that DuckDB or Spark had to leave out."""
    left_out: list[NeedsMemory] = [] if has_slices else ["slices"]
    has_stored_features = False
    if has_stored_features and any(map(is_homophily, with_findings)):
        left_out.append("blind_model")
    return left_out
