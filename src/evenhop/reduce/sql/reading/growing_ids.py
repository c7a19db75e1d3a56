"""Ids that a table names and an index lacks: they are refused, or added after the known ones."""

from evenhop.reduce.sql.expressions import Sql, count_of
from evenhop.reduce.sql.reading.ids import SqlIndex, id_keys
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable, SqlIds
from evenhop.reduce.sql.rows import POS, Rows, united
from evenhop.sources.ids import ROWS_FOR_EXAMPLES, unknown_rows
from evenhop.sources.tables.frames import MemoryTable
from evenhop.support.files import is_url


def spelt_ids(table: DatabaseTable, column: int) -> SqlIds:
    """As `table.ids`, but floats and a data frame's digits are text, as in memory. They then sort in the same order."""
    is_frame = isinstance(table.original, MemoryTable) and not is_url(table.where)
    if table.kinds[column] is ColumnKind.NUMBER or (is_frame and table.kinds[column] is not ColumnKind.INTEGER):
        return SqlIds(table.text(column), is_text=True)
    return table.ids(column)


def require_known(
    rows: Rows, is_unknown: Sql, table: DatabaseTable, column: int, way_out: str, /, **words: str
) -> None:
    """As `sources.ids.require_known`. `rows` are the table's, or a fork of them."""
    if count := rows.totals(count_of(is_unknown))[0]:
        places, ids = rows.first(is_unknown, spelt_ids(table, column).values, rows=ROWS_FOR_EXAMPLES)
        raise unknown_rows(table, column, count, int(places[0]), ids, way_out, **words)


def distinct_ids(rows: Rows, ids: SqlIds, where: Sql) -> SqlIndex:
    """An index of the different ids in these rows, in sorted order. Its columns are `POS` and `id`."""
    rows, database = rows.fork(), rows.database
    once = f"({rows.select(where, id=id_keys(rows, ids))} GROUP BY 1)"
    numbered = Rows(database, database.numbered(once, "id"), is_numbered=True)
    return SqlIndex(numbered, SqlIds("id", ids.is_text), numbered.totals("count(*)")[0])


class SqlGrowingIds:
    """As `sources.ids.GrowingIds`."""

    def __init__(self, known: SqlIndex) -> None:
        self.known, self.count = known, known.count
        self._later: list[tuple[int, SqlIndex]] = []
        """Each index that was added, after the row at which it starts."""

    def rows_of(self, rows: Rows, ids: SqlIds) -> Sql:
        """An unknown id gets NULL."""
        later = [f"{start} + {index.rows_of(rows, ids)[0]}" for start, index in self._later]
        return f"coalesce({', '.join([*later, *self.known.rows_of(rows, ids)])})"

    def add(self, rows: Rows, ids: SqlIds, where: Sql) -> None:
        """Append the ids of these rows that are not here yet."""
        rows = rows.fork()
        index = distinct_ids(rows, ids, f"{where} AND {self.rows_of(rows, ids)} IS NULL")
        if index.count:
            self._later.append((self.count, index))
            self.count += index.count

    def positions(self) -> Rows:
        """A row for each id, with only `POS`."""
        parts = (index.rows.select(pos=f"{POS} + {start}") for start, index in ((0, self.known), *self._later))
        return Rows(self.known.rows.database, f"({united(parts)})", is_numbered=True)

    def added(self) -> tuple[Rows, int]:
        """Those that were added, with the columns `POS`, from 0, and `id`, as text; and how many they are."""
        parts = (
            index.rows.select(pos=f"{POS} + {start - self.known.count}", id="CAST(id AS VARCHAR)")
            for start, index in self._later
        )
        return Rows(self.known.rows.database, f"({united(parts)})", is_numbered=True), self.count - self.known.count
