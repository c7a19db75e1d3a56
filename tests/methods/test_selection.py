"""Choosing the epoch by a measure, against scikit-learn's."""

import numpy as np
import pytest
import torch
from samples import learnable
from sklearn import metrics

from evenhop.graph import VAL
from evenhop.methods.fitting import Recipe, fit
from evenhop.methods.selection import MEASURES

ORACLES = {
    "accuracy": lambda labels, scores: metrics.accuracy_score(labels, scores.argmax(1)),
    "auc": lambda labels, scores: metrics.roc_auc_score(labels, scores, multi_class="ovr"),
    "average_precision": metrics.average_precision_score,
    "log_loss": lambda labels, scores: np.log(scores[np.arange(len(labels)), labels]).mean(),
}


@pytest.mark.parametrize("method", ["mlp", "degfair", "fairgnn"])
def test_the_epoch_kept_is_the_best_by_the_measure(method):
    graph, epochs = learnable(150), range(1, 9)
    shared = {"learning_rate": 0.01 if method == "degfair" else 0.3} | (
        {"estimator_epochs": 1} if method == "fairgnn" else {}
    )

    def trained(**settings):
        return fit(graph, Recipe.resolve(method, None, shared | settings, None))

    labels = graph.labels.codes[graph.split == VAL]
    by_epoch = [trained(epochs=epoch, select="last")[1].scores[graph.split == VAL] for epoch in epochs]
    for name, oracle in ORACLES.items():
        best = epochs[np.argmax([round(oracle(labels, scores), 9) for scores in by_epoch])]
        assert trained(epochs=epochs[-1], select=name)[0].selected_epoch == best


@pytest.mark.parametrize("rare", [0, 1])
def test_average_precision_is_of_the_rarer_class_and_counts_ties_together(rare):
    random = np.random.default_rng(0)
    is_rare, margin = random.random(200) < 0.2, random.integers(5, size=200)
    logits = torch.zeros(200, 2)
    logits[:, rare] = torch.tensor(margin + is_rare)
    found = MEASURES["average_precision"](logits, torch.tensor(np.where(is_rare, rare, 1 - rare)))
    assert found == pytest.approx(metrics.average_precision_score(is_rare, margin + is_rare))


@pytest.mark.parametrize("name", ["auc", "average_precision", "log_loss"])
def test_epochs_are_told_apart_on_one_class_and_a_broken_one_is_the_worst(name):
    sure, unsure, broken = (torch.tensor([[margin, 0.0]] * 3) for margin in (2.0, 1.0, np.nan))
    labels = torch.zeros(3, dtype=torch.long)
    assert MEASURES[name](sure, labels) > MEASURES[name](unsure, labels) > MEASURES[name](broken, labels)
