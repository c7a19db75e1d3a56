"""DuckDB keeps the engines' contract, and fails cleanly. test_on_spark.py holds Spark to the same cases."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import engine_cases as cases
import pandas as pd
import pytest
from task_samples import as_flags, rankings

import evenhop
from evenhop.reduce.sql import filed_noise

pytestmark = pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")


@pytest.fixture(autouse=True)
def leaves_nothing(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("spill")))
    yield folder
    assert not list(folder.glob("evenhop-*"))


@pytest.fixture
def quick(monkeypatch):
    cases.with_few_probes(monkeypatch)


@pytest.mark.parametrize("name", cases.CASES)
def test_the_contract(name, tmp_path, quick, monkeypatch):
    """Every other case runs as Spark does, all in SQL, and with the paths for large columns."""
    if list(cases.CASES).index(name) % 2:
        monkeypatch.setattr("evenhop.reduce.sql.streamed._SHARE_OF_LIMIT", 0)
        monkeypatch.setattr("evenhop.reduce.sql.ordering._FEW_VALUES", 11)
        monkeypatch.setattr("evenhop.reduce.sql.reducer.SqlReducer.most_cells", 0)
        monkeypatch.setattr("evenhop.reduce.sql.rows._LONGEST_CASE", 16)
    verb, make = cases.CASES[name]
    given = cases.as_files(make(), tmp_path)
    cases.assert_keeps_the_contract(verb, given, given, "duckdb", tmp_path)


def test_twitch_as_published_with_all_its_probes(needs, tmp_path):
    given = cases.twitch(needs) | {"control": "days"}
    cases.assert_keeps_the_contract("audit", given, given, "duckdb", tmp_path)


def test_a_tight_limit_changes_nothing(tmp_path, quick, monkeypatch):
    """Many parts and blocks, and two probes at a time."""
    monkeypatch.setattr(filed_noise, "_ENTRIES_AT_ONCE", 256)
    monkeypatch.setattr(filed_noise, "_BYTES_FOR_A_PROBE", 200_000)
    given = cases.as_files(cases.classifier(), tmp_path, "csv")
    cases.assert_keeps_the_contract("audit", given, given | {"memory_limit": "400MB"}, "duckdb", tmp_path)


def test_the_order_of_the_rows_changes_nothing_in_memory_either():
    given = cases.classifier(text_ids=True) | {"sensitive": "region", "features": [], "no_trials": True}
    shuffled = given | {name: given[name].sample(frac=1, random_state=5) for name in ("nodes", "edges", "predictions")}
    audit = evenhop.audit(**given).to_dict()
    assert audit["axes"]["attribute:region"]["design_effect"] + audit["axes"]["homophily"]["design_effect"] > 2
    cases.assert_agree(evenhop.audit(**shuffled).to_dict(), audit)


def test_names_values_and_paths_stay_text(tmp_path, quick):
    given = cases.as_files(cases.hostile(), tmp_path / "it's a [folder]; --")
    cases.assert_keeps_the_contract("audit", given, given, "duckdb", tmp_path)


@pytest.mark.parametrize("words", cases.FAULTS)
def test_a_fault_gets_the_same_message(words, tmp_path):
    given = cases.as_files(cases.FAULTS[words](cases.classifier(text_ids=True)), tmp_path, "csv")
    message = cases.refusal(given, "memory")
    assert words in message
    assert cases.refusal(given, "duckdb") == message


def test_auto_spills_what_would_not_fit_and_says_so(cli, quick, monkeypatch):
    command = f"inspect {as_flags(cases.without_predictions(cases.classifier()))} --json"
    in_memory = cli(command, "--memory-limit", "100MB").json
    monkeypatch.setattr("evenhop.sources.sizing._FOR_AN_EDGE", 10**6)
    monkeypatch.setattr("evenhop.sources.sizing._MOST_FOR_A_BYTE", 10**6)
    ran = cli(command, "--memory-limit", "100MB")
    spilled = ran.json
    (said,) = set(spilled["notes"]) - set(in_memory["notes"])
    assert said in ran.err and "the limit is 100 MB, so DuckDB works on disk" in said
    cases.assert_agree(spilled | {"notes": None}, in_memory | {"notes": None})


def test_what_needs_memory_is_named(tmp_path, quick):
    given = cases.as_files(cases.classifier(), tmp_path)
    audit = evenhop.audit(**given, metrics={"own": lambda true, predicted: 1}, engine="duckdb").to_dict()
    assert "own" not in audit["measures"] and "The metrics 'own' were left out" in audit["warnings"][0]
    fitted = evenhop.repair(**given, axis="region", engine="duckdb")
    assert "only the memory engine takes the fitting of a rule" in fitted.to_dict()["warnings"][0]
    assert fitted.rule == evenhop.repair(**given, axis="region").rule
    loaded = evenhop.load(**cases.without_predictions(given))
    assert "not a node table" in evenhop.inspect(loaded, engine="duckdb").to_dict()["warnings"][0]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: cases.one_score() | {"predictions": pd.DataFrame({"id": [-5], "score": "[('no', 1)]"})}, "as pairs"),
        (lambda: rankings() | {"predictions": pd.DataFrame({"id": [0], "item": "[1, 2]"})}, "a list of items"),
        (lambda: cases.classifier() | {"labels": [0] * 500}, "`labels` as values"),
    ],
)
def test_what_would_pass_the_limit_is_refused_before_an_edge_is_read(make, words, tmp_path, monkeypatch):
    monkeypatch.setattr("evenhop.reduce.engines.bytes_needed", lambda *_: 10**10)
    monkeypatch.setattr("evenhop.reduce.sql.reading.build.counted_edges", None)
    with pytest.raises(evenhop.InputError, match=f"{words}.*about 10 GB"):
        evenhop.audit(**cases.as_files(make(), tmp_path), engine="duckdb", memory_limit="1GB")


def test_work_in_memory_keeps_to_a_stated_limit(cli):
    duckdb.sql("SELECT range AS id, range % 2 AS label, 0.1 AS score FROM range(500000)").write_parquet("nodes.parquet")
    duckdb.sql("SELECT range AS source, range + 1 AS target FROM range(999)").write_parquet("edges.parquet")
    limited = "--memory-limit 100MB --threshold 0.5 --out out"
    cli(f"repair . --axis degree {limited}").refused(
        "the fitting of a rule", "about 143 MB", "--memory-limit is 100 MB"
    )
    cli(f"audit . --engine memory {limited}").refused("--engine memory holds all", "--memory-limit is 100 MB")
    assert not cli("inspect . --engine memory --memory-limit 1GB").err


def test_a_failed_export_keeps_the_report(cli, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("evenhop.api.node_export.export_nodes", fill)
    assert cli(f"audit {as_flags(cases.classifier())} --export-nodes audited.csv --out out").status == 3
    assert evenhop.load_audit("out").verdict


def test_too_many_cells_for_slices_are_named(tmp_path, quick, monkeypatch):
    monkeypatch.setattr("evenhop.reduce.covariates._MOST_CELLS", 100)
    given = cases.as_files(cases.classifier(), tmp_path) | {"control": ["age", "scored"]}
    audit = evenhop.audit(**given, engine="duckdb").to_dict()
    assert "slices" in audit["needs_memory"] and any("No slices were sought" in note for note in audit["notes"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--memory-limit 2", "with its unit"),
        ("--memory-limit 1KB", "the limit is 100 MB"),
        ("--engine duckdb --spark-master local", "is for --engine spark"),
        ("--engine duckdb --export-nodes s3a://bucket/nodes", "Only Spark writes to a URL"),
        ("--engine duckdb --split-file hdfs://host/split", "hdfs://host/split, and only Spark reads a URL"),
    ],
)
def test_bad_flags_are_refused(flags, words, cli, quick):
    cli(f"audit {as_flags(cases.classifier(nodes=60))} {flags}").refused(words)


def test_a_full_disk_is_one_message(cli, monkeypatch, leaves_nothing):
    """DuckDB itself runs out of room to spill."""
    duckdb.sql("SELECT range AS id, range % 2 AS label FROM range(1000)").write_parquet("nodes.parquet")
    duckdb.sql("SELECT range % 997 AS source, range % 991 AS target FROM range(20000000)").write_parquet(
        "edges.parquet"
    )
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda config: connect(config=config | {"max_temp_directory_size": "1MB"}))
    ran = cli("inspect . --engine duckdb --memory-limit 100MB --out out")
    assert ran.status == 3 and f"The disk that holds {leaves_nothing} is full" in ran.err
    assert "Traceback" not in ran.err and not Path("out").exists()


def test_a_full_disk_under_the_file_of_links_is_the_same_message(cli, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(filed_noise, "_write_blocks", fill)
    ran = cli(f"audit {as_flags(cases.classifier())} --engine duckdb")
    assert ran.status == 3 and "is full. Free some space, or set TMPDIR" in ran.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_is_one_message(stop, tmp_path, leaves_nothing):
    duckdb.sql("SELECT range AS id, 0 AS label FROM range(9)").write_parquet(str(tmp_path / "nodes.parquet"))
    duckdb.sql("SELECT 1 AS source, 2 AS target FROM range(30000000)").write_parquet(str(tmp_path / "edges.parquet"))
    command = [sys.executable, "-m", "evenhop", "inspect", tmp_path, "--engine", "duckdb", "--memory-limit", "100MB"]
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(leaves_nothing)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while run.poll() is None and not list(leaves_nothing.glob("*/spill/*")):
            time.sleep(0.01)
        run.send_signal(stop)
        assert run.communicate()[1].endswith("evenhop: Interrupted.\n") and run.returncode == 130


def test_a_repairs_predictions_outlast_the_call(tmp_path, quick):
    given = cases.with_rule(cases.as_files(cases.classifier(), tmp_path), axis="region")
    table, expected = (evenhop.repair(**given, engine=name).predictions for name in ("duckdb", "memory"))
    pd.testing.assert_frame_equal(pd.DataFrame(table.to_dict()), pd.DataFrame(expected.to_dict()))


def test_nodes_are_exported_as_parquet_in_parts(tmp_path, quick, monkeypatch):
    monkeypatch.setattr("evenhop.reduce.sql.databases.on_duckdb.ROWS_AT_ONCE", 50)
    given = cases.as_files(cases.classifier(text_ids=True), tmp_path)
    for name in ("duckdb", "memory"):
        evenhop.audit(**given, engine=name, export_nodes=tmp_path / f"{name}.parquet")
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("duckdb", "memory")))
