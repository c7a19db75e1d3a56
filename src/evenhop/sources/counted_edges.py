"""From a source's edges to those that count: plain rows, or an `EdgeView` where options or the source ask for one."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.edge_view import EdgeView
from evenhop.sources.edge_choice import choice_of
from evenhop.sources.edge_columns import EdgeColumns, Selection, edge_column_names, read_edge_columns, select_rows
from evenhop.sources.edges import join_edges
from evenhop.sources.mirrors import mirrored_kinds
from evenhop.sources.options import NONE
from evenhop.sources.periods import Periods
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, EdgeTable, NodeTable, Source
from evenhop.sources.times import Times, read_times
from evenhop.sources.values import padded
from evenhop.support.errors import InputError
from evenhop.support.options import EdgeOptions
from evenhop.support.options.tasks import form_of

_MAX_EDGE_TYPES = 12


def counted_edges(
    source: Source, reading: Reading, periods: Periods[Times] | None
) -> tuple[EdgeView | EdgeRows | Graph | None, Array]:
    """The edges that the options select, joined to the nodes, and the nodes' ids as `join_edges` gives them."""
    edges, ids = source.edges, source.nodes.index.ids
    if isinstance(edges, Graph) and edges.view is not None:
        return _selected_again(edges, edges.view, source.nodes, reading, periods), ids
    columns = read_edge_columns(edges.table if isinstance(edges, EdgeTable | EdgeRows) else None, reading)
    if isinstance(edges, EdgeRows) and edges.kinds is not None and columns.kinds is None:
        columns = replace(columns, kinds=edges.kinds)
    selection = _selection(columns, source.nodes, reading, periods)
    counted = columns.counted(selection)
    if isinstance(edges, EdgeTable):
        edges, ids = join_edges(edges, source.nodes, reading, counted)
    require_two_sides(isinstance(edges, EdgeRows) and edges.things is not None, reading)
    if not isinstance(edges, EdgeRows):
        return edges, ids
    are_plain = all(each is None for each in (edges.things, *columns.arrays))
    if are_plain:
        return edges, ids
    view = _view(edges, ids, columns, selection, counted, source.directed)
    if mirrors := mirrored_kinds(view, reading):
        assert view.kinds is not None
        is_kept = ~np.isin(view.kinds.codes, mirrors)
        if (whole := view.with_unseen) is not None and whole.kinds is not None:
            copies = whole.kinds.recoded([view.kinds.names[code] for code in mirrors])
            view = replace(view, with_unseen=whole.where(copies.codes < 0))
        view = _without_unused_kinds(view.where(is_kept))
    _tell_of(view, reading)
    choice = choice_of(reading.options, view.has_own_times, None)
    return replace(view, choice=choice, column_names=edge_column_names(reading)), ids


def _selected_again(
    graph: Graph, earlier: EdgeView, nodes: NodeTable, reading: Reading, periods: Periods[Times] | None
) -> Graph | EdgeView:
    """A loaded graph's view, narrowed further by the options. Where they select nothing, the graph itself."""
    earlier = replace(earlier.with_unseen or earlier, choice=earlier.choice, column_names=earlier.column_names)
    columns = EdgeColumns.of_view(earlier, reading)
    rows = EdgeRows(earlier.sources, earlier.targets, things=earlier.things)
    selection = _selection(columns, nodes, reading, periods, earlier.as_of is not None)
    require_two_sides(earlier.things is not None, reading)
    if (counted := columns.counted(selection)) is None and selection.label_times is None:
        return graph
    view = _view(rows, nodes.index.ids, columns, selection, counted, earlier.directed, earlier.as_of)
    view = replace(view, column_names=earlier.column_names)
    if view.label_times is None and reading.options.columns.label_time_column != NONE:
        view = replace(view, label_times=earlier.label_times)
    _tell_of(view, reading)
    return replace(view, choice=choice_of(reading.options, view.has_own_times, earlier.choice))


def _selection(
    columns: EdgeColumns, nodes: NodeTable, reading: Reading, periods: Periods[Times] | None, has_as_of: bool = False
) -> Selection[Times]:
    of_nodes = partial(read_times, nodes.table)
    return select_rows(columns.kinds, columns.times, nodes.table, of_nodes, reading, periods, has_as_of)


def require_two_sides(has_things: bool, reading: Reading) -> None:
    reading.mark_used("bipartite")
    if reading.options.edges.bipartite and not has_things:
        raise InputError(
            f"{EdgeOptions.bipartite(True)} needs an edge list with a node table, a NetworkX graph or a PyG HeteroData."
        )


def _view(
    rows: EdgeRows,
    ids: Array,
    columns: EdgeColumns,
    selection: Selection[Times],
    counted: Array | None,
    directed: bool,
    earlier_as_of: Array | float | None = None,
) -> EdgeView:
    as_of = selection.before if selection.own_times is None else selection.own_times.values
    if earlier_as_of is not None:
        # What a loaded graph left out cannot come back.
        as_of = earlier_as_of if as_of is None else np.minimum(earlier_as_of, as_of)
    view = EdgeView(
        nodes=len(ids),
        sources=rows.sources,
        targets=rows.targets,
        directed=directed,
        things=rows.things,
        kinds=columns.kinds,
        weights=columns.weights,
        times=None if columns.times is None else columns.times.values,
        is_dated=selection.is_dated,
        as_of=as_of if isinstance(as_of, float | None) else cast(Array, padded(as_of, ids)),
        label_times=None if selection.label_times is None else cast(Array, padded(selection.label_times.values, ids)),
    )
    if view.has_own_times:
        ever, are_known = columns.counted(replace(selection, before=None)), np.minimum(rows.sources, rows.targets) >= 0
        view = replace(view, with_unseen=view.where(are_known if ever is None else are_known & ever))
    if counted is not None:
        view = view.where(counted)
    if view.has_own_times and view.things is None:
        view = view.where(view.is_seen_by(view.sources) | view.is_seen_by(view.targets))
    if selection.if_none_is_left is not None and len(rows.sources) and not len(view.sources):
        raise InputError(selection.if_none_is_left())
    if counted is not None:
        view = _without_unused_things(view)
    return _without_unused_kinds(view)


def _without_unused_things(view: EdgeView) -> EdgeView:
    if view.things is None:
        return view
    is_used = np.arange(view.ends) < view.nodes
    is_used[view.sources] = is_used[view.targets] = True
    number = (is_used.cumsum() - 1).astype(np.int32)
    return replace(
        view, sources=number[view.sources], targets=number[view.targets], things=view.things[is_used[view.nodes :]]
    )


def _without_unused_kinds(view: EdgeView) -> EdgeView:
    if view.kinds is None:
        return view
    return replace(view, kinds=used_kinds(view.kinds, view.kinds.sizes()))


def used_kinds(kinds: Categories, sizes: Array) -> Categories:
    """Without the types that have no edge. Too many others are refused."""
    if (count := np.count_nonzero(sizes)) > _MAX_EDGE_TYPES:
        raise InputError(
            f"The edges have {count:,} types; the limit is {_MAX_EDGE_TYPES}. Choose some with {EdgeOptions.edge_type}."
        )
    return kinds.without(set(np.flatnonzero(sizes == 0).tolist()))


def _tell_of(view: EdgeView, reading: Reading) -> None:
    tell_of_edges(
        reading,
        rows=len(view.sources),
        negative=0 if view.weights is None else int((view.weights < 0).sum()),
        untimed=None if isinstance(view.as_of, float | None) else int(np.isnan(view.as_of).sum()),
        things=None if view.things is None else len(view.things),
        kinds=0 if view.kinds is None else len(view.kinds.names),
    )


def tell_of_edges(
    reading: Reading, *, rows: int, negative: int, untimed: int | None, things: int | None, kinds: int
) -> None:
    """Note which edges count. Only those are spoken of, so that no later edge changes a word of the report.

    `untimed` counts the nodes without a time, and is None unless nodes have times of their own.
    """
    options, has_own_times = reading.options.edges, untimed is not None
    as_of = (
        f"each node's own {options.as_of or reading.options.period_column or 'time'}"
        if has_own_times
        else options.as_of
    )
    limits = {"of the type": " or ".join(options.edge_type), "from": options.since, "before": as_of}
    if said := ", ".join(f"{words} {limit}" for words, limit in limits.items() if limit):
        reading.note(f"Only edges {said} count: {rows:,} rows.")
    if untimed:
        reading.note(f"Nodes without a time of their own, whose structure is unknown: {untimed:,}.")
    if negative:
        reading.note(f"Edge rows with a negative weight, which lowers strength: {negative:,}.")
    if things is not None:
        reading.note(f"The nodes are linked to {things:,} things, which count as their neighbours.")
        form = form_of(reading.options.values.task or "classes")
        if form == "labels" or (form == "number" and has_own_times):
            reading.note("Here, local homophily cannot be taken across things. It counts only edges between nodes.")
    if options.bipartite and kinds > 1:
        reading.note("A thing goes by its id alone: under two types of edge, one id is one thing.")
