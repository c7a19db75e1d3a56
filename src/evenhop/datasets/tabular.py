"""The benchmarks that come as a CSV file and an edge list."""

import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from evenhop.graph import Graph
from evenhop.sources import Options, read_graph


def _read(nodes: Path, edges: Path, label: str, sensitive: str, **own: object) -> Graph:
    usual = {"id_column": "none", "unlabelled": "none", "sensitive": sensitive, "categorical": sensitive}
    options = Options.of({"nodes": nodes, "edges": edges, "label_column": label, **usual, **own})
    return replace(read_graph(None, options), notes=())


def nba(nodes: Path, edges: Path) -> Graph:
    return _read(nodes, edges, "SALARY", "country", id_column="user_id", unlabelled=-1, drop="country")


def german(nodes: Path, edges: Path) -> Graph:
    return _read(nodes, edges, "GoodCustomer", "Gender", drop=("PurposeOfLoan", "OtherLoansAtStore"))


def credit(nodes: Path, edges: Path) -> Graph:
    return _read(nodes, edges, "NoDefaultNextMonth", "Age", drop="Single")


def bail(path: Path) -> Graph:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as scratch:
        nodes, edges = (Path(archive.extract(f"bail/{name}", scratch)) for name in ("bail.csv", "bail_edges.txt"))
        return _read(nodes, edges, "RECID", "WHITE", drop="TIME")


def lastfm(nodes: Path, edges: Path) -> Graph:
    return _without_features(nodes, edges, id_column="id", label_column="target")


def airports(nodes: Path, edges: Path) -> Graph:
    return _without_features(nodes, edges, id_column="node", label_column="label")


def _without_features(nodes: Path, edges: Path, **columns: str) -> Graph:
    graph = read_graph(None, Options.of({"nodes": nodes, "edges": edges, "unlabelled": "none", **columns}))
    return replace(graph, notes=(), outgoing=None)
