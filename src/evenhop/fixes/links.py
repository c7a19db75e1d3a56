"""Each node's neighbours, in a form that takes more edges without being built again."""

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.edge_view import EdgeView
from evenhop.support.compiling import compiled

_NONE = np.empty(0)


def with_room(array: Array, rows: int, fill: float = 0) -> Array:
    """The array, or a longer copy if it has fewer than so many `rows`."""
    if len(array) >= rows:
        return array
    longer = np.full((rows + rows // 16 + 64, *array.shape[1:]), fill, array.dtype)
    longer[: len(array)] = array
    return longer


class Links:
    """Each end's neighbours, in the order of their rows. They are `size[end]` entries from `start[end]` on.

    A neighbour has one entry, with the time of the first edge to it. With `weights`, each edge row has its own.
    `times` and `weights` are empty where there are none.
    """

    def __init__(self, sizes: Array, others: Array, times: Array | None = None, weights: Array | None = None) -> None:
        # A spare entry for each end takes a new node that is only decided, so that nothing has to move for it.
        self.size, self._room = sizes.astype(np.int32), sizes.astype(np.int32) + 1
        self.start = np.cumsum(self._room, dtype=np.int64) - self._room
        self._used, spare = len(others) + len(sizes), np.cumsum(sizes)
        self.others: Array = np.insert(others.astype(np.int32, copy=False), spare, 0)
        self.times, self.weights = (_NONE if each is None else np.insert(each, spare, 0) for each in (times, weights))

    @classmethod
    def of_graph(cls, graph: Graph) -> "Links":
        """Whatever the edges' kinds and directions."""
        if (view := graph.every_edge) is not None and view.has_own_times:
            return cls.of_view(view, "both")
        return cls(np.diff(graph.links.indptr), graph.links.indices)

    @classmethod
    def of_view(cls, view: EdgeView, direction: str, *, weighed: bool = False) -> "Links":
        """Each array is let go as soon as it can be, since each has two entries for an edge."""
        own, others, rows = oriented(view.sources, view.targets, direction)
        sizes, order = np.bincount(own, minlength=view.ends), np.argsort(own.astype(np.int64) * view.ends + others)
        own, others, rows = own[order], others[order], rows[order]
        del order
        times = None if view.times is None else view.times[rows].astype(float, copy=False)
        if weighed:
            assert view.weights is not None
            return cls(sizes, others, times, view.weights[rows].astype(float, copy=False))
        is_first = np.ones(len(own), bool)
        is_first[1:] = (own[1:] != own[:-1]) | (others[1:] != others[:-1])
        repeats = np.flatnonzero(~is_first)
        sizes -= np.bincount(own[repeats], minlength=view.ends)
        del own, rows
        if times is not None:
            repeated, times = times[repeats], times[is_first]
            np.minimum.at(times, repeats - np.arange(len(repeats)) - 1, repeated)
        return cls(sizes, others[is_first], times)

    def entries(self, end: int, now: float) -> Array:
        """The places of an end's entries that are older than `now`."""
        first = self.start[end]
        last = first + self.size[end]
        return first + np.flatnonzero(self.times[first:last] < now) if len(self.times) else np.arange(first, last)

    def of(self, end: int, now: float) -> Array:
        return np.asarray(self.others[self.entries(end, now)])

    def reserve(self, ends: int) -> None:
        if len(self.size) < ends:
            self.start, self.size, self._room = (with_room(each, ends) for each in (self.start, self.size, self._room))

    def add(self, own: Array, others: Array, times: Array, weights: Array) -> None:
        """Enter each of `others` among the neighbours of the end beside it in `own`."""
        done, own, others = 0, own.astype(np.int64), others.astype(np.int64)
        while done < len(own):
            pool = self.others, self.times, self.weights
            ends = self.start, self.size, self._room
            done, self._used = _insert(done, self._used, own, others, times, weights, *ends, *pool)
            if done < len(own):
                needed = self._used + 2 * int(self.size[own[done]]) + 4
                self.others, self.times, self.weights = (
                    with_room(each, needed) if len(each) else each for each in pool
                )

    def forget(self, first: int, touched: Array) -> None:
        """Take out the ends from `first` on, which are the last. They are among `touched`, as are their neighbours."""
        _forget(first, touched, self.start, self.size, self.others)


def oriented(sources: Array, targets: Array, direction: str) -> tuple[Array, Array, Array]:
    """The own end, the other end and the edge row of each entry that some edges make. A self-loop makes none."""
    rows = np.flatnonzero(sources != targets).astype(np.int32)
    if direction == "both":
        ends = sources[rows], targets[rows]
        return np.concatenate(ends), np.concatenate(ends[::-1]), np.concatenate([rows, rows])
    return (sources[rows], targets[rows], rows) if direction == "out" else (targets[rows], sources[rows], rows)


@compiled(nogil=True)
def _insert(
    done: int, used: int, own: Array, new: Array, new_times: Array, new_weights: Array,
    start: Array, size: Array, room: Array, others: Array, times: Array, weights: Array,
) -> tuple[int, int]:  # fmt: skip
    """How many entries are done, and how much of the pool is used. It stops where the pool is full."""
    for entry in range(done, len(own)):
        end = own[entry]
        first, count, place = start[end], size[end], int(size[end])
        while place and others[first + place - 1] > new[entry]:
            place -= 1
        if place and others[first + place - 1] == new[entry] and not len(weights):
            if len(times):
                times[first + place - 1] = min(times[first + place - 1], new_times[entry])
            continue
        if count == room[end]:
            wider = count + count // 2 + 4
            if used + wider > len(others):
                return entry, used
            start[end], room[end], used = used, wider, used + wider
        _put(others, first, count, start[end], place, new[entry])
        _put(times, first, count, start[end], place, new_times[entry])
        _put(weights, first, count, start[end], place, new_weights[entry])
        size[end] += 1
    return len(own), used


@compiled()
def _put(pool: Array, first: int, count: int, moved_to: int, place: int, value: float) -> None:
    """Move an end's entries, with the `value` let in at its `place` among them."""
    if len(pool):
        for at in range(count - 1, place - 1 if moved_to == first else -1, -1):
            pool[moved_to + at + (at >= place)] = pool[first + at]
        pool[moved_to + place] = value


@compiled(nogil=True)
def _forget(first: int, touched: Array, start: Array, size: Array, others: Array) -> None:
    for end in touched:
        while size[end] and (end >= first or others[start[end] + size[end] - 1] >= first):
            size[end] -= 1
