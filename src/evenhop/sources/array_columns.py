"""A classifier's columns as arrays. `ModelColumns` says what each method gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories, Column, Graph, Predictions
from evenhop.graph.arrays import all_of, distinct_numbers, spread
from evenhop.graph.classes import SUM_TOLERANCE, log_odds, softmax
from evenhop.graph.label_sets import require_few_labels
from evenhop.graph.predictions import against_the_rest, joint_split, nodes_to_audit, top_of_queue
from evenhop.graph.rounding import without_noise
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
from evenhop.sources.model_table import ModelTable
from evenhop.sources.values import spread_column
from evenhop.sources.vectors import lists_in, pairs_of, vectors_in


class ArrayColumns(ModelColumns[Categories]):
    def __init__(self, model: ModelTable, nodes: int) -> None:
        super().__init__(model.table, model.taken)
        self._table, self._rows, self._nodes = model.table, model.rows, nodes
        self._is_listed = spread(np.ones(len(model.rows), bool), model.rows, nodes, False)

    def vectors(self, column: int) -> list[Array] | None:
        matrix = vectors_in(self._table, column)
        return None if matrix is None else list(matrix.T)

    def pairs(self, column: int) -> dict[str, Array]:
        by_class: dict[str, Array] = {}
        for row, cell in enumerate(lists_in(self._table, column) or ()):
            for name, score in pairs_of(cell) or ():
                if str(name) not in by_class:
                    require_few_labels(len(by_class) + 1, self.where)
                    by_class[str(name)] = np.full(len(self._table), np.nan)
                by_class[str(name)][row] = score
        return by_class

    def few_categories(self, columns: Sequence[int], most: int) -> list[Categories | None]:
        return self._table.few_categories(columns, most)

    def over_nodes(self, columns: Sequence[Column]) -> list[Column]:
        return [spread_column(column, self._rows, self._nodes) for column in columns]

    def distinct(self, values: Array, labels: Sequence[float], most: int) -> Array:
        return distinct_numbers(values)

    def survey(self, scores: Sequence[Array], predicted: Categories | None) -> Survey:
        def found(is_met: Array) -> Found:
            def first() -> tuple[int, list[float]]:
                row = int(is_met[self._rows].argmax())
                return row, [float(score[self._rows[row]]) for score in scores]

            return Found(int(is_met.sum()), first)

        is_scored = _are_finite(scores)
        is_outside = ~all_of([~((score < -ROUNDING) | (score > 1 + ROUNDING)) for score in scores])
        with np.errstate(invalid="ignore"):  # Infinite scores are about to be refused.
            total = _total(scores)
            are_outside_whole = bool((scores[0][is_outside] % 1 == 0).all())
        off, tolerances = np.abs(total - 1), sum_tolerances(len(scores))
        return Survey(
            lowest=_lowest(np.array(list(map(_lowest, scores)))),
            highest=_highest(np.array(list(map(_highest, scores)))),
            worst_sum=_highest(off),
            scored=int(is_scored.sum()),
            unscored=found(~is_scored & (self._is_listed if predicted is None else predicted.codes >= 0)),
            outside=found(is_outside),
            are_outside_whole=are_outside_whole,
            have_at_most={n: all(_has_at_most(n, score[is_scored]) for score in scores) for n in tolerances if n},
            misfits={
                n: found(is_scored & (is_outside | (off > most) | (total <= 0))) for n, most in tolerances.items()
            },
        )

    def sides(self, score: Array, all_flags: Sequence[Categories]) -> list[tuple[Side, Side]]:
        return [(_side(score[flags.codes == 0]), _side(score[flags.codes == 1])) for flags in all_flags]

    def beyond(self, score: Array, flags: Categories, cuts: tuple[float, float]) -> Array:
        sides = [(score[flags.codes == code], cut) for code, cut in enumerate(cuts)]
        return np.array([[(own < cut).sum(), (own > cut).sum()] for own, cut in sides])

    def crossed(self, *columns: Categories) -> list[Array]:
        shape = [len(column.names) + 1 for column in columns]
        sizes = np.bincount(np.ravel_multi_index([column.codes[self._rows] + 1 for column in columns], shape))
        cells = np.flatnonzero(sizes)
        return [*(codes - 1 for codes in np.unravel_index(cells, shape)), sizes[cells]]

    def as_classes(self, values: Array, distinct: Array) -> Categories:
        return Categories.from_numbers(values)

    def best_scored(self, scores: Sequence[Array], classes: tuple[str, ...]) -> Categories:
        return Categories(np.where(_are_finite(scores), np.argmax(scores, axis=0), -1).astype(np.int32), classes)

    def is_on_the_cut(self, decided: Predictions) -> Categories:
        scores = decided.scores
        assert scores is not None
        if decided.threshold is None:
            is_on = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
        else:
            is_on = scores[:, decided.classes.index(decided.positive or "")] == decided.threshold
        return Categories(is_on.astype(np.int32), ("no", "yes"))

    def complement(self, score: Array) -> Array:
        return 1 - score

    def turned(self, score: Array, unless: Categories | None = None) -> Array:
        turned = without_noise(1 - score)
        return turned if unless is None else np.where(unless.codes == 1, score, turned)

    def negated(self, score: Array) -> Array:
        return -score

    def clipped(self, score: Array) -> Array:
        return score.clip(0, 1)

    def zeros(self) -> Array:
        return np.where(self._is_listed, 0.0, np.nan)

    def below_all(self, scores: Sequence[Array], by: float) -> Array:
        return np.asarray(np.min(scores, axis=0) - by)

    def as_shares(self, scores: Sequence[Array]) -> list[Array]:
        clipped = list(map(self.clipped, scores))
        total = _total(clipped)
        divisor = np.where(np.abs(total - 1) > SUM_TOLERANCE, total, 1)
        return [score / divisor for score in clipped]

    def softmax(self, logits: Sequence[Array], code: int) -> Array:
        return softmax(np.column_stack(logits))[:, code]

    def log_odds(self, logits: Sequence[Array], code: int) -> Array:
        return log_odds(np.column_stack(logits), code)

    def margin(self, decided: Predictions) -> Array:
        assert decided.scores is not None
        return np.asarray(decided.scores[:, 1] - decided.scores[:, 0])

    def predictions(self, predicted: Categories, scores: Scores | None, **fields: Any) -> Predictions:
        return Predictions(predicted, None if scores is None else np.column_stack(scores.columns), **fields)

    def against_the_rest(self, predictions: Predictions) -> Predictions:
        return against_the_rest(predictions, predictions.positive or "")

    def cut_at(self, model: Undecided, threshold: float) -> Cut:
        is_judged = (model.predictions.predicted.codes >= 0) & ~np.isnan(model.score)
        return Cut(*_decided(model, model.score >= threshold, is_judged & (model.score != threshold)))

    def cut_queue(self, model: Undecided, length: int, compared: Sequence[Predictions], graph: Graph) -> Cut:
        is_predicted, score = all_of([each.predicted.codes >= 0 for each in compared]), model.score
        audited, due = nodes_to_audit(is_predicted, joint_split(graph.split, *(each.split for each in compared)))
        is_in = top_of_queue(score, length, audited, graph.ids)
        last_score = score[audited][is_in[audited]].min()
        tied = is_in[audited[score[audited] == last_score]]
        return Cut(*_decided(model, is_in, due & is_predicted & (score != last_score)), len(tied), int(tied.sum()))


def _decided(model: Undecided, is_flagged: Array, is_checked: Array) -> tuple[Categories, int]:
    """The decisions, and how many of the checked nodes have another of their own."""
    scored, own = model.predictions, model.own_flags
    positive = scored.classes.index(scored.positive)
    codes = np.where(scored.predicted.codes >= 0, np.where(is_flagged, positive, 1 - positive), -1).astype(np.int32)
    differing = 0 if own is None else int((is_checked & (own.codes == ~is_flagged)).sum())
    return Categories(codes, scored.classes), differing


def _are_finite(scores: Sequence[Array]) -> Array:
    return all_of(list(map(np.isfinite, scores)))


def _total(scores: Sequence[Array]) -> Array:
    return sum(scores[1:], scores[0])


def _lowest(values: Array) -> float:
    return float(np.fmin.reduce(values, initial=np.nan))


def _highest(values: Array) -> float:
    return float(np.fmax.reduce(values, initial=np.nan))


def _has_at_most(decimals: int, score: Array) -> bool:
    return bool((np.abs(score - np.floor(score * 10**decimals + 0.5) / 10**decimals) <= NOISE).all())


def _side(score: Array) -> Side:
    return Side(
        len(score), int((~np.isnan(score)).sum()), _lowest(score), _highest(score), score[np.isfinite(score)].sum()
    )
