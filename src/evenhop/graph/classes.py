"""Conventions about classes and their scores."""

from collections.abc import Sequence

import numpy as np

from evenhop.graph.columns import Array, as_number, position_of, value_key, zero_padded_twins
from evenhop.graph.rounding import without_noise
from evenhop.support.errors import InputError, listing
from evenhop.support.options import DecisionOptions

MAX_CLASSES = 100
SUM_TOLERANCE = 0.05
_ENOUGH_TO_BE_LOPSIDED = 20
_NEGATIVE_AND_POSITIVE = (("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("negative", "positive"))


def choose_positive(classes: Sequence[str], named: str | None) -> str | None:
    """The positive class: the one named, or else the second of a usual pair such as no and yes, or else None."""
    if named is None:
        return classes[1] if tuple(map(value_key, classes)) in _NEGATIVE_AND_POSITIVE else None
    position = position_of(named, classes)
    if position is None:
        raise InputError(f"{DecisionOptions.positive} is {named!r}, and the classes are {listing(classes)}.")
    if len(classes) < 2:
        raise InputError(
            f"{DecisionOptions.positive} needs two classes or more, and the only one is {listing(classes)}."
        )
    return classes[position]


def rarer_class(labels: Array, predicted: Array) -> int:
    """The code of the rarer of two classes. A tie gives 1."""
    return rarer_of(
        np.array([[((labels == own) & (predicted == code)).sum() for code in (0, 1, -1)] for own in (0, 1, -1)])
    )


def rarer_of(counts: Array) -> int:
    """From [label, prediction], where the third of each is none. It goes by the labels, if they can say.

    Labels that go mostly to one decision, as a review queue's do, would make the rare class look common.
    """
    labelled, decided = counts[:2, :2].sum(axis=0), counts[:, :2].sum(axis=0)
    shares = labelled / np.maximum(decided, 1)
    are_lopsided = decided.min() * shares.max() >= _ENOUGH_TO_BE_LOPSIDED and shares.max() >= 2 * shares.min()
    first, second = counts[:2].sum(axis=1) if counts[:2].any() and not are_lopsided else decided
    return int(second <= first)


def are_probabilities(scores: Array) -> bool:
    """Whether each row of [node, class] adds up to 1, give or take rounding. Anything else is taken for logits."""
    return not ((scores < 0) | (scores > 1)).any() and not (np.abs(scores.sum(axis=1) - 1) > SUM_TOLERANCE).any()


def probabilities(scores: Array) -> Array:
    return scores if are_probabilities(scores) else softmax(scores)


def softmax(logits: Array) -> Array:
    """[node, class]. Importing SciPy's would take longer than most audits' use of it."""
    weights: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def log_odds(logits: Array, code: int) -> Array:
    """[node]: of one class against all the others."""
    others = np.delete(logits, code, axis=1)
    largest = others.max(axis=1)
    return without_noise(logits[:, code] - (largest + np.log(np.exp(others - largest[:, None]).sum(axis=1))))


def log_softmax(logits: Array) -> Array:
    lowered = logits - logits.max(axis=1, keepdims=True)
    logs: Array = lowered - np.log(np.exp(lowered).sum(axis=1, keepdims=True))
    return logs


def class_values(classes: Sequence[str], are_texts: bool) -> Array:
    """The classes as Booleans or numbers, where they all are such and the labels were not given as text."""
    numbers = [as_number(name) for name in classes]
    if are_texts or None in numbers or zero_padded_twins(classes):
        return np.array(classes, object)
    if all(name.lower() in ("true", "false") for name in classes):
        return np.array(numbers, bool)
    keys = [value_key(name) for name in classes]
    return np.array(numbers) if any("." in key for key in keys) else np.array([int(key) for key in keys])
