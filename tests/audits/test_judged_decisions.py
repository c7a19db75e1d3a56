"""A gate judges the decisions that go live, on the nodes that no model was trained on, whoever reads its output."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import FILES, learnable, scores_for, write_tables
from sklearn import metrics

import evenhop
from evenhop.graph import TEST, TRAIN
from evenhop.support.warning import InputWarning

GRAPH = learnable(4000, classes=2)
LABELS, SCORE, TESTED = GRAPH.labels.codes, scores_for(GRAPH)[:, 1], GRAPH.split == TEST
PARTS = np.array(["train", "val", "test"])


def table(**columns):
    return pd.DataFrame({"id": GRAPH.ids, **columns})


def recall(flagged, rows=TESTED):
    return metrics.recall_score(LABELS[rows], np.asarray(flagged)[rows].astype(int))


def overall(result, name):
    return result.to_dict()["overall"][name]["value"]


@pytest.mark.parametrize("options", [{}, {"prediction_column": "none"}, {"score_column": "score_1"}])
@pytest.mark.parametrize("fix", ["even-out", "calibrate"])
def test_a_repairs_output_keeps_its_decisions_beside_a_threshold(fix, options):
    repaired = evenhop.repair(GRAPH, SCORE, threshold=0.3, fix=fix, axis="degree_quantiles")
    after = recall(repaired.decisions)
    assert after != recall(repaired.predictions["score_1"] >= 0.3)
    change = evenhop.compare(GRAPH, repaired.predictions, table(score_1=SCORE), threshold=0.3, **options)
    found = change.differences["recall"]
    assert (found["before"], found["after"]) == pytest.approx((recall(SCORE >= 0.3), after))
    assert overall(evenhop.audit(GRAPH, repaired.predictions, threshold=0.3, **options), "recall") == after


@pytest.mark.parametrize("positive", [0, 1])
def test_a_repairs_queue_goes_by_its_decision_score(positive):
    repaired = evenhop.repair(GRAPH, SCORE, top_k=200, axis="degree_quantiles")
    same = evenhop.audit(GRAPH, repaired.predictions, top_k=200)
    assert same.accuracy == repaired.accuracy
    shorter = evenhop.audit(GRAPH, repaired.predictions, top_k=50, positive=positive)
    first = np.argsort((1 - 2 * positive) * repaired.predictions["decision_score"][TESTED])[:50]
    assert overall(shorter, "precision") == pytest.approx(np.mean(LABELS[TESTED][first] == positive))


@pytest.mark.parametrize("deciding", [{"threshold": 0.3}, {"top_k": 200}])
def test_other_decisions_that_disagree_are_refused_and_both_ways_out_work(deciding):
    flagged = (SCORE >= 0.3) & (GRAPH.degree() > 5)
    given = table(prediction=flagged.astype(int), score=SCORE)
    with pytest.raises(evenhop.InputError, match="prediction_column='none'"):
        evenhop.compare(GRAPH, given, SCORE, **deciding)
    assert overall(evenhop.audit(GRAPH, given), "recall") == pytest.approx(recall(flagged))
    by_scores = evenhop.audit(GRAPH, given, prediction_column="none", **deciding)
    assert by_scores.accuracy == evenhop.audit(GRAPH, SCORE, **deciding).accuracy


def test_decisions_that_agree_but_for_rounding_are_taken():
    given = table(prediction=(SCORE >= 0.3).astype(int), score=SCORE.round(2))
    assert overall(evenhop.audit(GRAPH, given, threshold=0.3), "recall") == recall(SCORE.round(2) >= 0.3)


def test_a_classifiers_own_decision_score_is_a_score_like_any_other():
    given = table(prediction=(SCORE >= 0.5).astype(int), decision_score=SCORE - 0.5)
    options = {"score_column": "decision_score", "prediction_column": "none"}
    assert overall(evenhop.audit(GRAPH, given, threshold=0.2, **options), "recall") == recall(SCORE - 0.5 >= 0.2)


def test_a_threshold_goes_by_a_vector_of_scores_and_not_by_numbered_classes_beside_it():
    given = table(prediction=(SCORE >= 0.5).astype(int), score=np.column_stack([1 - SCORE, SCORE]).tolist())
    with pytest.raises(evenhop.InputError, match="has predictions of its own"):
        evenhop.audit(GRAPH, given, threshold=0.2)


def test_a_saved_rule_brings_its_threshold_to_a_table_with_decisions():
    fitted = evenhop.repair(GRAPH, SCORE, threshold=0.3, axis="degree")
    applied = evenhop.repair(GRAPH, table(prediction=(SCORE >= 0.5).astype(int), score=SCORE), rule=fitted.rule)
    assert (applied.decisions == fitted.decisions).all()


def test_sets_of_labels_that_disagree_with_the_threshold_are_refused():
    nodes = table(label=np.where(LABELS, "a|b", "b"), degree=1, homophily=1.0)
    given = table(prediction=np.where(SCORE >= 0.5, "a|b", "b"), score_a=SCORE, score_b=0.9)
    agreeing = evenhop.audit(nodes=nodes, predictions=given, task="labels", threshold=0.5)
    assert overall(agreeing, "recall:a") == pytest.approx(recall(SCORE >= 0.5, slice(None)))
    with pytest.raises(evenhop.InputError, match=f"would change {((SCORE >= 0.2) & (SCORE < 0.5)).sum():,} of"):
        evenhop.audit(nodes=nodes, predictions=given, task="labels", threshold=0.2)


def test_both_queues_are_cut_on_the_nodes_that_are_compared():
    places, graph = np.arange(4000), replace(GRAPH, split=None)
    worse = SCORE + np.random.default_rng(0).normal(0, 0.3, 4000)
    old = table(score=SCORE, split=np.where(places < 1000, "train", "test"))
    new = table(score=worse, split=np.where(places < 2500, "train", "test"))[:-100]
    with pytest.warns(InputWarning, match="only one model predicts"):
        changes = evenhop.compare(graph, new, old, top_k=300).differences
    shared = places[2500:-100]
    assert changes["selection_rate"]["before"] == changes["selection_rate"]["after"] == 300 / len(shared)
    expected = [LABELS[shared][np.argsort(-score[shared])[:300]].mean() for score in (SCORE, worse)]
    assert [changes["precision"][side] for side in ("before", "after")] == pytest.approx(expected)


@pytest.mark.parametrize("graph_marks", [GRAPH.split, np.where(TESTED, TEST, -1)], ids=["every part", "only tests"])
def test_a_split_in_the_predictions_cannot_bring_in_training_nodes(graph_marks):
    flagged = np.where(TESTED, SCORE >= 0.5, LABELS)
    given = table(prediction=flagged.astype(int), split="test")
    with pytest.warns(InputWarning, match=f"differ on whether {(~TESTED).sum():,} nodes"):
        result = evenhop.audit(replace(GRAPH, split=graph_marks), given, fail_below="recall=0.85")
    assert overall(result, "recall") == pytest.approx(recall(flagged)) and not result.passed


def test_the_same_holds_for_a_number():
    nodes = table(label=SCORE, split=PARTS[GRAPH.split], degree=1, homophily=1.0)
    given = table(prediction=np.where(TESTED, SCORE + 1, SCORE), split="test")
    with pytest.warns(InputWarning, match="are not audited"):
        assert overall(evenhop.audit(nodes=nodes, predictions=given, task="number"), "mae") == pytest.approx(1)


def test_a_model_with_another_split_is_audited_on_it_when_the_advice_is_followed():
    other = np.roll(GRAPH.split, 1)
    given = table(score=SCORE, split=PARTS[other])
    with pytest.warns(InputWarning, match="trained with its own split"):
        assert evenhop.audit(GRAPH, given, threshold=0.5).to_dict()["audited"] == (TESTED & (other == TEST)).sum()
    followed = evenhop.audit(GRAPH, given, split=given, threshold=0.5)
    assert overall(followed, "recall") == pytest.approx(recall(SCORE >= 0.5, other == TEST))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_hard_rows_cannot_leave_through_the_predictions_own_split():
    flagged = (SCORE >= 0.5).astype(int)
    is_hard = TESTED & (flagged != LABELS)
    relabelled = evenhop.audit(GRAPH, table(prediction=flagged, split=PARTS[np.where(is_hard, TRAIN, GRAPH.split)]))
    dropped = evenhop.audit(replace(GRAPH, split=None), table(prediction=flagged, split=PARTS[GRAPH.split])[~is_hard])
    for result in (relabelled, dropped):
        assert overall(result, "coverage") == pytest.approx(1 - is_hard.sum() / TESTED.sum())


@pytest.mark.parametrize(("flags", "status"), [("", 0), ("--json", 0), ("--fail-below accuracy=1", 1), ("-x", 2)])
def test_a_reader_that_has_gone_leaves_the_exit_status_and_the_files_as_they_are(cli, flags, status):
    write_tables()
    reader, writer = os.pipe()
    os.close(reader)
    command = f"-m evenhop audit {FILES} --predictions predictions.csv --out out {flags}".split()
    ran = subprocess.run([sys.executable, *command], stdout=writer, stderr=writer)
    os.close(writer)
    assert ran.returncode == status and (status == 2 or evenhop.load_audit("out").accuracy > 0.5)


def test_an_exit_in_a_library_does_not_pass_for_a_gates_outcome(cli, monkeypatch):
    monkeypatch.setattr("evenhop.api.graphs.describe_datasets", lambda: sys.exit(1))
    assert cli("datasets").status == 3
