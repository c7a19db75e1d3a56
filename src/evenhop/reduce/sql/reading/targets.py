"""Numbers and sets of labels over a table's rows, as `sources.targets` reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenhop.graph.label_sets import LabelSets
from evenhop.reduce.sql.expressions import Sql, count_of, floor, literal
from evenhop.reduce.sql.graph import SqlSets
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable
from evenhop.sources import targets
from evenhop.sources.reading import Reading


class SqlLabelMatrix(NamedTuple):
    values: Sequence[Sql]
    names: tuple[str, ...]


def finite_numbers(table: DatabaseTable, columns: Sequence[int], way_out: str = "Correct the cell") -> list[Sql]:
    table.study(each for each in columns if table.kinds[each] is ColumnKind.TEXT)
    numbers = [_numbers(table, column, way_out) for column in columns]
    for column, own, largest in zip(
        columns, numbers, table.rows.totals(*map("max(abs({}))".format, numbers)), strict=True
    ):
        _refuse_huge(table, column, own, largest)
    return numbers


def true_numbers(table: DatabaseTable, column: int, reading: Reading) -> Sql:
    mark = targets.no_label_mark(reading)
    if isinstance(mark, str) and not table.holds_vectors(column) and not table.holds_numbers(column):
        cells = table.categories(column).changed(lambda values: values.without_values([mark]))
        given = table.as_numbers(column, cells, targets.IF_NO_NUMBER)
    else:
        given = _numbers(table, column, targets.IF_NO_NUMBER)
    numbers = f"nullif({given}, {literal(mark)})" if isinstance(mark, float) else given
    largest, count, least, most = table.rows.totals(
        f"max(abs({given}))", f"count({numbers})", f"min({numbers})", f"max({numbers})"
    )
    _refuse_huge(table, column, given, largest)
    if count:
        (next_least,) = table.rows.totals(f"min(if({numbers} > {literal(least)}, {numbers}, {literal(most)}))")
        targets.check_true_numbers(count, least, next_least, most, reading)
    return numbers


def _numbers(table: DatabaseTable, column: int, way_out: str) -> Sql:
    if (entries := table.vectors(column)) is None:
        return table.plain_numbers(column, way_out)
    targets.require_one_number(table, column, len(entries))
    return entries[0]


def _refuse_huge(table: DatabaseTable, column: int, numbers: Sql, largest: float) -> None:
    if largest > targets.LARGEST_NUMBER:
        (row,), (number,) = table.rows.first(f"abs({numbers}) > {literal(targets.LARGEST_NUMBER)}", numbers)
        raise targets.huge_number(table, column, int(row), number)


def read_sets(
    table: DatabaseTable,
    column: int,
    by_label: SqlLabelMatrix | None,
    reading: Reading,
    true_names: tuple[str, ...] | None = None,
) -> SqlSets:
    """`by_label` is the column's `label_matrix`."""
    where = table.where_column(column)
    if by_label is not None:
        entries = by_label.values
        if table.rows.totals(count_of(" OR ".join(f"{each} NOT IN (0, 1)" for each in entries)))[0]:
            raise targets.not_zeros_and_ones(where)
        known = " AND ".join(f"{each} IS NOT NULL" for each in entries)
        return SqlSets([f"coalesce({each} = 1, FALSE)" for each in entries], f"({known})", by_label.names)
    cells = table.spellings(column)
    spelt = cells.values
    if not table.holds_vectors(column):
        empty = len(table) - int(table.distinct(column)[1].sum())
        spelt = targets.written_sets(spelt, empty, where, reading, true_names)
    sets = LabelSets.of_spellings(spelt, where)
    known, *members = table.spread(cells, np.column_stack([sets.known, sets.members]))
    return SqlSets(members, known, sets.names)


def label_matrix(table: DatabaseTable, column: int, reading: Reading) -> SqlLabelMatrix | None:
    """A column of vectors with an entry for each label. None for any other column, such as lists of labels."""
    if table.kinds[column] is ColumnKind.NUMBERS:
        if not _are_rows_of_a_matrix(table, column):
            return None
        entries = table.matrix(column)
        return SqlLabelMatrix(entries, targets.names_of_entries(len(entries), table.where, reading))
    if table.holds_vectors(column) or table.holds_numbers(column):
        return None
    cells = table.spellings(column)
    found = targets.label_matrix(table.in_miniature(column, cells), 0, reading)
    return None if found is None else SqlLabelMatrix(table.spread(cells, found.values), found.names)


def _are_rows_of_a_matrix(table: DatabaseTable, column: int) -> bool:
    """Lists of labels name none twice, and hold no fraction."""
    width = f"array_length(c{column})"
    repeats = f"array_length(list_distinct(c{column})) < {width}"
    fractions = f"array_length(list_filter(c{column}, lambda entry: entry <> {floor('entry')})) > 0"
    least, most, unlike_lists = table.rows.totals(
        f"min({width})", f"max({width})", count_of(f"{repeats} OR {fractions}"), where=f"c{column} IS NOT NULL"
    )
    return bool(least == most and (unlike_lists or column in table.spark_vectors))
