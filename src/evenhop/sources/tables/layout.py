"""The shape of a text table, from its first lines: its delimiter, and the line where it starts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evenhop.sources.tables.headers import HeaderRule
from evenhop.sources.tables.records import SPACES, BadQuoteError, Dialect, Record, read_records, split_line

DELIMITERS = ("\t", ";", "|", ",", SPACES)
_LINES_FOR_LAYOUT = 200
_PLAIN_ID = re.compile(r"(?!\d*\.\d*$)[^\s,;|]+")


class Fit(NamedTuple):
    """How well a delimiter explains the lines. Larger is better, and an earlier field outweighs all later ones."""

    divides: bool
    """Whether it cuts most lines into several cells."""
    is_consistent: bool
    """False for spaces that give lines of different widths, as they do in any sentence."""
    names_found: int
    starts_with_a_row: bool
    is_not_spaces: bool
    lines_of_usual_width: int


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    above: Sequence[Record]
    """Titles, comments and empty lines."""
    first: Record
    """The header, or the first row of a table without one."""
    below: Sequence[Sequence[str]]
    """Some of the rows after it."""
    fit: Fit
    is_adjacency_list: bool = False
    """Whether each line is a node and then all its neighbours. It then stands for rows of two cells."""


def read_head(lines: Iterable[str]) -> list[str]:
    """Enough lines to show the table's shape, however many comments come first."""
    head, filled = [], 0
    for text in lines:
        head.append(text.removeprefix("\ufeff"))
        filled += bool(text.strip()) and not text.startswith(("# ", "% "))
        if filled == _LINES_FOR_LAYOUT:
            break
    return head


def find_layout(head: Sequence[str], delimiters: Iterable[str], rule: HeaderRule, skip: int = 0) -> Layout | None:
    """The layout with the delimiter that fits best, or None for a file without a table."""
    candidates = (_layout_with(head, _dialect(head[skip:], delimiter), rule, skip) for delimiter in delimiters)
    return max(filter(None, candidates), key=lambda layout: layout.fit, default=None)


def as_adjacency_list(head: Sequence[str], layout: Layout, rule: HeaderRule) -> Layout | None:
    """The layout of a file whose lines each start with another node, and have no usual length.

    An edge list with a few faulty lines has a usual length, and weights are no neighbours.
    """
    for dialect in map(Dialect, (SPACES, ",")):
        records = _records(head, dialect, 0)
        rows = [record for record in records if record.cells]
        widths = Counter(len(row.cells) for row in rows)
        cells = [cell for row in rows for cell in row.cells]
        if len(rows) < 3 or max(widths) < 4 or len(widths) < 3 or len({row.cells[0] for row in rows}) < len(rows):
            continue
        are_ids = all(_PLAIN_ID.fullmatch(cell) for cell in cells)
        if are_ids and all(rule.is_row([row.cells[0]] * 2, ()) for row in rows):
            first = rows[0]._replace(cells=[rows[0].cells[0]] * 2)
            above = [record for record in records if record.line < first.line]
            return Layout(dialect, above, first, [], layout.fit, is_adjacency_list=True)
    return None


def _dialect(head: Sequence[str], delimiter: str) -> Dialect:
    with_dicts = Dialect(delimiter, ends_with_dict=True)
    rows = [text for text in head if text.strip() and not text.startswith(("#", "%"))]
    if rows and all(text.rstrip().endswith("}") and len(split_line(text, with_dicts)) == 3 for text in rows):
        return with_dicts
    return Dialect(delimiter)


def _layout_with(head: Sequence[str], dialect: Dialect, rule: HeaderRule, skip: int) -> Layout | None:
    records = _records(head, dialect, skip)
    rows = [record for record in records if record.cells]
    if not rows:
        return None
    width, agreeing = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0]
    first = _first_of_table(records, rows, width, rule)
    commented = _commented_header(records, first, dialect, rule)
    if commented and (rule.count_names(first.cells) < 2 or commented.line == first.line):
        first = max(first, commented, key=lambda record: rule.count_names(record.cells))
    below = [row.cells for row in rows if row.line > first.line]
    # Under the header `label` alone, `Neural Networks` is one value.
    is_a_lone_name = len(first.cells) == 1 and rule.count_names(first.cells) == 1
    fit = Fit(
        divides=width > 1 and not is_a_lone_name,
        is_consistent=dialect.delimiter != SPACES or agreeing == len(rows),
        names_found=rule.count_names(first.cells),
        starts_with_a_row=rule.is_row(first.cells, below),
        is_not_spaces=dialect.delimiter != SPACES,
        lines_of_usual_width=agreeing,
    )
    above = [record for record in records if record.line < first.line]
    return Layout(dialect, above, first, below, fit)


def _records(head: Sequence[str], dialect: Dialect, skip: int) -> list[Record]:
    """The records after `skip` lines, with trimmed cells.

    A line with a stray quote is one cell: it may be a title, or the delimiter may be another.
    """
    records: list[Record] = []
    while skip < len(head):
        try:
            for record in read_records(head[skip:], dialect, skip + 1):
                records.append(record._replace(cells=[cell.strip() for cell in record.cells]))
            break
        except BadQuoteError as error:
            skip = error.line
            records.append(Record(skip, 1, head[skip - 1], [head[skip - 1].strip()]))
    return records


def _first_of_table(records: Sequence[Record], rows: Sequence[Record], width: int, rule: HeaderRule) -> Record:
    """The header or the first row, after any titles. A line that could be a row is never passed over."""
    empty_lines = {record.line for record in records if not record.cells and not record.is_comment}
    untitled = None
    for place, row in enumerate(rows):
        names = rule.count_names(row.cells)
        if names >= 2 and len(row.cells) >= width:
            return row
        could_be_a_row = len(row.cells) == width and rule.is_row(row.cells, [each.cells for each in rows[place + 1 :]])
        is_set_off = bool(empty_lines & {row.line + row.lines, row.line + row.lines + 1})
        if untitled is None and (could_be_a_row or names or not _is_title(row, width, is_set_off)):
            untitled = row
        if could_be_a_row:
            break
    return untitled or rows[0]


def _is_title(row: Record, width: int, is_set_off: bool) -> bool:
    """Words on a line of their own, after `% `, or of another width and set off from the table by an empty line."""
    if width == 1 or not any(character.isalpha() for character in row.text):
        return False
    is_alone = bool(row.cells[0]) and not any(row.cells[1:])
    return is_alone or row.text.startswith("% ") or (len(row.cells) != width and is_set_off)


def _commented_header(records: Sequence[Record], first: Record, dialect: Dialect, rule: HeaderRule) -> Record | None:
    """A header that is written as a comment, as NumPy and SNAP write it."""
    for record in reversed([record for record in records if record.line <= first.line]):
        if record.text.lstrip().startswith("#"):
            cells = _records([record.text.lstrip("# \t") or "\n"], dialect, 0)[0].cells
            if len(cells) == len(first.cells) and rule.count_names(cells) >= 2:
                return Record(record.line, 1, record.text, cells)
    return None
