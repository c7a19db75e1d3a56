"""The loop, settings, model files and mini-batches."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import FILES, figures, learnable, read_rows, tables, write_tables

import evenhop
from evenhop.methods import memory
from evenhop.methods.fitting import Recipe, set_up
from evenhop.methods.sampling import batches

TRAIN = f"train {FILES} --set epochs=20 --out run"


@pytest.fixture(autouse=True)
def files(cli):
    write_tables()


def test_what_train_writes_audits_and_predicts_the_same_again(cli):
    audit = cli(TRAIN, "--method", "even", "--group", "region", "--set", "repair=parity", "--json").json
    assert {file.name for file in Path("run").iterdir()} == {
        "model.json",
        "model.safetensors",
        "predictions.csv",
        "audit.json",
        "report.html",
    }
    assert list(read_rows("run/predictions.csv")[0]) == ["id", "split", "prediction", "score_no", "score_yes"]
    again = cli(f"audit {FILES} --predictions run/predictions.csv --sensitive region --json").json
    assert again["axes"] == audit["axes"]
    cli(f"predict run {FILES} --out again.parquet").refused("CSV")
    assert cli(f"predict run {FILES} --out again.csv --json").json["nodes"] == 120
    assert read_rows("again.csv") == read_rows("run/predictions.csv")


def test_predicting_needs_no_labels_and_finds_columns_by_name(cli):
    assert cli(TRAIN, "--method", "gcn").status == 0
    nodes, *others = tables()
    write_tables(([[row[4], row[3], row[0]] for row in nodes], *others))
    assert cli(f"predict run {FILES} --out again.csv").status == 0
    assert [row["score_no"] for row in read_rows("again.csv")] == [
        row["score_no"] for row in read_rows("run/predictions.csv")
    ]


def test_without_a_split_a_stratified_one_is_drawn():
    graph = replace(learnable(300), split=None)
    model = evenhop.train(graph, "constant")
    for label in range(3):
        assert np.unique(model.predictions["split"][graph.labels.codes == label], return_counts=True)[1].tolist() == [
            20,
            64,
            16,
        ]
    assert figures(evenhop.audit(graph, model.predictions).to_dict()) == figures(model.audit.to_dict())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--method gcm", ["'gcn'", "'even'"]),
        ("--method gcn --set widht=3", ["'width'"]),
        ("--method gcn --set dropout=2", ["0.99"]),
        ("--method gcn --set width=1.5", ["whole number"]),
        ("--method gcn --set width", ["NAME=VALUE"]),
        ("--method degfair --set preset=new", ["'printed'", "'released'"]),
        ("--method degfair --set depth=4", ["--backbone deep-gcn"]),
        ("--method nifty --backbone gat", ["'sage'"]),
        ("--method linkx --batch-size 9", ["--batch-size"]),
        ("--method gcn --device cuda:99", ["--device cpu"]),
        ("--method fairgnn --group age", ["'region'"]),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(cli, arguments, words):
    cli(f"{TRAIN} {arguments}").refused(*words)
    assert not Path("run").exists()


def test_a_loss_that_is_not_finite_stops_the_run(cli):
    ran = cli(TRAIN, "--method", "degfair", "--set", "learning_rate=1e12")
    assert ran.status == 3 and "learning rate" in ran.err and "Traceback" not in ran.err


def test_a_model_file_never_imports_code(cli, monkeypatch):
    Path("own_layers.py").write_text("from torch_geometric.nn import GraphConv as Mine\n")
    assert cli(TRAIN, "--method", "degfair", "--backbone", "own_layers:Mine").status == 0
    monkeypatch.delitem(sys.modules, "own_layers")
    cli(f"predict run {FILES} --out again.csv").refused("--backbone")
    assert "own_layers" not in sys.modules
    assert cli(f"predict run {FILES} --backbone own_layers:Mine --out again.csv").status == 0


def test_a_damaged_or_newer_model_is_refused(cli):
    assert cli(TRAIN, "--method", "gcn").status == 0
    Path("run/model.safetensors").write_bytes(Path("run/model.safetensors").read_bytes()[:-1] + b"x")
    cli(f"predict run {FILES} --out again.csv").refused("damaged")
    Path("run/model.json").write_text(json.dumps({"kind": "model", "format": 99}))
    cli(f"predict run {FILES} --out again.csv").refused("Upgrade")


def test_a_job_that_cannot_fit_says_so_first(cli, monkeypatch):
    monkeypatch.setattr(memory, "bytes_available", lambda device: 1000)
    cli(TRAIN, "--method", "sage").refused("GB", "--batch-size")


@pytest.mark.parametrize("name", ["gcn", "sage", "degfair", "even"])
def test_a_batch_with_all_neighbours_gives_the_whole_graphs_output(name):
    trained, data = set_up(
        learnable(), Recipe.resolve(name, None, {"batch_size": 16}, None), None, 0, torch.device("cpu")
    )
    whole, seen = trained.network.eval()(data), []
    for batch in batches(data, 16, 1000, 2, np.random.default_rng(0)):
        seen += batch.rows[batch.train].tolist()
        torch.testing.assert_close(
            trained.network(batch)[batch.train], whole[batch.rows[batch.train]], atol=1e-4, rtol=1e-4
        )
    assert sorted(seen) == data.train.tolist()


def test_sampled_sums_are_unbiased_and_degrees_are_the_whole_graphs():
    _, data = set_up(learnable(), Recipe.resolve("gcn", None, {}, None), None, 0, torch.device("cpu"))
    total, random = torch.zeros_like(data.x), np.random.default_rng(0)
    for _ in range(400):
        (batch,) = batches(data, 1000, 3, 1, random)
        total[batch.rows[batch.train]] += (batch.structure.mean @ batch.x)[batch.train] / 400
    assert torch.equal(batch.structure.degree, data.structure.degree[batch.rows])
    torch.testing.assert_close(total[data.train], (data.structure.mean @ data.x)[data.train], atol=0.15, rtol=0)


@pytest.mark.parametrize(("given", "wanted"), [(None, "1"), ("0", "0")])
def test_a_studys_worker_asks_for_huge_pages_unless_told_not_to(monkeypatch, given, wanted):
    monkeypatch.delenv("THP_MEM_ALLOC_ENABLE", raising=False)
    if given:
        monkeypatch.setenv("THP_MEM_ALLOC_ENABLE", given)
    worker = "import os, evenhop.studies.jobs; print(os.environ['THP_MEM_ALLOC_ENABLE'])"
    assert subprocess.check_output([sys.executable, "-c", worker], text=True).strip() == wanted
