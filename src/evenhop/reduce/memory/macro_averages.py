"""F1, the AUC and average precision, each averaged over the classes."""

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


def average_precision(scores: Array, labels: Array) -> float | None:
    """Of two labelled classes, that of the rarer. Of more, the mean over them all. `scores` are [node, class]."""
    codes, sizes = np.unique(labels, return_counts=True)
    if len(codes) < 2:
        return None
    if len(codes) == 2:
        codes = codes[[int(sizes[1] <= sizes[0])]]
    return float(np.mean([_mean_precision(scores[:, code], labels == code) for code in codes]))


def _mean_precision(score: Array, is_positive: Array) -> float:
    """Over the positive nodes, the precision among all the nodes that score as high."""
    everyone, positives = np.sort(score), np.sort(score[is_positive])
    found, flagged = (len(each) - each.searchsorted(positives) for each in (positives, everyone))
    return float(np.mean(found / flagged))
