"""A graph small enough to check by hand, and a way to compare any graph with the lists that it was written from."""

import numpy as np
from samples import write_rows

import evenhop

IDS = list(range(1, 31))
LABELS = [(node - 1) // 2 % 2 for node in IDS]
EDGES = [(node, node % 30 + 1) for node in IDS] + [(node, node + 7) for node in range(1, 13)]
PREDICTED = [label if node % 5 else 1 - label for node, label in zip(IDS, LABELS, strict=True)]
ACCURACY = 0.8
FROM_ZERO = np.array(EDGES) - 1


def write_toy():
    write_rows("nodes.csv", [["id", "label"], *zip(IDS, LABELS, strict=True)])
    write_rows("edges.csv", [["source", "target"], *EDGES])
    write_rows("predictions.csv", [["id", "prediction"], *zip(IDS, PREDICTED, strict=True)])


def lines(rows, delimiter=" "):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def assert_is(graph, ids=IDS, labels=LABELS, edges=EDGES):
    names = [str(node) for node in graph.ids.tolist()]
    assert dict(zip(names, graph.labels.texts(), strict=True)) == {
        str(node): None if label is None else str(label) for node, label in zip(ids, labels, strict=True)
    }
    assert graph.nodes == len(ids)
    found = {frozenset((names[u], names[v])) for u, v in zip(*graph.edge_list(), strict=True)}
    assert found == {frozenset((str(u), str(v))) for u, v in edges if u != v}


def assert_is_from_zero(graph):
    assert_is(graph, range(30), LABELS, FROM_ZERO.tolist())


def load(**options):
    return evenhop.load(**{"nodes": "nodes.csv", "edges": "edges.csv", **options})
