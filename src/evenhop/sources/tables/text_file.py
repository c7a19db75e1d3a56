"""One delimited text file, with every line accounted for."""

from __future__ import annotations

import codecs
import csv
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb

from evenhop.sources.tables.formulas import GUARDED_STARTS, without_guard
from evenhop.sources.tables.headers import EdgeHeader, HeaderRule
from evenhop.sources.tables.layout import Layout
from evenhop.sources.tables.records import SPACES, BadQuoteError, Record, long_cells, read_records, split_line
from evenhop.sources.tables.sql import READ_ERRORS, is_literal_path
from evenhop.sources.tables.streams import is_gzipped, opened
from evenhop.support.errors import InputError, listing

_CHARACTERS_AT_ONCE = 1 << 22
_SHORTEST_LINE_LIMIT = 1 << 21
# Every option is explicit: the sniffer drops rows that do not fit its guess.
_READ_CSV = """CREATE OR REPLACE TABLE {table} AS FROM read_csv($path, auto_detect = false, hive_partitioning = false,
    header = false, skip = $skip, delim = $delimiter, quote = '"', escape = '"', strict_mode = true,
    null_padding = false, compression = $compression, max_line_size = $longest, columns = $columns)"""


@dataclass
class LineAccount:
    """lines = header + rows + empty + comments + title"""

    lines: int = 0
    header: int = 0
    rows: int = 0
    empty: int = 0
    comments: int = 0
    title: int = 0
    repeated_headers: list[int] = field(default_factory=list)
    comments_like_rows: list[int] = field(default_factory=list)
    empty_among_rows: int = 0

    @property
    def adds_up(self) -> bool:
        return self.lines == self.header + self.rows + self.empty + self.comments + self.title


class _Survey(NamedTuple):
    lines: int
    empty_at_end: int
    is_evenly_spaced: bool
    """Whether DuckDB would find the cells that we do."""


@dataclass(eq=False)
class TextFile:
    path: Path
    where: str
    encoding: str
    layout: Layout
    has_header: bool
    rule: HeaderRule
    skipped: Sequence[str] = ()
    """The lines that --skip-rows passed over."""
    account: LineAccount = field(default_factory=LineAccount)
    rows: int = 0
    _jumps: array[int] = field(default_factory=lambda: array("q"))
    _lines_of_jumps: array[int] = field(default_factory=lambda: array("q"))
    """The rows that are not on the line after the row before, and their lines."""

    @property
    def width(self) -> int:
        return len(self.layout.first.cells)

    def line_of(self, row: int) -> int:
        """The line, counted from 1, on which a row starts."""
        jump = bisect_right(self._jumps, row) - 1
        return self._lines_of_jumps[jump] + row - self._jumps[jump]

    def _add_rows(self, line: int, rows: int = 1) -> None:
        if not self.rows or line - self.rows != self._lines_of_jumps[-1] - self._jumps[-1]:
            self._jumps.append(self.rows)
            self._lines_of_jumps.append(line)
        self.rows += rows

    def load(self, database: duckdb.DuckDBPyConnection, table: str, scratch: Path) -> None:
        """Create `table`, with the columns c0, c1, … as text. A file that is only rows goes to DuckDB as it is."""
        survey = self._survey()
        self.rows = 0
        self._jumps = array("q")
        self._lines_of_jumps = array("q")
        self.account = self._account_of_top(survey.lines)
        rows = survey.lines - self._lines_above_rows - survey.empty_at_end
        if rows > 0 and survey.is_evenly_spaced and self._loads_as_it_is(database, table, rows):
            self._add_rows(self._lines_above_rows + 1, rows)
            self.account.rows = rows
            self.account.empty += survey.empty_at_end
        else:
            longest = self._copy_rows(scratch)
            self._read_csv(database, table, scratch, skip=0, delimiter=",", longest=longest)
            scratch.unlink()
        loaded = database.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]
        if not self.account.adds_up or loaded != self.rows:
            raise InputError(f"Not every line of {self.where} is accounted for. Was it changed while it was read?")

    @property
    def _lines_above_rows(self) -> int:
        first = self.layout.first
        return first.line - 1 + (first.lines if self.has_header else 0)

    def _survey(self) -> _Survey:
        """Count the lines in one quick pass, without dividing any."""
        uneven: tuple[str, ...] = ("  ", "\t") if self.layout.dialect.delimiter == SPACES else ('  "',)
        uneven += GUARDED_STARTS
        lines, empty_at_end, is_even = 0, 0, True
        with opened(self.path, self.encoding) as stream:
            lines += sum(1 for _ in islice(stream, self._lines_above_rows))
            while chunk := stream.read(_CHARACTERS_AT_ONCE) + stream.readline():
                lines += chunk.count("\n")
                if not chunk.endswith("\n"):
                    lines += 1
                empty_at_end = max(0, len(chunk) - len(chunk.rstrip("\n")) - 1)
                is_even = is_even and not any(mark in chunk for mark in uneven)
        return _Survey(lines, empty_at_end, is_even)

    def _account_of_top(self, lines: int) -> LineAccount:
        account = LineAccount(lines, header=self.layout.first.lines if self.has_header else 0, title=len(self.skipped))
        for record in self.layout.above:
            if record.cells:
                account.title += record.lines
            elif record.is_comment:
                account.comments += record.lines
            else:
                account.empty += record.lines
        return account

    def _loads_as_it_is(self, database: duckdb.DuckDBPyConnection, table: str, rows: int) -> bool:
        """Whether DuckDB finds a row on every line, and none that could be a comment, empty or a second header."""
        dialect = self.layout.dialect
        is_utf8 = codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
        if self.layout.is_adjacency_list:
            return False
        if dialect.ends_with_dict or len(dialect.delimiter) > 1 or not is_utf8 or not is_literal_path(self.path):
            return False
        try:
            self._read_csv(database, table, self.path, skip=self._lines_above_rows, delimiter=dialect.delimiter)
        except READ_ERRORS:
            return False
        plain = database.execute(
            f"""SELECT count(*), count(*) FILTER (start != '' AND start[1] NOT IN ('#', '%') AND start != $header)
                FROM (SELECT trim(c0, ' \t') AS start FROM {table})""",
            {"header": self.layout.first.cells[0] if self.has_header else ""},
        )
        return plain.fetchall() == [(rows, rows)]

    def _read_csv(
        self, database: duckdb.DuckDBPyConnection, table: str, path: Path, skip: int, delimiter: str, longest: int = 0
    ) -> None:
        options = {
            "path": str(path.resolve()),
            "skip": skip,
            "delimiter": delimiter,
            "compression": "gzip" if is_gzipped(path) else "none",
            # In bytes, of which a character takes up to four.
            "longest": max(_SHORTEST_LINE_LIMIT, 4 * longest + 3 * self.width),
            "columns": {f"c{column}": "VARCHAR" for column in range(self.width)},
        }
        database.execute(_READ_CSV.format(table=table), options)

    def _copy_rows(self, copy: Path) -> int:
        """Write the rows alone, as plain CSV. The result is the length of the longest."""
        longest, width = 0, self.width
        with copy.open("w", encoding="utf-8", newline="") as stream, long_cells():
            write = csv.writer(stream, lineterminator="\n").writerow
            for record in self._rows():
                cells = list(map(without_guard, record.cells)) if "'" in record.text else record.cells
                if self.layout.is_adjacency_list:
                    rows = [[cells[0], neighbour] for neighbour in cells[1:]]
                else:
                    rows = [cells if len(cells) == width else self._without_trailing_delimiters(record)]
                for row in rows:
                    write(row)
                    self._add_rows(record.line)
                longest = max(longest, len(record.text))
        return longest

    def _rows(self) -> Iterator[Record]:
        """The records that are rows. Every other line is entered in the account."""
        account, empty_so_far = self.account, 0
        header = self.layout.first.cells if self.has_header else None
        for record in self._records():
            if record.is_comment:
                account.comments += 1
                if len(split_line(record.text, self.layout.dialect)) == self.width:
                    account.comments_like_rows.append(record.line)
            elif not record.cells:
                account.empty += record.lines
                empty_so_far += 1
            elif header and header[0] in record.cells[0] and self._repeats_header(record):
                account.header += record.lines
                account.repeated_headers.append(record.line)
            else:
                account.rows += record.lines
                account.empty_among_rows = empty_so_far
                yield record

    def _records(self) -> Iterator[Record]:
        skip = self._lines_above_rows
        with opened(self.path, self.encoding) as stream:
            lines = (text.removeprefix("\ufeff") for text in islice(stream, skip, None))
            try:
                yield from read_records(lines, self.layout.dialect, skip + 1)
            except BadQuoteError as error:
                raise InputError(
                    f"{self.where}, line {error.line}, has a quote that is not closed where its cell ends. Write a "
                    'quote in a cell as "".'
                ) from error

    def _repeats_header(self, record: Record) -> bool:
        """As in files that were joined end to end. A line that could be a row is a row."""
        header = self.layout.first
        if record.text.strip() != header.text.strip():
            return False
        return not self.rule.is_row(header.cells, [row for row in self.layout.below if row != header.cells])

    def _without_trailing_delimiters(self, record: Record) -> list[str]:
        """The cells of a row that is too wide only by empty cells. Any other wrong width is refused."""
        if len(record.cells) > self.width and not "".join(record.cells[self.width :]).strip():
            return record.cells[: self.width]
        first = self.layout.first.line
        amount = "more" if len(record.cells) > self.width else "fewer"
        way_out = "Complete or remove the line, or put quotes around a cell that holds the delimiter."
        if not self.rows and len(record.cells) == self.width + 1 and self.has_header:
            way_out += " If the rows start with a name, as R writes them, give that column a name in the header too."
        if isinstance(self.rule, EdgeHeader) and not self.has_header and len(record.cells) > 1:
            way_out += " If this is an adjacency list, with a node's neighbours on its line, write a row for each edge."
        if self.rows <= 1 and self.rule.count_names(self.layout.first.cells) < 2:
            way_out += f" If line {first} is not part of the table, pass --skip-rows {first}."
        raise InputError(
            f"{self.where}, line {record.line}, has {amount} cells than the {self.width} of line {first}: "
            f"{listing([record.text.strip()])}. {way_out}"
        )
