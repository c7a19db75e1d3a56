"""From tables to cells. Nothing outside this package knows which engine holds the nodes.

- `engines` chooses the engine, and has it read the input. That gives a `HeldGraph` (`held`).
- `reducer` says what an engine must do with a table: group its rows, and count and add within the groups.
- On those stands what all engines share: who is `audited`, their `axes`, and the nodes `grouped` by those. A classifier
  gets `classifier_cells`, and `covariates` to explain a gap. Any other task gets `sums`. A `listing` is an export.
- `weighing` says what each label stands for, from the `labelled_shares` of the model's decisions and scores.
- `memory` does it in NumPy, and `sql` in DuckDB or on Spark. `following` reads features, so it needs the first.
"""

from typing import Any

from evenhop.graph import Graph
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.held import AnyAnswers, AnyPredictions, HeldGraph, HeldModel
from evenhop.reduce.memory.held import MemoryGraph, groups_on_axes, weighing_among
from evenhop.reduce.memory.macro_averages import average_precision, macro_auc, macro_f1
from evenhop.reduce.memory.metrics import Metric, UsersMetrics, named_metrics, takes_weights

__all__ = [
    "AnyAnswers",
    "AnyPredictions",
    "HeldGraph",
    "HeldModel",
    "Metric",
    "UsersMetrics",
    "average_precision",
    "groups_on_axes",
    "hold",
    "macro_auc",
    "macro_f1",
    "named_metrics",
    "takes_weights",
    "weighing_among",
]


def hold(graph: Graph | HeldGraph[Any], settings: AuditSettings) -> HeldGraph[Any]:
    """A graph that is held already must have these settings."""
    return MemoryGraph(graph, settings) if isinstance(graph, Graph) else graph
