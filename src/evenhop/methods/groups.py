"""The groups that a fair method evens out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evenhop.graph import Array, Graph
from evenhop.graph.encoding import Encoding
from evenhop.graph.groups import Grouping, groups_to_store


def default_axis(graph: Graph) -> str:
    return f"attribute:{graph.sensitive[0]}" if graph.sensitive else "degree"


@dataclass(frozen=True)
class TrainingGroups:
    attribute: str | None
    """None stands for degree: at most the mean, and above it."""
    grouping: Grouping

    @classmethod
    def choose(cls, graph: Graph, axis: str | None) -> TrainingGroups:
        axis = axis or default_axis(graph)
        if axis == "degree":
            mean = 2 * graph.edges / graph.nodes
            return cls(None, Grouping(("low degree", "high degree"), ((None, mean), (mean, None))))
        name = graph.attribute_name(axis.removeprefix("attribute:"))
        return cls(name, groups_to_store(name, graph.attributes[name]))

    @property
    def axis(self) -> str:
        return "degree" if self.attribute is None else f"attribute:{self.attribute}"

    def codes(self, graph: Graph) -> Array:
        column = graph.degree() if self.attribute is None else graph.attributes[graph.attribute_name(self.attribute)]
        return self.grouping.assign(column).codes

    def feature_columns(self, graph: Graph, encoding: Encoding) -> list[int]:
        """The attribute's own columns, and any others whose value follows from the group alone."""
        if self.attribute is None:
            return []
        codes = self.codes(graph)
        matrix = sparse.csr_array(encoding.apply(graph)[0])
        groups = [matrix[np.flatnonzero(codes == code)] for code in np.unique(codes[codes >= 0])]
        lows = np.array([group.min(axis=0).toarray() for group in groups])
        highs = np.array([group.max(axis=0).toarray() for group in groups])
        constant_within, differs_between = (lows == highs).all(axis=0), (lows != lows[:1]).any(axis=0)
        proxies = np.flatnonzero(constant_within & differs_between).tolist()
        return sorted({*encoding.positions(self.attribute), *proxies})

    def is_in(self, graph: Graph) -> bool:
        return self.attribute is None or self.attribute.casefold() in map(str.casefold, graph.attributes)
