"""Where a verb does its counting: in memory, in DuckDB or on Spark."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from weakref import finalize

from evenhop.graph import Graph
from evenhop.reduce.sql.databases import spark_session
from evenhop.reduce.sql.databases.database import Database as Backend
from evenhop.sources.options import Options
from evenhop.sources.sizing import bytes_needed
from evenhop.support.errors import InputError, NeedsMemoryError
from evenhop.support.files import is_url
from evenhop.support.memory import free_bytes, in_words
from evenhop.support.options import EngineOptions
from evenhop.support.progress import say
from evenhop.support.spelling import with_flags
from evenhop.support.warning import warn

T = TypeVar("T")
_USABLE_SHARE, _SHARE_FOR_DUCKDB = 0.8, 0.5
"""Of the free memory."""


@dataclass
class Attempt:
    """One try at a verb's work on one engine, with the notes and warnings that the choice of engine gave rise to."""

    backend: Backend | None
    """None in memory."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_handed_over: bool = False

    def warn(self, message: str) -> None:
        self.warnings += (with_flags(message),)
        warn(message)

    def with_remarks(self, graph: Graph) -> Graph:
        """The graph with these notes and warnings before its own, so that they reach the page."""
        if not self.notes and not self.warnings:
            return graph
        return replace(graph, notes=(*self.notes, *graph.notes), warnings=(*self.warnings, *graph.warnings))

    def hand_over_to(self, owner: object) -> None:
        """The backend's tables last for as long as the owner does."""
        if self.backend is not None:
            self.is_handed_over = True
            finalize(owner, self.backend.close)


class EngineChoice(EngineOptions):
    def run(self, work: Callable[[Attempt], T], graph: object, options: Options, *others: object) -> T:
        """Do the work on the engine that suits the input, and again in memory if that engine cannot do it.

        `others` are the predictions and any held-out edges.
        """
        inputs = [graph, options.tables.nodes, options.tables.edges, options.values.split, *others]
        in_spark = [each for each in inputs if spark_session.is_spark_frame(each) or is_url(each)]
        attempt = Attempt(None)
        name = self._chosen(attempt, graph, options, others, bool(in_spark))
        if name == "memory":
            return work(attempt)
        attempt.backend = backend = self._spark(in_spark, attempt) if name == "spark" else self._duckdb()
        try:
            with backend.explained():
                return work(attempt)
        except NeedsMemoryError as needs:
            obstacle = f"{backend.title} cannot do this: only the memory engine takes {needs}."
            if name == "spark" and in_spark:
                way_out = (
                    f"Pass {EngineOptions.engine('memory')} with local files, or with DataFrames that may be collected."
                )
                raise InputError(f"{obstacle} {way_out}") from None
        finally:
            if not attempt.is_handed_over:
                backend.close()
        self._require_room(obstacle, graph, options, others)
        in_memory = Attempt(None)
        in_memory.warn(f"{obstacle} So it is done in memory.")
        return work(in_memory)

    def _require_room(self, reason: str, graph: object, options: Options, others: Sequence[object]) -> None:
        """Work in memory must keep to a stated limit too."""
        limit = self.memory_limit
        if limit is not None and (needed := bytes_needed(graph, options, others, limit)) > limit:
            raise InputError(
                f"{reason} In memory it would take about {in_words(needed)}, and {EngineOptions.memory_limit} is "
                f"{in_words(limit)}. Raise that, or give smaller tables."
            )

    def _chosen(
        self, attempt: Attempt, graph: object, options: Options, others: Sequence[object], is_in_spark: bool
    ) -> str:
        if self.engine == "memory":
            self._require_room(f"{EngineOptions.engine('memory')} holds all the input.", graph, options, others)
        if self.engine != "auto":
            return self.engine
        if is_in_spark or self.spark_master is not None:
            return "spark"
        room = self.memory_limit or int(_USABLE_SHARE * free_bytes())
        if (needed := bytes_needed(graph, options, others, room)) <= room:
            return "memory"
        there_is = f"{in_words(room)} is free" if self.memory_limit is None else f"the limit is {in_words(room)}"
        attempt.notes += (
            f"In memory this would take about {in_words(needed)}, and {there_is}, so DuckDB works on disk.",
        )
        say(attempt.notes[-1])
        return "duckdb"

    def _duckdb(self) -> Backend:
        from evenhop.reduce.sql.databases.on_duckdb import DuckDB

        return DuckDB(self.memory_limit or int(_SHARE_FOR_DUCKDB * free_bytes()))

    def _spark(self, in_spark: Sequence[Any], attempt: Attempt) -> Backend:
        spark_session.require_spark_extra()
        from evenhop.reduce.sql.databases.on_spark import Spark

        sessions = {each.sparkSession for each in in_spark if not is_url(each)}
        if len(sessions) > 1:
            raise InputError("The DataFrames belong to different SparkSessions. Make them all in one.")
        session = sessions.pop() if sessions else spark_session.users_session()
        if session is not None or spark_session.is_submitted():
            for option in (EngineOptions.spark_master, EngineOptions.memory_limit):
                if getattr(self, option.name) is not None:
                    attempt.warn(f"{option} was ignored: Spark is running already, with settings of its own.")
        return Spark(session, self.spark_master, self.memory_limit)
