"""Products with a sparse matrix whose pattern does not change during training."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from evenhop.graph import Array
from evenhop.graph.adjacency import entry_rows


class SparseMatrix:
    """A constant CSR matrix. `matrix @ dense` is differentiable in `dense`.

    A product is an `embedding_bag` over the CSR arrays, and its gradient is the same with the stored
    transpose, so no message is built per edge.
    """

    def __init__(self, matrix: sparse.csr_array, device: torch.device, *, symmetric: bool = False) -> None:
        self.host = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
        self.device = device
        self.shape: tuple[int, int] = matrix.shape
        self.symmetric = symmetric
        self.offsets = torch.tensor(self.host.indptr, device=device)
        self.columns = torch.tensor(self.host.indices, device=device)
        self.values = torch.tensor(self.host.data, dtype=torch.float32, device=device)

    @property
    def T(self) -> SparseMatrix:
        return self if self.symmetric else self._transposed

    @cached_property
    def _transposed(self) -> SparseMatrix:
        return SparseMatrix(self.host.T.tocsr(), self.device)

    @cached_property
    def rows(self) -> Tensor:
        return torch.tensor(entry_rows(self.host), device=self.device)

    @cached_property
    def transposed_order(self) -> Tensor:
        """For each entry of the transpose, its position among this matrix's entries."""
        positions = np.arange(self.host.nnz, dtype=self.host.indices.dtype)
        numbered = sparse.csr_array((positions, self.host.indices, self.host.indptr), shape=self.shape)
        return torch.tensor(numbered.T.tocsr().data, device=self.device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        if not (dense.requires_grad and torch.is_grad_enabled()):
            return self._multiply(self.values, dense)
        product: Tensor = _Product.apply(dense, None, self)
        return product

    def weighted_product(self, values: Tensor, dense: Tensor) -> Tensor:
        """The product with `values` in place of the stored ones, differentiable in both."""
        product: Tensor = _Product.apply(dense, values, self)
        return product

    def with_values(self, values: Tensor) -> SparseMatrix:
        """The same pattern with other values, which no longer match `host`."""
        return _Reweighted(self, values)

    def row_sums(self, values: Tensor) -> Tensor:
        """One value per stored entry, added up by row, as a column."""
        return torch.segment_reduce(values, "sum", offsets=self.offsets).unsqueeze(1)

    def pair_sums(self, of_rows: Tensor, of_columns: Tensor) -> Tensor:
        """`of_rows[i] + of_columns[j]` for each stored entry (i, j)."""
        sums: Tensor = _PairSums.apply(of_rows, of_columns, self)
        return sums

    def pair_dots(self, of_rows: Tensor, of_columns: Tensor) -> Tensor:
        """`of_rows[i] · of_columns[j]` for each stored entry (i, j)."""
        dots: Tensor = _PairDots.apply(of_rows, of_columns, self)
        return dots

    def to_dense(self) -> Tensor:
        return self.values.new_zeros(self.shape).index_put_((self.rows, self.columns), self.values)

    def _multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        # Detached, or embedding_bag prepares a backward pass of its own and leaves its fast kernel.
        return F.embedding_bag(
            self.columns,
            (dense.detach() if dense.requires_grad else dense).contiguous(),
            self.offsets,
            mode="sum",
            per_sample_weights=(values.detach() if values.requires_grad else values).to(dense.dtype),
            include_last_offset=True,
        )

    def _entry_dots(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[i] · right[j]` for each stored entry (i, j), without gathering either."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            zeros = left.new_zeros(len(self.columns))
            pattern = torch.sparse_csr_tensor(self.offsets, self.columns, zeros, self.shape, check_invariants=False)
            dots: Tensor = torch.sparse.sampled_addmm(pattern, left.contiguous(), right.T).values()
        return dots


class _Reweighted(SparseMatrix):
    def __init__(self, pattern: SparseMatrix, values: Tensor) -> None:
        vars(self).update(vars(pattern), values=values)
        self._pattern = pattern

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self._pattern.weighted_product(self.values, dense)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, values: Tensor | None, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense if ctx.needs_input_grad[1] else None, values)
        return matrix._multiply(matrix.values if values is None else values, dense)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        matrix: SparseMatrix = ctx.matrix
        dense, values = ctx.saved_tensors
        of_dense = of_values = None
        if ctx.needs_input_grad[0]:
            weights = matrix.T.values if values is None else values.index_select(0, matrix.transposed_order)
            of_dense = matrix.T._multiply(weights, gradient)
        if ctx.needs_input_grad[1]:
            of_values = matrix._entry_dots(gradient, dense)
        return of_dense, of_values, None


class _PairSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, of_rows: Tensor, of_columns: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        return of_rows.index_select(0, matrix.rows).add_(of_columns.index_select(0, matrix.columns))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        matrix: SparseMatrix = ctx.matrix
        return (
            torch.segment_reduce(gradient, "sum", offsets=matrix.offsets),
            gradient.new_zeros(matrix.shape[1]).index_add_(0, matrix.columns, gradient),
            None,
        )


class _PairDots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, of_rows: Tensor, of_columns: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(of_rows, of_columns)
        return matrix._entry_dots(of_rows, of_columns).clone()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        matrix: SparseMatrix = ctx.matrix
        of_rows, of_columns = ctx.saved_tensors
        transposed = gradient.index_select(0, matrix.transposed_order)
        return (matrix._multiply(gradient.contiguous(), of_columns), matrix.T._multiply(transposed, of_rows), None)


Features = Tensor | SparseMatrix


def as_dense(x: Features) -> Tensor:
    return x.to_dense() if isinstance(x, SparseMatrix) else x


def as_features(matrix: Array | sparse.csr_array, device: torch.device) -> Features:
    """Sparse where that is faster, however the matrix is stored."""
    rows, width = matrix.shape
    stored = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    if width > 32 and stored < 0.2 * rows * width:
        return SparseMatrix(sparse.csr_array(matrix), device)
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return torch.tensor(dense, dtype=torch.float32, device=device)
