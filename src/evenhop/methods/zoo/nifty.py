"""NIFTY (Agarwal, Lakkaraju and Zitnik, UAI 2021): representations that survive noise and a change of group."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import spectral_norm

from evenhop.methods.base import Method, Task, Validation
from evenhop.methods.features import column_moments, without_columns
from evenhop.methods.inputs import Inputs
from evenhop.methods.settings import Between, Rate, Settings, Share, Weight, Width
from evenhop.nn.activation import dropout, relu_and_dropout
from evenhop.nn.layers import Linear
from evenhop.nn.loss import log_probabilities
from evenhop.nn.sparse import Features, SparseMatrix


@dataclass(frozen=True, kw_only=True)
class NIFTYSettings(Settings):
    width: Width = 16
    weight_decay: Weight = 1e-5
    similarity_weight: Share = 0.6
    """λ."""
    feature_noise: Share = 0.1
    edge_noise: Rate = 0.001
    depth: Annotated[int, Between(2, 16)] | None = None
    """None is the authors' encoder: one GCN layer, or two of GraphSAGE."""
    dropout: Rate = 0.5
    """Between the layers."""
    flip_group: bool = True


class View(NamedTuple):
    """The input [x · scale + shift ‖ group], kept in parts so that sparse features stay sparse."""

    x: Features
    scale: Tensor
    shift: Tensor
    group: Tensor
    operator: SparseMatrix

    def mapped(self, linear: Linear) -> Tensor:
        of_x, of_group = linear.weight.split([len(self.shift), self.group.shape[1]])
        return torch.addmm(self.x @ (self.scale * of_x) + self.shift @ of_x, self.group, of_group)


def _bounded(inputs: int, outputs: int, bias: bool = True) -> Linear:
    """With a spectral norm of 1, which bounds its Lipschitz constant."""
    linear = Linear(inputs, outputs, bias=bias)
    spectral_norm(linear)
    return linear


def _block(width: int) -> list[nn.Module]:
    return [_bounded(width, width), nn.BatchNorm1d(width), nn.ReLU(), _bounded(width, width)]


class NIFTY(Method):
    settings: NIFTYSettings
    backbones = ("gcn", "sage")
    needs_group = True
    scale: Tensor

    def __init__(self, settings: NIFTYSettings, task: Task) -> None:
        super().__init__(settings, task)
        width, inputs = settings.width, task.features + task.groups
        self.neighbours, self.bias = _bounded(inputs, width, bias=False), nn.Parameter(torch.zeros(width))
        is_sage = task.backbone == "sage"
        if is_sage:
            self.own, self.norm = _bounded(inputs, width, bias=False), nn.BatchNorm1d(width)
            self.second_own, self.second_neighbours = (_bounded(width, width), _bounded(width, width, bias=False))
        further = 0 if settings.depth is None else settings.depth - (2 if is_sage else 1)
        self.further = nn.ModuleList(_bounded(width, width) for _ in range(further))
        self.further_own = nn.ModuleList(_bounded(width, width, bias=False) for _ in range(further if is_sage else 0))
        self.projector = nn.Sequential(*_block(width), nn.BatchNorm1d(width))
        self.predictor = nn.Sequential(*_block(width))
        self.classifier = _bounded(width, task.classes)
        self.register_buffer("scale", torch.ones(task.features, 1))

    def prepare(self, data: Inputs) -> None:
        # Bounded weights cannot amplify sparse columns, which vary little, enough to move a logit.
        if isinstance(data.x, SparseMatrix):
            deviation = column_moments(data.x)[1].unsqueeze(1)
            self.scale.copy_(torch.where(deviation > 1e-6, 1 / deviation, 1))

    def view(self, data: Inputs, *, noisy: bool, flipped: bool = False) -> View:
        """The group is always read from our own one-hot columns, so that a flip changes all of it."""
        settings, task, group = self.settings, self.task, data.group
        x = data.kept("without group", lambda: without_columns(data.x, task.group_columns))
        shift = torch.zeros(task.features, device=group.device)
        if noisy:
            shift[torch.rand_like(shift) < settings.feature_noise] = float(torch.randn(()))
            shift[list(task.group_columns)] = 0
        if flipped:
            group = torch.where(group >= 0, (group + torch.randint_like(group, 1, task.groups)) % task.groups, -1)
        one_hot = F.one_hot(group + 1, task.groups + 1)[:, 1:].float()
        return View(x, self.scale, shift, one_hot, self._operator(data, settings.edge_noise if noisy else 0.0))

    def _operator(self, data: Inputs, drop_rate: float) -> SparseMatrix:
        """The backbone's operator, normalised anew after each directed edge is dropped with this chance."""
        is_sage = self.task.backbone == "sage"
        whole = data.structure.mean if is_sage else data.structure.gcn
        entries, device = len(whole.values), whole.device
        if not drop_rate or not entries:
            return whole
        # Hits of a Poisson process, which cost as much as the few dropped edges rather than as all of them.
        hits = int(torch.poisson(-entries * torch.tensor(-drop_rate).log1p()))
        dropped = torch.randint(entries, (hits,), device=device).unique()
        dropped = dropped[whole.rows[dropped] != whole.columns[dropped]]
        before = data.structure.degree + (0 if is_sage else 1)  # a GCN counts the self-loop
        growth = before / (before - whole.rows[dropped].bincount(minlength=len(before))).clamp(min=1)
        of_rows = growth if is_sage else growth.sqrt()
        values = of_rows.index_select(0, whole.rows).mul_(whole.values).index_fill_(0, dropped, 0)
        return whole.with_values(values if is_sage else values.mul_(of_rows.index_select(0, whole.columns)))

    def encode(self, view: View) -> Tensor:
        h = view.operator @ view.mapped(self.neighbours) + self.bias
        rate, is_sage = self.settings.dropout, self.task.backbone == "sage"
        if is_sage:
            h = dropout(self.norm(F.relu(F.normalize(h + view.mapped(self.own)))), rate, self.training)
            h = F.normalize(self.second_own(h) + view.operator @ self.second_neighbours(h))
        for place, layer in enumerate(self.further):
            own = relu_and_dropout(h, rate, self.training)
            h = view.operator @ layer(own)
            if is_sage:
                h = F.normalize(h + self.further_own[place](own))
        return h

    def forward(self, data: Inputs) -> Tensor:
        return self.classifier.forward(self.encode(self.view(data, noisy=False)))

    def two_views(self, data: Inputs) -> list[View]:
        return [self.view(data, noisy=True), self.view(data, noisy=True, flipped=self.settings.flip_group)]

    def losses(self, views: list[View], nodes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """How unlike the two views are, and the cross-entropy."""
        with parametrize.cached():
            z = [self.encode(view).index_select(0, nodes) for view in views]
            projected = [self.projector(each) for each in z]
            task_loss = F.nll_loss(log_probabilities(self.classifier(torch.cat(z))), labels.repeat(2))
            predicted = torch.cat([self.predictor(each) for each in projected])
        return disagreement(predicted, torch.cat(projected[::-1])), task_loss

    def loss(self, data: Inputs) -> Tensor:
        unlikeness, task_loss = self.losses(self.two_views(data), data.train, data.train_labels)
        return self.settings.similarity_weight * unlikeness + (1 - self.settings.similarity_weight) * task_loss

    def validate(self, data: Inputs) -> Validation:
        views = data.kept("validation views", lambda: self.two_views(data))
        unlikeness, task_loss = self.losses(views, data.val, data.y[data.val])
        return Validation(-float(self.settings.similarity_weight * unlikeness + task_loss))


def disagreement(predicted: Tensor, target: Tensor) -> Tensor:
    """The negative cosine, with no gradient through the target, as in SimSiam (Chen and He, CVPR 2021)."""
    return -F.cosine_similarity(predicted, target.detach()).mean()
