"""Turning the blend, which fits the average node, towards the worst groups, with no group losing.

Nobody knows a node's homophily when it is decided, but it is known for each class that the node could be of. So a
class can be favoured where it would put the node in a bin that is failed.
"""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from evenhop.fixes.lift.records import HOMOPHILY_BINS, Guard
from evenhop.fixes.logistic import log_probabilities, rounded
from evenhop.graph import Array

_WORTH_OF_LOW_TAIL, _WORTH_OF_WORST_BIN, _PRICE_OF_A_LOSS = 2.0, 0.3, 8.0
"""Each against a gain of the same size in overall accuracy."""
_WORTH_OF_RARE_IN_A_QUEUE = 1.0
"""Accuracy hardly moves with a short queue, so there the rare class's recall counts too."""
_ENOUGH_FOR_WORST_BIN = 0.2
_SOFTNESS_OF_DECISIONS, _SOFTNESS_OF_A_LOSS, _RIDGE = 0.2, 0.002, 0.002
_NODES_TO_TRUST, _NODES_TO_BE_SURE, _FEWEST_NODES = 50, 1000, 5
_LARGEST_STEP, _FAR = 20, 40
_ACCURACY_TO_SPEND = 0.002
_TILTS = np.linspace(0, 3, 61)


@dataclass(frozen=True, eq=False)
class GuardNodes:
    """The validation nodes that a guard is fitted on."""

    labels: Array
    before: Array
    """The decisions to improve on."""
    bin_chances: Array
    """[bin, class, node]: see `neighbourhood.bin_chances`."""
    low_tail: Array
    """A mask of the nodes with the fewest neighbours."""
    other_groups: list[Array]
    """A mask for each other group that must not lose."""
    rare_class: int | None
    costs: Array
    """What a right decision of each class is worth."""
    queued_class: int | None
    """The class whose number must stay as it was."""
    weights: Array | float = 1.0
    """What each label counts, in effective labels."""


def apply_guard(guard: Guard, logits: Array, bin_chances: Array, before: Array) -> Array:
    """`logits[class, node]` with the guard's terms added. `before` holds the model's own decisions."""
    was_predicted = np.arange(len(logits))[:, None] == before
    added = guard.stay * was_predicted + np.array(guard.lean)[:, None]
    return np.asarray(logits + np.einsum("b,bcn->cn", guard.tilt, bin_chances) + added)


def fit_guard(logits: Array, nodes: GuardNodes) -> Guard:
    """The guard that maximises, by L-BFGS and with decisions softened so that they have a gradient,

        Σ worth · gain + the worst bin's gain, up to a point − Σ price · loss − ridge · Σ parameter²,

    where each sum but the last is over the groups' changes in accuracy. The parameters are a tilt for each bin, what
    the earlier decision gains, and what the rare class gains.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    classes = np.arange(len(logits))[:, None]
    was_predicted = (classes == nodes.before).astype(float)
    is_rare = np.broadcast_to(classes == nodes.rare_class, logits.shape)
    directions = np.array([*nodes.bin_chances, was_predicted, is_rare]).reshape(HOMOPHILY_BINS + 2, -1)

    # Each group is a weight for each class and node. They are: everyone, the low tail, each bin, the others, and last
    # the rare class.
    everyone = np.ones(logits.shape)
    others = [everyone * mask for mask in nodes.other_groups]
    groups = [everyone, everyone * nodes.low_tail, *nodes.bin_chances, *others, is_rare]
    probabilities = np.exp(log_probabilities(logits))
    truth, costs = classes == nodes.labels, nodes.costs[:, None]
    # Each group's accuracy is linear in the decisions: accuracies = accuracy_weights @ decisions.
    accuracy_weights = np.array(
        [_accuracy_weights(each, truth, probabilities, costs, nodes.weights).ravel() for each in groups]
    )
    accuracies = accuracy_weights @ was_predicted.ravel()
    sizes = np.array([(each * nodes.weights)[truth].sum() for each in groups])

    # A loss in a small group may be noise.
    prices = _PRICE_OF_A_LOSS * sizes / (sizes + _NODES_TO_BE_SURE)
    if nodes.rare_class is not None:
        # It is always small, and accuracy always gains by giving it up.
        prices[-1] = _PRICE_OF_A_LOSS
    bins = np.arange(2, 2 + HOMOPHILY_BINS)
    worst = bins[np.where(sizes[bins] >= _FEWEST_NODES, accuracies[bins], np.inf).argmin()]
    is_queued = (classes == nodes.queued_class).astype(float)
    worths = np.zeros(len(groups))
    worths[:2] = 1, _WORTH_OF_LOW_TAIL
    if is_queued.any():
        worths[-1] = _WORTH_OF_RARE_IN_A_QUEUE

    def loss(steps: Array) -> tuple[float, Array]:
        values = logits + np.log(costs) + (steps @ directions).reshape(logits.shape)
        decisions = _soft_decisions(values / _SOFTNESS_OF_DECISIONS, nodes)
        gains = accuracy_weights @ decisions.ravel() - accuracies
        lost = -gains / _SOFTNESS_OF_A_LOSS
        enough = np.tanh(gains[worst] / _ENOUGH_FOR_WORST_BIN)
        value = worths @ gains + _WORTH_OF_WORST_BIN * _ENOUGH_FOR_WORST_BIN * enough
        value -= _SOFTNESS_OF_A_LOSS * prices @ np.logaddexp(0, lost) + _RIDGE * steps @ steps

        # The gradient, by the chain rule.
        by_gain = worths + prices * expit(lost)
        by_gain[worst] += _WORTH_OF_WORST_BIN * (1 - enough**2)
        by_logit = _through_softmax(decisions, (by_gain @ accuracy_weights).reshape(logits.shape))
        if is_queued.any():
            # Whatever lengthens the queue also raises its cut.
            longer = _through_softmax(decisions, is_queued) * nodes.weights
            by_logit -= longer * (by_logit * is_queued).sum() / max((longer * is_queued).sum(), 1e-12)
        return -value, 2 * _RIDGE * steps - directions @ by_logit.ravel()

    free = (-_LARGEST_STEP, _LARGEST_STEP)
    bounds = [free] * HOMOPHILY_BINS + [(0, _LARGEST_STEP), free]
    *tilt, stay, lean = rounded(minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x)
    return Guard(tilt, stay, [lean if code == nodes.rare_class else 0.0 for code in range(len(logits))])


def fit_frugal_guard(logits: Array, nodes: GuardNodes) -> Guard:
    """For a blend with no earlier decisions to protect: a tilt to each bin by how far it is under the whole.

    The tilt is as strong as a little accuracy buys. The first decisions that it changes are toss-ups, which cost next
    to nothing. The cost is by the blend's own probabilities, since a few labels could not show one so small.
    """
    classes, probabilities = np.arange(len(logits))[:, None], np.exp(log_probabilities(logits))

    def expected_accuracy(tilt: Array) -> float:
        decided = (logits + np.einsum("b,bcn->cn", tilt, nodes.bin_chances)).argmax(axis=0)
        right = (probabilities * (classes == decided)).sum(axis=0)
        return float(np.average(right, weights=np.broadcast_to(nodes.weights, right.shape)))

    whole, shortfalls = expected_accuracy(np.zeros(HOMOPHILY_BINS)), np.zeros(HOMOPHILY_BINS)
    for place, members in enumerate(nodes.bin_chances):
        weights = _accuracy_weights(members, classes == nodes.labels, probabilities, np.ones(1), nodes.weights)
        if weights.any():
            shortfalls[place] = max(whole - (weights * (classes == logits.argmax(axis=0))).sum(), 0)
    tilts = np.outer(_TILTS, shortfalls / max(shortfalls.max(), 1e-9))
    *_, tilt = takewhile(lambda each: whole - expected_accuracy(each) <= _ACCURACY_TO_SPEND, tilts)
    return Guard(rounded(tilt), 0.0, [0.0] * len(logits))


def _soft_decisions(values: Array, nodes: GuardNodes) -> Array:
    """[class, node]: the softmax of `values`. For a queue, it is shifted so that the queue's length stays as it was."""
    from scipy.optimize import brentq
    from scipy.special import expit

    queued = nodes.queued_class
    if queued is None:
        return np.asarray(np.exp(log_probabilities(values)))
    lead = values[queued] - values[1 - queued]
    weights = np.broadcast_to(nodes.weights, lead.shape)
    length = np.clip(weights @ (nodes.before == queued), weights.min() / 2, weights.sum() - weights.min() / 2)
    cut = brentq(lambda cut: (weights * expit(lead - cut)).sum() - length, lead.min() - _FAR, lead.max() + _FAR)
    return np.asarray(expit(np.where(np.arange(2)[:, None] == queued, lead - cut, cut - lead)))


def _through_softmax(decisions: Array, by_decision: Array) -> Array:
    """A gradient by the decisions, as one by the logits."""
    return np.asarray(decisions * (by_decision - (decisions * by_decision).sum(axis=0)) / _SOFTNESS_OF_DECISIONS)


def _accuracy_weights(
    members: Array, truth: Array, probabilities: Array, costs: Array, weights: Array | float
) -> Array:
    """[class, node]: what each decision adds to a group's accuracy.

    In a small group the labels are a noisy judge, so they share the say with the blend's own probabilities.
    """
    if (members * truth).sum() < _FEWEST_NODES:
        return np.zeros(members.shape)
    members = members * weights
    size = (members * truth).sum()
    observed, expected = members * truth * costs, members * probabilities * costs
    trust = size / (size + _NODES_TO_TRUST)
    return np.asarray(trust * observed / observed.sum() + (1 - trust) * expected / max(expected.sum(), 1e-9))
