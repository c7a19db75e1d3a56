"""Lists, arrays, tensors and data-frame columns, as the arrays that a graph is made of."""

from collections.abc import Mapping, Sequence, Sized
from decimal import Decimal

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Categories, Column
from evenhop.graph.arrays import spread
from evenhop.graph.columns import as_number
from evenhop.graph.encoding import Matrix
from evenhop.sources.foreign import Values, dtype_kind, is_sparse, is_tensor
from evenhop.support.errors import InputError


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating | np.datetime64 | Decimal):
        return bool(value != value)
    # pandas' NA and NaT are known by name: NA has no truth value, and pandas need not be installed.
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def to_array(values: Values) -> Array:
    """The values as a dense array. It is a copy on the CPU, so the caller's object is never shared or changed."""
    if isinstance(values, Categories):
        return values.texts()
    if is_tensor(values):
        dense = values.detach().cpu().to_dense()
        return np.array((dense.float() if "bfloat" in str(dense.dtype) else dense).numpy())  # NumPy has no bfloat.
    if sparse.issparse(values):
        return np.asarray(values.toarray())
    # NumPy would get the gaps in these three wrong. Each becomes None, or NaN in single precision.
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data.astype(object))
    if hasattr(values, "isna") and np.any(values.isna()):
        if str(getattr(values, "dtype", "")).lower().startswith(("float32", "float[", "float16")):
            return np.asarray(values.to_numpy(np.float32, na_value=np.nan))
        return np.array(values.astype(object).where(values.notna(), None))
    if hasattr(values, "to_pylist") and values.null_count:
        return _objects(values.to_pylist())
    try:
        array = np.array(values)
    except ValueError as error:
        raise InputError(f"Expected rows of equal length: {error}") from error
    # NumPy would turn a NaN among strings into the text "nan".
    return np.array(values, dtype=object) if array.dtype.kind == "U" and isinstance(values, list | tuple) else array


def _objects(cells: Sequence[object]) -> Array:
    return np.fromiter(cells, object, len(cells))


def to_vector(values: Values, what: str) -> Array:
    array = to_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"Expected one value per node for {what}, and got shape {array.shape}.")
    return array


def widened(numbers: Array) -> Array:
    """In double precision. A narrower number becomes the decimal that it is written as, so 0.7 stays 0.7."""
    if numbers.dtype.kind != "f" or numbers.dtype.itemsize >= 8:
        return numbers.astype(np.float64)
    wide: Array = numbers.astype(np.float64, order="C")
    flat, narrow = wide.reshape(-1), numbers.reshape(-1)
    left = np.flatnonzero((np.abs(flat) > 1e-14) & (np.abs(flat) < 1e9) & (flat != np.floor(flat)))
    scale = 10.0 ** (np.finfo(numbers.dtype).precision - 1 - np.floor(np.log10(np.abs(flat[left]))))
    for _ in range(4):  # That many more digits tell any two apart.
        rounded = np.rint(flat[left] * scale) / scale
        fits = rounded.astype(numbers.dtype) == narrow[left]
        flat[left[fits]] = rounded[fits]
        left, scale = left[~fits], scale[~fits] * 10
    return wide


def to_spellings(values: Values, what: str) -> Categories:
    """A category for each way in which a value is written."""
    if isinstance(values, Categories):
        return values
    array = to_vector(values, what)
    if array.dtype.kind in "iuf":
        return Categories.from_numbers(widened(array) if array.dtype.kind == "f" else array)
    if array.dtype.kind == "O":
        return spellings_of(array.tolist())
    names, codes = np.unique(array.astype(str), return_inverse=True)
    return Categories(codes.astype(np.int32), tuple(names.tolist()))


def spellings_of(cells: Sequence[object]) -> Categories:
    """A category for each text that the cells give, in order of first appearance. An empty one is missing."""
    code_of = {"": -1}
    texts = ("" if is_missing(cell) else str(cell).strip() for cell in cells)
    codes = np.fromiter((code_of.setdefault(text, len(code_of) - 1) for text in texts), np.int32, len(cells))
    return Categories(codes, tuple(code_of)[1:])


def to_column(values: Values, what: str) -> Column:
    """Numbers stay numbers, unless a data frame marks them as categories. Text keeps its spellings."""
    if isinstance(values, Categories):
        return values
    array = to_vector(values, what)
    if _is_marked_categorical(values):
        return to_spellings(array, what)
    if array.dtype.kind in "iuf":
        return widened(array)
    spellings = to_spellings(array, what)
    if array.dtype.kind == "O" and not any(isinstance(value, str | bool) for value in array):
        numbers = numbers_of(spellings)
        return spellings if numbers is None else numbers
    return spellings


def _is_marked_categorical(values: Values) -> bool:
    """pandas and polars say so in `dtype`, and Arrow in `type`."""
    declared = getattr(values, "dtype", None) or getattr(values, "type", "")
    return str(declared).lower().startswith(("categor", "dictionary"))


def numbers_of(values: Categories) -> Array | None:
    """The values as numbers, or None unless every category is one."""
    numbers = []
    for name in values.names:
        number = float(name) if name in ("inf", "-inf") else as_number(name)
        if number is None:
            return None
        numbers.append(number)
    by_node: Array = np.array([*numbers, np.nan])[values.codes]
    return by_node


def holds_vectors(values: Values) -> bool:
    """Whether each node has a list or a vector here, rather than one value."""
    shape = getattr(values, "shape", ())
    if len(shape) > 1:
        return tuple(shape[1:]) != (1,)
    if isinstance(values, Categories) or is_tensor(values):
        return False
    if dtype_kind(values) not in (None, "O"):
        return False
    first = next((cell for cell in values if not is_missing(cell)), None)
    if isinstance(first, tuple):
        # A tuple of words or codes crosses two attributes, and is one value.
        return all(isinstance(part, float) for part in first)
    return isinstance(first, list | set | frozenset | Mapping) or len(getattr(first, "shape", ())) > 0


def are_numbers_in_rows(cells: Sequence[Values]) -> bool:
    """Whether vectors could be the rows of a matrix: all of one length, and without words."""
    rows = [cell for cell in cells if not is_missing(cell) and not isinstance(cell, Mapping)]
    if len({len(row) for row in rows if isinstance(row, Sized)}) > 1 or any(isinstance(row, set) for row in rows):
        return False
    return not any(isinstance(entry, str) for row in rows[:1] for entry in np.ravel(row))


def to_matrix(values: Values, what: str) -> Array:
    """A row of numbers for each node, from a matrix or from a column of vectors. What is missing is NaN."""
    array = _objects(values) if isinstance(values, list | tuple) else to_array(values)
    try:
        if array.dtype.kind == "O" and array.ndim == 1 and holds_vectors(array):
            rows = [None if is_missing(cell) else _dense(cell) for cell in array]
            width = next(len(row) for row in rows if row is not None)
            missing = np.full(width, np.nan, np.float32)  # It widens no other row.
            array = np.stack([missing if row is None else row for row in rows])
        if array.dtype.kind == "O":
            array = np.where(np.vectorize(is_missing, [bool])(array), np.nan, array).astype(np.float64)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{what} must be numbers, in rows of one length: {error}") from error
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(f"{what} must be a matrix of numbers, not {array.dtype} of shape {array.shape}.")
    return array[:, None] if array.ndim == 1 else array


def _dense(cell: Values) -> Array:
    """One vector as an array. Spark stores one as a record: `values`, and for a sparse one `indices` and `size`."""
    if not isinstance(cell, Mapping):
        return to_array(cell)
    if cell.get("indices") is None:
        return to_array(cell["values"])
    vector = np.zeros(cell["size"])
    vector[cell["indices"]] = cell["values"]
    return vector


def feature_matrix(values: Values, what: str = "Features") -> Matrix:
    """The values as a matrix in single precision. A sparse one stays sparse."""
    if not is_sparse(values):
        return to_matrix(values, what).astype(np.float32, copy=False)
    if not sparse.issparse(values):
        entries = values.detach().cpu().to_sparse().coalesce()
        values = sparse.coo_array((to_array(entries.values()), to_array(entries.indices())), shape=values.shape)
    matrix = sparse.csr_array(values, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    return matrix


def as_pairs(array: Array, has_two_rows: bool = False) -> Array:
    """One row for each edge, from that or from PyG's two rows. `has_two_rows` decides for two edges."""
    is_by_column = array.ndim == 2 and len(array) == 2 and (array.shape[1] != 2 or has_two_rows)
    return array.T if is_by_column else array


def edge_ends(pairs: Array) -> tuple[Array, Array]:
    """The sources and the targets, from a pair of row numbers for each edge."""
    if pairs.size == 0:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    is_whole = pairs.dtype.kind in "iu" or (pairs.dtype.kind == "f" and (np.floor(pairs) == pairs).all())
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not is_whole:
        raise InputError(
            f"Edges must be pairs of row numbers, not {pairs.dtype} of shape {pairs.shape}. For edges between ids, "
            "give `nodes` and `edges`."
        )
    return pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64)


def spread_column(column: Column, rows: Array, nodes: int) -> Column:
    """A column of some `rows`, laid out over all nodes. The others are missing."""
    if isinstance(column, Categories):
        return Categories(spread(column.codes, rows, nodes, -1), column.names)
    return spread(column, rows, nodes, np.nan)


def padded(column: Column, ids: Array) -> Column:
    """A column of the first nodes, with missing values for the nodes that the edges added after them."""
    if len(column) == len(ids):
        return column
    return spread_column(column, np.arange(len(column)), len(ids))
