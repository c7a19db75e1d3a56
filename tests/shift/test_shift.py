"""Shifted splits, rewiring and the theorem."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import FILES, graph_of, graphs, learnable, read_rows, write_tables
from scipy import stats
from torch_geometric.transforms import Compose

import evenhop
from evenhop.shift.splits import training_shares


@given(graphs(), st.sampled_from([0, 1, 3, 50]), st.sampled_from(["homophily", "degree"]), st.booleans())
def test_a_split_is_disjoint_covers_the_labelled_nodes_and_repeats(graph, gamma, by, scaled):
    first, second = (evenhop.split(graph, gamma=gamma, by=by, scaled=scaled).masks for _ in range(2))
    assert sum(first.values()).tolist() == (graph.labels.codes >= 0).tolist()
    assert all((first[part] == second[part]).all() for part in first)


def test_the_bare_formula_as_printed():
    shares = np.array([0.1, 0.6, 0.3])
    odds = (shares**2 / (shares**2).sum()) / (shares**-2 / (shares**-2).sum())
    np.testing.assert_allclose(
        training_shares(np.array([10, 60, 0, 30]), 2, scaled=False), np.insert(odds / (1 + odds), 2, 0)
    )


@pytest.mark.parametrize(
    ("name", "share", "bare", "scaled"), [("tolokers-fair", 0.850, 0.413, 0.347), ("penn94-fair", 0.740, 0.309, 0.385)]
)
def test_expected_distances_at_gamma_three(dataset, name, share, bare, scaled):
    first, second = (evenhop.split(dataset(name), gamma=3, scaled=each).to_dict() for each in (False, True))
    found = [first["training_share"], first["emd"], second["training_share"], second["emd"]]
    np.testing.assert_allclose(found, [share, bare, 0.8, scaled], atol=0.001)


def test_a_shift_by_degree_moves_rare_degrees_to_the_test_set():
    graph = learnable(2000)
    without, with_shift = (evenhop.split(graph, gamma=gamma, by="degree").to_dict()["emd"] for gamma in (0, 3))
    assert without < 0.01 < 0.1 < with_shift


def test_the_split_as_a_pyg_transform():
    graph = learnable()
    shifted, expected = (
        Compose([evenhop.ShiftedSplit(gamma=3, seed=2)])(evenhop.to_pyg(graph)),
        evenhop.split(graph, gamma=3, seed=2),
    )
    assert all(shifted[f"{part}_mask"].tolist() == mask.tolist() for part, mask in expected.masks.items())


def test_a_split_file_is_what_train_then_uses(cli):
    write_tables()
    split = cli(f"split {FILES} --gamma 2 --out split.csv --json").json
    audit = cli(f"train {FILES} --split-file split.csv --method constant --out run --json").json
    assert audit["audited"] == sum(row["split"] == "test" for row in read_rows("split.csv")) >= sum(split["test"]) > 0
    assert Path("split.html").exists()


def distance(graph, goal):
    """From the dense adjacency and SciPy, apart from evenhop's own."""
    labels, dense = graph.labels.codes, graph.adjacency.toarray().astype(int)
    known, same = dense @ (labels >= 0), (dense * (labels[:, None] == labels)).sum(axis=1)
    defined = (labels >= 0) & (known > 0)
    bins = np.minimum(len(goal) * same[defined] // known[defined], len(goal) - 1)
    return stats.wasserstein_distance(bins, np.arange(len(goal)), None, goal) / len(goal)


GOALS = st.sampled_from([[1, 1, 1, 1, 1], [1, 0, 0, 0, 0], [0, 0, 0, 0, 1], [1, 4, 0, 4, 1], [0, 1, 0], [1, 2] * 5])


@pytest.mark.parametrize("mode", ["keep-degrees", "paper"])
@given(graph=graphs(), goal=GOALS, seed=st.integers(0, 9))
def test_rewiring_keeps_its_promises(graph, goal, mode, seed):
    result, again = (evenhop.rewire(graph, histogram=goal, mode=mode, seed=seed) for _ in range(2))
    before, after, account = graph.adjacency.toarray(), result.graph.adjacency.toarray(), result.to_dict()
    assert (after == after.T).all() and after.max() == 1 and not after.diagonal().any()
    assert (after.any(axis=1) >= before.any(axis=1)).all()
    assert mode == "paper" or (after.sum(axis=1) == before.sum(axis=1)).all()
    assert (after[graph.labels.codes < 0] == before[graph.labels.codes < 0]).all()
    assert (
        account["emd"] == pytest.approx(distance(result.graph, goal))
        and account["emd"] <= distance(graph, goal) + 1e-12
    )
    assert (account["reason"] is None) == (account["emd"] <= 0.005)
    assert (account["edges_removed"], account["edges_added"]) == (
        (before > after).sum() // 2,
        (after > before).sum() // 2,
    )
    assert (again.graph.adjacency.toarray() == after).all()


@pytest.mark.parametrize(
    ("name", "beta", "published", "ours"),
    [
        ("tolokers-fair", (3, 10), 0.06, 0.02),
        ("tolokers-fair", (10, 3), 0.02, 0.02),
        ("penn94-fair", (3, 10), 0.04, 0.01),
        ("penn94-fair", (10, 3), 0.03, 0.01),
    ],
)
def test_the_papers_goals(dataset, name, beta, published, ours):
    paper, kept = (evenhop.rewire(dataset(name), beta=beta, mode=mode).to_dict() for mode in ("paper", "keep-degrees"))
    np.testing.assert_allclose(kept["goal"], np.diff(stats.beta(*beta).cdf(np.linspace(0, 1, 6))))
    assert paper["emd"] <= published + 0.01
    assert (
        kept["emd"] <= ours
        and kept["degrees_changed"] == 0
        and kept["edges_removed"] <= 1.5 * kept["edges_lower_bound"]
    )


def test_a_goal_that_degrees_forbid_ends_with_the_reason():
    pairs = graph_of(np.arange(40).reshape(20, 2), np.arange(40) // 2 % 2)
    assert "Degrees forbid" in evenhop.rewire(pairs, histogram=[0, 1, 0]).to_dict()["reason"]


def test_a_rewired_folder_keeps_all_but_the_edges(cli):
    graph = learnable()
    evenhop.export(graph, out="graph")
    account = cli("rewire graph --histogram 3 3 2 1 1 --out rewired --json").json
    rewired = evenhop.load("rewired")
    assert Path("rewired/nodes.csv").read_text() == Path("graph/nodes.csv").read_text()
    assert (rewired.features.toarray() == graph.features).all() and rewired.sensitive == ("g",)
    assert distance(rewired, [3, 3, 2, 1, 1]) == pytest.approx(account["emd"]) and account["emd"] < 0.02
    cli("rewire graph --out other").refused("--beta")


def test_the_simulation_matches_the_corrected_theorem_and_not_the_printed_one(cli):
    points = cli("theorem --fits 1500 --json --out theorem").json["points"]
    (unshifted,) = (point for point in points if point["alpha"] == 0)
    assert (unshifted["printed"], unshifted["corrected"]) == pytest.approx((0.1315, 0.2613), abs=1e-4)
    assert all(abs(point["simulated"] - point["corrected"]) <= 4 * point["standard_error"] + 1e-12 for point in points)
    assert unshifted["standard_error"] < 0.004
    with pytest.raises(evenhop.InputError, match="undefined"):
        evenhop.theorem(degree=10, homophily=0.45)
