"""Columns of decisions that no option names. Passed over, they would leave the scores to speak for another model."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.graph.classes import MAX_CLASSES
from evenhop.graph.columns import as_number, value_key
from evenhop.graph.predictions import in_own_classes
from evenhop.sources.model_columns import AnyGraph, AnyPredictions, Classes, ModelColumns, Side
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
    """A column of a few values in a model's table."""

    name: str
    values: Classes
    is_among_nodes: bool

    @property
    def is_named_like_decisions(self) -> bool:
        return bool(_NAMED_LIKE_DECISIONS.fullmatch(self.name))

    def holds_only(self, classes: Collection[str]) -> bool:
        return set(map(value_key, self.values.names)) <= set(map(value_key, classes))


def other_columns(
    model: ModelColumns[Any], used: Collection[int], graph: AnyGraph, *, among_nodes: bool
) -> Iterator[OtherColumn]:
    """The columns that could be decisions. An audited attribute is none, however closely the model follows it."""
    table, audited = model.table, {*graph.sensitive, *graph.controls}
    unused = [column for column, name in enumerate(table.names) if column not in used and name not in audited]
    unused.sort(key=lambda column: not _NAMED_LIKE_DECISIONS.fullmatch(table.names[column]))
    columns = [column for column in unused[:_MOST_COLUMNS_TO_TRY] if not table.holds_vectors(column)]
    for column, values in zip(columns, model.few_categories(columns, MAX_CLASSES), strict=True):
        if values is not None and values.names:
            yield OtherColumn(table.names[column], values, among_nodes)


def refuse_passed_over(
    others: Sequence[OtherColumn], columns: ModelColumns[Any], decided: AnyPredictions, graph: AnyGraph
) -> None:
    """Refuse a column that holds other decisions than those that the scores gave, which cover all of its rows."""
    classes, is_of_two = (*graph.classes, *decided.classes), len(decided.classes) == 2
    in_classes = {each: in_own_classes(decided, each.values) for each in others if each.holds_only(classes)}
    tried = [each for each in others if each in in_classes or (is_of_two and len(each.values.names) == 2)]
    if not tried:
        return
    values = [in_classes.get(each, each.values) for each in tried]
    sides = columns.sides(columns.margin(decided), [*values, decided.predicted]) if is_of_two else []
    for place, (column, own) in enumerate(zip(tried, values, strict=True)):
        holds_classes, is_cut = column in in_classes, False
        if is_of_two:
            low, high = sides[place]
            if not holds_classes and not (low.nodes and high.nodes):
                continue
            # Two other words, such as `allow` and `block`, stand for the classes in the order of their scores.
            if not holds_classes and not high.mean > (sides[-1][0] | sides[-1][1]).mean:
                low, high, own = high, low, own.recoded(own.names[::-1])
            is_cut = _is_cut_between(low, high)
        if column.is_named_like_decisions or is_cut or (holds_classes and not column.is_among_nodes):
            labels = in_own_classes(decided, graph.labels)
            counts = columns.crossed(own, decided.predicted, labels, columns.is_on_the_cut(decided))
            _refuse_if_decisions(column, counts, columns.where, decided, holds_classes=holds_classes, is_cut=is_cut)


def _refuse_if_decisions(
    column: OtherColumn, counts: list[Array], where: str, decided: AnyPredictions, *, holds_classes: bool, is_cut: bool
) -> None:
    is_given = (counts[0] >= 0) & (counts[1] >= 0)
    own, by_score, labels, is_on_the_cut, sizes = (each[is_given] for each in counts)
    # A score that was rounded onto the cut may have been decided either way.
    differing = int(sizes[(own != by_score) & (is_on_the_cut != 1)].sum())
    if not differing:
        return

    is_labelled, is_of_the_model = labels >= 0, is_cut
    is_the_truth = is_labelled.any() and not (is_labelled & (own != labels)).any()
    if holds_classes and is_labelled.any():
        are_words = any(as_number(name) is None for name in column.values.names)
        is_of_the_model |= not column.is_among_nodes and (
            are_words
            or column.name.casefold() in _NAMED_LIKE_CLASSES
            or _kappa(own, by_score, sizes, len(decided.classes)) >= _AGREEMENT
        )
    if column.is_named_like_decisions or (is_of_the_model and not is_the_truth):
        also = "" if holds_classes else "Write them as the labels are. "
        if decided.threshold is not None or decided.top_k is not None:
            also += "Leave out the threshold or the queue. "
        raise InputError(
            f"The column {column.name!r} of {where} seems to hold decisions, and the scores would change "
            f"{differing:,} of them. To judge those decisions, pass {ColumnOptions.prediction_column(column.name)}. "
            f"{also}To go by the scores instead, pass {ColumnOptions.prediction_column('none')}."
        )


def _is_cut_between(others: Side, flagged: Side) -> bool:
    """Whether a threshold gives these flags, and so few other flags have one that this is no chance."""
    both = others | flagged
    log_orders = math.lgamma(both.nodes + 1) - math.lgamma(flagged.nodes + 1) - math.lgamma(others.nodes + 1)
    if log_orders < math.log(_ORDERS_TO_RULE_OUT_CHANCE) or both.lowest == both.highest:
        return False
    return bool(flagged.lowest >= others.highest)


def _kappa(first: Array, second: Array, sizes: Array, classes: int) -> float:
    shares = [np.bincount(each, sizes, classes) / sizes.sum() for each in (first, second)]
    by_chance = float(shares[0] @ shares[1])
    return (float(sizes[first == second].sum() / sizes.sum()) - by_chance) / max(1 - by_chance, 1e-12)
