"""A graph's features on one scale, whether they are a few measurements or thousands of words.

A column that most nodes have a value in is a measure, and gets robust scaling. One that is mostly 0 is a mark, and is
weighed as in TF-IDF. Matrices are [node, column].
"""

import numpy as np
from scipy import sparse

from evenhop.fixes.lift.records import Scaling
from evenhop.fixes.logistic import rounded
from evenhop.graph import Array
from evenhop.graph.encoding import Matrix

_FEW_COLUMNS, _MOSTLY_ZERO = 64, 0.3
_MOST_FOR_TREES, _MOST_WEIGHTS = 24, 100_000
_LINEAR_WITHIN = 3
"""Spreads from the centre. Beyond that a measure grows as its logarithm, so that no outlier rules a fit."""


def learn_scaling(matrix: Matrix, labels: Array, classes: int) -> Scaling:
    """The scaling that suits the labelled nodes' `matrix`. Of very many columns, the most used are kept."""
    nodes, width = matrix.shape
    used = np.asarray((matrix != 0).sum(axis=0))
    kept = np.sort(np.argsort(-used, kind="stable")[: _MOST_WEIGHTS // classes])
    kept = kept[used[kept] > 1]
    is_measure = (used[kept] > _MOSTLY_ZERO * nodes) | (width <= _FEW_COLUMNS)
    measures, marks = kept[is_measure], kept[~is_measure]

    values = _dense(matrix[:, measures])
    varies = np.ptp(values, axis=0) > 0
    measures, values = measures[varies], values[:, varies]
    low, centres, high = np.quantile(values, [0.16, 0.5, 0.84], axis=0).reshape(3, -1)
    spreads = np.where(high > low, (high - low) / 2, values.std(axis=0, dtype=float))
    typical = np.asarray(abs(matrix[:, marks]).sum(axis=0, dtype=float)) / used[marks]
    rarities = np.log1p(nodes / used[marks]) / typical

    scaling = Scaling(measures.tolist(), centres.tolist(), _scales(spreads), marks.tolist(), _scales(rarities), [])
    scaling.for_trees.extend(_most_telling(scaled(matrix, scaling), labels, classes, len(measures)))
    return scaling


def scaled(matrix: Matrix, scaling: Scaling) -> Matrix:
    """The measures and then the marks. It is sparse if there are any marks."""
    measures = _columns(matrix, scaling.measures)
    measures -= np.array(scaling.centres, np.float32)
    with np.errstate(over="ignore"):
        measures /= _LINEAR_WITHIN * np.array(scaling.spreads, np.float32)
    np.arcsinh(measures.clip(-1e30, 1e30, out=measures), out=measures)
    # All the measures together weigh about as much as all the marks.
    measures *= _LINEAR_WITHIN / np.sqrt(max(len(scaling.measures), 1), dtype=np.float32)
    if not scaling.marks:
        return measures
    marks = sparse.csr_array(matrix[:, np.array(scaling.marks)], dtype=float) @ sparse.diags_array(scaling.rarities)
    lengths = np.sqrt((marks * marks).sum(axis=1))
    marks = sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ marks
    return sparse.hstack([sparse.csr_array(measures), marks], format="csr", dtype=np.float32)


def columns_for_trees(matrix: Matrix, scaling: Scaling) -> Array:
    """The scaled matrix's columns that trees read, and last the logarithm of each node's number of marks."""
    marks = np.zeros(matrix.shape[0])
    if scaling.marks:
        marks = np.diff(sparse.csr_array(matrix[:, len(scaling.measures) :]).indptr)
    return np.column_stack([_columns(matrix, scaling.for_trees), np.log1p(marks, dtype=np.float32)])


def _most_telling(matrix: Matrix, labels: Array, classes: int, measures: int) -> list[int]:
    """The measures whose means differ most between the classes, as by the F statistic of an analysis of variance."""
    values = _dense(matrix[:, :measures])
    members = (np.arange(classes)[:, None] == labels).astype(np.float32)
    sums = members @ (values - values.mean(axis=0))
    between = (sums**2 / np.maximum(members.sum(axis=1, keepdims=True), 1)).sum(axis=0)
    order = np.argsort(-between / np.maximum(values.var(axis=0), 1e-30), kind="stable")
    return sorted(order[:_MOST_FOR_TREES].tolist())


def _columns(matrix: Matrix, places: list[int]) -> Array:
    """A dense copy that keeps each node's values together, which indexing would not."""
    chosen = np.array(places, int)
    return matrix.take(chosen, axis=1) if isinstance(matrix, np.ndarray) else _dense(matrix[:, chosen])


def _dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def _scales(values: Array) -> list[float]:
    return list(rounded(values.clip(1e-30, 1e30)))
