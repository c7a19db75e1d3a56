"""The ways in which an audit divides nodes into groups."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from evenhop.graph.groups import Grouping, range_name

_ATTRIBUTE = "attribute:"
STRENGTH, TENURE, ITEM_DEGREE = "strength", "tenure", "item_degree"


@dataclass(frozen=True, eq=False)
class Axis:
    """One way of dividing the nodes into groups, such as by degree or by an attribute."""

    name: str
    groups: tuple[str, ...]
    undefined: str
    """What to call the nodes that have no value on this axis. They are listed outside the gaps."""
    cuts: tuple[float, ...] | None = None
    rest: str | None = None
    """The range of the values that no group has, such as those between two tails, if there can be any."""

    @staticmethod
    def of(name: str, grouping: Grouping, undefined: str) -> Axis:
        return Axis(name, grouping.names, undefined, _cuts(grouping), _rest(name, grouping))

    @property
    def attribute(self) -> str | None:
        return attribute_of(self.name)


def attribute_axis(attribute: str) -> str:
    return _ATTRIBUTE + attribute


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


def is_structural(axis: str) -> bool:
    return axis in ("degree", "degree_quantiles", "homophily") or is_of_edge_view(axis)


def has_only_tails(axis: str) -> bool:
    """Whether the axis has only a low and a high group, and leaves out the nodes between them."""
    return axis.partition(":")[0] in ("degree", STRENGTH)


def find_axis(name: str, axes: Iterable[str]) -> str | None:
    """The axis that a user means by `name`, which may be in any case, or an attribute without its prefix."""
    spellings = {axis.casefold(): axis for axis in axes}
    return spellings.get(name.casefold(), spellings.get(f"{_ATTRIBUTE}{name}".casefold()))


def _rest(axis: str, grouping: Grouping) -> str | None:
    if not has_only_tails(axis) or grouping.ranges is None:
        return None
    (lowest, first_end), (second_start, _) = grouping.ranges[:2]
    if lowest is not None:  # The user's own cuts leave out only the degrees below the first.
        return range_name(None, lowest, whole=True) if lowest >= 0 else None
    assert first_end is not None and second_start is not None
    whole = axis != STRENGTH and first_end.is_integer() and second_start.is_integer()
    return range_name(first_end, second_start, whole=whole) if first_end < second_start else None


def _cuts(grouping: Grouping) -> tuple[float, ...] | None:
    if grouping.ranges is None:
        return None
    return tuple(sorted({bound for bounds in grouping.ranges for bound in bounds if bound is not None}))
