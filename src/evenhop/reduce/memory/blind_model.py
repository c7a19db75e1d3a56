"""A model that sees a node's own features and nothing of the graph: linear discriminant analysis, with shrinkage."""

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Categories, Graph

_MOST_NODES, _MOST_FEATURES = 10_000, 500
_SHRINKAGE = 0.3
_FEWEST_LABELS = 50


def blind_predictions(graph: Graph, labels: Array, training: Array, rows: Array) -> Array | None:
    """A class for each of `rows`, learnt from the rows `training`. None without features, or with too few labels."""
    training = training[:: len(training) // _MOST_NODES + 1]
    features = _features(graph, np.concatenate([training, rows]))
    if features is None or len(training) < _FEWEST_LABELS:
        return None
    classes = np.unique(labels[training])
    weights, biases = _discriminants(features[: len(training)], labels[training] == classes[:, None])
    return np.asarray(classes[(features[len(training) :] @ weights + biases).argmax(axis=1)])


def _discriminants(x: Array, members: Array) -> tuple[Array, Array]:
    """The weights Σ⁻¹μ, [feature, class], and the biases log π − μᵀΣ⁻¹μ / 2, [class].

    `x` is [node, feature], and `members` is [class, node]. The pooled covariance Σ is shrunk towards the identity.
    """
    means = members @ x / members.sum(axis=1, keepdims=True)
    centred = x - members.T @ means
    covariance = (1 - _SHRINKAGE) * (centred.T @ centred / len(x)) + _SHRINKAGE * np.eye(x.shape[1])
    weights = np.linalg.solve(covariance, means.T)
    return weights, np.log(members.mean(axis=1)) - (means * weights.T).sum(axis=1) / 2


def _features(graph: Graph, rows: Array) -> Array | None:
    """[row, feature], standardised, with 0 for a missing value. Of many, those that are least often 0 are kept."""
    if graph.features is not None:
        matrix = graph.features[rows]
    else:
        columns = [graph.attributes[name] for name in graph.feature_columns if name.casefold() != "degree"]
        numbers = [column[rows] for column in columns if not isinstance(column, Categories)]
        matrix = np.column_stack([np.empty((len(rows), 0)), *numbers])
    kept = np.argsort(-(matrix != 0).sum(axis=0), kind="stable")[:_MOST_FEATURES]
    dense = matrix[:, kept].toarray() if isinstance(matrix, sparse.sparray) else matrix[:, kept]
    known = np.ma.masked_invalid(dense.astype(np.float64))
    standardised = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0)
    return np.asarray(standardised) if standardised.any() else None
