"""The short form of a page, for the terminal."""

import io

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text as RichText

from evenhop.report.page import Block, Definition, Items, Page, PageTable, ShellCommand, Text, has_content, printable

_IN_PYTHON = "The rest is on the page, which .save('report.html') writes, and in .to_dict()."


def show(page: Page, console: Console, last_line: str = "") -> None:
    """`last_line` says where the rest is, under a page's summary."""
    warnings = [_plain(f"Warning: {warning}", "yellow") for warning in page.warnings]
    console.print(_plain(page.title, "bold"), *warnings, *map(_plain, [page.lead, *page.lead_goes_on]), sep="\n")
    if page.summary is not None:
        for block in filter(has_content, [*page.summary, Definition(last_line)]):
            _show_block(block, console)
        return
    if page.definitions:
        console.print(_plain(" ".join(page.definitions), "dim"))
    for section in page.filled():
        if section.brief:
            console.print()
            console.print(_plain(section.title, "bold"))
            for block in section.blocks:
                _show_block(block, console)


def _show_block(block: Block, console: Console) -> None:
    if isinstance(block, Text):
        console.print(RichText.assemble(_plain(f"{block.label}: " if block.label else "", "bold"), _plain(block.text)))
    elif isinstance(block, Definition) and block.brief:
        console.print(_plain(block.text, "dim"))
    elif isinstance(block, ShellCommand):
        console.print(_plain(f"  {block.text}", "cyan"), soft_wrap=True)
    elif isinstance(block, Items):
        console.print(_items(block))
    elif isinstance(block, PageTable) and block.brief:
        if block.caption:
            console.print(_plain(block.caption, "dim"))
        console.print(_table(block))


def to_text(page: Page, width: int = 110, last_line: str = _IN_PYTHON) -> str:
    text = io.StringIO()
    show(page, Console(file=text, width=width, color_system=None, force_jupyter=False), last_line)
    return text.getvalue()


def _plain(text: str, style: str = "") -> RichText:
    return RichText(printable(text), style)


def _items(block: Items) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True, style="bold")
    grid.add_column(overflow="fold")
    for tag, item in zip(block.tags or "-" * len(block.items), block.items, strict=True):
        grid.add_row(_plain(tag), _plain(item))
    return grid


def _table(block: PageTable) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_header=any(block.header), show_edge=False, pad_edge=False)
    for column, name in enumerate(block.header):
        table.add_column(_plain(name), justify="left" if column < block.labels else "right", overflow="fold")
    for row in block.rows:
        table.add_row(*map(_plain, row))
    return table
