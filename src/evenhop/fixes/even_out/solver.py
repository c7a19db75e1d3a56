"""The linear program of `even-out`, solved at the size of groups × classes by column generation.

It maximises the expected weighted accuracy, with the groups' rates within a tolerance of one another in each class.
In the decomposition of Dantzig and Wolfe (1960), a column is what one group's rates would be under one adjustment of
its scores. The master program mixes columns; its dual prices are the next adjustment, and at the optimum they are the
rule.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenhop.fixes.even_out.prices import parity_offsets
from evenhop.graph import Array

FEW_CLASSES = 10
_MOST_ROUNDS, _PRECISION = 400, 1e-7
_NUDGE, _ORDER = 1e-6, 1e-10
"""The first moves tied nodes to one class, in single precision too. The second puts tied classes in an order."""
_NEAR_ENOUGH, _SEARCH_STEPS = 0.005, 2.0 ** np.arange(1, -7, -1)


@dataclass(frozen=True, eq=False)
class Adjustments:
    """Predict argmax_c (w[c] · p[c] · factors[group, c] + offsets[group, c])."""

    factors: Array
    offsets: Array

    def values(self, weighted: Array, group: Array) -> Array:
        adjusted: Array = weighted * self.factors[group] + self.offsets[group]
        return adjusted


@dataclass(frozen=True, eq=False)
class _Column:
    group: int
    utility: float
    """The group's part of the expected weighted accuracy."""
    rates: Array
    """[class]: the selection rates for parity, and otherwise the expected recalls."""
    selection: float
    """The group's part of the kept class's overall selection rate."""


class _MasterSolution(NamedTuple):
    rates: Array
    """[group, class], of the best mixture of the columns."""
    prices: Array
    """[group, class]: the duals of the limits on the rates."""
    selection_price: float
    group_values: Array
    """[group]: the duals that a new column must beat."""


class LinearProgram:
    def __init__(
        self,
        probabilities: list[Array],
        shares: Array,
        constrained: Array,
        weights: Array,
        gap: str,
        kept_class: int | None,
        odds: tuple[Array, Array] | None = None,
        counts: list[Array] | None = None,
    ) -> None:
        """Set up the program, with each group's unchanged and constant predictors as its first columns.

        Args:
            probabilities: for each group, [node, class].
            shares: [group], of all the nodes.
            constrained: [group], whether its rates are held to the tolerance.
            weights: [class], what a right decision is worth.
            gap: "parity" or "opportunity".
            kept_class: one of two classes, which keeps its overall selection rate.
            odds: [class], and further [group, class]. They correct the probabilities from which recall is estimated.
                The weights undo the first, which is the user's operating point.
            counts: for each group, [node], what each node counts if not 1.
        """
        self._counts = counts or [np.ones(len(p)) for p in probabilities]
        self._sizes = np.array([each.sum() or 1 for each in self._counts])
        self.probabilities, self.shares, self.constrained = probabilities, shares, np.flatnonzero(constrained)
        self.weights, self.gap, self.kept_class = weights, gap, kept_class
        self.groups, self.classes = len(probabilities), len(weights)
        overall = np.ones(self.classes) if odds is None else odds[0]
        self._odds: Array = np.ones((self.groups, self.classes)) if odds is None else odds[1]
        self._worth = weights / overall
        self._corrected = [
            p * own / (p @ own)[:, None] * each[:, None]
            for p, own, each in zip(probabilities, overall * self._odds, self._counts, strict=True)
        ]
        # [group, class]: how many nodes each class is expected to have.
        self._class_sizes = np.array([np.maximum(p.sum(axis=0), 1e-300) for p in self._corrected])
        self._worth_of_recall = (shares / self._sizes)[:, None] * self._class_sizes * self._worth
        self.unchanged = Adjustments(np.ones(self._class_sizes.shape), np.zeros(self._class_sizes.shape))
        self._original = [self._column(g, self.unchanged) for g in range(self.groups)]
        # Mixtures of the constant predictors meet any tolerance, so the master is always feasible.
        self._columns = self._original + [
            self._column_of_decisions(g, np.full(len(p), c))
            for g, p in enumerate(probabilities)
            for c in range(self.classes)
        ]
        self.utility = sum(column.utility for column in self._original)
        """The linear program's value at the last `solve`."""

    @property
    def class_shares(self) -> Array:
        """[constrained group, class]: the mean probabilities."""
        return np.array([np.average(self.probabilities[g], 0, self._counts[g]) for g in self.constrained])

    def rates(self, adjustments: Adjustments) -> Array:
        """[constrained group, class]"""
        return np.array([self._column(g, adjustments).rates for g in self.constrained.tolist()])

    def solve(self, tolerance: Array) -> Adjustments:
        """The best adjustments that hold each class's rates within `tolerance[class]`, or `unchanged` if they are."""
        if (np.ptp([self._original[g].rates for g in self.constrained], axis=0) <= tolerance).all():
            self.utility = sum(column.utility for column in self._original)
            return self.unchanged
        if self.gap == "parity" and self.classes > FEW_CLASSES:
            return self._by_prices(tolerance)
        for _ in range(_MOST_ROUNDS):
            master = self._master(tolerance)
            adjustments = self._adjustments(master.prices, master.selection_price)
            fresh = [self._column(g, adjustments) for g in range(self.groups)]
            improving = [column for column in fresh if _reduced_cost(column, master) > _PRECISION]
            if not improving:
                break
            self._columns += improving
        adjustments = self._without_ties(adjustments)
        if self.gap == "parity":
            return self._break_ties(adjustments, master.rates)
        return self._nearest_rule(adjustments, master.rates)

    def _by_prices(self, tolerance: Array) -> Adjustments:
        offsets, groups = self.unchanged.offsets.copy(), self.constrained
        weighted = [self.probabilities[group] * self.weights for group in groups]
        offsets[groups] = parity_offsets(
            weighted, [self._counts[group] for group in groups], self.shares[groups], tolerance
        )
        adjustments = self._without_ties(Adjustments(self.unchanged.factors, offsets))
        self.utility = sum(self._column(group, adjustments).utility for group in range(self.groups))
        return adjustments

    def _column_of_decisions(self, group: int, predicted: Array) -> _Column:
        corrected, size = self._corrected[group], self._sizes[group]
        selection_rates = np.bincount(predicted, self._counts[group], self.classes) / size
        expected_hits = np.bincount(predicted, corrected[np.arange(len(corrected)), predicted], self.classes)
        return _Column(
            group,
            utility=float(self.shares[group] * (self._worth @ expected_hits) / size),
            rates=selection_rates if self.gap == "parity" else expected_hits / self._class_sizes[group],
            selection=0.0 if self.kept_class is None else float(self.shares[group] * selection_rates[self.kept_class]),
        )

    def _column(self, group: int, adjustments: Adjustments, nudge: Array | float = 0) -> _Column:
        values = self.probabilities[group] * (self.weights * adjustments.factors[group])
        return self._column_of_decisions(group, (values + (adjustments.offsets[group] + nudge)).argmax(axis=1))

    def _master(self, tolerance: Array) -> _MasterSolution:
        """The best mixture of the columns so far. The variables are each column's share, and then each class's floor.

        Each constrained rate lies between its class's floor and that floor plus the tolerance. Each group's shares add
        up to 1, and the kept class's selection rate stays as it was.
        """
        from scipy.optimize import linprog

        columns, classes, count = self._columns, self.classes, len(self._columns)
        owner = np.array([column.group for column in columns])
        cells = (owner[:, None] * classes + np.arange(classes)).ravel()
        all_rates = sparse.csr_array(
            (np.concatenate([column.rates for column in columns]), (cells, np.repeat(np.arange(count), classes))),
            shape=(self.groups * classes, count),
        )
        rows = (self.constrained[:, None] * classes + np.arange(classes)).ravel()
        above_floor = sparse.hstack([all_rates[rows], sparse.csr_array(-np.eye(classes)[rows % classes])])
        equalities = np.vstack([owner == np.arange(self.groups)[:, None], [column.selection for column in columns]])
        result = linprog(
            np.append([-column.utility for column in columns], np.zeros(classes)),
            A_ub=sparse.vstack([above_floor, -above_floor]),
            b_ub=np.append(tolerance[rows % classes], np.zeros(len(rows))),
            A_eq=np.pad(equalities, ((0, 0), (0, classes))),
            b_eq=[*np.ones(self.groups), sum(column.selection for column in self._original)],
            bounds=[(0, None)] * count + [(None, None)] * classes,
            method="highs-ds",
            options={"presolve": False},
        )
        if not result.success:
            raise ArithmeticError(f"The linear program of even-out failed: {result.message}")
        self.utility = -result.fun
        prices = np.zeros(self.groups * classes)
        of_ceilings, of_floors = np.split(result.ineqlin.marginals, 2)
        prices[rows] = of_ceilings - of_floors
        return _MasterSolution(
            rates=(all_rates @ result.x[:count]).reshape(self.groups, classes),
            prices=prices.reshape(self.groups, classes),
            selection_price=float(result.eqlin.marginals[-1]),
            group_values=-result.eqlin.marginals[:-1],
        )

    def _adjustments(self, prices: Array, selection_price: float) -> Adjustments:
        """The best response to the dual prices: offsets for parity, and factors for opportunity."""
        for_selection = np.zeros(self.classes)
        if self.kept_class is not None:
            for_selection = np.where(np.arange(self.classes) == self.kept_class, selection_price, -selection_price)
        if self.gap == "parity":
            per_node = prices / np.maximum(self.shares, 1e-300)[:, None] + for_selection / 2
            return Adjustments(self.unchanged.factors, per_node - per_node.mean(axis=1, keepdims=True))
        # Two probabilities add up to 1, so the price of selection can be a factor too.
        factors = 1 + prices / np.maximum(self._worth_of_recall, 1e-300) + for_selection / self._worth
        return Adjustments(factors * self._odds, self.unchanged.offsets)

    def _without_ties(self, adjustments: Adjustments) -> Adjustments:
        """Among many classes the optimum ties some nodes, and a slight order keeps rounding from deciding them."""
        order = -_ORDER * np.arange(self.classes) if self.classes > 2 else np.zeros(self.classes)
        if self.gap == "parity":
            return Adjustments(adjustments.factors, adjustments.offsets + order)
        return Adjustments(adjustments.factors * (1 + order), adjustments.offsets)

    def _break_ties(self, adjustments: Adjustments, wanted_rates: Array) -> Adjustments:
        """The optimum splits tied nodes, and a rule cannot. Send each tie the way that lands nearest."""
        offsets = adjustments.offsets.copy()
        nudges = [sign * towards_class for towards_class in np.eye(self.classes) * _NUDGE for sign in (1, -1)]
        nudges.append(np.zeros(self.classes))
        for group in np.flatnonzero(offsets.any(axis=1)).tolist():
            misses = [np.abs(self._column(group, adjustments, n).rates - wanted_rates[group]).sum() for n in nudges]
            offsets[group] += nudges[int(np.argmin(misses))]
        return Adjustments(adjustments.factors, offsets)

    def _nearest_rule(self, adjustments: Adjustments, wanted_rates: Array) -> Adjustments:
        """Equal recall in every class can take spoiling a group's predictions at random, and its factors are then 0.

        A rule is not random, so such a group gets the factors that land nearest to the optimum's recalls.
        """
        factors = adjustments.factors.copy()
        for group in self.constrained.tolist():

            def miss(own: Array, group: int = group) -> float:
                predicted = (self.probabilities[group] * (self.weights * own)).argmax(axis=1)
                return float(np.abs(self._column_of_decisions(group, predicted).rates - wanted_rates[group]).mean())

            is_spoilt = factors[group].min() < _NUDGE
            if is_spoilt or miss(factors[group]) > _NEAR_ENOUGH:
                starts = [self._odds[group]] if is_spoilt else [self._odds[group], factors[group]]
                factors[group] = _descend(miss, min(starts, key=miss), np.eye(self.classes))

        def selection_miss(scale: Array) -> float:
            rule = Adjustments(factors * scale, adjustments.offsets)
            return abs(sum(self._column(g, rule).selection - self._original[g].selection for g in range(self.groups)))

        if self.kept_class is not None:
            factors *= _descend(selection_miss, np.ones(self.classes), np.eye(self.classes)[[self.kept_class]])
        return Adjustments(factors / np.abs(factors).max(axis=1, keepdims=True).clip(min=1e-300), adjustments.offsets)


def _reduced_cost(column: _Column, master: _MasterSolution) -> float:
    """How much the master program would gain, at first, for each share that it gave to this column."""
    value = column.utility + master.prices[column.group] @ column.rates + master.selection_price * column.selection
    return float(value - master.group_values[column.group])


def _descend(loss: Callable[[Array], float], factors: Array, directions: Array) -> Array:
    """Coordinate descent: scale one factor at a time, by ever smaller steps, for as long as that helps."""
    best = loss(factors)
    for step, direction, sign in itertools.product(_SEARCH_STEPS, directions, (1, -1)):
        while True:
            trial = factors * np.exp(sign * step * direction)
            value = loss(trial)
            if not value < best:
                break
            best, factors = value, trial
    return factors
