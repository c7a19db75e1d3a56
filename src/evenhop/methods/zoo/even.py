"""`even`: five networks that fail on different nodes, and a lift that blends them."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from evenhop.fixes.lift.shift import homophily_is_shifted
from evenhop.methods.base import Method, Task
from evenhop.methods.ensemble import Ensemble
from evenhop.methods.inputs import Inputs
from evenhop.methods.selection import MEASURES
from evenhop.methods.settings import Settings
from evenhop.methods.zoo.balanced import Balanced, EvenSettings, degree_columns
from evenhop.methods.zoo.label_reader import LabelReader
from evenhop.methods.zoo.plain import GCN, GraphSAGE, StackSettings
from evenhop.nn.activation import relu_and_dropout
from evenhop.nn.layers import Linear, SAGELayer, feature_dropout
from evenhop.nn.normalisation import normalised_and_activated
from evenhop.nn.sparse import SparseMatrix

_SHIFTED = (
    "The nodes to predict seem to differ in local homophily from the validation nodes. So `even` "
    "predicts with its balanced network alone, and without its lift, which would trust the validation nodes."
)
_SHARES = torch.linspace(0, 1, 11)
_DROPOUT_WHEN_DEEP = 0.6
"""The share of `dropout` that `Deep` applies at each of its many layers. Sparse features get the whole rate."""


class Deep(Method):
    """Residual GraphSAGE layers, for labels that depend on a neighbourhood in more than one step."""

    settings: StackSettings

    def __init__(self, settings: StackSettings, task: Task) -> None:
        super().__init__(settings, task)
        width = settings.width
        self.of_self, self.of_degree = Linear(task.features, width), Linear(2, width, bias=False)
        self.layers = nn.ModuleList(SAGELayer(width, width) for _ in range(settings.depth))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(settings.depth))
        self.classifier = Linear(width, task.classes)

    def forward(self, data: Inputs) -> Tensor:
        rate = _DROPOUT_WHEN_DEEP * self.settings.dropout
        x = feature_dropout(data.x, self.settings.dropout, self.training and isinstance(data.x, SparseMatrix))
        h = self.of_self(x) + self.of_degree(degree_columns(data.structure, self.task))
        h = relu_and_dropout(h, rate, self.training)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = h + normalised_and_activated(layer(h, data.structure), norm, rate)
        return self.classifier.forward(h)


def _pooled(*logits: Tensor) -> Tensor:
    """Logits of the mean of the probabilities."""
    return torch.stack(logits).log_softmax(2).logsumexp(0)


def _mixed(first: Tensor, second: Tensor, share: Tensor) -> Tensor:
    """Logits of a mean of the probabilities, in which the second has that `share`."""
    return torch.logaddexp(first.log_softmax(1) + (1 - share).log(), second.log_softmax(1) + share.log())


class Even(Ensemble):
    settings: EvenSettings
    batchable = True
    activations = 18
    is_shifted: Tensor
    readers_share: Tensor
    """In the second opinion."""

    @classmethod
    def variant(cls, settings: Settings) -> type[Method]:
        assert isinstance(settings, EvenSettings)
        return cls if settings.reads in ("all", "all-but-labels") else Balanced

    def __init__(self, settings: EvenSettings, task: Task) -> None:
        super().__init__(settings, task)
        if settings.select == "best":
            # Their scores are blended. And the epoch that is luckiest in accuracy would look too good to the blend.
            settings = replace(settings, select="log_loss")
        narrow = replace(StackSettings.within(settings), width=max(settings.width // 2, 1))
        self.balanced = Balanced(replace(settings, reads="features"), task)
        # Each further layer would multiply the size of a sampled batch.
        depth = settings.depth if settings.batch_size else settings.depth + 1
        self.deep = Deep(replace(narrow, depth=depth), task)
        self.sage, self.gcn = GraphSAGE(narrow, task), GCN(narrow, task)
        self.register_buffer("is_shifted", torch.tensor(False))
        self.reader: LabelReader | None = None
        if settings.label_depth and settings.reads == "all" and not settings.batch_size:
            own = replace(StackSettings.within(settings), depth=settings.label_depth, weight_decay=0)
            self.reader = LabelReader(own, task)
            self.register_buffer("readers_share", torch.tensor(0.0))

    def members(self) -> list[Method]:
        return [self.balanced, self.deep, self.sage, self.gcn, *([self.reader] if self.reader else [])]

    def finish(self, data: Inputs) -> None:
        """Test for a shift, by the pooled scores. A lift makes a test of its own later."""
        self.is_shifted.fill_(False)
        with torch.no_grad():
            labels, chances, validation = (each.cpu().numpy() for each in (data.y, self(data).softmax(1), data.val))
            if self.reader and len(data.val):
                plain, read = self._plain(data)[data.val], self.reader(data)[data.val]
                fits = [MEASURES["log_loss"](_mixed(plain, read, share), data.y[data.val]) for share in _SHARES]
                self.readers_share.copy_(_SHARES[fits.index(max(fits))])
        self.is_shifted.fill_(homophily_is_shifted(data.structure.adjacency, labels, chances, validation, data.test))

    def forward(self, data: Inputs) -> Tensor:
        if self.is_shifted:
            return self.balanced.forward(data)
        return _pooled(self.balanced(data), self.deep(data))

    def second_opinion(self, data: Inputs) -> Tensor:
        if self.reader is None:
            return self._plain(data)
        return _mixed(self._plain(data), self.reader.without_own_labels(data), self.readers_share)

    def _plain(self, data: Inputs) -> Tensor:
        return _pooled(self.sage(data), self.gcn(data))

    @property
    def ends_in_a_lift(self) -> bool:
        return self.settings.reads == "all" and not self.is_shifted

    @property
    def remarks(self) -> tuple[str, ...]:
        return (_SHIFTED,) if self.is_shifted else ()
