"""The one step from a `Source` to a `Graph`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from evenhop.graph import Array, Categories, Column, Graph
from evenhop.graph.arrays import spread
from evenhop.graph.edge_view import EdgeView
from evenhop.graph.timing import Timing
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.attributes import Attributes, Held
from evenhop.sources.counted_edges import counted_edges
from evenhop.sources.features import chosen_features, usual_features
from evenhop.sources.ids import IdIndex
from evenhop.sources.labels import labels_are_texts, no_labels, read_labels, refuse_row_of_totals
from evenhop.sources.model_table import id_column, output_columns_among_nodes
from evenhop.sources.new_labels import with_new_labels
from evenhop.sources.node_roles import warn_of_rival_ids
from evenhop.sources.options import NONE
from evenhop.sources.periods import read_periods
from evenhop.sources.reading import Reading
from evenhop.sources.sample_weights import UNUSED_WEIGHTS, check_label_options, read_weights
from evenhop.sources.source import EdgeRows, EdgeTable, Source
from evenhop.sources.splits import read_split
from evenhop.sources.targets import read_target
from evenhop.sources.times import OfTexts, Times, read_times
from evenhop.sources.values import padded
from evenhop.support.errors import InputError
from evenhop.support.options import GraphOptions
from evenhop.support.options.tasks import form_of
from evenhop.support.progress import say
from evenhop.support.spelling import with_flags

Numbers = TypeVar("Numbers")
STRUCTURE_COLUMNS = ("degree", "homophily")
_NODES_WORTH_A_PROGRESS_LINE = 1_000_000


def build(source: Source, reading: Reading) -> tuple[Graph, NodeOrder]:
    check_label_options(form_of(reading.options.values.task or source.task), source.nodes, reading)
    graph, order = _built(source, reading)
    return with_new_labels(graph, order, reading), order


def _built(source: Source, reading: Reading) -> tuple[Graph, NodeOrder]:
    index = source.nodes.index
    is_large = len(index.ids) >= _NODES_WORTH_A_PROGRESS_LINE and isinstance(source.edges, EdgeTable)
    if is_large:
        say(f"Read {len(index.ids):,} nodes; reading the edges")
    periods = read_periods(source.nodes.table, partial(_node_times, source, reading), reading)
    edges, ids = counted_edges(source, reading, periods)
    if ids is not index.ids:  # The edges added nodes.
        index = IdIndex(ids)
    order = NodeOrder(index, source.order_is_incidental)
    fields = _node_fields(source, order, reading)
    if periods is not None:
        scored, labelled = (each and padded(each.values, ids) for each in (periods.scored, periods.labelled))
        fields["timing"] = Timing(scored, labelled, periods.scored.are_dates, periods.spellings)
    fields["unused_times"] = source.edges.unused_times if isinstance(source.edges, Graph) else reading.unused_times
    if fields["unused_times"] is not None and reading.options.columns.time_column == NONE:
        fields["unused_times"] = None
        reading.mark_used("time_column")

    if isinstance(edges, Graph):
        # This reading has said anew whether the weights are used.
        warnings = tuple(each for each in edges.warnings if each != with_flags(UNUSED_WEIGHTS))
        return replace(edges, **fields, warnings=warnings), order
    if edges is None:
        fields["given_structure"] = _given_structure(fields["attributes"], source.name, fields["task"], reading)
    if edges is None:
        edges = EdgeRows(np.empty(0, np.int32), np.empty(0, np.int32))
    if is_large:
        say(f"Read {len(edges.sources):,} edges; merging directions and repeats")
    if isinstance(edges, EdgeView):
        return Graph.from_view(edges, **fields), order
    graph = Graph.from_edges(edges.sources, edges.targets, **fields)
    return graph if source.directed else replace(graph, outgoing=None), order


def _node_times(source: Source, reading: Reading, table: Any, column: int, of_texts: OfTexts) -> Times:
    times, index = read_times(table, column, of_texts), source.nodes.index
    if table is source.nodes.table:
        return times
    rows = index.join(table, id_column(table, reading))
    return replace(times, values=spread(times.values.astype(float), rows, len(index.ids), np.nan))


def _node_fields(source: Source, order: NodeOrder, reading: Reading) -> dict[str, Any]:
    """Every field of a `Graph` but its edges, as keyword arguments."""
    task = reading.options.values.task or source.task
    form = form_of(task)
    labels = read_labels(source, order, reading) if form == "classes" else no_labels(order.ids)
    if form != "classes" or (reading.measured is not None and not labels.names):
        refuse_row_of_totals(source.nodes)
    split = read_split(source, order, reading)
    outputs = output_columns_among_nodes(source, labels.names, reading)
    attributes = Attributes(source, outputs.certain, order, reading)
    warn_of_rival_ids(source.nodes, attributes, reading)
    usual = usual_features(source, attributes, outputs.possible, reading)
    sensitive = attributes.sensitive()
    controls = attributes.controls()
    features = chosen_features(usual, source, attributes, order, reading)
    weights, weight_column = read_weights(source.nodes, order, reading)
    return {
        "ids": order.index.ids,
        "labels": labels,
        "labels_are_texts": labels_are_texts(source, reading),
        "task": task,
        "target": read_target(form, source, order, reading) if form in ("number", "labels") else None,
        "split": split,
        "sample_weights": weights,
        "sample_weight_column": weight_column,
        "attributes": attributes.columns,
        "sensitive": sensitive,
        "controls": controls,
        "features": features.matrix,
        "feature_columns": features.columns,
        "name": source.name,
        "benchmark": source.benchmark,
    }


def _given_structure(attributes: dict[str, Column], where: str, task: str, reading: Reading) -> dict[str, Array]:
    def numbers_up_to(column: Column, largest: float) -> Array | None:
        return None if isinstance(column, Categories) or ((column < 0) | (column > largest)).any() else column

    return given_structure(attributes, numbers_up_to, where, task, reading)


def given_structure(
    attributes: Mapping[str, Held],
    numbers_up_to: Callable[[Held, float], Numbers | None],
    where: str,
    task: str,
    reading: Reading,
) -> dict[str, Numbers]:
    """The node table's columns `degree` and `homophily`, which stand in for the edges where there are none.

    `numbers_up_to` gives None for a column with any value that is no number from 0 to the limit.
    """
    structure = {}
    columns = {name.casefold(): column for name, column in attributes.items()}
    for name in STRUCTURE_COLUMNS:
        column = columns.get(name)
        if column is None:
            continue
        is_share = name == "homophily" and form_of(task) != "number"
        if (numbers := numbers_up_to(column, 1 if is_share else 2.0**62)) is None:
            meaning = "shares from 0 to 1" if is_share else "numbers from 0 up"
            raise InputError(f"The column {name!r} of {where} must hold {meaning}.")
        structure[name] = numbers
    if "degree" not in structure:
        raise InputError(f"Give the edges with {GraphOptions.edges}, or columns `degree` and `homophily` in {where}.")
    reading.note(f"No edges were given: structure comes from the node table's {' and '.join(structure)}.")
    return structure
