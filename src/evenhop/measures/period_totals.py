"""The cells of a monitor: sums by period and group, which add up over periods."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient


class Totals(NamedTuple):
    """Sums that add up over periods. A figure is `total` over `mass`. Each array starts with [period, group]."""

    cases: Array
    mass: Array
    """The same as `cases`, unless the nodes have weights."""
    total: Array
    noise: Array
    """Of a mean, the sampling variance of `total`. Of a rate p, that variance over p (1 − p)."""

    @classmethod
    def of_counts(cls, hits: Array, cases: Array) -> Totals:
        return cls(cases, cases, hits, cases)

    @property
    def values(self) -> Array:
        return quotient(self.total, self.mass)

    @classmethod
    def of_weights(cls, cases: Array, hits: Array, mass: Array, of_a_hit: Array, of_a_miss: Array) -> Totals:
        """A rate, with the weight of one hit and of one miss. The rarer of the two decides how sure it is."""
        rate = quotient(hits, mass)
        return cls(cases, mass, hits, mass * ((1 - rate) * of_a_hit + rate * of_a_miss))

    def at(self, *place: object) -> Totals:
        return Totals(*(each[place] for each in self))  # type: ignore[index]

    def pooled(self, periods: slice | Array) -> Totals:
        return Totals(*(each[periods].sum(axis=0) for each in self))

    def only(self, is_kept: Array) -> Totals:
        """With nothing in the other periods."""
        return Totals(*(each * is_kept.reshape(-1, *[1] * (each.ndim - 1)) for each in self))


class Strata(NamedTuple):
    """The groups' nodes again, in narrow bands of their number of neighbours. Each is [period, group, band]."""

    nodes: Array
    """How many nodes the figure's cases are among, such as those of both classes for a recall."""
    mass: Array
    total: Array

    def only(self, is_kept: Array) -> Strata:
        return Strata(*(each * is_kept[:, None, None] for each in self))


def side_by_side(parts: list[Totals]) -> Totals:
    return Totals(*(np.concatenate(columns, axis=1).astype(float) for columns in zip(*parts, strict=True)))
