"""The backbones' layers. Each maps (features, structure) to new features."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evenhop.nn.sparse import Features, SparseMatrix, as_dense
from evenhop.nn.structure import Structure

LayerFactory = Callable[[int, int], nn.Module]

_DRAW_LEVELS = 2**15


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """`F.dropout` with the rate rounded to 15 bits: one 64-bit draw then serves four elements."""
    if not training or rate == 0:
        return x
    cut = min(round(rate * _DRAW_LEVELS), _DRAW_LEVELS - 1)
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_()
    draws = bits.view(torch.int16)[: x.numel()].bitwise_and_(_DRAW_LEVELS - 1)
    kept = draws.ge_(cut).to(x.dtype).mul_(_DRAW_LEVELS / (_DRAW_LEVELS - cut))
    return x * kept.view(x.shape)


def feature_dropout(x: Features, rate: float, training: bool) -> Features:
    """Dropout that keeps sparse features sparse."""
    if isinstance(x, SparseMatrix):
        return x.with_values(dropout(x.values, rate, True)) if training and rate else x
    return dropout(x, rate, training)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)


def glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class Linear(nn.Module):
    """`torch.nn.Linear` for sparse or dense input. The weight has one row per input."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound)) if bias else None

    def forward(self, x: Features, structure: Structure | None = None) -> Tensor:
        product = x @ self.weight
        return product if self.bias is None else product.add_(self.bias)


def propagate(operator: SparseMatrix, x: Features, weight: Tensor) -> Tensor:
    """operator @ x @ weight, with the sparse product on the narrower side."""
    if isinstance(x, Tensor) and weight.shape[0] < weight.shape[1]:
        return (operator @ x) @ weight
    return operator @ (x @ weight)


class GCNLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Features, structure: Structure) -> Tensor:
        return propagate(structure.gcn, x, self.weight).add_(self.bias)


class SAGELayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs)
        self.neighbours = Linear(inputs, outputs, bias=False)

    def forward(self, x: Features, structure: Structure) -> Tensor:
        own: Tensor = self.own(x)
        return own + propagate(structure.mean, x, self.neighbours.weight)


class GATLayer(nn.Module):
    """Attention over a node and its neighbours. The heads share the `outputs` columns equally."""

    def __init__(self, inputs: int, outputs: int, heads: int = 1) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)
        self.as_source = glorot(heads, outputs // heads)
        self.as_target = glorot(heads, outputs // heads)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Features, structure: Structure) -> Tensor:
        pattern, heads = structure.with_loops, []
        mapped = (x @ self.weight).chunk(len(self.as_source), dim=1)
        for z, as_source, as_target in zip(mapped, self.as_source, self.as_target, strict=True):
            scores = F.leaky_relu(pattern.pair_sums(z @ as_target, z @ as_source), 0.2)
            largest = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets)
            weights = (scores - largest.index_select(0, pattern.rows)).exp() * pattern.values
            heads.append(pattern.weighted_product(weights, z) / pattern.row_sums(weights))
        return torch.cat(heads, dim=1) + self.bias


class PyGLayer(nn.Module):
    """A layer with PyG's signature, `layer(x, edge_index)`."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Features, structure: Structure) -> Tensor:
        output: Tensor = self.layer(as_dense(x), structure.edge_index)
        return output


class Stack(nn.Module):
    """Layers of the given widths, with ReLU and dropout between them and nothing after the last."""

    def __init__(self, layer: LayerFactory, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.dropout = dropout

    def forward(self, x: Features, structure: Structure) -> Tensor:
        first, *rest = self.layers
        h: Tensor = first(x, structure)
        for layer in rest:
            h = layer(dropout(F.relu(h), self.dropout, self.training), structure)
        return h
