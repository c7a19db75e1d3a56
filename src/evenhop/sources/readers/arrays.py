"""What the readers of arrays share: nodes that go by row number, with a column for each array about them."""

from collections.abc import Callable, Mapping

import numpy as np

from evenhop.graph import Array
from evenhop.sources.edge_columns import edge_column_names
from evenhop.sources.foreign import Values
from evenhop.sources.node_roles import with_chosen_roles
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.sources.tables.frames import MemoryTable
from evenhop.support.errors import InputError, listing

WEIGHTS_IGNORED = "Edges are unweighted here; the weights were ignored."


def edge_value_table(where: str, values_of: Callable[[str], Values], reading: Reading) -> MemoryTable | None:
    """The values that the options name as the edges' types, weights and times."""
    columns = [(name, values_of(name)) for name in dict.fromkeys(edge_column_names(reading).values())]
    return MemoryTable(where, columns) if columns else None


def edge_attributes(arrays: Mapping[str, Values], edges: int, where: str, reading: Reading) -> MemoryTable | None:
    for name in edge_column_names(reading).values():
        if name not in arrays or np.shape(arrays[name])[:1] != (edges,):
            raise InputError(f"{where} has no {name!r} with a value for each edge. It has {listing(arrays, 30)}.")
    return edge_value_table(where, arrays.__getitem__, reading)


def numbered_nodes(
    ids: Array, where: str, reading: Reading, columns: Mapping[str, Values] | None = None, label: str | None = None
) -> NodeTable:
    """The node table of these ids and `columns`. `label` names the one of those that holds the labels."""
    columns = columns or {}
    if label is not None:
        shape = np.shape(columns[label])
        if shape[:1] != (len(ids),):
            count = shape[0] if shape else 1
            raise InputError(f"{label} has {count:,} values for {len(ids):,} nodes; evenhop audits node classifiers.")
    table = MemoryTable(where, [("" if "id" in columns else "id", ids), *columns.items()])
    position = None if label is None else 1 + list(columns).index(label)
    return with_chosen_roles(NodeTable(table=table, id=0, label=position, split=None, known_ids=ids), reading)
