"""Every name, argument, keyword, member and flag that was released, as stored/surface.json lists them, still works."""

import inspect
import json
import pkgutil
from operator import attrgetter
from pathlib import Path

import pytest
import torch

import evenhop
from evenhop.cli import app
from evenhop.cli.several import with_flags_repeated
from evenhop.methods.fitting import Recipe, set_up

STORED = Path(__file__).parents[1] / "stored"
SURFACE = json.loads((STORED / "surface.json").read_text())
GRAPH, MODEL = STORED / "graph", STORED / "models" / "gcn"
SCORES = MODEL / "predictions.csv"

VERBS = {
    "audit": lambda **options: evenhop.audit(GRAPH, SCORES, **options),
    "compare": lambda **options: evenhop.compare(GRAPH, SCORES, SCORES, **options),
    "export": lambda **options: evenhop.export(GRAPH, out="out", **options),
    "inspect": lambda **options: evenhop.inspect(GRAPH, **options),
    "load": lambda **options: evenhop.load(GRAPH, **options),
    "predict": lambda **options: evenhop.predict(MODEL, GRAPH, **options),
    "repair": lambda **options: evenhop.repair(GRAPH, SCORES, rule=STORED / "repair" / "rule.json", **options),
    "rewire": lambda **options: evenhop.rewire(GRAPH, beta=(3, 3), **options),
    "split": lambda **options: evenhop.split(GRAPH, gamma=1, **options),
    "stress": lambda **options: evenhop.stress(GRAPH, "constant", out="out", gammas=[0], betas=[], seeds=1, **options),
    "to_pyg": lambda **options: evenhop.to_pyg(GRAPH, **options),
    "train": lambda **options: evenhop.train(GRAPH, "constant", **options),
}


def as_json(value):
    return json.loads(json.dumps(value, default=str))


def test_every_name_is_exported():
    for path in SURFACE["names"]:
        module, _, name = path.rpartition(".")
        assert name in pkgutil.resolve_name(module).__all__
        assert hasattr(pkgutil.resolve_name(module), name), path
    assert issubclass(evenhop.InputError, ValueError)


@pytest.mark.parametrize("path", SURFACE["signatures"])
def test_arguments_keep_their_order_names_and_defaults(path):
    released, signature = SURFACE["signatures"][path], inspect.signature(pkgutil.resolve_name(path))
    parameters = {name: each for name, each in signature.parameters.items() if name != "self"}
    positional = [name for name, each in parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
    assert positional[: len(released["positional"])] == released["positional"]
    assert {name: as_json(parameters[name].default) for name in released["defaults"]} == released["defaults"]
    # This raises if an argument that was required has gone, or if a new one is required.
    signature.replace(parameters=parameters.values()).bind(**dict.fromkeys(released["required"]))


@pytest.mark.parametrize("verb", SURFACE["verbs_with_options"])
def test_a_verb_takes_its_options_and_refuses_others(verb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(evenhop.InputError, match="no option 'frobnicate'"):
        VERBS[verb](frobnicate=1)
    options = {}
    for kind in SURFACE["verbs_with_options"][verb]:
        options |= SURFACE["options"][kind]
    VERBS[verb](**options)


def test_the_options_of_an_audit_keep_their_defaults():
    released, settings = SURFACE["options"]["auditing"], VERBS["audit"]().to_dict()["settings"]
    assert {name: settings[name] for name in released} == released


@pytest.fixture(scope="module")
def instances():
    graph, model = evenhop.load(GRAPH), VERBS["train"]()
    _, inputs = set_up(graph, Recipe.resolve("gcn", None, {}, None), None, 0, torch.device("cpu"))
    return {
        "Audit": VERBS["audit"](),
        "Comparison": VERBS["compare"](),
        "Repair": VERBS["repair"](),
        "Split": VERBS["split"](),
        "Rewiring": VERBS["rewire"](),
        "Study": evenhop.load_study(STORED / "study"),
        "Model": model,
        "PredictionTable": model.predictions,
        "Graph": graph,
        "Method": model.network,
        "Task": model.network.task,
        "Inputs": inputs,
        "Settings": evenhop.methods.Settings(),
    }


@pytest.mark.parametrize("kind", SURFACE["attributes"])
def test_a_result_keeps_its_attributes(kind, instances):
    home = evenhop if kind in evenhop.__all__ else evenhop.methods
    assert isinstance(instances[kind], getattr(home, kind))
    for name in SURFACE["attributes"][kind]:
        assert not inspect.ismethod(attrgetter(name)(instances[kind])), name


def test_predictions_and_labels_are_read_by_name(instances):
    graph, table = instances["Graph"], instances["PredictionTable"]
    assert table["id"].tolist() == graph.ids.tolist()
    assert set(graph.classes) <= set(graph.labels.texts())


@pytest.mark.parametrize("command", SURFACE["commands"])
def test_a_command_parses_its_flags(command):
    released = SURFACE["commands"][command]
    least = " ".join([command, *released["positional"], *released["required"]])
    _, without_flag, _ = app.parse_args(least, exit_on_error=False)
    # Each positional argument was given its own name as its value.
    assert [str(without_flag.arguments[name]) for name in released["positional"]] == released["positional"]
    for flag in released["optional"]:
        _, with_flag, _ = app.parse_args(with_flags_repeated(f"{least} {flag}".split()), exit_on_error=False)
        assert with_flag.args == without_flag.args, f"a value of {flag} was taken for a positional argument"


@pytest.mark.parametrize("command", SURFACE["commands"])
def test_flags_keep_their_defaults(command):
    defaults = {each.name: each.field_info.default for each in app[command].assemble_argument_collection()}
    for flag, released in SURFACE["commands"][command]["defaults"].items():
        # None leaves the default to the verb.
        assert as_json(defaults[flag]) in (released, None), flag
