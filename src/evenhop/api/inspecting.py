"""Inspecting a graph before there is a model."""

from typing import Any

from msgspec import structs

from evenhop.api.keywords import GraphLike
from evenhop.api.provenance import provenance_of
from evenhop.api.public import claim_out, function_of
from evenhop.api.results import Report
from evenhop.audits import inspection
from evenhop.datasets.catalog import look_up
from evenhop.measures.settings import AuditSettings
from evenhop.records.document import to_document
from evenhop.records.inspection import InspectionRecord
from evenhop.reduce.engines import Engine, EngineChoice, Job
from evenhop.report.wording.inspection import inspection_in_words
from evenhop.sources import Options
from evenhop.sources.input_files import inputs_of
from evenhop.support.options import commands


@function_of(commands.INSPECT)
def inspect(graph: GraphLike = None, **options: Any) -> Report:
    """Show a graph's degree and homophily by class and attribute, and whom they put at risk. It needs no model.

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
    reading, settings = Options.of(options), AuditSettings.of(options)

    def work(engine: Engine) -> InspectionRecord:
        loaded = engine.read_graph()
        provenance = provenance_of(commands.INSPECT, options, reading, graph=graph)
        return structs.replace(inspection_in_words(*inspection.inspect(loaded), loaded), provenance=provenance)

    with claim_out(options) as publish:
        record = EngineChoice.of(options).run(Job(look_up(graph), reading, settings), work)
        return publish(Report(to_document(record))._made_from(inputs_of(graph, options)))
