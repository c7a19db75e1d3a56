"""Auditing a model's predictions."""

from typing import Any

from evenhop.api import node_export
from evenhop.api.audit_results import Audit
from evenhop.api.audit_steps import audit_answers, refuse_unknown_gates
from evenhop.api.invocation import columns_to_drop, invocation_of
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.options import gates_of
from evenhop.api.provenance import provenance_of
from evenhop.api.public import claim_out, function_of
from evenhop.datasets.catalog import look_up
from evenhop.measures.settings import AuditSettings
from evenhop.reduce import named_metrics
from evenhop.reduce.engines import Engine, EngineChoice, Job
from evenhop.sources import DecisionRule, ExtraInputs, Options, task_of
from evenhop.sources.input_files import inputs_of
from evenhop.support.errors import listing
from evenhop.support.files import is_url
from evenhop.support.options import AuditOptions, RunOptions, VerdictOptions, commands


@function_of(commands.AUDIT)
def audit(graph: GraphLike = None, predictions: NodeValues = None, **options: Any) -> Audit:
    """Find whom a model fails, how sure that is, and why.

    The nodes are divided into groups by degree, by local homophily and by each `sensitive` attribute, and the groups'
    rates are compared. Where there is a split, only its test nodes are audited. Where there is a finding,
    the fixes are tried on it, and only those that helped are advised.

    Returns:
        The verdict, the findings and every group's rates. A failed gate raises nothing: see `Audit.passed`.

    Raises:
        InputError: An input cannot be read, or an argument cannot be used.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        A model that is wrong four times as often on nodes with only two links:

        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(3000, 2, seed=0)
        >>> random = np.random.default_rng(0)
        >>> labels = random.integers(2, size=3000)
        >>> has_few_links = np.array([degree == 2 for _, degree in graph.degree])
        >>> is_wrong = random.random(3000) < np.where(has_few_links, 0.4, 0.1)
        >>> predicted = np.where(is_wrong, 1 - labels, labels)
        >>> audit = evenhop.audit(graph, predicted, labels=labels, fail_above="degree.accuracy=0.1")
        >>> audit.status, audit.findings[0]["axis"], audit.passed
        ('gaps', 'degree', False)
        >>> round(audit.gap("degree.accuracy")["value"], 1)
        0.3
    """
    reading, settings, deciding = Options.of(options), AuditSettings.of(options), DecisionRule.of(options)
    own, extras, choice = AuditOptions.of(options), ExtraInputs.of(options), EngineChoice.of(options)
    judging = VerdictOptions.of(options)
    source, functions, gates = look_up(graph), named_metrics(own.metrics), gates_of(options)
    has_further_measures = extras.measure is not None or bool(functions)
    refuse_unknown_gates(gates, task_of(source, reading), has_further_measures=has_further_measures)
    inputs = inputs_of(graph, options, predictions, extras.truth)
    export = None if own.export_nodes is None else node_export.check_export(own.export_nodes, inputs)
    job = Job(source, reading, settings, [predictions], extras)

    def work(engine: Engine) -> Audit:
        replaces = is_url(export) and node_export.check_url(export, engine, RunOptions.of(options).force)
        own_metrics = functions if engine.runs_python else {}
        if functions and not own_metrics:
            engine.warn(f"The metrics {listing(functions)} were left out: Python functions need the memory engine.")
        has_room = engine.runs_python and not judging.no_trials and choice.has_room_for_trials(job)
        loaded, (answers,) = engine.read_answers(deciding)
        of_a_repair = options | {"predictions": predictions, "drop": columns_to_drop(options, loaded)}
        result = audit_answers(
            loaded,
            answers,
            metrics=own_metrics,
            threshold=deciding.threshold,
            judging=judging,
            has_room=has_room,
            gates=gates,
            invocation=invocation_of(graph, of_a_repair, loaded.count),
            provenance=provenance_of(commands.AUDIT, options, reading, graph=graph, predictions=predictions),
        )
        # The report comes first: it must outlast a failed export, and the file may be meant for its folder.
        publish(result._made_from(inputs))
        if export is not None:
            node_export.export_nodes(export, result._record, loaded.model(answers), replace=replaces)
        return result

    with claim_out(options) as publish:
        return choice.run(job, work)
