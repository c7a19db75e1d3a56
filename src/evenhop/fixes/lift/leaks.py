"""Columns that give away the label. Such a column is filled in after the decision, so a gain from it is not real."""

import numpy as np

from evenhop.graph import Array, Categories, Graph

_MOST_ERRORS = 0.15
"""Of those that chance would make."""
_FEWEST_BY_CHANCE = 10


def copies_of_the_label(graph: Graph, labels: Array, rows: Array) -> list[str]:
    """The feature columns by whose value alone nearly every label of `rows` follows from that of the next node."""
    # Nodes of equal value come in an order that owes nothing to their labels.
    rows = np.random.default_rng(0).permutation(rows)
    shares = np.bincount(labels[rows]) / max(len(rows), 1)
    by_chance = len(rows) * (1 - shares @ shares)
    if graph.features is not None or by_chance < _FEWEST_BY_CHANCE:
        return []

    def errors(name: str) -> int:
        column = graph.attributes[name][rows]
        order = np.argsort(column.codes if isinstance(column, Categories) else column, kind="stable")
        return int(np.count_nonzero(np.diff(labels[rows[order]])))

    # A perfect copy still changes label once between each class and the next.
    allowed = _MOST_ERRORS * by_chance + np.count_nonzero(shares) - 1
    return [name for name in graph.feature_columns if errors(name) <= min(allowed, by_chance / 2)]
