"""Recipes for the graphs whose edges have weights, times or two sides, or whose labels are numbers or sets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from evenhop.graph import Graph
from evenhop.sources import Options, read_graph


def crocodile(nodes: Path, edges: Path) -> Graph:
    graph = _read(None, nodes=nodes, edges=edges, label_column="target", task="number")
    assert isinstance(graph.target, np.ndarray)
    return replace(graph, target=np.log(graph.target))


def blogcatalog(path: Path) -> Graph:
    from scipy import io, sparse

    matrices = io.loadmat(path)
    graph = _read(sparse.triu(matrices["network"]), labels=sparse.csr_array(matrices["group"]), task="labels")
    return replace(graph, outgoing=None)


def movielens(users: Path, ratings: Path) -> Graph:
    ids, ages, genders, jobs = np.loadtxt(users, str, skiprows=1, usecols=range(4), unpack=True)
    nodes = {"id": ids.astype(int), "label": genders, "age": ages.astype(int), "occupation": jobs}
    rows = np.loadtxt(ratings, np.int64, skiprows=1, unpack=True)
    return _with_rated_edges(nodes, rows, bipartite=True)


def bitcoin_otc(path: Path) -> Graph:
    rows = np.loadtxt(path, np.int64, delimiter=",", unpack=True)
    return _with_rated_edges({"id": np.unique(rows[:2])}, rows, label_column="none")


def _with_rated_edges(nodes: dict[str, np.ndarray], rows: np.ndarray, **options: object) -> Graph:
    source, target, rating, seconds = rows
    edges = {"source": source, "target": target, "rating": rating, "time": seconds.astype("datetime64[s]")}
    return _read(None, nodes=nodes, edges=edges, weight_column="rating", time_column="time", **options)


def _read(given: object, **options: object) -> Graph:
    return read_graph(given, Options.of({"unlabelled": "none", **options}), any_task=True)
