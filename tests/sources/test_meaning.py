"""What the cells mean: joins, labels, scores, limits and outputs."""

import os
from pathlib import Path

import numpy as np
import pytest
from samples import AUDIT, FILES, figures, rate, read_rows, tables, write_rows, write_tables

import evenhop
from evenhop.support.files import atomic


@pytest.fixture
def clean(cli):
    write_tables()
    return figures(cli(AUDIT).json)


def with_column(rows, column, change):
    return [rows[0], *([*row[:column], change(row[column]), *row[column + 1 :]] for row in rows[1:])]


def test_predictions_are_joined_by_id(cli, clean):
    nodes, edges, (header, *predictions) = tables()
    write_tables((nodes, edges, [header, *predictions[::-1]]))
    assert figures(cli(AUDIT).json) == clean
    write_tables((nodes, edges, [header, *predictions[12:]]))
    audit = cli(AUDIT).json
    assert audit["audited"] == clean["audited"] - 4 and "left out: 4." in " ".join(audit["notes"])
    write_tables((nodes, edges, [row[1:] for row in (header, *predictions)]))
    cli(AUDIT).refused("never by row order")


@pytest.mark.parametrize(
    ("table", "row", "word"),
    [(0, 3, "n2"), (2, 3, "n2"), (1, ["n1", "ghost"], "ghost"), (2, ["ghost", "no", 1, 0], "ghost")],
)
def test_repeated_and_unknown_ids_are_refused_with_examples(cli, table, row, word):
    rows = tables()
    rows[table].append(rows[table][row] if isinstance(row, int) else row)
    write_tables(rows)
    cli(AUDIT).refused(word)


def test_unknown_edge_ends_can_become_unlabelled_nodes(cli):
    nodes, edges, predictions = tables()
    write_tables((nodes, [*edges, ["n1", "ghost"]], predictions))
    graph = cli(AUDIT, "--add-unknown-nodes").json["graph"]
    assert (graph["nodes"], graph["labelled"], graph["edges"]) == (121, 120, len(edges))


def test_directions_repeats_loops_and_weights_give_the_same_simple_graph(cli, clean):
    nodes, (header, *edges), predictions = tables()
    messy = [*edges, *(edge[::-1] for edge in edges), edges[0], ["n3", "n3"]]
    write_tables((nodes, [[*header, "weight"], *([*edge, 0.5] for edge in messy)], predictions))
    audit = cli(AUDIT).json
    assert figures(audit) == clean
    assert all(word in " ".join(audit["notes"]) for word in ("Self-loops dropped: 1", "merged", "'weight'"))


@pytest.mark.parametrize(
    ("labels", "predicted"),
    [
        (("False", "True"), ("0", "1")),
        (("0.0", "1.0"), ("0", "1")),
        (("No", "Yes"), ("no", "YES")),
        (("3", "7"), ("3", "7.0")),
        (("-1", "1"), ("-1", "1")),
    ],
)
def test_classes_are_matched_by_value(cli, clean, labels, predicted):
    write_tables((*tables(classes=labels)[:2], [row[:2] for row in tables(classes=predicted)[2]]))
    audit = cli(AUDIT, "--positive", labels[1]).json
    assert figures(audit) == clean


@pytest.mark.parametrize(("labels", "predicted"), [(("cat", "dog"), ("0", "1")), (("1", "2"), ("0", "1"))])
def test_classes_with_other_names_are_refused(cli, labels, predicted):
    write_tables((*tables(classes=labels)[:2], [row[:2] for row in tables(classes=predicted)[2]]))
    cli(AUDIT).refused("same names")


def test_empty_labels_count_in_degrees_only_and_minus_one_is_asked_about(cli, clean):
    nodes, edges, predictions = tables(classes=("0", "1"))
    for row in nodes[1:31]:
        row[1] = ""
    write_tables((nodes, edges, predictions))
    audit = cli(AUDIT).json
    assert (audit["graph"]["edges"], audit["graph"]["labelled"], audit["labelled"]) == (clean["graph"]["edges"], 90, 30)
    write_tables((with_column(nodes, 1, lambda label: label or "-1"), edges, predictions))
    cli(AUDIT).refused("--unlabelled")
    assert figures(cli(AUDIT, "--unlabelled", "-1").json) == figures(audit)
    assert cli(AUDIT, "--unlabelled", "none").json["classes"] == ["-1", "0", "1"]


@pytest.mark.parametrize(("scale", "threshold"), [(lambda p: p, 0.5), (lambda p: np.log(p / (1 - p)), 0)])
def test_scores_are_never_taken_for_classes(cli, clean, scale, threshold):
    nodes, edges, predictions = tables()
    write_tables((nodes, edges, [[row[0], *row[2:]] for row in predictions]))
    assert figures(cli(AUDIT).json) == clean
    write_rows("predictions.csv", [["id", "prediction"], *([row[0], scale(float(row[3]))] for row in predictions[1:])])
    cli(AUDIT).refused("--threshold")
    assert figures(cli(AUDIT, "--threshold", threshold).json) == clean


@pytest.mark.parametrize("bad", ["nan", "inf", ""])
def test_scores_must_be_finite(cli, bad):
    rows = tables()
    rows[2][7][3] = bad
    write_tables(rows)
    cli(AUDIT).refused("row 7")


def test_features_are_filled_encoded_and_scaled_from_training_rows(cli):
    nodes, edges, predictions = tables()
    nodes = with_column(nodes, 4, lambda amount: float(amount) * 1e9)
    nodes[1][4], nodes[6][4], nodes[6][3] = "", 1e15, "only in test"
    write_tables((nodes, edges, predictions))
    audit = cli(f"train {FILES} --method mlp --set epochs=30 --out run --json").json
    assert "filled with the training mean: 1." in " ".join(audit["notes"]) and rate(audit, "accuracy") > 0.7
    region, amount = evenhop.load_model("run")._trained.encoding.columns
    known = [row[4] for row in nodes[2:] if row[2] == "train"]
    assert region["categories"] == ["a", "b"]
    assert (amount["mean"], amount["scale"]) == pytest.approx((np.mean(known), np.std(known)))


def test_roles_are_never_features(cli):
    nodes, edges, predictions = tables()
    merged = [
        [*node, *predicted[1:], "homophily" if node is nodes[0] else 1]
        for node, predicted in zip(nodes, predictions, strict=True)
    ]
    write_tables((merged, edges, predictions))
    assert evenhop.load(".").feature_columns == ("region", "amount")
    assert evenhop.load(".", drop="region").feature_columns == evenhop.load(".", features=["amount"]).feature_columns
    cli("train . --method gcn --features label --out run").refused("label")


def test_what_is_undefined_is_null(cli):
    nodes, edges, predictions = tables()
    write_tables(
        (with_column(with_column(nodes, 1, lambda _: "no"), 3, {"a": "a", "b": ""}.get), edges[:1], predictions)
    )
    audit = cli(AUDIT, "--sensitive", "region", "--out", "out").json
    assert audit["graph"]["isolated"] == 120 and audit["graph"]["homophily"] is None
    assert all(gap is None for axis in audit["axes"].values() for gap in axis["gaps"].values())
    known, missing = audit["axes"]["attribute:region"]["groups"]
    assert rate(known, "recall") is None and missing["name"] == "missing" and not missing["in_gaps"]
    assert "Nothing could be judged" in audit["verdict"]
    assert cli(f"inspect {FILES} --out inspected").status == 0


def test_no_labels_at_all(cli):
    nodes, edges, predictions = tables()
    write_tables(([[row[0], *row[2:]] for row in nodes], edges, predictions))
    audit = cli(AUDIT, "--label-column", "none", "--out", "out").json
    gaps = audit["axes"]["degree"]["gaps"]
    assert rate(audit, "accuracy") is None and gaps["accuracy"] is None and gaps["parity_mean"]["value"] > 0
    assert "class mix cannot be told" in " ".join(audit["notes"])


def test_limits_are_named(cli):
    nodes, edges, predictions = tables()
    write_tables(([[*row, "name" if row is nodes[0] else f"user {row[0]}"] for row in nodes], edges, predictions))
    cli(AUDIT, "--label-column", "name").refused("limit is 100")
    cli(AUDIT, "--sensitive", "name", "--split-column", "none").refused("limit is 50")
    cli(AUDIT, "--hops", 10**6).refused("limit is 1 to 8")
    cli(AUDIT, "--bins", 10**9).refused("limit is 2 to 50")


def test_a_split_file_goes_with_any_graph(cli):
    write_tables()
    write_rows("split.csv", [["id", "split"], *([f"n{i}", "Test" if i < 50 else "TRAIN"] for i in range(120))])
    assert cli(AUDIT, "--split-file", "split.csv").json["audited"] == 50


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_an_archive_never_runs_code(cli):
    np.savez("graph.npz", edges=[[0, 1]], labels=np.array([Payload(), Payload()], dtype=object))
    cli("inspect graph.npz").refused("graph.npz")
    assert not Path("ran").exists()


def test_nothing_is_overwritten_without_force(cli):
    write_tables()
    Path("out").mkdir()
    Path("out/audit.json").write_text("mine")
    cli(AUDIT, "--out", "out").refused("--force")
    cli(f"split {FILES} --gamma 1 --out predictions.csv").refused("--force")
    assert Path("out/audit.json").read_text() == "mine" and len(read_rows("nodes.csv")) == 120
    assert cli(AUDIT, "--out", "out", "--force").json == evenhop.load_audit("out").to_dict()


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "file") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]
