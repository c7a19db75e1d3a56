"""The measures by which the setting `select` can choose an epoch. Each takes logits and labels, and more is better."""

import math
from collections.abc import Callable
from functools import partial

import torch.nn.functional as F
from torch import Tensor

from evenhop.graph import Array
from evenhop.reduce import average_precision, macro_auc


def accuracy(logits: Tensor, labels: Tensor) -> float:
    return float((logits.argmax(1) == labels).float().mean())


def _log_likelihood(logits: Tensor, labels: Tensor) -> float:
    loss = float(F.cross_entropy(logits.cpu().double(), labels.cpu()))
    return -math.inf if math.isnan(loss) else -loss


def _by_ranking(measure: Callable[[Array, Array], float | None], logits: Tensor, labels: Tensor) -> float:
    """Nodes of one class cannot be ranked. Every epoch would tie and the first be kept, so the log loss stands in."""
    if not logits.isfinite().all():
        return -math.inf
    value = measure(logits.cpu().double().softmax(1).numpy(), labels.cpu().numpy())
    return _log_likelihood(logits, labels) if value is None else value


MEASURES: dict[str, Callable[[Tensor, Tensor], float]] = {
    "accuracy": accuracy,
    "auc": partial(_by_ranking, macro_auc),
    "average_precision": partial(_by_ranking, average_precision),
    "log_loss": _log_likelihood,
}
