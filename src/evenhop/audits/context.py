"""The figures that a reader needs before drawing a conclusion from the gaps."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from msgspec import UNSET

from evenhop.graph import TRAIN, Graph
from evenhop.graph.answers import labelled_nodes
from evenhop.graph.structure import emd
from evenhop.measures.axes import Axis
from evenhop.measures.cells import LABEL, PREDICTION
from evenhop.measures.settings import AuditSettings
from evenhop.records.context import GraphSummary, Histograms, MapCell, SettingsRecord, Shift
from evenhop.records.document import share
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.engine import Engine

_BARELY_COVERED = 0.25
"""A bin's share of the training nodes, over its share of the audited ones."""


def settings_record(settings: AuditSettings, threshold: float | None, top_k: int | None) -> SettingsRecord:
    given: dict[str, Any] = asdict(settings) | {"cuts": settings.cuts and list(settings.cuts)}
    return SettingsRecord(**given, threshold=threshold, top_k=top_k)


def graph_summary(graph: Graph) -> GraphSummary:
    is_labelled = labelled_nodes(graph)
    things = None if graph.view is None else graph.view.things
    labelled_neighbours = None
    if graph.has_edges and things is None and graph.target is None:
        labelled_neighbours = share(graph.neighbour_labels.known.sum(), np.nansum(graph.degree()[is_labelled]))
    return GraphSummary(
        name=graph.name,
        nodes=graph.nodes,
        edges=graph.edges if graph.has_edges else None,
        isolated=int((graph.degree() == 0).sum()),
        homophily=graph.homophily(),
        labelled=int(is_labelled.sum()),
        labelled_neighbours=labelled_neighbours,
        things=UNSET if things is None else len(things),
    )


def accuracy_map(engine: Engine) -> list[MapCell]:
    """The accuracy in each pair of a degree quantile and a bin of local homophily."""
    keys = ("degree_quantiles", "homophily")
    cells = engine.cells(*keys)
    label = cells.keys[LABEL]
    nodes = cells.total(cells.nodes * (label < len(engine.classes)), *keys)
    correct = cells.total(cells.nodes * (label == cells.keys[PREDICTION]), *keys)
    degrees, bins = (engine.axes[key].groups.names for key in keys)
    return [
        MapCell(degree, homophily, int(nodes[row, column]), share(correct[row, column], nodes[row, column]))
        for row, degree in enumerate(degrees)
        for column, homophily in enumerate(bins)
    ]


def shift(axes: Mapping[str, Axis], audited: Audited) -> Shift | None:
    """Training against audited nodes, by homophily and by degree."""
    if audited.split is None:
        return None
    training = np.flatnonzero(audited.split == TRAIN)
    if not training.size:
        return None
    by_homophily, by_degree = (
        Histograms(list(groups.names), groups[training].sizes().tolist(), groups[audited.rows].sizes().tolist())
        for groups in (axes["homophily"].groups, axes["degree_quantiles"].groups)
    )
    train, test = np.array(by_homophily.train), np.array(by_homophily.test)
    distance, barely_covered = emd(train, test), None
    if distance is not None:
        barely_covered = int(test[train / train.sum() < _BARELY_COVERED * test / test.sum()].sum())
    return Shift(by_homophily, by_degree, distance, barely_covered)
