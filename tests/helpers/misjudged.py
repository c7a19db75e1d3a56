"""Graphs with a model that misjudges some nodes, for the fixes to mend."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from samples import graph_of
from scipy.special import expit, logit

from evenhop.graph import TEST, VAL, Categories
from evenhop.graph.splits import stratified_split


@cache
def misled(nodes=2400, seed=0):
    """A fifth of the nodes link to the other class, and the model listens only to neighbours."""
    random, labels = np.random.default_rng(seed), np.arange(nodes) % 2
    seeks = np.where(random.random(nodes) < 0.2, 1 - labels, labels)
    sources = random.choice(nodes, 3 * nodes, p=(activity := random.lognormal(0, 1, nodes)) / activity.sum())
    loyal = [np.flatnonzero((labels == code) & (seeks == code)) for code in (0, 1)]
    targets = np.where(seeks[sources] == 0, *(random.choice(each, len(sources)) for each in loyal))
    features = random.normal(size=(nodes, 4)).astype(np.float32)
    features[:, 0] += 2.5 * labels
    graph = graph_of(np.column_stack([sources, targets]), labels, features=features)
    chance = expit(2 * (graph.adjacency @ (features[:, 0] - 1.25)) / graph.degree().clip(min=1))
    return replace(graph, split=stratified_split(labels, seed), notes=()), np.column_stack([1 - chance, chance])


@cache
def skewed(nodes=12_000, rate=0.04):
    """True chances of a rare class, less 2.5 in log-odds in the south."""
    random = np.random.default_rng(1)
    south, odds = random.random(nodes) < 0.4, random.normal(logit(rate) - 2, 2.2, nodes)
    labels = random.random(nodes) < expit(odds)
    region = {"region": Categories(south.astype(np.int32), ("north", "south"))}
    graph = graph_of(random.integers(nodes, size=(3 * nodes, 2)), labels, attributes=region, sensitive=("region",))
    return replace(graph, split=random.choice([VAL, TEST], nodes).astype(np.int8), notes=()), expit(odds - 2.5 * south)


def two_worlds(test_homophily, seed=0, nodes=2400):
    """Known nodes link to their like. Test nodes link to known ones, and the model sees only a feature."""
    random = np.random.default_rng(seed)
    label, split = random.integers(2, size=nodes), np.array(["train", "val", "test"])[np.arange(nodes) % 3]
    known = [np.flatnonzero((split != "test") & (label == each)) for each in (0, 1)]
    sources = np.repeat(np.arange(nodes), 6)
    is_alike = random.random(len(sources)) < np.where(split[sources] == "test", test_homophily, 0.95)
    targets = [random.choice(known[each]) for each in np.where(is_alike, label[sources], 1 - label[sources])]
    feature = 2 * label - 1 + random.normal(size=nodes)
    return {
        "nodes": pd.DataFrame({"label": label, "split": split, "x": feature}),
        "edges": pd.DataFrame({"source": sources, "target": targets}),
        "predictions": np.c_[expit(-2 * feature), expit(2 * feature)],
    }


def with_labels(graph, codes):
    return replace(graph, labels=Categories(codes.astype(np.int32), graph.classes))


def caught(graph, decisions):
    return int(((decisions == 1) & (graph.labels.codes == 1))[graph.split == TEST].sum())
