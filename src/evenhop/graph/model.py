"""The graph that every other layer works on."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from evenhop.graph import homophily, structure
from evenhop.graph.adjacency import entry_rows, simplify
from evenhop.graph.arrays import ranks_of_ids
from evenhop.graph.columns import Array, Categories, Column
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.edge_view import EdgeView, require_directions
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.timing import Timing
from evenhop.support.errors import InputError, listing, require_choice
from evenhop.support.options import ColumnOptions, EdgeOptions, GroupingOptions

NO_SPLIT, TRAIN, VAL, TEST = -1, 0, 1, 2
SPLIT_NAMES = ("train", "val", "test")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Graph:
    """A graph, with the labels, features and attributes of its nodes. Make one with `evenhop.load`.

    The graph is simple and undirected: loading drops self-loops, and merges an edge with its repeats and its reverse.
    It never changes. Every array of nodes is in the order of `ids`, and a node's place in that order is its row number.

    Attributes:
        ids (numpy.ndarray): Shape `[nodes]`. Each node's id, as an integer or a string.
        adjacency (scipy.sparse.csr_array): Shape `[nodes, nodes]`. It is symmetric, and 1 where two nodes share an
            edge. It is empty if no edges were given, if they lead to things (`bipartite=True`), or if each node has
            its own `as_of`.
        labels (Categories): Each node's true class. `labels.codes` is an integer array of shape `[nodes]`, which
            holds a place in `classes`, or -1 for an unlabelled node. `labels.texts()` gives an array of the same
            shape, which holds the class's name, or None.
        features (numpy.ndarray | scipy.sparse.csr_array | None): Shape `[nodes, features]`, if the features were
            given as a matrix. Otherwise it is None, and any features are columns of `attributes`.
        attributes (Mapping[str, numpy.ndarray | Categories]): The nodes' other columns, by name. A column of numbers
            is an array of shape `[nodes]`, with NaN for a missing value. Any other has `codes` and `texts()`, as
            `labels` has.
        sensitive (tuple[str, ...]): The names of the attributes whose groups an audit compares.
        split (numpy.ndarray | None): Shape `[nodes]`. It holds 0 for training, 1 for validation, 2 for test, and -1
            for a node in none of them. It is None if the graph has no split.
        target (numpy.ndarray | None): Shape `[nodes]`. With `task="number"`, each node's true number, or NaN if that
            is unknown. It is None for a graph with classes.
        sample_weights (numpy.ndarray | None): Shape `[nodes]`. How many nodes each labelled one stands for, or NaN
            where that was not given. It is None if no weights were.

    Examples:
        A triangle of a, b and c, with d attached to c:

        >>> import evenhop
        >>> graph = evenhop.load(
        ...     nodes={"id": ["a", "b", "c", "d"], "label": ["no", "no", "yes", "yes"]},
        ...     edges={"source": ["a", "a", "b", "c"], "target": ["b", "c", "c", "d"]},
        ... )
        >>> graph.nodes, graph.edges, graph.classes
        (4, 4, ('no', 'yes'))
        >>> graph.labels.codes.tolist()
        [0, 0, 1, 1]
        >>> graph.degree().tolist()
        [2, 2, 3, 1]

        Two of the four edges join nodes of the same label, and c shares its label with one of its three neighbours:

        >>> graph.homophily()
        0.5
        >>> graph.local_homophily().round(2).tolist()
        [0.5, 0.5, 0.33, 1.0]

        The nodes within one step of d, and the edges, as row numbers:

        >>> graph.context(radius=1).toarray()[3].tolist()
        [False, False, True, True]
        >>> [ends.tolist() for ends in graph.edge_list()]
        [[0, 0, 1, 2], [1, 2, 2, 3]]
    """

    ids: Array
    adjacency: sparse.csr_array
    labels: Categories
    labels_are_texts: bool = False
    """Whether the labels came as strings, even if those read as numbers."""
    features: Array | sparse.csr_array | None = None
    attributes: Mapping[str, Column] = field(default_factory=dict)
    feature_columns: tuple[str, ...] = ()
    """The attributes that are the features, where `features` is None."""
    sensitive: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    """Attributes that may explain a gap, and are not audited themselves."""
    split: Array | None = None
    validation_as_input: bool = True
    """Whether a model may read validation labels as it reads training labels. If not, they only choose and weigh."""
    name: str = "graph"
    benchmark: str | None = None
    """The named dataset that this is, if any."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """Where the input could have meant something else, and how to say so."""
    outgoing: Array | None = None
    """[adjacency entry]: whether the entry (u, v) was given as the edge u → v. None if edges have no direction."""
    given_structure: Mapping[str, Array] | None = None
    """The node table's own `degree` and `homophily`, where no edges were given.

    It is None if `adjacency` holds the edges, and empty if only `view` does.
    """
    view: EdgeView | None = None
    """The edge rows, where they have kinds, weights or times, or lead to things."""
    unused_times: str | None = None
    """A column of the edges that looks like times, though no option said whether it is."""
    task: str = "classes"
    """`classes`, `number`, `labels` or `ranking`. Only for the first does `labels` hold any."""
    target: Array | LabelSets | None = None
    sample_weights: Array | None = None
    sample_weight_column: str | None = None
    timing: Timing[Array] | None = None

    def __post_init__(self) -> None:
        per_node = {"labels": self.labels, "target": self.target, "split": self.split, **self.attributes}
        per_node["sample_weights"] = self.sample_weights
        for what, column in per_node.items():
            if column is not None and len(column) != self.nodes:
                raise InputError(f"{what} has {len(column):,} values for {self.nodes:,} nodes.")
        if self.features is not None and self.features.shape[0] != self.nodes:
            raise InputError(f"The features have {self.features.shape[0]:,} rows for {self.nodes:,} nodes.")
        for array in (self.ids, self.labels.codes, self.split, self.adjacency.indices, self.adjacency.indptr):
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    @classmethod
    def from_edges(cls, sources: Array, targets: Array, *, labels: Categories, **fields: Any) -> Graph:
        """A graph from the row numbers of each edge's two ends, in any direction and with any repeats."""
        simple = simplify(sources, targets, len(labels))
        fields.setdefault("ids", np.arange(len(labels)))
        fields["notes"] = (*fields.get("notes", ()), *simple.notes)
        return cls(adjacency=simple.adjacency, outgoing=simple.outgoing, labels=labels, **fields)

    @classmethod
    def from_view(cls, view: EdgeView, **fields: Any) -> Graph:
        """A graph from edge rows. If they make no one graph among the nodes, `adjacency` is left empty."""
        fields |= {"view": view, "notes": view.whole.notes}
        if not view.is_one_graph:
            no_edges = np.empty(0, np.int32)
            return cls.from_edges(no_edges, no_edges, given_structure={}, **fields)
        fields.setdefault("ids", np.arange(view.nodes))
        return cls(adjacency=view.whole.adjacency, outgoing=view.whole.outgoing if view.directed else None, **fields)

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, nodes={self.nodes}, edges={self.edges}, classes={len(self.classes)})"

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.ids)

    @property
    def edges(self) -> int:
        """The number of edges, each counted once. Edges that lead to things are included."""
        return int(self.links.nnz) // 2

    @property
    def has_edges(self) -> bool:
        return self.given_structure is None or self.view is not None

    @property
    def edge_choice(self) -> EdgeChoice | None:
        """How its edges were chosen, or None if all count."""
        return None if self.view is None else self.view.choice

    @property
    def every_edge(self) -> EdgeView | None:
        """The edge rows, with any that only a later node can see."""
        return None if self.view is None else self.view.with_unseen or self.view

    @property
    def node_times(self) -> Array | None:
        """[node]: when it was scored, on the edges' scale, or NaN. None unless each node has its own `as_of`."""
        return self.view.as_of if self.view is not None and isinstance(self.view.as_of, np.ndarray) else None

    @property
    def label_times(self) -> Array | None:
        """[node]: its label is known at any time after this, and never if it is NaN. By default, the `node_times`."""
        return self.node_times if self.view is None or self.view.label_times is None else self.view.label_times

    @property
    def labels_in_time(self) -> Array:
        """[node]: false where all nodes have one `as_of`, and this one's label was not known by then."""
        if self.view is None or self.view.label_times is None or not isinstance(self.view.as_of, float):
            return np.ones(self.nodes, bool)
        return self.view.label_times < self.view.as_of

    @property
    def is_directed(self) -> bool:
        """Whether it knows which way its edges were given."""
        return self.outgoing is not None

    @property
    def links(self) -> sparse.csr_array:
        """As `adjacency`, but with a row and a column for each thing too, after those of the nodes."""
        return self.adjacency if self.view is None else self.view.whole.adjacency

    @cached_property
    def id_ranks(self) -> Array:
        """[node]: its rank among the ids, from 0. Text goes by length first, so u2 precedes u10 as 2 precedes 10."""
        return ranks_of_ids(self.ids)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, in the order of their codes in `labels.codes`."""
        return self.labels.names

    def degree(
        self, hops: int = GroupingOptions.hops.default, direction: str = GroupingOptions.degree.default
    ) -> Array:
        """Count each node's neighbours, or the walks that start from it.

        Args:
            hops: The length of the walks, from 1 to 8. With 1, the result is the number of neighbours. With 2, it is
                the sum of the neighbours' degrees, and so on: the generalised degree `A^hops · 1`.
            direction: `"both"` ignores the edges' directions. `"out"` counts the walks that leave a node along the
                edges as they were given, and `"in"` counts those that reach it.

        Returns:
            An array of shape `[nodes]`. If each node has its own `as_of`, one without a time gets NaN.

        Raises:
            InputError: If an argument is out of range, or a count would pass 2^62. Also if the edges cannot give what
                is asked: there are none, they have no directions, or each node has its own `as_of` and `hops` is
                above 1.
        """
        hops = GroupingOptions.hops.checked(hops)
        require_choice("`direction`", direction, ("both", "in", "out"))
        if self.view is not None and not self.view.is_one_graph:
            return self.view.degree(hops, direction)
        if self.given_structure is not None:
            if (hops, direction) != (1, "both") or "degree" not in self.given_structure:
                raise structure.lacks_edges_for_degree(hops, direction)
            return self.given_structure["degree"]
        require_directions(direction, self.is_directed, self.name)
        return self._walk_counts(hops, direction)

    def _walk_counts(self, hops: int, direction: str) -> Array:
        if direction == "both" or self.outgoing is None:
            return structure.walk_counts(self.adjacency, hops)
        directed = sparse.csr_array(
            (self.outgoing.astype(np.int8), self.adjacency.indices.copy(), self.adjacency.indptr.copy()),
            shape=self.adjacency.shape,
        )
        directed.eliminate_zeros()
        return structure.walk_counts(directed if direction == "out" else directed.T.tocsr(), hops)

    def strength(self, direction: str = GroupingOptions.degree.default) -> Array:
        """[node]: the sum of the weights of its edge rows, repeats included."""
        require_choice("`direction`", direction, ("both", "in", "out"))
        if self.view is None or self.view.weights is None:
            raise InputError(
                f"The edges of {self.name} have no weights. Name their column with {ColumnOptions.weight_column}."
            )
        return self.view.strength(direction)

    def context(self, radius: int = 1) -> sparse.csr_array:
        """Find each node's local context: the nodes within a few steps of it.

        Args:
            radius: The largest number of steps, from 1 to 8.

        Returns:
            A sparse Boolean matrix of shape `[nodes, nodes]`. Row v marks the nodes within `radius` steps of v,
            v included.

        Raises:
            InputError: If `radius` is out of range, or is above 1 and gives more than 50 million pairs of nodes. Also
                if no edges were given, they lead to things, or each node has its own `as_of`.
        """
        self.require_edges("The local context")
        return structure.local_context(self.adjacency, radius)

    @cached_property
    def neighbour_labels(self) -> structure.NeighbourLabels:
        if self.view is not None:
            return homophily.neighbour_labels(self.view, self.labels.codes)
        return structure.neighbour_labels(self.adjacency, self.labels.codes)

    @cached_property
    def target_homophily(self) -> homophily.NeighbourMeans:
        """Local homophily where the nodes have numbers or sets of labels, and not classes."""
        assert self.target is not None
        if not self.has_edges:
            # The neighbours behind a given figure are unknown, and never count as too few.
            return homophily.NeighbourMeans(self._given_homophily(), np.full(len(self.ids), np.inf))
        return self._target_homophily_from_edges()

    def _given_homophily(self) -> Array:
        assert self.given_structure is not None
        return self.given_structure.get("homophily", np.full(len(self.ids), np.nan))

    def _target_homophily_from_edges(self) -> homophily.NeighbourMeans:
        assert self.target is not None
        neighbours = self.adjacency if self.view is None else self.view.compared_neighbours
        if isinstance(self.target, LabelSets):
            return homophily.mean_jaccard(neighbours, self.target.members, self.target.known)
        if self.view is not None and self.view.has_own_times:
            # Things are left out: running sums over a thing's nodes cannot stop at each node's own time.
            neighbours = neighbours[:, : self.nodes]
        return homophily.mean_distance(neighbours, self.target)

    def local_homophily(self) -> Array:
        """Measure how like its neighbours each node is.

        For classes, this is the share of a node's labelled neighbours that have its label. For `task="number"` it is
        the mean absolute difference from the neighbours' numbers, so that lower means more alike. For
        `task="labels"` it is the mean Jaccard similarity to the neighbours' sets of labels.

        Returns:
            An array of floats, of shape `[nodes]`. It is NaN for a node that has no label, or no labelled neighbour.
        """
        if self.target is not None:
            return self.target_homophily.means
        if not self.has_edges:
            return self._given_homophily()
        return self.neighbour_labels.local_homophily()

    def homophily(self) -> float | None:
        """Measure how often an edge joins two nodes of the same class: the graph's edge homophily.

        Returns:
            A share from 0 to 1, of the edges whose two ends are both labelled. It is None if there is no such edge.
        """
        return self.neighbour_labels.global_homophily()

    def homophily_bins(
        self, bins: int = GroupingOptions.bins.default, min_known: int = GroupingOptions.min_known.default
    ) -> Array:
        """[node]: its bin of local homophily, or -1 with fewer than `min_known` labelled neighbours or no label."""
        if not self.has_edges:
            return structure.bins_of_shares(self.local_homophily(), bins)
        return self.neighbour_labels.bins(bins, min_known)

    def edge_list(self) -> tuple[Array, Array]:
        """List each edge of `adjacency` once.

        Returns:
            Two integer arrays of shape `[edges]`, which hold the row numbers of each edge's ends. The smaller is in
            the first array. Index `ids` with them to get the nodes' ids.
        """
        rows = entry_rows(self.adjacency)
        upper = rows < self.adjacency.indices
        return rows[upper], self.adjacency.indices[upper]

    def linked_pairs(self) -> tuple[Array, Array]:
        """Two arrays, with a row for each node and neighbour: the node, and the neighbour, which may be a thing."""
        linked = self.links[: self.nodes]
        return entry_rows(linked), linked.indices

    def attribute_name(self, name: str) -> str:
        """The attribute's own spelling of `name`, which may be in another case."""
        return own_spelling(name, self.attributes, self.name)

    def require_edges(self, purpose: str) -> None:
        """Refuse `purpose`, which starts the message, unless `adjacency` holds the edges."""
        if self.given_structure is not None:
            has_things = self.view is not None and self.view.things is not None
            raise lacks_one_graph(purpose, has_edges=self.has_edges, has_things=has_things)

    def with_edges(self, sources: Array, targets: Array) -> Graph:
        """The same nodes with other edges, which have no direction."""
        adjacency = simplify(sources, targets, self.nodes).adjacency
        return replace(self, adjacency=adjacency, outgoing=None, view=None, benchmark=None, notes=())

    def with_labels_of(self, nodes: Array) -> Graph:
        """The graph with every label hidden but those where the mask `nodes` is true."""
        return replace(self, labels=Categories(np.where(nodes, self.labels.codes, -1), self.classes))

    def with_sensitive(self, *names: str) -> Graph:
        """The graph with these attributes audited too."""
        return replace(self, sensitive=tuple(dict.fromkeys([*self.sensitive, *map(self.attribute_name, names)])))

    def with_note(self, *notes: str) -> Graph:
        return replace(self, notes=(*self.notes, *notes))


def own_spelling(name: str, columns: Collection[str], graph: str) -> str:
    for own in (name, *columns):
        if own in columns and own.casefold() == name.casefold():
            return own
    raise InputError(f"{graph} has no column {name!r}. It has: {listing(columns, 40) or 'none'}.")


def lacks_one_graph(purpose: str, *, has_edges: bool, has_things: bool) -> InputError:
    if not has_edges:
        return structure.lacks_edges(purpose)
    obstacle = "these edges lead to things" if has_things else f"each has its own {EdgeOptions.as_of}"
    return InputError(f"{purpose} needs one graph among the nodes, and {obstacle}.")
