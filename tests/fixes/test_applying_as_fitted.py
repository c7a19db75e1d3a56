"""A saved rule is applied with the costs and the edges that it was fitted on."""

import numpy as np
import pytest
from misjudged import two_worlds
from samples import learnable, scores_for

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("classes", "costs"), [(2, {1: 20}), (3, {0: 0.5, 2: 6})])
def test_a_rule_remembers_its_costs(classes, costs):
    graph = learnable(900, classes=classes)
    fitted = evenhop.repair(graph, scores_for(graph), axis="degree_quantiles", costs=costs)
    again = evenhop.repair(graph, scores_for(graph), rule=fitted.rule)
    assert (again.before.accuracy, again.accuracy) == (fitted.before.accuracy, fitted.accuracy)
    assert again.before.accuracy < evenhop.audit(graph, scores_for(graph)).accuracy


@pytest.mark.parametrize("fix", ["even-out", "calibrate"])
def test_a_rule_remembers_its_edges(fix):
    given = two_worlds(0.95)
    given["edges"] = given["edges"].assign(kind=np.resize(["pays", "calls", "calls", "pays", "calls"], 14_400), day=1)
    paying = {"edge_type_column": "kind", "edge_type": "pays"}
    options = {"fix": fix, "axis": "degree_quantiles"}
    fitted = evenhop.repair(**given, **paying, **options)
    loaded = evenhop.load(nodes=given["nodes"], edges=given["edges"], **paying)
    assert evenhop.repair(loaded, given["predictions"], **options).rule == fitted.rule
    chosen = given | {"edges": given["edges"].query("kind == 'pays'").drop(columns="kind")}
    for later in (given, given | paying, chosen | {"edge_type_column": "none"}):
        assert (
            evenhop.repair(**later, rule=fitted.rule).to_dict()["repair"]["changes"]
            == fitted.to_dict()["repair"]["changes"]
        )
    recent = evenhop.repair(**given, time_column="day", since=1, **options).rule
    for later, rule, said in (
        (given | paying | {"edge_type": "calls"}, fitted.rule, "'pays'"),
        (chosen, fitted.rule, "none"),
        (given, recent, "since"),
    ):
        with pytest.raises(evenhop.InputError, match=said):
            evenhop.repair(**later, rule=rule)


def test_a_model_remembers_its_edges(tmp_path):
    given = two_worlds(0.95, nodes=300)
    graph = {"nodes": given["nodes"], "edges": given["edges"].assign(kind=np.resize(["pays", "calls"], 1800))}
    model = evenhop.train(**graph, method="gcn", settings={"epochs": 3}, edge_type_column="kind", edge_type="pays")
    model.save(tmp_path)
    assert evenhop.predict(tmp_path, **graph)["score_1"] == pytest.approx(model.predictions["score_1"])
