"""Local homophily across things, and for numbers and sets of labels. `graph.structure` has the plain case.

Two nodes that share a thing count as neighbours. A popular thing joins millions of such pairs, so none is ever listed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenhop.graph import structure
from evenhop.graph.adjacency import entry_rows, row_blocks, row_sums
from evenhop.graph.columns import Array
from evenhop.graph.edge_view import EdgeView
from evenhop.graph.rounding import without_noise


class NeighbourMeans(NamedTuple):
    """For each node, the mean of some figure over its neighbours."""

    means: Array
    """[node], or NaN where there is nothing to average."""
    counts: Array
    """[node]: how many neighbours, and walks across things, the mean rests on."""

    @classmethod
    def of_sums(cls, sums: Array, counts: Array) -> "NeighbourMeans":
        means = np.where(counts > 0, without_noise(sums / np.maximum(counts, 1)), np.nan)
        return cls(means, counts)


def neighbour_labels(view: EdgeView, labels: Array) -> structure.NeighbourLabels:
    """Each node's counts of labelled neighbours, in which a walk node → thing → another node counts as one."""
    if view.things is None:
        return structure.neighbour_labels(view.compared_neighbours, labels)
    direct = structure.neighbour_labels(view.compared_neighbours[:, : view.nodes], labels)
    counter = _walk_counter_at_own_times(view) if view.has_own_times else _walk_counter(view)

    def walks_within(members: Array) -> Array:
        if view.counts_later_nodes or not isinstance(view.as_of, np.ndarray):
            return counter(members)
        just_before = np.where(np.isnan(view.as_of), -np.inf, np.nextafter(view.as_of.astype(float), -np.inf))
        return np.asarray(counter(members, just_before) * members)

    same = sum(walks_within(labels == label) for label in np.unique(labels[labels >= 0]))
    return structure.NeighbourLabels(direct.same + same, direct.known + walks_within(labels >= 0))


def estimated_at_own_times(
    view: EdgeView, predicted: Array, labels: Array, label_times: Array
) -> structure.NeighbourLabels:
    """As `neighbour_labels`, by what was known at each node's own time. A node's own class is the `predicted` one.

    Another node has its label once that is known, and until then its prediction, once it has been scored.
    """
    now = np.asarray(view.as_of)
    scored_at, labelled_at = np.where(predicted >= 0, now, np.nan), np.where(labels >= 0, label_times, np.nan)
    direct = view.neighbours[:, : view.nodes]
    own, other = entry_rows(direct), direct.indices
    theirs = np.select(
        [labelled_at[other] < now[own], scored_at[other] < now[own]], [labels[other], predicted[other]], -1
    )
    same, known = row_sums(direct.indptr, theirs == predicted[own]), row_sums(direct.indptr, theirs >= 0)
    if view.things is not None:
        within, replaced_at = _walk_counter_at_own_times(view), np.maximum(scored_at, labelled_at)
        for code in np.union1d(predicted[predicted >= 0], labels[labels >= 0]):
            is_predicted = predicted == code
            walks = within(labels == code, labelled_at) + within(is_predicted, scored_at)
            walks -= within(is_predicted, replaced_at)
            same, known = same + walks * is_predicted, known + walks
    return structure.NeighbourLabels(same * (predicted >= 0), known * (predicted >= 0))


def _walk_counter(view: EdgeView) -> Callable[..., Array]:
    """A function from a mask of nodes to [node]: the walks from each member, across a thing, to another member."""
    to_things = view.neighbours[:, view.nodes :]

    def within(members: Array) -> Array:
        of_members = to_things[members]
        members_of_thing = np.bincount(of_members.indices)
        walks = np.zeros(view.nodes, np.int64)
        walks[members] = row_sums(of_members.indptr, members_of_thing[of_members.indices] - 1)
        return walks

    return within


def _walk_counter_at_own_times(view: EdgeView) -> Callable[..., Array]:
    """As `_walk_counter`, where both steps must come before the time of the node that the walk starts from.

    Given [node] times `since`, a member counts only after its time, and walks start from any node.

    Times become ranks, and each thing gets its own stretch of the integers, from `start`. One sorted array then holds
    when each member arrived at each thing, and two binary searches count those that had arrived by a node's time.
    """
    assert view.times is not None and isinstance(view.as_of, np.ndarray)
    node, thing = np.sort([view.sources, view.targets], axis=0).astype(np.int64)
    by_time = np.argsort(view.times, kind="stable")
    by_time = by_time[thing[by_time] >= view.nodes]
    # From here on, arrays have one row for each pair of a node and a thing, which is the pair's earliest.
    first = by_time[np.unique(node[by_time] * view.ends + thing[by_time], return_index=True)[1]]
    moments, rank = np.unique(np.nan_to_num(view.as_of, nan=-np.inf), return_inverse=True)
    node, start = node[first], thing[first] * (len(moments) + 1)
    # A time is before a node's just where it has no more of the `moments` up to it than the node's `rank`.
    arrived, now = moments.searchsorted(view.times[first], "right"), rank[node]
    # Binary searches that come in order stay in the processor's cache.
    order = np.argsort(start + now)
    node, start, arrived, now = node[order], start[order], arrived[order], now[order]

    def within(members: Array, since: Array | None = None) -> Array:
        counts_from = arrived if since is None else np.maximum(arrived, moments.searchsorted(since, "right")[node])
        arrivals = np.sort((start + counts_from)[members[node]])
        steps = (arrived <= now) & (members[node] | (since is not None))
        so_far = arrivals.searchsorted((start + now)[steps], "right") - arrivals.searchsorted(start[steps])
        itself = (members[node] & (counts_from <= now))[steps]
        return np.bincount(node[steps], so_far - itself, view.nodes).astype(np.int64)

    return within


def mean_distance(neighbours: sparse.csr_array, values: Array) -> NeighbourMeans:
    """The mean absolute difference from the neighbours' known values. `neighbours` is [node, node or thing]."""
    nodes, known = len(values), ~np.isnan(values)
    sums, counts = _sum_over_neighbours(neighbours, known, lambda own, other: np.abs(values[own] - values[other]))
    if neighbours.shape[1] > nodes and known.any():
        distances, walks = _distances_across_things(neighbours[:, nodes:], values, known)
        sums += distances
        counts += walks
    return NeighbourMeans.of_sums(sums, counts)


def _distances_across_things(to_things: sparse.csr_array, values: Array, known: Array) -> tuple[Array, Array]:
    """For each node: the sum of its distances to the other nodes of each of its things, and how many those are."""
    node = entry_rows(to_things)
    is_known = known[node]
    node, thing = node[is_known], to_things.indices[is_known]
    order = np.lexsort((values[node], thing))
    node, thing = node[order], thing[order]
    sizes = np.bincount(thing)
    # Each thing's values now rise, from `start` to before `end`. Centring them keeps the running sums precise.
    rising, place = values[node] - np.median(values[known]), np.arange(len(node))
    end = sizes.cumsum()[thing]
    start = end - sizes[thing]
    running = np.append(0, rising.cumsum())
    below, above = running[place] - running[start], running[end] - running[place]
    # Σ |x − y| = (x · the number below − their sum) + (the sum of the rest − x · their number).
    distances = (rising * (2 * place - start - end) - below + above).clip(0)
    return np.bincount(node, distances, len(values)), np.bincount(node, sizes[thing] - 1, len(values)).astype(np.int64)


def mean_jaccard(neighbours: sparse.csr_array, members: Array, known: Array) -> NeighbourMeans:
    """The mean Jaccard similarity to the sets of the neighbouring nodes. `members` is [node, label]."""
    bits = np.packbits(members, axis=1).T

    def similarity(own: Array, other: Array) -> Array:
        both, either = np.zeros((2, len(own)), np.int32)
        for byte in bits:
            both += np.bitwise_count(byte[own] & byte[other])
            either += np.bitwise_count(byte[own] | byte[other])
        return jaccard(both, either)

    return NeighbourMeans.of_sums(*_sum_over_neighbours(neighbours, known, similarity))


def jaccard(both: Array, either: Array) -> Array:
    """The size of two sets' intersection over that of their union. Two empty sets are alike, and get 1."""
    return np.where(either > 0, both / np.maximum(either, 1), 1)


def _sum_over_neighbours(
    neighbours: sparse.csr_array, known: Array, of_pair: Callable[[Array, Array], Array]
) -> tuple[Array, Array]:
    """For each known node: the sum of `of_pair(node, neighbour)` over its known neighbours, and how many those are."""
    nodes = len(known)
    among_nodes = neighbours if neighbours.shape[1] == nodes else neighbours[:, :nodes]
    sums, counts = np.zeros(nodes), np.zeros(nodes, np.int64)
    for rows, entries in row_blocks(among_nodes.indptr):
        offsets, other = among_nodes.indptr[rows.start : rows.stop + 1], among_nodes.indices[entries]
        own = np.repeat(np.arange(rows.start, rows.stop), np.diff(offsets))
        counted = known[own] & known[other]
        sums[rows] = row_sums(offsets, np.where(counted, of_pair(own, other), 0), np.float64)
        counts[rows] = row_sums(offsets, counted)
    return sums, counts
