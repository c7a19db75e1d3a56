"""What inspection.json holds."""

from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.records.context import GraphSummary
from evenhop.records.provenance import Provenance
from evenhop.records.record import Count, NotNegative, Record, Share

INSPECTION_FORMAT = 2


class Profile(Record, frozen=True):
    """The degree and local homophily of a set of nodes."""

    name: str
    """The name of the class or group, or `all`."""
    nodes: Count
    """The number of nodes in it."""
    median_degree: NotNegative | None
    """Their median degree. Null if none of them has a degree."""
    mean_degree: NotNegative | None
    """Their mean degree. Null if none of them has one."""
    mean_homophily: NotNegative | None
    """Their mean local homophily. Null if none of them has one."""
    degree: list[Count]
    """How many of them are in each of the inspection's `degree_groups`."""
    homophily: list[Count]
    """How many of them are in each of its `homophily_bins`."""


class Spread(Record, frozen=True):
    """How the nodes fall on one axis that comes from the edges' types, weights or times."""

    groups: dict[str, Count]
    """The number of nodes in each group."""
    cuts: list[float] | None
    """The cut points between the groups. Null for equal bins of homophily."""
    undefined: Count
    """The number of nodes that have no value on this axis."""
    median: float | None
    """The median of the other nodes' values. Null if there are none."""


class InspectionFigures(Record, frozen=True):
    """The figures of an inspection."""

    version: str
    """The version of evenhop that wrote it."""
    graph: GraphSummary
    """The size of the graph."""
    classes: list[str]
    """The names of the classes. Empty if the labels are not classes."""
    degree_groups: list[str]
    """The names of the degree quantiles, from the lowest."""
    homophily_bins: list[str]
    """The names of the bins of local homophily, from the lowest."""
    all: Profile
    """The profile of all the nodes."""
    by: dict[str, list[Profile]]
    """A profile for each class, under `class`, and for each group of a sensitive attribute, under `attribute:NAME`."""
    axes: dict[str, Spread] | UnsetType = UNSET
    """The axes that come from the edges' types, weights or times. Absent if there are none."""


class InspectionRecord(InspectionFigures, frozen=True, kw_only=True):
    """A graph's structure, and whom it puts at risk, before any model exists."""

    risks: list[str]
    """What in the structure could lead a model to fail some nodes, as sentences."""
    warnings: list[str]
    """Doubts about the input, as sentences."""
    notes: list[str]
    """Remarks on the input, as sentences."""
    kind: Literal["inspection"] = "inspection"
    """What the document is."""
    format: int = INSPECTION_FORMAT
    """The version of its layout, which is 2. In format 1, `notes` repeated the `warnings`."""
    provenance: Provenance | None = None
    """When it was made, and from what. Null if that was not recorded."""


class FewNeighbours(Record, frozen=True):
    """The risk that many nodes have few neighbours to learn from."""

    at_most: Count
    """How many neighbours count as few."""
    share: Share
    """The share of the nodes that have so few."""
    isolated: Count
    """The number of nodes that have none."""


class UnusualHomophily(Record, frozen=True):
    """The risk that many nodes have a local homophily unlike the rest's."""

    mean: Share
    """The mean local homophily."""
    share: Share
    """The share of the nodes that are well on the other side of one half."""


class ClassByDegree(Record, frozen=True):
    """The risk that a class is much commoner at one end of degree."""

    name: str
    """The name of the class."""
    shares: dict[str, Share]
    """Its share of the lowest degree group and of the highest, by their names."""


class UnfamiliarTestNodes(Record, frozen=True):
    """The risk that test nodes differ in local homophily from training nodes."""

    emd: NotNegative
    """The EMD between the two sets."""


class UnevenStructure(Record, frozen=True):
    """The risk that classes, or an attribute's groups, differ in structure."""

    by: str
    """`class`, or the attribute's axis."""
    figure: Literal["median_degree", "mean_homophily"]
    """What they differ in."""
    lowest: tuple[str, float]
    """The name of the group with the lowest figure, and that figure."""
    highest: tuple[str, float]
    """Likewise for the highest."""


Risk = FewNeighbours | UnusualHomophily | ClassByDegree | UnfamiliarTestNodes | UnevenStructure
"""A risk's figures are not stored: `risks` holds only its sentence."""
