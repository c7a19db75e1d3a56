"""Running a kernel on PyTorch's own threads.

After each of PyTorch's steps, its threads spin for a while. A second pool would have to fight them for the cores, so
the kernels are handed to the same OpenMP team.
"""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from evenhop.graph import Array

_WORK_FOR_A_THREAD = 1 << 20
"""In multiplications, or steps as cheap. With fewer, handing them over costs more than it saves."""
_MOST_SUMS = 16
_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_visitor = threading.local()


def over_range(kernel: Callable[[int, int], object], count: int, work: int) -> None:
    """Calls `kernel(first, last)` on runs that cover `count` things, each of which is so much `work`."""
    if (parts := _parts(count * work, torch.get_num_threads())) == 1:
        kernel(0, count)
    else:
        _each_run(kernel, [count * part // parts for part in range(parts + 1)])


def over_rows(kernel: Callable[..., None], offsets: Array, width: int, *arguments: object) -> None:
    """Calls `kernel(first, last, offsets, *arguments)` on runs of a sparse matrix's rows, of equal work.

    Each row is summed by one thread, so the result does not depend on their number.
    """
    rows, entries = len(offsets) - 1, int(offsets[-1])
    if (parts := _parts(entries * max(width, 16), torch.get_num_threads())) == 1:
        kernel(0, rows, offsets, *arguments)
        return
    shares = np.array([entries * part // parts for part in range(1, parts)], offsets.dtype)
    bounds = [0, *offsets.searchsorted(shares).tolist(), rows]
    _each_run(lambda first, last: kernel(first, last, offsets, *arguments), bounds)


def summed_over(kernel: Callable[[int, int, Array], object], count: int, work: int, shape: tuple[int, ...]) -> Array:
    """The sum of what `kernel(first, last, total)` adds to its `total`, over runs as in `over_range`.

    The runs go by the work alone, so the order of the additions does not depend on the number of threads.
    """
    parts = 1 << _parts(count * work, _MOST_SUMS).bit_length() // 2
    totals, bounds = np.zeros((parts, *shape), np.float32), [count * part // parts for part in range(parts + 1)]
    _each(lambda part: kernel(bounds[part], bounds[part + 1], totals[part]), parts)
    return totals[0] if parts == 1 else np.asarray(totals.sum(axis=0))


def _parts(work: int, most: int) -> int:
    return max(min(work // _WORK_FOR_A_THREAD, most), 1)


def _each_run(kernel: Callable[[int, int], object], bounds: list[int]) -> None:
    runs = list(pairwise(bounds))
    _each(lambda part: kernel(*runs[part]), len(runs))


def _each(task: Callable[[int], object], parts: int) -> None:
    """A thread always gets the same share of the parts, so the rows that it wrote last are still in its cache."""
    if min(parts, threads := torch.get_num_threads()) == 1 or (team := _team()) is None:
        for part in range(parts):
            task(part)
        return
    done, errors = list[int](), list[BaseException]()

    def work(_: object) -> None:
        try:
            place, size = team.place(), team.size()
            if place and not hasattr(_visitor, "stays"):
                # Python would make and drop a state for this thread at each call, which is slower than a small kernel.
                _visitor.stays = ctypes.pythonapi.PyGILState_Ensure()
            for part in range(-(-parts * place // size), -(-parts * (place + 1) // size)):
                task(part)
                done.append(part)
        except BaseException as error:  # It cannot pass through C.
            errors.append(error)

    team.start(_Task(work), None, threads, 0)  # With fewer than PyTorch's threads, OpenMP would end the others.
    if len(done) < parts or errors:  # An interrupt may also come just before the `try`.
        raise errors[0] if errors else KeyboardInterrupt


class _Team(NamedTuple):
    start: Callable[..., object]
    place: Callable[[], int]
    size: Callable[[], int]


@cache
def _team() -> _Team | None:
    """Calls in the very library that PyTorch is linked to. None where it lacks them, as on Windows."""
    lets_go_of_the_lock, keeps_it = ctypes.CDLL(torch._C.__file__), ctypes.PyDLL(torch._C.__file__)
    if not hasattr(keeps_it, "GOMP_parallel"):
        return None
    return _Team(lets_go_of_the_lock.GOMP_parallel, keeps_it.omp_get_thread_num, keeps_it.omp_get_num_threads)
