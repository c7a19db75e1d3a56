"""DuckDB, which spills to disk whatever does not fit in its memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb
import numpy as np

from evenhop.graph import Array
from evenhop.reduce.sql.databases.database import ROWS_AT_ONCE, Database, new_name
from evenhop.sources.tables.connections import without_progress_bar
from evenhop.support.errors import EngineError, disk_is_full
from evenhop.support.memory import in_words
from evenhop.support.options import EngineOptions

_OWN_SHARE = 0.75
"""Of the memory limit. DuckDB's allocator holds more than DuckDB counts."""
_BYTES_FOR_A_THREAD = 125_000_000
"""The least that DuckDB's manual advises."""


class DuckDB(Database):
    title = "DuckDB"

    def __init__(self, memory_limit: int) -> None:
        super().__init__()
        self.memory_limit = memory_limit
        settings: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": str(self.folder / "spill")}
        self.database = without_progress_bar(duckdb.connect(config=settings))
        self.callback(self.database.close)
        (threads,) = self.fetch("SELECT current_setting('threads')")[0]
        self.threads = int(np.clip(int(_OWN_SHARE * memory_limit) // _BYTES_FOR_A_THREAD, 1, threads))
        self._run(f"SET threads = {self.threads}")
        self._run("SET allocator_background_threads = true")
        # SQLGlot does not translate DuckDB's names for these, so queries use Spark's.
        self._run("CREATE MACRO unix_micros(moment) AS epoch_us(moment)")
        self._run("CREATE MACRO try_element_at(entries, place) AS entries[place]")
        self._run("CREATE MACRO xxhash64(number) AS hash(number + 1)")  # Another hash, and without the 1 it keeps 0.
        # This optimiser's time doubles with each step of a query that has joins.
        for name in self.fetch("FROM duckdb_optimizers() WHERE name = 'partial_aggregate_pushdown'")[0]:
            self._run(f"SET disabled_optimizers = '{name}'")
        self._hold_at_most(memory_limit)

    def fetch(self, query: str) -> list[Array]:
        with self.explained():
            return [_unmasked(column) for column in self.database.execute(query).fetchnumpy().values()]

    def stream(self, query: str) -> Iterator[list[tuple[Any, ...]]]:
        with self.explained(), self.database.cursor() as cursor:
            without_progress_bar(cursor).execute(query)
            yield from iter(lambda: cursor.fetchmany(ROWS_AT_ONCE), [])

    def store(self, query: str, *, in_order: bool = False) -> str:
        name = new_name()
        self._run(f"CREATE TABLE {name} AS {query}", in_order=in_order)
        return name

    def upload(self, columns: Mapping[str, Array]) -> str:
        # DuckDB reads NumPy's NaN as NULL, and would guess the type of objects from the first few.
        chosen = (f"{name}::VARCHAR AS {name}" if each.dtype == object else name for name, each in columns.items())
        self.database.register("uploaded", {name: np.ascontiguousarray(each) for name, each in columns.items()})
        try:
            return self.store(f"SELECT {', '.join(chosen)} FROM uploaded")
        finally:
            self.database.unregister("uploaded")

    def numbered(self, table: str, order: str | None = None) -> str:
        if order is not None:
            table = self.store(f"SELECT * FROM {table} ORDER BY {order}", in_order=True)
        return f"(SELECT row_number() OVER () - 1 AS pos, * FROM {table})"

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A connection to this database, and so under its memory limit, with a schema of its own."""
        cursor, schema = self.database.cursor(), new_name()
        return without_progress_bar(cursor).execute(f"CREATE SCHEMA {schema}; USE {schema}")

    def adopt(self, database: duckdb.DuckDBPyConnection, query: str) -> tuple[str, bool]:
        return f"({query})", False

    def drop(self, table: str) -> None:
        self._run(f"DROP TABLE {table}")

    @contextmanager
    def lending(self, size: int) -> Iterator[None]:
        """Leave this many bytes of the limit to work outside DuckDB."""
        self._hold_at_most(self.memory_limit - size)
        yield
        self._hold_at_most(self.memory_limit)

    def _hold_at_most(self, size: int) -> None:
        self._run(f"SET memory_limit = '{int(_OWN_SHARE * size)}B'")

    def _run(self, statement: str, *, in_order: bool = True) -> None:
        """Keeping the order of the rows takes memory, and only files and sorts need it."""
        with self.explained():
            self.database.execute(f"SET preserve_insertion_order = {in_order}")
            self.database.execute(statement)
            self.database.execute("SET preserve_insertion_order = true")

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except EngineError:
            raise
        except (duckdb.OutOfMemoryException, duckdb.IOException, OSError) as error:
            said = str(error).splitlines()[0]
            if "No space left" in said or "quota" in said or "max_temp_directory_size" in str(error):
                raise disk_is_full(self.folder.parent) from error
            if isinstance(error, duckdb.OutOfMemoryException):
                raise EngineError(
                    f"DuckDB needs more than {in_words(self.memory_limit)} for this. Raise "
                    f"{EngineOptions.memory_limit}."
                ) from error
            raise EngineError(f"DuckDB stopped: {said}") from error
        except RuntimeError as error:
            # DuckDB puts this in the place of whatever a signal's handler raised.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise


def _unmasked(column: Any) -> Array:
    if not np.ma.is_masked(column):
        return np.asarray(column)
    missing: Any = None if column.dtype == object else np.nan
    return np.asarray(np.where(column.mask, missing, column.data))
