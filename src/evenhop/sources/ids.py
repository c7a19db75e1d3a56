"""Matching ids across files. Ids are kept exactly; only a whole number has other spellings, such as `838.0`."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import cached_property

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.arrays import repeated
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.support.errors import InputError, RepeatedIdsError, listing

WRITTEN_AS_FLOAT = r"-?(0|[1-9]\d*)([.,]\d+([eE][+-]?\d\d?)?|[eE]\+\d\d?)"
WRITTEN_AS_NUMBER = r"-?(0|[1-9]\d*)([.,]\d+)?([eE][+-]?\d\d?)?"
"""It also has `3e3`, as R writes 3000. That is a number only among numbers, since it may be hexadecimal."""
LARGEST_EXACT_FLOAT = 2**53
ROWS_FOR_EXAMPLES = 1000
_FORMS = {form: re.compile(form) for form in (WRITTEN_AS_FLOAT, WRITTEN_AS_NUMBER)}
_LEAST_CHUNK, _THREADS = 1 << 18, 2


def id_key(text: str, form: str = WRITTEN_AS_FLOAT) -> str:
    """The text by which ids are matched: `838` for `838.0`, and any other id as it is."""
    if not text.isdigit() and _FORMS[form].fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if abs(number) < LARGEST_EXACT_FLOAT and number == number.to_integral_value():
            return str(int(number))
    return text


def read_ids(table: Table, column: int) -> Array | Categories:
    """A column of ids, as integers or as text. An empty id is refused."""
    ids = table.ids(column)
    if isinstance(ids, Categories) and (ids.codes < 0).any():
        raise empty_id(table, column, int(ids.codes.argmin()))
    return ids


def empty_id(table: BaseTable, column: int, row: int) -> InputError:
    return InputError(f"{table.where} has an empty id in column {table.names[column]!r}, {table.locate(row)}.")


def is_text(ids: Array | Categories) -> bool:
    return isinstance(ids, Categories) or ids.dtype == object


def are_empty(texts: Categories) -> Array:
    return texts.codes < 0


def is_among(ids: Array | Categories, texts: Sequence[str]) -> Array:
    """Whether each id is one of these `texts`, which are in lower case."""
    if isinstance(ids, Categories):
        return np.isin(ids.codes, [code for code, name in enumerate(ids.names) if name.lower() in texts])
    return np.isin(ids, [int(text) for text in texts if text.lstrip("-").isdigit()])


def all_differ(ids: Array | Categories) -> bool:
    return not len(repeated(ids.codes if isinstance(ids, Categories) else _keys(ids)))


def _keys(ids: Array | Categories) -> Array:
    """The `id_key` of each id. Integers are their own keys."""
    if isinstance(ids, Categories):
        return np.array([id_key(name) for name in ids.names], dtype=object)[ids.codes]
    return ids


def is_in_order(rows: Array) -> bool:
    """Whether the numbers are 0, 1, 2, … in that order."""
    return np.array_equal(rows, np.arange(len(rows)))


def id_values(ids: Array | Categories) -> Array:
    return ids.texts() if isinstance(ids, Categories) else ids


def distinct_ids(ids: Array | Categories) -> tuple[Array, Array]:
    """The distinct ids in sorted order, and the place of each of `ids` among them."""
    if not isinstance(ids, Categories):
        once = np.unique(_keys(ids))
        return once, IdIndex(once).rows(ids)
    ids = ids.without(set(np.flatnonzero(ids.sizes() == 0).tolist()))
    once, places = np.unique(np.array([id_key(name) for name in ids.names], dtype=object), return_inverse=True)
    return once, places.astype(np.int32)[ids.codes]


class IdIndex:
    """From id to row."""

    def __init__(self, ids: Array) -> None:
        self.ids = ids

    @cached_property
    def _form(self) -> str:
        """The spellings that stand for a whole number, among these ids."""
        if self.ids.dtype.kind in "iu":
            return WRITTEN_AS_NUMBER
        if not all(map(_FORMS[WRITTEN_AS_NUMBER].fullmatch, map(str, self.ids))):
            return WRITTEN_AS_FLOAT
        all_differ = len({id_key(str(each), WRITTEN_AS_NUMBER) for each in self.ids}) == len(self.ids)
        return WRITTEN_AS_NUMBER if all_differ else WRITTEN_AS_FLOAT

    @cached_property
    def _row_of_key(self) -> dict[str, int]:
        return {id_key(str(value), self._form): row for row, value in enumerate(self.ids.tolist())}

    def rows(self, wanted: Array | Categories) -> Array:
        """The row of each wanted id, or -1 for one that is not here."""
        if isinstance(wanted, Categories):
            found = [self._row_of_key.get(id_key(name, self._form), -1) for name in wanted.names]
            return np.array([*found, -1], np.int32)[wanted.codes]
        if self.ids.dtype.kind != "i" or not len(self.ids):
            return self.rows(Categories.from_numbers(wanted))
        size = max(_LEAST_CHUNK, len(self.ids) // 4)
        if len(wanted) <= size:
            return self._integer_rows(wanted)
        with ThreadPoolExecutor(_THREADS) as pool:
            return np.concatenate(list(pool.map(self._integer_rows, np.split(wanted, range(size, len(wanted), size)))))

    @cached_property
    def _row_of_id(self) -> Array | None:
        """An array indexed by id, where the ids are small enough for one. It ends in -1, for ids out of range."""
        if self.ids.min() < 0 or self.ids.max() > 8 * len(self.ids):
            return None
        table = np.full(self.ids.max() + 2, -1, np.int32)
        table[self.ids] = np.arange(len(self.ids))
        return table

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        order = np.argsort(self.ids)
        return self.ids[order], order

    def _integer_rows(self, wanted: Array) -> Array:
        if self._row_of_id is not None:
            return self._row_of_id.take(wanted.clip(-1, len(self._row_of_id) - 1))
        ids, order = self._sorted
        # Searching in order keeps the ids in the processor's cache, which is worth the sort many times over.
        by_id = np.argsort(wanted)
        wanted = wanted[by_id]
        place = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
        rows = np.empty(len(wanted), np.int32)
        rows[by_id] = np.where(ids[place] == wanted, order[place], -1)
        return rows

    def __contains__(self, text: object) -> bool:
        key = id_key(str(text), self._form)
        if self.ids.dtype.kind != "i":
            return key in self._row_of_key
        is_integer = re.fullmatch(r"0|-?[1-9]\d{0,18}", key) and abs(int(key)) < 2**63
        return bool(is_integer and (self.ids == int(key)).any())

    def rows_of_numbers(self, first: int) -> Array | None:
        """The rows of the ids `first`, `first` + 1, …, or None unless those are the ids, in any order."""
        if str(first) not in self:
            return None
        rows = self.rows(np.arange(len(self.ids)) + first)
        return rows if (rows >= 0).all() else None

    def join(self, table: Table, column: int) -> Array:
        """The row of each id in a table that may name a node once at most."""
        return self.join_ids(read_ids(table, column), table.where)

    def join_ids(self, ids: Array | Categories, where: str) -> Array:
        """The row of each id. One that is unknown or repeated is refused."""
        rows = self.rows(ids)
        if (rows < 0).any():
            raise unknown_ids(where, int((rows < 0).sum()), id_values(ids)[rows < 0], self.ids[:3])
        if np.bincount(rows).max(initial=0) > 1:
            require_once(ids, where)
            raise ids_in_two_spellings(where, len(repeated(rows)))
        return rows


def unknown_ids(where: str, count: int, examples: Iterable[object], of_nodes: Iterable[object]) -> InputError:
    return InputError(
        f"{where} has {count:,} ids that are not among the nodes, such as {listing(examples, 5)}. The nodes' ids are "
        f"such as {listing(of_nodes)}. Remove those rows, or add the nodes."
    )


def ids_in_two_spellings(where: str, count: int) -> InputError:
    """As `3e3` beside `3000`."""
    return InputError(f"{where} has {count:,} ids more than once, in two spellings. Keep one row for each.")


def repeated_ids(where: str, count: int, examples: Iterable[object]) -> InputError:
    return RepeatedIdsError(
        f"{where} has {count:,} ids more than once, such as {listing(examples, 5)}. Keep one row for each."
    )


def require_known(is_unknown: Array, table: Table, column: int, way_out: str, **words: str) -> None:
    """`words` are the keywords of `unknown_rows`."""
    if is_unknown.any():
        first_ids = id_values(table.ids(column)[is_unknown])[:ROWS_FOR_EXAMPLES]
        raise unknown_rows(table, column, int(is_unknown.sum()), int(is_unknown.argmax()), first_ids, way_out, **words)


def unknown_rows(
    table: BaseTable,
    column: int,
    count: int,
    first_row: int,
    first_ids: Array,
    way_out: str,
    *,
    rows: str = "rows",
    among: str = "among the nodes",
) -> InputError:
    return InputError(
        f"{table.where} has {count:,} {rows} whose {table.names[column]!r} is not {among}, such as "
        f"{listing(dict.fromkeys(first_ids.tolist()), 5)}, first on {table.locate(first_row)}. {way_out}"
    )


def require_once(ids: Array | Categories, where: str) -> None:
    twice = repeated(_keys(ids))
    if len(twice):
        raise repeated_ids(where, len(twice), twice)


class GrowingIds:
    """Some known ids, and after them those that turn up later."""

    def __init__(self, known: IdIndex) -> None:
        self._indexes = [known]
        self.known = len(known.ids)
        """How many ids there were at the start."""

    def __len__(self) -> int:
        return sum(len(index.ids) for index in self._indexes)

    def rows(self, ids: Array | Categories) -> Array:
        """The row of each id, or -1 for one that is not here."""
        rows = self._indexes[0].rows(ids)
        start = self.known
        for index in self._indexes[1:]:
            later = index.rows(ids)
            rows = np.where(later < 0, rows, start + later)
            start += len(index.ids)
        return rows

    def add(self, ids: Array | Categories) -> None:
        """Append ids, none of which may be here already."""
        if len(ids):
            self._indexes.append(IdIndex(distinct_ids(ids)[0]))

    def as_texts(self) -> Array:
        return np.concatenate([index.ids.astype(str).astype(object) for index in self._indexes])
