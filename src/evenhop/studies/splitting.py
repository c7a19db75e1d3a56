"""From a graph to what a trial trains and is tested on: split, rewired, and with its test nodes hidden."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhop.datasets.catalog import standard_split
from evenhop.graph import TEST, TRAIN, Graph
from evenhop.methods.fitting import with_split
from evenhop.records.document import Document
from evenhop.shift.goals import goal_histogram
from evenhop.shift.rewiring import rewire
from evenhop.shift.splits import shifted_split
from evenhop.shift.unseen import as_test_graph, split_by_time, times_of_nodes, without_test_nodes
from evenhop.studies.jobs import graph_key
from evenhop.studies.spec import RewiringSpec, SplitSpec
from evenhop.support.errors import InputError


class SplitGraph(NamedTuple):
    graph: Graph
    """What a method trains on."""
    key: str
    tested: Graph | None
    """The graph with the test nodes, where that is another."""


class Splitter:
    """Of one graph and one rewiring. Each split is made once."""

    def __init__(self, original: Graph, rewiring: RewiringSpec | None) -> None:
        self.original, self.rewiring = original, rewiring
        self.accounts: list[Document] = []
        """One for each time that it was rewired."""
        self._made: dict[tuple[str, int, int], SplitGraph] = {}
        self._whole = self._rewired(original) if rewiring and rewiring.labels == "all" else original

    def split(self, spec: SplitSpec, seed: int, other: Graph | None) -> SplitGraph:
        """`other` is the graph that `test_on` names."""
        identity = (spec.label, seed, id(other))
        if identity not in self._made:
            self._made[identity] = self._split(spec, seed, other)
        return self._made[identity]

    def _split(self, spec: SplitSpec, seed: int, other: Graph | None) -> SplitGraph:
        graph, tested = self._whole, None
        times = None if spec.time is None else times_of_nodes(self.original, spec.time)
        if times is not None:
            graph = replace(graph, split=split_by_time(graph, times))
        elif spec.gamma is not None:
            codes, _ = shifted_split(graph, spec.gamma, by=spec.by, bins=spec.bins, scaled=spec.scaled, seed=seed)
            graph = replace(graph, split=codes)
        elif spec.kind == "standard":
            graph = replace(graph, split=standard_split(self.original.benchmark or self.original.name, seed))
        else:
            graph = with_split(replace(graph, split=None) if spec.kind == "random" else graph, seed)
        if spec.hides_test_nodes:
            graph, tested = without_test_nodes(graph, times), graph
        if other is not None:
            if graph_key(other) == graph_key(replace(self.original, validation_as_input=True)):
                raise InputError(f"`test_on` names {other.name} itself, whose training nodes would then be tested.")
            tested = as_test_graph(other, graph)
        if not np.any((tested or graph).split == TEST):
            raise InputError(f"A split of {self.original.name} has no test nodes.")
        if self.rewiring and self.rewiring.labels == "training":
            # Validation labels are hidden too: given away by their edges, they would choose whatever reads those best.
            graph = replace(self._rewired(graph.with_labels_of(np.asarray(graph.split == TRAIN))), labels=graph.labels)
        return SplitGraph(graph, graph_key(graph), tested)

    def _rewired(self, graph: Graph) -> Graph:
        assert self.rewiring is not None
        goal = goal_histogram(self.rewiring.beta, self.rewiring.histogram, self.rewiring.bins)
        graph, account = rewire(graph, goal, self.rewiring.mode, self.rewiring.seed)
        self.accounts.append(account | {"reads_test_labels": self.rewiring.labels == "all"})
        return graph
