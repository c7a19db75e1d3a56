"""The figures that settle a repair's close decisions. Every engine must go by the same ones."""

import numpy as np

from evenhop.graph.columns import Array

SMALLEST_PROBABILITY = 1e-15
"""A smaller one counts as this, so that it has a logarithm."""
TIED = 1e-12
"""A class whose value is this near to the largest, for its size, ties with it."""
JUST_SHORT = -1e-12
"""The highest decision score of a node that is not flagged."""


def log_odds_of(threshold: float) -> float:
    from scipy.special import logit

    return float(logit(np.clip(threshold, 1e-300, 1 - 1e-16)))


def two_class_factors(gains: Array, offsets: Array) -> Array:
    """[group, class]. Two probabilities add up to 1, so offsets can be factors. A longer queue then takes from every
    group alike."""
    return np.asarray((gains + offsets - offsets[:, ::-1]).clip(min=1e-300))
