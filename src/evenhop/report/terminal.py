"""The short form of a page, for the terminal."""

import io

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from evenhop.report.page import Items, Page, Table, Text, printable


def show(page: Page, console: Console) -> None:
    console.print(_plain(page.title, "bold"), _plain(page.lead), sep="\n")
    for section in page.filled():
        if not section.brief:
            continue
        console.print()
        console.print(_plain(section.title, "bold"))
        for block in section.blocks:
            if isinstance(block, Text):
                console.print(_plain(block.text))
            elif isinstance(block, Items):
                console.print(_items(block))
            elif isinstance(block, Table):
                if block.caption:
                    console.print(_plain(block.caption, "dim"))
                console.print(_table(block))


def to_text(page: Page) -> str:
    text = io.StringIO()
    show(page, Console(file=text, width=110, color_system=None, force_jupyter=False))
    return text.getvalue()


def _plain(text: str, style: str = "") -> RichText:
    return RichText(printable(text), style)


def _items(block: Items) -> RichTable:
    grid = RichTable.grid(padding=(0, 1))
    grid.add_column(no_wrap=True, style="bold")
    grid.add_column(overflow="fold")
    for tag, item in zip(block.tags or "-" * len(block.items), block.items, strict=True):
        grid.add_row(_plain(tag), _plain(item))
    return grid


def _table(block: Table) -> RichTable:
    table = RichTable(box=box.SIMPLE_HEAD, show_header=any(block.header), show_edge=False, pad_edge=False)
    for column, name in enumerate(block.header):
        table.add_column(_plain(name), justify="left" if column < block.labels else "right", overflow="fold")
    for row in block.rows:
        table.add_row(*map(_plain, row))
    return table
