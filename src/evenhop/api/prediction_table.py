"""Predictions as users get them: a small table, by node id."""

from pathlib import Path
from typing import Any

from evenhop.graph import SPLIT_NAMES, Array, Categories
from evenhop.graph.columns import as_categories
from evenhop.reduce import HeldModel
from evenhop.reduce.reducer import Key, Named
from evenhop.report.notebook import cell_text, plain_table
from evenhop.support.files import PathLike, is_url
from evenhop.support.outputs.inputs import InputFiles

_ROWS_SHOWN = 10


class PredictionTable:
    """Predictions by node id, as in predictions.csv. Any function that takes predictions takes this table.

    `table["prediction"]` is a column, as an array, and `len(table)` counts the rows. After a repair in DuckDB or on
    Spark the rows stay there, until a column is asked for or the table is saved.
    """

    def __init__(
        self, model: HeldModel[Any], split: Key[Any] | None, inputs: InputFiles, decision_score: object = None
    ) -> None:
        columns = {"id": model.graph.ids}
        if split is not None:
            columns["split"] = Named(split.codes, split.size, SPLIT_NAMES)
        columns["prediction"] = model.predicted
        columns |= {f"score_{name}": score for name, score in zip(model.predicted.names, model.scores, strict=False)}
        if decision_score is not None:
            columns["decision_score"] = decision_score
        self._inputs, self._listing = inputs, model.graph.nodes.listing(columns, model.has_answer)

    @property
    def columns(self) -> tuple[str, ...]:
        """`id`, any `split`, `prediction`, a `score_<class>` for each class, and a repair's `decision_score`."""
        return self._listing.names

    @property
    def _predicted(self) -> Categories:
        return as_categories(self._listing.column("prediction"))

    def __getitem__(self, name: str) -> Array:
        column = self._listing.column(name)
        return column.texts() if isinstance(column, Categories) else column.copy()

    def __len__(self) -> int:
        return len(self._listing)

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
            self._listing.write_to_url(path)
        else:
            self._inputs.refuse_overwriting(path, "The path")
            self._listing.write_csv(Path(path))

    def __repr__(self) -> str:
        return f"PredictionTable(rows={len(self)}, columns={self.columns})"

    def _repr_html_(self) -> str | None:
        """Rows that are still in DuckDB or on Spark are not fetched just to be shown."""
        if (first := self._listing.first_rows(_ROWS_SHOWN)) is None:
            return None
        values = [(each.texts() if isinstance(each, Categories) else each).tolist() for each in first]
        rows = [[cell_text(value) for value in row] for row in zip(*values, strict=True)]
        return plain_table(f"The first {len(rows)} of {len(self):,} rows", self.columns, rows)
