"""Every option is honoured by every source, or warned about by name."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from samples import FILES, without_provenance, write_rows
from torch_geometric.data import Data
from toy import FROM_ZERO, LABELS

import evenhop
from evenhop.support.options.commands import LOAD

OTHER = [node % 3 for node in range(30)]
COLUMNS = {"other": OTHER, "key": list(range(100, 130)), "fold": ["train", "test"] * 15}


def networkx_graph():
    graph = nx.Graph()
    graph.add_nodes_from(enumerate(pd.DataFrame({"label": LABELS, **COLUMNS}).to_dict("records")))
    graph.add_edges_from(FROM_ZERO.tolist())
    return graph


def folder():
    evenhop.export(networkx_graph(), out="folder")
    return "folder"


def archive():
    np.savez("graph.npz", edges=FROM_ZERO, labels=LABELS, **COLUMNS)
    return "graph.npz"


WITH_COLUMNS = {
    "Graph": lambda: evenhop.load(networkx_graph()),
    "NetworkX": networkx_graph,
    "PyG": lambda: Data(edge_index=torch.tensor(FROM_ZERO.T), y=torch.tensor(LABELS), num_nodes=30, **COLUMNS),
    "archive": archive,
    "dictionary": lambda: {"edge_index": FROM_ZERO.T, "y": LABELS, **COLUMNS},
    "folder": folder,
}
SOURCES = WITH_COLUMNS | {"edges": lambda: FROM_ZERO, "frame": lambda: pd.DataFrame(FROM_ZERO)}


@pytest.mark.parametrize("source", WITH_COLUMNS)
def test_every_source_honours_the_roles(cli, source):
    given = WITH_COLUMNS[source]()
    relabelled = evenhop.load(given, label_column="other", split_column="fold")
    assert relabelled.labels.codes.tolist() == OTHER and relabelled.split.tolist() == [0, 2] * 15
    assert not {"other", "fold", "label", "y"} & {*relabelled.attributes, *relabelled.feature_columns}
    assert evenhop.load(given, label_column="none").classes == ()
    audited = evenhop.load(given, sensitive="other", categorical="other", features=["key"])
    assert audited.attributes["other"].names == ("0", "1", "2") and audited.feature_columns == ("key",)
    assert evenhop.audit(given, prediction_column="other").accuracy == np.mean(np.equal(OTHER, LABELS))
    if source != "folder":
        assert evenhop.load(given, id_column="key").local_homophily().tolist() == audited.local_homophily().tolist()
        assert evenhop.audit(given, dict(zip(COLUMNS["key"], LABELS, strict=True)), id_column="key").accuracy == 1


NOT_APPLICABLE = {name: "nope" for name in LOAD.options if name.endswith("_column")} | {
    "split_index": 1,
    "classes": ["a", "b"],
    "delimiter": "@",
    "no_header": True,
    "skip_rows": 1,
    "drop": "nope",
    "keep": "nope",
    "categorical": "nope",
    "sensitive": "nope",
    "features": "nope",
}


@pytest.mark.parametrize("source", SOURCES)
def test_an_option_that_cannot_apply_is_named(cli, source):
    given = SOURCES[source]()
    for keyword, value in NOT_APPLICABLE.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                graph = evenhop.load(given, **{keyword: value})
            except evenhop.InputError as error:
                assert "nope" in str(error), keyword
                continue
        (warning,) = caught
        assert f"`{keyword}" in str(warning.message) and warning.filename == __file__
        (stored,) = graph.warnings
        assert stored.startswith(f"--{keyword.replace('_', '-')}")


def test_the_command_line_shows_the_warning(cli):
    ran = cli(f"export {archive()} --label-column nope --encoding cp1252 --out out")
    assert ran.status == 0 and "warning: --label-column" in ran.err and "warning: --encoding" in ran.err


def test_a_dataset_honours_the_roles(dataset):
    german = dataset("german")
    assert evenhop.load("german", label_column="Gender").classes == german.attributes["Gender"].names


def test_several_values_after_one_flag(cli):
    folder()
    expected = without_provenance(cli("inspect folder --sensitive other --sensitive fold --json").json)
    for line in ("folder --sensitive other fold", "--sensitive other fold --tails 0.2 folder"):
        assert without_provenance(cli(f"inspect {line} --json").json) == expected
    cli("inspect --sensitive other folder").refused("Name a GRAPH", "Put it before the flags")


def test_dropping_a_role_asks_for_nothing_and_keeping_one_is_refused(cli, toy):
    assert cli(f"train {FILES} --method constant --drop id label --out run").status == 0
    cli(f"train {FILES} --method constant --keep id --out other").refused("'id'", "holds ids")


def test_an_unlabelled_table_keeps_a_feature_that_is_named_like_a_score(cli, toy):
    write_rows("nodes.csv", [["id", "label", "score_credit"], *([i + 1, y, i] for i, y in enumerate(LABELS))])
    model = evenhop.train(".", "mlp", settings={"epochs": 2})
    assert len(evenhop.predict(model, ".", label_column="none")) == 30


@pytest.mark.parametrize(
    "options", [{"skip_rows": -1}, {"split_index": "0"}, {"delimiter": 1}, {"encoding": "hex"}, {"id_column": ["a"]}]
)
def test_a_reading_option_of_the_wrong_kind(options):
    with pytest.raises(evenhop.InputError, match=next(iter(options))):
        evenhop.load(FROM_ZERO, **options)
