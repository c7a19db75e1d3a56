import json
import shutil
from pathlib import Path

import duckdb
import msgspec
import numpy as np
import pytest
from samples import learnable
from scipy import stats

import evenhop
from evenhop.studies import spec
from evenhop.studies.claims import judge
from evenhop.studies.jobs import resolve
from evenhop.studies.study_file import BUDGETS, BUILT_IN, read_study
from evenhop.studies.tidy_table import figures_of

STUDY = """
graphs = ["graph"]
rewirings = ["none", { beta = [3, 3] }]
splits = [{ gamma = 0 }, { gamma = 3 }]
seeds = [0, 1]
baseline = "mlp"
set = { epochs = 10 }
search = { learning_rate = [0.05, 0.0001] }
methods = ["constant", "mlp", "gcn", { label = "repaired", method = "gcn", set = { repair = "parity" }, tolerance = 0 }]
"""


@pytest.fixture(autouse=True)
def folder(cli):
    evenhop.export(learnable(), out="graph")
    shutil.copy(Path(__file__).parents[1] / "helpers" / "study_methods.py", ".")


def test_a_study_gives_what_training_by_hand_gives(cli):
    Path("grid.toml").write_text(STUDY)
    assert len(cli("study grid.toml --list --json").json["runs"]) == 2 * 2 * 2 * (1 + 2 + 2)
    study = cli("study grid.toml --out out --workers 1 --json").json
    assert {file.name for file in Path("out").iterdir()} == {
        "runs",
        "study.json",
        "results.parquet",
        "report.html",
        "tables.md",
        "tables.tex",
    }
    table = duckdb.read_parquet("out/results.parquet").df()
    assert len(table) == 2 * 2 * 2 * 4 * 4 and table["error"].isna().all()

    table = (
        table.query("rewiring == 'none' and axis == 'attribute:g'").set_index(["method", "gamma", "seed"]).sort_index()
    )
    row, masks = table.loc["gcn", 3, 1], evenhop.split("graph", gamma=3, seed=1).masks
    models = [
        evenhop.train("graph", "gcn", settings={"epochs": 10, "learning_rate": rate}, seed=1, split=masks)
        for rate in (0.05, 0.0001)
    ]
    labels = evenhop.load("graph").labels.texts()
    validation = [(model.predictions["prediction"] == labels)[masks["val"]].mean() for model in models]
    assert validation[0] > validation[1] and json.loads(row["settings"])["learning_rate"] == 0.05
    assert row["validation_accuracy"] == pytest.approx(validation[0])
    assert row["accuracy"] == pytest.approx(models[0].audit.accuracy)
    assert row["parity_max"] == pytest.approx(models[0].audit.gap("g.parity_max")["value"])

    (grid,), accuracy = study["grids"], table["accuracy"]
    cell = next(cell for cell in grid["cells"] if (cell["method"], cell["gamma"]) == ("gcn", 3))
    assert cell["accuracy"] == pytest.approx({"mean": accuracy["gcn", 3].mean(), "sd": accuracy["gcn", 3].std()})
    relative = accuracy["gcn"] - accuracy["mlp"]
    change = next(change for change in grid["changes"] if change["method"] == "gcn")
    assert change["relative"]["change"][0]["mean"] == pytest.approx((relative[3] - relative[0]).mean())
    assert {run["state"] for run in cli("study grid.toml --list --out out --json").json["runs"]} == {"done"}


@pytest.mark.parametrize("fatal", ["false", "true"])
def test_a_failed_run_leaves_a_hole_and_is_tried_again(cli, fatal):
    Path("flag").touch()
    Path("grid.toml").write_text(f"""
        graphs = ["graph"]
        methods = ["study_methods:flaky"]
        set = {{ fatal = {fatal}, flag = '{Path("flag").resolve()}' }}""")
    ran = cli("study grid.toml --out out --workers 1")
    assert ran.status == 3 and "1 of 3 missing" in ran.out and ("lost" if fatal == "true" else "out of luck") in ran.out
    assert [row["seed"] for row in evenhop.load_study("out").rows if row["accuracy"] is None] == [1] * 4
    Path("flag").unlink()
    ran = cli("study grid.toml --out out")
    assert ran.status == 0 and "1 of 3 runs to do" in ran.err


def test_a_run_is_keyed_by_its_data_settings_seed_and_version(monkeypatch):
    def key(graph="graph", seed=0, **settings):
        study = {"graphs": [graph], "seeds": [seed], "methods": ["gcn"], "set": settings}
        return evenhop.list_runs(study).to_dict()["runs"][0]["run"]

    keys = [key(), key(seed=1), key(width=8), key(learnable(seed=1))]
    assert key(width=32) == key()
    monkeypatch.setattr("evenhop.studies.jobs.__version__", "99")
    assert len({*keys, key()}) == 5


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("methods = ['gcn', 'gcm']", "'gcm'"),
        ("methods = ['gcn']\nset = { widht = 3 }", "'width'"),
        ("method = ['gcn']", "'methods'"),
        ("methods = ['gcn']\nsplits = [{ gamma = -1 }]", "gamma"),
        ("methods = ['gcn']\nsplits = [{}]", "gamma"),
        ("methods = ['gcn']\nrewirings = [{ beta = [1] }]", "beta"),
        ("methods = ['gcn', { method = 'mlp', search = { width = [4, 8] } }]", "as many settings"),
        ("methods = ['gcn']\nseeds = 3", "list"),
        ("methods = ['gcn']\nbaseline = 'MLP'", "baseline"),
        ("methods = ['gcn'", "grid.toml"),
    ],
)
def test_the_whole_file_is_checked_before_anything_runs(cli, line, word):
    Path("grid.toml").write_text(f"graphs = ['graph']\n{line}")
    cli("study grid.toml --out out").refused(word)
    assert not Path("out").exists()


def test_a_graph_that_is_named_twice_counts_once():
    grid = {"methods": ["constant"], "seeds": [0, 1]}
    once, twice = (evenhop.study(grid | {"graphs": ["graph"] * n}, out=f"{n} times", workers=1) for n in (1, 2))
    assert twice.rows == once.rows


def test_closures_over_different_values_do_not_share_a_run():
    def always(label):
        return lambda graph, seed: [label] * graph.nodes

    methods = [{"label": f"always {label}", "method": always(label)} for label in (0, 1)]
    assert len(evenhop.list_runs({"graphs": ["graph"], "seeds": [0], "methods": methods}).to_dict()["runs"]) == 2


def test_another_studys_folder_is_refused(cli):
    evenhop.study({"name": "first", "graphs": ["graph"], "methods": ["constant"], "seeds": [0]}, out="out")
    Path("grid.toml").write_text(STUDY)
    cli("study grid.toml --out out").refused("'first'", "--force")


def test_stress_takes_a_function_that_was_never_in_a_file():
    def guess(graph, seed):
        return np.random.default_rng(seed).integers(3, size=graph.nodes)

    study = evenhop.stress(learnable(), guess, out="out", gammas=[0, 3], betas=[(3, 10)], seeds=1, workers=1)
    assert not study.failures
    assert {(row["method"], row["rewiring"], row["gamma"]) for row in study.rows} == {
        (method, rewiring, gamma)
        for method in ("guess", "constant")
        for rewiring in ("none", "Beta(3, 10)")
        for gamma in (0, 3)
    }


@pytest.mark.parametrize(("shift", "verdict"), [(0.2, "held"), (-0.2, "failed"), (0, "within noise")])
def test_claims_are_judged_by_a_paired_interval(shift, verdict):
    scores = np.random.default_rng(0).normal(0.5, 0.02, (2, 5)) + np.array([[0], [shift]])
    rows = [
        {"graph": "g", "method": method, "seed": seed, "axis": "degree", "group": "degree", "accuracy": score}
        for method, each in zip("ab", scores, strict=True)
        for seed, score in enumerate(each)
    ]
    claim = spec.ClaimSpec(text="", metrics=["accuracy"], lower={"method": "a"}, higher={"method": "b"})
    with figures_of(rows) as figures:
        (result,) = judge(claim, figures, rows, None)
    low, high = stats.ttest_rel(scores[1], scores[0]).confidence_interval()
    assert msgspec.to_builtins(result.overall) == {
        "verdict": verdict,
        "difference": pytest.approx((low + high) / 2),
        "margin": pytest.approx((high - low) / 2),
        "seeds": 5,
    }


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_built_in_studies_are_valid_at_every_budget(name, dataset):
    graph = dataset("chameleon")
    for budget in BUDGETS:
        grids = read_study(name, budget).grids
        candidates = [(arm, given) for grid in grids for arm in grid.methods for given in grid.candidates(arm)]
        assert candidates, budget
        for arm, given in candidates:
            _, backbone, settings = resolve(arm.method, arm.backbone, given, graph)
            assert {key: settings[key] for key in given} == given
            assert arm.backbone in (None, backbone)
    assert len(evenhop.list_runs(name, budget="quick").to_dict()["runs"]) >= 40
