"""A model's numbers or sets of labels, and the further columns that an audit measures."""

from collections.abc import Mapping

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.arrays import spread
from evenhop.graph.columns import distinct_values, value_key
from evenhop.graph.label_sets import LabelSets, require_few_labels
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.decision_rule import AS_GIVEN, DecisionRule, require_same_decisions
from evenhop.sources.foreign import Values
from evenhop.sources.model_table import ModelTable, role_column, score_families
from evenhop.sources.reading import Reading
from evenhop.sources.tables.frames import one_column
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.sources.targets import finite_numbers, label_matrix, over_nodes, read_sets
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, DecisionOptions, ModelOptions, NodeOptions, TaskOptions
from evenhop.support.options.kinds import as_names

IF_NO_PREDICTION = f"Correct the cell, or check {NodeOptions.task}"
_USUAL_THRESHOLD = 0.5


def predicted_numbers(model: ModelTable, graph: Graph, reading: Reading) -> Array:
    """The model's number for each node, or NaN."""
    numbers = finite_numbers(model.table, column_of_numbers(model.table, reading), IF_NO_PREDICTION)
    return spread(numbers, model.rows, graph.nodes, np.nan)


def column_of_numbers(table: BaseTable, reading: Reading) -> int:
    if (column := role_column(table, "prediction", reading)) is None:
        raise table.lacks(
            "prediction",
            f"Name it with {ColumnOptions.prediction_column}, or give a file with {ModelOptions.predictions}.",
        )
    return column


def predicted_sets(model: ModelTable, graph: Graph, deciding: DecisionRule, reading: Reading) -> LabelSets:
    """The model's set of labels for each node."""
    true_names = graph.target.names if isinstance(graph.target, LabelSets) else ()
    sets = _sets_in(model.table, true_names, deciding, reading)
    check_label_names(sets.names, true_names, model.table.where, reading)
    return over_nodes(sets, model.rows, graph.ids)


def _sets_in(table: Table, true_names: tuple[str, ...], deciding: DecisionRule, reading: Reading) -> LabelSets:
    """Read the sets from a column of scores for each label, from a column of vectors, or as they are written."""
    column_of_label, column = columns_of_sets(table, true_names, deciding, reading)
    if column_of_label:
        scores = np.column_stack([finite_numbers(table, each) for each in column_of_label.values()])
        by_score = _from_scores(scores, tuple(column_of_label), true_names, deciding, table.where)
        if column is not None:
            differs = _differ(_sets_in(table, true_names, AS_GIVEN, reading), by_score, scores == deciding.threshold)
            require_same_decisions(int(differs.sum()), table.where, deciding)
        return by_score
    assert column is not None
    if (by_label := label_matrix(table, column, reading)) is not None:
        return _from_scores(by_label.values, by_label.names, true_names, deciding, table.where)
    require_written_sets(table, column, deciding, reading)
    return read_sets(table, column, reading, true_names)


def columns_of_sets(
    table: BaseTable, true_names: tuple[str, ...], deciding: DecisionRule, reading: Reading
) -> tuple[dict[str, int], int | None]:
    """The column of scores of each label, and any column of predictions. Or else no scores, and the one to read."""
    prediction = role_column(table, "prediction", reading)
    score = role_column(table, "score", reading)
    families = score_families(table, true_names)
    if families and (prediction is None or deciding.threshold is not None):
        require_few_labels(len(families[0]), table.where)
        return families[0], prediction
    if prediction is None and score is None:
        raise table.lacks(
            "prediction", f"Name it with {ColumnOptions.prediction_column}, or give a column score_<label> for each."
        )
    return {}, score if prediction is None else prediction


def require_written_sets(table: BaseTable, column: int, deciding: DecisionRule, reading: Reading) -> None:
    """A column without vectors can only be the sets themselves."""
    if deciding.threshold is not None or column != role_column(table, "prediction", reading):
        raise InputError(f"{table.where} needs a score for each label, as columns score_<label>, to go by a threshold.")


def _differ(own: LabelSets, by_score: LabelSets, is_on_threshold: Array) -> Array:
    """[row]: whether its sets differ in a scored label. One that was rounded onto the threshold may go either way."""
    scored = set(map(value_key, by_score.names))
    names = [*by_score.names, *(name for name in own.names if value_key(name) not in scored)]
    members = own.over(names).members[:, np.arange(len(by_score.names))]
    differs: Array = ((members != by_score.members) & ~is_on_threshold).any(axis=1) & own.known & by_score.known
    return differs


def check_label_names(names: tuple[str, ...], true_names: tuple[str, ...], where: str, reading: Reading) -> None:
    true_keys = set(map(value_key, true_names))
    unknown = [name for name in names if value_key(name) not in true_keys]
    if not true_names or not unknown:
        return
    if len(unknown) == len(names):
        raise InputError(
            f"The labels are {listing(true_names)}, and {where} has {listing(names)}. Write both with the "
            f"same names, or check {NodeOptions.task}."
        )
    reading.warn(f"Some predicted labels are no node's true label, and count as wrong: {listing(unknown)}.")


def _from_scores(
    scores: Array, names: tuple[str, ...], true_names: tuple[str, ...], deciding: DecisionRule, where: str
) -> LabelSets:
    is_partial = np.isnan(scores).any(axis=1) & ~np.isnan(scores).all(axis=1)
    are_shares = not ((scores < 0) | (scores > 1)).any()
    threshold = threshold_of_scores(names, true_names, are_shares, deciding, where)
    if is_partial.any():
        raise partial_scores(where, int(is_partial.argmax()))
    return LabelSets(scores >= threshold, ~np.isnan(scores[:, 0]), names)


def partial_scores(where: str, row: int) -> InputError:
    return InputError(f"{where} has only some of the scores on data row {row + 1:,}. Fill them in.")


def threshold_of_scores(
    names: tuple[str, ...], true_names: tuple[str, ...], are_shares: bool, deciding: DecisionRule, where: str
) -> float:
    """From which score on a label is given. Every true label must be among the `names` that are scored."""
    if len(distinct_values(names)) < len(names):
        raise InputError(f"{where} scores one label twice, among {listing(names)}.")
    is_scored = Categories(np.arange(len(true_names)), true_names).recoded(names).codes >= 0
    if not is_scored.all():
        raise InputError(
            f"{where} has no score for the labels {listing(np.array(true_names)[~is_scored])}. Give a column "
            f"score_<label> for each, or name the columns of a matrix with {NodeOptions.classes}."
        )
    if deciding.threshold is None and not are_shares:
        raise InputError(
            f"{where} has scores outside 0 to 1. Say from which score on a label is given with "
            f"{DecisionOptions.threshold}."
        )
    return _USUAL_THRESHOLD if deciding.threshold is None else deciding.threshold


def measured_columns(given: Values, tables: list[ModelTable], order: NodeOrder) -> dict[str, Array]:
    """The columns of `--measure` by name, each with a number or NaN for every node.

    `given` are names, each sought in `tables` in turn, or a mapping from a name to a value for each node.
    """
    if given is None:
        return {}
    columns = {}
    names = given if isinstance(given, Mapping) else as_names(given)
    for name in names:
        if isinstance(given, Mapping):
            aligned = order.align(given[name], f"values of {name}")
            model = ModelTable(one_column(aligned.values, "The measures", str(name)), aligned.rows)
        else:
            model = next((each for each in tables if each.table.find(name) is not None), tables[-1])
        column = measured_column(model.table, name)
        numbers = finite_numbers(model.table, column)
        if np.isnan(numbers).all():
            raise nothing_measured(model.table, name)
        columns[model.table.names[column]] = spread(numbers, model.rows, len(order), np.nan)
    return columns


def measured_column(table: BaseTable, name: str) -> int:
    return table.require(str(name), f"Check {TaskOptions.measure}.")


def nothing_measured(table: BaseTable, name: str) -> InputError:
    return InputError(f"The column {name!r} of {table.where} has no number. Check {TaskOptions.measure}.")
