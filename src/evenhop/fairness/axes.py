"""The ways in which an audit divides nodes into groups."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.groups import Grouping, attribute_groups, degree_cuts, quantiles, tails
from evenhop.graph.structure import MAX_BINS, MAX_HOPS, bin_names
from evenhop.support.errors import require_choice, require_range, require_seed


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    hops: int = 1
    tails: float = 0.2
    cuts: tuple[int, ...] | None = None
    degree: str = "both"
    bins: int = 5
    min_count: int = 10
    min_known: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        require_range("--hops", self.hops, 1, MAX_HOPS)
        require_range("--tails", self.tails, 0.001, 0.5)
        require_choice("--degree", self.degree, ("both", "in", "out"))
        require_range("--bins", self.bins, 2, MAX_BINS)
        require_range("--min-count", self.min_count, 1, 10**9)
        require_range("--min-known", self.min_known, 1, 10**6)
        require_seed(self.seed)
        if self.cuts is not None:
            degree_cuts(self.cuts)

    def degree_groups(self, degree: Array) -> Grouping:
        return tails(degree, self.tails) if self.cuts is None else degree_cuts(self.cuts)


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    groups: Categories
    """For every node of the graph."""
    phrases: tuple[str, ...]
    """Each completes "nodes with …"."""
    undefined: tuple[str, Array]
    """The name and the mask of the nodes that are listed outside the gaps."""
    cuts: tuple[float, ...] | None = None


def make_axes(graph: Graph, audited: Array, settings: AuditSettings) -> list[Axis]:
    degree = graph.degree(settings.hops, settings.degree)
    bins = Categories(graph.homophily_bins(settings.bins, settings.min_known), bin_names(settings.bins))
    axes = [
        _degree_axis("degree", degree, settings.degree_groups(degree[audited]), settings),
        _degree_axis("degree_quantiles", degree, quantiles(degree[audited]), settings),
        Axis("homophily", bins, tuple(f"local homophily {n}" for n in bins.names), ("undefined", bins.codes < 0)),
    ]
    for name in graph.sensitive:
        grouping = attribute_groups(name, graph.attributes[name][audited])
        groups = grouping.assign(graph.attributes[name])
        phrases = tuple(f"{name} {value}" if value[0] in "≤>" else f"{name} = {value}" for value in groups.names)
        axes.append(Axis(f"attribute:{name}", groups, phrases, ("missing", groups.codes < 0), _cuts(grouping)))
    return axes


def _degree_axis(name: str, degree: Array, grouping: Grouping, settings: AuditSettings) -> Axis:
    side = {"both": "", "in": "incoming ", "out": "outgoing "}[settings.degree]
    unit = f"{side}neighbours" if settings.hops == 1 else f"{side}walks of {settings.hops} steps"
    amounts = (group.replace("≤ 0", "no", group == "≤ 0") for group in grouping.names)
    phrases = tuple(f"{amount.replace('≤', 'at most').replace('>', 'over')} {unit}" for amount in amounts)
    return Axis(name, grouping.assign(degree), phrases, ("missing", np.isnan(degree)), _cuts(grouping))


def _cuts(grouping: Grouping) -> tuple[float, ...] | None:
    if grouping.ranges is None:
        return None
    return tuple(sorted({bound for bounds in grouping.ranges for bound in bounds if bound is not None}))
