"""DuckDB connections for reading files, and text as part of a query."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import duckdb


def connect(spill_folder: Path) -> duckdb.DuckDBPyConnection:
    import duckdb

    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "2GB"}
    return without_progress_bar(duckdb.connect(config={**settings, "temp_directory": str(spill_folder)}))


def without_progress_bar(database: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """In a notebook that lacks ipywidgets the bar is off already, and DuckDB refuses even to set it so."""
    if database.execute("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
        database.execute("SET enable_progress_bar = false")
    return database


def text_literal(text: str | None) -> str:
    """In hexadecimal, no text can end its quotes in any dialect."""
    return "NULL" if text is None else f"decode(unhex('{text.encode().hex()}'))"
