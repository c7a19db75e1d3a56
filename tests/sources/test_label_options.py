"""Sample weights, a class for the unlabelled, and a file of new labels, in memory and in DuckDB."""

import networkx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")
NODES = 600
RANDOM = np.random.default_rng(0)
TRUTH = (RANDOM.random(NODES) < 0.3).astype(int)
SCORE = (0.3 * TRUTH + 0.7 * RANDOM.random(NODES)).round(3)
IS_FLAGGED = SCORE >= 0.6
DRAWN = np.flatnonzero(~IS_FLAGGED)[::3]
WEIGHTS = IS_FLAGGED.astype(float)
WEIGHTS[DRAWN] = (~IS_FLAGGED).sum() / len(DRAWN)
RECALL = recall_score(TRUTH, IS_FLAGGED, sample_weight=WEIGHTS)
EDGES = pd.DataFrame(RANDOM.integers(NODES, size=(1500, 2)), columns=["source", "target"])
SCORES = pd.DataFrame({"id": range(NODES), "score": SCORE})
WEIGHTED = pd.DataFrame({"id": range(NODES), "label": TRUTH, "w": WEIGHTS, "age": RANDOM.random(NODES)})
WEIGHTED[["label", "w"]] = WEIGHTED[["label", "w"]].where(WEIGHTED.w > 0)
QUEUE = pd.DataFrame({"id": range(NODES), "label": np.where(IS_FLAGGED, TRUTH, np.nan)})
NEW = pd.DataFrame({"id": DRAWN, "sample_weight": WEIGHTS[DRAWN], "label": TRUTH[DRAWN]})


@pytest.fixture(params=["memory", "duckdb"])
def audit(request):
    def run(nodes, predictions=SCORES, **options):
        given = {"nodes": nodes, "edges": EDGES, "predictions": predictions, "engine": request.param}
        deciding = {} if "task" in options else {"threshold": 0.6}
        found = evenhop.audit(**given, **deciding, **options, no_trials=True, population="this-graph").to_dict()
        assert not any("only the memory engine" in each for each in found["warnings"])
        return found

    return run


def recall(found):
    return pytest.approx(found["overall"]["recall"]["value"])


def of_graph(graph, **options):
    return recall(evenhop.audit(graph, SCORES, threshold=0.6, no_trials=True, **options).to_dict())


def test_a_column_of_weights_may_be_in_either_table(audit):
    assert recall(audit(WEIGHTED, sample_weight_column="W")) == RECALL
    assert recall(audit(WEIGHTED[["id", "label"]], SCORES.assign(w=WEIGHTED.w), sample_weight_column="w")) == RECALL


def test_weights_are_no_feature_and_outlast_loading_and_export(tmp_path):
    graph = evenhop.load(nodes=WEIGHTED, edges=EDGES, sample_weight_column="w")
    assert graph.feature_columns == tuple(graph.attributes) == ("age",)
    evenhop.export(graph, out=tmp_path / "graph")
    assert of_graph(graph) == of_graph(graph, sample_weight_column="w") == of_graph(tmp_path / "graph") == RECALL
    assert evenhop.load(graph, sample_weight_column="none").sample_weights is None


def test_a_column_that_no_option_names_is_warned_of_until_one_does():
    nodes = WEIGHTED.rename(columns={"w": "sample_weight"})
    graph = evenhop.load(nodes=nodes, edges=EDGES)
    assert graph.sample_weights is None and graph.feature_columns == ("age",) and "was not used" in graph.warnings[0]
    assert not evenhop.load(nodes=nodes, edges=EDGES, sample_weight_column="none").warnings
    assert not evenhop.load(graph, sample_weight_column="sample_weight").warnings
    assert of_graph(graph, sample_weight_column="sample_weight") == RECALL


def test_weights_come_as_values_or_as_an_attribute():
    network = networkx.Graph()
    network.add_nodes_from(WEIGHTED.set_index("id").to_dict("index").items())
    network.add_edges_from(EDGES.to_numpy().tolist())
    assert of_graph(network, sample_weight_column="w") == RECALL
    assert of_graph(network, sample_weight=WEIGHTS) == RECALL
    assert of_graph(network, sample_weight=WEIGHTED.set_index("id").w.dropna()[::-1]) == RECALL


@pytest.mark.parametrize(("yes", "no", "mark"), [(1, "0", None), ("fraud", "ok", "?")])
def test_the_unlabelled_take_a_class_that_no_label_has(audit, yes, no, mark):
    nodes = QUEUE.assign(label=[yes if each else mark for each in TRUTH])
    found = audit(nodes, unlabelled_as=no, unlabelled=mark, positive=str(yes))
    assert recall(found) == recall_score(TRUTH, IS_FLAGGED)
    assert any(note.endswith(f"{no!r}: {NODES - TRUTH.sum()}.") for note in found["notes"])


def test_nodes_that_only_the_edges_name_stay_unlabelled(audit):
    assert audit(QUEUE[:500], SCORES[:550], unlabelled_as="0", add_unknown_nodes=True)["labelled"] == 500


def test_new_labels_join_the_earlier_ones(audit):
    assert recall(audit(QUEUE, new_labels=NEW)) == RECALL
    joined = QUEUE.set_index("id").combine_first(NEW.set_index("id")).reset_index()
    assert recall(audit(joined, sample_weight_column="sample_weight")) == RECALL
    with pytest.raises(evenhop.InputError, match=r"missing for .* have the weight 1"):
        audit(joined.assign(sample_weight=joined.sample_weight * 1.1), sample_weight_column="sample_weight")


def test_blank_rows_pass_their_weight_on_and_a_new_label_wins(audit):
    nodes, weights = QUEUE.copy(), WEIGHTS.copy()
    nodes.loc[DRAWN[-2:], "label"] = 1 - TRUTH[DRAWN[-2:]]
    weights[DRAWN] *= np.where(np.arange(len(DRAWN)) < 20, 0, len(DRAWN) / (len(DRAWN) - 20))
    found = audit(nodes, new_labels=NEW.assign(label=NEW.label.where(NEW.index >= 20)))
    assert recall(found) == recall_score(TRUTH, IS_FLAGGED, sample_weight=weights)
    assert "no label in 20 of" in found["warnings"][0] and found["warnings"][1].endswith("replaces it: 2.")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sample_weight_column": "wt"}, "has no column 'wt'"),
        ({"nodes": WEIGHTED.assign(w="1 in 3"), "sample_weight_column": "w"}, "'w' of .* has '1 in 3' on data row 1"),
        ({"nodes": WEIGHTED, "sample_weight_column": "w", "sensitive": "w"}, "cannot also be an attribute"),
        ({"unlabelled_as": "O"}, "has 'O', and the classes .* are '0', '1'"),
        ({"unlabelled_as": "0", "task": "number"}, "is for classes"),
        ({"new_labels": NEW.assign(id=NEW.id + 500)}, "not among the nodes"),
        ({"new_labels": pd.concat([NEW, NEW[:2]])}, "2 ids more than once"),
        ({"new_labels": NEW.drop(columns="label")}, "no column 'label'"),
        ({"new_labels": NEW.assign(label=None)}, "is empty. Fill it in"),
        ({"new_labels": NEW.assign(label=NEW.label.map({0: "0", 1: "yes"}))}, "`new_labels` has 'yes'"),
        ({"new_labels": NEW.assign(sample_weight=NEW.sample_weight[3:])}, "no number above 0 in 3 rows"),
        ({"new_labels": NEW, "unlabelled_as": "0"}, "Give only one"),
        ({"new_labels": NEW, "nodes": WEIGHTED, "sample_weight_column": "w"}, "Give only one"),
    ],
)
def test_bad_input_is_named(audit, options, words):
    with pytest.raises(evenhop.InputError, match=words):
        audit(**{"nodes": QUEUE} | options)


def test_the_file_of_new_labels_is_never_written_over(tmp_path):
    NEW.to_csv(path := tmp_path / "new.csv", index=False)
    with pytest.raises(evenhop.InputError, match=r"new\.csv"):
        evenhop.audit(nodes=QUEUE, edges=EDGES, predictions=SCORES, threshold=0.6, new_labels=path, export_nodes=path)
