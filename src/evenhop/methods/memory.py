"""Memory for training: saying before it starts that a job will not fit, and keeping it between epochs."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator

import torch

from evenhop.graph import Graph
from evenhop.methods.base import Method
from evenhop.methods.settings import Settings
from evenhop.support.errors import InputError
from evenhop.support.memory import free_bytes
from evenhop.support.options import TrainingOptions

_BYTES_PER_ENTRY = 40
"""The operators, their transposes, and the copies made while building them."""
_BYTES_PER_FEATURE = 12
_ARRAYS_TO_PREDICT = 5
"""Of nodes × width. Predicting takes the whole graph, even after training in batches."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
"""Options of `mallopt`, from glibc's malloc.h."""


@contextlib.contextmanager
def reusing_memory() -> Iterator[None]:
    """Make glibc keep freed memory inside the block.

    Otherwise it hands each large array back to the system, and faulting it in again is half of a large epoch.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # glibc cannot be asked for its settings. These are the ones that it adapts to once it has met large arrays.
        for option, value in ((_M_MMAP_MAX, 1 << 16), (_M_MMAP_THRESHOLD, 1 << 25), (_M_TRIM_THRESHOLD, 1 << 26)):
            libc.mallopt(option, value)
        libc.malloc_trim(0)


def bytes_needed(graph: Graph, method: type[Method], settings: Settings, features: int) -> int:
    """An estimate, beyond the graph itself."""
    depth, entries = getattr(settings, "depth", None) or 2, graph.adjacency.nnz
    if graph.features is not None:
        stored_features = graph.features.size
    else:
        # Encoded columns that are this many are mostly one-hot, and are stored sparse.
        stored_features = graph.nodes * (features if features <= 160 else 32)
    bytes_per_row = 4 * settings.width
    trained_rows = graph.nodes
    if settings.batch_size:
        trained_rows = min(graph.nodes, settings.batch_size * (settings.fanout + 1) ** depth)
    rows = max(trained_rows * method.activations * max(depth, 2) // 2, graph.nodes * _ARRAYS_TO_PREDICT)
    return int(entries * _BYTES_PER_ENTRY + stored_features * _BYTES_PER_FEATURE + rows * bytes_per_row)


def bytes_available(device: torch.device) -> int:
    if device.type == "cuda":
        # The driver counts as used the blocks that PyTorch has freed and keeps.
        kept = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return int(torch.cuda.mem_get_info(device)[0] + kept)
    return free_bytes()


def require_memory(
    graph: Graph, name: str, method: type[Method], settings: Settings, features: int, device: torch.device
) -> None:
    needed, available = bytes_needed(graph, method, settings, features), bytes_available(device)
    if needed > available:
        way_out = f"Lower the width with {TrainingOptions.settings({'width': 'N'})}"
        if method.batchable:
            batches = (
                f"a smaller {TrainingOptions.batch_size}" if settings.batch_size else TrainingOptions.batch_size(1024)
            )
            way_out = (
                f"Train on sampled neighbourhoods with {batches}, or lower the width with "
                f"{TrainingOptions.settings({'width': 'N'})}"
            )
        raise InputError(
            f"{name} needs about {needed / 1e9:.1f} GB here, and {available / 1e9:.1f} GB is free. {way_out}."
        )
