import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import FILES, learnable, scores_for, write_tables
from scipy import stats
from simulated import without_edges
from sklearn import metrics

import evenhop
from evenhop.support.warning import InputWarning

STORED = Path(__file__).parents[1] / "stored"
LINKED = replace(learnable(4000, classes=2), split=None)
GRAPH = without_edges(LINKED)
LABELS, OLD, NEW = GRAPH.labels.codes, scores_for(GRAPH), scores_for(GRAPH, signal=2)


def test_paired_figures_are_those_of_the_two_audits():
    result = evenhop.compare(LINKED, NEW, OLD).to_dict()
    before, after = (evenhop.audit(LINKED, scores) for scores in (OLD, NEW))
    assert result["paired"] and result["status"] == "better"
    for name, change in result["differences"].items():
        old, new = (each.gap(name) if "." in name else each.to_dict()["overall"][name] for each in (before, after))
        assert (change["before"], change["after"]) == pytest.approx((old["value"], new["value"])), name
        assert change["low"] <= change["value"] == pytest.approx(new["value"] - old["value"])
    changes = [group["measures"]["recall"]["after"] for group in result["axes"]["attribute:g"]["groups"]]
    assert changes == after.by_group["recall"][-2:]


@pytest.mark.parametrize("measure", ["accuracy", "precision", "auc"])
def test_paired_intervals_are_the_bootstraps(measure):
    def change(rows):
        oracle = getattr(metrics, f"{measure}_score".replace("auc", "roc_auc"))
        old, new = (
            oracle(LABELS[rows], s[rows, 1] if measure == "auc" else s[rows].argmax(axis=1)) for s in (OLD, NEW)
        )
        return new - old

    resampled = stats.bootstrap([np.arange(4000)], change, n_resamples=200, method="percentile", rng=0)
    found = evenhop.compare(GRAPH, NEW, OLD).differences[measure]
    assert (found["high"] - found["low"]) / 2 == pytest.approx(2.05 * resampled.standard_error, rel=0.15)


def test_pairing_narrows_the_interval_of_near_identical_models():
    old = OLD.argmax(axis=1)
    new = np.where(np.arange(4000) < 300, LABELS, old)
    paired = evenhop.compare(GRAPH, new, old)
    apart = evenhop.compare(audits=[evenhop.audit(GRAPH, each) for each in (old, new)])
    for name in ("accuracy", "degree.accuracy"):
        widths = [each.differences[name]["high"] - each.differences[name]["low"] for each in (paired, apart)]
        assert widths[0] < widths[1] / 3
    assert (paired.status, apart.status, apart.to_dict()["paired"]) == ("better", "unchanged", False)


def test_a_model_is_no_different_from_itself():
    result = evenhop.compare(LINKED, OLD, OLD, fail_if_worse=["auc=0", "g.recall=0"])
    assert result.status == "unchanged" and result.passed
    assert all(each["low"] <= each["value"] == 0 <= each["high"] for each in result.differences.values())


def test_harm_to_one_group_is_said_first_and_fails_its_gate():
    low = GRAPH.degree() <= np.percentile(GRAPH.degree(), 20)
    old, new = OLD.argmax(axis=1), np.where(low, 0, LABELS)
    gates = {
        "accuracy=0": True,
        "degree.accuracy=0.02": False,
        "degree.accuracy=0.9": True,
        "degree.recall_ratio=0.1": False,
    }
    result = evenhop.compare(GRAPH, new, against=old, fail_if_worse=list(gates))
    assert result.status == "mixed" and result.verdict.index("(-") < result.verdict.index("(+")
    assert [gate["passed"] for gate in result.to_dict()["gates"]] == list(gates.values())


def test_a_model_that_skips_nodes_is_worse_in_coverage():
    old = dict(enumerate(OLD.argmax(axis=1)))
    new = {node: decision for node, decision in old.items() if decision == LABELS[node]}
    with pytest.warns(InputWarning, match="only one model predicts"):
        result = evenhop.compare(GRAPH, new, old, fail_if_worse="coverage=0.01")
    assert result.differences["accuracy"]["value"] == 0 and result.status == "worse" and not result.passed


def test_nodes_that_either_model_was_trained_on_are_left_out():
    tables = [
        pd.DataFrame({"id": np.arange(4000), "prediction": LABELS, "split": np.where(is_training, "train", "test")})
        for is_training in (np.arange(4000) < 1000, np.arange(4000) >= 3500)
    ]
    assert evenhop.compare(GRAPH, *tables).to_dict()["audited"] == {"before": 2500, "after": 2500}


def test_two_audits_with_other_cut_points_say_so():
    denser = replace(GRAPH, given_structure={**GRAPH.given_structure, "degree": GRAPH.degree() + 5}, sensitive=())
    result = evenhop.compare(audits=(evenhop.audit(GRAPH, OLD), evenhop.audit(denser, OLD))).to_dict()
    notes, lowest = " ".join(result["notes"]), result["axes"]["degree"]["groups"][0]
    assert (
        f"cut points differ: {lowest['name_before']} became {lowest['name']}" in notes and "not compared: g." in notes
    )
    assert lowest["nodes"]["before"] == lowest["nodes"]["after"] and result["status"] == "unchanged"


def test_an_audit_of_the_first_release_is_compared_by_its_counts():
    stored = evenhop.load_audit(STORED / "repair")
    again = evenhop.repair(STORED / "graph", STORED / "models/gcn/predictions.csv", rule=STORED / "repair/rule.json")
    result = evenhop.compare(audits=[STORED / "repair", again])
    for name in ("accuracy", "balanced_accuracy", "recall", "precision", "selection_rate", "degree.accuracy"):
        assert result.differences[name]["value"] == pytest.approx(0) and result.differences[name]["low"] < 0
    assert stored.status != "clear" and stored.by_group["recall"] == again.by_group["recall"]


def test_a_repairs_before_and_after_is_this_comparison():
    repaired = evenhop.repair(LINKED, OLD, axis="degree")
    assert repaired.comparison.differences == evenhop.compare(LINKED, repaired.predictions, OLD).differences
    assert repaired.comparison.differences["degree.parity_mean"]["shift"] == "better"


def test_from_the_shell(cli):
    write_tables()
    pd.read_csv("nodes.csv").rename(columns={"label": "prediction"})[["id", "prediction"]].to_csv(
        "perfect.csv", index=False
    )
    command = f"compare {FILES} --predictions predictions.csv --against perfect.csv --split-column none"
    command += " --fail-if-worse accuracy=0.01"
    ran = cli(command, "--out", "out")
    document = json.loads(Path("out/comparison.json").read_text())
    assert ran.status == 1 and "are worse" in ran.out and Path("out/report.html").exists()
    assert document["differences"]["accuracy"]["before"] == 1 and document["differences"]["auc"] is None
    for name in ("perfect", "predictions"):
        assert cli(f"audit {FILES} --predictions {name}.csv --out {name}").status == 0
    assert cli("compare --audits predictions perfect/audit.json --fail-if-worse accuracy=0 --json").status == 0
    cli("compare --audits predictions perfect --cuts 0 5").refused("as they were made")
    cli(f"compare {FILES} --predictions predictions.csv").refused("--against")
    cli(command, "--fail-if-worse", "selection_rate=0.1").refused("overall measure")
    cli(command, "--fail-if-worse", "age.accuracy=0.1").refused("no axis")
    assert cli(f"audit {FILES} --predictions perfect.csv --positive no --out other").status == 0
    cli("compare --audits perfect other").refused("different positive classes")
