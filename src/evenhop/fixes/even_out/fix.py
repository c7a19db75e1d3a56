"""A fitted even-out: a factor and an offset for each group and class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from evenhop.fixes.base import Description, Fitted, Fix, Formula, Request, Titles
from evenhop.fixes.calibration import Bounded, Calibration
from evenhop.fixes.even_out.solver import Adjustments
from evenhop.fixes.stage import Decided, Stage, argmax_keeping_ties, margins, require_scores
from evenhop.graph import Array, Categories
from evenhop.graph.decisions import two_class_factors
from evenhop.records.record import Count, Record, require
from evenhop.support.errors import listing
from evenhop.support.options.auditing import FitOn, Gap

READS = (
    "Predict the class with the largest weight * p * factor + offset, where p is the calibrated score. On a tie, keep "
    "the model's prediction."
)
_ROWS_AT_ONCE = 1 << 18


def measured_gap(gap: str) -> str:
    """The audit's name for it."""
    return "false_positive_rate" if gap == "false-positive" else f"{gap}_mean"


class GroupAdjustment(Record, frozen=True):
    """How even-out adjusts the scores of one group."""

    name: str
    """The name of the group, with a part for each axis, such as `degree ≤ 3 & region north`."""
    factor: dict[str, Bounded]
    """What each class's weighted probability is multiplied by."""
    offset: dict[str, Bounded]
    """What is then added to it."""


class EvenOutFit(Record, frozen=True):
    """On which nodes even-out was fitted, and how near it came to its goal."""

    on: FitOn
    """`--fit-on`: nodes outside the test split (`held-out`), or the very nodes that it `decided`."""
    nodes: Count
    """The number of those nodes."""
    tolerance: list[float]
    """For each class, how far the highest group's rate may be from the lowest's. It is 1 for a class that is not evened
    out."""
    spread_before: list[float]
    """For each class, how far apart those rates were before. A recall is estimated from the scores."""
    spread_reached: list[float]
    """For each class, how far apart they are after."""


class EvenOut(Fix, frozen=True, kw_only=True, tag="even-out"):
    """The fix `even-out`, which keeps the scores and moves the decisions."""

    gap: Gap
    """What it evens out: how often each class is predicted (`parity`), each class's recall (`opportunity`), or the
    false-positive rate."""
    groups: list[GroupAdjustment]
    """The adjustments for each group of the rule's `axes`, and last for `all others`."""
    weights: dict[str, Annotated[float, Meta(gt=0, le=1e100)]]
    """What each class's probability is multiplied by in every group. They stand for your threshold or costs."""
    calibration: Calibration
    """How the scores become probabilities."""
    fitted: EvenOutFit | None
    """On which nodes, and how well, it was fitted. Null if that is not known."""

    options: ClassVar[tuple[str, ...]] = ("gap", "tolerance", "fit_on")
    keeps_scores: ClassVar[bool] = True

    @classmethod
    def fit(cls, before: Decided, stage: Stage, request: Request) -> Fitted:
        from evenhop.fixes.even_out.fitting import EvenOutFitter

        return EvenOutFitter(before, stage, request).fit()

    def apply(self, before: Decided, stage: Stage) -> Decided:
        predictions, positive = before.predictions, stage.positive
        weights, adjustments = self._tables(stage.classes)
        codes, scores = predictions.predicted.codes.copy(), require_scores(predictions)
        margin = np.full(len(codes), np.nan)
        scored = np.flatnonzero(codes >= 0)
        for rows in np.split(scored, range(_ROWS_AT_ONCE, len(scored), _ROWS_AT_ONCE)):
            probabilities, group = self.calibration(scores[rows]), stage.group[rows]
            values = adjustments.values(probabilities * weights, group)
            codes[rows] = argmax_keeping_ties(values, codes[rows])
            if positive is not None:
                values = _as_log_odds(probabilities, weights, adjustments, group)
            margin[rows] = margins(values, positive)
        return Decided(replace(predictions, predicted=Categories(codes, predictions.classes)), margin)

    def to_sql(self, before: Formula) -> Formula:
        weights, adjustments = self._tables(before.classes)
        temperature = self.calibration.temperature
        slopes, biases = before.slopes / temperature, before.biases / temperature + self.calibration.bias
        return Formula(before.classes, slopes, biases, weights * adjustments.factors, adjustments.offsets)

    def describe(self, titles: Titles) -> Description:
        rows = [
            [title, *(f"× {group.factor[name]:.3g} {group.offset[name]:+z.3f}" for name in titles.classes)]
            for title, group in zip(titles.groups, self.groups, strict=True)
        ]
        rows.append(["weight", *(f"{self.weights[name]:.3g}" for name in titles.classes)])
        summary = f"The rule aims at the {titles.aim}, by {titles.axes}."
        return Description(summary, READS, ["Group", *titles.classes], rows)

    def check(self, classes: Sequence[str], groups: Sequence[str]) -> None:
        require([group.name for group in self.groups] == list(groups), "`groups` are not those that `axes` make")
        require(len(self.calibration.bias) == len(classes), "`calibration.bias` must hold a number for each class")
        by_class = {"weights": self.weights}
        for place, group in enumerate(self.groups):
            by_class |= {f"groups[{place}].factor": group.factor, f"groups[{place}].offset": group.offset}
        for key, table in by_class.items():
            fault = f"`{key}` is for {listing(table)}, and `classes` are {listing(classes)}"
            require(set(table) == set(classes), fault)

    @property
    def aim(self) -> str:
        return measured_gap(self.gap)

    def _tables(self, classes: Sequence[str]) -> tuple[Array, Adjustments]:
        factors = np.array([[group.factor[name] for name in classes] for group in self.groups])
        offsets = np.array([[group.offset[name] for name in classes] for group in self.groups])
        return np.array([self.weights[name] for name in classes]), Adjustments(factors, offsets)


def _as_log_odds(probabilities: Array, weights: Array, adjustments: Adjustments, group: Array) -> Array:
    """[node, class]: logits that decide as the adjustments do, for two classes."""
    factors = two_class_factors(weights * adjustments.factors, adjustments.offsets)
    odds: Array = np.log(probabilities.clip(min=1e-150)) + np.log(factors)[group]
    return odds
