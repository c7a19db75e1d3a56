"""A fraud team's graph, whose model misses most of the fraud among nodes with few neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import Categories, Graph


@dataclass(frozen=True)
class Queue:
    graph: Graph
    """With every label."""
    score: np.ndarray

    @classmethod
    def draw(cls, seed, nodes=20_000, rate=0.05, recalls=(0.36, 0.8), false_alarms=0.01):
        """`recalls` are those of the nodes with at most 2 neighbours, about a quarter, and of the others."""
        from scipy.special import expit, ndtri

        random = np.random.default_rng(seed)
        pull = random.lognormal(0, 0.7, nodes)
        ends = random.choice(nodes, (2, int(2.7 * nodes)), p=pull / pull.sum())
        is_fraud = random.random(nodes) < rate
        region = Categories(random.integers(2, size=nodes).astype(np.int32), ("north", "south"))
        labels = Categories(is_fraud.astype(np.int32), ("0", "1"))
        graph = Graph.from_edges(*ends, labels=labels, attributes={"region": region}, sensitive=("region",))
        recall = np.where(graph.degree() <= 2, *recalls)
        return cls(graph, expit(1.5 * (random.normal(size=nodes) + ndtri(np.where(is_fraud, recall, false_alarms)))))

    @property
    def truth(self):
        return self.graph.labels.codes

    @property
    def is_flagged(self):
        return self.score >= 0.5

    @property
    def scores(self):
        return np.column_stack([1 - self.score, self.score])

    def chances(self, of_unflagged):
        return np.where(self.is_flagged, 1, of_unflagged)

    def labelled(self, chances, seed=0, weighted=False):
        """The graph with each label kept at its own chance."""
        is_labelled = np.random.default_rng(seed).random(self.graph.nodes) < chances
        weights = np.divide(1, chances, out=np.full(self.graph.nodes, np.nan), where=is_labelled)
        return replace(self.graph.with_labels_of(is_labelled), sample_weights=weights if weighted else None)
