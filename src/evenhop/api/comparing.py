"""Comparing two models."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, Unpack

import msgspec

from evenhop.api.audit_results import Audit, load_audit
from evenhop.api.config import configurable
from evenhop.api.engine_choice import Attempt, EngineChoice, EngineName
from evenhop.api.keywords import AuditKeywords, GraphLike, Names, NodeValues, TableLike
from evenhop.api.options import file_names, gates_of, named_inputs, reading_and_auditing
from evenhop.api.results import Report
from evenhop.audits.changes import with_measured
from evenhop.audits.compare import compare as compare_predictions
from evenhop.audits.compare_audits import compare_audits, compare_task_audits
from evenhop.audits.compare_tasks import compare_tasks
from evenhop.audits.comparison_gates import require_allowance_on_rate, with_allowances
from evenhop.audits.gates import Gate
from evenhop.audits.tasks import Task
from evenhop.datasets.catalog import look_up
from evenhop.graph import Graph, Predictions
from evenhop.measures.settings import AuditSettings, Population
from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import ComparisonFigures, ComparisonRecord, TaskComparisonRecord
from evenhop.records.document import Document, to_document
from evenhop.records.task_audit import TaskAuditRecord
from evenhop.report.wording.comparison import comparison_in_words
from evenhop.sources import DecisionRule, ExtraInputs, read_graph_and_answers, task_of
from evenhop.sources.input_files import inputs_of
from evenhop.sources.readers.folders import is_folder
from evenhop.support import defaults
from evenhop.support.errors import InputError, as_list
from evenhop.support.files import PathLike
from evenhop.support.warning import warn


class Comparison(Report):
    """Whether a new model is better than an old one, and for whom: what `compare` returns."""

    @cached_property
    def _record(self) -> ComparisonRecord:
        return msgspec.convert(self._document, TaskComparisonRecord if "task" in self._document else ComparisonRecord)

    @property
    def verdict(self) -> str:
        """The answer in plain words, as it stands at the top of the page."""
        return self._record.verdict

    @property
    def status(self) -> str:
        """One of "better", "worse", "mixed" and "unchanged", which means that no change is beyond chance."""
        return self._record.status

    @property
    def differences(self) -> dict[str, Document | None]:
        """The change in each overall measure, such as "recall", and in each gap, such as "degree.recall".

        Each has `before`, `after`, `value` (after minus before), and the `low` and `high` of its 95% interval.
        """
        return {name: to_document(change) if change else None for name, change in self._record.differences.items()}

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for gate in self._record.gates)


@configurable
def compare(
    graph: GraphLike = None,
    predictions: NodeValues = None,
    against: NodeValues = None,
    *,
    audits: Sequence[Audit | PathLike] | None = None,
    fail_if_worse: str | Iterable[str] = (),
    gate_on: Literal["value", "interval"] = defaults.GATE_ON,
    positive: str | int | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    measure: Names | NodeValues = None,
    truth: TableLike = None,
    k: int | None = None,
    engine: EngineName = defaults.ENGINE,
    memory_limit: str | int | None = None,
    spark_master: str | None = None,
    **options: Unpack[AuditKeywords],
) -> Comparison:
    """Find whether a new model is better than an old one, and for whom.

    Give both models' predictions for the same nodes, or two audits. The first is paired, so it sees smaller changes.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        predictions: The new model's, in any form that `audit` takes.
        against: The old model's, which are read with the same options.
        audits: The old audit and the new one, or their files, in place of a graph and predictions. They are taken as
            independent samples.
        fail_if_worse: How much worse a figure may get, such as "recall=0.02", "degree.accuracy=0.02" or
            "degree.worst_recall=0.05". "each_group.recall=0.05" fails if any group that is known at decision time loses
            more than that, beyond chance. `Comparison.passed` gives the outcome.
        gate_on: "value" fails a gate when the loss is past its limit, and "interval" only when the whole interval is.
        positive: The class that matters.
        threshold: For both models, a node is positive from this score on.
        top_k: In place of a threshold, each model flags this many audited nodes.
        measure: Columns of numbers to compare too, such as a loss.
        truth: For `task="ranking"`, the held-out edges.
        k: How many places of a ranking count. By default 10.
        engine: Where to count: "auto", "memory", "duckdb" or "spark", as in `audit`.
        memory_limit: What DuckDB, or a Spark that is started here, may use, such as "2GB".
        spark_master: Where to start Spark, if none is running.
        **options: How to read the input, as in `load`, and the `population` and the groups, as in `audit`.

    Returns:
        Each measure and each gap before and after, with the interval of its change.

    Raises:
        InputError: An input cannot be read, or the two models have no audited node in common.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        The new model has stopped guessing on the nodes with only two links:

        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(3000, 2, seed=0)
        >>> random = np.random.default_rng(0)
        >>> labels = random.integers(2, size=3000)
        >>> has_few_links = np.array([degree == 2 for _, degree in graph.degree])
        >>> new = np.where(random.random(3000) < 0.1, 1 - labels, labels)
        >>> old = np.where(has_few_links, random.integers(2, size=3000), new)
        >>> comparison = evenhop.compare(graph, new, against=old, labels=labels, fail_if_worse="accuracy=0.01")
        >>> comparison.status, comparison.passed
        ('better', True)
        >>> round(comparison.differences["degree.accuracy"]["value"], 1)
        -0.3
    """
    reading, settings = reading_and_auditing(options)
    gates, deciding = gates_of("--fail-if-worse", fail_if_worse, gate_on), DecisionRule.of(positive, threshold, top_k)
    choice = EngineChoice.of(engine, memory_limit, spark_master)

    if audits is not None:
        sources = as_list("--audits", audits)
        has_inputs = any(each is not None for each in (graph, predictions, against, measure, truth, k)) or reading.given
        as_made = AuditSettings(seed=settings.seed, population=settings.population)
        regroups = deciding != DecisionRule() or settings != as_made
        if len(sources) != 2 or has_inputs or regroups:
            raise InputError(
                "--audits takes two audits, the old and the new, and compares them as they were made. Leave out the "
                "graph, the predictions and the flags that read or group them."
            )
        old, new = (each if isinstance(each, Audit) else load_audit(each) for each in sources)
        names = file_names({"old audit": sources[0], "new audit": sources[1]})
        stored = [Path(each, "audit.json") if is_folder(each) else each for each in sources]
        return _judged(_of_audits(old._whole, new._whole, settings.population), gates, names)._made_from(
            inputs_of(None, {}, *stored)
        )

    if against is None:
        raise InputError("Give the old model's predictions with --against, or an old and a new audit with --audits.")
    source, extras = look_up(graph), ExtraInputs(measure, truth, k)
    if task_of(source, reading) == "classes" and measure is None:
        for gate in gates:
            require_allowance_on_rate(gate)  # A classifier's gates can be refused before anything is read.

    def work(attempt: Attempt) -> tuple[Graph, ComparisonFigures]:
        models = [predictions, against]
        loaded, (after, before) = read_graph_and_answers(source, models, reading, deciding, extras, attempt.backend)
        return attempt.with_remarks(loaded), _of_models(Task(loaded, before), Task(loaded, after), settings)

    loaded, figures = choice.run(work, graph, reading, predictions, against, truth)
    names = named_inputs(reading, predictions=predictions, against=against, truth=truth)
    result = _judged(figures, gates, names, loaded.warnings, loaded.notes)
    return result._made_from(inputs_of(graph, options, predictions, against, truth))


def _judged(
    figures: ComparisonFigures,
    gates: Sequence[Gate],
    inputs: dict[str, str],
    warned: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Comparison:
    """Check the gates and word the result. The warnings in `warned` were raised as the input was read."""
    record = comparison_in_words(with_allowances(figures, gates), warned, list(notes), inputs)
    for warning in record.warnings[len(warned) :]:
        warn(warning)
    return Comparison(to_document(record))


def _of_models(old: Task, new: Task, settings: AuditSettings) -> ComparisonFigures:
    before, after = old.answers.predicted, new.answers.predicted
    if not (isinstance(before, Predictions) and isinstance(after, Predictions)):
        return compare_tasks(old, new, settings)
    figures = compare_predictions(new.graph, before, after, settings)
    return with_measured(figures, compare_tasks(old, new, settings)) if new.answers.columns else figures


def _of_audits(
    old: AuditRecord | TaskAuditRecord, new: AuditRecord | TaskAuditRecord, population: Population
) -> ComparisonFigures:
    if isinstance(old, TaskAuditRecord) and isinstance(new, TaskAuditRecord):
        return compare_task_audits(old, new, population)
    if isinstance(old, TaskAuditRecord) or isinstance(new, TaskAuditRecord):
        raise InputError("One audit is of a classifier, and the other is not. Audit both with the same --task.")
    figures = compare_audits(old, new, population)
    if old.measured and new.measured and len(old.measured.measures.keys() & new.measured.measures.keys()) > 1:
        return with_measured(figures, compare_task_audits(old.measured, new.measured, population))
    if old.measured or new.measured:
        warn("The audits share no further measure, so only the classifiers are compared.")
    return figures
