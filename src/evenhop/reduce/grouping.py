"""A `GROUP BY` of arrays: of nodes in memory, and of cells that are added up further."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.measures.cells import Cells

_BLOCK = 1 << 18
_DENSE_KEYS = 1 << 22
"""Up to so many combinations, an array with a place for each is faster than a sort."""


def group_by(
    columns: Mapping[str, Array],
    sizes: Mapping[str, int],
    sides: Array,
    nodes: Array | None = None,
    weights: Array | None = None,
) -> Cells:
    """The count of nodes, and the sums of `sides` and `weights`, for each combination of codes that occurs.

    Each row is one node, or stands for as many as `nodes` says.
    """
    cell, cells = _cell_of_each_row(columns, sizes, len(sides))
    any_member = np.empty(cells, np.int64)
    any_member[cell] = np.arange(len(cell))
    return Cells(
        keys={key: codes[any_member].astype(np.int64) for key, codes in columns.items()},
        sizes={key: sizes[key] for key in columns},
        nodes=np.bincount(cell, nodes, cells).astype(np.int64),
        sides=_sum_by_cell(sides, cell, cells),
        weights=None if weights is None else np.array([np.bincount(cell, each, cells) for each in weights], float),
    )


def _cell_of_each_row(columns: Mapping[str, Array], sizes: Mapping[str, int], rows: int) -> tuple[Array, int]:
    """[row]: a number for its combination of codes, of which -1 is one. Also how many combinations occur."""
    cell, cells = np.zeros(rows, np.int64), 1
    for key, codes in columns.items():
        size = sizes[key] + 1
        if cells * size > _DENSE_KEYS:
            cell, cells = _renumbered(cell, cells)
        cell, cells = cell * size + codes + 1, cells * size
    return _renumbered(cell, cells)


def _sum_by_cell(sides: Array, cell: Array, cells: int) -> Array:
    """[cell, probe], from [row, probe]: the product with a sparse matrix that marks each row's cell."""
    sums: Array = np.zeros((cells, sides.shape[1]), np.result_type(sides, np.int32))
    for start in range(0, len(cell), _BLOCK):
        block = cell[start : start + _BLOCK]
        entries = (np.ones(len(block), np.int32), block, np.arange(len(block) + 1))
        sums += sparse.csc_array(entries, shape=(cells, len(block))) @ sides[start : start + _BLOCK]
    return sums


def _renumbered(cell: Array, cells: int) -> tuple[Array, int]:
    """The cells numbered anew, in the same order, without those that no row has. Also how many are left."""
    if cells > _DENSE_KEYS:
        occurring, renumbered = np.unique(cell, return_inverse=True)
        return renumbered, len(occurring)
    occurs = np.bincount(cell, minlength=cells) > 0
    return (occurs.cumsum() - 1)[cell], int(occurs.sum())
