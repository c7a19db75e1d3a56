"""How far a fix lowers a weighted share, from the same nodes before and after it."""

from typing import NamedTuple, Self

import numpy as np

from evenhop.graph import Array
from evenhop.stats.intervals import PSEUDO_COUNT

_NEAR_FOR_EACH_FLAG, _FEWEST_NEAR, _MOST_NEAR = 4, 200, 1 / 3
_PRIOR_PRECISION, _NEWTON_STEPS = 0.1, 30


class PairedShares(NamedTuple):
    before: float
    after: float
    variance: float
    """Of their difference."""

    @classmethod
    def of(
        cls, before: Array, after: Array, weights: Array, sizes: Array | float = 1, unseen: float = PSEUDO_COUNT
    ) -> Self | None:
        """The weighted shares of two masks. None if no node has any weight.

        `sizes` say how many nodes each stands for. Decisions that agreed on every node so far may not on the next
        (Bonett and Price, 2012), and `unseen` is the sum of the squared sizes of such nodes.
        """
        if not (total := (mass := weights * sizes).sum()):
            return None
        was, now = mass @ before / total, mass @ after / total
        residuals = mass * (before.astype(float) - after - (was - now))
        variance = residuals @ residuals + unseen * np.square(weights[weights > 0]).mean()
        return cls(float(was), float(now), float(variance / total**2))

    @property
    def fall(self) -> float:
        return self.before - self.after

    def minus(self, other: "PairedShares") -> "PairedShares":
        """The gap to a share of other nodes."""
        return PairedShares(self.before - other.before, self.after - other.after, self.variance + other.variance)


def log_odds_at_cut(margins: Array, is_positive: Array, sizes: Array | None = None) -> tuple[float, float]:
    """The true log-odds of a node whose margin is 0, with their standard error.

    They are the intercept of a logistic regression on the nodes nearest the cut, so the scores may be on any scale.
    Labelling that goes by the side of the cut does not bias it, so `sizes` count only against others on the same side.
    """
    fewer_side = min((margins >= 0).sum(), (margins < 0).sum())
    size = max(min(_NEAR_FOR_EACH_FLAG * fewer_side, int(_MOST_NEAR * len(margins))), _FEWEST_NEAR)
    # Nodes that tie with the last come too, so that a coarse score has levels on both sides.
    distance = np.abs(margins)
    reach = np.sort(distance)[:size][-1]
    reach = max(reach, *(distance[side].min() for side in (margins >= 0, margins < 0) if side.any()))
    near = distance <= reach
    inputs = np.column_stack([np.ones(near.sum()), margins[near] / (reach or 1)])
    weights, side = np.ones(near.sum()) if sizes is None else sizes[near], (margins[near] >= 0) * 1
    weights = weights * np.bincount(side)[side] / np.bincount(side, weights)[side]
    parameters, prior = np.zeros(2), _PRIOR_PRECISION * np.eye(2)
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(inputs @ parameters / 2)) / 2
        curvatures = inputs.T * (weights * chances * (1 - chances))
        inverse = np.linalg.inv(curvatures @ inputs + prior)
        parameters += (inverse @ (inputs.T @ (weights * (is_positive[near] - chances)) - prior @ parameters)).clip(
            -2, 2
        )
    sandwich = inverse + inverse @ (curvatures * (weights - 1)) @ inputs @ inverse
    return float(parameters[0]), float(np.sqrt(sandwich[0, 0]))
