"""Edges in other shapes than a row for each, and graph files as they are published."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from known import EDGES, GRAPH, NODES, PAIRS, SHUFFLED, loads_rightly, saved

import evenhop

pytestmark = pytest.mark.usefixtures("cli")
MATRIX = GRAPH.adjacency.toarray().astype(int)


def network(label="label"):
    graph = nx.Graph()
    graph.add_nodes_from((row.id, {label: row.label}) for row in NODES.itertuples())
    graph.add_edges_from(PAIRS.tolist())
    return graph


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize(("array", "shape"), [(MATRIX, "adjacency matrix"), (PAIRS.T, "edge_index")])
def test_a_matrix_as_text_is_not_taken_for_an_edge_list(array, shape, header):
    with pytest.raises(evenhop.InputError, match=f"{shape}.*npy"):
        evenhop.load(nodes=NODES, edges=saved(pd.DataFrame(array), header=header))
    np.save("edges.npy", array)
    loads_rightly(edges="edges.npy")


def test_an_adjacency_frame_goes_by_its_labels():
    frame = nx.to_pandas_adjacency(network(), nodelist=list(SHUFFLED.id))
    for each in (frame, frame.sort_index(axis=1)):
        loads_rightly(each, labels=NODES.set_index("id").label)
        loads_rightly(edges=each)


def test_other_collections_of_edges():
    for edges in (network().edges, set(network().edges), tuple(PAIRS.T), PAIRS.T.astype(str)):
        loads_rightly(edges=edges)
    for arrays in ({"edges": PAIRS.T}, {"edge_index": PAIRS}):
        loads_rightly({**arrays, "y": NODES.label})


def test_a_partition_is_not_an_end():
    EDGES.set_axis(["a", "b"], axis=1).assign(day=EDGES.source % 2).to_parquet("edges", partition_cols=["day"])
    loads_rightly(edges="edges")


def test_row_numbers_before_the_ends_are_named():
    edges = saved(EDGES, index=True, header=False)
    with pytest.raises(evenhop.InputError, match="`source_column=2` `target_column=3`"):
        evenhop.load(nodes=NODES, edges=edges)
    loads_rightly(edges=edges, source_column=2, target_column=3)


def test_a_bipartite_konect_file_is_warned_about():
    Path("out.net").write_text("% bip unweighted\n" + EDGES.to_csv(sep=" ", index=False, header=False))
    with pytest.warns(UserWarning, match="one kind of node"):
        loads_rightly(edges="out.net")


def test_matrix_market_from_network_repository():
    banner = f"%MatrixMarket matrix coordinate pattern symmetric\n60 60 {len(PAIRS)}\n"
    Path("net.edges").write_text(banner + (EDGES + 1).to_csv(sep=" ", index=False, header=False))
    loads_rightly(edges="net.edges")


@pytest.mark.parametrize("start", ["graph\n[", "graph [ multigraph 0", "graph [ multigraph 1"])
def test_gml_may_repeat_an_edge(start):
    text = "\n".join(nx.generate_gml(network("value"))).replace("graph [", start).removesuffix("]")
    Path("net.gml").write_text(f'Creator "a graph [1]"\n{text} edge [ source {PAIRS[0, 1]} target {PAIRS[0, 0]} ] ]')
    assert "repeat" in loads_rightly("net.gml", label_column="value").notes[-1]


def test_the_ids_of_a_graph_file_can_be_chosen():
    named = nx.relabel_nodes(network("value"), "n{}".format)
    nx.write_gml(named, "net.gml")
    loads_rightly("net.gml", label_column="value", id_column="id")
    assert evenhop.load("net.gml", label_column="value", id_column="label").ids[0] == "n0"
    nx.set_node_attributes(named, {name: int(name[1:]) for name in named}, "id")
    nx.write_graphml(named, "net.graphml")
    loads_rightly("net.graphml", label_column="value", id_column="id")


def test_graphml_defaults_apply():
    graph = network()
    graph.graph["node_default"] = {"label": "no"}
    for node in NODES.id[NODES.label == "no"]:
        del graph.nodes[node]["label"]
    nx.write_graphml(graph, "net.graphml")
    loads_rightly("net.graphml")
