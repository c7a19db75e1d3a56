"""A model's table beside the nodes in the database, as `sources.model_table` has it in memory."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from evenhop.graph import NO_SPLIT
from evenhop.reduce.sql.expressions import Sql, count_of, total
from evenhop.reduce.sql.graph import SqlGraph, SqlSets
from evenhop.reduce.sql.reading.ids import SqlIndex, read_ids
from evenhop.reduce.sql.reading.tables import DatabaseTable, SqlIds
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.sources.model_split import SplitRows, models_split
from evenhop.sources.model_table import columns_with_roles, id_column, own_split_codes, split_column, weight_column
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.support.errors import InputError


@dataclass(eq=False)
class SqlModelTable:
    """A model's own table, or the node table. Read columns from `table`, and take them `over_nodes` all at once."""

    table: DatabaseTable
    graph: SqlGraph
    taken: Collection[int | None]
    """The columns that have another role, such as the ids."""
    _ids: tuple[SqlIndex, int] | None = None
    """What its column of ids is looked up in, and that column. The node table's rows need none."""
    _split: Sql | None = None
    """Over the table's rows at first, and over the nodes once `is_listed` is."""
    is_listed: Sql | None = None
    """Whether the table has a row for the node. It is there once `over_nodes` has been called."""
    working_columns: Collection[Sql] = ()
    """Kept columns of the nodes that are needless once the predictions are made."""

    @property
    def where(self) -> str:
        return self.table.where

    @classmethod
    def of_table(
        cls, table: DatabaseTable, graph: SqlGraph, index: SqlIndex, reading: Reading, *, may_choose_split: bool
    ) -> Self:
        ids, column = id_column(table, reading), split_column(table, reading, may_choose=may_choose_split)
        table.study([column], ids=[ids])
        model = cls(table, graph, (ids, column, weight_column(table, reading)), (index, ids))
        reading.enter_context(model._faulty_ids_first())
        if column is not None:
            names = table.categories(column)
            model._split = names.spread(own_split_codes(names.values, table))
        return model

    @classmethod
    def of_nodes(cls, nodes: NodeTable[DatabaseTable], graph: SqlGraph) -> Self:
        return cls(nodes.table, graph, columns_with_roles(nodes))

    def over_nodes(self, *columns: Sql) -> list[Sql]:
        """Columns of `table.rows`, as kept columns of the graph's nodes. They are NULL for a node that is not listed.

        Each call stores the nodes. The first refuses an unknown or repeated id.
        """
        nodes = self.graph.nodes
        if self.is_listed is not None:
            kept = nodes.keep(*self.joined(nodes, *columns))
            nodes.store()
            return kept
        is_listed, split, *joined = self.joined(nodes, "TRUE", self._split or str(NO_SPLIT), *columns)
        is_listed, split, *kept = nodes.keep(f"{is_listed} IS NOT NULL", f"coalesce({split}, {NO_SPLIT})", *joined)
        nodes.store()
        self.is_listed, self._split = is_listed, self._split and split
        # A repeated id has made more rows, and an unknown one has found none.
        if self._ids and nodes.totals("count(*)", count_of(is_listed)) != [self.graph.count, len(self.table)]:
            self._ids[0].join(self.table, self._ids[1])
        return kept

    def joined(self, nodes: Rows, *columns: Sql) -> list[Sql]:
        """Add columns of `table.rows` to the graph's nodes, or to a fork of them. Nothing is stored or checked."""
        rows, keys = self.table.rows.fork(), [POS, POS]
        if self._ids:
            index, column = self._ids
            own_ids = SqlIds(self.graph.ids, self.graph.has_text_ids)
            keys = index.keys((nodes, own_ids), (rows, read_ids(self.table, column)))
        return nodes.join(rows, keys[0], keys[1], columns)

    @contextmanager
    def _faulty_ids_first(self) -> Iterator[None]:
        """The ids are checked late, to save a join. Yet a fault in them is the one to tell of, as in memory."""
        try:
            yield
        except InputError:
            if self._ids and self.is_listed is None:
                self._ids[0].join(self.table, self._ids[1])
            raise

    def split_beside(self, graph: SqlGraph, reading: Reading) -> Sql | None:
        """What the model's own split adds to the graph's, as a kept column."""
        if self.is_listed is None and self._ids:
            self.over_nodes()
        if self._split is None:
            return None
        # Four digits of two bits each.
        digits = (f"{self._split} + 1", f"{graph.split or 0} + 1", str(self.is_listed), _is_labelled(graph))
        (kind,) = graph.nodes.define(total(f"CAST({each} AS INTEGER) * {4**n}" for n, each in enumerate(digits)))
        kinds, sizes = graph.nodes.grouped([kind], ["count(*)"])
        own, of_graph, is_listed, is_labelled = (kinds // 4**n % 4 for n in range(4))
        rows = SplitRows(own - 1, is_listed > 0, is_labelled > 0, None if graph.split is None else of_graph - 1, sizes)
        if (split := models_split(rows, self.where, reading)) is None:
            return None
        changes = [
            f"WHEN {old} THEN {new}"
            for old, new in zip(kinds[split != rows.own], split[split != rows.own], strict=True)
        ]
        return (
            graph.nodes.keep(f"CASE {kind} {' '.join(changes)} ELSE {self._split} END")[0] if changes else self._split
        )


def _is_labelled(graph: SqlGraph) -> Sql:
    if isinstance(graph.target, SqlSets):
        return graph.target.known
    return f"{graph.labels.codes} >= 0" if graph.target is None else f"{graph.target} IS NOT NULL"
