"""A NetworkX graph, and the files that NetworkX reads for us: GML and GraphML."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from evenhop.sources.edge_columns import role_names
from evenhop.sources.edge_roles import tell_of_ignored
from evenhop.sources.node_roles import roles_by_name
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows, Source
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.tables.opening import is_path
from evenhop.sources.tables.streams import opened, suffix_of
from evenhop.sources.values import edge_ends
from evenhop.support.errors import InputError, listing

_GML_ID = "gml_id"
_GML_START = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)


def is_networkx(given: Any) -> bool:
    return hasattr(type(given), "adj") and hasattr(type(given), "is_directed")


def is_graph_file(given: Any) -> bool:
    return is_path(given) and suffix_of(Path(given)) in (".gml", ".graphml")


def read_networkx(graph: Any, reading: Reading, where: str = "The NetworkX graph") -> Source:
    if not len(graph):
        raise InputError(f"{where} has no nodes.")
    members, edges = nodes_and_edges(graph, reading)
    records = [graph.nodes[node] for node in members]
    names = dict.fromkeys(name for record in records for name in record)
    columns = {str(name): [record.get(name) for record in records] for name in names if str(name).lower() != "id"}
    table = MemoryTable(where, [*columns.items(), ("id", node_ids(members))])
    nodes = roles_by_name(table, reading, own_ids=len(columns))
    return Source(nodes=nodes, edges=edges, directed=graph.is_directed(), order_is_incidental=True)


def read_graph_file(given: Any, reading: Reading) -> Source:
    source = read_networkx(parse_graph_file(Path(given), reading), reading, str(given))
    return replace(source, name=Path(given).stem, not_features=(_GML_ID,))


def node_ids(graph: Any) -> list[Any]:
    return list(graph) if all(isinstance(node, int) for node in graph) else [str(node) for node in graph]


def nodes_and_edges(graph: Any, reading: Reading) -> tuple[list[Any], EdgeRows]:
    """The nodes that are not things, and the edges between their rows."""
    records = [record for *_, record in graph.edges(data=True)]
    known = dict.fromkeys(name for record in records for name in record)
    tell_of_ignored("attributes", known, reading)
    named = dict.fromkeys(role_names(reading).values())
    if records and (lacking := [name for name in named if name not in known]):
        raise InputError(f"No edge has the attribute {listing(lacking)}. The edges have {listing(known) or 'none'}.")
    columns = [(name, [record.get(name) for record in records]) for name in named]
    table = MemoryTable("The graph's edges", columns) if columns else None

    things = _things(graph) if reading.options.edges.bipartite else {}
    nodes = [node for node in graph if node not in things]
    row_of = {node: row for row, node in enumerate([*nodes, *things])}
    sources, targets = edge_ends(np.array([(row_of[u], row_of[v]) for u, v in graph.edges()]))
    if not reading.options.edges.bipartite:
        return nodes, EdgeRows(sources, targets, table)
    if not things or ((sources < len(nodes)) == (targets < len(nodes))).any():
        raise InputError(
            "--bipartite needs every edge to join a node and a thing. Give each thing the attribute bipartite=1, or "
            "direct every edge from a node to a thing."
        )
    sources, targets = np.sort([sources, targets], axis=0)
    return nodes, EdgeRows(sources, targets, table, np.array(node_ids(things), dtype=object))


def _things(graph: Any) -> dict[Any, None]:
    """By NetworkX's convention, or else the targets of directed edges."""
    marked = [node for node, side in graph.nodes(data="bipartite") if side == 1]
    return dict.fromkeys(marked if marked or not graph.is_directed() else (target for _, target in graph.edges()))


def parse_graph_file(path: Path, reading: Reading) -> Any:
    import networkx

    is_gml = suffix_of(path) == ".gml"
    try:
        graph = _parse_gml(path, reading) if is_gml else _parse_graphml(path)
    except InputError:
        raise
    except (networkx.NetworkXException, ParseError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as {'GML' if is_gml else 'GraphML'}: {error}") from error
    # In GML, `label` is usually a node's name, and `id` only a number that the edges use.
    asked = reading.options.columns.id_column
    key = "label" if is_gml and asked != "id" else "id" if asked == "id" else None
    names = dict(graph.nodes(data=key)) if key else {}
    if not names or len(set(map(str, names.values()))) < len(names) or None in names.values():
        return graph
    if asked == key:
        reading.honour("id_column")
    for number, record in graph.nodes(data=True):
        del record[key]
        if is_gml:
            record[_GML_ID] = number
    return networkx.relabel_nodes(graph, names)


def _parse_gml(path: Path, reading: Reading) -> Any:
    """Published files repeat edges without saying `multigraph 1`, and NetworkX refuses that."""
    import networkx

    reading.honour("encoding")
    with opened(path, reading.options.text.encoding) as stream:
        text = stream.read()
    return networkx.parse_gml(_GML_START.sub(r"\g<0> multigraph 1 ", text, count=1), label="id")


def _parse_graphml(path: Path) -> Any:
    """NetworkX keeps an attribute's default apart from the nodes that have it."""
    import networkx

    with opened(path) as stream:
        graph = networkx.read_graphml(stream)
    for _, record in graph.nodes(data=True):
        record.update(graph.graph.get("node_default", {}) | record)
    return graph
