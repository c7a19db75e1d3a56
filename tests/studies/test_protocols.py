"""What a study lets a method see, and what it will not call fair."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from damage import STORED, refusal
from samples import graph_of, learnable, scores_for
from sklearn import metrics

import evenhop
from evenhop.graph import TEST, TRAIN, VAL, Categories, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.methods.fitting import Recipe, fit
from evenhop.methods.lifted import fit_lift_of_model
from evenhop.studies.jobs import run_job
from evenhop.studies.plan import Planner
from evenhop.studies.study_file import read_study

GRAPH = learnable(300)
FEW_EPOCHS = {"epochs": 8, "learning_rate": 0.05}


@pytest.fixture(autouse=True)
def in_this_process(cli, monkeypatch):
    def run_here(jobs, graphs, device, workers):
        return ((key, run_job(job, graphs[job.graph_key], device)) for key, job in jobs.items())

    monkeypatch.setattr("evenhop.studies.runner.run_locally", run_here)


def keys_of(graph=GRAPH, **keys):
    return {"graphs": [{"graph": graph, "label": "g"}], "seeds": [0], **keys}


def run(graph=GRAPH, **keys):
    study = evenhop.study(keys_of(graph, **keys), out="out", workers=1)
    assert not study.failures and evenhop.load_study("out").to_dict() == study.to_dict()
    return study


def planned(graph=GRAPH, **keys):
    return Planner(read_study(keys_of(graph, **{"methods": ["gcn"]} | keys), "standard")).build()


def relabelled(graph, *parts):
    codes = np.where(np.isin(graph.split, parts), (graph.labels.codes + 1) % len(graph.classes), graph.labels.codes)
    return replace(graph, labels=Categories(codes, graph.classes))


def noisy(graph, seed, signal=1.5):
    truth = Categories(np.arange(graph.nodes) % len(graph.classes), graph.classes)
    return scores_for(replace(graph, labels=truth), seed, signal)


def one_class(graph, seed, on_seeds=(0, 1, 2)):
    return np.zeros(graph.nodes, int) if seed in on_seeds else noisy(graph, seed)


def test_a_function_gets_the_shared_settings_that_it_takes():
    study = run(methods=[noisy, "mlp"], set={"epochs": 2})
    assert {row["method"]: json.loads(row["settings"]) for row in study.rows} == {"noisy": {}, "mlp": {"epochs": 2}}
    assert "noisy takes no `epochs`" in str(study)


@pytest.mark.parametrize(
    ("keys", "word"),
    [
        ({"methods": [noisy], "set": {"sginal": 2}}, "sginal"),
        ({"methods": [{"method": noisy, "set": {"epochs": 2}}]}, "epochs"),
        ({"methods": [noisy, "mlp"], "search": {"width": [4, 8]}}, "width"),
        ({"methods": [lambda graph, seed, rate: None]}, "rate"),
        ({"methods": [lambda graph: None]}, "a seed"),
        ({"methods": ["mlp"], "set": {"repair": "parity"}, "repairs": ["none"]}, "`repairs`"),
        ({"methods": [noisy], "splits": [{"inductive": True}]}, "no model"),
        ({"methods": ["linkx"], "splits": [{"inductive": True}]}, "weights for each node"),
        ({"methods": ["mlp"], "splits": [{"gamma": 1, "time": "t"}]}, "one of"),
        ({"methods": ["mlp"], "splits": [{"time": "g"}]}, "not a time"),
        ({"methods": ["mlp"], "splits": [{"test_on": GRAPH}]}, "itself"),
        ({"methods": ["mlp"], "splits": [{"test_on": learnable(features=9)}]}, "8 columns"),
    ],
)
def test_what_could_not_run_is_refused_by_the_list(keys, word):
    assert word in refusal(evenhop.list_runs, keys_of(**keys))


def test_a_repair_that_a_rows_name_does_not_show_is_noted():
    assert planned(set={"repair": "parity"}).notes == ["Grid 1: the rows of gcn have the repair parity."]


def test_even_is_one_thing_with_and_without_repairs_and_is_lifted_once():
    def losses(**keys):
        rows = run(learnable(700), set={"epochs": 2, "width": 8}, measures=["log_loss"], **keys).rows
        return {row["method"]: row["log_loss"] for row in rows}

    (alone,) = losses(methods=["even"]).values()
    both = losses(methods=[{"method": "even", "repairs": ["none", "lift"]}], repairs=["parity"])
    assert both == {"even": alone, "even + lift": alone}


@pytest.mark.parametrize("on_seeds", [(0, 1, 2), (0, 1)])
def test_one_class_is_never_the_fairest(on_seeds):
    methods = [{"label": "flat", "method": one_class, "set": {"on_seeds": on_seeds}}, noisy]
    claim = {"text": "t", "metrics": ["parity_mean"], "lower": {"method": "flat"}, "higher": {"method": "noisy"}}
    keys = {"methods": methods, "seeds": [0, 1, 2], "axes": ["degree"], "group": "degree", "claims": [claim]}
    study = run(**keys)
    flat, other = study.to_dict()["grids"][0]["cells"]
    assert (
        flat["axes"]["degree"]["gaps"]["parity_mean"]["mean"] < other["axes"]["degree"]["gaps"]["parity_mean"]["mean"]
    )
    assert other["tests"]["parity_mean"]["is_best"] and "by degree: noisy." in " ".join(str(study).split())
    assert not any("**" in line for line in Path("out/tables.md").read_text().splitlines() if line.startswith("| flat"))
    assert study.to_dict()["claims"][0]["overall"]["verdict"] == "not judged"

    study = run(
        **keys, splits=[{"gamma": 0}, {"gamma": 1}], measures=["parity_mean_above_chance"], audit={"min_count": 1}
    )
    (grid,) = study.to_dict()["grids"]
    assert {each["method"]: each["mean_rank"] for each in grid["measures"][0]["methods"]} == {"flat": 2, "noisy": 1}
    assert {each["method"]: each["sp_ranks"] for each in grid["ranks"]} == {"flat": [2, 2], "noisy": [1, 1]}


def test_a_search_by_a_gap_does_not_choose_one_class():
    study = run(methods=[one_class], search={"on_seeds": [[0], []]}, select_by="parity_mean")
    assert json.loads(study.rows[0]["settings"]) == {"on_seeds": []}


@pytest.mark.parametrize("mode", ["keep-degrees", "paper"])
def test_rewiring_reads_training_labels_alone(mode):
    def edges(graph, **more):
        (trial,) = planned(graph, rewirings=[{"beta": [3, 10], "mode": mode, **more}]).trials
        assert (trial.graph.labels.codes == graph.labels.codes).all()
        return trial.graph.adjacency.toarray()

    before, after, is_held = GRAPH.adjacency.toarray(), edges(GRAPH), GRAPH.split != TRAIN
    assert (after != before).sum() > 100 and (after[is_held] == before[is_held]).all()
    assert (edges(relabelled(GRAPH, VAL, TEST)) == after).all()
    assert (edges(relabelled(GRAPH, TEST), labels="all") != edges(GRAPH, labels="all")).any()


def test_tables_say_where_the_edges_give_test_labels_away():
    run(methods=[noisy], rewirings=["none", {"beta": [3, 10]}, {"beta": [3, 10], "labels": "all"}])
    captions = [
        line for line in Path("out/tables.tex").read_text().splitlines() if "caption{" in line and "gaps by" in line
    ]
    assert {("all labels" in line, "give them away" in line) for line in captions} == {(True, True), (False, False)}
    assert "give them away" in " ".join(str(evenhop.load_study(STORED / "0.1.0" / "study")).split())


def test_the_measures_of_scores_and_the_published_best():
    graph = replace(learnable(300, classes=2), name="two")
    best = {"Grid 1": {"g": {"measure": "auc", "figure": 97.86, "source": "A paper."}}}
    study = run(graph, methods=[noisy], measures=["auc", "average_precision", "log_loss"], published={"best": best})
    labels, scores = graph.labels.codes[graph.split == TEST], noisy(graph, 0)[graph.split == TEST]
    assert study.rows[0]["average_precision"] == pytest.approx(metrics.average_precision_score(labels, scores[:, 1]))
    assert study.rows[0]["log_loss"] == pytest.approx(metrics.log_loss(labels, scores))
    area, tables = 100 * metrics.roc_auc_score(labels, scores[:, 1]), Path("out/tables.md").read_text()
    assert f"| noisy | {area:.1f} |\n| Published best | 97.9 |" in tables and "g: A paper." in tables


def pairs_of_one_class():
    """A node's one neighbour tells its class. That of every test node is a validation node."""
    random = np.random.default_rng(0)
    parts = [(TRAIN, TRAIN)] * 300 + [(TRAIN, VAL)] * 150 + [(VAL, TEST)] * 150
    graph = graph_of(np.arange(1200).reshape(-1, 2), random.integers(2, size=600).repeat(2))
    return replace(graph, features=random.normal(size=(1200, 2)).astype(np.float32), split=np.int8(parts).ravel())


def test_a_lift_can_be_kept_from_reading_validation_labels():
    def guess(graph, seed):
        return np.random.default_rng(seed).dirichlet([9, 9], graph.nodes)

    def accuracy(**keys):
        return run(graph, methods=[{"method": guess, "set": {"repair": "lift"}}], **keys).rows[0]["accuracy"]

    graph = pairs_of_one_class()
    assert accuracy() > 0.95 and accuracy(validation_as_input=False) < 0.62


def test_such_a_lift_learns_from_training_labels_and_scores_without_the_others(monkeypatch):
    # Validation labels may still choose the strength of a fit, so there is nothing left to choose here.
    monkeypatch.setattr("evenhop.fixes.lift.linear._RIDGES", (1.0,))
    graph = replace(GRAPH, validation_as_input=False)
    scores = noisy(graph, 0, 0.3)
    given = Predictions(Categories(scores.argmax(1), graph.classes), scores)
    rule, after = fit_lift_of_model(graph, given, AuditSettings())
    assert (after.scores != scores).all()
    np.testing.assert_array_equal(rule.apply(relabelled(graph, VAL), given).scores, rule.apply(graph, given).scores)

    codes, validation = graph.labels.codes.copy(), np.flatnonzero(graph.split == VAL)
    codes[validation[:4]] = (codes[validation[:4]] + 1) % 3
    other, _ = fit_lift_of_model(replace(graph, labels=Categories(codes, graph.classes)), given, AuditSettings())
    first, second = (each.fixes[0].learnt for each in (rule, other))
    assert (first.scaling, first.class_shares) == (second.scaling, second.class_shares)
    for one, two in zip(first.experts, second.experts, strict=True):
        assert (one.own_features, one.neighbours_labels) == (two.own_features, two.neighbours_labels)


@pytest.mark.parametrize("method", sorted({arm.method for arm in read_study("official", "quick").grids[0].methods}))
def test_a_trained_official_method_scores_without_validation_labels(method):
    graph = replace(learnable(700), validation_as_input=False)
    trained, predictions = fit(graph, Recipe.resolve(method, None, {"epochs": 3, "width": 8}, None))
    np.testing.assert_allclose(trained.predict(relabelled(graph, VAL, TEST)).scores, predictions.scores, atol=1e-6)


def test_runs_of_another_protocol_are_not_reused():
    other = replace(learnable(seed=1), name="other")
    ways = [{}, {"validation_as_input": False}, {"splits": [{"inductive": True}]}, {"splits": [{"test_on": other}]}]
    ways += [{"splits": [{"test_on": replace(other, features=-other.features)}]}]
    ways += [{"rewirings": [{"beta": [3, 10], "labels": labels}]} for labels in ("all", "training")]
    assert len({key for way in ways for key in planned(**way).jobs}) == len(ways)


@pytest.mark.parametrize("repair", ["none", "lift", "parity"])
def test_hidden_test_nodes_score_as_if_predicted_later(repair):
    graph, settings = learnable(600), {"epochs": 2, "repair": repair}
    study = run(graph, methods=["gcn"], set=settings, splits=[{"inductive": True}])
    rows, is_test = np.flatnonzero(graph.split != TEST), graph.split == TEST
    earlier = graph_of(
        np.transpose(graph.adjacency[rows][:, rows].nonzero()),
        graph.labels.codes[rows],
        features=graph.features[rows],
        attributes={"g": graph.attributes["g"][rows]},
        sensitive=("g",),
        split=graph.split[rows],
    )
    later = fit(earlier, Recipe.resolve("gcn", None, settings, None))[0].predict(graph)
    assert study.rows[0]["accuracy"] == pytest.approx((later.predicted.codes == graph.labels.codes)[is_test].mean())
    assert "default, inductive" in Path("out/tables.md").read_text()


@pytest.mark.parametrize("repair", ["none", "lift", "parity"])
def test_a_transfer_scores_as_a_model_that_is_given_the_other_graph(repair):
    other = replace(learnable(200, seed=1), name="other")
    study = run(methods=["gcn"], set=FEW_EPOCHS, repairs=[repair], splits=[{"test_on": other}])
    trained, _ = fit(GRAPH, Recipe.resolve("gcn", None, FEW_EPOCHS | {"repair": repair}, None))
    later = trained.predict(replace(other.with_labels_of(np.zeros(200, bool)), split=None))
    row = study.rows[0]
    assert row["accuracy"] == pytest.approx((later.predicted.codes == other.labels.codes).mean())
    assert row["split"] == "default, tested on other" and bool(row["not_repaired"]) == (repair == "lift")


def test_a_split_by_time_trains_on_nothing_from_the_test_period():
    days = np.arange(100) // 2
    dates = [str(np.datetime64("2024-01-01") + day) for day in days]
    # A chain whose edges come with their later end, and one late edge between two early nodes.
    edges = {"source": [*range(99), 0], "target": [*range(1, 100), 5], "when": [*dates[1:], dates[90]]}
    nodes = {"id": np.arange(100), "label": np.arange(100) % 2, "joined": dates, "x": np.arange(100) % 3}
    graph = evenhop.load(nodes=nodes, edges=edges, time_column="when")
    (trial,) = planned(graph, splits=[{"time": "joined"}]).trials
    assert trial.tested.split.tolist() == [TRAIN] * 64 + [VAL] * 16 + [TEST] * 20
    assert (trial.graph.nodes, trial.graph.edges, trial.tested.edges) == (80, 79, 100)
    assert run(graph, methods=["gcn"], set=FEW_EPOCHS, splits=[{"time": "joined"}]).rows[0]["accuracy"] is not None


def test_a_stored_study_that_crowned_one_class_no_longer_shows_it_in_bold():
    document = evenhop.load_study(STORED / "0.1.0" / "study").to_dict()
    for cell in document["grids"][0]["cells"]:
        cell |= {
            "collapsed": 1,
            "tests": {gap: {"is_best": True, "p_value": None} for gap in document["grids"][0]["gaps"]},
        }
    evenhop.Study(document | {"grids": document["grids"][:1]}, []).save("tables.md")
    assert not any("**" in line for line in Path("tables.md").read_text().splitlines() if "one class in" in line)


def test_the_papers_studies_name_each_even_that_is_not_the_default():
    for name in ("degree-fairness", "homophily-shift"):
        for grid in read_study(name, "standard").grids:
            for arm in (arm for arm in grid.methods if arm.method == "even"):
                said = f"{grid.title} {arm.name}"
                assert all(str(value) in said for value in arm.set.values() if value != "none"), said


def test_the_manual_gives_the_learning_rates_that_the_full_study_searches():
    grid = read_study("homophily-shift", "full").grids[0]
    manual = " ".join((Path(__file__).parents[2] / "docs" / "papers.md").read_text(encoding="utf-8").split())
    for arm in grid.methods[1:]:
        rates = sorted({each["learning_rate"] for each in grid.candidates(arm)}, reverse=True)
        assert "{}, {} and {}".format(*map(np.format_float_positional, rates)) in manual
