"""The ways in which an audit divides nodes into groups."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.distribution import distribution_of
from evenhop.graph.groups import Grouping, attribute_groups, quantiles, range_name, rounded_quantiles, tails
from evenhop.graph.structure import bin_names, bins_of_shares
from evenhop.measures.settings import AuditSettings
from evenhop.support.options.tasks import form_of

_ATTRIBUTE = "attribute:"
STRENGTH, TENURE, ITEM_DEGREE = "strength", "tenure", "item_degree"


@dataclass(frozen=True, eq=False)
class Axis:
    """One way of dividing the nodes into groups, such as by degree or by an attribute."""

    name: str
    groups: Categories
    """The group of every node of the graph, audited or not."""
    undefined: tuple[str, Array]
    """What to call the nodes that have no value on this axis, and their mask. They are listed outside the gaps."""
    cuts: tuple[float, ...] | None = None
    values: Array | None = None
    """[node]: for an axis of structure, the figure that it cuts into groups."""
    rest: str | None = None
    """The range of the values that no group has, such as those between two tails, if there can be any."""

    @property
    def attribute(self) -> str | None:
        return attribute_of(self.name)


def attribute_of(axis: str) -> str | None:
    """`region` for the axis `attribute:region`, and None for an axis of structure."""
    return axis.removeprefix(_ATTRIBUTE) if axis.startswith(_ATTRIBUTE) else None


def kind_of(axis: str) -> str | None:
    """The type of edge that an axis such as `degree:pays` is confined to."""
    return axis.partition(":")[2] if axis.startswith(("degree:", "homophily:")) else None


def column_of(axis: str) -> str:
    """The name of the figure that an axis cuts. It is the axis's own, except that two axes cut the degree."""
    return "degree" if axis == "degree_quantiles" else axis


def is_homophily(axis: object) -> bool:
    return str(axis).partition(":")[0] == "homophily"


def is_of_edge_view(axis: str) -> bool:
    return axis in (STRENGTH, TENURE) or kind_of(axis) is not None


def has_only_tails(axis: str) -> bool:
    """Whether the axis has only a low and a high group, and leaves out the nodes between them."""
    return axis.partition(":")[0] in ("degree", STRENGTH)


def find_axis(name: str, axes: Iterable[str]) -> str | None:
    """The axis that a user means by `name`, which may be in any case, or an attribute without its prefix."""
    spellings = {axis.casefold(): axis for axis in axes}
    return spellings.get(name.casefold(), spellings.get(f"{_ATTRIBUTE}{name}".casefold()))


def make_axes(graph: Graph, audited: Array, settings: AuditSettings) -> list[Axis]:
    """All the axes of an audit. The `audited` rows alone decide where the cuts fall."""
    degree = graph.degree(settings.hops, settings.degree)
    axes = [
        cut_axis("degree", degree, settings.degree_groups(degree[audited])),
        cut_axis("degree_quantiles", degree, quantiles(degree[audited])),
        _homophily_axis("homophily", graph, audited, settings),
        *_axes_of_view(graph, audited, settings),
    ]
    for name in graph.sensitive:
        grouping = attribute_groups(name, graph.attributes[name][audited])
        groups = grouping.assign(graph.attributes[name])
        axes.append(Axis(_ATTRIBUTE + name, groups, ("missing", groups.codes < 0), _cuts(grouping)))
    return axes


def cut_axis(name: str, values: Array, grouping: Grouping, undefined: str = "missing") -> Axis:
    return Axis(
        name, grouping.assign(values), (undefined, np.isnan(values)), _cuts(grouping), values, _rest(name, grouping)
    )


def _rest(axis: str, grouping: Grouping) -> str | None:
    if not has_only_tails(axis) or grouping.ranges is None:
        return None
    (lowest, first_end), (second_start, _) = grouping.ranges[:2]
    if lowest is not None:  # The user's own cuts leave out only the degrees below the first.
        return range_name(None, lowest, whole=True) if lowest >= 0 else None
    assert first_end is not None and second_start is not None
    whole = axis != STRENGTH and first_end.is_integer() and second_start.is_integer()
    return range_name(first_end, second_start, whole=whole) if first_end < second_start else None


def _homophily_axis(name: str, graph: Graph, audited: Array, settings: AuditSettings) -> Axis:
    if graph.target is None:
        codes = graph.homophily_bins(settings.bins, settings.min_known)
        values = np.where(codes >= 0, graph.local_homophily(), np.nan)
    else:
        values, known = graph.target_homophily
        values = np.where(known >= settings.min_known, values, np.nan)
        if form_of(graph.task) == "number":
            return cut_axis(
                name, values, rounded_quantiles(distribution_of(values[audited]), groups=settings.bins), "undefined"
            )
        codes = bins_of_shares(values, settings.bins)
    return Axis(name, Categories(codes, bin_names(settings.bins)), ("undefined", codes < 0), values=values)


def _axes_of_view(graph: Graph, audited: Array, settings: AuditSettings) -> Iterator[Axis]:
    """The axes that the edges' kinds, weights and times add."""
    view = graph.view
    if view is None:
        return
    for kind, edges in view.by_kind.items():
        degree = edges.degree(direction=settings.degree)
        yield cut_axis(f"degree:{kind}", degree, settings.degree_groups(degree[audited]))
        yield _homophily_axis(f"homophily:{kind}", replace(graph, view=edges), audited, settings)
    if view.weights is not None:
        strength = view.strength(settings.degree)
        yield cut_axis(STRENGTH, strength, tails(strength[audited], settings.tails))
    if view.times is not None:
        tenure = view.tenure()
        yield cut_axis(
            TENURE,
            tenure,
            rounded_quantiles(distribution_of(tenure[audited]), "days" if view.is_dated else ""),
            "undefined",
        )


def _cuts(grouping: Grouping) -> tuple[float, ...] | None:
    if grouping.ranges is None:
        return None
    return tuple(sorted({bound for bounds in grouping.ranges for bound in bounds if bound is not None}))
