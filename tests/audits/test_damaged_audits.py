"""A damaged audit shows as before, or is refused."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from damage import GONE, GRAPH, SCORES, STORED, at, changed, damaged_copies, read, refusal, shown, write
from samples import learnable, scores_for

import evenhop
from evenhop import InputError
from evenhop.graph import Categories


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unlabelled(graph):
    return replace(graph, labels=Categories(np.full(graph.nodes, -1, np.int32), graph.classes))


AUDITS = {
    "gates": cache(
        lambda: evenhop.audit(
            GRAPH, SCORES, fail_above="degree.accuracy=0", fail_below="g.recall_ratio=0.1", gate_on="value"
        )
    ),
    "no labels": lambda: evenhop.audit(unlabelled(GRAPH), SCORES),
    "no edges": lambda: evenhop.audit(GRAPH.with_edges(*np.empty((2, 0), int)), SCORES),
    "no split": lambda: evenhop.audit(replace(GRAPH, split=None), SCORES, cuts=[0, 5], min_count=np.int64(3)),
    "one class": lambda: evenhop.audit(learnable(classes=1), ["0"] * 240),
    "many classes": lambda: evenhop.audit(many := learnable(classes=8, missing=0.2), scores_for(many)),
    "repair": lambda: evenhop.repair(GRAPH, SCORES, axis="g"),
    "before a repair": lambda: evenhop.repair(GRAPH, SCORES, axis="g").before,
    "training": lambda: evenhop.train(GRAPH, "constant").audit,
}


@pytest.mark.parametrize("shape", AUDITS)
def test_an_audit_of_any_shape_opens_whole_with_keys_that_it_gained(shape):
    document = AUDITS[shape]().to_dict() | {"warnings": ["Look out."], "later": {"key": [1]}}
    document["axes"]["degree"]["groups"][0]["later"] = 1
    assert evenhop.load_audit(write("audit.json", document)).to_dict() == document


@pytest.mark.parametrize(
    "sample",
    [
        lambda: read(STORED / "repair" / "audit.json"),
        lambda: AUDITS["gates"]().to_dict(),
        lambda: read(STORED / "tasks" / "ranking.json"),
    ],
    ids=["repair", "gates", "ranking"],
)
def test_a_damaged_audit_shows_or_is_refused(sample):
    document = sample()
    right = evenhop.load_audit(write("audit.json", document))
    for path, value, spoilt in damaged_copies(document, tries=1):
        try:
            audit = evenhop.load_audit(write("audit.json", spoilt))
        except InputError as error:
            assert "audit.json" in str(error), (path, value)
            continue
        shown(audit)
        assert (audit.accuracy, audit.verdict) == (right.accuracy, right.verdict), (path, value)
        if not {"inputs", "provenance", "fitted", "rule"} & set(path):
            # What is left is a null for a figure that may be undefined, a list that is shorter, or a key with no use.
            assert value in (None, GONE, []) or path[-1] in ("kind", "format"), (path, value)


@pytest.mark.parametrize(
    ("path", "change", "key"),
    [
        (("gates",), lambda _: GONE, "gates"),
        (("gates", 0, "passed"), lambda passed: not passed, "passed"),
        (("overall", "accuracy", "value"), lambda accuracy: accuracy - 0.01, "overall.accuracy"),
        (("classes",), lambda classes: classes[::-1], "classes"),
        (("axes", "homophily", "groups"), lambda groups: groups[:-1], "axes.homophily.groups"),
        (("axes", "degree", "gaps", "accuracy", "value"), lambda _: 1.0, "`value` and `high` are 0.0, 1.0"),
        (("axes", "degree", "gaps", "recall_ratio"), lambda _: GONE, "recall_ratio"),
        (("shift", "homophily", "train"), lambda sizes: sizes[1:], "train"),
    ],
)
def test_an_inconsistent_audit_is_refused_with_its_key(path, change, key):
    document = AUDITS["gates"]().to_dict()
    assert key in refusal(evenhop.load_audit, write("a.json", changed(document, path, change(at(document, path)))))


@pytest.mark.parametrize(("number", "key"), [(1, "`positive`"), (2, "`version`"), (3, "`version`")])
def test_an_audit_of_only_its_kind_and_format_is_refused(number, key):
    assert key in refusal(evenhop.load_audit, write("audit.json", {"kind": "audit", "format": number}))
