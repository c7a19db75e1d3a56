"""Repairing predictions with a rule."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from evenhop.api.config import configurable
from evenhop.api.engine_choice import EngineChoice, EngineName
from evenhop.api.keywords import AuditKeywords, GraphLike, NodeValues
from evenhop.api.options import reading_and_auditing, texts
from evenhop.api.repair_results import Repair
from evenhop.api.repair_run import run_repair
from evenhop.sources import DecisionRule
from evenhop.sources.input_files import inputs_of
from evenhop.support import defaults
from evenhop.support.files import PathLike


@configurable
def repair(
    graph: GraphLike = None,
    predictions: NodeValues = None,
    *,
    fix: str | Iterable[str] = (),
    axis: str | Iterable[str] = (),
    gap: str | None = None,
    tolerance: float | None = None,
    fit_on: str | None = None,
    costs: Mapping[Any, float] | None = None,
    reference: NodeValues = None,
    rule: PathLike | Mapping[str, Any] | None = None,
    positive: str | int | None = None,
    threshold: float | None = None,
    top_k: int | None = None,
    engine: EngineName = defaults.ENGINE,
    memory_limit: str | int | None = None,
    spark_master: str | None = None,
    **options: Unpack[AuditKeywords],
) -> Repair:
    """Fit a rule that improves a model's decisions without retraining it, or apply a saved one.

    It needs the model's scores, and never learns from a test label.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        predictions: The model's scores, in any form that `audit` takes.
        fix: "lift" blends in evidence that the model left unused. "calibrate" corrects each group's scores.
            "even-out", the default, moves errors between groups. Several are applied in the order given.
        axis: The groups to treat: "degree", "degree_quantiles", "homophily" or an attribute. Several are crossed. A
            lift needs none.
        gap: What even-out makes equal: "parity" (the default), "opportunity" or "false-positive".
        tolerance: The gap that even-out may leave. By default, the sampling error of the nodes that it is fitted on.
        fit_on: Which nodes even-out is fitted on: "held-out" (the default where there are validation nodes) or
            "decided", the very nodes that it decides.
        costs: What a right prediction of each class is worth; 1 for those left out.
        reference: For a lift, a second model's scores, in any form that `predictions` takes.
        rule: A rule.json, or `Repair.rule`, to apply in place of fitting one.
        positive: The class that matters, of two.
        threshold: A node is positive from this score on, before the repair.
        top_k: Exactly this many audited nodes are positive, before and after.
        engine: Where to count, as in `audit`. DuckDB and Spark apply a saved rule without a lift, and fit none.
        memory_limit: What DuckDB, or a Spark that is started here, may use, such as "2GB".
        spark_master: Where to start Spark, if none is running.
        **options: How to read the input, as in `load`, and how to group the nodes, as in `audit`.

    Returns:
        The audit after the repair, with the new predictions, the rule, and the comparison with before.

    Raises:
        InputError: There are no scores or too few labels, or an argument does not go with the fix or the rule.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        A model whose scores are too low for nodes with only two links:

        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(3000, 2, seed=0)
        >>> random = np.random.default_rng(0)
        >>> labels = random.integers(2, size=3000)
        >>> has_few_links = np.array([degree == 2 for _, degree in graph.degree])
        >>> logit = 2 * labels - 1 + random.normal(size=3000) - has_few_links
        >>> scores = np.column_stack([-logit, logit])
        >>> repaired = evenhop.repair(graph, scores, labels=labels, fix="calibrate", axis="degree_quantiles")
        >>> repaired.accuracy > repaired.before.accuracy
        True
        >>> later = evenhop.repair(graph, scores, labels=labels, rule=repaired.rule)
    """
    reading, settings = reading_and_auditing(options)
    return run_repair(
        graph,
        predictions,
        fixes=texts("--fix", fix),
        axes=texts("--axis", axis),
        options={"gap": gap, "tolerance": tolerance, "fit_on": fit_on, "costs": costs, "reference": reference},
        rule=rule,
        deciding=DecisionRule.of(positive, threshold, top_k),
        reading=reading,
        settings=settings,
        engine=EngineChoice.of(engine, memory_limit, spark_master),
        files=inputs_of(graph, options, predictions, reference, rule),
    )
