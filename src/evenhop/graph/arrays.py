"""Steps on columns that NumPy has no one function for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def spread(values: Array, rows: Array, length: int, missing: object) -> Array:
    """`full[rows] = values`, where `full` has this `length`, and is `missing` elsewhere."""
    full = np.full((length, *values.shape[1:]), missing, values.dtype)
    full[rows] = values
    return full


def all_of(masks: Sequence[Array]) -> Array:
    return np.asarray(np.logical_and.reduce(masks))


def distinct_numbers(values: Array) -> Array:
    """The different values in order, without NaN."""
    return np.unique(values[~np.isnan(values)])


def distinct_in_place(values: Array) -> Array:
    """As `np.unique`, but `values` is sorted in place, which saves a copy."""
    values.sort()
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def repeated(column: Array) -> Array:
    """The values that occur more than once, in order."""
    values = np.sort(column)
    return distinct_in_place(values[1:][values[1:] == values[:-1]])


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The different rows of a matrix of Booleans in order, and each row's place among them."""
    packed = np.ascontiguousarray(np.packbits(matrix, axis=1))
    _, first, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return matrix[first], codes


def ranks(*keys: Array) -> Array:
    """Each row's place, from 0, in the order of the first key, and then of the next."""
    places = np.empty(len(keys[0]), np.int64)
    places[np.lexsort(keys[::-1])] = np.arange(len(places))
    return places


def ranks_of_ids(ids: Array) -> Array:
    """Each id's rank, from 0. Text goes by its length first."""
    if ids.dtype.kind in "iu":
        return np.arange(len(ids)) if (ids[1:] > ids[:-1]).all() else ranks(ids)
    texts = [str(each) for each in ids.tolist()]
    places = np.empty(len(texts), np.int64)
    places[sorted(range(len(texts)), key=lambda row: (len(texts[row]), texts[row]))] = np.arange(len(texts))
    return places


def places_within(group: Array, *keys: Array) -> Array:
    """As `ranks`, counted anew in each group."""
    sizes = np.bincount(group)
    return np.asarray(ranks(group, *keys) - (sizes.cumsum() - sizes)[group])


def quotient(numerators: Array | float, denominators: Array | float) -> Array:
    """It is 0 where the denominator is."""
    shape = np.broadcast_shapes(np.shape(numerators), np.shape(denominators))
    return np.asarray(np.divide(numerators, denominators, out=np.zeros(shape), where=np.not_equal(denominators, 0)))
