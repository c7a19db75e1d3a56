"""Measures that are a mean over nodes, and the additive sums that they are read from."""

from dataclasses import dataclass

from evenhop.graph import Array
from evenhop.measures.cells import Links
from evenhop.measures.measure import Direction


@dataclass(frozen=True)
class Mean:
    """A measure of any task but classes. Those are shares of counts: see `measures.measure`."""

    name: str
    title: str
    better: Direction | None = None
    is_share: bool = False
    weight: float = 1
    """Its part of an axis's test, beside the other measures. With 0 it is only shown: it makes no finding, and does
    not stand in the way of `clear`."""
    stratum: str | None = None
    """What the nodes that chance is judged among have in common."""

    @property
    def better_gap(self) -> Direction | None:
        return "lower" if self.weight else None


@dataclass(frozen=True, eq=False)
class Scored:
    """A measure's value for each audited node, or each item, that has one."""

    measure: Mean
    rows: Array
    """Places among the audited nodes."""
    values: Array
    strata: Array | None = None
    weights: Array | None = None
    """The denominators, where they are not all 1."""
    bounds: tuple[float, float] | None = None
    """That no value can pass."""


@dataclass(frozen=True, eq=False)
class StratumSums:
    """Each is [group, stratum]. Values are taken from their stratum's mean over all groups."""

    nodes: Array
    powers: Array
    """[power − 1, ...]: the sums of the values' first three powers."""
    tamed: Array
    """The same, with the extreme values drawn in, and unless they are shares, in units of the stratum's spread."""
    level: Array
    """The weighted sum of the stratum's mean."""


@dataclass(frozen=True, eq=False)
class Sums:
    """One measure over one division. Arrays are by group, and a residual is weight × (value − the group's mean)."""

    measure: Mean
    large: Array
    """Which groups are compared: those with `min_count` nodes, and never the nodes whose group is unknown."""
    min_count: int
    nodes: Array
    weights: Array
    is_weighted: bool
    means: Array
    squares: Array
    cubes: Array
    """Of the residuals."""
    bounds: tuple[float, float]
    reach: tuple[float, float]
    """The bounds, or else the extremes of all groups. A group that has no such value so far may yet get one."""
    links: Links | None
    on_sides: Array
    """[probe, group]: each residual times the node's side."""
    sides: Array
    unexplained: tuple[Array, Array]
    """`on_sides` and `squares` of what the strata leave of the residuals, which is what a test sees."""
    by_stratum: StratumSums
