"""Numbers, label sets, rankings and edge views on real data, against answers that were computed apart."""

import numpy as np
import pandas as pd
import pytest

import evenhop


def tails(audit, measure):
    return [group["measures"][measure]["value"] for group in audit["axes"]["degree"]["groups"]]


def sizes(audit, axis="degree"):
    return [group["nodes"] for group in audit["axes"][axis]["groups"]]


def printed(values):
    return pytest.approx(values, abs=5e-6)


def test_crocodile_predicted_by_the_mean_of_its_neighbours(dataset):
    graph = dataset("crocodile")
    audit = evenhop.audit(graph, graph.adjacency @ graph.target / graph.degree()).to_dict()
    assert (audit["graph"]["edges"], audit["axes"]["degree"]["cuts"], sizes(audit)) == (170_773, [5, 30], [2827, 1880])
    assert [audit["overall"]["mae"]["value"], *tails(audit, "mae")] == printed([1.89995, 1.94949, 1.17106])
    assert tails(audit, "bias") == printed([1.44197, -0.05010])


def test_blogcatalog_predicted_by_a_quarter_of_its_neighbours(dataset):
    graph = dataset("blogcatalog")
    shares = graph.adjacency @ graph.target.members.astype(float) / graph.degree()[:, None]
    audit = evenhop.audit(graph, shares, threshold=0.25).to_dict()
    assert (audit["graph"]["edges"], sizes(audit)) == (333_983, [2088, 2063])
    assert [audit["overall"]["f1"]["value"], *tails(audit, "f1")] == printed([0.24679, 0.26674, 0.16774])


@pytest.mark.parametrize("source", ["files", "catalogue"])
def test_movielens_has_two_sides(data_file, source):
    files = {"nodes": data_file("movielens/ml-100k.user"), "edges": data_file("movielens/ml-100k.inter")}
    roles = {"id_column": 1, "label_column": 3, "source_column": "user_id:token", "target_column": "item_id:token"}
    graph = evenhop.load(**files, **roles, bipartite=True) if source == "files" else evenhop.load("movielens")
    assert np.mean(graph.local_homophily()) == printed(0.60654)
    audit = evenhop.audit(graph, graph.labels.texts()).to_dict()
    assert (audit["graph"]["nodes"], audit["graph"]["things"]) == (943, 1682)
    assert (sizes(audit), sizes(audit, "homophily")) == ([199, 189], [0, 273, 0, 670, 0])
    assert audit["uninformative"]["homophily"] == "label_determines_it"


def test_movielens_recommended_by_popularity(data_file):
    names = ["user", "item", "rating", "time"]
    ratings = pd.read_csv(data_file("movielens/ml-100k.inter"), sep="\t", header=0, names=names)
    held_out = ratings.sort_values(["time", "item"]).groupby("user").tail(5)
    training = ratings.drop(held_out.index)
    popular = training.groupby("item").size().sort_values(ascending=False, kind="stable").index
    lists = [
        (user, item, rank)
        for user, had in training.groupby("user").item
        for rank, item in enumerate(popular[~popular.isin(had)][:10], 1)
    ]
    audit = evenhop.audit(
        nodes={"id": ratings.user.unique()},
        edges=training[["user", "item"]],
        predictions=pd.DataFrame(lists, columns=["id", "item", "rank"]),
        truth=held_out[["user", "item"]],
        task="ranking",
        bipartite=True,
    ).to_dict()
    for measure, expected in {
        "recall_at_k": [0.06681, 0.07739, 0.05608],
        "ndcg_at_k": [0.05477, 0.06430, 0.04483],
    }.items():
        assert [audit["overall"][measure]["value"], *tails(audit, measure)] == printed(expected)
    assert audit["ranking"] == {"k": 10, "items": 1682, "shown": 92}


@pytest.mark.parametrize("source", ["files", "catalogue"])
@pytest.mark.parametrize(
    ("as_of", "edges", "of_node_35"), [(None, 21_492, [795, 1890, 1016]), ("2013-01-01", 10_152, [399, 877, 448])]
)
def test_bitcoin_otc_has_weights_and_times(data_file, source, as_of, edges, of_node_35):
    path = data_file("bitcoin_otc/soc-sign-bitcoinotc.csv")
    nodes = {"id": np.unique(pd.read_csv(path, header=None)[[0, 1]])}
    files = {"nodes": nodes, "edges": path, "label_column": "none", "weight_column": 3, "time_column": 4}
    graph = evenhop.load(**files, as_of=as_of) if source == "files" else evenhop.load("bitcoin-otc", as_of=as_of)
    row = graph.ids.tolist().index(35)
    assert (graph.nodes, graph.edges) == (5881, edges)
    assert [graph.degree()[row], graph.strength()[row], graph.strength("in")[row]] == of_node_35
