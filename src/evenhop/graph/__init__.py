"""The immutable graph, predictions on it, and its structure."""

from evenhop.graph.columns import Array, Categories, Column
from evenhop.graph.model import NO_SPLIT, SPLIT_NAMES, TEST, TRAIN, VAL, Graph
from evenhop.graph.predictions import Predictions

__all__ = ["NO_SPLIT", "SPLIT_NAMES", "TEST", "TRAIN", "VAL", "Array", "Categories", "Column", "Graph", "Predictions"]
