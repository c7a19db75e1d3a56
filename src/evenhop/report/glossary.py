"""Terms that a reviewer may not know, each defined where a page first uses it."""

import re
from dataclasses import replace
from itertools import groupby

from evenhop.measures.tasks import TASKS
from evenhop.report.page import Block, Chart, Definition, Items, Page, PageTable, Section, Text

_HOMOPHILY = r"\bhomophily\b"
_ON_EVERY_SHEET = (
    "A gap is the difference between two groups' figures, and points are percentage points. “Very likely” gives a 95% "
    "interval. A gate is a limit that was set for the model."
)
_TERMS = {
    r"\bneighbours\b": "A node is one case in the graph, such as a person. Its neighbours are the nodes linked to it.",
    r"\b[Dd]egree\b": "A node's degree is its number of neighbours.",
    _HOMOPHILY: "Local homophily is the share of a node's neighbours that have the same true label as it has.",
    r"\b[Cc]lass mix\b": "Class mix is how common each true label is in a group.",
    r"\brobust\b": (
        "Robust means that the gap stands after allowing for linked nodes being alike, so it should recur elsewhere."
    ),
    r"\b[Rr]ecall\b": "Recall is the share of true cases that the model catches.",
    r"\b[Pp]recision\b": "Precision is the share of the model's flags that are right.",
    r"\b[Ss]election rate\b": "The selection rate is how often the model predicts a class.",
    r"\b[Ff]alse[- ](alarm|positive) rate": (
        "The false-alarm or false-positive rate is the share of negative cases that the model wrongly flags."
    ),
    r"\bAUC\b": "AUC is the chance that a positive case scores higher than a negative one. Guessing gives 50%.",
    r"\b[Bb]alanced accuracy\b": "Balanced accuracy is accuracy with each class counting equally.",
    r"\b[Ss]kewed\b": "Skewed scores run too high or too low for a group, given how its cases turn out.",
    r"\b[Bb]ase rates?\b": "Base rates are how common a class is in each group: where it is rare, few score high.",
    r"\b[Ww]eaker signal\b": "Weaker signal means that the scores tell the classes apart less well in a group.",
    r"\b[Ww]eighted errors?\b": (
        "Weighted errors are the share of wrong answers, with a miss and a false alarm each counted as the model's "
        "threshold implies, so that flagging more gains nothing by itself."
    ),
    r"\bEMD\b": (
        "EMD, the earth mover's distance, is how far one set's values must move, on average, to match the other's. "
        "At 0 they are alike."
    ),
    r"\bstrength [≤>]": "A node's strength is the sum of the weights of its edges.",
    r"\btenure\b": "A node's tenure is the time since its first edge.",
    "γ": (
        "γ (gamma) is the strength of the shift between training and test nodes. At 0 they are drawn alike. The "
        "higher it is, the more training keeps to common kinds of neighbourhood, and leaves the rare ones for the test."
    ),
    r"\bΔ?SP\b": (
        "SP is the widest gap between groups: in selection rate with two classes, and otherwise in recall. Lower is "
        "better, and ΔSP is its change."
    ),
}


def with_definitions(page: Page, task: str = "classes") -> Page:
    """The page with its terms defined. A task may add terms, or define one in its own way."""
    unsaid = dict(_TERMS)
    if (kind := TASKS.get(task)) is not None:
        unsaid |= {_HOMOPHILY: kind.homophily or _TERMS[_HOMOPHILY], **kind.terms}
    if page.sheet is not None:
        on_sheet = _take(dict(unsaid), " ".join(["neighbours", *map(_words, page.sheet_parts().values())]))
        page = replace(page, sheet=replace(page.sheet, definitions=[*on_sheet, _ON_EVERY_SHEET]))
    at_top = [*page.warnings, page.lead, *page.lead_goes_on, *map(_words, page.under_the_lead().values())]
    definitions = _take(unsaid, " ".join(at_top))
    sections = list(page.filled())
    # The open sections choose first, so that no term in sight has its definition folded away.
    for place in sorted(range(len(sections)), key=lambda place: sections[place].layout == "folded"):
        sections[place] = _defined(sections[place], unsaid)
    return replace(page, definitions=definitions, sections=sections)


def _defined(section: Section, unsaid: dict[str, str]) -> Section:
    """A definition follows a sentence, and goes before a table or a chart."""
    blocks: list[Block] = []
    for are_charts, members in groupby(section.blocks, lambda block: isinstance(block, Chart)):
        # Charts stand side by side, so nothing may come between them.
        in_a_row = list(members)
        runs = [in_a_row] if are_charts else [[block] for block in in_a_row]
        for run in runs:
            said = " ".join(_take(unsaid, " ".join([section.title, *map(_words, run)])))
            if isinstance(run[0], PageTable | Chart):
                blocks += [Definition(said, brief=isinstance(run[0], PageTable) and run[0].brief), *run]
            else:
                blocks += [*run, Definition(said)]
    return replace(section, blocks=blocks)


def _take(unsaid: dict[str, str], text: str) -> list[str]:
    """The definitions of the terms that the text uses, which are removed from `unsaid`."""
    return [unsaid.pop(term) for term in list(unsaid) if re.search(term, text)]


def _words(block: Block) -> str:
    if isinstance(block, PageTable):
        return " ".join([block.caption, *block.header, *(cell for row in block.rows for cell in row[: block.labels])])
    if isinstance(block, Items):
        return " ".join([*block.tags, *block.items])
    if isinstance(block, Chart):
        return block.caption
    return f"{block.label} {block.text}" if isinstance(block, Text) else ""
