"""The tidy table's columns, and its Parquet file."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from evenhop.measures.gaps import GAPS
from evenhop.records.document import Document
from evenhop.records.record import Count, NotNegative, Record, Share
from evenhop.sources.tables.connections import without_progress_bar
from evenhop.stored.studies import migrate_row
from evenhop.support.documents import decode
from evenhop.support.errors import InputError
from evenhop.support.files import atomic

GAP_COLUMNS = {gap: "accuracy_gap" if gap == "accuracy" else gap for gap in GAPS}
GAPS_BY_COLUMN = {column: GAPS[gap] for gap, column in GAP_COLUMNS.items()}
CHANCE = "_chance"
"""After a gap's name: the gap that chance alone would give."""
ABOVE_CHANCE = "_above_chance"
"""After a gap's name: the gap less its chance level. It is worked out when needed, and is not stored."""

_TEXT = ("grid", "graph", "rewiring", "split", "method", "axis", "group", "error", "settings", "run", "not_repaired")
_WHOLE = ("seed", "classes", "classes_predicted", "selected_epoch")
NUMBER_COLUMNS = (
    *("gamma", "validation_accuracy", "accuracy", "constant_accuracy", "worst_bin_accuracy", "shift_emd"),
    *GAP_COLUMNS.values(),
    *(column + CHANCE for column in GAP_COLUMNS.values()),
    *("low_degree_accuracy", "auc", "macro_f1", "average_precision", "log_loss"),
)
COLUMNS = dict.fromkeys(_TEXT, "VARCHAR") | dict.fromkeys(_WHOLE, "BIGINT") | dict.fromkeys(NUMBER_COLUMNS, "DOUBLE")
_NEVER_NULL = ("grid", "graph", "rewiring", "split", "method", "axis", "group", "seed")
_VALUES: dict[str, Any] = {"VARCHAR": str, "BIGINT": Count, "DOUBLE": Share}


def _field(column: str) -> tuple[str, Any]:
    """A column's name, and the values that it may hold."""
    kind: Any = NotNegative if column in ("gamma", "log_loss") else _VALUES[COLUMNS[column]]
    return column, kind if column in _NEVER_NULL else kind | None


_Row = msgspec.defstruct("Row", map(_field, COLUMNS), bases=(Record,), kw_only=True)


def database_of(rows: list[Document]) -> duckdb.DuckDBPyConnection:
    """A new database with the table `results`. Any key that is not in `COLUMNS` is a measure of the user's own."""
    columns = COLUMNS | {name: "DOUBLE" for row in rows[:1] for name in row if name not in COLUMNS}
    # One thread, so that sums are always made in the same order.
    database = without_progress_bar(duckdb.connect(config={"threads": 1}))
    # As JSON, the user's names are parameters too, and never part of the query.
    database.execute(
        "CREATE TABLE results AS SELECT unnest(from_json(text, $columns)) FROM unnest($rows::VARCHAR[]) AS rows(text)",
        {"columns": json.dumps(columns), "rows": [json.dumps(row, default=str) for row in rows]},
    )
    return database


def write_table(path: Path, rows: list[Document]) -> None:
    with atomic(path) as scratch, database_of(rows) as database:
        database.table("results").write_parquet(str(scratch.resolve()))


def read_table(path: Path) -> list[Document]:
    try:
        # A copy, because DuckDB would take `*` or `[` in the path for a pattern.
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
            table = database.read_parquet(str(shutil.copy(path, folder)), hive_partitioning=False)
            rows = [migrate_row(dict(zip(table.columns, row, strict=True))) for row in table.fetchall()]
    except (OSError, UnicodeError, duckdb.Error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    for number, row in enumerate(rows, 1):
        decode({name: row[name] for name in COLUMNS if name in row}, _Row, f"Row {number} of {path}")
    return rows
