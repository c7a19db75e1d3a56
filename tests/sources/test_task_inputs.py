"""Bad input for numbers, label sets, rankings and measured columns gets the file, the column and the way out."""

from pathlib import Path

import pytest
from task_samples import TASKS, as_flags, numbers

import evenhop

FILES = {
    "nodes": "id,label 1,1.5 2,2.5 3,4",
    "edges": "source,target 1,a 2,a 2,b 3,c",
    "predictions": "id,item,rank 1,b,1 1,c,2 2,c,1",
    "truth": "source,target 1,b 2,c",
}
AMONG_NODES = {"edges": "source,target 1,2 2,3", "predictions": "id,prediction 1,1.2 2,2.2 3,3.1"}
SETS = AMONG_NODES | {"nodes": "id,label 1,a|b 2,b 3,a", "predictions": "id,prediction 1,a 2,b 3,a|b"}
RANKING = "--task ranking --bipartite --truth truth.csv"


def audit(cli, flags, **files):
    for name, lines in (FILES | files).items():
        Path(f"{name}.csv").write_text("\n".join(lines.split()) + "\n")
    return cli(f"audit --nodes nodes.csv --edges edges.csv --predictions predictions.csv --json {flags}")


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({"predictions": "id,item,rank 1,b,1 1,b,2"}, "", ["predictions.csv", "'item'", "'b'", "line 3", "Keep one"]),
        ({"predictions": "id,item,rank 1,b,1 1,z,2"}, "", ["predictions.csv", "'item'", "'z'", "--add-unknown-nodes"]),
        ({"predictions": "id,item,rank 1,b,1 9,c,1"}, "", ["predictions.csv", "'id'", "line 3", "node table"]),
        ({"predictions": "id,item,rank 1,b,1 1,c,1"}, "", ["predictions.csv", "'rank'", "twice", "--score-column"]),
        ({"predictions": "id,item,rank 1,b,1 1,c,1.5"}, "", ["predictions.csv", "'rank'", "line 3", "whole number"]),
        ({"predictions": "id,item,score 1,b,0.5 1,c,"}, "", ["predictions.csv", "'score'", "line 3", "Correct"]),
        ({"predictions": "id,item 1,b"}, "", ["predictions.csv", "'rank'", "--score-column"]),
        ({"predictions": "id,film,rank 1,b,1"}, "", ["predictions.csv", "'item'", "--prediction-column"]),
        ({"predictions": "id,item,rank 3,b,1"}, "", ["both a list and a held-out edge"]),
        ({"truth": "source,target 1,B 2,C"}, "", ["truth.csv", "same ids"]),
        ({"truth": "source,target 9,b"}, "", ["truth.csv", "'source'", "node table"]),
        ({}, "--k 0", ["--k"]),
        ({}, "--threshold 0.5", ["--threshold is for", "'ranking'"]),
        ({}, "--degree in", ["--degree in", "thing"]),
        ({}, "--fail-above recall_at_k=0.5", ["--fail-above", "'degree.recall_at_k'"]),
        ({}, "--fail-below recall_at_k=50", ["fraction from 0 to 1"]),
    ],
)
def test_a_bad_ranking_is_refused(cli, files, flags, words):
    audit(cli, f"{RANKING} {flags}", **files).refused(*words)


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({}, "--task ranking --bipartite", ["--truth"]),
        (AMONG_NODES, "--task number --truth truth.csv", ["--truth is for --task ranking"]),
        (AMONG_NODES, "", ["--task number"]),
        (AMONG_NODES | {"predictions": "id,prediction 1,1 2,2 3,3"}, "", ["predictions.csv", "--task number"]),
        (SETS, "--task number", ["nodes.csv", "'label'", "'a|b'", "line 2", "--task"]),
        (AMONG_NODES | {"predictions": "id,prediction 1,1 2,$2"}, "--task number", ["'prediction'", "line 3"]),
        (AMONG_NODES | {"predictions": "id,prediction 1,1 2,inf"}, "--task number", ["'prediction'", "line 3"]),
        (AMONG_NODES, "--task labels", ["predictions.csv", "--task"]),
        (SETS | {"nodes": "id,label 1,a;b 2,b 3,a"}, "--task labels", ["nodes.csv", "'label'", "a|b"]),
        (SETS | {"predictions": "id,prediction 1,x|y"}, "--task labels", ["predictions.csv", "same names"]),
        (SETS | {"predictions": "id,score_a,score_b 1,3,-2"}, "--task labels", ["predictions.csv", "--threshold"]),
        (SETS, "--task labels --measure wait", ["'wait'", "--measure"]),
        (SETS, "--task labels --measure prediction", ["predictions.csv", "'prediction'", "plain numbers"]),
    ],
)
def test_a_task_that_does_not_fit_is_refused(cli, files, flags, words):
    audit(cli, flags, **files).refused(*words)


@pytest.mark.parametrize(
    ("nodes", "flags"),
    [
        ("id,label 1,1.5 2,2.5 3,4 Total,8", "--task number"),
        ("id,label 1,a|b 2,b 3,a Total,", "--task labels"),
        ("id,wait 1,1 2,2 3,3 Total,6", "--measure wait"),
    ],
)
def test_a_row_of_totals_is_no_node(cli, nodes, flags):
    audit(cli, flags, **AMONG_NODES, nodes=nodes).refused("nodes.csv", "'Total'", "Remove it")


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        (SETS, "", "--task labels"),
        (AMONG_NODES | {"nodes": "id,label 1,0 2,1 3,1"}, "--task number", "--task classes"),
        (SETS | {"nodes": "id,label 1,a|b 2, 3,a"}, "--task labels", "taken as empty sets"),
        ({"truth": "source,target 1,a 2,c"}, RANKING, "1 of the 2 held-out edges are among the training edges"),
    ],
)
def test_what_may_be_a_mistake_gets_a_warning(cli, files, flags, words):
    assert words in " ".join(audit(cli, flags, **files).json["warnings"])


def test_a_code_for_no_number_is_refused_until_it_is_explained(cli):
    files = AMONG_NODES | {"nodes": "id,label 1,-999 2,1 3,2"}
    audit(cli, "--task number", **files).refused("--unlabelled=-999")
    assert audit(cli, "--task number --unlabelled=-999", **files).json["graph"]["labelled"] == 2


def test_following_the_advice_on_unknown_items_gives_the_audit(cli):
    result = audit(cli, f"{RANKING} --add-unknown-nodes --k 1", predictions="id,item,rank 1,z,1 1,b,2 2,c,1").json
    assert (result["overall"]["recall_at_k"]["value"], result["ranking"]["items"]) == (0.5, 4)


@pytest.mark.parametrize("lead", ["mae", "f1", "recall_at_k"])
def test_repairs_and_training_refuse_other_tasks(cli, lead):
    given = {name: value for name, value in TASKS[lead](nodes=30).items() if name != "truth"}
    cli(f"repair {as_flags(given)} --axis degree --out out").refused("are for classes", given["task"])
    del given["predictions"]
    cli(f"train {as_flags(given)} --method gcn --out out").refused("are for classes", given["task"])
    graph = evenhop.load(**given)
    with pytest.raises(evenhop.InputError, match="are for classes"):
        evenhop.repair(graph, [0.5] * 30, axis="degree", threshold=0.5)


@pytest.mark.parametrize("metric", [lambda true, predicted: [1, 2], lambda true, predicted: int("x"), "r2"])
def test_a_metric_must_give_one_number(metric):
    with pytest.raises(evenhop.InputError, match="metric"):
        evenhop.audit(**numbers(30), metrics={"own": metric})
