"""A node table: ids, labels, split, attributes, and any predictions beside them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.io.arrays import split_codes
from evenhop.io.ids import IdIndex, id_values, read_ids
from evenhop.io.options import IF_PRESENT, Reading, as_names
from evenhop.io.outputs import Outputs, find_output_columns
from evenhop.io.table import Table
from evenhop.io.table_files import open_table
from evenhop.support.errors import InputError

_TOTALS = ("total", "totals", "grand total", "sum")
_NAMED_LIKE_AN_ID = re.compile(r"(?i:(.*[ _.])?(id|node|nodeid|index))|.*[a-z]I[dD]")


@dataclass(frozen=True, eq=False)
class Nodes:
    ids: Array
    labels: Categories
    split: Array | None
    attributes: dict[str, Column]
    outputs: Outputs | None
    notes: tuple[str, ...]


def expected_names(reading: Reading) -> list[str]:
    return [
        reading.id_column or "id",
        "label" if reading.label_column in (None, IF_PRESENT) else str(reading.label_column),
        reading.prediction_column or "prediction",
        reading.score_column or "score",
        reading.split_column or "split",
    ]


def read_nodes(source: Any, reading: Reading, with_outputs: bool) -> Nodes:
    with open_table(source, "The node table", expected_names(reading), reading.encoding) as table:
        label = None
        if reading.label_column == IF_PRESENT:
            label = table.find("label")
        elif reading.label_column != "none" and reading.labels is None:
            way_out = "Name the true labels with --label-column, or pass --label-column none."
            label = table.require(reading.label_column or "label", way_out)
        id_column = _id_column(table, reading, label)
        ids, notes = _ids(table, id_column)
        labels = Categories(np.full(len(ids), -1, np.int32), ()) if label is None else table.categories(label)
        _refuse_row_of_totals(table, ids, labels)
        split = table.find(reading.split_column or "split") if reading.split_column != "none" else None
        if with_outputs:
            split = table.optional(reading.split_column, "split", "--split-column")
        output_columns = find_output_columns(table, reading, labels.names, required=with_outputs)
        # A renamed role leaves its default name reserved: `label` beside `--label-column y` is no feature.
        reserved = {id_column, label, split, *output_columns.all, *map(table.find, ("id", "label", "split"))}
        categorical = {table.require(name, "Check --categorical.") for name in as_names(reading.categorical)}
        attributes = {
            name: table.categories(column) if column in categorical else table.column(column)
            for column, name in enumerate(table.names)
            if name and column not in reserved and table.find(name) == column
        }
        return Nodes(
            ids=ids,
            labels=labels,
            split=None if split is None else split_codes(table.categories(split), f"The split in {table.where}"),
            attributes=attributes,
            outputs=output_columns.read(table, np.arange(len(ids))) if with_outputs else None,
            notes=notes,
        )


def _refuse_row_of_totals(table: Table, ids: Array, labels: Categories) -> None:
    """A word in a vocabulary may be "total" too, but it would share its label with other nodes."""
    label = labels.codes[-1]
    if str(ids[-1]).casefold() in _TOTALS and (label < 0 or labels.sizes()[label] == 1):
        raise InputError(f"{table.where} ends with a row called {ids[-1]!r}. Remove it, or move it up if it is a node.")


def _id_column(table: Table, reading: Reading, label: int | None) -> int | None:
    column = table.optional(reading.id_column, "id", "--id-column")
    if column is not None or reading.id_column == "none":
        return column
    # Row numbers in place of a real id column would join every edge to the wrong node.
    for column, name in enumerate(table.names):
        if column != label and (column == 0 or _NAMED_LIKE_AN_ID.fullmatch(name)):
            ids = table.ids(column)
            if isinstance(ids, Categories) and not isinstance(table.column(column), Categories):
                continue
            values = ids.codes if isinstance(ids, Categories) else ids
            if len(np.unique(values)) == len(values):
                if not name:
                    return column
                table.require(
                    "id", f"If {name!r} holds the ids, pass --id-column; for row numbers, pass --id-column none."
                )
    return None


def _ids(table: Table, column: int | None) -> tuple[Array, tuple[str, ...]]:
    ids = np.arange(len(table.ids(0))) if column is None else id_values(read_ids(table, column))
    if not len(ids):
        raise InputError(f"{table.where} has a header and no rows.")
    if column is None:
        return ids, ("The node table has no ids, so nodes go by row number, counted from 0.",)
    IdIndex(ids).join(table, column)
    return ids, () if table.names[column] else ("The node table's unnamed first column was taken as the ids.",)
