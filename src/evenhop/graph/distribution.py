"""The order of a column's values, which is all that cut points need of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evenhop.graph.arrays import Array


class Ties(NamedTuple):
    """Some values, each with the number of all values that are `below` it, and the number `up_to` it."""

    values: Array
    below: Array
    up_to: Array


class Distribution(ABC):
    """The values of a column, without the missing ones."""

    count: int
    is_whole: bool
    """Whether all are whole numbers."""
    extremes: tuple[float, float]
    """Both are 0 without any value."""
    levels: Array | None
    """The different values in order. It may be None where there are thousands."""

    @abstractmethod
    def at(self, places: Array) -> Ties:
        """The values at these places in their order, from 0."""

    def quantiles(self, shares: ArrayLike) -> Array:
        """As `np.quantile`, to the last digit. There must be a value."""
        places = (self.count - 1) * np.asarray(shares, float)
        first = np.floor(places).astype(np.int64)
        low, high = self.at(np.array([first, np.minimum(first + 1, self.count - 1)])).values.astype(float)
        part, step = places - first, high - low
        return np.asarray(np.where(part < 0.5, low + step * part, high - step * (1 - part)))


class Tally(Distribution):
    """Each different value, with its count."""

    def __init__(self, levels: Array, sizes: Array) -> None:
        """`levels` are in order."""
        self.levels: Array = levels
        self.count, self.is_whole = int(sizes.sum()), bool((levels == np.floor(levels)).all())
        self.extremes = (float(levels[0]), float(levels[-1])) if len(levels) else (0, 0)
        self._sizes, self._up_to = sizes, sizes.cumsum()

    def at(self, places: Array) -> Ties:
        level = self._up_to.searchsorted(places, "right")
        return Ties(self.levels[level], self._up_to[level] - self._sizes[level], self._up_to[level])


def distribution_of(values: Array | Distribution) -> Distribution:
    if isinstance(values, Distribution):
        return values
    return Tally(*np.unique(values[~np.isnan(values)], return_counts=True))
