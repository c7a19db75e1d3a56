"""How a model or a rule turns a graph's features into a matrix."""

from typing import Annotated, Any

from msgspec import Meta

from evenhop.graph.encoding import Encoding
from evenhop.records.record import Record, require, require_distinct

# Features are computed with in single precision.
_Feature = Annotated[float, Meta(ge=-3.4e38, le=3.4e38)]


class ColumnRecord(Record, frozen=True):
    """How one column of the node table becomes features."""

    name: str
    """The column's name."""
    categories: list[str] | None = None
    """The values of a column of text. Each gets a feature that is 0 or 1. Null or absent for a column of numbers."""
    mean: float | None = None
    """What is subtracted from a column of numbers, and what fills its missing values. Null or absent for text."""
    scale: Annotated[float, Meta(gt=0)] | None = None
    """What a column of numbers is then divided by. Null or absent for text."""

    def __post_init__(self) -> None:
        if self.categories is None:
            require(None not in (self.mean, self.scale), "a column needs `categories`, or a `mean` and a `scale`")
        else:
            require(self.mean is None and self.scale is None, "a column with `categories` has no `mean` or `scale`")
            require_distinct("categories", self.categories)

    def to_column(self) -> dict[str, Any]:
        if self.categories is None:
            return {"name": self.name, "mean": self.mean, "scale": self.scale}
        return {"name": self.name, "categories": self.categories}


class EncodingRecord(Record, frozen=True):
    """How a graph's features become the matrix that a model or a lift reads."""

    matrix_means: list[_Feature] | None
    """For features that came as a matrix, the value that fills a missing one in each column. Null for a table."""
    columns: list[ColumnRecord]
    """For features that came as a table, its columns in order. Empty for a matrix."""

    def __post_init__(self) -> None:
        require(self.matrix_means is None or not self.columns, "it has both `matrix_means` and `columns`")
        require_distinct("columns", (column.name for column in self.columns))

    def to_encoding(self) -> Encoding:
        return Encoding(self.matrix_means, [column.to_column() for column in self.columns])
