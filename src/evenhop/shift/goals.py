"""Goal distributions of local homophily, and which node should go to which bin."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from evenhop.graph import Array
from evenhop.graph.structure import MAX_BINS, emd, histogram
from evenhop.support import defaults
from evenhop.support.errors import InputError, as_list, as_whole, is_number, require_range

_RANK_LEVELS = 200


def goal_histogram(beta: Sequence[float] | None, weights: Sequence[float] | None, bins: int | None) -> Array:
    if (beta is None) == (weights is None):
        raise InputError("Give one goal: --beta A B, or --histogram with a weight for each bin.")
    if bins is not None:
        bins = as_whole("--bins", bins, 2, MAX_BINS)
    if weights is None:
        shapes = as_list("--beta", beta)
        if len(shapes) != 2 or not all(is_number(shape) and 0 < shape < 1e6 for shape in shapes):
            raise InputError(f"--beta needs two positive numbers, not {beta}.")
        return np.asarray(np.diff(betainc(*shapes, np.linspace(0, 1, (bins or defaults.BINS) + 1))))
    weights = as_list("--histogram", weights)
    require_range("The number of weights in --histogram", len(weights), 2, MAX_BINS)
    if bins not in (None, len(weights)):
        raise InputError(f"--histogram has {len(weights)} weights, and --bins is {bins}.")
    if not all(is_number(weight) and weight >= 0 for weight in weights) or not any(weights):
        raise InputError(f"--histogram needs numbers of 0 or more, and at least one above 0, not {weights}.")
    goal = np.array(weights, float)
    return np.asarray(goal / goal.sum())


def _transport(kinds: Array, goal: Array, cost: Array, order: Array) -> Array:
    """A bin for each node, by optimal transport from its kind. Within a kind, `order` fills the bins from the left."""
    import ot

    sizes = np.bincount(kinds, minlength=len(cost))
    plan = ot.emd(sizes.astype(float), goal * len(kinds), np.ascontiguousarray(cost), numItermax=10**7)
    # Rounding the running totals keeps each kind's size, and one offset for each kind keeps the bins' sizes.
    offsets = (np.arange(len(plan))[:, None] * 0.618034 + 0.5) % 0.999 + 0.0005
    totals = np.minimum(np.floor(plan.cumsum(axis=1) + offsets), sizes[:, None]).astype(np.int64)
    totals[:, -1] = sizes
    bins = np.empty(len(kinds), np.int32)
    bins[order[np.argsort(kinds[order], kind="stable")]] = np.repeat(
        np.tile(np.arange(len(goal)), len(plan)), np.diff(totals, axis=1, prepend=0).ravel()
    )
    return bins


def paper_bins(current: Array, goal: Array, random: np.random.Generator) -> Array:
    """Transport between bins at cost |i − j|, with the nodes that move drawn at random."""
    steps = np.abs(np.subtract.outer(*[np.arange(len(goal), dtype=float)] * 2))
    # Many plans cost the same. The tiny square picks the one with the shortest moves.
    return _transport(current.astype(np.int16), goal, steps + 1e-4 * steps**2, random.permutation(len(current)))


def same_label_range(known: Array, bins: Array, count: int) -> tuple[Array, Array]:
    """The fewest and the most same-label neighbours that put a node in a bin. The range may be empty."""
    return -(-bins * known // count), np.where(bins == count - 1, known, -(-(bins + 1) * known // count) - 1)


def reachable_bins(known: Array, count: int) -> Array:
    """A bit for each bin that a node's degree allows."""
    fewest, most = same_label_range(np.arange(count + 1)[:, None], np.arange(count), count)
    masks: Array = (fewest <= most) @ (1 << np.arange(count))
    return masks[np.minimum(known, count)]


def ranked_bins(homophily: Array, reachable: Array, goal: Array, random: np.random.Generator) -> Array:
    """Bins that come as near the goal as each node's reach allows, and otherwise follow its rank."""
    masks, mask_of = np.unique(reachable, return_inverse=True)
    level = np.minimum(homophily * _RANK_LEVELS + 1e-9, _RANK_LEVELS - 1).astype(np.int64)
    keys = mask_of * _RANK_LEVELS + level
    used = np.flatnonzero(np.bincount(keys))
    kinds = np.searchsorted(used, keys).astype(np.min_scalar_type(len(used)))

    bins, count = np.arange(len(goal)), len(goal)
    allowed = (masks[used // _RANK_LEVELS, None] >> bins) & 1 == 1
    moves = ((bins + 0.5) / count - (used[:, None] % _RANK_LEVELS + 0.5) / _RANK_LEVELS) ** 2
    # [kind, wanted bin, bin landed in]: missing the wanted bin costs more than any move.
    costs = np.where(allowed[:, None, :], 10 * np.abs(bins[:, None] - bins) + moves[:, None, :], np.inf)
    wanted = _transport(kinds, goal, costs.min(axis=2), random.permutation(len(kinds)))
    return np.asarray(costs.argmin(axis=2)[kinds, wanted])


def distance(bins: Array, goal: Array) -> float:
    return emd(histogram(bins, len(goal)), goal) or 0.0
