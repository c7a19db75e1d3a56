"""A quick run of benchmarks/calibration.py. The limits allow for the noise of so few audits."""

import comparisons
import independent_nodes
import linked_errors
import numpy as np
import pytest
import scarce_labels
from independent_nodes import population
from simulated import Communities


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("classes", "groups", "nodes"), [(2, "2 equal", 200), (5, "5 unequal", 2000)])
@pytest.mark.parametrize("gap", [0, 0.2])
def test_intervals_cover_the_true_gap(random, classes, groups, nodes, gap):
    joint = population(classes, groups, accuracy_gap=gap, mixed=gap > 0)
    assert independent_nodes.coverage(joint, nodes, 200, random)[0] >= 0.92


def test_class_mix_alone_seldom_gives_a_finding(random):
    assert independent_nodes.false_alarms(population(2, "2 unequal", mixed=True), 2000, 100, random) <= 0.09


def test_a_real_gap_is_found(random):
    assert independent_nodes.power(100, random) >= 0.86


def test_a_smooth_attribute_is_often_significant_and_seldom_robust(random, dataset):
    found, robust = linked_errors.smooth_alarms(dataset("chameleon"), "3 steps", 20, random)
    assert found > 0.4 and robust <= 0.15


def test_intervals_allow_for_errors_that_vary_by_community(random):
    assert linked_errors.community_coverage(Communities(25, nodes=3000), 0.12, 40, random)[0] >= 0.87


def test_so_they_do_for_a_real_models_errors_among_many_classes(random, dataset):
    dataset("cora")
    assert linked_errors.gcn_coverage("cora", 100, random)[0] >= 0.92


def test_that_allowance_costs_little_where_errors_are_independent(random):
    covered, _, width = linked_errors.cost_of_the_allowance(Communities(25, nodes=3000), 20, random)
    assert covered >= 0.85 and width <= 1.15


@pytest.mark.parametrize("labelled", [0, 1, 30, 300])
def test_a_gap_in_decisions_is_found_however_few_the_labels(random, labelled):
    assert scarce_labels.decisions_found(labelled, 10, random, by_class_mix=False) >= 0.9


def test_enough_labels_explain_a_gap_that_comes_from_class_mix(random):
    assert scarce_labels.decisions_found(2000, 15, random, by_class_mix=True) <= 0.2


def test_a_rare_class_with_a_gap_is_not_cleared(random):
    clear, *passed = scarce_labels.rare_class(5000, 0.01, 0.3, 30, random)
    assert clear == 0 and max(passed) <= 0.1


def test_a_fair_model_with_ample_labels_is_clear(random):
    assert scarce_labels.fair_is_clear(10_000, 0.5, 1, 20, random) >= 0.8


def test_equally_good_models_are_seldom_told_apart(random):
    claimed, failed, covered, _ = comparisons.paired(comparisons.TwoModels(0.9, nodes=1500, biased=True), 20, random)
    assert claimed <= 0.15 and failed <= 0.15 and covered >= 0.8
