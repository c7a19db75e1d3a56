"""What inspection.json holds."""

from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.results.context import GraphSummary
from evenhop.results.record import Count, NotNegative, Record, Share

INSPECTION_FORMAT = 1


class Profile(Record, frozen=True):
    """The structure of some nodes."""

    name: str
    nodes: Count
    median_degree: NotNegative | None
    mean_degree: NotNegative | None
    mean_homophily: NotNegative | None
    degree: list[Count]
    homophily: list[Count]


class Spread(Record, frozen=True):
    """How the nodes fall on an axis of the edge view."""

    groups: dict[str, Count]
    cuts: list[float] | None
    undefined: Count
    median: float | None


class InspectionFigures(Record, frozen=True):
    version: str
    graph: GraphSummary
    classes: list[str]
    degree_groups: list[str]
    homophily_bins: list[str]
    all: Profile
    by: dict[str, list[Profile]]
    axes: dict[str, Spread] | UnsetType = UNSET


class InspectionRecord(InspectionFigures, frozen=True, kw_only=True):
    risks: list[str]
    warnings: list[str]
    notes: list[str]
    kind: Literal["inspection"] = "inspection"
    format: int = INSPECTION_FORMAT


class FewNeighbours(Record, frozen=True):
    at_most: Count
    share: Share
    isolated: Count


class UnusualHomophily(Record, frozen=True):
    mean: Share
    share: Share
    """Of the nodes that are well on the other side of one half."""


class ClassByDegree(Record, frozen=True):
    name: str
    shares: dict[str, Share]
    """In the lowest and the highest degree group."""


class UnfamiliarTestNodes(Record, frozen=True):
    emd: NotNegative


class UnevenStructure(Record, frozen=True):
    by: str
    figure: Literal["median_degree", "mean_homophily"]
    lowest: tuple[str, float]
    highest: tuple[str, float]


Risk = FewNeighbours | UnusualHomophily | ClassByDegree | UnfamiliarTestNodes | UnevenStructure
"""These are stored only as sentences."""
