"""From a file, a data frame or a Spark DataFrame to a table in the engine."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.reduce.sql.databases.database import Database
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable
from evenhop.reduce.sql.rows import Rows
from evenhop.sources import values
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.tables.sql import FLOAT_TYPES, INTEGER_TYPES, SqlTable, is_nested_type, is_whole_decimal
from evenhop.sources.tables.table import Table
from evenhop.support.files import is_url
from evenhop.support.progress import stage

if TYPE_CHECKING:
    import pyspark.sql

    from evenhop.reduce.sql.databases.on_spark import Spark

_SPARK_VECTOR = 'STRUCT("type" TINYINT, size INTEGER, indices INTEGER[], "values" DOUBLE[])'
_DENSE = """CASE WHEN {0}.indices IS NULL THEN {0}.values
    ELSE list_transform(range({0}.size), lambda i: coalesce({0}.values[list_position({0}.indices, i)], 0)) END"""


def adopted(table: Table, what: str, database: Database) -> DatabaseTable:
    with stage(f"Reading {what}"):
        return _of_memory(table, database) if isinstance(table, MemoryTable) else _of_file(table, database)


def _of_file(table: Table, database: Database) -> DatabaseTable:
    """DuckDB reads every local file, so that all engines read it alike. Spark gets a copy."""
    assert isinstance(table, SqlTable)
    kinds, chosen = zip(*(_from_duckdb(place, kind) for place, kind in enumerate(table.types)), strict=True)
    rows, is_numbered = database.adopt(table.database, f"SELECT {', '.join(chosen)} FROM {table.relation()}")
    if is_numbered:
        table.close()
    made = DatabaseTable(table, Rows(database, rows, is_numbered=is_numbered), kinds)
    made.spark_vectors = [place for place, kind in enumerate(table.types) if kind == _SPARK_VECTOR]
    return made


def _from_duckdb(place: int, kind: str) -> tuple[ColumnKind, str]:
    """The kind of a column of this DuckDB type, and the SQL that selects it in a type that Spark has too."""
    name = f"c{place}"
    if kind in INTEGER_TYPES:
        return ColumnKind.INTEGER, f"{name}::BIGINT AS {name}"
    if kind == _SPARK_VECTOR:
        return ColumnKind.NUMBERS, f"{_DENSE.format(name)} AS {name}"
    if kind.count("[") == 1 and kind.endswith("]") and not kind.startswith(("STRUCT", "MAP")):
        entry = kind.partition("[")[0]
        if entry == "FLOAT":
            return ColumnKind.NUMBERS, f"{name}::VARCHAR[]::DOUBLE[] AS {name}"
        if entry in INTEGER_TYPES or entry.startswith((*FLOAT_TYPES, "BOOLEAN")):
            return ColumnKind.NUMBERS, f"{name}::{'DOUBLE' if entry.startswith(FLOAT_TYPES) else 'BIGINT'}[] AS {name}"
        return ColumnKind.TEXTS, f"{name}::VARCHAR[] AS {name}"
    if is_nested_type(kind):
        return ColumnKind.OTHER, f"NULL::VARCHAR AS {name}"
    if kind == "FLOAT":  # Through text, as `values.widened` does it.
        return ColumnKind.NUMBER, f"{name}::VARCHAR::DOUBLE AS {name}"
    if is_whole_decimal(kind):
        return ColumnKind.TEXT, f"{name}::VARCHAR AS {name}"
    if kind.startswith(FLOAT_TYPES):
        return ColumnKind.NUMBER, name
    if kind.startswith(("TIMESTAMP", "DATE")):
        return ColumnKind.MOMENT, f"{name}::VARCHAR AS {name}, epoch({name}) AS m{place}"
    return ColumnKind.TEXT, f"{name}::VARCHAR AS {name}"


def _of_memory(table: MemoryTable, database: Database) -> DatabaseTable:
    columns: dict[str, Array] = {"pos": np.arange(len(table))}
    kinds = []
    for place in range(len(table.names)):
        kind, columns[f"c{place}"] = _from_memory(table, place)
        if (seconds := table.iso_dates(place)) is not None:
            kind, columns[f"m{place}"] = ColumnKind.MOMENT, seconds
        kinds.append(kind)
    return DatabaseTable(table, Rows(database, database.upload(columns), is_numbered=True), kinds)


def _from_memory(table: MemoryTable, place: int) -> tuple[ColumnKind, Array]:
    if table.holds_vectors(place):
        return ColumnKind.OTHER, np.zeros(len(table), bool)
    cast = values.to_column(table.values(place), table.names[place])
    cells = values.to_vector(table.values(place), "")
    if isinstance(cast, Categories):
        return ColumnKind.WORDS, cast.texts()
    if cells.dtype.kind == "f":
        return ColumnKind.NUMBER, cast
    if np.can_cast(cells.dtype, np.int64):
        return ColumnKind.INTEGER, cells.astype(np.int64)
    # As text, which loses no digit of a long id.
    return ColumnKind.TEXT, values.spellings_of(cells.tolist()).texts()


def spark_table(frame: pyspark.sql.DataFrame, where: str, database: Spark) -> DatabaseTable:
    """The DataFrame is taken as it is, with its columns renamed."""
    from pyspark.sql import functions

    is_file = is_url(where)
    described = [_from_spark(place, field.dataType, is_file) for place, field in enumerate(frame.schema.fields)]
    renamed = frame.toDF(*(f"c{place}" for place in range(len(described))))
    chosen = [
        (functions.expr(each) if isinstance(each, str) else each).alias(name)
        for _, columns in described
        for name, each in columns.items()
    ]
    # Its one row shows which columns hold strings, as `labels_are_texts` asks.
    names = MemoryTable(where, [(name, ["" if kind == "string" else None]) for name, kind in frame.dtypes])
    # Files stay as they are. A DataFrame may be costly, or give other rows each time, so it is computed once.
    with stage(f"Reading {where.lower()}"):
        selected = renamed.select(chosen)
        rows = database.register(selected) if is_file else database.take(selected)
    made = DatabaseTable(names, Rows(database, rows, is_numbered=not is_file), [kind for kind, _ in described])
    made.spark_vectors = [place for place, field in enumerate(frame.schema.fields) if _is_vector(field.dataType)]
    # Spark's hash passes over a null, so the rows (null, 1) and (1, null) would have the same one.
    cells = ", ".join(f"c{place}, c{place} IS NULL" for place in range(len(described)))
    (total,) = made.rows.totals(f"CAST(sum(CAST(xxhash64({cells}) AS DECIMAL(38, 0))) AS VARCHAR)")
    made.sum_of_hashes = int(total or 0)
    return made


def _is_vector(kind: pyspark.sql.types.DataType) -> bool:
    return type(kind).__name__ == "VectorUDT"


def _from_spark(
    place: int, kind: pyspark.sql.types.DataType, is_file: bool
) -> tuple[ColumnKind, dict[str, str | pyspark.sql.Column]]:
    """The kind of a column of this Spark type, and the expressions that select it, by their new names."""
    from pyspark.sql import types

    name = f"c{place}"
    if isinstance(kind, types.IntegralType):
        return ColumnKind.INTEGER, {name: f"CAST({name} AS BIGINT)"}
    if isinstance(kind, types.FloatType):
        return ColumnKind.NUMBER, {name: f"CAST(CAST({name} AS STRING) AS DOUBLE)"}
    if isinstance(kind, types.DecimalType) and not kind.scale:
        return ColumnKind.TEXT, {name: f"CAST({name} AS STRING)"}
    if isinstance(kind, types.FractionalType):
        return ColumnKind.NUMBER, {name: name}
    if isinstance(kind, types.TimestampType):
        return ColumnKind.MOMENT, {name: f"CAST({name} AS STRING)", f"m{place}": f"unix_micros({name}) / 1e6"}
    if _is_vector(kind):
        from pyspark.ml.functions import vector_to_array
        from pyspark.sql.functions import col, when

        return ColumnKind.NUMBERS, {name: when(col(name).isNotNull(), vector_to_array(col(name)))}
    if isinstance(kind, types.ArrayType) and isinstance(entry := kind.elementType, types.AtomicType):
        if isinstance(entry, types.FloatType):
            return ColumnKind.NUMBERS, {name: f"CAST(CAST({name} AS ARRAY<STRING>) AS ARRAY<DOUBLE>)"}
        if isinstance(entry, types.NumericType | types.BooleanType):
            own = "DOUBLE" if isinstance(entry, types.FractionalType) else "BIGINT"
            return ColumnKind.NUMBERS, {name: f"CAST({name} AS ARRAY<{own}>)"}
        return ColumnKind.TEXTS, {name: f"CAST({name} AS ARRAY<STRING>)"}
    if isinstance(kind, types.BooleanType) and not is_file:
        # Every other data frame's groups are called True and False, and a file's true and false.
        return ColumnKind.TEXT, {name: f"initcap(CAST({name} AS STRING))"}
    if isinstance(kind, types.BinaryType):
        return ColumnKind.WORDS, {name: f"hex({name})"}
    if isinstance(kind, types.AtomicType | types.NullType):
        return ColumnKind.TEXT, {name: f"CAST({name} AS STRING)"}
    return ColumnKind.OTHER, {name: "CAST(NULL AS STRING)"}
