"""What an audit will be able to say, once a planned sample is labelled."""

from bisect import bisect_left
from typing import Any

import numpy as np

from evenhop.audits.sampling import FEWEST, Plan
from evenhop.graph import Array
from evenhop.records.sample import Expected
from evenhop.reduce.audited import Audited
from evenhop.stats import allocation
from evenhop.stats.intervals import GAP_LEVEL, critical_value

_WITH_POWER = critical_value(GAP_LEVEL) / (critical_value(GAP_LEVEL) + critical_value(0.8))
"""An interval that reaches this share of a gap rules it out 9 times in 10."""
_STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_PRIOR_LABELS, _ENOUGH_LABELS, _NEARLY = 5, 10, 1.5


def outlook(plan: Plan, budget: int, ruled_out: float) -> dict[str, Any]:
    """The keys of a `SampleRecord` that only a classifier has."""
    audited, weighing = plan.audited, plan.weighing
    if not isinstance(audited, Audited):
        return {}
    chances, is_borne_out = _with_labels(plan, audited.labels.codes[plan.rows])
    everyone = np.ones(len(plan.rows))

    def planned(budget: int) -> tuple[Array, Array]:
        weights = everyone.copy()
        weights[plan.is_open] = 1 / allocation.inclusion(plan.shares, budget)
        return everyone, weights

    def expected(groups: Array) -> Expected:
        def reach(mass: Array, weights: Array) -> float:
            by_class = allocation.half_widths(chances, plan.is_hit, groups, mass, weights)
            return float(by_class.max() if audited.positive is None else by_class[audited.positive])

        return Expected(reach(*then), None if weighing.doubt else reach(now, now))

    def clears(budget: int) -> bool:
        counted = planned(budget)
        reaches = (allocation.half_widths(chances, plan.is_hit, each, *counted).max() for each in plan.axes.values())
        return all(reach <= _WITH_POWER * ruled_out for reach in reaches)

    then, now = planned(budget), ~plan.is_open * 1.0 if weighing.weights is None else weighing.weights[plan.rows]
    round_budgets = (round(FEWEST * step) * 10**power for power in range(8) for step in _STEPS)
    budgets = [*(each for each in round_budgets if each < plan.unlabelled), plan.unlabelled]
    place = bisect_left(budgets, True, key=clears) if plan.axes else len(budgets)
    return {
        "positive": None if audited.positive is None else audited.classes[audited.positive],
        "recall": expected(plan.everyone),
        "gaps": {name: expected(groups) for name, groups in plan.axes.items()},
        "is_guess": not (is_borne_out and plan.model.scores),
        "budget_to_clear": budgets[place] if place < len(budgets) else None,
    }


def _with_labels(plan: Plan, labels: Array) -> tuple[Array, bool]:
    """[node, class]: the chances, scaled within each decision to what its labels show. Also whether they had agreed."""
    chances, has_label = plan.chances.copy(), ~plan.is_open
    truth, is_borne_out = labels[:, None] == np.arange(chances.shape[1]), True
    for decision in np.unique(plan.predicted[plan.is_open]):
        is_decided = plan.predicted == decision
        telling = is_decided & has_label & (plan.weighing.doubt != "only_positives")
        seen, foreseen = (each[telling].sum(axis=0) for each in (truth, chances))
        factors = (seen + _PRIOR_LABELS) / (foreseen + _PRIOR_LABELS)
        is_borne_out &= telling.sum() - seen[decision] >= _ENOUGH_LABELS and max(*factors, *1 / factors) <= _NEARLY
        chances[is_decided] *= factors
    chances[has_label] = truth[has_label]
    return chances / chances.sum(axis=1, keepdims=True), bool(is_borne_out)
