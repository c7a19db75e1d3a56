"""An explanation is of the decision that `repair` made, with the rates of its audit."""

import json

import numpy as np
import pandas as pd
import pytest
from serving import TIMED, growing

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NODES, EDGES = growing(3, 1200)
GIVEN = {"nodes": NODES, "edges": EDGES, "threshold": 0.4, "sensitive": "region", **TIMED}


def test_a_changed_decision_is_explained_as_the_repair_made_it(cli):
    repaired = evenhop.repair(**GIVEN, fix=["lift", "even-out"], axis="region", out="repaired")
    table = pd.DataFrame(repaired.predictions.to_dict()).assign(model=NODES.score, region=NODES.region)
    node = table[(table.prediction == "1") & (table.model < 0.4)].iloc[-1]
    NODES.to_csv("nodes.csv", index=False), EDGES.to_csv("edges.csv", index=False)
    command = (
        "explain --nodes nodes.csv --edges edges.csv --time-column time --as-of at --label-time-column known "
        f"--rule repaired/rule.json --id {node.id}"
    )
    found = json.loads(cli(f"{command} --json").out)
    assert (found["prediction"], found["model_prediction"], found["rule_group"]) == ("1", "0", f"region {node.region}")
    assert found["parts"]["model"] == pytest.approx(np.log(node.model / (1 - node.model)))
    assert sum(found["parts"].values()) == pytest.approx(np.log(node.score_1 / node.score_0), abs=1e-4)
    alike = table[table.region == node.region]
    assert ((np.log(alike.score_1 / alike.score_0) >= found["threshold"]) == (alike.prediction == "1")).all()
    audited = {group["name"]: group for group in repaired.to_dict()["axes"]["attribute:region"]["groups"]}
    assert found["groups"]["attribute:region"] == audited[node.region]
    assert found["predicted_rates"]["1"] == pytest.approx((table.prediction[table.split == "test"] == "1").mean())
    assert set(found["groups"]) == {"degree_quantiles", "tenure", "attribute:region"}
    assert "the model alone says '0'" in " ".join(cli(command).out.split())


def test_without_a_rule_it_is_the_models_own():
    found = evenhop.explain(**GIVEN, id="u9").to_dict()
    assert found["parts"] == {"model": pytest.approx(np.log(NODES.score[9] / (1 - NODES.score[9])))}
    assert found["threshold"] == pytest.approx(np.log(0.4 / 0.6)) and found["rule_group"] is None
    with pytest.raises(evenhop.InputError, match="no node with that id"):
        evenhop.explain(**GIVEN, id="nobody")


@pytest.mark.parametrize("classes", [2, 3])
def test_no_threshold_is_claimed_where_none_decided(classes):
    scores = np.random.default_rng(0).dirichlet(np.ones(classes), len(NODES))
    table = pd.DataFrame({"id": NODES.id} | {f"score_{code}": scores[:, code] for code in range(classes)})
    table["prediction"] = scores.argmin(axis=1) if classes == 2 else scores.argmax(axis=1)
    found = evenhop.explain(None, table, nodes=NODES[["id", "label"]], edges=EDGES, id="u9")
    assert found.to_dict()["threshold"] is None and "No single threshold" in str(found)
