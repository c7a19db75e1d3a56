"""A graph and its models' answers, once they have been read into a database.

These mirror the types of `evenhop.graph`. Each column is SQL over the graph's `nodes`, unless it says otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.timing import Timing
from evenhop.reduce.sql.expressions import Sql, lookup
from evenhop.reduce.sql.rows import Rows


@dataclass(frozen=True, eq=False)
class SqlCategories:
    """A column with few different cells. NumPy works on those, and the database looks the result up."""

    place: Sql
    """The row of `values` that stands for each row here, or -1 for the last."""
    values: Categories
    """A row for each different cell. The last is for the empty one."""

    @classmethod
    def of(cls, codes: Sql, names: Sequence[str]) -> SqlCategories:
        return cls(codes, Categories(np.array([*range(len(names)), -1], np.int32), tuple(names)))

    @property
    def names(self) -> tuple[str, ...]:
        return self.values.names

    @property
    def codes(self) -> Sql:
        return self.spread(self.values.codes)

    def spread(self, by_cell: Array) -> Sql:
        """From an array with a value for each row of `values`."""
        return lookup(by_cell, self.place)

    def changed(self, change: Callable[[Categories], Categories]) -> SqlCategories:
        return replace(self, values=change(self.values))

    def recoded(self, names: Sequence[str]) -> SqlCategories:
        return replace(self, values=self.values.recoded(names))

    def kept(self, rows: Rows) -> SqlCategories:
        return SqlCategories.of(rows.keep(self.codes)[0], self.names)


SqlColumn = Sql | SqlCategories
"""Numbers, or categories."""


@dataclass(frozen=True, eq=False)
class SqlSets:
    members: Sequence[Sql]
    """For each of `names`, whether the node has that label. It is never NULL."""
    known: Sql
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class SqlEdges:
    """The edge rows that count, with repeats and self-loops. Its columns are over `rows`, but for `as_of`."""

    rows: Rows
    source: Sql
    target: Sql
    """An end is a node's `POS`. Things are numbered after the nodes, in the order of their ids."""
    count: int
    directed: bool = True
    things: int | None = None
    thing_ids: Rows | None = None
    """With the columns `POS`, from 0, and `id`."""
    has_text_things: bool = False
    kinds: SqlCategories | None = None
    weight: Sql | None = None
    time: Sql | None = None
    is_dated: bool = False
    as_of: Sql | float | None = None
    """One time, or a column of the graph's nodes."""
    choice: EdgeChoice | None = None
    counts_later_nodes: bool = True
    """As `EdgeView.counts_later_nodes`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SqlGraph:
    nodes: Rows
    """Numbered as `Graph.ids` is. Whoever adds columns with `keep` may `store` them, and all others stay."""
    count: int
    ids: Sql
    has_text_ids: bool
    ranks: Sql
    """As `Graph.id_ranks`."""
    labels: SqlCategories
    target: Sql | SqlSets | None = None
    split: Sql | None = None
    sample_weights: Sql | None = None
    sample_weight_column: str | None = None
    timing: Timing[Sql] | None = None
    unused_times: str | None = None
    attributes: Mapping[str, SqlColumn] = field(default_factory=dict)
    """Only those that an option or a rule names."""
    attribute_names: tuple[str, ...] = ()
    """Of them all."""
    sensitive: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    edges: SqlEdges | None = None
    given_structure: Mapping[str, Sql] = field(default_factory=dict)
    """The node table's own `degree` and `homophily`, where there are no edges."""
    name: str = "graph"
    task: str = "classes"
    labels_are_texts: bool = False
    has_features: bool = False
    """They are never read."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels.names


@dataclass(frozen=True, eq=False)
class SqlPredictions:
    predicted: SqlCategories
    scores: Sequence[Sql] | None = None
    """One for each class."""
    are_probabilities: bool = False
    """As `graph.classes.are_probabilities`, of all the scores."""
    split: Sql | None = None
    threshold: float | None = None
    top_k: int | None = None
    positive: str | None = None
    against_the_rest: bool = False
    notes: tuple[str, ...] = ()
    score_columns: tuple[str, ...] = ()

    @property
    def has_queue(self) -> bool:
        return self.threshold is not None or self.top_k is not None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predicted.names


@dataclass(frozen=True, eq=False)
class SqlRankings:
    k: int
    shown: Rows
    """With the columns `node`, `item`, `place` and `is_hit`."""
    has_list: Sql
    held_out: Rows
    """With the columns `node` and `item`."""
    wanted: Sql
    """How many of a node's edges were held out."""
    items: Rows
    """With the columns `POS`, which `item` names, and `degree`."""
    item_count: int


@dataclass(frozen=True, eq=False)
class SqlAnswers:
    predicted: SqlPredictions | Sql | SqlSets | SqlRankings | None
    columns: Mapping[str, Sql] = field(default_factory=dict)
    split: Sql | None = None
