"""What a release promises: what it stored still opens.

The files under stored/ were written by the release that introduced their format. Never write them again; add a
folder for a new format.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from samples import read_rows, words

import evenhop

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("model", sorted(folder.name for folder in (STORED / "models").iterdir()))
def test_a_stored_model_predicts_what_it_did(model):
    stored, table = (
        read_rows(STORED / "models" / model / "predictions.csv"),
        evenhop.predict(STORED / "models" / model, STORED / "graph"),
    )
    assert table["prediction"][: len(stored)].tolist() == [row["prediction"] for row in stored]
    np.testing.assert_allclose(
        table["score_yes"][: len(stored)], [float(row["score_yes"]) for row in stored], atol=1e-4
    )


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


def test_a_model_that_stored_its_labels_still_needs_none():
    graph = evenhop.load(STORED / "graph")
    unlabelled = graph.with_labels_of(np.zeros(graph.nodes, bool))
    with_labels, without = (evenhop.predict(STORED / "models" / "even-lifted", each) for each in (graph, unlabelled))
    assert with_labels["score_yes"].tolist() == without["score_yes"].tolist()


def test_a_stored_study_opens_whole():
    from evenhop.experiments.store import RunStore

    study, store = evenhop.load_study(STORED / "study"), RunStore(STORED / "study", "stored", force=False)
    assert len(study.rows) == 32 and "gcn" in str(study)
    assert all(store.load(row["run"]).scores.shape == (210, 2) for row in study.rows)
    assert len(evenhop.list_runs(STORED / "stored.toml").to_dict()["runs"]) == 8


def test_a_users_method_and_folder_keep_names_that_were_built_in_later(cli, monkeypatch):
    from evenhop.experiments.jobs import resolve
    from evenhop.methods import registry
    from evenhop.methods.zoo.plain import MLP

    monkeypatch.setattr(registry, "_registered", {})
    registry.register("link")(MLP)
    evenhop.export(STORED / "graph", out="actor")
    assert (graph := evenhop.load("actor")).nodes == 210
    assert resolve("link", None, {}, graph)[0] is MLP
