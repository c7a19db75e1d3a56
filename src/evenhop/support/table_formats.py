"""Delta, Hudi and Iceberg tables keep rows that were deleted, so their files are never read as they lie."""

from collections.abc import Callable, Iterable

from evenhop.support.errors import InputError

_MARKS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
"""A pattern that matches something in the table's own folder."""


def refuse_table_formats(where: str, folders: Iterable[str], matches: Callable[[str, str], bool]) -> None:
    """`folders` are all that hold the files, at any depth. `matches` says if a pattern finds anything in a folder."""
    for folder in folders:
        for name, mark in _MARKS.items():
            if matches(folder, mark):
                raise InputError(
                    f"{where} is of the {name} table {folder}, whose files include deleted rows. Read the table with "
                    f"{name}'s own reader, and give that data frame, or save it as plain Parquet in another folder."
                )
