"""Which rows of a table in the database are held-out edges: the facts for `sources.item_tables.filter_held_out`."""

from evenhop.graph import Array, Categories
from evenhop.reduce.sql.expressions import Sql, count_of
from evenhop.reduce.sql.reading.tables import MOST_VALUES, DatabaseTable
from evenhop.sources.item_tables import FEW_CATEGORIES, Relevance, RowFilter
from evenhop.sources.tables.frames import one_column


class SqlRowFilter(RowFilter):
    def __init__(self, table: DatabaseTable) -> None:
        self._table = table
        self.is_kept: Sql = "TRUE"

    def few_categories(self, column: int) -> Categories | None:
        table = self._table
        if table.holds_numbers(column):
            numbers = table.numbers(column)
            (values,) = table.rows.grouped([numbers], [], f"{numbers} IS NOT NULL", most=FEW_CATEGORIES)
            return one_column(values, "", "").few_categories([0], FEW_CATEGORIES)[0]
        if table.profile(column).about_distinct > MOST_VALUES / 100:
            return None
        categories = table.categories(column).values
        return categories if len(categories.names) <= FEW_CATEGORIES else None

    def keep(self, column: int, is_kept: Array) -> int:
        condition = self._table.categories(column).spread(is_kept)
        self.is_kept += f" AND {condition}"
        return int(self._table.rows.totals(count_of(f"NOT {condition}"))[0])

    def keep_relevant(self, column: int) -> Relevance:
        rows, relevance = self._table.rows, self._table.plain_numbers(column)
        self.is_kept += f" AND {relevance} > 0"
        is_empty, grade = f"{relevance} IS NULL", f"if({relevance} > 0, {relevance}, NULL)"
        empty, left_out, least, most = rows.totals(
            count_of(is_empty), count_of(f"{relevance} <= 0"), f"min({grade})", f"max({grade})"
        )
        return Relevance(int(rows.first(is_empty)[0][0]) if empty else None, left_out, least < most)
