"""A report as data. Every string in it is plain text, which each renderer escapes in its own way."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from evenhop.records.comparison import Change
from evenhop.records.gates import GateOutcome
from evenhop.records.groups import Estimate
from evenhop.records.measures import RATES, Measures
from evenhop.report.wording.phrases import capitalised, figure_title, plural
from evenhop.support.files import without_folders

UNDEFINED = "–"
PLAIN_NUMBERS = ",.4~r"
"""A chart's d3 format for figures that are not shares."""
Mark = Literal["best", "behind"]
MARKS_MEAN = "Bold is the best; † is behind it by a paired test, at p < 0.05."
_LONGEST_NAME = 60
_OUTSIDE = re.compile(r"(/|\\|~|\.\.[/\\]|[A-Za-z][\w+.-]*:[/\\]).")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Text:
    text: str
    label: str = ""
    """The question that it answers, such as "Why"."""


@dataclass(frozen=True)
class Definition:
    text: str
    brief: bool = True
    """Whether the terminal shows it with its section."""


@dataclass(frozen=True)
class ShellCommand:
    """To be copied, so no renderer breaks it."""

    text: str

    @property
    def to_forward(self) -> str:
        """With each file that lies outside the working folder by its name alone."""
        words = shlex.split(self.text)
        private = [is_outside(word) for word in words]
        named = (without_folders(word) if is_private else word for word, is_private in zip(words, private, strict=True))
        return shlex.join(named) if any(private) else self.text


@dataclass(frozen=True)
class Link:
    text: str
    target: str
    """One of a table's `anchors`."""


@dataclass(frozen=True)
class Items:
    items: Sequence[str]
    tags: Sequence[str] = ()
    """A word to put before each item."""
    shown: int | None = None
    """How many items stand in the open. A page folds the others under their count."""

    @classmethod
    def tagged(cls, tag: str, items: Sequence[str]) -> "Items":
        return cls(items, [tag] * len(items))


@dataclass(frozen=True)
class PageTable:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many columns, from the left, are names rather than figures."""
    anchors: Sequence[str] = ()
    """A name for each row, by which a link leads to it, or "" for a row that needs none."""
    brief: bool = True
    """Whether the terminal shows it with its section."""
    marks: Mapping[tuple[int, int], Mark] = field(default_factory=dict)
    """By row and column."""


@dataclass(frozen=True)
class Chart:
    """`kind` names a function of `charts`, which is imported only when a page is drawn."""

    caption: str
    kind: str
    rows: Sequence[Mapping[str, Any]]
    options: Mapping[str, Any] = field(default_factory=dict)


Block = Text | Definition | ShellCommand | Link | Items | PageTable | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    brief: bool = False
    """Whether the terminal shows it too."""
    layout: Literal["open", "card", "folded"] = "open"
    """A card has its words beside its chart. A folded section shows only its title until it is opened."""


@dataclass(frozen=True)
class Sheet:
    """The first printed sheet, for a reviewer who has no other.

    Each list has its gravest entries first. The browser leaves out and counts those that do not fit, beginning with
    the ones tagged `note`, `passed`, `minor` or `also`, so the page's sections must hold them all too.
    """

    status: str
    """The answer in a few words, such as "Gaps were found"."""
    verdict: Sequence[str]
    model: str
    population: str
    gates: Items
    """As `gate_list` gives them."""
    findings: Items
    tried: Items
    limits: Sequence[str]
    """The page's warnings are put before them. Those that its lead does not say stand under the lead too."""
    made_from: Sequence[str]
    notes: Sequence[str] = ()
    """They follow the limits if there is room."""
    names: Sequence[str] = ()
    """Of groups and axes. A long one loses its middle on the sheet, so that it cannot crowd out its sentence."""
    definitions: Sequence[str] = ()

    def abridged(self, text: str) -> str:
        for name in sorted((name for name in self.names if len(name) > _LONGEST_NAME), key=len, reverse=True):
            text = text.replace(name, f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 3 :]}")
        return text


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    """Doubts about the input. They stand above the lead, which depends on them."""
    lead_goes_on: Sequence[str] = ()
    """Further paragraphs of the lead."""
    definitions: Sequence[str] = ()
    """Of the terms that the warnings and the lead use."""
    summary: Sequence[Block] | None = None
    """For a page that is too long for a terminal: all that one shows under the lead."""
    sheet: Sheet | None = None

    def sheet_status(self) -> str:
        """With the gates and the warnings, which a reader who stops here must not miss."""
        assert self.sheet is not None
        gates, failed = len(self.sheet.gates.tags), self.sheet.gates.tags.count("failed")
        outcome = f"{failed or gates} of {plural(gates, 'gate')} {'failed' if failed else 'passed'}"
        doubts = f" Read the {plural(len(self.warnings), 'warning')}." if self.warnings else ""
        return f"{self.sheet.status}. {outcome if gates else 'No gate was set'}.{doubts}"

    def sheet_parts(self) -> dict[str, Items]:
        """By their headings. A part that is empty says so."""
        sheet = self.sheet
        assert sheet is not None
        limits = [*self.warnings, *sheet.limits, *sheet.notes]
        tags = ["warning"] * len(self.warnings) + [""] * len(sheet.limits) + ["note"] * len(sheet.notes)
        parts = {
            "Verdict": (Items(sheet.verdict), ""),
            "Model": (Items([sheet.model]), ""),
            "Population": (Items([sheet.population]), ""),
            "Gates": (sheet.gates, "No gate was set, so no limit had to be met."),
            "Findings that count": (sheet.findings, "None was found. That does not show that there is none."),
            "What was tried": (sheet.tried, "No fix was tried."),
            "Main limits": (Items(limits, tags), "None was recorded."),
            "Made from": (Items(sheet.made_from), "This was not recorded."),
        }
        return {
            title: Items([sheet.abridged(text) for text in part.items or [if_empty]], part.tags)
            for title, (part, if_empty) in parts.items()
        }

    def under_the_lead(self) -> dict[str, Items]:
        """What the sheet says, and the rest of the page does not."""
        if self.sheet is None:
            return {}
        limits = [limit for limit in self.sheet.limits if limit not in self.lead]
        parts = {"Model": [self.sheet.model], "Population": [self.sheet.population], "Main limits": limits}
        return {title: Items(texts) for title, texts in parts.items() if texts}

    def filled(self) -> Iterator[Section]:
        """The sections without their empty blocks, and without those that this leaves empty."""
        for section in self.sections:
            if blocks := [block for block in section.blocks if has_content(block)]:
                yield replace(section, blocks=blocks)


def folded(title: str, blocks: Sequence[Block], brief: bool = False) -> Section:
    return Section(title, blocks, brief, "folded")


def has_content(block: Block) -> bool:
    if isinstance(block, Text | Definition | ShellCommand | Link):
        return bool(block.text)
    return bool(block.items if isinstance(block, Items) else block.rows)


def is_outside(path: str) -> bool:
    """Whether a path leads out of the working folder, so that its folders are private."""
    return bool(_OUTSIDE.match(path))


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def hundredths(value: float | None, digits: int = 1, signed: bool = False) -> str:
    """A fraction as percent or points."""
    return decimal(None if value is None else 100 * value, digits, signed)


def decimal(value: float | None, digits: int = 3, signed: bool = False) -> str:
    if value is None:
        return UNDEFINED
    sign = "+" if signed else ""
    return f"{value:{sign}z.{digits}f}"


def p_text(p_value: float | None) -> str:
    return "< 0.001" if p_value is not None and p_value < 0.001 else decimal(p_value)


def count(value: int | None) -> str:
    return UNDEFINED if value is None else f"{value:,}"


def facts(caption: str, values: Mapping[str, object]) -> PageTable:
    """A table of names and their values, without a header."""
    rows = [[name.replace("_", " "), UNDEFINED if value is None else str(value)] for name, value in values.items()]
    return PageTable(caption, ["", ""], rows, labels=2)


def gate_list(gates: Sequence[GateOutcome], measures: Measures = RATES) -> Items:
    """The gates as a list: the failed ones first, each under its plain name."""
    gates = sorted(gates, key=lambda gate: gate.passed)
    texts = [_with_plain_name(gate, measures) for gate in gates]
    return Items(texts, ["passed" if gate.passed else "failed" for gate in gates])


def _with_plain_name(gate: GateOutcome, measures: Measures) -> str:
    title = figure_title(gate.gap, measures)
    return gate.text if title == gate.gap else f"{capitalised(title)}: {gate.text}"


def bounds_of(figure: Estimate | Change) -> dict[str, float]:
    """A figure with its interval, as a row of a chart has them."""
    return {"value": figure.value, "low": figure.low, "high": figure.high}


def distributions(caption: str, x: str, groups: Sequence[str], series: Mapping[str, Sequence[float]]) -> Chart:
    """Histograms side by side, each as shares of its own total."""
    rows = [
        {"group": group, "series": name, "value": size / sum(sizes)}
        for name, sizes in series.items()
        if sum(sizes)
        for group, size in zip(groups, sizes, strict=True)
    ]
    return Chart(caption, "bars", rows, {"x": x})
