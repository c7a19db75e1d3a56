"""Rules and audits that a release stored still open. Never write the samples again."""

import json

import numpy as np
import pytest
from damage import STORED, read
from samples import read_rows, words

import evenhop
from evenhop.fixes.rule import RULE_FORMAT
from evenhop.stored.rules import migrate_repair, migrate_rule


def keys(document, path=""):
    if isinstance(document, list):
        return {key for item in document for key in keys(item, path)}
    return (
        {path}.union(*(keys(value, f"{path}.{key}") for key, value in document.items()))
        if isinstance(document, dict)
        else {path}
    )


def test_a_stored_rule_decides_as_it_did():
    scores = STORED / "models" / "gcn" / "predictions.csv"
    applied = evenhop.repair(STORED / "graph", scores, rule=STORED / "repair" / "rule.json")
    assert applied.predictions["prediction"].tolist() == [
        row["prediction"] for row in read_rows(STORED / "repair" / "predictions.csv")
    ]
    old, (fix,) = read(STORED / "repair" / "rule.json"), applied.rule["steps"]
    assert all(fix[key] == old[key] for key in ("gap", "groups", "weights", "calibration"))
    assert all(applied.rule[key] == old[key] for key in ("classes", "axes", "threshold", "positive"))
    assert fix["fitted"] | {"group_nodes": applied.rule["group_nodes"]} == old["fitted"]


def test_the_first_releases_repair_opens_with_the_keys_of_a_new_one():
    scores = STORED / "models" / "gcn" / "predictions.csv"
    applied = evenhop.repair(STORED / "graph", scores, rule=STORED / "repair" / "rule.json")

    stored = evenhop.load_audit(STORED / "repair")
    assert stored.accuracy == applied.accuracy and stored.verdict in words(stored)
    new = evenhop.repair(STORED / "graph", scores, axis="degree", tolerance=0)
    migrated = migrate_repair(stored.to_dict()["repair"])
    assert keys(migrated["rule"]) == keys(new.rule)
    assert set(migrated) | {"thresholds", "changes_by_axis"} == set(new.to_dict()["repair"])


def test_a_stored_chain_of_fixes_decides_as_it_did():
    folder = STORED / "remedy"
    files = {"nodes": folder / "nodes.csv", "edges": folder / "edges.csv", "predictions": folder / "scores.csv"}
    applied, stored = evenhop.repair(**files, rule=folder / "rule.json"), read_rows(folder / "predictions.csv")
    assert applied.predictions["prediction"].tolist() == [row["prediction"] for row in stored]
    for name in ("score_1", "decision_score"):
        np.testing.assert_allclose(applied.predictions[name], [float(row[name]) for row in stored], atol=1e-4)
    assert applied.accuracy > applied.before.accuracy + 0.05


def test_the_audit_of_a_stored_chain_opens_whole():
    audit, old = evenhop.load_audit(STORED / "remedy"), read(STORED / "remedy" / "audit.json")
    kept = ("by_construction", "changes", "frontier", "cross_validation", "notes")
    assert all(audit.to_dict()["repair"][key] == old["repair"][key] for key in kept)
    assert audit.accuracy == old["accuracy"]
    assert "What improved" in words(audit) and audit.verdict in words(audit)


def test_a_rule_with_its_costs_and_edges_and_an_audit_with_its_population():
    folder, scores = STORED / "0.2.0", STORED / "models" / "gcn" / "predictions.csv"
    graph = {"nodes": STORED / "graph" / "nodes.csv", "edges": folder / "edges.csv"}
    applied = evenhop.repair(**graph, predictions=scores, rule=folder / "rule.json")
    assert applied.decisions.tolist() == [row["prediction"] for row in read_rows(folder / "predictions.csv")]
    assert evenhop.load_audit(folder).accuracy == read(folder / "audit.json")["accuracy"]


@pytest.mark.parametrize("name", ["even-out", "queue", "calibrate", "lift"])
def test_a_rule_of_the_last_release_decides_as_it_did(name):
    folder, graph = STORED / "0.1.0" / "rules", STORED / "remedy"
    files = {"nodes": graph / "nodes.csv", "edges": graph / "edges.csv", "predictions": graph / "scores.csv"}
    document = read(folder / f"{name}.json")
    rows = read_rows(folder / "decision_scores.csv")
    for rule in (folder / f"{name}.json", document, migrate_rule(document)):
        found = evenhop.repair(**files, rule=rule).predictions["decision_score"]
        stored = np.array([float(row[name]) for row in rows])
        np.testing.assert_allclose(found, stored, rtol=1e-4, atol=1e-4)
        assert ((found >= 0) == (stored >= 0)).all()
    assert document == read(folder / f"{name}.json")


@pytest.mark.parametrize("folder", ["repair", "remedy"])
def test_a_migrated_repair_is_of_todays_format_and_is_not_migrated_again(folder):
    migrated = migrate_repair(read(STORED / folder / "audit.json")["repair"])
    assert migrated["rule"]["format"] == RULE_FORMAT and "comparison" in migrated
    assert migrate_repair(migrated) == migrated == json.loads(json.dumps(migrated))
