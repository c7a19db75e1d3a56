"""Test nodes that training never sees: later ones, hidden ones, and those of another graph."""

from dataclasses import replace

import numpy as np

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories, Graph
from evenhop.graph.adjacency import entry_rows
from evenhop.graph.columns import distinct_values
from evenhop.graph.encoding import Encoding
from evenhop.shift.splits import TEST_SHARE, VALIDATION_SHARE
from evenhop.sources.tables.frames import one_column
from evenhop.sources.times import Times, in_unit_of, read_times, require_one_unit, unpacked_dates
from evenhop.support.errors import InputError, listing


def times_of_nodes(graph: Graph, column: str) -> Array:
    """[node]: the column as times, on the scale of the edges' times if they have any."""
    values = graph.attributes[graph.attribute_name(column)]
    table = one_column(values.texts() if isinstance(values, Categories) else values, graph.name, column)
    times = read_times(table, 0)
    require_one_unit(times, table, 0)
    if (edges := graph.view) is not None and edges.times is not None:
        if edges.is_dated:
            times = unpacked_dates(times) or times
        times = in_unit_of(Times(edges.times, are_dates=edges.is_dated), times, f"the column {column!r}")
    if lacking := int(np.isnan(times.values).sum()):
        raise InputError(
            f"{column!r} has no time for {lacking:,} nodes of {graph.name}, so they cannot be split by it."
        )
    return times.values


def split_by_time(graph: Graph, times: Array) -> Array:
    """The earliest labelled nodes train, the next validate, the last are tested. Those of one time stay together."""
    is_labelled = graph.labels.codes >= 0
    moments, sizes = np.unique(times[is_labelled], return_counts=True)
    if len(moments) < 3:
        raise InputError(f"A split by time needs three times or more among the labelled nodes of {graph.name}.")
    earlier = (np.cumsum(sizes) - sizes) / sizes.sum()
    first_test = 2 + np.abs(earlier[2:] - (1 - TEST_SHARE)).argmin()
    first_val = 1 + np.abs(earlier[1:first_test] - (1 - VALIDATION_SHARE) * earlier[first_test]).argmin()
    parts = np.select([times >= moments[first_test], times >= moments[first_val]], [TEST, VAL], TRAIN)
    return np.where(is_labelled, parts, NO_SPLIT).astype(np.int8)


def without_test_nodes(graph: Graph, times: Array | None = None) -> Graph:
    """With the nodes' `times`, also without every node and edge that came with the first test node, or later."""
    assert graph.split is not None
    is_kept, edges = graph.split != TEST, graph.view
    sources, targets = entry_rows(graph.adjacency), graph.adjacency.indices
    if graph.outgoing is not None:
        sources, targets = sources[graph.outgoing], targets[graph.outgoing]
    if times is not None:
        start = times[graph.split == TEST].min()
        is_kept = times < start
        if edges is not None and edges.times is not None:
            sources, targets = edges.sources[edges.times < start], edges.targets[edges.times < start]
    rows, new_row, within = np.flatnonzero(is_kept), np.cumsum(is_kept) - 1, is_kept[sources] & is_kept[targets]
    among = Graph.from_edges(new_row[sources[within]], new_row[targets[within]], labels=graph.labels[rows])
    return replace(
        graph,
        ids=graph.ids[rows],
        adjacency=among.adjacency,
        outgoing=among.outgoing if graph.is_directed else None,
        view=None,
        labels=among.labels,
        features=None if graph.features is None else graph.features[rows],
        attributes={name: column[rows] for name, column in graph.attributes.items()},
        split=graph.split[rows],
        sample_weights=None if graph.sample_weights is None else graph.sample_weights[rows],
    )


def as_test_graph(other: Graph, trained_on: Graph) -> Graph:
    """`other`, with every labelled node a test node. It is refused unless a model of `trained_on` can score it."""
    classes = distinct_values([*trained_on.classes, *other.classes])
    if len(classes) > max(len(trained_on.classes), len(other.classes)):
        raise InputError(
            f"{trained_on.name} has the classes {listing(trained_on.classes)}, and {other.name} has "
            f"{listing(other.classes)}. A model of one cannot be tested on the other."
        )
    Encoding.learn(trained_on, np.flatnonzero(trained_on.split == TRAIN)).apply(other)
    split = np.where(other.labels.codes >= 0, TEST, NO_SPLIT).astype(np.int8)
    return replace(other.with_sensitive(*trained_on.sensitive), labels=other.labels.recoded(classes), split=split)
