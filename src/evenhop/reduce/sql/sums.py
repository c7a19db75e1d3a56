"""The sums of a measure whose values are in a database."""

from typing import Self

import numpy as np

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution
from evenhop.measures.means import Mean, change_of
from evenhop.reduce.reducer import Key
from evenhop.reduce.sql.cells import sides_of, sum_by
from evenhop.reduce.sql.expressions import Sql, clip, literal
from evenhop.reduce.sql.ordering import distribution
from evenhop.reduce.sql.rows import Rows
from evenhop.reduce.sums import ROUNDING, Centring, Division, GroupSums, Summer

_ONE = Key("CAST(0 AS INTEGER)", 1)


class SqlSummer(Summer[Sql]):
    def __init__(
        self,
        measure: Mean,
        rows: Rows,
        values: Sql,
        where: Sql,
        strata: Key[Sql] = _ONE,
        bounds: tuple[float, float] | None = None,
        weights: Sql | None = None,
        is_sampled: bool = False,
    ) -> None:
        """A row counts if it meets the condition and has a value."""
        super().__init__(measure, bounds, strata.size, is_weighted=weights is not None, is_sampled=is_sampled)
        self._rows, self._values, self._where = rows, values, f"({where} AND {values} IS NOT NULL)"
        self._stratum, self._given_weights, self._weights = strata.codes, weights, weights or "1e0"

    def _with_sample_weights(self, weights: Sql) -> Self:
        where, strata = f"{self._where} AND {weights} > 0", Key(self._stratum, self._strata)
        return type(self)(self.measure, self._rows, self._values, where, strata, self._bounds, weights, True)

    def _size(self) -> float:
        mean = f"coalesce(sum({self._weights} * abs({self._values})) / sum({self._weights}), 0e0)"
        return float(self._rows.totals(mean, where=self._where)[0])

    def column(self) -> Sql:
        return f"if({self._where}, {self._values}, NULL)"

    def paired(self, before: Self) -> list[Self]:
        rows, both = self._rows, f"{self._where} AND {before._where}"
        if before._rows is not rows:  # Each model has a table of the items.
            rows = rows.fork()
            (old,) = rows.join(before._rows, "pos", "pos", [before.column()])
            both = f"{self._where} AND {old} IS NOT NULL"
        else:
            old = before._values
        measure, bounds = change_of(self.measure, self._bounds)
        three = [(self.measure, old, self._bounds), (self.measure, self._values, self._bounds)]
        three.append((measure, f"({self._values} - {old})", bounds or (-np.inf, np.inf)))
        weights = self._given_weights, self._is_sampled
        return [type(self)(each, rows, values, both, _ONE, limits, *weights) for each, values, limits in three]

    def _distribution(self) -> Distribution:
        return distribution(self._rows, self._values, self._where)

    def _centred(self, centring: Centring) -> tuple[Rows, Sql, Sql, Sql]:
        """The rows with three more columns: the value, and it raw and winsorised."""
        rows = self._rows.fork()
        mean, clipped_mean, spread = rows.look_up(centring.by_stratum, self._stratum)
        (value,) = rows.define(self._values)
        (clipped,) = rows.define(clip(value, *centring.limits))
        return rows, value, *rows.define(_less(value, mean), f"{_less(clipped, clipped_mean)} / {spread}")  # type: ignore[return-value]

    def _by_stratum(self, centring: Centring, key: Key[Sql] | None) -> Array:
        (rows, value, raw, winsorised), key = self._centred(centring), key or _ONE
        weights = self._weights if self._is_sampled else None
        powers = [*_powers(raw, weights), *_powers(winsorised, weights), *(_powers(weights)[1:2] if weights else ())]
        columns = ["1", self._weights, f"{self._weights} * {value}", *powers]
        found = sum_by(rows, [key.codes, self._stratum], columns, self._where)
        return found.dense(key.size + 1, self._strata)[0][:, :-1]

    def _by_group(self, centring: Centring, division: Division[Sql], means: Array) -> GroupSums:
        rows, value, _, winsorised = self._centred(centring)
        (group,) = rows.define(division.key.codes)
        mean, winsorised_mean = rows.look_up(means, f"greatest({group}, 0)")
        residual, unexplained = rows.define(
            f"{self._weights} * ({value} - {mean})",
            f"{self._weights if self._is_sampled else 1} * ({winsorised} - {winsorised_mean})",
        )
        columns = [residual, unexplained, "1", *_powers(residual)[1:], _powers(unexplained)[1]]
        found = sum_by(rows, [group], columns, f"{self._where} AND {group} >= 0", sides_of(division.probes), signed=3)
        totals, on_sides = found.dense(division.key.size)
        return GroupSums(totals[3], totals[4], totals[5], on_sides.swapaxes(1, 2))


def _less(values: Sql, mean: Sql) -> Sql:
    return f"if(abs({values} - {mean}) > {literal(ROUNDING)} * abs({values}), {values} - {mean}, 0e0)"


def _powers(values: Sql, sample_weights: Sql | None = None) -> list[Sql]:
    if sample_weights is not None:
        return [
            weighted := f"{sample_weights} * {values}",
            f"{sample_weights} * {weighted}",
            f"{weighted} * {weighted}",
        ]
    return [values, f"{values} * {values}", f"{values} * {values} * {values}"]
