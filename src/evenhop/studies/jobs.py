"""One training run: what identifies it, and doing it, in whichever process."""

from __future__ import annotations

import hashlib
import inspect
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import cloudpickle
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from evenhop.fixes.stage import require_scores
from evenhop.graph import TRAIN, VAL, Array, Categories, Graph, Predictions
from evenhop.graph.classes import probabilities
from evenhop.methods.base import Method
from evenhop.methods.fitting import Recipe, fit
from evenhop.methods.loop import seeded
from evenhop.methods.registry import BUILT_IN, find_method
from evenhop.records.repair_setting import RepairName
from evenhop.sources import DecisionRule, Options, read_graph_and_models
from evenhop.support.errors import InputError, message_of, require_choice
from evenhop.support.importing import import_named
from evenhop.support.spelling import with_flags
from evenhop.support.version import __version__


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """One training run, without its repair. The graph travels apart, since many jobs share it."""

    method: Any
    """A name that any process can resolve, or else the class or function itself."""
    backbone: str | None
    settings: Mapping[str, Any]
    group: str | None
    seed: int
    split: Array
    graph_key: str
    tested: Graph | None = None
    """The graph with the test nodes, where training does not see them. Its scores follow the training graph's."""

    @property
    def rows(self) -> int:
        """The number of rows in its scores."""
        return len(self.split) + (self.tested.nodes if self.tested else 0)

    @property
    def own_code(self) -> list[Any]:
        """The user's classes and functions that it runs."""
        named = [name for name in (self.method, self.backbone) if isinstance(name, str) and ":" in name]
        return [*map(import_named, named), *([] if isinstance(self.method, str) else [self.method])]

    def key(self) -> str:
        """A digest of all that decides the result. It names the run's file, so a change here trains every run again."""
        method = self.method if isinstance(self.method, str) else getattr(self.method, "__qualname__", "")
        parts = [__version__, self.graph_key, method, self.backbone, self.settings, self.group, self.seed]
        if self.tested is not None:
            parts += [graph_key(self.tested), hashlib.sha256(np.asarray(self.tested.split, np.int8).data).hexdigest()]
        text = json.dumps([*parts, *map(_source, self.own_code)], sort_keys=True, default=str)
        return hashlib.sha256(text.encode() + self.split.astype(np.int8).tobytes()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class RunOutcome:
    """Scores for every node, before any repair, or the reason why there are none."""

    scores: Array | None
    """Probabilities, as [node, class]."""
    facts: dict[str, Any]
    """`classes`, `seconds` and perhaps `selected_epoch` and `has_lift`; or else `error`."""


def _source(code: Any) -> str:
    """A digest of the user's code, so that an edited method runs again and two closures never share their results."""
    module = inspect.getmodule(code)
    file = getattr(module, "__file__", None) if module and module.__name__ != "__main__" else None
    digest = hashlib.sha256(Path(file).read_bytes() if file else b"")
    # Unless a worker can import it by name, this holds its code and the values that it refers to.
    digest.update(cloudpickle.dumps(code))
    return digest.hexdigest()


def graph_key(graph: Graph) -> str:
    """A digest of all that a method can read of the graph, but for its split."""
    digest, features = hashlib.sha256(), graph.features
    arrays = [graph.adjacency.indptr, graph.adjacency.indices, graph.labels.codes]
    if features is not None:
        arrays += [features] if isinstance(features, np.ndarray) else [features.indptr, features.indices, features.data]
    columns = list(graph.attributes.values())
    for array in (*arrays, *(column.codes if isinstance(column, Categories) else column for column in columns)):
        digest.update(f"{array.dtype}{array.shape}".encode() + np.ascontiguousarray(array).tobytes())
    names = [graph.classes, list(graph.attributes), graph.feature_columns, graph.sensitive]
    if not graph.validation_as_input:
        names.append(["training labels only"])
    digest.update(json.dumps([*names, [getattr(column, "names", None) for column in columns]]).encode())
    return digest.hexdigest()


def resolve(
    method: Any, backbone: str | None, given: Mapping[str, Any], graph: Graph
) -> tuple[Any, str | None, dict[str, Any]]:
    """A method as a job holds it, its backbone, and all of its settings."""
    target = target_of(method)
    portable = method if isinstance(method, str) and (":" in method or method in BUILT_IN) else target
    if isinstance(target, type):
        recipe = Recipe.resolve(method, backbone, given, graph.benchmark)
        return portable, recipe.backbone, asdict(recipe.settings)
    if not callable(target) or backbone is not None:
        raise InputError(f"{method} must be a method, or a function of (graph, seed), which takes no backbone.")
    require_choice("The setting repair", given.get("repair", "none"), get_args(RepairName))
    try:
        inspect.signature(target).bind("graph", "seed", **_settings_for(target, given))
    except TypeError as error:
        raise InputError(
            f"{getattr(target, '__name__', method)} cannot be called with a graph, a seed and its settings: {error}. "
            "A method's own `set` and `search` say which settings it gets."
        ) from error
    return portable, None, dict(given)


def target_of(method: Any) -> Any:
    """The class or the function."""
    if not isinstance(method, str):
        return method
    return import_named(method) if ":" in method else find_method(method)


def takes_setting(method: Any, name: str) -> bool:
    """A class is given every setting, and refuses those that it lacks. The study makes a function's repair."""
    target = target_of(method)
    if isinstance(target, type) or not callable(target) or name == "repair":
        return True
    parameters = inspect.signature(target).parameters
    return name in list(parameters)[2:] or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def run_job(job: Job, graph: Graph, device: str) -> RunOutcome:
    # One thread everywhere: workers do not crowd each other, and sums add up in the same order.
    torch.set_num_threads(1)
    graph, started = replace(graph, split=job.split), time.process_time()
    try:
        with threadpool_limits(1):
            predictions, facts = _predict(job, graph, device)
    except Exception as error:
        return RunOutcome(None, {"error": f"{type(error).__name__}: {with_flags(message_of(error))}"})
    if predictions.scores is None:
        scores = np.eye(len(predictions.classes))[predictions.predicted.codes]
    else:
        scores = probabilities(predictions.scores)
    facts |= {"classes": predictions.classes, "seconds": time.process_time() - started}
    return RunOutcome(scores.astype(np.float32), facts)


def _predict(job: Job, graph: Graph, device: str) -> tuple[Predictions, dict[str, Any]]:
    target = import_named(job.method) if isinstance(job.method, str) and ":" in job.method else job.method
    if isinstance(target, str) or (isinstance(target, type) and issubclass(target, Method)):
        recipe = Recipe.resolve(target, job.backbone, job.settings, None)
        trained, predictions = fit(graph, recipe, group=job.group, seed=job.seed, device=device)
        if job.tested is not None:
            later = trained.predict(_blinded(job.tested), device)
            codes = np.concatenate([predictions.predicted.codes, later.predicted.codes])
            scores = np.vstack([require_scores(predictions), require_scores(later)])
            predictions = Predictions(Categories(codes, predictions.classes), scores)
        return predictions, {"selected_epoch": trained.selected_epoch, "has_lift": trained.wants_a_lift}
    function: Callable[..., Any] = target
    blinded = _blinded(graph)
    with seeded(job.seed, torch.device(device)):
        outputs = function(blinded, job.seed, **_settings_for(function, job.settings))
    _, (predictions,) = read_graph_and_models(blinded, [outputs], Options(), DecisionRule())
    if (predictions.predicted.codes < 0).any():
        raise InputError("A training function must return a prediction for every node.")
    return predictions, {}


def _blinded(graph: Graph) -> Graph:
    return graph.with_labels_of(np.asarray((graph.split == TRAIN) | (graph.split == VAL)))


def _settings_for(function: Callable[..., Any], settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """The study makes the repair, so a function need not take that setting."""
    if "repair" not in settings or "repair" in inspect.signature(function).parameters:
        return settings
    return {name: value for name, value in settings.items() if name != "repair"}
