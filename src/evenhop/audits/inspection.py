"""A graph's structure, and whom it puts at risk, before any model exists."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec import UNSET

from evenhop.audits.context import graph_summary
from evenhop.graph import TEST, TRAIN, Array, Categories, Graph
from evenhop.graph.structure import emd
from evenhop.measures.axes import Axis, is_of_edge_view, make_axes
from evenhop.measures.settings import AuditSettings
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
from evenhop.support.options.tasks import form_of
from evenhop.support.version import __version__

_FEW_NEIGHBOURS = 2
_NOTABLE_SHARE, _NOTABLE_DIFFERENCE, _NOTABLE_SHIFT, _NOTABLE_RATIO = 0.05, 0.1, 0.05, 1.5


def inspect(graph: Graph, settings: AuditSettings) -> tuple[InspectionFigures, list[Risk]]:
    """The graph's figures, and the risks that they point to."""
    axes = make_axes(graph, np.arange(len(graph.ids)), settings)
    tails, quantiles, bins = (axis.groups for axis in axes[:3])
    degree = graph.degree(settings.hops, settings.degree)
    homophily = np.where(bins.codes >= 0, graph.local_homophily(), np.nan)

    def profile(name: str, members: Array) -> Profile:
        degrees, shares = (values[members & ~np.isnan(values)] for values in (degree, homophily))
        return Profile(
            name=name,
            nodes=int(members.sum()),
            median_degree=float(np.median(degrees)) if len(degrees) else None,
            mean_degree=share(degrees.sum(dtype=float), len(degrees)),
            mean_homophily=share(shares.sum(), len(shares)),
            degree=quantiles[members].sizes().tolist(),
            homophily=bins[members].sizes().tolist(),
        )

    divisions = {"class": graph.labels} | {axis.name: axis.groups for axis in axes if axis.attribute is not None}
    by = {
        title: [profile(name, groups.codes == code) for code, name in enumerate(groups.names)]
        for title, groups in divisions.items()
    }
    figures = InspectionFigures(
        version=__version__,
        graph=graph_summary(graph),
        classes=list(graph.classes),
        degree_groups=list(quantiles.names),
        homophily_bins=list(bins.names),
        all=profile("all", np.full(len(graph.ids), True)),
        by=by,
        axes={axis.name: _spread(axis) for axis in axes if is_of_edge_view(axis.name)} or UNSET,
    )
    of_groups = _group_risks(by, settings.min_count, homophily_is_a_share=form_of(graph.task) != "number")
    return figures, [*_structural_risks(graph, homophily, tails, bins), *of_groups]


def _spread(axis: Axis) -> Spread:
    assert axis.values is not None
    known = axis.values[~axis.undefined[1]]
    return Spread(
        dict(zip(axis.groups.names, axis.groups.sizes().tolist(), strict=True)),
        None if axis.cuts is None else list(axis.cuts),
        undefined=len(axis.values) - len(known),
        median=float(np.median(known)) if len(known) else None,
    )


def _structural_risks(graph: Graph, homophily: Array, tails: Categories, bins: Categories) -> Iterator[Risk]:
    degree = graph.degree()
    with_few = (degree <= _FEW_NEIGHBOURS).mean()
    if with_few >= _NOTABLE_SHARE:
        yield FewNeighbours(_FEW_NEIGHBOURS, with_few, int((degree == 0).sum()))

    defined = homophily[~np.isnan(homophily)]
    if len(defined) and graph.task == "classes":
        is_unusual = defined < 0.4 if defined.mean() >= 0.5 else defined >= 0.6
        unusual = is_unusual.mean()
        if unusual >= _NOTABLE_SHARE:
            yield UnusualHomophily(defined.mean(), unusual)

    low, high = (graph.labels[tails.codes == code].sizes() for code in (0, len(tails.names) - 1))
    if low.sum() and high.sum():
        low, high = low / low.sum(), high / high.sum()
        # Of classes that differ equally, as two always do, the last is named.
        label = len(low) - 1 - int(np.abs(low - high).round(9)[::-1].argmax())
        if abs(low[label] - high[label]) >= _NOTABLE_DIFFERENCE:
            yield ClassByDegree(graph.classes[label], {tails.names[0]: low[label], tails.names[-1]: high[label]})

    if graph.split is not None:
        distance = emd(bins[graph.split == TRAIN].sizes(), bins[graph.split == TEST].sizes())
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
