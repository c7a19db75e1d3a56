"""The measures of numbers, label sets and rankings, against other libraries and counts made one by one."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn.metrics import MetricFrame
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from task_samples import LABELS, label_matrices, label_sets, numbers, rankings, spelt
from torch_geometric.metrics import LinkPredNDCG, LinkPredRecall

import evenhop


def by_region(audit, measure):
    return [row[measure] for row in audit.by_group if row["axis"] == "attribute:region"]


def regions(nodes):
    return [(nodes.region == name).to_numpy() for name in ("north", "south")]


def figures(audit):
    return {key: audit.to_dict()[key] for key in ("overall", "axes", "findings")}


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 10, 25]))
def test_recall_and_ndcg_agree_with_pyg_and_scikit_learn(seed, k):
    given = rankings(80, seed=seed)
    audit = evenhop.audit(**given, k=k, sensitive="region")
    scores, wants = np.full((80, 60), -1.0), np.zeros((80, 60), bool)
    scores[given["predictions"].id, given["predictions"]["item"]] = given["predictions"].score
    wants[given["truth"].source, given["truth"].target] = True
    groups = [members & wants.any(axis=1) for members in regions(given["nodes"])]
    for name, metric in (("recall_at_k", LinkPredRecall), ("ndcg_at_k", LinkPredNDCG)):
        expected = [pyg_figure(metric(k), scores[each], wants[each]) for each in groups]
        assert by_region(audit, name) == pytest.approx(expected, abs=1e-6)
    expected = [metrics.ndcg_score(wants[each], scores[each], k=k) for each in groups]
    assert by_region(audit, "ndcg_at_k") == pytest.approx(expected)


def pyg_figure(metric, scores, wants):
    metric.update(torch.tensor(scores).topk(metric.k).indices, torch.tensor(np.argwhere(wants).T))
    return float(metric.compute())


def test_items_are_grouped_by_their_training_edges():
    given = rankings()
    axis = evenhop.audit(**given, k=5).to_dict()["axes"]["item_degree"]
    lists = given["predictions"][given["predictions"].id.isin(given["truth"].source)]
    shown = lists.sort_values("score", ascending=False).groupby("id").head(5)
    hits = shown.merge(given["truth"], left_on=["id", "item"], right_on=["source", "target"])
    group = pd.cut(given["edges"].groupby("target").size(), [-1, *axis["cuts"], np.inf], labels=False)
    times, found, wanted = (
        group[items].value_counts().sort_index() for items in (shown["item"], hits["item"], given["truth"].target)
    )
    exposure = times / group.value_counts().sort_index() / lists.id.nunique()
    for name, expected in (("exposure", exposure), ("recall", found / wanted)):
        assert [each["measures"][name]["value"] for each in axis["groups"]] == pytest.approx(expected.tolist())


def test_a_ranking_means_the_same_in_any_form():
    given = rankings(60)
    expected = evenhop.audit(**given).by_group["ndcg_at_k"]
    lists = given.pop("predictions")
    ranks = lists.groupby("id").score.rank(ascending=False)
    for form in (lists.sample(frac=1, random_state=0), lists.assign(rank=ranks), lists.assign(rank=ranks - 1)):
        form = form.drop(columns="score") if "rank" in form else form
        assert evenhop.audit(**given, predictions=form).by_group["ndcg_at_k"] == expected
    # An item that only the held-out edges have.
    given["truth"] = pd.concat([given["truth"], pd.DataFrame({"source": [0], "target": [99]})])
    expected = evenhop.audit(**given, predictions=lists).by_group
    named = {name: given[name].assign(target="film " + given[name].target.astype(str)) for name in ("edges", "truth")}
    lists = lists.assign(item="film " + lists["item"].astype(str))
    found = evenhop.audit(**given | named, predictions=lists).by_group
    assert found["nodes"] == expected["nodes"]
    assert found["ndcg_at_k"] == expected["ndcg_at_k"]


def test_links_among_nodes_are_ranked_too():
    audit = evenhop.audit(
        nodes={"id": list("abcde")},
        edges={"source": list("aab"), "target": list("bcc")},
        truth={"source": list("aabd"), "target": list("deea")},
        predictions=pd.DataFrame({"id": list("aabb"), "item": list("dbde"), "score": [2, 1, 0, 0]}),
        task="ranking",
        k=2,
    ).to_dict()
    second = 1 / np.log2(3)  # The tie goes to d, so b's hit is second. d has no list.
    expected = {"recall_at_k": 0.75, "ndcg_at_k": (1 / (1 + second) + second) / 2, "coverage": 2 / 3}
    assert {name: each["value"] for name, each in audit["overall"].items()} == pytest.approx(expected)


def test_errors_and_a_users_metric_agree_with_fairlearn():
    given = numbers()
    audit = evenhop.audit(**given, sensitive="region", metrics={"r2": metrics.r2_score})
    functions = {"mae": metrics.mean_absolute_error, "r2": metrics.r2_score, "bias": lambda y, p: np.mean(p - y)}
    expected = MetricFrame(
        metrics=functions | {"mean_prediction": lambda _, predicted: np.mean(predicted)},
        y_true=given["nodes"].label,
        y_pred=given["predictions"].prediction,
        sensitive_features=given["nodes"].region,
    ).by_group
    for name in expected:
        assert by_region(audit, name) == pytest.approx(expected[name].tolist())


def test_a_resampled_interval_is_as_wide_as_the_measures_own():
    audit = evenhop.audit(**numbers(), sensitive="region", metrics={"error": metrics.mean_absolute_error})
    own, resampled = (
        np.subtract(by_region(audit, f"{n}_high"), by_region(audit, f"{n}_low")) for n in ("mae", "error")
    )
    assert resampled == pytest.approx(own, rel=0.25)


def test_f1_and_each_labels_recall_agree_with_scikit_learn():
    people, _, true, predicted = label_matrices()
    audit, groups = evenhop.audit(**label_sets(), sensitive="region"), regions(people)
    assert (~true.any(axis=1) & ~predicted.any(axis=1)).any()
    f1 = [metrics.f1_score(true[each], predicted[each], average="samples", zero_division=1) for each in groups]
    assert by_region(audit, "f1") == pytest.approx(f1)
    recalls = np.array([metrics.recall_score(true[each], predicted[each], average=None) for each in groups])
    np.testing.assert_allclose([by_region(audit, f"recall:{name}") for name in LABELS], recalls.T)


@pytest.mark.parametrize("form", ["lists", "lists in Parquet", "lists in CSV", "matrices", "scores"])
def test_sets_mean_the_same_in_any_form(form, tmp_path):
    people, edges, true, predicted = label_matrices(120)
    tables = [people.assign(label=[LABELS[row].tolist() for row in true])]
    tables.append(people[["id"]].assign(prediction=[LABELS[row].tolist() for row in predicted]))
    more = {}
    if form in ("lists in Parquet", "lists in CSV"):
        paths = [tmp_path / f"{name}.{form.split()[-1].lower()}" for name in ("nodes", "predictions")]
        for table, path in zip(tables, paths, strict=True):
            (table.to_csv if "CSV" in form else table.to_parquet)(path, index=False)
        tables = paths
    if form == "matrices":
        tables, more = [people, predicted], {"labels": true, "classes": LABELS}
    if form == "scores":
        scores = pd.DataFrame(np.where(predicted, 0.3, 0.29), columns=np.char.add("score_", LABELS))
        tables[1], more = scores.iloc[:, ::-1].assign(id=people.id), {"threshold": 0.3}
    audit = evenhop.audit(nodes=tables[0], edges=edges, predictions=tables[1], task="labels", **more)
    assert figures(audit) == figures(evenhop.audit(**label_sets(nodes=120)))


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.booleans())
def test_homophily_of_a_number_is_the_mean_distance(seed, bipartite):
    given = numbers(25, seed=seed)
    values = given["nodes"].label.where(given["nodes"].id % 5 > 0).round(-1)
    graph = evenhop.load(
        nodes=given["nodes"].assign(label=values), edges=given["edges"], task="number", bipartite=bipartite
    )
    pairs = set(given["edges"].itertuples(index=False))
    for node, found in enumerate(graph.local_homophily()):
        others = list({end for pair in pairs if node in pair for end in pair} - {node})
        if bipartite:
            others = [other for other, thing in pairs if (node, thing) in pairs and other != node]
        assert found == pytest.approx((values[others] - values[node]).abs().mean(), nan_ok=True)


def test_homophily_of_sets_is_the_mean_jaccard_similarity():
    people, edges, true, _ = label_matrices(60)
    network = nx.empty_graph(60)
    network.add_edges_from(edges[edges.source != edges.target].to_numpy())
    graph = evenhop.load(nodes=people.assign(label=spelt(true)), edges=edges, task="labels")
    for node, found in enumerate(graph.local_homophily()):
        if others := list(network[node]):
            own = true[[node] * len(others)]
            assert found == pytest.approx(metrics.jaccard_score(own, true[others], average="samples", zero_division=1))
        else:
            assert np.isnan(found)
