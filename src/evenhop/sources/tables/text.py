"""Delimited text, in one file or in parts, as one table."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from evenhop.sources.reading import Reading
from evenhop.sources.tables.headers import EdgeHeader, FirstLine, HeaderRule, has_word_above_numbers
from evenhop.sources.tables.layout import Layout, as_adjacency_list, find_layout, layout_with, read_head
from evenhop.sources.tables.parts import Part, create_cells_view, different_columns, partition_names
from evenhop.sources.tables.sql import SqlTable
from evenhop.sources.tables.streams import opened
from evenhop.sources.tables.text_file import TextFile
from evenhop.support.errors import InputError, listing
from evenhop.support.options import TextOptions


class TextTable(SqlTable):
    def __init__(self, where: str, what: str, files: Sequence[TextFile], reading: Reading) -> None:
        first = files[0]
        self._own_names = first.names or [str(column + 1) for column in range(first.width)]
        self._partitions = partition_names([file.part for file in files], self._own_names)
        names = [*self._own_names, *self._partitions]
        super().__init__(where, names, ["VARCHAR"] * len(names), reading.connect())
        self.has_decimal_commas = first.layout.dialect.delimiter == ";"
        self.headerless = not first.has_header
        self.partitions = tuple(range(first.width, len(names)))
        self.files = files
        self._what = what
        self._reading = reading

    def _load(self) -> None:
        selects = []
        for number, file in enumerate(self.files):
            file.load(self.database, f"part{number}", self._reading.scratch_path())
            self._tell_of_lines_left_out(file)
            names = file.names or self._own_names
            order = range(len(names)) if names == self._own_names else map(names.index, self._own_names)
            columns = [f"c{column}" for column in order]
            selects.append((f"part{number}", columns + file.part.partition_values(self._partitions)))
        create_cells_view(self.database, selects)

    def locate(self, row: int) -> str:
        within = row
        for file in self.files:
            if within < file.account.rows:
                of_part = f" of {file.part.where}" if len(self.files) > 1 else ""
                return f"line {file.account.line_of(within)}{of_part} (data row {row + 1:,})"
            within -= file.account.rows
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
    encoding, delimiter = ("utf-8", ",") if from_workbook else (reading.options.text.encoding, None)
    if not from_workbook:
        reading.mark_used("encoding")
    files: list[TextFile] = []
    verdict = FirstLine.UNDECIDED
    for part in parts:
        if (layout := _lay_out(part.path, encoding, delimiter, rule, reading)) is None:
            continue
        delimiter = layout.dialect.delimiter  # Later parts must have the same.
        _tell_of_titles(layout, what, rule, reading)
        if files:
            has_header = _repeats_header(files[0], layout, part, rule)
        else:
            verdict = rule.judge(layout.first.cells, layout.below)
            has_header = verdict is not FirstLine.ROW
        files.append(TextFile(part, encoding, layout, has_header, rule))
    if not files:
        raise InputError(f"{where} is empty.")
    if verdict is FirstLine.UNDECIDED:
        raise InputError(
            f"The first line of {where} may be a header or a row: {listing(files[0].layout.first.cells)}. Pass "
            f"{TextOptions.no_header(True)} if it is a row, or give the columns by name."
        )
    table = TextTable(where, what, files, reading)
    table.header_in_doubt = verdict is FirstLine.HEADER_IN_DOUBT
    if table.headerless:
        reading.mark_used("no_header")
    return table


def _lay_out(path: Path, encoding: str, delimiter: str | None, rule: HeaderRule, reading: Reading) -> Layout | None:
    """The options go to every file, so each takes those that fit it."""
    options = reading.options.text
    with opened(path, encoding) as stream:
        lines = (text.removeprefix("\ufeff") for text in stream)
        head = [*islice(lines, options.skip_rows), *read_head(lines)]
        if any("\0" in text for text in head):
            raise UnicodeError

    def layout_after(skip: int) -> Layout | None:
        if delimiter is not None:
            return layout_with(delimiter, head, rule, skip)
        requested = layout_with(options.delimiter, head, rule, skip) if options.delimiter else None
        if requested and requested.is_divided:
            reading.mark_used("delimiter")
            return requested
        return find_layout(head, rule, skip)

    if not options.skip_rows:
        layout = layout_after(0)
        if isinstance(rule, EdgeHeader) and (lists := as_adjacency_list(head, rule)):
            reading.note("A file of edges was read as an adjacency list: on each line a node, and then its neighbours.")
            return lists
        return layout
    layout = layout_after(options.skip_rows)
    if not _names_columns(layout, rule) and _names_columns(unskipped := layout_after(0), rule):
        return unskipped  # --skip-rows is meant for another file.
    reading.mark_used("skip_rows")
    return layout


def _names_columns(layout: Layout | None, rule: HeaderRule) -> bool:
    return layout is not None and rule.count_names(layout.first.cells) >= min(2, len(layout.first.cells))


def _repeats_header(first: TextFile, layout: Layout, part: Part, rule: HeaderRule) -> bool:
    """A later part repeats the header of the first, perhaps in another order, or has none."""
    cells, expected = layout.first.cells, first.layout.first.cells
    if first.has_header and sorted(cells) == sorted(expected):
        return True
    is_row = rule.is_row(cells, layout.below) or not rule.count_names(cells)
    if len(cells) != len(expected) or not is_row:
        raise different_columns(part, cells, first.part.where, expected)
    return False


def _tell_of_titles(layout: Layout, what: str, rule: HeaderRule, reading: Reading) -> None:
    if titles := [record for record in layout.above if record.cells]:
        # By number, since a title may hold a path or an id, and a page gets forwarded.
        reading.note(f"Lines above {what}, left out as a title: {_lines([each.line for each in titles])}.")
    skipped = (title.cells for title in titles if title.line <= reading.options.text.skip_rows)
    if rows := sum(len(cells) == len(layout.first.cells) and rule.is_row(cells, layout.below) for cells in skipped):
        reading.warn(
            f"{TextOptions.skip_rows} applies to every text file, and in {what} it left out lines that look like "
            f"rows: {rows:,}."
        )


def _lines(numbers: Sequence[int]) -> str:
    shown = ", ".join(map(str, numbers[:5])) + (f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else "")
    return f"line {shown}" if len(numbers) == 1 else f"lines {shown}"
