"""Pieces of SQL that DuckDB and Spark read alike.

NaN is NULL, and a code is never NULL. An engine may evaluate an expression on rows that a filter leaves out, so none
may fail on any value.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from evenhop.graph import Array
from evenhop.graph.rounding import SCALES, SIZES
from evenhop.reduce.hashing import FACTORS, RANGE
from evenhop.sources.tables.connections import text_literal

Sql = str
"""An expression with a value for each row: a column's name, a call, or anything else in brackets."""
INFINITY = "CAST('Infinity' AS DOUBLE)"


def literal(value: object) -> Sql:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return text_literal(value)
    if not isinstance(value, float):
        return str(value).upper()  # A whole number, TRUE or FALSE.
    if math.isnan(value):
        return "CAST(NULL AS DOUBLE)"
    if math.isinf(value):
        return INFINITY if value > 0 else f"(-{INFINITY})"
    # Without an exponent it would be a decimal.
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def literals(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def lookup(table: Array, codes: Sql) -> Sql:
    """`table[codes]`, for codes from -1, which is the last row."""
    if table.dtype.kind == "i" and np.array_equal(table, [*range(len(table) - 1), -1]):
        return codes
    return choose(list(map(literal, np.roll(table, 1))), f"{codes} + 1")


def choose(columns: Sequence[Sql], place: Sql) -> Sql:
    """In each row, the value of the column at this place, from 0. It is NULL beyond the last."""
    return f"try_element_at([{', '.join(columns)}], CAST({place} AS INTEGER) + 1)"


def search(cuts: Array, values: Sql, side: str = "left") -> Sql:
    """`np.searchsorted(cuts, values, side)`, in which NULL comes last. `values` is written out for each cut."""
    sign = "<=" if side == "left" else "<"

    def between(low: int, high: int) -> Sql:
        if low == high:
            return str(low)
        middle = (low + high) // 2
        return f"if({values} {sign} {literal(cuts[middle])}, {between(low, middle)}, {between(middle + 1, high)})"

    return between(0, len(cuts))


def total(columns: Iterable[Sql]) -> Sql:
    return f"({' + '.join(columns) or '0'})"


def greatest(columns: Sequence[Sql]) -> Sql:
    """It passes over NULL. Spark's takes no fewer than two."""
    return f"greatest({', '.join(columns)})" if len(columns) > 1 else columns[0]


def least(columns: Sequence[Sql]) -> Sql:
    return f"least({', '.join(columns)})" if len(columns) > 1 else columns[0]


def clip(values: Sql, low: float, high: float) -> Sql:
    """NULL stays NULL."""
    return f"if({values} < {literal(low)}, {literal(low)}, if({values} > {literal(high)}, {literal(high)}, {values}))"


def floor(values: Sql) -> Sql:
    """As a float. Spark's own gives an integer, and a float too large for one is whole already."""
    return f"if(abs({values}) < {2**53}, CAST(floor({values}) AS DOUBLE), {values})"


def is_finite(values: Sql) -> Sql:
    return f"coalesce(abs({values}) < {INFINITY}, FALSE)"


def count_of(condition: Sql) -> str:
    """An aggregate."""
    return f"count(*) FILTER (WHERE {condition})"


def without_noise(values: Sql) -> Sql:
    """As `graph.rounding.without_noise`. `values` should be a column's name, since it is written out many times."""
    scale = lookup(SCALES, search(SIZES, f"abs({values})"))
    return f"if(abs({values}) > {literal(SIZES[-1])}, {values}, {floor(f'{values} * {scale} + 0.5e0')} / {scale})"


def scrambled(keys: Sql) -> Sql:
    """As `hashing.scrambled`. `keys` should be short, since it is written out eight times."""
    mixed = f"(CAST({keys} AS BIGINT) & {RANGE - 1})"
    for shift, factor in zip((16, 15), FACTORS, strict=True):
        mixed = f"((xor({mixed}, {mixed} >> {shift}) * {factor}) & {RANGE - 1})"
    return f"xor({mixed}, {mixed} >> 15)"
