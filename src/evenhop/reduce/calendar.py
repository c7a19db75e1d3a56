"""The periods that a monitor's times fall into."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import get_args

import numpy as np

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution
from evenhop.graph.edge_view import SECONDS_IN_A_DAY
from evenhop.support.errors import InputError
from evenhop.support.options import MonitorOptions
from evenhop.support.options.monitoring import MAX_PERIODS, Every

_UNITS: dict[Every, tuple[str, int, int]] = {
    "day": ("D", 1, 0),
    "week": ("D", 7, 4),
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
}
"""NumPy's unit, how many of those a period has, and where one starts: 5 January 1970 was a Monday."""
_DATES = (-6e10, 2.5e11)
"""In seconds, about the years 70 to 9890."""


@dataclass(frozen=True, eq=False)
class Calendar:
    names: list[str]
    bounds: Array
    """[period + 1]: when each starts, and when the last ends."""
    every: Every | None
    """None for periods that are plain numbers."""

    @property
    def unit(self) -> float:
        """Of lags, as a user gives and reads them."""
        return 1 if self.every is None else SECONDS_IN_A_DAY


def calendar_of(times: Distribution, every: Every | None, are_dates: bool, spellings: Mapping[float, str]) -> Calendar:
    """From the first time to the last, with any periods between that have none."""
    if not are_dates:
        return _numbered(times, every, spellings)
    if not _DATES[0] < times.extremes[0] <= times.extremes[1] < _DATES[1]:
        raise InputError(f"{MonitorOptions.period_column} has a date outside the years 100 to 9000. Correct it.")
    own = _one_for_each_date(times)
    if (every := every or own) is None:
        raise InputError(
            f"{MonitorOptions.period_column} has several times on one day. Say how long a period is, as with "
            f"{MonitorOptions.every('month')}."
        )
    first, last = _ordinals(np.array(times.extremes), every).tolist()
    _require_few(last - first + 1, f"Pass a longer {MonitorOptions.every}, or leave out old or mistyped dates.")
    unit, length, offset = _UNITS[every]
    starts = (np.arange(first, last + 2) * length + offset).astype(f"datetime64[{unit}]").astype("datetime64[D]")
    bounds = starts.astype("datetime64[s]").astype(float)
    names = [_name(start, every) for start in starts[:-1].tolist()]
    if every == own:
        names = [spellings.get(start, name) for start, name in zip(bounds.tolist(), names, strict=False)]
    return Calendar(names, bounds, every)


def _ordinals(seconds: Array, every: Every) -> Array:
    unit, length, offset = _UNITS[every]
    moments = np.floor(seconds).astype(np.int64).astype("datetime64[s]")
    return np.asarray((moments.astype(f"datetime64[{unit}]").astype(np.int64) - offset) // length)


def _one_for_each_date(times: Distribution) -> Every | None:
    """The longest period that keeps all the different times apart."""
    if (levels := times.levels) is None:
        return None
    return next((each for each in get_args(Every)[::-1] if np.diff(_ordinals(levels, each)).all()), None)


def _name(start: date, every: Every) -> str:
    if every == "quarter":
        return f"{start.year}-Q{(start.month + 2) // 3}"
    return f"{start:%G-W%V}" if every == "week" else start.isoformat()[: 7 if every == "month" else None]


def _numbered(times: Distribution, every: Every | None, spellings: Mapping[float, str]) -> Calendar:
    first, last = times.extremes
    if every is not None or not times.is_whole or not np.isfinite(times.extremes).all():
        needs = "A period is a date, a whole number or a name such as 2024-01"
        raise InputError(
            f"{MonitorOptions.period_column} has numbers from {first:.15g} to {last:.15g}. "
            f"{needs if every is None else f'{MonitorOptions.every(every)} needs dates, such as 2024-01-31'}."
        )
    _require_few(
        last - first + 1, "Each whole number from the first to the last is one. Number them 1, 2, 3 and so on."
    )
    numbers, word = range(int(first), int(last) + 1), next(iter(spellings.values()), "").rstrip("0123456789")
    return Calendar([spellings.get(each, f"{word}{each}") for each in numbers], np.arange(first, last + 2.0), None)


def _require_few(periods: float, way_out: str) -> None:
    if periods > MAX_PERIODS:
        raise InputError(
            f"{MonitorOptions.period_column} spans {periods:,.0f} periods; the limit is {MAX_PERIODS:,}. {way_out}"
        )
