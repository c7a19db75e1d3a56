"""Where a verb does its counting: in memory, in DuckDB or on Spark."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast
from weakref import finalize

from evenhop import sources
from evenhop.graph import Graph
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.held import AnyAnswers, AnyPredictions, HeldGraph
from evenhop.reduce.listing import only_spark_writes
from evenhop.reduce.memory.held import MemoryGraph
from evenhop.reduce.sql.databases import spark_session
from evenhop.reduce.sql.databases.database import Database
from evenhop.reduce.sql.graph import SqlGraph
from evenhop.reduce.sql.held import DatabaseGraph
from evenhop.reduce.sql.reading import loading
from evenhop.sources import DecisionRule, ExtraInputs, Options
from evenhop.sources.sizing import bytes_needed
from evenhop.support.errors import InputError, NeedsMemoryError
from evenhop.support.files import is_url
from evenhop.support.memory import free_bytes, in_words
from evenhop.support.options import EngineOptions
from evenhop.support.progress import say
from evenhop.support.spelling import with_flags
from evenhop.support.warning import warn

if TYPE_CHECKING:
    from evenhop.reduce.sql.databases.on_spark import Spark

T = TypeVar("T")
_USABLE_SHARE, _SHARE_FOR_DUCKDB = 0.8, 0.5
"""Of the free memory."""


@dataclass(frozen=True)
class Job:
    """What a verb is given."""

    graph: object
    options: Options
    settings: AuditSettings
    models: Sequence[object] = ()
    """Each one's predictions, or None for columns of the node table."""
    extras: ExtraInputs | None = None
    needs_memory: str | None = None
    """What the verb itself will do that only the memory engine takes."""

    @property
    def others(self) -> list[object]:
        """The tables beside the graph's."""
        return [*self.models, self.extras and self.extras.truth]

    @property
    def in_spark(self) -> list[Any]:
        tables, values = self.options.tables, self.options.values
        inputs = [self.graph, tables.nodes, tables.edges, values.split, values.new_labels, *self.others]
        return [each for each in inputs if spark_session.is_spark_frame(each) or is_url(each)]


@dataclass
class Engine:
    """It reads a job's input. The notes and warnings that its choice gave rise to go with the graph, to the page."""

    job: Job
    _database: Database | None = None
    _notes: tuple[str, ...] = ()
    _warnings: tuple[str, ...] = ()
    _is_handed_over: bool = False

    @property
    def runs_python(self) -> bool:
        """Whether a user's functions can be called on the nodes."""
        return self._database is None

    def warn(self, message: str) -> None:
        self._warnings += (with_flags(message),)
        warn(message)

    def read_graph(self) -> HeldGraph[Any]:
        given, options = self.job.graph, self.job.options
        if self._database is None:
            return self._held(sources.read_graph(given, options, any_task=True))
        return self._held(loading.read_graph(self._database, given, options))

    def read_answers(self, deciding: DecisionRule) -> tuple[HeldGraph[Any], Sequence[AnyAnswers]]:
        """The graph, and each model's answers, whatever their task."""
        job = self.job
        given = (job.graph, job.models, job.options, deciding, job.extras or ExtraInputs())
        if self._database is None:
            return self._with_held(*sources.read_graph_and_answers(*given))
        return self._with_held(*loading.read_graph_and_answers(self._database, *given))

    def read_classifiers(
        self, deciding: DecisionRule, classes: tuple[str, ...], audited_by: Sequence[str]
    ) -> tuple[HeldGraph[Any], Sequence[AnyPredictions]]:
        """For a repair. `classes` are those of a saved rule."""
        given = (self.job.graph, self.job.models, self.job.options, deciding)
        if self._database is None:
            return self._with_held(*sources.read_graph_and_models(*given, classes=classes, audited_by=audited_by))
        return self._with_held(
            *loading.read_graph_and_models(self._database, *given, classes=classes, audited_by=audited_by)
        )

    def _with_held(self, graph: Graph | SqlGraph, answers: T) -> tuple[HeldGraph[Any], T]:
        return self._held(graph), answers

    def _held(self, graph: Graph | SqlGraph) -> HeldGraph[Any]:
        if self._notes or self._warnings:
            graph = replace(graph, notes=(*self._notes, *graph.notes), warnings=(*self._warnings, *graph.warnings))
        return (
            MemoryGraph(graph, self.job.settings)
            if isinstance(graph, Graph)
            else DatabaseGraph(graph, self.job.settings)
        )

    def columns_at(self, url: str) -> Iterable[str] | None:
        """None if nothing is there. A folder has none unless it holds only parts that this job does not read."""
        if self._database is None or not self._database.takes_urls:
            raise only_spark_writes(url)
        spark = cast("Spark", self._database)
        return spark.columns_of_parts(url, self.job.in_spark) if spark.exists(url) else None

    def hand_over_to(self, owner: object) -> None:
        """The database's tables last for as long as the owner does."""
        if self._database is not None:
            self._is_handed_over = True
            finalize(owner, self._database.close)


class EngineChoice(EngineOptions):
    def run(self, job: Job, work: Callable[[Engine], T]) -> T:
        """Do the work on the engine that suits the job.

        What needs memory is known from the arguments or from a table's first pass, so before the work on the edges.
        """
        engine = Engine(job)
        if (name := self._chosen(engine)) == "memory":
            return work(engine)
        if (needs := job.needs_memory or loading.obstacle(job.graph, job.models, job.options, job.extras)) is None:
            engine._database = database = self._spark(engine) if name == "spark" else self._duckdb()
            try:
                with database.explained():
                    return work(engine)
            except NeedsMemoryError as error:
                needs = str(error)
            finally:
                if not engine._is_handed_over:
                    database.close()
        obstacle = f"{'Spark' if name == 'spark' else 'DuckDB'} cannot do this: only the memory engine takes {needs}."
        if name == "spark" and job.in_spark:
            raise InputError(
                f"{obstacle} Pass {EngineOptions.engine('memory')} with local files, or with DataFrames that may be "
                "collected."
            )
        self._require_room(obstacle, job)
        engine = Engine(job)
        engine.warn(f"{obstacle} So it is done in memory.")
        return work(engine)

    def has_room_for_trials(self, job: Job) -> bool:
        """A lift takes about as much memory again as the audit does."""
        room = self._room() // 2
        return bytes_needed(job.graph, job.options, job.others, room) <= room

    def _room(self) -> int:
        return self.memory_limit or int(_USABLE_SHARE * free_bytes())

    def _require_room(self, reason: str, job: Job) -> None:
        """Work in memory must keep to a stated limit too."""
        limit = self.memory_limit
        if limit is not None and (needed := bytes_needed(job.graph, job.options, job.others, limit)) > limit:
            raise InputError(
                f"{reason} In memory it would take about {in_words(needed)}, and {EngineOptions.memory_limit} is "
                f"{in_words(limit)}. Raise that, or give smaller tables."
            )

    def _chosen(self, engine: Engine) -> str:
        job = engine.job
        if self.engine == "memory":
            self._require_room(f"{EngineOptions.engine('memory')} holds all the input.", job)
        if self.engine != "auto":
            return self.engine
        if job.in_spark or self.spark_master is not None:
            return "spark"
        room = self._room()
        if (needed := bytes_needed(job.graph, job.options, job.others, room)) <= room:
            return "memory"
        there_is = f"{in_words(room)} is free" if self.memory_limit is None else f"the limit is {in_words(room)}"
        engine._notes += (
            f"In memory this would take about {in_words(needed)}, and {there_is}, so DuckDB works on disk.",
        )
        say(engine._notes[-1])
        return "duckdb"

    def _duckdb(self) -> Database:
        from evenhop.reduce.sql.databases.on_duckdb import DuckDB

        return DuckDB(self.memory_limit or int(_SHARE_FOR_DUCKDB * free_bytes()))

    def _spark(self, engine: Engine) -> Database:
        spark_session.require_spark_extra()
        from evenhop.reduce.sql.databases.on_spark import Spark

        sessions = {each.sparkSession for each in engine.job.in_spark if not is_url(each)}
        if len(sessions) > 1:
            raise InputError("The DataFrames belong to different SparkSessions. Make them all in one.")
        session = sessions.pop() if sessions else spark_session.users_session()
        if session is not None or spark_session.is_submitted():
            for option in (EngineOptions.spark_master, EngineOptions.memory_limit):
                if getattr(self, option.name) is not None:
                    engine.warn(f"{option} was ignored: Spark is running already, with settings of its own.")
        return Spark(session, self.spark_master, self.memory_limit)
