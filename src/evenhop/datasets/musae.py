"""Recipes for Rozemberczki, Allen and Sarkar's graphs: a node table, an edge list and each node's feature numbers."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from evenhop.graph import Graph
from evenhop.sources import Options, read_graph

_TWITCH_FEATURES = 3170
"""The languages share their feature numbers, though not every one uses the last."""


def twitch(nodes: Path, edges: Path, features: Path) -> Graph:
    # Two of the French streamers have two rows. A row ends in its id.
    rows = {line.rpartition(b",")[2]: line for line in nodes.read_bytes().splitlines()}
    with tempfile.TemporaryDirectory() as scratch:
        (once := Path(scratch, nodes.name)).write_bytes(b"\n".join(rows.values()))
        graph = _read(once, edges, features, _TWITCH_FEATURES, id_column="new_id", label_column="mature")
    return replace(graph, attributes={name: graph.attributes[name] for name in ("partner", "views", "days")})


def facebook_pages(nodes: Path, edges: Path, features: Path) -> Graph:
    return replace(_read(nodes, edges, features, id_column="id", label_column="page_type"), attributes={})


def _read(nodes: Path, edges: Path, features: Path, width: int = 0, **columns: str) -> Graph:
    graph = read_graph(None, Options.of({"nodes": nodes, "edges": edges, **columns}))
    features_of_id = json.loads(features.read_bytes())
    by_node = [sorted(set(features_of_id[str(node)])) for node in graph.ids]
    rows = np.repeat(np.arange(graph.nodes), [len(each) for each in by_node])
    numbers = np.concatenate(by_node).astype(int)
    shape = (graph.nodes, width or numbers.max() + 1)
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, numbers)), shape=shape)
    return replace(graph, features=matrix, feature_columns=(), outgoing=None)
