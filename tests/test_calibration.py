"""A quick run of benchmarks/calibration.py. The limits allow for the noise of so few audits."""

import calibration
import numpy as np
import pytest


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("classes", "groups", "nodes"), [(2, "2 equal", 200), (5, "5 unequal", 2000)])
@pytest.mark.parametrize("gap", [0, 0.2])
def test_intervals_cover_the_true_gap(random, classes, groups, nodes, gap):
    joint = calibration.population(classes, groups, accuracy_gap=gap, mixed=gap > 0)
    assert calibration.coverage(joint, nodes, 200, random) >= 0.92


def test_class_mix_alone_seldom_gives_a_finding(random):
    assert calibration.false_alarms(calibration.population(2, "5 unequal", mixed=True), 2000, 200, random) <= 0.08


def test_a_real_gap_is_found(random):
    assert calibration.power(150, random) >= 0.87


def test_a_smooth_attribute_is_often_significant_and_seldom_robust(random, dataset):
    found, robust = calibration.smooth_alarms(dataset("chameleon"), "3 steps", 40, random)
    assert found > 0.4 and robust <= 0.15
