"""Pages about graphs: the datasets, an inspection, a shifted split, a rewiring and the theorem."""

from evenhop.report.page import (
    Block,
    Chart,
    Items,
    Page,
    Section,
    Table,
    Text,
    count,
    decimal,
    distributions,
    facts,
    hundredths,
    warnings_and_notes,
)
from evenhop.report.wording.phrases import axis_title
from evenhop.results.document import Document

_MOST_SERIES = 8


def datasets_page(document: Document) -> Page:
    datasets = document["datasets"]
    rows = [
        [each["name"], each["sensitive"] or "", *(count(each[key]) for key in ("nodes", "edges", "classes"))]
        for each in datasets
    ]
    credits = [f"{each['name']}: {each['citation']}. Licence: {each['licence']}. {each['caveat']}" for each in datasets]
    return Page(
        "Datasets",
        "Each is looked for in EVENHOP_DATA, then in the cache, and then downloaded from its source.",
        [
            Section(
                "Sizes", [Table("", ["Name", "Sensitive", "Nodes", "Edges", "Classes"], rows, labels=2)], brief=True
            ),
            Section("Credits and caveats", [Items(credits)], brief=True),
        ],
    )


def inspection_page(inspection: Document) -> Page:
    warnings, notes = warnings_and_notes(inspection)
    graph = inspection["graph"]
    sections = [
        Section("What the structure puts at risk", [Items(inspection["risks"] or ["Nothing stands out."])], brief=True),
        *(
            Section(title, _described(inspection, groups), brief=True)
            for title, groups in {
                "All nodes": [inspection["all"]],
                **{f"By {axis_title(name)}": groups for name, groups in inspection["by"].items()},
            }.items()
        ),
        Section("By the edges' types, weights and times", [_spreads(inspection.get("axes", {}))], brief=True),
        Section("Notes", [Items(notes)], brief=True),
    ]
    things = f"Things: {count(graph['things'])}. " if "things" in graph else ""
    lead = (
        f"Nodes: {count(graph['nodes'])} ({count(graph['labelled'])} labelled, {count(graph['isolated'])} isolated). "
        f"{things}Edges: {count(graph['edges'])}. Global homophily: {decimal(graph['homophily'])}."
    )
    return Page(f"Structure of {graph['name']}", lead, sections, warnings)


def _spreads(axes: Document) -> Table:
    rows = []
    for name, axis in axes.items():
        heading = [axis_title(name), decimal(axis["median"], 2)]
        for group, nodes in (axis["groups"] | {"undefined": axis["undefined"]}).items():
            if nodes:
                rows.append([*heading, group, count(nodes)])
                heading = ["", ""]
    return Table("", ["Axis", "Median", "Group", "Nodes"], rows, labels=3)


def _described(inspection: Document, groups: list[Document]) -> list[Block]:
    rows = [
        [g["name"], count(g["nodes"]), *(decimal(g[key], 1) for key in ("median_degree", "mean_degree"))]
        + [decimal(g["mean_homophily"], 2)]
        for g in groups
    ]
    drawn = sorted(groups, key=lambda group: -group["nodes"])[:_MOST_SERIES]
    which = f", for the {_MOST_SERIES} largest groups" * (len(drawn) < len(groups))
    return [
        Table("", ["Group", "Nodes", "Median degree", "Mean degree", "Mean homophily"], rows),
        *(
            distributions(
                f"{title.capitalize()}{which}.",
                title,
                inspection[names],
                {g["name"]: g[key] for g in groups if g in drawn},
            )
            for key, title, names in (
                ("degree", "degree", "degree_groups"),
                ("homophily", "local homophily", "homophily_bins"),
            )
        ),
    ]


def split_page(split: Document) -> Page:
    by, parts = split["settings"]["by"], {part: split[part] for part in ("train", "val", "test")}
    rows = [[name, *map(count, sizes)] for name, *sizes in zip(split["bins"], *parts.values(), strict=True)]
    left = (
        f"Split at random, for want of a bin: {split['undefined']:,}. Unlabelled, in no set: {split['unlabelled']:,}."
    )
    blocks: list[Block] = [
        Table("", [by.capitalize(), "Train", "Validation", "Test"], rows),
        Text(left if split["undefined"] or split["unlabelled"] else ""),
        distributions(f"Each set by {by}.", by, split["bins"], parts),
    ]
    lead = (
        f"At γ = {split['settings']['gamma']:g}, training and test {by} are {decimal(split['emd'])} apart (EMD). "
        f"Training and validation hold {hundredths(split['training_share'])}% of the labelled nodes."
    )
    sections = [Section("Nodes in each bin", blocks, brief=True), Section("Settings", [facts("", split["settings"])])]
    return Page(f"Shifted split of {split['graph']}", lead, sections)


def rewiring_page(rewiring: Document) -> Page:
    series = {key: rewiring[key] for key in ("original", "goal", "result")}
    rows = [[name, *map(hundredths, shares)] for name, *shares in zip(rewiring["bins"], *series.values(), strict=True)]
    changes = {
        "edges before": rewiring["edges"],
        "edges removed": rewiring["edges_removed"],
        "edges added": rewiring["edges_added"],
        "fewest edges that this result needs changed": rewiring["edges_lower_bound"],
        "nodes whose degree changed": rewiring["degrees_changed"],
    }
    blocks: list[Block] = [
        Table("Percent of nodes.", ["Bin", "Original", "Goal", "Result"], rows),
        distributions("Before, wanted and reached.", "local homophily", rewiring["bins"], series),
    ]
    lead = f"The distance to the goal (EMD) went from {rewiring['emd_before']:.3f} to {rewiring['emd']:.3f}."
    sections = [
        Section("Local homophily", blocks, brief=True),
        Section("What changed", [facts("", {name: count(n) for name, n in changes.items()})], brief=True),
        Section("Settings", [facts("", rewiring["settings"])]),
    ]
    reason = f" The goal was not met. {rewiring['reason']}" if rewiring["reason"] else ""
    return Page(f"Rewiring of {rewiring['graph']}", lead + reason, sections)


def theorem_page(theorem: Document) -> Page:
    forms, points = ("printed", "corrected", "simulated"), theorem["points"]
    rows = [
        [decimal(p["alpha"], 2, signed=True), *(decimal(p[key], 4) for key in (*forms, "standard_error"))]
        for p in points
    ]
    lines = [{"x": p["alpha"], "y": p[form], "series": form, "step": p["alpha"]} for form in forms for p in points]
    blocks: list[Block] = [
        Chart(
            "The gap against α.", "lines", lines, {"x": "α", "y": "Expected gap", "x_format": ".2f", "y_format": ".3f"}
        ),
        Table("", ["α", "Printed", "Corrected", "Simulated", "Standard error"], rows, labels=0),
    ]
    lead = (
        "The expected difference in output between two test nodes that differ only in their attribute, when their "
        "homophily is α above the training nodes'. The printed form lacks a factor of 2 and the noise."
    )
    sections = [Section("The gap", blocks, brief=True), Section("Settings", [facts("", theorem["settings"])])]
    return Page("The gap under a homophily shift", lead, sections)
