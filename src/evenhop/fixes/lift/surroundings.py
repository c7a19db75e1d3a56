"""A node's evidence from its own surroundings, as they were at a time.

`evidence` multiplies matrices of the whole graph, which all nodes must see alike. This walks two steps from each node.
It gives a scorer the same inputs for one node. It also gives the fewer inputs of a *local* lift, which is one that is
fitted where nodes have times of their own, or where edges lead to things.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evenhop.fixes.lift.evidence import NEIGHBOURS_POWER, Columns, class_names, feature_columns, label_tables, named
from evenhop.fixes.lift.features import columns_for_trees
from evenhop.fixes.lift.records import Scaling
from evenhop.fixes.links import Links, with_room
from evenhop.graph import Array, Graph
from evenhop.graph.encoding import Matrix
from evenhop.support.compiling import compiled
from evenhop.support.prefetch import prefetch

HUB = 1000
"""In a local lift, a neighbour with more neighbours than this passes nothing on. That bounds the work for a node."""
THING, NO_TURN = -2, -3
_AHEAD = 16
_UNIT = 2.0**32
"""Rarities are summed as whole numbers, so that taking an edge out again restores them exactly."""
UNKNOWN = {"times": np.nan, "labels": -1, "label_times": np.nan, "turns": THING, "chances": np.nan, "values": 0}
"""The columns that it reads, and what they hold for a thing. `times` is when a node's features and scores came.
`turns` says with which others a label is hidden. `values` are the features for trees, then any others to be summed."""


@dataclass(frozen=True, eq=False)
class Around:
    """What was found around some nodes."""

    label_tables: dict[str, Array]
    place: Columns
    features: tuple[Array, Array, Array]
    """As `feature_columns` takes them."""
    summed: Array
    """[node, column]: the further `values`, summed over the neighbours as `Evidence.summing` does."""
    classes: Array
    """[3, class, node]: the labelled neighbours, the others' expected number, and that number's variance."""
    links: Array
    """[node]: its neighbours that are nodes."""
    unscored: Array
    """[node]: those of them that have neither a label nor a score."""

    def columns(self, scaling: Scaling) -> tuple[Columns, Columns]:
        """Those of labels, and those of features."""
        of_labels = named(self.label_tables, class_names(self.classes.shape[1]))
        return of_labels | self.place, feature_columns(scaling, *self.features)

    def matrix(self) -> Array:
        """[node, input]: the same `columns`, in their order, and far sooner."""
        tables = [*self.label_tables.values(), np.array(list(self.place.values())), *(each.T for each in self.features)]
        return np.ascontiguousarray(np.concatenate(tables).T)


class Surroundings:
    def __init__(
        self, links: Links, columns: dict[str, Array], scaling: Scaling, shares: Sequence[float], *, is_local: bool
    ) -> None:
        """`columns` are those of `UNKNOWN`, each [end]. Their owner may change them, and lengthen them."""
        self.links, self.columns, self._scaling, self._is_local = links, columns, scaling, is_local
        self.usual = np.array(shares, np.float32)
        self._rarities, self._logs = np.zeros(0, np.int64), np.zeros(0, np.float32)
        self.count_rarities(np.arange(len(links.size), dtype=np.int32), 1)

    def count_rarities(self, ends: Array, sign: int) -> None:
        """Call it with -1 before these ends' edges change, and with 1 after. They must be distinct."""
        links = self.links
        if len(self._logs) < len(links.size):
            self._rarities = with_room(self._rarities, len(links.size))
            self._logs = np.log1p(np.arange(len(self._rarities)), dtype=np.float32)
        if not self._is_local:
            _count_rarities(ends, sign, links.start, links.size, links.others, self._rarities)

    def around(self, rows: Array, times: Array, hidden: Array) -> Around:
        """For each of the `rows`: what is older than its time, without the labels of the turn `hidden` from it."""
        links, known, width = self.links, self.columns, len(self._scaling.for_trees) + 1
        place = np.zeros((9, len(rows)), np.float32)
        near = np.zeros((len(rows), known["values"].shape[1]), np.float32)
        far = np.zeros((len(rows), width), np.float32)
        classes = np.zeros((6, len(self.usual), len(rows)), np.float32)
        _gather(
            rows, times, hidden, self._is_local, links.start, links.size, links.others, links.times,
            known["times"], known["labels"], known["label_times"], known["turns"], known["chances"], known["values"],
            self.usual, self._rarities, self._logs, place, near, far, classes,
        )  # fmt: skip
        log_degree, isolated, mean, square, attention, further, described, to_nodes, unscored = place
        of_place = {"log degree": log_degree, "isolated": isolated, "neighbours' log degree": mean}
        of_place["log attention"] = np.log1p(attention)
        if not self._is_local:
            of_place |= {"its spread": np.sqrt(np.maximum(square - mean**2, 0)), "log degree two steps away": further}
        share = 1 / np.maximum(described[:, None], 1)
        return Around(
            label_tables(classes[0], classes[1], classes[2], self.usual[:, None]),
            of_place,
            (known["values"][rows, :width], near[:, :width] * share, far),
            near[:, width:] * share**NEIGHBOURS_POWER,
            classes[3:],
            to_nodes,
            unscored,
        )


def columns_of(graph: Graph, **given: Array) -> dict[str, Array]:
    """The `given` columns of nodes, and their times, with a row for each thing too."""
    always, is_timed = np.full(graph.nodes, -np.inf), graph.node_times is not None
    given["times"] = np.array(graph.node_times if is_timed else always, float)
    given["label_times"] = np.array(graph.label_times if is_timed else always, float)
    ends = graph.nodes if (view := graph.every_edge) is None else view.ends
    kinds = {"labels": np.int32, "turns": np.int8, "chances": np.float32, "values": np.float32}
    return {
        name: with_room(np.asarray(column, kinds.get(name)), ends + 1, UNKNOWN.get(name, 0))
        for name, column in given.items()
    }


def times_of(times: Array) -> Array:
    """When nodes are decided. Where they have no times, all was known from the first, and all is read."""
    return np.where(times == -np.inf, np.inf, times)


class LocalEvidence:
    """What `Evidence` is for one graph: a local lift's experts are fitted on it."""

    def __init__(self, graph: Graph, features: Matrix, scaling: Scaling, shares: Sequence[float]) -> None:
        self.features, self.links, self._nodes = features, Links.of_graph(graph), graph.nodes
        nothing, chances = np.full(graph.nodes, -1), np.zeros((graph.nodes, len(shares)))
        values = columns_for_trees(features, scaling)
        self._columns = columns_of(graph, labels=nothing, turns=nothing, chances=chances, values=values)
        self._scaling = scaling
        self._surroundings = Surroundings(self.links, self._columns, scaling, shares, is_local=True)

    def columns(self, labels: Array, fold: Array, rows: Array) -> tuple[Columns, Columns]:
        """Those of labels and those of features. Each row's own `fold` is hidden from it, unless that is -1."""
        self._columns["labels"][: self._nodes], self._columns["turns"][: self._nodes] = labels, fold
        hidden = np.where(fold[rows] < 0, NO_TURN, fold[rows]).astype(np.int8)
        return self._surroundings.around(rows, times_of(self._columns["times"][rows]), hidden).columns(self._scaling)

    def summing(self, rows: Array) -> sparse.csr_array:
        times = self._columns["times"]
        near = [self.links.of(row, now) for row, now in zip(rows, times_of(times[rows]), strict=True)]
        near = [each[times[each] < now] for each, now in zip(near, times_of(times[rows]), strict=True)]
        sizes = np.array([len(each) for each in near])
        shares = np.repeat(np.maximum(sizes, 1) ** -NEIGHBOURS_POWER, sizes).astype(np.float32)
        entries = shares, np.concatenate(near), np.append(0, sizes.cumsum())
        return sparse.csr_array(entries, shape=(len(rows), self._nodes))


@compiled(nogil=True)
def _count_rarities(ends: Array, sign: int, start: Array, size: Array, others: Array, rarities: Array) -> None:
    for end in ends[: 4 * _AHEAD]:
        prefetch(others, start[end])
    for end in ends:
        rarity = sign * int(_UNIT / np.sqrt(max(size[end], 1)))
        for entry in range(start[end], start[end] + size[end]):
            rarities[others[entry]] += rarity


@compiled(nogil=True, error_model="numpy")
def _gather(
    rows: Array, nows: Array, hidden: Array, is_local: bool, start: Array, size: Array, others: Array, since: Array,
    times: Array, labels: Array, label_times: Array, turns: Array, chances: Array, values: Array, usual: Array,
    rarities: Array, logs: Array, place: Array, near: Array, far: Array, classes: Array,
) -> None:  # fmt: skip
    """Fill the last four. Sums are in single precision and in the order of the rows, as `evidence` has them."""
    width, one, is_timed = far.shape[1], np.float32(1), len(since) > 0
    onward, counts, alike = (
        np.zeros(width, np.float32),
        np.zeros(len(usual), np.float32),
        np.zeros(len(usual), np.float32),
    )
    for at in range(len(rows)):
        node, now, links, passing = rows[at], nows[at], 0, 0
        for entry in range(start[node], start[node] + min(size[node], 4 * _AHEAD)):
            prefetch(others, start[others[entry]])
        for entry in range(start[node], start[node] + size[node]):
            if is_timed and not since[entry] < now:
                continue
            other = others[entry]
            links += 1
            if times[other] < now:
                place[6, at] += 1
                for column in range(near.shape[1]):
                    near[at, column] += values[other, column]
            if labels[other] >= 0 and label_times[other] < now:
                classes[0, labels[other], at] += turns[other] != hidden[at]
                classes[3, labels[other], at] += 1
            elif turns[other] != THING:
                is_scored = times[other] < now and not np.isnan(chances[other, 0])
                place[8, at] += not is_scored
                for code in range(len(usual)):
                    chance = chances[other, code] if is_scored else usual[code]
                    classes[4, code, at] += chance
                    classes[5, code, at] += chance * (one - chance)
            place[7, at] += turns[other] != THING

            degree, described, labelled, further = 0, 0, 0, np.float32(0)
            onward[:], counts[:], alike[:] = 0, 0, 0
            fetched, end = start[other], start[other] + size[other]
            for step in range(start[other], end):
                while fetched < min(step + _AHEAD, end):  # In a large graph, each of these is a wait on memory.
                    second, fetched = others[fetched], fetched + 1
                    prefetch(values, second * values.shape[1])
                    prefetch(values, second * values.shape[1] + width - 1)
                    prefetch(labels, second)
                    prefetch(turns, second)
                    prefetch(size, second)
                if is_timed and not since[step] < now:
                    continue
                degree += 1
                second = others[step]
                if is_local and degree > HUB:
                    described, labelled = 0, 0
                    break
                if is_local and second == node:
                    continue
                if not is_local:
                    further += logs[size[second]]
                if not is_local or times[second] < now:
                    described += 1
                    for column in range(width):
                        onward[column] += values[second, column]
                label = labels[second]
                if label >= 0 and turns[second] != hidden[at] and (not is_timed or label_times[second] < now):
                    labelled += 1
                    counts[label] += 1
                    alike[label] += 1 if is_local else np.sqrt(_UNIT / rarities[second])

            per_link = one / np.float32(degree)
            place[2, at] += logs[degree]
            place[3, at] += logs[degree] * logs[degree]
            place[4, at] += per_link
            place[5, at] += further * per_link
            for code in range(len(usual) if labelled else 0):
                classes[1, code, at] += counts[code] / labelled
                classes[2, code, at] += alike[code] * np.sqrt(per_link)
            if described:
                passing += 1
                for column in range(width):
                    far[at, column] += onward[column] * (one / np.float32(described))

        place[0, at], place[1, at] = logs[links], links == 0
        for mean in (2, 3, 5):
            place[mean, at] *= one / np.float32(max(links, 1))
        for column in range(width):
            far[at, column] *= one / np.float32(max(passing, 1))
        for code in range(len(usual) if links and not is_local else 0):
            classes[2, code, at] *= np.sqrt(_UNIT / rarities[node])
