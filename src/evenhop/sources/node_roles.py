"""Which columns of a node table are the ids, the labels, the split and the sample weights."""

import re
from dataclasses import replace
from typing import Any, TypeVar

from evenhop.sources.attributes import BaseAttributes
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.sources.split_names import mask_columns
from evenhop.sources.tables.headers import NodeHeader
from evenhop.sources.tables.opening import open_table
from evenhop.sources.tables.table import BaseTable, is_column_number, is_unnamed_index
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions

AnyTable = TypeVar("AnyTable", bound=BaseTable)
NAMED_LIKE_AN_ID = re.compile(r"(?i:(.*[ _.])?(id|node|nodeid|index))|.*[a-z]I[dD]")
WHAT = "the node table"


def open_node_table(given: object, reading: Reading, no_header: bool = False) -> Any:
    columns = reading.options.columns
    wanted = [columns.id_column or "id", columns.label_column or "label", columns.split_column or "split"]
    if reading.prediction_table is None:
        wanted += [columns.prediction_column or "prediction", columns.score_column or "score"]
    rule = NodeHeader((name for name in wanted if name != NONE), no_header or reading.options.text.no_header)
    return open_table(given, WHAT, rule, reading)


def roles_by_name(
    table: AnyTable, reading: Reading, own_ids: int | None = None, own_weights: str | None = None
) -> NodeTable[AnyTable]:
    """The roles in a user's own table, where a column that an option names must exist.

    `own_ids` is the column of ids of a source that has its own, as NetworkX does. `own_weights` names the
    weights of an exported graph.
    """
    label = _label_column(table, reading)
    if own_ids is None:
        id_column = _id_column(table, reading, label)
    else:
        id_column = chosen_column(table, "id_column", own_ids, reading)
    # A renamed role leaves its default name reserved: `label` beside `--label-column y` is no feature.
    defaults = frozenset(column for column in map(table.named, ("id", "label", "split")) if column is not None)
    split = chosen_column(table, "split_column", table.named("split"), reading)
    masks = tuple(map(table.names.index, mask_columns(table.names))) if split is None else ()
    weight = _weight_column(table, table.named(own_weights) if own_weights else None, reading)
    return NodeTable(table=table, id=id_column, label=label, split=split, weight=weight, masks=masks, reserved=defaults)


def with_chosen_roles(nodes: NodeTable, reading: Reading) -> NodeTable:
    """The roles of a source that has its own, after the options have moved any to another column."""
    table, before = nodes.table, (nodes.id, nodes.label, nodes.split, nodes.weight)
    id_column = chosen_column(table, "id_column", nodes.id, reading)
    return replace(
        nodes,
        id=id_column,
        label=chosen_column(table, "label_column", nodes.label, reading),
        split=chosen_column(table, "split_column", nodes.split, reading),
        weight=_weight_column(table, nodes.weight, reading),
        reserved=nodes.reserved | {column for column in before if column is not None},
        known_ids=nodes.known_ids if id_column == nodes.id else None,
    )


def chosen_column(table: BaseTable, keyword: str, default: int | None, reading: Reading) -> int | None:
    """The column that the option `keyword` names: None for `none`, and `default` if it names no column here."""
    name = getattr(reading.options.columns, keyword)
    if name is None:
        return default
    column = table.find(name)
    if name != NONE and column is None:
        return default
    reading.mark_used(keyword)
    return None if name == NONE else column


def names_among(*columns: str | None) -> list[str]:
    """Those of some column options that are names. A number counts the columns of one table only."""
    return [name for name in columns if name is not None and name != NONE and not is_column_number(name)]


def joining_column(table: BaseTable, reading: Reading) -> int | None:
    """The ids in a table that is joined to the nodes: called as in the node table, or `id`, or its named index."""
    name = reading.options.columns.id_column
    if name is not None and name != NONE and not table.headerless:
        column = table.named(name)
        if column is not None:
            reading.mark_used("id_column")
            return column
    column = table.named("id")
    return table.index[0] if column is None and len(table.index) == 1 else column


def _weight_column(table: BaseTable, own: int | None, reading: Reading) -> int | None:
    """A column that is named and is not here may yet be among the predictions."""
    name = reading.options.columns.sample_weight_column
    return own if name is None else None if name == NONE else table.find(name)


def _label_column(table: BaseTable, reading: Reading) -> int | None:
    name = reading.options.columns.label_column
    reading.mark_used("label_column")
    if name == NONE:
        return None
    values = reading.options.values
    if values.labels is not None or (name is None and (values.new_labels is not None or not reading.needs_labels)):
        return table.find(name or "label")
    return table.require(
        name or "label",
        f"Name the true labels with {ColumnOptions.label_column}, or pass {ColumnOptions.label_column('none')}.",
    )


def _id_column(table: BaseTable, reading: Reading, label: int | None) -> int | None:
    name = reading.options.columns.id_column
    reading.mark_used("id_column")
    if name == NONE:
        return None
    if name is not None and not _names_only_the_predictions(name, table, reading):
        return table.require(name, f"Check {ColumnOptions.id_column}.")
    if (column := table.named("id")) is not None:
        return column
    if len(table.index) == 1:
        reading.note(f"The node table's index, {table.names[table.index[0]]!r}, was taken as the ids.")
        return table.index[0]
    return _unnamed_ids(table, reading, label)


def _names_only_the_predictions(name: str, table: BaseTable, reading: Reading) -> bool:
    """Whether `--id-column` is meant for the predictions, while the node table has its usual ids."""
    has_usual_ids = table.named("id") is not None or len(table.index) == 1
    if table.find(name) is not None or not has_usual_ids or reading.prediction_table is None:
        return False
    return reading.prediction_table().named(name) is not None


def _unnamed_ids(table: BaseTable, reading: Reading, label: int | None) -> int | None:
    """The ids of a table without a column `id`: its unnamed first column, or None for row numbers.

    Row numbers in place of real ids would join every edge to the wrong node, so a likely id column is refused.
    """
    for column, name in enumerate(table.names):
        is_likely = column == 0 or NAMED_LIKE_AN_ID.fullmatch(name)
        if column != label and is_likely and table.could_be_ids(column):
            if not name:
                reading.note("The node table's unnamed first column was taken as the ids.")
                return column
            as_ids = ColumnOptions.id_column(name)
            raise table.lacks(
                "id",
                f"If {name!r} holds the ids, pass {as_ids}; for row numbers, pass {ColumnOptions.id_column('none')}.",
            )
    _check_row_numbers(table, reading)
    return None


def _check_row_numbers(table: BaseTable, reading: Reading) -> None:
    """Refuse or warn where the table shows that its row numbers may not be what the edges count."""
    if table.partitions:
        raise InputError(
            f"{table.where} has no ids, and its rows were regrouped by {table.names[table.partitions[0]]!r}, so their "
            "numbers are lost. Write it with a column `id`; if the edges count its rows as they are now, pass "
            f"{ColumnOptions.id_column('none')}."
        )
    if table.is_reindexed:
        reading.warn(
            "The node table has an index without a name, which differs from the row numbers that nodes go by. If it "
            "holds the ids, name it, as .rename_axis('id') does; if not, pass id_column='none'."
        )
    for column in table.unnamed_index:
        if not table.counts_rows(column):
            as_ids = ColumnOptions.id_column(table.names[column])
            reading.warn(
                "The node table has a stored index without a name, which differs from the row numbers that nodes go "
                f"by. If it holds the ids, pass {as_ids}; if not, {ColumnOptions.id_column('none')}."
            )


def warn_of_rival_ids(nodes: NodeTable[BaseTable], attributes: BaseAttributes[Any], reading: Reading) -> None:
    """Where the ids were a guess, a column with the same numbers in another order fits the edges just as well."""
    is_a_guess = nodes.known_ids is None and (nodes.id is None or not nodes.table.names[nodes.id])
    if not is_a_guess or reading.options.columns.id_column is not None:
        return
    taken, own = ("row number", NONE) if nodes.id is None else ("the unnamed first column", "1")
    for name in attributes.shuffled_ids([name for name in attributes.names if not is_unnamed_index(name)]):
        reading.warn(
            f"Nodes go by {taken}, and {name!r} has the same numbers in another order. If it holds the ids, pass "
            f"{ColumnOptions.id_column(name)}; if not, {ColumnOptions.id_column(own)}."
        )
