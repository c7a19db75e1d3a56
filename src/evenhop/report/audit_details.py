"""An audit's evidence, for specialists: every gap and rate, folded."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from msgspec import UNSET, structs

from evenhop.audits.rates_of_records import group_rates, overall_rates
from evenhop.measures.axes import attribute_of
from evenhop.measures.gaps import ALL_GAPS, gap_of_column
from evenhop.measures.measure import MEASURES, shown_measures
from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import GroupChanges
from evenhop.records.context import Shift
from evenhop.records.document import to_document
from evenhop.records.findings import Finding
from evenhop.records.groups import Axis, Division, Gap, Group, Intersection
from evenhop.records.record import ROUNDING, present
from evenhop.records.task_audit import TaskAuditRecord, TaskGroup
from evenhop.report.overall_section import with_interval
from evenhop.report.page import (
    UNDEFINED,
    Block,
    Chart,
    Items,
    Section,
    Table,
    bounds_of,
    count,
    decimal,
    distributions,
    facts,
    folded,
    hundredths,
    p_text,
)
from evenhop.report.wording.findings import rate_title
from evenhop.report.wording.phrases import axis_title, capitalised, gap_label
from evenhop.report.wording.privacy import FEWEST_SHOWN, SMALL_GROUPS, shown, shown_needs

G = TypeVar("G", Group, TaskGroup, GroupChanges)
_GAP_FIGURES = ["Value", "95% interval", "Chance", "p"]
_GAPS_OF_TWO_CLASSES = ("selection_rate", "recall", "false_positive_rate", "accuracy")
_GAPS_OF_MANY_CLASSES = ("parity_max", "opportunity_max", "accuracy")
_HOW_TO_READ = (
    "An axis is a way to divide the nodes into groups. The degree axis compares the least and the best connected "
    "nodes, and the degree quantiles show those between them too.",
    "A gap is the largest group's rate minus the smallest's, in percentage points. The selection rate is how often a "
    "class is predicted, and its gap is also called parity. The gap in recall is also called opportunity. Each class "
    "has such a gap, so their mean and their worst are shown. A ratio is the smallest rate over the largest.",
    "Chance is the gap that a model blind to the groups would show on these nodes, through noise and through the "
    "groups' different mixes of classes. Only the part of a gap above chance is the model's doing.",
    "The 95% interval says how large the true gap may be. p is how often chance alone gives a gap this large; it is "
    "not corrected for the number of gaps shown, so rely on the findings.",
    "A finding comes from one test for each axis, corrected so that a model that ignores all groups gets one in at "
    "most 5% of audits. Where some nodes have no label, a second test compares the decisions on all nodes.",
    "An axis is clear when a gap above 10 points is ruled out in accuracy and in each class's recall. With neither "
    "that nor a finding it is undecided: the data are too few.",
)
_OF_THIS_GRAPH = (
    "The intervals say how the model treats all the nodes of this graph, if the audited ones were drawn from it at "
    "random. Linked nodes are alike, so other communities may fare otherwise: a robust finding should recur there."
)
_OF_OTHER_GRAPHS = (
    "Linked nodes are alike, so they count for less than independent ones: the intervals allow for that, and "
    "a robust finding survives it. The others are real among these nodes, and may not recur among new ones."
)


def about_intervals(audit: AuditRecord | TaskAuditRecord) -> str:
    return _OF_THIS_GRAPH if audit.settings.population == "this-graph" else _OF_OTHER_GRAPHS


def detail_sections(audit: AuditRecord) -> list[Section]:
    return [
        folded("What would settle it", [_needs(audit)]),
        folded("Where the model is right", _charts(audit)),
        folded("All gaps at a glance", [_overview(audit)]),
        *(folded(f"By {axis_title(name)}", _axis_tables(audit, name, axis)) for name, axis in audit.axes.items()),
        folded("Attributes within structure", _intersections(audit)),
        folded("Training against test nodes", _shift_charts(audit.shift)),
        folded("How to read this page", [Items([*_HOW_TO_READ, about_intervals(audit), SMALL_GROUPS])]),
        folded("Inputs and settings", [inputs_table(audit)]),
    ]


def row_of(finding: Finding) -> str:
    """The anchor of the row that has a finding's gap. A division has one finding at most."""
    return _anchor(finding.axis, finding.within, finding.group)


def _gap_rows(
    audit: AuditRecord, division: Division, names: Iterable[str], finding: Finding | None
) -> tuple[list[tuple[str, str, list[str]]], list[str]]:
    """Each gap's label, name and cells, and the rows' anchors. A finding's gap that is none of them gets a row too."""
    rows = [(gap_label(name), name, _gap_cells(division.gaps[name], ALL_GAPS[name].is_ratio)) for name in names]
    anchors = [""] * len(rows)
    if finding is None or finding.contrast is UNSET:
        return rows, anchors
    contrast, quoted = finding.contrast, (present(finding.value), present(finding.low), present(finding.high))
    column = 0 if contrast.name is None else audit.classes.index(contrast.name)
    name = gap_of_column(MEASURES[contrast.measure], column, audit.positive_code).name
    if (gap := division.gaps[name]) and np.allclose((gap.value, gap.low, gap.high), quoted, 0, ROUNDING):
        return rows, [row_of(finding) if each == name else "" for _, each, _ in rows]
    value, low, high = map(hundredths, quoted)
    label = f"{capitalised(rate_title(audit, contrast))}: {contrast.higher.group} against {contrast.lower.group}"
    return [*rows, (label, "", [value, f"{low} to {high}", UNDEFINED, UNDEFINED])], [*anchors, row_of(finding)]


def _finding_on(audit: AuditRecord, axis: str, within: tuple[object, object] = (UNSET, UNSET)) -> Finding | None:
    return next((each for each in audit.findings if (each.axis, each.within, each.group) == (axis, *within)), None)


def _anchor(*names: object) -> str:
    """A digest, because the names are the user's text."""
    return f"row-{hashlib.sha256(ascii(names).encode()).hexdigest()[:12]}"


def _gap_cells(gap: Gap | None, is_ratio: bool = False) -> list[str]:
    if gap is None:
        return [UNDEFINED] * 4
    value, low, high, chance = (
        decimal(figure, 2) if is_ratio else hundredths(figure) for figure in (gap.value, gap.low, gap.high, gap.chance)
    )
    return [value, f"{low} to {high}", chance, p_text(gap.p_value)]


def _overview(audit: AuditRecord) -> Table:
    rows = []
    for axis_name, axis in audit.axes.items():
        heading = [
            axis_title(axis_name),
            "uninformative" if axis_name in (audit.uninformative or ()) else axis.status or "",
        ]
        for name in ("accuracy", "parity_mean", "opportunity_mean"):
            rows.append([*heading, gap_label(name), *_gap_cells(axis.gaps[name])])
            heading = ["", ""]
    caption = f"In points, over {audit.audited:,} audited nodes."
    return Table(caption, ["Axis", "Status", "Gap", *_GAP_FIGURES], rows, labels=3)


def _needs(audit: AuditRecord) -> Table:
    rows = [
        [axis_title(name), need.group, need.name, count(need.labelled), count(need.more)]
        for name, axis in audit.axes.items()
        for need in shown_needs(axis, axis.needs or ())
    ]
    caption = "About how many more labels each undecided axis needs. One label may count for several axes."
    return Table(caption, ["Axis", "Group", "Class", "Labelled", "More"], rows, labels=3)


def _charts(audit: AuditRecord) -> list[Block]:
    measure = "accuracy" if audit.positive is None else "recall"
    overall = overall_rates(audit)[measure]
    charts: list[Block] = []
    for name, axis in audit.axes.items():
        if name == "degree" or overall is None:
            continue
        rows = [
            {"group": group.name, "nodes": group.labelled, "reference": overall.value, **bounds_of(rate)}
            for group in shown(axis.groups)
            if (rate := group_rates(audit, group)[measure])
        ]
        what = "Accuracy" if audit.positive is None else f"Recall of {audit.positive!r}"
        caption = f"{what} by {axis_title(name)}, with 95% intervals. Grey marks the overall {measure}."
        options = {"x": axis_title(name), "y": measure.capitalize(), "reference": "Overall"}
        charts.append(Chart(caption, "intervals", rows, options))
    charts.insert(2, _accuracy_map(audit))  # After the charts of degree and of homophily, which it crosses.
    return charts


def _accuracy_map(audit: AuditRecord) -> Chart:
    least = max(audit.settings.min_count, FEWEST_SHOWN)
    order = {
        "degrees": list(dict.fromkeys(cell.degree for cell in audit.map)),
        "bins": list(dict.fromkeys(cell.homophily for cell in audit.map)),
    }
    caption = f"Accuracy by degree and local homophily. A cell with under {least} nodes is left blank."
    cells = [structs.asdict(cell) for cell in audit.map if cell.nodes >= least]
    return Chart(caption, "heatmap", cells, order)


def _intersections(audit: AuditRecord) -> list[Block]:
    blocks: list[Block] = []
    for axis in dict.fromkeys(entry.axis for entry in audit.intersections):
        entries = [entry for entry in audit.intersections if entry.axis == axis]
        blocks += [_gap_by_homophily(axis, entries, name) for name in ("parity_max", "opportunity_max")]
        blocks.append(_intersection_table(audit, axis, entries))
    return blocks


def _gap_by_homophily(axis: str, entries: Sequence[Intersection], name: str) -> Chart:
    rows = []
    for entry in entries:
        gap = entry.gaps[name]
        if entry.within == "homophily" and gap is not None:
            nodes = sum(group.nodes for group in entry.groups)
            rows.append({"group": entry.group, "nodes": nodes, "reference": gap.chance} | bounds_of(gap))
    label = gap_label(name)
    caption = f"{label} by {attribute_of(axis)} in each homophily bin, with 95% intervals. Grey marks chance."
    return Chart(caption, "intervals", rows, {"x": "local homophily", "y": label, "reference": "Chance"})


def _intersection_table(audit: AuditRecord, axis: str, entries: Sequence[Intersection]) -> Table:
    rows, anchors = [], []
    for entry in entries:
        names = _GAPS_OF_TWO_CLASSES if "recall" in entry.gaps else _GAPS_OF_MANY_CLASSES
        gaps, of_gaps = _gap_rows(audit, entry, names, _finding_on(audit, axis, (entry.within, entry.group)))
        rows += [[axis_title(entry.within), entry.group, label, *cells] for label, _, cells in gaps]
        anchors += of_gaps
    header = ["Within", "Group", "Gap", *_GAP_FIGURES]
    return Table(f"Gaps by {attribute_of(axis)}, in points.", header, rows, labels=3, anchors=anchors)


def _shift_charts(shift: Shift | None) -> list[Block]:
    if shift is None:
        return []
    return [
        distributions(
            f"{title.capitalize()} of training and test nodes.",
            title,
            each.groups,
            {"train": each.train, "test": each.test},
        )
        for each, title in ((shift.degree_quantiles, "degree"), (shift.homophily, "local homophily"))
    ]


def _axis_tables(audit: AuditRecord, axis_name: str, axis: Axis) -> list[Block]:
    groups = shown(with_rest(axis.groups, axis.rest or None))
    return [_group_table(audit, groups), _class_table(audit, groups), _gap_table(audit, axis_name, axis)]


def _group_table(audit: AuditRecord, groups: Sequence[Group]) -> Table:
    measures = shown_measures(audit.positive is not None)
    rows = []
    for group in groups:
        rates = group_rates(audit, group)
        cells = [with_interval(rates[measure.name]) for measure in measures]
        rows.append([group_title(group), count(group.nodes), count(group.labelled), *cells])
    positive = "" if audit.positive is None else f" The positive class is {audit.positive!r}."
    return Table(
        f"Rates in percent, with 95% intervals.{positive}",
        ["Group", "Nodes", "Labelled", *(capitalised(measure.title) for measure in measures)],
        rows,
    )


def with_rest(groups: Sequence[G], rest: G | None) -> list[G]:
    """In the order of their values: the rest lie between two tails, or below the user's own cuts."""
    if rest is None:
        return list(groups)
    first, *others = groups
    return [rest, first, *others] if rest.name.startswith("≤") else [first, rest, *others]


def group_title(group: Group | TaskGroup) -> str:
    return group.name if group.in_gaps else f"{group.name} (outside the gaps)"


def _class_table(audit: AuditRecord, groups: Sequence[Group]) -> Table:
    def cell(group: Group, code: int) -> str:
        rates = group.classes[code]
        return f"{hundredths(rates.predicted_rate)} / {hundredths(rates.recall)} ({rates.labelled:,})"

    return Table(
        "For each class: how often it is predicted / its recall (its labelled nodes).",
        ["Class", *(group.name for group in groups)],
        [[name, *(cell(group, code) for group in groups)] for code, name in enumerate(audit.classes)],
    )


def _gap_table(audit: AuditRecord, axis_name: str, axis: Axis) -> Table:
    names = [name for name in ALL_GAPS if name in axis.gaps]
    gaps, anchors = _gap_rows(audit, axis, names, _finding_on(audit, axis_name))
    rows = [[label, name and f"{axis_name}.{name}", *cells] for label, name, cells in gaps]
    caption = f"Gaps in points. The labels' own gap in selection rate is {hundredths(axis.label_parity)}."
    if axis.design_effect is not None:
        caption += f" Design effect {axis.design_effect:.1f}: about {axis.effective_nodes:,} effective nodes."
    return Table(caption, ["Gap", "Name in gates", *_GAP_FIGURES], rows, labels=2, anchors=anchors)


def inputs_table(audit: AuditRecord | TaskAuditRecord) -> Table:
    graph = audit.graph
    sizes = {"nodes": graph.nodes, "edges": graph.edges, "isolated": graph.isolated, "labelled": graph.labelled}
    if graph.things is not UNSET:
        sizes["things"] = graph.things
    return facts(
        "",
        {"graph": graph.name}
        | {key: count(size) for key, size in sizes.items()}
        | {"global homophily": decimal(graph.homophily), "audited": count(audit.audited)}
        | (audit.inputs or {})
        | to_document(audit.settings)
        | {"evenhop version": audit.version},
    )
