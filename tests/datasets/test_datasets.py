import gzip

import numpy as np
import pytest

import evenhop
from evenhop.datasets import pokec
from evenhop.datasets.catalog import describe_datasets
from evenhop.studies.jobs import graph_key

# Nodes, edges, features, classes, edge homophily, mean local homophily, isolated nodes, the attribute's share.
STATISTICS = {
    "chameleon": (2277, 31371, 2325, 5, 0.2299, 0.2471, 0, None),
    "squirrel": (5201, 198353, 2089, 5, 0.2221, 0.2172, 0, None),
    "emnlp": (2600, 7969, 8, 2, 0.5863, 0.5120, 1339, None),
    "tolokers-fair": (11758, 519000, 10, 2, 0.5945, 0.6344, 0, ("1", 0.8427)),
    "penn94-fair": (7016, 59845, 5, 5, 0.3861, 0.3925, 0, ("2", 0.4239)),
    "chameleon-filtered": (890, 8854, 2325, 5, 0.2361, 0.2441, 0, None),
    "squirrel-filtered": (2223, 46998, 2089, 5, 0.2072, 0.1905, 0, None),
    "facebook100:Reed98": (318, 2477, 5, 5, 0.3480, 0.3628, 0, ("2", 0.4025)),
    "facebook100:Amherst41": (746, 12207, 5, 5, 0.2661, 0.2708, 0, ("2", 0.5054)),
    "facebook100:Johns Hopkins55": (1666, 31623, 5, 5, 0.3225, 0.3527, 0, ("2", 0.4586)),
    "facebook100:Cornell5": (4704, 83546, 5, 5, 0.5441, 0.5309, 0, ("2", 0.5466)),
    "nba": (403, 10621, 95, 2, 0.5363, None, 3, ("1", 0.2655)),
    "german": (1000, 21742, 27, 2, 0.5870, 0.5969, 0, ("Female", 0.31)),
    "bail": (18876, 311870, 17, 2, 0.7752, 0.8046, 0, ("1", 0.5064)),
    "credit": (30000, 137377, 13, 2, 0.6417, 0.6887, 0, ("1", 0.0895)),
    "cora": (2708, 5278, 1433, 7, 0.8100, 0.8252, 0, None),
}


@pytest.mark.parametrize("name", STATISTICS)
def test_published_statistics(dataset, name):
    nodes, edges, features, classes, homophily, local, isolated, attribute = STATISTICS[name]
    graph = dataset(name)
    width = len(graph.feature_columns) if graph.features is None else graph.features.shape[1]
    assert (graph.nodes, graph.edges, width, len(graph.classes)) == (nodes, edges, features, classes)
    assert (graph.degree() == 0).sum() == isolated
    assert graph.homophily() == pytest.approx(homophily, abs=5e-5)
    assert local is None or np.nanmean(graph.local_homophily()) == pytest.approx(local, abs=5e-5)
    if attribute:
        assert (graph.attributes[graph.sensitive[0]].texts() == attribute[0]).mean() == pytest.approx(
            attribute[1], abs=5e-5
        )


def test_the_listing_agrees_with_the_data(cli):
    listed = {entry["name"]: entry for entry in cli("datasets --json").json["datasets"]}
    for name, (nodes, edges, _, classes, *_) in STATISTICS.items():
        if not name.startswith("facebook100:"):  # The schools share one entry.
            assert (listed[name]["nodes"], listed[name]["edges"], listed[name]["classes"]) == (nodes, edges, classes)
    assert "pokec-fair" in cli("datasets").out


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "features", "classes"),
    [
        ("twitch-fr", 6549, 112666, 3170, 2),
        ("twitch-ptbr", 1912, 31299, 3170, 2),
        ("lastfm-asia", 7624, 27806, 0, 18),
        ("usa-airports", 1190, 13599, 0, 4),
    ],
)
def test_published_sizes(dataset, name, nodes, edges, features, classes):
    graph, listed = dataset(name), next(each for each in describe_datasets() if each["name"] == name)
    width = len(graph.feature_columns) if graph.features is None else graph.features.shape[1]
    assert (graph.nodes, graph.edges, width, len(graph.classes)) == (nodes, edges, features, classes)
    assert (listed["nodes"], listed["edges"], listed["classes"]) == (nodes, edges, classes)
    assert (graph.labels.codes >= 0).all() and not graph.warnings


def test_paper_split(dataset):
    order = np.arange(2277)
    np.random.RandomState(0).shuffle(order)
    assert dataset("chameleon").split[order].tolist() == [0] * 1366 + [1] * 455 + [2] * 456


def test_bail_drops_the_leaking_column_unless_asked(dataset):
    assert "TIME" not in dataset("bail").feature_columns
    assert "TIME" in evenhop.load(dataset("bail"), keep="TIME").feature_columns


@pytest.mark.parametrize("name", ["chameleon", "penn94-fair", "nba", "german"])
def test_an_export_reads_back_as_the_same_graph(dataset, tmp_path, name):
    graph = dataset(name)
    evenhop.export(graph, out=tmp_path)
    again = evenhop.load(tmp_path)
    assert len((tmp_path / "edges.csv").read_text().splitlines()) == graph.edges + 1
    assert again.ids.tolist() == graph.ids.tolist()
    np.testing.assert_array_equal(again.split, graph.split)
    assert (evenhop.to_pyg(again).x == evenhop.to_pyg(graph).x).all()
    assert (again.adjacency != graph.adjacency).nnz == 0
    assert (again.labels.texts() == graph.labels.texts()).all()
    assert again.classes == graph.classes and again.sensitive == graph.sensitive
    for attribute in graph.sensitive:
        assert again.attributes[attribute].texts().tolist() == graph.attributes[attribute].texts().tolist()

    # A study finds its finished runs by this key, so a second export must not change it.
    evenhop.export(again, out=tmp_path / "second")
    assert graph_key(evenhop.load(tmp_path / "second")) == graph_key(again)


def test_pokec_from_files_in_snaps_format(tmp_path):
    def profile(user, gender, job, region="zilinsky kraj, zilina", registered="2010-05-28"):
        head = [
            user,
            1,
            50,
            gender,
            region,
            "2012-05-28 00:00:00.0",
            f"{registered} 00:00:00.0",
            25,
            '"180 cm\r<b>',
            job,
        ]
        return "\t".join(map(str, head + ["null"] * 49)) + "\t\n"

    users = [
        profile(9, 1, "zdravotnictva", "iny kraj"),
        profile(2, 0, "dopravy"),
        profile(3, "null", "dopravy"),
        profile(4, 1, "skolstva"),
        profile(5, 1, "stavebnictva", registered="2008-05-28"),
        profile(7, 0, "dopravy"),
    ]
    (tmp_path / "profiles.gz").write_bytes(gzip.compress("".join(users).encode()))
    (tmp_path / "edges.gz").write_bytes(gzip.compress(b"2\t9\n9\t2\n5\t9\n2\t3\n4\t7\n"))
    graph = pokec.pokec(tmp_path / "profiles.gz", tmp_path / "edges.gz")
    assert graph.ids.tolist() == [2, 5, 9]
    assert graph.labels.texts().tolist() == ["0", "3", "4"]
    assert graph.degree().tolist() == [1, 1, 2]
    assert graph.attributes["gender"].texts().tolist() == ["0", "1", "1"]
    np.testing.assert_allclose(graph.features.toarray()[0], [1, 0.5, 0, 1, 0.5, 0.25, 0, 1], atol=1e-3)
