import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from samples import graph_of, graphs
from scipy.stats import wasserstein_distance

from evenhop import InputError
from evenhop.graph import structure
from evenhop.graph.groups import degree_cuts, quantiles, tails


@given(graphs())
def test_generalized_degree_counts_walks(graph):
    dense = graph.adjacency.toarray().astype(np.int64)
    for hops in (1, 2, 4):
        assert graph.degree(hops).tolist() == np.linalg.matrix_power(dense, hops).sum(axis=1).tolist()


@given(graphs())
def test_context_is_the_ball_that_networkx_finds(graph):
    peer = nx.from_scipy_sparse_array(graph.adjacency)
    for radius in (1, 2, 3):
        context = graph.context(radius).toarray()
        for node in peer:
            assert set(np.flatnonzero(context[node])) == set(nx.ego_graph(peer, node, radius))


def test_homophily_on_a_graph_worked_out_by_hand():
    graph = graph_of([(0, 1), (0, 2), (0, 3), (1, 2), (3, 4), (1, 0), (2, 2)], [0, 0, 1, -1, 1, 0])
    np.testing.assert_array_equal(graph.local_homophily(), [0.5, 0.5, 0, np.nan, np.nan, np.nan])
    assert graph.homophily() == pytest.approx(1 / 3)
    assert graph.degree().tolist() == [3, 2, 2, 2, 1, 0]
    assert graph.homophily_bins(5, min_known=3).tolist() == [-1] * 6


def test_three_fifths_is_in_the_fourth_bin():
    assert graph_of([(0, i) for i in range(1, 6)], [0, 0, 0, 0, 1, 1]).homophily_bins()[0] == 3
    assert structure.bins_of_shares(np.array([0.6, 1, np.nan], np.float32), 5).tolist() == [3, 4, -1]


def test_directed_degrees():
    graph = graph_of([(0, 1), (0, 2), (2, 0), (0, 1)], [0, 0, 1])
    assert graph.degree(direction="out").tolist() == [2, 0, 1]
    assert graph.degree(direction="in").tolist() == [1, 1, 1]


def test_walk_counts_refuse_to_overflow():
    complete = graph_of(np.argwhere(np.ones((300, 300))), [0] * 300)
    assert complete.degree(7)[0] == 299**7
    with pytest.raises(InputError, match="2\\^62"):
        complete.degree(8)


def test_a_context_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(structure, "MAX_CONTEXT_PAIRS", 1000)
    with pytest.raises(InputError, match="smaller radius"):
        graph_of([(0, i) for i in range(50)], [0] * 50).context(2)


def test_emd_agrees_with_scipy():
    first, second = np.random.default_rng(0).random((2, 7))
    centres = (np.arange(7) + 0.5) / 7
    assert structure.emd(first, second) == pytest.approx(wasserstein_distance(centres, centres, first, second))


def test_degree_groups():
    degree = np.random.default_rng(0).geometric(0.15, 500)
    low, high = np.percentile(degree, [20, 80])
    assert (
        tails(degree, 0.2).assign(degree).codes.tolist()
        == np.select([degree <= low, degree > high], [0, 1], -1).tolist()
    )
    codes = quantiles(degree).assign(degree).codes
    assert all(len(set(codes[degree == value])) == 1 for value in degree)
    assert degree_cuts([1, 3, 5]).assign(np.arange(7)).codes.tolist() == [-1, 0, 0, 1, 1, 2, 2]
