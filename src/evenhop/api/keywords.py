"""The keywords that the verbs share. Their defaults are those of `sources.options` and `AuditSettings`."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

Column = str | int | None
"""A column's name, its number from 1, or "none"."""
Names = str | Sequence[str]


class ReadingKeywords(TypedDict, total=False):
    """How to read a graph and its predictions."""

    nodes: Any
    """The node table: a path, a data frame or a mapping of columns."""
    edges: Any
    """The edge list, in the same forms, or an adjacency matrix."""
    add_unknown_nodes: bool

    edge_type: Names
    """The types of edge that count. By default, all."""
    as_of: Any
    """Only earlier edges count: a date, a number, or the node column that holds each node's own time."""
    since: Any
    bipartite: bool
    """The edges' targets are things, such as items or devices, with ids of their own."""
    node_type: str | None
    """Of a PyG `HeteroData`, the one to audit."""

    task: Literal["classes", "number", "labels", "ranking"] | None
    """What the model predicts. By default classes, or a named dataset's own task."""
    labels: Any
    """A label for each node, or a one-hot row."""
    split: Any
    """A file, a part's name for each node, or a mapping from each part to its mask or its nodes."""
    split_index: int | None
    sensitive: Any
    """The names of attributes to audit by, or their values."""
    features: Any
    """The names of columns to train on, or a matrix."""
    drop: Names
    keep: Names
    categorical: Names
    missing: str | float | Sequence[str | float]
    """Values of attributes that mean no value."""
    unlabelled: str | int | None
    classes: Any
    """The class of each column of a score matrix or of one-hot labels, such as scikit-learn's `model.classes_`."""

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
    """Also how an audit divides the nodes."""

    hops: int
    tails: float
    cuts: Sequence[int] | None
    degree: Literal["both", "in", "out"]
    bins: int
    min_count: int
    min_known: int


class AuditKeywords(GroupKeywords, total=False):
    seed: int
    config: str | os.PathLike[str] | None
    """A TOML file of the command's flags. A keyword that is given wins over it."""
