"""The product of a CSR matrix and a dense one, with what follows it in a layer."""

from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.nn.kernels.activation import Mask, apply_mask
from evenhop.nn.kernels.lanes import HAS_WIDE_REGISTERS, add_scaled, load, store, zeros
from evenhop.support.compiling import compiled

_ROWS_IN_CACHE = 64


@compiled(nogil=True, _nrt=False)
def multiply(
    first: int, last: int, offsets: Array, columns: Array, values: Array, dense: Array, bias: Array, product: Array
) -> None:
    """Rows `first` to `last` of matrix @ dense + bias. The bias may be empty."""
    width = dense.shape[1]
    matrix, whole = (offsets, columns, values), width - width % 32
    wide = width - width % 64 if HAS_WIDE_REGISTERS else 0
    for row in range(first, last):
        for start in range(0, wide, 64):
            _sum_row(zeros(64), row, start, 64, matrix, dense, bias, product)
        for start in range(wide, whole, 32):
            _sum_row(zeros(32), row, start, 32, matrix, dense, bias, product)
        for start in range(whole, width - 15, 16):
            _sum_row(zeros(16), row, start, 16, matrix, dense, bias, product)
        for start in range(width - width % 16, width, 8):
            _sum_row(zeros(8), row, start, width - start, matrix, dense, bias, product)


@compiled(nogil=True)
def multiply_and_mask(
    first: int,
    last: int,
    offsets: Array,
    columns: Array,
    values: Array,
    dense: Array,
    bias: Array,
    mask: Mask,
    product: Array,
) -> None:
    """A few rows at a time, which are masked while they are still in the nearest cache."""
    width, flat = dense.shape[1], product.ravel()
    sums = np.empty(_ROWS_IN_CACHE * width, np.float32)
    for start in range(first, last, _ROWS_IN_CACHE):
        rows = min(_ROWS_IN_CACHE, last - start)
        multiply(0, rows, offsets[start:], columns, values, dense, bias, sums.reshape(_ROWS_IN_CACHE, width))
        apply_mask(sums[: rows * width], sums, flat[start * width :], mask, start * width)


@compiled(forceinline=True, _nrt=False)
def _sum_row(
    nothing: Any, row: int, start: int, count: int, matrix: Any, dense: Array, bias: Array, product: Array
) -> None:
    """`count` of the row's columns from `start` on. Two sums, so that one addition need not wait for the last."""
    (offsets, columns, values), width = matrix, dense.shape[1]
    even, odd = load(nothing, bias, start, len(bias) - start), nothing
    begin, end = offsets[row], offsets[row + 1]
    for entry in range(begin, end - 1, 2):
        # Unsigned, or each index is tested for counting from the end.
        one, other = np.uint64(entry), np.uint64(entry + 1)
        even = add_scaled(even, values[one], load(nothing, dense, columns[one] * width + start, count))
        odd = add_scaled(odd, values[other], load(nothing, dense, columns[other] * width + start, count))
    if (end - begin) % 2:
        even = add_scaled(even, values[end - 1], load(nothing, dense, columns[end - 1] * width + start, count))
    store(add_scaled(even, 1.0, odd), product, row * width + start, count)
