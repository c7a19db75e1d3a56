"""The fairness benchmarks that come as a CSV file and an edge list."""

import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

from evenhop.graph import Graph
from evenhop.io.adjust import adjust, settle_labels
from evenhop.io.options import Reading
from evenhop.io.tables import read_tables


def _read(reading: Reading) -> Graph:
    reading = replace(reading, id_column=reading.id_column or "none", categorical=reading.sensitive)
    graph = adjust(read_tables(reading, with_outputs=False)[0], reading)
    return replace(settle_labels(graph, reading.unlabelled, (), vouched=True), notes=())


def nba(nodes: Path, edges: Path) -> Graph:
    columns = Reading(nodes=nodes, edges=edges, id_column="user_id", label_column="SALARY", unlabelled=-1)
    return _read(replace(columns, sensitive="country", drop="country"))


def german(nodes: Path, edges: Path) -> Graph:
    dropped = ("PurposeOfLoan", "OtherLoansAtStore")
    return _read(Reading(nodes=nodes, edges=edges, label_column="GoodCustomer", sensitive="Gender", drop=dropped))


def credit(nodes: Path, edges: Path) -> Graph:
    return _read(Reading(nodes=nodes, edges=edges, label_column="NoDefaultNextMonth", sensitive="Age", drop="Single"))


def bail(path: Path) -> Graph:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as scratch:
        nodes, edges = (archive.extract(f"bail/{name}", scratch) for name in ("bail.csv", "bail_edges.txt"))
        return _read(Reading(nodes=nodes, edges=edges, label_column="RECID", sensitive="WHITE", drop="TIME"))
