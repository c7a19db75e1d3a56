"""Dropout, and a rectifier followed by it."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from evenhop.nn.kernels.activation import DRAW_LEVELS, Mask, draw, masked
from evenhop.nn.kernels.running import as_array, is_transformed, kernels_take
from evenhop.nn.kernels.threads import over_range

_NO_DRAWS = np.empty(0, np.int16)
_WORK_OF_AN_ELEMENT = 4


class Activation(NamedTuple):
    """Negative values are multiplied by `slope`. Then dropout at `rate`, rounded to 15 bits."""

    rate: float = 0.0
    slope: float = 0.0

    def __call__(self, x: Tensor) -> Tensor:
        if kernels_take(x):
            passed: Tensor = _Masked.apply(x, None, self.mask(x.numel()))
            return passed
        if self.slope != 1:
            x = F.leaky_relu(x, self.slope)
        if not self.rate:
            return x
        kept = _draws(x.numel(), x.device).bitwise_and_(DRAW_LEVELS - 1).ge_(self._cut)
        return x * kept.to(x.dtype).mul_(DRAW_LEVELS / (DRAW_LEVELS - self._cut)).view(x.shape)

    def mask(self, elements: int) -> Mask:
        """For a kernel, with new draws."""
        draws = _draws(elements, torch.device("cpu")).numpy() if self.rate else _NO_DRAWS
        return Mask(float(self.slope), draws, self._cut)

    @property
    def _cut(self) -> int:
        """An element is dropped where its draw is under this."""
        return min(round(self.rate * DRAW_LEVELS), DRAW_LEVELS - 1)


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    return Activation(rate, slope=1)(x) if training and rate else x


def relu_and_dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    return Activation(rate if training else 0.0)(x)


def through_mask(values: Tensor, signs: Tensor, mask: Mask) -> Tensor:
    """The kernel on tensors, outside autograd. `signs` say where the rectifier's slope applies."""
    passed = values.new_empty(values.shape)
    arrays = as_array(values).ravel(), as_array(signs).ravel(), mask, passed.numpy().ravel()
    over_range(masked, values.numel(), _WORK_OF_AN_ELEMENT, *arrays)
    return passed


def _draws(count: int, device: torch.device) -> Tensor:
    """One 64-bit draw serves four elements."""
    words = torch.empty((count + 3) // 4, dtype=torch.int64, device=device)
    if words.is_cpu and not is_transformed():
        over_range(draw, len(words), 4 * _WORK_OF_AN_ELEMENT, int(torch.randint(2**62, ())), words.numpy())
    else:
        words.random_()
    return words.view(torch.int16)[:count]


class _Masked(torch.autograd.Function):
    """Given the `signs`, it is linear and its own gradient. Without them, they are those of `x`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, signs: Tensor | None, mask: Mask) -> Tensor:
        passed = through_mask(x, x if signs is None else signs, mask)
        ctx.mask = mask
        if mask.slope == 1:
            ctx.save_for_backward(None)  # dropout alone needs no signs
        else:
            ctx.save_for_backward(passed if signs is None else signs)
        return passed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Masked.apply(gradient, *ctx.saved_tensors, ctx.mask), None, None
