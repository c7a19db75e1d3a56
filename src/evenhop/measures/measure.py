"""A measure is a value: a numerator and a denominator. docs/architecture.md shows how to add one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.margins import Margins

Direction = Literal["higher", "lower"]


@dataclass(frozen=True)
class Measure:
    """A rate by which a classifier is judged, such as recall: some count of nodes, divided by another.

    Define one to rank the methods of a study by it, and give it in the study's `measures`. The study reports its mean
    over the classes, and its largest gap between groups on each axis.

    `hits` and `totals` each take one argument, which holds four arrays of counts, each of shape `[groups, classes]`:

    - `labelled`: the nodes whose true label is the class;
    - `predicted`: the nodes that were predicted as the class, with a true label or without;
    - `predicted_with_label`: the nodes that were predicted as the class, and have a true label;
    - `correct`: the nodes whose true label and prediction are both the class.

    Attributes:
        name (str): Its column in a study's results. It must be new, start with a small letter, hold only small
            letters, digits and underscores, and not end in `_gap` or `_above_chance`.
        title (str): What a page calls it.
        better (str | None): `"higher"`, `"lower"`, or None if neither is better.
        hits (Callable): Gives the numerator from the counts. Its shape is `[groups, classes]`, or `[groups, 1]` for
            one rate over all classes.
        totals (Callable): Gives the denominator from the counts, in the shape of `hits` or as `[groups, 1]`.

    Examples:
        The share of each class's nodes that a model misses:

        >>> import evenhop
        >>> misses = evenhop.Measure(
        ...     "misses",
        ...     "miss rate",
        ...     better="lower",
        ...     hits=lambda counts: counts.labelled - counts.correct,
        ...     totals=lambda counts: counts.labelled,
        ... )

        To check it, try it on counts of your own. Here one group has 80 nodes of one class and 20 of another:

        >>> from types import SimpleNamespace
        >>> import numpy as np
        >>> counts = SimpleNamespace(labelled=np.array([[80, 20]]), correct=np.array([[72, 15]]))
        >>> (misses.hits(counts) / misses.totals(counts)).tolist()
        [[0.1, 0.25]]
    """

    name: str
    title: str
    better: Direction | None
    hits: Callable[[Margins], Array]
    totals: Callable[[Margins], Array]
    by_class: bool = True
    """Whether it has a column for each class, or just one."""
    evidence: Callable[[Margins], Array] | None = None
    """The count of nodes that must reach `min_count` for a rate to be judged, where that is not `totals`."""
    columns_add_up: bool = False
    """Whether a group's columns are shares of the same nodes."""
    of_a_class: bool = False
    """Whether it rests on the nodes that are labelled or predicted as one class, which a rare class makes few."""
    of_decisions: bool = True
    """Whether decisions alone give it, so that shuffling them gives its chance level."""
    meaning: str = ""
    """Its entry in the manual's JSON reference."""

    def rates(self, margins: Margins, min_count: int, compared: Array | None = None) -> Rates:
        """Its value in each group. `compared`, [group], marks the groups that may be judged at all."""
        hits = self.hits(margins)
        totals = np.broadcast_to(self.totals(margins), hits.shape)
        cases = totals if self.evidence is None else self.evidence(margins)
        judged = cases >= min_count
        return Rates(hits, totals, cases, judged if compared is None else judged & compared[:, None])

    def residuals(self, margins: Margins, rates: Rates) -> Array:
        """[..., group, column]: the hits in `margins` beyond those that `rates` would give."""
        return np.asarray(self.hits(margins) - rates.values * self.totals(margins))

    def column(self, positive: int | None) -> int:
        """The column that stands for the measure where a single figure is shown: the positive class's."""
        return (positive or 0) if self.by_class else 0


@dataclass(frozen=True, eq=False)
class Rates:
    """A measure's `hits` out of `totals`, the `cases` that each rests on, and whether those are enough to be `judged`.

    Each is [group, column]. A column is a class, unless the measure has only one.
    """

    hits: Array
    totals: Array
    cases: Array
    judged: Array
    units: Array | None = None
    """[2, group, column]: where `hits` and `totals` are sums of sample weights, that of one hit and of one miss."""

    @cached_property
    def values(self) -> Array:
        """[group, column]: the rates, with 0 where there is no node."""
        return quotient(self.hits, self.totals)

    def effective(self, at: Array) -> tuple[Array, Array]:
        """The hits and totals of an unweighted sample that would be as sure, if the true rates were `at`."""
        unit = 1 if self.units is None else (1 - at) * self.units[0] + at * self.units[1]
        return self.hits / unit, self.totals / unit

    @cached_property
    def comparable(self) -> Array:
        """The columns that are judged in two groups or more."""
        return np.flatnonzero(self.judged.sum(axis=0) >= 2)

    @property
    def pooled(self) -> Array:
        """Each column's rate over the judged groups."""
        return quotient((self.hits * self.judged).sum(axis=0), (self.totals * self.judged).sum(axis=0))


def _over_classes(values: Array) -> Array:
    return np.asarray(values.sum(axis=-1, keepdims=True))


ACCURACY = Measure(
    "accuracy",
    "accuracy",
    better="higher",
    hits=lambda margins: _over_classes(margins.correct),
    totals=lambda margins: _over_classes(margins.labelled),
    by_class=False,
    meaning="The share of the labelled nodes that are predicted rightly.",
)
SELECTION_RATE = Measure(
    "selection_rate",
    "selection rate",
    better=None,
    hits=lambda margins: margins.predicted,
    totals=lambda margins: _over_classes(margins.predicted),
    columns_add_up=True,
    meaning="The share of all nodes, labelled or not, that are predicted positive. Where groups have the same, there "
    "is demographic parity. Its ratio is the disparate impact ratio.",
)
RECALL = Measure(
    "recall",
    "recall",
    better="higher",
    hits=lambda margins: margins.correct,
    totals=lambda margins: margins.labelled,
    of_a_class=True,
    meaning="The share of the truly positive nodes that are predicted positive: the true-positive rate. Where groups "
    "have the same, there is equal opportunity.",
)
FALSE_POSITIVE_RATE = Measure(
    "false_positive_rate",
    "false-positive rate",
    better="lower",
    hits=lambda margins: margins.predicted_with_label - margins.correct,
    totals=lambda margins: _over_classes(margins.labelled) - margins.labelled,
    meaning="The share of the truly negative nodes that are predicted positive. Where groups have the same, there is "
    "predictive equality, and with the same recall too, equalised odds.",
)
PRECISION = Measure(
    "precision",
    "precision",
    better="higher",
    hits=lambda margins: margins.correct,
    totals=lambda margins: margins.predicted_with_label,
    of_a_class=True,
    meaning="Of the labelled nodes that are predicted positive, the share that truly are. Where groups have the same, "
    "there is predictive parity.",
)
AUC = Measure(
    "auc",
    "AUC",
    better="higher",
    hits=lambda margins: margins.ranked_right,
    totals=lambda margins: margins.ranked,
    by_class=False,
    evidence=lambda margins: margins.labelled.min(axis=-1, keepdims=True) * (margins.ranked > 0),
    of_a_class=True,
    of_decisions=False,
    meaning="The chance that a positive node scores higher than a negative one. It needs scores.",
)
MEASURES = {each.name: each for each in (ACCURACY, SELECTION_RATE, RECALL, FALSE_POSITIVE_RATE, PRECISION, AUC)}

BALANCED_ACCURACY, COVERAGE = "balanced_accuracy", "coverage"
"""Two figures of the whole audit that no group has."""


def shown_measures(has_positive: bool) -> list[Measure]:
    """The measures that have one figure for each group. Without a positive class, only accuracy has."""
    return list(MEASURES.values()) if has_positive else [ACCURACY]
