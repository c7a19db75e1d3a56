"""A reading whose tables stay in the database."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import duckdb

from evenhop.reduce.sql.databases.database import Database, new_name
from evenhop.reduce.sql.databases.spark_session import is_spark_frame
from evenhop.reduce.sql.reading.adopting import adopted, spark_table
from evenhop.reduce.sql.reading.ids import SqlIndex, node_index
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.sources.attributes import could_be_names
from evenhop.sources.options import Options
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.sources.tables.table import Table, name_key
from evenhop.support.errors import InputError
from evenhop.support.files import is_url
from evenhop.support.options.kinds import as_names
from evenhop.support.options.tasks import form_of

if TYPE_CHECKING:
    from evenhop.reduce.sql.databases.on_spark import Spark


class SqlReading(Reading):
    def __init__(self, database: Database, options: Options, **keywords: Any) -> None:
        super().__init__(options, **keywords)
        self.database = database
        self._indexes: dict[NodeTable[DatabaseTable], SqlIndex] = {}

    def table_of(self, given: Any, what: str, opened: Callable[[], Table]) -> DatabaseTable:
        spark = cast("Spark", self.database) if self.database.takes_urls else None
        if spark and is_url(given):
            return spark_table(spark.read(given), given, spark)
        if not is_spark_frame(given):
            return adopted(opened(), what, self.database)
        if spark is None:
            raise InputError(f"{what.capitalize()} is a Spark DataFrame, which DuckDB cannot read. Leave out `engine`.")
        return spark_table(given, what.capitalize(), spark)

    def index_of(self, nodes: NodeTable[DatabaseTable]) -> SqlIndex:
        """Its pass over the table also studies the `columns_to_read`."""
        if nodes not in self._indexes:
            table = nodes.table
            table.study((each for each in self.columns_to_read(nodes) if not table.holds_vectors(each)), ids=[nodes.id])
            self._indexes[nodes] = node_index(table, nodes.id)
        return self._indexes[nodes]

    def columns_to_read(self, nodes: NodeTable[DatabaseTable]) -> list[int]:
        """Those that the options show to be needed, but for the ids."""
        table, wanted = nodes.table, set(map(name_key, self.named_columns()))
        named = (each for each in nodes.other_columns if name_key(table.names[each]) in wanted)
        roles = [] if form_of(self.options.values.task or "classes") == "ranking" else [nodes.label]
        roles.append(nodes.weight)
        if self.options.values.split is None:
            roles += [nodes.split, *nodes.masks]
        return [each for each in roles if each is not None] + [each for each in named if not table.holds_vectors(each)]

    def named_columns(self) -> Iterable[str]:
        """The attributes that the verb will go by."""
        for given in (self.options.values.sensitive, self.controls, self.audited_by):
            yield from as_names(given) if could_be_names(given) else ()

    def connect(self) -> duckdb.DuckDBPyConnection:
        connection = self.database.connect()
        self.callback(connection.close)
        return connection

    def scratch_path(self) -> Path:
        """The database reads the copies of files for as long as it lives."""
        return self.database.folder / new_name()
