"""A node's other columns, and which of them an audit goes by."""

from collections.abc import Collection, Iterable, Mapping, Sized

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.graph.columns import as_number
from evenhop.sources.alignment import NodeOrder, keyed_columns
from evenhop.sources.foreign import Values, is_frame, is_pandas
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.frames import frame_table
from evenhop.sources.tables.table import MISSING_MARKS, CastColumn, name_key, refuse_error_cells
from evenhop.sources.values import numbers_of, padded, to_column, to_spellings
from evenhop.sources.vectors import vectors_in
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions
from evenhop.support.options.kinds import as_names


class Attributes:
    """The columns of the node table that have no role, and any values given beside it."""

    def __init__(self, source: Source, outputs: Collection[int], order: NodeOrder, reading: Reading) -> None:
        """`outputs` are the columns that hold a model's predictions."""
        self._source = source
        self._table = source.nodes.table
        self._order = order
        self._reading = reading
        others = [column for column in source.nodes.other_columns if column not in outputs]
        position_of = {self._table.names[column]: column for column in others}
        self._vectors = {name: column for name, column in position_of.items() if self._table.holds_vectors(column)}
        self._scalars = {name: column for name, column in position_of.items() if name not in self._vectors}
        self.columns: dict[str, Column] = {}
        """Each attribute's values, in the order of the nodes. A column of vectors is no attribute."""
        self._unread: set[str] = set()
        categorical = [*source.categorical, *map(self._own_spelling, reading.options.values.categorical)]
        self._categorical = set(map(name_key, categorical))
        self._read(list(self._scalars))

    def name_of(self, name: str) -> str:
        """The attribute's own spelling of `name`, which may be in another case, or a column's number.

        An attribute that has not been read yet is read now. A name that is no attribute is refused.
        """
        own = self._own_spelling(name)
        if own in self.columns:
            if own in self._unread:
                self._read([own])
            return own
        if own in self._vectors:
            raise InputError(f"The column {own!r} holds lists or vectors, which can only be scores or features.")
        if self.has_a_role(name):
            raise InputError(
                f"The column {own!r} holds ids, labels, the split or a model's output, so it cannot also be an "
                "attribute or a feature."
            )
        raise InputError(f"{self._source.name} has no column {name!r}. It has: {listing(self.columns, 40) or 'none'}.")

    def numbers(self, name: str) -> Array | None:
        """The attribute's values, or None unless they are numbers."""
        if name in self._unread and not self._table.holds_numbers(self._scalars[name]):
            return None
        column = self.columns[self.name_of(name)]
        return None if isinstance(column, Categories) else column

    def has_a_role(self, name: str) -> bool:
        """Whether the column holds the ids, the labels, the split or a model's output."""
        own = self._own_spelling(name)
        return own in self._table.names and own not in self.columns and own not in self._vectors

    def holds_lists(self, name: str) -> bool:
        return self._own_spelling(name) in self._vectors

    def vectors(self, name: str) -> Array | None:
        """[row of the table, entry], for a column of vectors, which may have been saved as text."""
        column = (self._scalars | self._vectors).get(self._own_spelling(name))
        return None if column is None else vectors_in(self._table, column)

    def are_named_by(self, value: object) -> bool:
        """Whether a value is one or more column names, rather than a value for each node."""
        if isinstance(value, str | int):
            return True
        if not isinstance(value, list | tuple) or not all(isinstance(item, str | int) for item in value):
            return False
        if any(isinstance(item, int) for item in value):
            return self._table.headerless and len(value) < len(self._order)
        return len(value) != len(self._order) or all(item in self.columns for item in value)

    def sensitive(self) -> tuple[str, ...]:
        """The names of the attributes to audit by: those that the options give, or else the source's own."""
        given = self._reading.options.values.sensitive
        if given is None:
            names = [name for name in self._source.sensitive if name in self.columns]
        else:
            names = self._named_or_added(given, "sensitive")
        for name in self._reading.options.values.categorical:
            if not self.has_a_role(name) and name != "labels":  # Refuse a name that is no column.
                self.name_of(name)
        audited = [name for name in self.columns if name_key(name) in map(name_key, self._reading.audited_by)]
        for name in (*names, *audited):
            if name not in self._source.sensitive:
                self._warn_of_missing_marks(name)
        return tuple(dict.fromkeys(names))

    def controls(self) -> tuple[str, ...]:
        given = self._reading.controls
        names = [] if given is None else self._named_or_added(given, "control")
        for name in names:
            self._warn_of_missing_marks(name)
        return tuple(dict.fromkeys(names))

    def _named_or_added(self, given: Values, keyword: str) -> list[str]:
        """The attributes that a keyword stands for. Values become new ones, called by the keyword if unnamed."""
        if self.are_named_by(given):
            return [self.name_of(name) for name in as_names(given)]
        self._reading.require_memory(f"`{keyword}` as values, in place of the names of columns")
        return [self._add(name, values) for name, values in _columns_of(given, keyword).items()]

    def _own_spelling(self, name: str) -> str:
        known = [*self._scalars, *self.columns, *self._vectors]
        if name in known:
            return name
        if in_another_case := [own for own in known if name_key(own) == name_key(name)]:
            return in_another_case[0]
        column = self._table.find(name)
        return name if column is None else self._table.names[column]

    def _read(self, names: list[str]) -> None:
        to_cast = [self._scalars[name] for name in names if name_key(name) not in self._categorical]
        casts = dict(zip(to_cast, self._table.cast(to_cast), strict=True))
        for name in names:
            cast = casts.get(self._scalars[name]) or _as_codes(self._table.spellings(self._scalars[name]))
            self.columns[name] = padded(self._cleaned(name, cast), self._order.ids)
            self._unread.discard(name)

    def _add(self, name: str, values: Values) -> str:
        what = f"values of {name}"
        aligned = self._order.align(values, what)
        if name_key(name) in self._categorical:
            cast = _as_codes(to_spellings(aligned.values, what))
        else:
            cast = CastColumn.of(to_column(aligned.values, what))
        self.columns[name] = aligned.over_nodes(self._cleaned(name, cast), len(self._order))
        return name

    def _cleaned(self, name: str, cast: CastColumn) -> Column:
        """The values without those of `--missing`. It warns if codes such as `01` and `1` were merged."""
        if cast.merged_twins:
            self._reading.warn(
                f"In {name!r}, {listing(cast.merged_twins, 6)} differ only in leading zeros, and were taken as the "
                f"same value. To keep them apart, pass {NodeOptions.categorical(name)}."
            )
        missing = self._reading.options.values.missing
        return _without(cast.values, missing, name_key(name) in self._categorical) if missing else cast.values

    def _warn_of_missing_marks(self, name: str) -> None:
        column = self.columns[name]
        if not isinstance(column, Categories) or name_key(name) in self._categorical:
            return
        refuse_error_cells(column.names, f"The column {name!r}", NodeOptions.missing)
        if marks := [value for value in column.names if value.lower() in MISSING_MARKS]:
            as_missing = NodeOptions.missing(marks if len(marks) > 1 else marks[0])
            self._reading.warn(
                f"In {name!r}, {listing(marks)} was taken as a group like the others. If it means no value, pass "
                f"{as_missing}; if it is a group, pass {NodeOptions.categorical(name)}."
            )


def _as_codes(spellings: Categories) -> CastColumn:
    return CastColumn(spellings.merged(keep_zeros=spellings.keeps_zeros))


def _without(column: Column, missing: Iterable[str], is_categorical: bool) -> Column:
    """The column with the values of `--missing` marked as missing."""
    if not isinstance(column, Categories):
        marks = [number for number in map(as_number, missing) if number is not None]
        return np.where(np.isin(column, marks), np.nan, column)
    rest = column.without_values(missing)
    # One word for no value had made text of a column of numbers.
    numbers = numbers_of(rest) if rest.names != column.names and not is_categorical else None
    return rest if numbers is None else numbers


def _columns_of(given: Values, keyword: str) -> dict[str, Values]:
    """One column of values, or several, by name."""
    where = f"The {keyword} attributes"
    if keyed := keyed_columns(given, where):
        return keyed
    if is_frame(given) and not is_pandas(given):
        table = frame_table(given, where)
        return {name: table.values(column) for column, name in enumerate(table.names)}
    # A pandas column is kept whole, since its index may hold the ids.
    if is_frame(given) or _is_mapping_of_columns(given):
        return {str(name): values for name, values in given.items()}
    return {str(getattr(given, "name", None) or keyword): given}


def _is_mapping_of_columns(given: object) -> bool:
    """Any other mapping goes from id to value."""
    if not isinstance(given, Mapping):
        return False
    return all(isinstance(value, Sized) and not isinstance(value, str) for value in given.values())
