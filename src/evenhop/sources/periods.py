"""A monitor's column of periods, as times."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic

import numpy as np

from evenhop.graph import Categories
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable
from evenhop.sources.times import (
    LIKELY_SECONDS,
    AnyTimes,
    BaseTimes,
    OfTexts,
    Times,
    in_unit_of,
    require_one_unit,
    times_of_texts,
    unpacked_dates,
)
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions, MonitorOptions

_MONTHS = ("%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%m-%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y-%b", "%b-%y")
"""The last is what a spreadsheet makes of the first."""
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])|Q(?P<first>[1-4])[- ]?(?P<then>\d{4})", re.IGNORECASE)
_WEEK = re.compile(r"(\d{4})[- ]?W(\d\d?)", re.IGNORECASE)
_SPAN = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")
"""As pandas writes a week."""
_NUMBERED = re.compile(r"([^\W\d]+[ _-]?)(\d{1,9})")
_PACKED_MONTHS = (190001, 210012)
_OUTGROWN = 4
"""Edges whose numbers run to this multiple of the periods' are in a finer unit."""


@dataclass(frozen=True, eq=False)
class Periods(Generic[AnyTimes]):
    """Over the rows of the node table."""

    scored: AnyTimes
    labelled: AnyTimes | None
    spellings: dict[float, str]

    def as_own_times(self, edges: BaseTimes, *, is_asked_for: bool) -> AnyTimes:
        """The times before which the nodes see edges, unless another column says."""
        are_numbers = not (self.scored.are_dates or edges.are_dates or is_asked_for)
        with suppress(InputError):
            if not (are_numbers and edges.most > _OUTGROWN * (self.scored.most + 1)):
                return in_unit_of(edges, self.scored, MonitorOptions.period_column)
        raise InputError(
            f"{ColumnOptions.time_column} is {edges.span}, and {MonitorOptions.period_column} is {self.scored.span}, "
            "so the periods do not seem to say which edges a node had when it was scored. Name the column that does "
            f"with {EdgeOptions.as_of}."
        )


def read_periods(
    nodes: BaseTable, read: Callable[[BaseTable, int, OfTexts], AnyTimes], reading: Reading
) -> Periods[AnyTimes] | None:
    """`read` gives a column of the node table, or of the predictions, as times over the node table's rows."""
    if (name := reading.options.period_column) is None:
        return None
    spellings: dict[float, str] = {}

    def of_texts(cells: Categories, table: BaseTable, column: int, first_row: Callable[[int], int]) -> Times:
        if (named := _named_periods(cells.names)) is None:
            return times_of_texts(cells, table, column, first_row)
        for time, spelt in zip(named.values.tolist(), cells.names, strict=False):
            spellings.setdefault(time, spelt)
        return Times(named.values[cells.codes], are_dates=named.are_dates)

    def times_in(name: str, option: object) -> AnyTimes:
        table = nodes
        if nodes.find(name) is None and reading.prediction_table is not None:
            table = reading.prediction_table()
        if (column := table.find(name)) is None:
            also = "" if table is nodes else f" Nor has {nodes.where}, with {listing(nodes.names, 30)}."
            raise table.lacks(name, f"Check {option}.{also}")
        require_one_unit(times := read(table, column, of_texts), table, column)
        return _as_dates(times)

    scored, labelled = times_in(name, MonitorOptions.period_column), None
    if np.isnan(scored.most):
        raise InputError(f"The column {name!r} has no period for any node. Check {MonitorOptions.period_column}.")
    if (name := reading.options.columns.label_time_column) is not None and name != NONE:
        labelled = times_in(name, ColumnOptions.label_time_column)
        _require_same_unit(scored, labelled)
    return Periods(scored, labelled, {time: name for time, name in spellings.items() if not np.isnan(time)})


def _require_same_unit(scored: BaseTimes, labelled: BaseTimes) -> None:
    if not np.isnan(labelled.most) and (scored.are_dates != labelled.are_dates or labelled.most < scored.least):
        raise InputError(
            f"{MonitorOptions.period_column} is {scored.span}, and {ColumnOptions.label_time_column} is "
            f"{labelled.span}, which does not tell how late a label is. Give both as dates, or in the same numbers."
        )


def _as_dates(times: AnyTimes) -> AnyTimes:
    """Numbers such as 20240131, 202401 and seconds since 1970 are dates."""
    if times.are_dates:
        return times
    if _PACKED_MONTHS[0] <= times.least and times.most <= _PACKED_MONTHS[1]:
        return times.rescaled(100, 1).as_dates(1) or times
    low, high = LIKELY_SECONDS
    unit = next((each for each in (1, 1e3, 1e6, 1e9) if low * each < times.least and times.most < high * each), None)
    return unpacked_dates(times) or (times if unit is None else times.rescaled(1 / unit, are_dates=True))


def _named_periods(names: tuple[str, ...]) -> Times | None:
    """[name, and then an empty cell]: when each starts. None unless all are periods of one kind."""
    is_given = [name.lower() not in (*MISSING_MARKS, "nat") for name in names]
    given = [name.strip() for name, has_value in zip(names, is_given, strict=True) if has_value]
    numbered, values = list(map(_NUMBERED.fullmatch, given)), np.full(len(names) + 1, np.nan)
    if given and _start(given[0]) and all(starts := list(map(_start, given))):
        values[:-1][is_given] = [each.replace(tzinfo=UTC).timestamp() for each in starts if each]
        return Times(values, are_dates=True)
    if given and all(numbered) and len({match[1].casefold() for match in numbered if match}) == 1:
        values[:-1][is_given] = [int(match[2]) for match in numbered if match]
        return Times(values, are_dates=False)
    return None


def _start(name: str) -> datetime | None:
    if quarter := _QUARTER.fullmatch(name):
        name = f"{quarter['year'] or quarter['then']}-{3 * int(quarter['quarter'] or quarter['first']) - 2}"
    forms: tuple[str, ...] = _MONTHS
    if week := _WEEK.fullmatch(name):
        name, forms = f"{week[1]} {week[2]} 1", ("%G %V %u",)
    elif span := _SPAN.fullmatch(name):
        name, forms = span[1], ("%Y-%m-%d",)
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(name, form)
    return None
