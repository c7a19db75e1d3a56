"""A graph's structure, and whom it puts at risk, before any model exists."""

import numpy as np

from evenhop.fairness import context
from evenhop.fairness.axes import AuditSettings, Axis, make_axes
from evenhop.fairness.document import Document, share
from evenhop.fairness.findings import percent
from evenhop.graph import TEST, TRAIN, Array, Categories, Graph
from evenhop.graph.structure import emd
from evenhop.support.version import __version__

_FEW_NEIGHBOURS = 2
_NOTABLE_SHARE, _NOTABLE_DIFFERENCE, _NOTABLE_SHIFT = 0.05, 0.1, 0.05


def inspect(graph: Graph, settings: AuditSettings) -> Document:
    axes = {axis.name: axis for axis in make_axes(graph, np.arange(graph.nodes), settings)}
    degree, homophily = graph.degree(settings.hops, settings.degree), graph.local_homophily()
    homophily = np.where(axes["homophily"].groups.codes >= 0, homophily, np.nan)

    def describe(name: str, members: Array) -> Document:
        degrees, shares = (values[members & ~np.isnan(values)] for values in (degree, homophily))
        return {
            "name": name,
            "nodes": int(members.sum()),
            "median_degree": float(np.median(degrees)) if len(degrees) else None,
            "mean_degree": share(degrees.sum(dtype=float), len(degrees)),
            "mean_homophily": share(shares.sum(), len(shares)),
            "degree": axes["degree_quantiles"].groups[members].sizes().tolist(),
            "homophily": axes["homophily"].groups[members].sizes().tolist(),
        }

    divisions = {"class": graph.labels} | {n: a.groups for n, a in axes.items() if n.startswith("attribute:")}
    by = {
        title: [describe(name, groups.codes == code) for code, name in enumerate(groups.names)]
        for title, groups in divisions.items()
    }
    summary = context.graph_summary(graph)
    risks = [*_structural_risks(graph, homophily, axes), *_group_risks(by, settings.min_count)]
    return {
        "kind": "inspection",
        "format": 1,
        "version": __version__,
        "graph": summary,
        "classes": list(graph.classes),
        "degree_groups": list(axes["degree_quantiles"].groups.names),
        "homophily_bins": list(axes["homophily"].groups.names),
        "all": describe("all", np.ones(graph.nodes, bool)),
        "by": by,
        "risks": risks,
        "notes": [*context.homophily_notes(summary), *graph.notes],
    }


def _structural_risks(graph: Graph, homophily: Array, axes: dict[str, Axis]) -> list[str]:
    risks, degree = [], graph.degree()
    if (sparse := (degree <= _FEW_NEIGHBOURS).mean()) >= _NOTABLE_SHARE:
        risks.append(
            f"{percent(sparse)} of nodes have at most {_FEW_NEIGHBOURS} neighbours ({(degree == 0).sum():,} have "
            "none). A model that leans on neighbours has little to go on for them."
        )
    defined = homophily[~np.isnan(homophily)]
    if len(defined):
        mostly_alike = defined.mean() >= 0.5
        unusual = (defined < 0.4 if mostly_alike else defined >= 0.6).mean()
        if unusual >= _NOTABLE_SHARE:
            risks.append(
                f"Mean local homophily is {defined.mean():.2f}, yet {percent(unusual)} of nodes have "
                f"{'under 0.4' if mostly_alike else '0.6 or more'}. What a model learns from the rest can mislead it "
                "on them."
            )
    risks += _class_mix_risk(axes["degree"], graph.labels)
    if graph.split is not None:
        bins = axes["homophily"].groups
        distance = emd(bins[graph.split == TRAIN].sizes(), bins[graph.split == TEST].sizes())
        if distance is not None and distance >= _NOTABLE_SHIFT:
            risks.append(f"Training and test homophily are {distance:.3f} apart (EMD), so test nodes are unfamiliar.")
    return risks


def _class_mix_risk(degree: Axis, labels: Categories) -> list[str]:
    low, high = (labels[degree.groups.codes == code].sizes() for code in (0, len(degree.phrases) - 1))
    if not low.sum() or not high.sum():
        return []
    low, high = low / low.sum(), high / high.sum()
    label = len(low) - 1 - int(np.abs(low - high).round(9)[::-1].argmax())
    text = (
        f"Class {labels.names[label]!r} is {percent(low[label])} of nodes with {degree.phrases[0]} and "
        f"{percent(high[label])} of those with {degree.phrases[-1]}. Even a perfect model will have a parity gap."
    )
    return [text] * bool(abs(low[label] - high[label]) >= _NOTABLE_DIFFERENCE)


def _group_risks(by: dict[str, list[Document]], min_count: int) -> list[str]:
    risks = []
    for title, groups in by.items():
        for key, what in (("median_degree", "a median degree"), ("mean_homophily", "a mean local homophily")):
            ranked = sorted((g for g in groups if g["nodes"] >= min_count and g[key] is not None), key=lambda g: g[key])
            if len(ranked) < 2:
                continue
            low, high = ranked[0], ranked[-1]
            notable = (
                high[key] > 1.5 * low[key] if key == "median_degree" else high[key] - low[key] >= _NOTABLE_DIFFERENCE
            )
            if notable:
                risks.append(
                    f"{title.removeprefix('attribute:')} {low['name']!r} has {what} of {round(low[key], 2):g}, against "
                    f"{round(high[key], 2):g} for {high['name']!r}. Structural bias would not fall on them evenly."
                )
    return risks
