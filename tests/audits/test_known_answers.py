"""Figures computed apart from evenhop, for a vote among each node's neighbours."""

import numpy as np
import pytest
from linked_errors import neighbour_vote

import evenhop


def percent(audit, *paths):
    return [100 * audit.gap(path)["value"] for path in paths]


@pytest.mark.parametrize(
    ("name", "hops", "cuts", "sizes", "expected"),
    [
        ("chameleon", 1, [4, 32], [96, 91], [25.877, 11.209, 12.083, 7.601]),
        ("chameleon", 2, [279, 3998], [92, 87], [25.877, 6.417, 13.283, 8.071]),
        ("emnlp", 1, [0, 9], [258, 102], [77.115, 80.392, 77.609, 55.540]),
    ],
)
def test_by_degree(dataset, name, hops, cuts, sizes, expected):
    audit = evenhop.audit(dataset(name), neighbour_vote(dataset(name)), hops=hops, min_count=1)
    axis = audit.to_dict()["axes"]["degree"]
    assert axis["cuts"] == cuts
    assert [group["nodes"] for group in axis["groups"]] == sizes
    gaps = percent(audit, "degree.parity_mean", "degree.opportunity_mean")
    np.testing.assert_allclose([100 * audit.accuracy, *gaps, 100 * axis["label_parity"]], expected, atol=6e-4)


@pytest.mark.parametrize(
    ("name", "sizes", "expected"),
    [
        ("tolokers-fair", [541, 1276, 3533, 2548, 3860], [71.551, 12.087, 16.263]),
        ("penn94-fair", [1495, 2344, 1788, 808, 581], [55.259, 18.812, 14.075]),
    ],
)
def test_by_homophily_and_attribute(dataset, name, sizes, expected):
    graph = dataset(name)
    audit = evenhop.audit(graph, neighbour_vote(graph), min_count=1)
    assert [group["nodes"] for group in audit.to_dict()["axes"]["homophily"]["groups"]] == sizes
    gaps = percent(audit, f"{graph.sensitive[0]}.parity_max", f"{graph.sensitive[0]}.opportunity_max")
    np.testing.assert_allclose([100 * audit.accuracy, *gaps], expected, atol=6e-4)
