"""Rules and tables on which rule.sql could go wrong, for every database. The oracle is the rule, applied in Python."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pyarrow
from scipy.special import expit, softmax

from evenhop.fixes.applied import Applied, applied_by
from evenhop.fixes.base import Request
from evenhop.fixes.fitting import fit_rule
from evenhop.fixes.sql import sql_of
from evenhop.measures.settings import AuditSettings
from evenhop.sources import DecisionRule, Options, read_graph_and_models

REGION, AGE, RISK = 'home "re`gion";\n-- \\', "select", "risk's ${x} %s"
REGIONS = ["O'Brien", 'say "hi" `', "Île-de-France", "ile-de-France", "\\'); --", "a\\nb\n%_\\", "${env:HOME}", None]
CLASSES = ("it's\\", 'fraud "x" `y`', "NULL;\n-- ${z}", *(f"c{number}" for number in range(17)))
NOT_SCORES = (None, np.nan, np.inf, -np.inf)


@dataclass
class Case:
    applied: Applied
    table: pyarrow.Table
    """Its texts are to be given an en-US collation."""
    expected: list

    def query(self, dialect):
        return f"SELECT {sql_of(self.applied, dialect)} AS prediction FROM t ORDER BY id"


def nodes(classes, seed, count=1200):
    random = np.random.default_rng(seed)
    labels, region = random.integers(classes, size=count), random.integers(len(REGIONS), size=count)
    table = pd.DataFrame(
        {
            "id": np.arange(count),
            "label": np.array(CLASSES)[labels],
            "split": random.choice(["val", "test"], count),
            REGION: np.array(REGIONS, object)[region],
            AGE: np.where(random.random(count) < 0.2, np.nan, random.normal(40, 10, count).round(1)),
            "member": random.random(count) < 0.5,
            "tier": random.integers(3, size=count),
            "degree": random.integers(1, 30, size=count),
        }
    )
    logits = random.normal(size=(count, classes)) + 1.5 * np.eye(classes)[labels]
    logits[:, 0] += 0.3 * region + table["member"] + 0.5 * table["tier"] + 2 * (table[AGE] > 45) - table["degree"] / 10
    return table, logits - np.eye(classes)[0]


def case(classes, scores_of, fixes, axes, later=None, deciding=None, **options):
    """Fitted on some nodes, and applied to others, whose logits `later` changes. A queue keeps its own nodes."""
    deciding, settings = DecisionRule(**deciding or {}), AuditSettings()

    def read(seed, change):
        table, logits = nodes(classes, seed)
        table = table.assign(**(scores := scores_of(change(logits) if change else logits)))
        reading = Options.of({"nodes": table, "score_column": RISK if RISK in scores else None})
        graph, (given,) = read_graph_and_models(None, [None], reading, deciding)
        return table, list(scores), graph, given

    request = Request(fixes=fixes, axes=axes, settings=settings, options={"tolerance": 0} | options)
    run = fit_rule(request, *read(0, None)[2:])
    table, score_columns, graph, given = read(0 if deciding.top_k else 1, later)
    applied = applied_by(run, settings)
    new = applied_by(run.rule.run(graph, given), settings)
    expected = new.after.predicted.texts()
    assert (expected != given.predicted.texts()).any()
    if deciding.top_k:
        is_tied = new.run.end.decision_score == new.run.end.decision_score[expected == deciding.positive].min()
        assert (expected[is_tied] != deciding.positive).sum() == applied.thresholds.misses > 0
        expected[is_tied] = deciding.positive

    columns = {name: table[name].tolist() for name in table if name not in ("label", "split")}
    columns[REGION] = [each if isinstance(each, str) else None for each in columns[REGION]]
    columns[AGE] = [None if np.isnan(age) and row % 2 else age for row, age in enumerate(columns[AGE])]
    for row, score in enumerate(NOT_SCORES):
        columns[score_columns[row % len(score_columns)]][row], expected[row] = score, None
    narrow = {name: pyarrow.array(columns[name], pyarrow.float32()) for name in columns if table[name].dtype == "f4"}
    return Case(applied, pyarrow.table(columns | narrow), expected.tolist())


def by_class(values):
    return {f"score_{name}": column for name, column in zip(CLASSES, values.T, strict=False)}


def probabilities(logits):
    return by_class(softmax(logits, axis=1))


def tenths(logits):
    """As ten trees vote, with many ties."""
    return by_class(np.random.default_rng(0).multinomial(10, softmax(logits, axis=1)) / 10)


def far_out(logits):
    """A quarter of them are ±10,000 further out, and a quarter so far that their EXP is the least double."""
    return logits + np.random.default_rng(0).choice([-10_000, 10_000, -744, -744, 0, 0, 0, 0], logits.shape)


def risk(decimals, precision="f8"):
    return lambda logits: {RISK: expit(logits[:, 1] - logits[:, 0]).round(decimals).astype(precision)}


EVEN, BOTH, POSITIVE = ("even-out",), ("calibrate", "even-out"), {"positive": CLASSES[1]}
_CASES = {
    "texts": lambda: case(2, risk(2), EVEN, (REGION,), deciding=POSITIVE | {"threshold": 0.6}),
    "a queue with ties": lambda: case(2, risk(1), EVEN, (REGION,), deciding=POSITIVE | {"top_k": 100}),
    "two far logits": lambda: case(2, by_class, BOTH, (AGE, "member"), far_out),
    "three far logits": lambda: case(3, by_class, BOTH, ("degree_quantiles",), far_out),
    "far logits without offsets": lambda: case(3, by_class, EVEN, ("tier",), far_out, gap="opportunity"),
    "tiny probabilities": lambda: case(3, probabilities, EVEN, (REGION,), far_out),
    "ties under costs": lambda: case(3, tenths, EVEN, (AGE,), costs={CLASSES[1]: 2}, tolerance=1),
    "single precision": lambda: case(2, risk(1, "f4"), EVEN, (AGE,), deciding=POSITIVE | {"threshold": 0.7}),
    "twenty classes": lambda: case(20, by_class, EVEN, ("member",), far_out),
}
NAMES = tuple(_CASES)


@cache
def named(name):
    return _CASES[name]()
