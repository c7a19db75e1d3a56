"""Sharing a kernel's work among threads, so that the result does not depend on their number."""

import math
from collections.abc import Callable

import numpy as np
import torch

from evenhop.graph import Array
from evenhop.nn.kernels.team import pytorchs_team, run_on_team

Kernel = Callable[..., None]
"""Compiled, and called as `kernel(first, last, ...)`."""

_WORK_FOR_A_THREAD = 1 << 17
"""In multiplications, or steps as cheap. With fewer, handing them over costs more than it saves."""
_LEAST_WORK_FOR_A_TOTAL = 16
"""For each of its elements. Each block's total is cleared and added up on one thread."""
_MOST_BLOCKS = 16


def over_range(kernel: Kernel, count: int, work: int, *arguments: object) -> None:
    """Calls `kernel(first, last, *arguments)` on runs that cover `count` things, each of which is so much `work`."""
    parts = _parts(count * work)
    _each_run(kernel, [count * part // parts for part in range(parts + 1)], arguments)


def over_rows(kernel: Kernel, offsets: Array, width: int, *arguments: object) -> None:
    """Calls `kernel(first, last, offsets, *arguments)` on runs of a sparse matrix's rows, of equal work."""
    rows, entries = len(offsets) - 1, int(offsets[-1])
    parts = _parts(entries * max(width, 16))
    cuts = [int(offsets.searchsorted(offsets.dtype.type(entries * part // parts))) for part in range(1, parts)]
    _each_run(kernel, [0, *cuts, rows], (offsets, *arguments))


def summed_over(kernel: Kernel, count: int, work: int, shape: tuple[int, ...], *arguments: object) -> Array:
    """Calls `kernel(first, last, offsets, *arguments, totals)` on runs of blocks, and sums the blocks' `totals`.

    The blocks go by the work alone, so the order of the additions does not depend on the number of threads.
    """
    most = count * work // max(_WORK_FOR_A_THREAD, _LEAST_WORK_FOR_A_TOTAL * math.prod(shape))
    blocks = 1 << min(most, _MOST_BLOCKS).bit_length() // 2
    offsets, totals = np.arange(blocks + 1) * count // blocks, np.zeros((blocks, *shape), np.float32)
    over_range(kernel, blocks, count * work // blocks, offsets, *arguments, totals)
    return totals[0] if blocks == 1 else np.asarray(totals.sum(axis=0))


def _parts(work: int) -> int:
    return max(min(work // _WORK_FOR_A_THREAD, torch.get_num_threads()), 1)


def _each_run(kernel: Kernel, bounds: list[int], arguments: tuple[object, ...]) -> None:
    if len(bounds) > 2 and (team := pytorchs_team()):
        run_on_team(team, kernel, np.array(bounds, np.int64), arguments)
    else:
        kernel(0, bounds[-1], *arguments)
