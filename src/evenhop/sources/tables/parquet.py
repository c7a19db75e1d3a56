"""Parquet, in one file or in parts, as one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from evenhop.sources.reading import Reading
from evenhop.sources.tables.connections import text_literal
from evenhop.sources.tables.pandas_index import PandasIndex, pandas_index
from evenhop.sources.tables.parts import Part, create_cells_view, different_columns, partition_names
from evenhop.sources.tables.sql import SqlTable, is_literal_path, read_errors, unreadable
from evenhop.sources.tables.streams import is_gzipped, plain_copy, starts_with, suffix_of
from evenhop.sources.tables.table import is_unnamed_index

if TYPE_CHECKING:
    import duckdb


@dataclass(frozen=True)
class _LikeParts:
    """Parts that follow each other, with the same columns and partition."""

    first: Part
    relation: str
    """The SQL that reads them all."""
    names: list[str]
    expressions: list[str]
    """The SQL for each of `names`."""
    index_names: list[str]


class ParquetTable(SqlTable):
    def _load(self) -> None:
        """`cells` is a view of the files, which each query reads."""


def is_parquet(part: Part) -> bool:
    """Whether a file is Parquet: by its name, or by its first bytes, since Hive gives its parts no ending."""
    suffix = suffix_of(part.path)
    return suffix in (".parquet", ".pq") or (suffix not in (".csv", ".tsv", ".txt") and starts_with(part.path, b"PAR1"))


def open_parquet(parts: Sequence[Part], where: str, reading: Reading) -> ParquetTable:
    database = reading.connect()
    faults: tuple[type[Exception], ...] = (*read_errors(), ValueError, KeyError)
    try:
        runs = _runs({_readable(part, reading): part for part in parts}, database)
    except faults as error:
        raise unreadable(where, error) from error
    # pandas stores an index without a name as a column in some parts and not in others.
    names = [name for name in runs[0].names if not is_unnamed_index(name) or all(name in run.names for run in runs)]
    partitions = partition_names(parts, names)
    selects = []
    for run in runs:
        if not all(map(is_unnamed_index, set(run.names).symmetric_difference(names))):
            raise different_columns(run.first, run.names, parts[0].where, names)
        expression_of = dict(zip(run.names, run.expressions, strict=True))
        own = [expression_of[name] for name in names]
        selects.append((run.relation, own + run.first.partition_values(partitions)))
    create_cells_view(database, selects)
    types = [kind for _, kind, *_ in database.execute("DESCRIBE cells").fetchall()]
    index = [names.index(name) for name in runs[0].index_names if name in names]
    table = ParquetTable(where, [*names, *partitions], types, database, index=index)
    table.partitions = tuple(range(len(names), len(table.names)))
    return table


def _readable(part: Part, reading: Reading) -> str:
    """A path that DuckDB takes as it is. Links are not followed, so that each part has its own."""
    path = part.path.absolute()
    if is_gzipped(path) or not is_literal_path(path):
        path = plain_copy(path, reading.scratch_path())
    return str(path)


def _runs(parts: Mapping[str, Part], database: "duckdb.DuckDBPyConnection") -> list[_LikeParts]:
    """One scan for each run of like parts: planning a scan costs more than reading a small file."""
    paths = list(parts)
    schemas: dict[str, list[object]] = {path: [] for path in paths}
    for path, *column in database.execute("FROM parquet_schema(?)", [paths]).fetchall():
        schemas[path].append(column)
    query = "SELECT file_name, value FROM parquet_kv_metadata(?) WHERE key = 'pandas'::BLOB"
    metadata = dict(database.execute(query, [paths]).fetchall())
    indexes = {path: pandas_index(metadata.get(path)) for path in paths}

    def kind(path: str) -> object:
        # An index in the metadata counts the rows of its own file.
        return path if indexes[path].ranges else (schemas[path], indexes[path], parts[path].partitions)

    runs = (list(run) for _, run in groupby(paths, kind))
    return [_describe(run, parts[run[0]], indexes[run[0]], database) for run in runs]


def _describe(paths: list[str], first: Part, index: PandasIndex, database: "duckdb.DuckDBPyConnection") -> _LikeParts:
    relation = f"read_parquet([{', '.join(map(text_literal, paths))}], hive_partitioning = false)"
    names = [name for name, *_ in database.execute(f"DESCRIBE FROM {relation}").fetchall()]
    run = _LikeParts(first, relation, names, [f"#{column + 1}" for column in range(len(names))], list(index.columns))
    for name, span in index.ranges.items():
        if name not in names and len(span) == database.execute(f"SELECT count(*) FROM {relation}").fetchall()[0][0]:
            run.names.append(name)
            run.index_names.append(name)
            run.expressions.append(f"{span.start} + {span.step} * file_row_number")
    return run
