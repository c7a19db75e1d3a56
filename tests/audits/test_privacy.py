"""What gets stored or forwarded tells nothing about one person, and runs nothing."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import learnable, read_rows, scores_for

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FILES = "--nodes nodes.csv --edges edges.csv"


@pytest.fixture
def people(cli):
    """Each has an address of their own, and one lives alone on an island."""
    graph = learnable(900, classes=2, features=4)
    ids = [f"person-{place}" for place in range(900)]
    nodes = pd.DataFrame(graph.features, columns=list("abcd")).assign(id=ids, label=graph.labels.codes)
    nodes = nodes.assign(split=["train", "val", "test"] * 300, email=[f"{each}@mail.example" for each in ids])
    nodes["region"] = ["hermitage", "north", "island", *(["north", "south"] * 449)[:897]]
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame(np.array(ids)[np.column_stack(graph.edge_list())], columns=["source", "target"]).to_csv(
        "edges.csv", index=False
    )
    score = scores_for(graph, signal=0.6)[:, 1] * np.where(nodes.region == "south", 0.5, 1)
    scores = pd.DataFrame({"id": ids, "score_0": 1 - score.round(1), "score_1": score.round(1)})
    scores.to_csv("scores.csv", index=False)
    return nodes


def stored(folder, *names):
    return "".join(Path(folder, name).read_text() for name in names)


def test_a_rule_stores_no_rare_category_and_no_id(cli, people):
    assert cli(f"repair {FILES} --predictions scores.csv --fix lift --out lifted").status == 0
    assert (
        cli(f"repair {FILES} --predictions scores.csv --fix calibrate --axis region --top-k 41 --out queue").status == 0
    )
    lift = json.loads(stored("lifted", "rule.json"))["steps"][0]
    assert lift["blend"] and lift["fitted"]["features"] == [*"abcd"]
    text = stored("lifted", "rule.json") + stored("queue", "rule.json", "rule.sql")
    assert "north" in text and not any(word in text for word in ("person-", "hermitage", "island"))


def test_a_model_stores_neither_those_nor_labels_and_predicts_as_it_was_audited(cli, people):
    for nodes in (people, people.drop(columns="split")):
        nodes.to_csv("nodes.csv", index=False)
        assert "'email'" in cli(f"train {FILES} --method even --group region --set epochs=5 --out run --force").out
        text = stored("run", "model.json")
        assert not any(word in text for word in ("person-", "hermitage", '"labels"')) and json.loads(text)["lift"]
        nodes.drop(columns="email").to_csv("nodes.csv", index=False)
        assert cli(f"predict run {FILES} --out again.csv --force").status == 0
        first, again = (pd.read_csv(name).score_1 for name in ("run/predictions.csv", "again.csv"))
        assert np.allclose(first, again, atol=1e-6)


@pytest.mark.parametrize(
    "command",
    [
        "audit --predictions {}/scores.csv --fail-below region.worst_accuracy=0.9",
        "audit --predictions {}/scores.csv --measure a",
        "audit --task number --label-column a --prediction-column b",
        "compare --predictions {0}/scores.csv --against {0}/scores.csv",
        "repair --predictions {}/scores.csv --axis region",
        "inspect",
    ],
)
def test_a_page_has_no_group_of_one_and_no_folder(cli, people, command, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    ran = cli(
        f"{command.format(tmp_path)} --nodes {tmp_path}/nodes.csv --edges ../edges.csv --sensitive region --out out"
    )
    page = stored("out", "report.html")
    assert ran.status < 2 and "south" in page and "island" not in page + ran.out
    assert tmp_path.name not in page and "../edges" not in page


def test_a_suggested_command_runs_and_names_no_folder_above_the_working_one(cli, people, tmp_path):
    files = FILES.replace(" n", f" {tmp_path}/n").replace(" e", f" {tmp_path}/e")
    found = cli(f"audit {files} --predictions {tmp_path}/scores.csv --sensitive region --json").json
    command = next(step["command"] for each in found["findings"] for step in each["next"] if step["command"])
    assert tmp_path.name not in json.dumps(found) and cli("", *shlex.split(command)[1:]).status == 0


@pytest.mark.parametrize("engine", ["memory", "duckdb"])
def test_a_formula_is_text_in_every_csv_and_reads_back_as_it_was(cli, engine):
    ids = ['=HYPERLINK("http://a.example")', "+SUM(1)", "@x|y", "'=1", "-5", "+49 30", "@anna", "'quoted"]
    guarded = ["'" + each for each in ids[:4]] + ids[4:]
    nodes = pd.DataFrame({"id": ids, "label": ["=A1", "b"] * 4, "=C3": ["=B2", "c"] * 4})
    graph = {"nodes": nodes, "edges": pd.DataFrame({"source": ids[1:], "target": ids[:-1]}), "sensitive": "=C3"}
    for name in ("audited.csv", "audited.parquet"):
        evenhop.audit(
            **graph, predictions=nodes[["id"]].assign(prediction=nodes.label), export_nodes=name, engine=engine
        )
    assert {row["id"] for row in read_rows("audited.csv")} == set(guarded) and read_rows("audited.csv")[0]["label"] in (
        "'=A1",
        "b",
    )
    assert set(pd.read_parquet("audited.parquet").id) == set(ids)
    assert evenhop.audit(**graph, predictions="audited.csv", engine=engine).accuracy == 1
    evenhop.export(**graph, out="graph")
    again = evenhop.load("graph")
    assert Path("graph/nodes.csv").read_text().startswith("id,label,'=C3") and again.ids.tolist() == ids
    assert again.attributes["=C3"].names == ("=B2", "c")
