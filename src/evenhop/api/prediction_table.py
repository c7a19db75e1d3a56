"""Predictions as users get them: a small table, by node id."""

from functools import cached_property
from pathlib import Path

import numpy as np

from evenhop.graph import Array, Categories, Predictions
from evenhop.graph.columns import as_categories
from evenhop.report.notebook import cell_text, plain_table
from evenhop.sources.write import prediction_columns, write_csv
from evenhop.support.files import PathLike, is_url
from evenhop.support.outputs.inputs import NO_INPUTS, InputFiles

_ROWS_SHOWN = 10


class PredictionTable:
    """Predictions by node id, as in predictions.csv. Any function that takes predictions takes this table.

    `table["prediction"]` is a column, as an array, and `len(table)` counts the rows. After a repair in DuckDB or on
    Spark the rows stay there, until a column is asked for or the table is saved.
    """

    def __init__(
        self, ids: Array, predictions: Predictions, decision_score: Array | None = None, inputs: InputFiles = NO_INPUTS
    ) -> None:
        self._inputs = inputs
        self._columns = prediction_columns(ids, predictions, decision_score)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """`id`, any `split`, `prediction`, a `score_<class>` for each class, and a repair's `decision_score`."""
        return tuple(self._columns)

    @property
    def _predicted(self) -> Categories:
        return as_categories(self._columns["prediction"])

    def __getitem__(self, name: str) -> Array:
        column = self._columns[name]
        return column.texts() if isinstance(column, Categories) else column.copy()

    def __len__(self) -> int:
        return len(self._columns["id"])

    def to_dict(self) -> dict[str, Array]:
        """Give every column.

        Returns:
            An array for each name, which `pandas.DataFrame` takes.
        """
        return {name: self[name] for name in self.columns}

    def save(self, path: PathLike) -> None:
        """Write the table.

        Args:
            path: A CSV file, which is replaced if it exists, unless it was an input. On Spark, a URL gets a folder of
                parts, which are Parquet unless it ends in .csv.
        """
        if is_url(path):
            raise NotImplementedError
        self._inputs.refuse_overwriting(path, "The path")
        write_csv(Path(path), self._columns)

    def __repr__(self) -> str:
        return f"PredictionTable(rows={len(self)}, columns={self.columns})"

    def _repr_html_(self) -> str | None:
        """Rows that are still in DuckDB or on Spark are not fetched just to be shown."""
        places = np.arange(min(len(self), _ROWS_SHOWN))
        first = [column[places] for column in self._columns.values()]
        values = [(each.texts() if isinstance(each, Categories) else each).tolist() for each in first]
        rows = [[cell_text(value) for value in row] for row in zip(*values, strict=True)]
        return plain_table(f"The first {len(rows)} of {len(self):,} rows", self.columns, rows)
