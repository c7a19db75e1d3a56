"""x @ weight + bias, for many rows and few columns."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evenhop.graph import Array
from evenhop.nn.kernels.dense import add_outer_products, map_rows
from evenhop.nn.kernels.running import NOTHING, as_array, kernels_take
from evenhop.nn.kernels.threads import over_range, summed_over

_MOST_WEIGHTS = 32 * 32


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight + bias, by a kernel where the weight is small."""
    fits = x.dim() == 2 and weight.shape[:-1] == x.shape[1:] and (bias is None or bias.shape == weight.shape[1:])
    if fits and weight.numel() <= _MOST_WEIGHTS and kernels_take(x) and kernels_take(weight):
        mapped: Tensor = _Affine.apply(x, weight, bias)
        return mapped
    return x @ weight if bias is None else (x @ weight).add_(bias)


def summed_outer_products(rows: Array, left: Tensor, right: Tensor) -> Tensor:
    """left[rows].T @ right[rows]"""
    if left.shape[1] > right.shape[1]:
        return summed_outer_products(rows, right, left).T.contiguous()
    arrays, shape = (as_array(left), as_array(right)), (left.shape[1], right.shape[1])

    def add(first: int, last: int, total: Array) -> None:
        add_outer_products(rows[first:last], *arrays, total)

    return torch.from_numpy(summed_over(add, len(rows), _work_of_a_row(*shape), shape))


def map_into(mapped: Tensor, rows: Array, tall: Tensor, small: Tensor, added: Array) -> None:
    """mapped[rows] = tall[rows] @ small + added, which is as `map_rows` takes it."""
    arrays = as_array(tall), as_array(small), added, mapped.numpy()
    over_range(lambda first, last: map_rows(rows[first:last], *arrays), len(rows), _work_of_a_row(*small.shape))


def _work_of_a_row(inputs: int, outputs: int) -> int:
    return inputs * max(outputs, 16) // 2


@lru_cache(maxsize=4)
def _all_rows(count: int) -> Array:
    return np.arange(count)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _mapped(x, weight, NOTHING if bias is None else as_array(bias))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        (x, weight), (for_x, for_weight, for_bias) = ctx.saved_tensors, ctx.needs_input_grad
        of_bias = gradient.sum(0) if for_bias else None
        if torch.is_grad_enabled():
            # A second derivative is wanted.
            return gradient @ weight.T, x.T @ gradient, of_bias
        of_weight = summed_outer_products(_all_rows(len(x)), x, gradient) if for_weight else None
        return _mapped(gradient, weight.T, NOTHING) if for_x else None, of_weight, of_bias


def _mapped(x: Tensor, weight: Tensor, added: Array) -> Tensor:
    mapped = x.new_empty(len(x), weight.shape[1])
    map_into(mapped, _all_rows(len(x)), x, weight, added)
    return mapped
