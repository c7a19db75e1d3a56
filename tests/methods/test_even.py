"""`even`: the lift that it keeps, and what it does when the labelled nodes are unlike the rest."""

import json
from dataclasses import replace

import numpy as np
import pytest
from samples import graph_of, scores_for

import evenhop
from evenhop.graph import TEST, TRAIN, VAL
from evenhop.graph.splits import stratified_split
from evenhop.methods.fitting import Recipe, fit
from evenhop.methods.model_files import load_model, save_model
from evenhop.shift.splits import shifted_split


def told_by_labels(seed, nodes=900):
    """The features say little. Most nodes' neighbours are of their class, and some nodes' are of any."""
    random = np.random.default_rng(seed)
    labels, mixes = random.integers(3, size=nodes), random.random(nodes) < 0.3
    pairs = random.integers(nodes, size=(12 * nodes, 2))
    pairs = pairs[(labels[pairs[:, 0]] == labels[pairs[:, 1]]) | mixes[pairs].all(axis=1)]
    x = (random.normal(size=(nodes, 3)) + 0.3 * np.eye(3)[labels]).astype(np.float32)
    return replace(graph_of(pairs, labels, features=x), split=stratified_split(labels, seed))


def trained_on(graph, **settings):
    return fit(graph, Recipe.resolve("even", None, {"epochs": 30} | settings, None))


def accuracy(graph, predictions):
    return (predictions.predicted.codes == graph.labels.codes)[graph.split == TEST].mean()


GRAPH = told_by_labels(0)
SHIFTED = shifted_split(GRAPH, 3, by="homophily", bins=5, scaled=True, seed=0)[0]


@pytest.fixture(scope="module")
def fitted():
    return trained_on(GRAPH, repair="parity")


def test_the_lift_adds_what_the_labels_say(fitted):
    assert (
        accuracy(GRAPH, fitted[1])
        > accuracy(GRAPH, trained_on(GRAPH, reads="all-but-labels", repair="parity")[1]) + 0.03
    )


def test_its_guard_only_tilts_and_its_networks_are_chosen_for_their_scores(fitted):
    (lift,) = fitted[0].lifted.lift.fixes
    assert lift.guard.stay == 0 and min(lift.guard.tilt) >= 0 and not any(lift.guard.lean)
    assert {member.settings.select for member in fitted[0].network.members()} == {"log_loss"}


def test_by_default_it_has_its_lift_and_no_repair_and_says_so_if_given_a_group():
    model, _ = fit(GRAPH, Recipe.resolve("even", None, {"epochs": 2}, None), group="degree")
    assert model.lifted and model.rule is None and model.lifted.rule is None
    assert "repair=parity" in model.notes[-1]


@pytest.mark.parametrize("method", ["even", "lift-alone"])
def test_it_can_leave_validation_labels_out_of_all_that_it_reads(method, tmp_path):
    recipe = Recipe.resolve(method, None, {"epochs": 5, "validation_as_input": False}, None)
    model, predictions = fit(GRAPH, recipe)
    save_model(model, tmp_path)
    for graph in (with_wrong_labels(GRAPH, GRAPH.split == VAL), GRAPH.with_labels_of(GRAPH.split == TRAIN)):
        np.testing.assert_array_equal(load_model(tmp_path).predict(graph).scores, predictions.scores)
    assert accuracy(GRAPH, predictions) > 0.7


def test_a_lift_that_reads_no_validation_label_learns_from_none():
    """The labels are random, and a feature gives them away on all but the training nodes."""
    labels = np.random.default_rng(0).permutation(GRAPH.labels.codes)
    telling = np.eye(3, dtype=np.float32)[labels] * (GRAPH.split != TRAIN)[:, None]
    graph = replace(GRAPH, labels=replace(GRAPH.labels, codes=labels), features=np.hstack([GRAPH.features, telling]))
    reading, blind = (
        accuracy(graph, fit(graph, Recipe.resolve("lift-alone", None, {"validation_as_input": reads}, None))[1])
        for reads in (True, False)
    )
    assert reading > 0.98 and blind < 0.45


def second_opinion(model, graph):
    return model.second_opinion(graph, model.inputs(graph, next(model.network.parameters()).device)[0]).scores


def with_wrong_labels(graph, rows):
    codes = graph.labels.codes.copy()
    codes[rows] = (codes[rows] + 1) % 3
    return replace(graph, labels=replace(graph.labels, codes=codes))


def test_its_last_network_learns_from_the_labels_around_a_node(fitted):
    assert fitted[0].network.readers_share > 0.5
    is_right = second_opinion(fitted[0], GRAPH).argmax(1) == GRAPH.labels.codes
    assert is_right[GRAPH.split == TEST].mean() > 0.95


def test_that_network_reads_no_validation_or_test_label_on_its_own_graph(fitted):
    misled = with_wrong_labels(GRAPH, GRAPH.split != TRAIN)
    np.testing.assert_array_equal(second_opinion(fitted[0], misled), second_opinion(fitted[0], GRAPH))


@pytest.mark.parametrize("split", [GRAPH.split, None, np.full(GRAPH.nodes, VAL)])
def test_that_network_reads_other_nodes_labels_and_never_a_nodes_own(fitted, split):
    graph = replace(GRAPH, split=split)
    before, others_moved = second_opinion(fitted[0], graph), False
    for node in np.flatnonzero(GRAPH.split == TRAIN)[:8]:
        moved = (second_opinion(fitted[0], with_wrong_labels(graph, node)) != before).any(axis=1)
        assert not moved[node]
        others_moved |= moved.any()
    assert others_moved


def test_the_control_is_a_lift_over_a_model_that_knows_nothing():
    model, predictions = fit(GRAPH, Recipe.resolve("lift-alone", None, {}, None))
    assert accuracy(GRAPH, predictions) > 0.7
    assert not np.ptp(replace(model, lifted=None).predict(GRAPH).scores, axis=0).any()


def test_on_another_graph_it_reads_that_graphs_labels_or_says_that_it_cannot(fitted, tmp_path):
    save_model(fitted[0], tmp_path)
    model, other = load_model(tmp_path), told_by_labels(1)
    labelled, bare = model.predict(other), model.predict(other.with_labels_of(np.zeros(other.nodes, bool)))
    assert accuracy(other, labelled) > accuracy(other, bare) + 0.03
    assert not labelled.notes and "not lifted" in bare.notes[0]
    np.testing.assert_array_equal(bare.predicted.codes, replace(model, lifted=None).predict(other).predicted.codes)
    np.testing.assert_array_equal(labelled.scores, model.predict(other.with_labels_of(other.split != TEST)).scores)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.update(lift=None),
        lambda model: model["lift"].update(labels=[0]),
        lambda model: model["lift"].update(rule=None),
        lambda model: model["lift"]["remedy"].pop("steps"),
    ],
)
def test_a_model_with_a_damaged_lift_is_refused(fitted, tmp_path, damage):
    save_model(fitted[0], tmp_path)
    damage(model := json.loads((tmp_path / "model.json").read_text()))
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(evenhop.InputError, match="lift"):
        load_model(tmp_path)


@pytest.mark.filterwarnings("ignore:The nodes to decide")
def test_a_lift_warns_under_a_shift():
    def warnings(split):
        graph = replace(GRAPH, split=split)
        return " ".join(evenhop.repair(graph, scores_for(graph, signal=2), fix="lift").to_dict()["warnings"])

    assert "differ in local homophily" in warnings(SHIFTED) and "differ in local homophily" not in warnings(GRAPH.split)


def test_under_a_shift_it_is_its_balanced_network(fitted):
    shifted = replace(GRAPH, split=SHIFTED)
    model, predictions = trained_on(shifted)
    assert model.lifted is None and any("differ in local homophily" in note for note in model.notes)
    assert not any("differ in local homophily" in note for note in fitted[0].notes)
    data = model.inputs(shifted, next(model.network.parameters()).device)[0]
    np.testing.assert_allclose(predictions.scores, model.network.balanced(data).softmax(1).detach(), atol=1e-6)
