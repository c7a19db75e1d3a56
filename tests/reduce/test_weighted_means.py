"""Means under sample weights: against scikit-learn and Fairlearn, and on models that ignore the groups."""

from dataclasses import replace

import engine_cases as cases
import numpy as np
import pytest
import task_samples
from fairlearn.metrics import MetricFrame
from review_queue import Queue
from scipy.special import expit
from sklearn.metrics import f1_score, mean_absolute_error, r2_score, recall_score

import evenhop
from evenhop.measures.means import SHARE_BOUNDS, Mean, Scored
from evenhop.measures.tasks.kind import narrow_bands
from evenhop.reduce.memory.sums import MemorySummer
from evenhop.reduce.reducer import Key
from evenhop.reduce.sums import Division
from evenhop.stats.means import GroupMeans
from evenhop.stats.shuffled_means import permutation_test

pytestmark = pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")


def audited(given, **options):
    return evenhop.audit(**given, **options, no_trials=True, population="this-graph").to_dict()


def value(found, measure):
    return pytest.approx(found["overall"][measure]["value"])


def test_numbers_and_a_metric_equal_fairlearns():
    given = cases.labelled_by(task_samples.numbers(), "prediction", 0.3, weighted=True)
    found = audited(given, sensitive="region", metrics={"r2": r2_score})
    everyone = given["nodes"].merge(given["predictions"])
    rows = everyone.dropna()
    weights = {"sample_weight": rows.stands_for}
    expected = MetricFrame(
        metrics={"mae": mean_absolute_error, "r2": r2_score},
        y_true=rows.label,
        y_pred=rows.prediction,
        sensitive_features=rows.region,
        sample_params={"mae": weights, "r2": weights},
    )
    for group in found["axes"]["attribute:region"]["groups"]:
        for name in ("mae", "r2"):
            assert group["measures"][name]["value"] == pytest.approx(expected.by_group[name][group["name"]])
    assert value(found, "mean_prediction") == everyone.prediction.mean()
    constants = (mean_absolute_error(rows.label, np.full(len(rows), each), **weights) for each in rows.label)
    assert found["constant"] == pytest.approx(min(constants))
    # The groups of homophily have only labelled nodes, of which the high predictions have far too many.
    groups = next(axis for name, axis in found["axes"].items() if "homophily" in name)["groups"]
    assert np.mean([each["measures"]["mean_prediction"]["value"] for each in groups[:-1]]) == pytest.approx(50, abs=2)


def test_sets_of_labels_and_a_measured_column_are_weighted():
    given, (_, _, true, predicted) = cases.with_weights(task_samples.label_sets()), task_samples.label_matrices()
    found, weights = audited(given), given["nodes"].stands_for
    assert value(found, "f1") == f1_score(true, predicted, average="samples", zero_division=1, sample_weight=weights)
    assert value(found, "recall:art") == recall_score(true[:, 0], predicted[:, 0], sample_weight=weights)
    waits = cases.with_weights(task_samples.waits())
    assert value(audited(waits), "wait") == np.average(waits["predictions"].wait, weights=weights)


def test_a_ranked_node_counts_as_so_many_copies_of_it():
    given = task_samples.rankings()
    weights = np.random.default_rng(0).integers(1, 6, len(given["nodes"]))
    found = audited(given, sample_weight=weights)
    shown = given["predictions"].sort_values("score", ascending=False).groupby("id").head(10)
    truth = given["truth"].merge(shown, "left", left_on=["source", "target"], right_on=["id", "item"])
    by_node = truth.score.notna().groupby(truth.source).mean()
    assert value(found, "recall_at_k") == np.average(by_node, weights=weights[by_node.index])
    degree = given["edges"].target.value_counts()
    is_rare = truth.target.map(degree) <= found["axes"]["item_degree"]["cuts"][0]
    expected = np.average(truth.score.notna()[is_rare], weights=weights[truth.source[is_rare]])
    assert found["axes"]["item_degree"]["groups"][0]["measures"]["recall"]["value"] == pytest.approx(expected)


def test_a_comparison_weighs_each_change():
    given = cases.with_weights(cases.against_a_better(task_samples.numbers))
    nodes = given["nodes"]
    new, old = (
        mean_absolute_error(nodes.label, given[each].prediction, sample_weight=nodes.stands_for)
        for each in ("predictions", "against")
    )
    found = evenhop.compare(**given).to_dict()["differences"]["mae"]
    assert (found["before"], found["value"]) == pytest.approx((old, new - old))


def test_where_labels_stand_for_nobody_only_what_needs_none_is_given():
    found = audited(cases.labelled_by(task_samples.numbers(), "prediction", 0), metrics={"r2": r2_score})
    assert [found["overall"][name] for name in ("mae", "bias", "r2")] == [None] * 3 and found["constant"] is None
    assert found["status"] == "undecided" and found["overall"]["mean_prediction"]["cases"] == 600


def test_a_metric_never_shows_its_unweighted_value():
    queue = Queue.draw(0, nodes=3000, rate=0.2)
    graph = queue.labelled(queue.chances(0.2), weighted=True)
    given = {"predictions": queue.scores, "metrics": {"hits": lambda true, predicted: (true == predicted).mean()}}
    with pytest.raises(evenhop.InputError, match="'hits' take no keyword `sample_weight`"):
        audited(given, graph=graph)
    found = audited(given, graph=replace(graph, sample_weights=None))
    assert "hits" not in found["overall"] and any("were left out" in each for each in found["warnings"])


def summed(measure, values, strata, group, chances, random, bounds=None):
    rows = np.flatnonzero(random.random(len(values)) < chances)
    scored = Scored(measure, rows, values[rows], None if strata is None else narrow_bands(strata[rows]), bounds=bounds)
    sizes = np.bincount(group, minlength=3)
    summer = MemorySummer(scored, len(values)).weighed(1 / chances, stands_for_all=False)
    return summer.over(Division(Key(group, 3), sizes, sizes, 20))


def p_value(sums, random):
    return permutation_test(sums, None, GroupMeans.of(sums), random).p_value()


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.08), (0.4, 0.9, 1)])
def test_the_test_keeps_its_level_where_one_groups_labels_follow_the_prediction(shift, least, most):
    random, p_values = np.random.default_rng(0), []
    for _ in range(200):
        group = random.integers(2, size=6000)
        truth, error = random.normal(0.3 * group), random.normal(shift * group)
        chances = np.where(group, 0.3, 0.05 + 0.95 * expit(3 * (truth + error - 1)))
        p_values.append(p_value(summed(Mean("bias", "bias"), error, truth, group, chances, random), random))
    assert least <= np.mean(np.less(p_values, 0.05)) <= most


def test_a_rate_allows_for_heavy_misses_that_were_not_drawn():
    random, holds, p_values = np.random.default_rng(0), [], []
    for _ in range(200):
        group, is_hit = (np.arange(2000) < 100).astype(int), random.random(2000) < 0.6
        rate, chances = Mean("recall", "recall", is_share=True, is_rate=True), np.where(is_hit, 1, 0.03)
        sums = summed(rate, is_hit * 1.0, None, group, chances, random, SHARE_BOUNDS)
        found = GroupMeans.of(sums).mean(1)
        holds.append(found.low <= 0.6 <= found.high)
        p_values.append(p_value(sums, random))
    assert np.mean(holds) >= 0.93 and np.mean(np.less(p_values, 0.05)) <= 0.08
