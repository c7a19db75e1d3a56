"""Products of a tall dense matrix with a small one, each by the routine that is fastest for its shape."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evenhop.graph import Array
from evenhop.nn.kernels.dense import add_outer_products, map_rows
from evenhop.nn.kernels.lanes import HAS_WIDE_REGISTERS
from evenhop.nn.kernels.running import NOTHING, as_array, kernels_take
from evenhop.nn.kernels.threads import over_range, summed_over
from evenhop.nn.kernels.wide import PANEL, multiply_wide

_MOST_WEIGHTS = 128 * 64 if HAS_WIDE_REGISTERS else 32 * 32
"""For the kernels that read the whole weight again for each pair of rows."""


def affine(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x @ weight + bias, by a kernel where one is faster."""
    fits = x.dim() == 2 and weight.shape[:-1] == x.shape[1:] and (bias is None or bias.shape == weight.shape[1:])
    if fits and kernels_take(x) and kernels_take(weight) and (_is_wide(weight) or weight.numel() <= _MOST_WEIGHTS):
        mapped: Tensor = _Affine.apply(x, weight, bias)
        return mapped
    return x @ weight if bias is None else (x @ weight).add_(bias)


def product(left: Tensor, right: Tensor, added: Tensor | None = None) -> Tensor:
    """left @ right + added, outside autograd. If `added` is a whole matrix and not one row, it takes the result."""
    (rows, inner), width = left.shape, right.shape[1]
    total = added if added is not None and added.dim() == 2 else left.new_empty(rows, width)
    start = NOTHING if added is None else as_array(added).ravel()
    if inner == len(right) > 0 and _is_wide(right):
        view = as_array(left.T).T if left.T.is_contiguous() else as_array(left)
        over_range(multiply_wide, rows, _work_of_a_row(inner, width), view, as_array(right), start, total.numpy())
    elif inner == len(right) and right.numel() <= _MOST_WEIGHTS:
        map_into(total, _all_rows(rows), left, right, start)
    elif added is None:
        torch.mm(left, right, out=total)
    else:
        torch.addmm(added, left, right, out=total)
    return total


def transposed_product(left: Tensor, right: Tensor) -> Tensor:
    """left.T @ right, outside autograd, for two tall matrices."""
    if _is_wide(right):
        return product(left.T, right)
    if left.shape[1] * right.shape[1] <= _MOST_WEIGHTS:
        return summed_outer_products(_all_rows(len(left)), left, right)
    return left.T @ right


def summed_outer_products(rows: Array, left: Tensor, right: Tensor) -> Tensor:
    """left[rows].T @ right[rows]"""
    if left.shape[1] > right.shape[1]:
        return summed_outer_products(rows, right, left).T.contiguous()
    arrays, shape = (as_array(left), as_array(right)), (left.shape[1], right.shape[1])
    return torch.from_numpy(summed_over(add_outer_products, len(rows), _work_of_a_row(*shape), shape, rows, *arrays))


def map_into(mapped: Tensor, rows: Array, tall: Tensor, small: Tensor, added: Array) -> None:
    """mapped[rows] = tall[rows] @ small + added, which is as `map_rows` takes it."""
    arrays = as_array(tall), as_array(small), added, mapped.numpy()
    over_range(map_rows, len(rows), _work_of_a_row(*small.shape), rows, *arrays)


def _is_wide(right: Tensor) -> bool:
    return HAS_WIDE_REGISTERS and right.shape[1] % PANEL == 0


def _work_of_a_row(inputs: int, outputs: int) -> int:
    """However narrow a row is, it takes a while to read or write."""
    return max(inputs, 8) * max(outputs, 16) // 2


@lru_cache(maxsize=4)
def _all_rows(count: int) -> Array:
    return np.arange(count)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        (x, weight), (for_x, for_weight, for_bias) = ctx.saved_tensors, ctx.needs_input_grad
        of_bias = gradient.sum(0) if for_bias else None
        if torch.is_grad_enabled():
            # A second derivative is wanted.
            return gradient @ weight.T, x.T @ gradient, of_bias
        of_weight = transposed_product(x, gradient) if for_weight else None
        return product(gradient, weight.T) if for_x else None, of_weight, of_bias
