"""The logistic fitter, the tree fitter and the guard, each against an independent oracle."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from evenhop.fixes.lift.guard import GuardNodes, apply_guard, fit_frugal_guard, fit_guard
from evenhop.fixes.lift.trees import fit_trees, logits_of_trees
from evenhop.fixes.logistic import fit_logits


def drawn_from(logits, random):
    """Labels, from [class, node]."""
    return (logits + random.gumbel(size=logits.shape)).argmax(axis=0)


@pytest.mark.parametrize(("classes", "ridge"), [(2, 1), (3, 0.5), (5, 30)])
def test_the_logistic_fitter_finds_scikit_learns_weights(classes, ridge):
    random = np.random.default_rng(classes)
    x = random.normal(size=(400, 4))
    labels = drawn_from(random.normal(size=(classes, 4)) @ x.T, random)
    found = fit_logits(
        lambda weights: weights @ x.T, lambda errors: errors @ x, labels, np.zeros((classes, 4)), ridge, precision=1e-14
    )
    # For two classes scikit-learn fits the difference of the two rows, which bears half the penalty.
    oracle = LogisticRegression(C=(2 if classes == 2 else 1) / ridge, fit_intercept=False, tol=1e-10).fit(x, labels)
    assert (found[1:] - found[:1] if classes == 2 else found) == pytest.approx(oracle.coef_, abs=1e-3)


def steps_and_crossing(classes, nodes, random):
    """Inputs of a few values each, and logits that no linear model of them gives."""
    x = random.integers(6, size=(nodes, 3)).astype(np.float32)
    crossing = np.where((x[:, 0] > 2) ^ (x[:, 1] > 3), 1.5, -1.5)
    return x, np.array([crossing + (x[:, 0] > 2), 0 * crossing, 2 * (x[:, 2] == 4) - 1])[:classes]


def boosted(x, labels, classes, is_held):
    start = np.zeros((classes, len(labels)), np.float32)
    return fit_trees(dict(zip("abc", x.T, strict=True)), start, labels, is_held, np.random.default_rng(0))


@pytest.mark.parametrize("classes", [2, 3])
def test_each_question_and_leaf_of_a_tree_is_the_best_by_brute_force(classes):
    random = np.random.default_rng(classes)
    x, logits = steps_and_crossing(classes, 900, random)
    labels, is_held = drawn_from(logits, random), np.arange(900) >= 600
    trees, x, labels = boosted(x, labels, classes, is_held), x[:600], labels[:600]
    assert len(trees) >= 3

    so_far = np.zeros((600, classes))
    for tree in trees[:3]:
        p = softmax(so_far, axis=1)
        slope, curvature, leaf = np.eye(classes)[labels] - p, p * (1 - p), np.zeros(600, int)

        def gain(leaves, slope=slope, curvature=curvature):
            members = [leaves == each for each in set(leaves)]
            return sum((slope[m].sum(axis=0) ** 2).sum() / (curvature[m].mean(axis=1).sum() + 5) for m in members)

        for name, cut in zip(tree.inputs, tree.cuts, strict=True):
            best = max(gain(2 * leaf + (column > value)) for column in x.T for value in range(6))
            leaf = 2 * leaf + (x[:, "abc".index(name)] > cut)
            assert gain(leaf) == pytest.approx(best, rel=1e-4)
        newton = np.array([slope[leaf == at].sum(axis=0) / (curvature[leaf == at].sum(axis=0) + 5) for at in range(32)])
        assert np.array(tree.leaves).T == pytest.approx(0.1 * newton, abs=1e-5)
        so_far += 0.1 * newton[leaf]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_trees_predict_as_well_as_scikit_learns(classes):
    random = np.random.default_rng(classes)
    x, logits = steps_and_crossing(classes, 6000, random)
    labels = drawn_from(logits, random)
    trees = boosted(x[:3000], labels[:3000], classes, np.arange(3000) >= 2400)
    found = logits_of_trees(trees, dict(zip("abc", x[3000:].T, strict=True)), np.zeros((classes, 3000)))
    oracle = HistGradientBoostingClassifier(early_stopping=True, random_state=0).fit(x[:3000], labels[:3000])
    linear = LogisticRegression().fit(x[:3000], labels[:3000])
    by_oracle, by_line = (log_loss(labels[3000:], each.predict_proba(x[3000:])) for each in (oracle, linear))
    assert log_loss(labels[3000:], softmax(found.T, axis=1)) < by_oracle + 0.01 < by_line - 0.05


def guard_case(rare_class, queued_class, nodes=500):
    """A blend that is better than the model, but for the lowest bin and for one group, whose loss has a price."""
    random = np.random.default_rng(0)
    labels = (random.random(nodes) < 0.3).astype(int)
    own_bin = random.integers(5, size=nodes)
    bin_by_class = np.where(np.arange(2)[:, None] == labels, own_bin, 4 - own_bin)
    chances = 0.8 * (np.arange(5)[:, None, None] == bin_by_class) + 0.04
    evidence = 2 * labels - 1 + random.normal(size=nodes)
    lead = evidence + (2 * labels - 1) * (own_bin - 1.2) - 0.8
    masks = [random.random(nodes) < 0.25, [random.random(nodes) < 0.3]]
    before = (evidence + random.normal(size=nodes) > 0.5).astype(int)
    before = np.where(masks[1][0], labels, before)
    known = GuardNodes(labels, before, chances, *masks, rare_class, np.array([1.0, 1.5]), queued_class)
    return np.array([-lead / 2, lead / 2]), known


def worth_of_guard(parameters, logits, known):
    """The guard's objective, written out group by group for two classes, with no gradient."""
    tilt, stay, lean = parameters[:5], parameters[5], parameters[6]
    values = [
        logits[c] + np.log(known.costs[c]) + tilt @ known.bin_chances[:, c] + stay * (known.before == c) for c in (0, 1)
    ]
    lead = (values[1] - values[0] + lean * (known.rare_class == 1)) / 0.2
    low, high = -500.0, 500.0
    for _ in range(45 if known.queued_class else 0):
        middle = (low + high) / 2
        low, high = (middle, high) if expit(lead - middle).sum() > known.before.sum() else (low, middle)
    flagged, chance = expit(lead - (low + high) / 2), expit(logits[1] - logits[0])

    def size(as_0, as_1):
        return np.where(known.labels, as_1, as_0).sum()

    def accuracy(flags, as_0, as_1):
        """Of a group to which each node belongs by `as_0` or `as_1`, if it is of that class."""

        def judged_by(truth):
            zeros, ones = known.costs[0] * as_0 * (1 - truth), known.costs[1] * as_1 * truth
            return (zeros @ (1 - flags) + ones @ flags) / (zeros.sum() + ones.sum())

        trust = size(as_0, as_1) / (size(as_0, as_1) + 50)
        return trust * judged_by(known.labels) + (1 - trust) * judged_by(chance)

    def gain(group):
        return accuracy(flagged, *group) - accuracy(known.before, *group)

    def loss(group):
        return 0.002 * np.logaddexp(0, -gain(group) / 0.002)

    everyone, low_tail, other = ((mask, mask) for mask in (np.ones(len(lead)), known.low_tail, *known.other_groups))
    worst = min(known.bin_chances, key=lambda group: accuracy(known.before, *group))
    worth = gain(everyone) + 2 * gain(low_tail) + 0.3 * 0.2 * np.tanh(gain(worst) / 0.2)
    for group in (everyone, low_tail, other, *known.bin_chances):
        worth -= 8 * size(*group) / (size(*group) + 1000) * loss(group)
    if known.rare_class:
        rare = (np.zeros(len(lead)), np.ones(len(lead)))
        worth += (gain(rare) if known.queued_class else 0) - 8 * loss(rare)
    return worth - 0.002 * parameters @ parameters


def calibrated_blend(seed, nodes):
    """Its probabilities are true. It follows the neighbours, so it fails the nodes that are unlike them."""
    random = np.random.default_rng(seed)
    bin_as_one = random.integers(5, size=nodes)
    lead = 0.7 * (bin_as_one - 2) + random.normal(size=nodes)
    labels = (random.random(nodes) < expit(lead)).astype(int)
    chances = (np.arange(5)[:, None, None] == np.array([4 - bin_as_one, bin_as_one])).astype(float)
    known = GuardNodes(labels, 1 - labels, chances, np.zeros(nodes, bool), [], None, np.ones(2), None)
    return np.array([-lead / 2, lead / 2]), known, np.where(labels, bin_as_one, 4 - bin_as_one)


@pytest.mark.parametrize("seed", range(3))
def test_a_frugal_guard_buys_the_worst_bin_much_for_a_fifth_of_a_point(seed):
    guard = fit_frugal_guard(*calibrated_blend(seed, 1000)[:2])
    logits, fresh, bins = calibrated_blend(9, 400_000)
    guarded = apply_guard(guard, logits, fresh.bin_chances, fresh.before)
    gain = (guarded.argmax(axis=0) == fresh.labels).astype(int) - (logits.argmax(axis=0) == fresh.labels)
    assert gain.mean() == pytest.approx(-0.002, abs=0.0012)
    assert gain[bins == 0].mean() > 0.04


def test_a_frugal_guard_does_not_tilt_to_a_bin_that_is_empty_or_well_served():
    logits, known, _ = calibrated_blend(0, 1000)
    known.bin_chances[0] = 0
    tilt = fit_frugal_guard(logits, known).tilt
    assert tilt[0] == tilt[4] == 0 < tilt[1]


@pytest.mark.parametrize(("rare_class", "queued_class"), [(None, None), (1, None), (1, 1)])
def test_a_search_without_gradients_finds_no_better_guard(rare_class, queued_class):
    logits, known = guard_case(rare_class, queued_class)
    guard = fit_guard(logits, known)
    found = np.array([*guard.tilt, guard.stay, guard.lean[1]])
    bounds = [(-20, 20)] * 5 + [(0, 20), (-20, 20)]
    searched = minimize(lambda each: -worth_of_guard(each, logits, known), np.zeros(7), method="COBYLA", bounds=bounds)
    worth = worth_of_guard(found, logits, known)
    assert worth > worth_of_guard(np.zeros(7), logits, known) + 0.01
    assert worth == pytest.approx(-searched.fun, abs=1e-4)

    guarded = apply_guard(guard, logits, known.bin_chances, known.before)
    for c in (0, 1):
        added = found[:5] @ known.bin_chances[:, c] + guard.stay * (known.before == c) + guard.lean[c]
        assert guarded[c] == pytest.approx(logits[c] + added)
