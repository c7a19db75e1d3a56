"""An audit's evidence, for specialists: every gap and rate, folded."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import UNSET, structs

from evenhop.measures.axes import attribute_of
from evenhop.measures.gaps import gap_of_column
from evenhop.measures.measure import MEASURES
from evenhop.records.audit import AuditRecord
from evenhop.records.context import Shift
from evenhop.records.document import to_document
from evenhop.records.findings import Finding
from evenhop.records.groups import Breakdown, Intersection
from evenhop.records.measures import describe_gap, gaps_in, means_in
from evenhop.records.record import ROUNDING
from evenhop.report.group_blocks import class_table, group_chart, group_table, in_unit, interval, leading_means
from evenhop.report.page import (
    UNDEFINED,
    Block,
    Chart,
    Items,
    PageTable,
    Section,
    bounds_of,
    count,
    decimal,
    distributions,
    facts,
    folded,
    hundredths,
    p_text,
)
from evenhop.report.provenance_section import provenance_section, recorded_provenance
from evenhop.report.wording.findings import failed_and_other, is_of_mean, out_of, quoted_rates, rate_title
from evenhop.report.wording.phrases import axis_title, capitalised, gap_label, percent
from evenhop.report.wording.privacy import fewest_shown, shown_needs, what_is_not_shown
from evenhop.report.wording.units import Unit

_GAP_FIGURES = ["Value", "95% interval", "Chance", "p"]
_GAPS_AT_A_GLANCE = ("accuracy", "parity_mean", "opportunity_mean")
_GAPS_OF_TWO_CLASSES = ("selection_rate", "recall", "false_positive_rate", "accuracy")
_GAPS_OF_MANY_CLASSES = ("parity_max", "opportunity_max", "accuracy")
_OF_AXES = (
    "An axis is a way to divide the nodes into groups. The degree axis compares the least and the best connected "
    "nodes, and the degree quantiles show those between them too."
)
_OF_RATES = (
    "A gap is the largest group's rate minus the smallest's, in percentage points. The selection rate is how often a "
    "class is predicted, and its gap is that in demographic parity. The gap in recall is that in equal opportunity. "
    "Each class has such a gap, so their mean and their worst are shown. A ratio is the smallest rate over the "
    "largest.",
    "An axis is clear when a gap above 10 points is ruled out in accuracy and in each class's recall. Where some nodes "
    "have no label, a second test compares the decisions on all nodes.",
)
_OF_MEANS = (
    "A gap in a mean is the largest group's minus the smallest's, in the measure's own unit, or in points for a share.",
    "An axis is clear when each tested mean's gap is surely under a fifth of the measure's mean size, and for a share "
    "also under 10 points.",
)
_OF_CHANCE = (
    "Chance is the gap that a model blind to the groups would show on these nodes, through noise and through the "
    "groups' different mixes of true values. Only the part of a gap above chance is the model's doing.",
    "The 95% interval says how large the true gap may be. p is how often chance alone gives a gap this large; it is "
    "not corrected for the number of gaps shown, so rely on the findings.",
    "A finding comes from one test for each axis, corrected so that a model that ignores all groups gets one in at "
    "most 5% of audits, for its rates and again for its means. An axis that is not clear, and has no finding, is "
    "undecided: the data are too few.",
)
_OF_THIS_GRAPH = (
    "The intervals say how the model treats all the nodes of this graph, if the audited ones were drawn from it at "
    "random. Linked nodes are alike, so other communities may fare otherwise: a robust finding should recur there."
)
_OF_OTHER_GRAPHS = (
    "Linked nodes are alike, so they count for less than independent ones: the intervals allow for that, and "
    "a robust finding survives it. The others are real among these nodes, and may not recur among new ones."
)


def detail_sections(audit: AuditRecord) -> list[Section]:
    return [
        folded("What would settle it", [_needs(audit)]),
        folded("Where the model is right" if audit.classes else "Group by group", _charts(audit)),
        folded("All gaps at a glance", [_overview(audit)]),
        *(
            folded(
                f"By {axis_title(name)}", [group_table(audit, name), class_table(audit, axis), _gap_table(audit, name)]
            )
            for name, axis in audit.axes.items()
        ),
        folded("Attributes within structure", _intersections(audit)),
        folded("Training against test nodes", _shift_charts(audit.shift)),
        folded("How to read this page", [_how_to_read(audit)]),
        made_from_section(audit),
    ]


def _how_to_read(audit: AuditRecord) -> Items:
    of_measures = [*(_OF_RATES if audit.classes else ()), *(_OF_MEANS if means_in(audit.measures) else ())]
    of_intervals = _OF_OTHER_GRAPHS if audit.settings.population == "other-graphs" else _OF_THIS_GRAPH
    return Items([_OF_AXES, *of_measures, *_OF_CHANCE, of_intervals, what_is_not_shown(audit)])


def row_of(finding: Finding) -> str:
    """The anchor of the row that has a finding's gap. It is a digest, because the names are the user's text."""
    names = (finding.axis, finding.within, finding.group, finding.gap)
    return f"row-{hashlib.sha256(ascii(names).encode()).hexdigest()[:12]}"


class _GapRow(NamedTuple):
    label: str
    cells: list[str]
    anchor: str = ""


def _gap_rows(audit: AuditRecord, axis: str, breakdown: Breakdown, names: Iterable[str]) -> dict[str, _GapRow]:
    """By the gaps' names. A finding whose figure is none of those gaps gets a row of its own."""
    rows = {name: _GapRow(gap_label(name, audit.measures), _gap_cells(audit, breakdown, name)) for name in names}
    within = (breakdown.within, breakdown.group) if isinstance(breakdown, Intersection) else (UNSET, UNSET)
    for finding in audit.findings:
        if (finding.axis, finding.within, finding.group) != (axis, *within):
            continue
        contrast, about = finding.contrast, audit.measures[finding.contrast.measure]
        name, title = finding.gap, about.title
        if is_of_mean(audit, finding):
            levels = [
                f"{Unit(about.is_share).level(each.value, finding.value)} ({each.nodes:,}) for {each.group}"
                for each in failed_and_other(audit, finding)
            ]
        else:
            column = 0 if contrast.name is None else audit.classes.index(contrast.name)
            name = gap_of_column(MEASURES[contrast.measure], column, audit.positive_code).name
            title = rate_title(audit, contrast)
            levels = [
                f"{percent(each.value)} ({out_of(audit, each)}) for {each.group}"
                for each in quoted_rates(audit, contrast)
            ]
        between = f"{capitalised(title)}: {' against '.join(levels)}"
        gap, quoted = breakdown.gaps.get(name), (finding.value, finding.low, finding.high)
        cells = [in_unit(finding.value, about, finding), interval(finding, about)]
        if name in rows and gap and np.allclose((gap.value, gap.low, gap.high), quoted, ROUNDING, 0):
            rows[name] = _GapRow(f"{rows[name].label}. {between}", [*cells, *rows[name].cells[2:]], row_of(finding))
        else:
            rows[row_of(finding)] = _GapRow(between, [*cells, UNDEFINED, UNDEFINED], row_of(finding))
    return rows


def _gap_cells(audit: AuditRecord, breakdown: Breakdown, name: str) -> list[str]:
    if (gap := breakdown.gaps[name]) is None:
        return [UNDEFINED] * 4
    kind = describe_gap(name, audit.measures)
    value, low, high, chance = (
        decimal(figure, 2) if kind.is_ratio else in_unit(figure, audit.measures[kind.measure], gap)
        for figure in (gap.value, gap.low, gap.high, gap.chance)
    )
    return [value, f"{low} to {high}", chance, p_text(gap.p_value)]


def _in_points(audit: AuditRecord) -> str:
    return "in points for a share" if means_in(audit.measures) else "in points"


def _overview(audit: AuditRecord) -> PageTable:
    rows = []
    for axis_name, axis in audit.axes.items():
        heading = [axis_title(axis_name), "uninformative" if axis_name in audit.uninformative else axis.status]
        for name in [*(_GAPS_AT_A_GLANCE if audit.classes else ()), *leading_means(audit, axis)]:
            rows.append([*heading, gap_label(name, audit.measures), *_gap_cells(audit, axis, name)])
            heading = ["", ""]
    caption = f"{capitalised(_in_points(audit))}, over {audit.audited:,} audited nodes."
    return PageTable(caption, ["Axis", "Status", "Gap", *_GAP_FIGURES], rows, labels=3)


def _needs(audit: AuditRecord) -> PageTable:
    rows = [
        [axis_title(name), need.group, need.name, count(need.labelled), count(need.more)]
        for name, axis in audit.axes.items()
        for need in shown_needs(axis)
    ]
    caption = "About how many more labels each undecided axis needs. One label may count for several axes."
    return PageTable(caption, ["Axis", "Group", "Class", "Labelled", "More"], rows, labels=3)


def _charts(audit: AuditRecord) -> list[Block]:
    # The quantiles of degree show what its tails do.
    axes = {name: axis for name, axis in audit.axes.items() if name != "degree"}
    charts: list[Block] = []
    if audit.classes:
        charts += [group_chart(audit, name, audit.lead) for name in axes]
        charts.insert(2, _accuracy_map(audit))  # After the charts of degree and of homophily, which it crosses.
    return charts + [
        group_chart(audit, name, mean) for name, axis in axes.items() for mean in leading_means(audit, axis)
    ]


def _accuracy_map(audit: AuditRecord) -> Chart:
    least = fewest_shown(audit)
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


def _intersection_table(audit: AuditRecord, axis: str, entries: Sequence[Intersection]) -> PageTable:
    rows, anchors = [], []
    for entry in entries:
        names = _GAPS_OF_TWO_CLASSES if "recall" in entry.gaps else _GAPS_OF_MANY_CLASSES
        for row in _gap_rows(audit, axis, entry, names).values():
            rows.append([axis_title(entry.within), entry.group, row.label, *row.cells])
            anchors.append(row.anchor)
    header = ["Within", "Group", "Gap", *_GAP_FIGURES]
    return PageTable(f"Gaps by {attribute_of(axis)}, in points.", header, rows, labels=3, anchors=anchors)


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


def _gap_table(audit: AuditRecord, axis_name: str) -> PageTable:
    axis = audit.axes[axis_name]
    gaps = _gap_rows(audit, axis_name, axis, [name for name in gaps_in(audit.measures) if name in axis.gaps])
    rows = [[row.label, f"{axis_name}.{name}" if name in axis.gaps else "", *row.cells] for name, row in gaps.items()]
    caption = f"Gaps {_in_points(audit)}."
    if audit.classes:
        caption += f" The labels' own gap in selection rate is {hundredths(axis.label_parity)}."
    if axis.design_effect is not None:
        caption += f" Design effect {axis.design_effect:.1f}: about {axis.effective_nodes:,} effective nodes."
    return PageTable(
        caption, ["Gap", "Name in gates", *_GAP_FIGURES], rows, labels=2, anchors=[row.anchor for row in gaps.values()]
    )


def made_from_section(audit: AuditRecord) -> Section:
    graph = audit.graph
    sizes = {"nodes": graph.nodes, "edges": graph.edges, "isolated": graph.isolated, "labelled": graph.labelled}
    if graph.things is not UNSET:
        sizes["things"] = graph.things
    of_graph = {"graph": graph.name} | {key: count(size) for key, size in sizes.items()}
    of_graph |= {"global homophily": decimal(graph.homophily), "audited": count(audit.audited)}
    settings = facts("The settings of the audit, with their defaults.", to_document(audit.settings))
    return provenance_section(recorded_provenance(audit), settings, facts("The graph.", of_graph))
