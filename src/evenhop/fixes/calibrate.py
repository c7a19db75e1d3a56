"""The fix `calibrate`: a temperature and class biases for each group, shrunk towards the common ones.

The fit works with slopes, which are 1 over the temperatures, and cross-validation chooses the ridge that holds the
groups together.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from scipy import sparse

from evenhop.fixes.base import Description, Formula, Request, Titles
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
from evenhop.fixes.rescoring import Rescoring
from evenhop.fixes.stage import Stage, require_scores
from evenhop.graph import Array, Predictions
from evenhop.records.record import Count, require
from evenhop.reduce import AnyPredictions

_ALL_ALIKE = 1e6
"""The ridge that stands for one calibration for all groups."""
_RIDGES = (_ALL_ALIKE, 100, 20, 5, 1, 0.25)
_SLOPE_RIDGE, _COMMON_RIDGE = 10, 0.5
"""A group's slope is held that much nearer to the common one than its biases are."""
_LEAST_SLOPE = 0.02
"""Within a group, the order of the scores is kept."""
_FOLDS, _MOST_NODES = 5, 200_000


class GroupCalibration(Calibration, frozen=True):
    """How one group's scores become probabilities."""

    name: str
    """The name of the group."""


class Calibrate(Rescoring, frozen=True, kw_only=True, tag="calibrate"):
    """The fix `calibrate`, which corrects each group's scores."""

    groups: list[GroupCalibration]
    """A calibration for each group of the rule's `axes`, and last for `all others`."""
    validation_nodes: Count
    """The number of labelled nodes that it could learn from."""
    groups_differ: bool
    """Whether each group has a calibration of its own. False if cross-validation preferred one for all."""

    @classmethod
    def learn(cls, before: Predictions, stage: Stage, request: Request, due: Array) -> tuple[Self, Array]:
        scores, validation, names = require_scores(before), stage.validation_rows(before), stage.group_names
        random = np.random.default_rng(request.settings.seed)
        rows = sample(validation, _MOST_NODES, random)
        start = Calibration.unfitted(scores[before.predicted.codes >= 0])
        logits, labels, group = centred(start.scaled(scores[rows]).T), stage.labels[rows], stage.group[rows]
        ridge = _best_ridge(logits, labels, group, len(names), random)
        slopes, biases = _slopes_and_biases(logits, labels, group, len(names), ridge)
        tables = zip(names, rounded(start.temperature / slopes), rounded(biases), strict=True)
        groups = [GroupCalibration(start.scores, temperature, tuple(bias), name) for name, temperature, bias in tables]
        fix = cls(groups=groups, validation_nodes=len(validation), groups_differ=ridge != _ALL_ALIKE, threshold=None)
        return fix, fix.logits(before, stage)

    def logits(self, before: Predictions, stage: Stage) -> Array:
        temperatures, biases = self._tables()
        scaled: Array = self.groups[0].logits(require_scores(before)) / temperatures[stage.group]
        return scaled + biases[stage.group]

    def to_sql(self, before: Formula) -> Formula:
        temperatures, biases = self._tables()
        return before._replace(slopes=before.slopes / temperatures, biases=before.biases / temperatures + biases)

    def describe(self, titles: Titles) -> Description:
        return Description(
            f"The scores are recalibrated in each group, by {titles.axes}.",
            "Calibrate: the new scores are softmax(logits / temperature + bias).",
            ["Group", "Temperature", *(f"Bias of {name}" for name in titles.classes)],
            [
                [title, f"{group.temperature:.3g}", *(f"{each:+z.3f}" for each in group.bias)]
                for title, group in zip(titles.groups, self.groups, strict=True)
            ],
        )

    def check(self, classes: Sequence[str], groups: Sequence[str]) -> None:
        super().check(classes, groups)
        require([group.name for group in self.groups] == list(groups), "`groups` are not those that `axes` make")
        require(all(len(group.bias) == len(classes) for group in self.groups), "a `bias` does not fit `classes`")

    def notes(self, given: AnyPredictions) -> Iterator[str]:
        if not self.groups_differ:
            yield (
                f"In cross-validation on {self.validation_nodes:,} nodes, one calibration for all did better than one "
                "for each group, so the groups are treated alike."
            )
        if self.threshold is not None and not given.has_queue:
            yield (
                "The model leans towards the rare class, so the number of nodes in each class is kept, by a threshold "
                f"of {self.threshold:.3g} on the new score."
            )

    def _tables(self) -> tuple[Array, Array]:
        """The temperatures, [group, 1], and the biases, [group, class]."""
        return np.array([[each.temperature] for each in self.groups]), np.array([each.bias for each in self.groups])


def _best_ridge(logits: Array, labels: Array, group: Array, groups: int, random: np.random.Generator) -> float:
    fold = stratified_folds(labels, _FOLDS, random)

    def loss_when_held_out(ridge: float) -> float:
        total = 0.0
        for part in range(_FOLDS):
            held = fold == part
            slopes, biases = _slopes_and_biases(logits[:, ~held], labels[~held], group[~held], groups, ridge)
            calibrated = logits[:, held] * slopes[group[held]] + biases[group[held]].T
            total += cross_entropies(calibrated, labels[held]).sum()
        return total

    return min(_RIDGES, key=loss_when_held_out)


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
