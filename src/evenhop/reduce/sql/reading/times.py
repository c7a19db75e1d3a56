"""A column of times in the database, with the facts that `sources.times` decides by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from evenhop.reduce.sql.expressions import Sql, count_of, is_finite, literal
from evenhop.reduce.sql.graph import SqlCategories
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.reduce.sql.rows import Rows
from evenhop.sources.times import DATE_LIMITS, BaseTimes, OfTexts, times_of_texts


@dataclass(frozen=True, eq=False)
class SqlTimes(BaseTimes):
    values: Sql
    rows: Rows

    @cached_property
    def _extremes(self) -> list[float]:
        positive = f"if({self.values} > 0 AND {is_finite(self.values)}, {self.values}, NULL)"
        return self.rows.totals(f"min({self.values})", f"max({self.values})", f"min({positive})")

    @property
    def least(self) -> float:
        return self._extremes[0]

    @property
    def most(self) -> float:
        return self._extremes[1]

    @property
    def least_positive(self) -> float:
        return self._extremes[2]

    def has_any_between(self, low: float, high: float) -> bool:
        return bool(
            self.rows.totals(count_of(f"{self.values} > {literal(low)} AND {self.values} < {literal(high)}"))[0]
        )

    def rescaled(self, factor: float, offset: float = 0, *, are_dates: bool = False) -> Self:
        values = f"(CAST({self.values} AS DOUBLE) * {literal(float(factor))} + {offset})"
        return type(self)(values, self.rows, are_dates=are_dates)

    def as_dates(self, scale: float) -> Self | None:
        (date,) = self.rows.define(f"CAST(floor({self.values} / {literal(scale)}) AS BIGINT)")
        (clock,) = self.rows.define(f"({self.values} - {date} * {literal(scale)}) * {literal(1e6 / scale)}")
        month, day = f"({date} // 100 % 100)", f"({date} % 100)"
        hour, minute, second = f"floor({clock} / 1e4)", f"(floor({clock} / 100) % 100)", f"({clock} % 100)"
        parts = zip((month, day, hour, minute, second), DATE_LIMITS, strict=True)
        is_date = " AND ".join(f"{part} BETWEEN {least} AND {most}" for part, (least, most) in parts)
        if self.rows.totals(count_of(f"NOT ({is_date})"))[0]:
            return None
        # Years that start in March end with their leap day.
        (year,) = self.rows.define(f"{date} // 10000 - if({month} < 3, 1, 0)")
        leap_days = f"{year} // 4 - {year} // 100 + {year} // 400"
        days = f"(365 * {year} + {leap_days} + (153 * (({month} + 9) % 12) + 2) // 5 + {day} - 719469)"
        (seconds,) = self.rows.define(f"(({days} * 24e0 + {hour}) * 60 + {minute}) * 60 + {second}")
        return type(self)(seconds, self.rows, are_dates=True, are_packed=True)


def read_times(table: DatabaseTable, column: int, of_texts: OfTexts = times_of_texts) -> SqlTimes:
    if not table.holds_numbers(column) and (seconds := table.iso_dates(column)) is not None:
        return SqlTimes(seconds, table.rows, are_dates=True)
    cells = table.cast_values(column)
    if not isinstance(cells, SqlCategories):
        return SqlTimes(cells, table.rows, are_dates=False)
    times = of_texts(cells.values, table, column, lambda code: int(table.rows.first(f"{cells.codes} = {code}")[0][0]))
    return SqlTimes(table.rows.define(cells.spread(times.values))[0], table.rows, are_dates=times.are_dates)
