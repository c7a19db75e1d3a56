"""Classes that only leading zeros tell apart stay apart in stored files."""

import pytest
from known import EDGES, NODES, PREDICTIONS

import evenhop


@pytest.mark.parametrize("decision", [{}, {"threshold": 0.4, "positive": "01"}, {"threshold": 0.4, "positive": "1"}])
def test_a_rule_for_01_and_1_is_read_back(tmp_path, decision):
    nodes = NODES.assign(label=NODES.label.map({"no": "01", "yes": "1"}))
    graph = {"nodes": nodes, "edges": EDGES, "categorical": "label", "min_count": 2}
    scores = PREDICTIONS.set_axis(["id", "score_01", "score_1"], axis=1)
    evenhop.repair(None, scores, axis="region", **graph, **decision).save(tmp_path / "fitted")
    evenhop.repair(None, scores, rule=tmp_path / "fitted/rule.json", **graph).save(tmp_path / "applied")
    fitted, applied = ((tmp_path / name / "predictions.csv").read_text() for name in ("fitted", "applied"))
    assert fitted == applied and ",01," in fitted and ",1," in fitted
    # The rule knows that they are two classes, so it need not be said again.
    again = evenhop.repair(None, scores, rule=tmp_path / "fitted/rule.json", nodes=nodes, edges=EDGES)
    assert again.to_dict()["classes"] == ["01", "1"]


def test_an_export_keeps_01_and_1_apart(tmp_path):
    nodes = NODES.assign(label=NODES.label.map({"no": "01", "yes": "1"}))
    evenhop.export(None, out=tmp_path / "graph", nodes=nodes, edges=EDGES, categorical="label")
    assert evenhop.load(tmp_path / "graph").labels.texts().tolist() == nodes.label.tolist()
