"""What holds for any rule: chains of fixes, saving, and applying it later."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from misjudged import caught, misled, skewed, with_labels
from samples import FILES, learnable, read_rows, scores_for, tables, words, write_rows, write_tables
from scipy.special import expit, logit

import evenhop
from evenhop.graph import TEST, Categories
from evenhop.support.warning import InputWarning

REPAIR = f"repair {FILES} --predictions predictions.csv --min-count 3"
pytestmark = pytest.mark.filterwarnings("error::evenhop.support.warning.InputWarning")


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
