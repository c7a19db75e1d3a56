"""The rows of one delimited text file, read strictly, with the line that each is on."""

import codecs
import csv
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from evenhop.sources.tables.formulas import GUARDED_STARTS, without_guard
from evenhop.sources.tables.headers import EdgeHeader, HeaderRule
from evenhop.sources.tables.layout import Layout
from evenhop.sources.tables.parts import Part
from evenhop.sources.tables.records import SPACES, TextRecord, read_records, split_line
from evenhop.sources.tables.sql import is_literal_path, read_errors
from evenhop.sources.tables.streams import is_gzipped, opened
from evenhop.support.errors import InputError, listing
from evenhop.support.options import TextOptions

if TYPE_CHECKING:
    import duckdb

_CHARACTERS_AT_ONCE = 1 << 22
_SHORTEST_LINE_LIMIT = 1 << 21
# Every option is explicit: DuckDB's sniffer drops rows that do not fit its guess.
_READ_CSV = """CREATE OR REPLACE TABLE {table} AS FROM read_csv($path, auto_detect = false, hive_partitioning = false,
    header = false, skip = $skip, delim = $delimiter, quote = '"', escape = '"', strict_mode = true,
    null_padding = false, compression = $compression, max_line_size = $longest, columns = $columns)"""


class LineAccount:
    """The lines that hold a file's rows, and those between them that do not."""

    def __init__(self) -> None:
        self.rows = 0
        self.empty_among_rows = 0
        self.repeated_headers: list[int] = []
        self.comments_like_rows: list[int] = []
        self._jumps, self._lines_of_jumps = array("q"), array("q")
        """The rows that are not on the line after the row before, and their lines."""

    def line_of(self, row: int) -> int:
        """The line, counted from 1, on which a row starts."""
        jump = bisect_right(self._jumps, row) - 1
        return self._lines_of_jumps[jump] + row - self._jumps[jump]

    def add_rows(self, line: int, rows: int = 1) -> None:
        if not self.rows or line - self.rows != self._lines_of_jumps[-1] - self._jumps[-1]:
            self._jumps.append(self.rows)
            self._lines_of_jumps.append(line)
        self.rows += rows


class TextFile:
    def __init__(self, part: Part, encoding: str, layout: Layout, has_header: bool, rule: HeaderRule) -> None:
        self.part = part
        self.layout = layout
        self.has_header = has_header
        self.width = len(layout.first.cells)
        self.names = [without_guard(cell) for cell in layout.first.cells] if has_header else None
        self._encoding = encoding
        self._rule = rule
        self._lines_above_rows = layout.first.last_line if has_header else layout.first.line - 1
        self.account = LineAccount()

    def load(self, database: "duckdb.DuckDBPyConnection", table: str, scratch: Path) -> None:
        """Create `table`, with the columns c0, c1, … as text. A file that is only rows goes to DuckDB as it is."""
        self.account = LineAccount()
        if (lines := self._count_plain_lines()) and self._loads_as_it_is(database, table, lines):
            self.account.add_rows(self._lines_above_rows + 1, lines)
            return
        longest = self._copy_rows(scratch)
        loaded = self._read_csv(database, table, scratch, skip=0, delimiter=",", longest=longest)
        scratch.unlink()
        if loaded != self.account.rows:
            raise InputError(f"{self.part.where} has {self.account.rows:,} rows, and only {loaded:,} could be read.")

    def _count_plain_lines(self) -> int:
        """The lines from the first row to the last, or 0 if DuckDB would not find the cells that we do."""
        delimiter, ends_with_dict = self.layout.dialect
        is_utf8 = codecs.lookup(self._encoding).name in ("utf-8", "utf-8-sig")
        is_csv = len(delimiter) == 1 and not ends_with_dict and not self.layout.is_adjacency_list
        if not (is_csv and is_utf8 and is_literal_path(self.part.path)):
            return 0
        untidy = ("\ufeff", *GUARDED_STARTS, *(("  ", "\t") if delimiter == SPACES else ('  "',)))
        lines = line_ends = 0
        with opened(self.part.path, self._encoding) as stream:
            list(islice(stream, self._lines_above_rows))
            while chunk := stream.read(_CHARACTERS_AT_ONCE) + stream.readline():
                if any(mark in chunk for mark in untidy):
                    return 0
                line_ends += chunk.count("\n")
                if filled := len(chunk.rstrip("\n")):
                    lines = line_ends - (len(chunk) - filled) + 1
        return lines

    def _loads_as_it_is(self, database: "duckdb.DuckDBPyConnection", table: str, lines: int) -> bool:
        """Whether DuckDB finds a row on every line, and none that could be a comment, empty or a second header."""
        delimiter = self.layout.dialect.delimiter
        try:
            rows = self._read_csv(database, table, self.part.path, self._lines_above_rows, delimiter)
        except read_errors():
            return False
        plain = database.execute(
            f"""SELECT count(*) FILTER (start != '' AND start[1] NOT IN ('#', '%') AND start != $header)
                FROM (SELECT trim(c0, ' \t') AS start FROM {table})""",
            {"header": self.layout.first.cells[0] if self.has_header else ""},
        )
        return rows == lines and plain.fetchall() == [(lines,)]

    def _read_csv(
        self, database: "duckdb.DuckDBPyConnection", table: str, path: Path, skip: int, delimiter: str, longest: int = 0
    ) -> int:
        """The result is the number of rows."""
        options = {
            "path": str(path.resolve()),
            "skip": skip,
            "delimiter": delimiter,
            "compression": "gzip" if is_gzipped(path) else "none",
            # In bytes, of which a character takes up to four.
            "longest": max(_SHORTEST_LINE_LIMIT, 4 * longest + 3 * self.width),
            "columns": {f"c{column}": "VARCHAR" for column in range(self.width)},
        }
        return int(database.execute(_READ_CSV.format(table=table), options).fetchall()[0][0])

    def _copy_rows(self, copy: Path) -> int:
        """Write the rows alone, as plain CSV. The result is the length of the longest."""
        longest = 0
        with copy.open("w", encoding="utf-8", newline="") as stream:
            write = csv.writer(stream, lineterminator="\n").writerow
            for record in self._rows():
                cells = list(map(without_guard, record.cells)) if "'" in record.text else record.cells
                if self.layout.is_adjacency_list:
                    rows = [[cells[0], neighbour] for neighbour in cells[1:]]
                elif len(cells) == self.width:
                    rows = [cells]
                elif len(cells) > self.width and not "".join(cells[self.width :]).strip():
                    rows = [cells[: self.width]]
                else:
                    raise self._ragged(record)
                for row in rows:
                    write(row)
                    self.account.add_rows(record.line)
                longest = max(longest, len(record.text))
        return longest

    def _rows(self) -> Iterator[TextRecord]:
        """The records that are rows. Of the others, those that could be taken for rows are noted."""
        layout, skip, empty = self.layout, self._lines_above_rows, 0
        # Files that were joined end to end repeat their header. But a line that could be a row is a row.
        others = [row for row in layout.below if row != layout.first.cells]
        is_only_a_header = self.has_header and not self._rule.is_row(layout.first.cells, others)
        header = layout.first.text.strip() if is_only_a_header else None
        with opened(self.part.path, self._encoding) as stream:
            lines = (text.removeprefix("\ufeff") for text in islice(stream, skip, None))
            for record in read_records(lines, layout.dialect, skip + 1):
                if record.has_stray_quote:
                    raise InputError(
                        f"{self.part.where}, line {record.line}, has a quote that is not closed where its cell ends. "
                        'Write a quote in a cell as "".'
                    )
                if record.is_comment:
                    if len(split_line(record.text, layout.dialect.delimiter)) == self.width:
                        self.account.comments_like_rows.append(record.line)
                elif not record.cells:
                    empty += 1
                elif record.text.strip() == header:
                    self.account.repeated_headers.append(record.line)
                else:
                    self.account.empty_among_rows = empty
                    yield record

    def _ragged(self, record: TextRecord) -> InputError:
        first = self.layout.first.line
        amount = "more" if len(record.cells) > self.width else "fewer"
        way_out = "Complete or remove the line, or put quotes around a cell that holds the delimiter."
        if not self.account.rows and len(record.cells) == self.width + 1 and self.has_header:
            way_out += " If the rows start with a name, as R writes them, give that column a name in the header too."
        if isinstance(self._rule, EdgeHeader) and not self.has_header and len(record.cells) > 1:
            way_out += " If this is an adjacency list, with a node's neighbours on its line, write a row for each edge."
        if self.account.rows <= 1 and self._rule.count_names(self.layout.first.cells) < 2:
            way_out += f" If line {first} is not part of the table, pass {TextOptions.skip_rows(first)}."
        return InputError(
            f"{self.part.where}, line {record.line}, has {amount} cells than the {self.width} of line {first}: "
            f"{listing([record.text.strip()])}. {way_out}"
        )
