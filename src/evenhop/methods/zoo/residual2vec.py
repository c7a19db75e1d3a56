"""Residual2Vec (Kojaku et al., NeurIPS 2021): embed only what a random graph of the same kind cannot explain."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from evenhop.graph import Array
from evenhop.methods.inputs import Inputs
from evenhop.methods.settings import PositiveCount, Width
from evenhop.methods.walk_embedding import WalkEmbedding, WalkSettings
from evenhop.methods.walks import make_noise
from evenhop.nn.sparse import SparseMatrix
from evenhop.support.errors import InputError
from evenhop.support.options import TrainingOptions

MAX_FACTORISED_NODES = 6000
_COLUMNS_AT_ONCE = 32
_OVERSAMPLING = 10


@dataclass(frozen=True, kw_only=True)
class Residual2VecSettings(WalkSettings):
    epochs: PositiveCount = 5
    """Walks from each node, for the sampling solver."""
    width: Width = 64
    solver: Literal["auto", "factorise", "sample"] = "auto"
    null_model: Literal["auto", "degree", "uniform"] = "auto"
    """`auto` discounts degree, and the group too if it is an attribute. `uniform` discounts nothing."""


def group_transitions(adjacency: sparse.csr_array, group: Array, window: int) -> Array:
    """Where a walk of up to `window` steps between groups ends, in the degree-corrected block model."""
    members = np.eye(group.max() + 1)[group]
    between = members.T @ (adjacency @ members)
    step = between / np.maximum(between.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray(np.mean([np.linalg.matrix_power(step, t) for t in range(1, window + 1)], axis=0))


def residuals(adjacency: sparse.csr_array, group: Array, mass: Array, window: int) -> Tensor:
    """ln P_data − ln P_null for all pairs, or 0 where no walk connects them. In a group, the null follows `mass`."""
    nodes, degree = len(group), adjacency.sum(axis=1)
    step = SparseMatrix(
        (sparse.diags_array(1 / np.where(degree > 0, degree, 1)) @ adjacency).tocsr(), torch.device("cpu")
    )
    mass_of_group = np.maximum(np.bincount(group, mass), 1e-300)
    # [group, node]: the chance that a walk from the group visits the node.
    null = group_transitions(adjacency, group, window)[:, group] * mass / mass_of_group[group]
    result = torch.empty(nodes, nodes)
    for columns in torch.arange(nodes).split(_COLUMNS_AT_ONCE):
        reached = torch.zeros(nodes, len(columns))
        reached[columns, torch.arange(len(columns))] = 1
        visits = torch.zeros_like(reached)
        for _ in range(window):
            reached = step @ reached
            visits += reached
        expected = torch.from_numpy(null[:, columns.numpy()][group] * window).float()
        result[:, columns] = torch.where(visits > 0, (visits / expected).log(), 0)
    return result


class Residual2Vec(WalkEmbedding):
    settings: Residual2VecSettings

    def prepare(self, data: Inputs) -> None:
        settings, adjacency, nodes = self.settings, data.structure.adjacency, self.task.nodes
        group = np.zeros(nodes, np.int64)
        if settings.null_model == "auto" and self.task.group_axis != "degree":
            group = np.unique(data.group.cpu().numpy(), return_inverse=True)[1]
        mass = np.ones(nodes, np.int64) if settings.null_model == "uniform" else data.structure.host_degree
        if settings.solver == "factorise" and nodes > MAX_FACTORISED_NODES:
            raise InputError(
                f"Factorising is limited to {MAX_FACTORISED_NODES:,} nodes. Use "
                f"{TrainingOptions.settings({'solver': 'sample'})}."
            )
        self.start_walking(data, np.zeros(nodes, np.int64))
        self._noise = None
        if settings.solver == "sample" or nodes > MAX_FACTORISED_NODES:
            self._noise = make_noise(group, group_transitions(adjacency, group, settings.window), mass)
            return
        positive_part = residuals(adjacency, group, mass, settings.window).clamp_(min=0)
        left, values, _ = torch.svd_lowrank(positive_part, q=min(settings.width + _OVERSAMPLING, nodes), niter=1)
        vectors = (left * values.sqrt())[:, : settings.width].numpy()
        self._centres = np.pad(vectors, ((0, 0), (0, settings.width - vectors.shape[1])))

    def step(self, data: Inputs, optimizers: list[torch.optim.Optimizer]) -> Tensor:
        if self._noise is None:
            return torch.zeros(())
        return self.learn(self.next_walks(), self._noise, negatives=1, shrink_window=False)
