"""Auditing a model's predictions."""

from collections.abc import Iterable, Mapping
from typing import Literal, Unpack

from evenhop.api import node_export
from evenhop.api.audit_results import Audit
from evenhop.api.audit_steps import audit_answers, refuse_unknown_gates
from evenhop.api.config import configurable
from evenhop.api.engine_choice import Attempt, EngineChoice, EngineName
from evenhop.api.invocation import invocation_of
from evenhop.api.keywords import AuditKeywords, GraphLike, Names, NodeValues, TableLike
from evenhop.api.options import gates_of, named_inputs, reading_and_auditing
from evenhop.datasets.catalog import look_up
from evenhop.engines.metrics import Metric, named_metrics
from evenhop.sources import DecisionRule, ExtraInputs, read_graph_and_answers, task_of
from evenhop.sources.input_files import inputs_of
from evenhop.sources.write import require_spark_for
from evenhop.support import defaults
from evenhop.support.errors import listing
from evenhop.support.files import PathLike, is_url


@configurable
def audit(
    graph: GraphLike = None,
    predictions: NodeValues = None,
    *,
    positive: str | int | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    control: Names | NodeValues = None,
    measure: Names | NodeValues = None,
    metrics: Metric | Iterable[Metric] | Mapping[str, Metric] | None = None,
    truth: TableLike = None,
    k: int | None = None,
    export_nodes: PathLike | None = None,
    fail_above: str | Iterable[str] = (),
    fail_below: str | Iterable[str] = (),
    gate_on: Literal["value", "interval"] = defaults.GATE_ON,
    engine: EngineName = defaults.ENGINE,
    memory_limit: str | int | None = None,
    spark_master: str | None = None,
    **options: Unpack[AuditKeywords],
) -> Audit:
    """Find whom a model fails, how sure that is, and why.

    The nodes are divided into groups by degree, by local homophily and by each `sensitive` attribute, and the groups'
    rates are compared. Where there is a split, only its test nodes are audited.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        predictions: A file or data frame with an `id` column, a mapping from id, or a class or a row of scores for
            each node in order. Leave it out if the node table holds them.
        positive: The class that matters. Among many, it is judged against the rest.
        threshold: A node is positive from this score on.
        top_k: In place of a threshold, this many audited nodes are positive: those that score highest.
        control: Further columns that may explain a gap or define a slice, given as `sensitive` is.
        measure: Columns of numbers to audit too, such as a loss or a wait: their names, or a mapping to their values.
        metrics: Functions of the labels and the predictions, or a mapping from names to them, as Fairlearn takes.
        truth: For `task="ranking"`, the held-out edges. The predictions are then rows of id, item, and rank or score.
        k: How many places of a ranking count. By default 10.
        export_nodes: A .csv or .parquet file, which gets a row for each audited node with its groups and findings.
        fail_above: Gates on gaps, such as "degree.accuracy=0.1". `Audit.passed` gives the outcome.
        fail_below: Floors, such as "recall=0.6", "degree.worst_recall=0.5" or "gender.selection_ratio=0.8".
        gate_on: "value" fails a gate when its figure is past the limit, and "interval" only when the whole interval is.
            Either way, a gate fails if there is too little to judge, or if a group lacks over 5% of its predictions.
        engine: Where to count: "memory", "duckdb" (on disk) or "spark". "auto" takes Spark for its DataFrames and
            for URLs, DuckDB for files that would not fit in memory, and memory otherwise.
        memory_limit: What DuckDB, or a Spark that is started here, may use, such as "2GB".
        spark_master: Where to start Spark, if none is running. By default, on this machine.
        **options: How to read the input, as in `load`, and the keywords below.

    Keyword Args:
        hops: Count walks of this many steps as the degree. By default 1.
        tails: The share of the nodes in each of the two degree groups, the lowest and the highest. By default 0.2.
        cuts: Degrees at which groups start, in place of the tails.
        degree: Which edges count in a degree: "both" (the default), "in" or "out".
        bins: How many equal bins of local homophily there are. By default 5.
        min_count: The fewest nodes that a rate is judged on. By default 10.
        min_known: The fewest labelled neighbours that give a node a homophily. By default 1.
        population: Whom the intervals speak of: the nodes of "this-graph" (the default), or "other-graphs" like it,
            for which they also allow for errors that linked nodes share.
        seed: The same seed gives the same result. By default 0.
        config: A TOML file of the command's flags. A keyword that is given wins over it, but gates add up.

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
    reading, settings = reading_and_auditing(options)
    source, functions = look_up(graph), named_metrics(metrics)
    gates = [*gates_of("--fail-above", fail_above, gate_on), *gates_of("--fail-below", fail_below, gate_on)]
    refuse_unknown_gates(gates, task_of(source, reading), has_further_measures=measure is not None or bool(functions))
    deciding = DecisionRule.of(positive, threshold, top_k)
    inputs = inputs_of(graph, options, predictions, truth)
    export = None if export_nodes is None else node_export.check_export(export_nodes, inputs)
    extras = ExtraInputs(measure, truth, k, control)
    keywords = {"predictions": predictions, **options, "positive": deciding.positive}
    keywords |= {"threshold": deciding.threshold, "top_k": deciding.top_k}

    def work(attempt: Attempt) -> Audit:
        if is_url(export):
            require_spark_for(export, attempt.backend)
        loaded, (answers,) = read_graph_and_answers(source, [predictions], reading, deciding, extras, attempt.backend)
        own_metrics = functions
        if functions and attempt.backend is not None:
            attempt.warn(f"The metrics {listing(functions)} were left out: Python functions need the memory engine.")
            own_metrics = {}
        return audit_answers(
            attempt.with_remarks(loaded),
            answers,
            settings,
            metrics=own_metrics,
            deciding=deciding,
            gates=gates,
            invocation=invocation_of(graph, reading, keywords, loaded.nodes),
            export=export,
            inputs=named_inputs(reading, predictions=predictions, truth=truth),
        )

    result = EngineChoice.of(engine, memory_limit, spark_master).run(work, graph, reading, predictions, truth)
    return result._made_from(inputs)
