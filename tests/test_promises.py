"""What a release promises: its public names stay, and what it stored still opens.

The files under stored/ were written by the release that introduced their format. Never write them again; add a
folder for a new format.
"""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
from samples import read_rows

import evenhop
from evenhop.cli import app

STORED = Path(__file__).parent / "stored"


def public_surface():
    from evenhop import methods, nn

    surface = {}
    for module in (evenhop, nn, methods):
        for name in module.__all__:
            thing = getattr(module, name)
            takes_arguments = inspect.isfunction(thing) or name in ("ShiftedSplit", "DegFairConv")
            surface[f"{module.__name__}.{name}"] = list(inspect.signature(thing).parameters) if takes_arguments else []
    for command in (name for name in app if not name.startswith("-")):
        arguments = app[command].assemble_argument_collection()
        surface[f"evenhop {command}"] = sorted(
            name for each in arguments for name in each.names if name.startswith("--")
        )
    return surface


def test_no_released_name_argument_or_flag_is_gone():
    surface = public_surface()
    for name, arguments in json.loads((STORED / "surface.json").read_text()).items():
        assert set(arguments) <= set(surface[name]), name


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


def keys(document, path=""):
    if isinstance(document, list):
        return {key for item in document for key in keys(item, path)}
    return (
        {path}.union(*(keys(value, f"{path}.{key}") for key, value in document.items()))
        if isinstance(document, dict)
        else {path}
    )


def test_a_stored_rule_decides_as_it_did_and_the_audit_keeps_its_keys():
    scores = STORED / "models" / "gcn" / "predictions.csv"
    applied = evenhop.repair(STORED / "graph", scores, rule=STORED / "repair" / "rule.json")
    assert applied.predictions["prediction"].tolist() == [
        row["prediction"] for row in read_rows(STORED / "repair" / "predictions.csv")
    ]
    assert applied.rule == json.loads((STORED / "repair" / "rule.json").read_text()) | {"version": evenhop.__version__}

    stored = evenhop.load_audit(STORED / "repair")
    assert stored.accuracy == applied.accuracy and stored.verdict in " ".join(str(stored).split())
    assert keys(stored.to_dict()) <= keys(
        evenhop.repair(STORED / "graph", scores, axis="degree", tolerance=0).to_dict()
    )


def test_a_stored_study_opens_whole():
    from evenhop.experiments.store import RunStore

    study, store = evenhop.load_study(STORED / "study"), RunStore(STORED / "study", "stored", force=False)
    assert len(study.rows) == 32 and "gcn" in str(study)
    assert all(store.load(row["run"]).scores.shape == (210, 2) for row in study.rows)
    assert len(evenhop.list_runs(STORED / "stored.toml").to_dict()["runs"]) == 8
