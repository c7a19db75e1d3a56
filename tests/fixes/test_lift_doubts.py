"""A lift does no harm where the neighbours mislead, or a column gives away the label."""

import numpy as np
import pytest
from misjudged import two_worlds
from samples import words

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_lift_does_not_trust_the_neighbours_under_a_shift():
    usual, shifted = (evenhop.repair(**two_worlds(each), fix="lift") for each in (0.95, 0.05))
    assert usual.accuracy > 0.97 and shifted.before.accuracy == pytest.approx(0.84, abs=0.03)
    assert shifted.accuracy == pytest.approx(shifted.before.accuracy, abs=0.01) and "leaves out" in words(shifted)
    later, alike = (evenhop.repair(**two_worlds(each, seed=1), rule=usual.rule) for each in (0.05, 0.95))
    assert later.accuracy == later.before.accuracy and "not applied" in later.to_dict()["warnings"][0]
    assert alike.accuracy > 0.97


@pytest.mark.parametrize(
    "copy",
    [
        lambda label, random: label,
        lambda label, random: np.where(label, "closed", "open"),
        lambda label, random: label * random.lognormal(size=len(label)),
        lambda label, random: np.where(random.random(len(label)) < 0.02, 1 - label, label),
    ],
)
def test_a_lift_leaves_out_a_copy_of_the_label(copy):
    given = two_worlds(0.95)
    given["edges"]["target"] = np.random.default_rng(0).permutation(given["edges"].target)
    leaky = given["nodes"].assign(outcome=copy(given["nodes"].label, np.random.default_rng(0)))
    result = evenhop.repair(**given | {"nodes": leaky}, fix="lift")
    assert result.accuracy == evenhop.repair(**given, fix="lift").accuracy < 0.9
    assert "leaves out 'outcome'" in result.to_dict()["warnings"][0]


def test_under_a_shift_a_lift_still_adds_what_the_features_say():
    given = two_worlds(0.05)
    given["nodes"]["y"] = 2 * given["nodes"].label + np.random.default_rng(1).normal(size=2400)
    result = evenhop.repair(**given, fix="lift")
    assert result.accuracy > result.before.accuracy + 0.05
    assert evenhop.repair(**given, rule=result.rule).accuracy == result.accuracy


def test_a_lift_changes_nothing_where_a_matrix_holds_the_label():
    given = two_worlds(0.95)
    given["edges"]["target"] = np.random.default_rng(0).permutation(given["edges"].target)
    result = evenhop.repair(**given, features=given["nodes"][["x", "label"]].to_numpy(), fix="lift")
    assert result.accuracy == result.before.accuracy and "give away the label" in words(result)
