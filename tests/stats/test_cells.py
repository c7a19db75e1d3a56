"""Cells, measures and their uncertainty, against independent oracles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import learnable, scores_for
from scipy import stats
from sklearn import metrics

import evenhop
from evenhop.reduce import grouping
from evenhop.reduce.memory.ranking import MemoryRanker
from evenhop.reduce.reducer import Key
from evenhop.stats.chance import independence_test, likelihood_ratio, random_tables
from evenhop.stats.dependence import student_design_effect
from evenhop.stats.intervals import Interval, difference, rate_interval

ORACLES = {
    "accuracy": lambda rows: metrics.accuracy_score(rows.label, rows.flag),
    "selection_rate": lambda rows: rows.flag.mean(),
    "recall": lambda rows: metrics.recall_score(rows.label, rows.flag),
    "false_positive_rate": lambda rows: 1 - metrics.recall_score(rows.label, rows.flag, pos_label=0),
    "precision": lambda rows: metrics.precision_score(rows.label, rows.flag),
    "auc": lambda rows: metrics.roc_auc_score(rows.label, rows.score),
}


@pytest.mark.parametrize("dense_keys", [1 << 22, 8])
@given(seed=st.integers(0, 10**6))
def test_cells_are_a_group_by(dense_keys, seed, monkeypatch):
    monkeypatch.setattr(grouping, "_DENSE_KEYS", dense_keys)
    monkeypatch.setattr(grouping, "_BLOCK", 64)
    random, sizes = np.random.default_rng(seed), {"a": 3, "b": 7, "c": 2}
    columns = {key: random.integers(-1, size, 200) for key, size in sizes.items()}
    sides = random.choice(np.array([-1, 1], np.int8), (200, 2))
    cells = grouping.group_by(columns, sizes, sides)
    expected = pd.DataFrame({**columns, "nodes": 1, "side": sides[:, 1].astype(int)}).groupby(list(sizes)).sum()
    found = pd.DataFrame({**cells.keys, "nodes": cells.nodes, "side": cells.sides[:, 1]}).set_index(list(sizes))
    assert found.sort_index().to_dict() == expected.to_dict()
    assert cells.counts("b").tolist() == [(columns["b"] == code).sum() for code in range(7)]


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_every_measure_gap_and_ratio_agrees_with_scikit_learn(seed):
    graph = replace(learnable(900, classes=2, groups=3, seed=seed), split=None)
    score = scores_for(graph, seed)[:, 1].round(2)
    rows = pd.DataFrame(
        {"label": graph.labels.codes, "score": score, "flag": score >= 0.4, "g": graph.attributes["g"].texts()}
    )
    audit = evenhop.audit(graph, score, threshold=0.4)
    overall, table = audit.to_dict()["overall"], pd.DataFrame(audit.by_group).query("axis == 'attribute:g'")
    assert overall["balanced_accuracy"]["value"] == pytest.approx(
        metrics.balanced_accuracy_score(rows.label, rows.flag)
    )
    for name, oracle in ORACLES.items():
        expected = [oracle(members) for _, members in rows.groupby("g")]
        assert overall[name]["value"] == pytest.approx(oracle(rows))
        assert table[name].tolist() == pytest.approx(expected)
        assert ((table[f"{name}_low"] < table[name]) & (table[name] < table[f"{name}_high"])).all()
        assert audit.gap(f"g.{name}")["value"] == pytest.approx(np.ptp(expected))
        if name in ("recall", "precision", "auc"):
            assert audit.gap(f"g.{name}_ratio")["value"] == pytest.approx(min(expected) / max(expected))


def test_the_aucs_variance_is_the_bootstraps():
    random = np.random.default_rng(0)
    labels = (random.random(400) < 0.3).astype(int)
    first = (labels + random.normal(size=400)).round(1)
    second = first + 0.5 * random.normal(size=400)
    ranker = MemoryRanker(np.arange(400), [first, second], labels == 1, np.ones((400, 1), np.int8))
    (ranking,) = ranker.within([Key(np.zeros(400, int), 1)])
    samples = random.integers(400, size=(1500, 400))

    def area(score, rows):
        positives, negatives = score[rows][labels[rows] == 1], score[rows][labels[rows] == 0]
        return stats.mannwhitneyu(positives, negatives).statistic / len(positives) / len(negatives)

    resampled = [[area(score, rows) for rows in samples] for score in (first, second)]
    np.testing.assert_allclose(ranking.covariance[..., 0], np.cov(resampled), rtol=0.12)


def test_a_large_sparse_table_is_shuffled_by_scipys_law():
    random = np.random.default_rng(0)
    rows, columns = random.multinomial(300, [1 / 20] * 20), random.multinomial(300, np.arange(1, 16) / 120)
    ours, theirs = (
        random_tables(rows, columns, 3000, random),
        stats.random_table(rows, columns).rvs(3000, random_state=0),
    )
    assert (ours.sum(axis=2) == rows).all() and (ours.sum(axis=1) == columns).all()
    assert stats.ks_2samp(*(likelihood_ratio(each, rows, columns) for each in (ours, theirs))).pvalue > 0.01


def test_many_strata_give_the_chi_square_tail():
    random = np.random.default_rng(0)
    strata = random.multinomial(4000, [0.25] * 4, 12).reshape(12, 2, 2)
    strata[0] += np.array([[80, -80], [-80, 80]])
    (simulated,) = independence_test(strata, 20_000, random).simulated
    assert len(simulated) == 20_000
    assert np.quantile(simulated, 0.99) == pytest.approx(stats.chi2(12).ppf(0.99), rel=0.05)


def test_a_difference_of_rates_is_newcombes():
    # Newcombe (1998), table II, example (a): 56/70 - 48/80.
    assert difference(rate_interval(56, 70), rate_interval(48, 80)) == pytest.approx(
        Interval(0.2, 0.0524, 0.3339, 70), abs=1e-4
    )


@pytest.mark.parametrize("freedom", [3, 5, 20])
def test_the_allowance_for_few_regions_is_students(freedom):
    widening = np.sqrt(student_design_effect(np.array(1e9), np.array(freedom)) / 1e9)
    assert widening == pytest.approx(stats.t(freedom).ppf(0.975) / 1.96, rel=0.01)
