"""What a model said about each node of a graph."""

from dataclasses import dataclass

from evenhop.graph.columns import Array, Categories


@dataclass(frozen=True, eq=False)
class Predictions:
    """Rows are in the graph's order. A node without a prediction has code -1 and NaN scores."""

    predicted: Categories
    scores: Array | None = None
    """One column for each of `predicted.names`."""
    split: Array | None = None
    threshold: float | None = None
    """With two classes: `positive` was predicted where its score was at least this."""
    positive: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predicted.names
