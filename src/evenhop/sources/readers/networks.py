"""A NetworkX graph, and the files that NetworkX reads for us: GML and GraphML."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard
from xml.etree.ElementTree import ParseError

import numpy as np

from evenhop.sources.edge_columns import edge_column_names
from evenhop.sources.edge_roles import note_ignored
from evenhop.sources.foreign import FilePath, is_path
from evenhop.sources.node_roles import roles_by_name
from evenhop.sources.readers.arrays import edge_value_table
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, Source
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.tables.streams import opened, suffix_of
from evenhop.sources.values import edge_ends
from evenhop.support.errors import InputError, listing
from evenhop.support.options import EdgeOptions

if TYPE_CHECKING:
    import networkx

_GML_ID = "gml_id"
_GML_START = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)


def is_networkx(given: object) -> TypeGuard[networkx.Graph]:
    return hasattr(type(given), "adj") and hasattr(type(given), "is_directed")


def is_graph_file(given: object) -> TypeGuard[FilePath]:
    return is_path(given) and suffix_of(Path(given)) in (".gml", ".graphml")


def read_networkx(graph: networkx.Graph, reading: Reading, where: str = "The NetworkX graph") -> Source:
    if not len(graph):
        raise InputError(f"{where} has no nodes.")
    members, edges = nodes_and_edges(graph, reading)
    records = [graph.nodes[node] for node in members]
    names = dict.fromkeys(name for record in records for name in record)
    columns = {str(name): [record.get(name) for record in records] for name in names if str(name).lower() != "id"}
    table = MemoryTable(where, [*columns.items(), ("id", node_ids(members))])
    nodes = roles_by_name(table, reading, own_ids=len(columns))
    return Source(nodes=nodes, edges=edges, directed=graph.is_directed(), order_is_incidental=True)


def read_graph_file(given: FilePath, reading: Reading) -> Source:
    source = read_networkx(parse_graph_file(Path(given), reading), reading, str(given))
    return replace(source, name=Path(given).stem, not_features=(_GML_ID,))


def node_ids(nodes: Collection[Hashable]) -> list[Hashable]:
    """The nodes themselves if all are integers, and else their texts."""
    return list(nodes) if all(isinstance(node, int) for node in nodes) else [str(node) for node in nodes]


def nodes_and_edges(graph: networkx.Graph, reading: Reading) -> tuple[list[Hashable], EdgeRows]:
    """The nodes that are not things, and the edges between their rows."""
    table = _edge_attributes(graph, reading)
    things = _things(graph) if reading.options.edges.bipartite else {}
    nodes = [node for node in graph if node not in things]
    row_of = {node: row for row, node in enumerate([*nodes, *things])}
    sources, targets = edge_ends(np.array([(row_of[u], row_of[v]) for u, v in graph.edges()]))
    if not reading.options.edges.bipartite:
        return nodes, EdgeRows(sources, targets, table)
    if not things or ((sources < len(nodes)) == (targets < len(nodes))).any():
        raise InputError(
            f"{EdgeOptions.bipartite(True)} needs every edge to join a node and a thing. Give each thing the "
            "attribute bipartite=1, or direct every edge from a node to a thing."
        )
    sources, targets = np.sort([sources, targets], axis=0)  # The node comes first, and the thing second.
    return nodes, EdgeRows(sources, targets, table, np.array(node_ids(things), dtype=object))


def _edge_attributes(graph: networkx.Graph, reading: Reading) -> MemoryTable | None:
    records = [record for *_, record in graph.edges(data=True)]
    known = dict.fromkeys(name for record in records for name in record)
    note_ignored("attributes", known, lambda name: (each[name] for each in records if name in each), reading)
    named = dict.fromkeys(edge_column_names(reading).values())
    lacking = [name for name in named if name not in known]
    if records and lacking:
        raise InputError(f"No edge has the attribute {listing(lacking)}. The edges have {listing(known) or 'none'}.")
    return edge_value_table("The graph's edges", lambda name: [record.get(name) for record in records], reading)


def _things(graph: networkx.Graph) -> dict[Hashable, None]:
    """An ordered set of the nodes marked bipartite=1, as is NetworkX's convention, or else of the edges' targets."""
    marked = [node for node, side in graph.nodes(data="bipartite") if side == 1]
    if marked or not graph.is_directed():
        return dict.fromkeys(marked)
    return dict.fromkeys(target for _, target in graph.edges())


def parse_graph_file(path: Path, reading: Reading) -> networkx.Graph:
    import networkx

    is_gml = suffix_of(path) == ".gml"
    try:
        graph = _parse_gml(path, reading) if is_gml else _parse_graphml(path)
    except InputError:
        raise
    except (networkx.NetworkXException, ParseError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as {'GML' if is_gml else 'GraphML'}: {error}") from error
    if reading.options.columns.id_column == "id":
        return _named_by("id", graph, is_gml, reading)
    # In GML, `label` is usually a node's name, and `id` only a number that the edges use.
    return _named_by("label", graph, is_gml, reading) if is_gml else graph


def _named_by(attribute: str, graph: networkx.Graph, is_gml: bool, reading: Reading) -> networkx.Graph:
    """The graph with this attribute as its nodes' ids, if every node has one of its own. Else the graph as it is."""
    import networkx

    names = dict(graph.nodes(data=attribute))
    if not names or len(set(map(str, names.values()))) < len(names) or None in names.values():
        return graph
    if reading.options.columns.id_column == attribute:
        reading.mark_used("id_column")
    for number, record in graph.nodes(data=True):
        del record[attribute]
        if is_gml:
            record[_GML_ID] = number
    return networkx.relabel_nodes(graph, names)


def _parse_gml(path: Path, reading: Reading) -> networkx.Graph:
    """Published files repeat edges without saying `multigraph 1`, and NetworkX refuses that."""
    import networkx

    reading.mark_used("encoding")
    with opened(path, reading.options.text.encoding) as stream:
        text = stream.read()
    return networkx.parse_gml(_GML_START.sub(r"\g<0> multigraph 1 ", text, count=1), label="id")


def _parse_graphml(path: Path) -> networkx.Graph:
    """NetworkX keeps an attribute's default apart from the nodes that have it."""
    import networkx

    with opened(path) as stream:
        graph = networkx.read_graphml(stream)
    for _, record in graph.nodes(data=True):
        record.update(graph.graph.get("node_default", {}) | record)
    return graph
