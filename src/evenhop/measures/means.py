"""Measures that are a mean over nodes, and the additive sums that they are read from."""

from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import ProbeLevels
from evenhop.measures.measure import Direction

SHARE_BOUNDS = (0.0, 1.0)
_NEIGHBOURS = 4


@dataclass(frozen=True)
class Mean:
    """A measure of any task but classes. Those are shares of counts: see `measures.measure`."""

    name: str
    title: str
    better: Direction | None = None
    is_share: bool = False
    weight: float = 1
    """Its share of an axis's test, beside the other measures.

    With 0 it is only shown: it makes no finding, and does not stand in the way of `clear`.
    """
    is_rate: bool = False
    """Whether each node's value is 0 or 1."""
    stratum: str | None = None
    """What a stratum's nodes have in common, such as their true values. Chance is judged within each stratum."""
    needs_label: bool = True

    @property
    def better_gap(self) -> Direction | None:
        return "lower" if self.weight else None


def change_of(measure: Mean, bounds: tuple[float, float] | None) -> tuple[Mean, tuple[float, float] | None]:
    """The measure and the bounds of a node's change from one model to another."""
    return replace(measure, is_rate=False), (-1, 1) if bounds == SHARE_BOUNDS else None


@dataclass(frozen=True, eq=False)
class Scored:
    """A measure's value for each audited node, or each item, that has one."""

    measure: Mean
    rows: Array
    """Places among the audited nodes."""
    values: Array
    strata: Array | None = None
    """Each value's stratum, as a code. See `Mean.stratum`."""
    weights: Array | None = None
    """The denominators, where they are not all 1."""
    bounds: tuple[float, float] | None = None
    """The least and the most that a value could be."""
    is_sampled: bool = False
    """Whether the `weights` are sample weights, or sums of them."""


@dataclass(frozen=True, eq=False)
class StratumSums:
    """The sums that a test within strata needs. Each ends in [group, stratum].

    Values are centred on their stratum's mean over all groups.
    """

    nodes: Array
    powers: Array
    """[3, ...]: the sums of the values, of their squares and of their cubes.

    With sample weights w, they are the sums of w × value, w² × value and w² × value².
    """
    winsorised: Array
    """As `powers`, of winsorised values. Unless they are shares, they are also divided by the stratum's spread."""
    level: Array
    """The stratum's mean, times the sum of the nodes' weights."""
    sampled: Array | None
    """[2, ...]: the sums of the sample weights and of their squares, if there are any."""


def of_nearby_strata(sums: Array, sizes: Array) -> Array:
    """[stratum]: the ratio of the two in the strata on either side, or in itself if it is alone. Without any, it is 1.

    With sample weights, a scale from a small stratum's own nodes moves with its gap, and the biases would add up.
    """
    occurs, ratios = sizes > 0, np.ones(len(sizes))
    if occurs.any():
        window = np.ones(2 * _NEIGHBOURS + 1)
        window[_NEIGHBOURS] = occurs.sum() == 1
        top, bottom = (np.convolve(each[occurs], window)[_NEIGHBOURS:-_NEIGHBOURS] for each in (sums, sizes))
        ratios[occurs] = top / bottom
    return ratios


@dataclass(frozen=True, eq=False)
class Sums:
    """One measure, summed within the groups of one division.

    An array is [group] unless it says otherwise. A node's residual is its weight × (its value − its group's mean).
    """

    measure: Mean
    large: Array
    """Whether the group is compared. That takes `min_count` nodes, and the group of unknowns never is."""
    min_count: int
    nodes: Array
    weights: Array
    is_weighted: bool
    means: Array
    squares: Array
    """The sum of the squared residuals."""
    cubes: Array
    """The sum of the cubed residuals."""
    bounds: tuple[float, float]
    reach: tuple[float, float]
    """The bounds, or else the extremes of all groups. A group that has no such value so far may yet get one."""
    most_undrawn: Array | float
    """The largest sample weight that such a value could have."""
    links: ProbeLevels | None
    on_sides: Array
    """[probe, group]: the sum of the residuals, each times its node's side."""
    sides: Array
    """[probe, group]: the sum of the nodes' sides."""
    unexplained: tuple[Array, Array]
    """`on_sides` and `squares` of what the strata leave of the residuals, which is what a test sees."""
    by_stratum: StratumSums

    @property
    def undrawn_weight(self) -> Array:
        """Of a node that was not drawn: as the group's nodes weigh, or as all do, for it may lack heavy ones."""
        assert self.by_stratum.sampled is not None
        squared = self.by_stratum.sampled[1].sum(axis=1)
        usual = np.minimum(quotient(squared.sum(), self.weights.sum()), self.most_undrawn)
        return np.asarray(np.maximum(quotient(squared, self.weights), usual))
