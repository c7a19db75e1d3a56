"""The weights that a user gave, on the labelled nodes that they will be used for."""

from typing import Any, Generic, NamedTuple

import numpy as np

from evenhop.reduce.held import HeldGraph
from evenhop.reduce.reducer import C
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, NodeOptions

_CUTS = np.array([np.nextafter(0, -1), 0, 1e150])
"""The square of a larger weight would overflow."""
_FAULTS = {0: "negative", 1: "zero", 3: "infinite", -1: "missing"}
_FEWEST_EFFECTIVE, _LEAST_EFFECTIVE_SHARE = 20, 0.1
_HOW = "A weight is how many nodes a label stands for: 1 for a node that was sure to get one, 50 for one in 50."
_IF_BLANK = (
    " Labels from before `evenhop sample` have the weight 1: write that in, or give its file with "
    f"{NodeOptions.new_labels}."
)


class GivenWeights(NamedTuple, Generic[C]):
    weights: C
    """They add up to the nodes."""
    total: float
    """What they added up to as given."""


def checked_weights(graph: HeldGraph[C], is_labelled: C, nodes: int) -> GivenWeights[C] | None:
    """None without any, and for equal ones. `nodes` is how many the labelled ones are among."""
    given, reducer = graph.sample_weights, graph.nodes
    if given is None:
        return None
    counts = reducer.counts(is_labelled, reducer.search(_CUTS, given))
    labelled = reducer.flag(is_labelled)
    if counts[-1] and counts[-1] + counts[2] == counts.sum() < nodes:
        # A labelled sample was joined to the table. If its weights make up the rest, earlier labels have 1.
        is_weighted = reducer.all_of(is_labelled, reducer.is_known(given))
        total = reducer.totals(reducer.flag(is_weighted), given)[0, 1]
        if abs(total + counts[-1] - nodes) <= max(0.5, 1e-6 * total):
            given, counts = reducer.product([], is_labelled, given), np.array([0, 0, counts.sum(), 0, 0])
    if faults := [f"{fault} for {counts[code]:,}" for code, fault in _FAULTS.items() if counts[code]]:
        raise InputError(
            f"{_named(graph)} are {' and '.join(faults)} of {counts.sum():,} labelled nodes. {_HOW} Correct them, or "
            f"remove those nodes' labels.{_IF_BLANK if counts[-1] else ''}"
        )
    total, squares = reducer.weighted_counts(is_labelled, given, labelled)[:, 1]
    if squares and np.isclose(total**2 / squares, counts.sum(), rtol=1e-9, atol=0):
        return None
    return GivenWeights(reducer.product([(labelled, np.full(3, nodes / total))], is_labelled, given), float(total))


def require_spread(graph: HeldGraph[Any], effective: float, labelled: int) -> None:
    if effective < min(_FEWEST_EFFECTIVE, _LEAST_EFFECTIVE_SHARE * labelled):
        raise InputError(
            f"{_named(graph)} give nearly all their mass to a few nodes: {labelled:,} labels are worth about "
            f"{max(effective, 1):.0f}. {_HOW} Correct the largest, or label more nodes like them with `evenhop sample`."
        )


def _named(graph: HeldGraph[Any]) -> str:
    if graph.sample_weight_column is None:
        return "The sample weights"
    return f"The weights in {graph.sample_weight_column!r} ({ColumnOptions.sample_weight_column})"
