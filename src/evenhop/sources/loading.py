"""The ways in: a graph alone, or a graph with what models said of it.

`given` is the graph in any form that a reader knows, or None where `options` hold its tables. Each of `models` is a
model's predictions: a table, a value for each node, or None for columns of the node table.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evenhop.graph import Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.sources.build import build
from evenhop.sources.decision_rule import DecisionRule
from evenhop.sources.labels import settle_labels
from evenhop.sources.model_reader import ExtraInputs, ModelReader
from evenhop.sources.options import Options
from evenhop.sources.readers import open_source
from evenhop.sources.readers.graphs import task_of
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError
from evenhop.support.options import AuditOptions, DecisionOptions, NodeOptions, TaskOptions
from evenhop.support.options.option import Option
from evenhop.support.options.tasks import Form, form_of


def read_graph(
    given: object,
    options: Options,
    *,
    needs_labels: bool = True,
    audited_by: Sequence[str] = (),
    any_task: bool = False,
) -> Graph:
    """Read a graph without predictions.

    Without `needs_labels`, a table may lack labels, and none is checked for meaning "no label". `audited_by` are the
    attributes that the verb will group by. A task other than classes is refused unless `any_task` is set.
    """
    needs_labels = needs_labels and has_labels(given, options)
    if not any_task:
        require_classes(given, options)
    with Reading(options, needs_labels=needs_labels, audited_by=audited_by) as reading:
        source = open_source(given, reading)
        graph, _ = build(source, reading)
        graph = settle_labels(graph, source, reading, check=needs_labels)
        return _finished(graph, reading)


def read_graph_and_models(
    given: object,
    models: Sequence[object],
    options: Options,
    deciding: DecisionRule,
    *,
    classes: tuple[str, ...] = (),
    audited_by: Sequence[str] = (),
) -> tuple[Graph, list[Predictions]]:
    """Read a graph and the predictions of several classifiers.

    `classes` are those of a saved rule: new nodes may have labels of only some of them, or none.
    """
    require_classes(given, options)
    with Reading(options, needs_labels=not classes, audited_by=audited_by) as reading:
        graph, decided = ModelReader(given, models, reading, classes).decisions(deciding, to_repair=True)
        return _finished(graph, reading), decided


def read_graph_and_answers(
    given: object,
    models: Sequence[object],
    options: Options,
    deciding: DecisionRule,
    extras: ExtraInputs,
) -> tuple[Graph, list[Answers]]:
    """Read a graph and the answers of several models, whatever their task."""
    require_options_of_task(task_of(given, options), deciding, extras)
    needs_labels = has_labels(given, options) and extras.measure is None
    with Reading(options, needs_labels=needs_labels, controls=extras.control, measured=extras.measure) as reading:
        graph, answers = ModelReader(given, models, reading).answers(deciding, extras)
        return _finished(graph, reading), answers


def has_labels(given: object, options: Options) -> bool:
    """Whether the task has true labels."""
    return form_of(task_of(given, options)) != "ranking"


def require_classes(given: object, options: Options) -> None:
    if (task := task_of(given, options)) != "classes":
        raise InputError(
            f"Repairs, training, splits and rewiring are for classes, and the task here is {task!r}. `inspect`, "
            "`audit` and `compare` take it."
        )


def require_options_of_task(task: str, deciding: DecisionRule, extras: ExtraInputs) -> None:
    forms_of_option: dict[Option[Any], tuple[object, tuple[Form, ...]]] = {
        DecisionOptions.positive: (deciding.positive, ("classes",)),
        DecisionOptions.top_k: (deciding.top_k, ("classes",)),
        AuditOptions.control: (extras.control, ("classes",)),
        DecisionOptions.threshold: (deciding.threshold, ("classes", "labels")),
        TaskOptions.truth: (extras.truth, ("ranking",)),
        TaskOptions.k: (extras.k, ("ranking",)),
    }
    for option, (value, forms) in forms_of_option.items():
        if value is not None and form_of(task) not in forms:
            meant = " or ".join(map(NodeOptions.task, forms))
            raise InputError(f"{option} is for {meant}, and the task here is {task!r}.")
    if form_of(task) == "ranking" and extras.truth is None:
        raise InputError(f"{NodeOptions.task(task)} needs the held-out edges. Give them with {TaskOptions.truth}.")


def _finished(graph: Graph, reading: Reading) -> Graph:
    """End a reading: warn of unused options, and give the graph the notes and warnings made on the way."""
    reading.warn_of_unused_options()
    reading.count_rows()
    reading.options.seen.nodes = graph.nodes
    if not reading.notes and not reading.warnings:
        return graph
    notes = dict.fromkeys((*reading.notes, *graph.notes))
    warnings = dict.fromkeys((*graph.warnings, *reading.warnings))
    return replace(graph, notes=tuple(notes), warnings=tuple(warnings))
