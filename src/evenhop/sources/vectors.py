"""Cells that hold several values, whether their container stores lists or they were saved as text."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Number

import numpy as np

from evenhop.graph import Array
from evenhop.sources.foreign import Values
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable, Table
from evenhop.sources.values import are_numbers_in_rows, is_missing, to_matrix, widened

Pair = tuple[object, float]
"""A class or an item, with its score."""

_WRAPPER = re.compile(r"^(?:tensor|array)\((\[.*\])[^\]]*\)$|np\.\w+\(([^()]*)\)", re.DOTALL)
"""How PyTorch and NumPy print a vector, or a number in a list."""
_ENTRY = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|-?inf|true|false"
_IN_BRACKETS = re.compile(rf"\s*(?:(?:{_ENTRY})(?:[\s,]+|$))*", re.IGNORECASE)
_SHARE = r"(?:[01]|[01]?\.\d+(?:e-\d+)?)"
_BARE = re.compile(rf"(?![01],[01]$){_SHARE}(?:[ ,;|]+{_SHARE})+")
"""Without brackets, only zeros, ones and shares. `0,1` is one number, with a decimal comma."""
_NAMED_LIKE_A_SCORE = re.compile(r"score|prob|rating|confidence|logit|value", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class WrittenLists:
    """A column of text in which every cell spells a list."""

    lists: list[Values]
    """One for each spelling, or None for one that marks a missing value."""
    codes: Array

    def matrix(self) -> Array | None:
        """[row, entry], or None unless they are numbers in rows of one length."""
        rows = [each for each in self.lists if each is not None]
        are_flat = all(isinstance(row, list) and all(isinstance(entry, Number) for entry in row) for row in rows)
        if not (are_flat and are_numbers_in_rows(rows) and rows[0]):
            return None
        return to_matrix([*self.lists, None], "The vectors").astype(np.float64)[self.codes]


def written_lists(table: Table, column: int) -> WrittenLists | None:
    first = table.first_cell(column)
    if not isinstance(first, str) or _parsed(first.strip()) is None:
        return None
    spellings, lists = table.spellings(column), []
    for text in spellings.names:
        lists.append(parsed := _parsed(text))
        if parsed is None and text.lower() not in MISSING_MARKS:
            return None
    return WrittenLists(lists, spellings.codes)


def vectors_in(table: Table, column: int) -> Array | None:
    """[row, entry], or None for a column of single values."""
    if table.holds_vectors(column):
        return widened(table.matrix(column))
    written = written_lists(table, column)
    return None if written is None else written.matrix()


def lists_in(table: Table, column: int) -> list[Values] | None:
    """A list or None for each row, or None for a column of single values. The table must be in memory."""
    if table.holds_vectors(column):
        return table.lists(column)
    written = written_lists(table, column)
    return None if written is None else [written.lists[code] if code >= 0 else None for code in written.codes]


def holds_lists(table: BaseTable, column: int) -> bool:
    if table.holds_vectors(column):
        return True
    first = table.first_cell(column)
    return isinstance(first, str) and _parsed(first.strip()) is not None


def holds_pairs(table: BaseTable, column: int) -> bool:
    first = table.first_cell(column)
    return bool(pairs_of(_parsed(first.strip()) if isinstance(first, str) else first))


def pairs_of(cell: Values) -> list[Pair] | None:
    """A mapping to scores, or a list of pairs or of records with two fields. None for any other cell."""
    if isinstance(cell, Mapping):
        entries: list[Values] = list(cell.items())
    elif isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0:
        entries = list(cell)
    else:
        return None
    pairs = [pair for entry in entries if (pair := _pair(entry)) is not None]
    return pairs if len(pairs) == len(entries) else None


def _pair(entry: Values) -> Pair | None:
    if isinstance(entry, Mapping) and len(entry) == 2:

        def is_the_score(field: str) -> tuple[bool, bool]:
            is_fraction = isinstance(entry[field], Number) and not isinstance(entry[field], Integral)
            return field != "key" and bool(_NAMED_LIKE_A_SCORE.search(field)), is_fraction

        entry = [entry[field] for field in sorted(entry, key=is_the_score)]
    if isinstance(entry, str) or not isinstance(entry, Sequence | np.ndarray) or len(entry) != 2:
        return None
    name, score = entry
    if is_missing(score):
        return name, np.nan
    return (name, float(str(score))) if isinstance(score, Number) and not isinstance(score, bool) else None


def _parsed(text: str) -> Values:
    """The list or the mapping that a text spells, or None."""
    text = _WRAPPER.sub(lambda match: match[1] or match[2], text)
    has_brackets = text[:1] + text[-1:] in ("[]", "{}", "()")
    if _IN_BRACKETS.fullmatch(text[1:-1]) if has_brackets else _BARE.fullmatch(text):
        return list(map(_number, re.findall(_ENTRY, text.lower())))
    if not has_brackets:
        return None
    try:
        # NumPy puts no comma between texts, and Python would then join them.
        parsed = ast.literal_eval(re.sub(r"(?<=')\s+(?=')", ",", text))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None
    return parsed if isinstance(parsed, list | tuple | dict | set) else None


def _number(text: str) -> float:
    if text in ("true", "false"):
        return int(text == "true")
    return int(text) if text.lstrip("+-").isdigit() and len(text) < 100 else float(text)
