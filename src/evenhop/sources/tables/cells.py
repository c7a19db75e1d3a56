"""The SQL that reads a cell of text: as a number, or as a date. Every engine goes by it."""

import re
from enum import IntFlag

from evenhop.graph import Categories
from evenhop.sources.tables.table import MISSING_MARKS

ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?(Z|[+-]\d\d(:\d\d)?)?)?)?"
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_BLANKS = " \t\u00a0"
_MARKS = ", ".join(f"'{mark}'" for mark in MISSING_MARKS)


class CellTraits(IntFlag):
    """What the cells of a column show, when each is tried as a number."""

    TEXT = 1
    NUMBER = 2
    POINT = 4
    COMMA_OR_THOUSANDS = 8
    DECIMAL_COMMA = 16
    LEADING_ZERO = 32

    def are_numbers(self, decimal_comma: bool) -> bool:
        """Whether the column is read as numbers. `decimal_comma` says that its file is divided by `;`."""
        if CellTraits.TEXT in self or CellTraits.NUMBER not in self:
            return False
        if not self & (CellTraits.COMMA_OR_THOUSANDS | CellTraits.DECIMAL_COMMA):
            return True
        # Outside a `;` file, 1,234 may be a thousand and more, unless another cell shows a decimal comma.
        return CellTraits.POINT not in self and (decimal_comma or CellTraits.DECIMAL_COMMA in self)


def trimmed(cell: str) -> str:
    """Trimming is slow, and most cells have no blank."""
    text = f"{cell}::VARCHAR"
    has_blank = " OR ".join(f"contains({text}, '{blank}')" for blank in _BLANKS)
    return f"nullif(if({has_blank}, trim({text}, '{_BLANKS}'), {text}), '')"


def is_plain_integer(cell: str) -> str:
    """A cast that fails is slow on Spark, so no text is tried that starts with a letter."""
    return f"coalesce(if({cell} < ':', TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}, false), false)"


def as_number(cell: str) -> str:
    """SQL for the cell's number, or NULL. Left to themselves, DuckDB would take 1_000, and Spark 3d and 0x1p3."""
    has_strays = " OR ".join(f"contains({cell}, '{mark}')" for mark in "_pP")
    starts_well = f"({cell} < ':' OR left({cell}, 1) IN ('−', 'i', 'I', 'n', 'N'))"
    ends_well = f"(right({cell}, 1) < ':' OR lower(right({cell}, 3)) IN ('inf', 'ity', 'nan'))"
    plain = f"replace(replace({cell}, '−', '-'), ',', '.')"
    return f"CASE WHEN {starts_well} AND {ends_well} AND NOT ({has_strays}) THEN TRY_CAST({plain} AS DOUBLE) END"


def traits_of(cell: str, number: str) -> str:
    """SQL for one cell's `CellTraits`. `number` is the SQL of `as_number` for it."""
    return f"""CASE
    WHEN {number} IS NULL THEN
        CASE WHEN {cell} IS NULL OR lower({cell}) IN ({_MARKS}) THEN 0 ELSE {CellTraits.TEXT:d} END
    ELSE {CellTraits.NUMBER:d} + CASE
        WHEN contains({cell}, '.') THEN {CellTraits.POINT:d}
        WHEN contains({cell}, ',') THEN CASE WHEN regexp_matches({cell}, '^[+-]?[1-9]\\d{{0,2}},\\d{{3}}$')
            THEN {CellTraits.COMMA_OR_THOUSANDS:d} ELSE {CellTraits.DECIMAL_COMMA:d} END
        WHEN starts_with({cell}, '0') AND {cell} != '0' THEN {CellTraits.LEADING_ZERO:d}
        ELSE 0 END
    END::TINYINT"""


def with_points(texts: Categories) -> Categories:
    """The texts with a point in place of each number's decimal comma."""
    names = (name.replace(",", ".") if _DECIMAL_COMMA.fullmatch(name) else name for name in texts.names)
    return Categories(texts.codes, tuple(names))
