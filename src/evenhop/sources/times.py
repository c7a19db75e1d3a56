"""Times, as numbers or as dates. A date becomes seconds since 1970, in UTC unless it names a zone."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import islice
from typing import Any, Self, TypeVar
from zoneinfo import ZoneInfo

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.columns import as_number
from evenhop.sources.foreign import is_tensor
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable, Table
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]+(.+))?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?:[ T,]+(.+))?")
_MONTH_ALONE = re.compile(r"(19|20)\d\d-(0[1-9]|1[0-2])")
_CLOCK = re.compile(r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*([AP]M\b)?\s*(.*)", re.IGNORECASE)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?(?![\d:]).*")
"""It wins over any name that follows it."""
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4})"
_THEN_A_CLOCK = r"(?:(?:,? at |[ ,:T]+)(?P<clock>.+))?"
_WITH_MONTH_NAME = [
    re.compile(_WEEKDAY + form, re.IGNORECASE)
    for form in (
        rf"{_DAY}[ ./-]*{_MONTH}[ ,/-]*{_YEAR}{_THEN_A_CLOCK}",
        rf"{_MONTH}[ /-]+{_DAY}[ ,/-]+{_YEAR}{_THEN_A_CLOCK}",
        rf"{_YEAR}[ /-]{_MONTH}[ /-]{_DAY}{_THEN_A_CLOCK}",
        rf"{_MONTH} +{_DAY} (?P<clock>.+) {_YEAR}",
    )
]
_HOURS_FROM_UTC = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8,
    "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5,
    "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
}  # fmt: skip
"""CST, IST and BST each name zones that are hours apart, so they are not read."""
_WAY_OUT = "Write dates year first, as 2024-01-31 or 2024-01-31 18:30:00+01:00, or give numbers throughout."
_NOT_SECONDS_BELOW, _NOT_SECONDS_ABOVE, _RECENT = 1e8, 1e11, 3e8
"""As seconds since 1970, these are 1973, the year 5138, and 1979."""
_MOMENT, _OTHER_UNIT = 1e7, 30
"""Numbers from the first on are moments, not counts. Two of them that differ by the second factor are in two units."""
_NAMES_A_MOMENT = re.compile(
    r"(.* )?(timestamps?|datetime|date|ts|at)|((edge|event|tx|txn|transaction|unix|start|created?) ?)?"
    r"(t|times?|time ?steps?|step|epoch|hour|day|week|month|year|period|snapshot)"
)
_NAMES_ANOTHER_NUMBER = re.compile(r"\b(ids?|key|no|number|amount|amt|value|price|sum|total|weight|count|bytes)\b")
LIKELY_SECONDS = (6e8, 2.2e9)
"""From 1989 to 2039."""
DATE_LIMITS = ((1, 12), (1, 31), (0, 23), (0, 59), (0, 59))
"""The least and the most of a month, a day, an hour, a minute and a second."""


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseTimes(ABC):
    """One time or a column of them, and the few facts that decide how they are read."""

    are_dates: bool
    are_packed: bool = False
    """Whether the dates were given as numbers, such as 20240131."""

    @property
    @abstractmethod
    def least(self) -> float:
        """NaN if there are none."""

    @property
    @abstractmethod
    def most(self) -> float: ...

    @property
    @abstractmethod
    def least_positive(self) -> float:
        """Of the finite ones."""

    @abstractmethod
    def has_any_between(self, low: float, high: float) -> bool: ...

    @abstractmethod
    def as_dates(self, scale: float) -> Self | None:
        """The dates that the numbers spell, if all do. Divided by `scale`, they are such as 20240131."""

    @abstractmethod
    def rescaled(self, factor: float, offset: float = 0, *, are_dates: bool = False) -> Self: ...

    @property
    def span(self) -> str:
        """Their range, for a message."""
        ends = [_shown(each, self.are_dates) for each in (self.least, self.most)]
        return ends[0] if ends[0] == ends[1] else f"from {ends[0]} to {ends[1]}"


AnyTimes = TypeVar("AnyTimes", bound=BaseTimes)


@dataclass(frozen=True, eq=False)
class Times(BaseTimes):
    values: Array
    """NaN where a cell is empty."""

    @property
    def least(self) -> float:
        return float(np.fmin.reduce(self.values, axis=None, initial=np.nan))

    @property
    def most(self) -> float:
        return float(np.fmax.reduce(self.values, axis=None, initial=np.nan))

    @property
    def least_positive(self) -> float:
        return float(np.fmin.reduce(self.values[(self.values > 0) & np.isfinite(self.values)], initial=np.nan))

    def has_any_between(self, low: float, high: float) -> bool:
        return bool(((self.values > low) & (self.values < high)).any())

    def rescaled(self, factor: float, offset: float = 0, *, are_dates: bool = False) -> Self:
        return type(self)(self.values * factor + offset, are_dates=are_dates)

    def as_dates(self, scale: float) -> Self | None:
        date = np.floor(self.values / scale)
        clock = (self.values - date * scale) * (1e6 / scale)
        year, month, day = np.floor(date / 1e4), np.floor(date / 100) % 100, date % 100
        hour, minute, second = np.floor(clock / 1e4), np.floor(clock / 100) % 100, clock % 100
        parts = zip((month, day, hour, minute, second), DATE_LIMITS, strict=True)
        if any(((part < least) | (part > most)).any() for part, (least, most) in parts):
            return None
        # Years that start in March end with their leap day.
        year, month = np.where(month < 3, year - 1, year), (month + 9) % 12
        leap_days = np.floor(year / 4) - np.floor(year / 100) + np.floor(year / 400)
        days = 365 * year + leap_days + np.floor((153 * month + 2) / 5) + day - 719_469
        return type(self)(((days * 24 + hour) * 60 + minute) * 60 + second, are_dates=True, are_packed=True)


OfTexts = Callable[[Categories, BaseTable, int, Callable[[int], int]], Times]
"""As `times_of_texts`."""


def _shown(time: float, is_date: bool) -> str:
    return str(np.datetime64(int(time), "s")).removesuffix("T00:00:00") if is_date else f"{time:.15g}"


def read_times(table: Table, column: int, of_texts: OfTexts | None = None) -> Times:
    if (seconds := table.iso_dates(column)) is not None:
        return Times(seconds, are_dates=True)
    cells = table.cast_values(column)
    if not isinstance(cells, Categories):
        return Times(cells, are_dates=False)
    return (of_texts or times_of_texts)(cells, table, column, lambda code: int((cells.codes == code).argmax()))


def require_one_unit(times: BaseTimes, table: BaseTable, column: int) -> None:
    """Refuse numbers that are moments of two sizes, with none between."""
    if times.are_dates:
        return
    least, most = times.least_positive, times.most
    if least >= _MOMENT and most >= _OTHER_UNIT * least and not times.has_any_between(3 * least, most / 3):
        raise InputError(
            f"{table.where_column(column)} has times such as {least:.15g} and such as {most:.15g}, which cannot be in "
            f"one unit. {_WAY_OUT}"
        )


def in_unit_of(times: BaseTimes, bound: AnyTimes, option: object) -> AnyTimes:
    """The value of `option`, to compare with the edges' `times`. In another unit, every edge or none would count."""
    if (times.are_dates and bound.are_dates) or np.isnan(times.least):
        return bound
    unpacked = unpacked_dates(bound)
    if unpacked is not None and times.are_packed:
        return unpacked
    both: list[BaseTimes] = [times, bound]
    if times.are_dates or bound.are_dates:
        numbers, dates = sorted(both, key=lambda each: each.are_dates)
        differ = numbers.least > _NOT_SECONDS_ABOVE or (numbers.most < _NOT_SECONDS_BELOW and dates.least > _RECENT)
    else:
        lower, higher = sorted(both, key=lambda each: each.most)
        differ = higher.least > max(_MOMENT, _OTHER_UNIT * lower.most) and not (lower is bound and bound.most <= 0)
    is_within = not times.are_dates and times.least <= bound.most and bound.least <= times.most
    if differ or (unpacked is not None and not is_within):
        raise InputError(
            f"{ColumnOptions.time_column} is {times.span}, and {option} is {bound.span}, which cannot be in one unit. "
            "Give both as dates, such as 2024-01-31, or both as numbers in one unit. A date also goes with seconds "
            "since 1970."
        )
    return bound


def unpacked_dates(times: AnyTimes) -> AnyTimes | None:
    """The dates that numbers such as 20240131 or 20240131183000 spell, if all of them do."""
    if times.are_dates:
        return None
    scale = next((each for each in (1, 1e4, 1e6) if 19e6 * each < times.least and times.most < 21e6 * each), None)
    return None if scale is None else times.as_dates(scale)


def times_of_texts(cells: Categories, table: BaseTable, column: int, first_row: Callable[[int], int]) -> Times:
    """`first_row` finds a category in the table, for a refusal."""

    def refusal(code: int, fault: str) -> InputError:
        row = table.locate(first_row(code))
        return InputError(f"{table.where_column(column)} has {cells.names[code]!r} on {row}, {fault}. {_WAY_OUT}")

    given = {code: name for code, name in enumerate(cells.names) if name.lower() not in (*MISSING_MARKS, "nat")}
    day_first = _is_day_first(cells.names, refusal)
    dates = {code: date for code, name in given.items() if (date := _seconds(name, day_first)) is not None}
    values = np.full(len(cells.names) + 1, np.nan)
    for code, name in given.items():
        value = dates.get(code) if dates else as_number(name)
        if value is None:
            raise refusal(code, "a number among dates" if as_number(name) is not None else "which is not a time")
        values[code] = value
    return Times(values[cells.codes], are_dates=bool(dates))


def one_time(text: str) -> Times | None:
    """The time that an option gives as a number, or as a date with the year first. None for other text."""
    if (number := as_number(text)) is not None:
        return Times(np.array(number), are_dates=False)
    seconds = _seconds(text.strip(), day_first=None)
    return None if seconds is None else Times(np.array(seconds), are_dates=True)


def looks_like_times(name: str, cells: Any) -> bool:
    """By its first cells: dates, numbers under a name such as `time`, or what can hardly be but seconds since 1970."""
    if not isinstance(cells, Iterable) or getattr(cells, "ndim", 1) != 1:
        return False
    texts = [str(each.tolist() if is_tensor(each) else each) for each in islice(cells, 200)]
    texts = [each for each in texts if each.lower() not in (*MISSING_MARKS, "nat", "")]
    numbers = np.array([as_number(each) for each in texts], float)
    if np.isnan(numbers).any() or not texts:
        forms = (_YEAR_FIRST, _YEAR_LAST, *_WITH_MONTH_NAME, _MONTH_ALONE)
        return bool(texts) and all(any(form.fullmatch(each) for form in forms) for each in texts)
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
    if _NAMES_A_MOMENT.fullmatch(words):
        return True
    if _NAMES_ANOTHER_NUMBER.search(words) or (np.diff(np.sort(numbers)) == 1).all():
        return False
    low, high = LIKELY_SECONDS
    are_seconds = any(low * unit < numbers.min() and numbers.max() < high * unit for unit in (1, 1e3, 1e6, 1e9))
    return are_seconds or unpacked_dates(Times(numbers, are_dates=False)) is not None


def _is_day_first(names: Sequence[str], refusal: Callable[[int, str], InputError]) -> bool | None:
    """Whether dates that end in the year start with the day, which only a number above 12 can show.

    The result is None where there are no such dates.
    """
    matches = enumerate(map(_YEAR_LAST.fullmatch, names))
    dates = {code: (int(match[1]), int(match[2])) for code, match in matches if match}
    day_first = [code for code, (first, _) in dates.items() if first > 12]
    month_first = [code for code, (_, second) in dates.items() if second > 12]
    if day_first and month_first:
        raise refusal(day_first[0], f"with the day first, and also {names[month_first[0]]!r}, with the month first")
    if day_first or month_first:
        return bool(day_first)
    if unclear := [code for code, (first, second) in dates.items() if first != second]:
        raise refusal(unclear[0], "and no date shows whether the day or the month comes first")
    return True if dates else None


def _seconds(text: str, day_first: bool | None) -> float | None:
    """A date as seconds since 1970, or None if the text is no date."""
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, clock = match.groups()
    elif day_first is not None and (match := _YEAR_LAST.fullmatch(text)):
        day, month, year, clock = match.group(1, 2, 3, 4) if day_first else match.group(2, 1, 3, 4)
    elif match := next(filter(None, (form.fullmatch(text) for form in _WITH_MONTH_NAME)), None):
        year, day, clock = match.group("year", "day", "clock")
        month = next((str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(match["month"].lower())), "0")
    else:
        return None
    if (time := _CLOCK.fullmatch(clock or "0:00")) is None or (zone := _zone(time[4])) is None:
        return None
    hour, minutes, half_of_day = int(time[1]), time[2], time[3]
    if half_of_day:
        hour = hour % 12 + (12 if half_of_day.upper() == "PM" else 0)
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:02}{minutes}")
    except ValueError:
        return None
    return moment.replace(tzinfo=zone).timestamp()


@lru_cache(maxsize=1000)
def _zone(text: str) -> tzinfo | None:
    """From an offset, an abbreviation, or a name such as Europe/Berlin."""
    name = text.strip("[]() ") or "UTC"
    try:
        if offset := _OFFSET.fullmatch(name.upper()):
            shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(shift if offset[1] == "+" else -shift)
        return ZoneInfo(name) if "/" in name else timezone(timedelta(hours=_HOURS_FROM_UTC[name.upper()]))
    except (KeyError, ValueError, OSError):
        return None
