"""Goal distributions of local homophily, and which node should go to which bin."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from evenhop.graph import Array
from evenhop.graph.structure import emd, histogram
from evenhop.support.errors import InputError, as_list, is_number, require_range
from evenhop.support.options import GroupingOptions, RewiringOptions
from evenhop.support.options.auditing import MAX_BINS

_RANK_LEVELS = 200
"""Homophily is rounded to this many levels, so that the transport problem stays small for any number of nodes."""
_GOLDEN_RATIO = 0.618034
"""Its multiples, modulo 1, spread evenly."""
_COST_OF_A_MISSED_BIN = 10
"""More than that of any move, which is at most 1."""


def goal_histogram(beta: Sequence[float] | None, weights: Sequence[float] | None, bins: int | None) -> Array:
    """The share of the nodes that is wanted in each bin: by a Beta distribution, or in proportion to `weights`."""
    if (beta is None) == (weights is None):
        raise InputError(
            f"Give one goal: {RewiringOptions.beta} with two shapes, or {RewiringOptions.histogram} with a weight for "
            "each bin."
        )
    bins = RewiringOptions.bins.checked(bins)
    if weights is None:
        shapes = as_list(RewiringOptions.beta, beta)
        if len(shapes) != 2 or not all(is_number(shape) and 0 < shape < 1e6 for shape in shapes):
            raise InputError(f"{RewiringOptions.beta} needs two positive numbers, not {beta}.")
        bin_edges = np.linspace(0, 1, (bins or GroupingOptions.bins.default) + 1)
        return np.asarray(np.diff(betainc(*shapes, bin_edges)))
    weights = as_list(RewiringOptions.histogram, weights)
    require_range(f"The number of weights in {RewiringOptions.histogram}", len(weights), 2, MAX_BINS)
    if bins not in (None, len(weights)):
        raise InputError(
            f"{RewiringOptions.histogram} has {len(weights)} weights, and {RewiringOptions.bins} is {bins}."
        )
    if not all(is_number(weight) and weight >= 0 for weight in weights) or not any(weights):
        raise InputError(
            f"{RewiringOptions.histogram} needs numbers of 0 or more, and at least one above 0, not {weights}."
        )
    goal = np.array(weights, float)
    return np.asarray(goal / goal.sum())


def _transport(kinds: Array, goal: Array, cost: Array, order: Array) -> Array:
    """A bin for each node, by optimal transport from the kinds of node to the goal, at `cost[kind, bin]`.

    Nodes of one kind are interchangeable. They are taken in `order`, and fill their kind's bins from the lowest.
    """
    import ot

    sizes = np.bincount(kinds, minlength=len(cost))
    plan = ot.emd(sizes.astype(float), goal * len(kinds), np.ascontiguousarray(cost), numItermax=10**7)
    nodes_moved = _in_whole_nodes(plan, sizes)
    by_kind = order[np.argsort(kinds[order], kind="stable")]
    bins = np.empty(len(kinds), np.int32)
    bins[by_kind] = np.repeat(np.tile(np.arange(len(goal)), len(plan)), nodes_moved.ravel())
    return bins


def _in_whole_nodes(plan: Array, sizes: Array) -> Array:
    """Round `plan[kind, bin]`, so that each kind keeps its size and each bin nearly does."""
    # Rounding the running totals keeps a kind's size. Each kind rounds up at another point, so a bin's errors cancel.
    offsets = (np.arange(len(plan))[:, None] * _GOLDEN_RATIO + 0.5) % 0.999 + 0.0005
    totals = np.minimum(np.floor(plan.cumsum(axis=1) + offsets), sizes[:, None]).astype(np.int64)
    totals[:, -1] = sizes
    return np.asarray(np.diff(totals, axis=1, prepend=0))


def paper_bins(current: Array, goal: Array, random: np.random.Generator) -> Array:
    """As in Loveland and Koutra: transport from bin i to bin j costs |i − j|, and who moves is drawn at random."""
    bins = np.arange(len(goal), dtype=float)
    steps = np.abs(bins[:, None] - bins)
    # Many plans cost the same. The tiny square picks the one with the shortest moves.
    return _transport(current.astype(np.int16), goal, steps + 1e-4 * steps**2, random.permutation(len(current)))


def same_label_range(known: Array, bins: Array, count: int) -> tuple[Array, Array]:
    """The fewest and the most same-label neighbours, of `known` labelled ones, that put a node in its bin.

    There are `count` bins. The range is empty where the node's degree does not allow the bin.
    """
    fewest = _divided_up(bins * known, count)
    fewest_for_next_bin = _divided_up((bins + 1) * known, count)
    return fewest, np.where(bins == count - 1, known, fewest_for_next_bin - 1)


def _divided_up(numbers: Array, divisor: int) -> Array:
    """The ceiling of the quotient, in integers."""
    return -(-numbers // divisor)


def reachable_bins(known: Array, count: int) -> Array:
    """For each node, a mask with bit b set if it can be in bin b with `known` labelled neighbours."""
    # With `count` neighbours a node can be in any bin, so the masks of the degrees up to that serve for all.
    fewest, most = same_label_range(np.arange(count + 1)[:, None], np.arange(count), count)
    mask_of_degree: Array = (fewest <= most) @ (1 << np.arange(count))
    return mask_of_degree[np.minimum(known, count)]


def ranked_bins(homophily: Array, reachable: Array, goal: Array, random: np.random.Generator) -> Array:
    """Bins that come as near the goal as the `reachable` masks allow, and otherwise keep the nodes' order."""
    # A kind of node is a mask with a level of homophily.
    masks, mask_of_node = np.unique(reachable, return_inverse=True)
    level_of_node = np.minimum(homophily * _RANK_LEVELS + 1e-9, _RANK_LEVELS - 1).astype(np.int64)
    keys = mask_of_node * _RANK_LEVELS + level_of_node
    used_keys = np.flatnonzero(np.bincount(keys))
    kinds = np.searchsorted(used_keys, keys).astype(np.min_scalar_type(len(used_keys)))
    mask_of_kind, level_of_kind = np.divmod(used_keys, _RANK_LEVELS)

    bins = np.arange(len(goal))
    is_reachable = (masks[mask_of_kind, None] >> bins) & 1 == 1
    # A squared distance keeps the order of the nodes.
    moves = ((bins + 0.5) / len(goal) - (level_of_kind[:, None] + 0.5) / _RANK_LEVELS) ** 2
    misses = _COST_OF_A_MISSED_BIN * np.abs(bins[:, None] - bins)
    # [kind, wanted bin, bin landed in]: a node that cannot reach the wanted bin lands in the nearest that it can.
    costs = np.where(is_reachable[:, None, :], misses + moves[:, None, :], np.inf)
    wanted = _transport(kinds, goal, costs.min(axis=2), random.permutation(len(kinds)))
    return np.asarray(costs.argmin(axis=2)[kinds, wanted])


def distance(bins: Array, goal: Array) -> float:
    """The earth mover's distance from the histogram of the nodes' `bins` to the goal."""
    return emd(histogram(bins, len(goal)), goal) or 0.0
