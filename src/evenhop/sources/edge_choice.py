"""Reading later edges as those were read that a rule or a model was fitted on."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from evenhop.graph import Graph
from evenhop.graph.columns import value_key
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.sources.options import NONE, Options
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions


def choice_of(options: Options, has_own_times: bool, earlier: EdgeChoice | None) -> EdgeChoice | None:
    """What the options choose, on top of a loaded graph's `earlier` choice. None if every edge counts."""
    edges, choice = options.edges, earlier or EdgeChoice()
    if edges.edge_type:
        column = options.columns.edge_type_column or choice.edge_type_column
        choice = structs.replace(choice, edge_type=edges.edge_type, edge_type_column=column)
    choice = structs.replace(
        choice,
        bipartite=choice.bipartite or edges.bipartite,
        has_since=choice.has_since or edges.since is not None,
        has_own_times=has_own_times,
    )
    return None if choice == EdgeChoice() else choice


def with_columns_as_fitted(options: Options, fitted: Mapping[str, str], graph: object) -> Options:
    """The options with the `fitted` columns of the edges filled in, by their keywords. A loaded graph has its own."""
    unnamed = {role: name for role, name in fitted.items() if getattr(options.columns, role) is None}
    return options if isinstance(graph, Graph) else replace(options, columns=replace(options.columns, **unnamed))


def with_edges_as_fitted(options: Options, fitted: EdgeChoice | None, graph: object) -> Options:
    """The options with the `fitted` types filled in. A role that is `none` says that the edges were chosen already."""
    if fitted is None or (graph is None and options.tables.edges is None):
        return options
    edges, columns = options.edges, options.columns
    loaded = (graph.edge_choice if isinstance(graph, Graph) else None) or EdgeChoice()
    now = choice_of(options, loaded.has_own_times or edges.as_of is not None, loaded) or EdgeChoice()
    limits = {
        EdgeOptions.since: (fitted.has_since, now.has_since),
        EdgeOptions.as_of: (fitted.has_own_times, now.has_own_times),
    }
    for option, (was, is_now) in limits.items():
        if was and not is_now and columns.time_column != NONE:
            raise InputError(
                f"It was fitted on the edges that {option} left. Give {option} with {ColumnOptions.time_column}, or "
                f"pass {ColumnOptions.time_column('none')} if these are only such edges."
            )
    if fitted.edge_type and now.edge_type:
        if set(map(value_key, fitted.edge_type)) != set(map(value_key, now.edge_type)):
            raise InputError(
                f"It was fitted with {EdgeOptions.edge_type} {listing(fitted.edge_type)}. Fit a new one for others."
            )
    elif fitted.edge_type and columns.edge_type_column != NONE:
        edges = replace(edges, edge_type=fitted.edge_type)
        columns = replace(columns, edge_type_column=columns.edge_type_column or fitted.edge_type_column)
    return replace(options, edges=replace(edges, bipartite=edges.bipartite or fitted.bipartite), columns=columns)
