"""Comparing two models."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Unpack

from evenhop.api.audit_results import Audit, Comparison, load_audit
from evenhop.api.audit_steps import compare_answers, compare_saved_audits, refuse_unknown_gates
from evenhop.api.config import configurable
from evenhop.api.engine_choice import Attempt, EngineChoice, EngineName
from evenhop.api.keywords import AuditKeywords, GraphLike, Names, NodeValues, TableLike
from evenhop.api.options import file_names, gates_of, named_inputs, reading_and_auditing
from evenhop.datasets.catalog import look_up
from evenhop.measures.settings import AuditSettings
from evenhop.sources import DecisionRule, ExtraInputs, read_graph_and_answers, task_of
from evenhop.sources.input_files import inputs_of
from evenhop.sources.readers.folders import is_folder
from evenhop.support import defaults
from evenhop.support.errors import InputError, as_list
from evenhop.support.files import PathLike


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
        return compare_saved_audits(old, new, settings.population, gates, names)._made_from(
            inputs_of(None, {}, *stored)
        )

    if against is None:
        raise InputError("Give the old model's predictions with --against, or an old and a new audit with --audits.")
    source, extras = look_up(graph), ExtraInputs(measure, truth, k)
    refuse_unknown_gates(gates, task_of(source, reading), has_further_measures=measure is not None)
    names = named_inputs(reading, predictions=predictions, against=against, truth=truth)

    def work(attempt: Attempt) -> Comparison:
        models = [predictions, against]
        loaded, (after, before) = read_graph_and_answers(source, models, reading, deciding, extras, attempt.backend)
        return compare_answers(attempt.with_remarks(loaded), before, after, settings, gates, names)

    result = choice.run(work, graph, reading, predictions, against, truth)
    return result._made_from(inputs_of(graph, options, predictions, against, truth))
