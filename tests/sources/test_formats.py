"""Graphs as other tools store them."""

from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from samples import FILES, write_rows
from scipy import io, sparse
from torch_geometric.data import Data
from torch_geometric.transforms import ToSparseTensor
from toy import ACCURACY, EDGES, FROM_ZERO, IDS, LABELS, PREDICTED, assert_is, assert_is_from_zero, load

import evenhop

pytestmark = pytest.mark.usefixtures("toy")
NODES = pd.DataFrame({"id": IDS, "label": LABELS})
LINKS = pd.DataFrame(EDGES, columns=["source", "target"])
PARTS = [0] * 10 + [1] * 10 + [2] * 10


@pytest.mark.parametrize("form", ["parquet", "csv", "csv without headers", "csv with one header"])
def test_a_folder_of_parts_and_a_pattern(form):
    Path("parts").mkdir()
    for name in ("_SUCCESS", ".part-0.crc"):
        Path("parts", name).write_text("bookkeeping")
    for number in range(12):
        part, path = LINKS[number::12], f"parts/part-{number}"
        if form == "parquet":
            part[["target", "source"] if number % 2 else ["source", "target"]].to_parquet(path)
        else:
            part.to_csv(path, index=False, header=form == "csv" or (form == "csv with one header" and number == 0))
    for edges in ("parts", "parts/part-*"):
        graph = load(edges=edges)
        assert_is(graph)
        assert graph.degree(direction="out").tolist() == LINKS["source"].value_counts().sort_index().tolist()


def test_parts_are_in_counting_order_and_their_folders_are_columns():
    for row, label in enumerate(LABELS):
        folder = Path("nodes.parquet", f"batch={row}", "region=" + ("a%2Fb" if row else "__HIVE_DEFAULT_PARTITION__"))
        folder.mkdir(parents=True)
        pd.DataFrame({"label": [label]}).to_parquet(folder / "part-0.parquet")
    Path("nodes.csv").unlink()
    write_rows("edges.csv", FROM_ZERO)
    graph = evenhop.load(".", id_column="none")
    assert_is_from_zero(graph)
    assert graph.attributes["region"].texts().tolist() == [None] + ["a/b"] * 29


@pytest.mark.parametrize(
    ("extra", "words"), [("other.parquet", "same columns"), ("notes.txt", "pattern"), ("_delta_log", "deleted rows")]
)
def test_a_folder_that_is_not_one_table_is_refused(cli, extra, words):
    Path("parts").mkdir()
    LINKS.to_parquet("parts/part-0.parquet")
    NODES.to_parquet(Path("parts", extra)) if "parquet" in extra else Path("parts", extra).write_text("a,b\n")
    cli("inspect --nodes nodes.csv --edges parts").refused(words)


@pytest.mark.parametrize("index", [pd.RangeIndex(1, 31, name="user"), pd.Index([str(i) for i in IDS], name="user")])
def test_a_named_index_is_the_ids(index):
    nodes = pd.DataFrame({"label": LABELS, "x": 0.5}, index)
    predictions = pd.DataFrame({"prediction": PREDICTED}, index)[::-1]
    nodes.to_parquet("nodes.parquet")
    predictions.to_parquet("predictions.parquet")
    for given, predicted in ((nodes, predictions), ("nodes.parquet", "predictions.parquet")):
        graph = load(nodes=given)
        assert_is(graph)
        assert graph.feature_columns == ("x",) and evenhop.audit(graph, predicted).accuracy == ACCURACY


def test_a_stored_index_is_never_a_feature():
    shuffled = NODES.assign(x=0.5).sort_values("label")
    shuffled.to_parquet("unnamed.parquet")
    shuffled.rename_axis("row").to_parquet("named.parquet")
    shuffled.to_csv("once.csv")
    pd.read_csv("once.csv").to_csv("twice.csv", index=False)
    for name in ("unnamed.parquet", "named.parquet", "once.csv", "twice.csv"):
        assert load(nodes=name).feature_columns == ("x",)
    shuffled[["label"]].to_parquet("bare.parquet")
    with pytest.warns(UserWarning, match="id_column='__index_level_0__'"):
        load(nodes="bare.parquet", edges=FROM_ZERO)
    assert_is_from_zero(load(nodes="bare.parquet", edges=FROM_ZERO, id_column="__index_level_0__"))


def spark_vector(values):
    return {"type": 0, "size": 2, "indices": np.flatnonzero(values).tolist(), "values": [1.0]}


@pytest.mark.parametrize("as_vector", [list, spark_vector])
@pytest.mark.parametrize("form", ["frame", "parquet", "polars"])
def test_a_column_of_vectors_is_ignored_unless_named(form, as_vector):
    scores = np.eye(2)[PREDICTED]
    nodes = NODES.assign(x=1.5, probability=[as_vector(row) for row in scores])
    nodes.to_parquet("nodes.parquet")
    given = {"frame": nodes, "parquet": "nodes.parquet", "polars": pl.scan_parquet("nodes.parquet")}[form]
    assert list(load(nodes=given).attributes) == ["x"]
    assert load(nodes=given, features="probability").features.tolist() == scores.tolist()
    assert load(nodes=given, features=["x", "probability"]).attributes["probability[1]"].tolist() == PREDICTED
    assert evenhop.audit(nodes=given, edges=LINKS, score_column="probability").accuracy == ACCURACY
    flipped = evenhop.audit(nodes=given, edges=LINKS, score_column="probability", classes=[1, 0])
    assert flipped.accuracy == pytest.approx(1 - ACCURACY)


def test_a_workbook_gives_its_first_sheet(cli):
    book = openpyxl.Workbook()
    for row in [[], ["Customers"], [], ["id", "label", "vip"], *([*row, True] for row in NODES.to_numpy().tolist())]:
        book.active.append(row)
    book.create_sheet("older").append(["id"])
    book.save("nodes.xlsx")
    graph = load(nodes="nodes.xlsx")
    assert_is(graph)
    assert all(word in " ".join(graph.notes) for word in ("'older'", "as a title: line 2"))
    Path("nodes.xlsx").write_text("id,label\n")
    cli("inspect --nodes nodes.xlsx --edges edges.csv").refused("workbook")


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market(cli, symmetry):
    matrix = sparse.coo_array((np.ones(len(EDGES)), FROM_ZERO.T), shape=(30, 30))
    io.mmwrite("toy.mtx", matrix if symmetry == "general" else matrix + matrix.T, symmetry=symmetry)
    graph = load(edges="toy.mtx")
    assert_is(graph)
    assert not graph.notes
    assert_is(evenhop.load("toy.mtx", labels=LABELS))
    assert_is_from_zero(load(nodes={"id": range(30), "label": LABELS}, edges="toy.mtx"))
    with pytest.warns(UserWarning, match="another order"):
        assert_is(load(nodes=NODES[::-1], edges="toy.mtx"))
    Path("toy.mtx").write_text(Path("toy.mtx").read_text()[:-30])
    cli("inspect --nodes nodes.csv --edges toy.mtx").refused("Matrix Market")


def networkx_toy(label):
    graph = nx.Graph()
    graph.add_nodes_from((node, {label: value}) for node, value in zip(IDS, LABELS, strict=True))
    graph.add_edges_from(EDGES, weight=2)
    return graph


@pytest.mark.parametrize(("write", "name"), [(nx.write_gml, "g.gml"), (nx.write_graphml, "g.graphml.gz")])
def test_graph_files(cli, write, name):
    write(networkx_toy("party"), name)
    graph = evenhop.load(name, label_column="party")
    assert_is(graph)
    assert graph.feature_columns == () and any("'weight'" in note for note in graph.notes)
    assert_is(load(edges=name))
    Path(name).write_text("graph [ node")
    cli(f"inspect {name}").refused(name)


def test_gml_whose_labels_are_classes():
    nodes = "".join(f'node [ id {node} label "{label}" ]\n' for node, label in zip(IDS, LABELS, strict=True))
    Path("g.gml").write_text(f"graph [ {nodes} {' '.join(f'edge [ source {u} target {v} ]' for u, v in EDGES)} ]")
    assert_is(evenhop.load("g.gml"))


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        lambda columns: pa.table(columns).to_reader(),
        pl.DataFrame,
        pl.LazyFrame,
        lambda columns: duckdb.connect().from_arrow(pa.table(columns)),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: pd.DataFrame({name: pd.array(values) for name, values in columns.items()}),
        lambda columns: {name: [pd.NA if v is None else v for v in values] for name, values in columns.items()},
    ],
    ids=["arrow", "arrow stream", "polars", "lazy", "duckdb", "arrow types", "nullable", "lists with NA"],
)
def test_frames_with_missing_values(convert):
    ids, labels = [2**62 + node for node in IDS], [None, *LABELS[1:]]
    edges = [(2**62 + u, 2**62 + v) for u, v in EDGES]
    nodes = {"id": ids, "label": labels, "x": [None] + [0.5] * 29, "g": ["a"] * 29 + [None]}
    links = dict(zip(["source", "target"], map(list, zip(*edges, strict=True)), strict=True))
    graph = evenhop.load(nodes=convert(nodes), edges=convert(links))
    assert_is(graph, ids, labels, edges)
    assert np.isnan(graph.attributes["x"]).tolist() == [True] + [False] * 29
    assert graph.attributes["g"].texts().tolist() == nodes["g"]
    assert evenhop.audit(graph, convert({"id": ids[::-1], "prediction": PREDICTED[::-1]})).accuracy == 23 / 29


def test_codes_that_a_frame_marks_as_categories_stay_categories():
    frame = NODES.assign(zone=pd.Categorical(IDS))
    for nodes in (frame, pa.Table.from_pandas(frame)):
        assert len(load(nodes=nodes).attributes["zone"].names) == 30


@pytest.mark.parametrize(
    "split",
    [
        {"train": np.arange(10), "valid": torch.arange(10, 20), "test": list(range(20, 30))},
        {"train_mask": np.arange(30) < 10, "val": np.arange(30) // 10 == 1, "test": (np.arange(30) >= 20).astype(int)},
        {"train": range(1, 11), "val": range(11, 21), "test": set(range(21, 31))},
        {
            part: pd.Series(np.equal(PARTS, code), NODES["id"])[::-1]
            for code, part in enumerate(["train", "val", "test"])
        },
    ],
    ids=["row numbers", "masks", "ids", "masks by id"],
)
def test_a_split_as_a_dictionary(split):
    assert load(split=split).split.tolist() == PARTS


def test_numbers_that_could_be_rows_or_ids_are_refused():
    with pytest.raises(evenhop.InputError, match="row numbers or ids"):
        load(split={"train": [1, 2, 3], "test": [4, 5]})


def test_a_split_as_an_archive_of_masks(cli):
    masks = np.stack([np.roll(PARTS, 1), PARTS])
    np.savez("split.npz", train_mask=masks == 0, valid_mask=masks == 1, test_mask=masks == 2)
    assert load(split="split.npz", split_index=1).split.tolist() == PARTS
    np.savez("split.npz", fold=masks)
    cli(f"inspect {FILES} --split-file split.npz").refused("masks", "'fold'")


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
def test_pyg_with_adj_t_valid_mask_and_one_hot_labels(layout):
    data = Data(edge_index=torch.tensor(FROM_ZERO.T), y=torch.eye(2)[LABELS], num_nodes=30)
    data.train_mask, data.valid_mask, data.test_mask = (torch.tensor(PARTS) == part for part in range(3))
    graph = evenhop.load(ToSparseTensor(layout=layout)(data))
    assert_is_from_zero(graph)
    assert graph.split.tolist() == PARTS and not graph.attributes
    assert graph.degree(direction="out").tolist() == np.bincount(FROM_ZERO[:, 0]).tolist()


def test_weights_are_noted_wherever_they_are_dropped():
    weights, y = np.full(len(EDGES), 2.0), torch.tensor(LABELS)
    np.savez("g.npz", edges=FROM_ZERO, labels=LABELS, edge_weight=weights)
    data = Data(edge_index=torch.tensor(FROM_ZERO.T), y=y, edge_weight=torch.tensor(weights), num_nodes=30)
    for given in (data, networkx_toy("label"), "g.npz", sparse.coo_array((weights, FROM_ZERO.T), shape=(30, 30))):
        assert any("unweighted" in note for note in evenhop.load(given).notes)


def test_the_pair_that_ogb_gives():
    graph = {"edge_index": FROM_ZERO.T, "edge_feat": None, "node_feat": np.ones((30, 4)), "num_nodes": 30}
    loaded = evenhop.load((graph, np.array(LABELS)[:, None]))
    assert_is_from_zero(loaded)
    assert loaded.features.shape == (30, 4)


def test_one_hot_labels():
    one_hot = np.eye(2)[LABELS]
    assert_is_from_zero(evenhop.load(FROM_ZERO, labels=one_hot))
    names = np.array(["z", "a"])[LABELS].tolist()
    assert evenhop.load(FROM_ZERO, labels=one_hot, classes=["z", "a"]).labels.texts().tolist() == names
    assert evenhop.load(FROM_ZERO, labels=pd.get_dummies(names)).labels.texts().tolist() == names
    one_hot[0] = 0
    assert evenhop.load(FROM_ZERO, labels=one_hot).labels.texts()[0] is None
    with pytest.raises(evenhop.InputError, match="argmax"):
        evenhop.load(FROM_ZERO, labels=np.ones((30, 2)))


def test_features_as_dummies_and_nullable_numbers():
    frame = pd.get_dummies(pd.DataFrame({"x": pd.array([None, *IDS[1:]], "Float64"), "g": ["a", "b"] * 15}))
    expected = [[node if node > 1 else np.nan, node % 2, 1 - node % 2] for node in IDS]
    np.testing.assert_array_equal(load(features=frame).features, expected)
    with pytest.raises(evenhop.InputError, match="'g'"):
        load(features=pd.DataFrame({"g": ["a", "b"] * 15}))
