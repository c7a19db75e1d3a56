"""The attributes that an option or a rule names, as `sources.attributes` reads them. The others are never read."""

from collections.abc import Collection, Iterable, Sequence

from evenhop.graph import Categories
from evenhop.reduce.sql.expressions import Sql, count_of, floor, is_finite, literals
from evenhop.reduce.sql.graph import SqlCategories, SqlColumn
from evenhop.reduce.sql.reading.ids import SqlIndex
from evenhop.reduce.sql.reading.reading import SqlReading
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable, SqlIds
from evenhop.reduce.sql.rows import POS
from evenhop.sources.attributes import BaseAttributes, as_codes, missing_numbers
from evenhop.sources.build import STRUCTURE_COLUMNS
from evenhop.sources.features import kept_columns, usual_columns
from evenhop.sources.foreign import Values
from evenhop.sources.source import Source
from evenhop.sources.tables.table import CastColumn, name_key
from evenhop.support.errors import NeedsMemoryError
from evenhop.support.options.kinds import as_names

AS_VALUES = "`{}` as values, in place of the names of columns"


class SqlAttributes(BaseAttributes[SqlColumn]):
    """Its columns are over the node table's rows."""

    def __init__(
        self, source: Source[DatabaseTable], outputs: Collection[int], index: SqlIndex, reading: SqlReading
    ) -> None:
        super().__init__(source, outputs, index.count, reading)
        self._table: DatabaseTable = source.nodes.table
        self._index = index

    def refuse_values(self) -> None:
        """Only the number of nodes shows that some lists are values, and not names."""
        for keyword, given in {
            "sensitive": self._reading.options.values.sensitive,
            "control": self._reading.controls,
        }.items():
            if given is not None and not self.are_named_by(given):
                self._added(given, keyword)

    def read(self, named: Iterable[str]) -> None:
        """Read these columns, and any that the source needs."""
        source = self._source
        named = (*named, *source.sensitive, *(STRUCTURE_COLUMNS if source.edges is None else ()))
        wanted = {name_key(self._own_spelling(name)) for name in named}
        names = [name for name in self._scalars if name_key(name) in wanted]
        self._table.study(map(self._scalars.get, names))
        self.columns = {name: self._read(name) for name in names}

    def usual_features(self, outputs: tuple[int, ...]) -> tuple[str, ...] | None:
        """Their columns before any option, or None for a ready matrix."""
        return None if self._source.feature_file else usual_columns(self._source, self, outputs, self._reading)

    def has_features(self, usual: tuple[str, ...] | None) -> bool:
        """Whether there are any but degree and homophily. The options that choose them are checked."""
        source, options = self._source, self._reading.options.values
        has_matrix, columns = usual is None, usual or ()
        if options.features is not None and self.are_named_by(options.features):
            names = as_names(options.features)
            columns = tuple(self.name_of(name) for name in names if not self.holds_lists(name))
            has_matrix = bool(names) and not columns
        elif options.features is not None:
            has_matrix, columns = True, ()
        kept = kept_columns(columns, has_matrix, source.name, self, options)
        return has_matrix or any(name.casefold() not in STRUCTURE_COLUMNS for name in kept)

    def shuffled_ids(self, names: Sequence[str]) -> list[str]:
        ids, rows = self._index.ids, self._table.rows
        if ids.is_text:
            return []
        numbers = self._numbers(names)
        greatest_id, *greatest = rows.totals(*(f"max({each})" for each in (ids.values, *numbers.values())))

        def is_shuffled(column: Sql) -> bool:
            own = rows.fork()
            whole = f"if({column} = {floor(column)}, TRY_CAST({column} AS BIGINT), NULL)"
            (row,) = self._index.rows_of(own, SqlIds(whole, is_text=False))
            different, moved = own.totals(f"count(DISTINCT {row})", count_of(f"{row} <> {POS}"))
            return bool(different == self._nodes and moved)

        alike = (name for name, most in zip(numbers, greatest, strict=True) if most == greatest_id)
        return [name for name in alike if is_shuffled(numbers[name])]

    def looks_like_row_numbers(self, name: str) -> bool:
        if (column := self._numbers([name]).get(name)) is None:
            return False
        whole = f"count(DISTINCT if({column} = {floor(column)}, {column}, NULL))"
        known, different = self._table.rows.totals("count(*)", whole, where=is_finite(column))
        return bool(0 < known == different)

    def _numbers(self, names: Sequence[str]) -> dict[str, Sql]:
        """Those of these attributes that are numbers."""
        table = self._table
        columns = {name: self._scalars[name] for name in names if not self._is_categorical(name)}
        table.study(each for each in columns.values() if table.kinds[each] is ColumnKind.TEXT)
        return {name: self._without_missing(table.numbers(n)) for name, n in columns.items() if table.holds_numbers(n)}

    def _read(self, name: str) -> SqlColumn:
        table, column = self._table, self._scalars[name]
        if table.holds_numbers(column) and not self._is_categorical(name):
            self._warn_of_twins(name, table.merged_twins(column))
            return self._without_missing(table.numbers(column))
        cells = table.spellings(column)
        values = self._cleaned(name, (as_codes if self._is_categorical(name) else CastColumn.of)(cells.values))
        if isinstance(values, Categories):
            return SqlCategories(cells.place, values)
        return table.spread(cells, values[:, None])[0]

    def _without_missing(self, numbers: Sql) -> Sql:
        marks = missing_numbers(self._reading.options.values.missing)
        return f"if({numbers} IN ({literals(marks)}), NULL, {numbers})" if marks else numbers

    def _groups(self, name: str) -> Sequence[str]:
        return column.names if isinstance(column := self.columns[name], SqlCategories) else ()

    def _added(self, given: Values, keyword: str) -> list[str]:
        raise NeedsMemoryError(AS_VALUES.format(keyword))
