"""A finding on homophily is put down to the neighbours only where the scores follow them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import planted_causes
import pytest
from planted_causes import linked, on_homophily, scores_of
from scipy import sparse
from sklearn.linear_model import Ridge

import evenhop
from evenhop.graph import TEST, Categories, Predictions
from evenhop.reduce import following as module
from evenhop.reduce.following import following


@pytest.fixture(scope="module")
def graph():
    return linked("by place", 2, 3000, np.random.default_rng(1))


def figure(graph, scores):
    return following(graph, Predictions(Categories(scores.argmax(axis=1), graph.classes), scores), graph.split == TEST)


@pytest.mark.parametrize(
    ("model", "given"), [*product(planted_causes.BLIND_MODELS, [12, 6]), *product(planted_causes.GRAPH_MODELS, [12])]
)
def test_only_a_model_that_reads_the_edges_gets_the_cause(graph, model, given):
    found = on_homophily(replace(graph, features=graph.features[:, :given]), scores_of(model, graph))
    is_blind = model in planted_causes.BLIND_MODELS
    expected = ("unknown", "not_by_neighbours") if is_blind else ("misleading_neighbours", None)
    assert (found.cause, found.evidence.obstacle) == expected
    assert (found.evidence.follows_neighbours < 0.15) == is_blind


def test_a_withheld_feature_that_is_smooth_is_told_from_the_neighbours(graph, monkeypatch):
    scores, one_feature = scores_of("logistic", graph), replace(graph, features=graph.features[:, :1])
    assert not figure(one_feature, scores)[1]
    surroundings = module._surroundings
    monkeypatch.setattr(module, "_surroundings", lambda *given: (near := surroundings(*given)[0], near[:, :0]))
    assert figure(one_feature, scores)[1]


def test_the_residuals_are_those_of_leaving_each_row_out():
    random = np.random.default_rng(0)
    x = random.standard_normal((40, 8))
    y = x[:, 0] + random.standard_normal(40)
    tried = [
        [y[i] - Ridge(penalty).fit(np.delete(x, i, 0), np.delete(y, i)).predict(x[[i]])[0] for i in range(40)]
        for penalty in 40 * np.logspace(-4, 2, 7)
    ]
    assert module._residuals(y[:, None], np.ones((40, 1)), x)[:, 0] == pytest.approx(min(tried, key=np.linalg.norm))


def test_the_form_of_the_features_does_not_matter(graph):
    scores, features = scores_of("neighbours' features", graph), graph.features.copy()
    features[::7, 0], features[3, 1] = np.nan, np.inf
    columns = {f"x{place}": column for place, column in enumerate(features.T)}
    names = tuple(columns)
    table = replace(graph, features=None, attributes=columns, feature_columns=names[:6], controls=names[6:])
    expected = figure(replace(graph, features=features), scores)[0]
    assert expected > 0.4
    for other in (table, replace(graph, features=sparse.csr_array(features))):
        assert figure(other, scores)[0] == pytest.approx(expected, abs=0.03)


def test_a_category_is_an_own_feature(graph):
    """It holds the neighbours' votes, so a model of it alone follows them, and adds nothing to what the table has."""
    votes = (graph.adjacency @ (graph.labels.codes - 0.5) / graph.degree().clip(1) * 8).round()
    scores = np.column_stack([-votes, votes + np.random.default_rng(0).standard_normal(graph.nodes)])
    assert figure(graph, scores)[1]
    assert not figure(replace(graph, attributes={"a": Categories.from_numbers(votes)}, sensitive=("a",)), scores)[1]


def test_a_large_graph_is_sampled(graph, monkeypatch):
    monkeypatch.setattr(module, "_MOST_EDGES", 15_000)
    assert [figure(graph, scores_of(model, graph))[1] for model in ("MLP", "neighbours' labels")] == [False, True]
    averaging, nodes = module._averaging(graph.adjacency, np.arange(1000), 3000)
    assert averaging.nnz <= 3000 and averaging.sum(axis=1) == pytest.approx(graph.degree()[:1000].clip(max=1))
    assert graph.adjacency[averaging.nonzero()[0], nodes[averaging.nonzero()[1]]].all()


def test_a_constant_score_follows_nothing(graph):
    assert figure(graph, np.full((graph.nodes, 2), 0.5)) == (0, False)


def test_without_edges_the_column_of_homophily_stands_in(graph, tmp_path):
    table = pd.DataFrame(graph.features).add_prefix("x").assign(id=graph.ids, label=graph.labels.codes)
    table = table.assign(degree=graph.degree(), homophily=graph.local_homophily())
    for model, cause in (("logistic", "unknown"), ("neighbours' labels", "misleading_neighbours")):
        findings = evenhop.audit(nodes=table.assign(score=scores_of(model, graph)[:, 1]), threshold=0.5).findings
        assert [each["cause"] for each in findings if each["axis"] == "homophily"] == [cause]
    bare = table[["id", "label", "degree", "homophily"]].assign(score=scores_of("label propagation", graph)[:, 1])
    bare.to_csv(tmp_path / "bare.csv", index=False)
    for engine in ("memory", "duckdb"):
        findings = evenhop.audit(nodes=tmp_path / "bare.csv", threshold=0.5, engine=engine).findings
        assert [each["evidence"]["obstacle"] for each in findings if each["axis"] == "homophily"] == ["no_features"]


def test_what_stands_in_the_way_is_named(graph):
    scores = scores_of("label propagation", graph)
    assert on_homophily(replace(graph, features=None), scores).evidence.obstacle == "no_features"
    few = replace(graph, split=np.where(np.arange(graph.nodes) < 380, graph.split, 0).astype(np.int8))
    assert on_homophily(few, scores).evidence.obstacle == "few_labels"
