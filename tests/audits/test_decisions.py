"""A review queue, and one class against the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import FILES, learnable, scores_for, write_tables
from sklearn import metrics

import evenhop
from evenhop.graph import TEST

MANY = learnable(900, classes=4)
SCORES, TESTED = scores_for(MANY), MANY.split == TEST


def flagged(audit):
    return {
        row["group"]: round(row["nodes"] * row["selection_rate"])
        for row in audit.by_group
        if row["axis"] == "attribute:who"
    }


@pytest.mark.parametrize("ids", [[30, 4, 200, 1, 7, 9], ["f", "b", "c", "a", "e", "d"]])
def test_the_queue_is_of_audited_nodes_and_ties_go_by_id(ids):
    nodes = pd.DataFrame({"id": ids, "who": list("uvwxyz"), "label": [0, 1] * 3, "degree": 1, "homophily": 0.5})
    nodes = nodes.assign(split=["test"] * 3 + ["train"] + ["test"] * 2, score=[0.5, 0.5, 0.5, 0.99, 0.9, 0.1])
    for seed in range(3):
        audit = evenhop.audit(nodes=nodes.sample(frac=1, random_state=seed), top_k=2, sensitive="who")
        assert flagged(audit) == {"u": 0, "v": 1, "w": 0, "y": 1, "z": 0}
    assert any("lowest ids" in note for note in audit.to_dict()["notes"])


def test_the_queue_replaces_the_predicted_classes_and_leads_the_summary(cli):
    write_tables()
    rows = pd.read_csv("predictions.csv").merge(pd.read_csv("nodes.csv")).query("split == 'test'")
    caught = (rows.nlargest(7, "score_yes").label == "yes").sum()
    command = f"audit {FILES} --predictions predictions.csv --prediction-column none --top-k 7"
    audit = cli(command, "--json").json
    assert audit["overall"]["precision"]["value"] == pytest.approx(caught / 7) and audit["settings"]["top_k"] == 7
    assert f"flags 7 of {len(rows)} nodes as 'yes'. It catches {caught} of" in cli(command).out
    cli(command, "--threshold", 0.5).refused("--top-k replaces --threshold")
    cli(f"{command}00").refused("only 40 audited nodes")
    cli(f"audit {FILES} --predictions nodes.csv --prediction-column label --top-k 7").refused("needs scores")


def test_confident_logits_keep_their_order_in_the_queue():
    graph = replace(learnable(100, classes=2), split=None)
    logits = np.column_stack([np.zeros(100), 50 + graph.labels.codes + np.arange(100) / 1000])
    assert evenhop.audit(graph, logits, top_k=50).accuracy == 1


@pytest.mark.parametrize(
    ("given", "options", "expected"),
    [
        (SCORES, {}, SCORES.argmax(axis=1) == 2),
        (SCORES.argmax(axis=1), {}, SCORES.argmax(axis=1) == 2),
        (SCORES, {"threshold": 0.2}, SCORES[:, 2] >= 0.2),
        (np.log(SCORES) + 3, {"threshold": 0.2}, SCORES[:, 2] >= 0.2),
        (SCORES[:, 2], {"threshold": 0.2}, SCORES[:, 2] >= 0.2),
        (SCORES, {"top_k": 30}, SCORES[:, 2] >= np.sort(SCORES[TESTED, 2])[-30]),
    ],
)
def test_one_class_against_the_rest(given, options, expected):
    audit, truth = evenhop.audit(MANY, given, positive=2, **options).to_dict(), MANY.labels.codes[TESTED] == 2
    overall = {name: rate and rate["value"] for name, rate in audit["overall"].items()}
    assert (audit["classes"], audit["positive"]) == (["not 2", "2"], "2")
    assert overall["recall"] == pytest.approx(metrics.recall_score(truth, expected[TESTED]))
    assert overall["precision"] == pytest.approx(metrics.precision_score(truth, expected[TESTED]))
    area = metrics.roc_auc_score(truth, SCORES[TESTED, 2]) if given.dtype.kind == "f" else None
    assert overall["auc"] == pytest.approx(area)
    # Homophily is still that of the graph's own classes.
    assert audit["graph"] == evenhop.audit(MANY, SCORES).to_dict()["graph"]


def test_training_audits_one_class_against_the_rest_and_keeps_every_score():
    model = evenhop.train(MANY, "constant", positive=1)
    assert model.audit.to_dict()["classes"] == ["not 1", "1"] and "score_3" in model.predictions.columns


def test_many_classes_need_a_positive_one_for_a_queue_and_have_none_in_a_repair():
    with pytest.raises(evenhop.InputError, match="`positive`"):
        evenhop.audit(MANY, SCORES, top_k=5)
    with pytest.raises(evenhop.InputError, match="two classes"):
        evenhop.repair(MANY, SCORES, positive=2, axis="degree")
