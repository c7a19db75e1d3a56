"""The fix `calibrate`: a temperature and class biases for each group, shrunk towards the common ones.

The fit works with slopes, which are 1 over the temperatures, and cross-validation chooses the ridge that holds the
groups together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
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
_FEW_NODES, _STEPS_OF_A_LOGIT = 2000, 32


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
        rows = sample(validation, _MOST_NODES if len(before.classes) == 2 else request.most_nodes, random)
        start = Calibration.unfitted(scores[before.predicted.codes >= 0])
        logits, labels, group = centred(start.scaled(scores[rows]).T), stage.labels[rows], stage.group[rows]
        cases = _Cases(logits, labels, group, stage.weights(rows))
        ridge = _best_ridge(cases, len(names), stage.folds(rows, stratified_folds(labels, _FOLDS, random)))
        slopes, biases = _slopes_and_biases(cases.merged(), len(names), ridge)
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


@dataclass(frozen=True, eq=False)
class _Cases:
    """What a calibration is fitted on. Each case stands for some `nodes`."""

    logits: Array
    """[class, case]"""
    labels: Array
    group: Array
    nodes: Array

    def __getitem__(self, chosen: Array) -> "_Cases":
        return _Cases(self.logits[:, chosen], self.labels[chosen], self.group[chosen], self.nodes[chosen])

    def merged(self) -> "_Cases":
        """Of two classes, the many nodes of one group and label that have nearly one score become one case."""
        if len(self.logits) != 2 or len(self.labels) <= _FEW_NODES:
            return self
        spread = min(float(self.logits[1].std()), 1) or 1
        step = np.round(self.logits[1] / spread * _STEPS_OF_A_LOGIT).astype(np.int64)
        keys = (step * (self.group.max() + 1) + self.group) * 2 + self.labels
        _, first, case = np.unique(keys, return_index=True, return_inverse=True)
        nodes = np.bincount(case, self.nodes)
        means = np.array([np.bincount(case, self.nodes * row) / nodes for row in self.logits])
        return _Cases(means, self.labels[first], self.group[first], nodes)

    @cached_property
    def pivot(self) -> Array:
        """[class]: the logits of the nodes most in doubt. Slopes turn about it, so that they leave the biases alone."""
        centre = np.average(self.logits, axis=1, weights=self.nodes)
        (common,) = _fit(self, centre, 0, _ALL_ALIKE)
        probabilities = np.exp(log_probabilities(common[0] * (self.logits - centre[:, None]) + common[1:, None]))
        doubt = 1 - (probabilities**2).sum(axis=0)
        return np.asarray(np.average(self.logits, axis=1, weights=self.nodes * (doubt + 1e-12)))


def _best_ridge(cases: _Cases, groups: int, folds: Sequence[tuple[Array, Array]]) -> float:
    parts = [(cases[seen].merged(), cases[held].merged()) for seen, held in folds]

    def loss_when_held_out(ridge: float) -> float:
        total = 0.0
        for others, held in parts:
            slopes, biases = _slopes_and_biases(others, groups, ridge)
            calibrated = held.logits * slopes[held.group] + biases[held.group].T
            total += held.nodes @ cross_entropies(calibrated, held.labels)
        return total

    return min(_RIDGES, key=loss_when_held_out)


def _slopes_and_biases(cases: _Cases, groups: int, ridge: float) -> tuple[Array, Array]:
    """The slopes, [group], and the biases, [group, class]."""
    pivot = cases.pivot
    if ridge == _ALL_ALIKE:
        (shared,) = _fit(cases, pivot, 0, ridge)
        own = np.zeros((groups, len(shared)))
    else:
        found = _fit(cases, pivot, groups, ridge)
        shared, own = found[0], found[1:]
    slopes = np.maximum(shared[0] + own[:, 0], _LEAST_SLOPE)
    biases = shared[1:] + own[:, 1:] - slopes[:, None] * pivot
    return slopes, centred(biases.T).T


def _fit(cases: _Cases, pivot: Array, groups: int, ridge: float) -> Array:
    """A row for all nodes, and one for each of the `groups`' departure from it: a slope, and then the biases."""
    logits, labels = cases.logits - pivot[:, None], cases.labels
    members = sparse.csr_array(
        np.vstack([np.ones(len(labels), bool), np.arange(groups)[:, None] == cases.group]), dtype=float
    )
    by_case = members.T.tocsr()

    def forward(parameters: Array) -> Array:
        own = (by_case @ parameters).T
        return np.asarray(own[0] * logits + own[1:])

    def backward(errors: Array) -> Array:
        return np.asarray(members @ np.vstack([(errors * logits).sum(axis=0), errors]).T)

    prior = np.zeros((groups + 1, len(logits) + 1))
    prior[0, 0] = 1
    prior[0, 1:] = centred(np.log(np.bincount(labels, cases.nodes, minlength=len(logits)) + 1))
    ridges = np.full(prior.shape, float(ridge))
    ridges[:, 0] *= _SLOPE_RIDGE
    ridges[0] = _COMMON_RIDGE
    return fit_logits(forward, backward, labels, prior, ridges, nodes=cases.nodes, steps=300, precision=1e-9)
