"""The sums of a measure whose values are an array."""

from dataclasses import replace
from typing import Self

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import spread
from evenhop.graph.distribution import Distribution, distribution_of
from evenhop.measures.means import Scored, change_of
from evenhop.reduce.memory.probes import sides_at
from evenhop.reduce.reducer import Key
from evenhop.reduce.sums import ROUNDING, Centring, Division, GroupSums, Summer

_BLOCK = 1 << 12


class MemorySummer(Summer[Array]):
    def __init__(self, scored: Scored, length: int) -> None:
        """Its `rows` are among the `length` nodes of the graph, or the items."""
        self.scored, self._length, values = scored, length, scored.values
        self._weights = np.ones(len(values)) if scored.weights is None else scored.weights
        self._stratum = np.zeros(len(values), int)
        if scored.strata is not None and len(values):
            self._stratum = (np.cumsum(np.bincount(scored.strata) > 0) - 1)[scored.strata]
        self._centred: tuple[Centring, Array, Array] | None = None
        strata = int(self._stratum.max(initial=0)) + 1
        is_weighted = scored.weights is not None
        super().__init__(scored.measure, scored.bounds, strata, is_weighted=is_weighted, is_sampled=scored.is_sampled)

    def _with_sample_weights(self, weights: Array) -> Self:
        scored = replace(self.scored, weights=(own := weights[self.scored.rows]), is_sampled=True)
        return type(self)(_only(scored, own > 0), self._length)

    def _size(self) -> float:
        return float(np.average(np.abs(self.scored.values), weights=self._weights)) if len(self._weights) else 0

    def column(self) -> Array:
        return spread(self.scored.values, self.scored.rows, self._length, np.nan)

    def paired(self, before: Self) -> list[Self]:
        old, new = _shared(before.scored, self.scored), _shared(self.scored, before.scored)
        measure, bounds = change_of(new.measure, new.bounds)
        change = replace(new, measure=measure, values=new.values - old.values, bounds=bounds)
        return [type(self)(each, self._length) for each in (old, new, change)]

    def _distribution(self) -> Distribution:
        return distribution_of(self.scored.values)

    def _raw_and_winsorised(self, centring: Centring) -> tuple[Array, Array]:
        if self._centred is None or self._centred[0] is not centring:
            mean, clipped_mean, stratum_spread = centring.by_stratum[self._stratum].T
            values = self.scored.values
            winsorised = _centred(values.clip(*centring.limits), clipped_mean) / stratum_spread
            self._centred = centring, _centred(values, mean), winsorised
        return self._centred[1:]

    def _by_stratum(self, centring: Centring, key: Key[Array] | None) -> Array:
        raw, winsorised = self._raw_and_winsorised(centring)
        weights = self._weights if self._is_sampled else None
        powers = [*_powers(raw, weights), *_powers(winsorised, weights), *([] if weights is None else [weights**2])]
        columns = [None, self._weights, self._weights * self.scored.values, *powers]
        group, groups = (1, 1) if key is None else (self._group(key), key.size)
        cell = group * self._strata + self._stratum
        sums = np.array([np.bincount(cell, each, (groups + 1) * self._strata) for each in columns])
        return sums.reshape(len(sums), -1, self._strata)[:, 1:]

    def _by_group(self, centring: Centring, division: Division[Array], means: Array) -> GroupSums:
        group, groups = self._group(division.key), division.key.size
        mean, winsorised_mean = np.pad(means, ((1, 0), (0, 0)))[group].T
        residuals = self._weights * (self.scored.values - mean)
        unexplained = (self._raw_and_winsorised(centring)[1] - winsorised_mean) * (
            self._weights if self._is_sampled else 1
        )
        squares, cubes, of_winsorised = [
            np.bincount(group, each, groups + 1)[1:] for each in (*_powers(residuals)[1:], np.square(unexplained))
        ]
        signed = np.array([residuals, unexplained, np.ones(len(group))])
        return GroupSums(
            squares, cubes, of_winsorised, _on_sides(sides_at(division.probes, self.scored.rows), group, groups, signed)
        )

    def _group(self, key: Key[Array]) -> Array:
        """Groups count from 1 here, and 0 is for the nodes that are in none."""
        return key.codes[self.scored.rows].astype(np.int64) + 1


def _shared(own: Scored, other: Scored) -> Scored:
    """With only the rows that the other has too, and without strata."""
    return _only(replace(own, strata=None), np.isin(own.rows, other.rows))


def _only(scored: Scored, kept: Array) -> Scored:
    weights, strata = (None if each is None else each[kept] for each in (scored.weights, scored.strata))
    return replace(scored, rows=scored.rows[kept], values=scored.values[kept], weights=weights, strata=strata)


def _centred(values: Array, means: Array) -> Array:
    offsets = values - means
    return np.where(np.abs(offsets) > ROUNDING * np.abs(values), offsets, 0)


def _powers(values: Array, sample_weights: Array | None = None) -> list[Array]:
    if sample_weights is not None:
        return [weighted := sample_weights * values, sample_weights * weighted, np.square(weighted)]
    squares = np.square(values)
    return [values, squares, squares * values]


def _on_sides(sides: Array, group: Array, groups: int, columns: Array) -> Array:
    """[column, probe, group]: each of `columns` times the nodes' sides, summed. `group` counts from 1."""
    sums = np.zeros((len(columns) * groups, sides.shape[1]))
    # The products are in single precision, so each column is scaled to at most 1.
    scale = np.abs(columns).max(axis=1, initial=1e-300)
    grouped = np.flatnonzero(group) if sides.shape[1] else np.empty(0, int)
    for start in range(0, len(grouped), _BLOCK):
        part = grouped[start : start + _BLOCK]
        members = np.zeros((len(columns), groups, len(part)), np.float32)
        members[:, group[part] - 1, np.arange(len(part))] = columns[:, part] / scale[:, None]
        sums += members.reshape(len(sums), -1) @ sides[part].astype(np.float32)
    return np.asarray(sums.reshape(len(columns), groups, -1).swapaxes(1, 2) * scale[:, None, None])
