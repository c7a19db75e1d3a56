"""What a method is: its settings, its modules, and its loss or its step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, get_type_hints

import torch
from torch import Tensor, nn

from evenhop.methods.inputs import Inputs
from evenhop.methods.selection import MEASURES, accuracy
from evenhop.methods.settings import Settings
from evenhop.nn.loss import cross_entropy


@dataclass(frozen=True, kw_only=True)
class Task:
    """The sizes that a method needs to build its modules. They are saved with the model.

    Attributes:
        features: The number of columns in `Inputs.x`.
        classes: The number of classes, which is the number of columns that `Method.forward` must return.
        groups: The number of groups in `Inputs.group`. It is 0 if the method has no group.
        nodes: The number of nodes in the graph that the model is trained on.
        mean_degree: The mean degree of that graph.
    """

    features: int
    classes: int
    groups: int
    nodes: int
    mean_degree: float
    backbone: str | None = None
    group_axis: str | None = None
    """`degree` or `attribute:NAME`, where the method has a group."""
    group_columns: Sequence[int] = ()
    """The feature columns that spell out the group."""


class Validation(NamedTuple):
    """Of the epochs whose `score` is within `slack` of the best, the one with the smallest `gap` is kept."""

    score: float
    gap: float = 0.0
    slack: float = 0.0


class Method(nn.Module):
    """A node classifier, as a `torch.nn.Module`. Subclass it to write a method of your own.

    Write `__init__`, which calls `super().__init__(settings, task)` and builds the modules, and `forward`. Then
    override whichever other hook sets your method apart. Training calls `prepare` and `optimizers` once, `step` for
    each epoch, and then `finish`. Seeding, early stopping, devices and saving are done for you. A saved model holds the
    state dict, so keep all that `forward` needs in parameters and buffers. See `register` for an example.

    Args:
        settings: The user's settings, checked and converted.
        task: The sizes to build the modules for.

    Attributes:
        settings: The settings. To have more, annotate this in your class, as in `settings: MySettings`.
        task: The task.
        needs_group: Set this to True if the method evens out `data.group`. Training then chooses a group if the user
            names none, and refuses a graph on which there are fewer than two.
        tied_to_nodes: Set this to True if the method has weights for each node. It then refuses to predict on another
            graph.
        batchable: Set this to True if the method can train on sampled neighbourhoods. A `batch_size` is refused
            otherwise.
    """

    settings: Settings

    backbones: ClassVar[tuple[str, ...]] = ()
    """The built-in backbones that it runs on, the default first."""
    takes_custom_backbone: ClassVar[bool] = False
    """Whether it also runs on a user's layer, named as `module:Class`."""
    needs_group: ClassVar[bool] = False
    tied_to_nodes: bool = False
    batchable: ClassVar[bool] = False
    activations: ClassVar[int] = 10
    """About how many arrays of nodes × width an epoch holds at once. It decides whether a job fits in memory."""

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__()
        self.settings = settings
        self.task = task

    @classmethod
    def settings_class(cls) -> type[Settings]:
        kind: type[Settings] = get_type_hints(cls)["settings"]
        return kind

    @classmethod
    def defaults(cls, benchmark: str | None, backbone: str | None) -> Mapping[str, object]:
        """Settings that its authors gave for this dataset or backbone. The user's own override them."""
        return {}

    @classmethod
    def candidates(cls, settings: Settings) -> list[Settings]:
        """Settings to train one after another. The best on validation nodes is kept."""
        return [settings]

    def forward(self, data: Inputs) -> Tensor:
        """Score every node. Every method must define this.

        Args:
            data: The graph, or a sampled batch of it.

        Returns:
            Logits, of shape (nodes, classes).
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, data).")

    def loss(self, data: Inputs) -> Tensor:
        """What `step` minimises. By default, the mean cross-entropy over the training nodes.

        Args:
            data: The graph, or a sampled batch of it.

        Returns:
            A scalar tensor.
        """
        return training_loss(self(data), data)

    def prepare(self, data: Inputs) -> None:
        """Run once before the first epoch. It is not run when a saved model is opened. By default it does nothing.

        Args:
            data: The whole graph.
        """

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Make the optimizers, once, after `prepare`.

        Returns:
            The list that `step` is given. By default it holds one Adam over all the parameters, with the settings'
                `learning_rate` and `weight_decay`.
        """
        return [self.adam(self.parameters())]

    def step(self, data: Inputs, optimizers: list[torch.optim.Optimizer]) -> Tensor:
        """Train for one epoch, or on one batch. By default, each optimizer takes one step down `loss`.

        Override this where parts of the model take turns, as an adversary does.

        Args:
            data: The graph, or a sampled batch of it.
            optimizers: What `optimizers` returned.

        Returns:
            The loss, as a scalar tensor. Training stops with a `TrainingError` if it is not finite.
        """
        return descend(self.loss(data), *optimizers)

    def validate(self, data: Inputs) -> Validation:
        """The figures by which the best epoch is chosen. By default, the accuracy on validation nodes."""
        return Validation(accuracy(self(data)[data.val], data.y[data.val]))

    def validate_as_selected(self, data: Inputs) -> Validation:
        """By the measure that the setting `select` names, or else by `validate`."""
        if (measure := MEASURES.get(self.settings.select)) is None:
            return self.validate(data)
        return Validation(measure(self(data)[data.val], data.y[data.val]))

    def finish(self, data: Inputs) -> None:
        """Run once after the last epoch, in evaluation mode, with the selected weights. By default it does nothing.

        Args:
            data: The whole graph.
        """

    def adam(self, parameters: Iterable[nn.Parameter], learning_rate: float | None = None) -> torch.optim.Adam:
        rate = self.settings.learning_rate if learning_rate is None else learning_rate
        return torch.optim.Adam(parameters, lr=rate, weight_decay=self.settings.weight_decay, fused=True)


def descend(loss: Tensor, *optimizers: torch.optim.Optimizer, clip: float | None = None) -> Tensor:
    """One step of each optimizer down `loss`, which is returned detached. `clip` limits the gradient's norm."""
    for optimizer in optimizers:
        _forget_gradients(optimizer)
    loss.backward()
    for optimizer in optimizers:
        if clip is not None:
            nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], clip)
        optimizer.step()
    return loss.detach()


def _forget_gradients(optimizer: torch.optim.Optimizer) -> None:
    """`zero_grad` without its profiling, which is a thirtieth of a small graph's epoch."""
    if type(optimizer).zero_grad is not torch.optim.Optimizer.zero_grad:
        optimizer.zero_grad()
        return
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            parameter.grad = None


def training_loss(logits: Tensor, data: Inputs) -> Tensor:
    """Mean cross-entropy over the training nodes."""
    return cross_entropy(logits.index_select(0, data.train), data.train_labels)
