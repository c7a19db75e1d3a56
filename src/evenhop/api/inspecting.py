"""Inspecting a graph before there is a model."""

from typing import Unpack

from evenhop.api.config import configurable
from evenhop.api.engine_choice import Attempt, EngineChoice, EngineName
from evenhop.api.keywords import AuditKeywords, GraphLike
from evenhop.api.options import reading_and_auditing
from evenhop.api.results import Report
from evenhop.audits import inspection
from evenhop.datasets.catalog import look_up
from evenhop.records.document import to_document
from evenhop.records.inspection import InspectionRecord
from evenhop.report.wording.inspection import inspection_in_words
from evenhop.sources import read_graph
from evenhop.sources.input_files import inputs_of
from evenhop.support import defaults


@configurable
def inspect(
    graph: GraphLike = None,
    *,
    engine: EngineName = defaults.ENGINE,
    memory_limit: str | int | None = None,
    spark_master: str | None = None,
    **options: Unpack[AuditKeywords],
) -> Report:
    """Show a graph's degree and homophily by class and attribute, and whom they put at risk. It needs no model.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        engine: Where to count: "auto", "memory", "duckdb" or "spark", as in `audit`.
        memory_limit: What DuckDB, or a Spark that is started here, may use, such as "2GB".
        spark_master: Where to start Spark, if none is running.
        **options: How to read the input, as in `load`, and how to group the nodes, as in `audit`.

    Returns:
        The inspection, to print or save.

    Raises:
        InputError: The graph cannot be read, or an argument cannot be used.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> inspection = evenhop.inspect(club, label_column="club")
        >>> inspection.save("club.html")
    """
    reading, settings = reading_and_auditing(options)

    def work(attempt: Attempt) -> InspectionRecord:
        loaded = attempt.with_remarks(read_graph(look_up(graph), reading, any_task=True, backend=attempt.backend))
        return inspection_in_words(*inspection.inspect(loaded, settings), loaded, settings)

    record = EngineChoice.of(engine, memory_limit, spark_master).run(work, graph, reading)
    return Report(to_document(record))._made_from(inputs_of(graph, options))
