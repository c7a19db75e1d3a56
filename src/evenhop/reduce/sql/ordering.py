"""Exact answers that depend on the order of a column.

No single worker may have to sort a whole column. So its values go into chunks of about equal size, each chunk is sorted
by itself, and the sizes of the chunks before it are added.
"""

import numpy as np

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution, Tally, Ties
from evenhop.reduce.sql.expressions import Sql, count_of, floor, is_finite, literals, search
from evenhop.reduce.sql.rows import Rows

_FEW_VALUES = 2000
"""With no more different values than this, their counts are fetched."""
_CHUNKS = 64


def distribution(rows: Rows, values: Sql, where: Sql = "TRUE") -> Distribution:
    levels, sizes = rows.grouped([values], ["count(*)"], f"{where} AND {values} IS NOT NULL", _FEW_VALUES)
    if len(levels) > _FEW_VALUES:
        return ManyValues(rows, values, where)
    order = np.argsort(levels)
    return Tally(levels[order], sizes[order])


class ManyValues(Distribution):
    """Of these, only the few that are asked for leave the database."""

    levels = None

    def __init__(self, rows: Rows, values: Sql, where: Sql) -> None:
        self._database = rows.database
        self._known = f"({rows.select(f'{where} AND {values} IS NOT NULL', level=values)})"
        self.count, fractions, least, most, rough = Rows(rows.database, self._known).totals(
            "count(*)", count_of(f"level <> {floor('level')}"), "min(level)", "max(level)", rough_quantiles("level")
        )
        self.is_whole, self.extremes = not fractions, (least, most) if self.count else (0, 0)
        self._chunk = chunk_of("level", rough)

    def at(self, places: Array) -> Ties:
        wanted = np.unique(places)
        found = self._database.fetch(f"""
            WITH chunked AS (SELECT level, {self._chunk} AS chunk FROM {self._known} AS known),
            chunks AS (
                SELECT chunk, CAST(sum(count(*)) OVER (ORDER BY chunk) - count(*) AS BIGINT) AS earlier
                FROM chunked GROUP BY chunk),
            placed AS (
                SELECT level, earlier + row_number() OVER rising - 1 AS place,
                    earlier + rank() OVER rising - 1 AS below, earlier + count(*) OVER rising AS up_to
                FROM chunked JOIN chunks USING (chunk) WINDOW rising AS (PARTITION BY chunk ORDER BY level))
            SELECT level, below, up_to FROM placed WHERE place IN ({literals(wanted) or -1}) ORDER BY place""")
        return Ties(*(column[wanted.searchsorted(places)] for column in found))


def rough_quantiles(values: Sql) -> str:
    """An aggregate, for `chunk_of`. Its errors only make chunks less equal."""
    shares = ", ".join(f"CAST({share} AS FLOAT)" for share in np.arange(1, _CHUNKS) / _CHUNKS)
    return f"approx_quantile(if({is_finite(values)}, CAST({values} AS DOUBLE), NULL), [{shares}])"


def chunk_of(values: Sql, rough: object) -> Sql:
    """A code that never falls as the values rise. `rough` is the result of `rough_quantiles`, which may be NULL."""
    return search(np.unique(rough) if isinstance(rough, np.ndarray | list) else np.empty(0), values)
