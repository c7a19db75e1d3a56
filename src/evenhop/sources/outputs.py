"""A classifier's outputs as they were given: classes, one score, or a score per class."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evenhop.graph import NO_SPLIT, Array, Categories, Column, Graph
from evenhop.graph.columns import as_categories, value_key
from evenhop.graph.label_sets import require_few_labels
from evenhop.relational.rowwise import few_values, spread
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.decision_columns import OtherColumn, other_columns
from evenhop.sources.foreign import Values, is_frame, is_path
from evenhop.sources.node_roles import NAMED_LIKE_AN_ID, chosen_column, joining_column, names_among
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.split_names import split_codes
from evenhop.sources.tables.frames import one_column
from evenhop.sources.tables.headers import NodeHeader
from evenhop.sources.tables.opening import open_table, warn_of_doubtful_header
from evenhop.sources.tables.table import (
    CastColumn,
    Table,
    data_row,
    is_column_number,
    is_unnamed_index,
    refuse_error_cells,
)
from evenhop.sources.values import holds_vectors, to_column, to_matrix, to_spellings, widened
from evenhop.sources.vectors import holds_pairs, lists_in, pairs_of, vectors_in
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, ModelOptions
from evenhop.support.options.commands import LOAD
from evenhop.support.options.tasks import form_of

_CLASS_SCORE = re.compile(
    r"(score|prob|proba|probability|logit)(?:[_ .-]?\((.+)\)|[_ .-]?\[(.+)\]|[_ .-](.+))", re.IGNORECASE | re.DOTALL
)
"""A prefix, and then a class in one of three forms: `score(yes)`, `score[yes]` or `score_yes`."""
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
_WHAT = "the predictions"


@dataclass(frozen=True, eq=False)
class Repaired:
    """The columns that mark a table as a repair's output."""

    prediction: Column
    decision_score: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Outputs:
    """What a classifier gave, before `decisions.decide` makes predictions of it."""

    where: str
    rows: Array
    """The graph's row for each row here."""
    locate: Callable[[int], str] = data_row
    """It says where a user finds a row."""
    by_position: bool = False
    """Whether the values had no ids, and were taken in the order of the nodes."""
    prediction: Column | None = None
    """Numbers here may yet turn out to be classes or scores."""
    score: Array | None = None
    class_scores: Mapping[str, Array] = field(default_factory=dict)
    matrix: Array | None = None
    """Scores without names, one column for each class."""
    split: Array | None = None
    """The model's own split, in the order of the graph's nodes."""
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
            if are_whole and few_values(values) is not None:
                names += as_categories(values).names
        return set(map(value_key, names))


@dataclass(frozen=True)
class OutputColumns:
    """Columns of a node table that must not become features."""

    certain: tuple[int, ...]
    possible: tuple[int, ...]
    """Named like scores for classes, where no labels say what the classes are. They stay attributes."""


def is_prediction_table(given: object, reading: Reading) -> bool:
    """A mapping is a table if it has a column of ids, and otherwise goes from id to prediction."""
    if isinstance(given, Mapping):
        return any(np.ndim(given.get(name, 0)) == 1 for name in _id_names(reading))
    return is_path(given) or is_frame(given)


def open_prediction_table(given: object, reading: Reading) -> Table:
    columns = reading.options.columns
    wanted = [*_id_names(reading), columns.prediction_column or "prediction", columns.score_column or "score", "split"]
    if form_of(reading.options.values.task or "classes") == "ranking":
        wanted += ["item", "rank"]
    rule = NodeHeader((name for name in wanted if name != NONE), reading.options.text.no_header)
    table = open_table(given, _WHAT, rule, reading)
    warn_of_doubtful_header(table, _WHAT, reading)
    return table


def outputs_of_table(table: Table, graph: Graph, order: NodeOrder, reading: Reading) -> Outputs:
    ids = id_column(table, reading)
    rows = order.index.join(table, ids)
    outputs = _read(table, rows, graph, reading, (ids, _split_column(table, reading)), among_nodes=False)
    return replace(outputs, split=split_in(table, rows, order, reading))


def split_in(table: Table, rows: Array, order: NodeOrder, reading: Reading) -> Array | None:
    """[node]: its part in the table's own split, if it has one. `rows` are the graph's for each of the table's."""
    column = _split_column(table, reading)
    if column is None:
        return None
    return spread(split_codes(table.categories(column), f"The split in {table.where}"), rows, order.ids, NO_SPLIT)


def _split_column(table: Table, reading: Reading) -> int | None:
    # A number counts the columns of one table, and the node table has the first claim.
    if is_column_number(reading.options.columns.split_column or "") and reading.was_used("split_column"):
        return table.named("split")
    return chosen_column(table, "split_column", table.named("split"), reading)


def holds_outputs(table: Table, classes: Sequence[str], others: Collection[str], reading: Reading) -> bool:
    """Whether a table has a model's outputs in any column that is not among `others`."""
    if names_among(reading.options.columns.prediction_column, reading.options.columns.score_column):
        return True
    by_class = (column for family in score_families(table, classes) for column in family.values())
    columns = [*map(table.named, ("prediction", "score")), *by_class]
    return any(column is not None and table.names[column] not in others for column in columns)


def outputs_among_nodes(source: Source, graph: Graph, reading: Reading) -> Outputs:
    """The outputs in the node table, for a model that has no predictions of its own."""
    table, name = source.nodes.table, reading.options.columns.split_column
    if source.feature_columns is None and name not in (None, NONE) and reading.options.values.split is None:
        table.require(str(name), f"Check {ColumnOptions.split_column}.")
    has_outputs = table.named("prediction", "score") is not None or score_families(table, graph.classes)
    named = {"prediction_column", "score_column"} & set(reading.options.given)
    if source.feature_columns is not None and not has_outputs and not named:
        raise InputError(f"{graph.name} holds no predictions. Give them with {ModelOptions.predictions}.")
    with_roles = set(range(len(table.names))) - set(source.nodes.other_columns)
    return _read(table, table.row_numbers(), graph, reading, with_roles, among_nodes=True)


def outputs_of_values(given: Values, graph: Graph, order: NodeOrder) -> Outputs:
    aligned, reading = order.align(given, "predictions"), order.reading
    if holds_vectors(aligned.values):
        where, table = "The matrix of scores", one_column(aligned.values, "The predictions", "prediction")
        if holds_pairs(table, 0):
            by_class = _scores_of_pairs(table, 0, reading)
            return Outputs(where=where, rows=aligned.rows, by_position=aligned.by_position, class_scores=by_class)
        matrix = widened(to_matrix(aligned.values, "A matrix of predictions, with a score for each class,"))
        if matrix.shape[1] > 1:
            return Outputs(where=where, rows=aligned.rows, by_position=aligned.by_position, matrix=matrix)
    if graph.labels.keeps_zeros:
        prediction: Column = to_spellings(aligned.values, "predictions").merged(keep_zeros=True)
    else:
        prediction = CastColumn.of(to_column(aligned.values, "predictions")).values
    return Outputs(
        where="The table of predictions", rows=aligned.rows, by_position=aligned.by_position, prediction=prediction
    )


def output_columns_among_nodes(source: Source, classes: Sequence[str], reading: Reading) -> OutputColumns:
    table = source.nodes.table
    chosen = []
    for keyword in ("prediction_column", "score_column"):
        # A number counts the columns of the predictions' own table, where there is one.
        if reading.prediction_table is None or names_among(getattr(reading.options.columns, keyword)):
            column = chosen_column(table, keyword, None, reading)
            if column is not None:
                chosen.append(column)
    if source.feature_columns is not None:
        return OutputColumns(certain=(), possible=tuple(chosen))
    usual = [column for column in map(table.named, ("prediction", "score")) if column is not None]
    scores = [column for family in score_families(table, classes) for column in family.values()]
    if classes:
        return OutputColumns(certain=(*chosen, *usual, *scores), possible=())
    return OutputColumns(certain=(*chosen, *usual), possible=tuple(scores))


def _id_names(reading: Reading) -> list[str]:
    columns = reading.options.columns
    return [columns.prediction_id_column or "id", *names_among(columns.id_column)]


def id_column(table: Table, reading: Reading) -> int:
    if (name := reading.options.columns.prediction_id_column) is not None:
        reading.mark_used("prediction_id_column")
        return table.require(name, f"Check {ColumnOptions.prediction_id_column}.")
    column = joining_column(table, reading)
    if column is None:
        raise table.lacks("id", f"Predictions are joined to nodes by id, never by row order: {_way_to_ids(table)}.")
    return column


def _way_to_ids(table: Table) -> str:
    for name in table.names:
        if NAMED_LIKE_AN_ID.fullmatch(name):
            return f"pass {ColumnOptions.prediction_id_column(name)}"
    if table.headerless or not table.names[0] or is_unnamed_index(table.names[0]):
        return f"if the first column holds the ids, pass {ColumnOptions.prediction_id_column(1)}"
    return f"add a column `id`, or pass {ColumnOptions.prediction_id_column('COLUMN')}"


def _read(
    table: Table, rows: Array, graph: Graph, reading: Reading, taken: Collection[int | None], *, among_nodes: bool
) -> Outputs:
    """`taken` are the columns that have another role."""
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
    used = {column for column in (*taken, *found, *class_columns.values()) if column is not None}
    return Outputs(
        where=table.where,
        rows=rows,
        locate=table.locate,
        prediction=None if prediction is None or prediction == vector else _predicted(table, prediction, graph),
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
    reading.require_memory("scores as pairs of a class and its score")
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
    return Repaired(_predicted(table, prediction, graph), table.numbers(decision_score))


def role_column(table: Table, role: str, reading: Reading) -> int | None:
    """The column for the role "prediction" or "score": the one that its option names, or that is so called."""
    keyword = f"{role}_column"
    name = getattr(reading.options.columns, keyword)
    reading.mark_used(keyword)
    if name is None:
        return table.named(role)
    return None if name == NONE else table.require(name, f"Check {LOAD.options[keyword]}.")


def _predicted(table: Table, column: int, graph: Graph) -> Column:
    if graph.labels.keeps_zeros:
        return table.spellings(column).merged(keep_zeros=True)
    values = table.cast([column])[0].values
    if isinstance(values, Categories):
        refuse_error_cells(values.names, f"The column {table.names[column]!r} of {table.where}")
    return values


def score_families(table: Table, classes: Sequence[str]) -> list[dict[str, int]]:
    """Sets of columns with one prefix, such as `score_yes` and `score_no`, each as a mapping from class to column.

    A set in which no column scores one of the known `classes` is left out.
    """
    families: dict[str, dict[str, int]] = {}
    known = set(map(value_key, classes))
    for column, name in enumerate(table.names):
        if match := _CLASS_SCORE.fullmatch(name):
            prefix, scored_class = match[1], match[2] or match[3] or match[4]
            with_brackets = name[len(prefix) + 1 :]
            if value_key(with_brackets) in known:  # A class may itself be called `(other)`.
                scored_class = with_brackets
            families.setdefault(prefix.lower(), {})[scored_class] = column
    return [family for family in families.values() if not known or known & set(map(value_key, family))]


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
