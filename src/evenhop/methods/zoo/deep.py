"""GCN and GraphSAGE as Luo, Shi and Wu build and tune them ("Classic GNNs are Strong Baselines", NeurIPS 2024)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from torch import Tensor

from evenhop.methods.base import Method, Task
from evenhop.methods.inputs import Inputs
from evenhop.methods.settings import Depth, Rate, Settings, Width
from evenhop.nn.deep import DeepLayer, DeepStack, Norm
from evenhop.nn.layers import GCNLayer, LayerFactory, SAGELayer

_MINESWEEPER = {"dropout": 0.2, "weight_decay": 0.0, "epochs": 2000, "select": "auc", "patience": 0}
_SQUIRREL = {"width": 256, "dropout": 0.7, "patience": 0}
_CHAMELEON = {"weight_decay": 1e-3, "epochs": 200, "patience": 0}


@dataclass(frozen=True, kw_only=True)
class DeepSettings(Settings):
    depth: Depth = 4
    width: Width = 64
    dropout: Rate = 0.3
    norm: Norm = "batch"
    residual: bool = True


class Deep(Method):
    settings: DeepSettings
    activations = 6
    kind: ClassVar[type[GCNLayer | SAGELayer]]
    tuned: ClassVar[Mapping[str, Mapping[str, object]]]
    """By benchmark: the authors' settings. They have none for Tolokers, where validation nodes chose ours."""

    @classmethod
    def defaults(cls, benchmark: str | None, backbone: str | None) -> Mapping[str, object]:
        return cls.tuned.get(benchmark or "", {})

    @classmethod
    def layer(cls, residual: bool) -> LayerFactory:
        return partial(DeepLayer, cls.kind, residual=residual)

    def __init__(self, settings: DeepSettings, task: Task) -> None:
        super().__init__(settings, task)
        widths = [task.features, *[settings.width] * settings.depth, task.classes]
        self.stack = DeepStack(self.layer(settings.residual), widths, settings.norm, settings.dropout)

    def forward(self, data: Inputs) -> Tensor:
        return self.stack.forward(data.x, data.structure)


class DeepGCN(Deep):
    kind = GCNLayer
    tuned: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "minesweeper": _MINESWEEPER | {"depth": 12},
        "tolokers": {"weight_decay": 0.0},
        "squirrel-filtered": _SQUIRREL | {"depth": 4},
        "chameleon-filtered": _CHAMELEON
        | {"depth": 5, "width": 512, "dropout": 0.2, "learning_rate": 0.005, "norm": "none", "residual": False},
    }


class DeepSAGE(Deep):
    kind = SAGELayer
    tuned: ClassVar[Mapping[str, Mapping[str, object]]] = {
        "minesweeper": _MINESWEEPER | {"depth": 15},
        "squirrel-filtered": _SQUIRREL | {"depth": 3},
        "chameleon-filtered": _CHAMELEON | {"depth": 4, "width": 256, "dropout": 0.7},
    }
