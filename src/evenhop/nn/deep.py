"""The deep stack of Luo, Shi and Wu, "Classic GNNs are Strong Baselines" (NeurIPS 2024)."""

from itertools import pairwise
from typing import Any, Literal

import torch
from torch import Tensor, nn

from evenhop.nn.dense import product, transposed_product
from evenhop.nn.kernels.running import kernels_take
from evenhop.nn.layers import GCNLayer, LayerFactory, Linear, SAGELayer
from evenhop.nn.normalisation import normalised_and_activated
from evenhop.nn.sparse import Features, SparseMatrix
from evenhop.nn.structure import Structure

Norm = Literal["batch", "layer", "none"]
_NORMS: dict[Norm, type[nn.Module]] = {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm, "none": nn.Identity}


class DeepStack(nn.Module):
    """Layers, each followed by the norm, ReLU and dropout, and then a linear map to the outputs."""

    def __init__(self, layer: LayerFactory, widths: list[int], norm: Norm, dropout: float) -> None:
        """`widths` are those of the inputs, of each layer, and of the outputs."""
        super().__init__()
        self.layers = nn.ModuleList(layer(inputs, outputs) for inputs, outputs in pairwise(widths[:-1]))
        self.norms = nn.ModuleList(_NORMS[norm](width) for width in widths[1:-1])
        self.classifier = Linear(*widths[-2:])
        self.dropout = dropout

    def forward(self, x: Features, structure: Structure) -> Tensor:
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = normalised_and_activated(layer(x, structure), norm, self.dropout)
        return self.classifier.forward(x)


class DeepLayer(nn.Module):
    """A GCN or GraphSAGE layer, plus a linear map of its input if it is `residual`."""

    def __init__(self, kind: type[GCNLayer | SAGELayer], inputs: int, outputs: int, *, residual: bool) -> None:
        super().__init__()
        self.aggregate = kind(inputs, outputs)
        self.skip = Linear(inputs, outputs, bias=False) if residual else None

    def forward(self, x: Features, structure: Structure) -> Tensor:
        layer, own = self.aggregate, None if self.skip is None else self.skip.weight
        if isinstance(x, SparseMatrix) or x is structure.features or not kernels_take(x):
            output = layer.forward(x, structure)
            return output if self.skip is None else output + self.skip.forward(x)
        if isinstance(layer, GCNLayer):
            fused: Tensor = _Fused.apply(x, layer.weight, own, layer.bias, structure.gcn)
        else:
            both = layer.own.weight if own is None else layer.own.weight + own
            fused = _Fused.apply(x, layer.neighbours.weight, both, layer.own.bias, structure.mean)
        return fused


class _Fused(torch.autograd.Function):
    """operator @ x @ near + x @ own + bias. The products add up in one array, and only `x` is kept for the gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, near: Tensor, own: Tensor | None, bias: Tensor, operator: SparseMatrix) -> Tensor:
        ctx.operator = operator
        ctx.save_for_backward(x, near, own)
        output = product(operator @ x, near, bias)
        return output if own is None else product(x, own, output)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, near, own = ctx.saved_tensors
        spread = ctx.operator.T @ gradient
        of_x, of_near, of_own = product(spread, near.T), transposed_product(x, spread), None
        if own is not None:
            of_x, of_own = product(gradient, own.T, of_x), transposed_product(x, gradient)
        return of_x, of_near, of_own, gradient.sum(0), None
