"""F1 and the AUC, each averaged over the classes."""

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.memory.ranking import auc


def macro_f1(correct: Array, labelled: Array, predicted: Array) -> float:
    """From counts by class. A class that is neither labelled nor predicted counts as 0."""
    return float(np.mean(2 * correct / np.maximum(labelled + predicted, 1)))


def macro_auc(scores: Array, labels: Array) -> float | None:
    """Each class against the rest, averaged over the classes for which that is defined. `scores` are [node, class]."""
    areas = [auc(score, labels == code) for code, score in enumerate(scores.T)]
    known = [area for area in areas if area is not None]
    return float(np.mean(known)) if known else None
