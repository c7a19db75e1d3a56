"""A graph as layers need it: each operator normalised once, on first use, and kept."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from evenhop.graph import Array
from evenhop.graph.structure import local_context
from evenhop.nn.sparse import SparseMatrix

T = TypeVar("T")


class Kept:
    """Constants of a training run, each built on first use."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._values:
            self._values[key] = build()
        value: T = self._values[key]
        return value


@dataclass(frozen=True, eq=False)
class DegreeOrder:
    """The nodes from the lowest degree to the highest, so that a degree group is a run of rows."""

    degrees: Array
    """[node], sorted."""
    distinct: Tensor
    rank: Tensor
    """Each node's row in this order."""
    sort: SparseMatrix
    """`sort @ x` puts the rows of x in this order, and `sort.T` puts them back."""
    sort_and_divide: SparseMatrix
    """Also divides each row by its degree."""
    lookup: SparseMatrix
    """Hands each sorted node its row of a table that has one for each distinct degree."""

    def weights(self, nodes: Tensor, each: float = 1.0) -> tuple[Tensor, Tensor]:
        """`each` on the given nodes (a mask or indices): by sorted row, and added up by distinct degree."""
        by_row = self.distinct.new_zeros(len(self.degrees), 1)
        by_row[self.rank[nodes]] = each
        return by_row[:, 0], (self.lookup.T @ by_row)[:, 0]


class Structure:
    """A graph's operators, such as `sum`, `mean` and `gcn`. Each is [node, node], and is applied as `operator @ x`.

    Row v of `adjacency` lists the nodes that send to v. In a sampled batch, `degree` is the whole graph's, and the
    entries are weighted to add up to it. If the nodes' `features` are given, their products with the operators are
    kept too. A name with `host` is a NumPy or SciPy copy, on the CPU.
    """

    def __init__(
        self,
        adjacency: sparse.csr_array,
        device: torch.device | str = "cpu",
        *,
        degree: Array | None = None,
        symmetric: bool = False,
        features: object = None,
    ) -> None:
        self.adjacency = adjacency
        self.device = torch.device(device)
        self.nodes: int = adjacency.shape[0]
        self.symmetric = symmetric
        self.host_degree: Array = np.diff(adjacency.indptr) if degree is None else degree
        self.degree = torch.tensor(self.host_degree, dtype=torch.float32, device=self.device)
        self.kept = Kept()
        self.features = features
        self._products: dict[tuple[SparseMatrix, bool], tuple[int, Tensor]] = {}

    def is_constant(self, x: object) -> bool:
        """Whether `x` is the nodes' dense features, with a version that tells of any change in place."""
        return x is self.features and isinstance(x, Tensor) and not x.requires_grad and not x.is_inference()

    def product(self, operator: SparseMatrix, x: Tensor, *, with_ones: bool = False) -> Tensor:
        """operator @ x, or operator @ [x, 1]. The caller must not change it in place."""
        may_keep, key = self.is_constant(x) and not torch.is_inference_mode_enabled(), (operator, with_ones)
        if may_keep and key in self._products and self._products[key][0] == x._version:
            return self._products[key][1]
        product = operator @ (F.pad(x, (0, 1), value=1) if with_ones else x)
        if may_keep:
            self._products[key] = x._version, product
        return product

    @classmethod
    def from_edge_index(cls, edge_index: Tensor, nodes: int, degree: Tensor | None = None) -> Structure:
        """PyG's convention: messages flow from the first row to the second. Loops and repeats are dropped."""
        source, target = edge_index[:, edge_index[0] != edge_index[1]].cpu().numpy()
        adjacency = sparse.csr_array((np.ones(len(source), bool), (target, source)), shape=(nodes, nodes))
        known = None if degree is None else degree.detach().cpu().numpy()
        return cls(adjacency, edge_index.device, degree=known)

    @cached_property
    def sum(self) -> SparseMatrix:
        return SparseMatrix(self.adjacency, self.device, symmetric=self.symmetric)

    @cached_property
    def mean(self) -> SparseMatrix:
        """The mean over neighbours; 0 at an isolated node."""
        return self._row_normalised(self.adjacency)

    @cached_property
    def with_loops(self) -> SparseMatrix:
        return SparseMatrix(self._looped(), self.device, symmetric=self.symmetric)

    @cached_property
    def gcn(self) -> SparseMatrix:
        """D̃^(-1/2) (A + I) D̃^(-1/2), where D̃ holds degree + 1 (Kipf and Welling, ICLR 2017)."""
        scale = sparse.diags_array((self.host_degree + 1).astype(np.float32) ** -0.5)
        return SparseMatrix((scale @ self._looped() @ scale).tocsr(), self.device, symmetric=self.symmetric)

    @cached_property
    def by_degree(self) -> DegreeOrder:
        order = np.argsort(self.host_degree, kind="stable")
        ranked = self.host_degree[order]
        distinct, position = np.unique(ranked, return_inverse=True)

        def picking(rows: Array, weights: Array) -> SparseMatrix:
            return SparseMatrix(sparse.csr_array((weights, rows, np.arange(self.nodes + 1))), self.device)

        return DegreeOrder(
            degrees=ranked,
            distinct=torch.tensor(distinct, dtype=torch.float32, device=self.device),
            rank=torch.tensor(np.argsort(order), device=self.device),
            sort=picking(order, np.ones(self.nodes)),
            sort_and_divide=picking(order, 1 / np.maximum(ranked, 1)),
            lookup=picking(position, np.ones(self.nodes)),
        )

    @cached_property
    def one_over_degree_plus_one(self) -> Tensor:
        return (self.degree + 1).reciprocal().unsqueeze(1)

    @cached_property
    def edge_index(self) -> Tensor:
        return torch.stack([self.sum.columns, self.sum.rows]).long()

    def context_mean(self, radius: int, *, with_self: bool) -> SparseMatrix:
        """The mean over the nodes within `radius` steps."""

        def build() -> SparseMatrix:
            context = self._looped() if radius == 1 else local_context(self.adjacency, radius)
            if not with_self:
                context = context - sparse.eye_array(self.nodes, dtype=np.float32, format="csr")
            return self._row_normalised(context)

        return self.kept(("context", radius, with_self), build)

    def _looped(self) -> sparse.csr_array:
        return self.adjacency.astype(np.float32) + sparse.eye_array(self.nodes, dtype=np.float32, format="csr")

    def _row_normalised(self, matrix: sparse.csr_array) -> SparseMatrix:
        matrix = matrix.astype(np.float32)
        scale = sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1))
        return SparseMatrix((scale @ matrix).tocsr(), self.device)
