"""Small graphs and files that the tests share."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from evenhop.graph import Categories, Graph
from evenhop.graph.splits import stratified_split


def without_provenance(document):
    """For results that must agree though their inputs or options were given in other ways."""
    return {key: value for key, value in document.items() if key != "provenance"}


def graph_of(edges, labels, **fields):
    labels = np.array(labels, np.int32)
    names = tuple(map(str, range(labels.max() + 1)))
    return Graph.from_edges(*np.array(edges, int).reshape(-1, 2).T, labels=Categories(labels, names), **fields)


def learnable(nodes=240, classes=3, groups=2, seed=0, isolated=0, missing=0.0, features=8):
    """Features and neighbours both tell the class. The attribute `g` is random."""
    random = np.random.default_rng(seed)
    labels = np.arange(nodes) % classes
    activity = random.lognormal(0, 0.8, nodes) * (np.arange(nodes) >= isolated)
    pairs = random.choice(nodes, (12 * nodes, 2), p=activity / activity.sum())
    pairs = pairs[(labels[pairs[:, 0]] == labels[pairs[:, 1]]) | (random.random(len(pairs)) < 0.12)]
    x = random.normal(size=(nodes, features)).astype(np.float32)
    x[np.arange(nodes), labels] += 2
    group = np.where(random.random(nodes) < missing, -1, random.integers(groups, size=nodes))
    attributes = {"g": Categories(group, tuple("abcdef"[:groups]))}
    graph = graph_of(pairs, labels, features=x, attributes=attributes, sensitive=("g",))
    return replace(graph, split=stratified_split(labels, seed), notes=())


def scores_for(graph, seed=0, signal=1.5):
    """Probabilities from a model that leans towards class 0 at low degrees."""
    logits = np.random.default_rng(seed).normal(size=(graph.nodes, len(graph.classes)))
    logits[np.arange(graph.nodes), graph.labels.codes] += signal
    logits[:, 0] += 1.5 * (graph.degree() <= np.median(graph.degree()))
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


@st.composite
def graphs(draw, most=40):
    """Random, star and complete graphs, with one to four classes, and unlabelled and isolated nodes."""
    nodes, classes = draw(st.integers(3, most)), draw(st.integers(1, 4))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    density = draw(st.sampled_from([0.05, 0.15, 0.4, 1, "star"]))
    linked = (
        np.arange(nodes)[:, None] * np.ones(nodes) == 0
        if density == "star"
        else random.random((nodes, nodes)) < density
    )
    linked[0, 1] = True
    labels = random.integers(classes, size=nodes)
    labels[2:][random.random(nodes - 2) < draw(st.sampled_from([0, 0.3]))] = -1
    return graph_of(np.argwhere(np.triu(linked, 1)), labels)


def write_rows(path, rows, **dialect):
    with Path(path).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return path


def read_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def tables(ids=None, classes=("no", "yes"), nodes=120):
    """The rows of a node table, an edge list and a prediction file, each with its header."""
    graph = learnable(nodes, classes=len(classes))
    ids, scores = ids or [f"n{i}" for i in range(nodes)], scores_for(graph).round(4)
    splits, regions = np.array(["train", "val", "test"])[np.arange(nodes) // 2 % 3], graph.attributes["g"].texts()
    node_rows = [
        [ids[i], classes[graph.labels.codes[i]], splits[i], regions[i], f"{graph.features[i, 0]:.3f}"]
        for i in range(nodes)
    ]
    return (
        [["id", "label", "split", "region", "amount"], *node_rows],
        [["source", "target"], *([ids[u], ids[v]] for u, v in zip(*graph.edge_list(), strict=True))],
        [["id", "prediction", *(f"score_{name}" for name in classes)]]
        + [[ids[i], classes[scores[i].argmax()], *map(str, scores[i])] for i in range(nodes)],
    )


def write_tables(rows=None, **dialect):
    for name, table in zip(("nodes", "edges", "predictions"), rows or tables(), strict=True):
        write_rows(f"{name}.csv", table, **dialect)


FILES = "--nodes nodes.csv --edges edges.csv"
AUDIT = f"audit {FILES} --predictions predictions.csv --min-count 3 --json"


def rate(holder, name):
    """The value of one measure, in an audit's document or in one of its groups."""
    figure = holder["overall" if "overall" in holder else "measures"][name]
    return None if figure is None else figure["value"]


def figures(audit):
    """An audit's numbers, without what depends on how the input was spelt, or on its having scores."""
    return {
        "graph": {key: value for key, value in audit["graph"].items() if key != "name"},
        "accuracy": rate(audit, "accuracy"),
        "audited": audit["audited"],
        "axes": [
            (
                sorted((g["nodes"], rate(g, "accuracy") or 0) for g in axis["groups"]),
                {k: v and round(v["value"], 12) for k, v in axis["gaps"].items() if "auc" not in k},
            )
            for axis in audit["axes"].values()
        ],
    }


def words(result):
    return " ".join(str(result).split())
