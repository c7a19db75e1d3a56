"""DegFairGNN (Liu, Nguyen and Fang, AAAI 2023), as its equations print it and as its program runs it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from evenhop.methods.base import Method, Task
from evenhop.methods.inputs import Inputs
from evenhop.methods.registry import layer_factory
from evenhop.methods.settings import Between, Depth, Rate, Selection, Settings, Weight
from evenhop.methods.zoo.deep import Deep, DeepGCN, DeepSAGE, DeepSettings
from evenhop.nn.activation import dropout
from evenhop.nn.correction import CorrectionOptions, DegreeCorrection
from evenhop.nn.deep import DeepStack, Norm
from evenhop.nn.degfair import PrintedLayer, ReleasedGATLayer, ReleasedGCNLayer, ReleasedSAGELayer, group_contrast
from evenhop.nn.layers import Linear, Stack, feature_dropout
from evenhop.nn.loss import log_probabilities
from evenhop.nn.sparse import Features
from evenhop.nn.structure import Structure
from evenhop.support.errors import InputError
from evenhop.support.options import TrainingOptions
from evenhop.support.options.auditing import MAX_HOPS

_PAPER_SETTINGS: dict[str, dict[str, object]] = {
    "chameleon": {"row_normalize": True},
    "squirrel": {"row_normalize": True, "parity_weight": 1e-4, "epochs": 1000},
    "emnlp": {"width": 16, "correction_strength": 1e-3, "parity_weight": 1e-2},
}
_GAT_HEADS = 3
_RELEASED = ("gcn", "gat", "sage")
"""The backbones of the authors' program."""
_DEEP: dict[str, type[Deep]] = {"deep-gcn": DeepGCN, "deep-sage": DeepSAGE}


@dataclass(frozen=True, kw_only=True)
class DegFairSettings(Settings):
    preset: Literal["released", "printed"] = "released"
    """As the authors' program runs it, or as the paper's equations print it."""
    correction_strength: Weight = 1.0
    """ε. Zero is the paper's "no modulation" ablation."""
    parity_weight: Weight = 1e-3
    """μ."""
    regularizer_weight: Weight = 1e-4
    """λ."""
    context_radius: Annotated[int, Between(1, MAX_HOPS)] = 1
    scale_and_shift: bool = True
    contrast: bool = True
    dropout: Rate = 0.5
    weight_decay: Weight = 1e-4
    select: Selection = "last"
    depth: Depth = 2
    """Only a deep backbone can change this and the next two."""
    norm: Norm = "none"
    residual: bool = False

    def __post_init__(self) -> None:
        if self.batch_size and self.context_radius > 1:
            raise InputError(f"A context_radius above 1 needs the whole graph; leave out {TrainingOptions.batch_size}.")


class _NodeWeights(NamedTuple):
    """How the training nodes enter each term of the loss. They are constants, so each term is one product."""

    task: Tensor
    """[class × training node]: negative at each node's label, and 0 elsewhere."""
    parity: Tensor
    """[training node]: see `group_contrast`."""
    regularizer: tuple[Tensor, Tensor]
    """See `DegreeOrder.weights`."""


class DegFair(Method):
    settings: DegFairSettings
    backbones = (*_RELEASED, *_DEEP)
    takes_custom_backbone = True
    batchable = True
    activations = 20

    @classmethod
    def defaults(cls, benchmark: str | None, backbone: str | None) -> Mapping[str, object]:
        chosen = dict(_PAPER_SETTINGS.get((benchmark or "").removesuffix("-filtered"), {}))
        if backbone in ("gat", "sage"):
            chosen["width"] = 16
        if backbone in _DEEP:
            # All as the backbone trains alone, so that the two differ only by the correction.
            chosen |= {**asdict(DeepSettings()), **_DEEP[backbone].defaults(benchmark, None)}
        if backbone not in _RELEASED:
            chosen["preset"] = "printed"
        return chosen

    def __init__(self, settings: DegFairSettings, task: Task) -> None:
        super().__init__(settings, task)
        options = CorrectionOptions(
            preset=settings.preset,
            strength=settings.correction_strength,
            radius=settings.context_radius,
            scale_and_shift=settings.scale_and_shift,
            contrast=settings.contrast,
        )
        if task.backbone not in _DEEP and (settings.depth, settings.norm, settings.residual) != (2, "none", False):
            raise InputError(
                f"On {task.backbone}, degfair has its paper's two layers. To set depth, norm or residual, use "
                f"{TrainingOptions.backbone('deep-gcn')} or {TrainingOptions.backbone('deep-sage')}."
            )
        self.network: nn.Module
        if settings.preset == "printed":
            self.network = _printed_network(settings, task, options)
        elif task.backbone in _RELEASED:
            self.network = (_ReleasedGAT if task.backbone == "gat" else _ReleasedStack)(settings, task, options)
        else:
            raise InputError(
                f"The released preset has no form for {task.backbone}. Use "
                f"{TrainingOptions.settings({'preset': 'printed'})}."
            )
        self.corrections = [module for module in self.modules() if isinstance(module, DegreeCorrection)]

    def forward(self, data: Inputs) -> Tensor:
        logits: Tensor = self.network(data.x, data.structure)
        return logits

    def loss(self, data: Inputs) -> Tensor:
        """Cross-entropy + μ · the parity loss + λ · the regularizer."""
        printed = self.settings.preset == "printed"
        weights = data.kept(("degfair", printed), lambda: self._node_weights(data, printed))
        log_p = log_probabilities(self._training_logits(data)).T
        task_loss = log_p.flatten() @ weights.task
        # The paper compares the groups' probabilities, and the program their logarithms.
        parity = (log_p.exp() @ weights.parity).square().sum() if printed else (log_p @ weights.parity).square().mean()
        *earlier, last_layer = (correction.penalty(weights.regularizer) for correction in self.corrections)
        if isinstance(self.network, _ReleasedGAT):
            earlier = [torch.stack(earlier).mean()]  # Its first layer has a correction for each head.
        regularizer = sum(earlier, last_layer)
        return task_loss + self.settings.parity_weight * parity + self.settings.regularizer_weight * regularizer

    def _training_logits(self, data: Inputs) -> Tensor:
        """The released GCN's last layer is needed on the training nodes only."""
        network = self.network
        if not (isinstance(network, _ReleasedStack) and isinstance(last := network.layers[1], ReleasedGCNLayer)):
            return self.forward(data).index_select(0, data.train)
        rate = self.settings.dropout if self.training else 0.0
        hidden = network.layers[0](data.x, data.structure, rate)
        return network.classifier.forward(last.on_nodes(hidden, data.structure, rate, data.train))

    def _node_weights(self, data: Inputs, printed: bool) -> _NodeWeights:
        """The paper sums over the training nodes, and the program takes their mean."""
        degree, dtype = data.structure.degree[data.train].cpu().double(), next(self.parameters()).dtype
        low = degree <= self.task.mean_degree if printed else degree < degree.mean()
        each = 1 if printed else 1 / len(degree)
        return _NodeWeights(
            task=-each * F.one_hot(data.train_labels, self.task.classes).T.flatten().to(dtype),
            parity=group_contrast(low, dtype).to(data.train.device),
            regularizer=data.structure.by_degree.weights(data.train, each),
        )


def _printed_network(settings: DegFairSettings, task: Task, options: CorrectionOptions) -> nn.Module:
    deep = _DEEP.get(task.backbone or "")
    aggregate = deep.layer(settings.residual) if deep else layer_factory(task.backbone)

    def layer(inputs: int, outputs: int) -> PrintedLayer:
        return PrintedLayer(aggregate(inputs, outputs), inputs, outputs, task.mean_degree, options)

    if deep:
        widths = [task.features, *[settings.width] * settings.depth, task.classes]
        return DeepStack(layer, widths, settings.norm, settings.dropout)
    return Stack(layer, [task.features, settings.width, task.classes], settings.dropout)


class _ReleasedStack(nn.Module):
    def __init__(self, settings: DegFairSettings, task: Task, options: CorrectionOptions) -> None:
        super().__init__()
        width, self.dropout = settings.width, settings.dropout
        layers: list[nn.Module]
        if task.backbone == "gcn":
            sizes, last = [(task.features, width), (width, width)], width
            layers = [ReleasedGCNLayer(*size, task.mean_degree, options) for size in sizes]
        else:
            half = max(width // 2, 1)
            sizes, last = [(task.features, width), (2 * width, half)], 2 * half
            layers = [ReleasedSAGELayer(*size, task.mean_degree, options) for size in sizes]
        self.layers = nn.ModuleList(layers)
        self.classifier = Linear(last, task.classes)

    def forward(self, x: Features, structure: Structure) -> Tensor:
        for layer in self.layers:
            x = layer(x, structure, self.dropout if self.training else 0.0)
        return self.classifier.forward(x)


class _ReleasedGAT(nn.Module):
    def __init__(self, settings: DegFairSettings, task: Task, options: CorrectionOptions) -> None:
        super().__init__()
        self.dropout = settings.dropout
        shared = (task.mean_degree, options, settings.dropout)
        self.heads = nn.ModuleList(ReleasedGATLayer(task.features, settings.width, *shared) for _ in range(_GAT_HEADS))
        self.output = ReleasedGATLayer(_GAT_HEADS * settings.width, task.classes, *shared)

    def forward(self, x: Features, structure: Structure) -> Tensor:
        x = feature_dropout(x, self.dropout, self.training)
        h = torch.cat([head(x, structure) for head in self.heads], dim=1)
        return self.output.forward(dropout(h, self.dropout, self.training), structure)
