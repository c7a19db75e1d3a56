"""Verdicts, gates, comparisons and stored results of numbers, label sets, rankings and measured columns."""

from dataclasses import replace

import numpy as np
import other_tasks
import pandas as pd
import pytest
from damage import shown
from samples import learnable
from simulated import Communities
from task_samples import TASKS, as_flags, linked, numbers

import evenhop

EACH_TASK = pytest.mark.parametrize("lead", TASKS)
ON_DEGREE = ("degree", "degree_quantiles")


@EACH_TASK
def test_a_planted_gap_is_found_and_fails_its_gate(lead, cli):
    flags = f"{as_flags(TASKS[lead]())} --fail-above degree.{lead}=0.05 --fail-below coverage=1"
    ran = cli(f"audit {flags} --out out --export-nodes audited.csv")
    audit = evenhop.load_audit("out")
    first, (low, high) = audit.findings[0], audit.by_group[lead][:2]
    assert (ran.status, audit.status, first["gap"], first["robust"]) == (1, "gaps", lead, True)
    assert first["axis"] in ON_DEGREE and "at most" in audit.verdict
    assert [gate["passed"] for gate in audit.to_dict()["gates"]] == [False, True]
    assert audit.gap(f"degree.{lead}")["value"] == pytest.approx(abs(low - high))
    assert audit.to_dict()["axes"] == evenhop.audit(**TASKS[lead]()).to_dict()["axes"]
    exported = pd.read_csv("audited.csv").groupby("group:degree")[f"measure:{lead}"].mean()
    assert sorted(exported) == pytest.approx(sorted([low, high]))


@EACH_TASK
def test_a_comparison_sees_the_gap_come_and_go(lead):
    biased, fair = TASKS[lead](), TASKS[lead](worse=0)
    gate = {"fail_if_worse": f"degree.{lead}=0.01"}
    worse = evenhop.compare(**biased, against=fair["predictions"], **gate)
    better = evenhop.compare(**fair, against=biased["predictions"], **gate)
    same = evenhop.compare(**fair, against=fair["predictions"], **gate)
    audits = [evenhop.audit(**each) for each in (fair, biased)]
    stored = evenhop.compare(audits=audits, **gate)
    outcomes = [(each.status, each.passed) for each in (worse, better, same, stored)]
    assert outcomes == [("worse", False), ("better", True), ("unchanged", True), ("worse", False)]
    gaps = [audit.gap(f"degree.{lead}")["value"] for audit in audits]
    for change in (worse.differences[f"degree.{lead}"], stored.differences[f"degree.{lead}"]):
        assert [change["before"], change["after"]] == pytest.approx(gaps)
    widths = [each.differences[lead]["high"] - each.differences[lead]["low"] for each in (worse, stored)]
    assert widths[0] < widths[1]


def test_clear_needs_enough_nodes_and_labels_in_every_group():
    given = numbers(6000, worse=0)
    assert evenhop.audit(**given).status == "clear"
    assert evenhop.audit(**numbers(150, worse=0)).status == "undecided"
    is_low = evenhop.load(nodes=given["nodes"], edges=given["edges"], task="number").degree() <= 3
    unlabelled = evenhop.audit(**given | {"nodes": given["nodes"].assign(label=given["nodes"].label.mask(is_low))})
    assert unlabelled.status == "undecided" and "too few labels" in unlabelled.verdict
    with pytest.warns(UserWarning, match="Missing predictions depend on the group"):
        assert evenhop.audit(**given | {"predictions": given["predictions"][~is_low]}).status == "undecided"


def test_a_gap_that_the_true_values_explain_is_neither_a_finding_nor_clear():
    people, edges, is_low = linked(2000, random := np.random.default_rng(0))
    true = 2 * is_low + random.normal(size=2000)
    audit = evenhop.audit(nodes=people.assign(label=true), edges=edges, predictions=true / 2, task="number")
    assert audit.status == "undecided" and "as the groups' true values would make it" in audit.verdict
    assert audit.gap("degree.bias")["chance"] == pytest.approx(audit.gap("degree.bias")["value"], rel=0.02)


def test_without_labels_the_predictions_are_compared():
    people, edges, is_low = linked(600, random := np.random.default_rng(0))
    given = {"nodes": people.assign(label=np.nan), "edges": edges, "task": "number"}
    audit = evenhop.audit(**given, predictions=is_low + random.normal(size=600))
    assert audit.findings[0]["gap"] == "mean_prediction" and "cannot be told" in " ".join(audit.to_dict()["notes"])
    assert evenhop.audit(**given, predictions=np.ones(600)).status == "undecided"


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e7)])
def test_a_numbers_unit_and_origin_change_no_finding(scale, shift):
    given = numbers()
    moved = {
        name: given[name].assign(**{column: given[name][column] * scale + shift})
        for name, column in (("nodes", "label"), ("predictions", "prediction"))
    }
    plain, scaled = (evenhop.audit(**each).gap("degree.mae") for each in (given, given | moved))
    assert [scaled[key] / scale for key in ("low", "value", "high")] == pytest.approx(
        [plain[key] for key in ("low", "value", "high")], rel=1e-4
    )
    assert scaled["p_value"] == pytest.approx(plain["p_value"], rel=0.05)


def test_only_test_nodes_are_audited():
    given = numbers()
    given["nodes"]["split"] = np.where(given["nodes"].id % 3, "train", "test")
    errors = (given["predictions"].prediction - given["nodes"].label).abs()[::3]
    audit = evenhop.audit(**given).to_dict()
    assert (audit["audited"], audit["overall"]["mae"]["value"]) == (200, pytest.approx(errors.mean()))


GRAPH = learnable(600, classes=2)


def classifier(signal, wait_at_low_degrees):
    wait = np.random.default_rng(0).random(GRAPH.nodes) + wait_at_low_degrees * (GRAPH.degree() < 8)
    predicted = (np.random.default_rng(1).normal(size=GRAPH.nodes) < signal) == GRAPH.labels.codes
    return pd.DataFrame({"id": GRAPH.ids, "prediction": predicted.astype(int), "wait": wait})


def caught(true, predicted):
    return np.mean(true * predicted)


def test_a_gap_in_a_measured_column_counts_in_a_classifiers_audit(tmp_path):
    plain = evenhop.audit(GRAPH, classifier(2, 1))
    gates = {"fail_above": "degree.wait=0.5", "fail_below": ["accuracy=0.5", "caught=0.2"]}
    audit = evenhop.audit(GRAPH, classifier(2, 1), measure="wait", metrics={"caught": caught}, **gates)
    assert (plain.status, audit.status, audit.passed) == ("undecided", "gaps", False)
    assert audit.verdict.startswith("Wait is higher for nodes with at most")
    assert [gate["gap"] for gate in audit.to_dict()["gates"]] == ["degree.wait", "accuracy", "caught"]
    for name, axis in plain.to_dict()["axes"].items():
        assert axis["gaps"].items() < audit.to_dict()["axes"][name]["gaps"].items()
    assert all(row.items() < wider.items() for row, wider in zip(plain.by_group, audit.by_group, strict=True))
    tested = GRAPH.split == 2
    expected = caught(GRAPH.labels.codes[tested], classifier(2, 1).prediction[tested])
    assert audit.to_dict()["overall"]["caught"]["value"] == pytest.approx(expected)
    audit.save(tmp_path / "audit.json")
    assert str(evenhop.load_audit(tmp_path)) == str(audit)


def test_a_classifier_is_not_clear_while_a_measured_column_is_unsettled():
    graph = replace(learnable(6000, classes=2), split=None)
    wait = np.where(np.arange(6000) % 100, np.nan, np.random.default_rng(0).exponential(size=6000))
    assert evenhop.audit(graph, graph.labels.codes, metrics=caught).status == "clear"
    audit = evenhop.audit(graph, graph.labels.codes, measure={"wait": wait})
    assert (audit.status, audit.to_dict()["axes"]["degree"]["unsettled"]) == ("undecided", ["wait"])
    assert "too few values to judge wait" in audit.verdict


def test_a_group_without_any_prediction_keeps_an_audit_of_numbers_from_being_clear():
    given = numbers(12000, worse=0)
    given["predictions"] = given["predictions"][given["nodes"].region == "north"]
    with pytest.warns(UserWarning, match="Missing predictions depend on the group"):
        audit = evenhop.audit(**given, sensitive="region")
    assert (audit.to_dict()["axes"]["degree"]["status"], audit.status) == ("clear", "undecided")


@pytest.mark.parametrize(("new", "failed"), [((0, 0), [True, False]), ((2, 1), [False, True])])
def test_classifiers_and_their_measured_columns_are_both_compared(new, failed):
    models, gates = (classifier(2, 0), classifier(*new)), ["accuracy=0.1", "degree.wait=0.1"]
    paired = evenhop.compare(GRAPH, models[1], models[0], measure="wait", fail_if_worse=gates)
    stored = evenhop.compare(
        audits=[evenhop.audit(GRAPH, each, measure="wait") for each in models], fail_if_worse=gates
    )
    for result in (paired, stored):
        assert result.status in ("worse", "mixed") and "Wait" in shown(result)[0]
        assert [not gate["passed"] for gate in result.to_dict()["gates"]] == failed


@pytest.mark.parametrize(
    ("setting", "planted"),
    [
        (other_tasks.numbers(1, "lognormal"), 1),
        (other_tasks.numbers(1, "none"), 0.5),
        (other_tasks.rankings, 0.6),
    ],
    ids=["heavy tails", "no noise", "ranking"],
)
def test_a_quick_simulation_keeps_the_promises(setting, planted):
    """The limits allow for the noise of so few audits."""
    case = other_tasks.Case(setting, planted, Communities(1, 600))
    shares = other_tasks.simulate(case, 10, np.random.default_rng(0), draws=100)
    assert shares["alarm"] <= 0.2 and shares["found"] >= 0.8 and shares["clear"] == 0
    assert shares["means"] >= 0.85 and shares["gaps"] >= 0.85


def test_a_gap_that_lies_in_rare_large_errors_is_found():
    people, edges, is_low = linked(6000, random := np.random.default_rng(0))
    true, is_blunder = random.normal(size=6000), is_low & (random.random(6000) < 0.02)
    errors = np.where(is_blunder, 100, random.normal(size=6000) * np.where(is_low, 0.95, 1))
    audit = evenhop.audit(nodes=people.assign(label=true), edges=edges, predictions=true + errors, task="number")
    assert any(each["gap"] == "mae" and each["axis"] in ON_DEGREE and each["value"] > 1 for each in audit.findings)
