"""DegFairGNN's correction for degree and its penalty: as the paper prints them, and as its authors released them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor, nn

from evenhop.nn.kernels.activation import Mask
from evenhop.nn.layers import Linear
from evenhop.nn.released_gcn import FusedLayer, Rows
from evenhop.nn.sparse import Features, SparseMatrix, as_dense
from evenhop.nn.structure import Structure

CODE_WIDTH = 32
"""The number of columns in `degree_code`."""
Pair = tuple[Tensor, Tensor]


@dataclass(frozen=True, kw_only=True)
class CorrectionOptions:
    preset: Literal["printed", "released"] = "printed"
    strength: float = 1.0
    radius: int = 1
    scale_and_shift: bool = True
    contrast: bool = True


def degree_code(degree: Tensor) -> Tensor:
    """[degree, CODE_WIDTH]: the sinusoidal position encoding of Vaswani et al. (NeurIPS 2017), applied to degrees."""
    exponents = torch.arange(0, CODE_WIDTH, 2, device=degree.device, dtype=degree.dtype) / CODE_WIDTH
    angles = degree[:, None] / 10000**exponents
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


class _OwnCorrection(torch.autograd.Function):
    """`unsort` @ D and the length of each row of D, where D = (1 + γ) ⊙ f_k(`sort` @ x) + β.

    An epoch on a small graph is bound by the number of operations, and autograd needs three times as many.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, for_low: Tensor, for_high: Tensor, modulation: Tensor, plan: "_Plan"
    ) -> tuple[Tensor, Tensor]:
        context, lows = plan.sort @ x, plan.lows
        mapped = torch.empty_like(context)
        torch.mm(context[:lows], for_low, out=mapped[:lows])
        torch.mm(context[lows:], for_high, out=mapped[lows:])
        gamma, beta = modulation.unbind(1)
        scale = (1 + gamma).index_select(0, plan.lookup.columns)
        correction = beta.contiguous().index_select(0, plan.lookup.columns).addcmul_(scale, mapped)
        lengths = torch.linalg.vector_norm(correction, dim=1)
        ctx.plan = plan
        ctx.save_for_backward(context, for_low, for_high, mapped, scale, correction, lengths)
        return plan.unsort @ correction, lengths

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, of_output: Tensor, of_lengths: Tensor) -> tuple[Tensor | None, ...]:
        context, for_low, for_high, mapped, scale, correction, lengths = ctx.saved_tensors
        plan, lows = ctx.plan, ctx.plan.lows
        per_length = (of_lengths / lengths.clamp(min=1e-20)).unsqueeze(1)
        gradient = (plan.unsort.T @ of_output).addcmul_(correction, per_length)
        scratch = gradient * mapped
        of_modulation = torch.stack([plan.lookup.T @ scratch, plan.lookup.T @ gradient], dim=1)
        low, high = gradient.mul_(scale)[:lows], gradient[lows:]
        torch.mm(low, for_low.T, out=scratch[:lows])
        torch.mm(high, for_high.T, out=scratch[lows:])
        return plan.sort.T @ scratch, context[:lows].T @ low, context[lows:].T @ high, of_modulation, None


class _Plan(NamedTuple):
    """The constants of `_OwnCorrection` on one graph. See `DegreeOrder`."""

    lows: int
    """The number of low-degree nodes, which come first once sorted."""
    sort: SparseMatrix
    lookup: SparseMatrix
    unsort: SparseMatrix
    """Also multiplies each row by ±ε."""


@dataclass(frozen=True)
class _LastPass:
    penalised_lengths: Tensor
    """[node], in the order of degree."""
    modulation: Tensor
    """[distinct degree, γ or β, column]"""


class DegreeCorrection(nn.Module):
    """ε · D(v), where D_k(v) = (1 + γ_v) ⊙ f_k(c_v) + β_v and k is v's degree group.

    c_v is the mean over v's local context, and f_k is one of `maps`. The scale γ and the shift β are the `modulation`,
    which is evaluated once for each distinct degree.
    """

    def __init__(self, inputs: int, outputs: int, options: CorrectionOptions) -> None:
        super().__init__()
        self.options, self.outputs = options, outputs
        self.released = options.preset == "released"
        groups = 2 if options.contrast else 1
        self.maps = nn.ModuleList(Linear(inputs, outputs, bias=not self.released) for _ in range(groups))
        self.modulation = Linear(CODE_WIDTH, 2 * outputs) if options.scale_and_shift else None
        if self.released and self.modulation is not None:
            for parameter in self.modulation.parameters():
                nn.init.uniform_(parameter)
        self._last: _LastPass | None = None

    def __getstate__(self) -> dict[str, Any]:
        # The last pass holds an autograd graph, which can be neither copied nor pickled.
        return {**self.__dict__, "_last": None}

    def forward(self, x: Features, structure: Structure, threshold: float, summed: Tensor | None = None) -> Tensor:
        """`summed` is the sum of `x` over neighbours, where the layer has it already."""
        modulation = self._modulation(structure)
        if self.released:
            correction, lengths = self._as_released(as_dense(x), structure, threshold, modulation, summed)
        else:
            correction, lengths = self._as_printed(x, structure, threshold, modulation)
        self._last = _LastPass(lengths, modulation)
        return correction

    def in_released_gcn(self, z: Tensor, summed: Tensor, structure: Structure, rows: Rows, mask: Mask) -> Tensor:
        """mask((z + summed + the correction) / (degree + 1)), by the kernels."""
        modulation, maps = self._modulation(structure), [each.weight for each in self.maps]
        output, lengths = FusedLayer.apply(z, summed, maps[0], maps[-1], modulation, rows, mask)
        self._last = _LastPass(lengths, modulation)
        return cast(Tensor, output)

    def _as_printed(self, x: Features, structure: Structure, threshold: float, modulation: Tensor) -> Pair:
        """The correction, and the lengths of the other group's, which is what gets penalised."""
        order, low = structure.by_degree, (structure.degree <= threshold).unsqueeze(1)
        average = structure.context_mean(self.options.radius, with_self=True)
        gamma, beta = (order.sort.T @ (order.lookup @ modulation.flatten(1))).chunk(2, dim=1)
        # Mapping before averaging keeps sparse input sparse.
        each = [torch.addcmul(beta, 1 + gamma, average @ f(x)) for f in self.maps]
        other = torch.linalg.vector_norm(torch.where(low, each[-1], each[0]), dim=1)
        return self.options.strength * torch.where(low, each[0], each[-1]), other[order.sort.columns]

    def _as_released(
        self, z: Tensor, structure: Structure, threshold: float, modulation: Tensor, summed: Tensor | None
    ) -> Pair:
        """The correction, added for low degrees and subtracted for high ones, and its own lengths."""
        order, strength = structure.by_degree, self.options.strength
        if summed is not None and self.options.radius == 1:
            source, sort = summed, order.sort_and_divide
        else:
            source, sort = structure.context_mean(self.options.radius, with_self=False) @ z, order.sort

        def plan() -> _Plan:
            low = order.degrees < threshold
            signs = sparse.diags_array(np.where(low, strength, -strength))
            unsort = SparseMatrix((order.sort.T.host @ signs).tocsr(), structure.device)
            return _Plan(int(low.sum()), sort, order.lookup, unsort)

        weights = [f.weight for f in self.maps]
        result: Pair = _OwnCorrection.apply(
            source, weights[0], weights[-1], modulation, structure.kept((sort, threshold, strength), plan)
        )
        return result

    def _modulation(self, structure: Structure) -> Tensor:
        """γ and β for each distinct degree, of shape (degrees, 2, outputs)."""
        degrees = structure.by_degree.distinct
        if self.modulation is None:
            return next(self.parameters()).new_zeros(len(degrees), 2, self.outputs)
        dtype = self.modulation.weight.dtype
        both = self.modulation.forward(structure.kept(("degree code", dtype), lambda: degree_code(degrees.to(dtype))))
        return (F.leaky_relu(both) if self.released else both).view(len(degrees), 2, -1)

    def penalty(self, weights: Pair) -> Tensor:
        """L3 + L4 of the last forward pass. `weights` come from `DegreeOrder.weights`."""
        assert self._last is not None
        by_row, by_degree = weights
        corrections, modulation = (self._last.penalised_lengths, torch.linalg.vector_norm(self._last.modulation, dim=2))
        if not self.released:
            corrections, modulation = corrections.square(), modulation.square()
        total = (by_degree.to(modulation.dtype) @ modulation).sum()
        penalty: Tensor = total + by_row.to(corrections.dtype) @ corrections if self.options.contrast else total
        return penalty
