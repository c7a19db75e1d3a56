"""A model on disk: `model.safetensors` and `model.json`. Opening one runs no code from it."""

import hashlib
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.torch
import torch

from evenhop.methods.base import Method, Task
from evenhop.methods.fitting import Recipe
from evenhop.methods.groups import TrainingGroups
from evenhop.methods.lifted import Lifted, StoredLabels
from evenhop.methods.loop import seeded
from evenhop.methods.registry import BUILT_IN, find_method, is_registered
from evenhop.methods.settings import Settings
from evenhop.methods.trained import Trained
from evenhop.stored.model_record import MODEL_FORMAT, LiftedRecord, layout_digest
from evenhop.stored.models import read_model
from evenhop.support.documents import damaged
from evenhop.support.errors import InputError, listing
from evenhop.support.files import atomic, write_json
from evenhop.support.options import TrainingOptions
from evenhop.support.version import __version__


def save_model(trained: Trained, folder: Path) -> None:
    state = {name: value.detach().cpu().contiguous().clone() for name, value in trained.network.state_dict().items()}
    weights = safetensors.torch.save(state)
    with atomic(folder / "model.safetensors") as scratch:
        scratch.write_bytes(weights)
    task, groups = trained.network.task, trained.group.grouping.names if trained.group else None
    document = {
        "kind": "model",
        "format": MODEL_FORMAT,
        "version": __version__,
        "method": trained.name,
        "built_in": trained.name in BUILT_IN,
        "settings": asdict(trained.network.settings),
        "task": asdict(task),
        "classes": trained.classes,
        "group": trained.group and asdict(trained.group),
        "seed": trained.seed,
        "selected_epoch": trained.selected_epoch,
        "fingerprint": trained.fingerprint,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "layout_sha256": layout_digest(trained.classes, trained.encoding, groups, task.group_columns),
        "notes": trained.notes,
        "skipped_fixes": trained.skipped_fixes,
        "rule": trained.rule and trained.rule.to_dict(),
        "encoding": asdict(trained.encoding),
        "lift": trained.lifted and _lift_document(trained.lifted),
        "edges": msgspec.to_builtins(trained.edges),
    }
    write_json(folder / "model.json", document)


def load_model(folder: Path, method: str | type[Method] | None = None, backbone: str | None = None) -> Trained:
    """`method` and `backbone` name the caller's own code, which a model file alone never imports."""
    file, weights_file = folder / "model.json", folder / "model.safetensors"
    record = read_model(file)
    if method is None and not (record.method in BUILT_IN if record.built_in else is_registered(record.method)):
        raise _needs_own_code(file, "method", record.method)
    if backbone is None and ":" in (record.task.backbone or ""):
        raise _needs_own_code(file, "backbone", record.task.backbone)
    task = replace(Task(**msgspec.structs.asdict(record.task)), backbone=backbone or record.task.backbone)
    weights = _read_weights(weights_file, record.weights_sha256)
    try:
        recipe = _recipe(file, method or record.method, task.backbone, record.settings)
        network = _network(file, recipe, task)
        if network.tied_to_nodes and record.fingerprint is None:
            raise damaged(
                f"The model file {file}", f"{recipe.name} has weights for each node, and `fingerprint` is null"
            )
        _fill(network, weights, weights_file, built_in=recipe.name in BUILT_IN)
    except InputError as error:
        if method is None and record.built_in:
            raise InputError(
                f"{error.message} If {record.method!r} was a method of your own, name it with "
                f"{TrainingOptions.method('module:Class')}."
            ) from error
        raise
    trained = Trained(
        name=recipe.name,
        network=network.eval(),
        classes=record.classes,
        encoding=record.encoding.to_encoding(),
        group=TrainingGroups(record.group.attribute, record.group.grouping.to_grouping()) if record.group else None,
        seed=record.seed,
        fingerprint=record.fingerprint,
        selected_epoch=record.selected_epoch,
        rule=record.rule,
        lifted=_lifted(record.lift) if record.lift else None,
        edges=record.edges,
        notes=record.notes,
    )
    if "lift" in trained.skipped_fixes and "lift" not in record.skipped_fixes:
        raise damaged(
            f"The model file {file}", "`settings` ask for a `lift`, which is null, and `skipped_fixes` lacks it"
        )
    return trained


def _lift_document(lifted: Lifted) -> dict[str, Any]:
    return {
        "remedy": lifted.lift.to_dict(),
        "rule": lifted.rule and lifted.rule.to_dict(),
        "fingerprint": lifted.fingerprint,
    } | {name: values.tolist() for name, values in (lifted.stored._asdict() if lifted.stored else {}).items()}


def _lifted(record: LiftedRecord) -> Lifted:
    stored = StoredLabels(np.array(record.labels, np.int32), np.array(record.split, np.int8)) if record.labels else None
    return Lifted(lift=record.remedy, rule=record.rule, fingerprint=record.fingerprint, stored=stored)


def _recipe(file: Path, method: str | type[Method], backbone: str | None, settings: dict[str, Any]) -> Recipe:
    found = find_method(method)
    # A default would silently stand in for a lost setting. But a user's own class may have gained fields since.
    needed = fields(found.settings_class() if method in BUILT_IN else Settings)
    if missing := [field.name for field in needed if field.name not in settings]:
        raise damaged(f"The model file {file}", f"`settings` lacks {listing(missing)}")
    if backbone is None and method in BUILT_IN and found.backbones:
        raise damaged(f"The model file {file}", f"{method} has a backbone, and `task.backbone` is null")
    try:
        return Recipe.resolve(method, backbone, settings, None)
    except InputError as error:
        raise InputError(
            f"The `settings` or `task.backbone` in {file} do not fit its `method`. {error.message}"
        ) from error


def _network(file: Path, recipe: Recipe, task: Task) -> Method:
    try:
        with seeded(0, torch.device("cpu")):
            return recipe.method(recipe.settings, task)
    except (ArithmeticError, LookupError, MemoryError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{recipe.name} cannot be built from the `task` and `settings` in {file}: {error}") from error


def _read_weights(file: Path, sha256: str) -> dict[str, torch.Tensor]:
    try:
        content = file.read_bytes()
        if hashlib.sha256(content).hexdigest() != sha256:
            raise InputError(f"{file} is damaged, or belongs to another model.json: `weights_sha256` is not its own.")
        return safetensors.torch.load(content)
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"Cannot read the weights file {file}: {error}") from error


def _fill(network: Method, weights: dict[str, torch.Tensor], file: Path, *, built_in: bool) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        fault = " ".join(str(error).split())
        raise InputError(f"{file} does not fit the `method`, `settings` and `task` in model.json. {fault}") from error
    parameters = dict(network.named_parameters())
    for name, loaded in network.state_dict().items():
        if loaded.is_floating_point() != weights[name].is_floating_point():
            raise damaged(f"The weights file {file}", f"`{name}` is of type {weights[name].dtype}")
        # A user's own buffer may be infinite on purpose, as a mask is.
        if (built_in or name in parameters) and not loaded.isfinite().all():
            raise damaged(f"The weights file {file}", f"`{name}` holds a number that is not finite")


def _needs_own_code(file: Path, what: str, name: str | None) -> InputError:
    return InputError(
        f"The model in {file} was trained with the {what} {name!r}, which is not part of evenhop. A model file never "
        f"imports code: if you trust that code, name it with --{what} module:Class."
    )
