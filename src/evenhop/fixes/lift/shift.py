"""Whether the nodes to decide are like the validation nodes in local homophily, told without their labels."""

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Graph
from evenhop.graph.adjacency import row_sums

_NOTABLE_DISTANCE, _SIGNIFICANT = 0.1, 0.001
_NOTABLE_WHEN_FITTING, _NOTABLE_LATER = 0.02, 0.1
"""Changes in agreement. A rule that is in use is held back only by a large one."""
_IN_DOUBT, _DEVIATIONS, _FEWEST_TO_TELL = 2, 3.3, 30


def homophily_is_shifted(
    adjacency: sparse.csr_array, labels: Array, probabilities: Array, validation: Array, test: Array
) -> bool:
    """By Kolmogorov and Smirnov's test, against the scored `test` rows, or else all scored nodes without a label.

    `probabilities` are a model's, as [node, class] and NaN without a score. They stand in for the labels that are -1.
    """
    from scipy.stats import ks_2samp

    others = _to_decide(labels, probabilities, test)
    if min(len(validation), len(others)) < 2:
        return False
    known = labels[:, None] == np.arange(probabilities.shape[1])
    around = adjacency @ np.where(labels[:, None] >= 0, known, np.nan_to_num(probabilities)).astype(np.float32)
    expected = (probabilities * around).sum(axis=1) / np.maximum(around.sum(axis=1), 1e-9)
    result = ks_2samp(expected[validation], expected[others], method="asymp")
    return bool(result.statistic > _NOTABLE_DISTANCE and result.pvalue < _SIGNIFICANT)


def neighbours_mislead(
    known: Array, adjacency: sparse.csr_array, labels: Array, probabilities: Array, validation: Array, test: Array
) -> bool:
    """Whether the model agrees with labelled neighbours more or less among the nodes to decide than in validation.

    `known` is the validation nodes' `agreement`. Unlike the test above, its mean owes nothing to how many neighbours a
    node has, or how many have a label. That test decides where the means leave doubt.
    """
    others = agreement(adjacency, labels, probabilities, _to_decide(labels, probabilities, test))
    if min(len(known), len(others)) >= _FEWEST_TO_TELL:
        change, error = (
            abs(known.mean() - others.mean()),
            np.sqrt(known.var() / len(known) + others.var() / len(others)),
        )
        if change <= max(_NOTABLE_WHEN_FITTING, _IN_DOUBT * error):
            return False
        if change > _DEVIATIONS * error:
            return True
    return homophily_is_shifted(adjacency, labels, probabilities, validation, test)


def has_moved_from(
    fitted: float, adjacency: sparse.csr_array, labels: Array, probabilities: Array, test: Array
) -> bool:
    """Whether later nodes are far from the mean agreement that a lift was `fitted` at."""
    now = agreement(adjacency, labels, probabilities, _to_decide(labels, probabilities, test))
    if len(now) < _FEWEST_TO_TELL:
        return False
    return bool(abs(now.mean() - fitted) > _NOTABLE_LATER + _DEVIATIONS * now.std() / np.sqrt(len(now)))


def agreement(adjacency: sparse.csr_array, labels: Array, probabilities: Array, rows: Array) -> Array:
    """For those of `rows` with a labelled neighbour: the chance, by the model, that one of these is of their class."""
    around = adjacency[rows] @ (labels[:, None] == np.arange(probabilities.shape[1])).astype(np.float32)
    labelled = around.sum(axis=1)
    return np.asarray((probabilities[rows] * around).sum(axis=1)[labelled > 0] / labelled[labelled > 0])


def labelled_neighbours(graph: Graph, labels: Array, rows: Array) -> float:
    """The mean share of a node's neighbours that had a label by its time. A thing counts by its own nodes' share."""
    view, links = graph.view, graph.links
    linked = (links if view is None or view.is_one_graph else view.neighbours)[rows]
    known = np.zeros(links.shape[0], np.float32)
    known[: graph.nodes] = labels >= 0
    known[graph.nodes :] = links[graph.nodes :] @ known / np.maximum(np.diff(links.indptr[graph.nodes :]), 1)
    counted, sizes = known[linked.indices], np.diff(linked.indptr)
    if graph.node_times is not None:
        since = np.append(np.asarray(graph.label_times), np.full(len(known) - graph.nodes, -np.inf))
        counted *= since[linked.indices] < np.repeat(graph.node_times[rows], sizes)
    shares = row_sums(linked.indptr, counted, np.float32)[sizes > 0] / sizes[sizes > 0]
    return float(shares.mean()) if len(shares) else 0.0


def edges_around(graph: Graph, rows: Array) -> int:
    """The number of edges, or where nodes have times, of those that are older than the earliest of these."""
    if graph.node_times is None or (view := graph.every_edge) is None:
        return graph.edges
    return int(np.count_nonzero(view.times < np.fmin.reduce(graph.node_times[rows], initial=np.inf)))


def _to_decide(labels: Array, probabilities: Array, test: Array) -> Array:
    is_scored = ~np.isnan(probabilities[:, 0])
    return test[is_scored[test]] if is_scored[test].any() else np.flatnonzero((labels < 0) & is_scored)
