"""Lines of text as records. A record is one line, or several where a quoted cell runs over them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

SPACES = " "
"""As a delimiter, it stands for any run of spaces and tabs."""
_LONGEST_CELL = 1 << 26


class Dialect(NamedTuple):
    delimiter: str
    ends_with_dict: bool = False
    """NetworkX writes an edge's attributes after its two ends, as `{…}` without quotes."""


class TextRecord(NamedTuple):
    line: int
    """Where it starts, counted from 1."""
    text: str
    cells: list[str]
    """Empty for a comment or an empty row."""
    is_comment: bool = False
    has_stray_quote: bool = False
    """Then it is one line and one cell, which may be a title but is no row."""

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n", 0, -1)


def read_records(lines: Iterable[str], dialect: Dialect, line: int = 1) -> Iterator[TextRecord]:
    """`line` is the number of the first."""
    rest, delimiter = iter(lines), dialect.delimiter
    while text := next(rest, ""):
        if _is_comment(text, delimiter):
            yield TextRecord(line, text, [], is_comment=True)
        elif dialect.ends_with_dict and "{" in text:
            ends, _, attributes = text.rstrip("\n").partition("{")
            yield TextRecord(line, text, [*split_line(ends.rstrip(delimiter), delimiter), "{" + attributes])
        elif '"' not in text or len(delimiter) > 1:
            cells = split_line(text, delimiter)
            yield TextRecord(line, text, cells if "".join(cells).strip() else [])
        else:
            taken = [text]
            if quoted := _quoted_cells(taken, rest, delimiter):
                # In a table of one column, `""` is how a missing value is told from an empty line.
                yield TextRecord(line, "".join(taken), quoted if len(quoted) == 1 or "".join(quoted).strip() else [])
                line += len(taken) - 1
            else:
                yield TextRecord(line, text, [text], has_stray_quote=True)
                rest = chain(taken[1:], rest)
        line += 1


def split_line(text: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return [cell for cell in text.rstrip("\n").replace("\t", " ").split(" ") if cell]
    return text.rstrip("\n").split(delimiter)


def _is_comment(text: str, delimiter: str) -> bool:
    """`#tag,other` and `% change,id` are rows: ids may be hashtags, and names may start with a sign."""
    text = text.lstrip(" \t" if delimiter == SPACES else " ")
    if not text.startswith(("#", "%")):
        return False
    is_undivided = len(split_line(text, delimiter)) == 1
    if text[0] == "#":
        return is_undivided or text[1] in " \t#"
    return is_undivided or (delimiter == SPACES and text[1] in " \t%")


def _quoted_cells(taken: list[str], rest: Iterator[str], delimiter: str) -> list[str] | None:
    """The cells that start on the line in `taken`. Any more lines that they run over move there from `rest`."""
    first = taken[0]

    def lines() -> Iterator[str]:
        yield first
        for text in rest:
            taken.append(text)
            yield text

    # Spark and R put a backslash before a quote in a cell.
    if '\\"' in first and (cells := _parse([first], delimiter) or _parse([first], delimiter, escape="\\")):
        return cells
    if cells := _parse(lines(), delimiter):
        return cells
    # A strict reader stops a stray quote from swallowing rows, but also refuses a space after a closing one.
    if cells := _parse([re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', "".join(taken))], delimiter):
        return cells
    # Most programs write TSV without quoting, so `"Great" film` is a cell as it stands.
    is_unquoted = delimiter == "\t" and len(taken) == 1 and first.count('"') % 2 == 0
    return split_line(first, delimiter) if is_unquoted else None


def _parse(lines: Iterable[str], delimiter: str, escape: str | None = None) -> list[str] | None:
    if delimiter == SPACES:
        lines = (text.strip(" \t\n") + "\n" for text in lines)
    usual_limit = csv.field_size_limit(_LONGEST_CELL)  # It is global, so it is put back.
    try:
        return next(csv.reader(lines, delimiter=delimiter, escapechar=escape, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    finally:
        csv.field_size_limit(usual_limit)
