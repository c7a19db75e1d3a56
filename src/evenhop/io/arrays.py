"""Lists, arrays, tensors and data-frame columns, as the arrays that a graph is made of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories, Column
from evenhop.graph.columns import as_number
from evenhop.graph.splits import split_from_masks
from evenhop.support.errors import InputError, listing, require_range

_SPLIT_CODES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
    "none": NO_SPLIT,
}


def to_array(values: Any) -> Array:
    """A copy on the CPU, so that the caller's object is never shared or changed."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu().to_dense()
        values = (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    if hasattr(values, "isna") and np.any(values.isna()):
        return np.array(values.astype(object).where(values.notna(), None))
    try:
        array = np.array(values)
    except ValueError as error:
        raise InputError(f"Expected rows of equal length: {error}") from error
    # NumPy would turn a NaN among strings into the text "nan".
    return np.array(values, dtype=object) if array.dtype.kind == "U" and isinstance(values, list | tuple) else array


def to_vector(values: Any, what: str) -> Array:
    array = to_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"Expected one value per node for {what}, and got shape {array.shape}.")
    return array


def to_categories(values: Any, what: str) -> Categories:
    array = to_vector(values, what)
    if array.dtype.kind in "iuf":
        return Categories.from_numbers(array)
    if array.dtype.kind == "O":
        array = np.array(["" if value is None or value != value else str(value) for value in array], dtype=str)
    names, codes = np.unique(array.astype(str), return_inverse=True)
    return Categories(codes, tuple(names.tolist())).merged()


def to_column(values: Any, what: str) -> Column:
    """Numbers stay numbers, unless a data frame marks them as categories."""
    array = to_vector(values, what)
    if str(getattr(values, "dtype", "")).lower().startswith("categor"):
        return to_categories(array, what)
    if array.dtype.kind in "iuf":
        return array.astype(np.float64)
    categories = to_categories(array, what)
    if array.dtype.kind == "O" and not any(isinstance(value, str | bool) for value in array):
        numbers = [as_number(name) for name in categories.names]
        if None not in numbers:
            return np.array([*numbers, np.nan])[categories.codes]
    return categories


def feature_matrix(values: Any) -> Array | sparse.csr_array:
    if getattr(values, "is_sparse", False) or getattr(values, "is_sparse_csr", False):
        entries = values.detach().cpu().to_sparse().coalesce()
        values = sparse.coo_array((to_array(entries.values()), to_array(entries.indices())), shape=values.shape)
    if sparse.issparse(values):
        matrix = sparse.csr_array(values, dtype=np.float32, copy=True)
        matrix.sum_duplicates()
        return matrix
    array = to_array(values)
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(f"Features must be a matrix of numbers, not {array.dtype} of shape {array.shape}.")
    return array.reshape(len(array), -1).astype(np.float32, copy=False)


def edge_ends(pairs: Array) -> tuple[Array, Array]:
    """From one row of two row numbers per edge."""
    if pairs.size == 0:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf" or (pairs % 1 != 0).any():
        raise InputError(f"Edges must be pairs of row numbers, not {pairs.dtype} of shape {pairs.shape}.")
    return pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64)


def split_codes(values: Categories, where: str) -> Array:
    if unknown := [name for name in values.names if name.casefold() not in _SPLIT_CODES]:
        raise InputError(f"{where} has {listing(unknown, 5)}; a split is train, val, test or empty.")
    return np.array([*(_SPLIT_CODES[name.casefold()] for name in values.names), NO_SPLIT], np.int8)[values.codes]


def split_of_masks(masks: Sequence[Any], nodes: int, index: int | None) -> tuple[Array | None, tuple[str, ...]]:
    """A split from train, validation and test masks. A mask may be absent, or hold several splits."""
    if all(mask is None for mask in masks):
        return None, ()
    tables = [np.zeros((nodes, 1), bool) if mask is None else _mask_table(mask, nodes) for mask in masks]
    splits = max(table.shape[1] for table in tables)
    require_range("--split-index", index or 0, 0, splits - 1)
    train, val, test = (table[:, (index or 0) if table.shape[1] > 1 else 0] for table in tables)
    if (train & val | train & test | val & test).any():
        raise InputError("The train, validation and test masks overlap. Each node may be in only one.")
    note = f"The masks hold {splits} splits, and number 0 was used; choose another with --split-index."
    return split_from_masks(train, val, test), (note,) * (splits > 1 and index is None)


def _mask_table(mask: Any, nodes: int) -> Array:
    array = to_array(mask)
    if array.ndim == 2 and len(array) != nodes:
        array = array.T
    if array.ndim not in (1, 2) or len(array) != nodes or not np.isin(array, (0, 1)).all():
        raise InputError(f"A split mask needs true or false for each of the {nodes:,} nodes.")
    return array.reshape(nodes, -1).astype(bool)
