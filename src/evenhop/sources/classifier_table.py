"""A classifier's outputs as they were given: classes, one score, or a score per class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.classes import MAX_CLASSES
from evenhop.graph.columns import as_number, number_name, value_key, zero_padded_twins
from evenhop.sources.decision_columns import OtherColumn, other_columns
from evenhop.sources.model_columns import AnyGraph, Classes, ModelColumns, Numbers
from evenhop.sources.model_table import role_column, score_families
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.table import BaseTable, refuse_error_cells
from evenhop.sources.vectors import holds_pairs
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, ModelOptions

_AMBIGUOUS_SCORE_NAMES = (
    "{}",
    "p_{}",
    "p({})",
    "probs_{}",
    "scores_{}",
    "logits_{}",
    "{}_prob",
    "{}_probability",
    "{}_score",
)
"""Names of scores that features may have too. They count only in a table with no other output."""


@dataclass(frozen=True, eq=False)
class PredictedNumbers:
    """They may yet turn out to be classes or scores."""

    values: Numbers
    distinct: Array
    """As `ModelColumns.distinct` gives them."""


@dataclass(frozen=True, eq=False)
class Repaired:
    """The columns that mark a table as a repair's output."""

    prediction: Classes | PredictedNumbers
    decision_score: Numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierTable:
    """A classifier's columns, with a row for each node, before `predicted_classes.decide` makes predictions of them."""

    columns: ModelColumns[Any]
    split: Any = None
    prediction: Classes | PredictedNumbers | None = None
    predicted: Classes | None = None
    """The classes in `prediction`, once they are known to be such."""
    score: Numbers | None = None
    class_scores: Mapping[str, Numbers] = field(default_factory=dict)
    matrix: Sequence[Numbers] | None = None
    """Scores without names, one column for each class."""
    score_name: str | None = None
    """The column that one score would be in."""
    class_score_names: Mapping[str, str] = field(default_factory=dict)
    """The column that each class's scores are in."""
    repaired: Repaired | None = None
    others: Sequence[OtherColumn] = ()
    """The table's further columns that could be decisions, where only its scores were read."""

    @property
    def where(self) -> str:
        return self.columns.where

    def class_keys(self) -> set[str]:
        """The `value_key` of each class that the model may have predicted."""
        names = list(self.class_scores)
        if isinstance(self.prediction, PredictedNumbers):
            numbers = self.prediction.distinct
            if (numbers == np.floor(numbers)).all():
                names += map(number_name, numbers)
        elif self.prediction is not None:
            names += self.prediction.names
        return set(map(value_key, names))


def classifier_among_nodes(
    columns: ModelColumns[Any], source: Source[BaseTable], graph: AnyGraph, reading: Reading
) -> ClassifierTable:
    """The outputs in the node table, for a model that has no predictions of its own."""
    table, name = columns.table, reading.options.columns.split_column
    if source.feature_columns is None and name not in (None, NONE) and reading.options.values.split is None:
        table.require(str(name), f"Check {ColumnOptions.split_column}.")
    has_outputs = table.named("prediction", "score") is not None or score_families(table, graph.classes)
    named = {"prediction_column", "score_column"} & set(reading.options.given)
    if source.feature_columns is not None and not has_outputs and not named:
        raise InputError(f"{graph.name} holds no predictions. Give them with {ModelOptions.predictions}.")
    return classifier_in_table(columns, graph, reading, among_nodes=True)


def classifier_of_values(columns: ModelColumns[Any], graph: AnyGraph) -> ClassifierTable:
    if columns.table.holds_vectors(0):
        if holds_pairs(columns.table, 0):
            return _over_nodes(ClassifierTable(columns=columns, class_scores=columns.pairs(0)), graph)
        if len(matrix := columns.vectors(0) or ()) > 1:
            return _over_nodes(ClassifierTable(columns=columns, matrix=matrix), graph)
    return _over_nodes(ClassifierTable(columns=columns, prediction=_predicted(columns.table, 0, graph)), graph)


def classifier_in_table(
    columns: ModelColumns[Any], graph: AnyGraph, reading: Reading, among_nodes: bool = False
) -> ClassifierTable:
    table = columns.table
    prediction = role_column(table, "prediction", reading)
    score = role_column(table, "score", reading)
    families = score_families(table, graph.classes) if reading.options.columns.score_column in (None, NONE) else []
    class_columns = families[0] if families else {}
    if prediction is None and score is None and not class_columns:
        class_columns = _columns_called_as_classes(table, graph.classes)
    if class_columns:
        score = None
    found = [column for column in (score, prediction) if column is not None]
    columns.expect([*found, *class_columns.values()])
    class_scores = {name: table.numbers(column) for name, column in class_columns.items()}
    vector = matrix = None
    for column in found:
        if holds_pairs(table, column):
            vector, class_scores = column, columns.pairs(column)
        elif (matrix := columns.vectors(column)) is not None:
            vector = column
        if vector is not None:
            break
    has_decisions = prediction not in (None, vector)
    used = {column for column in (*columns.taken, *found, *class_columns.values()) if column is not None}
    in_rows = ClassifierTable(
        columns=columns,
        prediction=None
        if prediction is None or prediction == vector
        else _predicted_in_cells(table, prediction, graph),
        score=None if score is None or score == vector else table.numbers(score),
        class_scores=class_scores,
        matrix=matrix,
        score_name=table.names[found[0]] if found else None,
        class_score_names={name: table.names[column] for name, column in class_columns.items()},
        repaired=_repaired(table, score, graph),
        others=() if has_decisions else list(other_columns(columns, used, graph, among_nodes=among_nodes)),
    )
    return _over_nodes(in_rows, graph)


def _over_nodes(read: ClassifierTable, graph: AnyGraph) -> ClassifierTable:
    """From columns as the table gives them. They are all matched to the nodes at once."""
    repaired = () if read.repaired is None else (read.repaired.prediction, read.repaired.decision_score)
    scores = (read.score, *read.class_scores.values(), *(read.matrix or ()))
    given = [
        each for each in (read.prediction, *scores, *repaired, *(o.values for o in read.others)) if each is not None
    ]
    moved = dict(zip(map(id, given), read.columns.over_nodes(given), strict=True))

    def prediction(column: object) -> Classes | PredictedNumbers:
        if isinstance(values := moved[id(column)], Classes):
            return values
        labels = [number for name in graph.classes[: 2 * MAX_CLASSES] if (number := as_number(name)) is not None]
        return PredictedNumbers(values, read.columns.distinct(values, labels, MAX_CLASSES))

    return replace(
        read,
        prediction=None if read.prediction is None else prediction(read.prediction),
        score=moved.get(id(read.score)),
        class_scores={name: moved[id(each)] for name, each in read.class_scores.items()},
        matrix=None if read.matrix is None else [moved[id(each)] for each in read.matrix],
        repaired=Repaired(prediction(repaired[0]), moved[id(repaired[1])]) if repaired else None,
        others=[replace(other, values=moved[id(other.values)]) for other in read.others],
    )


def _repaired(table: Any, score: int | None, graph: AnyGraph) -> Repaired | None:
    """Some classifiers call their own one score `decision_score`. A repair's has a score for each class beside it."""
    prediction, decision_score = table.named("prediction"), table.named("decision_score")
    if prediction is None or decision_score in (None, score) or not score_families(table, graph.classes):
        return None
    return Repaired(_predicted_in_cells(table, prediction, graph), table.numbers(decision_score))


def _predicted(table: Any, column: int, graph: AnyGraph) -> Any:
    """`Classes` or `Numbers`."""
    if zero_padded_twins(graph.classes):
        return table.spellings(column).changed(partial(Categories.merged, keep_zeros=True))
    return table.cast_values(column)


def _predicted_in_cells(table: Any, column: int, graph: AnyGraph) -> Any:
    values = _predicted(table, column, graph)
    if isinstance(values, Classes) and not zero_padded_twins(graph.classes):
        refuse_error_cells(values.names, table.where_column(column))
    return values


def _columns_called_as_classes(table: BaseTable, classes: Sequence[str]) -> dict[str, int]:
    """A column for each class, as `DataFrame(model.predict_proba(x), columns=model.classes_)` has them."""
    if not table.headerless and len(classes) >= 2:
        for form in _AMBIGUOUS_SCORE_NAMES:
            columns = {name: column for name in classes if (column := table.named(form.format(name))) is not None}
            if len(columns) == len(classes):
                return columns
    raise table.lacks(
        "prediction",
        f"Name it with {ColumnOptions.prediction_column} or {ColumnOptions.score_column}, give a column score_<class> "
        f"for each class, or give a file with {ModelOptions.predictions}.",
    )
