"""Objects from other libraries: names for their types, and how each is recognised.

They are recognised by their attributes, so that a library which the user lacks is never imported. The class is asked,
and not the object: a lazy frame may run its query to answer, or take any name for a column's.
"""

from os import PathLike
from typing import Any, TypeAlias, TypeGuard

from scipy import sparse

FilePath: TypeAlias = str | PathLike[str]
Values: TypeAlias = Any
"""A column or a matrix as a user gave it: a list, a mapping, a tensor, or an array or series of any library."""
DataFrame: TypeAlias = Any
"""A table of pandas, Arrow, polars, DuckDB or another library."""
PandasObject: TypeAlias = Any
"""A pandas `Series` or `DataFrame`."""


def is_path(given: object) -> TypeGuard[FilePath]:
    return isinstance(given, str | PathLike)


def is_frame(given: object) -> TypeGuard[DataFrame]:
    return any(hasattr(type(given), name) for name in ("columns", "read_all", "fetchnumpy"))


def is_pandas(given: object) -> TypeGuard[PandasObject]:
    return hasattr(type(given), "iloc")


def is_tensor(given: object) -> bool:
    return hasattr(type(given), "detach")


def is_sparse(given: object) -> bool:
    """Whether it is a SciPy or a PyTorch sparse matrix."""
    return sparse.issparse(given) or (is_tensor(given) and "sparse" in str(getattr(given, "layout", "")))


def dtype_kind(values: Values) -> str | None:
    """NumPy's letter for the type of the values, such as "f" for floats, or None if they have no such type."""
    return getattr(getattr(values, "dtype", None), "kind", None)
