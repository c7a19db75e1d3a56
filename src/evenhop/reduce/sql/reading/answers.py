"""A model's numbers or sets of labels, and the columns that an audit measures, as `sources.answers` reads them."""

from collections.abc import Sequence

import numpy as np

from evenhop.graph import Categories
from evenhop.reduce.sql.expressions import Sql, count_of, greatest, least, literal, total
from evenhop.reduce.sql.graph import SqlGraph, SqlSets
from evenhop.reduce.sql.reading.models import SqlModelTable
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.reduce.sql.reading.targets import SqlLabelMatrix, finite_numbers, label_matrix, read_sets
from evenhop.sources import answers
from evenhop.sources.decision_rule import AS_GIVEN, DecisionRule, require_same_decisions
from evenhop.sources.foreign import Values
from evenhop.sources.reading import Reading
from evenhop.support.options.kinds import as_names


def predicted_numbers(model: SqlModelTable, graph: SqlGraph, reading: Reading) -> Sql:
    column = answers.column_of_numbers(model.table, reading)
    return model.over_nodes(*finite_numbers(model.table, [column], answers.IF_NO_PREDICTION))[0]


def predicted_sets(model: SqlModelTable, graph: SqlGraph, deciding: DecisionRule, reading: Reading) -> SqlSets:
    true_names = graph.target.names if isinstance(graph.target, SqlSets) else ()
    sets = _sets_in(model.table, true_names, deciding, reading)
    answers.check_label_names(sets.names, true_names, model.table.where, reading)
    known, *members = (f"coalesce({each}, FALSE)" for each in model.over_nodes(sets.known, *sets.members))
    return SqlSets(members, known, sets.names)


def measured_columns(given: Values, models: Sequence[SqlModelTable]) -> dict[str, Sql]:
    """`given` are names, each sought in the `models` in turn."""
    columns = {}
    for name in () if given is None else as_names(given):
        model = next((each for each in models if each.table.find(name) is not None), models[-1])
        column = answers.measured_column(model.table, name)
        (numbers,) = finite_numbers(model.table, [column])
        if not model.table.rows.totals(f"count({numbers})")[0]:
            raise answers.nothing_measured(model.table, name)
        (columns[model.table.names[column]],) = model.over_nodes(numbers)
    return columns


def _sets_in(table: DatabaseTable, true_names: tuple[str, ...], deciding: DecisionRule, reading: Reading) -> SqlSets:
    column_of_label, column = answers.columns_of_sets(table, true_names, deciding, reading)
    if column_of_label:
        scores = SqlLabelMatrix(finite_numbers(table, list(column_of_label.values())), tuple(column_of_label))
        by_score = _from_scores(table, scores, true_names, deciding)
        if column is not None:
            differs = _differ(_sets_in(table, true_names, AS_GIVEN, reading), by_score, scores, deciding)
            require_same_decisions(table.rows.totals(count_of(differs))[0], table.where, deciding)
        return by_score
    assert column is not None
    if (by_label := label_matrix(table, column, reading)) is not None:
        return _from_scores(table, by_label, true_names, deciding)
    answers.require_written_sets(table, column, deciding, reading)
    return read_sets(table, column, None, reading, true_names)


def _differ(own: SqlSets, by_score: SqlSets, scores: SqlLabelMatrix, deciding: DecisionRule) -> Sql:
    """Whether a row's sets differ in a scored label. One that was rounded onto the threshold may go either way."""
    places = Categories(np.arange(len(scores.names)), scores.names).recoded(own.names).codes
    differs = (
        f"({own.members[place] if place >= 0 else 'FALSE'} <> ({given}) AND {score} <> {literal(deciding.threshold)})"
        for place, given, score in zip(places, by_score.members, scores.values, strict=True)
    )
    return f"({' OR '.join(differs)}) AND {own.known} AND {by_score.known}"


def _from_scores(
    table: DatabaseTable, scores: SqlLabelMatrix, true_names: tuple[str, ...], deciding: DecisionRule
) -> SqlSets:
    values = scores.values
    is_partial = f"{total(f'if({each} IS NULL, 1, 0)' for each in values)} NOT IN (0, {len(values)})"
    outside, partial = table.rows.totals(
        count_of(f"{least(values)} < 0 OR {greatest(values)} > 1"), count_of(is_partial)
    )
    threshold = answers.threshold_of_scores(scores.names, true_names, not outside, deciding, table.where)
    if partial:
        raise answers.partial_scores(table.where, int(table.rows.first(is_partial)[0][0]))
    members = [f"coalesce({each} >= {literal(threshold)}, FALSE)" for each in values]
    return SqlSets(members, f"({values[0]} IS NOT NULL)", scores.names)
