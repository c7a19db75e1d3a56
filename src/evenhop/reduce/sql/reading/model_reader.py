"""The steps of `sources.model_reader` in the database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from evenhop.reduce.sql.expressions import Sql
from evenhop.reduce.sql.graph import SqlAnswers, SqlGraph, SqlPredictions, SqlSets
from evenhop.reduce.sql.reading.answers import measured_columns, predicted_numbers, predicted_sets
from evenhop.reduce.sql.reading.build import build
from evenhop.reduce.sql.reading.classifier import PAIRS, SqlColumns
from evenhop.reduce.sql.reading.models import SqlModelTable
from evenhop.reduce.sql.reading.rankings import read_rankings, with_one_item_a_row
from evenhop.reduce.sql.reading.reading import SqlReading
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.sources.decision_rule import DecisionRule
from evenhop.sources.foreign import Values
from evenhop.sources.item_tables import listed_table
from evenhop.sources.model_reader import BaseModelReader
from evenhop.sources.model_table import role_column
from evenhop.sources.reading import Reading
from evenhop.sources.vectors import holds_pairs
from evenhop.support.errors import NeedsMemoryError
from evenhop.support.options.tasks import form_of


class SqlModelReader(BaseModelReader[SqlGraph, SqlModelTable, SqlPredictions, SqlAnswers]):
    """The columns that it gives are kept, and not yet stored."""

    _reading: SqlReading

    def _build(self) -> SqlGraph:
        for _, opened in self._models:
            if opened is not None:
                self._refuse_early(cast(DatabaseTable, opened()))
        graph, self._index = build(self._source, self._reading)
        return graph

    def _refuse_early(self, table: DatabaseTable) -> None:
        """A model's table that needs memory says so before the edges are read. Its notes come later, in their turn."""
        quiet = Reading(self._reading.options)
        if form_of(quiet.options.values.task or self._source.task) == "ranking":
            with_one_item_a_row(listed_table(table, quiet))
            return
        for column in (role_column(table, role, quiet) for role in ("score", "prediction")):
            if column is not None and holds_pairs(table, column):
                raise NeedsMemoryError(PAIRS)

    def _node_table(self) -> SqlModelTable:
        return SqlModelTable.of_nodes(self._source.nodes, self._graph)

    def _own_table(self, given: Values, opened: Callable[[], DatabaseTable] | None) -> SqlModelTable:
        assert opened is not None, "`loading.obstacle` leaves bare values to memory."
        return SqlModelTable.of_table(
            opened(), self._graph, self._index, self._reading, may_choose_split=self._may_choose_split
        )

    def _columns(self, table: SqlModelTable) -> SqlColumns:
        return SqlColumns(table)

    def _finished(self, predictions: SqlPredictions, table: SqlModelTable, graph: SqlGraph) -> SqlPredictions:
        graph.nodes.forget(*table.working_columns)
        scores = predictions.scores and graph.nodes.keep(*predictions.scores)
        return replace(predictions, predicted=predictions.predicted.kept(graph.nodes), scores=scores)

    def _measured(self, given: Values, tables: list[SqlModelTable]) -> dict[str, Sql]:
        return measured_columns(given, tables)

    def _numbers_or_sets(self, table: SqlModelTable, deciding: DecisionRule) -> Sql | SqlSets:
        if self._form == "number":
            return predicted_numbers(table, self._graph, self._reading)
        return predicted_sets(table, self._graph, deciding, self._reading)

    def _read_rankings(self, tables: list[DatabaseTable], truth: object, k: int) -> Sequence[object]:
        return read_rankings(tables, truth, k, self._graph, self._index, self._reading)

    def _answers(self, predicted: Any, measured: Mapping[str, Sql], split: Sql | None) -> SqlAnswers:
        return SqlAnswers(predicted, measured, split)
