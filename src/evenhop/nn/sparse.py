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
from evenhop.nn.activation import Activation, through_mask
from evenhop.nn.kernels.activation import Mask
from evenhop.nn.kernels.product import multiply, multiply_and_mask
from evenhop.nn.kernels.running import NOTHING, as_array, kernels_take
from evenhop.nn.kernels.threads import over_rows


class SparseMatrix:
    """A constant CSR matrix. `matrix @ dense` is differentiable in `dense`.

    A product is a kernel over the CSR arrays, or else an `embedding_bag`. Its gradient is the same with the stored
    transpose, so no message is built per edge.

    `host` is the SciPy matrix. `offsets` [rows + 1], `columns` [entries] and `values` [entries] are its arrays as
    tensors on `device`.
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
        """[entries]: the row of each."""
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

    def layer(self, dense: Tensor, bias: Tensor, activation: Activation | None = None) -> Tensor:
        """activation(matrix @ dense + bias), in one pass where a kernel takes it."""
        if self._kernels_take(dense) and bias.shape == dense.shape[1:] and bias.dtype == dense.dtype:
            mask = None if activation is None else activation.mask(self.shape[0] * dense.shape[1])
            fused: Tensor = _Layer.apply(dense, bias, self, mask)
            return fused
        output = (self @ dense).add_(bias)
        return output if activation is None else activation(output)

    def weighted_product(self, values: Tensor, dense: Tensor) -> Tensor:
        """The product with `values` in place of the stored ones, differentiable in both."""
        product: Tensor = _Product.apply(dense, values, self)
        return product

    def with_values(self, values: Tensor) -> SparseMatrix:
        """The same pattern with other values, which no longer match `host`."""
        return _Reweighted(self, values)

    def scaled(self, factor: float) -> SparseMatrix:
        return SparseMatrix(self.host * factor, self.device, symmetric=self.symmetric)

    def of_rows(self, rows: Tensor) -> SparseMatrix:
        return SparseMatrix(self.host[rows.cpu().numpy()], self.device)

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

    def _kernels_take(self, dense: Tensor) -> bool:
        """A kernel checks no index, so a wrong shape must go to the plain form."""
        return kernels_take(dense) and self.values.is_cpu and dense.dim() == 2 and dense.shape[0] == self.shape[1]

    def _run_kernel(self, values: Tensor, dense: Tensor, bias: Array = NOTHING, mask: Mask | None = None) -> Tensor:
        product, width = dense.new_empty(self.shape[0], dense.shape[1]), dense.shape[1]
        given = self.host.indices, as_array(values.float()), as_array(dense), bias
        if mask is None:
            over_rows(multiply, self.host.indptr, width, *given, product.numpy())
        else:
            over_rows(multiply_and_mask, self.host.indptr, width, *given, mask, product.numpy())
        return product

    def _multiply(self, values: Tensor, dense: Tensor) -> Tensor:
        if self._kernels_take(dense) and values.shape == self.columns.shape:
            return self._run_kernel(values, dense)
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
    """Shares every array with its pattern, but for the values."""

    def __init__(self, pattern: SparseMatrix, values: Tensor) -> None:
        vars(self).update(vars(pattern), values=values)
        self._pattern = pattern

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self._pattern.weighted_product(self.values, dense)

    def _kernels_take(self, dense: Tensor) -> bool:
        """The fused layer knows no gradient for the values. Products reach the kernels through the pattern."""
        return False


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, bias: Tensor, matrix: SparseMatrix, mask: Mask | None) -> Tensor:
        output = matrix._run_kernel(matrix.values, dense, as_array(bias), mask)
        ctx.matrix, ctx.mask = matrix, mask
        ctx.save_for_backward(None if mask is None else output)
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None, None]:
        if ctx.mask is not None:
            gradient = through_mask(gradient, ctx.saved_tensors[0], ctx.mask)
        return ctx.matrix.T @ gradient if ctx.needs_input_grad[0] else None, gradient.sum(0), None, None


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
