"""The edge rows that count, with their kinds, weights and times, and the structure that they give each node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from evenhop.graph import structure
from evenhop.graph.adjacency import SimpleEdges, simplify
from evenhop.graph.columns import Array, Categories
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.rounding import without_noise
from evenhop.support.errors import InputError
from evenhop.support.options import GroupingOptions

SECONDS_IN_A_DAY = 86_400


@dataclass(frozen=True, eq=False, kw_only=True)
class EdgeView:
    """The edge table, row by row, with repeats and self-loops.

    An edge's *end* is a number. One below `nodes` is a node's row. Those from there on are *things*, such as devices or
    items, which are not audited. `sources`, `targets`, `kinds`, `weights` and `times` are each [edge row].
    """

    nodes: int
    sources: Array
    targets: Array
    directed: bool = True
    things: Array | None = None
    """[thing]: their ids."""
    kinds: Categories | None = None
    weights: Array | None = None
    times: Array | None = None
    is_dated: bool = False
    """Whether times are known to be seconds since 1970."""
    as_of: Array | float | None = None
    """When the nodes were scored: one time, or [node]. A node whose time is NaN has no known structure."""
    label_times: Array | None = None
    """[node]: when its label became known, if that was given. Read it through `Graph.label_times`."""
    column_names: Mapping[str, str] = field(default_factory=dict)
    """Where the kinds, weights and times came from, by their options' keywords."""
    with_unseen: EdgeView | None = None
    """Where nodes have own times: with the rows too that came after both their ends' times. Later nodes see those."""
    choice: EdgeChoice | None = None
    """How these rows were chosen. None where all count."""
    counts_later_nodes: bool = True
    """Where nodes have own times: whether local homophily counts the labels of those that were scored later."""

    @property
    def has_own_times(self) -> bool:
        return not isinstance(self.as_of, float | None)

    @property
    def is_one_graph(self) -> bool:
        """Whether it is a graph among the nodes that all of them see alike, as training and rewiring need."""
        return self.things is None and not self.has_own_times

    @property
    def ends(self) -> int:
        """The number of nodes and things."""
        return self.nodes + (0 if self.things is None else len(self.things))

    def where(self, rows: Array) -> Self:
        """With only these edge rows."""
        return replace(
            self,
            sources=self.sources[rows],
            targets=self.targets[rows],
            kinds=None if self.kinds is None else self.kinds[rows],
            weights=None if self.weights is None else self.weights[rows],
            times=None if self.times is None else self.times[rows],
        )

    @cached_property
    def by_kind(self) -> dict[str, Self]:
        """A view of each kind's edges. It is empty for a single kind, which would only repeat the whole."""
        if self.kinds is None or len(self.kinds.names) < 2:
            return {}
        return {name: self.where(self.kinds.codes == code) for code, name in enumerate(self.kinds.names)}

    def is_seen_by(self, ends: Array) -> Array:
        """For each row, whether the given end of it is a node that had the edge when it was scored."""
        is_seen = ends < self.nodes
        if not isinstance(self.as_of, float | None):
            is_seen &= self.times < self.as_of[np.minimum(ends, self.nodes - 1)]
        return is_seen

    @cached_property
    def whole(self) -> SimpleEdges:
        """The simple graph over nodes and things, of the edges that either end sees."""
        seen = self.is_seen_by(self.sources) | self.is_seen_by(self.targets) if self.has_own_times else slice(None)
        return simplify(self.sources[seen], self.targets[seen], self.ends)

    def _oriented(self, direction: str) -> list[tuple[Array, Array, Array]]:
        """The rows read forwards, backwards or both ways. Each way is (own end, other end, whether the row counts).

        A row counts if its own end is a node that had the edge when it was scored, and it is no self-loop.
        """
        require_directions(direction, self.directed)
        require_inward_edges(direction, len(self.targets) > 0 and self.targets.min() >= self.nodes)
        outward, inward = (self.sources, self.targets), (self.targets, self.sources)
        ways = {"out": [outward], "in": [inward], "both": [outward, inward]}[direction]
        return [(own, other, self.is_seen_by(own) & (own != other)) for own, other in ways]

    def _linked(self, direction: str) -> sparse.csr_array:
        """[node, node or thing]: the neighbours that each node has in this direction."""
        pairs = np.hstack([(own[seen], other[seen]) for own, other, seen in self._oriented(direction)])
        return sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(self.nodes, self.ends))

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """[node, node or thing]: the neighbours that each node had when it was scored."""
        return self._linked("both") if self.has_own_times else self.whole.adjacency[: self.nodes]

    def without_later_nodes(self) -> Self:
        view = replace(self, counts_later_nodes=False)
        vars(view)["whole"] = self.whole  # It is slow to make, and stays the same.
        return view

    @property
    def compared_neighbours(self) -> sparse.csr_array:
        """The `neighbours` whose labels count in local homophily."""
        if self.counts_later_nodes or not isinstance(self.as_of, np.ndarray):
            return self.neighbours
        linked, times = self.neighbours.copy(), np.append(self.as_of, np.full(self.ends - self.nodes, np.nan))
        linked.data = ~(times[linked.indices] > np.repeat(self.as_of, np.diff(linked.indptr)))
        linked.eliminate_zeros()
        return linked

    def degree(self, hops: int = 1, direction: str = "both") -> Array:
        if hops == 1:
            linked = self.neighbours if direction == "both" else self._linked(direction)
            return self._where_known(np.diff(linked.indptr).astype(np.int64))
        require_walks(direction, has_own_times=self.has_own_times)
        return structure.walk_counts(self.whole.adjacency, hops)[: self.nodes]

    def strength(self, direction: str = "both") -> Array:
        strength = without_noise(self._weights_of_nodes(direction))
        return self._where_known(strength)

    def _weights_of_nodes(self, direction: str) -> Array:
        assert self.weights is not None
        sums = [np.bincount(own[seen], self.weights[seen], self.nodes) for own, _, seen in self._oriented(direction)]
        return np.asarray(np.sum(sums, axis=0, dtype=float))

    def tenure(self) -> Array:
        """[node]: the time from its first edge to `as_of`, or to the last edge of all. In days if times are dates."""
        assert self.times is not None
        now = self.times.max(initial=-np.inf) if self.as_of is None else self.as_of
        tenure: Array = (now - self._first_times) / (SECONDS_IN_A_DAY if self.is_dated else 1)
        return tenure

    @cached_property
    def _first_times(self) -> Array:
        assert self.times is not None
        first = np.full(self.nodes, np.inf)
        for own, _, seen in self._oriented("both"):
            np.minimum.at(first, own[seen], self.times[seen])
        return np.where(first < np.inf, first, np.nan)

    def _where_known(self, values: Array) -> Array:
        """With NaN for the nodes that should have a time of their own, and have none."""
        if isinstance(self.as_of, float | None) or not np.isnan(self.as_of).any():
            return values
        return np.where(np.isnan(self.as_of), np.nan, values)


def require_directions(direction: str, is_directed: bool, graph_name: str | None = None) -> None:
    if direction != "both" and not is_directed:
        which = "these have" if graph_name is None else f"{graph_name} has"
        raise InputError(f"{GroupingOptions.degree(direction)} needs directed edges, and {which} no directions.")


def require_inward_edges(direction: str, all_lead_to_things: bool) -> None:
    if direction == "in" and all_lead_to_things:
        raise InputError(
            f"{GroupingOptions.degree('in')} counts nothing here, because every edge leads to a thing. Leave it out."
        )


def require_walks(direction: str, *, has_own_times: bool) -> None:
    """For more than one hop, where the edges make no one graph among the nodes."""
    if has_own_times or direction != "both":
        raise InputError(
            f"{GroupingOptions.hops} cannot go with a time for each node, or with {GroupingOptions.degree('in')} "
            "or out across things."
        )
