"""A damaged model predicts as before, or is refused."""

import hashlib
import math
import shutil
from functools import cache
from pathlib import Path

import pytest
import safetensors.torch
from damage import STORED, at, changed, damaged_copies, read, refusal, write

import evenhop
from evenhop import InputError


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def stored_graph():
    return evenhop.load(STORED / "graph")


def predicted(folder):
    table = evenhop.predict(folder, stored_graph())
    return table["prediction"].tolist(), table["score_yes"].tolist()


@pytest.mark.parametrize(
    ("method", "saved_again"),
    [("even", True), *((method, False) for method in ("even", "fairgnn", "linkx", "degfair", "graphpatcher"))],
)
def test_a_damaged_model_predicts_as_before_or_is_refused(method, saved_again):
    shutil.copytree(STORED / "models" / method, "model")
    if saved_again:
        evenhop.load_model("model").save("model", force=True)
    right = predicted("model")
    for path, value, spoilt in damaged_copies(read("model/model.json")):
        write("model/model.json", spoilt)
        try:
            model = evenhop.load_model("model")
        except InputError as error:
            assert "model.json" in str(error), (path, value)
        else:
            assert predicted(model) == right, (path, value)


@pytest.mark.parametrize("path", [("classes",), ("encoding", "columns"), ("encoding", "columns", 0, "categories")])
def test_names_that_the_weights_know_by_position_cannot_be_reordered(path):
    evenhop.load_model(STORED / "models" / "gcn").save("model")
    assert predicted("model") == predicted(STORED / "models" / "gcn")
    document = read("model/model.json")
    write("model/model.json", changed(document, path, at(document, path)[::-1]))
    assert "reordered" in refusal(evenhop.load_model, "model")


@pytest.mark.parametrize(
    "spoil",
    [lambda w: None, lambda w: w * math.nan, lambda w: w.double() + 1e300, lambda w: w[1:], lambda w: w.long()],
    ids=["missing", "nan", "too large", "shape", "type"],
)
def test_weights_that_do_not_fit_are_refused_even_with_their_checksum(spoil):
    shutil.copytree(STORED / "models" / "gcn", "model")
    weights = safetensors.torch.load_file("model/model.safetensors")
    name = min(weights)
    if (spoilt := spoil(weights.pop(name))) is not None:
        weights[name] = spoilt
    content = safetensors.torch.save(weights)
    Path("model/model.safetensors").write_bytes(content)
    write("model/model.json", read("model/model.json") | {"weights_sha256": hashlib.sha256(content).hexdigest()})
    message = refusal(evenhop.load_model, "model")
    assert "model.safetensors" in message and name in message


def test_a_scale_that_overflows_is_refused():
    shutil.copytree(STORED / "models" / "gcn", "model")
    write("model/model.json", changed(read("model/model.json"), ("encoding", "columns", 1, "scale"), 1e-320))
    assert "`scale`" in refusal(predicted, "model")
