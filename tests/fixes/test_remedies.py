"""`calibrate` and `lift`, alone and before `even-out`."""

import json
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import FILES, graph_of, learnable, read_rows, scores_for, tables, words, write_rows, write_tables
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression

import evenhop
from evenhop.graph import TEST, TRAIN, VAL, Categories
from evenhop.graph.splits import stratified_split
from evenhop.support.errors import InputError
from evenhop.support.warning import InputWarning

REPAIR = f"repair {FILES} --predictions predictions.csv --min-count 3"
pytestmark = pytest.mark.filterwarnings("error::evenhop.support.warning.InputWarning")


@cache
def misled(nodes=2400, seed=0):
    """A fifth of the nodes link to the other class, and the model listens only to neighbours."""
    random, labels = np.random.default_rng(seed), np.arange(nodes) % 2
    seeks = np.where(random.random(nodes) < 0.2, 1 - labels, labels)
    sources = random.choice(nodes, 3 * nodes, p=(activity := random.lognormal(0, 1, nodes)) / activity.sum())
    loyal = [np.flatnonzero((labels == code) & (seeks == code)) for code in (0, 1)]
    targets = np.where(seeks[sources] == 0, *(random.choice(each, len(sources)) for each in loyal))
    features = random.normal(size=(nodes, 4)).astype(np.float32)
    features[:, 0] += 2.5 * labels
    graph = graph_of(np.column_stack([sources, targets]), labels, features=features)
    chance = expit(2 * (graph.adjacency @ (features[:, 0] - 1.25)) / graph.degree().clip(min=1))
    return replace(graph, split=stratified_split(labels, seed), notes=()), np.column_stack([1 - chance, chance])


@cache
def skewed(nodes=12_000, rate=0.04):
    """True chances of a rare class, less 2.5 in log-odds in the south."""
    random = np.random.default_rng(1)
    south, odds = random.random(nodes) < 0.4, random.normal(logit(rate) - 2, 2.2, nodes)
    labels = random.random(nodes) < expit(odds)
    region = {"region": Categories(south.astype(np.int32), ("north", "south"))}
    graph = graph_of(random.integers(nodes, size=(3 * nodes, 2)), labels, attributes=region, sensitive=("region",))
    return replace(graph, split=random.choice([VAL, TEST], nodes).astype(np.int8), notes=()), expit(odds - 2.5 * south)


@cache
def lifted():
    return evenhop.repair(*misled(), fix="lift")


def with_labels(graph, codes):
    return replace(graph, labels=Categories(codes.astype(np.int32), graph.classes))


def caught(graph, decisions):
    return int(((decisions == 1) & (graph.labels.codes == 1))[graph.split == TEST].sum())


def test_lift_raises_the_worst_groups_and_lowers_none():
    before, after = (
        {
            axis: [group["accuracy"] for group in audit.to_dict()["axes"][axis]["groups"]]
            for axis in ("degree", "homophily")
        }
        for audit in (lifted().before, lifted())
    )
    assert lifted().accuracy > lifted().before.accuracy + 0.08
    assert after["degree"][0] > before["degree"][0] + 0.08 and after["homophily"][0] > before["homophily"][0] + 0.3
    assert lifted().comparison.status == "better"
    assert "Most of that comes from each node's own features" in words(lifted())


def test_a_lift_is_advised_before_it_and_not_after():
    by_homophily = next(finding for finding in lifted().before.findings if finding["axis"] == "homophily")
    assert by_homophily["next"][0]["text"].startswith("Blend in the evidence")
    assert "Next: collect better features" in lifted().verdict
    assert not any("evidence" in step["text"] for finding in lifted().findings for step in finding["next"])


@pytest.mark.parametrize("point", [{"threshold": 0.5}, {"top_k": 800}, {"costs": {1: 1.5}}], ids=str)
def test_lift_spares_the_nodes_that_neighbours_would_mislead_at_any_operating_point(point):
    """This model ignores the graph. A blend for the average node costs the lowest bin over 20 points."""
    graph, _ = misled(8000)
    own = 0.4 * (graph.features[:, 0] - 1.25) + graph.features[:, 1]
    chance = expit(own.astype(float))
    graph = replace(graph, features=own[:, None])
    result = evenhop.repair(graph, np.column_stack([1 - chance, chance]), fix="lift", **point)
    before, after = (each.to_dict()["axes"]["homophily"]["groups"][0]["accuracy"] for each in (result.before, result))
    assert after > before - 0.14 and result.accuracy > result.before.accuracy + 0.1


def test_lift_changes_nothing_where_the_model_knows_all_there_is():
    graph = learnable(1500, classes=2)
    graph = graph.with_edges(*np.random.default_rng(0).integers(graph.nodes, size=(2, 5000)))
    best = softmax(2 * graph.features[:, :2].astype(float), axis=1)
    result = evenhop.repair(graph, best, fix="lift")
    assert (result.decisions == best.argmax(axis=1)).all() and (result.predictions["score_1"] == best[:, 1]).all()
    assert "Lift changes nothing" in words(result)
    assert (evenhop.repair(graph, best, rule=result.rule).decisions == result.decisions).all()


@pytest.mark.parametrize(
    "options",
    [
        {"fix": "lift"},
        {"fix": ["lift", "calibrate", "even-out"], "axis": "homophily", "top_k": 150, "gap": "false-positive"},
        {"fix": "calibrate", "axis": "degree", "costs": {1: 3}},
    ],
    ids=str,
)
def test_no_test_label_changes_a_decision_and_the_saved_rule_decides_alike(options, tmp_path):
    graph, scores = misled()
    other = with_labels(graph, np.where(graph.split == TEST, 1 - graph.labels.codes, graph.labels.codes))
    first, second = (evenhop.repair(each, scores, **options) for each in (graph, other))
    first.save(tmp_path / "out")
    applied = evenhop.repair(other, scores, rule=tmp_path / "out" / "rule.json")
    assert first.rule == second.rule == applied.rule
    for name in ("prediction", "score_1", "decision_score"):
        assert (first.predictions[name] == second.predictions[name]).all()
        assert (first.predictions[name] == applied.predictions[name]).all()
    assert ((first.predictions["decision_score"] >= 0) == (first.decisions == 1)).all()
    assert str(evenhop.load_audit(tmp_path / "out")) == str(first)


@pytest.mark.parametrize("fix", ["lift", "calibrate"])
def test_without_a_split_no_label_reaches_its_own_score(fix):
    graph, scores = misled(600)
    graph, hub = replace(graph, split=None), int(graph.degree().argmax())
    other = with_labels(graph, np.where(np.arange(graph.nodes) == hub, 1 - graph.labels.codes, graph.labels.codes))
    first, second = (
        evenhop.repair(each, scores, fix=fix, axis="degree").predictions["score_1"] for each in (graph, other)
    )
    assert first[hub] == second[hub] != scores[hub, 1] and (first != second).any()


def test_a_saved_lift_helps_on_another_graph_and_says_when_its_labels_are_gone():
    graph, scores = misled(seed=1)
    applied = evenhop.repair(graph, scores, rule=lifted().rule)
    assert applied.accuracy > applied.before.accuracy + 0.08
    with pytest.warns(InputWarning, match="0% of their neighbours have a label"):
        bare = evenhop.repair(graph.with_labels_of(np.zeros(graph.nodes, bool)), scores, rule=lifted().rule)
    assert "Now right" not in str(bare) and "No audited node has a label" in words(bare)
    with pytest.raises(InputError, match=r"rule\.json"):
        evenhop.repair(graph, scores, rule=lifted().to_dict()["repair"]["rule"])


def test_a_second_model_is_a_source_and_is_needed_again():
    graph, scores = misled()
    chance = expit(2.5 * (graph.features[:, 0].astype(float) - 1.25))
    graph, second = replace(graph, features=None), np.column_stack([1 - chance, chance])
    result = evenhop.repair(graph, scores, fix="lift", reference=second)
    assert result.accuracy > result.before.accuracy + 0.08 and "comes from the second model" in words(result)
    assert (evenhop.repair(graph, scores, rule=result.rule, reference=second).decisions == result.decisions).all()
    with pytest.raises(InputError, match="`reference`"):
        evenhop.repair(graph, scores, rule=result.rule)
    with pytest.raises(InputError, match="no score for 1 of"):
        evenhop.repair(graph, scores, fix="lift", reference=dict(enumerate(second[:-1])))


def test_a_gain_from_twins_or_from_a_copy_of_the_label_is_doubted():
    random, nodes = np.random.default_rng(0), 1200
    family, hubs = np.arange(nodes) // 6, random.integers(nodes, nodes + 400, (200, 3))
    labels = np.append(random.integers(2, size=200)[family], np.full(400, -1))
    graph = graph_of(np.column_stack([np.arange(nodes).repeat(3), hubs[family].ravel()]), labels)
    graph, scores = replace(graph, split=stratified_split(labels, 0)), random.dirichlet([9, 9], graph.nodes)
    with pytest.warns(InputWarning, match="among twins"):
        evenhop.repair(graph, scores, fix="lift")
    graph, scores = misled(600)
    with pytest.warns(InputWarning, match="copy of the label"):
        evenhop.repair(replace(graph, features=graph.labels.codes[:, None].astype(np.float32)), scores, fix="lift")


def test_lift_reads_no_sensitive_column():
    graph, scores = misled(600)
    columns = {
        "amount": graph.features[:, 0].astype(float),
        "sex": graph.features[:, 1].round().clip(0, 1).astype(float),
    }
    graph = replace(graph, features=None, attributes=columns, feature_columns=tuple(columns))
    (step,) = evenhop.repair(graph, scores, fix="lift", sensitive="sex").rule["steps"]
    assert [column["name"] for column in step["learnt"]["encoding"]["columns"]] == ["amount"]


def test_lift_keeps_a_rare_class_that_the_model_leans_towards():
    graph, score = skewed()
    leaning = expit(logit(score) + 4)
    graph = replace(graph, features=(logit(score) + 2.5 * graph.attributes["region"].codes)[:, None].astype(np.float32))
    for fix in ("lift", "calibrate"):
        result = evenhop.repair(graph, np.column_stack([1 - leaning, leaning]), fix=fix, axis="region")
        assert caught(graph, result.decisions) >= 0.97 * caught(graph, leaning > 0.5)


def test_calibrate_is_near_a_logistic_regression_in_each_large_group():
    graph, score = skewed()
    result = evenhop.repair(graph, score, fix="calibrate", axis="region", threshold=0.5)
    for code in (0, 1):
        rows = (graph.split == VAL) & (graph.attributes["region"].codes == code)
        oracle = LogisticRegression(C=1e6).fit(logit(score[rows, None]), graph.labels.codes[rows])
        expected = oracle.predict_proba(logit(score[rows, None]))[:, 1]
        assert result.predictions["score_1"][rows] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("scale", [lambda p: p, lambda p: p.round(2), logit, lambda p: 500 + 40 * logit(p)])
def test_calibrate_fills_the_same_queue_with_more_positives(scale):
    graph, score = skewed()
    result, test = evenhop.repair(graph, scale(score), fix="calibrate", axis="region", top_k=200), graph.split == TEST
    old = np.argsort(-np.where(test, scale(score), -np.inf), kind="stable")[:200]
    was, now = int(graph.labels.codes[old].sum()), caught(graph, result.decisions)
    assert result.decisions[test].sum() == 200 and now >= was + 5
    assert f"the number caught rose from {was} to {now}" in words(result) and "flagged stayed at 200" in words(result)
    by_decision_score = np.argsort(-result.predictions["decision_score"][test])[:200]
    assert result.decisions[test][by_decision_score].all()
    assert evenhop.repair(graph, scale(score), rule=result.rule, top_k=70).decisions[test].sum() == 70


def test_harm_comes_before_gain_in_counts():
    graph, score = skewed()
    fair = expit(logit(score) + 2.5 * graph.attributes["region"].codes)
    graph = replace(
        graph, attributes={"risky": Categories((fair > np.median(fair)).astype(np.int32), ("n", "y"))}, sensitive=()
    )
    result = evenhop.repair(graph, fair, axis="risky", threshold=0.3)
    was, now, text = caught(graph, fair >= 0.3), caught(graph, result.decisions), words(result)
    assert now < was
    assert text.index("What got worse") < text.index(f"caught fell from {was} to {now}") < text.index("What improved")


def test_false_alarm_rates_are_evened_out_in_a_fixed_queue():
    graph, score = skewed()
    result = evenhop.repair(graph, score, axis="region", gap="false-positive", top_k=900, tolerance=0)
    test = graph.split == TEST
    flagged, negative, south = (
        result.decisions[test] == 1,
        graph.labels.codes[test] == 0,
        graph.attributes["region"].codes[test] == 1,
    )
    assert flagged.sum() == 900 and result.before.gap("region.false_positive_rate")["value"] > 0.1
    assert abs(flagged[negative & south].mean() - flagged[negative & ~south].mean()) < 0.02


@pytest.mark.parametrize("fix", ["even-out", "calibrate"])
def test_a_saved_rule_warns_when_its_groups_drift(fix):
    graph, score = skewed()
    rule = evenhop.repair(graph, score, fix=fix, axis="region", threshold=0.2).rule
    evenhop.repair(graph, score, rule=rule)
    moved = {"region": Categories((np.arange(graph.nodes) % 10 > 0).astype(np.int32), ("north", "south"))}
    with pytest.warns(InputWarning, match=r"drifted .* region (south is 90%|north is 10%) of them"):
        assert "drifted" in words(evenhop.repair(replace(graph, attributes=moved), score, rule=rule))


@pytest.mark.parametrize(
    "values", [(False, True), (3, 7), (0.5, 2.5), ("0", "1"), ("False", "True"), ("no", "yes")], ids=str
)
def test_decisions_have_the_labels_own_type(values):
    graph = learnable(classes=2)
    labels, scores = np.array(values)[graph.labels.codes], scores_for(graph)
    edges = pd.DataFrame(np.column_stack(graph.edge_list()), columns=["source", "target"])
    frames = {"nodes": pd.DataFrame({"id": graph.ids, "label": labels}), "edges": edges}
    for given in ({"graph": edges.to_numpy(), "labels": labels}, frames, {"graph": evenhop.load(**frames)}):
        result = evenhop.repair(predictions=scores, axis="degree", tolerance=1, **given)
        assert result.decisions.tolist() == [values[code] for code in scores.argmax(axis=1)]
        assert {type(each) for each in result.decisions.tolist()} == {type(values[0])}
        assert isinstance(result.predictions["prediction"][0], str)


def test_an_audits_next_commands_run(cli):
    graph, scores = misled()
    south = np.arange(graph.nodes) // 2 % 2
    chance = expit(logit(scores[:, 1]) - 3 * south)
    splits = np.array(["train", "val", "test"])[graph.split]
    nodes = zip(
        graph.ids, graph.labels.codes, splits, np.array(["north", "south"])[south], graph.features[:, 0], strict=True
    )
    edges = [["source", "target"], *zip(*graph.edge_list(), strict=True)]
    write_tables(([["id", "label", "split", "region", "x"], *nodes], edges, [["id", "score"], *enumerate(chance)]))
    audit = cli(f"audit {FILES} --predictions predictions.csv --sensitive region --top-k 200 --json").json
    commands = {step["command"] for finding in audit["findings"] for step in finding["next"] if "command" in step}
    assert {"lift", "calibrate"} <= {word for command in commands for word in command.split()}
    for command in commands:
        result = cli("", *shlex.split(command)[1:], "--json", "--force").json
        assert result["overall"]["selection_rate"]["value"] == audit["overall"]["selection_rate"]["value"]


def test_fixes_are_chained_from_the_shell_in_order(cli):
    write_tables(tables(nodes=600))
    chained = cli(REPAIR, *["--fix", "calibrate", "even-out", "--axis", "degree", "--out", "a", "--json"]).json
    assert [step["fix"] for step in json.loads(Path("a/rule.json").read_text())["steps"]] == ["calibrate", "even-out"]
    assert not chained["warnings"] and "decision_score" in read_rows("a/predictions.csv")[0]
    reversed_order = cli(REPAIR, *["--fix", "even-out", "--fix", "calibrate", "--axis", "degree", "--out", "b"])
    assert "Put even-out last" in " ".join(reversed_order.out.split())
    assert cli(REPAIR, "--fix", "lift", "--out", "a", "--force").status == 0 and not Path("a/rule.sql").exists()


def test_what_a_fix_cannot_use_is_explained(cli):
    nodes, _, predictions = tables()
    write_tables()
    for flags, named in [
        ("--fix calibrate", "--axis"),
        ("--fix lift lift", "twice"),
        ("--fix lift --gap parity", "--gap is for --fix even-out"),
        ("--axis degree --reference predictions.csv", "--reference is for --fix lift"),
        ("--fix lift --top-k 5 --prediction-column none --cost yes=2", "not both"),
        ("--fix lift --top-k 500", "only 40 audited"),
    ]:
        cli(f"{REPAIR} {flags} --out out").refused(named)
    write_rows(
        "predictions.csv", [row for row, node in zip(predictions, nodes, strict=True) if node[2] in ("split", "test")]
    )
    cli(f"{REPAIR} --fix lift --out out").refused("mark them `val`")
    write_tables(tables(classes=("a", "b", "c")))
    cli(f"{REPAIR} --axis degree --gap false-positive --out out").refused("two classes")


def test_training_nodes_stand_in_for_missing_validation_nodes():
    graph, scores = misled(600)
    graph = replace(graph, split=np.where(graph.split == VAL, TRAIN, graph.split).astype(np.int8))
    result = evenhop.repair(graph, scores, fix="lift")
    assert result.accuracy > result.before.accuracy and "stood in" in words(result)
