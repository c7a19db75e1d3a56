"""A model's outputs as they were given: classes, one score, or a score per class."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.graph.columns import as_categories, value_key
from evenhop.io.arrays import split_codes
from evenhop.io.options import Reading
from evenhop.io.table import Table
from evenhop.support.errors import InputError

_CLASS_SCORE = re.compile(r"(score|prob|proba|probability|logit)[_ .-](.+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, eq=False, kw_only=True)
class Outputs:
    where: str
    rows: Array
    """The graph's row for each row here."""
    prediction: Column | None = None
    """Numbers here may yet turn out to be classes or scores."""
    score: Array | None = None
    class_scores: Mapping[str, Array] = field(default_factory=dict)
    matrix: Array | None = None
    """Scores without names, one column for each of the graph's classes."""
    split: Array | None = None

    def class_keys(self) -> set[str]:
        """The values that the model may have predicted."""
        values = self.prediction
        if values is not None and not isinstance(values, Categories):
            values = as_categories(values) if (values[np.isfinite(values)] % 1 == 0).all() else None
        return {value_key(name) for name in (*(values.names if values is not None else ()), *self.class_scores)}


@dataclass(frozen=True)
class OutputColumns:
    prediction: int | None
    score: int | None
    class_scores: dict[str, int]
    all: tuple[int, ...]
    """These and any others that look like a model's output, none of which may become a feature."""

    def read(self, table: Table, rows: Array, split: int | None = None) -> Outputs:
        return Outputs(
            where=table.where,
            rows=rows,
            prediction=None if self.prediction is None else table.column(self.prediction),
            score=None if self.score is None else table.numbers(self.score),
            class_scores={name: table.numbers(column) for name, column in self.class_scores.items()},
            split=None if split is None else split_codes(table.categories(split), f"The split in {table.where}"),
        )


def find_output_columns(table: Table, reading: Reading, classes: Sequence[str], required: bool) -> OutputColumns:
    def role(given: str | None, default: str) -> int | None:
        return table.optional(given, default, f"--{default}-column") if required else table.find(given or default)

    prediction, score = role(reading.prediction_column, "prediction"), role(reading.score_column, "score")
    families: dict[str, dict[str, int]] = {}
    for column, name in enumerate(table.names):
        if match := _CLASS_SCORE.fullmatch(name):
            families.setdefault(match[1].lower(), {})[match[2]] = column
    known = {value_key(name) for name in classes}
    of_classes = [family for family in families.values() if not known or known & set(map(value_key, family))]
    class_scores = of_classes[0] if of_classes and score is None else {}
    if of_classes and reading.score_column is None:
        class_scores, score = of_classes[0], None
    if required and prediction is None and score is None and not class_scores:
        table.require(
            "prediction", "Name it with --prediction-column or --score-column, or give a file with --predictions."
        )
    every = [prediction, score, table.find("prediction"), table.find("score")]
    every += [column for family in of_classes for column in family.values()]
    return OutputColumns(prediction, score, class_scores, tuple(column for column in every if column is not None))


def require_finite(scores: Array, where: str) -> None:
    if not np.isfinite(scores).all():
        row = int(np.argwhere(~np.isfinite(scores))[0, 0]) + 1
        raise InputError(
            f"{where} has a missing or infinite score, first in data row {row:,}. Correct it, or leave out the "
            "rows of nodes that have no score."
        )
