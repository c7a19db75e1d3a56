"""Each node's group on each axis of an audit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Generic

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.distribution import Distribution
from evenhop.graph.groups import Grouping, attribute_groups, present_groups, quantiles, rounded_quantiles, tails
from evenhop.graph.structure import bin_names
from evenhop.measures.axes import STRENGTH, TENURE, Axis, attribute_axis
from evenhop.reduce.audited import recoded
from evenhop.reduce.held import HeldGraph, Structure
from evenhop.reduce.reducer import C, Key, Named, Reducer


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeAxis(Axis, Generic[C]):
    key: Key[C]
    """Each node's group, audited or not. One more code, the last, is for the nodes without a value."""
    values: C | None = None
    """For an axis of numbers, the figure that it cuts into groups."""
    distribution: Distribution | None = None
    """Of the audited nodes' `values`, where it decided the cuts."""

    def defined(self, reducer: Reducer[C]) -> Named[C]:
        """The groups alone: a node without a value has none."""
        codes = reducer.recode(self.key, np.array([*range(len(self.groups)), -1, -1]), len(self.groups)).codes
        return Named(codes, len(self.groups), self.groups)


def make_axes(graph: HeldGraph[C], is_audited: C) -> dict[str, NodeAxis[C]]:
    """The audited nodes alone decide where the cuts fall."""
    return {axis.name: axis for axis in _axes(graph, is_audited)}


def _axes(graph: HeldGraph[C], is_audited: C) -> Iterator[NodeAxis[C]]:
    nodes, settings = graph.nodes, graph.settings

    def by_numbers(
        name: str, values: C, grouping_of: Callable[[Distribution], Grouping], undefined: str = "missing"
    ) -> NodeAxis[C]:
        return cut_axis(nodes, name, values, nodes.distribution(values, is_audited), grouping_of, undefined)

    def by_homophily(name: str, structure: Structure[C]) -> NodeAxis[C]:
        if structure.homophily_bin is None:
            return by_numbers(name, structure.homophily, partial(rounded_quantiles, groups=settings.bins), "undefined")
        key = _missing_last(nodes, Key(structure.homophily_bin, settings.bins))
        return NodeAxis(name, bin_names(settings.bins), "undefined", key=key, values=structure.homophily)

    whole = graph.structure()
    degrees = nodes.distribution(whole.degree, is_audited)
    for name in ("degree", "degree_quantiles"):
        yield cut_axis(nodes, name, whole.degree, degrees, grouping_on(graph, name))
    yield by_homophily("homophily", whole)
    for kind in graph.kinds:
        yield by_numbers(f"degree:{kind}", graph.structure(kind).degree, grouping_on(graph, "degree"))
        yield by_homophily(f"homophily:{kind}", graph.structure(kind))
    if (strength := graph.strength) is not None:
        yield by_numbers(STRENGTH, strength, grouping_on(graph, STRENGTH))
    if (tenure := graph.tenure) is not None:
        yield by_numbers(TENURE, tenure, grouping_on(graph, TENURE), "undefined")
    for name in graph.sensitive:
        yield attribute_axis_of(nodes, name, graph.attributes[name], is_audited)


def grouping_on(graph: HeldGraph[C], axis: str) -> Callable[[Distribution], Grouping]:
    """How an axis of degree, strength or tenure is cut."""
    if axis == TENURE:
        return partial(rounded_quantiles, unit="days" if graph.is_dated else "")
    if axis == STRENGTH:
        return partial(tails, share=graph.settings.tails)
    return quantiles if axis == "degree_quantiles" else graph.settings.degree_groups


def cut_axis(
    reducer: Reducer[C],
    name: str,
    values: C,
    distribution: Distribution,
    grouping_of: Callable[[Distribution], Grouping],
    undefined: str = "missing",
) -> NodeAxis[C]:
    grouping = grouping_of(distribution)
    key = reducer.cut(values, grouping, missing=len(grouping.names))
    return NodeAxis(**vars(Axis.of(name, grouping, undefined)), key=key, values=values, distribution=distribution)


def attribute_axis_of(reducer: Reducer[C], name: str, column: Named[C] | C, is_audited: C) -> NodeAxis[C]:
    if isinstance(column, Named):
        grouping = present_groups(name, column.names, reducer.counts(is_audited, column)[:-1])
        key = _missing_last(reducer, recoded(reducer, column, grouping.names))
        return NodeAxis(attribute_axis(name), grouping.names, "missing", key=key)
    distribution = reducer.distribution(column, is_audited)
    grouping = attribute_groups(name, distribution)
    levels = None if grouping.ranges else distribution.levels
    groups = reducer.cut(column, grouping) if levels is None else by_value(reducer, column, levels)
    about = Axis.of(attribute_axis(name), grouping, "missing")
    return NodeAxis(**vars(about), key=_missing_last(reducer, groups), values=column, distribution=distribution)


def by_value(reducer: Reducer[C], numbers: C, values: Array) -> Named[C]:
    """A group for each of a few different `values`, which are in order."""
    levels = values.astype(float)
    # Every other stretch ends at a value, and starts just below it.
    stretch = reducer.search(np.column_stack([np.nextafter(levels, -np.inf), levels]).ravel(), numbers)
    key = reducer.derive(lambda code: np.where((code > 0) & (code % 2 == 1), code // 2, -1), len(levels), stretch)
    return Named(key.codes, key.size, Categories.from_numbers(values).names)


def _missing_last(reducer: Reducer[C], key: Key[C]) -> Key[C]:
    return reducer.recode(key, np.arange(key.size + 1), key.size + 1)
