"""What every reader gives: a graph's tables, with the role of each column, before the graph is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.encoding import Matrix
from evenhop.sources.ids import IdIndex, id_values, read_ids
from evenhop.sources.tables.table import BaseTable, Table

if TYPE_CHECKING:
    import typing_extensions

    TableKind = typing_extensions.TypeVar("TableKind", bound=BaseTable, covariant=True, default=Table)
else:
    TableKind = TypeVar("TableKind")  # It takes no default before Python 3.13.


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeTable(Generic[TableKind]):
    """A table with a row for each node, and the roles of its columns.

    A role is a column's position, or None. Without an `id`, nodes go by row number.
    """

    table: TableKind
    id: int | None
    label: int | None
    split: int | None
    weight: int | None = None
    reserved: frozenset[int] = frozenset()
    """Columns that had a role until an option gave it to another. They are not attributes."""
    masks: tuple[int, ...] = ()
    """Columns such as `train_mask` and `test_mask`, which give the split where there is no `split` column."""
    known_ids: Array | None = None
    """The ids, where they need no reading and no check."""

    @cached_property
    def index(self: NodeTable[Table]) -> IdIndex:
        """The nodes' ids, which are read and checked for repeats on first use."""
        if self.known_ids is not None:
            return IdIndex(self.known_ids)
        self.table.require_rows()
        if self.id is None:
            return IdIndex(self.table.row_numbers())
        ids = read_ids(self.table, self.id)
        index = IdIndex(id_values(ids))
        index.join_ids(ids, self.table.where)  # It refuses a repeated id.
        return index

    @property
    def other_columns(self) -> list[int]:
        """The columns that have a name of their own and no role."""
        taken = {self.id, self.label, self.split, self.weight, *self.masks, *self.reserved}
        return [
            column
            for column, name in enumerate(self.table.names)
            if name and column not in taken and self.table.named(name) == column
        ]


@dataclass(frozen=True, eq=False)
class EdgeTable(Generic[TableKind]):
    """Edges between ids. `source` and `target` are the positions of the two columns that hold them."""

    table: TableKind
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Source(Generic[TableKind]):
    """A graph as a reader found it. Of its tables, only the ids may have been read."""

    nodes: NodeTable[TableKind]
    edges: EdgeTable[TableKind] | EdgeRows | Graph | None
    """A `Graph` lends its adjacency. With None, columns of the node table stand in for the structure."""
    name: str = "graph"
    directed: bool = True
    features: Matrix | None = None
    """A ready matrix, in the order of the nodes."""
    feature_file: Path | None = None
    """A file that holds such a matrix."""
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
