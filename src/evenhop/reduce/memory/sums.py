"""From a value for each node to the sums of each group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.measures.axes import Axis
from evenhop.measures.cells import ProbeLevels
from evenhop.measures.means import Scored, StratumSums, Sums
from evenhop.reduce.memory.grouped import Grouped, with_undefined_last
from evenhop.reduce.memory.sides import Sides, no_sides

_BLOCK = 1 << 12
_WINSORISED_SHARE, _FEWEST_WINSORISED = 0.04, 3
"""Of the values on each side of the median, for a test."""
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Division:
    """Groups of the audited nodes, or of items. The last group holds those for which the axis is undefined."""

    group: Array
    """[audited node]: its group, or -1 if it lies between two tails."""
    sizes: Array
    """[group]"""
    large: Array
    """[group]: whether it is compared. That takes `min_count` nodes, and the last group never is."""
    min_count: int
    sides: Sides
    links: ProbeLevels | None

    @classmethod
    def of(cls, group: Array, groups: int, min_count: int, sides: Sides, links: ProbeLevels | None) -> Division:
        sizes = np.bincount(group + 1, minlength=groups + 2)[1:]
        return cls(group, sizes, np.append(sizes[:-1] >= min_count, False), min_count, sides, links)

    def count(self, mask: Array) -> Array:
        """[group]: how many of its nodes are in the mask."""
        return np.bincount(self.group[mask] + 1, minlength=len(self.sizes) + 1)[1:]

    @classmethod
    def by_axis(cls, grouped: Grouped, name: str) -> Division:
        groups = grouped.axes[name].groups
        return cls.of(
            grouped.groups[name], len(groups.names), grouped.min_count, grouped.sides, grouped.links(groups.codes)
        )

    @classmethod
    def whole(cls, grouped: Grouped) -> Division:
        return cls.of(np.full(len(grouped.rows), 0, np.int16), 1, 1, grouped.sides, grouped.links(None))

    @classmethod
    def of_rest(cls, grouped: Grouped, name: str) -> Division:
        """As one group, the nodes that the axis leaves out, such as those between its tails."""
        return cls.of(np.where(grouped.groups[name] < 0, 0, -1), 1, 1, grouped.sides, grouped.links(None))

    @classmethod
    def of_items(cls, axis: Axis, min_count: int) -> Division:
        group = with_undefined_last(axis, np.arange(len(axis.groups.codes)))
        return cls.of(group, len(axis.groups.names), min_count, no_sides(group), None)


class Summer:
    """Adds up one measure's values over any division. What all divisions share is worked out once."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        values = scored.values
        weights = np.full(len(values), 1.0) if scored.weights is None else scored.weights
        self._weights = weights
        self._stratum, self._strata = _numbered_strata(scored)
        self._bounds = scored.bounds or (-np.inf, np.inf)
        extremes = (values.min(), values.max()) if len(values) else (0, 0)
        self._reach = self._bounds if np.isfinite(self._bounds).all() else extremes

        winsorised = values.clip(*_winsorising_limits(values))
        nodes, total_weights, sums, winsorised_sums, weighted_sums = sums_by(
            self._stratum, self._strata, None, weights, values, winsorised, weights * values
        )
        self._stratum_means = weighted_sums / np.maximum(total_weights, 1)
        self._raw = self._centred(values, sums, nodes)
        self._winsorised = self._centred(winsorised, winsorised_sums, nodes)
        if not scored.measure.is_share:
            # Errors grow with amounts, and the largest amounts would drown what the others show.
            (squares,) = sums_by(self._stratum, self._strata, np.square(self._winsorised))
            spread = np.sqrt(squares / np.maximum(nodes, 1))
            self._winsorised = self._winsorised / np.where(spread > 0, spread, 1)[self._stratum]

    def _centred(self, values: Array, sums: Array, nodes: Array) -> Array:
        """Less their stratum's mean. What is only a rounding error becomes 0, or a test would blame the model."""
        offsets = values - (sums / np.maximum(nodes, 1))[self._stratum]
        return np.where(np.abs(offsets) > _ROUNDING * np.abs(values), offsets, 0)

    def over(self, division: Division) -> Sums:
        groups, values = len(division.sizes), self.scored.values
        # Groups count from 1 here, and 0 is for the nodes that are in none.
        group = division.group[self.scored.rows].astype(np.int64) + 1
        by_stratum, weights, weighted_sums = self._by_stratum(group, groups)
        nodes = by_stratum.nodes.sum(axis=1)
        means = (weighted_sums / np.maximum(weights, 1)).clip(*self._bounds)
        winsorised_means = by_stratum.winsorised[0].sum(axis=1) / np.maximum(nodes, 1)

        residuals = self._weights * (values - np.append(0, means)[group])
        unexplained = self._winsorised - np.append(0, winsorised_means)[group]
        signed = [residuals, unexplained, np.full(len(values), 1.0)]
        plain = [*_powers(residuals)[1:], np.square(unexplained)]
        by_probe, by_group = _sums(division.sides, self.scored.rows, group, groups, signed, plain)
        on_sides, unexplained_on_sides, sides = by_probe
        squares, cubes, unexplained_squares = by_group
        return Sums(
            measure=self.scored.measure,
            large=division.large,
            min_count=division.min_count,
            nodes=nodes,
            weights=weights,
            is_weighted=self.scored.weights is not None,
            means=means,
            squares=squares,
            cubes=cubes,
            bounds=self._bounds,
            reach=self._reach,
            links=division.links,
            on_sides=on_sides,
            sides=sides,
            unexplained=(unexplained_on_sides, unexplained_squares),
            by_stratum=by_stratum,
        )

    def _by_stratum(self, group: Array, groups: int) -> tuple[StratumSums, Array, Array]:
        """The sums within each group and stratum. Also [group]: the sums of the weights, and of weight × value."""
        columns = [self._weights, self._weights * self.scored.values, *_powers(self._raw), *_powers(self._winsorised)]
        sums = sums_by(group * self._strata + self._stratum, (groups + 1) * self._strata, None, *columns)
        sums = sums.reshape(len(sums), -1, self._strata)[:, 1:]  # [column, group, stratum]
        nodes, weights, weighted_sums = sums[:3]
        by_stratum = StratumSums(nodes.astype(np.int64), sums[3:6], sums[6:], weights * self._stratum_means)
        return by_stratum, weights.sum(axis=1), weighted_sums.sum(axis=1)


def _numbered_strata(scored: Scored) -> tuple[Array, int]:
    """Each value's stratum, numbered from 0 without gaps, and how many strata there are."""
    if scored.strata is None or not len(scored.values):
        return np.full(len(scored.values), 0), 1
    occurs = np.bincount(scored.strata) > 0
    return (occurs.cumsum() - 1)[scored.strata], int(occurs.sum())


def _powers(values: Array) -> list[Array]:
    squares = np.square(values)
    return [values, squares, squares * values]


def _winsorising_limits(values: Array) -> tuple[float, float]:
    """The limits that the most extreme values are clipped to.

    Each side of the median is taken by itself, so that a measure which is mostly 0 keeps its other values.
    """
    if not len(values):
        return 0, 0
    median = float(np.median(values))
    below, above = int((values < median).sum()), int((values > median).sum())
    low, high = np.sort(values)[[_how_many_to_clip(below), len(values) - 1 - _how_many_to_clip(above)]]
    return float(low) if below else median, float(high) if above else median


def _how_many_to_clip(on_one_side: int) -> int:
    """Always fewer than half of them."""
    wanted = max(int(_WINSORISED_SHARE * on_one_side), _FEWEST_WINSORISED)
    return min(wanted, max((on_one_side - 1) // 2, 0))


def _sums(
    sides: Sides, rows: Array, group: Array, groups: int, signed: list[Array], plain: list[Array]
) -> tuple[Array, Array]:
    """The sums of `signed` times the nodes' sides, [column, probe, group], and of `plain`, [column, group]."""
    return _on_sides(sides, rows, group, groups, np.array(signed)), sums_by(group, groups + 1, *plain)[:, 1:]


def sums_by(codes: Array, size: int, *columns: Array | None) -> Array:
    return np.array([np.bincount(codes, each, size) for each in columns])


def _on_sides(sides: Array, rows: Array, group: Array, groups: int, columns: Array) -> Array:
    """[column, probe, group]: each of `columns` times the nodes' sides, summed. `group` counts from 1."""
    sums = np.zeros((len(columns) * groups, sides.shape[1]))
    # The products are in single precision, so each column is scaled to at most 1.
    scale = np.abs(columns).max(axis=1, initial=1e-300)
    grouped = np.flatnonzero(group) if sides.shape[1] else np.empty(0, int)
    for start in range(0, len(grouped), _BLOCK):
        part = grouped[start : start + _BLOCK]
        members = np.zeros((len(columns), groups, len(part)), np.float32)
        members[:, group[part] - 1, np.arange(len(part))] = columns[:, part] / scale[:, None]
        sums += members.reshape(len(sums), -1) @ sides[rows[part]].astype(np.float32)
    return np.asarray(sums.reshape(len(columns), groups, -1).swapaxes(1, 2) * scale[:, None, None])
