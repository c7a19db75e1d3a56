"""What a study can measure of a model's predictions on some nodes: built-in measures, and the user's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.measures.cells import count_tensor
from evenhop.measures.gaps import GapKind
from evenhop.measures.margins import Margins
from evenhop.measures.measure import Direction, Measure
from evenhop.reduce import average_precision, macro_auc, macro_f1

_SMALLEST_GROUP = 10


@dataclass(frozen=True, eq=False)
class ScoredNodes:
    """The labelled nodes of one part of the split, with a model's predictions. Classes are numbered as the graph's."""

    rows: Array
    """Their rows in the graph."""
    labels: Array
    predicted: Array
    scores: Array
    """[node, class]"""
    axes: dict[str, Categories]
    """Of the whole graph."""

    @classmethod
    def of(cls, graph: Graph, predictions: Predictions, part: int, axes: dict[str, Categories]) -> ScoredNodes:
        rows = np.flatnonzero((graph.split == part) & (graph.labels.codes >= 0))
        assert predictions.scores is not None
        columns = Categories(np.arange(len(predictions.classes)), predictions.classes).recoded(graph.classes).codes
        # A class that no node is labelled with gets a last column, so that predicting it counts as wrong.
        columns = np.where(columns < 0, len(graph.classes), columns)
        scores = np.zeros((len(rows), max(len(graph.classes), columns.max() + 1)))
        scores[:, columns] = predictions.scores[rows]
        return cls(rows, graph.labels.codes[rows], columns[predictions.predicted.codes[rows]], scores, axes)

    def margins(self, axis: str | None = None) -> Margins:
        """Without an axis, all the nodes are one group."""
        everyone = Categories(np.zeros(len(self.rows), int), ("all",))
        groups = everyone if axis is None else self.axes[axis][self.rows]
        counts = count_tensor(groups.codes, self.labels, self.predicted, len(groups.names), self.scores.shape[1])
        return Margins.of_counts(counts)


@dataclass(frozen=True)
class Metric:
    """One figure of a model that is not a gap, such as its accuracy."""

    title: str
    better: Direction | None
    of: Callable[[ScoredNodes], float | None]
    """None where the nodes cannot give it."""
    measure: Measure | None = None
    """The user's own, which also has a gap on each axis."""

    @classmethod
    def of_measure(cls, measure: Measure) -> Metric:
        return cls(measure.title, measure.better, partial(_overall, measure), measure)


def gap_on(kind: GapKind, axis: str, min_count: int, nodes: ScoredNodes) -> float | None:
    return kind.value(kind.measure.rates(nodes.margins(axis), min_count))


def _overall(measure: Measure, nodes: ScoredNodes) -> float | None:
    """Where it has a figure for each class, their mean."""
    rates = measure.rates(nodes.margins(), min_count=1)
    return float(rates.values[rates.judged].mean()) if rates.judged.any() else None


def _accuracy(nodes: ScoredNodes) -> float | None:
    return float((nodes.predicted == nodes.labels).mean()) if len(nodes.rows) else None


def _accuracies(nodes: ScoredNodes, axis: str) -> list[float | None]:
    """For each group of the axis. None for one that is too small."""
    margins = nodes.margins(axis)
    right, sizes = margins.correct.sum(axis=1), margins.labelled.sum(axis=1)
    return [float(hits / size) if size >= _SMALLEST_GROUP else None for hits, size in zip(right, sizes, strict=True)]


def _low_degree_accuracy(nodes: ScoredNodes) -> float | None:
    return next(iter(_accuracies(nodes, "degree")), None)


def _worst_bin_accuracy(nodes: ScoredNodes) -> float | None:
    return min((each for each in _accuracies(nodes, "homophily") if each is not None), default=None)


def _macro_f1(nodes: ScoredNodes) -> float | None:
    """Over the classes that are present, as a label or as a prediction."""
    margins = nodes.margins()
    present = margins.labelled + margins.predicted > 0
    if not present.any():
        return None
    return macro_f1(margins.correct[present], margins.labelled[present], margins.predicted[present])


def _log_loss(nodes: ScoredNodes) -> float | None:
    of_label = nodes.scores[np.arange(len(nodes.rows)), nodes.labels]
    return float(-np.log(of_label.clip(np.finfo(float).eps, 1)).mean()) if len(nodes.rows) else None


METRICS = {
    "accuracy": Metric("accuracy", "higher", _accuracy),
    "low_degree_accuracy": Metric("low-degree tail", "higher", _low_degree_accuracy),
    "worst_bin_accuracy": Metric("worst bin", "higher", _worst_bin_accuracy),
    "auc": Metric("AUC", "higher", lambda nodes: macro_auc(nodes.scores, nodes.labels)),
    "macro_f1": Metric("macro-F1", "higher", _macro_f1),
    "average_precision": Metric(
        "average precision", "higher", lambda nodes: average_precision(nodes.scores, nodes.labels)
    ),
    # Pages show every figure in hundredths.
    "log_loss": Metric("log loss × 100", "lower", _log_loss),
}
