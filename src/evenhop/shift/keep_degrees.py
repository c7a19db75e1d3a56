"""Rewiring in which every node keeps its degree: plan, swap, and plan again around the nodes that are stuck."""

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.graph.adjacency import entry_rows
from evenhop.graph.structure import NeighbourLabels, neighbour_labels
from evenhop.shift.goals import distance, ranked_bins, reachable_bins, same_label_range
from evenhop.shift.partners import make_pool
from evenhop.shift.swaps import ALL_FOUR_GAIN, NET_GAIN, NODE, NONE_LOSES, Wiring, sweep

_ROUNDS, _SWEEPS, _PATIENCE = 8, 12, 16
NEAR_ENOUGH = 0.001


def rewire_keeping_degrees(
    adjacency: sparse.csr_array, labels: Array, goal: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """`adjacency` holds only edges between labelled nodes. Returns the new edges."""
    wiring, count = _wiring(adjacency, labels), len(goal)
    nodes = wiring.nodes
    active = np.flatnonzero(nodes["degree"])
    known = nodes["degree"][active].astype(np.int64)
    reachable = reachable_bins(known, count)

    def current_bins() -> Array:
        return NeighbourLabels(nodes["same"][active].astype(np.int64), known).bins(count)

    nearest, best, idle = distance(current_bins(), goal), wiring.neighbours.copy(), 0
    for round_number in range(_ROUNDS):
        wanted = ranked_bins(nodes["same"][active] / known, reachable, goal, random)
        if nearest - distance(wanted, goal) < NEAR_ENOUGH or idle == 2:
            break
        nodes["fewest"][active], nodes["most"][active] = same_label_range(known, wanted, count)
        # Thrifty swaps get a round to themselves, and the plan a chance to work around what they cannot do.
        for level in (ALL_FOUR_GAIN, NONE_LOSES, NET_GAIN)[: 3 if round_number else 2]:
            _swap_until_quiet(wiring, labels, level, random)
        reached = current_bins().astype(np.int64)
        left = distance(reached, goal)
        idle = idle + 1 if round_number and left > nearest - NEAR_ENOUGH / 2 else 0
        if left < nearest:
            nearest, best = left, wiring.neighbours.copy()
        if round_number:
            up_to_here, from_here = (2 << reached) - 1, -1 << reached
            reachable &= np.select([wanted > reached, wanted < reached], [up_to_here, from_here], -1)
            reachable |= 1 << reached
    rows = entry_rows(adjacency)
    return rows[rows < best], best[rows < best]


def _wiring(adjacency: sparse.csr_array, labels: Array) -> Wiring:
    nodes = np.zeros(len(labels), NODE)
    nodes["label"], nodes["start"], nodes["degree"] = labels, adjacency.indptr[:-1], np.diff(adjacency.indptr)
    nodes["same"] = nodes["original"] = neighbour_labels(adjacency, labels).same
    positions = np.arange(adjacency.nnz, dtype=adjacency.indices.dtype)
    numbered = sparse.csr_array((positions, adjacency.indices, adjacency.indptr), shape=adjacency.shape)
    return Wiring(nodes, adjacency.indices.astype(np.int32), numbered.T.tocsr().data)


def _swap_until_quiet(wiring: Wiring, labels: Array, level: int, random: np.random.Generator) -> None:
    nodes = wiring.nodes
    for _ in range(_SWEEPS):
        same, fewest, most = (nodes[name].copy() for name in ("same", "fewest", "most"))
        shortfall = np.maximum(fewest - same, same - most).clip(min=0)
        if level == ALL_FOUR_GAIN:
            up, down = same < fewest, same > most
        elif level == NONE_LOSES:
            up, down = same < most, same > fewest
        else:
            up = down = nodes["degree"] > 0
        # Where other-label ends are scarce, they should go to the nodes that need the fewest.
        order = np.flatnonzero(shortfall)
        order = order[np.argsort(np.log2(shortfall[order]).astype(np.int8), kind="stable")]
        swaps = sweep(
            wiring, order, make_pool(up, labels, random), make_pool(down, labels, random), level, _PATIENCE, random
        )
        if swaps <= 0.005 * shortfall.sum():
            return
