"""Exchanging edge ends, compiled: v–a and w–b become v–w and a–b, so every degree is kept."""

from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.shift.partners import Pool, pool_member, pool_size
from evenhop.support.compiling import compiled
from evenhop.support.prefetch import prefetch

ALL_FOUR_GAIN, NONE_LOSES, NET_GAIN = 0, 1, 2
"""How good a swap must be. The first two change four counts with two edges, which is the least possible."""

NODE = np.dtype(
    [(name, np.int32) for name in ("label", "same", "fewest", "most", "original", "degree")] + [("start", np.int64)]
)
"""One record for each node, so that a visit costs one cache line."""

_ENTRIES_TRIED = 24
_WORTH_AN_EDGE = 0.7
"""The share of a node's gain that must be left once the other three's losses are counted."""


class Wiring(NamedTuple):
    nodes: Array
    neighbours: Array
    """Rows as in a CSR matrix, in no order."""
    twins: Array
    """For each entry, where the same edge is stored at its other end."""


@compiled(inline="always")
def _shortfall(node: Array, change: int) -> int:
    same = node["same"] + change
    return int(max(node["fewest"] - same, same - node["most"], 0))


@compiled(inline="always")
def _gain(node: Array, change: int) -> float:
    """How much nearer its bin the node's homophily would be."""
    return float((_shortfall(node, 0) - _shortfall(node, change)) / node["degree"])


@compiled(inline="always")
def _accepts(node: Array, change: int, level: int) -> bool:
    if level == NET_GAIN:
        return True
    before, after = _shortfall(node, 0), _shortfall(node, change)
    if level == ALL_FOUR_GAIN or after != before:
        return after < before
    return bool(change != 0 and change * (node["same"] - node["original"]) >= 0)


@compiled(inline="always")
def _linked(wiring: Wiring, u: int, v: int) -> bool:
    if wiring.nodes[u]["degree"] > wiring.nodes[v]["degree"]:
        u, v = v, u
    row = wiring.neighbours[wiring.nodes[u]["start"] : wiring.nodes[u]["start"] + wiring.nodes[u]["degree"]]
    found = 0
    for place in range(len(row)):
        found += row[place] == v
    return found > 0


@compiled(inline="always")
def _partner_entry(wiring: Wiring, v: int, a: int, w: int, way: int, level: int, offset: int) -> int:
    """An entry w–b that is worth exchanging with v–a, or -1."""
    nodes = wiring.nodes
    of_a, of_w, of_v = nodes[a], nodes[w], _gain(nodes[v], way)
    prefetch(wiring.neighbours, of_a["start"])
    prefetch(wiring.twins, of_w["start"] + offset)
    for turn in range(min(of_w["degree"], _ENTRIES_TRIED)):
        place = offset + turn
        prefetch(nodes, wiring.neighbours[of_w["start"] + place - of_w["degree"] * (place >= of_w["degree"])])
    for turn in range(min(of_w["degree"], _ENTRIES_TRIED)):
        entry = of_w["start"] + (offset + turn) % of_w["degree"]
        b = wiring.neighbours[entry]
        of_b = nodes[b]
        was, will = int(of_b["label"] == of_w["label"]), int(of_b["label"] == of_a["label"])
        at_w, at_a, at_b = int(way > 0) - was, will - int(way < 0), will - was
        if (
            b != a
            and _accepts(of_w, at_w, level)
            and _accepts(of_a, at_a, level)
            and _accepts(of_b, at_b, level)
            and of_v + _gain(of_w, at_w) + _gain(of_a, at_a) + _gain(of_b, at_b) >= _WORTH_AN_EDGE * of_v
            and not _linked(wiring, a, b)
        ):
            return int(entry)
    return -1


@compiled(inline="always")
def _exchange(wiring: Wiring, at_v: int, at_w: int) -> None:
    nodes, neighbours, twins = wiring
    at_a, at_b = twins[at_v], twins[at_w]
    v, a, w, b = neighbours[at_a], neighbours[at_v], neighbours[at_b], neighbours[at_w]
    for entry, node, old, new, twin in (
        (np.int64(at_v), v, a, w, np.int64(at_w)),
        (np.int64(at_w), w, b, v, np.int64(at_v)),
        (np.int64(at_a), a, v, b, np.int64(at_b)),
        (np.int64(at_b), b, w, a, np.int64(at_a)),
    ):
        label = nodes[node]["label"]
        nodes[node]["same"] += int(nodes[new]["label"] == label) - int(nodes[old]["label"] == label)
        neighbours[entry], twins[entry] = new, twin


@compiled()
def sweep(
    wiring: Wiring, order: Array, up: Pool, down: Pool, level: int, patience: int, random: np.random.Generator
) -> int:
    """Swap at each node until it arrives, or `patience` partners in a row are no use. Returns the swaps made."""
    nodes, swaps = wiring.nodes, 0
    # The pools are shuffled and gone through in turn, so the next partners are known in time to prefetch them.
    turns = np.zeros((2, len(up.starts)), np.int64)
    for v in order:
        own = nodes[v]
        way = 1 if own["same"] < own["fewest"] else -1
        pool = up if way > 0 else down
        size, offset = pool_size(pool, own["label"], way > 0), int(random.random() * own["degree"])
        misses = passed = 0
        for entry in range(own["start"], own["start"] + min(own["degree"], _ENTRIES_TRIED)):
            prefetch(nodes, wiring.neighbours[entry])
        while size and misses < patience and passed < own["degree"] and _shortfall(own, 0):
            offset = offset + 1 if offset + 1 < own["degree"] else 0
            a = wiring.neighbours[own["start"] + offset]
            if (nodes[a]["label"] == own["label"]) == (way > 0) or not _accepts(nodes[a], way, level):
                passed += 1
                continue
            turn = turns[int(way > 0), own["label"]] = turns[int(way > 0), own["label"]] + 1
            prefetch(nodes, pool_member(pool, own["label"], way > 0, (turn + 4) % size))
            prefetch(wiring.neighbours, nodes[pool_member(pool, own["label"], way > 0, (turn + 2) % size)]["start"])
            w = pool_member(pool, own["label"], way > 0, turn % size)
            passed, misses = 0, misses + 1
            if w == v or not _accepts(nodes[w], way, level):
                continue
            entry = _partner_entry(wiring, v, a, w, way, level, int(random.random() * nodes[w]["degree"]))
            if entry >= 0 and not _linked(wiring, v, w):
                _exchange(wiring, own["start"] + offset, entry)
                misses, swaps = 0, swaps + 1
    return swaps
