"""The types of the keywords that the verbs share. `load` and `audit` say what each one means."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

# These come from libraries that evenhop does not import, so a type checker cannot be told more of them.
GraphLike: TypeAlias = Any
"""A dataset's name, a folder, a graph file, a PyG `Data`, a NetworkX graph, a matrix, edges or a `Graph`."""
TableLike: TypeAlias = Any
"""A path, a data frame or a mapping of columns."""
NodeValues: TypeAlias = Any
"""A value for each node: a table, a Series or a mapping by id, or an array in the nodes' order."""

Column = str | int | None
"""A column's name, its number from 1, or "none"."""
Names = str | Sequence[str]


class ReadingKeywords(TypedDict, total=False):
    """How to read a graph and its predictions. The defaults are in `sources.options`."""

    nodes: TableLike
    edges: TableLike
    add_unknown_nodes: bool

    edge_type: Names
    as_of: Any
    since: Any
    bipartite: bool
    node_type: str | None

    task: Literal["classes", "number", "labels", "ranking"] | None
    labels: NodeValues
    split: TableLike | NodeValues
    split_index: int | None
    sensitive: Names | NodeValues
    features: Names | NodeValues
    drop: Names
    keep: Names
    categorical: Names
    missing: str | float | Sequence[str | float]
    unlabelled: str | int | None
    classes: Any

    id_column: Column
    label_column: Column
    split_column: Column
    source_column: Column
    target_column: Column
    prediction_id_column: Column
    prediction_column: Column
    score_column: Column
    edge_type_column: Column
    weight_column: Column
    time_column: Column

    encoding: str
    delimiter: str | None
    skip_rows: int
    no_header: bool


class GroupKeywords(ReadingKeywords, total=False):
    """Also how an audit divides the nodes. The defaults are in `AuditSettings`."""

    hops: int
    tails: float
    cuts: Sequence[int] | None
    degree: Literal["both", "in", "out"]
    bins: int
    min_count: int
    min_known: int


class AuditKeywords(GroupKeywords, total=False):
    population: Literal["this-graph", "other-graphs"]
    seed: int
    config: str | os.PathLike[str] | None
