"""A generated graph with planted bias, for the demo and for benchmarks."""

from dataclasses import replace

import numpy as np

from evenhop.graph import Categories, Graph

CLASSES = ("art", "news", "sport")
_FEATURES = 16


def planted_bias(nodes: int = 12_000, edges: int = 60_000, seed: int = 0) -> Graph:
    """Three topics, weak features, and a model's temptation to lean on neighbours.

    Degrees are skewed, and a node with few neighbours has little to average. A fifth of the nodes, mostly in
    the south, link across topics. Well-linked nodes are more often news, which a model learns to overdo.
    """
    random = np.random.default_rng(seed)
    activity = random.lognormal(0, 0.9, nodes)
    labels = np.where(random.random(nodes) < 0.2 * np.tanh(activity / 2), 1, random.integers(3, size=nodes))
    south = random.random(nodes) < 0.3
    mixes = random.random(nodes) < np.where(south, 0.5, 0.07)

    # Each edge end joins its own topic's queue or the common one, and is paired with the next in the queue.
    ends = np.repeat(np.arange(nodes, dtype=np.int32), random.multinomial(2 * edges, activity / activity.sum()))
    random.shuffle(ends)
    loyal = random.random(len(ends), np.float32) < np.where(mixes, 0.05, 0.7).astype(np.float32)[ends]
    ends = ends[np.argsort(np.where(loyal, labels.astype(np.int8)[ends], -1), kind="stable")]

    features = random.standard_normal((nodes, _FEATURES), np.float32)
    features[np.arange(nodes), labels] += 1.0
    graph = Graph.from_edges(
        ends[0::2],
        ends[1::2],
        labels=Categories(labels.astype(np.int32), CLASSES),
        features=features,
        attributes={"region": Categories(south.astype(np.int32), ("north", "south"))},
        sensitive=("region",),
        name="demo",
    )
    return replace(graph, notes=(), outgoing=None)
