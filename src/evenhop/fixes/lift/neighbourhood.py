"""What the labels and predictions around a node say of its local homophily, without its own label."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from evenhop.fixes.lift.evidence import Evidence
from evenhop.fixes.lift.records import HOMOPHILY_BINS
from evenhop.graph import Array

_LEAST_VARIANCE = 0.02


class Neighbourhood:
    def __init__(self, evidence: Evidence, labels: Array, probabilities: Array, class_shares: Sequence[float]) -> None:
        """`probabilities` are the model's, as [node, class], and NaN where it has no score."""
        self._evidence, self.usual = evidence, np.array(class_shares, np.float32)
        known = (labels[:, None] == np.arange(len(class_shares))).astype(np.float32)
        guessed = np.where(labels[:, None] >= 0, 0, np.where(np.isnan(probabilities), self.usual, probabilities))
        self._passed_on = np.hstack([known, guessed, guessed * (1 - guessed)], dtype=np.float32)

    def sums(self, rows: Array) -> Array:
        """[3, class, row]: the labelled neighbours, the others' expected number, and that number's variance."""
        return np.asarray((self._evidence.adjacency[rows] @ self._passed_on).T.reshape(3, len(self.usual), -1))


def gates(sums: Array, log_degree: Array, usual: Array) -> Array:
    """[gate, node]: the log degree, and the chance that two labelled neighbours are of one class."""
    shares = (sums[0] + usual[:, None]) / (sums[0].sum(axis=0) + 1)
    return np.array([log_degree, (shares**2).sum(axis=0)], float)


def bin_chances(sums: Array, links: Array) -> Array:
    """[bin, class, node]: the chance of each bin of local homophily, if the node were of that class.

    The number of neighbours of a class is taken to be normal. A node without neighbours is in no bin.
    """
    known, guessed, variance = sums
    # The fewest like neighbours that reach each bin but the first, by a division that rounds up.
    fewest = -(-np.arange(1, HOMOPHILY_BINS)[:, None, None] * links.astype(np.int64) // HOMOPHILY_BINS)
    at_least = np.zeros((HOMOPHILY_BINS + 1, *known.shape))
    at_least[0] = 1
    at_least[1:-1] = ndtr((known + guessed - fewest + 0.5) / np.sqrt(np.maximum(variance, _LEAST_VARIANCE)))
    return np.asarray((at_least[:-1] - at_least[1:]) * (links > 0))
