"""A classifier's columns in the database. `sources.model_columns.ModelColumns` says what each method gives."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evenhop.graph import TEST, Array
from evenhop.graph.classes import SUM_TOLERANCE
from evenhop.graph.columns import number_name
from evenhop.graph.predictions import nobody_to_audit
from evenhop.reduce.sql import scores as sql
from evenhop.reduce.sql.expressions import (
    Sql,
    clip,
    count_of,
    floor,
    greatest,
    is_finite,
    least,
    literal,
    literals,
    total,
    without_noise,
)
from evenhop.reduce.sql.graph import SqlCategories, SqlColumn, SqlGraph, SqlPredictions
from evenhop.reduce.sql.reading.models import SqlModelTable
from evenhop.reduce.sql.reading.tables import ColumnKind
from evenhop.reduce.sql.rows import POS
from evenhop.sources.model_columns import (
    NOISE,
    ROUNDING,
    Cut,
    Found,
    ModelColumns,
    Scores,
    Side,
    Survey,
    Undecided,
    sum_tolerances,
)
from evenhop.sources.tables.table import MISSING_MARKS, if_few
from evenhop.sources.values import numbers_of
from evenhop.support.errors import NeedsMemoryError

PAIRS = "scores as pairs of a class and its score"
_SPELLINGS_OF_A_VALUE = 2
"""A column with more, on average, for each category that it may have is not looked at."""


class SqlColumns(ModelColumns[SqlCategories]):
    def __init__(self, model: SqlModelTable) -> None:
        super().__init__(model.table, model.taken)
        self._model, self._table, self._nodes = model, model.table, model.graph.nodes

    def expect(self, columns: Sequence[int]) -> None:
        self._table.study(each for each in columns if self._table.kinds[each] is ColumnKind.TEXT)

    def vectors(self, column: int) -> list[Sql] | None:
        return self._table.vectors(column)

    def pairs(self, column: int) -> dict[str, Sql]:
        raise NeedsMemoryError(PAIRS)

    def few_categories(self, columns: Sequence[int], most: int) -> list[SqlCategories | None]:
        table = self._table

        def of(column: int) -> SqlCategories | None:
            if table.profile(column).about_distinct > _SPELLINGS_OF_A_VALUE * most:
                return None
            cells = table.spellings(column)
            is_numeric = table.holds_numbers(column)
            values = numbers_of(cells.values.without_values(MISSING_MARKS)) if is_numeric else cells.values.merged()
            few = None if values is None else if_few(values, most)
            return None if few is None else replace(cells, values=few)

        table.study(columns)
        return list(map(of, columns))

    def over_nodes(self, columns: Sequence[SqlColumn]) -> list[SqlColumn]:
        names = self._model.over_nodes(*(each if isinstance(each, str) else each.place for each in columns))
        self._model.working_columns = names
        return [
            name if isinstance(each, str) else replace(each, place=f"coalesce({name}, -1)")
            for name, each in zip(names, columns, strict=True)
        ]

    def distinct(self, values: Sql, labels: Sequence[float], most: int) -> Array:
        is_label, is_whole = f"{values} IN ({literals([*labels, 0.0])})", f"{values} = {floor(values)}"
        key = f"if({is_label} OR {is_whole}, {values}, NULL)"  # All other fractions are one group.
        query = self._nodes.select(
            f"{values} IS NOT NULL", v=f"min({values})", early=f"bool_or({is_label} OR NOT {is_whole})"
        )
        first = f"{query} GROUP BY {key} ORDER BY early DESC LIMIT {len(labels) + most + 2}"
        return np.sort(self._nodes.database.fetch(first)[0])

    def survey(self, scores: Sequence[Sql], predicted: SqlCategories | None) -> Survey:
        nodes, tolerances = self._nodes, sum_tolerances(len(scores))
        lowest, highest, whole, is_scored = nodes.define(
            least(scores), greatest(scores), total(scores), _are_finite(scores)
        )
        off = sql.without_nan(nodes, f"abs({whole} - 1)")
        is_outside = f"({lowest} < {literal(-ROUNDING)} OR {highest} > {literal(1 + ROUNDING)})"
        is_due = self._model.is_listed if predicted is None else f"{predicted.codes} >= 0"
        conditions = {
            "unscored": f"{is_due} AND NOT {is_scored}",
            "scored": is_scored,
            "outside": is_outside,
            "fractions outside": f"{is_outside} AND NOT ({is_finite(scores[0])} AND {scores[0]} = {floor(scores[0])})",
        }
        for n, most in tolerances.items():
            conditions[f"misfits {n}"] = f"{is_scored} AND ({is_outside} OR {off} > {literal(most)} OR {whole} <= 0)"
            if n:
                errors = [f"abs({each} - {floor(f'({each} * {10**n} + 0.5e0)')} / {10**n})" for each in scores]
                conditions[f"longer than {n}"] = f"{is_scored} AND {greatest(errors)} > {literal(NOISE)}"
        totals = nodes.totals(f"min({lowest})", f"max({highest})", f"max({off})", *map(count_of, conditions.values()))
        found = {
            name: Found(count, partial(self._first, conditions[name], scores))
            for name, count in zip(conditions, totals[3:], strict=True)
        }
        return Survey(
            lowest=totals[0],
            highest=totals[1],
            worst_sum=totals[2],
            scored=found["scored"].count,
            unscored=found["unscored"],
            outside=found["outside"],
            are_outside_whole=not found["fractions outside"].count,
            have_at_most={n: not found[f"longer than {n}"].count for n in tolerances if n},
            misfits={n: found[f"misfits {n}"] for n in tolerances},
        )

    def _first(self, condition: Sql, scores: Sequence[Sql]) -> tuple[int, list[float]]:
        nodes = self._nodes.fork()
        (row,) = self._model.joined(nodes, POS)
        first, *values = nodes.totals(f"min({row})", *(f"arg_min({each}, {row})" for each in scores), where=condition)
        return first, values

    def sides(self, score: Sql, all_flags: Sequence[SqlCategories]) -> list[tuple[Side, Side]]:
        aggregates = [
            "count(*)",
            f"count({score})",
            f"min({score})",
            f"max({score})",
            f"sum(if({is_finite(score)}, {score}, 0e0))",
        ]
        nodes = self._nodes.fork()
        sides = [f"{codes} = {code}" for codes in nodes.define(*(each.codes for each in all_flags)) for code in (0, 1)]
        totals = iter(nodes.totals(*(f"{each} FILTER (WHERE {side})" for side in sides for each in aggregates)))
        found = [Side(*(next(totals) for _ in aggregates)) for _ in sides]
        return list(zip(found[::2], found[1::2], strict=True))

    def beyond(self, score: Sql, flags: SqlCategories, cuts: tuple[float, float]) -> Array:
        conditions = (
            f"{flags.codes} = {n} AND {score} {sign} {literal(cut)}" for n, cut in enumerate(cuts) for sign in "<>"
        )
        return np.reshape(self._nodes.totals(*map(count_of, conditions)), (2, 2))

    def crossed(self, *columns: SqlCategories) -> list[Array]:
        return self._nodes.grouped([each.codes for each in columns], ["count(*)"], str(self._model.is_listed))

    def as_classes(self, values: Sql, distinct: Array) -> SqlCategories:
        return SqlCategories.of(
            self._named(self._nodes.place_among(values, distinct)), list(map(number_name, distinct))
        )

    def best_scored(self, scores: Sequence[Sql], classes: tuple[str, ...]) -> SqlCategories:
        return SqlCategories.of(
            self._named(f"if({_are_finite(scores)}, {sql.argmax(self._nodes, scores)}, -1)"), classes
        )

    def is_on_the_cut(self, decided: SqlPredictions) -> SqlCategories:
        scores = decided.scores or ()
        if decided.threshold is None:
            highest = self._named(greatest(scores))
            is_on = f"{total(f'if({each} = {highest}, 1, 0)' for each in scores)} > 1"
        else:
            is_on = f"{scores[decided.classes.index(decided.positive or '')]} = {literal(decided.threshold)}"
        return SqlCategories.of(f"if({is_on}, 1, 0)", ("no", "yes"))

    def complement(self, score: Sql) -> Sql:
        return self._named(f"1 - {score}")

    def turned(self, score: Sql, unless: SqlCategories | None = None) -> Sql:
        turned = without_noise(self.complement(score))
        return self._named(turned if unless is None else f"if({unless.codes} = 1, {score}, {turned})")

    def negated(self, score: Sql) -> Sql:
        return self._named(f"-{score}")

    def clipped(self, score: Sql) -> Sql:
        return self._named(clip(score, 0.0, 1.0))

    def zeros(self) -> Sql:
        return self._named(f"if({self._model.is_listed}, 0e0, NULL)")

    def below_all(self, scores: Sequence[Sql], by: float) -> Sql:
        return self._named(f"if({total(scores)} IS NULL, NULL, {least(scores)} - {by})")

    def as_shares(self, scores: Sequence[Sql]) -> list[Sql]:
        clipped = self._nodes.define(*(clip(each, 0.0, 1.0) for each in scores))
        whole = self._named(total(clipped))
        divisor = self._named(f"if(abs({whole} - 1) > {literal(SUM_TOLERANCE)}, nullif({whole}, 0), 1)")
        return self._nodes.define(*(f"{each} / {divisor}" for each in clipped))

    def softmax(self, logits: Sequence[Sql], code: int) -> Sql:
        return sql.probabilities(self._nodes, logits, are_probabilities=False)[code]

    def log_odds(self, logits: Sequence[Sql], code: int) -> Sql:
        return sql.log_odds(self._nodes, logits, code)

    def margin(self, decided: SqlPredictions) -> Sql:
        first, second = decided.scores or ()
        return self._named(f"{second} - {first}")

    def predictions(self, predicted: SqlCategories, scores: Scores | None, **fields: Any) -> SqlPredictions:
        if scores is None:
            return SqlPredictions(predicted, **fields)
        return SqlPredictions(predicted, scores.columns, scores.are_probabilities, **fields)

    def against_the_rest(self, predictions: SqlPredictions) -> SqlPredictions:
        return sql.against_the_rest(self._nodes, predictions, predictions.positive or "")

    def cut_at(self, model: Undecided, threshold: float) -> Cut:
        is_judged = f"{model.predictions.predicted.codes} >= 0"
        return Cut(*self._decided(model, f"{model.score} >= {literal(threshold)}", is_judged, threshold))

    def cut_queue(self, model: Undecided, length: int, compared: Sequence[SqlPredictions], graph: SqlGraph) -> Cut:
        split = sql.joint_split(graph.split, *(each.split for each in compared))
        is_due = "TRUE" if split is None else f"{split} = {TEST}"
        is_audited = self._named(" AND ".join([is_due, *(f"{each.predicted.codes} >= 0" for each in compared)]))
        if not (audited := self._nodes.totals(count_of(is_audited))[0]):
            raise nobody_to_audit(has_split=split is not None)
        queue = sql.cut_queue(self._nodes, model.score, length, is_audited, graph.ids, audited)
        return Cut(*self._decided(model, queue.is_in, is_audited, queue.last_score), queue.tied, queue.places)

    def _decided(self, model: Undecided, is_flagged: Sql, is_judged: Sql, cut: float) -> tuple[SqlCategories, int]:
        scored, own = model.predictions, model.own_flags
        positive = scored.classes.index(scored.positive)
        codes = self._named(f"if({scored.predicted.codes} < 0, -1, if({is_flagged}, {positive}, {1 - positive}))")
        if own is None:
            return SqlCategories.of(codes, scored.classes), 0
        differs = f"{is_judged} AND {model.score} <> {literal(cut)} AND {own.codes} = if({is_flagged}, 0, 1)"
        return SqlCategories.of(codes, scored.classes), self._nodes.totals(count_of(differs))[0]

    def _named(self, expression: Sql) -> Sql:
        return self._nodes.define(expression)[0]


def _are_finite(scores: Sequence[Sql]) -> Sql:
    return f"({' AND '.join(map(is_finite, scores))})"
