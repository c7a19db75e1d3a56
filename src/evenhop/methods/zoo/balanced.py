"""The first network of `even`: it copes with heterophily, and its training is balanced over structure."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evenhop.graph.groups import quantiles
from evenhop.graph.structure import neighbour_labels
from evenhop.methods.base import Method, Task, Validation
from evenhop.methods.ensemble import EnsembleSettings
from evenhop.methods.inputs import Inputs
from evenhop.methods.settings import Between, Count, Depth, PositiveCount, Rate, Settings, Share, Width
from evenhop.nn.layers import GCNLayer, Linear
from evenhop.nn.loss import log_probabilities
from evenhop.nn.normalisation import normalised_and_activated
from evenhop.nn.structure import Structure
from evenhop.support.errors import InputError
from evenhop.support.options import TrainingOptions

_HOMOPHILY_BINS, _DEGREE_GROUPS, _SMALLEST_CELL = 5, 3, 5
# With `reads="links"` each node has weights of its own, which memorise the few nodes that full balance weighs most.
_BALANCE_WITH_LINKS = 0.25
# So `links` must win clearly. It cannot predict on another graph, and fails on kinds of node that validation lacks.
_MARGIN_FOR_LINKS = 0.03


@dataclass(frozen=True, kw_only=True)
class EvenSettings(EnsembleSettings):
    epochs: PositiveCount = 300
    patience: Count = 60
    width: Width = 64
    depth: Depth = 2
    dropout: Rate = 0.5
    reads: Literal["all", "all-but-labels", "auto", "features", "links"] = "all"
    """The last three are the balanced network alone, on a node's own features or on its links. `auto` tries both."""
    label_depth: Annotated[int, Between(0, 16)] = 6
    """The layers of the network that reads labels. 0 leaves it out."""
    balance: Share = 1.0
    """A node's loss is weighted by its cell's size to the power of minus this."""

    def __post_init__(self) -> None:
        if self.batch_size and self.reads == "links":
            raise InputError(f"reads=links needs the whole graph; leave out {TrainingOptions.batch_size}.")


def cell_weights(data: Inputs, nodes: Tensor, labelled: Tensor, power: float) -> Tensor:
    """Weights for `nodes` that even out the cells of degree × homophily, as the labels of `labelled` show it."""
    labels = torch.full_like(data.y, -1).index_copy_(0, labelled, data.y[labelled]).cpu().numpy()
    rows = nodes.cpu().numpy()
    bins = neighbour_labels(data.structure.adjacency, labels).bins(_HOMOPHILY_BINS)[rows]
    degree = data.structure.host_degree[rows]
    cells = (bins + 1) * _DEGREE_GROUPS + quantiles(degree, _DEGREE_GROUPS).assign(degree).codes
    weights = np.maximum(np.bincount(cells), _SMALLEST_CELL)[cells] ** -float(power)
    return torch.tensor(weights / weights.sum(), dtype=torch.float32, device=nodes.device)


def degree_columns(structure: Structure, task: Task) -> Tensor:
    """[node, 2]: the logarithm of degree + 1, less that at the mean degree; and whether the node is isolated."""
    return torch.stack([structure.degree.log1p() - math.log1p(task.mean_degree), structure.degree == 0], 1)


class Balanced(Method):
    settings: EvenSettings
    batchable = True
    activations = 12

    @classmethod
    def candidates(cls, settings: Settings) -> list[Settings]:
        assert isinstance(settings, EvenSettings)
        if settings.reads != "auto":
            return [settings]
        if settings.batch_size:
            return [replace(settings, reads="features")]
        return [replace(settings, reads="features"), replace(settings, reads="links")]

    def __init__(self, settings: EvenSettings, task: Task) -> None:
        super().__init__(settings, task)
        width, self.tied_to_nodes = settings.width, settings.reads == "links"
        self.of_neighbours = Linear(task.features, width)
        self.of_self = Linear(task.nodes if self.tied_to_nodes else task.features, width, bias=False)
        self.of_degree = Linear(2, width, bias=False)
        self.layers = nn.ModuleList(GCNLayer(width, width) for _ in range(settings.depth - 1))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(settings.depth))
        self.classifier = Linear(width, task.classes)

    def forward(self, data: Inputs) -> Tensor:
        structure, rate = data.structure, self.settings.dropout
        degree = degree_columns(structure, self.task)
        h = self.of_self(structure.sum if self.tied_to_nodes else data.x)
        h = h.add_(structure.gcn @ self.of_neighbours(data.x)).addmm_(degree, self.of_degree.weight)
        h = normalised_and_activated(h, self.norms[0], rate)
        for layer, norm in zip(self.layers, self.norms[1:], strict=True):
            h = h + normalised_and_activated(layer(h, structure), norm, rate)
        return self.classifier.forward(h)

    def prepare(self, data: Inputs) -> None:
        power = self.settings.balance * (_BALANCE_WITH_LINKS if self.tied_to_nodes else 1)
        self._weights = torch.zeros_like(data.structure.degree)
        self._weights[data.train] = cell_weights(data, data.train, data.train, power)
        if len(data.val):
            # Half plain and half balanced, and the same for both candidates, so that their scores compare.
            balanced = cell_weights(data, data.val, torch.cat([data.train, data.val]), self.settings.balance)
            self._validation_weights = (balanced + 1 / len(balanced)) / 2

    def loss(self, data: Inputs) -> Tensor:
        weights = self._weights[data.train if data.rows is None else data.rows[data.train]]
        log_p = log_probabilities(self(data).index_select(0, data.train))
        return weights @ F.nll_loss(log_p, data.train_labels, reduction="none") / weights.sum()

    def validate(self, data: Inputs) -> Validation:
        right = self(data)[data.val].argmax(1) == data.y[data.val]
        margin = _MARGIN_FOR_LINKS if self.tied_to_nodes else 0.0
        return Validation(float(self._validation_weights @ right.float()) - margin)

    def validate_as_selected(self, data: Inputs) -> Validation:
        if self.settings.select != "log_loss":
            return super().validate_as_selected(data)
        losses = F.cross_entropy(self(data)[data.val], data.y[data.val], reduction="none")
        return Validation(-float((self._validation_weights @ losses).nan_to_num(math.inf)))
