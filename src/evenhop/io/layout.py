"""The shape of a delimited text file: its delimiter, and the line where its table starts."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evenhop.support.errors import InputError

SPACES = " "
_DELIMITERS = ("\t", ";", "|", ",", SPACES)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    first_line: int
    """Counted from 0. It holds the header, or the first row of a file without one."""
    first_cells: tuple[str, ...]


def cells_of(line: str, delimiter: str) -> list[str]:
    text = line.strip().replace("\t", " ") if delimiter == SPACES else line.rstrip("\n")
    return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]


def skipped_lines(delimiter: str) -> re.Pattern[str]:
    """Empty rows and comments. `#tag,other` is a row, not a comment: ids may be hashtags."""
    separator = r" \t" if delimiter == SPACES else re.escape(delimiter)
    return re.compile(
        rf'^(?:[ \t{separator}]+|(?:""{separator})+""|[ \t]*#(?:[ #\t].*|[^{separator}\n]*))$', re.MULTILINE
    )


def find_layout(lines: Sequence[str], expected: Collection[str], where: str) -> Layout:
    """The header is the first line that names the most `expected` columns, whatever stands above it."""
    candidates = [layout for delimiter in _DELIMITERS if (layout := _layout_with(lines, delimiter, expected))]
    if not candidates:
        raise InputError(f"{where} is empty.")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _layout_with(
    lines: Sequence[str], delimiter: str, expected: Collection[str]
) -> tuple[tuple[float, ...], Layout] | None:
    """The best reading with this delimiter, and how well it fits."""
    skipped = skipped_lines(delimiter)
    rows = {
        number: cells_of(line, delimiter)
        for number, line in enumerate(lines)
        if line.strip() and not skipped.fullmatch(line.rstrip("\n"))
    }
    if not rows:
        return None
    widths = Counter(len(cells) for cells in reversed(rows.values()))
    width, agreeing = widths.most_common(1)[0]

    def named(cells: Sequence[str]) -> int:
        return len({cell.casefold() for cell in cells} & set(expected))

    # NumPy writes the header as a comment.
    commented = {
        number: cells
        for number, line in enumerate(lines[: min(rows) + 1])
        if line.lstrip().startswith("#") and len(cells := cells_of(line.lstrip("# \t"), delimiter)) == width
    }
    headers = {**rows, **{number: cells for number, cells in commented.items() if named(cells) >= 2}}
    first = max(sorted(headers), key=lambda number: (named(headers[number]), len(headers[number]) == width))
    untitled = next((number for number in rows if not _is_title(number, rows, lines, width)), min(rows))
    if named(headers[first]) < (1 if first <= untitled else 2):
        first = untitled
    cells = headers[first]
    fit = (width > 1, delimiter != SPACES or agreeing == len(rows), named(cells), delimiter != SPACES, agreeing)
    return fit, Layout(delimiter, first, tuple(cells))


def _is_title(number: int, rows: dict[int, list[str]], lines: Sequence[str], width: int) -> bool:
    """Words on a line of their own, or set off from the table by an empty line."""
    cells = rows[number]
    if width == 1 or not any(character.isalpha() for character in lines[number]):
        return False
    set_off = any(not line.strip() for line in lines[number + 1 : number + 3])
    return (sum(map(bool, cells)) == 1 and bool(cells[0])) or (len(cells) != width and set_off)
