"""The ways into the database, as `sources.loading` has them for memory. Ask for any `obstacle` first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from evenhop.reduce.sql.databases.database import Database
from evenhop.reduce.sql.graph import SqlAnswers, SqlGraph, SqlPredictions
from evenhop.reduce.sql.reading.attributes import AS_VALUES
from evenhop.reduce.sql.reading.build import build, settle_labels
from evenhop.reduce.sql.reading.model_reader import SqlModelReader
from evenhop.reduce.sql.reading.reading import SqlReading
from evenhop.sources import DecisionRule, ExtraInputs, Options, task_of
from evenhop.sources.attributes import could_be_names
from evenhop.sources.foreign import is_frame, is_path
from evenhop.sources.loading import has_labels, require_classes, require_options_of_task
from evenhop.sources.model_table import is_table_of_predictions
from evenhop.sources.readers import open_source, reader_of
from evenhop.sources.readers.tables import is_edge_table
from evenhop.sources.splits import is_split_archive
from evenhop.support.options.tasks import form_of


def obstacle(
    given: object, models: Sequence[object], options: Options, extras: ExtraInputs | None = None
) -> str | None:
    """What only the memory engine takes, as far as the arguments show it. Nothing is read."""
    tables, values, extras = options.tables, options.values, extras or ExtraInputs()
    if values.task is not None and values.task != form_of(values.task):
        return f"the task {values.task!r}"
    if (reader := reader_of(given)) is not None and not reader.takes:
        return "a graph that is not a node table with an edge list"
    if is_frame(given) and tables.nodes is None:
        return "edges without a node table"
    if (edges := given if is_frame(given) else tables.edges) is not None and not is_edge_table(edges):
        return "edges that are not a table"
    for keyword in ("labels", "sample_weight"):
        if getattr(values, keyword) is not None:
            return f"`{keyword}` as values, in place of a column"
    if is_split_archive(values.split):
        return "a split in an .npz archive"
    if values.split is not None and not (is_path(values.split) or is_frame(values.split)):
        return "a split that is not a table with ids"
    for keyword, value in {"sensitive": values.sensitive, "control": extras.control}.items():
        if value is not None and not could_be_names(value):
            return AS_VALUES.format(keyword)
    if isinstance(extras.measure, Mapping):
        return AS_VALUES.format("measure")
    if not all(model is None or is_table_of_predictions(model, options) for model in models):
        return "predictions that are not a table with ids"
    return None


def read_graph(database: Database, given: object, options: Options) -> SqlGraph:
    """Read a graph of any task, without predictions."""
    with SqlReading(database, options, needs_labels=has_labels(given, options)) as reading:
        source = open_source(given, reading)
        graph, _ = build(source, reading)
        return _finished(settle_labels(graph, source, reading, check=reading.needs_labels), reading)


def read_graph_and_models(
    database: Database,
    given: object,
    models: Sequence[object],
    options: Options,
    deciding: DecisionRule,
    *,
    classes: tuple[str, ...] = (),
    audited_by: Sequence[str] = (),
) -> tuple[SqlGraph, list[SqlPredictions]]:
    require_classes(given, options)
    with SqlReading(database, options, needs_labels=not classes, audited_by=audited_by) as reading:
        graph, decided = SqlModelReader(given, models, reading, classes).decisions(deciding, to_repair=True)
        return _finished(graph, reading), decided


def read_graph_and_answers(
    database: Database,
    given: object,
    models: Sequence[object],
    options: Options,
    deciding: DecisionRule,
    extras: ExtraInputs,
) -> tuple[SqlGraph, list[SqlAnswers]]:
    require_options_of_task(task_of(given, options), deciding, extras)
    needs_labels = has_labels(given, options) and extras.measure is None
    with SqlReading(
        database, options, needs_labels=needs_labels, controls=extras.control, measured=extras.measure
    ) as reading:
        graph, answers = SqlModelReader(given, models, reading).answers(deciding, extras)
        return _finished(graph, reading), answers


def _finished(graph: SqlGraph, reading: SqlReading) -> SqlGraph:
    reading.warn_of_unused_options()
    reading.count_rows()
    graph.nodes.store()
    return replace(graph, notes=tuple(reading.notes), warnings=tuple(reading.warnings))
