"""What each label stands for, as a user gives it: in a column, or as a value for each node."""

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import spread
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.labels import given_values
from evenhop.sources.options import NONE, SAMPLE_WEIGHT
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.sources.tables.frames import one_column
from evenhop.sources.tables.table import BaseTable, Table, name_key
from evenhop.sources.targets import finite_numbers
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, NodeOptions
from evenhop.support.options.tasks import Form

IF_NO_WEIGHT = f"Correct the cell, or check {ColumnOptions.sample_weight_column}"
UNUSED_WEIGHTS = (
    f"The column {SAMPLE_WEIGHT!r} was not used. If it says how many nodes each label stands for, pass "
    f"{ColumnOptions.sample_weight_column(SAMPLE_WEIGHT)}; if not, {ColumnOptions.sample_weight_column(NONE)}."
)


def check_label_options(form: Form, nodes: NodeTable[BaseTable], reading: Reading) -> None:
    """Whether the options that say how the labels came about fit the task, the tables and each other."""
    values, name = reading.options.values, reading.options.columns.sample_weight_column
    if values.unlabelled_as is not None and form != "classes":
        raise InputError(f"{NodeOptions.unlabelled_as} is for classes, and the task here is {form!r}.")
    if values.new_labels is not None and form not in ("classes", "number"):
        raise InputError(
            f"{NodeOptions.new_labels} takes classes or numbers. Join its rows to the node table instead, and pass "
            f"{ColumnOptions.sample_weight_column(SAMPLE_WEIGHT)}."
        )
    is_given = {
        NodeOptions.new_labels: values.new_labels is not None,
        NodeOptions.unlabelled_as: values.unlabelled_as is not None and values.new_labels is not None,
        NodeOptions.sample_weight: values.sample_weight is not None,
        ColumnOptions.sample_weight_column: name not in (None, NONE),
    }
    given = [option for option, is_so in is_given.items() if is_so]
    if len(given) > 1:
        raise InputError(f"{given[0]} and {given[1]} each say what the labels stand for. Give only one.")
    if values.new_labels is not None and nodes.weight is not None:
        raise InputError(f"The graph has weights of its own, so it cannot take {NodeOptions.new_labels} too.")
    tables = [nodes.table]
    if reading.prediction_table is not None and form != "ranking":
        tables.append(reading.prediction_table())
    if name is not None and name != NONE and nodes.weight is None and tables[-1].named(name) is None:
        raise nodes.table.lacks(name, f"Check {ColumnOptions.sample_weight_column}.")
    is_silent = given or name == NONE or nodes.weight is not None
    if not is_silent and any(name_key(each) == SAMPLE_WEIGHT for table in tables for each in table.names):
        reading.warn(UNUSED_WEIGHTS)


def read_weights(nodes: NodeTable, order: NodeOrder, reading: Reading) -> tuple[Array | None, str | None]:
    """Each node's weight or NaN, and the name of their column. They are checked where they are used."""
    table: Table
    if (aligned := given_values(order, reading, "sample_weight", "sample weights")) is not None:
        table, column, rows, name = one_column(aligned.values, "the sample weights", SAMPLE_WEIGHT), 0, aligned.rows, ""
    elif nodes.weight is not None:
        table, column, rows, name = (
            nodes.table,
            nodes.weight,
            nodes.table.row_numbers(),
            nodes.table.names[nodes.weight],
        )
    else:
        return None, None
    if table.holds_vectors(column):
        weights = finite_numbers(table, column)
    else:
        weights = table.plain_numbers(column, IF_NO_WEIGHT)
    return spread(weights.astype(float), rows, len(order), np.nan), name or None
