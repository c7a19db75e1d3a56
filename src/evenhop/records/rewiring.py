"""What rewiring.json holds."""

from typing import Literal

from evenhop.records.record import Count, NotNegative, Record, Share

REWIRING_FORMAT = 1


class RewiringSettings(Record, frozen=True):
    """The options of a rewiring."""

    mode: str
    """`keep-degrees`, in which every node keeps its degree, or `paper`, in which degrees change."""
    seed: Count
    """The seed of the random draws."""


class RewiringRecord(Record, frozen=True, kw_only=True):
    """How near a rewiring brought a graph's local homophily to a goal, and what it changed."""

    kind: Literal["rewiring"] = "rewiring"
    """What the document is."""
    format: int = REWIRING_FORMAT
    """The version of its layout, which is 1."""
    graph: str
    """The original graph's name."""
    settings: RewiringSettings
    """The options that made the rewiring."""
    bins: list[str]
    """The names of the bins of local homophily, from the lowest."""
    original: list[Share]
    """Of the nodes that have a local homophily, the share in each bin before rewiring."""
    goal: list[Share]
    """The share that was wanted in each bin."""
    result: list[Share]
    """The share in each bin after rewiring."""
    emd_before: NotNegative
    """The EMD between `original` and `goal`."""
    emd: NotNegative
    """The EMD between `result` and `goal`."""
    edges: Count
    """The number of edges before rewiring."""
    edges_removed: Count
    """How many of the original edges are gone."""
    edges_added: Count
    """The number of new edges."""
    edges_lower_bound: Count
    """The fewest edges that must change to give each node its new number of neighbours of its own class."""
    degrees_changed: Count
    """The number of nodes whose degree changed."""
    reason: str | None
    """Why the goal was not met, in words. Null if it was, which means that `emd` is at most 0.005."""
