"""What every method must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import learnable

import evenhop
from evenhop.graph import TEST, Categories
from evenhop.methods.fitting import Recipe, fit
from evenhop.methods.model_files import load_model, save_model
from evenhop.methods.registry import BUILT_IN
from evenhop.studies.jobs import graph_key

QUICK = {
    "fairadj": {"epochs": 2, "encoder_steps": 10, "edge_steps": 2},
    "fairgnn": {"estimator_epochs": 5},
    "fairsin": {"estimator_epochs": 5},
    "fairwalk": {"epochs": 3},
}
CASES = [
    *((name, None, {}) for name in BUILT_IN),
    *(("degfair", backbone, {"preset": preset}) for backbone in ("gat", "sage") for preset in ("printed", "released")),
    ("degfair", "torch_geometric.nn:GraphConv", {}),
    ("degfair", "deep-gcn", {"depth": 3}),
    ("degfair", "deep-sage", {"depth": 1, "norm": "layer"}),
    ("fairgnn", "sage", {}),
    ("nifty", "sage", {}),
    *(("nifty", backbone, {"depth": 3}) for backbone in ("gcn", "sage")),
    ("fairsin", "sage", {}),
    ("gcn", None, {"repair": "lift"}),
    ("dsgcn", None, {"self_supervised": True, "pretrain_epochs": 5}),
    ("residual2vec", None, {"solver": "sample"}),
    ("cfc", None, {"also_degree": True}),
    ("even", None, {"reads": "links", "repair": "parity"}),
    *((name, None, {"batch_size": 40, "fanout": 3}) for name in ("gcn", "sage", "gat", "degfair", "even")),
]
HARD = learnable(200, classes=5, groups=3, isolated=6, missing=0.2)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: " ".join(map(str, filter(None, case))))
def recipe(request):
    name, backbone, settings = request.param
    return Recipe.resolve(name, backbone, {"epochs": 8} | QUICK.get(name, {}) | settings, None)


@pytest.fixture(scope="module")
def fitted(recipe):
    return fit(HARD, recipe, seed=1)


def test_five_classes_three_groups_missing_attributes_and_isolated_nodes(fitted):
    assert fitted[1].scores.shape == (200, 5)
    np.testing.assert_allclose(fitted[1].scores.sum(axis=1), 1)


def test_the_seed_decides_and_test_labels_do_not(recipe, fitted):
    key, codes = graph_key(HARD), np.where(HARD.split == TEST, np.arange(200) % 7 - 1, HARD.labels.codes)
    again = fit(replace(HARD, labels=Categories(codes, (*HARD.classes, "5"))), recipe, seed=1)[1]
    np.testing.assert_array_equal(again.scores, fitted[1].scores)
    np.testing.assert_array_equal(again.predicted.codes, fitted[1].predicted.codes)
    assert (
        recipe.name in ("constant", "link", "lift-alone") or (fit(HARD, recipe, seed=2)[1].scores != again.scores).any()
    )
    assert graph_key(HARD) == key


def test_saved_and_loaded_it_predicts_the_same_without_labels(recipe, fitted, tmp_path):
    """But for a lift, which reads those of the training and validation nodes."""
    save_model(fitted[0], tmp_path)
    loaded = load_model(tmp_path, backbone=recipe.backbone).predict(
        HARD.with_labels_of((HARD.split != TEST) & bool(fitted[0].lifted))
    )
    np.testing.assert_array_equal(loaded.scores, fitted[1].scores)
    np.testing.assert_array_equal(loaded.predicted.codes, fitted[1].predicted.codes)


def test_a_new_graph_is_predicted_or_clearly_refused(fitted):
    other = learnable(150, classes=5, groups=3, seed=5)
    if fitted[0].network.tied_to_nodes:
        with pytest.raises(evenhop.InputError, match="weights for each"):
            fitted[0].predict(other)
    else:
        assert fitted[0].predict(other).scores.shape == (150, 5)


def test_degree_as_the_group_and_sparse_features(recipe):
    graph = learnable(120, classes=2, features=60)
    graph = replace(graph, features=np.where(graph.features > 1.3, graph.features, 0))
    assert np.isfinite(fit(graph, recipe, group="degree")[1].scores).all()


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "constant"])
def test_it_learns(name):
    settings = {} if name in ("fairadj", "fairwalk", "residual2vec") else {"epochs": 80}
    assert evenhop.train(learnable(), name, settings=settings).audit.accuracy > 0.65


@pytest.mark.skipif(
    not torch.cuda.is_available(), reason="They need a CUDA GPU, and a build of PyTorch for it in .venv."
)
def test_it_trains_on_cuda_and_predicts_on_the_cpu(recipe, tmp_path):
    trained, predictions = fit(HARD, recipe, device="cuda")
    save_model(trained, tmp_path)
    np.testing.assert_allclose(
        load_model(tmp_path, backbone=recipe.backbone).predict(HARD).scores, predictions.scores, atol=1e-3
    )
