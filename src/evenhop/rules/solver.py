"""The repair's linear program, solved at the size of groups × classes by column generation.

A column is what one group's rates would be under one adjustment of its scores. The master program mixes
columns; its dual prices are the next adjustment, and at the optimum they are the rule.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evenhop.graph import Array

_MOST_ROUNDS, _PRECISION, _NUDGE = 400, 1e-7, 1e-7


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
    rates: Array
    selection: float


class RepairProblem:
    def __init__(
        self,
        probabilities: list[Array],
        shares: Array,
        constrained: Array,
        weights: Array,
        gap: str,
        kept_class: int | None,
    ) -> None:
        """`probabilities` has each group's nodes. `kept_class` keeps its overall selection rate."""
        self.probabilities, self.shares, self.constrained = probabilities, shares, np.flatnonzero(constrained)
        self.weights, self.gap, self.kept_class = weights, gap, kept_class
        self.groups, self.classes = len(probabilities), len(weights)
        self._mass = np.array([np.maximum(p.sum(axis=0), 1e-300) for p in probabilities])
        self.unchanged = Adjustments(np.ones(self._mass.shape), np.zeros(self._mass.shape))
        self._original = [self._column(g, self.unchanged) for g in range(self.groups)]
        # Mixtures of the constant predictors meet any tolerance, so the master is always feasible.
        self._columns = self._original + [
            self._outcome(g, np.full(len(p), c)) for g, p in enumerate(probabilities) for c in range(self.classes)
        ]
        self.utility = sum(column.utility for column in self._original)
        """The linear program's value at the last `solve`."""

    def rates(self, adjustments: Adjustments) -> Array:
        """[constrained group, class]"""
        return np.array([self._column(g, adjustments).rates for g in self.constrained.tolist()])

    def solve(self, tolerance: Array) -> Adjustments:
        if (np.ptp([self._original[g].rates for g in self.constrained], axis=0) <= tolerance).all():
            self.utility = sum(column.utility for column in self._original)
            return self.unchanged
        for _ in range(_MOST_ROUNDS):
            mixture, prices, selection_price, group_values = self._master(tolerance)
            adjustments = self._adjustments(prices, selection_price)
            fresh = [self._column(g, adjustments) for g in range(self.groups)]
            gains = np.array([c.utility + prices[c.group] @ c.rates + selection_price * c.selection for c in fresh])
            better = gains - group_values > _PRECISION
            if not better.any():
                break
            self._columns += [column for column, is_better in zip(fresh, better, strict=True) if is_better]
        return self._break_ties(adjustments, mixture)

    def _outcome(self, group: int, predicted: Array) -> _Column:
        p, size = self.probabilities[group], max(len(predicted), 1)
        shares = np.bincount(predicted, minlength=self.classes) / size
        found = np.bincount(predicted, p[np.arange(len(p)), predicted], self.classes)
        return _Column(
            group,
            float(self.shares[group] * (self.weights @ found) / size),
            shares if self.gap == "parity" else found / self._mass[group],
            0.0 if self.kept_class is None else float(self.shares[group] * shares[self.kept_class]),
        )

    def _column(self, group: int, adjustments: Adjustments, nudge: Array | float = 0) -> _Column:
        values = self.probabilities[group] * (self.weights * adjustments.factors[group])
        return self._outcome(group, (values + (adjustments.offsets[group] + nudge)).argmax(axis=1))

    def _master(self, tolerance: Array) -> tuple[Array, Array, float, Array]:
        """Each constrained rate lies between its class's floor, a free variable, and that floor plus the tolerance."""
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
            raise ArithmeticError(f"The repair's linear program failed: {result.message}")
        self.utility = -result.fun
        prices = np.zeros(self.groups * classes)
        prices[rows] = np.subtract(*np.split(result.ineqlin.marginals, 2))
        mixed_rates = (all_rates @ result.x[:count]).reshape(self.groups, classes)
        duals = result.eqlin.marginals
        return mixed_rates, prices.reshape(self.groups, classes), float(duals[-1]), -duals[:-1]

    def _adjustments(self, prices: Array, selection_price: float) -> Adjustments:
        per_node = prices / np.maximum(self.shares, 1e-300)[:, None]
        offsets = np.zeros(prices.shape)
        if self.kept_class is not None:
            offsets[:, self.kept_class] = selection_price
        if self.gap == "parity":
            return Adjustments(self.unchanged.factors, offsets + per_node - per_node.mean(axis=1, keepdims=True))
        sizes = np.array([len(p) for p in self.probabilities])[:, None]
        return Adjustments(1 + per_node * sizes / (self._mass * self.weights), offsets)

    def _break_ties(self, adjustments: Adjustments, wanted_rates: Array) -> Adjustments:
        """The optimum splits tied nodes, and a rule cannot. Send each tie the way that lands nearest."""
        offsets = adjustments.offsets.copy()
        nudges = [np.zeros(self.classes), *(sign * row for row in np.eye(self.classes) * _NUDGE for sign in (1, -1))]
        for group in range(self.groups):
            misses = [np.abs(self._column(group, adjustments, n).rates - wanted_rates[group]).sum() for n in nudges]
            offsets[group] += nudges[int(np.argmin(misses))]
        return Adjustments(adjustments.factors, offsets)
