"""rule.sql decides as the rule does, in DuckDB and SQLite, for each kind of score and fix."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from damage import shown
from samples import words
from scipy.special import expit, softmax

import evenhop

REGION, AGE, RISK = 'home "region"; --', "select", "risk's %s"
REGIONS = ["O'Brien", 'say "hi"', "Île-de-France", "'); DROP TABLE t; --", "a\\b\n%_", None]
CLASSES = ("it's ok", 'fraud "x"', "NULL; --")


def inputs(classes, seed=0, nodes=1500):
    random = np.random.default_rng(seed)
    labels, region = random.integers(classes, size=nodes), random.integers(len(REGIONS), size=nodes)
    edges = pd.DataFrame(random.integers(nodes, size=(3 * nodes, 2)), columns=["source", "target"])
    pairs = {frozenset(pair) for pair in edges.to_numpy().tolist() if pair[0] != pair[1]}
    table = pd.DataFrame(
        {
            "id": np.arange(nodes),
            "label": np.array(CLASSES)[labels],
            "split": random.choice(["val", "test"], nodes),
            REGION: np.array(REGIONS, object)[region],
            AGE: np.where(random.random(nodes) < 0.05, np.nan, random.normal(40, 10, nodes).round(1)),
            "member": random.random(nodes) < 0.5,
            "tier": random.integers(3, size=nodes),
        }
    )
    degree = np.bincount([end for pair in pairs for end in pair], minlength=nodes)
    logits = random.normal(size=(nodes, classes)) + 1.5 * np.eye(classes)[labels]
    logits[:, 0] += 0.4 * region - 0.2 * degree + table["member"] + 0.5 * table["tier"] - 1
    return table, edges, degree, logits


def in_both_databases(sql, table):
    query = f"SELECT {sql} FROM t ORDER BY id"
    with closing(sqlite3.connect(":memory:")) as small, duckdb.connect() as large:
        table.to_sql("t", small, index=False)
        large.register("t", table)
        return [[row[0] for row in each.execute(query).fetchall()] for each in (small, large)]


def by_class(values):
    return {f"score_{name}": column for name, column in zip(CLASSES, values.T, strict=False)}


ONE_SCORE = {"score_column": RISK, "positive": CLASSES[1]}
SCORES = {
    "a threshold": (2, lambda z: {RISK: expit(z[:, 1] - z[:, 0]).round(2)}, ONE_SCORE | {"threshold": 0.7}),
    "a queue with ties": (2, lambda z: {RISK: expit(z[:, 1] - z[:, 0]).round(1)}, ONE_SCORE | {"top_k": 100}),
    "points": (2, lambda z: {RISK: (500 + 90 * (z[:, 1] - z[:, 0])).astype(int)}, ONE_SCORE | {"threshold": 600}),
    "single precision": (2, lambda z: by_class(softmax(z, axis=1).astype(np.float32)), {}),
    "two logits": (2, by_class, {"positive": CLASSES[1], "threshold": 0.3}),
    "three classes": (3, lambda z: by_class(softmax(z, axis=1)), {"costs": {CLASSES[2]: 2}}),
    "three logits": (3, by_class, {}),
}
FIXES = [
    {"axis": REGION, "tolerance": 0},
    {"axis": [AGE, "member"], "gap": "opportunity", "tolerance": 0},
    {"fix": "calibrate", "axis": ["degree", "tier"]},
    {"fix": ["calibrate", "even-out"], "axis": "degree_quantiles", "tolerance": 0},
]


@pytest.mark.parametrize("fix", FIXES, ids=range(len(FIXES)))
@pytest.mark.parametrize("kind", SCORES)
def test_the_expression_gives_the_rules_decisions(kind, fix):
    classes, columns_of, options = SCORES[kind]
    fitted = None
    # A queue's length is fixed, and an expression's thresholds are, so they agree only on the nodes that filled it.
    for seed in (0,) if "top_k" in options else (0, 1):
        table, edges, degree, logits = inputs(classes, seed)
        table = table.assign(**columns_of(logits))
        how = fix | options if fitted is None else {"rule": fitted.rule, "score_column": options.get("score_column")}
        result = evenhop.repair(nodes=table, edges=edges, **how)
        fitted = fitted or result
        assert any(change["changed"] for change in result.to_dict()["repair"]["changes"])
        for found in in_both_databases(fitted.sql, table.assign(degree=degree)):
            # Where a queue ends among tied nodes, the expression flags them all, and the page says how many more.
            more = [own for own, rules in zip(found, result.decisions.tolist(), strict=True) if own != rules]
            assert not more or (
                "top_k" in options and set(more) == {CLASSES[1]} and f"decide {len(more)} node" in words(result)
            )


def test_a_group_is_found_however_it_is_spelt_and_a_missing_score_decides_nothing():
    table, edges, _, logits = inputs(2)
    table[RISK] = expit(logits[:, 1] - logits[:, 0])
    result = evenhop.repair(nodes=table, edges=edges, axis=REGION, threshold=0.5, tolerance=0, **ONE_SCORE)
    table[REGION], table.loc[0, RISK] = " " + table[REGION].str.upper(), np.nan
    for found in in_both_databases(result.sql, table):
        assert found == [None, *result.decisions.tolist()[1:]]


def test_the_thresholds_shown_are_the_rule():
    table, edges, _, logits = inputs(2)
    table[RISK] = expit(logits[:, 1] - logits[:, 0])
    options = {"fix": ["calibrate", "even-out"], "axis": "tier", "threshold": 0.6, "tolerance": 0}
    result = evenhop.repair(nodes=table, edges=edges, **options, **ONE_SCORE)
    least = np.array([each["threshold"] for each in result.to_dict()["repair"]["thresholds"]])
    assert ((table[RISK] >= least[table["tier"]]) == (result.decisions == CLASSES[1])).all()
    assert least[0] > least[1] > least[2] and f"{least[0]:.4g}" in shown(result)[0]
