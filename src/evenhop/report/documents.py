"""A page as Markdown, and its tables as LaTeX."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from evenhop.report.page import (
    MARKS_MEAN,
    Block,
    Definition,
    Items,
    Mark,
    Page,
    PageTable,
    ShellCommand,
    Text,
    printable,
)

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|]|(?<!\w)_|_(?!\w)")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "→": r"$\to$", "≤": r"$\le$", "–": "--"}
    | {"γ": r"$\gamma$", "Δ": r"$\Delta$", "×": r"$\times$", "†": r"$\dagger$"}
)
_MARKDOWN_MARKS: dict[Mark | None, str] = {None: "{}", "best": "**{}**", "behind": "{}†"}
_LATEX_MARKS: dict[Mark | None, str] = {None: "{}", "best": r"\textbf{{{}}}", "behind": r"{}$^\dagger$"}


def to_markdown(page: Page) -> str:
    warnings = [f"**Warning.** {_markdown(warning)}" for warning in page.warnings]
    parts = [
        f"# {_markdown(page.title)}",
        *warnings,
        *map(_markdown, [page.lead, *page.lead_goes_on]),
    ]
    if page.sheet is not None:
        tried = page.sheet_parts()["What was tried"].items[0]
        facts = [Text(page.sheet_status(), "Status")]
        facts += [Text(" ".join(part.items), title) for title, part in page.under_the_lead().items()]
        facts += [] if tried in page.lead else [Text(tried, "What was tried")]
        parts += [paragraph for fact in facts for paragraph in _markdown_paragraphs(fact)]
    parts += map(_markdown, page.definitions)
    for section in page.filled():
        parts.append(f"## {_markdown(section.title)}")
        for block in section.blocks:
            parts += _markdown_paragraphs(block)
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_paragraphs(block: Block) -> list[str]:
    """Charts and links give none."""
    if isinstance(block, Text):
        label = f"**{block.label}:** " if block.label else ""
        return [label + _markdown(block.text)]
    if isinstance(block, Definition):
        return [_markdown(block.text)]
    if isinstance(block, ShellCommand):
        return [f"    {printable(block.to_forward)}"]
    if isinstance(block, Items):
        tags = [f"**{tag}** " for tag in block.tags] or [""] * len(block.items)
        return ["\n".join(f"- {tag}{_markdown(item)}" for tag, item in zip(tags, block.items, strict=True))]
    if isinstance(block, PageTable):
        rule = "|" + "---|" * block.labels + "--:|" * (len(block.header) - block.labels)
        rows = [f"| {row} |" for row in _rows(block, _markdown, _MARKDOWN_MARKS, " | ")]
        return [_markdown(block.caption), "\n".join([_markdown_row(block.header), rule, *rows])]
    return []


def to_latex(page: Page) -> str:
    lines = [r"% Needs \usepackage{booktabs}."]
    times_used = Counter[str]()
    for section in page.filled():
        for table in (block for block in section.blocks if isinstance(block, PageTable)):
            words = re.findall("[a-z0-9]+", f"{section.title} {table.caption.partition(':')[0]}".lower())
            label = "-".join(words[:8])
            times_used[label] += 1
            if times_used[label] > 1:
                label += f"-{times_used[label]}"
            lines += ["", *_latex_table(table, section.title, label)]
    return "\n".join(lines) + "\n"


def _latex_table(table: PageTable, title: str, label: str) -> list[str]:
    caption = f"{title}. {table.caption}"
    if table.marks:
        caption += f" {MARKS_MEAN}"
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    return [
        r"\begin{table}\centering\small",
        rf"\caption{{{_latex(caption)}}}",
        rf"\label{{tab:{label}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        _latex_row(table.header),
        r"\midrule",
        *(row + r" \\" for row in _rows(table, _latex, _LATEX_MARKS, " & ")),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]


def _rows(table: PageTable, escape: Callable[[str], str], forms: Mapping[Mark | None, str], between: str) -> list[str]:
    return [
        between.join(forms[table.marks.get((row, column))].format(escape(cell)) for column, cell in enumerate(cells))
        for row, cells in enumerate(table.rows)
    ]


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text)).replace("&", "&amp;").replace("<", "&lt;")


def _markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(_markdown, cells)) + " |"


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"
