"""What a database must do for an audit. Every query is written in DuckDB's dialect, and holds no text of a user's."""

from __future__ import annotations

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from evenhop.graph import Array
from evenhop.sources.tables.connections import connect

if TYPE_CHECKING:
    import duckdb

ROWS_AT_ONCE = 1 << 16


class Database(ExitStack, ABC):
    """A database, with a temporary `folder`. Closing it removes its tables and files."""

    title: str
    takes_urls = False

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="evenhop-")))

    @abstractmethod
    def fetch(self, query: str) -> list[Array]:
        """A query's result, which must be small, as one array for each column. NULL is NaN, or among texts None."""

    @abstractmethod
    def stream(self, query: str) -> Iterator[list[tuple[Any, ...]]]:
        """A query's result of any size, in lists of `ROWS_AT_ONCE` rows."""

    @abstractmethod
    def store(self, query: str) -> str:
        """Keep a query's result as a new table, and return its name."""

    def for_joins(self, query: str, joined_on: str, grouped_by: str, other_bytes: int) -> str:
        """A table for rows that will often be joined on one column, to a table of that size, and grouped by another."""
        return f"({query})"

    @abstractmethod
    def upload(self, columns: Mapping[str, Array]) -> str:
        """Keep arrays as a new table, and return its name."""

    @abstractmethod
    def numbered(self, table: str, order: str | None = None) -> str:
        """The table with a column `pos`, which counts its rows from 0: in this `order`, or else in their own."""

    @abstractmethod
    def drop(self, table: str) -> None: ...

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection for reading a local file."""
        return connect(self.folder / new_name())

    @abstractmethod
    def adopt(self, database: duckdb.DuckDBPyConnection, query: str) -> tuple[str, bool]:
        """A table for a query on a connection from `connect`, and whether it has a column `pos`, as a copy does."""

    @abstractmethod
    def explained(self) -> AbstractContextManager[None]:
        """Within it, the database's own errors become an `EngineError` that says what to do."""


def new_name() -> str:
    return f"evenhop_{uuid4().hex[:16]}"
