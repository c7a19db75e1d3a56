"""A graph's structure, and whom it puts at risk, before any model exists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from evenhop.audits.context import graph_summary
from evenhop.graph import TEST, TRAIN
from evenhop.graph.distribution import Distribution
from evenhop.graph.structure import emd
from evenhop.measures.axes import is_of_edge_view
from evenhop.records.document import share
from evenhop.records.inspection import (
    ClassByDegree,
    FewNeighbours,
    InspectionFigures,
    Profile,
    Risk,
    Spread,
    UnevenStructure,
    UnfamiliarTestNodes,
    UnusualHomophily,
)
from evenhop.reduce import HeldGraph
from evenhop.reduce.axes import NodeAxis, make_axes
from evenhop.reduce.reducer import Named, Reducer
from evenhop.support.options.tasks import form_of
from evenhop.support.version import __version__

_FEW_NEIGHBOURS = 2
_NOTABLE_SHARE, _NOTABLE_DIFFERENCE, _NOTABLE_SHIFT, _NOTABLE_RATIO = 0.05, 0.1, 0.05, 1.5


def inspect(graph: HeldGraph[Any]) -> tuple[InspectionFigures, list[Risk]]:
    """The graph's figures, and the risks that they point to."""
    nodes = graph.nodes
    axes = make_axes(graph, nodes.everyone)
    divisions = {"class": graph.labels} | {name: axis.defined(nodes) for name, axis in axes.items() if axis.attribute}
    by = {title: list(_profiles(nodes, axes, groups)) for title, groups in divisions.items()}
    (whole,) = _profiles(nodes, axes, Named(nodes.derive(np.zeros_like, 1, graph.labels).codes, 1, ("all",)))
    figures = InspectionFigures(
        version=__version__,
        graph=graph_summary(graph),
        classes=list(graph.classes),
        degree_groups=list(axes["degree_quantiles"].groups),
        homophily_bins=list(axes["homophily"].groups),
        all=whole,
        by=by,
        axes={name: _spread(nodes, axis) for name, axis in axes.items() if is_of_edge_view(name)} or UNSET,
    )
    of_groups = _group_risks(by, graph.settings.min_count, homophily_is_a_share=form_of(graph.task) != "number")
    return figures, [*_structural_risks(graph, axes, whole), *of_groups]


def _profiles(nodes: Reducer[Any], axes: Mapping[str, NodeAxis[Any]], groups: Named[Any]) -> Iterator[Profile]:
    quantiles, bins = axes["degree_quantiles"], axes["homophily"]
    counts = nodes.counts(nodes.everyone, groups, quantiles.key, bins.key)
    degrees, shares = nodes.totals(groups, quantiles.values, bins.values)
    for code, name in enumerate(groups.names):
        by_degree, by_homophily = counts[code].sum(axis=1)[:-2], counts[code].sum(axis=0)[:-2]
        yield Profile(
            name=name,
            nodes=int(counts[code].sum()),
            median_degree=_median(nodes.distribution(quantiles.values, nodes.among(groups, [code]))),
            mean_degree=share(degrees[code], by_degree.sum()),
            mean_homophily=share(shares[code], by_homophily.sum()),
            degree=by_degree.tolist(),
            homophily=by_homophily.tolist(),
        )


def _median(values: Distribution) -> float | None:
    return float(values.quantiles([0.5])[0]) if values.count else None


def _spread(nodes: Reducer[Any], axis: NodeAxis[Any]) -> Spread:
    *sizes, undefined, _ = nodes.counts(nodes.everyone, axis.key).tolist()
    return Spread(
        dict(zip(axis.groups, sizes, strict=True)),
        None if axis.cuts is None else list(axis.cuts),
        undefined=undefined,
        median=_median(axis.distribution or nodes.distribution(axis.values, nodes.everyone)),
    )


def _structural_risks(graph: HeldGraph[Any], axes: Mapping[str, NodeAxis[Any]], whole: Profile) -> Iterator[Risk]:
    nodes, tails, bins = graph.nodes, axes["degree"], axes["homophily"]
    isolated, few, *_ = nodes.counts(nodes.everyone, nodes.search(np.array([0, _FEW_NEIGHBOURS]), graph.neighbours))
    if (with_few := (isolated + few) / graph.count) >= _NOTABLE_SHARE:
        yield FewNeighbours(_FEW_NEIGHBOURS, with_few, int(isolated))

    if whole.mean_homophily is not None and graph.task == "classes":
        thirds = nodes.search(np.nextafter([0.4, 0.6], 0), bins.values)
        unlike, middling, alike, _ = nodes.counts(nodes.everyone, thirds)
        unusual = (unlike if whole.mean_homophily >= 0.5 else alike) / (unlike + middling + alike)
        if unusual >= _NOTABLE_SHARE:
            yield UnusualHomophily(whole.mean_homophily, unusual)

    low, high = nodes.counts(nodes.everyone, tails.key, graph.labels)[[0, len(tails.groups) - 1], :-1]
    if low.sum() and high.sum():
        low, high = low / low.sum(), high / high.sum()
        # Of classes that differ equally, as two always do, the last is named.
        label = len(low) - 1 - int(np.abs(low - high).round(9)[::-1].argmax())
        if abs(low[label] - high[label]) >= _NOTABLE_DIFFERENCE:
            yield ClassByDegree(graph.classes[label], {tails.groups[0]: low[label], tails.groups[-1]: high[label]})

    if graph.split is not None:
        distance = emd(*nodes.counts(nodes.everyone, graph.split, bins.key)[[TRAIN, TEST], :-2])
        if distance is not None and distance >= _NOTABLE_SHIFT:
            yield UnfamiliarTestNodes(distance)


def _group_risks(by: Mapping[str, Sequence[Profile]], min_count: int, homophily_is_a_share: bool) -> Iterator[Risk]:
    for title, profiles in by.items():
        large = [each for each in profiles if each.nodes >= min_count]
        low, high = _extremes([(each.name, each.median_degree) for each in large])
        if high[1] > _NOTABLE_RATIO * low[1]:
            yield UnevenStructure(title, "median_degree", low, high)
        low, high = _extremes([(each.name, each.mean_homophily) for each in large])
        if homophily_is_a_share and high[1] - low[1] >= _NOTABLE_DIFFERENCE:
            yield UnevenStructure(title, "mean_homophily", low, high)


def _extremes(figures: Sequence[tuple[str, float | None]]) -> tuple[tuple[str, float], tuple[str, float]]:
    """The lowest and the highest of some named figures."""
    rising = sorted(((name, value) for name, value in figures if value is not None), key=lambda each: each[1])
    return (rising[0], rising[-1]) if rising else (("", 0), ("", 0))
