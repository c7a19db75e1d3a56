"""Cross-entropy, for many rows and few classes."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from evenhop.nn.kernels.loss import cross_entropies
from evenhop.nn.kernels.running import as_array, kernels_take
from evenhop.nn.kernels.threads import over_range

_MOST_ELEMENTS = 20_000
"""Past this, PyTorch's faster exponential outweighs the cost of its many steps."""
_WORK_OF_AN_ELEMENT = 64


def log_probabilities(logits: Tensor) -> Tensor:
    """`log_softmax` of each row. With few classes, it is four times faster on the transpose."""
    return logits.T.contiguous().log_softmax(0).T


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    if kernels_take(logits) and 0 < logits.numel() <= _MOST_ELEMENTS:
        loss: Tensor = _CrossEntropy.apply(logits, labels)
        return loss
    return F.nll_loss(log_probabilities(logits), labels)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        ctx.gradient = logits.new_empty(logits.shape)
        ctx.save_for_backward(logits, labels)
        losses = logits.new_empty(len(logits))
        arrays = map(as_array, (logits, labels, losses, ctx.gradient))
        over_range(cross_entropies, len(logits), _WORK_OF_AN_ELEMENT * logits.shape[1], *arrays)
        return losses.mean()

    @staticmethod
    def backward(ctx: Any, of_loss: Tensor) -> tuple[Tensor, None]:
        if not torch.is_grad_enabled():
            return ctx.gradient * of_loss, None
        # A second derivative is wanted.
        logits, labels = ctx.saved_tensors
        return (logits.softmax(1) - F.one_hot(labels, logits.shape[1])) * of_loss / len(labels), None
