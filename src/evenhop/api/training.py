"""Training a method, and predicting with the model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhop.api.auditing import Audit
from evenhop.api.graphs import load
from evenhop.api.options import reading_and_auditing, require_training_extra
from evenhop.api.prediction_table import PredictionTable
from evenhop.datasets.sources import open_graph
from evenhop.fairness.audit import audit
from evenhop.graph import TEST
from evenhop.graph.classes import choose_positive
from evenhop.io.options import IF_PRESENT
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike, check_output_folder
from evenhop.support.progress import say, showing

if TYPE_CHECKING:
    from evenhop.methods import Method
    from evenhop.methods.trained import Trained


class Model:
    """A trained method. After `train` it has `predictions` for every node and the `audit` of the test nodes."""

    def __init__(self, trained: Trained, results: tuple[PredictionTable, Audit] | None = None) -> None:
        self._trained, self._results = trained, results

    @property
    def network(self) -> Method:
        """The `torch.nn.Module`."""
        return self._trained.network

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self.network.settings)

    @property
    def predictions(self) -> PredictionTable:
        return self._of_training()[0]

    @property
    def audit(self) -> Audit:
        return self._of_training()[1]

    def _of_training(self) -> tuple[PredictionTable, Audit]:
        if self._results is None:
            raise InputError("This model was loaded. Use evenhop.predict(model, graph), or evenhop.load_audit(folder).")
        return self._results

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write model.json and model.safetensors, and after `train` the predictions, audit and report too."""
        from evenhop.methods.model_files import save_model

        out = check_output_folder(folder, force)
        save_model(self._trained, out)
        if self._results is not None:
            self.predictions.save(out / "predictions.csv")
            self.audit._write_folder(out)

    def __repr__(self) -> str:
        return f"Model({self._trained.name!r}, classes={self._trained.classes})"

    def _repr_html_(self) -> str | None:
        return None if self._results is None else self.audit._repr_html_()


def train(
    graph: Any = None,
    method: str | type[Method] = "even",
    *,
    backbone: str | None = None,
    group: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "cpu",
    positive: str | int | None = None,
    progress: bool = True,
    **options: Any,
) -> Model:
    """Train a method without its seeing a test label, and audit it on the test nodes.

    Args:
        graph: anything that `load` takes. Without a split, a stratified 64/16/20 one is drawn from `seed`.
        method: a built-in or registered name, "module:Class", or a subclass of `evenhop.methods.Method`.
        backbone: "gcn", "gat", "sage" or "module:Class", where the method takes one.
        group: what a fair method evens out: "degree" or an attribute. By default the first sensitive one, or degree.
        settings: the method's own, such as {"epochs": 200}.
        options: those of `audit`.
    """
    require_training_extra()
    from evenhop.methods.fitting import Recipe, fit, with_split

    reading, auditing = reading_and_auditing(options)
    Recipe.resolve(method, backbone, settings or {}, None)
    with showing(progress):
        loaded = with_split(open_graph(graph, reading), seed)
        if not np.any(loaded.split == TEST):
            raise InputError(f"The split of {loaded.name} has no test nodes to audit. Mark some as `test`.")
        if group not in (None, "degree"):
            loaded = loaded.with_sensitive(str(group).removeprefix("attribute:"))
        named = None if positive is None else choose_positive(loaded.classes, str(positive))
        recipe = Recipe.resolve(method, backbone, settings or {}, loaded.benchmark)
        trained, predictions = fit(loaded, recipe, group=group, seed=seed, device=device, audit=auditing)
        document = audit(loaded, replace(predictions, positive=named), auditing)
    chosen = ", ".join(f"{name}={value}" for name, value in asdict(trained.network.settings).items())
    document["inputs"] = {
        "method": recipe.name,
        "backbone": recipe.backbone,
        "training seed": seed,
        "selected epoch": trained.selected_epoch,
        "method settings": chosen,
    }
    return Model(trained, (PredictionTable(loaded.ids, predictions), Audit(document)))


def load_model(folder: PathLike, *, method: str | type[Method] | None = None, backbone: str | None = None) -> Model:
    """Open a saved model. A file never imports code: if it was trained with your own, name that again here."""
    require_training_extra()
    from evenhop.methods import model_files

    return Model(model_files.load_model(Path(folder), method, backbone))


def predict(model: Model | PathLike, graph: Any = None, *, device: str = "cpu", **options: Any) -> PredictionTable:
    """Predict every node of a graph, which needs no labels, with a `Model` or a model's folder."""
    trained = (model if isinstance(model, Model) else load_model(model))._trained
    loaded = load(graph, **({"unlabelled": "none", "label_column": IF_PRESENT} | options))
    predictions = trained.predict(loaded, device)
    for note in predictions.notes:
        say(note)
    return PredictionTable(loaded.ids, predictions)
