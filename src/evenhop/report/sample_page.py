"""The page of a planned sample."""

import msgspec

from evenhop.records.document import Document
from evenhop.records.sample import Expected, SampleRecord
from evenhop.report.page import Block, Page, PageTable, Section, ShellCommand, Text, hundredths
from evenhop.report.wording.phrases import axis_title, plural, points
from evenhop.support.options import NodeOptions


def sample_page(document: Document) -> Page:
    sample = msgspec.convert(document, SampleRecord)
    lead = f"Label these {sample.budget:,} of the {sample.unlabelled:,} audited nodes that have no label."
    if sample.labelled:
        lead += f" The {plural(sample.labelled, 'label')} that you have will count too, each for itself alone."
    how = Text(
        "Fill in a column `label` for every row of the file. Keep `sample_weight` as it is, and out of the labellers' "
        f"sight, since it hints at the score. Then audit with the file as {NodeOptions.new_labels.flag}."
    )
    sections = [
        Section("What to expect", _outlook(sample), brief=True),
        Section("Next", [how, ShellCommand(sample.command or "")], brief=True),
    ]
    return Page(f"Nodes to label in {sample.graph}", lead, sections, sample.warnings)


def _outlook(sample: SampleRecord) -> list[Block]:
    if sample.recall is None:
        return [Text("The labels are spread over the groups. Only a classifier's intervals can be foreseen.")]

    def row(title: str, figure: Expected) -> list[str]:
        widths = (figure.half_width, figure.half_width_now)
        return [title, *(f"± {hundredths(each)}" for each in widths if each is not None)]

    whose = "the least sure class" if sample.positive is None else f"class {sample.positive}"
    rows = [
        row("Recall", sample.recall),
        *(row(f"Gap by {axis_title(name)}", gap) for name, gap in sample.gaps.items()),
    ]
    header = [f"In points, for {whose}", "With this sample", "With your labels now"][: len(rows[0])]
    enough = (
        f"it takes a budget of about {sample.budget_to_clear:,}" if sample.budget_to_clear else "no budget is enough"
    )
    basis = (
        "These figures are only a guess: they take the model at its word, and too few labels can check it."
        if sample.is_guess
        else "These figures assume that the other nodes fare like your labelled ones with the same score."
    )
    to_clear = f"To rule out a gap of {points(sample.ruled_out)} where the groups fare alike, {enough}."
    return [PageTable("", header, rows), Text(to_clear if sample.gaps else ""), Text(basis)]
