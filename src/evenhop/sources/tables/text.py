"""Delimited text, in one file or in parts, as one table."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from evenhop.sources.reading import Reading
from evenhop.sources.tables.formulas import without_guard
from evenhop.sources.tables.headers import EdgeHeader, FirstLine, HeaderRule, has_word_above_numbers
from evenhop.sources.tables.layout import DELIMITERS, Layout, as_adjacency_list, find_layout, read_head
from evenhop.sources.tables.parts import Part, create_cells_view, different_columns, partition_names
from evenhop.sources.tables.records import long_cells, split_line
from evenhop.sources.tables.sql import SqlTable
from evenhop.sources.tables.streams import opened
from evenhop.sources.tables.text_file import TextFile
from evenhop.support.errors import InputError, listing


class TextTable(SqlTable):
    def __init__(self, where: str, what: str, files: Sequence[tuple[Part, TextFile]], reading: Reading) -> None:
        first = files[0][1]
        self._own_names = (
            list(map(without_guard, first.layout.first.cells))
            if first.has_header
            else [str(i + 1) for i in range(first.width)]
        )
        self._partitions = partition_names([part for part, _ in files], self._own_names)
        names = [*self._own_names, *self._partitions]
        database = reading.connect()
        super().__init__(
            where, names, ["VARCHAR"] * len(names), database, decimal_comma=first.layout.dialect.delimiter == ";"
        )
        self.headerless = not first.has_header
        self.partitions = tuple(range(len(self._own_names), len(names)))
        self._what = what
        self._parts = files
        self._reading = reading
        self.files = [file for _, file in files]

    def _load(self) -> None:
        selects = []
        for number, (part, file) in enumerate(self._parts):
            file.load(self.database, f"part{number}", self._reading.scratch_path())
            self._tell_of_lines_left_out(file)
            names = list(map(without_guard, file.layout.first.cells)) if file.has_header else self._own_names
            order = range(len(names)) if names == self._own_names else map(names.index, self._own_names)
            columns = [f"c{column}" for column in order]
            selects.append((f"part{number}", columns + part.partition_values(self._partitions)))
        create_cells_view(self.database, selects)

    def locate(self, row: int) -> str:
        within = row
        for file in self.files:
            if within < file.rows:
                of_part = f" of {file.where}" if len(self.files) > 1 else ""
                return f"line {file.line_of(within)}{of_part} (data row {row + 1:,})"
            within -= file.rows
        return super().locate(row)

    @property
    def header_stands_out(self) -> bool:
        """Whether the header has words where the rows have numbers."""
        layout = self.files[0].layout
        return has_word_above_numbers(layout.first.cells, layout.below)

    def empty_among_rows(self) -> int:
        return sum(file.account.empty_among_rows for file in self.files)

    def _tell_of_lines_left_out(self, file: TextFile) -> None:
        if lines := file.account.repeated_headers:
            self._reading.warn(f"The header of {self._what} is repeated, and was left out, on {_lines(lines)}.")
        if lines := file.account.comments_like_rows:
            self._reading.note(
                f"In {self._what}, comments that are shaped like rows were left out: {_lines(lines)}. Put an id that "
                "starts with # or % in quotes."
            )


def open_text(
    parts: Sequence[Part], where: str, what: str, rule: HeaderRule, reading: Reading, from_workbook: bool = False
) -> TextTable:
    """Open text files as one table. Text that was made `from_workbook` has a known encoding and delimiter."""
    encoding = "utf-8" if from_workbook else reading.options.text.encoding
    if not from_workbook:
        reading.mark_used("encoding")
    files: list[tuple[Part, TextFile]] = []
    delimiter = "," if from_workbook else None
    first_verdict = FirstLine.UNDECIDED
    for part in parts:
        with long_cells():
            layout, skipped = _lay_out(part.path, encoding, delimiter, rule, reading)
        if layout is None:
            continue
        if files:
            verdict = _judge_later_part(files[0][1], layout, part)
        else:
            verdict = first_verdict = rule.judge(layout.first.cells, layout.below)
        delimiter = layout.dialect.delimiter  # Later parts must have the same.
        file = TextFile(
            path=part.path,
            where=part.where,
            encoding=encoding,
            layout=layout,
            has_header=verdict is not FirstLine.ROW,
            rule=rule,
            skipped=skipped,
        )
        files.append((part, file))
        _tell_of_titles(file, what, reading)
    if not files:
        raise InputError(f"{where} is empty.")
    if first_verdict is FirstLine.UNDECIDED:
        raise InputError(
            f"The first line of {where} may be a header or a row: {listing(files[0][1].layout.first.cells)}. Pass "
            "--no-header if it is a row, or give the columns by name."
        )
    table = TextTable(where, what, files, reading)
    table.header_in_doubt = first_verdict is FirstLine.HEADER_IN_DOUBT
    if table.headerless:
        reading.mark_used("no_header")
    return table


def _lay_out(
    path: Path, encoding: str, delimiter: str | None, rule: HeaderRule, reading: Reading
) -> tuple[Layout | None, list[str]]:
    """The layout, and the lines skipped by request. The options go to every file, so each takes those that fit it."""
    options = reading.options.text
    with opened(path, encoding) as stream:
        head = [*islice(stream, options.skip_rows), *read_head(stream)]
        if any("\0" in text for text in head):
            raise UnicodeError

    def layout_after(skip: int) -> Layout | None:
        if delimiter is None and options.delimiter is not None:
            requested = find_layout(head, [options.delimiter], rule, skip)
            if requested is not None and requested.fit.divides:
                reading.mark_used("delimiter")
                return requested
        return find_layout(head, DELIMITERS if delimiter is None else [delimiter], rule, skip)

    layout = layout_after(options.skip_rows)
    if not options.skip_rows:
        if isinstance(rule, EdgeHeader) and layout is not None and (lists := as_adjacency_list(head, layout, rule)):
            reading.note("A file of edges was read as an adjacency list: on each line a node, and then its neighbours.")
            return lists, []
        return layout, []
    if not _names_columns(layout, rule):
        unskipped = layout_after(0)
        if _names_columns(unskipped, rule):  # --skip-rows is meant for another file.
            return unskipped, []
    reading.mark_used("skip_rows")
    return layout, head[: options.skip_rows]


def _names_columns(layout: Layout | None, rule: HeaderRule) -> bool:
    return layout is not None and rule.count_names(layout.first.cells) >= min(2, len(layout.first.cells))


def _judge_later_part(first: TextFile, layout: Layout, part: Part) -> FirstLine:
    """A later part repeats the header of the first, perhaps in another order, or has none."""
    cells, expected = layout.first.cells, first.layout.first.cells
    if first.has_header and sorted(cells) == sorted(expected):
        return FirstLine.HEADER
    is_row = first.rule.is_row(cells, layout.below) or not first.rule.count_names(cells)
    if len(cells) != len(expected) or not is_row:
        raise different_columns(part, cells, first.where, expected)
    return FirstLine.ROW


def _tell_of_titles(file: TextFile, what: str, reading: Reading) -> None:
    layout = file.layout
    if titles := [*file.skipped, *(record.text for record in layout.above if record.cells)]:
        quoted = listing((text.strip() for text in titles if text.strip()), 5)
        reading.note(f"Lines above {what}, left out as a title: {quoted or 'empty lines'}.")
    skipped = ([cell.strip() for cell in split_line(text, layout.dialect)] for text in file.skipped)
    rows = sum(len(cells) == file.width and file.rule.is_row(cells, layout.below) for cells in skipped)
    if rows:
        reading.warn(
            f"--skip-rows applies to every text file, and in {what} it left out lines that look like rows: {rows:,}."
        )


def _lines(numbers: Sequence[int]) -> str:
    shown = ", ".join(map(str, numbers[:5])) + (f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else "")
    return f"line {shown}" if len(numbers) == 1 else f"lines {shown}"
