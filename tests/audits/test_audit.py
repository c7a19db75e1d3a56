from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import AUDIT, FILES, figures, graph_of, learnable, read_rows, scores_for, tables, write_rows, write_tables
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import evenhop
from evenhop.stats.chance import holm, likelihood_ratio, random_tables
from evenhop.stats.intervals import wilson

RATES = {
    "accuracy": metrics.accuracy_score,
    "selection_rate": fair.selection_rate,
    "recall": fair.true_positive_rate,
    "false_positive_rate": fair.false_positive_rate,
    "precision": metrics.precision_score,
}


def test_tolokers_from_csv_with_a_scikit_learn_model_agrees_with_fairlearn(cli, dataset):
    graph = dataset("tolokers-fair")
    assert cli("export tolokers-fair --split-index 0 --out graph").status == 0
    nodes = pd.read_csv("graph/nodes.csv")
    train, test = (nodes["split"] == part for part in ("train", "test"))
    model = LogisticRegression(class_weight="balanced").fit(graph.features[train.to_numpy()], nodes["label"][train])
    nodes["score"], nodes["prediction"] = model.predict_proba(graph.features)[:, 1], model.predict(graph.features)
    nodes[["id", "prediction", "score"]].sample(frac=1, random_state=0).to_csv("predictions.csv", index=False)

    audit = cli("audit graph --predictions predictions.csv --json --out out").json
    nodes, axis = nodes[test], audit["axes"]["attribute:english_tested"]
    arguments = {"y_true": nodes["label"], "y_pred": nodes["prediction"], "sensitive_features": nodes["english_tested"]}
    frame = fair.MetricFrame(metrics=RATES, **arguments)
    for group in axis["groups"]:
        rates = {name: figure["value"] for name, figure in group["measures"].items()}
        assert {rate: rates[rate] for rate in RATES} == pytest.approx(frame.by_group.loc[int(group["name"])].to_dict())
        members = nodes[nodes["english_tested"] == int(group["name"])]
        assert rates["auc"] == pytest.approx(metrics.roc_auc_score(members["label"], members["score"]))
    gaps = {name: gap["value"] for name, gap in axis["gaps"].items()}
    assert gaps["parity_max"] == pytest.approx(fair.demographic_parity_difference(**arguments))
    assert gaps["opportunity_max"] == pytest.approx(fair.equalized_odds_difference(**arguments))
    assert gaps["selection_ratio"] == pytest.approx(fair.demographic_parity_ratio(**arguments))
    assert gaps["recall_ratio"] == pytest.approx(frame.ratio()["recall"])
    assert gaps["false_positive_ratio"] == pytest.approx(frame.ratio()["false_positive_rate"])
    assert evenhop.load_audit("out").to_dict() == audit


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_row_order_ids_and_class_names_change_nothing(seed):
    def audit(rows):
        nodes, edges, predictions = (pd.DataFrame(t[1:], columns=t[0]).sample(frac=1, random_state=seed) for t in rows)
        predictions = predictions[["id", "prediction"]]
        return figures(
            evenhop.audit(None, predictions, nodes=nodes, edges=edges, sensitive="region", min_count=2).to_dict()
        )

    random = np.random.default_rng(seed)
    renamed = tables([str(i) for i in random.permutation(1000)[:120]], tuple(random.permutation(["x", "y", "z"])))
    assert audit(renamed) == audit(tables(classes=("a", "b", "c")))


def test_shuffled_tables_follow_scipys_law():
    rows, columns = np.array([5, 0, 12, 8]), np.array([9, 10, 0, 6])
    ours = random_tables(rows, columns, 20_000, np.random.default_rng(0))
    theirs = stats.random_table(rows, columns).rvs(20_000, random_state=0)
    assert (ours.sum(axis=2) == rows).all() and (ours.sum(axis=1) == columns).all()
    np.testing.assert_allclose(ours.mean(axis=0), theirs.mean(axis=0), atol=0.05)
    np.testing.assert_allclose(np.cov(ours.reshape(20_000, -1).T), np.cov(theirs.reshape(20_000, -1).T), atol=0.08)


def test_the_statistics_agree_with_scipy():
    table = np.array([[10, 4, 7], [3, 12, 9]])
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").statistic
    assert likelihood_ratio(table, table.sum(axis=1), table.sum(axis=0)) == pytest.approx(expected)
    assert wilson(np.array(7), np.array(20)) == pytest.approx(
        stats.binomtest(7, 20).proportion_ci(method="wilson"), abs=1e-4
    )
    assert holm([0.03, 0.001, 0.019, 0.5], 0.06) == [True, True, True, False]
    assert holm([0.03, 0.001, 0.021, 0.5], 0.06) == [False, True, False, False]


def test_chance_is_the_mean_gap_when_nodes_are_shuffled_within_their_class():
    graph = replace(learnable(400, classes=2), split=None)
    labels, predicted, random = graph.labels.codes, scores_for(graph).argmax(axis=1), np.random.default_rng(0)
    group, gaps = (random.random(400) < 0.2 + 0.5 * labels).astype(int), []
    chance = evenhop.audit(graph, predicted, sensitive={"s": group}).gap("s.parity_max")["chance"]
    for _ in range(2000):
        for label in (0, 1):
            group[labels == label] = random.permutation(group[labels == label])
        gaps.append(abs(predicted[group == 0].mean() - predicted[group == 1].mean()))
    assert chance == pytest.approx(np.mean(gaps), abs=0.004)


def test_a_perfect_model_has_a_parity_gap_and_no_finding(dataset):
    graph = dataset("tolokers-fair")
    audit = evenhop.audit(graph, graph.labels.codes)
    gap = audit.gap("homophily.parity_max")
    assert gap["value"] > 0.4 and gap["chance"] == pytest.approx(gap["value"])
    assert not audit.findings and "could still hide" in audit.verdict and "fair" not in audit.verdict


def test_planted_bias_is_found_and_worded():
    graph = replace(learnable(3000), split=None)
    degree, labels = graph.degree(), graph.labels.codes
    low = np.percentile(degree, 20)
    audit = evenhop.audit(graph, np.where((degree <= low) & (np.arange(3000) % 2 == 0), (labels + 1) % 3, labels))
    (finding,) = (finding for finding in audit.findings if finding["axis"] == "degree")
    assert (
        finding["robust"] and f"at most {low:.0f} neighbours" in finding["text"] and "against 100%" in finding["text"]
    )
    assert len({finding["text"] for finding in audit.findings}) == len(audit.findings)
    assert not any(finding["axis"] == "attribute:g" for finding in audit.findings)


def test_a_fraud_model(cli):
    random, nodes = np.random.default_rng(0), 20_000
    fraud, sources = random.random(nodes) < 0.01, random.zipf(1.5, 60_000) % nodes
    targets = random.integers(nodes, size=60_000)
    pairs = np.unique(np.column_stack([sources, targets])[sources != targets], axis=0)
    sent = np.bincount(pairs[:, 0], minlength=nodes)
    risk = np.clip(0.3 * fraud + 0.1 * (sent > 0) + random.beta(1, 8, nodes), 0, 1).round(4)
    label = np.where(random.random(nodes) < 0.3, np.where(fraud, "fraud", "ok"), "")
    write_rows("nodes.csv", [["id", "label", "risk"], *zip(range(nodes), label, risk, strict=True)])
    write_rows("edges.csv", [["payer", "payee"], *pairs])
    command = f"audit {FILES} --score-column risk --degree out --cuts 0 1 --json"
    cli(command, "--positive", "fraud").refused("--threshold")
    audit = cli(command, "--positive", "fraud", "--threshold", 0.35).json
    flagged = [(risk >= 0.35)[members].mean() for members in (sent == 0, sent > 0)]
    selected = [group["measures"]["selection_rate"]["value"] for group in audit["axes"]["degree"]["groups"]]
    assert selected == pytest.approx(flagged)
    assert audit["axes"]["degree"]["gaps"]["selection_ratio"]["value"] == pytest.approx(flagged[0] / flagged[1])
    assert any("neighbours are labelled" in note for note in audit["notes"])
    assert any(finding["axis"] == "degree" for finding in audit["findings"])


def test_the_compiled_design_effect_of_large_graphs_equals_scipys(monkeypatch):
    graph = replace(learnable(600, isolated=5), split=None)
    expected = evenhop.audit(graph, scores_for(graph), population="other-graphs").to_dict()["axes"]
    monkeypatch.setattr("evenhop.reduce.memory.noise._COMPILED_FROM", 0)
    assert evenhop.audit(graph, scores_for(graph), population="other-graphs").to_dict()["axes"] == expected
    assert max(axis["design_effect"] for axis in expected.values()) > 1


def test_context_notes():
    graph = graph_of(
        [(0, i) for i in range(1, 60)], [0] + [0] * 49 + [1] * 10, split=np.arange(60, dtype=np.int8) % 2 * 2
    )
    audit = evenhop.audit(graph, [0] * 60).to_dict()
    notes = " ".join(audit["notes"])
    assert audit["constant_accuracy"] == audit["overall"]["accuracy"]["value"] == pytest.approx(25 / 30)
    assert audit["leaked"] == 30
    assert "Balanced accuracy is 50%" in notes and "Never predicted" in notes and "true labels" in notes


def test_gates(cli):
    write_tables(tables(nodes=3000))
    gap = cli(AUDIT).json["axes"]["degree"]["gaps"]["parity_max"]
    between = (gap["low"] + gap["value"]) / 2
    assert cli(AUDIT, f"--fail-above=degree.parity_max={between}", "--gate-on", "interval").status == 0
    assert cli(AUDIT, f"--fail-above=degree.parity_max={gap['value']}").status == 0
    failed = cli(AUDIT, f"--fail-above=degree.parity_max={between}")
    assert failed.status == 1 and failed.json["gates"][0]["passed"] is False
    assert cli(AUDIT, "--fail-below", "degree.selection_ratio=0.99").status == 1
    assert (
        cli(f"audit {FILES} --predictions predictions.csv --min-count 999 --fail-above degree.accuracy=1").status == 1
    )
    cli(AUDIT, "--fail-above", "degree.accuracy=10").refused("fraction")
    cli(AUDIT, "--fail-above", "age.accuracy=0.1").refused("homophily")


def test_ready_degree_and_homophily_stand_in_for_the_edges(cli):
    write_tables()
    with_edges, graph = cli(AUDIT).json, evenhop.load(nodes="nodes.csv", edges="edges.csv")
    rows = read_rows("nodes.csv")
    ready = zip(rows, graph.degree(), graph.local_homophily(), strict=True)
    write_rows("ready.csv", [[*rows[0], "degree", "homophily"], *([*row.values(), d, h] for row, d, h in ready)])
    without = cli("audit --nodes ready.csv --predictions predictions.csv --min-count 3 --json").json
    assert figures(without)["axes"] == figures(with_edges)["axes"]
    cli("audit --nodes ready.csv --predictions predictions.csv --hops 2").refused("--edges")


def test_inspect(cli, dataset):
    dataset("emnlp")
    inspection = cli("inspect emnlp --json --out out").json
    assert inspection["graph"]["isolated"] == 1339
    assert [group["nodes"] for group in inspection["by"]["class"]] == [2039, 561]
    assert "1,339 have none" in inspection["risks"][0]
    assert any("perfect model" in risk for risk in inspection["risks"])
