"""What a scorer knows of the graph, which grows, and a node's groups by it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from evenhop.fixes.groups import RuleAxis
from evenhop.fixes.lift.experts import training_turn
from evenhop.fixes.lift.surroundings import THING, UNKNOWN, Surroundings, columns_of
from evenhop.fixes.links import Links, oriented, with_room
from evenhop.fixes.stage import Stage
from evenhop.graph import TRAIN, Array, Graph, Predictions
from evenhop.graph.adjacency import entry_rows
from evenhop.graph.columns import value_key
from evenhop.graph.edge_view import SECONDS_IN_A_DAY, EdgeView
from evenhop.graph.rounding import without_noise
from evenhop.measures.axes import STRENGTH, TENURE, is_homophily, kind_of
from evenhop.measures.settings import AuditSettings
from evenhop.reduce import hold

_BLANK = UNKNOWN | {"scores": np.nan, "reference": np.nan, "predicted": -1}
New = list[tuple[str, bool]]
"""Ends that are not known yet: each one's id, and whether it is a thing."""
Edge = tuple[int, int, float, str | None, float]
"""The rows of its source and target, its time, its type as a `value_key`, and its weight."""


class _Counted(NamedTuple):
    """Which edges some `Links` hold."""

    kind: str | None = None
    direction: str = "both"
    column: str | None = None
    """`strength` or `tenure`, where they need the edges' weights or times."""


class Known:
    """Nodes and things have rows in one order of arrival. Each of the `columns` is [row], and has rows to spare."""

    surroundings: Surroundings | None = None
    """A lift's, which must hear of each change to the edges."""

    def __init__(self, axes: Sequence[RuleAxis], stage: Stage, model: Predictions, *, has_lift: bool) -> None:
        graph, view = stage.graph, stage.graph.every_edge
        self.axes, self.is_timed, self.nodes = axes, graph.node_times is not None, graph.nodes
        self.given = {axis.name: axis.attribute or "degree" for axis in axes if axis.attribute or not graph.has_edges}
        """The column that each axis reads, unless it goes by the edges."""
        self._counted = {axis.name: _counted_by(axis) for axis in axes if axis.name not in self.given}
        needed = {*self._counted.values(), *([_Counted()] if has_lift else [])}
        self.links = {counted: _links_of(graph, counted) for counted in needed}

        things = None if view is None else view.things
        self.ids = [*map(str, graph.ids.tolist()), *map(str, () if things is None else things)]
        self.rows = dict(zip(self.ids, range(graph.nodes), strict=False))
        self.things = None if things is None else {str(name): row for row, name in enumerate(things, graph.nodes)}
        self.latest = -np.inf if view is None or view.times is None else float(view.times.max(initial=-np.inf))
        self.latest = view.as_of if view is not None and isinstance(view.as_of, float) else self.latest

        held, is_trained = hold(graph, AuditSettings()), np.zeros(graph.nodes, bool) | (graph.split == TRAIN)
        self.has_split = graph.split is not None
        predicted = held.model(model).predicted
        groups = {axis.name: axis.key(held, predicted).codes for axis in axes if axis.name in self.given}
        assert model.scores is not None
        self.columns = columns_of(
            graph, scores=model.scores, predicted=model.predicted.codes, labels=stage.readable_labels,
            turns=np.full(graph.nodes, -1), is_trained=is_trained, is_described=np.ones(graph.nodes, bool), **groups,
        )  # fmt: skip
        self.columns["predicted"][graph.nodes :] = -1

    @property
    def neighbours(self) -> Links:
        """Of any kind, in any direction."""
        return self.links[_Counted()]

    def add(self, new: New, row: int, values: Mapping[str, Any], edges: Sequence[Edge]) -> None:
        """Add the `new` ends, put `values` in a row, and add the edges."""
        self._write(new, row, values, edges)
        for name, is_thing in new:
            (self.things if is_thing and self.things is not None else self.rows)[name] = len(self.ids)
            self.ids.append(name)
            self.nodes += not is_thing

    @contextmanager
    def supposing(self, new: New, row: int, values: Mapping[str, Any], edges: Sequence[Edge]) -> Iterator[None]:
        """As `add`, for a while. Each edge must have a new end."""
        first, latest = len(self.ids), self.latest
        before = {} if new else {name: self.columns[name][row].copy() for name in values}
        touched = self._write(new, row, values, edges)
        try:
            yield
        finally:
            self.latest = latest
            for name, value in before.items():
                self.columns[name][row] = value
            self._recount(touched, -1)
            for links in self.links.values():
                links.forget(first, touched)
            self._recount(touched, 1)

    def _write(self, new: New, row: int, values: Mapping[str, Any], edges: Sequence[Edge]) -> Array:
        """The ends whose edges it changed."""
        first, last, columns = len(self.ids), len(self.ids) + len(new), self.columns
        if new:
            for name, column in columns.items():
                if len(column) < last:
                    column = columns[name] = with_room(column, last)
                column[first:last] = _BLANK.get(name, 0)
            for links in self.links.values():
                links.reserve(last)
            if not new[0][1]:  # Only the first can be a node.
                columns["turns"][first] = training_turn(self.nodes)
                columns["times"][first] = np.nan if self.is_timed else -np.inf
        for name, value in values.items():
            columns[name][row] = value
        if not edges:
            return np.empty(0, np.int32)
        sources, targets, times, kinds, weights = zip(*edges, strict=True)
        ends, numbers = np.array([sources, targets]), np.array([times, weights])
        self.latest, touched = max(self.latest, *times), np.array(list({*sources, *targets}), np.int32)
        self._recount(touched, -1)
        for counted, links in self.links.items():
            own, others, rows = oriented(ends[0], ends[1], counted.direction)
            counts = slice(None) if counted.kind is None else np.array(kinds)[rows] == counted.kind
            links.add(own[counts], others[counts], *numbers.take(rows[counts], axis=1))
        self._recount(touched, 1)
        return touched

    def _recount(self, ends: Array, sign: int) -> None:
        if self.surroundings is not None:
            self.surroundings.count_rarities(ends, sign)

    def time_of(self, row: int) -> float:
        return float(self.columns["times"][row]) if self.is_timed else np.inf

    def group(self, row: int, now: float) -> int:
        """As `group_codes`, but -1 for all others."""
        code = 0
        for axis in self.axes:
            is_given = axis.name in self.given
            own = int(self.columns[axis.name][row]) if is_given else axis.group_of(self._figure(axis, row, now))
            if own < 0:
                return -1
            code = code * len(axis.grouping.names) + own
        return code

    def _figure(self, axis: RuleAxis, row: int, now: float) -> float:
        links = self.links[self._counted[axis.name]]
        entries = links.entries(row, now)
        if np.isnan(now):
            return np.nan
        if axis.name == TENURE:
            since = (now if now < np.inf else self.latest) - links.times[entries].min() if len(entries) else np.nan
            return float(since / (SECONDS_IN_A_DAY if axis.in_days else 1))
        if axis.name == STRENGTH:
            return float(without_noise(links.weights[entries].sum()))
        if is_homophily(axis.name):
            guesses = self._guesses(self._across_things(links, row, now), now)
            own = self.columns["predicted"][row] if self.is_timed else self._guesses(np.array([row]), now)[0]
            return float((guesses == own).sum() / (guesses >= 0).sum()) if (guesses >= 0).any() else np.nan
        if axis.hops == 1:
            return len(entries)
        ends, walks = links.others[entries], np.ones(len(entries))
        for _ in range(axis.hops - 2):
            onward = np.concatenate([ends[:0], *(links.of(end, now) for end in ends)])
            walks = np.repeat(walks, links.size[ends])
            ends, place = np.unique(onward, return_inverse=True)
            walks = np.bincount(place, walks).astype(float)
        return float(walks @ links.size[ends])

    def _across_things(self, links: Links, row: int, now: float) -> Array:
        """Its neighbours that are nodes, and the other nodes of each of its things."""
        near = links.of(row, now)
        is_thing = self.columns["turns"][near] == THING
        found = np.concatenate([near[~is_thing], *(links.of(thing, now) for thing in near[is_thing])])
        return np.asarray(found[(found != row) & (self.columns["turns"][found] != THING)])

    def _guesses(self, rows: Array, now: float) -> Array:
        """As `estimated_bins`: a training label, or else a prediction, or else -1."""
        known = self.columns
        has_label = known["is_trained"][rows] & (known["labels"][rows] >= 0) & (known["label_times"][rows] < now)
        return np.where(
            has_label, known["labels"][rows], np.where(known["times"][rows] < now, known["predicted"][rows], -1)
        )

    def unscored_around(self, row: int, now: float, *, by_lift: bool) -> Array:
        """The nodes whose scores the rule would read for this one, and that have none."""
        known, found = self.columns, []
        for axis in self.axes:
            if is_homophily(axis.name):
                near = self._across_things(self.links[self._counted[axis.name]], row, now)
                found.append(near[self._guesses(near, now) < 0])
        if by_lift:
            near = self.neighbours.of(row, now)
            has_label = (known["labels"][near] >= 0) & (known["label_times"][near] < now)
            has_score = (known["predicted"][near] >= 0) & (known["times"][near] < now)
            found.append(near[~(has_label | has_score) & (known["turns"][near] != THING)])
        return np.unique(np.concatenate(found)) if found else np.empty(0, int)


def _counted_by(axis: RuleAxis) -> _Counted:
    kind = kind_of(axis.name)
    return _Counted(kind and value_key(kind), axis.direction, axis.name if axis.name in (STRENGTH, TENURE) else None)


def _links_of(graph: Graph, counted: _Counted) -> Links:
    if counted == _Counted():
        return Links.of_graph(graph)
    if (view := graph.every_edge) is None:
        sources, targets = (ends[graph.outgoing] for ends in (entry_rows(graph.links), graph.links.indices))
        view = EdgeView(nodes=graph.nodes, sources=sources, targets=targets)
    if counted.kind is not None and view.kinds is not None:
        view = view.where(view.kinds.recoded([counted.kind]).codes == 0)
    return Links.of_view(view, counted.direction, weighed=counted.column == STRENGTH)
