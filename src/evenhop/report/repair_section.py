"""What a repair adds to the audit's page."""

from evenhop.fairness.document import Document
from evenhop.report.page import Chart, Items, Section, Table, Text, count, decimal, hundredths

_CHANGES = {
    "nodes": "Nodes",
    "changed": "Changed",
    "gained": "Now right",
    "lost": "Now wrong",
    "to_positive": "Now positive",
    "from_positive": "No longer positive",
}


def repair_sections(audit: Document) -> list[Section]:
    repair = audit["repair"]
    rule, before = repair["rule"], repair["before"]
    gap, axes = f"{rule['gap']}_mean", " and ".join(axis["name"] for axis in rule["axes"])
    summary = f"This audit is of the predictions after a repair of {rule['gap']} by {axes}. "
    if audit["accuracy"] is not None:
        summary += f"Accuracy went from {hundredths(before['accuracy'], 2)}% to {hundredths(audit['accuracy'], 2)}%. "
    if repair["by_construction"]:
        summary += "The rule was fitted on these very nodes, so its gap is small by construction."
    elif repair["frontier"] is not None:
        summary += "The rule was fitted without the test nodes, so these gaps are evidence."

    names = ("parity_mean", "opportunity_mean", "accuracy")
    compared = [
        [axis, *(" → ".join(_value(each, axis, name) for each in (before, audit)) for name in names)]
        for axis in audit["axes"]
    ]
    columns = [key for key in _CHANGES if key in repair["changes"][0]]
    changes = [[change["group"], *(count(change[key]) for key in columns)] for change in repair["changes"]]
    frontier = [
        {"x": point["gap"], "y": point["accuracy"], "series": "from no repair to a tolerance of 0", "step": step}
        for step, point in enumerate(repair["frontier"] or [])
        if None not in (point["gap"], point["accuracy"])
    ]
    return [
        Section(
            "The repair",
            [
                Text(summary),
                Table("Gaps before → after, in points.", ["Axis", *names], compared),
                Table("Who gains and who loses.", ["Group", *(_CHANGES[key] for key in columns)], changes),
                Items(repair["notes"]),
            ],
            brief=True,
        ),
        Section(
            "Before the repair", [Text(before["verdict"]), Items([finding["text"] for finding in before["findings"]])]
        ),
        Section(
            "The frontier and the rule",
            [
                Chart(
                    "What each tolerance costs on the audited nodes. Do not choose one from this chart and then "
                    "quote its gap as evidence.",
                    "lines",
                    frontier,
                    {"x": gap, "y": "Accuracy"},
                ),
                _rule_table(rule),
            ],
        ),
    ]


def _value(audit: Document, axis: str, name: str) -> str:
    gap = audit["axes"][axis]["gaps"][name]
    return hundredths(gap and gap["value"])


def _rule_table(rule: Document) -> Table:
    rows = [
        [group["name"]]
        + [f"× {group['factor'][name]:.3g} {decimal(group['offset'][name], signed=True)}" for name in rule["classes"]]
        for group in rule["groups"]
    ]
    weights = ["weight", *(f"{rule['weights'][name]:.3g}" for name in rule["classes"])]
    return Table(rule["reads"], ["Group", *rule["classes"]], [*rows, weights])
