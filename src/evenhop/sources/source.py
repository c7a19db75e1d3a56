"""What every reader gives: a graph's tables, with the role of each column, before the graph is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.encoding import Matrix
from evenhop.sources.ids import IdIndex, id_values, read_ids
from evenhop.sources.tables.table import Table
from evenhop.support.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeTable:
    """A table with a row for each node, and the roles of its columns.

    A role is a column's position, or None. Without an `id`, nodes go by row number.
    """

    table: Table
    id: int | None
    label: int | None
    split: int | None
    reserved: frozenset[int] = frozenset()
    """Columns that had a role until an option gave it to another. They are not attributes."""
    masks: tuple[int, ...] = ()
    """Columns such as `train_mask` and `test_mask`, which give the split where there is no `split` column."""
    known_ids: Array | None = None
    """The ids, where they need no reading and no check."""

    @cached_property
    def index(self) -> IdIndex:
        """The nodes' ids, which are read and checked for repeats on first use."""
        if self.known_ids is not None:
            return IdIndex(self.known_ids)
        if not len(self.table):
            raise InputError(f"{self.table.where} has a header and no rows.")
        if self.id is None:
            return IdIndex(self.table.row_numbers())
        ids = read_ids(self.table, self.id)
        index = IdIndex(id_values(ids))
        index.join_ids(ids, self.table.where)  # It refuses a repeated id.
        return index

    @property
    def other_columns(self) -> list[int]:
        """The columns that have a name of their own and no role."""
        taken = {self.id, self.label, self.split, *self.masks, *self.reserved}
        return [
            column
            for column, name in enumerate(self.table.names)
            if name and column not in taken and self.table.named(name) == column
        ]


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """Edges between ids. `source` and `target` are the positions of the two columns that hold them."""

    table: Table
    source: int
    target: int


@dataclass(frozen=True, eq=False)
class EdgeRows:
    """Edges between rows of the node table."""

    sources: Array
    targets: Array
    table: Table | None = None
    """Further columns, such as weights and times, with a row for each edge."""
    things: Array | None = None
    """The ids of the ends that are not nodes. They are numbered after the nodes' rows."""
    kinds: Categories | None = None
    """Each edge's type, where the source has types of its own."""

    @property
    def nodes_reached(self) -> int:
        """The fewest nodes that these edges could be among."""
        return int(max(self.sources.max(initial=0), self.targets.max(initial=0))) + 1


Edges = EdgeTable | EdgeRows | Graph | None
"""A `Graph` lends its adjacency. With None, columns of the node table stand in for the structure."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """A graph as a reader found it. Of its tables, only the ids may have been read."""

    nodes: NodeTable
    edges: Edges
    name: str = "graph"
    directed: bool = True
    features: Matrix | None = None
    """A ready matrix, in the order of the nodes."""
    has_unread_features: bool = False
    """Whether there is such a matrix, which an audit on disk has no use for."""
    feature_columns: tuple[str, ...] | None = None
    """None for a user's own table: then the features are all attributes fit to train on, without a model's outputs."""
    not_features: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    masks: Mapping[str, object] = field(default_factory=dict)
    """A split, as a mask or the row numbers of each part."""
    benchmark: str | None = None
    labels_are_texts: bool = False
    task: str = "classes"
    labels_are_settled: bool = False
    """Whether every label is known to be a class, -1 and NA too."""
    order_is_incidental: bool = False
    """Whether a user may not know the order of the nodes, as with NetworkX."""
