"""Turning the blend, which fits the average node, towards the worst groups, with no group losing.

Nobody knows a node's homophily when it is decided, but it is known for each class that the node could be of. So a
class can be favoured where it would put the node in a bin that is failed.
"""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.results.lift import HOMOPHILY_BINS, Guard
from evenhop.rules.logistic import log_chances, stored

_WORTH_OF_LOW_TAIL, _WORTH_OF_WORST_BIN, _PRICE_OF_A_LOSS = 2.0, 0.3, 8.0
"""Each against a gain of the same size in overall accuracy."""
_WORTH_OF_RARE_IN_A_QUEUE = 1.0
"""Accuracy hardly moves with a short queue, so there the rare class's recall counts too."""
_ENOUGH_FOR_WORST_BIN = 0.2
_SOFTNESS_OF_DECISIONS, _SOFTNESS_OF_A_LOSS, _RIDGE = 0.2, 0.002, 0.002
_NODES_TO_TRUST, _NODES_TO_BE_SURE, _FEWEST_NODES = 50, 1000, 5
_LARGEST_STEP, _FAR = 20, 40


@dataclass(frozen=True, eq=False)
class Guarded:
    """The validation nodes that a guard is fitted on."""

    labels: Array
    before: Array
    """The decisions to improve on."""
    bin_chances: Array
    low_tail: Array
    other_groups: list[Array]
    """Masks, as `low_tail` is."""
    rare_class: int | None
    costs: Array
    """What a right decision of each class is worth."""
    queued_class: int | None
    """The class whose number must stay as it was."""


def guarded(guard: Guard, logits: Array, bin_chances: Array, before: Array) -> Array:
    was_predicted = np.arange(len(logits))[:, None] == before
    added = np.tensordot(guard.tilt, bin_chances, 1) + guard.stay * was_predicted + np.array(guard.lean)[:, None]
    return np.asarray(logits + added)


def fit_guard(logits: Array, nodes: Guarded) -> Guard:
    from scipy.optimize import minimize
    from scipy.special import expit

    classes = np.arange(len(logits))[:, None]
    was_predicted = (classes == nodes.before).astype(float)
    is_rare = np.broadcast_to(classes == nodes.rare_class, logits.shape)
    directions = np.array([*nodes.bin_chances, was_predicted, is_rare]).reshape(HOMOPHILY_BINS + 2, -1)

    # Each group's accuracy is linear in the decisions: accuracies = counting @ decisions.
    everyone = np.ones(logits.shape)
    groups = [everyone, everyone * nodes.low_tail, *nodes.bin_chances, *(everyone * m for m in nodes.other_groups)]
    chances, truth = np.exp(log_chances(logits)), classes == nodes.labels
    costs = nodes.costs[:, None]
    counting = np.array([_counting(members, truth, chances, costs).ravel() for members in (*groups, is_rare)])
    accuracies, sizes = counting @ was_predicted.ravel(), np.array([each[truth].sum() for each in (*groups, is_rare)])
    # A loss in a small group may be noise.
    prices = _PRICE_OF_A_LOSS * sizes / (sizes + _NODES_TO_BE_SURE)
    if nodes.rare_class is not None:
        # It is always small, and accuracy always gains by giving it up.
        prices[-1] = _PRICE_OF_A_LOSS
    bins = np.arange(2, 2 + HOMOPHILY_BINS)
    worst = bins[np.where(sizes[bins] >= _FEWEST_NODES, accuracies[bins], np.inf).argmin()]
    worths, is_queued = np.zeros(len(counting)), (classes == nodes.queued_class).astype(float)
    worths[[0, 1, -1]] = 1, _WORTH_OF_LOW_TAIL, _WORTH_OF_RARE_IN_A_QUEUE * is_queued.any()

    def loss(steps: Array) -> tuple[float, Array]:
        values = logits + np.log(costs) + (steps @ directions).reshape(logits.shape)
        decisions = _soft_decisions(values / _SOFTNESS_OF_DECISIONS, nodes)
        gains = counting @ decisions.ravel() - accuracies
        lost, enough = -gains / _SOFTNESS_OF_A_LOSS, np.tanh(gains[worst] / _ENOUGH_FOR_WORST_BIN)
        value = worths @ gains + _WORTH_OF_WORST_BIN * _ENOUGH_FOR_WORST_BIN * enough
        value -= _SOFTNESS_OF_A_LOSS * prices @ np.logaddexp(0, lost) + _RIDGE * steps @ steps

        by_gain = worths + prices * expit(lost)
        by_gain[worst] += _WORTH_OF_WORST_BIN * (1 - enough**2)
        by_logit = _through_softmax(decisions, (by_gain @ counting).reshape(logits.shape))
        if is_queued.any():
            # Whatever lengthens the queue also raises its cut.
            longer = _through_softmax(decisions, is_queued)
            by_logit -= longer * (by_logit * is_queued).sum() / max((longer * is_queued).sum(), 1e-12)
        return -value, 2 * _RIDGE * steps - directions @ by_logit.ravel()

    free = (-_LARGEST_STEP, _LARGEST_STEP)
    bounds = [*[free] * HOMOPHILY_BINS, (0, _LARGEST_STEP), free]
    *tilt, stay, lean = stored(minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x)
    return Guard(tilt, stay, [lean if code == nodes.rare_class else 0.0 for code in range(len(logits))])


def _soft_decisions(values: Array, nodes: Guarded) -> Array:
    """[class, node]"""
    from scipy.optimize import brentq
    from scipy.special import expit

    if (queued := nodes.queued_class) is None:
        return np.asarray(np.exp(log_chances(values)))
    lead = values[queued] - values[1 - queued]
    length = np.clip((nodes.before == queued).sum(), 0.5, len(lead) - 0.5)
    cut = brentq(lambda cut: expit(lead - cut).sum() - length, lead.min() - _FAR, lead.max() + _FAR)
    return np.asarray(expit(np.where(np.arange(2)[:, None] == queued, lead - cut, cut - lead)))


def _through_softmax(decisions: Array, by_decision: Array) -> Array:
    """A gradient by the decisions, as one by the logits."""
    return np.asarray(decisions * (by_decision - (decisions * by_decision).sum(axis=0)) / _SOFTNESS_OF_DECISIONS)


def _counting(members: Array, truth: Array, chances: Array, costs: Array) -> Array:
    """[class, node]: what each decision adds to a group's accuracy.

    In a small group the labels are a noisy judge, so they share the say with the blend's own chances.
    """
    observed, expected, size = members * truth * costs, members * chances * costs, (members * truth).sum()
    if size < _FEWEST_NODES:
        return np.zeros(members.shape)
    trust = size / (size + _NODES_TO_TRUST)
    return np.asarray(trust * observed / observed.sum() + (1 - trust) * expected / max(expected.sum(), 1e-9))
