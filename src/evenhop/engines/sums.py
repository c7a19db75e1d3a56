"""From a value for each node to the sums of each group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evenhop.engines.grouped import Grouped, with_undefined_last
from evenhop.graph import Array
from evenhop.measures.axes import Axis
from evenhop.measures.cells import Links
from evenhop.measures.means import Scored, StratumSums, Sums

_BLOCK = 1 << 12
_DRAWN_IN, _FEWEST_DRAWN_IN = 0.04, 3
"""Of the values on each side of the median, for a test."""
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Division:
    """Groups of the audited nodes, or of items. The last group holds those for which the axis is undefined."""

    group: Array
    """-1 for a node between two tails."""
    sizes: Array
    large: Array
    min_count: int
    sides: Array
    links: Links | None

    @classmethod
    def of(cls, group: Array, groups: int, min_count: int, sides: Array, links: Links | None) -> Division:
        sizes = np.bincount(group + 1, minlength=groups + 2)[1:]
        return cls(group, sizes, np.append(sizes[:-1] >= min_count, False), min_count, sides, links)

    def count(self, mask: Array) -> Array:
        return np.bincount(self.group[mask] + 1, minlength=len(self.sizes) + 1)[1:]

    @classmethod
    def by_axis(cls, grouped: Grouped, name: str) -> Division:
        groups = grouped.axes[name].groups
        return cls.of(
            grouped.groups[name], len(groups.names), grouped.min_count, grouped.sides, grouped.links(groups.codes)
        )

    @classmethod
    def whole(cls, grouped: Grouped) -> Division:
        return cls.of(np.zeros(len(grouped.sides), np.int16), 1, 1, grouped.sides, grouped.links(None))

    @classmethod
    def of_items(cls, axis: Axis, min_count: int) -> Division:
        group = with_undefined_last(axis, np.arange(len(axis.groups)))
        return cls.of(group, len(axis.groups.names), min_count, np.empty((len(group), 0), np.int8), None)


class Summer:
    """What a measure's values have in common for all divisions is worked out once."""

    def __init__(self, scored: Scored) -> None:
        self.scored, values = scored, scored.values
        self._weights = np.ones(len(values)) if scored.weights is None else scored.weights
        self._strata = np.zeros(len(values), np.int64)
        if scored.strata is not None and len(values):
            self._strata = ((np.bincount(scored.strata) > 0).cumsum() - 1)[scored.strata]
        self._count = int(self._strata.max(initial=0)) + 1
        self._bounds = scored.bounds or (-np.inf, np.inf)
        extremes = (values.min(), values.max()) if len(values) else (0, 0)
        self._reach = self._bounds if np.isfinite(self._bounds).all() else extremes
        self._raw, self._tamed = self._from_mean(values), self._from_mean(values.clip(*_usual_range(values)))
        if not scored.measure.is_share:
            # Errors grow with amounts, and the largest amounts would drown what the others show.
            spread = np.sqrt(self._means(np.square(self._tamed)))[self._strata]
            self._tamed = np.divide(self._tamed, spread, out=np.zeros(len(values)), where=spread > 0)
        self._level = self._means(values, self._weights)[self._strata] * self._weights

    def _means(self, values: Array, weights: Array | None = None) -> Array:
        sums = np.bincount(self._strata, values if weights is None else values * weights, self._count)
        return np.asarray(sums / np.maximum(np.bincount(self._strata, weights, self._count), 1))

    def _from_mean(self, values: Array) -> Array:
        """Without rounding errors, which a test would take for the model's."""
        offsets = values - self._means(values)[self._strata]
        return np.where(np.abs(offsets) > _ROUNDING * np.abs(values), offsets, 0)

    def over(self, division: Division) -> Sums:
        groups, values, weights = len(division.sizes), self.scored.values, self._weights
        group = division.group[self.scored.rows].astype(np.int64) + 1
        cell = group * self._count + self._strata

        def by_group(each: Array | None) -> Array:
            return np.bincount(group, each, groups + 1)[1:]

        def by_cell(each: Array | None) -> Array:
            return np.bincount(cell, each, (groups + 1) * self._count).reshape(-1, self._count)[1:]

        def powers(each: Array) -> Array:
            return np.array([by_cell(each), by_cell(squared := np.square(each)), by_cell(squared * each)])

        totals = by_group(weights)
        means = (by_group(weights * values) / np.maximum(totals, 1)).clip(*self._bounds)
        residuals = weights * (values - np.append(0, means)[group])
        nodes = by_group(None)
        unexplained = self._tamed - np.append(0, by_group(self._tamed) / np.maximum(nodes, 1))[group]
        columns = np.array([residuals, unexplained, np.ones(len(values))])
        on_sides, unexplained_on_sides, sides = _on_sides(division.sides, self.scored.rows, group, groups, columns)
        return Sums(
            measure=self.scored.measure,
            large=division.large,
            min_count=division.min_count,
            nodes=nodes,
            weights=totals,
            is_weighted=self.scored.weights is not None,
            means=means,
            squares=by_group(np.square(residuals)),
            cubes=by_group(np.square(residuals) * residuals),
            bounds=self._bounds,
            reach=self._reach,
            links=division.links,
            on_sides=on_sides,
            sides=sides,
            unexplained=(unexplained_on_sides, by_group(np.square(unexplained))),
            by_stratum=StratumSums(by_cell(None), powers(self._raw), powers(self._tamed), by_cell(self._level)),
        )


def _usual_range(values: Array) -> tuple[float, float]:
    """Each side of the median is taken by itself, so that a measure which is mostly 0 keeps its other values."""
    if not len(values):
        return 0, 0
    median = float(np.median(values))

    def furthest(distances: Array) -> float:
        place = max(len(distances) - 1 - max(int(_DRAWN_IN * len(distances)), _FEWEST_DRAWN_IN), len(distances) // 2)
        return float(np.partition(distances, place)[place]) if len(distances) else 0

    return median - furthest(median - values[values < median]), median + furthest(values[values > median] - median)


def _on_sides(sides: Array, rows: Array, group: Array, groups: int, columns: Array) -> Array:
    """[column, probe, group]: each of `columns` times the nodes' sides, summed. `group` counts from 1."""
    sums = np.zeros((len(columns) * groups, sides.shape[1]))
    scale, grouped = np.abs(columns).max(axis=1, initial=1e-300), np.flatnonzero(group)
    for start in range(0, len(grouped) if sides.shape[1] else 0, _BLOCK):
        part = grouped[start : start + _BLOCK]
        members = np.zeros((len(columns), groups, len(part)), np.float32)
        members[:, group[part] - 1, np.arange(len(part))] = columns[:, part] / scale[:, None]
        sums += members.reshape(len(sums), -1) @ sides[rows[part]].astype(np.float32)
    return np.asarray(sums.reshape(len(columns), groups, -1).swapaxes(1, 2) * scale[:, None, None])
