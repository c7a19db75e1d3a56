"""Graphs and models whose true gaps are known."""

from dataclasses import dataclass, replace

import numpy as np

from evenhop.audits.audit import audit
from evenhop.audits.divisions import tests_of
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.reduce import hold
from evenhop.reduce.audited import Audited, select_classified
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.grouped import LazyProbes, probes_for
from evenhop.stats.testing import Outcome

GROUP = "attribute:group"
AUDITS_OF_A_GRAPH = 20
"""Drawing a graph and its probes costs more than an audit, so this many audits share them."""


def edgeless(labels: Array, classes: int, degree: Array, homophily: Array, group: Array | None = None) -> Graph:
    graph = Graph.from_edges(
        *np.empty((2, 0), int),
        labels=Categories(labels, tuple(map(str, range(classes)))),
        given_structure={"degree": degree, "homophily": homophily},
    )
    return graph if group is None else with_group(graph, group)


def without_edges(graph: Graph) -> Graph:
    return replace(graph, given_structure={"degree": graph.degree(), "homophily": graph.local_homophily()})


def with_group(graph: Graph, group: Array) -> Graph:
    return replace(graph, attributes={"group": Categories.from_numbers(group.astype(int))}, sensitive=("group",))


def with_labels(graph: Graph, labels: Array) -> Graph:
    return replace(graph, labels=Categories(labels, graph.classes))


@dataclass(frozen=True)
class Communities:
    """A block model with skewed degrees. One community is a graph with edges at random."""

    count: int
    nodes: int = 6000
    degree: int = 10
    between: float = 0.1
    """The share of edges that are drawn without regard to community."""
    uneven: bool = False

    def draw(self, random: np.random.Generator) -> tuple[Graph, Array]:
        """The graph, with two classes at random, and each node's community."""
        weights = random.lognormal(0, 0.7 if self.uneven else 0, self.count)
        sizes = 1 + random.multinomial(self.nodes - self.count, weights / weights.sum())
        community = np.repeat(np.arange(self.count), sizes)
        activity = random.lognormal(0, 0.7, self.nodes)
        sources = random.choice(self.nodes, self.nodes * self.degree // 2, p=activity / activity.sum())
        near = (sizes.cumsum() - sizes)[community[sources]] + random.integers(sizes[community[sources]])
        targets = np.where(random.random(len(near)) < self.between, random.integers(self.nodes, size=len(near)), near)
        labels = Categories(random.integers(2, size=self.nodes), ("0", "1"))
        return Graph.from_edges(sources, targets, labels=labels), community


def coin_for_each(community: Array, random: np.random.Generator) -> Array:
    """Flipped again until each side has a twentieth of the nodes."""
    while not 0.05 < (sides := (random.random(community.max() + 1) < 0.5)[community]).mean() < 0.95:
        pass
    return sides


def blind_predictions(labels: Array, classes: int, right: Array | float, random: np.random.Generator) -> Array:
    wrong = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < right, labels, wrong)


def as_predictions(graph: Graph, predicted: Array) -> Predictions:
    return Predictions(Categories(predicted.astype(np.int32), graph.classes))


def _selected(graph: Graph, predicted: Array, settings: AuditSettings) -> Audited:
    model = hold(graph, settings).model(as_predictions(graph, predicted))
    return select_classified(model, model.split, None)


def probes_of(graph: Graph, seed: int) -> LazyProbes:
    """As an audit of every test node would draw them."""
    return probes_for(_selected(graph, np.zeros(graph.nodes), AuditSettings(seed=seed)))


def cells_of(graph: Graph, predicted: Array, seed: int, probes: LazyProbes | None = None) -> ClassifierCells:
    """For figures that need only a part of the audit. Its intervals are for other graphs."""
    settings = AuditSettings(seed=seed, population="other-graphs")
    return ClassifierCells(_selected(graph, predicted, settings), probes=probes)


def failed_tests(graph: Graph, predicted: Array, seed: int) -> list[tuple[str, Outcome]]:
    """Each with its axis. The audit makes a finding of each."""
    tests = tests_of(ClassifierCells(_selected(graph, predicted, AuditSettings(seed=seed))), seed)
    return [(test.axis, test.outcome) for test in tests if test.outcome and test.outcome.failed]


def audited(graph: Graph, predicted: Array, seed: int, probes: LazyProbes | None = None) -> AuditFigures:
    return audit(graph, as_predictions(graph, predicted), AuditSettings(seed=seed), probes)
