"""DegFairGNN against a dense, literal reading of its equations and of its program."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from samples import learnable
from torch import nn
from torch_geometric.nn import GINConv

import evenhop
from evenhop.methods.fitting import Recipe, set_up

GRAPH = learnable(50, isolated=2)
A = torch.tensor(GRAPH.adjacency.toarray(), dtype=torch.float32)
EYE, DEGREE = torch.eye(50), A.sum(1)
CODE = torch.tensor(
    [[(math.cos if i % 2 else math.sin)(d / 10000 ** (2 * (i // 2) / 32)) for i in range(32)] for d in DEGREE.tolist()]
)
WEIGHTS = {"correction_strength": 0.7, "parity_weight": 0.3, "regularizer_weight": 0.2}


def dense(linear, x):
    return x @ linear.weight + (0 if linear.bias is None else linear.bias)


def corrections(module, x, radius, released):
    """D_0, D_1, γ and β for every node."""
    reach = (torch.linalg.matrix_power(A + EYE, radius) > 0).float() - released * EYE
    context = reach @ x / reach.sum(1, keepdim=True).clamp(min=1)
    both = torch.zeros(50, 2 * module.outputs) if module.modulation is None else dense(module.modulation, CODE)
    gamma, beta = (F.leaky_relu(both, 0.01) if released else both).chunk(2, dim=1)
    return *((1 + gamma) * dense(f, context) + beta for f in (module.maps[0], module.maps[-1])), gamma, beta


def printed(network, data, settings):
    low, train, h, penalty = (DEGREE.mean() >= DEGREE)[:, None], data.train, data.x, 0
    gcn = (A + EYE) / ((DEGREE + 1)[:, None] * (DEGREE + 1)).sqrt()
    for layer in network.layers:
        for_low, for_high, gamma, beta = corrections(layer.correction, h, settings.context_radius, False)
        logits = gcn @ h @ layer.aggregate.weight + layer.aggregate.bias + 0.7 * torch.where(low, for_low, for_high)
        penalty += settings.contrast * torch.where(low, for_high, for_low)[train].square().sum()
        penalty += gamma[train].square().sum() + beta[train].square().sum()
        h = logits.relu()
    p, is_low = logits[train].softmax(1), low[train, 0]
    parity = (p[is_low].mean(0) - p[~is_low].mean(0)).square().sum()
    return logits, F.cross_entropy(logits[train], data.y[train], reduction="sum") + 0.3 * parity + 0.2 * penalty


def released_layer(layer, x, backbone, settings, train):
    low, z = (DEGREE.mean() > DEGREE)[:, None], dense(layer.linear, x) * math.sqrt(32)
    for_low, for_high, gamma, beta = corrections(layer.correction, z, settings.context_radius, True)
    signed = 0.7 * torch.where(low, for_low, -for_high)
    norms = [gamma, beta, *[signed / 0.7] * settings.contrast]
    penalty = sum(each[train].norm(dim=1).mean() for each in norms)
    if backbone == "gcn":
        return F.leaky_relu((z + A @ z + signed) / (DEGREE[:, None] + 1)), penalty
    if backbone == "sage":
        return F.leaky_relu(torch.cat([z, (dense(layer.linear, A @ x) + signed) / (DEGREE[:, None] + 1)], 1)), penalty
    pairs = torch.cat([z[:, None].expand(-1, 50, -1), z[None].expand(50, -1, -1)], dim=2)
    weights = A * torch.exp(-F.leaky_relu(pairs @ layer.attention[0], 0.2))
    return F.leaky_relu((weights @ z + signed) / (weights.sum(1, keepdim=True) + 1)), penalty


def released(network, data, settings, backbone):
    train = data.train
    if backbone == "gat":
        heads, penalties = zip(
            *(released_layer(head, data.x, "gat", settings, train) for head in network.heads), strict=True
        )
        logits, penalty = released_layer(network.output, torch.cat(heads, 1), "gat", settings, train)
        penalty = penalty + sum(penalties) / 3
    else:
        h, first = released_layer(network.layers[0], data.x, backbone, settings, train)
        h, second = released_layer(network.layers[1], h, backbone, settings, train)
        logits, penalty = dense(network.classifier, h), first + second
    log_p, is_low = logits[train].log_softmax(1), DEGREE[train] < DEGREE[train].mean()
    parity = F.mse_loss(log_p[is_low].mean(0), log_p[~is_low].mean(0))
    return logits, F.nll_loss(log_p, data.y[train]) + 0.3 * parity + 0.2 * penalty


@pytest.mark.parametrize(
    ("preset", "backbone"), [("printed", "gcn"), ("released", "gcn"), ("released", "sage"), ("released", "gat")]
)
@pytest.mark.parametrize(
    "variant", [{}, {"context_radius": 2}, {"scale_and_shift": False}, {"contrast": False}], ids=str
)
def test_outputs_loss_and_gradients(preset, backbone, variant):
    torch.manual_seed(0)
    recipe = Recipe.resolve("degfair", backbone, WEIGHTS | variant | {"preset": preset, "width": 6}, None)
    trained, data = set_up(GRAPH, recipe, None, 0, torch.device("cpu"))
    method = trained.network.eval()
    for parameter in method.parameters():
        nn.init.normal_(parameter, std=0.15)
    arguments = (method.network, data, recipe.settings)
    logits, loss = printed(*arguments) if preset == "printed" else released(*arguments, backbone)

    close = {"atol": 1e-4, "rtol": 1e-3}
    torch.testing.assert_close(method(data), logits, **close)
    torch.testing.assert_close(method.loss(data), loss, **close)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, method.parameters()) for each in (method.loss(data), loss)), **close
    )


def test_without_modulation_the_layer_is_the_one_it_wraps():
    data, conv = evenhop.to_pyg(GRAPH), GINConv(nn.Linear(8, 4))
    torch.testing.assert_close(
        evenhop.nn.DegFairConv(conv, 8, 4, strength=0)(data.x, data.edge_index), conv(data.x, data.edge_index)
    )


def test_a_wrapped_pyg_layer_uses_the_printed_form():
    torch.manual_seed(0)
    data, low = evenhop.to_pyg(GRAPH), (DEGREE.mean() >= DEGREE)[:, None]
    layer, mask = evenhop.nn.DegFairConv(GINConv(nn.Linear(8, 4)), in_channels=8, out_channels=4), data.train_mask
    for_low, for_high, gamma, beta = corrections(layer.correction, data.x, 1, False)
    output = layer(data.x, data.edge_index)
    torch.testing.assert_close(output, layer.conv(data.x, data.edge_index) + torch.where(low, for_low, for_high))
    expected = sum(each[mask].square().sum() for each in (torch.where(low, for_high, for_low), gamma, beta))
    torch.testing.assert_close(layer.regularizer(mask), expected)
    parity = (output[mask & low[:, 0]].mean(0) - output[mask & ~low[:, 0]].mean(0)).square().sum()
    torch.testing.assert_close(evenhop.nn.degree_parity_loss(output, DEGREE, mask), parity)
    torch.testing.assert_close(copy.deepcopy(layer)(data.x, data.edge_index), output)


def test_a_sampled_batch_takes_its_degrees_from_the_whole_graph():
    data = evenhop.to_pyg(GRAPH)
    layer, node = evenhop.nn.DegFairConv(GINConv(nn.Linear(8, 4)), 8, 4), int(DEGREE.argmin(0) + 5)
    whole, into_node = layer(data.x, data.edge_index), data.edge_index[:, data.edge_index[1] == node]
    torch.testing.assert_close(layer(data.x, into_node, degree=DEGREE)[node], whole[node])


def test_the_papers_settings_on_chameleon(cli, dataset):
    dataset("chameleon")
    audit = cli("train chameleon --method degfair --out run --json").json
    assert audit["overall"]["accuracy"]["value"] > 0.67
    assert not any("Never predicted" in note for note in audit["notes"])
    assert (
        evenhop.load_model("run").settings.items()
        >= {"epochs": 500, "row_normalize": True, "parity_weight": 1e-3}.items()
    )
