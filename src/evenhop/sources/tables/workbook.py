"""A workbook's first sheet. It is written out as CSV, so that titles and headers are found as in any text file."""

import csv
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evenhop.sources.reading import Reading
from evenhop.sources.tables.parts import Part
from evenhop.sources.tables.streams import suffix_of
from evenhop.support.errors import InputError, listing

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def first_sheet(part: Part, what: str, reading: Reading) -> Part:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(part.path) as workbook:
            sheets = workbook.sheets_metadata
            name, *others = [
                each.name for each in sheets if each.visible == SheetVisibleEnum.Visible
            ] or workbook.sheet_names
            rows: list[list[Any]] = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"Cannot read {part.where} as a workbook: {error}") from error
    if others:
        reading.note(f"Only the first sheet, {name!r}, was read for {what}; not {listing(others)}.")
    if suffix_of(part.path) in (".xlsx", ".xlsm"):
        _show_errors(part.path, name, rows)
    indent = min(
        (next(place for place, cell in enumerate(row) if cell != "") for row in rows if _is_filled(row)), default=0
    )
    rows = [row[indent:] for row in rows]
    if suffix_of(part.path) in (".xls", ".ods") and any(
        "" in row for row in rows if sum(cell != "" for cell in row) > 1
    ):
        reading.warn(
            f"In {what}, a cell with an error such as #DIV/0! cannot be told from an empty one. If there are any, save "
            "it as .xlsx or CSV."
        )
    return Part(_write(reading.scratch_path(), rows), part.where)


def _show_errors(path: Path, sheet: str, rows: list[list[Any]]) -> None:
    """Calamine reads an error, and a formula that was never calculated, as an empty cell. This writes them in."""
    if not any("" in row for row in rows):
        return
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # It warns of styles that it lacks.
        sheets = [openpyxl.load_workbook(stream, read_only=True, data_only=saved)[sheet] for saved in (True, False)]
        for each in sheets:
            each.reset_dimensions()
        for row, values, formulas in zip(rows, *(each.iter_rows() for each in sheets), strict=False):
            for place, (value, formula) in enumerate(zip(values[: len(row)], formulas, strict=False)):
                if value.data_type == "e":
                    row[place] = "#N/A!" if value.value == "#N/A" else value.value
                elif formula.data_type == "f" and value.value is None and value.data_type == "n":
                    row[place] = "#FORMULA!"


def _is_filled(row: Sequence[object]) -> bool:
    return any(cell != "" for cell in row)


def _write(path: Path, rows: Sequence[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerows(map(_text, row) if _is_filled(row) else [] for row in rows)
    return path


def _text(cell: object) -> str:
    """A sheet holds every number as a float."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return f"{cell:.0f}" if is_whole else str(cell)
