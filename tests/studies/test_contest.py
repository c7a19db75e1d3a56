"""A study's measures, selection, ranks and paired tests, against scikit-learn and SciPy."""

import json
import re
import xml.etree.ElementTree as ET
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import learnable, scores_for
from scipy import stats
from sklearn import metrics

import evenhop
from evenhop.graph import TEST, VAL, Categories
from evenhop.studies.jobs import run_job
from evenhop.studies.standings import mean_ranks
from evenhop.studies.study_file import read_study
from evenhop.studies.tidy_table import figures_of
from evenhop.support import progress

GRAPHS = {f"g{seed}": learnable(300, seed=seed) for seed in range(6)}
MISSES = evenhop.Measure("misses", "miss rate", "lower", lambda m: m.labelled - m.correct, lambda m: m.labelled)


def noisy(graph, seed, signal=1.5):
    """The truth is known from the row, since a study hides the test labels."""
    return scores_for(
        replace(graph, labels=Categories(np.arange(graph.nodes) % 3, graph.classes)), seed + graph.edges, signal
    )


def arm(label, **settings):
    return {"label": label, "method": noisy, "set": settings}


def study_of(graphs=("g0",), **keys):
    return {"graphs": [{"graph": GRAPHS[name], "label": name} for name in graphs], "seeds": [0], **keys}


@pytest.fixture(autouse=True)
def in_this_process(cli, monkeypatch):
    def run_here(jobs, graphs, device, workers):
        return ((key, run_job(job, graphs[job.graph_key], device)) for key, job in jobs.items())

    monkeypatch.setattr("evenhop.studies.runner.run_locally", run_here)


def test_the_measures_are_scikit_learns():
    evenhop.study(study_of(methods=[noisy], measures=["auc", "macro_f1", "precision", MISSES]), out="out")
    row = next(row for row in evenhop.load_study("out").rows if row["axis"] == "attribute:g")
    graph = GRAPHS["g0"]
    test = graph.split == TEST
    labels, scores, degree = graph.labels.codes[test], noisy(graph, 0)[test], graph.degree()[test]
    predicted, group = scores.argmax(1), graph.attributes["g"].codes[test]
    assert row["auc"] == pytest.approx(metrics.roc_auc_score(labels, scores, multi_class="ovr"))
    assert row["macro_f1"] == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    assert row["precision"] == pytest.approx(metrics.precision_score(labels, predicted, average="macro"))
    assert row["misses"] == pytest.approx(1 - metrics.balanced_accuracy_score(labels, predicted))
    assert row["misses_gap"] == pytest.approx(row["opportunity_max"]) and len(set(group)) == 2
    assert row["low_degree_accuracy"] == pytest.approx((predicted == labels)[degree <= np.quantile(degree, 0.2)].mean())


def test_ranks_tests_and_marks():
    methods = ["constant", arm("weak", signal=0.5), arm("close", signal=2.9), arm("strong", signal=3)]
    measures = ["accuracy", MISSES, "parity_mean_above_chance"]
    study = evenhop.study(study_of(GRAPHS, methods=methods, measures=measures, seeds=[0, 1, 2, 3]), out="out")
    (grid,) = evenhop.load_study("out").to_dict()["grids"]
    table = pd.DataFrame(study.rows).query("axis == 'attribute:g' and method != 'constant'")
    table["parity_mean_above_chance"] = table["parity_mean"] - table["parity_mean_chance"]
    for standing in grid["measures"]:
        means = table.groupby(["graph", "method"])[standing["name"]].mean().round(12).unstack()
        ranks = means.rank(axis=1, ascending=standing["better"] == "lower").mean()
        assert {each["method"]: each["mean_rank"] for each in standing["methods"]} == pytest.approx(ranks.to_dict())
    weak = grid["measures"][0]["methods"][0]
    assert (weak["method"], weak["behind_on"], weak["p_value"]) == ("weak", 6, pytest.approx(2 / 2**6))

    by_seed = table.query("graph == 'g0'").pivot(index="seed", columns="method", values="accuracy")
    cell = next(cell for cell in grid["cells"] if cell["method"] == "weak")
    assert cell["tests"]["accuracy"]["p_value"] == pytest.approx(stats.ttest_rel(by_seed.weak, by_seed.strong).pvalue)
    latex = Path("out/tables.tex").read_text()
    assert re.search(r"^strong & \\textbf\{", latex, re.M) and re.search(r"^weak & 3\.0\$\^\\dagger\$", latex, re.M)
    labels = re.findall(r"\\label\{(.*)\}", latex)
    assert len(set(labels)) == len(labels) == latex.count(r"\begin{table}")
    assert "Best mean rank in accuracy: strong" in str(study)


def leaning(graph, seed, lean):
    """Blunt scores, or sharp ones that lean to one class in one group, which parity undoes."""
    if not lean:
        return noisy(graph, seed, 2.3)
    scores = noisy(graph, seed, 6)
    scores[:, 0] *= np.exp(lean * graph.attributes["g"].codes)
    return scores / scores.sum(axis=1, keepdims=True)


def test_selection_by_a_measure_comes_after_the_repair():
    def chosen(**keys):
        keys = study_of(methods=[leaning], search={"lean": [0, 6]}, repairs=["none", "parity"], **keys)
        study = evenhop.study(keys | {"graphs": [{"graph": learnable(1500)}]}, out="out", workers=1)
        assert "lean=" in Path("out/report.html").read_text() and study.to_dict()["runs"] == 2
        return {cell["method"]: cell["chosen"][0]["settings"]["lean"] for cell in study.to_dict()["grids"][0]["cells"]}

    assert chosen() == {"leaning": 0, "leaning + parity": 0}
    assert chosen(select_by="accuracy") == {"leaning": 0, "leaning + parity": 6}


def test_no_test_label_enters_a_selection_by_the_worst_bin(monkeypatch):
    from evenhop.studies.evaluation import _Evaluator

    merits, merit = [], _Evaluator._merit
    monkeypatch.setattr(_Evaluator, "_merit", lambda *given: merits.append(merit(*given)) or merits[-1])
    graph = GRAPHS["g0"]
    altered = replace(graph, labels=Categories(np.where(graph.split == TEST, 0, graph.labels.codes), graph.classes))
    for each in (graph, altered):
        keys = {"graphs": [{"graph": each}], "methods": [noisy], "seeds": [0], "search": {"signal": [1, 2]}}
        evenhop.study(keys | {"select_by": "worst_bin_accuracy"}, out="out")
    assert merits[:2] == merits[2:] and merits[0] < merits[1]


def test_a_function_takes_each_repair_and_a_shared_lift_is_the_verbs():
    def plain(graph, seed):
        return noisy(graph, seed, 0.5)

    methods = [arm("first", signal=1), {"label": "plain", "method": plain}]
    study = evenhop.study(study_of(methods=methods, repairs=["none", "parity", "lift"]), out="out", workers=1)
    accuracy = {row["method"]: row["accuracy"] for row in study.rows}
    graph = GRAPHS["g0"]
    lifted = evenhop.repair(graph, plain(graph, 0).astype(np.float32), fix="lift").predictions["prediction"]
    assert not study.failures and (graph.split == VAL).any()
    assert accuracy["plain + lift"] == pytest.approx((lifted == graph.labels.texts())[graph.split == TEST].mean())
    assert accuracy["plain + lift"] > accuracy["plain"] + 0.2


def test_a_graph_that_cannot_take_a_repair_is_ranked_without_it():
    ring = GRAPHS["g0"].with_edges(np.arange(300), (np.arange(300) + 1) % 300)
    keys = study_of(methods=[noisy], repairs=["none", "parity"]) | {"graphs": [{"graph": replace(ring, sensitive=())}]}
    study = evenhop.study(keys, out="out")
    assert len({row["accuracy"] for row in study.rows}) == 1 and "without their repair, parity" in str(study)


def test_trials_give_unlike_spaces_the_same_budget_and_grow_by_adding():
    def candidates(trials):
        methods = ["gcn", {"method": "link", "search": [{}, {"epochs": 5}, {"epochs": 6}]}]
        keys = study_of(methods=methods, search={"width": [8, 16, 32], "depth": [2, 3]}, trials=trials)
        (grid,) = read_study(keys, "standard").grids
        return [grid.candidates(each) for each in grid.methods]

    assert candidates(2) == [each[:2] for each in candidates(3)] and candidates(2)[1] == [{}, {"epochs": 5}]
    assert len({json.dumps(each) for each in candidates(3)[0]}) == 3
    with pytest.raises(evenhop.InputError, match="link has only 3"):
        candidates(4)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"measures": ["f1"]}, "macro_f1"),
        ({"measures": [replace(MISSES, name="seed")]}, "cannot be called"),
        ({"measures": [replace(MISSES, name="sp")]}, "cannot be called"),
        ({"measures": [replace(MISSES, hits=lambda margins: margins.hits)]}, "fails on two classes"),
        ({"select_by": "misses"}, "select_by"),
        ({"repairs": ["calibrate"]}, "repairs"),
        ({"set": {"repair": "party"}}, "parity"),
    ],
)
def test_slips_are_refused_before_any_run(keys, words):
    with pytest.raises(evenhop.InputError, match=words):
        evenhop.list_runs(study_of(methods=[noisy], **keys))


def test_a_stopped_study_leaves_the_tables_of_its_finished_runs(monkeypatch):
    from evenhop.studies import runner

    def two_and_stop(jobs, graphs, device, workers):
        yield from ((key, run_job(job, graphs[job.graph_key], device)) for key, job in list(jobs.items())[:2])
        raise KeyboardInterrupt

    keys = study_of(methods=[noisy], seeds=[0, 1, 2])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner, "run_locally", two_and_stop)
        evenhop.study(keys, out="out")
    stopped = evenhop.load_study("out")
    assert {row["seed"] for row in stopped.rows} == {0, 1} and "not finished" in str(stopped)
    assert evenhop.study(keys, out="out", finished_only=True).rows == stopped.rows
    assert "not finished" not in str(evenhop.study(keys, out="out"))


@pytest.mark.parametrize("gammas", [(0, 1, 3), (3, 1, 0)])
def test_a_study_that_is_stopped_between_two_methods_of_a_shift_has_its_tables(monkeypatch, gammas):
    def all_but_the_last(jobs, graphs, device, workers):
        yield from ((key, run_job(job, graphs[job.graph_key], device)) for key, job in list(jobs.items())[:-1])
        raise KeyboardInterrupt

    monkeypatch.setattr("evenhop.studies.runner.run_locally", all_but_the_last)
    splits = [{"gamma": gamma} for gamma in gammas]
    with pytest.raises(KeyboardInterrupt):
        evenhop.study(study_of(methods=[arm("a"), arm("b", signal=3)], splits=splits, baseline="a"), out="out")
    (grid,) = evenhop.load_study("out").to_dict()["grids"]
    assert grid["gammas"] == [0, 3]
    assert [change["method"] for change in grid["changes"] if change["raw"]["change"][0]] == ["a"]


def test_equal_means_tie_though_their_last_bits_differ():
    rows = [
        {"graph": "g", "method": method, "seed": seed, "accuracy": accuracy}
        for method, by_seed in {"a": [0.1, 0.2], "b": [0.15, 0.15], "c": [0.1, 0.1]}.items()
        for seed, accuracy in enumerate(by_seed)
    ]
    with figures_of(rows) as figures:
        assert mean_ranks(figures.of("accuracy"), "higher") == {"a": 1.5, "b": 1.5, "c": 3}


def test_names_that_mean_something_in_sql_are_only_names():
    names, measures = ["it's", 'a "b" ?'], [replace(MISSES, name=name) for name in ("value", "position", "select")]
    methods = [arm(names[0], signal=0.5), arm(names[1], signal=3)]
    claim = {"text": "t", "metrics": ["accuracy"], "lower": {"method": names[0]}, "higher": {"method": names[1]}}
    study = evenhop.study(study_of(methods=methods, measures=measures, seeds=[0, 1], claims=[claim]), out="out")
    document = evenhop.load_study("out").to_dict()
    assert document == study.to_dict() and document["claims"][0]["overall"]["difference"] > 0
    for standing in document["grids"][0]["measures"]:
        assert {each["method"]: each["mean_rank"] for each in standing["methods"]} == {names[0]: 2, names[1]: 1}


def test_figures_as_svg_and_pdf():
    files = evenhop.study(
        study_of(methods=[arm("<a>"), arm("b", signal=3)], gaps=["parity_mean"]), out="out"
    ).save_figures("figures")
    assert [file.suffix for file in files] == [".svg", ".pdf"] and files[1].read_bytes().startswith(b"%PDF")
    assert {"<a>", "b", "Accuracy"} <= set(ET.parse(files[0]).getroot().itertext())


def test_a_log_says_the_time_left(monkeypatch, capsys):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    with progress.showing():
        for _ in progress.track(range(4), "Training", 4):
            clock[0] += 60
    assert capsys.readouterr().err.splitlines()[::3] == ["Training: 1 of 4, about 3 min left", "Training: 4 of 4"]
