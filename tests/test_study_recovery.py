"""A study survives being killed, and losing a Ray node."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from samples import learnable

import evenhop

SEEDS = 10


@pytest.fixture
def start(cli):
    """Starts the study as a user would, in a folder that the Ray workers know nothing of."""
    evenhop.export(learnable(), out="graph")
    shutil.copy(Path(__file__).with_name("study_methods.py"), "own_methods.py")
    Path("grid.toml").write_text(f"""
        graphs = ["graph"]
        seeds = {list(range(SEEDS))}
        methods = [
            {{ label = "vote", method = "own_methods:vote", set = {{ pause = 0.3, log = '{Path("log").resolve()}' }} }},
            {{ method = "gcn", set = {{ epochs = 5 }} }},
        ]""")
    started = []

    def run(out, *flags):
        command = [sys.executable, "-m", "evenhop", "study", "grid.toml", "--out", out, *flags]
        started.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        return started[-1]

    yield run
    for process in started:
        process.kill()


def finished(out):
    return {file.name: file.stat().st_mtime_ns for file in Path(out).glob("runs/*.npz")}


def wait_until(condition, process=None):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.02)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_study_resumes_to_the_same_table(start):
    study = start("out", "--workers", "1")
    wait_until(lambda: len(finished("out")) >= 3, study)
    workers = psutil.Process(study.pid).children(recursive=True)
    study.kill()
    study.wait()
    wait_until(lambda: not any(map(is_running, workers)))
    done = finished("out")
    assert len(done) < SEEDS and not Path("out/results.parquet").exists()

    Path("log").unlink()
    assert start("out").wait() == 0
    assert sorted(map(int, Path("log").read_text().split())) == list(range(len(done), SEEDS))
    assert finished("out").items() >= done.items()
    assert evenhop.load_study("out").rows == evenhop.study("grid.toml", out="whole", workers=1).rows


@pytest.fixture
def cluster(monkeypatch, tmp_path_factory):
    """Two nodes on loopback, with one CPU each."""
    for name, value in {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}.items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    here, options = Path.cwd(), {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
    os.chdir(tmp_path_factory.mktemp("elsewhere"))
    running = Cluster(initialize_head=True, head_node_args=options | {"include_dashboard": False})
    try:
        worker = running.add_node(**options)
        os.chdir(here)
        yield running, worker
    finally:
        running.shutdown()


def test_a_ray_cluster_that_loses_a_node_gives_the_local_table(start, cluster):
    running, worker = cluster
    study = start("on-ray", "--ray", running.address)
    raylet = psutil.Process(worker.all_processes["raylet"][0].process.pid)

    def busy():
        return any(
            "run_job" in " ".join(child.cmdline()) for child in raylet.children(recursive=True) if is_running(child)
        )

    wait_until(lambda: len(finished("on-ray")) >= 2 and busy(), study)
    running.remove_node(worker, allow_graceful=False)
    assert len(finished("on-ray")) < 2 * SEEDS
    assert study.wait(300) == 0
    assert evenhop.load_study("on-ray").rows == evenhop.study("grid.toml", out="local", workers=1).rows
