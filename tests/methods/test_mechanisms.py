"""Each baseline has the mechanism that defines it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from samples import graph_of, learnable
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from evenhop.graph import TRAIN, Categories
from evenhop.graph.splits import stratified_split
from evenhop.methods import walks
from evenhop.methods.base import descend
from evenhop.methods.fitting import Recipe, fit, set_up
from evenhop.methods.zoo import balanced, dsgcn, fairadj, fairgnn, graphpatcher, nifty, residual2vec, tail_gnn
from evenhop.nn.layers import GCNLayer
from evenhop.nn.sparse import SparseMatrix, as_dense
from evenhop.nn.structure import Structure

CPU, GRAPH = torch.device("cpu"), learnable()
same = torch.testing.assert_close


def built(name, graph=GRAPH, backbone=None, group=None, **settings):
    torch.manual_seed(0)
    trained, data = set_up(graph, Recipe.resolve(name, backbone, settings, None), group, 0, CPU)
    trained.network.prepare(data)
    return trained.network, data


def trained(name, graph, seed=0, **settings):
    return fit(graph, Recipe.resolve(name, None, settings, None), seed=seed)


def with_group(graph, group, in_features=False):
    features = np.column_stack([graph.features, 2 * group - 1]).astype(np.float32) if in_features else graph.features
    return replace(graph, attributes={"g": Categories(group.astype(int), ("a", "b"))}, features=features)


def biased():
    """The label agrees with the group four times in five."""
    graph = learnable(400, classes=2)
    return with_group(graph, graph.labels.codes ^ (np.random.default_rng(1).random(400) < 0.2), in_features=True)


def parity(graph, predictions):
    rates = [predictions.predicted.codes[graph.attributes["g"].codes == group].mean() for group in (0, 1)]
    return abs(rates[0] - rates[1])


class TestDSGCN:
    structure = Structure(GRAPH.adjacency, symmetric=True)

    def layer(self, **settings):
        torch.manual_seed(0)
        return dsgcn.DegreeSpecificLayer(3, 4, dsgcn.DSGCNSettings(**settings))

    def test_messages_differ_by_bucket_up_to_the_cap(self):
        messages, degree = self.layer().messages(torch.ones(240, 3), self.structure), GRAPH.degree()
        assert not torch.allclose(messages[degree == 2][0], messages[degree == 3][0])
        same(messages[degree == 10][0], messages[degree.argmax()])

    def test_sparse_features_give_the_same_messages(self):
        x = sparse.random_array((240, 3), density=0.5, format="csr", rng=0)
        layer, matrix = self.layer(), SparseMatrix(x, CPU)
        same(layer.messages(matrix, self.structure), layer.messages(as_dense(matrix), self.structure))

    def test_without_its_first_matrix_it_is_a_gcn(self):
        layer, gcn, x = self.layer(), GCNLayer(3, 4), torch.randn(240, 3)
        layer.first.data.zero_()
        gcn.weight = layer.shared
        same(layer(x, self.structure), gcn(x, self.structure))

    def test_degrees_share_their_parameters(self):
        layer = self.layer()
        assert [p.shape for p in layer.parameters()] == [p.shape for p in self.layer(max_bucket=50).parameters()]
        layer.messages(torch.ones(240, 3), self.structure)[GRAPH.degree() == 3].sum().backward()
        assert layer.first.grad.abs().sum() > 0 and layer.cell.grad.abs().sum() > 0

    def test_uncertain_nodes_take_smaller_steps(self):
        method, data = built("dsgcn")
        assert (
            method.step_weights(torch.ones(240), data.structure) < method.step_weights(torch.zeros(240), data.structure)
        ).all()


class TestResidual2Vec:
    weights, group = np.arange(1.0, 9), np.arange(8) % 2

    def residual(self, matrix, group, mass=None):
        mass = matrix.sum(axis=1) if mass is None else mass
        return float(residual2vec.residuals(sparse.csr_array(matrix), group, mass, 10).abs().max())

    def test_degree_is_discounted(self):
        matrix = np.outer(self.weights, self.weights)
        assert self.residual(matrix, self.group * 0) < 1e-5
        assert self.residual(matrix, self.group * 0, np.ones(8)) > 0.1

    def test_groups_are_discounted_only_when_given(self):
        matrix = np.outer(self.weights, self.weights) * np.where(self.group[:, None] == self.group, 9, 1)
        assert self.residual(matrix, self.group) < 1e-5
        assert self.residual(matrix, self.group * 0) > 0.1

    def test_negatives_follow_the_degree(self):
        method, _ = built("residual2vec", group="degree", solver="sample")
        random, degree = np.random.default_rng(0), GRAPH.degree()
        drawn = degree[[walks.draw_noise(method._noise, 0, random) for _ in range(5000)]].mean()
        assert drawn == pytest.approx(np.average(degree, weights=degree), rel=0.03)
        assert drawn != pytest.approx(np.average(degree, weights=degree**0.75), rel=0.03)


class TestTailGNN:
    def test_only_tail_mode_reads_the_missing_information(self):
        method, data = built("tail-gnn")
        before = [method.eval().run(data, data.structure, as_tail)[0] for as_tail in (False, True)]
        method.first.relation.data += 1
        method.first.localise.data += 1
        same(method.run(data, data.structure, False)[0], before[0])
        assert not torch.allclose(method(data), before[1])

    def test_tail_mode_adds_one_neighbour(self):
        layer, h = tail_gnn.TailLayer(2, 3), torch.randn(3, 2)
        layer.localise.data.zero_()
        output, missing = layer(h, Structure(graph_of([(0, 1), (0, 2)], [0, 0, 0]).adjacency), as_tail=True)
        same(missing[0], h[0] + layer.relation - (h[1] + h[2]) / 2)
        same(output[0], ((h.sum(0) + missing[0]) @ layer.weight + layer.bias) / 4)

    def test_forged_tails(self):
        method, data = built("tail-gnn")
        whole, forged = GRAPH.adjacency.toarray(), method._forged.adjacency.toarray()
        heads = np.isin(np.arange(240), data.train) & (GRAPH.degree() > 5)
        assert (forged <= whole).all() and (forged[~heads] == whole[~heads]).all()
        assert set(forged[heads].sum(axis=1)) == {1, 2, 3, 4, 5}


class TestFairWalk:
    @pytest.mark.parametrize(("group", "expected"), [([0] * 10 + [1], [1 / 18] * 9 + [1 / 2]), ([0] * 11, [0.1] * 10)])
    def test_a_step_picks_a_group_first(self, group, expected):
        star = graph_of([(0, i) for i in range(1, 11)], [0] * 11).adjacency
        paths = walks.walk(walks.by_group(star, np.array(group)), 6000, np.random.default_rng(0))
        onward = paths[:, 1:][paths[:, :-1] == 0]
        np.testing.assert_allclose(np.bincount(onward)[1:] / len(onward), expected, atol=0.01)

    def test_every_step_follows_an_edge(self):
        paths = built("fairwalk")[0].next_walks()
        assert GRAPH.adjacency.toarray()[paths[:, :-1], paths[:, 1:]].all()


class TestCFC:
    def test_filters_are_averaged_and_an_inactive_one_is_left_alone(self):
        method, data = built("cfc", also_degree=True)
        method.eval()
        same(method.represent(data, [0, 1]), (method.represent(data, [0]) + method.represent(data, [1])) / 2)
        method.represent(data, [0]).sum().backward()
        assert all(parameter.grad is None for parameter in method.filters[1].parameters())

    def test_a_discriminator_update_changes_nothing_else(self):
        method, data = built("cfc")
        before = {name: parameter.clone() for name, parameter in method.named_parameters()}
        descend(method.leakage(method.represent(data, [0]), data, [0]), method.optimizers()[1])
        changed = {
            name.split(".")[0] for name, parameter in method.named_parameters() if (parameter != before[name]).any()
        }
        assert changed == {"discriminators"}

    def test_a_new_probe_reads_the_group_less_well(self):
        group = GRAPH.attributes["g"].codes
        graph = with_group(GRAPH, group, in_features=True)

        def probe(weight, seed):
            model, _ = trained("cfc", graph, seed, adversary_weight=weight, weight_decay=0, select="last", epochs=60)
            z = model.network.represent(model.inputs(graph, CPU)[0], [0]).detach().numpy()
            return roc_auc_score(
                group[120:], LogisticRegression(max_iter=500).fit(z[:120], group[:120]).decision_function(z[120:])
            )

        assert np.mean([probe(0, seed) - probe(5, seed) for seed in range(3)]) > 0.05


class TestFairGNN:
    def test_the_covariance_is_a_scaled_parity_gap(self):
        group, p = torch.arange(10) < 3, torch.rand(10)
        loss = fairgnn.covariance_loss(F.one_hot(group.long()).float(), torch.stack([1 - p, p], 1))
        same(loss, 0.3 * 0.7 * (p[group].mean() - p[~group].mean()).abs())

    def test_without_its_penalties_the_group_does_not_matter(self):
        settings = {"covariance_weight": 0, "adversary_weight": 0, "select": "last", "epochs": 10}
        first, second = (trained("fairgnn", with_group(GRAPH, np.arange(240) % n == 0), **settings)[1] for n in (2, 5))
        np.testing.assert_array_equal(first.scores, second.scores)

    def test_known_groups_override_the_estimator(self):
        method, data = built("fairgnn", learnable(missing=0.5), estimator_epochs=5)
        known = data.group >= 0
        same(method.soft_group[known], F.one_hot(data.group[known]).float())
        assert (method.soft_group[~known] < 1).all()

    def test_the_penalty_lowers_the_parity_gap(self):
        graph = biased()
        plain, fair = (
            trained("fairgnn", graph, covariance_weight=weight, adversary_weight=0, select="last", epochs=150)[1]
            for weight in (0, 10)
        )
        assert parity(graph, fair) < parity(graph, plain) - 0.15 and 0.1 < fair.predicted.codes.mean() < 0.9


class TestFairAdj:
    def test_the_projection(self):
        row = SparseMatrix(sparse.csr_array(np.ones((1, 3))), CPU)
        same(fairadj.project_rows(row, torch.tensor([0.8, 0.6, -0.2])), torch.tensor([0.6, 0.4, 0]))

    def test_the_closed_form_equals_all_pairs(self):
        z, group = torch.randn(30, 4), torch.arange(30) % 3
        scores, within = z @ z.T, group[:, None] == group
        same(fairadj.dyadic_gap(z, group, 3), scores[within].mean() - scores[~within].mean())

    @pytest.mark.parametrize("edge_steps", [0, 3])
    def test_rows_stay_stochastic_and_move_only_when_asked(self, edge_steps):
        method, data = built("fairadj", biased(), encoder_steps=5, edge_steps=edge_steps)
        before = method.edge_weights.clone()
        method.step(data, method.optimizers())
        assert torch.equal(method.edge_weights, before) == (edge_steps == 0) and (method.edge_weights >= 0).all()
        same(data.structure.with_loops.row_sums(method.edge_weights), torch.ones(400, 1))

    def test_a_small_step_lowers_the_gap(self):
        graph = learnable(classes=2)
        method, data = built("fairadj", with_group(graph, graph.labels.codes), edge_learning_rate=0.01)
        before = fairadj.dyadic_gap(method.eval().embed(data), data.group, 2).abs()
        method.reweight(data)
        assert fairadj.dyadic_gap(method.embed(data), data.group, 2).abs() < before


class TestFairVGNN:
    def test_weights_are_bounded_by_how_often_their_column_is_kept(self):
        method, data = built("fairvgnn", weight_bound=0.1)
        kept = torch.linspace(0, 1, 8)
        method.clamp(kept)
        assert (method.encoder.weight.abs() <= 0.1 * kept[:, None]).all()
        same(method(replace(data, x=data.x.index_fill(1, torch.tensor([0]), 9))), method(data))
        method.step(data, method.optimizers())
        assert method.encoder.weight.abs().max() <= 0.1

    def test_the_generator_masks_the_column_that_leaks(self):
        graph = with_group(GRAPH.with_edges(*np.empty((2, 0), int)), GRAPH.attributes["g"].codes, in_features=True)
        method, data = built("fairvgnn", graph, adversary_learning_rate=0.05)
        for parameter in (*method.encoder.parameters(), *method.discriminator.parameters()):
            parameter.data.zero_()
        method.encoder.weight.data[8, 0] = method.discriminator.weight.data[1, 0] = 2
        before, optimizer = method.generator.clone(), method.optimizers()[0]
        for _ in range(10):
            descend(method.generator_loss(data), optimizer)
        same(method.generator[:8], before[:8])
        assert method.generator[8].diff() > before[8].diff() + 0.5


class TestNIFTY:
    def test_without_noise_the_views_differ_in_the_group_alone(self):
        method, data = built("nifty", feature_noise=0, edge_noise=0)
        first, second = method.two_views(data)
        assert first.x is second.x is data.x and first.operator is second.operator is data.structure.gcn
        assert not first.shift.any() and not second.shift.any()
        same(first.group, F.one_hot(data.group).float())
        same(second.group, 1 - first.group)

    def test_weights_have_a_top_singular_value_of_one(self):
        method, _ = built("nifty", backbone="sage")
        layers = [module for module in method.modules() if hasattr(module, "parametrizations")]
        converged = [[layer.weight for _ in range(200)][-1] for layer in layers]
        assert [float(torch.linalg.matrix_norm(weight.detach(), 2)) for weight in converged] == pytest.approx(
            [1] * 9, abs=0.01
        )

    def test_no_gradient_reaches_the_target(self):
        predicted, target = (torch.randn(4, 3, requires_grad=True) for _ in range(2))
        nifty.disagreement(predicted, target).backward()
        assert target.grad is None and predicted.grad.any()

    def test_training_on_flips_makes_predictions_survive_them(self):
        graph = biased()
        graph = replace(graph, features=np.random.default_rng(0).normal(size=(400, 4)) + 0.1 * graph.features[:, :4])
        flipped = with_group(graph, 1 - graph.attributes["g"].codes)

        def changed(flip):
            model, predictions = trained("nifty", graph, flip_group=flip, epochs=100, select="last")
            return (model.predict(flipped).predicted.codes != predictions.predicted.codes).mean()

        assert changed(True) < changed(False) - 0.1


class TestLINKX:
    def test_a_node_reads_its_own_row_and_features_only(self):
        (method, data), (gcn, _) = built("linkx"), built("gcn")
        neighbour, stranger = GRAPH.adjacency.indices[0], np.flatnonzero(GRAPH.adjacency.toarray()[0] == 0)[1]
        other = replace(data, x=data.x.index_fill(0, torch.tensor([int(neighbour)]), 9))
        same(method.eval()(other)[0], method(data)[0])
        assert not torch.allclose(gcn.eval()(other)[0], gcn(data)[0])
        more = GRAPH.with_edges(*np.column_stack([GRAPH.edge_list(), [0, stranger]]))
        assert not torch.allclose(method(replace(data, structure=Structure(more.adjacency)))[0], method(data)[0])
        same(method.of_adjacency(data.structure.sum), method.of_adjacency(data.structure.sum.to_dense()))

    def test_it_learns_from_links_alone(self):
        labels = np.arange(300) % 2
        hubs = 2 * np.random.default_rng(0).integers(5, size=(290, 3)) + labels[10:, None]
        edges = np.column_stack([np.repeat(np.arange(10, 300), 3), hubs.ravel()])
        graph = graph_of(edges, labels, features=np.ones((300, 1)), split=stratified_split(labels, 0))
        linkx, mlp = (
            (trained(name, graph, epochs=60)[1].predicted.codes == labels)[10:].mean() for name in ("linkx", "mlp")
        )
        assert linkx > 0.95 and mlp < 0.6


def test_even_weighs_a_node_by_the_rarity_of_its_cell():
    _, data = built("even", learnable(3000))
    weights = balanced.cell_weights(data, data.train, data.train, power=1)
    values, nodes = weights.unique(return_counts=True)
    large = nodes > 40
    assert large.sum() >= 3 and float(values[0]) < float(values[-1]) / 3
    same((values * nodes)[large].min(), (values * nodes)[0])
    assert balanced.cell_weights(data, data.train, data.train, power=0).unique().numel() == 1


def test_embedding_methods_give_scikit_learn_arrays(monkeypatch):
    """Version 1.6.0, which our bound allows, fails on tensors."""
    given, score = [], LogisticRegression.score

    def recording_score(model, *arrays):
        given.extend(arrays)
        return score(model, *arrays)

    monkeypatch.setattr(LogisticRegression, "score", recording_score)
    trained("fairadj", GRAPH, epochs=1)
    assert {type(array) for array in given} == {np.ndarray}


def test_link_is_a_logistic_regression_on_adjacency_rows():
    from sklearn.linear_model import LogisticRegression

    settings = {"weight_decay": 0.01, "select": "last", "epochs": 600}
    train, rows = GRAPH.split == TRAIN, np.column_stack([GRAPH.adjacency.toarray(), np.ones(GRAPH.nodes)])
    oracle = LogisticRegression(C=1 / (0.01 * train.sum()), fit_intercept=False, tol=1e-8)
    expected = oracle.fit(rows[train], GRAPH.labels.codes[train]).predict_proba(rows)
    np.testing.assert_allclose(fit(GRAPH, Recipe.resolve("link", None, settings, None))[1].scores, expected, atol=0.01)


def test_gpr_gnn_starts_as_personalised_pagerank():
    from torch_geometric.nn import APPNP

    method, data = built("gpr-gnn", GRAPH)
    method.eval()
    torch.testing.assert_close(method(data), APPNP(10, 0.1)(method.mlp(data.x, data.structure), data.edge_index))


def test_graphpatcher_unpatched_is_its_gcn_and_patches_mend_a_thinned_graph():
    model, _ = fit(GRAPH, Recipe.resolve("graphpatcher", None, {"epochs": 100, "select": "last"}, None))
    method, data = model.network, model.inputs(GRAPH, torch.device("cpu"))[0]
    thinned = replace(data, structure=graphpatcher._thinned(data.structure, 0.9, np.random.default_rng(0)))

    def divergence(patches):
        method.patches.fill_(patches)
        return torch.nn.functional.cross_entropy(method(thinned), method.gcn(data).softmax(1))

    assert divergence(3) < 0.9 * divergence(0)
    torch.testing.assert_close(method(data), method.gcn(data), atol=1e-4, rtol=1e-4)


def test_fairsin_learns_the_features_of_neighbours_in_other_groups():
    group = GRAPH.attributes["g"].codes
    graph = replace(GRAPH, features=np.column_stack([GRAPH.features, 4 * group - 2]).astype(np.float32))
    method, data = built("fairsin", graph)
    method.prepare(data)
    neutral = (method._neutralised(data) @ torch.eye(data.x.shape[1]))[:, -1].numpy()
    assert abs(neutral[group == 1].mean() - neutral[group == 0].mean()) < 0.3
