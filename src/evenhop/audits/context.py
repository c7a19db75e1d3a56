"""The figures that a reader needs before drawing a conclusion from the gaps."""

from dataclasses import asdict
from typing import Any

import numpy as np
from msgspec import UNSET

from evenhop.graph.structure import emd
from evenhop.measures.cells import LABEL, PREDICTION
from evenhop.measures.settings import AuditSettings
from evenhop.records.context import GraphSummary, Histograms, MapCell, SettingsRecord, Shift
from evenhop.records.document import share
from evenhop.reduce import HeldGraph
from evenhop.reduce.audited import Audited
from evenhop.reduce.classifier_cells import ClassifierCells

_BARELY_COVERED = 0.25
"""A bin's share of the training nodes, over its share of the audited ones."""


def settings_record(
    settings: AuditSettings, threshold: float | None, top_k: int | None, tolerance: float
) -> SettingsRecord:
    given: dict[str, Any] = asdict(settings) | {"cuts": settings.cuts and list(settings.cuts)}
    return SettingsRecord(**given, threshold=threshold, top_k=top_k, tolerance=tolerance)


def graph_summary(graph: HeldGraph[Any]) -> GraphSummary:
    nodes = graph.nodes
    is_labelled, homophily, labelled_neighbours = nodes.flag(graph.is_labelled), None, None
    counts = nodes.counts(nodes.everyone, is_labelled, nodes.search(np.zeros(1), graph.neighbours))
    if graph.edges is not None and not graph.has_target:
        same, known, neighbours = nodes.totals(is_labelled, *graph.alike_neighbours, graph.neighbours)[:, 1]
        homophily, labelled_neighbours = share(same, known), share(known, neighbours) if graph.things is None else None
    return GraphSummary(
        name=graph.name,
        nodes=graph.count,
        edges=graph.edges,
        isolated=int(counts[:, 0].sum()),
        homophily=homophily,
        labelled=int(counts[1].sum()),
        labelled_neighbours=labelled_neighbours,
        things=UNSET if graph.things is None else graph.things,
    )


def accuracy_map(grouped: ClassifierCells[Any]) -> list[MapCell]:
    """The accuracy in each pair of a degree quantile and a bin of local homophily."""
    keys = ("degree_quantiles", "homophily")
    cells = grouped.cells(*keys)
    label = cells.keys[LABEL]
    is_counted = (label < len(grouped.classes)) & (grouped.weighing.design != "unknown")
    nodes, mass = (cells.total(each * is_counted, *keys) for each in (cells.nodes, cells.mass))
    correct = cells.total(cells.mass * (label == cells.keys[PREDICTION]), *keys)
    degrees, bins = (grouped.axes[key].groups for key in keys)
    return [
        MapCell(degree, homophily, int(nodes[row, column]), share(correct[row, column], mass[row, column]))
        for row, degree in enumerate(degrees)
        for column, homophily in enumerate(bins)
    ]


def shift(grouped: ClassifierCells[Any], audited: Audited[Any]) -> Shift | None:
    """Training against audited nodes, by homophily and by degree. None without training nodes."""
    if audited.split is None:
        return None
    counts = np.array(grouped.training_and_audited(audited.split, "homophily", "degree_quantiles"))
    if not counts[0].any():
        return None
    by_homophily, by_degree = (
        Histograms(list(grouped.axes[axis].groups), *counts.sum(axis=other)[:, :-2].tolist())
        for axis, other in (("homophily", 2), ("degree_quantiles", 1))
    )
    train, test = np.array(by_homophily.train), np.array(by_homophily.test)
    distance, barely_covered = emd(train, test), None
    if distance is not None:
        barely_covered = int(test[train / train.sum() < _BARELY_COVERED * test / test.sum()].sum())
    return Shift(by_homophily, by_degree, distance, barely_covered)
