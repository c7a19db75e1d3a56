"""From a model's scores to probabilities, without changing their order."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from evenhop.graph import Array
from evenhop.graph.classes import are_probabilities, softmax
from evenhop.graph.decisions import SMALLEST_PROBABILITY
from evenhop.records.record import Record
from evenhop.support.errors import InputError

ScoreKind = Literal["probabilities", "logits"]
Bounded = Annotated[float, Meta(ge=-1e100, le=1e100)]
"""So that no product or quotient in a decision overflows."""

_LARGEST_LOGIT = 30
_MOST_NODES = 100_000


def require_kind(are_probabilities: bool, kind: ScoreKind, whose: str = "these scores") -> None:
    """Refuse probabilities where a rule was fitted on logits, and the reverse."""
    if are_probabilities != (kind == "probabilities"):
        raise InputError(f"The rule was fitted on {kind}, and {whose} are not.")


class Calibration(Record, frozen=True):
    """How scores become probabilities: the softmax of the logits over `temperature`, plus `bias`.

    It is temperature scaling (Guo et al., 2017). Scores are [node, class].
    """

    scores: ScoreKind
    """What the scores are. The logits of `probabilities` are their logarithms."""
    temperature: Annotated[float, Meta(ge=1e-100)]
    """What the logits are divided by."""
    bias: tuple[Bounded, ...]
    """What is then added to each class, in the order of the rule's `classes`."""

    def logits(self, scores: Array) -> Array:
        return np.log(np.maximum(scores, SMALLEST_PROBABILITY)) if self.scores == "probabilities" else scores

    def scaled(self, scores: Array) -> Array:
        scaled: Array = self.logits(scores) / self.temperature + np.array(self.bias)
        return scaled

    def __call__(self, scores: Array) -> Array:
        return softmax(self.scaled(scores))

    @classmethod
    def unfitted(cls, all_scores: Array) -> Calibration:
        """The calibration that needs no label. It changes only logits that are very far apart."""
        widest = None if are_probabilities(all_scores) else float(np.ptp(all_scores, axis=1).max())
        return cls.for_margins(widest, all_scores.shape[1])

    @classmethod
    def for_margins(cls, widest: float | None, classes: int) -> Calibration:
        """As `unfitted`, from the widest margin between a node's logits. That is None for probabilities."""
        if widest is None:
            return cls("probabilities", 1.0, (0.0,) * classes)
        # A score on a scale of its own, such as 0 to 1000, would round to certainty.
        return cls("logits", widest / _LARGEST_LOGIT * 3 if widest > _LARGEST_LOGIT else 1.0, (0.0,) * classes)

    @classmethod
    def fit(
        cls, all_scores: Array, scores: Array, labels: Array, weights: Array | None = None, *, with_bias: bool
    ) -> Calibration:
        """By maximum likelihood on the validation nodes' `scores`, `labels` and their `weights`.

        The bias is on the last class alone. It is safe only where a threshold moves with it.
        """
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        start = cls.unfitted(all_scores)
        if len(np.unique(labels)) < 2:
            return start
        step = math.ceil(len(labels) / _MOST_NODES)
        logits, labels = start.logits(scores[::step]) / start.temperature, labels[::step]
        weights = None if weights is None else weights[::step]

        def loss(parameters: Array) -> float:
            log_temperature, bias = parameters
            scaled = logits * np.exp(-log_temperature)
            scaled[:, -1] += bias
            return float(-np.average(log_softmax(scaled, axis=1)[np.arange(len(labels)), labels], weights=weights))

        bounds = [(-1.5, 3), (-15, 15) if with_bias else (0, 0)]
        log_temperature, bias = minimize(loss, np.zeros(2), method="L-BFGS-B", bounds=bounds).x
        return cls(start.scores, start.temperature * float(np.exp(log_temperature)), (*start.bias[:-1], float(bias)))
