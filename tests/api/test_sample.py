"""`evenhop sample`: who is drawn, what the weights promise, and the way back into an audit."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from review_queue import Queue
from samples import read_rows, write_rows
from task_samples import numbers

import evenhop
from evenhop.graph import TEST, TRAIN
from evenhop.stats import allocation

QUEUE = Queue.draw(0, nodes=6000)
FLAGGED = QUEUE.graph.with_labels_of(QUEUE.is_flagged)
UNLABELLED = QUEUE.graph.with_labels_of(np.zeros(6000, bool))


def audited(queue, graph, drawn, scores):
    new = {"id": drawn.ids, "sample_weight": drawn.sample_weights, "label": queue.truth[drawn.ids]}
    return evenhop.audit(graph, scores, new_labels=new, no_trials=True).to_dict()


def half_width(figure):
    return (figure["high"] - figure["low"]) / 2


@pytest.fixture
def files(cli):
    """Writes the queue's tables, with more columns for the nodes, and gives the arguments that read them."""

    def write(ids=tuple(f"u{row}" for row in range(6000)), **columns):
        ids = np.array(ids, object)
        write_rows("nodes.csv", [["id", *columns], *zip(ids, *columns.values(), strict=True)], quoting=1)
        write_rows("edges.csv", [["source", "target"], *ids[np.column_stack(QUEUE.graph.edge_list())]], quoting=1)
        write_rows("scores.csv", [["id", "score"], *zip(ids, QUEUE.score, strict=True)], quoting=1)
        return "--nodes nodes.csv --edges edges.csv --predictions scores.csv --threshold 0.5"

    return write


def fill_in(path, truth_of):
    rows = [[row["id"], row["sample_weight"], row.get("label") or truth_of(row["id"])] for row in read_rows(path)]
    write_rows(path, [["id", "sample_weight", "label"], *rows], quoting=1)


def truth_of(name):
    return QUEUE.truth[int(name[1:])]


def follow(cli, sample):
    return cli("", *shlex.split(sample["command"])[1:], "--json", "--no-trials").json


def test_only_audited_nodes_without_a_label_are_drawn_and_they_stand_for_all_those():
    is_test, has_score = np.arange(6000) % 3 > 0, np.arange(6000) % 50 > 0
    graph = replace(FLAGGED, split=np.where(is_test, TEST, TRAIN).astype(np.int8))
    given = {"id": graph.ids[has_score], "score": QUEUE.score[has_score]}
    is_open = is_test & has_score & ~QUEUE.is_flagged
    for budget in (100, 777, is_open.sum() - 1, is_open.sum()):
        drawn = evenhop.sample(graph, given, threshold=0.5, budget=budget)
        assert len(set(drawn.ids)) == len(drawn.ids) == budget and is_open[drawn.ids].all()
        assert drawn.sample_weights.min() >= 1 and drawn.sample_weights.sum() == is_open.sum()
    assert abs(np.corrcoef(np.arange(budget), QUEUE.score[drawn.ids])[0, 1]) < 0.06


def test_each_node_is_drawn_as_often_as_its_weight_says():
    queue, seeds = Queue.draw(1, nodes=400), 250
    graph, times, weights = queue.graph.with_labels_of(np.zeros(400, bool)), np.zeros(400), np.zeros(400)
    for seed in range(seeds):
        drawn = evenhop.sample(graph, queue.scores, budget=100, seed=seed)
        times[drawn.ids] += 1
        weights[drawn.ids] = drawn.sample_weights
    assert times.all() and (times[weights == 1] == seeds).all()
    chances = 1 / weights[weights > 1]
    squares = (times[weights > 1] - seeds * chances) ** 2 / (seeds * chances * (1 - chances))
    assert 0.7 < squares.mean() < 1.3


@pytest.mark.parametrize("budget", [1, 17, 400, 999, 1000])
def test_there_is_one_stratum_for_each_label(budget):
    shares = np.random.default_rng(budget).lognormal(0, 3, 1000)
    chances = allocation.inclusion(shares, budget)
    assert chances.sum() == pytest.approx(budget) and 0 < chances.min() and chances.max() <= 1
    assert np.unique(allocation.strata(chances, [shares])).tolist() == list(range(budget))


def test_the_order_of_the_rows_and_the_scale_of_the_scores_change_nothing():
    ids, score = np.char.add("u", np.arange(6000).astype(str)), QUEUE.score.round(2)
    edges = dict(zip(["source", "target"], ids[np.array(QUEUE.graph.edge_list())], strict=True))

    def drawn(rows, score, threshold, seed=0):
        nodes = {"id": ids[rows], "score": score[rows]}
        found = evenhop.sample(
            nodes=nodes, edges=edges, label_column="none", threshold=threshold, budget=300, seed=seed
        )
        return found.ids.tolist(), found.sample_weights.tolist()

    rows = np.arange(6000)
    assert drawn(rows, score, 0.5) == drawn(rows[::-1], score, 0.5) == drawn(rows, 20 * score - 13, -3)
    assert drawn(rows, score, 0.5) != drawn(rows, score, 0.5, seed=1)


def test_labels_go_where_they_tell_most_and_no_weight_is_unbounded():
    drawn = evenhop.sample(replace(UNLABELLED, sensitive=()), QUEUE.scores, budget=600)
    assert QUEUE.truth[drawn.ids].mean() > 3 * QUEUE.truth.mean()
    is_low = QUEUE.graph.degree() <= 2
    assert is_low[drawn.ids].mean() > 1.2 * is_low.mean()
    assert drawn.sample_weights.max() <= 6000 / 600 / 0.15 + 1


@pytest.mark.parametrize("earlier", [False, True])
def test_the_intervals_that_it_foresees_are_those_of_the_audit(earlier):
    queue = Queue.draw(2, recalls=(0.7, 0.7))
    margin = np.log(queue.score / (1 - queue.score)) / 1.5
    chance = 1 / (1 + 19 * np.exp(-2.851 * (margin + 0.901)))
    graph, given = queue.graph.with_labels_of(queue.is_flagged & earlier), {"prediction": queue.is_flagged * 1}
    given |= {"id": graph.ids, "score": chance}
    samples = [evenhop.sample(graph, given, budget=2000, seed=seed) for seed in range(3)]
    audits, told = [audited(queue, graph, each, given) for each in samples], samples[0].to_dict()
    recall = np.mean([half_width(each["overall"]["recall"]) for each in audits])
    assert told["recall"]["half_width"] == pytest.approx(recall, rel=0.3) and told["is_guess"]
    for axis in ("degree", "attribute:region"):
        gaps = [each["axes"][axis]["gaps"]["recall"] for each in audits]
        reach = np.mean([gap["high"] - gap["value"] for gap in gaps])
        assert told["gaps"][axis]["half_width"] == pytest.approx(reach, rel=0.3)


def test_scores_on_a_scale_of_their_own_are_not_taken_for_logits():
    drawn = evenhop.sample(UNLABELLED, 1000 * QUEUE.score, threshold=500, budget=600)
    recall = audited(QUEUE, UNLABELLED, drawn, QUEUE.scores)["overall"]["recall"]
    assert drawn.to_dict()["recall"]["half_width"] == pytest.approx(half_width(recall), rel=0.5)


def test_a_wider_tolerance_needs_a_smaller_budget():
    needs = [evenhop.sample(FLAGGED, QUEUE.scores, budget=500, tolerance=each).to_dict() for each in (0.02, 0.15, 0.25)]
    assert needs[0]["budget_to_clear"] is None and needs[1]["budget_to_clear"] > needs[2]["budget_to_clear"]


@pytest.mark.parametrize("weighted", [False, True])
def test_it_warns_where_the_present_labels_say_more(weighted):
    graph = QUEUE.labelled(QUEUE.chances(0.4) if weighted else np.full(6000, 0.4), weighted=weighted)
    with pytest.warns(UserWarning, match="may widen the intervals"):
        small = evenhop.sample(graph, QUEUE.scores, budget=100).to_dict()
    now = evenhop.audit(graph, QUEUE.scores, no_trials=True).to_dict()["overall"]["recall"]
    assert small["recall"]["half_width_now"] == pytest.approx(half_width(now), rel=0.1) and not small["is_guess"]
    assert evenhop.sample(graph, QUEUE.scores, budget=3000).to_dict()["warnings"] == []


@pytest.mark.parametrize("columns", ["none", "flagged", "weighted"])
def test_the_printed_command_audits_the_file_and_then_a_second_one(columns, cli, files):
    label = np.where(QUEUE.is_flagged, QUEUE.truth.astype(str), "")
    reading = files(**{"none": {}, "flagged": {"label": label}, "weighted": {"label": label, "w": [1] * 6000}}[columns])
    weighting = "--sample-weight-column w" if columns == "weighted" else ""
    first = cli(f"sample {reading} {weighting} --budget 400 --out first.csv --json").json
    assert list(read_rows("first.csv")[0]) == ["id", "sample_weight"]
    fill_in("first.csv", truth_of)
    second = cli(f"sample {reading} --new-labels first.csv --budget 1500 --out second.csv --json").json
    fill_in("second.csv", truth_of)
    for sample, labels in ((first, 400), (second, 1900)):
        audit = follow(cli, sample)
        assert (audit["labelling"]["design"], audit["labelling"]["doubt"]) == ("weighted", None)
        assert audit["labelled"] == labels + first["labelled"]
        recall = audit["overall"]["recall"]
        assert recall["low"] < QUEUE.is_flagged[QUEUE.truth == 1].mean() < recall["high"]


def test_ids_are_safe_in_a_spreadsheet_and_read_back(cli, files):
    ids = [f"{('=1+', '# ', '00', '@a(', 'a,')[row % 5]}{row}" for row in range(6000)]
    sample = cli(f"sample {files(ids)} --budget 500 --out new.csv --json").json
    assert not any(row["id"].startswith(("=", "@")) for row in read_rows("new.csv"))
    fill_in("new.csv", lambda name: QUEUE.truth[ids.index(name.removeprefix("'"))])
    assert follow(cli, sample)["labelled"] == 500


def test_a_file_that_may_hold_labels_is_replaced_only_by_force(cli, files):
    command = f"sample {files()} --budget 200 --out new.csv"
    assert "only a guess" in (shown := cli(command).out) and "--new-labels new.csv" in shown
    cli(command).refused("new.csv", "--force")
    assert cli(f"{command} --force --engine duckdb").status == 0
    with pytest.raises(evenhop.InputError, match="force"):
        evenhop.sample(FLAGGED, QUEUE.scores, budget=100).save("new.csv")


def test_decisions_without_scores_and_many_classes():
    drawn = evenhop.sample(UNLABELLED, QUEUE.is_flagged * 1, budget=500)
    assert QUEUE.is_flagged[drawn.ids].mean() > 3 * QUEUE.is_flagged.mean()
    logits = np.random.default_rng(0).normal(size=(6000, 8)) * 3 - 5 * (np.arange(8) == 7)
    graph = evenhop.load(QUEUE.graph.adjacency, labels=logits.argmax(axis=1)).with_labels_of(np.arange(6000) < 0)
    drawn = evenhop.sample(graph, logits, budget=1000)
    assert np.bincount(logits.argmax(axis=1)[drawn.ids]).min() >= 20 and drawn.to_dict()["positive"] is None


def test_numbers_are_drawn_along_the_prediction():
    given = numbers(3000)
    given["nodes"] = given["nodes"].drop(columns="label")
    drawn = evenhop.sample(**given, label_column="none", budget=300)
    predicted = given["predictions"].set_index("id").prediction
    assert np.average(predicted[drawn.ids], weights=drawn.sample_weights) == pytest.approx(predicted.mean(), abs=0.25)
    assert drawn.to_dict()["recall"] is None and "300 of the 3,000" in str(drawn)


@pytest.mark.parametrize(
    ("graph", "options", "words"),
    [
        (UNLABELLED, {"budget": 6001}, "6,001, and only 6,000 .* `budget=6000`"),
        (UNLABELLED, {"budget": 99}, "99, .* `budget=100` or more"),
        (QUEUE.graph, {"budget": 100}, "All 6,000 audited nodes have a label"),
        (UNLABELLED, {"budget": 100, "task": "ranking"}, "hold out more edges"),
    ],
)
def test_what_makes_no_sense_is_refused(graph, options, words):
    with pytest.raises(evenhop.InputError, match=words):
        evenhop.sample(graph, QUEUE.scores, **options)
