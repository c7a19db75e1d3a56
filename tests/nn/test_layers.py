"""The backbones against PyG's: outputs and gradients."""

import numpy as np
import pytest
import torch
from samples import learnable
from scipy import sparse
from torch_geometric.nn import GATConv, GCNConv, SAGEConv

from evenhop.nn.activation import dropout
from evenhop.nn.layers import GATLayer, GCNLayer, SAGELayer
from evenhop.nn.sparse import SparseMatrix
from evenhop.nn.structure import Structure

needs_a_gpu = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="They need a CUDA GPU, and a build of PyTorch for it in .venv."
)
DEVICES = ["cpu", pytest.param("cuda", marks=needs_a_gpu)]


def paired(name, inputs, outputs):
    """Our layer, PyG's, and (ours, theirs, transposed) for each parameter."""
    if name == "gcn":
        ours, theirs = GCNLayer(inputs, outputs), GCNConv(inputs, outputs)
        return ours, theirs, [(ours.weight, theirs.lin.weight, True), (ours.bias, theirs.bias, False)]
    if name == "sage":
        ours, theirs = SAGELayer(inputs, outputs), SAGEConv(inputs, outputs)
        pairs = [(ours.own.weight, theirs.lin_r.weight, True), (ours.neighbours.weight, theirs.lin_l.weight, True)]
        return ours, theirs, [*pairs, (ours.own.bias, theirs.lin_l.bias, False)]
    ours, theirs = GATLayer(inputs, outputs, heads=2), GATConv(inputs, outputs // 2, heads=2)
    pairs = [(ours.as_source, theirs.att_src, False), (ours.as_target, theirs.att_dst, False)]
    return ours, theirs, [*pairs, (ours.weight, theirs.lin.weight, True), (ours.bias, theirs.bias, False)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["gcn", "sage", "gat"])
@pytest.mark.parametrize(("outputs", "sparse_input"), [(4, False), (12, False), (4, True)])
def test_outputs_and_gradients_equal_pygs(name, outputs, sparse_input, device):
    torch.manual_seed(0)
    graph = learnable(60, isolated=3)
    structure, matrix = Structure(graph.adjacency, device, symmetric=True), np.maximum(graph.features, 0)
    ours, theirs, pairs = paired(name, 8, outputs)
    for own, other, transposed in pairs:
        torch.nn.init.normal_(own)
        other.data.copy_((own.T if transposed else own).reshape(other.shape))
    ours.to(device), theirs.to(device)
    x, their_x = (torch.tensor(matrix, device=device, requires_grad=True) for _ in range(2))
    output = ours(SparseMatrix(sparse.csr_array(matrix), structure.device) if sparse_input else x, structure)
    expected = theirs(their_x, torch.tensor(np.array(graph.adjacency.nonzero()), device=device).long())
    direction = torch.randn_like(expected)
    output.backward(direction), expected.backward(direction)

    close = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(output, expected, **close)
    if not sparse_input:
        torch.testing.assert_close(x.grad, their_x.grad, **close)
    for own, other, transposed in pairs:
        torch.testing.assert_close((own.grad.T if transposed else own.grad).reshape(other.shape), other.grad, **close)


def test_the_sparse_operators_own_gradients():
    torch.manual_seed(0)
    pattern = SparseMatrix(sparse.random_array((7, 5), density=0.4, format="csr", rng=0), torch.device("cpu"))

    def random(*shape):
        return torch.randn(*shape, dtype=torch.float64, requires_grad=True)

    assert torch.autograd.gradcheck(pattern.weighted_product, (random(len(pattern.values)), random(5, 3)))
    assert torch.autograd.gradcheck(pattern.pair_dots, (random(7, 3), random(5, 3)))
    assert torch.autograd.gradcheck(pattern.pair_sums, (random(7), random(5)))


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_is_unbiased_in_every_column(rate):
    torch.manual_seed(0)
    dropped = dropout(torch.ones(40_000, 8), rate, training=True)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
