"""An edge list, with a header or without, as row numbers of the node table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.columns import as_number
from evenhop.io.ids import IdIndex, id_key, id_values, read_ids
from evenhop.io.options import Reading
from evenhop.io.table import Table
from evenhop.io.table_files import open_table
from evenhop.support.errors import InputError, listing

_USUAL_NAMES = (("source", "target"), ("src", "dst"), ("from", "to"), ("fromnodeid", "tonodeid"))


@dataclass(frozen=True, eq=False)
class Edges:
    sources: Array
    targets: Array
    added_ids: Array
    """Edge ends that the node table lacks. Their rows follow its last."""
    notes: tuple[str, ...]


def read_edges(source: Any, index: IdIndex, reading: Reading) -> Edges:
    expected = {name.casefold() for pair in _USUAL_NAMES for name in pair}
    given = {name.casefold() for name in (reading.source_column, reading.target_column) if name}
    first_row: list[str] = []

    def is_header(cells: tuple[str, ...]) -> bool:
        first_row.extend(cells)
        if len({cell.casefold() for cell in cells} & (expected | {n for n in given if not n.isdigit()})) >= 2:
            return True
        # pandas numbers the columns of a frame that has no names, after an unnamed index.
        if not cells[0]:
            return True
        return not any(cell in index or as_number(cell.replace(",", ".")) is not None for cell in cells[:2])

    with open_table(source, "The edge list", expected | given, reading.encoding, is_header) as table:
        columns, notes = _end_columns(table, reading)
        named = {table.names[column].casefold() for column in columns} <= expected | given
        if not named and table.names == tuple(first_row):
            if reading.add_unknown_nodes:
                raise InputError(
                    f"The first line of {table.where} may be a header or an edge between unknown nodes. Name the "
                    "columns with --source-column and --target-column, or add the header `source,target`."
                )
            notes.append(f"The first line of the edge list was taken as its header: {listing(table.names)}.")
        added: dict[str, int] = {}
        sources, targets = (_rows(table, column, index, added, reading) for column in columns)
    if added:
        notes.append(f"Edge ends that are not in the node table, added as unlabelled nodes: {len(added):,}.")
    return Edges(sources, targets, np.array(list(added), dtype=object), tuple(notes))


def _end_columns(table: Table, reading: Reading) -> tuple[list[int], list[str]]:
    way_out = "Name the two ends with --source-column and --target-column."
    usual = ([table.find(name) for name in pair] for pair in _USUAL_NAMES)
    headerless = table.names[:2] == ("1", "2")
    if reading.source_column or reading.target_column:
        names = (reading.source_column or "source", reading.target_column or "target")
        columns = [table.require(name, way_out) for name in names]
    elif found := next((pair for pair in usual if None not in pair), None):
        columns = [column for column in found if column is not None]
    else:
        columns = [i for i, name in enumerate(table.names) if name][: 2 if headerless else None]
        if len(columns) != 2:
            raise InputError(f"{table.where} has the columns {listing(table.names, 30)}. {way_out}")
    if columns[0] == columns[1]:
        raise InputError("--source-column and --target-column name the same column.")
    ignored = [name for i, name in enumerate(table.names) if i not in columns and name]
    return columns, [f"Edges are unweighted here; columns ignored: {listing(ignored)}."] * bool(ignored)


def _rows(table: Table, column: int, index: IdIndex, added: dict[str, int], reading: Reading) -> Array:
    ids = read_ids(table, column)
    rows = index.rows(ids)
    unknown = np.flatnonzero(rows < 0)
    if not len(unknown):
        return rows
    strangers = ids[unknown]
    if not reading.add_unknown_nodes:
        raise InputError(
            f"{table.where} has {len(unknown):,} edges whose {table.names[column]!r} is not among the nodes, such "
            f"as {listing(id_values(strangers[np.arange(min(5, len(unknown)))]))}. Correct the ids, or pass "
            "--add-unknown-nodes to take them as unlabelled nodes."
        )
    distinct = strangers if isinstance(strangers, Categories) else Categories.from_numbers(strangers)
    lookup = np.zeros(len(distinct.names), np.int32)
    for code in np.unique(distinct.codes):
        lookup[code] = added.setdefault(id_key(distinct.names[code]), len(index.ids) + len(added))
    rows[unknown] = lookup[distinct.codes]
    return rows
