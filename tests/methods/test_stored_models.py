"""What a release promises: what it stored still opens.

The files under stored/ were written by the release that introduced their format. Never write them again; add a
folder for a new format.
"""

import shutil

import numpy as np
import pytest
import torch
from damage import STORED, read, refusal, write
from samples import read_rows

import evenhop
from evenhop.methods import Method, register, registry

RELEASED = STORED / "0.1.0" / "models"
OWN = sorted(RELEASED.glob("own-*"))
BUILT_IN = sorted({*(STORED / "models").iterdir(), *RELEASED.iterdir()} - set(OWN))


class Logistic(Method):
    """The method that was registered as `link` for the `OWN` samples."""

    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.linear = torch.nn.Linear(task.features, task.classes)

    def forward(self, data):
        return self.linear(data.dense_x)


def assert_predicts_as_stored(model, folder):
    stored, table = read_rows(folder / "predictions.csv"), evenhop.predict(model, STORED / "graph")
    assert table["prediction"][: len(stored)].tolist() == [row["prediction"] for row in stored]
    np.testing.assert_allclose(
        table["score_yes"][: len(stored)], [float(row["score_yes"]) for row in stored], atol=1e-4
    )


@pytest.mark.parametrize("folder", BUILT_IN, ids=lambda folder: folder.name)
def test_a_stored_model_predicts_what_it_did_and_is_saved_again_whole(folder, tmp_path):
    assert_predicts_as_stored(folder, folder)
    evenhop.load_model(folder).save(tmp_path)
    assert_predicts_as_stored(tmp_path, folder)
    old, new = read(folder / "model.json"), read(tmp_path / "model.json")
    assert new["format"] == 3 and new["settings"].items() >= old["settings"].items()
    # A rule has a format of its own.
    assert {key for key in old if new[key] != old[key]} <= {"format", "version", "settings", "rule", "lift"}


@pytest.mark.parametrize(("name", "fix"), [("not-lifted", "lift"), ("not-evened-out", "even-out")])
def test_a_key_and_no_sentence_says_that_a_fix_was_skipped(name, fix, tmp_path):
    evenhop.load_model(RELEASED / name).save(tmp_path)
    document = read(tmp_path / "model.json")
    assert document["skipped_fixes"] == [fix]
    write(tmp_path / "model.json", document | {"notes": []})
    assert_predicts_as_stored(tmp_path, RELEASED / name)
    write(tmp_path / "model.json", document | {"skipped_fixes": []})
    assert "`skipped_fixes`" in refusal(evenhop.load_model, tmp_path)


@pytest.mark.parametrize(("name", "key"), [("gcn-lifted", "lift"), ("even", "rule")])
def test_an_old_model_that_has_lost_a_fix_is_refused(name, key, tmp_path):
    shutil.copytree(STORED / "models" / name, tmp_path, dirs_exist_ok=True)
    write(tmp_path / "model.json", read(tmp_path / "model.json") | {key: None})
    assert f"`{key}`" in refusal(evenhop.load_model, tmp_path)


@pytest.mark.parametrize("folder", OWN, ids=lambda folder: folder.name)
def test_an_own_method_whose_name_is_now_built_in_says_what_it_needs(folder):
    assert "method=YourClass" in refusal(register, "link")
    assert "module:Class" in refusal(evenhop.load_model, folder)
    assert_predicts_as_stored(evenhop.load_model(folder, method=Logistic), folder)


def test_a_method_that_is_built_in_later_does_not_take_an_own_ones_weights(monkeypatch, tmp_path):
    from evenhop.methods.zoo.plain import MLP

    monkeypatch.setattr(registry, "_registered", {})
    register("later")(MLP)
    evenhop.train(STORED / "graph", "later", settings={"epochs": 1}, progress=False).save(tmp_path)
    assert type(evenhop.load_model(tmp_path).network) is MLP
    registry._registered.clear()
    # Its weights have the same names and shapes, so nothing else would notice.
    monkeypatch.setitem(registry.BUILT_IN, "later", "plain:GCN")
    assert "module:Class" in refusal(evenhop.load_model, tmp_path)


def test_a_model_that_stored_its_labels_still_needs_none():
    graph = evenhop.load(STORED / "graph")
    unlabelled = graph.with_labels_of(np.zeros(graph.nodes, bool))
    with_labels, without = (evenhop.predict(STORED / "models" / "even-lifted", each) for each in (graph, unlabelled))
    assert with_labels["score_yes"].tolist() == without["score_yes"].tolist()
