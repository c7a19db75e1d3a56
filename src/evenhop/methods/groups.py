"""The group that a fair method evens out."""

from __future__ import annotations

from dataclasses import dataclass

from evenhop.graph import Array, Graph
from evenhop.graph.groups import Grouping, attribute_groups


@dataclass(frozen=True)
class Group:
    attribute: str | None
    """None stands for degree: at most the mean, and above it."""
    grouping: Grouping

    @classmethod
    def choose(cls, graph: Graph, axis: str | None) -> Group:
        axis = axis or (f"attribute:{graph.sensitive[0]}" if graph.sensitive else "degree")
        if axis == "degree":
            mean = 2 * graph.edges / graph.nodes
            return cls(None, Grouping(("low degree", "high degree"), ((None, mean), (mean, None))))
        name = graph.attribute_name(axis.removeprefix("attribute:"))
        return cls(name, attribute_groups(name, graph.attributes[name]))

    @property
    def axis(self) -> str:
        return "degree" if self.attribute is None else f"attribute:{self.attribute}"

    def codes(self, graph: Graph) -> Array:
        column = (
            graph.degree()
            if self.attribute is None
            else graph.attributes[graph.attribute_name(self.attribute)]
        )
        return self.grouping.assign(column).codes

    def is_in(self, graph: Graph) -> bool:
        return self.attribute is None or self.attribute.casefold() in map(str.casefold, graph.attributes)
