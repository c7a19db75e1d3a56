"""From a graph's features to a matrix of numbers, for the methods and for `lift`. Only training rows shape it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Categories, Column, Graph
from evenhop.graph.columns import FEWEST_TO_STORE, as_categories, as_number
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions

MAX_CATEGORIES = 1000
_MANY_VALUES, _MANY_CATEGORIES = 20, 50
_NUMBER_WITH_UNIT = re.compile(r"\W*\d[\d., ]*(\W*|(?<= )\D{1,4})")
"""Such as `$5`, `1,200` or `3 kg`."""
Matrix: TypeAlias = Array | sparse.csr_array


@dataclass(frozen=True)
class Encoding:
    """How features become a matrix: a category gets a column of its own, and a table's numbers are standardised."""

    matrix_means: list[float] | None
    """Where the features came as a matrix: the mean of each column, which stands in for a missing value."""
    columns: list[dict[str, Any]]
    """Where they came as a table: each column's `name`, with its `categories` or with its `mean` and `scale`."""

    @classmethod
    def learn(cls, graph: Graph, train: Array) -> Encoding:
        """From the nodes with the row numbers `train`."""
        if graph.features is not None:
            return cls(_means_of_finite(graph.features[train]), [])
        columns = [_learn_column(name, graph.attributes[name][train]) for name in graph.feature_columns]
        return cls(None, [column for column in columns if _width_of(column)])

    @property
    def width(self) -> int:
        """The matrix's number of columns. Without any feature, it has one column of ones."""
        if self.matrix_means is not None:
            return len(self.matrix_means)
        return max(sum(map(_width_of, self.columns)), 1)

    def left_out(self, graph: Graph) -> list[str]:
        """The graph's feature columns that it has no category of."""
        kept = {column["name"] for column in self.columns}
        return [] if self.matrix_means is not None else [name for name in graph.feature_columns if name not in kept]

    def positions(self, name: str) -> range:
        """Where a table column went in the matrix."""
        start = 0
        for column in self.columns:
            stop = start + _width_of(column)
            if column["name"] == name:
                return range(start, stop)
            start = stop
        return range(0)

    def apply(self, graph: Graph, *, may_be_dense: bool = False) -> tuple[Matrix, list[str]]:
        """The matrix, [node, `width`], and notes on what had to be made up. Only a table of numbers `may_be_dense`."""
        if self.matrix_means is not None:
            matrix, filled = self._given_matrix(graph, np.array(self.matrix_means))
        elif any(map(_width_of, self.columns)):
            matrix, filled = self._table(graph, may_be_dense)
        else:
            return np.ones((graph.nodes, 1), np.float32), ["There are no features: the model saw only the edges."]
        notes = []
        if filled:
            notes.append(f"Missing or infinite features filled with the training mean: {filled:,}.")
        if many := [column["name"] for column in self.columns if _width_of(column) > _MANY_CATEGORIES]:
            notes.append(f"Features with over {_MANY_CATEGORIES} categories, each encoded on its own: {listing(many)}.")
        return matrix, notes

    @staticmethod
    def _given_matrix(graph: Graph, means: Array) -> tuple[Matrix, int]:
        """The graph's matrix with `means` in its gaps, and how many gaps there were."""
        if graph.features is None or graph.features.shape[1] != len(means):
            found = "none" if graph.features is None else f"one of {graph.features.shape[1]:,}"
            raise InputError(f"The model needs a feature matrix of {len(means):,} columns; {graph.name} has {found}.")
        matrix = graph.features.astype(np.float32)
        if isinstance(matrix, np.ndarray):
            missing = ~np.isfinite(matrix)
            matrix[missing] = means[np.nonzero(missing)[1]]
        else:
            missing = ~np.isfinite(matrix.data)
            matrix.data[missing] = means[matrix.indices[missing]]
        return matrix, int(missing.sum())

    def _table(self, graph: Graph, may_be_dense: bool) -> tuple[Matrix, int]:
        """The table's columns encoded side by side, and how many numbers were missing."""
        blocks, filled = list[Matrix](), 0
        for column in self.columns:
            values = graph.attributes[graph.attribute_name(column["name"])]
            if "categories" in column:
                blocks.append(_one_hot(as_categories(values).recoded(column["categories"])))
            elif isinstance(values, Categories):
                raise InputError(f"The column {column['name']!r} held numbers in training, and holds text here.")
            else:
                blocks.append(_standardised(values, column["name"], column["mean"], column["scale"]))
                filled += int((~np.isfinite(values)).sum())
        if may_be_dense and all(isinstance(block, np.ndarray) for block in blocks):
            return np.hstack(blocks), filled
        by_column = sparse.hstack([sparse.csc_array(block) for block in blocks], format="csc", dtype=np.float32)
        return by_column.tocsr(), filled


def _means_of_finite(matrix: Matrix) -> list[float]:
    rows = sparse.csr_array(matrix, dtype=np.float64)
    missing = ~np.isfinite(rows.data)
    known = rows.shape[0] - np.bincount(rows.indices[missing], minlength=rows.shape[1])
    rows.data[missing] = 0
    means: list[float] = (rows.sum(axis=0) / np.maximum(known, 1)).tolist()
    return means


def _learn_column(name: str, values: Column) -> dict[str, Any]:
    """An entry of `Encoding.columns`."""
    if isinstance(values, Categories):
        _refuse_spoilt_numbers(name, values)
        sizes = values.sizes()
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:MAX_CATEGORIES])
        return {
            "name": name,
            "categories": [values.names[code] for code in commonest if sizes[code] >= FEWEST_TO_STORE],
        }
    finite = values[np.isfinite(values)]
    if not len(finite):
        return {"name": name, "mean": 0.0, "scale": 1.0}
    is_constant = finite.min() == finite.max()
    return {"name": name, "mean": float(finite.mean()), "scale": 1.0 if is_constant else float(finite.std())}


def _width_of(column: dict[str, Any]) -> int:
    return len(column["categories"]) if "categories" in column else 1


def _one_hot(values: Categories) -> sparse.csr_array:
    rows = np.flatnonzero(values.codes >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, values.codes[rows])), shape=(len(values), len(values.names)))


def _standardised(values: Array, name: str, mean: float, scale: float) -> Array:
    """[node, 1], with 0, the mean, for a missing value."""
    with np.errstate(over="ignore"):
        scaled = np.where(np.isfinite(values), (values - mean) / scale, 0)
    if (np.abs(scaled) > np.finfo(np.float32).max).any():
        raise InputError(
            f"The column {name!r} is too far from the `mean` and `scale` of the model's `encoding` "
            f"({mean:g} and {scale:g}) to compute with. Check its values, and model.json."
        )
    return scaled.astype(np.float32)[:, None]


def _refuse_spoilt_numbers(name: str, values: Categories) -> None:
    """One "n.a." among numbers, or a "$" on each, would otherwise turn a measurement into hundreds of categories."""
    texts = [value for value in values.names if as_number(value) is None]
    words = [value for value in texts if not _NUMBER_WITH_UNIT.fullmatch(value)]
    if len(values.names) > _MANY_VALUES and texts and len(words) <= len(values.names) / 2:
        raise InputError(
            f"The feature {name!r} is mostly numbers, but has {listing(texts, 3)}. Write plain numbers, without units "
            f"or thousands separators, or leave the column out with {NodeOptions.drop}."
        )


def row_normalised(matrix: Matrix) -> Matrix:
    """With each row divided by the sum of its absolute values. A row of zeros stays as it is."""
    sums = np.asarray(abs(matrix).sum(axis=1))
    return sparse.diags_array(1 / np.where(sums > 0, sums, 1)) @ matrix
