"""The audit's page: the verdict and findings first, then the evidence."""

from evenhop.fairness.counts import GAPS, RATIOS
from evenhop.fairness.document import Document
from evenhop.report.page import (
    UNDEFINED,
    Block,
    Chart,
    Items,
    Page,
    Section,
    Table,
    count,
    decimal,
    distributions,
    facts,
    hundredths,
)
from evenhop.report.repair_section import repair_sections

_BINARY_RATES = ("selection_rate", "recall", "false_positive_rate", "precision", "auc")
_HOW_TO_READ = (
    "Degree is a node's number of neighbours. The axis degree compares its two tails, and degree_quantiles "
    "shows the nodes between them too. Local homophily is the share of a node's neighbours that have its label.",
    "A gap is the largest group's rate minus the smallest's, in percentage points. Parity compares how often a class "
    "is predicted; opportunity compares how often a class's own nodes are recognised; accuracy compares how often the "
    "model is right. The mean and the max are taken over the classes. A ratio is the smallest rate over the largest.",
    "Chance is the gap that a model blind to the groups would show on these nodes, through noise and through the "
    "groups' different mixes of classes. Only the part of a gap above chance is the model's doing.",
    "The 95% interval says how large the true gap may be. p is how often chance alone gives a gap this large; it is "
    "not corrected for the number of gaps shown, so rely on the findings.",
    "A finding comes from one test for each axis, corrected so that a model that ignores all groups gets one in at "
    "most 5% of audits. No finding does not mean fair: the data may be too few.",
    "Linked nodes are alike, so they count for less than independent ones: the effective number of nodes allows for "
    "that. A robust finding survives it. The others are real among these nodes, and may not recur among new ones.",
)


def audit_page(audit: Document) -> Page:
    gates = audit.get("gates", [])
    results = ["passed" if gate["passed"] else "failed" for gate in gates]
    sections = [
        Section("Findings", [findings_list(audit)], brief=True),
        Section("Gates", [Items([gate["text"] for gate in gates], results)], brief=True),
        *(repair_sections(audit) if "repair" in audit else []),
        Section("Where the model is right", _accuracy_charts(audit)),
        Section("Gaps", [_overview(audit)], brief=True),
        Section("Before you conclude", [Items(audit["notes"])], brief=True),
        Section("Attributes within structure", _intersections(audit)),
        Section("Training against test nodes", _shift_charts(audit["shift"])),
        *(Section(f"By {name}", _axis_tables(audit, axis)) for name, axis in audit["axes"].items()),
        Section("How to read this page", [Items(_HOW_TO_READ)]),
        Section("Inputs and settings", [_inputs(audit)]),
    ]
    return Page(f"Audit of {audit['graph']['name']}", audit["verdict"], sections)


def findings_list(audit: Document) -> Items:
    tags = ["robust" if finding["robust"] else "may not recur" for finding in audit["findings"]]
    return Items([finding["text"] for finding in audit["findings"]], tags)


def _gap_cells(gap: Document | None, is_ratio: bool = False) -> list[str]:
    if gap is None:
        return [UNDEFINED] * 4
    value, low, high, chance = (
        decimal(gap[key], 2) if is_ratio else hundredths(gap[key]) for key in ("value", "low", "high", "chance")
    )
    return [value, f"{low} to {high}", chance, "< 0.001" if gap["p_value"] < 0.001 else decimal(gap["p_value"])]


def _overview(audit: Document) -> Table:
    names = ["accuracy", "parity_mean", "opportunity_mean"]
    rows = [
        [axis_name if name == names[0] else "", name, *_gap_cells(axis["gaps"][name])]
        for axis_name, axis in audit["axes"].items()
        for name in names
    ]
    caption = f"In points, over {audit['audited']:,} audited nodes"
    if audit["accuracy"] is not None:
        caption += f"; accuracy {hundredths(audit['accuracy'], 2)}%"
    return Table(f"{caption}.", ["Axis", "Gap", "Value", "95% interval", "Chance", "p"], rows, labels=2)


def _accuracy_charts(audit: Document) -> list[Block]:
    charts: list[Block] = []
    titles = {"degree_quantiles": "degree", "homophily": "local homophily"}
    titles |= {name: name.partition(":")[2] for name in audit["axes"] if name.startswith("attribute:")}
    for name, title in titles.items():
        rows = [
            {"group": g["name"], "nodes": g["labelled"], "value": g["accuracy"], "reference": audit["accuracy"]}
            | {"low": g["accuracy_low"], "high": g["accuracy_high"]}
            for g in audit["axes"][name]["groups"]
            if g["labelled"]
        ]
        caption = f"Accuracy by {title}, with 95% intervals. Grey marks the overall accuracy."
        charts.append(Chart(caption, "intervals", rows, {"x": title, "y": "Accuracy", "reference": "Overall"}))
    cells, least = audit["map"], audit["settings"]["min_count"]
    order = {key: list(dict.fromkeys(cell[key] for cell in cells)) for key in ("degree", "homophily")}
    caption = f"Accuracy by degree and local homophily. A cell with under {least} nodes is left blank."
    shown = [cell for cell in cells if cell["nodes"] >= least]
    charts.insert(2, Chart(caption, "heatmap", shown, {"degrees": order["degree"], "bins": order["homophily"]}))
    return charts


def _intersections(audit: Document) -> list[Block]:
    blocks: list[Block] = []
    for axis in dict.fromkeys(entry["axis"] for entry in audit["intersections"]):
        entries, attribute = [e for e in audit["intersections"] if e["axis"] == axis], axis.partition(":")[2]
        for name in ("parity_max", "opportunity_max"):
            rows = [
                {
                    "group": entry["group"],
                    "nodes": sum(g["nodes"] for g in entry["groups"]),
                    "reference": gap["chance"],
                    **gap,
                }
                for entry in entries
                if entry["within"] == "homophily" and (gap := entry["gaps"][name])
            ]
            caption = f"{name} by {attribute} in each homophily bin, with 95% intervals. Grey marks chance."
            blocks.append(Chart(caption, "intervals", rows, {"x": "local homophily", "y": name, "reference": "Chance"}))
        cells = [
            [entry["within"], entry["group"], name, *_gap_cells(entry["gaps"][name])]
            for entry in entries
            for name in ("parity_max", "opportunity_max")
        ]
        header = ["Within", "Group", "Gap", "Value", "95% interval", "Chance", "p"]
        blocks.append(Table(f"Gaps by {attribute}, in points.", header, cells, labels=3))
    return blocks


def _shift_charts(shift: Document | None) -> list[Block]:
    if shift is None:
        return []
    return [
        distributions(
            f"{title.capitalize()} of training and test nodes.",
            title,
            shift[name]["groups"],
            {part: shift[name][part] for part in ("train", "test")},
        )
        for name, title in (("degree_quantiles", "degree"), ("homophily", "local homophily"))
    ]


def _axis_tables(audit: Document, axis: Document) -> list[Block]:
    groups, binary = [group for group in axis["groups"] if group["nodes"]], audit["positive"] is not None
    rates = ("accuracy", *(_BINARY_RATES if binary else ()))
    by_group = [
        [g["name"] + " (outside the gaps)" * (not g["in_gaps"]), count(g["nodes"]), count(g["labelled"])]
        + [hundredths(g[rate]) for rate in rates]
        for g in groups
    ]
    by_class = [
        [name]
        + [
            f"{hundredths(cell['predicted_rate'])} / {hundredths(cell['recall'])} ({cell['labelled']:,})"
            for cell in (group["classes"][code] for group in groups)
        ]
        for code, name in enumerate(audit["classes"])
    ]
    gaps = [
        [name, *_gap_cells(axis["gaps"][name], name in RATIOS)] for name in (*GAPS, *RATIOS) if name in axis["gaps"]
    ]
    about = f"Gaps in points. The labels' own parity_mean is {hundredths(axis['label_parity'])}."
    if axis["design_effect"] is not None:
        about += f" Design effect {axis['design_effect']:.1f}: about {axis['effective_nodes']:,} effective nodes."
    return [
        Table(
            "Rates in percent." + (f" The positive class is {audit['positive']!r}." if binary else ""),
            ["Group", "Nodes", "Labelled", *(r.replace("_", " ").capitalize().replace("Auc", "AUC") for r in rates)],
            by_group,
        ),
        Table(
            "For each class: how often it is predicted / its recall (its labelled nodes).",
            ["Class", *(group["name"] for group in groups)],
            by_class,
        ),
        Table(about, ["Gap", "Value", "95% interval", "Chance", "p"], gaps),
    ]


def _inputs(audit: Document) -> Table:
    graph = audit["graph"]
    return facts(
        "",
        {"graph": graph["name"]}
        | {key: count(graph[key]) for key in ("nodes", "edges", "isolated", "labelled")}
        | {"global homophily": decimal(graph["homophily"]), "audited": count(audit["audited"])}
        | audit.get("inputs", {})
        | audit["settings"]
        | {"evenhop version": audit["version"]},
    )
