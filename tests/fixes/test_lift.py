"""The fix `lift`."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from misjudged import caught, misled, skewed
from samples import graph_of, learnable, rate, words
from scipy.special import expit, logit, softmax

import evenhop
from evenhop import InputError
from evenhop.graph import TRAIN, VAL
from evenhop.graph.splits import stratified_split
from evenhop.support.warning import InputWarning

pytestmark = pytest.mark.filterwarnings("error::evenhop.support.warning.InputWarning")


@cache
def lifted():
    return evenhop.repair(*misled(), fix="lift")


def test_lift_raises_the_worst_groups_and_lowers_none():
    before, after = (
        {
            axis: [rate(group, "accuracy") for group in audit.to_dict()["axes"][axis]["groups"]]
            for axis in ("degree", "homophily")
        }
        for audit in (lifted().before, lifted())
    )
    assert lifted().accuracy > lifted().before.accuracy + 0.08
    assert after["degree"][0] > before["degree"][0] + 0.08 and after["homophily"][0] > before["homophily"][0] + 0.3
    assert lifted().comparison.status == "better"
    assert "Most of that comes from each node's own features" in words(lifted())


def test_the_audits_within_a_repair_try_nothing_and_promise_nothing():
    for audit in (lifted(), lifted().before):
        assert audit.findings and all(each["avoidable"] is None for each in audit.findings)
        assert audit.to_dict()["trials"]["untried"] == "skipped"


@pytest.mark.parametrize("point", [{"threshold": 0.5}, {"top_k": 800}, {"costs": {1: 1.5}}], ids=str)
def test_lift_spares_the_nodes_that_neighbours_would_mislead_at_any_operating_point(point):
    """This model ignores the graph. A blend for the average node costs the lowest bin over 20 points."""
    graph, _ = misled(8000)
    own = 0.4 * (graph.features[:, 0] - 1.25) + graph.features[:, 1]
    chance = expit(own.astype(float))
    graph = replace(graph, features=own[:, None])
    result = evenhop.repair(graph, np.column_stack([1 - chance, chance]), fix="lift", **point)
    before, after = (
        rate(each.to_dict()["axes"]["homophily"]["groups"][0], "accuracy") for each in (result.before, result)
    )
    assert after > before - 0.14 and result.accuracy > result.before.accuracy + 0.1


def test_lift_changes_nothing_where_the_model_knows_all_there_is():
    graph = learnable(1500, classes=2)
    graph = graph.with_edges(*np.random.default_rng(0).integers(graph.nodes, size=(2, 5000)))
    best = softmax(2 * graph.features[:, :2].astype(float), axis=1)
    result = evenhop.repair(graph, best, fix="lift")
    assert (result.decisions == best.argmax(axis=1)).all() and (result.predictions["score_1"] == best[:, 1]).all()
    assert "Lift changes nothing" in words(result)
    assert (evenhop.repair(graph, best, rule=result.rule).decisions == result.decisions).all()


def test_a_saved_lift_helps_on_another_graph_and_says_when_its_labels_are_gone():
    graph, scores = misled(seed=1)
    applied = evenhop.repair(graph, scores, rule=lifted().rule)
    assert applied.accuracy > applied.before.accuracy + 0.08
    with pytest.warns(InputWarning, match="0% of their neighbours have a label"):
        bare = evenhop.repair(graph.with_labels_of(np.zeros(graph.nodes, bool)), scores, rule=lifted().rule)
    assert "Now right" not in str(bare) and "No audited node has a label" in words(bare)
    with pytest.raises(InputError, match=r"rule\.json"):
        evenhop.repair(graph, scores, rule=lifted().to_dict()["repair"]["rule"])


def test_lift_reads_no_sensitive_column():
    graph, scores = misled(600)
    columns = {
        "amount": graph.features[:, 0].astype(float),
        "sex": graph.features[:, 1].round().clip(0, 1).astype(float),
    }
    graph = replace(graph, features=None, attributes=columns, feature_columns=tuple(columns))
    (step,) = evenhop.repair(graph, scores, fix="lift", sensitive="sex").rule["steps"]
    assert [column["name"] for column in step["learnt"]["encoding"]["columns"]] == ["amount"]


def test_lift_keeps_a_rare_class_that_the_model_leans_towards():
    graph, score = skewed()
    leaning = expit(logit(score) + 4)
    graph = replace(graph, features=(logit(score) + 2.5 * graph.attributes["region"].codes)[:, None].astype(np.float32))
    for fix in ("lift", "calibrate"):
        result = evenhop.repair(graph, np.column_stack([1 - leaning, leaning]), fix=fix, axis="region")
        assert caught(graph, result.decisions) >= 0.97 * caught(graph, leaning > 0.5)


def test_a_second_model_is_a_source_and_is_needed_again():
    graph, scores = misled()
    chance = expit(2.5 * (graph.features[:, 0].astype(float) - 1.25))
    graph, second = replace(graph, features=None), np.column_stack([1 - chance, chance])
    result = evenhop.repair(graph, scores, fix="lift", reference=second)
    assert result.accuracy > result.before.accuracy + 0.08 and "comes from the second model" in words(result)
    assert (evenhop.repair(graph, scores, rule=result.rule, reference=second).decisions == result.decisions).all()
    with pytest.raises(InputError, match="`reference`"):
        evenhop.repair(graph, scores, rule=result.rule)
    with pytest.raises(InputError, match="no score for 1 of"):
        evenhop.repair(graph, scores, fix="lift", reference=dict(enumerate(second[:-1])))


def test_a_gain_from_twins_or_from_a_copy_of_the_label_is_doubted():
    random, nodes = np.random.default_rng(0), 1200
    family, hubs = np.arange(nodes) // 6, random.integers(nodes, nodes + 400, (200, 3))
    labels = np.append(random.integers(2, size=200)[family], np.full(400, -1))
    graph = graph_of(np.column_stack([np.arange(nodes).repeat(3), hubs[family].ravel()]), labels)
    graph, scores = replace(graph, split=stratified_split(labels, 0)), random.dirichlet([9, 9], graph.nodes)
    with pytest.warns(InputWarning, match="among twins"):
        evenhop.repair(graph, scores, fix="lift")
    graph, scores = misled(600)
    with pytest.warns(InputWarning, match="copy of the label"):
        evenhop.repair(replace(graph, features=graph.labels.codes[:, None].astype(np.float32)), scores, fix="lift")


def test_training_nodes_stand_in_for_missing_validation_nodes():
    graph, scores = misled(600)
    graph = replace(graph, split=np.where(graph.split == VAL, TRAIN, graph.split).astype(np.int8))
    result = evenhop.repair(graph, scores, fix="lift")
    assert result.accuracy > result.before.accuracy and "stood in" in words(result)
