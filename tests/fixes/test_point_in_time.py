"""Where nodes have their own times, nothing later changes a decision."""

import shlex

import networkx
import numpy as np
import pandas as pd
import pytest
from timed import AXES, TEST_FROM, timed

import evenhop
from evenhop.fixes.base import Request
from evenhop.fixes.fitting import fit_rule
from evenhop.graph import Categories, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.sources.times import looks_like_times
from evenhop.stored.rules import open_rule

pytestmark = pytest.mark.filterwarnings("ignore:These nodes have drifted")


def model_of(score, threshold):
    predicted = Categories(np.where(np.isnan(score), -1, score >= threshold).astype(np.int32), ("0", "1"))
    return Predictions(
        predicted=predicted, scores=np.column_stack([1 - score, score]), positive="1", threshold=threshold
    )


def run_of(given, fixes, axis, **options):
    reading = {key: value for key, value in given.items() if key != "threshold"}
    graph, model = evenhop.load(**reading, label_time_column="known"), model_of(given["nodes"].score.to_numpy(), 0.5)
    return fit_rule(Request(fixes=fixes, axes=(axis,), settings=AuditSettings(), options=options), graph, model)


def with_another_future(given, now, random):
    """Other edges and labels from `now` on, and other scores for the other nodes of that time or later."""
    nodes, edges = given["nodes"].copy(), given["edges"].copy()
    late = edges.time >= now
    for column in ("source", "target", "kind", "amount"):
        edges.loc[late, column] = random.permutation(edges.loc[late, column].to_numpy())
    nodes["label"] = np.where(nodes.known >= now, 1 - nodes.label, nodes.label)
    is_watched = (nodes["at"] < now) | ((nodes["at"] == now) & (nodes.id % 2 == 0))
    nodes["score"] = np.where(is_watched, nodes.score, random.random(len(nodes)))
    return given | {"nodes": nodes, "edges": edges}, is_watched.to_numpy()


@pytest.mark.parametrize("fix", ["calibrate", "even-out"])
@pytest.mark.parametrize(("seed", "axis"), list(enumerate(AXES)))
def test_no_later_edge_label_or_score_changes_a_decision(seed, axis, fix):
    given, random = timed(seed, bipartite=seed % 4 == 1), np.random.default_rng(seed)
    options = {"gap": "opportunity", "tolerance": 0} if fix == "even-out" else {}
    first = run_of(given, (fix,), axis, **options)
    assert not np.allclose(first.end.decision_score, first.start.decision_score)
    for now in (TEST_FROM, 85):
        other, is_watched = with_another_future(given, now, random)
        second = run_of(other, (fix,), axis, **options)
        assert second.rule == first.rule
        assert np.array_equal(second.end.decision_score[is_watched], first.end.decision_score[is_watched])


@pytest.mark.parametrize("split", ["none", "at random"])
def test_without_a_split_by_time_each_period_is_fitted_on_those_before(split):
    given, random = timed(7), np.random.default_rng(7)
    given["nodes"]["split"] = random.choice(["train", "val", "test"], 900)
    given["split_column"] = "none" if split == "none" else "split"
    other, is_watched = with_another_future(given, 60, random)
    first, second = (run_of(each, ("calibrate", "even-out"), "tenure") for each in (given, other))
    assert np.array_equal(second.end.decision_score[is_watched], first.end.decision_score[is_watched])
    is_changed = first.end.decision_score != first.start.decision_score
    assert is_changed[is_watched].any() and not is_changed[given["nodes"]["at"] < 12].any()
    assert "periods was decided by a fit on what was known at its start" in first.fits[0].notes[0]


def test_folds_score_only_what_comes_after_their_labels():
    given = timed()
    stage, nodes = run_of(given, ("calibrate",), "tenure").stage, given["nodes"]
    rows = np.flatnonzero(nodes.split == "val")
    folds, nodes = stage.folds(rows, rows % 5), nodes.iloc[rows]
    assert len(folds) >= 4 and np.sum([held for _, held in folds], axis=0).max() == 1
    for seen, held in folds:
        assert nodes[["at", "known"]][seen].to_numpy().max() < nodes["at"][held].min()


def test_a_repair_says_which_labels_it_read():
    given = timed()
    nodes = given["nodes"]
    late = ((nodes.split == "val") & (nodes.known >= TEST_FROM)).sum()

    def notes(**more):
        return " ".join(evenhop.repair(**given | more, fix="calibrate", axis="tenure").to_dict()["repair"]["notes"])

    assert "known from just after its node's own time" in notes()
    assert f"{late} were scored or labelled no earlier" in (said := notes(label_time_column="known"))
    assert "just after" not in said
    with pytest.raises(evenhop.InputError, match="has no time for"):
        notes(nodes=nodes.assign(known=nodes.known.where(nodes.label == 1)), label_time_column="known")
    with pytest.raises(evenhop.InputError, match="too few nodes come before the others"):
        notes(nodes=nodes.assign(at=90))
    with pytest.raises(evenhop.InputError, match="to fit on have no time of their own"):
        notes(nodes=nodes.assign(at=nodes["at"].where(nodes.split == "test")))


def test_a_queue_keeps_its_length_where_the_earliest_nodes_are_not_in_it():
    given = timed(nodes=400) | {"threshold": None, "top_k": 60, "split_column": "none"}
    assert evenhop.repair(**given, axis="degree_quantiles", min_count=5).decisions.sum() == 60


def test_a_monthly_replay_of_bitcoin_otc_equals_the_offline_repair(data_file):
    deals = pd.read_csv(data_file("bitcoin_otc/soc-sign-bitcoinotc.csv"), names=["source", "target", "rating", "time"])
    deals["time"] = pd.to_datetime(deals.time, unit="s")
    last = deals.sort_values("time", kind="stable").groupby("target").last()
    nodes = pd.DataFrame({"at": last.time, "label": (last.rating < 0).astype(int)}).rename_axis("id").reset_index()
    nodes["split"] = np.select([nodes["at"] < "2012-01-01", nodes["at"] < "2013-07-01"], ["train", "val"], "test")
    earlier = deals[deals.time < deals.target.map(last.time)].groupby("target").rating.mean()
    nodes["score"] = 1 / (1 + np.exp(1 + nodes.id.map(earlier).fillna(0) / 2))
    deals, reading = deals[deals.source.isin(nodes.id)], {"as_of": "at", "threshold": 0.25}
    offline = evenhop.repair(nodes=nodes, edges=deals, time_column="time", **reading, fix="calibrate", axis="tenure")
    assert (offline.decisions != (nodes.score >= 0.25)).sum() > 100

    rule, replayed = open_rule(offline.rule), 0
    for month in pd.period_range("2013-07", "2016-01", freq="M"):
        is_due = nodes["at"].between(month.start_time, month.end_time).to_numpy()
        then = nodes[["id"]].assign(
            at=nodes["at"].where(is_due), label=nodes.label.where(nodes["at"] < month.start_time)
        )
        graph = evenhop.load(nodes=then, edges=deals[deals.time <= month.end_time], time_column="time", as_of="at")
        decided = rule.apply(graph, model_of(nodes.score.where(is_due).to_numpy(), 0.25)).predicted.codes
        assert decided[is_due].tolist() == offline.decisions[is_due].tolist()
        replayed += is_due.sum()
    assert replayed == (nodes.split == "test").sum()


SECONDS = 1_600_000_000 + 3601 * np.arange(50)


@pytest.mark.parametrize(
    ("name", "cells", "are_times"),
    [
        ("when", ["2024-01-31", None, "2024-02-01 18:30"], True),
        ("x", pd.to_datetime(SECONDS, unit="s"), True),
        ("x", SECONDS.astype("datetime64[s]"), True),
        ("4", SECONDS + 0.5, True),
        ("zeit", SECONDS * 1000, True),
        ("booked", [20240131, 20240315], True),
        ("step", [1, 1, 2], True),
        ("createdAt", [3, 9], True),
        ("amount", SECONDS, False),
        ("transaction_id", SECONDS, False),
        ("ref", 1_600_000_000 + np.arange(50), False),
        ("ref", [17, 1_600_000_000, 2_000_000_001], False),
        ("weight", [2019, 2020], False),
        ("travel_time", [12.5, 30], False),
        ("calls_per_day", [1, 4], False),
        ("rating", [-10, 4], False),
        ("date", ["yes", "no"], False),
        ("edge_attr", np.ones((5, 2)), False),
    ],
)
def test_what_looks_like_times(name, cells, are_times):
    assert looks_like_times(name, cells) is are_times


def test_a_lift_is_refused_on_edges_with_unused_times(tmp_path):
    given = timed(nodes=400)
    nodes, edges = given["nodes"].drop(columns=["at", "known"]), given["edges"]
    edges.to_csv(tmp_path / "edges.csv", index=False)
    network = networkx.from_pandas_edgelist(edges, edge_attr="time")
    assert evenhop.load(network, label_column="none").unused_times == "time"
    assert evenhop.load(nodes=nodes, edges=edges.drop(columns="time")).unused_times is None
    graph, model = evenhop.load(nodes=nodes, edges=tmp_path / "edges.csv"), {"predictions": nodes[["id", "score"]]}
    with pytest.raises(evenhop.InputError, match="column 'time' looks like times"):
        evenhop.repair(graph, **model, threshold=0.5, fix="lift")
    assert evenhop.load(graph, time_column="none").unused_times is None
    assert evenhop.load(nodes=nodes, edges=edges, time_column="time").unused_times is None


def test_an_audit_tries_the_fixes_by_tenure_and_says_why_it_tried_no_lift(cli):
    given, random = timed(nodes=2500), np.random.default_rng(1)
    nodes, age = given["nodes"].drop(columns="known"), random.integers(1, 100, 2500)
    logit = 3 * nodes.label - 1.5 + random.normal(size=2500) - 3 * (age < 21)
    nodes.assign(score=1 / (1 + np.exp(-logit)), is_new=age < 21).to_csv("nodes.csv", index=False)
    pd.DataFrame({"source": nodes.id, "target": nodes.id % 50, "time": nodes["at"] - age}).to_csv(
        "edges.csv", index=False
    )
    files = {"nodes": "nodes.csv", "edges": "edges.csv", "bipartite": True, "threshold": 0.5, "drop": "is_new"}
    first = evenhop.audit(**files, time_column="time", as_of="at").to_dict()["findings"][0]
    command = next(step["command"] for step in first["next"] if "--fix calibrate --axis tenure" in step["command"])
    assert cli(*shlex.split(command)[1:]).status == 0

    audit = evenhop.audit(**files, sensitive="is_new").to_dict()
    assert audit["trials"]["unused_times"] == "time"
    assert all(trial["fix"] != "lift" for each in audit["findings"] for trial in each["trials"])
    assert any("looks like times" in step["text"] for step in audit["findings"][0]["next"])
