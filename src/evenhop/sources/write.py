"""Writing columns, splits and graphs. The files are meant to be joined again, so ids and names read back exactly."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from evenhop.graph import SPLIT_NAMES, Array, Categories, Column, Graph
from evenhop.sources.options import SAMPLE_WEIGHT
from evenhop.sources.sidecar import write_sidecar
from evenhop.sources.tables.connections import connect
from evenhop.sources.tables.formulas import with_guard
from evenhop.support.files import atomic

ROWS_AT_ONCE = 1 << 16
_PARQUET_MEMORY_LIMIT = "250MB"


def write_csv(path: Path, columns: Mapping[str, Column]) -> None:
    write_csv_parts(path, list(columns), in_parts(columns), quotes_all=needs_quotes(columns))


def write_csv_parts(path: Path, names: Sequence[str], parts: Iterable[list[Column]], *, quotes_all: bool) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerow(map(with_guard, names))
        writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
        for part in parts:
            writer.writerows(zip(*map(_cells, part), strict=True))


def write_parquet_parts(path: Path, names: Sequence[str], parts: Iterable[list[Column]]) -> None:
    """Categories are written as text. No name or value is ever part of a query."""
    import duckdb

    with atomic(path) as scratch, TemporaryDirectory(prefix="evenhop-") as folder, connect(Path(folder)) as database:
        database.execute(f"SET memory_limit = '{_PARQUET_MEMORY_LIMIT}'")
        for number, part in enumerate(parts):
            plain = {f"c{place}": _plain(column) for place, column in enumerate(part)}
            chosen = (f"{name}::VARCHAR AS {name}" if each.dtype == object else name for name, each in plain.items())
            database.register("part", plain)
            start = "INSERT INTO whole" if number else "CREATE TABLE whole AS"
            database.execute(f"{start} SELECT {', '.join(chosen)} FROM part")
        named = (duckdb.ColumnExpression(f"c{place}").alias(name) for place, name in enumerate(names))
        database.table("whole").select(*named).write_parquet(str(scratch.resolve()))


def _plain(column: Column) -> Array:
    values = column.texts() if isinstance(column, Categories) else column
    return values.astype(object) if values.dtype.kind == "U" else values


def in_parts(columns: Mapping[str, Column]) -> Iterator[list[Column]]:
    """The columns, some rows at a time."""
    length = len(next(iter(columns.values())))
    for start in range(0, max(length, 1), ROWS_AT_ONCE):
        yield [column[np.arange(start, min(start + ROWS_AT_ONCE, length))] for column in columns.values()]


def needs_quotes(columns: Mapping[str, Column]) -> bool:
    """Unquoted, a row that starts with the id "# 7" would read back as a comment, and one with "id" as the header."""
    name, ids = next(iter(columns.items()))
    if isinstance(ids, Categories) or ids.dtype.kind != "O":
        return False
    return any(text.startswith("#") or text == name for text in map(str, ids))


def _cells(column: Column) -> list[object]:
    """The values as a CSV file has them: `3` for 3.0, and nothing for NaN."""
    if isinstance(column, Categories):
        column = Categories(column.codes, tuple(map(with_guard, column.names))).texts()
    elif column.dtype.kind in "OU":
        return [with_guard(cell) if isinstance(cell, str) else cell for cell in column.tolist()]
    elif column.dtype.kind == "f":
        whole = np.isfinite(column) & (np.abs(column) < 2**53) & (column == np.floor(column))
        cells = column.astype(object)
        cells[whole] = column[whole].astype(np.int64)
        cells[np.isnan(column)] = None
        column = cells
    return list(column.tolist())


def _split_column(split: Array | None) -> dict[str, Column]:
    return {} if split is None else {"split": Categories(split, SPLIT_NAMES)}


def write_split(path: Path, ids: Array, split: Array) -> None:
    write_csv(path, {"id": ids, **_split_column(split)})


def write_graph(folder: Path, graph: Graph) -> None:
    """Write a graph folder, which `readers.folders` reads back."""
    graph.require_edges("Writing a graph")
    sources, targets = graph.edge_list()
    write_csv(folder / "edges.csv", {"source": graph.ids[sources], "target": graph.ids[targets]})
    if graph.features is None:
        (folder / "features.npz").unlink(missing_ok=True)
    else:
        with atomic(folder / "features.npz") as scratch, scratch.open("wb") as stream:
            sparse.save_npz(stream, sparse.csr_array(graph.features))
    roles: dict[str, Column] = {"id": graph.ids, "label": graph.labels, **_split_column(graph.split)}
    weights = None
    if graph.sample_weights is not None:
        weights = graph.sample_weight_column or SAMPLE_WEIGHT
        roles[weights] = graph.sample_weights
    write_sidecar(folder, graph, weights)
    others = {name: column for name, column in graph.attributes.items() if name not in roles}
    write_csv(folder / "nodes.csv", roles | others)
