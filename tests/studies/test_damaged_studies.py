"""A damaged study shows as before, or is refused."""

import shutil
import tomllib
from pathlib import Path

import duckdb
import numpy as np
import pytest
from damage import GONE, STORED, damaged_copies, read, refusal, shown, write

import evenhop
from evenhop import InputError
from evenhop.studies.study_file import read_study
from evenhop.studies.study_results import read_results


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


STUDY = """
name = "small"
graphs = [{ graph = "GRAPH", label = "g" }]
rewirings = ["none", { beta = [3, 10], bins = 5, mode = "paper", seed = 1 }]
splits = [{ gamma = 0 }, { gamma = 3, by = "homophily", bins = 5, scaled = true }]
methods = [
    { label = "gcn", method = "gcn", set = { width = 4 }, tolerance = 0.1, fit_on = "decided" },
    { label = 7, method = "gnn", backbone = "sage" },
    "mlp",
]
seeds = [0, 1]
search = { dropout = [0.5] }
group = "region"
axes = ["group", "far"]
gaps = ["parity_max", "accuracy"]
baseline = "mlp"
audit = { cuts = [0, 5], min_count = 3 }
variations = { far = { hops = 2 } }
budget.standard = { set = { epochs = 1 } }
grid = [{ title = "only", skip = false }]
published = { results.only.g.gcn = [60, 1.5], levels.g.none.gcn = [1, 2, 3, 4], rewirings.g.none = 0.1 }
[[claims]]
text = "t"
metrics = ["accuracy", "sp"]
lower.method = "gcn"
higher.method = 7
each.gamma = [0, 3]
relative = true
""".replace("GRAPH", (STORED / "graph").as_posix())


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    study = evenhop.study(tomllib.loads(STUDY), out=folder / "out", workers=1, progress=False)
    assert not study.failures and study.to_dict()["claims"][0]["overall"]["seeds"] == 2
    return folder / "out"


def open_study(folder):
    return evenhop.Study(*read_results(Path(folder)))


def test_a_damaged_summary_shows_or_is_refused(finished_study):
    shutil.copytree(finished_study, "study", ignore=shutil.ignore_patterns("runs"))
    for path, value, spoilt in damaged_copies(read("study/study.json"), tries=1):
        write("study/study.json", spoilt)
        try:
            study = open_study("study")
        except InputError as error:
            assert "study.json" in str(error), (path, value)
        else:
            shown(study)
            may_change = {"published", "measures", "tests", "chosen"}.intersection(path)
            assert "cells" not in path or may_change or (value is GONE and path[-2] == "axes"), (path, value)


def test_a_summary_with_sorted_keys_shows_the_same(finished_study):
    shutil.copytree(finished_study, "study")
    write("study/study.json", read("study/study.json"), sort_keys=True)
    assert shown(open_study("study"))[0] == shown(open_study(finished_study))[0]


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("SELECT * EXCLUDE (parity_max) FROM rows", "parity_max"),
        ("SELECT * REPLACE ('NaN'::DOUBLE AS shift_emd) FROM rows", "shift_emd"),
        ("SELECT * REPLACE (seed::VARCHAR AS seed) FROM rows", "seed"),
        ("SELECT * REPLACE (accuracy / 2 AS accuracy) FROM rows", "accuracy"),
        ("SELECT * FROM rows WHERE seed = 0", "seeds"),
        ("SELECT * FROM rows LIMIT 0", "cells[0]"),
    ],
)
def test_a_table_that_is_damaged_or_of_another_study_is_refused(query, key):
    shutil.copytree(STORED / "study", "study")
    with duckdb.connect() as database:
        database.read_parquet("study/results.parquet").create("rows")
        database.sql(query).write_parquet("study/results.parquet")
    message = refusal(open_study, "study")
    assert "results.parquet" in message and key in message


def test_a_damaged_study_file_is_planned_or_refused():
    outcomes = set()
    for _, _, spoilt in damaged_copies(tomllib.loads(STUDY) | {"seeds": [0], "rewirings": ["none"]}, tries=2):
        try:
            outcomes.add(bool(str(evenhop.list_runs(spoilt))))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("seeds = [0.5]", "seeds"),
        ("splits = [{ gamma = 1, scaled = 'no' }]", "scaled"),
        ("rewirings = [{ beta = [3, 'ten'] }]", "beta"),
        ("audit = { bins = 2.5 }", "bins"),
        ("search = { width = 8 }", "search"),
        ("skip = 'no'", "skip"),
        ("published.rewirings.g.none = nan", "published"),
        ("claims = [{ text = 't', metrics = ['sp'], lower = {} }]", "higher"),
    ],
)
def test_a_wrong_value_in_a_study_file_is_refused_with_the_file_and_key(line, key):
    Path("grid.toml").write_text(f"graphs = ['graph']\nmethods = ['gcn']\n{line}")
    message = refusal(read_study, "grid.toml", "standard")
    assert "grid.toml" in message and key in message


def test_a_study_from_python_may_hold_numpy_values_and_tuples():
    array = np.ones(3)
    plain = {"graphs": ["g"], "methods": ["gcn"], "seeds": [0, 1], "splits": [{"gamma": 1}]}
    given = plain | {"methods": ("gcn",), "seeds": np.arange(2), "splits": [{"gamma": np.float32(1)}]}
    assert read_study(given, "quick") == read_study(plain, "quick")
    assert read_study(plain | {"set": {"prior": array}}, "quick").grids[0].set["prior"] is array
