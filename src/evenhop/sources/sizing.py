"""About how much memory an audit of some files would take, from their sizes alone."""

import contextlib
import glob
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import duckdb

from evenhop.sources.foreign import is_path
from evenhop.sources.options import Options
from evenhop.sources.readers.folders import is_folder, table_in
from evenhop.sources.tables.parquet import is_parquet
from evenhop.sources.tables.parts import Part, find_parts
from evenhop.sources.tables.streams import is_gzipped, opened
from evenhop.support.errors import InputError

# Bytes of memory, as benchmarks/audit_speed.py and view_speed.py measure them.
_FOR_A_NODE = 250
_FOR_AN_EDGE = 35
_FOR_A_FURTHER_CELL = 40
"""An edge's type, weight or time, or its end among the things."""
_FOR_A_NODES_CELL = 12
_MOST_FOR_A_BYTE = 1000
"""The most bytes of memory that one byte of a file takes, as with the best packed Parquet."""
_SAMPLE_BYTES = 1 << 16
_GZIP_RATIO = 4


def bytes_needed(graph: object, options: Options, others: Iterable[object], enough: int) -> int:
    """The estimate, or 0 for files so small that they surely take less than `enough`.

    `others` are the predictions and any held-out edges.
    """
    nodes, edges = options.tables.nodes, options.tables.edges
    # Whatever is wrong with a file, reading it will say.
    with contextlib.suppress(InputError, OSError, duckdb.Error):
        if is_folder(graph):
            nodes = table_in(Path(graph), "nodes") if nodes is None else nodes
            edges = table_in(Path(graph), "edges") if edges is None else edges
        node_files, edge_files = _files(nodes), _files(edges)
        other_files = [_files(each) for each in others]
        size = sum(part.path.stat().st_size for part in chain(node_files, edge_files, *other_files))
        if _MOST_FOR_A_BYTE * size < enough:
            return 0
        columns = options.columns
        further = (columns.edge_type_column, columns.weight_column, columns.time_column, options.edges.bipartite)
        for_an_edge = _FOR_AN_EDGE + _FOR_A_FURTHER_CELL * sum(map(bool, further))
        return (
            _bytes(node_files, _FOR_A_NODE, _FOR_A_NODES_CELL)
            + _bytes(edge_files, for_an_edge, for_a_cell=0)
            + sum(_bytes(files, _FOR_AN_EDGE, _FOR_A_NODES_CELL) for files in other_files)
        )
    return 0


def _files(given: object) -> list[Part]:
    """The files of a table. A pipe is left out, since it can be read only once."""
    return [part for part in find_parts(Path(given), "") if part.path.is_file()] if is_path(given) else []


def _bytes(parts: list[Part], for_a_row: int, for_a_cell: int) -> int:
    """The memory for one table. Parquet says how many rows it has; text is judged by a sample from its start."""
    if parts and is_parquet(parts[0]):
        paths = [glob.escape(str(part.path)) for part in parts]  # DuckDB takes any path for a pattern.
        with duckdb.connect() as database:
            ((rows,),) = database.execute("SELECT sum(num_rows) FROM parquet_file_metadata(?)", [paths]).fetchall()
            width = len(database.read_parquet(paths[0]).columns)
        return int(rows) * (for_a_row + for_a_cell * width)
    needed = 0.0
    for part in parts:
        with opened(part.path) as stream:
            sample = stream.read(_SAMPLE_BYTES)
        size = part.path.stat().st_size * (_GZIP_RATIO if is_gzipped(part.path) else 1)
        cells = sum(sample.count(delimiter) for delimiter in (b",", b";", b"\t"))
        needed += size / max(len(sample), 1) * (for_a_row * sample.count(b"\n") + for_a_cell * cells)
    return int(needed)
