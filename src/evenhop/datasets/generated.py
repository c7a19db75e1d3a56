"""A generated graph with planted bias, for the demo and for benchmarks."""

from dataclasses import replace

import numpy as np

from evenhop.graph import TEST, TRAIN, VAL, Categories, Graph

_FEATURES = 16


def planted_bias(nodes: int = 30_000, edges: int = 150_000, seed: int = 0) -> Graph:
    """Applicants in a network, 40% of them suitable (`yes`) whatever their degree.

    Degree bias: the training labels are past decisions, which often turned down the suitable but poorly connected.
    Homophily bias: a fifth of the nodes, mostly in the south, link across classes, so their neighbours mislead.
    """
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 0.9, nodes)
    suitable = (random.random(nodes) < 0.4).astype(np.int8)
    south = random.random(nodes) < 0.3
    mixes = random.random(nodes) < np.where(south, 0.5, 0.07)

    # Each edge end joins its own class's queue or the common one, and is paired with the next in the queue.
    ends = np.repeat(np.arange(nodes, dtype=np.int32), random.multinomial(2 * edges, activity / activity.sum()))
    random.shuffle(ends)
    loyal = random.random(len(ends), np.float32) < np.where(mixes, 0.05, 0.6).astype(np.float32)[ends]
    ends = ends[np.argsort(np.where(loyal, suitable[ends], -1), kind="stable")]

    features = random.standard_normal((nodes, _FEATURES), np.float32)
    features[:, 0] += 2.5 * suitable
    features[:, 1] = np.log(activity)
    split = random.choice(np.array([TRAIN, VAL, TEST], np.int8), nodes, p=[0.4, 0.3, 0.3])
    overlooked = (split == TRAIN) & (random.random(nodes) < 0.9 * np.exp(-activity))
    graph = Graph.from_edges(
        ends[0::2],
        ends[1::2],
        labels=Categories((suitable * ~overlooked).astype(np.int32), ("no", "yes")),
        features=features,
        attributes={"region": Categories(south.astype(np.int32), ("north", "south"))},
        sensitive=("region",),
        split=split,
        name="demo",
    )
    return replace(graph, notes=(), outgoing=None)
