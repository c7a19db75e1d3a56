"""Boosted trees on a node's features and its neighbours' aggregates. An epoch adds one tree."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from evenhop.fixes.lift.trees import DEPTH, binned, next_tree
from evenhop.methods.base import Method, Task, training_loss
from evenhop.methods.inputs import Inputs
from evenhop.methods.loop import numpy_generator
from evenhop.methods.settings import Between, Count, Selection, Settings, Share, Weight, Width
from evenhop.nn.sparse import SparseMatrix


@dataclass(frozen=True, kw_only=True)
class TreesSettings(Settings):
    epochs: Annotated[int, Between(1, 100_000)] = 1000
    patience: Count = 100
    learning_rate: Weight = 0.05
    select: Selection = "log_loss"
    width: Width = 64
    """More features than this are projected onto as many singular vectors."""
    depth: Annotated[int, Between(0, 16)] = 3
    """The most steps that an aggregate reaches."""
    tried: Share = 0.3
    """The share of the inputs among which each question is chosen."""


class Trees(Method):
    settings: TreesSettings
    projection: Tensor
    """[feature, width], or empty where the features are few."""
    prior: Tensor
    asked: Tensor
    """[tree, question]: the input that is compared with the same place in `cuts`."""
    cuts: Tensor
    leaves: Tensor
    """[tree, leaf, class]. They are 0 in a tree that has not been grown."""

    def __init__(self, settings: TreesSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.register_buffer(
            "projection", torch.zeros(task.features, settings.width * (task.features > settings.width))
        )
        self.register_buffer("prior", torch.zeros(task.classes))
        self.register_buffer("asked", torch.zeros(settings.epochs, DEPTH, dtype=torch.long))
        self.register_buffer("cuts", torch.zeros(settings.epochs, DEPTH))
        self.register_buffer("leaves", torch.zeros(settings.epochs, 2**DEPTH, task.classes))
        self._so_far: Tensor | None = None
        """During training, the logits of the trees so far."""

    def prepare(self, data: Inputs) -> None:
        from sklearn.utils.extmath import randomized_svd

        self._random, self._grown = numpy_generator(), 0
        if self.projection.numel():
            x = sparse.csr_array(data.x.host, dtype=float) if isinstance(data.x, SparseMatrix) else data.x.cpu().numpy()
            *_, vectors = randomized_svd(x, self.settings.width, random_state=self._random.integers(2**32))
            self.projection[:, : len(vectors)] = torch.tensor(vectors.T)
        self.prior.copy_((data.train_labels.bincount(minlength=self.task.classes) + 0.5).log())
        self._inputs, self._so_far = self._aggregates(data), self.prior.repeat(data.structure.nodes, 1)
        self._cuts, self._bins = binned(list(self._inputs[:, data.train].cpu().numpy()))
        self._truth = np.arange(self.task.classes)[:, None] == data.train_labels.cpu().numpy()

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return []

    def step(self, data: Inputs, optimizers: list[torch.optim.Optimizer]) -> Tensor:
        tree, logits = self._grown, self.forward(data)
        tried = max(math.ceil(self.settings.tried * len(self._bins)), 1)
        asked, _, steps = next_tree(self._bins, logits[data.train].T.cpu().numpy(), self._truth, tried, self._random)
        self.asked[tree] = torch.tensor(asked[:, 0])
        self.cuts[tree] = torch.tensor([self._cuts[at][cut] for at, cut in asked])
        self.leaves[tree] = torch.tensor(self.settings.learning_rate * steps.T)
        self._grown += 1
        return training_loss(logits.add_(self._answer(tree, self._inputs)), data)

    def finish(self, data: Inputs) -> None:
        self._so_far = None
        del self._inputs, self._bins, self._truth

    def forward(self, data: Inputs) -> Tensor:
        if self._so_far is not None:
            return self._so_far
        inputs, logits = self._aggregates(data), self.prior.repeat(data.structure.nodes, 1)
        for tree in self.leaves.flatten(1).any(1).nonzero()[:, 0].tolist():
            logits += self._answer(tree, inputs)
        return logits

    def _aggregates(self, data: Inputs) -> Tensor:
        """[input, node]: its features and degree, their mean at each number of steps, and their neighbours' sum."""
        structure, own = data.structure, data.x @ self.projection if self.projection.numel() else data.dense_x
        parts = [torch.cat([own, structure.degree.log1p().unsqueeze(1)], 1)]
        for _ in range(self.settings.depth):
            parts.append(structure.mean @ parts[-1])
        if self.settings.depth:
            parts.append(structure.sum @ parts[0])
        return torch.cat([part.T for part in parts])

    def _answer(self, tree: int, inputs: Tensor) -> Tensor:
        """[node, class]. A node's answers, read as binary digits, number its leaf."""
        digits = 2 ** torch.arange(DEPTH - 1, -1, -1, device=inputs.device).unsqueeze(1)
        return self.leaves[tree][((inputs[self.asked[tree]] > self.cuts[tree].unsqueeze(1)) * digits).sum(0)]
