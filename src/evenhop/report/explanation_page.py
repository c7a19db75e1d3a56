"""The page that explains one decision, for a reader who knows no graph learning."""

from itertools import accumulate

import msgspec
import numpy as np

from evenhop.records.document import Document
from evenhop.records.explanation import ExplanationRecord
from evenhop.records.groups import Estimate
from evenhop.report.page import UNDEFINED, Block, Definition, Page, PageTable, Section, Text, count, decimal, hundredths
from evenhop.report.wording.phrases import capitalised, members

_PARTS = {
    "model": "The model's own score",
    "calibrate": "Correcting the model's scores in its group",
    "even-out": "Evening out the groups (moves the threshold)",
    "lift:model": "Trusting the model more or less",
    "lift:reference": "The second model's score",
    "lift:own_features": "Its own features",
    "lift:neighbours_labels": "Known outcomes one and two links away",
    "lift:together": "Features, links and outcomes, taken together",
    "lift:bias": "The base rate of nodes with such links",
    "lift:guard": "Keeping any group from losing",
}


def explanation_page(document: Document) -> Page:
    record = msgspec.convert(document, ExplanationRecord)
    lead = f"It is predicted to be {record.prediction!r}."
    if record.prediction != record.model_prediction:
        lead += f" The rule changed that: the model alone says {record.model_prediction!r}."
    elif len(record.parts) > 1:
        lead += " The model alone says the same."
    sections = [
        Section("How its score came about", _score(record), brief=True),
        Section("How nodes like it fare", _groups(record), brief=True),
    ]
    return Page(f"The decision on node {record.id}", lead, sections, record.warnings)


def _score(record: ExplanationRecord) -> list[Block]:
    own, other = record.logit_of
    rows = [
        [_PARTS.get(name, name), decimal(part, 2, signed=True), decimal(total, 2, signed=True), _chance(total)]
        for (name, part), total in zip(record.parts.items(), accumulate(record.parts.values()), strict=True)
    ]
    if record.threshold is None:
        verdict = "No single threshold applies to it."
    else:
        group = (record.rule_group or "").replace("degree_quantiles", "degree")
        whom = f"In its group, {group}, a" if "even-out" in record.parts else "A"
        verdict = (
            f"{whom} node is predicted to be {own!r} from a total of {decimal(record.threshold, 2, signed=True)} on, "
            f"which is a score of {_chance(record.threshold)}%. Its total is {decimal(record.logit, 2, signed=True)}."
        )
    meaning = (
        f"The figures are log-odds. Above 0 they speak for {own!r}, and below 0 for {other!r}. Adding 0.7 doubles the "
        "odds. They show how the score was worked out, and not what would happen if the node were otherwise."
    )
    return [PageTable("", ["What counted", "Adds", "Total", "As a score, %"], rows), Text(verdict), Definition(meaning)]


def _chance(logit: float) -> str:
    return hundredths((1 + np.tanh(logit / 2)) / 2)


def _groups(record: ExplanationRecord) -> list[Block]:
    named = record.positive or record.prediction
    titles = {"accuracy": "Right, %"}
    if record.positive is not None:
        titles = {"recall": f"{named!r} found, %", "false_positive_rate": "False alarms, %"}

    def shown(figure: Estimate | None) -> str:
        if figure is None:
            return UNDEFINED
        return f"{100 * figure.value:.0f} ({100 * figure.low:.0f}–{100 * figure.high:.0f})"

    rows = [
        [
            capitalised(members(axis, group.name, record.hops, record.degree)),
            count(group.nodes),
            hundredths(next(each.predicted_rate for each in group.classes if each.name == named), 0),
            *(shown(group.measures.get(name)) for name in titles),
        ]
        for axis, group in record.groups.items()
    ]
    everyone = ["All audited nodes", count(record.audited), hundredths(record.predicted_rates[named], 0)]
    rows.append([*everyone, *(shown(record.overall.get(name)) for name in titles)])
    meaning = "A node's neighbours are those that it is linked to. The ranges are 95% intervals."
    if record.positive is not None:
        meaning += (
            f" Found is the share of the true {named!r} that are predicted so, and false alarms that of the others."
        )
    header = ["Its groups", "Nodes", f"Predicted {named!r}, %", *titles.values()]
    return [PageTable("", header, rows), Definition(meaning)]
