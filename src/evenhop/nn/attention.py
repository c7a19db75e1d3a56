"""The attention of GAT (Veličković et al., ICLR 2018): a softmax of leaky_relu(t + s) over each row's entries."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from evenhop.nn.kernels.attention import SLOPE, attend
from evenhop.nn.kernels.running import as_array, kernels_take
from evenhop.nn.kernels.threads import over_rows
from evenhop.nn.sparse import SparseMatrix

_WIDEST_RANGE = 60
"""Of the sources' scores. Past it, every weight of a row could round to 0 in the kernel."""


def attended(pattern: SparseMatrix, z: Tensor, targets: Tensor, sources: Tensor) -> Tensor:
    """For each row of `pattern`, the mean of `z` over its entries, weighted by attention. No row may be empty.

    `z` and the result are [node, head × column]. `targets` and `sources` are the scores t and s, as [head, node].
    """
    if kernels_take(z) and len(z) == pattern.shape[0] > 0:
        lowest, highest = sources.detach().aminmax()
        if highest - lowest < _WIDEST_RANGE:
            fused: Tensor = _Attention.apply(z, targets, sources, highest, pattern)
            return fused
    heads = zip(z.chunk(len(sources), dim=1), targets, sources, strict=True)
    return torch.cat([_plain_head(pattern, *head) for head in heads], dim=1)


def _plain_head(pattern: SparseMatrix, z: Tensor, targets: Tensor, sources: Tensor) -> Tensor:
    scores = F.leaky_relu(pattern.pair_sums(targets, sources), SLOPE)
    largest = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets)
    weights = (scores - largest.index_select(0, pattern.rows)).exp() * pattern.values
    return pattern.weighted_product(weights, z) / pattern.row_sums(weights)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, targets: Tensor, sources: Tensor, highest: Tensor, pattern: SparseMatrix
    ) -> Tensor:
        # Shifted so that no factor is above 1. A softmax is the same for any shift of a whole row.
        targets, sources = targets + highest, sources - highest
        of_targets = _by_node(torch.stack([targets, SLOPE * targets]).sub_(F.leaky_relu(targets, SLOPE)).exp_())
        of_sources = _by_node(torch.stack([sources, SLOPE * sources]).exp_())
        sums, totals = _sums(pattern, of_targets, of_sources, z, z.new_ones(len(z), len(sources)))
        ctx.pattern, ctx.heads = pattern, _columns_of_heads(len(sources), z)
        per_total = totals[0].reciprocal() @ ctx.heads
        output: Tensor = sums[0] * per_total
        ctx.save_for_backward(z, of_targets, of_sources, sums[1], totals[1], per_total, output)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        z, of_targets, of_sources, by_derivative, derivatives, per_total, output = ctx.saved_tensors

        def dots(left: Tensor, right: Tensor) -> Tensor:
            each: Tensor = (left * right) @ ctx.heads.T
            return each

        # An edge's score has the gradient: its weight's derivative × (scaled · its source's z − along).
        scaled = gradient * per_total
        along = dots(scaled, output)
        sums, totals = _sums(ctx.pattern.T, of_sources, of_targets, scaled, along)
        return (
            sums[0],
            (dots(scaled, by_derivative) - along * derivatives).T,
            (dots(z, sums[1]) - totals[1]).T,
            None,
            None,
        )


def _by_node(factors: Tensor) -> Tensor:
    return factors.permute(2, 0, 1).contiguous()


def _columns_of_heads(heads: int, z: Tensor) -> Tensor:
    """[head, column]: 1 where the column is the head's. A product with it is faster than a short sum or broadcast."""
    return torch.eye(heads).repeat_interleave(z.shape[1] // heads, dim=1)


def _sums(
    pattern: SparseMatrix, of_rows: Tensor, of_columns: Tensor, dense: Tensor, extra: Tensor
) -> tuple[Tensor, Tensor]:
    sums, extra_sums = dense.new_empty(2, *dense.shape), extra.new_empty(2, *extra.shape)
    arrays = map(as_array, (pattern.values, of_rows, of_columns, dense, extra, sums, extra_sums))
    over_rows(attend, pattern.host.indptr, 4 * dense.shape[1], pattern.host.indices, *arrays)
    return sums, extra_sums
