"""Each group's own rates, with their denominators."""

import numpy as np

from evenhop.fairness.audited import Audited
from evenhop.fairness.document import Document, share
from evenhop.fairness.intervals import wilson
from evenhop.graph import Array


def describe_group(name: str, table: Array, audited: Audited, members: Array, in_gaps: bool) -> Document:
    """`table` is the group's [label slot, prediction], and `members` its mask over the audited nodes."""
    nodes, labelled, correct = table.sum(), table[:-1].sum(), np.trace(table[:-1])
    low, high = wilson(correct, labelled)
    group: Document = {
        "name": name,
        "nodes": int(nodes),
        "labelled": int(labelled),
        "in_gaps": in_gaps,
        "accuracy": share(correct, labelled),
        "accuracy_low": float(low) if labelled else None,
        "accuracy_high": float(high) if labelled else None,
        "classes": [
            {
                "class": label,
                "labelled": int(table[c].sum()),
                "predicted_rate": share(table[:, c].sum(), nodes),
                "recall": share(table[c, c], table[c].sum()),
            }
            for c, label in enumerate(audited.classes)
        ],
    }
    if (positive := audited.positive) is not None:
        scored = members & (audited.labels >= 0)
        group |= {
            "selection_rate": share(table[:, positive].sum(), nodes),
            "recall": share(table[positive, positive], table[positive].sum()),
            "false_positive_rate": share(table[1 - positive, positive], table[1 - positive].sum()),
            "precision": share(table[positive, positive], table[:-1, positive].sum()),
            "auc": None if audited.score is None else auc(audited.score[scored], audited.labels[scored] == positive),
        }
    return group


def auc(score: Array, is_positive: Array) -> float | None:
    """The chance that a positive node outscores a negative one, with ties counted half."""
    positives, negatives = np.sort(score[is_positive]), np.sort(score[~is_positive])
    wins = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return share(wins / 2, len(positives) * len(negatives))
