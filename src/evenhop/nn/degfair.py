"""DegFairGNN's layers (Liu, Nguyen and Fang, AAAI 2023) and its parity loss.

The paper's equations and the authors' program differ. *Printed* is the first form, and *released* the second.
"""

import math
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evenhop.nn.activation import Activation, dropout
from evenhop.nn.correction import CODE_WIDTH, CorrectionOptions, DegreeCorrection
from evenhop.nn.dense import affine
from evenhop.nn.kernels.running import kernels_take
from evenhop.nn.layers import Linear, aggregates_first
from evenhop.nn.released_gcn import Rows
from evenhop.nn.sparse import Features
from evenhop.nn.structure import Structure

_INPUT_SCALE = math.sqrt(CODE_WIDTH)
_LARGEST_EXPONENT = 60.0
_SLOPE = 0.01


def group_contrast(low: Tensor, dtype: torch.dtype) -> Tensor:
    """Weights that give the mean where `low` holds minus the mean elsewhere. Zero if either group is empty."""
    lows = int(low.sum())
    if lows in (0, len(low)):
        return torch.zeros(len(low), dtype=dtype, device=low.device)
    return low.to(dtype) / lows - (~low).to(dtype) / (len(low) - lows)


def mean_degree(degree: Tensor) -> float:
    """In double precision, on the CPU, since some devices lack it."""
    return float(degree.cpu().double().mean())


def degree_parity_loss(out: Tensor, degree: Tensor, mask: Tensor, *, threshold: float | None = None) -> Tensor:
    """DegFairGNN's parity loss: how far the low-degree nodes' mean output is from the other nodes'.

    It is the squared Euclidean distance between the two means.

    Args:
        out: The model's outputs, of shape (nodes, classes). The paper uses class probabilities.
        degree: Each node's degree, of shape (nodes,).
        mask: The nodes to compare, usually the training nodes, as booleans of shape (nodes,).
        threshold: The largest degree that counts as low. By default, the mean of `degree` over all the nodes.

    Returns:
        A scalar tensor. It is 0 if the nodes in `mask` are all of low degree, or all of high degree.

    Raises:
        IndexError: `out`, `degree` and `mask` are not of the same number of nodes.

    Examples:
        The two nodes of low degree have the mean output (0.75, 0.25), and the other two (0.25, 0.75). So the loss is
        0.5² + 0.5².

        >>> import torch
        >>> from evenhop.nn import degree_parity_loss
        >>> out = torch.tensor([[1.0, 0.0], [0.5, 0.5], [0.5, 0.5], [0.0, 1.0]])
        >>> degree = torch.tensor([1, 1, 5, 5])
        >>> degree_parity_loss(out, degree, torch.ones(4, dtype=torch.bool))
        tensor(0.5000)
    """
    low = degree <= (mean_degree(degree) if threshold is None else threshold)
    return (group_contrast(low[mask], out.dtype) @ out[mask]).square().sum()


class DegFairConv(nn.Module):
    """Adds DegFairGNN's correction for degree to any PyG layer. Apply your activation after it.

    The output for a node is `conv`'s, plus ε · ((1 + γ) ⊙ f(c) + β). Here c is the mean of the inputs in the node's
    local context, which is the nodes within `radius` steps. The linear map f is one of two: one for nodes of low
    degree, and one for the rest. The scale γ and the shift β are learnt functions of the node's degree. This is the
    form that the paper prints (Liu, Nguyen and Fang, AAAI 2023), which differs from that of its authors' program.

    To train as the paper does, add `regularizer` and `degree_parity_loss` to your loss.

    Args:
        conv: A layer that is called as `conv(x, edge_index, ...)`.
        in_channels: The width of its input.
        out_channels: The width of its output.
        strength: ε, the weight of the correction.
        radius: How many steps the local context reaches.
        threshold: The largest degree that counts as low. By default it is the mean degree in the first call, which is
            then kept in the state dict. Give the whole graph's when you train on sampled batches.
        scale_and_shift: False sets γ = β = 0.
        contrast: False gives both groups the same f.

    Examples:
        A star, in which node 0 is linked to three others:

        >>> import torch
        >>> from torch_geometric.nn import GCNConv
        >>> from evenhop.nn import DegFairConv
        >>> edge_index = torch.tensor([[0, 0, 0, 1, 2, 3], [1, 2, 3, 0, 0, 0]])
        >>> layer = DegFairConv(GCNConv(8, 2), in_channels=8, out_channels=2)
        >>> out = layer(torch.randn(4, 8), edge_index)
        >>> out.shape
        torch.Size([4, 2])
        >>> float(layer.threshold)
        1.5
        >>> train_mask = torch.tensor([True, True, False, False])
        >>> loss = torch.nn.functional.cross_entropy(out[train_mask], torch.tensor([0, 1]), reduction="sum")
        >>> (loss + 1e-4 * layer.regularizer(train_mask)).backward()
    """

    threshold: Tensor

    def __init__(
        self,
        conv: nn.Module,
        in_channels: int,
        out_channels: int,
        *,
        strength: float = 1.0,
        radius: int = 1,
        threshold: float | None = None,
        scale_and_shift: bool = True,
        contrast: bool = True,
    ) -> None:
        super().__init__()
        options = CorrectionOptions(
            strength=strength, radius=radius, scale_and_shift=scale_and_shift, contrast=contrast
        )
        self.conv = conv
        self.correction = DegreeCorrection(in_channels, out_channels, options)
        self.register_buffer("threshold", torch.tensor(math.nan if threshold is None else float(threshold)))
        self._seen: tuple[Tensor, Tensor | None, Structure] | None = None
        """The last call's `edge_index` and `degree`, and the structure that was built from them."""

    def forward(self, x: Tensor, edge_index: Tensor, *args: Any, degree: Tensor | None = None, **kwargs: Any) -> Tensor:
        """Apply `conv`, and add the correction.

        Args:
            x: The inputs, of shape (nodes, in_channels).
            edge_index: The edges, of shape (2, edges): senders, then receivers. The correction ignores self-loops and
                repeated edges.
            *args: Passed on to `conv`.
            degree: For a sampled batch, each node's degree in the whole graph, of shape (nodes,). By default, degrees
                are counted in `edge_index`.
            **kwargs: Passed on to `conv`.

        Returns:
            The outputs, of shape (nodes, out_channels).

        Raises:
            ValueError: If `edge_index` is a sparse adjacency, or if it or `degree` has the wrong shape.
        """
        structure = self._structure(edge_index, len(x), degree)
        if self.threshold.isnan():
            self.threshold.fill_(mean_degree(structure.degree))
        output: Tensor = self.conv(x, edge_index, *args, **kwargs)
        return output + self.correction.forward(x, structure, float(self.threshold))

    def regularizer(self, mask: Tensor) -> Tensor:
        """The paper's two constraints on the correction, L3 + L4, for the last call of the layer.

        L3 is the squared length of the correction that a node would get in the other degree group. L4 is the squared
        length of its γ, plus that of its β. With `contrast=False` there is no L3.

        Args:
            mask: The nodes to sum over, usually the training nodes, as booleans of shape (nodes,).

        Returns:
            A scalar tensor. It is a sum over the nodes, and not a mean.

        Raises:
            RuntimeError: If the layer has not yet been called.
        """
        if self._seen is None:
            raise RuntimeError("The regularizer belongs to a forward pass: call the layer first.")
        _, _, structure = self._seen
        return self.correction.penalty(structure.by_degree.weights(mask))

    def _structure(self, edge_index: Tensor, nodes: int, degree: Tensor | None) -> Structure:
        if edge_index.layout != torch.strided or edge_index.dim() != 2 or len(edge_index) != 2:
            raise ValueError("DegFairConv needs an edge_index of shape (2, edges), not a sparse adjacency.")
        if degree is not None and degree.shape != (nodes,):
            raise ValueError(f"degree has shape {tuple(degree.shape)} for {nodes} nodes; pass degree[batch.n_id].")
        if self._seen is not None:
            seen_edges, seen_degree, structure = self._seen
            # What was built under `inference_mode` cannot be trained with.
            is_usable = torch.is_inference_mode_enabled() or not seen_edges.is_inference()
            if is_usable and structure.nodes == nodes and _same(seen_edges, edge_index) and _same(seen_degree, degree):
                return structure
        structure = Structure.from_edge_index(edge_index, nodes, degree)
        self._seen = (edge_index.clone(), None if degree is None else degree.clone(), structure)
        return structure


def _same(first: Tensor | None, second: Tensor | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.device == second.device and torch.equal(first, second)


class PrintedLayer(nn.Module):
    """AGGR(v) + ε · D(v), around any of our layers."""

    def __init__(
        self, aggregate: nn.Module, inputs: int, outputs: int, threshold: float, options: CorrectionOptions
    ) -> None:
        super().__init__()
        self.aggregate = aggregate
        self.correction = DegreeCorrection(inputs, outputs, options)
        self.threshold = threshold

    def forward(self, x: Features, structure: Structure) -> Tensor:
        aggregated: Tensor = self.aggregate(x, structure)
        return aggregated + self.correction.forward(x, structure, self.threshold)


class _ReleasedLayer(nn.Module):
    """What the three layers of the authors' program share."""

    def __init__(self, inputs: int, outputs: int, threshold: float, options: CorrectionOptions) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs)
        self.correction = DegreeCorrection(outputs, outputs, options)
        self.threshold = threshold

    def mapped(self, x: Features, structure: Structure) -> Tensor:
        """z = s · (x W + b), where s is `_INPUT_SCALE`. The factor is applied wherever that costs least."""
        weight, bias = self.linear.weight, _INPUT_SCALE * cast(Tensor, self.linear.bias)
        if isinstance(x, Tensor):
            return affine(x, _INPUT_SCALE * weight, bias)
        if x is structure.features:
            return structure.kept("scaled features", lambda: x.scaled(_INPUT_SCALE)).layer(weight, bias)
        return self.linear.forward(x).mul_(_INPUT_SCALE)

    def mapped_and_summed(self, x: Features, structure: Structure) -> tuple[Tensor, Tensor]:
        """z, and its sum over neighbours."""
        z, weight, bias = self.mapped(x, structure), self.linear.weight, self.linear.bias
        if bias is None or not (structure.is_constant(x) and aggregates_first(x, weight, structure)):
            return z, structure.sum @ z
        # Σ (x W + b) is Σ [x, 1] times W with b below it.
        summed = structure.product(structure.sum, x, with_ones=True)
        return z, affine(summed, _INPUT_SCALE * torch.cat([weight, bias.unsqueeze(0)]))

    def parts(self, x: Features, structure: Structure) -> tuple[Tensor, Tensor, Tensor]:
        """z, its sum over neighbours, and the signed correction. One aggregation serves the last two."""
        z, total = self.mapped_and_summed(x, structure)
        return z, total, self.correction(z, structure, self.threshold, total)


class ReleasedGCNLayer(_ReleasedLayer):
    """(z + its sum over neighbours + the signed correction) / (degree + 1), then a leaky rectifier and dropout."""

    def forward(self, x: Features, structure: Structure, dropout_rate: float = 0) -> Tensor:
        activation, (z, total) = Activation(dropout_rate, _SLOPE), self.mapped_and_summed(x, structure)
        if self._can_fuse(z):
            rows = self._rows(structure, None)
            return self.correction.in_released_gcn(z, total, structure, rows, activation.mask(z.numel()))
        correction = self.correction(z, structure, self.threshold, total)
        return activation(correction.add_(z).add_(total).mul_(structure.one_over_degree_plus_one))

    def on_nodes(self, x: Tensor, structure: Structure, dropout_rate: float, nodes: Tensor) -> Tensor:
        """Those rows of `forward`. The penalty then holds for these nodes only."""
        if not self._can_fuse(x):
            return Activation(dropout_rate, slope=1)(self.forward(x, structure).index_select(0, nodes))
        z, summing = self.mapped(x, structure), structure.kept(("sum", nodes), lambda: structure.sum.of_rows(nodes))
        rows, mask = self._rows(structure, nodes), Activation(dropout_rate, _SLOPE).mask(len(nodes) * z.shape[1])
        return self.correction.in_released_gcn(z.index_select(0, nodes), summing @ z, structure, rows, mask)

    def _can_fuse(self, x: Tensor) -> bool:
        return kernels_take(x) and self.correction.options.radius == 1

    def _rows(self, structure: Structure, nodes: Tensor | None) -> Rows:
        threshold, strength = self.threshold, self.correction.options.strength
        return structure.kept(
            (Rows, nodes, threshold, strength),
            lambda: Rows.of(structure, slice(None) if nodes is None else nodes.numpy(), threshold, strength),
        )


class ReleasedSAGELayer(_ReleasedLayer):
    """The output is twice `outputs` wide: the node's own half, then its neighbours'."""

    def forward(self, x: Features, structure: Structure, dropout_rate: float = 0) -> Tensor:
        z, total, correction = self.parts(x, structure)
        degree = structure.degree.unsqueeze(1)
        assert self.linear.bias is not None
        # (Σ x_u) W + b, recovered from Σ z_u, which holds the scale and one b for each neighbour.
        mapped = total / _INPUT_SCALE + (1 - degree) * self.linear.bias
        return Activation(dropout_rate, _SLOPE)(torch.cat([z, (mapped + correction) / (degree + 1)], dim=1))


class ReleasedGATLayer(_ReleasedLayer):
    """One head. As in the authors' program, a weight is exp(−leaky_relu(score)), and a node has no self-loop."""

    def __init__(self, inputs: int, outputs: int, threshold: float, options: CorrectionOptions, dropout: float) -> None:
        super().__init__(inputs, outputs, threshold, options)
        self.attention = nn.Parameter(nn.init.xavier_normal_(torch.empty(1, 2 * outputs), gain=math.sqrt(2)))
        self.dropout = dropout

    def forward(self, x: Features, structure: Structure) -> Tensor:
        z, _, correction = self.parts(x, structure)
        pattern, (as_target, as_source) = structure.sum, self.attention.view(2, -1)
        scores = -F.leaky_relu(pattern.pair_sums(z @ as_target, z @ as_source), 0.2)
        weights = scores.clamp(max=_LARGEST_EXPONENT).exp() * pattern.values
        attended = pattern.weighted_product(dropout(weights, self.dropout, self.training), z)
        return F.leaky_relu((attended + correction) / (pattern.row_sums(weights) + 1))
