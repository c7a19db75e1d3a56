"""The deep stack: its kernels against their plain forms, and the whole against one made of PyG's layers."""

import copy
from functools import partial

import pytest
import torch
from samples import learnable
from torch_geometric.nn import GCNConv, SAGEConv

from evenhop.nn import dense
from evenhop.nn.deep import DeepLayer, DeepStack
from evenhop.nn.dense import product, transposed_product
from evenhop.nn.layers import GCNLayer, SAGELayer
from evenhop.nn.normalisation import normalised_and_activated
from evenhop.nn.structure import Structure

GRAPH = learnable(150, isolated=3)
STRUCTURE, X = Structure(GRAPH.adjacency, symmetric=True), torch.tensor(GRAPH.features)
close = partial(torch.testing.assert_close, atol=3e-4, rtol=3e-4, check_dtype=False)


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr(dense, "HAS_WIDE_REGISTERS", True)
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("rows", "inner", "width"), [(1, 1, 64), (7, 300, 128), (130, 64, 64), (5, 9, 33), (6, 300, 33)]
)
def test_a_product_equals_pytorchs(rows, inner, width):
    right = torch.randn(width, inner).T
    for left in (torch.randn(rows, inner), torch.randn(inner, rows).T, torch.randn(rows, inner, 2)[..., 0]):
        close(product(left, right), left @ right)
        for added in (torch.randn(width), torch.randn(rows, width)):
            close(product(left, right, added.clone()), left @ right + added)
        close(transposed_product(left, left @ right), left.T @ (left @ right), rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize(("rows", "width", "rate"), [(2, 1, 0), (131, 23, 0.3), (64, 64, 0.7)])
def test_the_fused_norm_equals_pytorchs_in_training_and_afterwards(rows, width, rate):
    norm, h, direction = torch.nn.BatchNorm1d(width), 100 + torch.randn(width, rows).T, torch.randn(rows, width)
    for parameter in norm.parameters():
        torch.nn.init.normal_(parameter)

    def run(dtype):
        torch.manual_seed(1)
        own, given = copy.deepcopy(norm).to(dtype), h.to(dtype).detach().requires_grad_()
        output = normalised_and_activated(given, own, rate)
        gradients = torch.autograd.grad(output, [given, *own.parameters()], direction.to(dtype))
        with torch.no_grad():
            return output, gradients, own.state_dict(), normalised_and_activated(given, own.eval(), rate)

    close(run(torch.float32), run(torch.float64))


@pytest.mark.parametrize("kind", [GCNLayer, SAGELayer])
@pytest.mark.parametrize(("norm", "residual", "width"), [("batch", True, 64), ("none", False, 64), ("layer", True, 9)])
def test_outputs_and_gradients_equal_those_of_pygs_layers(kind, norm, residual, width):
    stack = DeepStack(partial(DeepLayer, kind, residual=residual), [8, width, width, width, 3], norm, 0)
    for name, parameter in stack.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter)
    h = X
    for layer, normalised in zip(stack.layers, stack.norms, strict=True):
        own = layer.aggregate
        if kind is GCNLayer:
            conv, weights = GCNConv(h.shape[1], width), {"lin.weight": own.weight.T, "bias": own.bias}
        else:
            weights = {"lin_l.weight": own.neighbours.weight.T, "lin_r.weight": own.own.weight.T}
            conv, weights["lin_l.bias"] = SAGEConv(h.shape[1], width), own.own.bias
        output = torch.func.functional_call(conv, weights, (h, STRUCTURE.edge_index))
        h = normalised(output + h @ layer.skip.weight if residual else output).relu()
    direction, parameters = torch.randn(150, 3), list(stack.parameters())
    both = stack(X, STRUCTURE), h @ stack.classifier.weight + stack.classifier.bias
    close(*((each, torch.autograd.grad(each, parameters, direction)) for each in both))


def test_no_bit_depends_on_the_number_of_threads(monkeypatch):
    monkeypatch.setattr("evenhop.nn.kernels.threads._WORK_FOR_A_THREAD", 1)
    layer, norm, x = DeepLayer(GCNLayer, 64, 64, residual=True), torch.nn.BatchNorm1d(64), torch.randn(150, 64)

    def on(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        torch.manual_seed(0)
        output = normalised_and_activated(layer(x.requires_grad_(), STRUCTURE), norm, 0.5)
        return output, *torch.autograd.grad(output.square().sum(), [x, *layer.parameters(), *norm.parameters()])

    assert all(map(torch.equal, on(1), on(3)))
