"""What a model said about the nodes, whatever its task."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scipy import sparse

from evenhop.graph.columns import Array
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Rankings:
    """The first `k` items of each node's list, beside the edges that were held out from it."""

    k: int
    places: sparse.csr_array
    """[node, item]: from 1 to `k`."""
    has_list: Array
    held_out: sparse.csr_array
    """[node, item]"""
    item_degree: Array
    """In the training edges."""


@dataclass(frozen=True, eq=False)
class Answers:
    predicted: Predictions | Array | LabelSets | Rankings | None
    """An array holds a number for each node, or NaN. None where only `columns` are audited."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Further numbers that each node has."""
    split: Array | None = None
