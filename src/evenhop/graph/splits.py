"""Splits that take no notice of the edges."""

import numpy as np

from evenhop.graph.columns import Array
from evenhop.graph.model import NO_SPLIT, TEST, TRAIN, VAL


def stratified_split(labels: Array, seed: int) -> Array:
    """64% training, 16% validation and 20% test within each class. Unlabelled nodes are in no set."""
    random = np.random.default_rng(seed)
    split = np.full(len(labels), NO_SPLIT, np.int8)
    for label in np.unique(labels[labels >= 0]):
        members = random.permutation(np.flatnonzero(labels == label))
        split[members] = TEST
        split[members[: round(0.8 * len(members))]] = VAL
        split[members[: round(0.64 * len(members))]] = TRAIN
    return split
