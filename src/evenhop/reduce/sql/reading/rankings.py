"""Ranked lists and held-out edges in the database, as `sources.rankings` reads them in memory."""

from collections.abc import Sequence

from evenhop.reduce.sql.graph import SqlGraph, SqlRankings
from evenhop.reduce.sql.reading.ids import SqlIndex
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.sources.reading import Reading


def read_rankings(
    tables: Sequence[DatabaseTable], truth: object, k: int, graph: SqlGraph, nodes: SqlIndex, reading: Reading
) -> list[SqlRankings]:
    """The rankings of each model's table, over the same items. It `keep`s columns in `graph.nodes`."""
    raise NotImplementedError
