"""Each kernel against the plain form, which double precision takes: outputs and gradients, with the same draws."""

import copy
import ctypes
from dataclasses import replace
from functools import partial

import numba
import numpy as np
import pytest
import torch
from samples import learnable
from scipy import sparse

from evenhop.methods.fitting import Recipe, set_up
from evenhop.methods.loop import threads_for
from evenhop.methods.zoo.plain import GCN
from evenhop.nn import DegFairConv
from evenhop.nn.activation import Activation
from evenhop.nn.attention import attended
from evenhop.nn.correction import CorrectionOptions
from evenhop.nn.degfair import ReleasedGCNLayer
from evenhop.nn.dense import affine
from evenhop.nn.kernels import threads as sharing
from evenhop.nn.kernels.team import pytorchs_team
from evenhop.nn.layers import GATLayer, GCNLayer, SAGELayer, Stack
from evenhop.nn.loss import cross_entropy
from evenhop.nn.sparse import SparseMatrix
from evenhop.nn.structure import Structure

CPU = torch.device("cpu")
GRAPH = learnable(150, isolated=3)
WIDTHS = [1, 2, 7, 8, 9, 16, 23, 32, 47, 57, 64, 121]
SHAPES = [(1, 3, 2), (131, 32, 5), (130, 5, 32), (65, 7, 47), (9, 1, 1), (67, 9, 64), (30, 64, 33), (33, 200, 64)]
close = partial(torch.testing.assert_close, atol=2e-4, rtol=2e-4, check_dtype=False)


def directed(rows=150, columns=150):
    return sparse.random_array((rows, columns), density=0.05, format="csr", dtype=np.float32, rng=0)


def assert_agree(function, *inputs):
    def run(dtype):
        torch.manual_seed(1)
        given = [each.detach().to(dtype).requires_grad_() for each in inputs]
        output = function(*given)
        return output, torch.autograd.grad(output, given, torch.randn(output.shape).to(dtype))

    close(run(torch.float32), run(torch.float64))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("activation", [None, Activation(), Activation(0.3), Activation(0.5, 0.01)])
def test_a_product_with_its_bias_and_activation(width, activation):
    torch.manual_seed(0)
    matrix = SparseMatrix(directed(131, 40), CPU)
    assert_agree(lambda dense, bias: matrix.layer(dense, bias, activation), torch.randn(40, width), torch.randn(width))


def test_a_product_equals_scipys_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(sharing, "_WORK_FOR_A_THREAD", 1)
    host, dense = directed(), torch.randn(23, 150).T

    def on(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        torch.manual_seed(0)
        return SparseMatrix(host, CPU) @ dense, SparseMatrix(host, CPU).layer(dense, torch.ones(23), Activation(0.5))

    close(on(1)[0], torch.tensor(host @ dense.numpy()))
    assert all(map(torch.equal, on(1), on(3)))


@pytest.mark.parametrize("method", ["gcn", "gat", "degfair", "deep-gcn"])
def test_a_gradient_is_the_same_on_any_number_of_threads(method, monkeypatch):
    monkeypatch.setattr(sharing, "_WORK_FOR_A_THREAD", 64)
    model, data = set_up(GRAPH, Recipe.resolve(method, None, {"width": 64}, None), None, 0, CPU)

    def on(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        torch.manual_seed(0)
        return torch.autograd.grad(model.network.loss(data), list(model.network.parameters()), materialize_grads=True)

    assert all(map(torch.equal, on(1), on(2)))


@pytest.mark.skipif(pytorchs_team() is None, reason="This PyTorch has no OpenMP that can be shared.")
def test_two_threads_take_part_and_an_error_in_either_is_raised(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    own_place = ctypes.CFUNCTYPE(ctypes.c_int)(pytorchs_team().place)

    @numba.njit
    def sign(first, last, marks, failing):
        if first == failing:
            raise MemoryError
        marks[first:last] += own_place() + 1

    # Each type of argument has its own machine code.
    for marks in (np.zeros(11, np.int8), np.zeros(11), np.zeros(22)[::2]):
        sharing.over_range(sign, 11, 10**9, marks, -1)
        assert marks.tolist() == [1] * 5 + [2] * 6
    for failing in (0, 5):
        with pytest.raises(RuntimeError, match="sign failed"):
            sharing.over_range(sign, 11, 10**9, marks, failing)


class OwnGCN(GCN):
    pass


@pytest.mark.parametrize(
    ("method", "width", "threads"), [("gcn", 32, 1), ("deep-gcn", 64, 1), ("deep-gcn", 512, 4), (OwnGCN, 32, 4)]
)
def test_only_small_layers_of_our_own_are_kept_to_one_thread(method, width, threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    model, data = set_up(GRAPH, Recipe.resolve(method, None, {"width": width}, None), None, 0, CPU)
    assert threads_for(model.network, data) == threads


def test_dropout_keeps_its_share_of_each_row_and_column_anew_each_time():
    torch.manual_seed(0)
    first, second = (Activation(0.3)(torch.ones(2000, 64)) > 0 for _ in range(2))
    for shares, size in ((first.float().mean(0), 2000), (first.float().mean(1), 64)):
        assert shares.mean() == pytest.approx(0.7, abs=0.005)
        assert shares.std() == pytest.approx((0.21 / size) ** 0.5, rel=0.25)
    assert (first & second).float().mean() == pytest.approx(0.49, abs=0.005)


@pytest.mark.parametrize(("rows", "inputs", "outputs"), SHAPES)
def test_a_dense_product_and_its_second_derivative(rows, inputs, outputs):
    def gradient(x, weight):
        return torch.autograd.grad(affine(x, weight).square().sum(), x, create_graph=True)[0]

    torch.manual_seed(0)
    x, weight = torch.randn(inputs, rows).T, torch.randn(inputs, outputs)
    assert_agree(affine, x, weight, torch.randn(outputs))
    assert_agree(gradient, x, weight)


def test_the_gcns_loss_on_training_rows_is_that_of_its_forward():
    model, data = set_up(GRAPH, Recipe.resolve("gcn", None, {"dropout": 0}, None), None, 0, CPU)
    network, parameters = model.network, list(model.network.parameters())
    plain = torch.nn.functional.cross_entropy(network(data)[data.train], data.train_labels)
    close(*((loss, torch.autograd.grad(loss, parameters)) for loss in (network.loss(data), plain)))


def test_degfairs_loss_on_training_rows_is_that_of_the_plain_form():
    model, data = set_up(GRAPH, Recipe.resolve("degfair", None, {"regularizer_weight": 0.1}, None), None, 0, CPU)

    def run(network, data):
        torch.manual_seed(0)
        return (loss := network.loss(data)), torch.autograd.grad(loss, list(network.parameters()))

    close(run(model.network, data), run(copy.deepcopy(model.network).double(), replace(data, x=data.x.double())))


def test_cross_entropy_and_its_second_derivative():
    def gradient(logits):
        return torch.autograd.grad(cross_entropy(logits, labels), logits, create_graph=True)[0]

    torch.manual_seed(0)
    labels = torch.randint(5, (40,))
    assert_agree(partial(cross_entropy, labels=labels), 50 * torch.randn(40, 5))
    assert_agree(gradient, torch.randn(40, 5))
    assert cross_entropy(torch.full((40, 5), torch.nan), labels).isnan()


def test_too_few_rows_are_refused_and_not_read_past():
    with pytest.raises(RuntimeError):
        SparseMatrix(directed(), CPU) @ torch.ones(3, 4)


@pytest.mark.parametrize("activation", [Activation(0.4), Activation(0.4, 1), Activation(0, 0.2)])
def test_an_activation_and_its_second_derivative(activation):
    def gradient(x):
        return torch.autograd.grad(activation(x.T).pow(3).sum(), x, create_graph=True)[0]

    torch.manual_seed(0)
    assert_agree(activation, torch.randn(31, 5))
    assert_agree(gradient, torch.randn(31, 5))


@pytest.mark.parametrize(("heads", "each"), [(1, 2), (4, 8), (3, 5), (2, 21), (1, 32)])
@pytest.mark.parametrize("spread", [1, 8, 100])
def test_attention_on_weighted_directed_edges(heads, each, spread):
    torch.manual_seed(0)
    pattern = Structure(directed()).with_loops
    scores = spread * torch.randn(2, heads, 150)
    assert_agree(partial(attended, pattern), torch.randn(150, heads * each), *scores)


@pytest.mark.parametrize("width", [3, 32])
@pytest.mark.parametrize("options", [{}, {"contrast": False}, {"scale_and_shift": False}, {"strength": 0.3}])
def test_degfairs_released_gcn_layer(width, options):
    torch.manual_seed(0)
    layer = ReleasedGCNLayer(8, width, GRAPH.degree().mean(), CorrectionOptions(preset="released", **options))

    def run(layer, dtype, is_kept):
        torch.manual_seed(1)
        x = torch.tensor(GRAPH.features, dtype=dtype)
        structure = Structure(GRAPH.adjacency, symmetric=True, features=x if is_kept else None)
        output = layer(x, structure, 0.5)
        penalty = layer.correction.penalty(structure.by_degree.weights(torch.arange(70), 0.01))
        loss = (output * torch.randn(output.shape)).mean() + penalty
        return output, penalty, torch.autograd.grad(loss, list(layer.parameters()))

    expected = run(copy.deepcopy(layer).double(), torch.float64, False)
    close(run(layer, torch.float32, False), expected)
    close(run(layer, torch.float32, True), expected)


@pytest.mark.parametrize("layer", [GCNLayer, SAGELayer, GATLayer])
def test_kept_products_follow_a_change_of_the_features(layer):
    torch.manual_seed(0)
    x, stack = torch.tensor(GRAPH.features), Stack(layer, [8, 16, 3], 0)
    keeping = Structure(GRAPH.adjacency, symmetric=True, features=x)
    for _ in range(2):
        close(stack(x, keeping), stack(x, Structure(GRAPH.adjacency)))
        x[:, 0] += 1


@pytest.mark.parametrize("modes", [(True, False), (False, True, False)])
def test_degfair_conv_trains_after_inference_mode(modes):
    from torch_geometric.nn import GCNConv

    layer, x = DegFairConv(GCNConv(8, 4), 8, 4), torch.tensor(GRAPH.features)
    edges = torch.tensor(np.array(GRAPH.adjacency.nonzero())).long()
    for is_inference in modes:
        with torch.inference_mode(is_inference):
            loss = layer(x, edges).sum() + layer.regularizer(torch.arange(20))
    loss.backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in layer.parameters())
