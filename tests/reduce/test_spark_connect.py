"""Spark Connect keeps the engines' contract, on a server that the tests start."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from unittest import mock

import engine_cases as cases
import pandas as pd
import pyspark
import pytest
from pyspark.sql import SparkSession
from pyspark.sql.connect.dataframe import DataFrame
from spark_cases import QUICK_JVM, as_frames, in_full

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")
_SECONDS_TO_START = 180


@pytest.fixture(scope="module")
def spark(needs, tmp_path_factory):
    needs(shutil.which("java"), "Java")
    folder = tmp_path_factory.mktemp("connect")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.local.dir": folder,
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
    }
    home = Path(pyspark.__file__).parent
    command = [home / "bin" / "spark-submit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += ["--master", "local[2]", *(f"--conf={name}={value}" for name, value in settings.items())]
    environment = os.environ | {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(port, server, folder / "log")
            with mock.patch.dict(os.environ):  # Connecting sets variables that would turn later sessions remote too.
                session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
                yield session
                session.stop()
        finally:
            server.terminate()


def wait_for(port, server, log):
    deadline = time.monotonic() + _SECONDS_TO_START
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.2)
    pytest.fail(log.read_text())


@pytest.fixture(autouse=True)
def as_on_a_serverless_platform(monkeypatch):
    cases.with_few_probes(monkeypatch, steps=(2,))
    monkeypatch.setattr(DataFrame, "createGlobalTempView", None)


def test_an_audit_is_as_in_memory_and_leaves_the_session_as_it_was(spark, tmp_path):
    given, settings = cases.classifier(text_ids=True), spark.conf.getAll
    found = evenhop.audit(**as_frames(spark, given), export_nodes=(tmp_path / "parts").as_uri(), no_trials=True)
    expected = evenhop.audit(**given, export_nodes=tmp_path / "nodes.pq", no_trials=True)
    cases.assert_agree(*(cases.without_homophily_causes(each.to_dict()) for each in (found, expected)))
    written = (pd.read_parquet(tmp_path / name).sort_values("id", ignore_index=True) for name in ("parts", "nodes.pq"))
    pd.testing.assert_frame_equal(*written, check_dtype=False)
    assert spark.conf.getAll == settings and not spark.catalog.listTables() and not spark.getTags()


@in_full
def test_names_and_values_stay_text(spark):
    given = cases.without_predictions(cases.hostile())
    cases.assert_agree(evenhop.inspect(**as_frames(spark, given)).to_dict(), evenhop.inspect(**given).to_dict())


def test_the_memory_engine_collects_its_data_frames(spark):
    given = cases.classifier(nodes=200)
    frames = as_frames(spark, given)
    assert evenhop.audit(**frames, engine="memory").accuracy == evenhop.audit(**given).accuracy
