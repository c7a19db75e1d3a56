"""Rules and audits that a release stored still open. Never write the samples again."""

import json
from pathlib import Path

import numpy as np
from samples import read_rows, words

import evenhop

STORED = Path(__file__).parents[1] / "stored"


def keys(document, path=""):
    if isinstance(document, list):
        return {key for item in document for key in keys(item, path)}
    return (
        {path}.union(*(keys(value, f"{path}.{key}") for key, value in document.items()))
        if isinstance(document, dict)
        else {path}
    )


def test_a_stored_rule_decides_as_it_did_and_the_audit_keeps_its_keys():
    scores = STORED / "models" / "gcn" / "predictions.csv"
    applied = evenhop.repair(STORED / "graph", scores, rule=STORED / "repair" / "rule.json")
    assert applied.predictions["prediction"].tolist() == [
        row["prediction"] for row in read_rows(STORED / "repair" / "predictions.csv")
    ]
    assert applied.rule == json.loads((STORED / "repair" / "rule.json").read_text()) | {"version": evenhop.__version__}

    stored = evenhop.load_audit(STORED / "repair")
    assert stored.accuracy == applied.accuracy and stored.verdict in words(stored)
    assert keys(stored.to_dict()) <= keys(
        evenhop.repair(STORED / "graph", scores, axis="degree", tolerance=0).to_dict()
    )


def test_a_stored_chain_of_fixes_decides_as_it_did():
    folder = STORED / "remedy"
    files = {"nodes": folder / "nodes.csv", "edges": folder / "edges.csv", "predictions": folder / "scores.csv"}
    applied, stored = evenhop.repair(**files, rule=folder / "rule.json"), read_rows(folder / "predictions.csv")
    assert applied.predictions["prediction"].tolist() == [row["prediction"] for row in stored]
    for name in ("score_1", "decision_score"):
        np.testing.assert_allclose(applied.predictions[name], [float(row[name]) for row in stored], atol=1e-4)
    assert applied.accuracy > applied.before.accuracy + 0.05

    audit = evenhop.load_audit(folder)
    assert audit.to_dict() == json.loads((folder / "audit.json").read_text())
    shown = words(audit)
    assert "What improved" in shown and "This one gap could be nothing" in shown


def test_a_rule_with_its_costs_and_edges_and_an_audit_with_its_population():
    folder, scores = STORED / "0.2.0", STORED / "models" / "gcn" / "predictions.csv"
    graph = {"nodes": STORED / "graph" / "nodes.csv", "edges": folder / "edges.csv"}
    applied = evenhop.repair(**graph, predictions=scores, rule=folder / "rule.json")
    assert applied.decisions.tolist() == [row["prediction"] for row in read_rows(folder / "predictions.csv")]
    assert evenhop.load_audit(folder).to_dict() == json.loads((folder / "audit.json").read_text())
