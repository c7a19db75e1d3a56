"""What an audit may claim, and its gates."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import evenhop
from evenhop.support.warning import InputWarning


def people(nodes=8000, positives=0.5, recalls=(0.85, 0.85), false_alarms=(0.15, 0.15), labelled=None, seed=0):
    """A node table with its predictions, and with degree and homophily in place of edges."""
    random = np.random.default_rng(seed)
    group, truth = np.arange(nodes) % 2, random.random(nodes) < positives
    flagged = random.random(nodes) < np.where(truth, np.take(recalls, group), np.take(false_alarms, group))
    known = np.arange(nodes) < (nodes if labelled is None else labelled)
    return pd.DataFrame(
        {
            "id": np.arange(nodes),
            "label": np.where(known, np.where(truth, "yes", "no"), None),
            "prediction": np.where(flagged, "yes", "no"),
            "region": np.take(["north", "south"], group),
            "degree": random.geometric(0.15, nodes),
            "homophily": np.where(known, random.random(nodes), np.nan),
        }
    )


def audit(nodes, **options):
    return evenhop.audit(nodes=nodes, **{"sensitive": "region", **options})


def gate(nodes, **options):
    return audit(nodes, **options).to_dict()["gates"][0]


def test_a_fair_model_with_ample_labels_is_clear_and_says_what_could_be_hidden():
    result = audit(people(20_000))
    largest = result.gap("degree.opportunity_max")["high"]
    assert result.status == "clear" and largest <= 0.1 and f"{100 * largest:.1f} points" in result.verdict
    assert any("assumed to be independent" in note for note in result.to_dict()["notes"])


def test_a_finding_says_who_how_badly_and_how_surely():
    nodes = people(recalls=(0.85, 0.6))
    result = audit(nodes)
    caught = nodes[nodes.label == "yes"].groupby("region").prediction.apply(lambda each: (each == "yes").mean())
    found = next(each for each in result.findings if "within" not in each)
    assert result.status == result.to_dict()["axes"]["attribute:region"]["status"] == "gaps"
    assert found["value"] == pytest.approx(caught["north"] - caught["south"]) and found["low"] < 0.25 < found["high"]
    assert "region = south" in result.verdict and f"{100 * found['low']:.1f} to" in result.verdict


def test_a_finding_quotes_its_evidence_and_not_the_widest_gap():
    nodes = people(20_000, positives=0.002, recalls=(0.8, 0.55), false_alarms=(0.1, 0.2))
    result = audit(nodes)
    found = next(each for each in result.findings if "within" not in each)
    assert result.gap("region.recall")["value"] > found["value"] == pytest.approx(0.1, abs=0.02)
    assert found["contrast"]["class"] == "no"


@pytest.mark.parametrize("labelled", [0, 1, 20, 100])
def test_few_labels_do_not_hide_a_gap_in_decisions(labelled):
    result = audit(people(recalls=(0.6, 0.3), false_alarms=(0.6, 0.3), labelled=labelled), positive="yes")
    found = next(each for each in result.findings if "within" not in each)
    assert result.status == "gaps" and found["value"] == pytest.approx(0.3, abs=0.03)
    assert labelled == 100 or "labels are too few to say whether nodes with the same true label" in found["text"]


def test_labels_that_explain_a_gap_in_decisions_remove_it():
    nodes = people(labelled=1500)
    truth = np.random.default_rng(1).random(len(nodes)) < np.where(nodes.region == "north", 0.7, 0.3)
    nodes["prediction"] = np.where(truth, "yes", "no")
    nodes["label"] = nodes.prediction.where(nodes.label.notna())
    assert not audit(nodes).findings
    assert audit(nodes.assign(label=nodes.label.where(nodes.id < 8))).status == "gaps"


def test_an_undecided_audit_says_which_labels_would_settle_it():
    labelled = people(6000, positives=0.02, false_alarms=(0.01, 0.01)).assign(split="test")
    others = people(300_000, labelled=0).assign(id=lambda each: each.id + 6000)
    result = audit(pd.concat([labelled, others]))
    needs = result.to_dict()["axes"]["attribute:region"]["needs"]
    assert result.status == "undecided" and "more of class 'yes'" in result.verdict
    assert {(need["group"], need["class"]) for need in needs} == {("north", "yes"), ("south", "yes")}
    times = max((need["labelled"] + need["more"]) / need["labelled"] for need in needs)
    larger = people(round(6000 * times), positives=0.02, false_alarms=(0.01, 0.01))
    assert audit(larger).to_dict()["axes"]["attribute:region"]["status"] == "clear"


def test_labels_are_not_asked_for_where_they_would_not_settle_it():
    nodes = people(recalls=(0, 0), false_alarms=(0, 0))
    nodes.loc[(nodes.region == "south") & (nodes.id < 7900), "label"] = "no"
    verdict = audit(nodes).verdict
    assert "More labels will not change that" in verdict and "To settle it" not in verdict


def test_without_labels_nothing_is_clear():
    result = audit(people(20_000, labelled=0))
    assert result.status == "undecided" and "Without labels" in result.verdict


@pytest.mark.parametrize("gate_on", ["interval", "value"])
@pytest.mark.parametrize("gap", ["opportunity_max", "opportunity_mean", "recall"])
def test_a_gap_without_the_positive_class_bounds_nothing(gap, gate_on):
    nodes = people(1500, positives=0.008, recalls=(1, 1), false_alarms=(0.01, 0.01))
    result = audit(nodes, fail_above=f"region.{gap}=0.05", gate_on=gate_on)
    assert result.status == "undecided" and result.gap("region.opportunity_max")["high"] > 0.3
    assert not result.passed and "too few labels of the positive class" in result.to_dict()["gates"][0]["text"]


def test_a_group_with_too_few_positives_widens_the_gap_of_the_others():
    nodes = people(20_000)
    nodes.loc[(nodes.id < 4000) & ((nodes.label == "no") | (nodes.id < 8)), "region"] = "east"
    result = audit(nodes)
    assert result.gap("region.recall")["value"] < 0.05 and result.gap("region.recall")["high"] > 0.2
    assert result.status == "undecided"


def test_a_group_too_small_to_judge_is_not_cleared():
    nodes = people(20_000)
    nodes.loc[:4, "region"] = "east"
    assert "Too small to judge by region: 'east'" in audit(nodes).verdict


def test_uninformative_axes_count_for_nothing():
    nodes = people(20_000)
    result = audit(nodes.assign(planet="earth", outcome=nodes.label), sensitive=["region", "planet", "outcome"])
    reasons = {"attribute:planet": "one_group", "attribute:outcome": "label_determines_it"}
    assert result.status == "clear" and result.to_dict()["uninformative"] == reasons
    assert audit(nodes.assign(degree=3), sensitive=[]).status == "undecided"


@pytest.mark.parametrize("kept", [0, 0.5])
def test_predictions_that_are_missing_by_group_are_a_warning_and_never_clear(kept):
    nodes = people(30_000)
    predicted = nodes[(nodes.region == "north") | (nodes.id < kept * len(nodes))][["id", "prediction"]]
    with pytest.warns(InputWarning, match="region = south have one"):
        result = audit(nodes.drop(columns="prediction"), predictions=predicted)
    assert result.to_dict()["overall"]["coverage"]["value"] == len(predicted) / len(nodes)
    assert result.status == "undecided"


def test_a_sample_of_the_predictions_is_caught():
    nodes = people(5000, recalls=(0.85, 0.72))
    sample, table = nodes.sample(frac=0.04, random_state=0)[["id", "prediction"]], nodes.drop(columns="prediction")
    assert not audit(nodes, fail_above="region.recall=0.05").passed
    assert gate(table, predictions=sample, fail_above="region.recall=0.5")["reason"] == "missing_predictions"
    assert not audit(table, predictions=sample, fail_below="coverage=0.95").passed


@pytest.mark.parametrize("flagged", [1, 0.5])
def test_gates_on_a_model_without_skill_warn_and_a_floor_fails_it(flagged):
    nodes = people(positives=0.2, recalls=(flagged, flagged), false_alarms=(flagged, flagged))
    with pytest.warns(InputWarning, match="no better than a constant"):
        result = audit(nodes, fail_above="region.opportunity_max=0.05", fail_below="precision=0.5")
    assert [each["passed"] for each in result.to_dict()["gates"]] == [True, False]


def test_floors_and_worst_groups():
    nodes = people(recalls=(0.9, 0.6), false_alarms=(0.05, 0.2))
    south = nodes[nodes.region == "south"]
    worst = metrics.recall_score(south.label, south.prediction, pos_label="yes")
    assert gate(nodes, fail_below="region.worst_recall=0.7", gate_on="value")["compared"] == pytest.approx(worst)
    passed = {
        "recall=0.7": True,
        "recall=0.8": False,
        "region.worst_recall=0.7": False,
        "region.worst_recall=0.55": True,
        "region.precision_ratio=0.9": False,
        "auc=0.5": False,
    }
    assert {text: audit(nodes, fail_below=text).passed for text in passed} == passed
    assert not audit(nodes, fail_above="region.worst_false_positive_rate=0.15").passed
    assert audit(nodes, fail_above=["false_positive_rate=0.15", "selection_rate=0.5"]).passed


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fail_above": "recall=0.5"}, "overall measure"),
        ({"fail_below": "recal=0.5"}, "'recall'"),
        ({"fail_below": "degree.accuracy=0.5"}, "worst_accuracy"),
        ({"fail_above": "degree.worst_recall=0.5"}, "choose from"),
        ({"fail_below": "recall=60"}, "fraction"),
    ],
)
def test_a_gate_that_points_the_wrong_way_is_refused(options, words):
    with pytest.raises(evenhop.InputError, match=words):
        audit(people(100), **options)


def test_by_group_is_a_table():
    table = audit(people(1000)).by_group
    assert table["group"][-2:] == ["north", "south"] and table[-1]["nodes"] == 500
    assert pd.DataFrame(table).equals(pd.DataFrame(table.to_dict())) and "south" in repr(table)
