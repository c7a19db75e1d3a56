"""Spark keeps the engines' contract, on a local cluster of two executors.

A case takes Spark most of a minute, however small. So a few run by default, and `make test-spark` runs them all.
"""

import gc
import os
import shutil
import tempfile

import engine_cases as cases
import pandas as pd
import pytest
import sql_cases
from databases import in_spark
from processes import SPARK_EXECUTOR, descendants_running
from pyspark.sql import SparkSession
from spark_cases import QUICK_JVM, as_frames, in_full
from task_samples import as_flags

import evenhop
from evenhop.api.node_export import check_url
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.engines import Engine, Job
from evenhop.reduce.sql.databases.on_spark import Spark
from evenhop.reduce.sql.reading.adopting import spark_table
from evenhop.sources import Options

pytestmark = pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")
_USUAL_CASES = ("numbers across things",)


@pytest.fixture(scope="module")
def spark(needs, tmp_path_factory):
    needs(shutil.which("java"), "Java")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": os.environ.get("EVENHOP_TEST_MASTER", "local-cluster[2,1,1024]"),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.local.dir": str(folder),
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "Asia/Kathmandu",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    gc.collect()
    session.stop()


@pytest.fixture(autouse=True)
def quick_and_clean(tmp_path_factory, monkeypatch):
    cases.with_few_probes(monkeypatch, steps=(2,))
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("spill")))
    yield
    assert not list(folder.glob("evenhop-*"))


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=() if each in _USUAL_CASES else in_full) for each in cases.CASES]
)
def test_the_contract(name, spark, tmp_path):
    verb, make = cases.CASES[name]
    given = cases.as_files(make(), tmp_path)
    cases.assert_keeps_the_contract(verb, given, given, "spark", tmp_path)


def test_twitch_as_data_frames_with_an_executor_killed_and_only_cells_fetched(spark, needs, monkeypatch):
    given = cases.twitch(needs)
    given |= {name: pd.read_csv(given[name]) for name in ("nodes", "edges")}
    frames, settings, fetch, fetched = as_frames(spark, given), spark.conf.getAll, Spark.fetch, []
    frames["nodes"].cache()

    def counted(backend, query):
        fetched.append(len((columns := fetch(backend, query))[0]))
        if "slot" in query and fetched.count(None) == 0:
            fetched.append(None)
            first, _ = descendants_running(SPARK_EXECUTOR)
            first.kill()
        return columns

    monkeypatch.setattr(Spark, "fetch", counted)
    monkeypatch.setattr(Spark, "stream", None)
    found, expected = (
        cases.without_homophily_causes(evenhop.audit(**each, no_trials=True).to_dict()) for each in (frames, given)
    )
    cases.assert_agree(found, expected)
    # The largest are histograms of the scores, with a fixed number of bins for each group.
    assert None in fetched and max(filter(None, fetched)) < len(given["nodes"]) / 3
    assert frames["nodes"].storageLevel.useMemory and spark.conf.getAll == settings
    assert not spark.catalog.listTables() and not spark.catalog.listTables("global_temp")


@in_full
def test_a_checksum_is_free_of_order_and_tells_repeats_and_nulls_apart(spark):
    def checksum(*rows):
        frame = spark.sql(f"SELECT * FROM VALUES {', '.join(rows)} AS given(a, b)")
        with Spark(spark, None, None) as backend:
            return spark_table(frame, "file:///table", backend).checksum

    rows = ["(1, 1)", "(2, NULL)"]
    others = [[*rows, *[row] * 2] for row in rows] + [["(1, 1)", "(NULL, 2)"]]
    found = [checksum(*each) for each in (rows[::-1], rows, *others)]
    assert found[0] == found[1] and len(set(found)) == 4


def test_names_and_values_stay_text(spark):
    given = cases.without_predictions(cases.hostile())
    found = evenhop.inspect(**as_frames(spark, given)).to_dict()
    cases.assert_agree(found, evenhop.inspect(**given).to_dict())
    recorded = [(each["rows"], each["sha256"], len(each["checksum"])) for each in found["provenance"]["inputs"]]
    assert recorded == [(len(given[name]), None, 16) for name in ("nodes", "edges")]


@pytest.mark.parametrize("words", [pytest.param(w, marks=in_full if n % 5 else ()) for n, w in enumerate(cases.FAULTS)])
def test_a_fault_gets_the_same_message(words, spark, tmp_path):
    given = cases.as_files(cases.FAULTS[words](cases.classifier(text_ids=True)), tmp_path, "csv")
    assert cases.refusal(given, "spark") == cases.refusal(given, "memory")


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=in_full if place > 3 else ()) for place, each in enumerate(sql_cases.NAMES)]
)
def test_rule_sql_decides_as_python_does(name, spark):
    case = sql_cases.named(name)
    assert in_spark(spark, case.query("spark"), case.table) == case.expected


def test_what_would_collect_a_data_frame_is_refused(spark):
    frames = as_frames(spark, cases.classifier())
    with pytest.raises(evenhop.InputError, match="only the memory engine takes the fitting of a rule"):
        evenhop.repair(**frames, axis="region")


@in_full
@pytest.mark.parametrize("has_folder", [False, True])
def test_a_cluster_reads_and_writes_urls(has_folder, spark, tmp_path, monkeypatch):
    """It keeps its tables on two executors, or in the checkpoint folder. The scores are Spark ML's vectors."""
    from pyspark.ml.functions import array_to_vector

    monkeypatch.setattr(Spark, "is_local", False)
    if has_folder:
        spark.sparkContext.setCheckpointDir(str(tmp_path / "checkpoints"))
    files = cases.as_files(given := cases.with_vectors(cases.classifier(nodes=200)), tmp_path)
    with pytest.raises(evenhop.InputError, match="A cluster cannot read this machine's files"):
        evenhop.audit(**files, engine="spark")
    scores = as_frames(spark, given)["predictions"].withColumn("score", array_to_vector("score"))
    urls = {name: files[name].as_uri() for name in ("nodes", "edges")}
    audit = evenhop.audit(**urls, predictions=scores, export_nodes=(tmp_path / "parts").as_uri())
    expected = evenhop.audit(**given, export_nodes=tmp_path / "nodes.pq")
    cases.assert_agree(audit.to_dict()["axes"], expected.to_dict()["axes"])
    written = (pd.read_parquet(tmp_path / name).sort_values("id", ignore_index=True) for name in ("parts", "nodes.pq"))
    pd.testing.assert_frame_equal(*written, check_dtype=False)
    assert not list(tmp_path.glob("checkpoints/*/*"))


def test_a_url_is_not_read_from_a_table_formats_raw_parts(spark, tmp_path):
    part = tmp_path / "my lake" / "day=1" / "part.parquet"
    part.parent.mkdir(parents=True)
    pd.DataFrame({"id": [1]}).to_parquet(part)
    with Spark(spark, None, None) as backend:
        assert backend.read(f"file://{tmp_path}/my lake").count() == 1
        (tmp_path / "my lake" / "_delta_log").mkdir()
        for url in ("my lake", "my lake/*/*.parquet"):
            with pytest.raises(evenhop.InputError, match="Delta"):
                backend.read(f"file://{tmp_path}/{url}")


@in_full
def test_a_formula_is_text_in_a_csv_that_spark_writes(spark, tmp_path):
    given = cases.classifier(nodes=200, text_ids=True)
    given["nodes"] = given["nodes"].assign(
        region=given["nodes"].region.replace({"north": "=A1", "South": "-x(", "south": "-5"})
    )
    evenhop.audit(**as_frames(spark, given), sensitive="region", export_nodes=(tmp_path / "parts.csv").as_uri())
    written = pd.concat(pd.read_csv(each, dtype=str) for each in tmp_path.glob("parts.csv/*.csv"))
    assert set(written["group:attribute:region"].dropna()) == {"'=A1", "'-x(", "-5"}


def test_without_java_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("evenhop.reduce.sql.databases.spark_session.users_session", lambda: None)
    monkeypatch.setenv("JAVA_HOME", "nowhere")
    cli(f"audit {as_flags(cases.classifier())} --engine spark").refused("Java 17", "openjdk-17", "--engine duckdb")


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ("The operation couldn’t be completed. Unable to locate a Java Runtime.", "starts none"),
        ('openjdk version "11.0.2" 2019-01-15', "is Java 11"),
        ('java version "1.8.0_402"', "is Java 8"),
    ],
)
def test_a_stub_or_an_old_java_is_named(said, words, cli, monkeypatch, tmp_path):
    (java := tmp_path / "bin" / "java").parent.mkdir()
    java.write_text(f"#!/bin/sh\necho '{said}' >&2")
    java.chmod(0o755)
    monkeypatch.setattr("evenhop.reduce.sql.databases.spark_session.users_session", lambda: None)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    cli(f"audit {as_flags(cases.classifier())} --engine spark").refused("Java 17 or 21", words)


def test_only_an_earlier_export_at_a_url_is_replaced(spark, tmp_path):
    url = (folder := tmp_path / "my nodes").as_uri().replace("%20", " ")
    with Spark(spark, None, None) as database:

        def check(url, force, *inputs):
            return check_url(url, Engine(Job(None, Options.of({}), AuditSettings(), inputs), database), force)

        assert not check(url, False)
        database.write("SELECT 1, 2", ["id", "findings"], url)
        with pytest.raises(evenhop.InputError, match=r"already exists.*force=True"):
            check(url, False)
        assert check(url, True)
        database.write("SELECT 3, 4", ["id", "findings"], url, replace=True)
        assert pd.read_parquet(folder).id.tolist() == [3]

        def is_kept(url, *inputs):
            with pytest.raises(evenhop.InputError, match="not just an earlier export"):
                check(url, True, *inputs)

        is_kept(url, url)
        is_kept(url, spark.read.parquet(url).select("id"))
        is_kept(tmp_path.as_uri())
        database.write("SELECT 1, 2", ["id", "label"], f"{url} table")
        is_kept(f"{url} table")
        (folder / "notes.txt").write_text("mine")
        is_kept(url)
