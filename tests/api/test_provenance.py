"""What a result records of its making. Digests are held to `sha256sum`."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import AUDIT, FILES, learnable, scores_for, without_provenance, write_tables
from scipy import sparse

import evenhop
from evenhop.api import provenance
from evenhop.sources.digests import content_digest
from evenhop.support.files import without_folders
from evenhop.support.options import commands

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = f"{AUDIT} --no-trials"
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def files(cli):
    write_tables()


def printed(command, folder="."):
    if not shutil.which("sha256sum"):
        pytest.skip("They need sha256sum.")
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout[:64]


def of_file(path, is_table=True):
    rows = len(Path(path).read_text().splitlines()) - 1 if is_table else None
    return Path(path).name, rows, printed(f"sha256sum {path}")


def inputs(result):
    document = result if isinstance(result, dict) else result.to_dict()
    return {
        each["role"]: (each["name"], each["rows"], each["sha256"] or each["checksum"])
        for each in document["provenance"]["inputs"]
    }


def audit(**given):
    tables = {name: f"{name}.csv" for name in ("nodes", "edges", "predictions")}
    return evenhop.audit(**tables | given, no_trials=True)


@pytest.mark.parametrize("engine", ["memory", "duckdb"])
def test_every_file_has_its_name_rows_and_digest_and_no_path(cli, tmp_path, engine):
    pd.read_csv("nodes.csv")[["id", "split"]].to_csv("split.csv", index=False)
    Path("flags.toml").write_text(f'sensitive = "region"\nsplit-file = "{tmp_path}/split.csv"')
    private = ["--config", tmp_path / "flags.toml", "--out", tmp_path / "out", "--export-nodes", tmp_path / "all.csv"]
    document = cli(QUICK, "--engine", engine, "--model-name", "gbm v2", *private).json
    tables = {name: of_file(f"{name}.csv") for name in ("nodes", "edges", "split", "predictions")}
    assert inputs(document) == tables | {"config": of_file("flags.toml", is_table=False)}
    made = document["provenance"]
    assert made["settings"] == {"no_trials": True, "sensitive": ["region"], "min_count": 3, "engine": engine}
    assert (made["model_name"], made["version"]) == ("gbm v2", evenhop.__version__)
    assert tmp_path.name not in json.dumps(made)


def test_only_the_time_depends_on_the_clock(cli, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86461")
    then = cli(QUICK).json
    assert then["provenance"].pop("created") == "1970-01-02T00:01:01Z"
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    before, now = datetime.now(UTC).replace(microsecond=0), cli(QUICK).json
    assert before <= datetime.fromisoformat(now["provenance"].pop("created")) <= datetime.now(UTC)
    assert now == then
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "noon")
    cli(QUICK).refused("SOURCE_DATE_EPOCH")


@pytest.mark.parametrize("given", ["parts", "parts/*/*.csv"])
def test_parts_have_the_digest_that_the_manual_says_how_to_check(given):
    edges = pd.read_csv("edges.csv")
    for day in (9, 10):
        Path(f"parts/day={day}").mkdir(parents=True)
        edges[day % 2 :: 2].to_csv(f"parts/day={day}/part.csv", index=False)
    Path("parts/_SUCCESS").write_text("done")
    (command,) = re.findall(r"^find .*", (Path(__file__).parents[2] / "docs/outputs.md").read_text(), re.MULTILINE)
    assert inputs(audit(edges=given))["edges"] == (Path(given).name, len(edges), printed(command, "parts"))


def test_a_graph_folder_lists_the_files_that_it_gives():
    evenhop.export(learnable(60), out="graph")
    expected = {name: of_file(f"graph/{name}.csv") for name in ("nodes", "edges")}
    expected |= {"features": of_file("graph/features.npz", False), "graph": of_file("graph/graph.json", False)}
    assert inputs(evenhop.inspect("graph")) == expected
    pd.read_csv("graph/edges.csv")[:50].to_csv("few.csv", index=False)
    assert inputs(evenhop.inspect("graph", edges="few.csv")) == expected | {"edges": of_file("few.csv")}


def test_a_dataset_lists_its_files(data_file):
    paths = [data_file(name) for name in ("nba/nba.csv", "nba/nba_relationship.txt")]
    listed = evenhop.inspect("nba").to_dict()["provenance"]["inputs"]
    assert [(each["name"], None, each["sha256"]) for each in listed] == [of_file(path, False) for path in paths]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="They need named pipes.")
def test_a_pipe_is_read_once(cli):
    Path("flags.toml").write_text('sensitive = "region"')
    for pipe, file in {"scores": "predictions.csv", "flags": "flags.toml"}.items():
        os.mkfifo(pipe)
        threading.Thread(target=Path(pipe).write_bytes, args=[Path(file).read_bytes()], daemon=True).start()
    found = inputs(cli(f"audit {FILES} --predictions scores --config flags --no-trials --json").json)
    assert found["predictions"] == ("scores", *of_file("predictions.csv")[1:])
    assert found["config"] == ("flags", *of_file("flags.toml", False)[1:])


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("s3a://key:sec/ret@bucket/team/edges.parquet/", "edges.parquet"),
        ("abfss://lake@host/edges?sig=a/b#c", "edges"),
        ("s3a://key:secret@bucket", ""),
    ],
)
def test_a_url_gives_only_its_last_name(url, name):
    assert without_folders(url) == name


def test_values_for_each_node_are_inputs_and_never_settings():
    graph = learnable(60, classes=2)
    secrets = [f"secret {node % 2}" for node in range(60)]
    given = {"sensitive": secrets, "control": {"ward": secrets}, "measure": {"wait": np.arange(60)}}
    result = evenhop.audit(graph, scores_for(graph), **given, metrics={"none": lambda *_: 0}, no_trials=True)
    assert result.to_dict()["provenance"]["settings"] == {"no_trials": True, "metrics": ["none"]}
    assert {role: facts[:2] for role, facts in inputs(result).items()} == {
        "graph": ("Graph", 60),
        "predictions": ("ndarray", 60),
        "sensitive": ("list", 60),
        "control": ("dict", None),
        "measure": ("dict", None),
    }
    ends = np.array(graph.edge_list())
    assert inputs(evenhop.inspect(nodes={"label": graph.labels.codes}, edges=ends))["edges"][1] == graph.edges


def test_an_option_that_may_hold_a_path_or_values_is_known_to_the_record():
    recording = (commands.AUDIT, commands.COMPARE, commands.REPAIR, commands.INSPECT, commands.SAMPLE, commands.MONITOR)
    unchecked = {
        name
        for command in recording
        for name, option in command.options.items()
        if option.check.__qualname__.startswith("unchecked")
    }
    assert unchecked - {*provenance.INPUTS, *provenance.NAMES_OR_VALUES, *provenance.LEFT_OUT} == {"metrics"}


def network(value, kind=nx.Graph):
    graph = kind([("a", "b", {"weight": np.float32(value), "tags": {"x", "y", "z"}}), ("b", "c")])
    graph.add_node("c", owner=object())
    return graph


IN_MEMORY = {
    "array": lambda value: np.array([[0, 1], [value, 2]]).T,
    "texts": lambda value: np.array(["a", None, str(value)], object),
    "masked": lambda value: np.ma.array([1, 2, 3], mask=[False, value == 1, True]),
    "series by id": lambda value: pd.Series([5, 6], index=[0, value]),
    "long ids": lambda value: {2**70 + value: "a"},
    "sets of labels": lambda value: [{"a", "b", "c", "d"}, {str(value)}],
    "column name": lambda value: pd.DataFrame({f"c{value}": [1]}),
    "pandas": lambda value: pd.DataFrame({"id": ["a", "b"], "at": pd.to_datetime([0, value], utc=True)}),
    "polars": lambda value: pl.DataFrame({"scores": [[0.5, float(value)]]}).lazy(),
    "arrow": lambda value: pa.table({"id": [2**60 + value, None]}),
    "sparse": lambda value: sparse.coo_array(([1], ([0], [value])), shape=(3, 3)),
    "networkx": network,
    "multigraph": lambda value: network(value, nx.MultiDiGraph),
    "graph": lambda value: evenhop.load(nodes={"label": [0, 1, 1]}, edges=[(0, value), (1, 2), (2, 1)]),
}


def test_a_digest_follows_the_values_and_is_the_same_in_another_process():
    digests = [[content_digest(make(value)) for value in (1, 2)] for make in IN_MEMORY.values()]
    assert len({each for pair in digests for each in pair} - {None}) == 2 * len(IN_MEMORY)
    code = "import test_provenance as t; print(*(t.content_digest(make(1)) for make in t.IN_MEMORY.values()))"
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": path}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert ran.stdout.split() == [first for first, _ in digests]


def test_a_stream_of_batches_is_recorded_as_it_was_read():
    table = pa.Table.from_pandas(pd.read_csv("edges.csv"))
    whole, streamed = (inputs(audit(edges=each))["edges"] for each in (table, table.to_reader()))
    assert streamed == ("RecordBatchReader", len(table), whole[2])


def test_a_relation_has_a_checksum_that_is_free_of_order_and_counts_repeats():
    edges = pd.read_csv("edges.csv")

    def recorded(*frames):
        relation = duckdb.from_df(pd.concat(frames))
        *_, record = evenhop.inspect(nodes="nodes.csv", edges=relation).to_dict()["provenance"]["inputs"]
        assert (record["rows"], record["sha256"]) == (sum(map(len, frames)), None)
        return record["checksum"]

    assert recorded(edges) == recorded(edges[::-1])
    first_twice, second_twice = (recorded(edges, edges[row : row + 1], edges[row : row + 1]) for row in (0, 1))
    swapped = edges.assign(target=np.roll(edges.target, 1))
    assert len({recorded(edges), first_twice, second_twice, recorded(swapped)}) == 4


def test_a_comparison_names_its_models(cli):
    shutil.copy("predictions.csv", "old.csv")
    line = f"compare {FILES} --predictions predictions.csv --against old.csv --json"
    by_files = cli(line).json
    assert by_files["model_names"] == {"before": "old.csv", "after": "predictions.csv"}
    assert inputs(by_files)["against"] == of_file("old.csv")
    named = cli(line, "--model-name", "<script>{0}", "--against-name", "=cmd()", "--out", "out").json
    assert named["verdict"].startswith("The new predictions (<script>{0}) are not shown to be better or worse than")
    assert "than the old (=cmd())" in named["verdict"] and named["provenance"]["model_name"] == "<script>{0}"
    page = Path("out/report.html").read_text()
    assert "&lt;script&gt;{0} against =cmd()" in page and "<script>{0}" not in page


def test_stored_audits_lend_their_names_unless_those_are_the_same(cli):
    for folder, name in {"march": "v1", "april": "v2", "may": "v2"}.items():
        result = audit(model_name=name, out=folder)
    compared = cli("compare --json --audits march april/audit.json").json
    assert compared["model_names"] == {"before": "v1", "after": "v2"} and compared["provenance"]["model_name"] == "v2"
    digests = [printed(f"sha256sum {folder}/audit.json") for folder in ("march", "april")]
    assert [each["sha256"] for each in compared["provenance"]["inputs"]] == digests
    assert cli("compare --json --audits april may").json["model_names"] == {"before": "april", "after": "may"}
    held = evenhop.compare(audits=["march", result], against_name="live").to_dict()
    assert held["model_names"] == {"before": "live", "after": "v2"}
    assert inputs(held)["audits"] == ("Audit", None, printed("sha256sum may/audit.json"))


def test_a_repair_records_what_it_read_before_it_overwrote_that(cli):
    line = f"repair {FILES} --json --force --out out --predictions"
    fitted = cli(line, "predictions.csv", "--fix", "calibrate", "--axis", "region").json
    assert fitted["provenance"]["settings"] == {"fix": ["calibrate"], "axis": ["region"]}
    read = {"rule": of_file("out/rule.json", False), "predictions": of_file("out/predictions.csv")}
    assert inputs(cli(line, "out/predictions.csv", "--rule", "out/rule.json").json).items() > read.items()
    rule = json.loads(Path("out/rule.json").read_text())
    applied = evenhop.repair(nodes="nodes.csv", edges="edges.csv", predictions="predictions.csv", rule=rule)
    assert inputs(applied.before) == inputs(applied.comparison) == inputs(applied)
    assert without_provenance(applied.before.to_dict()) == without_provenance(applied.to_dict()["repair"]["before"])


def test_training_records_the_method(cli):
    made = cli(f"train {FILES} --method mlp --set epochs=2 --seed 3 --no-trials --out run --json").json["provenance"]
    assert (made["model_name"], made["settings"]["seed"], made["settings"]["settings"]["epochs"]) == ("mlp", 3, 2)
    assert [each["role"] for each in made["inputs"]] == ["nodes", "edges"]


def test_an_own_methods_settings_lose_their_folders():
    given = {"vectors": Path("/home/ann/vectors.npy"), "more": ("/home/ann/a.txt", "1/2"), "most": np.float32("inf")}
    assert provenance.as_recorded(given) == {"vectors": "vectors.npy", "more": ["a.txt", "1/2"], "most": "inf"}


def test_a_stored_comparison_keeps_its_models_names():
    stored = json.loads((STORED / "0.2.0/comparison.json").read_text())
    expected = {"before": stored["inputs"]["against"], "after": stored["inputs"].get("predictions")}
    assert evenhop.Comparison(stored).to_dict()["model_names"] == expected
