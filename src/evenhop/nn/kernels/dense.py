"""Products of a tall matrix with a small one, on chosen rows. A general library is slow on such shapes.

Each sum is made two at a time, so that one addition need not wait for the last.
"""

from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.nn.kernels.lanes import add_scaled, load, store, zeros
from evenhop.support.compiling import compiled

_ROWS_IN_CACHE = 64


@compiled(nogil=True, _nrt=False)
def map_rows(first: int, last: int, rows: Array, tall: Array, small: Array, added: Array, mapped: Array) -> None:
    """mapped = tall @ small + added, on rows[first:last]. `added` is flat: a matrix, one row for all, or empty."""
    width = small.shape[1]
    whole, given = width - width % 32, (tall, small, added, mapped)
    for place in range(first, last, 2):
        one, other = rows[place], rows[min(place + 1, last - 1)]
        for start in range(0, whole, 32):
            _map_pair(zeros(32), one, other, start, 32, given)
        for start in range(whole, width, 8):
            _map_pair(zeros(8), one, other, start, width - start, given)


@compiled(forceinline=True, _nrt=False)
def _map_pair(nothing: Any, one: int, other: int, start: int, count: int, given: Any) -> None:
    tall, small, added, mapped = given
    width = small.shape[1]
    stride, present = width * (len(added) > width), count * (len(added) > 0)
    of_one = load(nothing, added, one * stride + start, present)
    of_other = load(nothing, added, other * stride + start, present)
    for inner in range(len(small)):
        weights = load(nothing, small, inner * width + start, count)
        # Unsigned, or each index is tested for counting from the end.
        of_one = add_scaled(of_one, tall[np.uint64(one), np.uint64(inner)], weights)
        of_other = add_scaled(of_other, tall[np.uint64(other), np.uint64(inner)], weights)
    store(of_one, mapped, one * width + start, count)
    store(of_other, mapped, other * width + start, count)


@compiled(nogil=True, _nrt=False)
def add_outer_products(
    first: int, last: int, offsets: Array, rows: Array, left: Array, right: Array, totals: Array
) -> None:
    """totals[block] += left[own].T @ right[own], where `own` are the block's `rows`."""
    for block in range(first, last):
        _add_block(rows[offsets[block] : offsets[block + 1]], left, right, totals[block])


@compiled(_nrt=False)
def _add_block(rows: Array, left: Array, right: Array, total: Array) -> None:
    width = right.shape[1]
    whole, given = width - width % 32, (rows, left, right, total)
    for first in range(0, len(rows), _ROWS_IN_CACHE):
        block = first, min(first + _ROWS_IN_CACHE, len(rows))
        for one in range(0, len(total), 2):
            for start in range(0, whole, 32):
                _add_pair(zeros(32), block, one, start, 32, given)
            for start in range(whole, width, 8):
                _add_pair(zeros(8), block, one, start, width - start, given)


@compiled(forceinline=True, _nrt=False)
def _add_pair(nothing: Any, block: tuple[int, int], one: int, start: int, count: int, given: Any) -> None:
    rows, left, right, total = given
    width, other = right.shape[1], min(one + 1, len(total) - 1)
    of_one, of_other = nothing, nothing
    for place in range(block[0], block[1]):
        row = rows[np.uint64(place)]
        values = load(nothing, right, row * width + start, count)
        of_one = add_scaled(of_one, left[np.uint64(row), np.uint64(one)], values)
        of_other = add_scaled(of_other, left[np.uint64(row), np.uint64(other)], values)
    # Both are read before either is written, since the last pair may be one row twice.
    of_one = add_scaled(of_one, 1.0, load(nothing, total, one * width + start, count))
    of_other = add_scaled(of_other, 1.0, load(nothing, total, other * width + start, count))
    store(of_one, total, one * width + start, count)
    store(of_other, total, other * width + start, count)
