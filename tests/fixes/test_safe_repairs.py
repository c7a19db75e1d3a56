"""A repair does no harm by default, and a saved one is applied as it was fitted."""

import numpy as np
import pandas as pd
import pytest
from samples import learnable, scores_for, words
from scipy.special import expit, softmax

import evenhop
from evenhop.fixes import solver

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def two_worlds(test_homophily, seed=0, nodes=2400):
    """Known nodes link to their like. Test nodes link to known ones, and the model sees only a feature."""
    random = np.random.default_rng(seed)
    label, split = random.integers(2, size=nodes), np.array(["train", "val", "test"])[np.arange(nodes) % 3]
    known = [np.flatnonzero((split != "test") & (label == each)) for each in (0, 1)]
    sources = np.repeat(np.arange(nodes), 6)
    is_alike = random.random(len(sources)) < np.where(split[sources] == "test", test_homophily, 0.95)
    targets = [random.choice(known[each]) for each in np.where(is_alike, label[sources], 1 - label[sources])]
    feature = 2 * label - 1 + random.normal(size=nodes)
    return {
        "nodes": pd.DataFrame({"label": label, "split": split, "x": feature}),
        "edges": pd.DataFrame({"source": sources, "target": targets}),
        "predictions": np.c_[expit(-2 * feature), expit(2 * feature)],
    }


def test_a_lift_does_not_trust_the_neighbours_under_a_shift():
    usual, shifted = (evenhop.repair(**two_worlds(each), fix="lift") for each in (0.95, 0.05))
    assert usual.accuracy > 0.97 and shifted.before.accuracy == pytest.approx(0.84, abs=0.03)
    assert shifted.accuracy == pytest.approx(shifted.before.accuracy, abs=0.01) and "leaves out" in words(shifted)
    later, alike = (evenhop.repair(**two_worlds(each, seed=1), rule=usual.rule) for each in (0.05, 0.95))
    assert later.accuracy == later.before.accuracy and "not applied" in later.to_dict()["warnings"][0]
    assert alike.accuracy > 0.97


def test_it_still_adds_what_the_features_say_there():
    given = two_worlds(0.05)
    given["nodes"]["y"] = 2 * given["nodes"].label + np.random.default_rng(1).normal(size=2400)
    result = evenhop.repair(**given, fix="lift")
    assert result.accuracy > result.before.accuracy + 0.05
    assert evenhop.repair(**given, rule=result.rule).accuracy == result.accuracy


@pytest.mark.parametrize(
    "copy",
    [
        lambda label, random: label,
        lambda label, random: np.where(label, "closed", "open"),
        lambda label, random: label * random.lognormal(size=len(label)),
        lambda label, random: np.where(random.random(len(label)) < 0.02, 1 - label, label),
    ],
)
def test_a_lift_leaves_out_a_copy_of_the_label(copy):
    given = two_worlds(0.95)
    given["edges"]["target"] = np.random.default_rng(0).permutation(given["edges"].target)
    leaky = given["nodes"].assign(outcome=copy(given["nodes"].label, np.random.default_rng(0)))
    result = evenhop.repair(**given | {"nodes": leaky}, fix="lift")
    assert result.accuracy == evenhop.repair(**given, fix="lift").accuracy < 0.9
    assert "leaves out 'outcome'" in result.to_dict()["warnings"][0]


def test_and_changes_nothing_where_a_matrix_holds_one():
    given = two_worlds(0.95)
    given["edges"]["target"] = np.random.default_rng(0).permutation(given["edges"].target)
    result = evenhop.repair(**given, features=given["nodes"][["x", "label"]].to_numpy(), fix="lift")
    assert result.accuracy == result.before.accuracy and "give away the label" in words(result)


@pytest.mark.parametrize(("classes", "costs"), [(2, {1: 20}), (3, {0: 0.5, 2: 6})])
def test_a_rule_remembers_its_costs(classes, costs):
    graph = learnable(900, classes=classes)
    fitted = evenhop.repair(graph, scores_for(graph), axis="degree_quantiles", costs=costs)
    again = evenhop.repair(graph, scores_for(graph), rule=fitted.rule)
    assert (again.before.accuracy, again.accuracy) == (fitted.before.accuracy, fitted.accuracy)
    assert again.before.accuracy < evenhop.audit(graph, scores_for(graph)).accuracy


@pytest.mark.parametrize("fix", ["even-out", "calibrate"])
def test_and_its_edges(fix):
    given = two_worlds(0.95)
    given["edges"] = given["edges"].assign(kind=np.resize(["pays", "calls", "calls", "pays", "calls"], 14_400), day=1)
    paying = {"edge_type_column": "kind", "edge_type": "pays"}
    options = {"fix": fix, "axis": "degree_quantiles"}
    fitted = evenhop.repair(**given, **paying, **options)
    loaded = evenhop.load(nodes=given["nodes"], edges=given["edges"], **paying)
    assert evenhop.repair(loaded, given["predictions"], **options).rule == fitted.rule
    chosen = given | {"edges": given["edges"].query("kind == 'pays'").drop(columns="kind")}
    for later in (given, given | paying, chosen | {"edge_type_column": "none"}):
        assert (
            evenhop.repair(**later, rule=fitted.rule).to_dict()["repair"]["changes"]
            == fitted.to_dict()["repair"]["changes"]
        )
    recent = evenhop.repair(**given, time_column="day", since=1, **options).rule
    for later, rule, said in (
        (given | paying | {"edge_type": "calls"}, fitted.rule, "'pays'"),
        (chosen, fitted.rule, "none"),
        (given, recent, "since"),
    ):
        with pytest.raises(evenhop.InputError, match=said):
            evenhop.repair(**later, rule=rule)


def test_so_does_a_model(tmp_path):
    given = two_worlds(0.95, nodes=300)
    graph = {"nodes": given["nodes"], "edges": given["edges"].assign(kind=np.resize(["pays", "calls"], 1800))}
    model = evenhop.train(**graph, method="gcn", settings={"epochs": 3}, edge_type_column="kind", edge_type="pays")
    model.save(tmp_path)
    assert evenhop.predict(tmp_path, **graph)["score_1"] == pytest.approx(model.predictions["score_1"])


def tied(validation):
    """Half of the nodes have no history, and so one score."""
    random = np.random.default_rng(0)
    label, is_new = (random.random(3000) < 0.25).astype(int), np.arange(3000) < 1500
    split = np.where(np.arange(3000) % 3 == 0, "val" if validation else "train", "test")
    score = np.where(is_new, 0.15, expit(2.5 * label - 1.5 + random.normal(size=3000)))
    nodes = pd.DataFrame({"label": label, "split": split, "degree": np.where(is_new, 0, 9), "homophily": 0.5})
    return {"nodes": nodes.assign(score=score), "threshold": 0.3, "axis": "degree"}


@pytest.mark.parametrize("gap", ["parity", "opportunity", "false-positive"])
@pytest.mark.parametrize("validation", [False, True])
def test_even_out_flags_about_as_many_when_scores_are_tied(gap, validation):
    result = evenhop.repair(**tied(validation), gap=gap, cuts=[0, 1])
    before, after = (each.to_dict()["overall"]["selection_rate"]["value"] for each in (result.before, result))
    assert after == pytest.approx(before, rel=0.06)


def test_a_gap_that_grew_is_listed_as_worse():
    """The rule is fitted where the south scores low, and judged where it scores high."""
    random = np.random.default_rng(0)
    nodes = pd.DataFrame({"label": random.integers(2, size=2000), "degree": 1, "homophily": 0.5})
    nodes = nodes.assign(split=["val", "test"] * 1000, region=np.resize(["north", "north", "south", "south"], 2000))
    for lean_in_test, heading in ((0.3, "What got worse"), (-1, "What improved")):
        lean = (nodes.region == "south") * np.where(nodes.split == "val", -1, lean_in_test)
        score = expit(2 * nodes.label - 1 + lean + random.normal(size=2000))
        page = evenhop.repair(nodes=nodes.assign(score_0=1 - score, score_1=score), axis="region")._page()
        (said,) = [each for each in (page.lead, *page.lead_goes_on) if "aimed at went" in each]
        assert said.startswith(heading)


def test_among_many_classes_the_prices_reach_the_linear_programs_optimum(monkeypatch):
    random = np.random.default_rng(0)
    groups = [softmax(random.normal(size=(300, 12)) + 1.5 * np.eye(12)[own], axis=1) for own in range(3)]
    values = []
    for few in (solver.FEW_CLASSES, 12):
        monkeypatch.setattr(solver, "FEW_CLASSES", few)
        problem = solver.RepairProblem(groups, np.full(3, 1 / 3), np.ones(3, bool), np.ones(12), "parity", None)
        assert np.ptp(problem.rates(problem.solve(np.full(12, 0.04))), axis=0).max() < 0.05
        values.append(problem.utility)
    assert values[0] == pytest.approx(values[1], abs=0.001)


def test_a_hundred_classes_need_no_master_program(monkeypatch):
    monkeypatch.delattr(solver.RepairProblem, "_master")
    graph = learnable(2000, classes=100, features=100)
    repair = evenhop.repair(graph, scores_for(graph), axis="degree").to_dict()["repair"]
    assert min(point["tolerance"] for point in repair["frontier"]) > 0


def test_an_even_out_that_fits_only_noise_changes_nothing_unless_asked():
    graph = learnable(600, classes=3)
    results = (evenhop.repair(graph, scores_for(graph, seed, 1), axis="g", gap="opportunity") for seed in range(20))
    seed, result = next((seed, each) for seed, each in enumerate(results) if "did not help" in words(each))
    assert not any(change["changed"] for change in result.to_dict()["repair"]["changes"])
    asked = evenhop.repair(graph, scores_for(graph, seed, 1), axis="g", gap="opportunity", tolerance=0)
    assert any(change["changed"] for change in asked.to_dict()["repair"]["changes"])
