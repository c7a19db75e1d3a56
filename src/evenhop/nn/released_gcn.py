"""DegFairGNN's released GCN layer from z and its sum onwards, as one step for autograd."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from evenhop.graph import Array
from evenhop.nn.activation import through_mask
from evenhop.nn.dense import map_into, summed_outer_products
from evenhop.nn.kernels.activation import Mask
from evenhop.nn.kernels.modulation import ByNode, combine, combine_backward
from evenhop.nn.kernels.running import NOTHING, as_array
from evenhop.nn.kernels.threads import over_range, summed_over
from evenhop.nn.structure import Structure


class Rows(NamedTuple):
    """Some or all of a graph's nodes, as the kernels take them."""

    graph_size: int
    """The number of nodes in the whole graph."""
    groups: tuple[Array, Array]
    """Those of low degree, and the others."""
    rank: Tensor
    """Each one's place in the order of degree."""
    by_node: ByNode

    @classmethod
    def of(cls, structure: Structure, nodes: Array | slice, threshold: float, strength: float) -> "Rows":
        degree, rank = structure.host_degree[nodes], structure.by_degree.rank.numpy()[nodes]
        is_low, level = degree < threshold, structure.by_degree.lookup.host.indices[rank]
        factors = np.where(is_low, strength, -strength), 1 / np.maximum(degree, 1), 1 / (degree + 1)
        by_node = ByNode(level, *np.array(factors, np.float32))
        return cls(structure.nodes, (np.flatnonzero(is_low), np.flatnonzero(~is_low)), torch.tensor(rank), by_node)


class FusedLayer(torch.autograd.Function):
    """mask((z + total ± ε D) / (degree + 1)), and the length of each row of D. `total` is z's sum over neighbours.

    The first is [row, column], for the given `rows`. The lengths are for all nodes, in the order of degree.
    """

    @staticmethod
    def forward(
        ctx: Any,
        z: Tensor,
        total: Tensor,
        for_low: Tensor,
        for_high: Tensor,
        modulation: Tensor,
        rows: Rows,
        mask: Mask,
    ) -> tuple[Tensor, Tensor]:
        mapped = _by_group(rows, total, (for_low, for_high), NOTHING)
        output, lengths = z.new_empty(z.shape), z.new_empty(len(z))
        arrays = map(as_array, (modulation, mapped, z, total, lengths, output))
        over_range(combine, len(z), _work_of_a_row(z), rows.by_node, *arrays)
        output = through_mask(output, output, mask)
        ctx.rows, ctx.mask = rows, mask
        ctx.save_for_backward(total, for_low, for_high, modulation, mapped, output, lengths)
        # Not by the kernel, whose threads would then write all over each other's cache lines.
        return output, z.new_zeros(rows.graph_size).index_copy_(0, rows.rank, lengths)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, of_output: Tensor, of_lengths: Tensor) -> tuple[Tensor | None, ...]:
        total, for_low, for_high, modulation, mapped, output, lengths = ctx.saved_tensors
        of_z = through_mask(of_output, output, ctx.mask)
        per_length = of_lengths.index_select(0, ctx.rows.rank) / lengths.clamp(min=1e-20)
        of_mapped = torch.empty_like(mapped)
        arrays = map(as_array, (modulation, mapped, per_length, of_z, of_mapped))
        of_modulation = torch.from_numpy(
            summed_over(
                combine_backward, len(mapped), _work_of_a_row(mapped), modulation.shape, ctx.rows.by_node, *arrays
            )
        )
        of_total = _by_group(ctx.rows, of_mapped, (for_low.T, for_high.T), as_array(of_z).ravel())
        of_maps = (summed_outer_products(group, total, of_mapped) for group in ctx.rows.groups)
        return of_z, of_total, *of_maps, of_modulation, None, None


def _work_of_a_row(values: Tensor) -> int:
    return 8 * max(values.shape[1], 16)


def _by_group(rows: Rows, tall: Tensor, maps: tuple[Tensor, Tensor], added: Array) -> Tensor:
    mapped = tall.new_empty(tall.shape)
    for group, weight in zip(rows.groups, maps, strict=True):
        map_into(mapped, group, tall, weight, added)
    return mapped
