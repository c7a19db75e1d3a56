"""A source that is a logistic model of its inputs."""

import numpy as np

from evenhop.fixes.lift.records import LinearExpert
from evenhop.fixes.logistic import centred, cross_entropies, fit_logits, rounded, stratified_folds
from evenhop.graph import Array
from evenhop.graph.encoding import Matrix

_RIDGES = (100, 20, 4, 0.8, 0.15, 0.03)
_SHARPNESSES = 2.0 ** np.arange(-1, 3.5, 0.5)
_STEPS, _FOLDS = 50, 4
_NOTABLE_LOSS = 1e-3


def logits_of(model: LinearExpert, inputs: Matrix) -> Array:
    """[class, node], from inputs as [node, input]."""
    weights = np.array(model.weights, np.float32).reshape(len(model.bias), inputs.shape[1])
    return _logits(np.column_stack([weights, model.bias]), inputs)


def as_linear(parameters: Array) -> LinearExpert:
    return LinearExpert(rounded(parameters[:, :-1]), rounded(parameters[:, -1]))


def fit_linear(inputs: Matrix, labels: Array, classes: int, ridge: float, start: Array | None = None) -> Array:
    """[class, input], with the bias last."""

    def backward(errors: Array) -> Array:
        return np.column_stack([(inputs.T @ errors.T).T, errors.sum(axis=1)])

    prior = np.zeros((classes, inputs.shape[1] + 1))
    prior[:, -1] = np.log(np.bincount(labels, minlength=classes) + 1)
    ridges = np.append(np.full(inputs.shape[1], ridge), 0.1)
    return fit_logits(lambda each: _logits(each, inputs), backward, labels, prior, ridges, start=start, steps=_STEPS)


def tuned_linear(inputs: Matrix, labels: Array, is_held: Array, classes: int) -> tuple[Array, float]:
    """The parameters, as `fit_linear` gives them, and their ridge.

    The ridge is weakened for as long as that helps the nodes that `is_held` marks, which are not fitted on.
    """
    training, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    training_inputs, held_inputs = inputs[training], inputs[held]
    best, chosen, least = None, 0.0, np.inf
    for ridge in _RIDGES:
        parameters = fit_linear(training_inputs, labels[training], classes, ridge, best)
        logits = _logits(parameters, held_inputs)
        # The blend rescales a source, so a timid one is not held to its timidity.
        typical = logits.mean(axis=1, keepdims=True)
        loss = min(cross_entropies(typical + sharp * (logits - typical), labels[held]).mean() for sharp in _SHARPNESSES)
        if loss > least + _NOTABLE_LOSS or (loss > least - _NOTABLE_LOSS and ridge < 1):
            break
        best, chosen, least = parameters, ridge, loss
    assert best is not None
    return best, chosen


def out_of_fold(inputs: Matrix, labels: Array, classes: int, ridge: float, random: np.random.Generator) -> Array:
    """Each node's logits from a model that did not see it, which is how new nodes' logits will be."""
    fold, logits = stratified_folds(labels, _FOLDS, random), np.zeros((classes, len(labels)), np.float32)
    for part in range(_FOLDS):
        training, held = np.flatnonzero(fold != part), np.flatnonzero(fold == part)
        logits[:, held] = _logits(fit_linear(inputs[training], labels[training], classes, ridge), inputs[held])
    return logits


def _logits(parameters: Array, inputs: Matrix) -> Array:
    single = parameters.astype(np.float32)
    return centred(np.ascontiguousarray((inputs @ single[:, :-1].T).T) + single[:, -1:])
