"""Conventions about classes and their scores."""

from collections.abc import Sequence

import numpy as np

from evenhop.graph.columns import Array, value_key
from evenhop.support.errors import InputError, listing

MAX_CLASSES = 100
_NEGATIVE_AND_POSITIVE = (("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("negative", "positive"))


def choose_positive(classes: Sequence[str], named: str | None) -> str | None:
    """The class that is named, or the one that two classes such as no and yes make plain."""
    keys = tuple(map(value_key, classes))
    if named is None:
        return classes[1] if keys in _NEGATIVE_AND_POSITIVE else None
    if value_key(named) not in keys:
        raise InputError(f"--positive is {named!r}, and the classes are {listing(classes)}.")
    if len(classes) != 2:
        raise InputError(f"--positive is for two classes, and there are {len(classes)}.")
    return classes[keys.index(value_key(named))]


def are_probabilities(scores: Array) -> bool:
    """Rows that add up to 1, give or take rounding. Anything else is taken for logits."""
    return not ((scores < 0) | (scores > 1)).any() and not (np.abs(scores.sum(axis=1) - 1) > 0.05).any()


def probabilities(scores: Array) -> Array:
    if are_probabilities(scores):
        return scores
    weights: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
