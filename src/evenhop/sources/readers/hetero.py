"""The edges of a PyG `HeteroData`. One type of node is audited, and the nodes of other types are things."""

from collections import Counter
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.sources.edge_columns import role_names
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeRows
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.values import to_array, to_vector
from evenhop.support.errors import InputError, listing, require_choice

Relation = tuple[str, str, str]


def audited_type(data: Any, reading: Reading) -> str:
    reading.honour("node_type")
    if (named := reading.options.edges.node_type) is not None:
        require_choice("node_type", named, data.node_types)
        return named
    labelled = [name for name in data.node_types if "y" in data[name]] or data.node_types
    if len(labelled) != 1:
        raise InputError(f"The HeteroData has the node types {listing(data.node_types)}. Name one with `node_type`.")
    return str(labelled[0])


def hetero_edges(data: Any, own: str, reading: Reading) -> EdgeRows:
    relations = _relations(data, own, reading)
    ends = {each: to_array(data[each].edge_index).astype(np.int64) for each in relations}
    first, things = {own: 0}, list[str]()
    for kind in dict.fromkeys(kind for source, _, target in relations for kind in (source, target) if kind != own):
        first[kind] = int(data[own].num_nodes) + len(things)
        things += [f"{kind}:{number}" for number in range(int(data[kind].num_nodes))]
    sources, targets = (
        np.concatenate([ends[each][side] + first[each[2 * side]] for each in relations]) for side in (0, 1)
    )
    kinds = np.repeat(np.arange(len(relations)), [ends[each].shape[1] for each in relations])
    attributes = [(name, _attribute(data, relations, name)) for name in dict.fromkeys(role_names(reading).values())]
    return EdgeRows(
        sources,
        targets,
        table=MemoryTable("The HeteroData's edges", attributes) if attributes else None,
        things=np.array(things, dtype=object) if things else None,
        kinds=Categories(kinds, tuple(relations.values())),
    )


def _relations(data: Any, own: str, reading: Reading) -> dict[Relation, str]:
    """Those that touch the audited type, each with its name as a kind. `ToUndirected` adds the `rev_` ones."""
    touching = [each for each in data.edge_types if own in (each[0], each[2])]
    if apart := [" ".join(each) for each in data.edge_types if each not in touching]:
        reading.note(f"Edges that touch no {own!r} node were left out: {listing(apart)}.")
    kept = [(a, name, b) for a, name, b in touching if not (name[:4] == "rev_" and (b, name[4:], a) in touching)]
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


def _attribute(data: Any, relations: dict[Relation, str], name: str) -> Array:
    if lacking := [kind for each, kind in relations.items() if name not in data[each]]:
        raise InputError(
            f"The HeteroData's edges of type {listing(lacking)} have no attribute {name!r}. Give it to them, or keep "
            "only the others with `edge_type`."
        )
    return np.concatenate([to_vector(data[each][name], name) for each in relations])
