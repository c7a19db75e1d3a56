"""Matching ids in DuckDB or Spark: the SQL form of `sources.ids`."""

from typing import Any, TypeAlias

import numpy as np

from evenhop.graph import Array
from evenhop.relational.deferred import joined
from evenhop.relational.rowwise import positions, repeated

DeferredArray: TypeAlias = Any
"""A `relational.Deferred` that the rest of the code takes for an `Array`. No static type is both."""

WRITTEN_AS_FLOAT = r"-?(0|[1-9]\d*)([.,]\d+([eE][+-]?\d\d?)?|[eE]\+\d\d?)"
WRITTEN_AS_NUMBER = r"-?(0|[1-9]\d*)([.,]\d+)?([eE][+-]?\d\d?)?"
"""It also has `3e3`, as R writes 3000. That is a number only among numbers, since it may be hexadecimal."""
LARGEST_EXACT_FLOAT = 2**53


def id_keys(ids: DeferredArray, form: str = WRITTEN_AS_FLOAT) -> DeferredArray:
    """The `ids.id_key` of each id. Integers are their own keys."""
    if ids.dtype != object:
        return ids
    is_float = f"regexp_matches($0, '^({form})$')"
    number = ids.sql(f"CASE WHEN {is_float} THEN TRY_CAST(replace($0, ',', '.') AS DECIMAL(38, 20)) END", object)
    whole = f"CASE WHEN abs($0) < {LARGEST_EXACT_FLOAT} AND $0 = floor($0) THEN CAST(CAST($0 AS BIGINT) AS VARCHAR) END"
    key = number.sql(whole, object)
    return np.where(key.sql("$0 IS NULL", bool), ids, key)


def are_numbers(ids: DeferredArray) -> bool:
    """Whether every id is written as a number, and no two as the same one."""
    is_number = ids.sql(f"regexp_matches($0, '^({WRITTEN_AS_NUMBER})$')", bool)
    return bool(is_number.all()) and not len(repeated(id_keys(ids, WRITTEN_AS_NUMBER)))


def rows_among(ids: DeferredArray, wanted: DeferredArray, form: str) -> Array:
    """The row in `ids` of each wanted id, or -1 for one that is not there."""
    own_keys, keys = id_keys(ids, form), id_keys(wanted, form)
    if ids.dtype != wanted.dtype:
        own_keys = own_keys.astype(str)
        keys = keys.astype(str)
    rows: DeferredArray = positions(ids).astype(np.int32 if ids.frame.size() < 2**31 else np.int64)
    found: Array = joined(rows, own_keys.term, keys)
    return found
