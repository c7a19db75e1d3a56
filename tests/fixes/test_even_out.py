"""The fix `even-out`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from misjudged import skewed
from samples import FILES, learnable, rate, read_rows, scores_for, tables, words, write_rows, write_tables
from scipy.optimize import linprog
from scipy.special import expit, softmax

import evenhop
from evenhop.fixes.even_out import solver
from evenhop.fixes.even_out.solver import LinearProgram
from evenhop.graph import TEST, Categories

GRAPH = learnable(4000, groups=3)
SCORES = scores_for(GRAPH)
REPAIR = f"repair {FILES} --predictions predictions.csv --min-count 3 --json"


def full_program(p, group, weights, gap, tolerance, kept):
    """One variable for each node and class, and a constraint for each class and pair of groups."""
    nodes, classes = p.shape

    def rate(g, c):
        row = np.zeros(p.shape)
        row[group == g, c] = 1 if gap == "parity" else p[group == g, c]
        return row.ravel() / row.sum()

    pairs = [rate(g, c) - rate(h, c) for c in range(classes) for g in set(group) for h in set(group) if g != h]
    equal, totals = np.kron(np.eye(nodes), np.ones(classes)), np.ones(nodes)
    if kept is not None:
        equal = np.vstack([equal, np.tile(np.eye(classes)[kept], nodes)])
        totals = np.append(totals, ((p * weights).argmax(axis=1) == kept).sum())
    return -linprog(-(p * weights).ravel() / nodes, pairs, [tolerance] * len(pairs), equal, totals, method="highs").fun


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.integers(2, 4),
    st.integers(2, 4),
    st.sampled_from(["parity", "opportunity"]),
    st.sampled_from([0, 0.05]),
    st.booleans(),
)
def test_the_optimum_is_the_full_linear_programs(seed, classes, groups, gap, tolerance, keep):
    random, group = np.random.default_rng(seed), np.arange(240) % groups
    p = np.exp(random.normal(size=(240, classes)) + random.normal(size=(groups, classes))[group])
    p, weights, kept = (
        p / p.sum(axis=1, keepdims=True),
        random.uniform(0.7, 1.4, classes),
        1 if keep and classes == 2 else None,
    )
    problem = LinearProgram(
        [p[group == g] for g in range(groups)], np.bincount(group) / 240, np.ones(groups, bool), weights, gap, kept
    )
    adjustments, best = (
        problem.solve(np.full(classes, tolerance)),
        full_program(p, group, weights, gap, tolerance, kept),
    )
    assert problem.utility == pytest.approx(best, abs=1e-5)
    # The rule cannot split a node, so it may miss by the few that the program splits.
    decided = adjustments.values(p * weights, group).argmax(axis=1)
    assert (p * weights)[np.arange(240), decided].mean() >= best - 0.02
    assert gap != "parity" or np.ptp(problem.rates(adjustments), axis=0).max() <= tolerance + 2 * classes * groups / 240


@pytest.mark.parametrize("gap", ["parity", "opportunity"])
def test_a_held_out_rule_lowers_the_gap_on_test_nodes(gap):
    repaired = evenhop.repair(GRAPH, SCORES, axis="degree", gap=gap)
    before, after = (audit.gap(f"degree.{gap}_mean")["value"] for audit in (repaired.before, repaired))
    account = repaired.to_dict()["repair"]
    assert after < 0.6 * before and not account["by_construction"]
    assert account["cross_validation"]["after"] < account["cross_validation"]["before"]
    assert account["frontier"][0]["gap"] > account["frontier"][-1]["gap"]
    gained = sum(change["gained"] - change["lost"] for change in account["changes"])
    assert gained / (GRAPH.split == TEST).sum() == pytest.approx(repaired.accuracy - repaired.before.accuracy)


@pytest.mark.parametrize("axis", ["degree", "homophily", ["g", "degree"]], ids=str)
@pytest.mark.parametrize("fit_on", ["held-out", "decided"])
def test_no_test_label_is_used(axis, fit_on):
    other = replace(GRAPH, labels=Categories(np.where(GRAPH.split == TEST, 0, GRAPH.labels.codes), GRAPH.classes))
    first, second = (
        evenhop.repair(graph, SCORES, axis=axis, fit_on=fit_on, tolerance=0.02) for graph in (GRAPH, other)
    )
    assert first.rule == second.rule and (first.predictions["prediction"] == second.predictions["prediction"]).all()


def test_a_held_out_rule_ignores_the_test_nodes_scores():
    other = np.where((GRAPH.split == TEST)[:, None], SCORES[:, ::-1], SCORES)
    assert evenhop.repair(GRAPH, SCORES, axis="degree").rule == evenhop.repair(GRAPH, other, axis="degree").rule


def test_parity_on_the_decided_nodes_is_marked_as_true_by_construction():
    random = np.random.default_rng(0).dirichlet(np.ones(3), GRAPH.nodes)
    repaired = evenhop.repair(GRAPH, random, axis="g", fit_on="decided", tolerance=0)
    notes = " ".join(repaired.to_dict()["repair"]["notes"])
    assert repaired.gap("g.parity_max")["value"] < 0.01
    assert "by construction" in notes and "unlawful" in notes


@pytest.mark.parametrize(("scale", "gap"), [(1, "parity"), (1000, "parity"), (1, "opportunity")])
def test_the_operating_point_is_kept(scale, gap):
    graph = learnable(4000, classes=2)
    score = scale * scores_for(graph)[:, 1]
    threshold, test = np.quantile(score, 0.95), graph.split == TEST
    loose, tight = (
        evenhop.repair(
            graph, score, axis="degree_quantiles", gap=gap, threshold=threshold, tolerance=tolerance, fit_on="decided"
        )
        for tolerance in (1, 0)
    )
    assert ((loose.predictions["prediction"] == "1") == (score >= threshold)).all()
    assert (tight.predictions["prediction"] == "1")[test].mean() == pytest.approx(
        (score >= threshold)[test].mean(), abs=0.005
    )
    after, before = (each.gap(f"degree_quantiles.{gap}_max")["value"] for each in (tight, loose))
    assert after < (0.015 if gap == "parity" else 0.6 * before) < before


def test_an_opportunity_rule_keeps_a_deliberate_lean_towards_one_class():
    leaning = SCORES * [1, 1, 6] / (SCORES @ [1, 1, 6])[:, None]
    repaired = evenhop.repair(GRAPH, leaning, axis="degree_quantiles", gap="opportunity")
    assert (repaired.predictions["prediction"] == "2").mean() == pytest.approx(
        (leaning.argmax(axis=1) == 2).mean(), abs=0.04
    )


def test_costs_set_the_operating_point():
    repaired = evenhop.repair(GRAPH, SCORES, axis="degree", costs={2: 5}, tolerance=1)
    assert (repaired.predictions["prediction"].astype(int) == (SCORES * [1, 1, 5]).argmax(axis=1)).all()


def test_the_saved_rule_can_be_followed_by_hand_and_applied_later(cli):
    write_tables(tables(nodes=600))
    first = cli(REPAIR, "--axis", "degree", "--tolerance", 0, "--out", "first").json
    assert cli(REPAIR, "--rule", "first/rule.json", "--out", "second").json["axes"] == first["axes"]
    assert read_rows("second/predictions.csv") == read_rows("first/predictions.csv")

    rule, degree = json.loads(Path("first/rule.json").read_text()), evenhop.load(".").degree()
    (fix,) = rule["steps"]
    (_, low), (high, _) = rule["axes"][0]["grouping"]["ranges"]
    for row, own in zip(read_rows("first/predictions.csv"), degree, strict=True):
        group = fix["groups"][0 if own <= low else 1 if own > high else 2]
        p = {c: float(row[f"score_{c}"]) ** (1 / fix["calibration"]["temperature"]) for c in rule["classes"]}
        values = {c: fix["weights"][c] * p[c] / sum(p.values()) * group["factor"][c] + group["offset"][c] for c in p}
        assert values[row["prediction"]] == pytest.approx(max(values.values()), abs=1e-9)
    assert any(change["changed"] for change in first["repair"]["changes"])


def test_a_threshold_rule_applies_to_new_nodes_without_labels(cli):
    nodes, edges, predictions = tables(classes=("ok", "fraud"))
    write_tables((nodes, edges, [["id", "score"], *([row[0], row[3]] for row in predictions[1:])]))
    assert cli(REPAIR, *"--axis region --threshold 0.7 --positive fraud --tolerance 0 --out first".split()).status == 0  # noqa: SIM905
    write_rows("nodes.csv", [[row[0], row[3]] for row in nodes])
    assert rate(cli(REPAIR, "--rule", "first/rule.json", "--out", "second").json, "accuracy") is None
    first, second = ([row["prediction"] for row in read_rows(f"{out}/predictions.csv")] for out in ("first", "second"))
    assert first == second


def test_what_cannot_be_repaired_is_explained(cli):
    nodes, edges, predictions = tables()
    write_tables()
    cli(REPAIR, "--out", "out").refused("--axis")
    cli(REPAIR, "--axis", "degree", "--rule", "rule.json", "--out", "out").refused("Leave out --axis")
    write_tables((nodes, edges, [row[:2] for row in predictions]))
    cli(REPAIR, "--axis", "degree", "--out", "out").refused("needs scores")
    write_tables((nodes, edges, [predictions[0], *([row[0], "no", *row[2:]] for row in predictions[1:])]))
    cli(REPAIR, "--axis", "degree", "--out", "out").refused("--threshold")


@pytest.mark.filterwarnings("error::evenhop.support.warning.InputWarning")
def test_false_alarm_rates_are_evened_out_in_a_fixed_queue():
    graph, score = skewed()
    result = evenhop.repair(graph, score, axis="region", gap="false-positive", top_k=900, tolerance=0)
    test = graph.split == TEST
    flagged, negative, south = (
        result.decisions[test] == 1,
        graph.labels.codes[test] == 0,
        graph.attributes["region"].codes[test] == 1,
    )
    assert flagged.sum() == 900 and result.before.gap("region.false_positive_rate")["value"] > 0.1
    assert abs(flagged[negative & south].mean() - flagged[negative & ~south].mean()) < 0.02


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
        problem = solver.LinearProgram(groups, np.full(3, 1 / 3), np.ones(3, bool), np.ones(12), "parity", None)
        assert np.ptp(problem.rates(problem.solve(np.full(12, 0.04))), axis=0).max() < 0.05
        values.append(problem.utility)
    assert values[0] == pytest.approx(values[1], abs=0.001)


def test_a_hundred_classes_need_no_master_program(monkeypatch):
    monkeypatch.delattr(solver.LinearProgram, "_master")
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
