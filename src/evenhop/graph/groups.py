"""Rules that put nodes in groups. A rule keeps its cut points, so it applies to new nodes too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evenhop.graph.columns import FEWEST_TO_STORE, Array, Categories, Column, as_categories
from evenhop.graph.distribution import Distribution, distribution_of
from evenhop.support.errors import InputError, require_range
from evenhop.support.options import GroupingOptions

MAX_GROUPS = 50
_MOST_NUMERIC_VALUES = 10


@dataclass(frozen=True)
class Grouping:
    names: tuple[str, ...]
    ranges: tuple[tuple[float | None, float | None], ...] | None = None
    """For each group, (above, at most); None is unbounded. Without ranges, the groups are the values."""

    def assign(self, column: Column) -> Categories:
        """Each node's group, or -1 if it falls in none."""
        if self.ranges is None:
            return as_categories(column).recoded(self.names)
        if isinstance(column, Categories):
            raise self.needs_numbers()
        bounds, codes = self.stretches()
        return Categories(codes[np.searchsorted(bounds, column)], self.names)

    def needs_numbers(self) -> InputError:
        return InputError(f"Groups such as {self.names[0]!r} need a column of numbers, and this one has text.")

    def stretches(self) -> tuple[Array, Array]:
        """The ranges' bounds, and the group of each stretch up to a bound. The last, beyond them all, has none."""
        assert self.ranges is not None
        ranges = [(-np.inf if low is None else low, np.inf if high is None else high) for low, high in self.ranges]
        bounds = np.unique(np.array(ranges, float))
        codes = np.full(len(bounds) + 1, -1, np.int32)
        for code, (low, high) in enumerate(ranges):
            codes[:-1][(bounds > low) & (bounds <= high)] = code
        return bounds, codes


def range_name(above: float | None, at_most: float | None, *, whole: bool) -> str:
    """Such as `≤ 4`, `> 0.5, ≤ 2`, or for `whole` numbers `5–9`."""
    if above is None:
        return "all" if at_most is None else f"≤ {at_most:.10g}"
    if at_most is None:
        return f"> {above:.10g}"
    if not whole:
        return f"> {above:.10g}, ≤ {at_most:.10g}"
    return f"{at_most:.10g}" if above + 1 == at_most else f"{above + 1:.10g}–{at_most:.10g}"


def _from_ranges(ranges: Sequence[tuple[float | None, float | None]], whole: bool) -> Grouping:
    return Grouping(tuple(range_name(*bounds, whole=whole) for bounds in ranges), tuple(ranges))


def _cut_points(values: Distribution, shares: Sequence[float]) -> list[float]:
    """The quantiles at `shares`. Those of whole numbers are rounded down, which changes no group and reads better."""
    cuts = values.quantiles(shares) if values.count else np.zeros(len(shares))
    return list((np.floor(cuts + 1e-9) if values.is_whole else cuts).tolist())


def tails(values: Array | Distribution, share: float) -> Grouping:
    """Two groups: the values at or below the quantile `share`, and those above the quantile 1 − `share`."""
    GroupingOptions.tails.checked(share)
    values = distribution_of(values)
    low, high = _cut_points(values, [share, 1 - share])
    return _from_ranges([(None, low), (high, None)], values.is_whole)


def quantiles(values: Array | Distribution, groups: int = 5) -> Grouping:
    """Groups of about equal size. Equal values never straddle a cut, so there may be fewer."""
    values = distribution_of(values)
    cuts = _cut_points(values, [i / groups for i in range(1, groups)])
    bounds: list[float | None] = [None, *sorted(cut for cut in set(cuts) if cut < values.extremes[1]), None]
    return _from_ranges(list(pairwise(bounds)), values.is_whole)


def rounded_quantiles(values: Distribution, unit: str = "", groups: int = 5) -> Grouping:
    """As `quantiles`, with cut points of as few digits as keep them well apart."""
    cuts = [at_most for _, at_most in quantiles(values, groups).ranges or () if at_most is not None]
    if cuts and not values.is_whole:
        step = np.diff(cuts).min() if len(cuts) > 1 else values.extremes[1] - cuts[0]
        digits = 1 - int(np.floor(np.log10(step)))
        # Upwards, so that values which are tied at a cut stay below it.
        cuts = [round(float(np.ceil(cut * 10.0**digits) / 10.0**digits), digits) for cut in cuts]
    grouping = _from_ranges(list(pairwise([None, *cuts, None])), values.is_whole)
    if not cuts or not unit:
        return grouping
    return Grouping(tuple(f"{name} {unit}" for name in grouping.names), grouping.ranges)


def degree_cuts(cuts: Sequence[int]) -> Grouping:
    """Groups d_i ≤ degree < d_(i+1). The last has no upper end."""
    require_range(f"The number of {GroupingOptions.cuts}", len(cuts), 2, MAX_GROUPS)
    if any(a >= b for a, b in pairwise(cuts)) or cuts[0] < 0:
        raise InputError(f"{GroupingOptions.cuts} must be degrees in rising order, not {list(cuts)}.")
    bounds: list[float | None] = [*(float(cut - 1) for cut in cuts), None]
    return _from_ranges(list(pairwise(bounds)), whole=True)


def attribute_groups(name: str, column: Column | Distribution) -> Grouping:
    """An attribute's values, or its quantiles if it is a number with many values."""
    if isinstance(column, Categories):
        return present_groups(name, column.names, column.sizes())
    values = distribution_of(column)
    if values.levels is None or len(values.levels) > _MOST_NUMERIC_VALUES:
        return quantiles(values)
    return Grouping(Categories.from_numbers(values.levels).names)


def present_groups(name: str, values: Sequence[str], sizes: Array) -> Grouping:
    """A group for each of an attribute's `values` that any node has."""
    present = tuple(value for value, size in zip(values, sizes, strict=True) if size)
    if len(present) > MAX_GROUPS:
        raise InputError(
            f"The attribute {name!r} has {len(present):,} different values; the limit is {MAX_GROUPS} groups. "
            "Is it an id, or a number with text in some cells?"
        )
    return Grouping(present)


def groups_to_store(name: str, column: Column, fewest: int = FEWEST_TO_STORE) -> Grouping:
    """As `attribute_groups`, without the texts that under `fewest` nodes share."""
    if isinstance(column, Categories):
        attribute_groups(name, column)  # It refuses a column of ids.
        column = column.without(np.flatnonzero(column.sizes() < fewest).tolist())
    return attribute_groups(name, column)
