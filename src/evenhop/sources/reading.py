"""One act of reading: its options, what it has to tell the user, and the files that it holds open."""

import tempfile
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhop.sources.digests import content_digest
from evenhop.sources.foreign import Values, is_path
from evenhop.sources.options import Options
from evenhop.sources.source import NodeTable
from evenhop.sources.tables.connections import connect
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.support.options.commands import LOAD
from evenhop.support.options.option import Option
from evenhop.support.spelling import with_flags
from evenhop.support.warning import warn

if TYPE_CHECKING:
    import duckdb

_USED_BY_EVERY_SOURCE = (
    "graph", "nodes", "edges", "labels", "split", "sensitive", "features",
    "drop", "keep", "categorical", "missing", "unlabelled", "task",
    "sample_weight", "sample_weight_column", "new_labels", "unlabelled_as",
)  # fmt: skip
_WHY_UNUSED = {
    "encoding": "no text file was read",
    "delimiter": "no text file is divided by it",
    "skip_rows": "no text file has lines to skip above its table",
    "no_header": "no text file is without a header",
    "add_unknown_nodes": "the edges are not a table of ids",
    "split_index": "this graph has no numbered splits",
    "node_type": "the graph is not a PyG HeteroData",
    "classes": "there is no matrix of scores or of one-hot labels",
}


class Reading(ExitStack):
    """The state that every step of reading shares. Use it in a `with` block, which closes its files.

    A step that acts on an option calls `mark_used`. An option that no step used gets a warning at the end.
    """

    def __init__(
        self,
        options: Options,
        *,
        needs_labels: bool = True,
        audited_by: Sequence[str] = (),
        controls: Values = None,
        measured: Values = None,
    ) -> None:
        """`audited_by` are the attributes that the verb will go by, besides the sensitive ones.

        `controls` are columns that may explain a gap, by name or by value, as `sensitive` takes them. `measured` are
        the columns that are audited as measures.
        """
        super().__init__()
        self.options = options
        self.needs_labels = needs_labels
        self.audited_by = audited_by
        self.controls = controls
        self.measured = measured
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.prediction_table: Callable[[], BaseTable] | None = None
        """It opens the predictions, where they are a table of their own."""
        self.added_classes: dict[str, Option[Any]] = {}
        """Those that no label of the node table has, each with the option that brought it. They may be typos."""
        self.unused_times: str | None = None
        """See `Graph.unused_times`."""
        self._used = set(_USED_BY_EVERY_SOURCE)
        self._scratch_numbers = count()
        self._files: dict[object, BaseTable] = {}

    def note(self, message: str) -> None:
        """Keep a remark for the report."""
        if with_flags(message) not in self.notes:
            self.notes.append(with_flags(message))

    def warn(self, message: str) -> None:
        """Keep a warning for the report, and issue it at once, since it may explain an error that follows."""
        if with_flags(message) not in self.warnings:
            self.warnings.append(with_flags(message))
            warn(message)

    def mark_used(self, *keywords: str) -> None:
        self._used.update(keywords)

    def was_used(self, keyword: str) -> bool:
        return keyword in self._used

    def warn_of_unused_options(self) -> None:
        for keyword in self.options.given:
            if keyword not in self._used:
                column = getattr(self.options.columns, keyword, None)
                reason = _WHY_UNUSED.get(keyword, f"what was read has no column {column!r} for that role")
                self.warn(f"{LOAD.options[keyword]} was ignored: {reason}.")

    def table_of(self, given: object, what: str, opened: Callable[[], Table]) -> Any:
        """The table that the steps will work on. A subclass may put a `BaseTable` of its own in its place."""
        return opened()

    def see(self, given: object, table: BaseTable) -> None:
        """Keep a table's facts. A file's rows wait for `count_rows`, since counting them now would load it early."""
        facts = self.options.seen[given]
        facts.checksum = table.checksum or table.original.checksum
        if is_path(given):
            self._files[given] = table
        else:
            facts.rows, facts.sha256 = len(table), None if facts.checksum else content_digest(table.original)

    def count_rows(self) -> None:
        for given, table in self._files.items():
            self.options.seen[given].rows = len(table)

    def index_of(self, nodes: NodeTable[Any]) -> Container[str]:
        """The nodes' ids, which are checked on first use."""
        return nodes.index

    def connect(self) -> "duckdb.DuckDBPyConnection":
        """A DuckDB connection for one table. It is closed when the reading ends."""
        database = connect(self.scratch_path())
        self.callback(database.close)
        return database

    def scratch_path(self) -> Path:
        """A new name in a folder that goes when the reading ends."""
        return self._scratch / str(next(self._scratch_numbers))

    @cached_property
    def _scratch(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="evenhop-")))
