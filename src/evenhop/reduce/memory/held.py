"""A `Graph` and a model's answers, as an audit asks for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.answers import Answers, Rankings, labelled_nodes
from evenhop.graph.arrays import all_of, spread
from evenhop.graph.homophily import estimated_at_own_times
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.structure import bins_of_shares
from evenhop.measures.cells import LEAST_PROBABILITY
from evenhop.measures.means import Mean, Scored
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.audited import Audited, select_classified
from evenhop.reduce.axes import make_axes
from evenhop.reduce.hashing import draws, scrambled
from evenhop.reduce.held import (
    ADDS_UP,
    COMPLEMENTARY,
    AnyAnswers,
    HeldGraph,
    HeldModel,
    Items,
    OneScore,
    Structure,
    split_key,
)
from evenhop.reduce.memory.metrics import Arguments, Metric, UsersMetrics
from evenhop.reduce.memory.probes import Probes, sides_at
from evenhop.reduce.memory.ranking import MemoryRanker
from evenhop.reduce.memory.reducer import MemoryReducer, named
from evenhop.reduce.memory.sums import MemorySummer
from evenhop.reduce.memory.twins import twins_in_training
from evenhop.reduce.reducer import Drawn, Key, Named, Reducer
from evenhop.reduce.sums import Summer
from evenhop.reduce.weighing import Weighing, weigh
from evenhop.support.errors import InputError
from evenhop.support.options.tasks import form_of


class MemoryGraph(HeldGraph[Array]):
    def __init__(self, graph: Graph, settings: AuditSettings) -> None:
        super().__init__(graph, settings)
        self.in_memory = self.graph = graph
        view, self.attribute_names = graph.view, list(graph.attributes)
        self.nodes, self.ids, self.count = MemoryReducer(graph.nodes), graph.ids, graph.nodes
        self.edges = graph.edges if graph.has_edges else None
        self.things = None if view is None or view.things is None else len(view.things)
        self.is_one_graph, self.is_dated = view is None or view.is_one_graph, view is not None and view.is_dated
        self.edge_types = None if view is None or view.kinds is None else view.kinds.names
        self.labels, self.is_labelled, self.split = named(graph.labels), labelled_nodes(graph), split_key(graph.split)
        self.sample_weights, self.timing = graph.sample_weights, graph.timing
        columns = {name.casefold() for name in graph.feature_columns} - {"degree", "homophily"}
        self.has_features = graph.features is not None or bool(columns)
        self.attributes = {
            name: named(column) if isinstance(column, Categories) else column
            for name, column in graph.attributes.items()
        }
        self._structures: dict[str | None, Structure[Array]] = {}

    def structure(self, kind: str | None = None) -> Structure[Array]:
        if kind not in self._structures:
            self._structures[kind] = Structure(self.degree(kind), *_homophily_and_bins(self._of(kind), self.settings))
        return self._structures[kind]

    def _of(self, kind: str | None) -> Graph:
        view = self.graph.view
        return self.graph if kind is None or view is None else replace(self.graph, view=view.by_kind[kind])

    def degree(self, kind: str | None = None) -> Array:
        if kind in self._structures:
            return self._structures[kind].degree
        if kind is None or self.graph.view is None:
            return self.graph.degree(self.settings.hops, self.settings.degree)
        return self.graph.view.by_kind[kind].degree(direction=self.settings.degree)

    def counting(self, hops: int, direction: str) -> "MemoryGraph":
        return MemoryGraph(self.graph, AuditSettings(hops=hops, degree=direction))

    def as_it_was(self, is_in_time: Array, stand_in: int) -> "MemoryGraph":
        graph, target = self.graph, self.graph.target
        if isinstance(target, LabelSets):
            target = LabelSets(target.members & is_in_time[:, None], target.known & is_in_time, target.names)
        elif target is not None:
            target = np.where(is_in_time, target, np.nan)
        labels = Categories(np.where(is_in_time, graph.labels.codes, stand_in), graph.labels.names)
        view = graph.view and graph.view.without_later_nodes()
        return MemoryGraph(replace(graph, labels=labels, target=target, view=view), self.settings)

    def estimated_bins(self, kind: str | None, bins: int, predicted: Named[Array], known: Key[Array]) -> Key[Array]:
        graph = self._of(kind)
        if graph.view is not None and graph.view.has_own_times:
            counts = estimated_at_own_times(graph.view, predicted.codes, known.codes, np.asarray(graph.label_times))
        else:
            guessed = np.where((known.codes >= 0) & graph.labels_in_time, known.codes, predicted.codes)
            counts = replace(graph, labels=Categories(guessed, predicted.names)).neighbour_labels
        return Key(counts.bins(bins), bins)

    @cached_property
    def neighbours(self) -> Array:
        return self.graph.degree()

    @property
    def alike_neighbours(self) -> tuple[Array, Array]:
        return self.graph.neighbour_labels.same, self.graph.neighbour_labels.known

    @cached_property
    def strength(self) -> Array | None:
        view = self.graph.view
        return None if view is None or view.weights is None else view.strength(self.settings.degree)

    @property
    def tenure(self) -> Array | None:
        view = self.graph.view
        return None if view is None or view.times is None else view.tenure()

    def model(self, answers: AnyAnswers) -> "MemoryModel":
        if isinstance(answers, Predictions):
            answers = Answers(answers, split=answers.split)
        assert isinstance(answers, Answers)
        return MemoryModel(self, answers)

    def coin(self, salt: int) -> Key[Array]:
        return Key(draws(scrambled(self.graph.id_ranks), salt) >> 31, 2)

    def draw_probes(self, is_audited: Array, divisions: Sequence[Array], random: np.random.Generator) -> Probes:
        return Probes(self.graph, np.flatnonzero(is_audited), divisions, random)

    def ranker(
        self, scores: Sequence[Array], audited: Audited[Array], probes: Drawn[Array] | None, weights: Array | None
    ) -> MemoryRanker:
        rows = np.flatnonzero(audited.is_audited & (audited.labels.codes >= 0))
        is_positive, of_rows = audited.labels.codes[rows] == audited.positive, [score[rows] for score in scores]
        return MemoryRanker(
            rows, of_rows, is_positive, sides_at(probes, rows), None if weights is None else weights[rows]
        )

    def twins(self, is_audited: Array, is_training: Array) -> int | None:
        return twins_in_training(self.graph, is_audited, is_training)


def _homophily_and_bins(graph: Graph, settings: AuditSettings) -> tuple[Array, Array | None]:
    if graph.target is None:
        codes = graph.homophily_bins(settings.bins, settings.min_known)
        return np.where(codes >= 0, graph.local_homophily(), np.nan), codes
    values, known = graph.target_homophily
    values = np.where(known >= settings.min_known, values, np.nan)
    return values, None if form_of(graph.task) == "number" else bins_of_shares(values, settings.bins)


def groups_on_axes(graph: Graph, is_audited: Array, settings: AuditSettings) -> dict[str, Categories]:
    """By axis, the group of every node."""
    held = MemoryGraph(graph, settings)
    return {
        name: Categories(axis.defined(held.nodes).codes, axis.groups)
        for name, axis in make_axes(held, is_audited).items()
    }


def weighing_among(graph: Graph, given: Predictions, is_counted: Array, settings: AuditSettings) -> Weighing[Array]:
    """What the labelled ones of some nodes stand for among them. Each of those nodes must have a decision."""
    held = MemoryGraph(graph, settings)
    audited = select_classified(held.model(given), None, given.positive)
    counted = replace(audited, is_audited=is_counted, nodes=int(is_counted.sum()))
    return weigh([counted], partial(make_axes, held, is_counted))


class MemoryModel(HeldModel[Array]):
    def __init__(self, graph: MemoryGraph, answers: Answers) -> None:
        super().__init__(graph, answers)
        self._graph, self._answers, given = graph.graph, answers, answers.predicted
        self.decisions: Predictions | None = given if isinstance(given, Predictions) else None
        self.own_split = split_key(answers.split)
        if self.decisions is not None:
            self.predicted, self.has_answer = named(self.decisions.predicted), self.decisions.predicted.codes >= 0
        elif self.kind is not None:
            self.has_answer, self.is_due = self.kind.has_answer(given), self.kind.due and self.kind.due(given)
        else:
            self.has_answer = ~all_of([np.isnan(column) for column in answers.columns.values()])

    @property
    def _scores(self) -> Array:
        assert self.decisions is not None and self.decisions.scores is not None
        return self.decisions.scores

    @property
    def scores(self) -> Sequence[Array]:
        return [] if self.decisions is None or self.decisions.scores is None else list(self._scores.T)

    def one_score(self, positive: int, are_probabilities: bool) -> OneScore[Array]:
        assert self.decisions is not None
        own, other = self._scores[:, positive], self._scores[:, 1 - positive]
        is_complementary = are_probabilities and np.nanmax(np.abs(own + other - 1)) < COMPLEMENTARY
        if len(self.decisions.score_columns) == 1 or is_complementary:
            return OneScore("own", own)
        if are_probabilities:
            return OneScore("share", own / (own + other))
        return OneScore("difference", own - other, is_softmax=bool(np.nan_to_num(other).any()))

    def positive_score(self, column: int, is_audited: Array) -> Array:
        own, other = self._scores[:, column], self._scores[:, 1 - column]
        # Of two probabilities, the difference would round very small ones into ties.
        return own if (np.abs(own + other - 1)[is_audited] <= ADDS_UP).all() else own - other

    def top_score(self) -> Array:
        return np.asarray(self._scores.max(axis=1))

    def margin(self, column: int, where: Array) -> tuple[Reducer[Array], Array]:
        rows = np.flatnonzero(where)
        scores = self._scores[rows]
        pair = np.array([scores[:, column], np.delete(scores, column, axis=1).max(axis=1)])
        own, other = (
            np.log(pair.clip(LEAST_PROBABILITY)) if self.decisions and self.decisions.are_probabilities else pair
        )
        return self.graph.nodes, spread(own - other, rows, len(where), np.nan)

    def summers(self, is_audited: Array) -> list[Summer[Array]]:
        rows = np.flatnonzero(is_audited)
        scored = list(self.kind.score(self._graph.target, self._answers.predicted, rows)) if self.kind else []
        for name, column in self._answers.columns.items():
            known = np.flatnonzero(~np.isnan(column[rows]))
            scored.append(Scored(Mean(name, name, needs_label=False), known, column[rows[known]]))
        return [MemorySummer(replace(each, rows=rows[each.rows]), len(is_audited)) for each in scored]

    def items(self, is_audited: Array, weights: Array | None = None) -> Items[Array] | None:
        rankings, rows = self._answers.predicted, np.flatnonzero(is_audited)
        if not isinstance(rankings, Rankings) or self.kind is None or self.kind.score_items is None:
            return None
        total, (times_shown, _, wanted) = len(rankings.item_degree), rankings.by_item(rows)
        scored = self.kind.score_items(rankings, rows, None if weights is None else weights[rows])
        summers = [MemorySummer(each, total) for each in scored]
        shown = int(np.count_nonzero(times_shown))
        return Items(MemoryReducer(total), rankings.item_degree, wanted > 0, summers, rankings.k, total, shown)

    def constant(self, is_audited: Array, weights: Array | None) -> float | None:
        if self.kind is None or (truth := self._graph.target) is None:
            return None
        rows = is_audited if weights is None else weights > 0
        return self.kind.constant(truth[rows], None if weights is None else weights[rows])

    def listed_values(self) -> dict[str, Named[Array] | Array]:
        values = {"label": self._graph.target, "prediction": self._answers.predicted}
        return {
            name: named(each.spelt()) if isinstance(each, LabelSets) else each
            for name, each in values.items()
            if isinstance(each, LabelSets | np.ndarray)
        }

    def users_metrics(
        self, functions: Mapping[str, Metric], is_audited: Array, weights: Array | None, random: np.random.Generator
    ) -> UsersMetrics:
        if self.decisions is not None:
            audited = select_classified(self, self.split, self.decisions.positive)
            arguments = Arguments.of_classes(audited.classes, audited.labels.codes, audited.predicted.codes)
        elif self.kind is not None and self.kind.as_arguments is not None:
            arguments = Arguments(*self.kind.as_arguments(self._graph.target, self._answers.predicted))
        else:
            raise InputError("`metrics` need a label and a prediction for each node: a class, a number or a set.")
        has_both = arguments.has_both & (is_audited if weights is None else weights > 0)
        return UsersMetrics(functions, replace(arguments, has_both=has_both, weights=weights), random)
