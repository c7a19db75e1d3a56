"""The immutable graph, a model's predictions on it, and each node's place in its structure.

Start at `model.Graph`.

- Values for each node: `columns`, `label_sets`, `classes`, `splits`, `groups`, and `encoding` for features.
- What a model said: `predictions` for a classifier, and `answers` for any task.
- Edges: `adjacency` merges them, and `edge_view` keeps those with kinds, weights, times or things as rows.
- Degree and homophily: `structure`, and `homophily` across things and for other tasks.

A docstring gives an array's shape by naming its axes, as in [node, class].
"""

from evenhop.graph.columns import Array, Categories, Column
from evenhop.graph.model import NO_SPLIT, SPLIT_NAMES, TEST, TRAIN, VAL, Graph
from evenhop.graph.predictions import Predictions

__all__ = ["NO_SPLIT", "SPLIT_NAMES", "TEST", "TRAIN", "VAL", "Array", "Categories", "Column", "Graph", "Predictions"]
