"""Columns of decisions that no option names. Passed over, they would leave the scores to speak for another model."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.classes import MAX_CLASSES
from evenhop.graph.columns import as_number, value_key
from evenhop.sources.tables.table import Table
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions

_NAMED_LIKE_DECISIONS = re.compile(
    r"(.*[_ .-])?(y_?)?(pred|hat\b|decision|decided|verdict).*|(is_?)?(flag|alert)(ged|ed)?", re.IGNORECASE
)
_NAMED_LIKE_CLASSES = ("label", "class", "output")
"""Beside a model's scores, these are its decisions unless they are the true labels."""
_MOST_COLUMNS_TO_TRY = 100
_ORDERS_TO_RULE_OUT_CHANCE = 1000
_AGREEMENT = 0.6
"""Cohen's kappa, from which a column in a model's own table is taken to come from that model."""


@dataclass(frozen=True, eq=False)
class OtherColumn:
    """A column of a few values, with a row for each of a model's outputs."""

    name: str
    values: Categories
    is_among_nodes: bool

    @property
    def is_named_like_decisions(self) -> bool:
        return bool(_NAMED_LIKE_DECISIONS.fullmatch(self.name))

    def holds_only(self, classes: Collection[str]) -> bool:
        return set(map(value_key, self.values.names)) <= set(map(value_key, classes))


def other_columns(table: Table, used: Collection[int], graph: Graph, *, among_nodes: bool) -> Iterator[OtherColumn]:
    """The columns that could be decisions. An audited attribute is none, however closely the model follows it."""
    audited = {*graph.sensitive, *graph.controls}
    unused = [column for column, name in enumerate(table.names) if column not in used and name not in audited]
    unused.sort(key=lambda column: not _NAMED_LIKE_DECISIONS.fullmatch(table.names[column]))
    columns = [column for column in unused[:_MOST_COLUMNS_TO_TRY] if not table.holds_vectors(column)]
    for column, values in zip(columns, table.few_categories(columns, MAX_CLASSES), strict=True):
        if values is not None and values.names:
            yield OtherColumn(table.names[column], values, among_nodes)


def refuse_passed_over(column: OtherColumn, where: str, rows: Array, decided: Predictions, graph: Graph) -> None:
    """Refuse a column that holds other decisions than those that the scores gave."""
    assert decided.scores is not None
    scores, by_score = decided.scores[rows], decided.predicted.codes[rows]
    score = scores[:, 1] - scores[:, 0] if len(decided.classes) == 2 else None
    holds_classes = column.holds_only((*graph.classes, *decided.classes))
    if holds_classes:
        own = decided.in_own_classes(column.values).codes
    elif score is not None and len(column.values.names) == 2 and (column.values.sizes() > 0).all():
        codes = column.values.codes  # Such as `allow` and `block`.
        rises = np.nansum(np.where(codes == 1, score, 0)) / (codes == 1).sum() > np.mean(score[~np.isnan(score)])
        own = codes if rises else np.where(codes < 0, -1, 1 - codes)
    else:
        return
    is_given = (own >= 0) & (by_score >= 0)
    # A score that was rounded onto the cut may have been decided either way.
    is_on_the_cut = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
    if decided.threshold is not None:
        is_on_the_cut = scores[:, decided.classes.index(decided.positive or "")] == decided.threshold
    differing = int((is_given & (own != by_score) & ~is_on_the_cut).sum())
    if not differing:
        return

    labels = decided.in_own_classes(graph.labels).codes[rows]
    is_labelled = is_given & (labels >= 0)
    is_the_truth = is_labelled.any() and not (is_labelled & (own != labels)).any()
    is_of_the_model = score is not None and _is_cut_from(score[is_given], own[is_given] == 1)
    if holds_classes and is_labelled.any():
        are_words = any(as_number(name) is None for name in column.values.names)
        is_of_the_model |= not column.is_among_nodes and (
            are_words
            or column.name.casefold() in _NAMED_LIKE_CLASSES
            or _kappa(own[is_given], by_score[is_given], len(decided.classes)) >= _AGREEMENT
        )
    if column.is_named_like_decisions or (is_of_the_model and not is_the_truth):
        also = "" if holds_classes else "Write them as the labels are. "
        also += "Leave out the threshold or the queue. " * decided.has_queue
        raise InputError(
            f"The column {column.name!r} of {where} seems to hold decisions, and the scores would change "
            f"{differing:,} of them. To judge those decisions, pass {ColumnOptions.prediction_column(column.name)}. "
            f"{also}To go by the scores instead, pass {ColumnOptions.prediction_column('none')}."
        )


def _is_cut_from(score: Array, is_flagged: Array) -> bool:
    """Whether a threshold gives these flags, and so few other flags have one that this is no chance."""
    rows, flagged = len(score), int(is_flagged.sum())
    log_orders = math.lgamma(rows + 1) - math.lgamma(flagged + 1) - math.lgamma(rows - flagged + 1)
    if log_orders < math.log(_ORDERS_TO_RULE_OUT_CHANCE) or score.min() == score.max():
        return False
    return bool(score[is_flagged].min() >= score[~is_flagged].max())


def _kappa(first: Array, second: Array, classes: int) -> float:
    shares = [np.bincount(each, minlength=classes) / len(each) for each in (first, second)]
    by_chance = float(shares[0] @ shares[1])
    return (float(np.mean(first == second)) - by_chance) / max(1 - by_chance, 1e-12)
