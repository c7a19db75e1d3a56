"""Pages about graphs: the datasets, an inspection, a shifted split, a rewiring and the theorem."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec import UNSET, structs

from evenhop.records.datasets import DatasetsRecord
from evenhop.records.document import Document
from evenhop.records.inspection import InspectionRecord, Profile, Spread
from evenhop.records.record import Record
from evenhop.records.rewiring import RewiringRecord
from evenhop.records.split import SplitRecord
from evenhop.records.theorem import TheoremRecord
from evenhop.report.page import (
    Block,
    Chart,
    Items,
    Page,
    PageTable,
    Section,
    Text,
    count,
    decimal,
    distributions,
    facts,
    hundredths,
)
from evenhop.report.wording.phrases import axis_title
from evenhop.report.wording.privacy import shown

_MOST_SERIES = 8


def datasets_page(document: Document) -> Page:
    datasets = msgspec.convert(document, DatasetsRecord).datasets
    rows = [
        [each.name, each.sensitive or "", count(each.nodes), count(each.edges), count(each.classes)]
        for each in datasets
    ]
    sizes = PageTable("", ["Name", "Sensitive", "Nodes", "Edges", "Classes"], rows, labels=2)
    credits = [f"{each.name}: {each.citation}. Licence: {each.licence}. {each.caveat}" for each in datasets]
    return Page(
        "Datasets",
        "Each is looked for in EVENHOP_DATA, then in the cache, and then downloaded from its source.",
        [Section("Sizes", [sizes], brief=True), Section("Credits and caveats", [Items(credits)], brief=True)],
    )


def inspection_page(document: Document) -> Page:
    inspection = msgspec.convert(document, InspectionRecord)
    graph = inspection.graph
    sections = [
        Section("What the structure puts at risk", [Items(inspection.risks or ["Nothing stands out."])], brief=True),
        Section("All nodes", _profiles(inspection, [inspection.all]), brief=True),
        *(
            Section(f"By {axis_title(name)}", _profiles(inspection, shown(groups)), brief=True)
            for name, groups in inspection.by.items()
        ),
        Section("By the edges' types, weights and times", [_spreads(inspection.axes or {})], brief=True),
        Section("Notes", [Items(inspection.notes)], brief=True),
    ]
    things = "" if graph.things is UNSET else f"Things: {count(graph.things)}. "
    lead = (
        f"Nodes: {count(graph.nodes)} ({count(graph.labelled)} labelled, {count(graph.isolated)} isolated). "
        f"{things}Edges: {count(graph.edges)}. Global homophily: {decimal(graph.homophily)}."
    )
    return Page(f"Structure of {graph.name}", lead, sections, inspection.warnings)


def _spreads(axes: Mapping[str, Spread]) -> PageTable:
    """An axis and its median stand only in its first row."""
    rows = []
    for name, axis in axes.items():
        heading = [axis_title(name), decimal(axis.median, 2)]
        for group, nodes in (axis.groups | {"undefined": axis.undefined}).items():
            if nodes:
                rows.append([*heading, group, count(nodes)])
                heading = ["", ""]
    return PageTable("", ["Axis", "Median", "Group", "Nodes"], rows, labels=3)


def _profiles(inspection: InspectionRecord, groups: Sequence[Profile]) -> list[Block]:
    rows = [
        [
            group.name,
            count(group.nodes),
            decimal(group.median_degree, 1),
            decimal(group.mean_degree, 1),
            decimal(group.mean_homophily, 2),
        ]
        for group in groups
    ]
    largest = sorted(groups, key=lambda group: -group.nodes)[:_MOST_SERIES]
    drawn = [group for group in groups if group in largest]
    which = f", for the {_MOST_SERIES} largest groups" if len(drawn) < len(groups) else ""
    by_degree = {group.name: group.degree for group in drawn}
    by_homophily = {group.name: group.homophily for group in drawn}
    return [
        PageTable("", ["Group", "Nodes", "Median degree", "Mean degree", "Mean homophily"], rows),
        distributions(f"Degree{which}.", "degree", inspection.degree_groups, by_degree),
        distributions(f"Local homophily{which}.", "local homophily", inspection.homophily_bins, by_homophily),
    ]


def split_page(document: Document) -> Page:
    split = msgspec.convert(document, SplitRecord)
    by, parts = split.settings.by, {"train": split.train, "val": split.val, "test": split.test}
    rows = [[name, *map(count, sizes)] for name, *sizes in zip(split.bins, *parts.values(), strict=True)]
    in_no_bin = f"Split at random, for want of a bin: {split.undefined:,}. Unlabelled, in no set: {split.unlabelled:,}."
    blocks: list[Block] = [
        PageTable("", [by.capitalize(), "Train", "Validation", "Test"], rows),
        Text(in_no_bin if split.undefined or split.unlabelled else ""),
        distributions(f"Each set by {by}.", by, split.bins, parts),
    ]
    lead = (
        f"At γ = {split.settings.gamma:g}, training and test {by} are {decimal(split.emd)} apart (EMD). "
        f"Training and validation hold {hundredths(split.training_share)}% of the labelled nodes."
    )
    sections = [Section("Nodes in each bin", blocks, brief=True), _settings(split.settings)]
    return Page(f"Shifted split of {split.graph}", lead, sections)


def rewiring_page(document: Document) -> Page:
    rewiring = msgspec.convert(document, RewiringRecord)
    series = {"original": rewiring.original, "goal": rewiring.goal, "result": rewiring.result}
    rows = [[name, *map(hundredths, shares)] for name, *shares in zip(rewiring.bins, *series.values(), strict=True)]
    changes = {
        "edges before": count(rewiring.edges),
        "edges removed": count(rewiring.edges_removed),
        "edges added": count(rewiring.edges_added),
        "fewest edges that this result needs changed": count(rewiring.edges_lower_bound),
        "nodes whose degree changed": count(rewiring.degrees_changed),
    }
    blocks: list[Block] = [
        PageTable("Percent of nodes.", ["Bin", "Original", "Goal", "Result"], rows),
        distributions("Before, wanted and reached.", "local homophily", rewiring.bins, series),
    ]
    lead = f"The distance to the goal (EMD) went from {rewiring.emd_before:.3f} to {rewiring.emd:.3f}."
    if rewiring.reason:
        lead += f" The goal was not met. {rewiring.reason}"
    sections = [
        Section("Local homophily", blocks, brief=True),
        Section("What changed", [facts("", changes)], brief=True),
        _settings(rewiring.settings),
    ]
    leak = "The new edges give every label away, so a model's test figures on this graph are too good for a real one."
    return Page(f"Rewiring of {rewiring.graph}", lead, sections, [leak])


def theorem_page(document: Document) -> Page:
    theorem = msgspec.convert(document, TheoremRecord)
    rows = []
    for point in theorem.points:
        figures = (point.printed, point.corrected, point.simulated, point.standard_error)
        rows.append([decimal(point.alpha, 2, signed=True), *(decimal(figure, 4) for figure in figures)])
    lines = [
        {"x": point.alpha, "y": getattr(point, form), "series": form, "step": point.alpha}
        for form in ("printed", "corrected", "simulated")
        for point in theorem.points
    ]
    axes = {"x": "α", "y": "Expected gap", "x_format": ".2f", "y_format": ".3f"}
    blocks: list[Block] = [
        Chart("The gap against α.", "lines", lines, axes),
        PageTable("", ["α", "Printed", "Corrected", "Simulated", "Standard error"], rows, labels=0),
    ]
    lead = (
        "The expected difference in output between two test nodes that differ only in their attribute, when their "
        "homophily is α above the training nodes'. The printed form lacks a factor of 2 and the noise."
    )
    sections = [Section("The gap", blocks, brief=True), _settings(theorem.settings)]
    return Page("The gap under a homophily shift", lead, sections)


def _settings(settings: Record) -> Section:
    return Section("Settings", [facts("", structs.asdict(settings))])
