"""A study survives being killed, a full disk, damaged files, another study, and losing a Ray node."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pytest
from faults import KILLED, UNTOUCHED, contents, interrupted, litter
from processes import descendants_running
from samples import learnable

import evenhop
from evenhop.api import results
from evenhop.studies.jobs import run_job
from evenhop.support.outputs.folders import claim_folder

SEEDS = 10
STORED = Path(__file__).parents[1] / "stored"
STRESS = "stress graph --gamma 0 --no-rewiring --seeds 1 --out out"


@pytest.fixture
def start(cli):
    """Starts the study as a user would, in a folder that the Ray workers know nothing of."""
    evenhop.export(learnable(), out="graph")
    shutil.copy(Path(__file__).parents[1] / "helpers" / "study_methods.py", "own_methods.py")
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


def test_a_killed_study_resumes_to_the_same_table(start, cli):
    study = start("out", "--workers", "1")
    wait_until(lambda: len(finished("out")) >= 3, study)
    cli("study grid.toml --out out").refused("Another run is writing out")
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
def trained(cli, monkeypatch):
    """The keys of the runs that were trained. They run in this process, and the page has no charts, to be quick."""
    keys = []

    def run_here(jobs, graphs, device, workers):
        keys.extend(jobs)
        return ((key, run_job(job, graphs[job.graph_key], device)) for key, job in jobs.items())

    monkeypatch.setattr("evenhop.studies.runner.run_locally", run_here)
    monkeypatch.setattr("evenhop.studies.jobs.threadpool_limits", contextlib.nullcontext)
    monkeypatch.setitem(results._RENDERERS, ".html", results.to_markdown)
    evenhop.export(learnable(90), out="graph")
    return keys


def guess(graph, seed):
    return np.random.default_rng(seed).random((graph.nodes, 3))


def small_study(seeds=1, method=guess):
    return evenhop.study({"graphs": ["graph"], "methods": [method], "seeds": list(range(seeds))}, out="out")


def tables():
    return {name: data for name, data in contents("out").items() if not name.startswith("runs/")}


def rewrite(file, **changes):
    with np.load(file) as archive:
        members = {name: changes.get(name, lambda same: same)(archive[name]) for name in archive}
    np.savez(file, **{name: member for name, member in members.items() if member is not None})


def flip_a_score(file):
    data = bytearray(file.read_bytes())
    data[400] ^= 1
    file.write_bytes(data)


DAMAGE = {
    "empty": lambda file: file.write_bytes(b""),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-40]),
    "bad CRC": flip_a_score,
    "no scores": lambda file: rewrite(file, scores=lambda scores: None),
    "too few nodes": lambda file: rewrite(file, scores=lambda scores: scores[1:]),
    "too few classes": lambda file: rewrite(file, scores=lambda scores: scores[:, 1:]),
    "flat": lambda file: rewrite(file, scores=np.ravel),
    "text": lambda file: rewrite(file, scores=lambda scores: scores.astype(str)),
    "NaN": lambda file: rewrite(file, scores=lambda scores: np.where(scores == scores.max(), np.nan, scores)),
    "facts cut short": lambda file: rewrite(file, facts=lambda facts: str(facts)[:-1]),
    "facts without classes": lambda file: rewrite(file, facts=lambda facts: "{}"),
    "a damaged failure": lambda file: file.rename(file.with_suffix(".failed.json")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_run_is_trained_again(trained, damage):
    rows = small_study(2).rows
    DAMAGE[damage](Path(f"out/runs/{trained[0]}.npz"))
    assert small_study(2).rows == rows
    assert trained[2:] == trained[:1] and len(list(Path("out/runs").iterdir())) == 3


def test_a_damaged_owner_needs_force_and_costs_no_run(cli, trained):
    assert cli(STRESS, "--method", "constant").status == 0
    Path("out/runs/about.json").write_text("{")
    cli(STRESS, "--method", "constant").refused("about.json", "--force")
    assert cli(STRESS, "--method", "constant", "--force").status == 0 and len(trained) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="the faults are made with fork")
@pytest.mark.parametrize("seeds", [0, 1], ids=["new", "extended"])
def test_a_kill_at_any_write_mixes_no_tables_and_leaves_a_study_that_resumes(trained, monkeypatch, seeds):
    def work():
        small_study(seeds + 1, "constant")

    # DuckDB's writes are slow to start, and pass no point at which the child can be stopped.
    monkeypatch.setattr("evenhop.api.studies.write_table", lambda path, rows: path.write_text(json.dumps(rows)))
    Path("out").mkdir()
    if seeds:
        small_study(seeds, "constant")
    old = tables()
    shutil.copytree("out", "start")
    work()
    new = tables()
    for step in itertools.count():
        shutil.rmtree("out")
        shutil.copytree("start", "out")
        if (status := interrupted(work, "kill", step)) == UNTOUCHED:
            break
        assert status == KILLED and (tables().items() <= old.items() or tables().items() <= new.items())
        with claim_folder("out", force=True):
            assert tables() in (old, new)
        work()
        assert tables() == new and not litter()
    assert step > 20


@pytest.mark.parametrize("writer", ["run", "table"])
def test_a_full_disk_stops_a_study_with_one_message(cli, trained, monkeypatch, writer):
    def fill_numpy(stream, **members):
        stream.write(b"half")
        raise OSError(28, "No space left on device")

    def fill_duckdb(path, rows):
        raise duckdb.IOException(f'IO Error: Could not write file "{path}": No space left on device')

    assert cli(STRESS, "--method", "constant").status == 0
    old = tables()
    with monkeypatch.context() as patch:
        patch.setattr(
            *{"run": (np, "savez", fill_numpy), "table": ("evenhop.api.studies.write_table", fill_duckdb)}[writer]
        )
        ran = cli(STRESS.replace("seeds 1", "seeds 2"), "--method", "constant")
    assert ran.status == 3 and "Traceback" not in ran.err and "No space left on device: 'out" in ran.err
    assert tables() == old and not litter()


def test_a_stress_test_may_grow_but_drops_nothing_without_force(cli, trained):
    first = f"{STRESS} --method mlp --set epochs=2"
    assert cli(first).status == 0
    old = contents("out")
    evenhop.export(learnable(90, seed=1), out="other/graph")
    for changed in [
        first.replace("mlp", "gcn"),
        first.replace("epochs=2", "epochs=3"),
        first.replace("gamma 0", "gamma 1"),
        first.replace("graph", "other/graph"),
        f"{first} repair=parity",
        f"{first} --group degree",
    ]:
        cli(changed).refused("drop", "--force")
    assert contents("out") == old

    evenhop.stress("graph", "mlp", out="out", gammas=[0], betas=[], seeds=1, settings={"epochs": 2})
    assert len(trained) == 2
    assert cli(first.replace("mlp", "gcn mlp").replace("seeds 1", "seeds 2")).status == 0 and len(trained) == 6
    cli(first).refused("--force")
    assert cli(first, "--force").status == 0 and len(trained) == 6


def test_a_stress_test_takes_an_edited_method_and_a_new_version_but_not_another_lambda(trained, monkeypatch):
    def stress(method, out):
        return evenhop.stress("graph", method, out=out, gammas=[0], betas=[], seeds=1)

    stress(guess, "out")
    with monkeypatch.context() as patch:
        patch.setattr("evenhop.studies.jobs._source", lambda code: "edited")
        stress(guess, "out")
    assert len(trained) == 3
    with monkeypatch.context() as patch:
        for module in ("jobs", "extension"):
            patch.setattr(f"evenhop.studies.{module}.__version__", "99")
        stress(guess, "out")
    assert len(trained) == 5

    stress(lambda graph, seed: [0] * graph.nodes, "lambdas")
    with pytest.raises(evenhop.InputError, match="drop"):
        stress(lambda graph, seed: [1] * graph.nodes, "lambdas")


def test_a_study_does_not_resume_over_an_audit_that_replaced_its_tables(trained):
    small_study()
    evenhop.audit("graph", guess(evenhop.load("graph"), 0)).save("out", force=True)
    assert evenhop.load_study("out/superseded-1").rows
    with pytest.raises(evenhop.InputError, match="force=True"):
        small_study()


def test_the_stored_study_is_read_without_a_write_and_resumes(trained, monkeypatch):
    shutil.copytree(STORED / "study", "out")
    # The runs' keys hold the version that wrote them.
    monkeypatch.setattr("evenhop.studies.jobs.__version__", json.loads(tables()["study.json"])["version"])
    old, stored = contents("out", hidden=True), evenhop.load_study("out")
    assert {run["state"] for run in evenhop.list_runs(STORED / "stored.toml", out="out").to_dict()["runs"]} == {"done"}
    assert contents("out", hidden=True) == old and not litter()
    resumed = evenhop.study(STORED / "stored.toml", out="out")
    assert not trained and [row["accuracy"] for row in resumed.rows] == [row["accuracy"] for row in stored.rows]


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
    raylet = worker.all_processes["raylet"][0].process.pid
    wait_until(lambda: len(finished("on-ray")) >= 2 and descendants_running("run_job", raylet), study)
    running.remove_node(worker, allow_graceful=False)
    assert len(finished("on-ray")) < 2 * SEEDS
    assert study.wait(300) == 0
    assert evenhop.load_study("on-ray").rows == evenhop.study("grid.toml", out="local", workers=1).rows


def test_a_ray_that_is_already_running_gets_the_users_modules(cli, cluster, tmp_path):
    import ray

    evenhop.export(learnable(90), out="graph")
    Path("mine.py").write_text("def guess(graph, seed):\n    return graph.degree() % 3\n")
    ray.init(cluster[0].address, runtime_env={"env_vars": {"PYTHONPATH": ""}}, log_to_driver=False)
    try:
        study = evenhop.study({"graphs": ["graph"], "methods": ["mine:guess"], "seeds": [0]}, out="out", ray="auto")
    finally:
        ray.shutdown()
    assert not study.failures and study.rows[0]["classes_predicted"] == 3


def test_another_version_of_ray_is_a_message(trained, monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Version mismatch: The cluster was started with Ray 2.0")

    monkeypatch.setattr("ray.init", refuse)
    with pytest.raises(evenhop.InputError, match="Version mismatch"):
        evenhop.study({"graphs": ["graph"], "methods": [guess]}, out="out", ray="auto")
