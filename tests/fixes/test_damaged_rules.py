"""A damaged rule decides as before, or is refused."""

import json
import math
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from damage import GONE, GRAPH, SCORES, STORED, at, changed, damaged_copies, read, refusal, write

import evenhop
from evenhop import InputError
from evenhop.graph import Categories, Predictions
from evenhop.stored.rules import open_rule


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def fitted_rules():
    two_axes = evenhop.repair(GRAPH, SCORES[:, 1], axis=["g", "degree"], threshold=0.3, tolerance=0, fit_on="decided")
    by_bins = evenhop.repair(GRAPH, SCORES, axis="homophily", gap="opportunity", tolerance=0, fit_on="decided")
    return two_axes.rule, by_bins.rule


def of_format_1(name="two-axes"):
    """The first of `fitted_rules`, or with "by-bins" the second, as 0.1.0 wrote it."""
    return read(STORED / "0.1.0" / "rules" / f"{name}.json")


@cache
def model_predictions():
    return Predictions(Categories(SCORES.argmax(axis=1), GRAPH.classes), SCORES)


def decisions(rule):
    return rule.apply(GRAPH, model_predictions()).predicted.texts().tolist()


@pytest.mark.parametrize("sample", range(4))
def test_a_damaged_rule_decides_as_before_or_is_refused(sample):
    document = [*fitted_rules(), of_format_1(), of_format_1("by-bins")][sample]
    right = decisions(open_rule(document))
    assert right != model_predictions().predicted.texts().tolist()
    for path, value, spoilt in damaged_copies(document):
        for load, source, name in (
            (open_rule, spoilt, "rule"),
            (open_rule, write("a.json", spoilt), "a.json"),
        ):
            try:
                rule = load(source)
            except InputError as error:
                assert name in str(error), (path, value)
            else:
                assert decisions(rule) == right, (path, value)
                json.dumps(rule.to_dict(), allow_nan=False)


def test_a_damaged_chain_of_fixes_decides_as_before_or_is_refused():
    folder = STORED / "remedy"
    graph = evenhop.load(nodes=folder / "nodes.csv", edges=folder / "edges.csv")
    scores = np.loadtxt(folder / "scores.csv", delimiter=",", skiprows=1)[:, 1:]
    given, document = Predictions(Categories(scores.argmax(axis=1), graph.classes), scores), read(folder / "rule.json")

    def decision_scores(rule):
        return open_rule(rule).run(graph, given).end.decision_score

    right = decision_scores(document)
    for path, value, spoilt in damaged_copies(document, tries=2):
        try:
            found = decision_scores(spoilt)
        except InputError:
            continue
        # A rule with fewer steps or trees, or with no guard, is another whole rule.
        is_an_edit = (value is GONE and path[-2:-1] in (("steps",), ("trees",))) or (path[-1], value) == ("guard", None)
        assert np.isfinite(found).all() and (is_an_edit or (found == right).all()), (path, value)


def test_the_groups_and_classes_of_format_1_are_matched_by_name():
    document = of_format_1()
    reordered = json.loads(json.dumps(document, sort_keys=True))
    reordered["groups"].reverse()
    reordered["weights"] = dict(reversed(document["weights"].items()))
    assert open_rule(reordered | {"note": "new"}).to_dict() == open_rule(document).to_dict()


@pytest.mark.parametrize(
    ("path", "change", "key"),
    [
        (("calibration", "bias", 1), lambda _: math.nan, "calibration.bias[1]"),
        (("calibration", "bias"), lambda bias: bias[1:], "calibration.bias"),
        (("calibration", "temperature"), lambda _: 1e-320, "calibration.temperature"),
        (("calibration", "scores"), lambda _: "odds", "calibration.scores"),
        (("classes",), lambda classes: classes[::-1], "classes"),
        (("weights", "0"), lambda weight: -weight, "weights"),
        (("groups",), lambda groups: [groups[1], *groups[1:]], "groups"),
        (("axes",), lambda axes: axes[::-1], "groups"),
        (("axes", 1, "grouping", "ranges"), lambda ranges: ranges[::-1], "ranges"),
        (("axes", 1, "grouping", "ranges", 2), lambda middle: [middle[0] - 1, middle[1]], "ranges"),
        (("axes", 1, "hops"), lambda _: 0, "hops"),
        (("positive",), lambda _: "2", "positive"),
        (("format",), lambda _: 4, "Upgrade"),
    ],
)
def test_an_inconsistent_rule_is_refused_with_its_key(path, change, key):
    for document in (of_format_1(), fitted_rules()[0]):
        place = path if path[0] in document else ("steps", 0, *path)
        spoilt = changed(document, place, change(at(document, place)))
        assert key in refusal(lambda rule=spoilt: decisions(open_rule(rule)))


def test_a_rule_that_lost_its_cut_points_is_not_applied_to_nobody():
    graph = replace(GRAPH, attributes={"age": GRAPH.features[:, 0].astype(float)}, sensitive=())
    document = changed(evenhop.repair(graph, SCORES, axis="age").rule, ("axes", 0, "grouping", "ranges"), None)
    assert "ranges" in refusal(lambda: evenhop.repair(graph, SCORES, rule=document))


def test_groups_that_share_a_name_keep_their_order():
    graph = replace(GRAPH, attributes={"time": 1.7e15 + np.arange(GRAPH.nodes)}, sensitive=())
    first = evenhop.repair(graph, SCORES, axis="time", tolerance=0, fit_on="decided")
    names = [group["name"] for group in first.rule["steps"][0]["groups"]]
    assert len(set(names)) < len(names)
    again = evenhop.repair(graph, SCORES, rule=first.rule)
    assert again.predictions["prediction"].tolist() == first.predictions["prediction"].tolist()


def test_a_rule_may_hold_numpy_values_and_tuples():
    document = fitted_rules()[0]
    bias = ("steps", 0, "calibration", "bias")
    given = changed(document, bias, np.array(at(document, bias)))
    given |= {"classes": tuple(document["classes"]), "threshold": np.float64(document["threshold"])}
    assert open_rule(given).to_dict() == open_rule(document).to_dict()


def test_a_cut_off_file_or_a_repeated_key_is_refused():
    text = json.dumps(fitted_rules()[0])
    for spoilt in ("", text[: len(text) // 2], "[" * 100_000, text.replace('"top_k":', '"threshold": 0.9, "top_k":')):
        Path("rule.json").write_text(spoilt)
        assert "rule.json" in refusal(open_rule, "rule.json")
