"""The fix `calibrate`: a temperature and class biases for each group, shrunk towards the common ones.

It is temperature scaling (Guo et al., 2017) with a bias for each class. The fit works with slopes, which are 1 over
the temperatures, and cross-validation chooses the ridge that holds the groups together.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from evenhop.fixes.calibration import Calibration
from evenhop.fixes.logistic import (
    centred,
    cross_entropies,
    fit_logits,
    log_probabilities,
    rounded,
    sample,
    stratified_folds,
)
from evenhop.fixes.rule import require_scores
from evenhop.fixes.stage import Stage
from evenhop.graph import Array, Predictions
from evenhop.records.remedy import CalibrateRecord, GroupCalibration
from evenhop.relational.rowwise import take

_ALL_ALIKE = 1e6
"""The ridge that stands for one calibration for all groups."""
_RIDGES = (_ALL_ALIKE, 100, 20, 5, 1, 0.25)
_SLOPE_RIDGE, _COMMON_RIDGE = 10, 0.5
"""A group's slope is held that much nearer to the common one than its biases are."""
_LEAST_SLOPE = 0.02
"""Within a group, the order of the scores is kept."""
_FOLDS, _MOST_NODES = 5, 200_000


def calibrated_logits(record: CalibrateRecord, scores: Array, group: Array) -> Array:
    """[node, class], from the model's `scores[node, class]` and each node's group."""
    temperatures = np.array([each.temperature for each in record.groups])
    biases = np.array([each.bias for each in record.groups])
    logits: Array = Calibration.of(record.groups[0]).logits(scores) / take(temperatures[:, None], group)
    return logits + take(biases, group)


def fit_calibrate(before: Predictions, stage: Stage, names: Sequence[str], seed: int) -> CalibrateRecord:
    """The step, as yet without its threshold, fitted on the validation nodes. `names` are those of the groups."""
    scores = require_scores(before)
    random = np.random.default_rng(seed)
    rows = sample(stage.validation_rows(before), _MOST_NODES, random)
    start = Calibration.unfitted(scores[before.predicted.codes >= 0])
    logits = centred(start.scaled(scores[rows]).T)
    labels, group = stage.labels[rows], stage.group[rows]
    fold = stratified_folds(labels, _FOLDS, random)

    def fitted(training: Array, ridge: float) -> tuple[Array, Array]:
        return _slopes_and_biases(logits[:, training], labels[training], group[training], len(names), ridge)

    def loss_when_held_out(ridge: float) -> float:
        total = 0.0
        for part in range(_FOLDS):
            held = fold == part
            slopes, biases = fitted(~held, ridge)
            calibrated = logits[:, held] * slopes[group[held]] + biases[group[held]].T
            total += cross_entropies(calibrated, labels[held]).sum()
        return total

    ridge = min(_RIDGES, key=loss_when_held_out)
    slopes, biases = fitted(np.ones(len(rows), bool), ridge)
    groups = [
        GroupCalibration(start.scores, temperature, tuple(bias), name)
        for name, temperature, bias in zip(names, rounded(start.temperature / slopes), rounded(biases), strict=True)
    ]
    return CalibrateRecord(groups, None, len(stage.validation_rows(before)), groups_differ=ridge != _ALL_ALIKE)


def _slopes_and_biases(logits: Array, labels: Array, group: Array, groups: int, ridge: float) -> tuple[Array, Array]:
    """The slopes, [group], and the biases, [group, class], that calibrate `logits[class, node]`."""
    classes, nodes = logits.shape
    no_groups = sparse.csr_array((0, nodes))

    # Slopes turn about the logits of the nodes most in doubt, so that they leave the biases alone.
    about_mean = logits - logits.mean(axis=1, keepdims=True)
    (common,) = _fit(about_mean, labels, no_groups, ridge)
    probabilities = np.exp(log_probabilities(common[0] * about_mean + common[1:, None]))
    doubt = 1 - (probabilities**2).sum(axis=0)
    pivot = np.average(logits, axis=1, weights=doubt + 1e-12)

    if ridge == _ALL_ALIKE:
        (shared,) = _fit(logits - pivot[:, None], labels, no_groups, ridge)
        own = np.zeros((groups, classes + 1))
    else:
        members = sparse.csr_array((np.ones(nodes), (group, np.arange(nodes))), shape=(groups, nodes))
        found = _fit(logits - pivot[:, None], labels, members, ridge)
        shared, own = found[0], found[1:]
    slopes = np.maximum(shared[0] + own[:, 0], _LEAST_SLOPE)
    biases = shared[1:] + own[:, 1:] - slopes[:, None] * pivot
    return slopes, centred(biases.T).T


def _fit(logits: Array, labels: Array, members: sparse.csr_array, ridge: float) -> Array:
    """A row for all nodes, and one for each group's departure from it. Each holds a slope, and then the biases.

    `members[group, node]` marks each group's nodes.
    """
    everyone = sparse.vstack([sparse.csr_array(np.ones((1, len(labels)))), members], format="csr")

    def forward(parameters: Array) -> Array:
        by_node = (everyone.T @ parameters).T
        return np.asarray(by_node[0] * logits + by_node[1:])

    def backward(errors: Array) -> Array:
        return np.asarray(everyone @ np.vstack([(errors * logits).sum(axis=0), errors]).T)

    prior = np.zeros((everyone.shape[0], len(logits) + 1))
    prior[0, 0] = 1
    prior[0, 1:] = centred(np.log(np.bincount(labels, minlength=len(logits)) + 1))
    ridges = np.full(prior.shape, float(ridge))
    ridges[:, 0] *= _SLOPE_RIDGE
    ridges[0] = _COMMON_RIDGE
    return fit_logits(forward, backward, labels, prior, ridges, steps=300, precision=1e-9)
