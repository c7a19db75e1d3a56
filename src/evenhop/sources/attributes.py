"""A node's other columns, and which of them an audit goes by."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import Generic, TypeVar

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.graph.columns import as_number
from evenhop.sources.alignment import NodeOrder, keyed_columns
from evenhop.sources.foreign import Values, is_frame, is_pandas
from evenhop.sources.ids import all_differ
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.frames import frame_table
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable, CastColumn, Table, name_key, refuse_error_cells
from evenhop.sources.values import numbers_of, padded, to_column, to_spellings
from evenhop.sources.vectors import vectors_in
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions
from evenhop.support.options.kinds import as_names

Held = TypeVar("Held")


class BaseAttributes(ABC, Generic[Held]):
    """The columns of the node table that have no role, and which of them the options name."""

    def __init__(self, source: Source[BaseTable], outputs: Collection[int], nodes: int, reading: Reading) -> None:
        """`outputs` are the columns that hold a model's predictions."""
        self._source, self._table = source, source.nodes.table
        self._nodes, self._reading = nodes, reading
        others = [column for column in source.nodes.other_columns if column not in outputs]
        position_of = {self._table.names[column]: column for column in others}
        self._vectors = {name: column for name, column in position_of.items() if self._table.holds_vectors(column)}
        self._scalars = {name: column for name, column in position_of.items() if name not in self._vectors}
        self.columns: dict[str, Held] = {}
        """The values of those that have been read, for each node. A column of vectors is no attribute."""
        categorical = [*source.categorical, *map(self._own_spelling, reading.options.values.categorical)]
        self._categorical = set(map(name_key, categorical))

    @abstractmethod
    def shuffled_ids(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that hold the nodes' integer ids, in another order."""

    @abstractmethod
    def looks_like_row_numbers(self, name: str) -> bool:
        """Whether it has some numbers, and all are whole and differ."""

    @abstractmethod
    def _groups(self, name: str) -> Sequence[str]:
        """The names of its categories. Numbers have none."""

    @abstractmethod
    def _added(self, given: Values, keyword: str) -> list[str]:
        """Make attributes of a keyword's values, called by the keyword if unnamed, and give their names."""

    @property
    def names(self) -> list[str]:
        return list(self._scalars | self.columns)

    def name_of(self, name: str) -> str:
        """The attribute's own spelling of `name`, which may be in another case, or a column's number.

        A name that is no attribute is refused.
        """
        own = self._own_spelling(name)
        if own in self.names:
            return own
        if own in self._vectors:
            raise InputError(f"The column {own!r} holds lists or vectors, which can only be scores or features.")
        if self.has_a_role(name):
            raise InputError(
                f"The column {own!r} holds ids, labels, weights, the split or a model's output, so it cannot also be "
                "an attribute or a feature."
            )
        raise InputError(f"{self._source.name} has no column {name!r}. It has: {listing(self.names, 40) or 'none'}.")

    def has_a_role(self, name: str) -> bool:
        """Whether the column holds the ids, the labels, the split or a model's output."""
        own = self._own_spelling(name)
        return own in self._table.names and own not in self.names and own not in self._vectors

    def holds_lists(self, name: str) -> bool:
        return self._own_spelling(name) in self._vectors

    def are_named_by(self, value: object) -> bool:
        """Whether a value is one or more column names, rather than a value for each node."""
        if not could_be_names(value):
            return False
        if not isinstance(value, list | tuple):
            return True
        if any(isinstance(item, int) for item in value):
            return self._table.headerless and len(value) < self._nodes
        return len(value) != self._nodes or set(value).issubset(self.names)

    def sensitive(self) -> tuple[str, ...]:
        """The names of the attributes to audit by: those that the options give, or else the source's own."""
        given = self._reading.options.values.sensitive
        if given is None:
            names = [name for name in self._source.sensitive if name in self.names]
        else:
            names = self._named_or_added(given, "sensitive")
        for name in self._reading.options.values.categorical:
            if not self.has_a_role(name) and name != "labels":  # Refuse a name that is no column.
                self.name_of(name)
        audited = [name for name in self.names if name_key(name) in map(name_key, self._reading.audited_by)]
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
        return list(map(self.name_of, as_names(given))) if self.are_named_by(given) else self._added(given, keyword)

    def _own_spelling(self, name: str) -> str:
        known = [*self.names, *self._vectors]
        if name in known:
            return name
        if in_another_case := [own for own in known if name_key(own) == name_key(name)]:
            return in_another_case[0]
        column = self._table.find(name)
        return name if column is None else self._table.names[column]

    def _is_categorical(self, name: str) -> bool:
        return name_key(name) in self._categorical

    def _cleaned(self, name: str, cast: CastColumn) -> Column:
        """The values without those of `--missing`."""
        self._warn_of_twins(name, cast.merged_twins)
        missing = self._reading.options.values.missing
        return _without(cast.values, missing, self._is_categorical(name)) if missing else cast.values

    def _warn_of_twins(self, name: str, merged_twins: Sequence[str]) -> None:
        if merged_twins:
            self._reading.warn(
                f"In {name!r}, {listing(merged_twins, 6)} differ only in leading zeros, and were taken as the "
                f"same value. To keep them apart, pass {NodeOptions.categorical(name)}."
            )

    def _warn_of_missing_marks(self, name: str) -> None:
        if self._is_categorical(name):
            return
        groups = self._groups(name)
        refuse_error_cells(groups, f"The column {name!r}", NodeOptions.missing)
        if marks := [value for value in groups if value.lower() in MISSING_MARKS]:
            as_missing = NodeOptions.missing(marks if len(marks) > 1 else marks[0])
            self._reading.warn(
                f"In {name!r}, {listing(marks)} was taken as a group like the others. If it means no value, pass "
                f"{as_missing}; if it is a group, pass {NodeOptions.categorical(name)}."
            )


class Attributes(BaseAttributes[Column]):
    """All are read at once, and values that are given beside the table may be added."""

    def __init__(self, source: Source, outputs: Collection[int], order: NodeOrder, reading: Reading) -> None:
        super().__init__(source, outputs, len(order), reading)
        self._table: Table = source.nodes.table
        self._order = order
        to_cast = [column for name, column in self._scalars.items() if not self._is_categorical(name)]
        casts = dict(zip(to_cast, self._table.cast(to_cast), strict=True))
        for name, column in self._scalars.items():
            cast = casts.get(column) or as_codes(self._table.spellings(column))
            self.columns[name] = padded(self._cleaned(name, cast), order.ids)

    def vectors(self, name: str) -> Array | None:
        """[row of the table, entry], for a column of vectors, which may have been saved as text."""
        column = (self._scalars | self._vectors).get(self._own_spelling(name))
        return None if column is None else vectors_in(self._table, column)

    def shuffled_ids(self, names: Sequence[str]) -> list[str]:
        ids = self._order.ids

        def is_shuffled(column: Column) -> bool:
            if isinstance(column, Categories) or column.max() != ids.max():
                return False
            return all_differ(column) and bool(np.isin(column, ids).all()) and not np.array_equal(column, ids)

        return [name for name in names if ids.dtype.kind == "i" and is_shuffled(self.columns[name])]

    def looks_like_row_numbers(self, name: str) -> bool:
        if isinstance(column := self.columns[name], Categories):
            return False
        known = column[np.isfinite(column)]
        return len(known) > 0 and bool((known % 1 == 0).all()) and all_differ(known)

    def _groups(self, name: str) -> Sequence[str]:
        return column.names if isinstance(column := self.columns[name], Categories) else ()

    def _added(self, given: Values, keyword: str) -> list[str]:
        return [self._add(name, values) for name, values in _columns_of(given, keyword).items()]

    def _add(self, name: str, values: Values) -> str:
        what = f"values of {name}"
        aligned = self._order.align(values, what)
        if self._is_categorical(name):
            cast = as_codes(to_spellings(aligned.values, what))
        else:
            cast = CastColumn.of(to_column(aligned.values, what))
        self.columns[name] = aligned.over_nodes(self._cleaned(name, cast), len(self._order))
        return name


def could_be_names(value: object) -> bool:
    """Whether its type allows a value to be one or more columns' names or numbers."""
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, str | int) for item in items)


def as_codes(spellings: Categories) -> CastColumn:
    return CastColumn(spellings.merged(keep_zeros=spellings.keeps_zeros))


def missing_numbers(missing: Iterable[str]) -> list[float]:
    return [number for number in map(as_number, missing) if number is not None]


def _without(column: Column, missing: Iterable[str], is_categorical: bool) -> Column:
    """The column with the values of `--missing` marked as missing."""
    if not isinstance(column, Categories):
        return np.where(np.isin(column, missing_numbers(missing)), np.nan, column)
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
