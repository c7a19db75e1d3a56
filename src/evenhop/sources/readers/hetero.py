"""The edges of a PyG `HeteroData`. One type of node is audited, and the nodes of other types are things."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.sources.edge_roles import note_ignored
from evenhop.sources.readers.arrays import edge_value_table
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows
from evenhop.sources.values import to_array, to_vector
from evenhop.support.errors import InputError, listing, require_choice

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

Relation = tuple[str, str, str]
"""PyG's type of edge: the sources' type of node, the relation's name, and the targets' type of node."""


def audited_type(data: HeteroData, reading: Reading) -> str:
    """The type of node to audit: the one that `node_type` names, or the only one with labels."""
    reading.mark_used("node_type")
    types = list(dict.fromkeys([*data.node_types, *(end for each in data.edge_types for end in each[::2])]))
    if (named := reading.options.edges.node_type) is not None:
        require_choice("node_type", named, types)
        return named
    labelled = [name for name in data.node_types if "y" in data[name]] or types
    if len(labelled) != 1:
        raise InputError(f"The HeteroData has the node types {listing(types)}. Name one with `node_type`.")
    return str(labelled[0])


def count_nodes(data: HeteroData, node_type: str) -> int:
    """As PyG counts them, or else by the type's labels, or else as far as its edges reach."""
    # Asking for a type that has no store would add one to the user's object.
    if node_type in data.node_types:
        if data[node_type].can_infer_num_nodes:
            return int(data[node_type].num_nodes)
        if "y" in data[node_type]:
            return len(data[node_type].y)
    ends = [
        to_array(data[relation].edge_index[side])
        for relation in data.edge_types
        for side, end in enumerate(relation[::2])
        if end == node_type and "edge_index" in data[relation]
    ]
    return int(max((each.max(initial=-1) for each in ends), default=-1)) + 1


def hetero_edges(data: HeteroData, own: str, reading: Reading) -> EdgeRows:
    """The edges that touch the type `own`. Its nodes are numbered first, and then the things, type by type."""
    relations = _relations(data, own, reading)
    timed = {name: data[each][name] for each in relations for name in data[each] if name.endswith("time")}
    note_ignored("attributes", timed, timed.__getitem__, reading)
    first_row = {own: 0}
    things: list[str] = []
    sources, targets = [], []
    for relation in relations:
        source_type, _, target_type = relation
        for node_type in (source_type, target_type):
            if node_type not in first_row:
                first_row[node_type] = count_nodes(data, own) + len(things)
                things += [f"{node_type}:{number}" for number in range(count_nodes(data, node_type))]
        edge_index = to_array(data[relation].edge_index).astype(np.int64)
        for ends, node_type in zip(edge_index, (source_type, target_type), strict=True):
            if ends.max(initial=-1) >= (count := count_nodes(data, node_type)):
                raise InputError(f"The edges {relation} reach {node_type!r} {ends.max():,}, and there are {count:,}.")
        sources.append(edge_index[0] + first_row[source_type])
        targets.append(edge_index[1] + first_row[target_type])
    kinds = np.repeat(np.arange(len(relations)), [len(each) for each in sources])
    return EdgeRows(
        np.concatenate(sources),
        np.concatenate(targets),
        table=edge_value_table("The HeteroData's edges", lambda name: _attribute(data, relations, name), reading),
        things=np.array(things, dtype=object) if things else None,
        kinds=Categories(kinds, tuple(relations.values())),
    )


def _relations(data: HeteroData, own: str, reading: Reading) -> dict[Relation, str]:
    """The relations that touch the type `own`, each with the name that `edge_type` knows it by."""
    touching = [each for each in data.edge_types if own in (each[0], each[2])]
    if apart := [" ".join(each) for each in data.edge_types if each not in touching]:
        reading.note(f"Edges that touch no {own!r} node were left out: {listing(apart)}.")
    kept = [each for each in touching if not _mirrors_another(each, touching)]
    if not kept or any("edge_index" not in data[each] for each in kept):
        raise InputError(
            f"The HeteroData needs an edge_index for each type of edge that touches {own!r}, and has none."
        )
    uses = Counter(name for _, name, _ in kept)
    names = {each: each[1] if uses[each[1]] == 1 else "__".join(each) for each in kept}
    wanted = reading.options.edges.edge_type
    # A relation that is not wanted need not have the weights or the times.
    if wanted and set(wanted) <= set(names.values()):
        return {each: name for each, name in names.items() if name in wanted}
    return names


def _mirrors_another(relation: Relation, relations: list[Relation]) -> bool:
    """`ToUndirected` adds a `rev_` relation for each. A mirror by another name is found later, by its edges."""
    source_type, name, target_type = relation
    return name.startswith("rev_") and (target_type, name.removeprefix("rev_"), source_type) in relations


def _attribute(data: HeteroData, relations: dict[Relation, str], name: str) -> Array:
    if lacking := [kind for each, kind in relations.items() if name not in data[each]]:
        raise InputError(
            f"The HeteroData's edges of type {listing(lacking)} have no attribute {name!r}. Give it to them, or keep "
            "only the others with `edge_type`."
        )
    return np.concatenate([to_vector(data[each][name], name) for each in relations])
