"""The one query that every cell comes from: sums by some keys, and the same sums on each side of each probe."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.reducer import Drawn
from evenhop.reduce.sql.expressions import Sql, choose
from evenhop.reduce.sql.noise import BYTES_IN_A_WORD
from evenhop.reduce.sql.probes import SqlProbes
from evenhop.reduce.sql.rows import Rows
from evenhop.support.errors import NeedsMemoryError

_BITS = 8 * BYTES_IN_A_WORD


class Sides(NamedTuple):
    """Columns of integers, with a bit for each probe: from the lowest byte up, and within it from the highest bit."""

    words: Sequence[Sql] = ()
    probes: int = 0


_NO_SIDES = Sides()


def sides_of(drawn: Drawn[Sql] | None) -> Sides:
    return Sides(drawn.words, drawn.count) if isinstance(drawn, SqlProbes) else _NO_SIDES


class CellSums(NamedTuple):
    """A cell for each combination of keys that occurs, in their order."""

    keys: Array
    """[key, cell]"""
    totals: Array
    """[column, cell]"""
    on_sides: Array
    """[signed column, cell, probe]: the sum of the column's values, each times its node's side."""

    def dense(self, *sizes: int) -> tuple[Array, Array]:
        """`totals` and `on_sides`, with an axis for each key in place of the cells'. The code -1 comes last."""
        totals = np.zeros((len(self.totals), *sizes))
        on_sides = np.zeros((len(self.on_sides), *sizes, self.on_sides.shape[-1]))
        totals[:, *self.keys], on_sides[:, *self.keys] = self.totals, self.on_sides
        return totals, on_sides


def sum_by(
    rows: Rows,
    keys: Sequence[Sql],
    columns: Sequence[Sql],
    where: Sql,
    sides: Sides = _NO_SIDES,
    *,
    signed: int = 0,
    most: int | None = None,
) -> CellSums:
    """The first `signed` of the columns are also added up by side. More than the `most` cells are refused."""
    words, count = sides
    named = {f"k{n}": key for n, key in enumerate(keys)}
    values = {f"v{n}": column for n, column in enumerate(columns)}
    source = f"({rows.select(where, **named, **values, **{f'w{n}': word for n, word in enumerate(words)})}) AS given"
    slots, bits, grouping = max(len(words), 1), min(count, _BITS), list(named)
    if words:
        # Each word gets a row of its own, so the query stays small however many probes there are.
        word, every_slot = choose([f"w{n}" for n in range(slots)], "slot"), ", ".join(f"({n})" for n in range(slots))
        source = f"(SELECT *, {word} AS word FROM {source} CROSS JOIN (VALUES {every_slot}) AS slots(slot)) AS by_word"
        grouping.append("slot")
    terms = [*values, *(f"v{n} * ((word >> {bit ^ 7}) & 1)" for n in range(signed) for bit in range(bits))]
    sums = ", ".join(f"CAST(coalesce(sum({term}), 0) AS DOUBLE) AS s{n}" for n, term in enumerate(terms))
    query = f"SELECT {', '.join(grouping)}, {sums} FROM {source} GROUP BY {', '.join(grouping)}"
    found = np.array(rows.database.fetch(query if most is None else f"{query} LIMIT {most * slots + 1}"), float)
    if most is not None and found.shape[1] > most * slots:
        raise NeedsMemoryError("so many combinations of groups")

    cells = found.shape[1] // slots
    found = found[:, np.lexsort(found[: len(grouping)][::-1])].reshape(len(found), cells, slots)
    totals, where_set = np.split(found[len(grouping) :], [len(columns)])
    where_set = where_set.reshape(signed, bits, cells, slots).transpose(0, 2, 3, 1).reshape(signed, cells, slots * bits)
    # The sum where a bit is set, less the sum where it is not.
    on_sides = 2 * where_set[..., :count] - totals[:signed, :, :1]
    return CellSums(found[: len(keys), :, 0].astype(np.int64), totals[..., 0], on_sides)
