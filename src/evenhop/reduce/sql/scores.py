"""The SQL twins of `graph.classes` and `graph.predictions`.

Scores are a column for each class. They are written out many times, so they should be names. The columns that come
back are over `rows`, and last until it is stored.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenhop.graph import NO_SPLIT, TEST
from evenhop.graph.predictions import Queue, one_against_the_rest, require_queue_fits
from evenhop.reduce.sql.expressions import Sql, count_of, greatest, least, literal, total, without_noise
from evenhop.reduce.sql.graph import SqlPredictions
from evenhop.reduce.sql.ordering import ManyValues
from evenhop.reduce.sql.rows import POS, Rows


def probabilities(rows: Rows, scores: Sequence[Sql], are_probabilities: bool) -> list[Sql]:
    if are_probabilities:
        return list(scores)
    _, weights, whole = _weights(rows, scores)
    return rows.define(*(f"{each} / {whole}" for each in weights))


def log_softmax(rows: Rows, logits: Sequence[Sql]) -> list[Sql]:
    largest, _, whole = _weights(rows, logits)
    return rows.define(*(f"{each} - {largest} - ln({whole})" for each in logits))


def log_odds(rows: Rows, logits: Sequence[Sql], code: int) -> Sql:
    largest, _, whole = _weights(rows, [*logits[:code], *logits[code + 1 :]])
    (odds,) = rows.define(f"{logits[code]} - ({largest} + ln({whole}))")
    return rows.define(without_noise(without_nan(rows, odds)))[0]


def _weights(rows: Rows, logits: Sequence[Sql]) -> tuple[Sql, list[Sql], Sql]:
    """The largest logit, `exp` of each less that, and their sum."""
    (largest,) = rows.define(greatest(logits))
    weights = rows.define(*(f"exp({each} - {largest})" for each in logits))
    return largest, weights, without_nan(rows, *rows.define(total(weights)))


def without_nan(rows: Rows, values: Sql) -> Sql:
    return rows.define(f"if(isnan({values}), NULL, {values})")[0]


def argmax(rows: Rows, scores: Sequence[Sql]) -> Sql:
    """The first class with the highest score, or -1 without scores."""
    (highest,) = rows.define(greatest(scores))
    cases = " ".join(f"WHEN {each} = {highest} THEN {code}" for code, each in enumerate(scores))
    return f"(CASE {cases} ELSE -1 END)"


def against_the_rest(rows: Rows, predictions: SqlPredictions, positive: str) -> SqlPredictions:
    code, scores = predictions.classes.index(positive), predictions.scores
    if scores is not None and predictions.are_probabilities:
        scores = rows.define(f"1 - {scores[code]}", scores[code])
    elif scores is not None:
        odds = log_odds(rows, scores, code)
        scores = rows.define(f"-{odds} / 2", f"{odds} / 2")
    predicted = predictions.predicted.changed(partial(one_against_the_rest, positive=positive))
    return replace(predictions, predicted=predicted, scores=scores, positive=positive, against_the_rest=True)


def joint_split(*splits: Sql | None) -> Sql | None:
    given = [split for split in splits if split is not None]
    if len(given) < 2:
        return given[0] if given else None
    return f"if({greatest(given)} < 0, {NO_SPLIT}, {least([f'if({each} < 0, {TEST}, {each})' for each in given])})"


def cut_queue(rows: Rows, score: Sql, length: int, audited: Sql, ids: Sql, count: int) -> Queue:
    """As `top_of_queue`. `audited` is a condition that `count` nodes meet, and each of those has a score."""
    require_queue_fits(length, count)
    last_score = float(ManyValues(rows, score, audited).at(np.array([count - length])).values[0])
    is_above, is_tied = f"{score} > {literal(last_score)}", f"{score} = {literal(last_score)}"
    above, tied, all_tied = rows.totals(
        *map(count_of, (f"{audited} AND {is_above}", f"{audited} AND {is_tied}", is_tied))
    )
    if all_tied > length - above:
        in_order = rows.database.numbered(f"({rows.select(f'{audited} AND {is_tied}', id=ids)})", order="id")
        (last_id,) = Rows(rows.database, in_order, is_numbered=True).totals(
            "max(id)", where=f"{POS} < {length - above}"
        )
        is_tied += f" AND {ids} <= {literal(last_id)}"
    return Queue(f"coalesce({is_above} OR {is_tied}, FALSE)", last_score, tied, length - above)
