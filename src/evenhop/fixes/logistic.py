"""Multinomial logistic regression with a ridge, for any logits that are linear in their parameters.

Logits are laid out as [class, node]: with few classes, NumPy reduces that way many times faster.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from evenhop.graph import Array

_DIGITS = 6
_MOST_LOGITS = 100_000


def log_probabilities(logits: Array) -> Array:
    """The log-softmax over the classes."""
    shifted = logits - logits.max(axis=0)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=0)))


def centred(logits: Array) -> Array:
    return np.asarray(logits - logits.mean(axis=0))


def cross_entropies(logits: Array, labels: Array) -> Array:
    """Each node's cross-entropy."""
    return -log_probabilities(logits)[labels, np.arange(len(labels))]


def fit_logits(
    forward: Callable[[Array], Array],
    backward: Callable[[Array], Array],
    labels: Array,
    prior: Array,
    ridge: Array | float,
    *,
    nodes: Array | None = None,
    start: Array | None = None,
    steps: int = 100,
    precision: float = 1e-6,
) -> Array:
    """The parameters that minimise Σ cross-entropy + Σ ridge (parameter − prior)² / 2, by L-BFGS.

    `forward` turns parameters, shaped as `prior`, into logits. `backward` is its transpose: it turns a gradient by the
    logits into one by the parameters. `nodes` says how many each label stands for, if not one.
    """
    from scipy.optimize import minimize

    places, total = np.arange(len(labels)), len(labels) if nodes is None else nodes.sum()

    def loss(flat: Array) -> tuple[float, Array]:
        parameters = flat.reshape(prior.shape)
        logs = log_probabilities(forward(parameters))
        away = parameters - prior
        errors, of_labels = np.exp(logs), logs[labels, places]
        errors[labels, places] -= 1
        if nodes is not None:
            errors, of_labels = errors * nodes, of_labels * nodes
        value = (ridge * away**2).sum() / 2 - of_labels.sum(dtype=float)
        return value / total, (backward(errors) + ridge * away).ravel() / total

    first = (prior if start is None else start).ravel()
    result = minimize(loss, first, jac=True, method="L-BFGS-B", options={"maxiter": steps, "ftol": precision})
    return np.asarray(result.x.reshape(prior.shape))


def most_nodes(classes: int, allowed: int) -> int:
    """How many nodes a fit takes. More add time, and little else, to models this small."""
    return min(max(_MOST_LOGITS // classes, 10_000), allowed)


def sample(rows: Array, most: int, random: np.random.Generator) -> Array:
    """At most `most` of the rows, drawn at random and in rising order."""
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def stratified_folds(labels: Array, folds: int, random: np.random.Generator) -> Array:
    """A fold for each node, with every class spread evenly over the folds."""
    fold = np.empty(len(labels), np.int8)
    fold[np.lexsort((random.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return fold


def rounded(values: Array) -> Any:
    """The values to six digits, in lists that are nested as deep as the array is.

    A rule decides by these, so a saved one decides as it did when it was fitted.
    """
    short = [float(f"{value:.{_DIGITS}g}") for value in np.ravel(values).tolist()]
    return np.reshape(short, np.shape(values)).tolist()
