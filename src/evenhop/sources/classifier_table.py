"""A classifier's outputs as they were given: classes, one score, or a score per class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evenhop.graph import Array, Categories, Column, Graph
from evenhop.graph.columns import as_categories, value_key
from evenhop.graph.label_sets import require_few_labels
from evenhop.sources.decision_columns import OtherColumn, other_columns
from evenhop.sources.model_table import ModelTable, role_column, score_families
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.table import Table, refuse_error_cells
from evenhop.sources.values import widened
from evenhop.sources.vectors import holds_pairs, lists_in, pairs_of, vectors_in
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
class Repaired:
    """The columns that mark a table as a repair's output."""

    prediction: Column
    decision_score: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierTable(ModelTable):
    """A classifier's table with its columns read, before `predicted_classes.decide` makes predictions of it."""

    prediction: Column | None = None
    """Numbers here may yet turn out to be classes or scores."""
    predicted: Categories | None = None
    """The classes in `prediction`, once they are known to be such."""
    score: Array | None = None
    class_scores: Mapping[str, Array] = field(default_factory=dict)
    matrix: Array | None = None
    """Scores without names, one column for each class."""
    score_name: str | None = None
    """The column that one score would be in."""
    class_score_names: Mapping[str, str] = field(default_factory=dict)
    """The column that each class's scores are in."""
    repaired: Repaired | None = None
    others: Sequence[OtherColumn] = ()
    """The table's further columns that could be decisions, where only its scores were read."""

    def class_keys(self) -> set[str]:
        """The `value_key` of each class that the model may have predicted."""
        names = list(self.class_scores)
        values = self.prediction
        if isinstance(values, Categories):
            names += values.names
        elif values is not None:
            are_whole = (values[np.isfinite(values)] % 1 == 0).all()
            if are_whole:
                names += as_categories(values).names
        return set(map(value_key, names))


def classifier_among_nodes(model: ModelTable, source: Source, graph: Graph, reading: Reading) -> ClassifierTable:
    """The outputs in the node table, for a model that has no predictions of its own."""
    table, name = model.table, reading.options.columns.split_column
    if source.feature_columns is None and name not in (None, NONE) and reading.options.values.split is None:
        table.require(str(name), f"Check {ColumnOptions.split_column}.")
    has_outputs = table.named("prediction", "score") is not None or score_families(table, graph.classes)
    named = {"prediction_column", "score_column"} & set(reading.options.given)
    if source.feature_columns is not None and not has_outputs and not named:
        raise InputError(f"{graph.name} holds no predictions. Give them with {ModelOptions.predictions}.")
    return classifier_in_table(model, graph, reading, among_nodes=True)


def classifier_of_values(model: ModelTable, graph: Graph, reading: Reading) -> ClassifierTable:
    table = model.table
    if table.holds_vectors(0):
        if holds_pairs(table, 0):
            return ClassifierTable(**vars(model), class_scores=_scores_of_pairs(table, 0, reading))
        if (matrix := widened(table.matrix(0))).shape[1] > 1:
            return ClassifierTable(**vars(model), matrix=matrix)
    return ClassifierTable(**vars(model), prediction=_predicted(table, 0, graph))


def classifier_in_table(
    model: ModelTable, graph: Graph, reading: Reading, among_nodes: bool = False
) -> ClassifierTable:
    table = model.table
    prediction = role_column(table, "prediction", reading)
    score = role_column(table, "score", reading)
    families = score_families(table, graph.classes) if reading.options.columns.score_column in (None, NONE) else []
    class_columns = families[0] if families else {}
    if prediction is None and score is None and not class_columns:
        class_columns = _columns_called_as_classes(table, graph.classes)
    if class_columns:
        score = None
    found = [column for column in (score, prediction) if column is not None]
    class_scores = {name: table.numbers(column) for name, column in class_columns.items()}
    vector = matrix = None
    for column in found:
        if holds_pairs(table, column):
            vector, class_scores = column, _scores_of_pairs(table, column, reading)
        elif (matrix := vectors_in(table, column)) is not None:
            vector = column
        if vector is not None:
            break
    has_decisions = prediction not in (None, vector)
    used = {column for column in (*model.taken, *found, *class_columns.values()) if column is not None}
    return ClassifierTable(
        **vars(model),
        prediction=None
        if prediction is None or prediction == vector
        else _predicted_in_cells(table, prediction, graph),
        score=None if score is None or score == vector else table.numbers(score),
        class_scores=class_scores,
        matrix=matrix,
        score_name=table.names[found[0]] if found else None,
        class_score_names={name: table.names[column] for name, column in class_columns.items()},
        repaired=_repaired(table, score, graph),
        others=() if has_decisions else list(other_columns(table, used, graph, among_nodes=among_nodes)),
    )


def _scores_of_pairs(table: Table, column: int, reading: Reading) -> dict[str, Array]:
    """Each class's scores, from cells that list (class, score) pairs in any order. One that is left out is NaN."""
    by_class: dict[str, Array] = {}
    for row, cell in enumerate(lists_in(table, column) or ()):
        for name, score in pairs_of(cell) or ():
            if str(name) not in by_class:
                require_few_labels(len(by_class) + 1, table.where)
                by_class[str(name)] = np.full(len(table), np.nan)
            by_class[str(name)][row] = score
    return by_class


def _repaired(table: Table, score: int | None, graph: Graph) -> Repaired | None:
    """Some classifiers call their own one score `decision_score`. A repair's has a score for each class beside it."""
    prediction, decision_score = table.named("prediction"), table.named("decision_score")
    if prediction is None or decision_score in (None, score) or not score_families(table, graph.classes):
        return None
    assert decision_score is not None
    return Repaired(_predicted_in_cells(table, prediction, graph), table.numbers(decision_score))


def _predicted(table: Table, column: int, graph: Graph) -> Column:
    if graph.labels.keeps_zeros:
        return table.spellings(column).merged(keep_zeros=True)
    return table.cast_values(column)


def _predicted_in_cells(table: Table, column: int, graph: Graph) -> Column:
    values = _predicted(table, column, graph)
    if isinstance(values, Categories) and not graph.labels.keeps_zeros:
        refuse_error_cells(values.names, table.where_column(column))
    return values


def _columns_called_as_classes(table: Table, classes: Sequence[str]) -> dict[str, int]:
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
