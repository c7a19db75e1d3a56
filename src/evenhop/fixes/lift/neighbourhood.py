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
        self._evidence, self._usual = evidence, np.array(class_shares, np.float32)
        known = (labels[:, None] == np.arange(len(class_shares))).astype(np.float32)
        guessed = np.where(labels[:, None] >= 0, 0, np.where(np.isnan(probabilities), self._usual, probabilities))
        self._passed_on = np.hstack([known, guessed, guessed * (1 - guessed)], dtype=np.float32)

    def gates(self, rows: Array) -> Array:
        """[gate, row]: the log degree, and the chance that two labelled neighbours are of one class."""
        counts = self._sums(rows)[0]
        shares = (counts + self._usual[:, None]) / (counts.sum(axis=0) + 1)
        return np.array([self._evidence.log_degree[rows], (shares**2).sum(axis=0)], float)

    def bin_chances(self, rows: Array) -> Array:
        """[bin, class, node]: the chance of each bin of local homophily, if the node were of that class.

        The number of neighbours of a class is taken to be normal. A node without neighbours is in no bin.
        """
        known, guessed, variance = self._sums(rows)
        links = self._evidence.links[rows].astype(np.int64)
        # The fewest like neighbours that reach each bin but the first, by a division that rounds up.
        fewest = -(-np.arange(1, HOMOPHILY_BINS)[:, None, None] * links // HOMOPHILY_BINS)
        at_least = ndtr((known + guessed - fewest + 0.5) / np.sqrt(np.maximum(variance, _LEAST_VARIANCE)))
        return np.asarray(-np.diff(at_least, axis=0, prepend=1, append=0) * (links > 0))

    def _sums(self, rows: Array) -> list[Array]:
        """Three of [class, row]: the labelled neighbours, the others' expected number, and that number's variance."""
        return np.vsplit((self._evidence.adjacency[rows] @ self._passed_on).T, 3)
