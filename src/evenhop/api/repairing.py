"""Repairing predictions with a rule."""

from typing import Any

from evenhop.api.engine_choice import EngineChoice
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.public import claim_out, function_of
from evenhop.api.repair_results import Repair
from evenhop.api.repair_run import run_repair
from evenhop.measures.settings import AuditSettings
from evenhop.sources import DecisionRule, Options
from evenhop.sources.input_files import inputs_of
from evenhop.support.options import (
    RepairOptions,
    commands,
)


@function_of(commands.REPAIR)
def repair(graph: GraphLike = None, predictions: NodeValues = None, **options: Any) -> Repair:
    """Fit a rule that improves a model's decisions without retraining it, or apply a saved one.

    It needs the model's scores, and never learns from a test label.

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
    own = RepairOptions.of(options)
    of_fixes = [option.name for option in RepairOptions.declared() if option.name not in ("fix", "axis", "rule")]
    with claim_out(options) as publish:
        result = run_repair(
            graph,
            predictions,
            fixes=own.fix,
            axes=own.axis,
            options={name: getattr(own, name) for name in of_fixes},
            rule=own.rule,
            deciding=DecisionRule.of(options),
            reading=Options.of(options),
            settings=AuditSettings.of(options),
            engine=EngineChoice.of(options),
            files=inputs_of(graph, options, predictions, own.reference, own.rule),
        )
        return publish(result)
