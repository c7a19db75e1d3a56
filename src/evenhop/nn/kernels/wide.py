"""Dense products whose result is a whole number of panels wide, for processors with AVX-512."""

import numpy as np

from evenhop.graph import Array
from evenhop.nn.kernels.lanes import add_scaled, load, store, zeros
from evenhop.support.compiling import compiled

PANEL = 64
"""Columns. Four rows of them fill half of the registers."""
_INNER_IN_CACHE = 128


@compiled(nogil=True)
def multiply_wide(first: int, last: int, left: Array, right: Array, added: Array, total: Array) -> None:
    """Rows `first` to `last` of left @ right + added, which is flat: `total` itself, one row for all, or empty.

    `left` may be a transposed view. A panel of `right` is copied first, so that it lies together in the nearest cache.
    """
    width, nothing = right.shape[1], zeros(PANEL)
    spare = np.empty(_INNER_IN_CACHE * PANEL + 16, np.float32)
    panel = spare[-np.int64(spare.ctypes.data) % 64 // 4 :]  # From the start of a cache line.
    for begin in range(0, len(right), _INNER_IN_CACHE):
        end = min(begin + _INNER_IN_CACHE, len(right))
        so_far = added if begin == 0 else total.ravel()
        for start in range(0, width, PANEL):
            for inner in range(begin, end):
                store(load(nothing, right, inner * width + start, PANEL), panel, (inner - begin) * PANEL, PANEL)
            _multiply_panel(first, last, begin, end, start, left, panel, so_far, total)


@compiled(_nrt=False)
def _multiply_panel(
    first: int, last: int, begin: int, end: int, start: int, left: Array, panel: Array, added: Array, total: Array
) -> None:
    """Four rows at a time. The last row may be among them more than once, so all are read before any is written."""
    width, nothing = total.shape[1], zeros(PANEL)
    stride, present = width * (len(added) > width), PANEL * (len(added) > 0)
    for a in range(first, last, 4):
        b, c, d = min(a + 1, last - 1), min(a + 2, last - 1), min(a + 3, last - 1)
        of_a = load(nothing, added, a * stride + start, present)
        of_b = load(nothing, added, b * stride + start, present)
        of_c = load(nothing, added, c * stride + start, present)
        of_d = load(nothing, added, d * stride + start, present)
        for inner in range(begin, end):
            # Unsigned, or each index is tested for counting from the end.
            values, at = load(nothing, panel, (inner - begin) * PANEL, PANEL), np.uint64(inner)
            of_a = add_scaled(of_a, left[np.uint64(a), at], values)
            of_b = add_scaled(of_b, left[np.uint64(b), at], values)
            of_c = add_scaled(of_c, left[np.uint64(c), at], values)
            of_d = add_scaled(of_d, left[np.uint64(d), at], values)
        store(of_a, total, a * width + start, PANEL)
        store(of_b, total, b * width + start, PANEL)
        store(of_c, total, c * width + start, PANEL)
        store(of_d, total, d * width + start, PANEL)
