"""What FairWalk and Residual2Vec share: an epoch is one walk from each node, fed to skip-gram."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from evenhop.graph import Array
from evenhop.methods.embedding import EmbeddingMethod, EmbeddingSettings
from evenhop.methods.inputs import Inputs
from evenhop.methods.loop import numpy_generator
from evenhop.methods.settings import Between, Weight
from evenhop.methods.walks import NoiseDistribution, by_group, train_skip_gram, walk


@dataclass(frozen=True, kw_only=True)
class WalkSettings(EmbeddingSettings):
    learning_rate: Weight = 0.025
    """It falls in equal steps from one epoch to the next."""
    walk_length: Annotated[int, Between(2, 1000)] = 40
    window: Annotated[int, Between(1, 100)] = 10


class WalkEmbedding(EmbeddingMethod):
    settings: WalkSettings

    def start_walking(self, data: Inputs, group: Array) -> None:
        self._random, self._epochs_done = numpy_generator(), 0
        self._around = by_group(data.structure.adjacency, group)
        uniform = self._random.random((2, self.task.nodes, self.settings.width), np.float32)
        self._centres, self._contexts = (uniform - np.float32(0.5)) / np.float32(self.settings.width)

    def next_walks(self) -> Array:
        return walk(self._around, self.settings.walk_length, self._random)

    def learn(self, walks: Array, noise: NoiseDistribution, negatives: int, shrink_window: bool) -> Tensor:
        """One epoch of skip-gram. With `shrink_window`, each node's window is of a random size, as in word2vec."""
        rate = self.settings.learning_rate * (1 - self._epochs_done / self.settings.epochs)
        self._epochs_done += 1
        tables = self._centres, self._contexts
        return torch.tensor(
            train_skip_gram(walks, *tables, self.settings.window, shrink_window, negatives, noise, rate, self._random)
        )

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return []

    def embed(self, data: Inputs) -> Tensor:
        return torch.from_numpy(self._centres * (data.structure.host_degree > 0)[:, None])
