"""A graph and a model's answers in a database, as an audit asks for them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from evenhop.graph.label_sets import DIVIDER
from evenhop.measures.cells import LEAST_PROBABILITY
from evenhop.measures.means import Mean
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.audited import Audited
from evenhop.reduce.held import (
    ADDS_UP,
    COMPLEMENTARY,
    AnyAnswers,
    AnyPredictions,
    HeldGraph,
    HeldModel,
    Items,
    OneScore,
    Structure,
    split_key,
)
from evenhop.reduce.reducer import Drawn, Key, Named, Reducer
from evenhop.reduce.sql import tasks
from evenhop.reduce.sql.auc import SqlRanker
from evenhop.reduce.sql.cells import sides_of
from evenhop.reduce.sql.decisions import SqlDecisions
from evenhop.reduce.sql.expressions import Sql, count_of, greatest, literal, scrambled
from evenhop.reduce.sql.graph import SqlAnswers, SqlCategories, SqlGraph, SqlPredictions, SqlRankings, SqlSets
from evenhop.reduce.sql.listing import Text
from evenhop.reduce.sql.probes import SqlProbes
from evenhop.reduce.sql.reducer import SqlReducer, named
from evenhop.reduce.sql.rows import Rows
from evenhop.reduce.sql.structure import Neighbours, SqlStructure, structure_of
from evenhop.reduce.sql.sums import SqlSummer
from evenhop.reduce.sums import Summer
from evenhop.support.options.tasks import form_of


class DatabaseGraph(HeldGraph[Sql]):
    def __init__(self, graph: SqlGraph, settings: AuditSettings) -> None:
        super().__init__(graph, settings)
        self.graph, edges, target = graph, graph.edges, graph.target
        # A monitor's structure depends on which labels came in time, so it waits for `as_it_was`.
        waits = graph.timing is not None and edges is not None and edges.counts_later_nodes
        self._structure = SqlStructure(Neighbours(*["NULL"] * 6)) if waits else structure_of(graph, settings)
        self.notes = (*self.notes, *self._structure.notes)
        self.nodes, self.count = SqlReducer(graph.nodes), graph.count
        self.ids = Text(graph.ids) if graph.has_text_ids else graph.ids
        self.edges, self.things = self._structure.edges, None if edges is None else edges.things
        self.is_one_graph = self._structure.links is None or self._structure.links.is_one_graph
        self.attribute_names, self.has_features = graph.attribute_names, graph.has_features
        self.is_dated = edges is not None and edges.is_dated
        self.edge_types = None if edges is None or edges.kinds is None else edges.kinds.names
        self.labels, self.split = named(graph.labels), split_key(graph.split)
        self.is_labelled = f"({graph.labels.codes} >= 0)" if target is None else _has_value(target)
        self.sample_weights, self.timing = graph.sample_weights, graph.timing
        self.attributes = {
            name: named(column) if isinstance(column, SqlCategories) else column
            for name, column in graph.attributes.items()
        }

    def structure(self, kind: str | None = None) -> Structure[Sql]:
        own = self._structure.whole if kind is None else self._structure.by_kind[kind]
        if form_of(self.task) == "number":
            return Structure(
                own.audited_degree, f"if({own.known} >= {self.settings.min_known}, {own.homophily}, NULL)", None
            )
        return Structure(own.audited_degree, f"if({own.homophily_bin} >= 0, {own.homophily}, NULL)", own.homophily_bin)

    @property
    def neighbours(self) -> Sql:
        return self._structure.whole.degree

    @property
    def alike_neighbours(self) -> tuple[Sql, Sql]:
        return self._structure.whole.same, self._structure.whole.known

    @property
    def strength(self) -> Sql | None:
        return self._structure.strength

    @property
    def tenure(self) -> Sql | None:
        return self._structure.tenure

    def model(self, answers: AnyAnswers) -> "DatabaseModel":
        if isinstance(answers, SqlPredictions):
            answers = SqlAnswers(answers, split=answers.split)
        assert isinstance(answers, SqlAnswers)
        return DatabaseModel(self, answers)

    def by_formulas(self, given: AnyPredictions, positive: int | None) -> SqlDecisions:
        assert isinstance(given, SqlPredictions)
        return SqlDecisions(self.graph.nodes, self.graph.ids, given, positive)

    def counting(self, hops: int, direction: str) -> "DatabaseGraph":
        is_the_same = (hops, direction) == (self.settings.hops, self.settings.degree)
        return self if is_the_same else DatabaseGraph(self.graph, AuditSettings(hops=hops, degree=direction))

    def as_it_was(self, is_in_time: Sql, stand_in: int) -> "DatabaseGraph":
        graph, target = self.graph, self.graph.target
        if isinstance(target, SqlSets):
            known, *members = graph.nodes.keep(
                *(f"({each} AND {is_in_time})" for each in (target.known, *target.members))
            )
            target = SqlSets(members, known, target.names)
        elif target is not None:
            (target,) = graph.nodes.keep(f"if({is_in_time}, {target}, NULL)")
        labels = SqlCategories.of(f"if({is_in_time}, {graph.labels.codes}, {stand_in})", graph.classes).kept(
            graph.nodes
        )
        edges = graph.edges and replace(graph.edges, counts_later_nodes=False)
        return DatabaseGraph(replace(graph, labels=labels, target=target, edges=edges), self.settings)

    def estimated_bins(self, kind: str | None, bins: int, predicted: Named[Sql], known: Key[Sql]) -> Key[Sql]:
        guessed = SqlCategories.of(f"if({known.codes} < 0, {predicted.codes}, {known.codes})", predicted.names)
        graph = DatabaseGraph(replace(self.graph, labels=guessed), AuditSettings(bins=bins, min_known=1))
        return Key(cast(Sql, graph.structure(kind).homophily_bin), bins)

    def coin(self, salt: int) -> Key[Sql]:
        (token,) = self.graph.nodes.keep(f"xor({scrambled(self.graph.ranks)}, {salt})")
        return Key(f"({scrambled(token)} >> 31)", 2)

    def draw_probes(self, is_audited: Sql, divisions: Sequence[Sql], random: np.random.Generator) -> Drawn[Sql]:
        return SqlProbes(self.graph, self._structure, is_audited, divisions, random)

    def ranker(
        self, scores: Sequence[Sql], audited: Audited[Sql], probes: Drawn[Sql] | None, weights: Sql | None
    ) -> SqlRanker:
        label = audited.labels.codes
        is_counted, is_positive = f"{audited.is_audited} AND {label} >= 0", f"{label} = {audited.positive}"
        return SqlRanker(self.graph.nodes, audited.nodes, scores, is_counted, is_positive, sides_of(probes), weights)

    def twins(self, is_audited: Sql, is_training: Sql) -> int | None:
        if (signature := self._structure.signature) is None:
            return None
        nodes, label = self.graph.nodes, self.labels.codes
        alike = nodes.select(
            f"{self.neighbours} > 0 AND {label} >= 0 AND ({is_audited} OR {is_training})",
            signature=signature, label=label, audited=count_of(is_audited), training=count_of(is_training),
        )  # fmt: skip
        twins = Rows(nodes.database, f"({alike} GROUP BY 1, 2)")
        return int(twins.totals("CAST(coalesce(sum(audited), 0) AS BIGINT)", where="training > 0")[0])


def _has_value(column: Sql | SqlSets) -> Sql:
    return column.known if isinstance(column, SqlSets) else f"({column} IS NOT NULL)"


class DatabaseModel(HeldModel[Sql]):
    def __init__(self, graph: DatabaseGraph, answers: SqlAnswers) -> None:
        super().__init__(graph, answers)
        self._rows, self._truth, self._answers, given = (
            graph.graph.nodes,
            graph.graph.target,
            answers,
            answers.predicted,
        )
        self.decisions: SqlPredictions | None = None
        self.own_split = split_key(answers.split)
        if isinstance(given, SqlPredictions):
            self.decisions, self.predicted = given, named(given.predicted)
            self.has_answer = f"({self.predicted.codes} >= 0)"
        elif isinstance(given, SqlRankings):
            self.has_answer, self.is_due = given.has_list, f"({given.wanted} > 0)"
        else:
            self.has_answer = f"({' OR '.join(map(_has_value, [given] if given else answers.columns.values()))})"

    @property
    def scores(self) -> Sequence[Sql]:
        return (self.decisions and self.decisions.scores) or []

    def one_score(self, positive: int, are_probabilities: bool) -> OneScore[Sql]:
        assert self.decisions is not None
        own, other = self.scores[positive], self.scores[1 - positive]
        furthest, others = self._rows.totals(f"max(abs({own} + {other} - 1))", count_of(f"{other} <> 0"))
        if len(self.decisions.score_columns) == 1 or (are_probabilities and furthest < COMPLEMENTARY):
            return OneScore("own", own)
        if are_probabilities:
            return OneScore("share", f"({own} / nullif({own} + {other}, 0))")
        return OneScore("difference", f"({own} - {other})", is_softmax=bool(others))

    def positive_score(self, column: int, is_audited: Sql) -> Sql:
        own, other = self.scores[column], self.scores[1 - column]
        (uneven,) = self._rows.totals(count_of(f"abs({own} + {other} - 1) > {literal(ADDS_UP)}"), where=is_audited)
        return f"({own} - {other})" if uneven else own

    def top_score(self) -> Sql:
        return greatest(self.scores)

    def margin(self, column: int, where: Sql) -> tuple[Reducer[Sql], Sql]:
        assert self.decisions is not None
        rows, scores = self._rows.fork(), self.scores
        pair = [scores[column], greatest([*scores[:column], *scores[column + 1 :]])]
        if self.decisions.are_probabilities:
            pair = [f"ln(greatest({each}, {literal(LEAST_PROBABILITY)}))" for each in pair]
        return SqlReducer(rows), rows.define(" - ".join(pair))[0]

    def summers(self, is_audited: Sql) -> list[Summer[Sql]]:
        rows, given, truth = self._rows, self._answers.predicted, self._truth
        own: list[Summer[Sql]] = []
        if isinstance(given, SqlRankings):
            own += tasks.of_lists(rows, given, is_audited)
        elif isinstance(given, SqlSets):
            own += tasks.of_sets(rows, truth if isinstance(truth, SqlSets) else tasks.NO_SETS, given, is_audited)
        elif isinstance(given, Sql):
            own += tasks.of_numbers(rows, truth if isinstance(truth, Sql) else tasks.NO_NUMBER, given, is_audited)
        return own + [
            SqlSummer(Mean(name, name, needs_label=False), rows, each, is_audited)
            for name, each in self._answers.columns.items()
        ]

    def items(self, is_audited: Sql, weights: Sql | None = None) -> Items[Sql] | None:
        given = self._answers.predicted
        return tasks.items_of(self._rows, given, is_audited, weights) if isinstance(given, SqlRankings) else None

    def constant(self, is_audited: Sql, weights: Sql | None) -> float | None:
        if self.kind is None or self._truth is None:
            return None
        if isinstance(self._truth, SqlSets):
            return tasks.f1_of_the_commonest(self._rows, self._truth, is_audited, weights)
        return tasks.error_of_the_median(self._rows, self._truth, is_audited, weights)

    def listed_values(self) -> dict[str, Named[Sql] | Sql]:
        def spelt(sets: SqlSets) -> Text:
            members = self.graph.nodes.spelt(dict(zip(sets.names, sets.members, strict=True)), DIVIDER)
            return Text(f"if({sets.known}, coalesce({members}, {literal(DIVIDER)}), NULL)")

        values = {"label": self._truth, "prediction": self._answers.predicted}
        return {
            name: spelt(each) if isinstance(each, SqlSets) else each
            for name, each in values.items()
            if isinstance(each, SqlSets | Sql)
        }
