"""What follows a deep layer: a normalisation, the rectifier and dropout."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from evenhop.graph import Array
from evenhop.nn.activation import Activation
from evenhop.nn.kernels import normalisation as kernels
from evenhop.nn.kernels.activation import DRAW_LEVELS, Mask
from evenhop.nn.kernels.running import as_array, kernels_take
from evenhop.nn.kernels.threads import over_rows


def normalised_and_activated(h: Tensor, norm: nn.Module, dropout_rate: float) -> Tensor:
    """dropout(relu(norm(h))), with dropout only while `norm` is training."""
    activation = Activation(dropout_rate if norm.training else 0.0)
    if isinstance(norm, nn.BatchNorm1d) and kernels_take(h) and h.shape[1:] == norm.weight.shape and len(h) > 1:
        if norm.training:
            fused: Tensor = _Normalised.apply(h, norm.weight, norm.bias, norm, activation.mask(h.numel()))
            return fused
        if not torch.is_grad_enabled():
            mean, variance = _running_moments(norm)
            scale = as_array(norm.weight) / np.sqrt(variance + norm.eps)
            return _output(h, mean, scale, norm.bias, activation.mask(h.numel()))
    return activation(norm(h))


class _Normalised(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, weight: Tensor, bias: Tensor, norm: nn.BatchNorm1d, mask: Mask) -> Tensor:
        mean, square = _column_means(kernels.sum_moments, h, np.float64, as_array(h))
        variance = np.maximum(square - mean**2, 0)
        for running, new in zip(_running_moments(norm), (mean, variance * len(h) / (len(h) - 1)), strict=True):
            running += norm.momentum * (new - running)
        norm.get_buffer("num_batches_tracked").add_(1)
        ctx.mean, ctx.deviation = mean.astype(np.float32), np.sqrt(variance + norm.eps, dtype=np.float32)
        ctx.scale, ctx.kept = as_array(weight) / ctx.deviation, 1 - mask.cut / DRAW_LEVELS
        output = _output(h, ctx.mean, ctx.scale, bias, mask)
        ctx.save_for_backward(h, output)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        h, output = ctx.saved_tensors
        given, of_h = (as_array(gradient), as_array(output), as_array(h)), h.new_empty(h.shape)
        centre, weighted = _column_means(kernels.sum_gradients, h, np.float32, *given, ctx.mean)
        terms = np.array([centre, ctx.mean, weighted / ctx.deviation**2, ctx.scale / ctx.kept], np.float32)
        over_rows(kernels.gradient_of_input, _blocks(h), h.shape[1], *given, terms, of_h.numpy())
        of_weight, of_bias = (h.new_tensor(each * len(h) / ctx.kept) for each in (weighted / ctx.deviation, centre))
        return of_h, of_weight, of_bias, None, None


def _running_moments(norm: nn.BatchNorm1d) -> tuple[Array, Array]:
    """Views of its mean and variance."""
    return norm.get_buffer("running_mean").numpy(), norm.get_buffer("running_var").numpy()


def _blocks(h: Tensor) -> Array:
    return np.append(np.arange(0, len(h), kernels.ROWS_IN_A_BLOCK), len(h))


def _column_means(kernel: Callable[..., None], h: Tensor, dtype: type, *given: Array) -> Array:
    """[2, column]: the kernel's two sums, over the number of rows."""
    offsets = _blocks(h)
    sums: Array = np.zeros((len(offsets) - 1, 2, h.shape[1]), dtype)
    over_rows(kernel, offsets, h.shape[1], *given, sums)
    return np.asarray(sums.sum(axis=0, dtype=np.float64) / len(h))


def _output(h: Tensor, mean: Array, scale: Array, bias: Tensor, mask: Mask) -> Tensor:
    output = h.new_empty(h.shape)
    given = as_array(h), mean, scale, as_array(bias), mask
    over_rows(kernels.scale_and_mask, _blocks(h), h.shape[1], *given, output.numpy())
    return output
