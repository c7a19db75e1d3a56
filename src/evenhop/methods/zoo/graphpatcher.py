"""GraphPatcher (Ju et al., NeurIPS 2023): a frozen GCN, and a generator of virtual neighbours that mend low degree.

The generator learns on thinned graphs: each patch should bring back the predictions of the next fuller one.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from evenhop.methods.base import Method, Task, Validation
from evenhop.methods.inputs import Inputs
from evenhop.methods.loop import numpy_generator, run_epochs
from evenhop.methods.selection import MEASURES, accuracy
from evenhop.methods.settings import Between, Weight
from evenhop.methods.zoo.plain import GCN, StackSettings
from evenhop.nn.layers import GCNLayer, Linear, Stack
from evenhop.nn.loss import log_probabilities
from evenhop.nn.structure import Structure
from evenhop.support.progress import showing

_FIRST_THINNING, _TARGET_THINNINGS = 0.9, (0.6, 0.3, 0.0)
"""The shares of edges dropped: from the graph that is patched, and from the target of each patch in turn."""
_SAMPLES, _ANCHORS_IN_A_STEP = 10, 1024


@dataclass(frozen=True, kw_only=True)
class GraphPatcherSettings(StackSettings):
    depth: Annotated[int, Between(2, 2)] = 2
    most_patches: Annotated[int, Between(0, 20)] = 5
    """Validation nodes choose how many a node gets. With 0 it is the GCN."""
    generator_learning_rate: Weight = 0.003


class _Anchors(NamedTuple):
    """The nodes that get patches, with what reaches each in the frozen GCN, before the node's own normalisation."""

    own: Tensor
    """[node, width]: its features times the first layer's weights."""
    first: Tensor
    """[node, width]: the sum of its neighbours' messages in the first layer."""
    second: Tensor
    """The same in the second layer."""
    degree: Tensor
    """[node, 1], counting its loop and its patches."""

    def of_nodes(self, rows: Tensor) -> "_Anchors":
        return _Anchors(*(each[rows] for each in self))


class GraphPatcher(Method):
    settings: GraphPatcherSettings
    activations = 45
    patches: Tensor

    def __init__(self, settings: GraphPatcherSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.gcn = GCN(StackSettings.within(settings), task)
        # The GCN sees a node's features only through its first weights, so a patch is made in that space.
        self.generator = Stack(Linear, [3 * settings.width, 2 * settings.width, settings.width], 0)
        self.register_buffer("patches", torch.tensor(settings.most_patches))

    def prepare(self, data: Inputs) -> None:
        with showing(False):
            run_epochs(self.gcn, data, "Training the GCN")
        random = numpy_generator()

        def samples(rate: float) -> list[Structure]:
            return [_thinned(data.structure, rate, random) for _ in range(_SAMPLES if rate else 1)]

        with torch.no_grad():
            self._starts = [self._anchors(data, each) for each in samples(_FIRST_THINNING)]
            # The mean divergence from several targets differs by a constant from the divergence from their mean.
            self._targets = [
                torch.stack([self.gcn.stack(data.x, each).softmax(1) for each in samples(rate)]).mean(0)
                for rate in _TARGET_THINNINGS
            ]
            self._validated = self._anchors(data, data.structure).of_nodes(data.val)

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(self.generator.parameters(), self.settings.generator_learning_rate, fused=True)]

    def loss(self, data: Inputs) -> Tensor:
        rows = torch.randint(data.structure.nodes, (_ANCHORS_IN_A_STEP,), device=data.structure.device)
        anchors, losses = self._starts[int(torch.randint(_SAMPLES, ()))].of_nodes(rows), []
        for target in self._targets:
            anchors = self._patched(anchors, data)
            losses.append(F.kl_div(log_probabilities(self._logits(anchors)), target[rows], reduction="batchmean"))
        return torch.stack(losses).sum()

    def validate_as_selected(self, data: Inputs) -> Validation:
        return self.validate(data)

    def validate(self, data: Inputs) -> Validation:
        """Also chooses the number of patches."""
        anchors, scores, measure = self._validated, [], MEASURES.get(self.settings.select, accuracy)
        for _ in range(self.settings.most_patches):
            anchors = self._patched(anchors, data)
            scores.append(measure(self._logits(anchors), data.y[data.val]))
        self.patches.fill_(int(np.argmax(scores)) + 1 if scores else 0)
        return Validation(max(scores, default=0.0))

    def forward(self, data: Inputs) -> Tensor:
        anchors = self._anchors(data, data.structure)
        for _ in range(int(self.patches.clamp(max=self.settings.most_patches))):
            anchors = self._patched(anchors, data)
        return self._logits(anchors)

    def _layer(self, place: int) -> GCNLayer:
        layer = self.gcn.stack.layers[place]
        assert isinstance(layer, GCNLayer)
        return layer

    def _anchors(self, data: Inputs, structure: Structure) -> _Anchors:
        own, degree = data.x @ self._layer(0).weight, structure.degree.unsqueeze(1) + 1
        hidden = F.relu(structure.gcn @ own + self._layer(0).bias)
        first, second = (structure.sum @ (each * degree.rsqrt()) for each in (own, hidden))
        return _Anchors(own, first, second, degree)

    def _aggregates(self, anchors: _Anchors) -> tuple[Tensor, Tensor]:
        scale = anchors.degree.rsqrt()
        hidden = F.relu((anchors.first + anchors.own * scale) * scale + self._layer(0).bias.detach())
        return hidden, (anchors.second + hidden * scale) * scale

    def _logits(self, anchors: _Anchors) -> Tensor:
        return self._aggregates(anchors)[1] @ self._layer(1).weight.detach() + self._layer(1).bias.detach()

    def _patched(self, anchors: _Anchors, data: Inputs) -> _Anchors:
        """A patch sends to its own node alone, and receives nothing."""
        patch = self.generator(torch.cat([anchors.own, *self._aggregates(anchors)], dim=1), data.structure)
        hidden = F.relu(patch + self._layer(0).bias.detach())
        return _Anchors(anchors.own, anchors.first + patch, anchors.second + hidden, anchors.degree + 1)


def _thinned(structure: Structure, rate: float, random: np.random.Generator) -> Structure:
    upper = sparse.triu(structure.adjacency, format="csr").astype(np.float32)
    upper.data *= random.random(upper.nnz) >= rate
    upper.eliminate_zeros()
    return Structure((upper + upper.T).tocsr(), structure.device, symmetric=True)
