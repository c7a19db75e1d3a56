"""From whatever a user brings to a `Graph` and its `Predictions`.

A reader turns one kind of thing into a `Source`, and `build` makes the graph of any source.
"""

from evenhop.sources.deciding import Deciding
from evenhop.sources.loading import (
    Asked,
    read_graph,
    read_graph_and_answers,
    read_graph_and_models,
    read_graph_and_predictions,
)
from evenhop.sources.options import Options
from evenhop.sources.readers.graphs import Catalogued, task_of

__all__ = [
    "Asked",
    "Catalogued",
    "Deciding",
    "Options",
    "read_graph",
    "read_graph_and_answers",
    "read_graph_and_models",
    "read_graph_and_predictions",
    "task_of",
]
