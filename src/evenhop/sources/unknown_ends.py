"""Why an edge list names nodes that the node table lacks."""

import re
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.arrays import distinct_in_place
from evenhop.graph.columns import as_categories
from evenhop.sources.ids import IdIndex, all_differ, id_key, id_values, is_in_order, is_text, require_known
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable
from evenhop.support.errors import listing
from evenhop.support.options import ColumnOptions, GraphOptions, TextOptions

_GENERAL_ADVICE = f"Correct the ids, or pass {GraphOptions.add_unknown_nodes(True)} to take them as unlabelled nodes."
_MOST_COLUMNS_TO_TRY = 100
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class _Cause:
    advice: str
    is_certain: bool
    """Whether adding the unknown ends as nodes is sure to give a wrong graph."""


def explain_unknown_ends(edges: EdgeTable, nodes: NodeTable, rows: EdgeRows, reading: Reading) -> None:
    """Refuse the edges, unless the user asked to add their unknown ends and nothing shows that to be wrong."""
    cause = _likely_cause(edges, nodes, rows, reading)
    if reading.options.tables.add_unknown_nodes and not (cause and cause.is_certain):
        if cause is not None:
            reading.warn(f"{GraphOptions.add_unknown_nodes(True)} may hide a mistake. {cause.advice}")
        return
    for column, ends in ((edges.source, rows.sources), (edges.target, rows.targets)):
        require_known(ends < 0, edges.table, column, _GENERAL_ADVICE if cause is None else cause.advice, rows="edges")


def _likely_cause(edges: EdgeTable, nodes: NodeTable, rows: EdgeRows, reading: Reading) -> _Cause | None:
    if _starts_with_row_numbers(edges):
        advice = (
            f"Its first column numbers the rows. If the ends follow, pass {ColumnOptions.source_column(2)} "
            f"{ColumnOptions.target_column(3)}."
        )
        return _Cause(advice, is_certain=False)
    ends = _distinct_ends(edges)
    known_share = float(np.mean(nodes.index.rows(ends) >= 0))
    if columns := _columns_that_hold(ends, nodes):
        as_ids = " or ".join(map(ColumnOptions.id_column, columns))
        is_certain = known_share == 0 or reading.options.columns.id_column is None
        return _Cause(f"The node table's column {listing(columns)} holds every edge end: pass {as_ids}.", is_certain)
    if not isinstance(ends, Categories) and not is_text(ends):
        if cause := _counted_from_another_number(ends, nodes):
            return cause
        if known_share < 0.5 and nodes.id is not None and ends[0] >= 0 and ends[-1] < len(nodes.index.ids):
            return _Cause(
                f"The edge ends could be row numbers, counted from 0: pass {ColumnOptions.id_column('none')}.",
                known_share == 0,
            )
    if known_share == 0:
        examples = listing(nodes.index.ids[:3])
        return _Cause(
            f"No edge end is a node: their ids are such as {examples}. Check {ColumnOptions.id_column}.",
            is_certain=True,
        )
    unknown = np.flatnonzero((rows.sources < 0) | (rows.targets < 0))
    is_only_the_first_line = edges.table.headerless and len(unknown) == 1 and unknown[0] == 0
    if is_only_the_first_line and not reading.options.tables.add_unknown_nodes:
        advice = (
            f"If that line is a header or a count, pass {TextOptions.skip_rows(1)}; if it is an edge, "
            f"{GraphOptions.add_unknown_nodes(True)}."
        )
        return _Cause(advice, is_certain=False)
    return None


def _starts_with_row_numbers(edges: EdgeTable) -> bool:
    """Whether the first column counts the rows, as when pandas writes its index and no header."""
    if not edges.table.headerless or len(edges.table.names) < 3 or edges.source != 0:
        return False
    first, second, third = map(edges.table.ids, range(3))
    if isinstance(first, Categories) or is_text(first) or is_text(second) != is_text(third):
        return False
    return len(first) > 3 and first[0] in (0, 1) and is_in_order(first - first[0])


def _distinct_ends(edges: EdgeTable) -> Array | Categories:
    """Each id that is an edge end, once. If all are integers, they are sorted."""
    sources, targets = edges.table.ids(edges.source), edges.table.ids(edges.target)
    if not isinstance(sources, Categories) and not isinstance(targets, Categories):
        return distinct_in_place(np.concatenate([sources, targets]))
    names = tuple({id_key(name) for ends in (sources, targets) for name in as_categories(ends).names})
    if all(map(_PLAIN_INTEGER.fullmatch, names)):
        return np.sort(np.array(names).astype(np.int64))
    return Categories(np.arange(len(names)), names)


def _columns_that_hold(ends: Array | Categories, nodes: NodeTable) -> list[str]:
    """The node table's other columns that could be its ids, and hold every one of `ends`."""
    table, found = nodes.table, []
    for column, name in enumerate(table.names[:_MOST_COLUMNS_TO_TRY]):
        if name and column not in (nodes.id, nodes.label, nodes.split) and not table.holds_vectors(column):
            ids = table.ids(column)
            if all_differ(ids) and (IdIndex(id_values(ids)).rows(ends) >= 0).all():
                found.append(name)
    return found


def _counted_from_another_number(ends: Array, nodes: NodeTable) -> _Cause | None:
    """The cause, if the edges count from 1 and the nodes from 0, or the other way round."""
    count = len(nodes.index.ids)
    if ends[0] >= 1 and ends[-1] == count and nodes.index.rows_of_numbers(0) is not None:
        first, way_out = 0, "Add 1 to the ids, or subtract 1 from the edge ends."
        if nodes.id is None:
            way_out = "Give the node table a column `id` that counts from 1, or subtract 1 from the edge ends."
    elif ends[0] == 0 and ends[-1] < count and nodes.index.rows_of_numbers(1) is not None:
        first, way_out = 1, "Subtract 1 from the ids, or add 1 to the edge ends."
    else:
        return None
    advice = f"The edges seem to count from {1 - first}, and the nodes count from {first}. {way_out}"
    return _Cause(advice, is_certain=nodes.id is None)
