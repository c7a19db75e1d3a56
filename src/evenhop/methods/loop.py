"""The one training loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from evenhop.methods.base import Method, Validation
from evenhop.methods.ensemble import Ensemble
from evenhop.methods.inputs import Inputs
from evenhop.methods.memory import reusing_memory
from evenhop.methods.sampling import batches
from evenhop.support.errors import InputError, TrainingError
from evenhop.support.options import TrainingOptions
from evenhop.support.progress import track

_WORK_FOR_THREADS = 1 << 24
"""About how many multiplications one layer must have."""


def choose_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"{TrainingOptions.device} is {name!r}; choose cpu, cuda or cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"{TrainingOptions.device(name)} is not available to PyTorch on this machine. Use "
            f"{TrainingOptions.device('cpu')}."
        )
    return device


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state as it was."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(int(seed))
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(int(seed))
        yield


@contextmanager
def at_most_threads(most: int) -> Iterator[None]:
    threads = torch.get_num_threads()
    if most >= threads:
        yield
        return
    torch.set_num_threads(most)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def threads_for(method: Method, data: Inputs) -> int:
    """One where a layer takes less time than its rows take to move between cores. A user's layers may be any size."""
    is_built_in, width = type(method).__module__.startswith("evenhop."), method.settings.width
    work = (data.structure.nodes * width + data.structure.adjacency.nnz) * width
    return 1 if is_built_in and work < _WORK_FOR_THREADS else torch.get_num_threads()


def numpy_generator() -> np.random.Generator:
    """A NumPy generator that follows torch's seed."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


class _Checkpoint(NamedTuple):
    score: float
    gap: float
    epoch: int
    weights: dict[str, Tensor]


class _Checkpoints:
    """The weights of every epoch that could still turn out to be the one to keep.

    Those are the Pareto front of a high score and a small gap, as far as it lies within the slack of the best score.
    """

    def __init__(self) -> None:
        self._kept: list[_Checkpoint] = []

    def offer(self, result: Validation, epoch: int, method: Method) -> bool:
        """Whether this epoch is kept."""
        if any(kept.score >= result.score and kept.gap <= result.gap for kept in self._kept):
            return False
        floor = max([result.score, *(kept.score for kept in self._kept)]) - result.slack
        if result.score < floor:
            return False
        self._kept = [
            kept for kept in self._kept if kept.score >= floor and (kept.score > result.score or kept.gap < result.gap)
        ]
        weights = {name: value.clone() for name, value in method.state_dict().items()}
        self._kept.append(_Checkpoint(result.score, result.gap, epoch, weights))
        return True

    def restore(self, method: Method) -> int:
        """Load the weights with the smallest gap, and return their epoch."""
        chosen = min(self._kept, key=lambda kept: kept.gap)
        method.load_state_dict(chosen.weights)
        return chosen.epoch


@reusing_memory()
def run_epochs(method: Method, data: Inputs, description: str) -> int:
    """Train `method` and leave it with the selected weights. Returns the selected epoch."""
    if isinstance(method, Ensemble):
        latest = max(run_epochs(member, data, description) for member in method.members())
        method.eval().finish(data)
        return latest
    with at_most_threads(threads_for(method, data)):
        return _train(method, data, description)


def _train(method: Method, data: Inputs, description: str) -> int:
    settings = method.settings
    selecting = settings.select != "last" and len(data.val) > 0
    method.train()
    method.prepare(data)
    optimizers, checkpoints, last_gain = method.optimizers(), _Checkpoints(), 0
    for epoch in track(range(1, settings.epochs + 1), description, settings.epochs):
        loss = train_epoch(method, data, optimizers)
        if not loss.isfinite():
            raise TrainingError(
                f"{description} stopped: the loss is {float(loss)} at epoch {epoch}. Lower the learning rate "
                f"({TrainingOptions.settings({'learning_rate': 0.001})}), or scale the features."
            )
        if selecting:
            method.eval()
            with torch.no_grad():
                if checkpoints.offer(method.validate_as_selected(data), epoch, method):
                    last_gain = epoch
            if settings.patience and epoch - last_gain >= settings.patience:
                break
    selected = checkpoints.restore(method) if selecting else settings.epochs
    method.eval()
    method.finish(data)
    return selected


def train_epoch(method: Method, data: Inputs, optimizers: list[torch.optim.Optimizer]) -> Tensor:
    if not method.training:
        method.train()
    settings = method.settings
    if not settings.batch_size:
        return method.step(data, optimizers)
    hops = getattr(settings, "depth", 2)
    sampled = batches(data, settings.batch_size, settings.fanout, hops, numpy_generator())
    return torch.stack([method.step(batch, optimizers) for batch in sampled]).mean()
