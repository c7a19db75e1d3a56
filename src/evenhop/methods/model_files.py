"""A model on disk: `model.safetensors` and `model.json`. Opening one runs no code from it."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch

from evenhop.graph.groups import Grouping
from evenhop.methods.base import Method, Task
from evenhop.methods.encoding import Encoding
from evenhop.methods.fitting import Recipe
from evenhop.methods.groups import Group
from evenhop.methods.loop import seeded
from evenhop.methods.registry import is_known
from evenhop.methods.trained import Trained
from evenhop.rules.rule import Rule
from evenhop.support.errors import InputError
from evenhop.support.files import atomic, read_versioned_json, write_json
from evenhop.support.version import __version__

MODEL_FORMAT = 1


def save_model(trained: Trained, folder: Path) -> None:
    state = {name: value.detach().cpu().contiguous().clone() for name, value in trained.network.state_dict().items()}
    weights = safetensors.torch.save(state)
    with atomic(folder / "model.safetensors") as scratch:
        scratch.write_bytes(weights)
    document = {
        "kind": "model",
        "format": MODEL_FORMAT,
        "version": __version__,
        "method": trained.name,
        "settings": asdict(trained.network.settings),
        "task": asdict(trained.network.task),
        "classes": trained.classes,
        "group": trained.group and asdict(trained.group),
        "seed": trained.seed,
        "selected_epoch": trained.selected_epoch,
        "fingerprint": trained.fingerprint,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "notes": trained.notes,
        "rule": trained.rule and trained.rule.to_dict(),
        "encoding": asdict(trained.encoding),
    }
    write_json(folder / "model.json", document)


def load_model(folder: Path, method: str | type[Method] | None = None, backbone: str | None = None) -> Trained:
    """`method` and `backbone` name the caller's own code, which a model file alone never imports."""
    document = read_versioned_json(folder / "model.json", "model", MODEL_FORMAT)
    try:
        if method is None and not is_known(document["method"]):
            raise _needs_own_code("method", document["method"])
        if backbone is None and ":" in (document["task"]["backbone"] or ""):
            raise _needs_own_code("backbone", document["task"]["backbone"])
        task = Task(**{**document["task"], "backbone": backbone or document["task"]["backbone"]})
        recipe = Recipe.resolve(method or document["method"], task.backbone, document["settings"], None)
        weights = (folder / "model.safetensors").read_bytes()
        if hashlib.sha256(weights).hexdigest() != document["weights_sha256"]:
            raise InputError(f"model.safetensors in {folder} is damaged, or belongs to another model.json.")
        with seeded(0, torch.device("cpu")):
            network = recipe.method(recipe.settings, task)
        network.load_state_dict(safetensors.torch.load(weights))
        group = document["group"]
        return Trained(
            name=recipe.name,
            network=network.eval(),
            classes=tuple(document["classes"]),
            encoding=Encoding(**document["encoding"]),
            group=group and Group(group["attribute"], Grouping.from_json(group["grouping"])),
            seed=document["seed"],
            fingerprint=document["fingerprint"],
            selected_epoch=document["selected_epoch"],
            rule=document["rule"] and Rule.from_dict(document["rule"]),
            notes=tuple(document["notes"]),
        )
    except (KeyError, TypeError, OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"The model in {folder} is incomplete or does not fit its method: {error!r}") from error


def _needs_own_code(what: str, name: str) -> InputError:
    return InputError(
        f"This model was trained with the {what} {name!r}, which is not part of evenhop. A model file never "
        f"imports code: if you trust that code, name it with --{what} module:Class."
    )
