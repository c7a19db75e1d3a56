"""One reader for each kind of thing that a user can bring as a graph. Each gives a `Source`.

To add one, write a function that recognises the input and one that reads it, and list them in `READERS`.
`arrays.py` and `hetero.py` are no readers themselves: they serve the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evenhop.sources.foreign import is_frame
from evenhop.sources.readers import archives, folders, graphs, matrices, networks, pyg, tables
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.support.errors import InputError
from evenhop.support.options import GraphOptions


@dataclass(frozen=True)
class Reader:
    recognises: Callable[[object], bool]
    read: Callable[[Any, Reading], Source]
    """It is given only what `recognises` accepts."""
    takes: tuple[str, ...] = ()
    """Which of `nodes` and `edges` may be given with it."""


READERS = (
    Reader(tables.is_absent, tables.read_tables, takes=("nodes", "edges")),
    Reader(folders.is_folder, folders.read_folder, takes=("nodes", "edges")),
    Reader(graphs.is_catalogued, graphs.read_catalogued),
    Reader(graphs.is_graph, graphs.read_loaded),
    Reader(pyg.is_pyg, pyg.read_pyg),
    Reader(networks.is_networkx, networks.read_networkx),
    Reader(networks.is_graph_file, networks.read_graph_file),
    Reader(matrices.is_matrix_file, matrices.read_matrix_file),
    Reader(archives.is_archive, archives.read_archive),
    Reader(archives.is_dictionary, archives.read_dictionary),
    Reader(is_frame, tables.read_edge_frame, takes=("nodes",)),
    Reader(matrices.is_matrix, matrices.read_matrix),
)
"""The first that recognises a thing reads it. Other libraries' objects are known by shape, so none is imported."""


def reader_of(given: object) -> Reader | None:
    return next((reader for reader in READERS if reader.recognises(given)), None)


def open_source(given: object, reading: Reading) -> Source[Any]:
    """Its tables are of the kind that the reading makes."""
    reader = reader_of(given)
    tables_given = {name for name in ("nodes", "edges") if getattr(reading.options.tables, name) is not None}
    if tables_given.difference(reader.takes if reader else ()):
        raise InputError(
            f"Give either a {GraphOptions.graph}, or {GraphOptions.nodes} and {GraphOptions.edges}, not both."
        )
    if reader is None:
        raise InputError(
            f"{given} is not a graph folder, or an .npz, .gml, .graphml or .mtx file. For tables, use "
            f"{GraphOptions.nodes} and {GraphOptions.edges}."
        )
    return reader.read(given, reading)
