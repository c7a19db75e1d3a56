"""Block models in which each node's exact posterior is known, so that the best possible model is too."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from evenhop.graph import TEST, TRAIN, VAL, Array, Categories, Graph


@dataclass(frozen=True)
class Drawn:
    graph: Graph
    prior: Array
    own: Array
    neighbours: Array
    """These three are [node, class], and add up to the log-posterior."""
    is_member: Array
    """Of the group `b`."""

    @property
    def posterior(self) -> Array:
        return softmax(self.prior + self.own + self.neighbours, axis=1)


@dataclass(frozen=True)
class Blocks:
    """Each node has a feature for each class, and Poisson edges whose rate depends on both ends' classes."""

    shares: tuple[float, ...] = (0.5, 0.5)
    nodes: int = 6000
    degree: float = 6
    liking: float = 2.5
    """How many times likelier an edge is within a class than between two."""
    signal: float = 0.8
    """How far a node's own class moves its feature, in standard deviations."""
    tilt: float = 0
    """Added to the last class's prior log-odds in the group `b`."""
    members: float = 1 / 3
    knows_test_labels: bool = True
    """If not, the posterior is given only the neighbours' labels that a fix may read."""
    parts: tuple[float, float, float] | None = (0.25, 0.25, 0.5)

    def draw(self, random: np.random.Generator) -> Drawn:
        classes = len(self.shares)
        is_member = random.random(self.nodes) < self.members
        prior = np.log(self.shares) + self.tilt * np.outer(is_member, np.arange(classes) == classes - 1)
        labels = (prior + random.gumbel(size=prior.shape)).argmax(axis=1)
        features = self.signal * np.eye(classes)[labels] + random.normal(size=prior.shape)

        activity = random.lognormal(0, 0.8, self.nodes)
        rates = np.where(np.eye(classes, dtype=bool), self.liking, 1) / max(self.liking, 1)
        offered = self.nodes * self.degree / 2 / (np.array(self.shares) @ rates @ self.shares)
        ends = random.choice(self.nodes, (2, random.poisson(offered)), p=activity / activity.sum())
        sources, targets = ends[:, random.random(ends.shape[1]) < rates[labels[ends[0]], labels[ends[1]]]]
        split = self.parts and random.choice(np.array([TRAIN, VAL, TEST], np.int8), self.nodes, p=self.parts)
        is_known = np.full(self.nodes, self.knows_test_labels) | (split != TEST)
        around, others = np.zeros(prior.shape), np.append(targets, sources)
        np.add.at(around, (np.append(sources, targets), labels[others]), is_known[others])
        by_class = np.bincount(labels, activity * is_known)
        expected = 2 * offered * np.outer(activity, rates @ by_class) / activity.sum() ** 2

        graph = Graph.from_edges(
            sources,
            targets,
            labels=Categories(labels, tuple(map(str, range(classes)))),
            features=features.astype(np.float32),
            attributes={"group": Categories(is_member.astype(np.int32), ("a", "b"))},
            sensitive=("group",),
            split=split,
        )
        return Drawn(graph, prior, self.signal * features, around @ np.log(rates) - expected, is_member)
