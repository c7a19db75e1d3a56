"""What an audit records beside its groups."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from evenhop.results.record import Count, NotNegative, Record, Share, require


class GraphSummary(Record, frozen=True):
    name: str
    nodes: Count
    edges: Count | None
    isolated: Count
    homophily: Share | None
    labelled: Count
    labelled_neighbours: Share | None
    things: Count | UnsetType = UNSET


class MapCell(Record, frozen=True):
    degree: str
    homophily: str
    nodes: Count
    accuracy: Share | None


class Histograms(Record, frozen=True):
    groups: list[str]
    train: list[Count]
    test: list[Count]

    def __post_init__(self) -> None:
        require(len(self.train) == len(self.test) == len(self.groups), "`train`, `test` and `groups` differ in length")


class Shift(Record, frozen=True):
    homophily: Histograms
    degree_quantiles: Histograms
    emd: NotNegative | None
    barely_covered: Count | None


class Settings(Record, frozen=True):
    hops: int | float
    tails: float
    cuts: list[int | float] | None
    degree: str
    bins: int | float
    min_count: Annotated[int, Meta(ge=1)] | Annotated[float, Meta(ge=1)]
    min_known: int | float
    seed: Count
    threshold: float | None
    top_k: Count | UnsetType | None = UNSET


class Scope(Record, frozen=True):
    due: Count
    """The nodes that should have a prediction: the test nodes, or all where no split is known."""
    has_split: bool
    has_scores: bool
    positive_is_assumed: bool
