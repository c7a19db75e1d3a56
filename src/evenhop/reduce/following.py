"""Do a model's scores follow a node's neighbours, beyond what the node itself and its wider surroundings give?

The figure is a partial correlation. A model that never saw the graph has one too, if it used a feature that the audit
lacks and that linked nodes share. But such a feature goes with the nodes two steps away as well, while a model that
reads the edges follows the very neighbours. So what lies two steps away is taken out, with the node's own columns.
"""

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.encoding import Matrix
from evenhop.reduce.hashing import scrambled

_FEWEST_NODES, _MOST_NODES, _MOST_FEATURES, _MOST_CLASSES, _CURVES = 200, 3000, 400, 10, 150
_MOST_EDGES, _MOST_NUMBERS = 300_000, 12_000_000
_FLOOR, _FLOOR_WITHOUT_SURROUNDINGS = 0.15, 0.3  # Models that never saw the graph reach about 0.12 and 0.25.
_NEGLIGIBLE = 0.01  # Where the features leave less of the scores' variance, it does not matter what that follows.


def following(graph: Graph, decisions: Predictions, is_audited: Array) -> tuple[float, bool] | None:
    """The correlation, and whether it is large enough to count. None with too few labels to tell it from chance."""
    assert decisions.scores is not None
    homophily = graph.local_homophily()
    rows = np.flatnonzero(is_audited & (graph.labels.codes >= 0) & ~np.isnan(homophily))
    if len(rows) < _FEWEST_NODES:
        return None
    rows = rows[np.argsort(scrambled(graph.id_ranks[rows]))[:_MOST_NODES]]
    labels = graph.labels.codes[rows]
    classes = np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES]
    features, weights = _own_features(graph, rows, labels[:, None] == classes)
    if graph.given_structure is None:
        (near, far), floor = _surroundings(graph, rows, classes, weights), _FLOOR
    else:
        near, floor = (labels[:, None] == classes) * homophily[rows, None], _FLOOR_WITHOUT_SURROUNDINGS
        far = near[:, :0]

    scores = decisions.scores[rows].astype(float).clip(-1e30, 1e30)
    scores = np.log(scores.clip(1e-6)) if decisions.are_probabilities else scores
    scores = scores[:, np.argsort(-scores.var(axis=0), kind="stable")[:_MOST_CLASSES]]
    scores -= scores.mean(axis=1, keepdims=True)
    own = _with_curves(np.column_stack([np.log1p(np.nan_to_num(graph.degree()[rows])), features]))
    left = _residuals(np.hstack([near, scores]), np.hstack([labels[:, None] == np.unique(labels), far]), own)
    of_near, of_scores = np.hsplit(left, [near.shape[1]])
    basis = _basis(of_near)
    variance = (of_scores**2).sum() + _NEGLIGIBLE * len(rows) * scores.var(axis=0).sum()
    # Chance gives a share of χ² / nodes. Its mean is taken off, and the bound is about its 99.9% point.
    share = max(((basis.T @ of_scores) ** 2).sum() / max(variance, 1e-12) - basis.shape[1] / len(rows), 0)
    if floor**2 <= share < (6 + 3 * np.sqrt(2 * basis.shape[1])) / len(rows):
        return None
    return float(np.sqrt(share)), bool(share >= floor**2)


def _standardised(columns: Array) -> Array:
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0).clip(1e-9))


def _blocks(graph: Graph, nodes: Array) -> list[Matrix]:
    """All the nodes' own columns, as matrices to set side by side. A missing number is 0."""
    blocks = [np.zeros((len(nodes), 1)) if graph.features is None else graph.features[nodes]]
    for name in dict.fromkeys([*graph.feature_columns, *graph.sensitive, *graph.controls]):
        if isinstance(column := graph.attributes[name], Categories):
            entries = np.ones(len(nodes)), column.codes[nodes] + 1, np.arange(len(nodes) + 1)
            blocks.append(sparse.csr_array(entries, shape=(len(nodes), len(column.names) + 1)))
        elif name.casefold() != "homophily":
            blocks.append(column[nodes, None])
    for numbers in (each if isinstance(each, np.ndarray) else each.data for each in blocks):
        numbers[~(np.abs(numbers) < np.float32(1e30))] = 0
    return blocks


def _own_features(graph: Graph, rows: Array, members: Array) -> tuple[Array, list[Array]]:
    """The columns that are least often 0, and each block's weights for telling which class a node looks like."""
    blocks = _blocks(graph, rows)
    filled = np.concatenate([(each != 0).sum(axis=0) for each in blocks])
    is_kept = np.isin(np.arange(len(filled)), np.argsort(-filled, kind="stable")[:_MOST_FEATURES]) & (filled > 0)
    starts = np.cumsum([each.shape[1] for each in blocks])[:-1]
    kept = [each[:, mask] for each, mask in zip(blocks, np.split(is_kept, starts), strict=True)]
    given = np.hstack([each if isinstance(each, np.ndarray) else each.toarray() for each in kept], dtype=float)
    x, weights = _standardised(given), np.zeros((len(filled), members.shape[1]))
    ridge = np.linalg.solve(x.T @ x + len(x) / 2 * np.eye(x.shape[1]), x.T @ members)
    weights[is_kept] = ridge / np.where(np.ptp(given, axis=0) > 0, given.std(axis=0).clip(1e-9), np.inf)[:, None]
    return x, np.split(weights.astype(np.float32), starts)


def _surroundings(graph: Graph, rows: Array, classes: Array, weights: list[Array]) -> tuple[Array, Array]:
    """One step away, and two: each class's share of the nodes, and how much their features look like its own."""
    width = sum(each.size for each in _blocks(graph, rows[:100])) // 100 + 1
    most = _MOST_EDGES if graph.nodes * width < _MOST_NUMBERS else min(_MOST_NUMBERS // width, _MOST_EDGES)
    first, neighbours = _averaging(graph.adjacency, rows, most // 3)
    second, further = _averaging(graph.adjacency, neighbours, most)
    nodes, places = np.unique(np.concatenate([neighbours, further]), return_inverse=True)
    looks = np.asarray(sum(block @ part for block, part in zip(_blocks(graph, nodes), weights, strict=True)), float)
    values = np.hstack([graph.labels.codes[nodes, None] == classes, _standardised(looks).clip(-4, 4)])[places]
    return first @ values[: len(neighbours)], first @ (second @ values[len(neighbours) :])


def _averaging(adjacency: sparse.csr_array, rows: Array, most: int) -> tuple[sparse.csr_array, Array]:
    """The matrix that averages over each row's neighbours, and its columns' nodes. Of too many edges, it takes some."""
    starts, degrees = adjacency.indptr[rows], adjacency.indptr[rows + 1] - adjacency.indptr[rows]
    taken = degrees if degrees.sum() <= most else degrees.clip(max=max(most // len(rows), 2))
    owners = np.repeat(np.arange(len(rows)), taken)
    # Evenly spaced, from a start that differs between rows.
    steps = np.arange(len(owners)) - (taken.cumsum() - taken)[owners] + scrambled(rows)[owners] / 2**32
    entries = starts[owners] + (steps * degrees[owners]).astype(np.int64) // taken[owners]
    nodes, columns = np.unique(adjacency.indices[entries], return_inverse=True)
    return sparse.csr_array((1 / taken[owners], (owners, columns)), shape=(len(rows), len(nodes))), nodes


def _with_curves(columns: Array) -> Array:
    """With soft steps in the ranks of a few columns at a time, for the scores of trees and networks."""
    random, first = np.random.default_rng(0), columns[:, :50]
    ranks = _standardised(np.column_stack([np.searchsorted(np.sort(each), each) for each in first.T]))
    shape = (first.shape[1], _CURVES)
    slopes = 2 * random.standard_normal(shape) * (random.random(shape) < 2 / shape[0])
    return _standardised(np.hstack([columns, np.tanh(ranks @ slopes + random.standard_normal(_CURVES))]))


def _basis(columns: Array) -> Array:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > 1e-4])


def _residuals(targets: Array, exact: Array, shrunk: Array) -> Array:
    """What a ridge regression on all the other rows leaves of each. Each target has the penalty that leaves least."""
    basis = _basis(exact)
    targets, shrunk = (each - basis @ (basis.T @ each) for each in (targets, shrunk))
    variances, directions = np.linalg.eigh(shrunk.T @ shrunk)
    rotated, free, tried = shrunk @ directions, 1 - (basis**2).sum(axis=1), []
    products, squares = rotated.T @ targets, rotated**2
    for penalty in len(targets) * np.logspace(-4, 2, 7):
        inverse = 1 / (variances + penalty)
        left = targets - rotated @ (inverse[:, None] * products)
        tried.append(left / (free - squares @ inverse).clip(1e-3)[:, None])
    best = np.square(tried).sum(axis=1).argmin(axis=0)
    return np.asarray(np.array(tried)[best, :, np.arange(len(best))].T)
