"""`trees`: what its aggregates let it learn, and that the trees it keeps are those that it chose."""

from dataclasses import replace

import numpy as np
import pytest
from samples import graph_of

from evenhop.graph import TEST, Categories
from evenhop.graph.splits import stratified_split
from evenhop.methods.fitting import Recipe, fit


@pytest.mark.parametrize("columns", [2, 40])
def test_it_learns_a_label_that_is_the_exclusive_or_of_own_and_neighbours_features(columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 2)).astype(np.float32)
    graph = graph_of(random.integers(1500, size=(4000, 2)), np.arange(1500) % 2, features=np.tile(x, columns // 2))
    labels = ((x[:, 0] > 0) ^ (graph.adjacency @ x[:, 1] > 0)).astype(np.int32)
    graph = replace(graph, labels=Categories(labels, graph.classes), split=stratified_split(labels, 0))

    def trained(**settings):
        return fit(graph, Recipe.resolve("trees", None, {"width": 8, "learning_rate": 0.5} | settings, None))

    def accuracy(predictions):
        return (predictions.predicted.codes == labels)[graph.split == TEST].mean()

    model, predictions = trained(depth=1, epochs=300, patience=20)
    assert accuracy(predictions) > 0.85 and accuracy(trained(depth=0, epochs=30)[1]) < 0.6
    assert model.selected_epoch < 280
    shorter = trained(depth=1, epochs=model.selected_epoch, select="last")[1]
    np.testing.assert_array_equal(shorter.scores, predictions.scores)
