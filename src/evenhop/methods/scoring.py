"""Figures on validation nodes, for methods that choose their epoch by more than accuracy."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from evenhop.measures.cells import count_tensor
from evenhop.measures.gaps import gap_values
from evenhop.methods.base import Task
from evenhop.methods.inputs import Inputs
from evenhop.reduce import macro_auc, macro_f1


class Scores(NamedTuple):
    accuracy: float
    macro_f1: float
    gaps: float
    """Parity plus opportunity, each averaged over classes."""


def validation_scores(logits: Tensor, data: Inputs, task: Task) -> Scores:
    predicted, labels, group = (each[data.val].cpu().numpy() for each in (logits.argmax(1), data.y, data.group))
    # Group 0 holds the nodes whose group is unknown. The last row of labels is for unlabelled nodes.
    counts = count_tensor(group + 1, labels, predicted, task.groups + 1, task.classes)
    confusion, gaps = counts.sum(axis=0)[:-1], gap_values(counts[1:], min_count=1)
    return Scores(
        accuracy=float(np.trace(confusion) / len(labels)),
        macro_f1=macro_f1(np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)),
        gaps=(gaps["parity_mean"] or 0) + (gaps["opportunity_mean"] or 0),
    )


def validation_auc(logits: Tensor, data: Inputs) -> float:
    """0.5 where the validation nodes are all of one class."""
    area = macro_auc(logits[data.val].softmax(1).cpu().numpy(), data.y[data.val].cpu().numpy())
    return 0.5 if area is None else area
