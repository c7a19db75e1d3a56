"""The fix `calibrate`, and the calibration that every fix starts from."""

import numpy as np
import pytest
from misjudged import caught, skewed
from samples import words
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import evenhop
from evenhop.fixes.calibration import Calibration
from evenhop.graph import TEST, VAL

pytestmark = pytest.mark.filterwarnings("error::evenhop.support.warning.InputWarning")


def test_calibration_finds_the_temperature():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert Calibration.fit(3 * logits, 3 * logits, labels, with_bias=False).temperature == pytest.approx(3, rel=0.05)


def test_calibrate_is_near_a_logistic_regression_in_each_large_group():
    graph, score = skewed()
    result = evenhop.repair(graph, score, fix="calibrate", axis="region", threshold=0.5)
    for code in (0, 1):
        rows = (graph.split == VAL) & (graph.attributes["region"].codes == code)
        oracle = LogisticRegression(C=1e6).fit(logit(score[rows, None]), graph.labels.codes[rows])
        expected = oracle.predict_proba(logit(score[rows, None]))[:, 1]
        assert result.predictions["score_1"][rows] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("scale", [lambda p: p, lambda p: p.round(2), logit, lambda p: 500 + 40 * logit(p)])
def test_calibrate_fills_the_same_queue_with_more_positives(scale):
    graph, score = skewed()
    result, test = evenhop.repair(graph, scale(score), fix="calibrate", axis="region", top_k=200), graph.split == TEST
    old = np.argsort(-np.where(test, scale(score), -np.inf), kind="stable")[:200]
    was, now = int(graph.labels.codes[old].sum()), caught(graph, result.decisions)
    assert result.decisions[test].sum() == 200 and now >= was + 5
    assert f"the number caught rose from {was} to {now}" in words(result) and "flagged stayed at 200" in words(result)
    by_decision_score = np.argsort(-result.predictions["decision_score"][test])[:200]
    assert result.decisions[test][by_decision_score].all()
    assert evenhop.repair(graph, scale(score), rule=result.rule, top_k=70).decisions[test].sum() == 70
