"""What a release promises: what it stored still opens.

The files under stored/ were written by the release that introduced their format. Never write them again; add a
folder for a new format.
"""

from pathlib import Path

import numpy as np
import pytest
from samples import read_rows

import evenhop

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("model", sorted(folder.name for folder in (STORED / "models").iterdir()))
def test_a_stored_model_predicts_what_it_did(model):
    stored, table = (
        read_rows(STORED / "models" / model / "predictions.csv"),
        evenhop.predict(STORED / "models" / model, STORED / "graph"),
    )
    assert table["prediction"][: len(stored)].tolist() == [row["prediction"] for row in stored]
    np.testing.assert_allclose(
        table["score_yes"][: len(stored)], [float(row["score_yes"]) for row in stored], atol=1e-4
    )


def test_a_model_that_stored_its_labels_still_needs_none():
    graph = evenhop.load(STORED / "graph")
    unlabelled = graph.with_labels_of(np.zeros(graph.nodes, bool))
    with_labels, without = (evenhop.predict(STORED / "models" / "even-lifted", each) for each in (graph, unlabelled))
    assert with_labels["score_yes"].tolist() == without["score_yes"].tolist()


def test_a_stored_study_opens_whole():
    from evenhop.studies.store import RunStore

    study, store = evenhop.load_study(STORED / "study"), RunStore(STORED / "study", "stored", force=False)
    assert len(study.rows) == 32 and "gcn" in str(study)
    assert all(store.load(row["run"]).scores.shape == (210, 2) for row in study.rows)
    assert len(evenhop.list_runs(STORED / "stored.toml").to_dict()["runs"]) == 8


def test_a_users_method_and_folder_keep_names_that_were_built_in_later(cli, monkeypatch):
    from evenhop.methods import registry
    from evenhop.methods.zoo.plain import MLP
    from evenhop.studies.jobs import resolve

    monkeypatch.setattr(registry, "_registered", {})
    registry.register("link")(MLP)
    evenhop.export(STORED / "graph", out="actor")
    assert (graph := evenhop.load("actor")).nodes == 210
    assert resolve("link", None, {}, graph)[0] is MLP
