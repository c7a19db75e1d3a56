"""The shape of a text table, from its first lines: its delimiter, and the line where it starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from evenhop.sources.tables.headers import HeaderRule
from evenhop.sources.tables.records import SPACES, Dialect, TextRecord, read_records, split_line

_LINES_FOR_LAYOUT = 200
_DELIMITERS = "\t;|,"
"""Where several fit, the earlier is taken, since a comma may be a decimal one."""
_ALL_BUT_DELIMITERS = re.compile(r'"[^"]*"|\{.*\}|[^\t;|,\n][^\t;|,\n"{]*')
_PLAIN_ID = re.compile(r"(?!\d*\.\d*$)[^\s,;|]+")


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    above: Sequence[TextRecord]
    """Titles, comments, empty lines, and what --skip-rows passed over."""
    first: TextRecord
    """The header, or the first row of a table without one."""
    below: Sequence[Sequence[str]]
    """Some of the rows after it."""
    is_divided: bool = True
    """Whether the delimiter cuts most lines into several cells."""
    is_adjacency_list: bool = False
    """Whether each line is a node and then all its neighbours. It then stands for rows of two cells."""


def read_head(lines: Iterable[str]) -> list[str]:
    """Enough lines to show the table's shape, however many comments come first."""
    head, filled = [], 0
    for text in lines:
        head.append(text)
        filled += _is_filled(text)
        if filled == _LINES_FOR_LAYOUT:
            break
    return head


def find_layout(head: Sequence[str], rule: HeaderRule, skip: int) -> Layout | None:
    """The sniffer proposes the delimiter. It knows nothing of names and nodes, so those have the last word.

    It is not asked about spaces, which it would find in any title or time of day. A tab suits a table of one column.
    """

    def fit(layout: Layout) -> tuple[bool, bool, int, bool]:
        first = layout.first.cells
        is_prose = layout.dialect.delimiter == SPACES and any(len(row) != len(first) for row in layout.below)
        return layout.is_divided, not is_prose, rule.count_names(first), rule.is_row(first, layout.below)

    delimiters = dict.fromkeys(["\t", *_sniff(head[skip:], rule), SPACES])
    return max(filter(None, (layout_with(each, head, rule, skip) for each in delimiters)), key=fit, default=None)


def _sniff(lines: Sequence[str], rule: HeaderRule) -> Iterator[str]:
    """The delimiter of some first and last lines, and then of fewer and fewer, since the first may be titles."""
    kept = (text for text in lines if _is_filled(text) or rule.count_names(re.findall(r"\w+", text)) >= 2)
    sample = [marks for marks in _ALL_BUT_DELIMITERS.sub("", "".join(kept)).splitlines() if marks]
    del sample[5:-5]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    for start in range(len(sample)):
        with suppress(csv.Error):
            yield sniffer.sniff("\n".join(sample[start:]), _DELIMITERS).delimiter


def layout_with(delimiter: str, head: Sequence[str], rule: HeaderRule, skip: int) -> Layout | None:
    """The layout below the first `skip` lines, or None if there is no table."""
    dialect = Dialect(delimiter, _ends_with_dicts(head[skip:], delimiter))
    records = _records(head[skip:], dialect, skip + 1)
    rows = [record for record in records if record.cells]
    if not rows:
        return None
    ((width, _),) = Counter(len(row.cells) for row in reversed(rows)).most_common(1)
    first = _first_of_table(records, rows, width, rule)
    commented = _commented_header(records, first, dialect, rule)
    if commented and (rule.count_names(first.cells) < 2 or commented.line == first.line):
        first = max(first, commented, key=lambda record: rule.count_names(record.cells))
    above = [record for record in (*_records(head[:skip], dialect), *records) if record.line < first.line]
    below = [row.cells for row in rows if row.line > first.line]
    # Under the header `label` alone, `Neural Networks` is one value.
    is_a_lone_name = len(first.cells) == 1 and rule.count_names(first.cells) == 1
    return Layout(dialect, above, first, below, is_divided=width > 1 and not is_a_lone_name)


def as_adjacency_list(head: Sequence[str], rule: HeaderRule) -> Layout | None:
    """The layout of a file whose lines each start with another node, and have no usual length.

    An edge list with a few faulty lines has a usual length, and weights are no neighbours.
    """
    for dialect in map(Dialect, (SPACES, ",")):
        records = _records(head, dialect)
        rows = [record for record in records if record.cells]
        widths, starts = {len(row.cells) for row in rows}, {row.cells[0] for row in rows}
        if len(widths) < 3 or max(widths) < 4 or len(starts) < len(rows):
            continue
        are_ids = all(_PLAIN_ID.fullmatch(cell) for row in rows for cell in row.cells)
        if are_ids and all(rule.is_row([start, start], ()) for start in starts):
            first = rows[0]._replace(cells=[rows[0].cells[0]] * 2)
            return Layout(dialect, records[: records.index(rows[0])], first, [], is_adjacency_list=True)
    return None


def _is_filled(text: str) -> bool:
    return bool(text.strip()) and not text.startswith(("# ", "% "))


def _ends_with_dicts(lines: Sequence[str], delimiter: str) -> bool:
    rows = [text for text in lines if text.strip() and not text.startswith(("#", "%"))]
    ends = (split_line(text.partition("{")[0].rstrip(delimiter), delimiter) for text in rows)
    return all(text.rstrip().endswith("}") for text in rows) and all(len(cells) == 2 for cells in ends)


def _records(lines: Sequence[str], dialect: Dialect, line: int = 1) -> list[TextRecord]:
    """With trimmed cells."""
    return [each._replace(cells=[cell.strip() for cell in each.cells]) for each in read_records(lines, dialect, line)]


def _first_of_table(
    records: Sequence[TextRecord], rows: Sequence[TextRecord], width: int, rule: HeaderRule
) -> TextRecord:
    """The header or the first row, after any titles. A line that could be a row is never passed over."""
    empty_lines = {record.line for record in records if not record.cells and not record.is_comment}
    untitled = None
    for place, row in enumerate(rows):
        names = rule.count_names(row.cells)
        if names >= 2 and len(row.cells) >= width:
            return row
        could_be_a_row = len(row.cells) == width and rule.is_row(row.cells, [each.cells for each in rows[place + 1 :]])
        is_set_off = bool(empty_lines & {row.last_line + 1, row.last_line + 2})
        if untitled is None and (could_be_a_row or names or not _is_title(row, width, is_set_off)):
            untitled = row
        if could_be_a_row:
            break
    return untitled or rows[0]


def _is_title(row: TextRecord, width: int, is_set_off: bool) -> bool:
    """Words on a line of their own, after `% `, or of another width and set off from the table by an empty line."""
    if width == 1 or not any(character.isalpha() for character in row.text):
        return False
    is_alone = bool(row.cells[0]) and not any(row.cells[1:])
    return is_alone or row.text.startswith("% ") or (len(row.cells) != width and is_set_off)


def _commented_header(
    records: Sequence[TextRecord], first: TextRecord, dialect: Dialect, rule: HeaderRule
) -> TextRecord | None:
    """A header that is written as a comment, as NumPy and SNAP write it."""
    for record in reversed(records[: records.index(first) + 1]):
        if record.text.lstrip().startswith("#"):
            cells = _records([record.text.lstrip("# \t") or "\n"], dialect)[0].cells
            if len(cells) == len(first.cells) and rule.count_names(cells) >= 2:
                return TextRecord(record.line, record.text, cells)
    return None
