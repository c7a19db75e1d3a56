"""Figures on validation nodes, for methods that choose their epoch by more than accuracy."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from evenhop.engines.ranking import auc
from evenhop.measures.cells import count_tensor
from evenhop.measures.gaps import gap_values
from evenhop.methods.base import Task
from evenhop.methods.inputs import Inputs


class Scores(NamedTuple):
    accuracy: float
    macro_f1: float
    gaps: float
    """Parity plus opportunity, each averaged over classes."""


def validation_scores(logits: Tensor, data: Inputs, task: Task) -> Scores:
    predicted, labels, group = (each[data.val].cpu().numpy() for each in (logits.argmax(1), data.y, data.group))
    counts = count_tensor(group + 1, labels, predicted, task.groups + 1, task.classes)
    confusion, gaps = counts.sum(axis=0)[:-1], gap_values(counts[1:], min_count=1)
    f1 = 2 * np.diag(confusion) / np.maximum(confusion.sum(axis=0) + confusion.sum(axis=1), 1)
    return Scores(
        accuracy=float(np.trace(confusion) / len(labels)),
        macro_f1=float(f1.mean()),
        gaps=(gaps["parity_mean"] or 0) + (gaps["opportunity_mean"] or 0),
    )


def validation_auc(logits: Tensor, data: Inputs) -> float:
    """One class against the rest, averaged over classes."""
    scores, labels = logits[data.val].softmax(1).cpu().numpy(), data.y[data.val].cpu().numpy()
    areas = [area for c in range(scores.shape[1]) if (area := auc(scores[:, c], labels == c)) is not None]
    return float(np.mean(areas)) if areas else 0.5
