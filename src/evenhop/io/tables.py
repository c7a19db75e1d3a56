"""A graph from a node table and an edge list, given apart or as a folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from evenhop.graph import NO_SPLIT, Array, Categories, Column, Graph
from evenhop.graph.columns import as_categories
from evenhop.io.edges import read_edges
from evenhop.io.ids import IdIndex
from evenhop.io.nodes import Nodes, read_nodes
from evenhop.io.npz import read_features
from evenhop.io.options import Reading
from evenhop.io.outputs import Outputs
from evenhop.support.errors import InputError, listing
from evenhop.support.files import read_versioned_json
from evenhop.support.progress import say

GRAPH_FORMAT = 1
_WORTH_REPORTING = 1_000_000


def read_folder(folder: Path, reading: Reading, with_outputs: bool) -> tuple[Graph, Outputs | None, bool]:
    """The graph, any outputs in its node table, and whether the folder vouches for its labels."""
    nodes, edges = (_only_file(folder, stem) for stem in ("nodes", "edges"))
    if reading.nodes is None and nodes is None:
        raise InputError(f"{folder} has no node table. A graph folder holds nodes.* and edges.*, such as nodes.csv.")
    reading = replace(
        reading,
        nodes=nodes if reading.nodes is None else reading.nodes,
        edges=edges if reading.edges is None else reading.edges,
    )
    described = (folder / "graph.json").exists()
    about = read_versioned_json(folder / "graph.json", "graph", GRAPH_FORMAT) if described else {}
    graph, outputs = read_tables(reading, with_outputs)
    graph = replace(graph, name=folder.resolve().name)
    if (folder / "features.npz").exists():
        graph = replace(graph, features=read_features(folder / "features.npz"), feature_columns=())
    if not described:
        return graph, outputs, False

    def present(key: str) -> tuple[str, ...]:
        return tuple(name for name in about.get(key, ()) if name in graph.attributes)

    categorical = {name: as_categories(graph.attributes[name]) for name in present("categorical")}
    graph = replace(
        graph,
        attributes={**graph.attributes, **categorical},
        feature_columns=tuple(name for name in graph.feature_columns if name not in present("not_features")),
        sensitive=present("sensitive"),
        benchmark=about.get("benchmark"),
        outgoing=None,
    )
    return graph, outputs, True


def _only_file(folder: Path, stem: str) -> Path | None:
    found = sorted(file for file in folder.iterdir() if file.name.lower().startswith(f"{stem}.") and file.is_file())
    if len(found) > 1:
        raise InputError(f"{folder} holds {listing(file.name for file in found)}. Choose one with --{stem}.")
    return found[0] if found else None


def read_tables(reading: Reading, with_outputs: bool) -> tuple[Graph, Outputs | None]:
    nodes = read_nodes(reading.nodes, reading, with_outputs)
    name = Path(reading.nodes).name if isinstance(reading.nodes, str | Path) else "graph"
    ready, ids, notes = None, nodes.ids, nodes.notes
    if reading.edges is None:
        ready = _ready_structure(nodes, name)
        sources = targets = np.empty(0, np.int32)
        notes += (f"No edges were given: structure comes from the node table's {' and '.join(ready)}.",)
    else:
        large = len(ids) >= _WORTH_REPORTING
        if large:
            say(f"Read {len(ids):,} nodes; reading the edges")
        edges = read_edges(reading.edges, IdIndex(ids), reading)
        sources, targets, notes = edges.sources, edges.targets, notes + edges.notes
        if len(edges.added_ids):
            ids = np.concatenate([ids.astype(str).astype(object), edges.added_ids])
        if large:
            say(f"Read {len(sources):,} edges; merging directions and repeats")

    def padded(column: Column) -> Column:
        if isinstance(column, Categories):
            return Categories(_pad(column.codes, len(ids), -1), column.names)
        return _pad(column, len(ids), np.nan)

    graph = Graph.from_edges(
        sources,
        targets,
        ids=ids,
        labels=as_categories(padded(nodes.labels)),
        attributes={name: padded(column) for name, column in nodes.attributes.items()},
        feature_columns=tuple(name for name in nodes.attributes if name.casefold() != "homophily"),
        split=None if nodes.split is None else _pad(nodes.split, len(ids), NO_SPLIT),
        name=name,
        notes=notes,
        ready=ready,
    )
    return graph, nodes.outputs


def _pad(values: Array, size: int, missing: float) -> Array:
    return values if len(values) == size else np.pad(values, (0, size - len(values)), constant_values=missing)


def _ready_structure(nodes: Nodes, where: str) -> dict[str, Array]:
    ready = {}
    columns = {name.casefold(): column for name, column in nodes.attributes.items()}
    for name, largest, meaning in (("degree", 2.0**62, "numbers from 0 up"), ("homophily", 1, "shares from 0 to 1")):
        if (column := columns.get(name)) is not None:
            if isinstance(column, Categories) or ((column < 0) | (column > largest)).any():
                raise InputError(f"The column {name!r} of {where} must hold {meaning}.")
            ready[name] = column
    if "degree" not in ready:
        raise InputError(f"Give the edges with --edges, or columns `degree` and `homophily` in {where}.")
    return ready
