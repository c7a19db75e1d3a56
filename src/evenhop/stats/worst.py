"""The worst of the groups that hold every audited node between them, for a rate or a mean."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from evenhop.measures.measure import Direction
from evenhop.stats.intervals import Interval, Z, critical_value, weighted_mean

POOLED = -1
"""The place of the small groups, taken together."""


class WorstGroup(NamedTuple):
    place: int
    interval: Interval
    """It bounds the worst true figure, which may be another group's."""
    contenders: list[int]
    """The places of the groups that may truly be the worst."""


def worst_group(
    figures: Sequence[Interval | None], in_gaps: Sequence[bool], better: Direction, min_count: int
) -> WorstGroup | None:
    """None if no group has the figure. A group that is `in_gaps` must be judged, alone or in the pool.

    Groups with under `min_count` cases are pooled. One also counts alone if it is surely worse than all that are
    large enough. So neither one unlucky node nor a pool of lucky ones decides the result.
    """
    sign = 1 if better == "higher" else -1
    parts = {place: _times(sign, each) for place, each in with_small_pooled(figures, figures, min_count).items()}
    if not parts:
        return None
    # The worst of several looks worse than it is, so its better end gets Bonferroni's correction.
    stretch = critical_value(0.95, len(parts)) / Z
    best_case = {place: each.value + stretch * (each.high - each.value) for place, each in parts.items()}
    judged = [place for place, each in parts.items() if each.cases >= min_count]
    level = min((parts[place].value for place in judged), default=math.inf)
    counted = [place for place in parts if place in judged or best_case[place] < level]

    worst = min(counted, key=lambda place: parts[place].value)
    # Whatever is better when higher is a share, and whatever is better when lower is not negative.
    high = max(min(*(best_case[place] for place in counted), max(sign, 0)), parts[worst].value)
    low = min(parts[place].low for place in counted)
    interval = Interval(parts[worst].value, low, high, _fewest_cases(parts, in_gaps, judged))
    return WorstGroup(worst, _times(sign, interval), [place for place in counted if parts[place].low <= high])


def change_of_worst(
    before: Sequence[Interval | None],
    after: Sequence[Interval | None],
    changes: Sequence[Interval | None],
    in_gaps: Sequence[bool],
    better: Direction,
    min_count: int,
) -> tuple[Interval, Interval, Interval] | None:
    """The worst figure before, after, and its change, from the same nodes' groups and the `changes` in each.

    The change lies between those of the group that was worst and of the group that is. Either may be any of several.
    """
    old, new = (worst_group(figures, in_gaps, better, min_count) for figures in (before, after))
    if old is None or new is None:
        return None
    value = new.interval.value - old.interval.value
    ends = [value]
    for worst, figures in ((old, before), (new, after)):
        change = with_small_pooled(changes, figures, min_count)
        ends += [
            end for place in worst.contenders if place in change for end in (change[place].low, change[place].high)
        ]
    cases = min(old.interval.cases, new.interval.cases)
    return old.interval, new.interval, Interval(value, min(ends), max(ends), cases)


def with_small_pooled(
    figures: Sequence[Interval | None], sizes: Sequence[Interval | None], min_count: int
) -> dict[int, Interval]:
    """The figures that exist, by their places, and under `POOLED` the mean of those whose `sizes` are small."""
    parts = {place: each for place, each in enumerate(figures) if each is not None}
    small = {place: size.cases for place in parts if (size := sizes[place]) and 0 < size.cases < min_count}
    if len(small) > 1:
        parts[POOLED] = weighted_mean([parts[place] for place in small], list(small.values()))
    return parts


def _fewest_cases(parts: Mapping[int, Interval], in_gaps: Sequence[bool], judged: Collection[int]) -> int:
    needed = [place for place, is_in_gaps in enumerate(in_gaps) if is_in_gaps]
    if any(place not in parts for place in needed):
        return 0
    stands_for = [POOLED if place not in judged and POOLED in parts else place for place in needed]
    return min((parts[place].cases for place in (*judged, *stands_for)), default=max(p.cases for p in parts.values()))


def _times(sign: int, figure: Interval) -> Interval:
    # Subtracting from 0 gives no negative zero.
    return figure if sign > 0 else Interval(0 - figure.value, 0 - figure.high, 0 - figure.low, figure.cases)
