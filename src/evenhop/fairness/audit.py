"""The whole audit: a graph and predictions in, the audit document out."""

from dataclasses import asdict

import numpy as np

from evenhop.fairness import context
from evenhop.fairness.audited import Audited
from evenhop.fairness.axes import AuditSettings, Axis, make_axes
from evenhop.fairness.comparison import Comparison, compare
from evenhop.fairness.counts import label_parity
from evenhop.fairness.dependence import Dependence
from evenhop.fairness.document import AUDIT_FORMAT, Document, Finding, share
from evenhop.fairness.findings import describe_finding, verdict
from evenhop.fairness.group_rates import describe_group
from evenhop.fairness.testing import Tested, measure_dependence, run_tests
from evenhop.graph import Graph, Predictions
from evenhop.support.version import __version__


def audit(
    graph: Graph, predictions: Predictions, settings: AuditSettings, dependence: Dependence | None = None
) -> Document:
    """`dependence` is costly and ignores the predictions, so two audits of the same nodes can share it."""
    audited = Audited.select(graph, predictions)
    dependence = dependence or measure_dependence(graph, audited, settings)
    axes = {axis.name: axis for axis in make_axes(graph, audited.rows, settings)}
    random = np.random.default_rng(settings.seed)
    by_axis, intersections, findings = {}, [], []
    for tested in run_tests(audited, axes, dependence, settings):
        comparison = compare(tested.counts * tested.large[:, None, None], settings.min_count, random, audited.positive)
        described = _describe(tested, comparison, audited, settings.min_count)
        if tested.within is None:
            by_axis[tested.axis.name] = described
        else:
            intersections.append(described)
        if tested.failed:
            findings.append(_finding(tested, comparison, audited))
    # The outer quantiles are often the tails themselves, and would say the same thing again.
    said = {(finding["text"], finding["robust"]) for finding in findings if finding["axis"] == "degree"}
    findings = [f for f in findings if f["axis"] != "degree_quantiles" or (f["text"], f["robust"]) not in said]
    findings.sort(key=lambda finding: -finding["harmed"])

    summary = context.graph_summary(graph)
    figures, overall_notes = context.overall(audited)
    shift, shift_notes = context.shift(axes, audited)
    leaked, leakage_notes = context.leakage(graph, audited)
    notes = [*overall_notes, *audited.notes, *shift_notes, *leakage_notes, *context.homophily_notes(summary)]
    notes += [note for name, axis in by_axis.items() for note in context.axis_notes(name, axis, settings.min_count)]
    if graph.ready is not None:
        notes.append("Without the edges there is no design effect, so no finding can be marked robust.")
    return {
        "kind": "audit",
        "format": AUDIT_FORMAT,
        "version": __version__,
        "verdict": verdict(findings, by_axis),
        "graph": summary,
        "classes": list(audited.classes),
        "positive": None if audited.positive is None else audited.classes[audited.positive],
        "audited": len(audited.rows),
        **figures,
        "findings": findings,
        "axes": by_axis,
        "intersections": intersections,
        "map": _accuracy_map(axes["degree_quantiles"], axes["homophily"], audited),
        "shift": shift,
        "leaked": leaked,
        "notes": [*notes, *predictions.notes, *graph.notes],
        "settings": asdict(settings)
        | {"cuts": settings.cuts and list(settings.cuts), "threshold": predictions.threshold},
    }


def _describe(tested: Tested, comparison: Comparison, audited: Audited, min_count: int) -> Document:
    axis, effect = tested.axis, tested.design_effect
    groups = [
        describe_group(name, tested.counts[code], audited, tested.codes == code, bool(tested.large[code]))
        for code, name in enumerate(axis.groups.names)
    ]
    document = {
        "groups": groups,
        "gaps": comparison.gaps,
        "label_parity": label_parity(tested.counts, min_count),
        "p_value": tested.test.p_value() if tested.test else None,
        "design_effect": effect,
        "effective_nodes": None if effect is None else round(tested.nodes / effect),
    }
    if tested.within is not None:
        within, code = tested.within
        return {"axis": axis.name, "within": within.name, "group": within.groups.names[code], **document}
    name, mask = axis.undefined
    if (members := mask[audited.rows]).any():
        table = audited.counts(members.astype(np.int8) - 1, 1)[0]
        groups.append(describe_group(name, table, audited, members, in_gaps=False))
    return {**document, "cuts": None if axis.cuts is None else list(axis.cuts), "undefined": int(members.sum())}


def _finding(tested: Tested, comparison: Comparison, audited: Audited) -> Finding:
    assert tested.test is not None
    axis, within = tested.axis, tested.within
    among = "these nodes" if within is None else f"nodes with {within[0].phrases[within[1]]}"
    gap, text, harmed = describe_finding(comparison, axis.phrases, audited.classes, audited.positive, among)
    finding = Finding(
        axis=axis.name, gap=gap, robust=tested.robust, text=text, harmed=harmed, p_value=tested.test.p_value()
    )
    if within is not None:
        finding["within"], finding["group"] = within[0].name, within[0].groups.names[within[1]]
    return finding


def _accuracy_map(degree: Axis, homophily: Axis, audited: Audited) -> list[Document]:
    rows, columns = degree.groups[audited.rows], homophily.groups[audited.rows]
    cells = np.where((rows.codes >= 0) & (columns.codes >= 0), rows.codes * len(columns.names) + columns.codes, -1)
    names = [(row, column) for row in rows.names for column in columns.names]
    return [
        {"degree": row, "homophily": column, "nodes": int(table.sum()), "accuracy": share(np.trace(table), table.sum())}
        for (row, column), table in zip(names, audited.counts(cells, len(names))[:, :-1], strict=True)
    ]
