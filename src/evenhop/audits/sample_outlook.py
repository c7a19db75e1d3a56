"""What an audit will be able to say, once a planned sample is labelled."""

from typing import Any

import numpy as np

from evenhop.audits.sampling import Plan
from evenhop.graph import Array
from evenhop.graph.classes import log_softmax, softmax
from evenhop.records.sample import Expected
from evenhop.reduce.audited import Audited
from evenhop.stats import allocation
from evenhop.stats.intervals import GAP_LEVEL, Z_OF_POWER, critical_value

_WITH_POWER = critical_value(GAP_LEVEL) / (critical_value(GAP_LEVEL) + Z_OF_POWER)
"""An interval that reaches this share of a gap rules it out 9 times in 10."""
_ENOUGH_ERRORS = 10


def outlook(plan: Plan, budget: int, ruled_out: float) -> dict[str, Any]:
    """The keys of a `SampleRecord` that only a classifier has."""
    audited, weighing, has_label = plan.audited, plan.weighing, ~plan.is_open
    if not isinstance(audited, Audited):
        return {}
    truth = audited.labels.codes[plan.rows, None] == np.arange(len(audited.classes))
    # Complaints bring only positives to light, so they say nothing of anyone's chance.
    is_telling = has_label & (weighing.doubt != "only_positives")
    chances = np.where(has_label[:, None], truth, _calibrated(plan.logits, truth, is_telling))
    errors = np.bincount(plan.predicted, is_telling & ~truth[plan.is_hit])
    once, then = np.ones(len(has_label)), plan.weights(budget)
    now = has_label * 1.0 if weighing.weights is None else weighing.weights[plan.rows]

    def reach(groups: Array, mass: Array, weights: Array, of_class: int | None = plan.positive) -> float:
        by_class = allocation.half_widths(chances, plan.is_hit, groups, mass, weights)
        return float(by_class.max() if of_class is None else by_class[of_class])

    def expected(groups: Array) -> Expected:
        return Expected(reach(groups, once, then), None if weighing.doubt else reach(groups, now, now))

    def clears(budget: int) -> bool:
        weights = plan.weights(budget)
        return all(reach(groups, once, weights, None) <= _WITH_POWER * ruled_out for groups in plan.axes.values())

    return {
        "positive": None if plan.positive is None else audited.classes[plan.positive],
        "recall": expected(plan.everyone),
        "gaps": {name: expected(groups) for name, groups in plan.axes.items()},
        "is_guess": bool(errors[plan.predicted[plan.is_open]].min() < _ENOUGH_ERRORS),
        "budget_to_clear": plan.least_budget(clears) if plan.axes else None,
    }


def _calibrated(logits: Array, truth: Array, is_telling: Array) -> Array:
    """[node, class]: chances, by one temperature and a bias for each class. A ridge holds them to the model's own."""
    from scipy.optimize import minimize

    own, labels = logits[is_telling], truth[is_telling]

    def loss(change: Array) -> tuple[float, Array]:
        logs = log_softmax((1 + change[0]) * own + change[1:])
        slopes = np.exp(logs) - labels
        return change @ change / 2 - logs[labels].sum(), change + np.append((slopes * own).sum(), slopes.sum(axis=0))

    change = minimize(loss, np.zeros(1 + logits.shape[1]), jac=True, method="L-BFGS-B").x
    return softmax((1 + change[0]) * logits + change[1:])
