"""From a path, a data frame or a mapping of columns to a `Table`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhop.sources.digests import file_digest
from evenhop.sources.foreign import is_frame, is_path
from evenhop.sources.reading import Reading
from evenhop.sources.tables.frames import frame_table
from evenhop.sources.tables.headers import HeaderRule
from evenhop.sources.tables.parquet import is_parquet, open_parquet
from evenhop.sources.tables.parts import Part, find_parts
from evenhop.sources.tables.streams import is_gzipped, plain_copy, starts_with, suffix_of
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.sources.tables.text import open_text
from evenhop.sources.tables.workbook import WORKBOOK_SUFFIXES, first_sheet
from evenhop.support.errors import InputError, listing
from evenhop.support.files import is_url
from evenhop.support.options import EngineOptions, TextOptions

_NOT_TABLES = {
    b"PK\x03\x04": "a zip or .npz archive",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "an Arrow file",
    b"MATLAB 5": "a MATLAB file",
    **dict.fromkeys((b"\x80\x04\x95", b"\x80\x05\x95"), "a pickle, which could run code"),
    **dict.fromkeys((b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"), "compressed, and not with gzip"),
    b"\x1f\x8b": "gzipped, without a name that ends in .gz",
}


def open_table(given: object, what: str, rule: HeaderRule, reading: Reading) -> Any:
    """A `Table`, or what the reading puts in its place.

    `what` names it within a sentence. Notes use that, since a page gets forwarded and a path may be private.
    """
    table = reading.table_of(given, what, lambda: _open_here(given, what, rule, reading))
    reading.see(given, table)
    return table


def _open_here(given: object, what: str, rule: HeaderRule, reading: Reading) -> Table:
    if is_url(given):
        raise InputError(
            f"{what.capitalize()} is at {given}, and only Spark reads a URL. Pass {EngineOptions.engine('spark')}."
        )
    if is_frame(given) or isinstance(given, Mapping):
        return frame_table(given, what.capitalize())
    if not is_path(given):
        raise InputError(f"{what.capitalize()} must be a file, a data frame or a mapping of columns.")
    parts = [_rereadable(part, given, reading) for part in find_parts(Path(given), what.capitalize())]
    parquet = [part for part in parts if is_parquet(part)]
    if len(parquet) == len(parts):
        return open_parquet(parts, str(given), reading)
    if parquet:
        others = listing(part.path.name for part in parts if part not in parquet)
        raise InputError(f"{given} holds Parquet and also {others}. Choose the parts with a pattern: '*.parquet'.")
    if all(suffix_of(part.path) in WORKBOOK_SUFFIXES for part in parts):
        sheets = [first_sheet(part, what, reading) for part in parts]
        return open_text(sheets, str(given), what, rule, reading, from_workbook=True)
    for part in parts:
        _require_text(part)
    return open_text(parts, str(given), what, rule, reading)


def warn_of_doubtful_header(table: BaseTable, what: str, reading: Reading) -> None:
    if table.header_in_doubt:
        reading.warn(
            f"The first line of {what} was taken as its header, though it could be a row. If it is one, pass "
            f"{TextOptions.no_header(True)}, and give the columns by number from 1."
        )


def _rereadable(part: Part, given: object, reading: Reading) -> Part:
    """The part itself, or a copy of a pipe, which can be read only once."""
    if part.path.is_file():
        return part
    copy = plain_copy(part.path, reading.scratch_path())
    reading.options.seen[given].sha256 = None if is_gzipped(part.path) else file_digest(copy)
    return replace(part, path=copy)


def _require_text(part: Part) -> None:
    for magic, kind in _NOT_TABLES.items():
        if starts_with(part.path, magic):
            raise InputError(f"{part.where} is {kind}. A table is delimited text, Parquet or a workbook.")
