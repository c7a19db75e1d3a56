"""Why an edge list names nodes that the node table lacks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.arrays import distinct_in_place
from evenhop.graph.columns import as_categories
from evenhop.sources.ids import IdIndex, all_differ, id_key, id_values, is_in_order, is_text, require_known
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable, TableKind
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.support.errors import listing
from evenhop.support.options import ColumnOptions, GraphOptions, TextOptions

_GENERAL_ADVICE = f"Correct the ids, or pass {GraphOptions.add_unknown_nodes(True)} to take them as unlabelled nodes."
_MOST_COLUMNS_TO_TRY = 100
PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class _Cause:
    advice: str
    is_certain: bool
    """Whether adding the unknown ends as nodes is sure to give a wrong graph."""


class UnknownEnds(ABC, Generic[TableKind]):
    """The facts that explain them. In a bipartite graph, the `target` of `edges` is their source again."""

    def __init__(self, edges: EdgeTable[TableKind], nodes: NodeTable[TableKind]) -> None:
        self.edges, self.nodes = edges, nodes

    @abstractmethod
    def first_column_counts_rows(self) -> bool:
        """Whether it counts from 0 or 1, and the next two are both integers or both text."""

    @abstractmethod
    def known_share(self) -> float:
        """Of the different ends."""

    @abstractmethod
    def integer_range(self) -> tuple[int, int] | None:
        """The least and the greatest end, if all are integers."""

    @abstractmethod
    def held_by(self, columns: list[int]) -> list[int]:
        """Those of these columns of the node table that repeat no value, and hold every end."""

    @abstractmethod
    def nodes_count_from(self, first: int) -> bool:
        """Whether their ids are `first`, `first` + 1, …, in any order."""

    @abstractmethod
    def first_node_ids(self) -> Iterable[object]: ...

    @abstractmethod
    def are_all_in_first_row(self) -> bool: ...

    @abstractmethod
    def refuse(self, advice: str) -> None: ...


def explain_unknown_ends(ends: UnknownEnds[BaseTable], reading: Reading) -> None:
    """Refuse the edges, unless the user asked to add their unknown ends and nothing shows that to be wrong."""
    cause = _likely_cause(ends, reading)
    if not reading.options.tables.add_unknown_nodes or (cause and cause.is_certain):
        ends.refuse(_GENERAL_ADVICE if cause is None else cause.advice)
    elif cause is not None:
        reading.warn(f"{GraphOptions.add_unknown_nodes(True)} may hide a mistake. {cause.advice}")


def tell_of_added_nodes(count: int, reading: Reading) -> None:
    reading.note(f"Edge ends that are not in the node table, added as unlabelled nodes: {count:,}.")


def _likely_cause(ends: UnknownEnds[BaseTable], reading: Reading) -> _Cause | None:
    table, nodes = ends.edges.table, ends.nodes
    # As when pandas writes its index and no header.
    may_number_rows = table.headerless and len(table.names) >= 3 and ends.edges.source == 0 and len(table) > 3
    if may_number_rows and ends.first_column_counts_rows():
        advice = (
            f"Its first column numbers the rows. If the ends follow, pass {ColumnOptions.source_column(2)} "
            f"{ColumnOptions.target_column(3)}."
        )
        return _Cause(advice, is_certain=False)
    known_share = ends.known_share()
    if columns := [nodes.table.names[column] for column in ends.held_by(_could_be_ids(nodes))]:
        as_ids = " or ".join(map(ColumnOptions.id_column, columns))
        is_certain = known_share == 0 or reading.options.columns.id_column is None
        return _Cause(f"The node table's column {listing(columns)} holds every edge end: pass {as_ids}.", is_certain)
    if (span := ends.integer_range()) is not None:
        if cause := _counted_from_another_number(ends, *span):
            return cause
        if known_share < 0.5 and nodes.id is not None and span[0] >= 0 and span[1] < len(nodes.table):
            return _Cause(
                f"The edge ends could be row numbers, counted from 0: pass {ColumnOptions.id_column('none')}.",
                known_share == 0,
            )
    if known_share == 0:
        examples = listing(ends.first_node_ids())
        return _Cause(
            f"No edge end is a node: their ids are such as {examples}. Check {ColumnOptions.id_column}.",
            is_certain=True,
        )
    if table.headerless and not reading.options.tables.add_unknown_nodes and ends.are_all_in_first_row():
        advice = (
            f"If that line is a header or a count, pass {TextOptions.skip_rows(1)}; if it is an edge, "
            f"{GraphOptions.add_unknown_nodes(True)}."
        )
        return _Cause(advice, is_certain=False)
    return None


def _could_be_ids(nodes: NodeTable[BaseTable]) -> list[int]:
    table, taken = nodes.table, (nodes.id, nodes.label, nodes.split)
    names = enumerate(table.names[:_MOST_COLUMNS_TO_TRY])
    return [column for column, name in names if name and column not in taken and not table.holds_vectors(column)]


def _counted_from_another_number(ends: UnknownEnds[BaseTable], least: int, most: int) -> _Cause | None:
    """The cause, if the edges count from 1 and the nodes from 0, or the other way round."""
    nodes, count = ends.nodes, len(ends.nodes.table)
    if least >= 1 and most == count and ends.nodes_count_from(0):
        first, way_out = 0, "Add 1 to the ids, or subtract 1 from the edge ends."
        if nodes.id is None:
            way_out = "Give the node table a column `id` that counts from 1, or subtract 1 from the edge ends."
    elif least == 0 and most < count and ends.nodes_count_from(1):
        first, way_out = 1, "Subtract 1 from the ids, or add 1 to the edge ends."
    else:
        return None
    advice = f"The edges seem to count from {1 - first}, and the nodes count from {first}. {way_out}"
    return _Cause(advice, is_certain=nodes.id is None)


class UnknownEndsInMemory(UnknownEnds[Table]):
    def __init__(self, edges: EdgeTable, nodes: NodeTable, rows: EdgeRows) -> None:
        """In `rows`, an unknown end is -1."""
        super().__init__(edges, nodes)
        self._rows = rows

    @cached_property
    def _ends(self) -> Array | Categories:
        """Each id that is an edge end, once. If all are integers, they are sorted."""
        sources, targets = map(self.edges.table.ids, (self.edges.source, self.edges.target))
        if not isinstance(sources, Categories) and not isinstance(targets, Categories):
            return distinct_in_place(np.concatenate([sources, targets]))
        names = tuple({id_key(name) for ends in (sources, targets) for name in as_categories(ends).names})
        if all(map(PLAIN_INTEGER.fullmatch, names)):
            return np.sort(np.array(names).astype(np.int64))
        return Categories(np.arange(len(names)), names)

    def first_column_counts_rows(self) -> bool:
        first, second, third = map(self.edges.table.ids, range(3))
        if isinstance(first, Categories) or is_text(first) or is_text(second) != is_text(third):
            return False
        return first[0] in (0, 1) and is_in_order(first - first[0])

    def known_share(self) -> float:
        return float(np.mean(self.nodes.index.rows(self._ends) >= 0))

    def integer_range(self) -> tuple[int, int] | None:
        return None if isinstance(self._ends, Categories) else (self._ends[0], self._ends[-1])

    def held_by(self, columns: list[int]) -> list[int]:
        def holds_all(ids: Array | Categories) -> bool:
            return all_differ(ids) and bool((IdIndex(id_values(ids)).rows(self._ends) >= 0).all())

        return [column for column in columns if holds_all(self.nodes.table.ids(column))]

    def nodes_count_from(self, first: int) -> bool:
        return self.nodes.index.rows_of_numbers(first) is not None

    def first_node_ids(self) -> Iterable[object]:
        return self.nodes.index.ids[:3]

    def are_all_in_first_row(self) -> bool:
        return not ((self._rows.sources[1:] < 0) | (self._rows.targets[1:] < 0)).any()

    def refuse(self, advice: str) -> None:
        for column, ends in ((self.edges.source, self._rows.sources), (self.edges.target, self._rows.targets)):
            require_known(ends < 0, self.edges.table, column, advice, rows="edges")
