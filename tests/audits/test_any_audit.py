"""Whatever the graph and the model, a result is whole: it passes its own schema, and it can be shown."""

import warnings
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import graphs, words

import evenhop
from evenhop.graph import Categories

GATES = {
    "fail_above": ["g.opportunity_max=0.1", "degree.auc=0.1"],
    "fail_below": ["recall=0.5", "g.worst_precision=0.5"],
}


def scores_of(graph, group, random):
    """Perfect, constant, tied or noisy, and perhaps far worse in one group."""
    truth = np.eye(len(graph.classes))[graph.labels.codes]
    signal = random.choice([0, 1, 50]) * np.where(group == 0, random.choice([-1, 1]), 1)
    return (2 + truth * signal[:, None] + random.choice([0, 1]) * random.normal(size=truth.shape)).round(
        random.choice([0, 3])
    )


@settings(max_examples=15)
@given(graphs(most=120), st.integers(0, 10**6))
def test_an_audit_and_a_comparison_of_any_graph(graph, seed):
    random = np.random.default_rng(seed)
    group = random.integers(random.choice([-1, 0]), random.integers(1, 4), graph.nodes)
    columns = {"g": Categories(group, tuple("abc")), "x": np.where(group < 0, np.nan, random.normal(size=graph.nodes))}
    labels = Categories(
        np.where(random.random(graph.nodes) < random.choice([0, 0.9, 1]), -1, graph.labels.codes), graph.classes
    )
    old, new = (scores_of(graph, group, random) if len(graph.classes) > 1 else ["0"] * graph.nodes for _ in range(2))
    graph = replace(graph, labels=labels, attributes=columns, sensitive=("g",), feature_columns=("x",))
    options = {"min_count": random.choice([1, 3, 10]), "classes": graph.classes}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        audits = [evenhop.audit(graph, scores, control="x", **GATES, **options) for scores in (old, new)]
        results = [*audits, evenhop.compare(graph, new, old, **options), evenhop.compare(audits=audits)]
    for result in results:
        assert result.to_dict()["verdict"] in words(result)
    for finding in audits[0].findings:
        assert finding["next"] and finding["value"] > 0
        assert finding["parts"] is None or np.isclose(sum(finding["parts"].values()), finding["value"])
