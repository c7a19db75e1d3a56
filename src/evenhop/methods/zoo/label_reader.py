"""The last network of `even`: a deep GCN that reads known labels beside the features.

It is trained by masked label prediction, as in Shi et al. (IJCAI 2021): each epoch shows it a random half of the
training labels, and asks for the others.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from evenhop.methods.base import Method, Task
from evenhop.methods.inputs import Inputs
from evenhop.methods.zoo.balanced import degree_columns
from evenhop.methods.zoo.deep import DeepGCN
from evenhop.methods.zoo.plain import StackSettings
from evenhop.nn.deep import DeepStack
from evenhop.nn.layers import Linear, feature_dropout
from evenhop.nn.loss import cross_entropy
from evenhop.nn.sparse import SparseMatrix

_DROPOUT_IN_LAYERS = 0.4
"""The share of `dropout` that each layer applies. Sparse features get the whole rate."""


class LabelReader(Method):
    settings: StackSettings
    labels_known: Tensor
    """How many its training graph had."""

    def __init__(self, settings: StackSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.of_self = Linear(task.features, settings.width)
        self.of_label_and_degree = Linear(task.classes + 2, settings.width, bias=False)
        widths = [*[settings.width] * (settings.depth + 1), task.classes]
        self.stack = DeepStack(DeepGCN.layer(residual=True), widths, "batch", _DROPOUT_IN_LAYERS * settings.dropout)
        self.register_buffer("labels_known", torch.tensor(0))

    def prepare(self, data: Inputs) -> None:
        self.labels_known.fill_(len(data.train))

    def loss(self, data: Inputs) -> Tensor:
        asked, shown = data.train[torch.randperm(len(data.train), device=data.train.device)].tensor_split(2)
        return cross_entropy(self._reading(data, shown).index_select(0, asked), data.y[asked])

    def forward(self, data: Inputs) -> Tensor:
        """A training node's row has read that node's own label, so this serves only to validate."""
        return self._reading(data, data.train)

    def without_own_labels(self, data: Inputs) -> Tensor:
        """Logits in which no node's own label has a part.

        It was never shown a larger share of labels than its training graph had, so it reads no more than that.
        Training labels come first, which on that graph leaves the validation nodes as unread as the test nodes.
        """
        order = torch.randperm(data.structure.nodes).to(data.train.device)
        most = round(int(self.labels_known) * data.structure.nodes / self.task.nodes)
        known = torch.cat([rows[order[rows].argsort()] for rows in (data.train, data.val)])[:most]
        logits, (one, other) = self._reading(data, known), known.tensor_split(2)
        logits[one], logits[other] = self._reading(data, other)[one], self._reading(data, one)[other]
        return logits

    def _reading(self, data: Inputs, shown: Tensor) -> Tensor:
        degree = degree_columns(data.structure, self.task)
        labels = degree.new_zeros(len(degree), self.task.classes)
        labels[shown] = F.one_hot(data.y[shown], self.task.classes).to(labels)
        x = feature_dropout(data.x, self.settings.dropout, self.training and isinstance(data.x, SparseMatrix))
        h = self.of_self(x) + self.of_label_and_degree(torch.cat([labels, degree], 1))
        return self.stack.forward(h, data.structure)
