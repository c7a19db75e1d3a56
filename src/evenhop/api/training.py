"""Training a method, and predicting with the model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from evenhop.api.audit_results import Audit
from evenhop.api.audit_steps import audit_document
from evenhop.api.keywords import GraphLike, GroupKeywords, ReadingKeywords
from evenhop.api.options import reading_and_auditing, require_training_extra
from evenhop.api.prediction_table import PredictionTable
from evenhop.audits.audit import audit
from evenhop.datasets.catalog import look_up
from evenhop.graph import TEST
from evenhop.graph.classes import choose_positive
from evenhop.graph.predictions import against_the_rest
from evenhop.report.wording.audit import audit_in_words
from evenhop.sources import Options, read_graph
from evenhop.sources.edge_choice import with_edges_as_fitted
from evenhop.sources.input_files import inputs_of
from evenhop.support import defaults
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike
from evenhop.support.outputs.folders import OutputFolder, claim_folder
from evenhop.support.outputs.inputs import NO_INPUTS
from evenhop.support.progress import say, showing

if TYPE_CHECKING:
    from evenhop.methods import Method
    from evenhop.methods.trained import Trained


class Model:
    """A trained method: what `train` and `load_model` return. A notebook shows its audit."""

    def __init__(self, trained: Trained, results: tuple[PredictionTable, Audit] | None = None) -> None:
        self._trained, self._results = trained, results

    @property
    def network(self) -> Method:
        """The `torch.nn.Module` that was trained."""
        return self._trained.network

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting of the method, with the defaults filled in."""
        return asdict(self.network.settings)

    @property
    def predictions(self) -> PredictionTable:
        """For every node of the graph that it was trained on. A loaded model has none, and raises `InputError`."""
        return self._of_training()[0]

    @property
    def audit(self) -> Audit:
        """Of the test nodes. A loaded model has none, and raises `InputError`."""
        return self._of_training()[1]

    def _of_training(self) -> tuple[PredictionTable, Audit]:
        if self._results is None:
            raise InputError("This model was loaded. Use evenhop.predict(model, graph), or evenhop.load_audit(folder).")
        return self._results

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write model.json and model.safetensors, and after `train` the predictions, the audit and its page too.

        Args:
            folder: Where to write them.
            force: Write there even if the folder holds files.

        Raises:
            InputError: The folder holds files, or another run is writing it.
        """
        with claim_folder(folder, force) as output:
            self._publish(output)

    def _publish(self, output: OutputFolder) -> None:
        with output.publishing(NO_INPUTS if self._results is None else self.audit._inputs) as folder:
            self._write_folder(folder)

    def _write_folder(self, folder: Path) -> None:
        from evenhop.methods.model_files import save_model

        save_model(self._trained, folder)
        if self._results is not None:
            self.predictions.save(folder / "predictions.csv")
            self.audit._write_folder(folder)

    def __repr__(self) -> str:
        return f"Model({self._trained.name!r}, classes={self._trained.classes})"

    def _repr_html_(self) -> str | None:
        return None if self._results is None else self.audit._repr_html_()


def train(
    graph: GraphLike = None,
    method: str | type[Method] = defaults.METHOD,
    *,
    backbone: str | None = None,
    group: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = defaults.SEED,
    device: str = defaults.DEVICE,
    positive: str | int | None = None,
    progress: bool = True,
    **options: Unpack[GroupKeywords],
) -> Model:
    """Train a method, and audit it on the test nodes. It needs the `[train]` extra.

    The method never sees a test label. Without a split, a stratified 64/16/20 one is drawn from `seed`.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        method: A built-in or registered name, "module:Class", or a subclass of `evenhop.methods.Method`.
        backbone: "gcn", "gat", "sage" or "module:Class", where the method takes one.
        group: What a fair method evens out: "degree" or an attribute. By default the first sensitive one, or degree.
        settings: The method's own, such as {"epochs": 200}.
        seed: The same seed gives the same model.
        device: "cpu", "cuda" or "cuda:N".
        positive: The class that matters in the audit.
        progress: Show progress on standard error.
        **options: How to read the input, as in `load`, and how to group the nodes, as in `audit`.

    Returns:
        The model, with its `predictions` and its `audit`.

    Raises:
        InputError: The graph, the method or a setting cannot be used, or the job would not fit in memory.
        TrainingError: Training could not finish.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> model = evenhop.train(graph, "gcn", settings={"epochs": 20}, progress=False)
        >>> model.predictions.columns
        ('id', 'split', 'prediction', 'score_Mr. Hi', 'score_Officer')
    """
    require_training_extra()
    from evenhop.methods.fitting import Recipe, fit, with_split

    reading, auditing = reading_and_auditing(options)
    Recipe.resolve(method, backbone, settings or {}, None)
    with showing(progress):
        attributes = [] if group in (None, "degree") else [str(group).removeprefix("attribute:")]
        loaded = with_split(read_graph(look_up(graph), reading, audited_by=attributes), seed)
        if not np.any(loaded.split == TEST):
            raise InputError(f"The split of {loaded.name} has no test nodes to audit. Mark some as `test`.")
        loaded = loaded.with_sensitive(*attributes)
        named = None if positive is None else choose_positive(loaded.classes, str(positive))
        recipe = Recipe.resolve(method, backbone, settings or {}, loaded.benchmark)
        trained, predictions = fit(loaded, recipe, group=group, seed=seed, device=device, audit=auditing)
        judged = replace(predictions, positive=named)
        if named is not None and len(loaded.classes) > 2:
            judged = against_the_rest(predictions, named)
        figures = audit(loaded, judged, auditing)
    chosen = ", ".join(f"{name}={value}" for name, value in asdict(trained.network.settings).items())
    inputs = {
        "method": recipe.name,
        "backbone": recipe.backbone,
        "training seed": seed,
        "selected epoch": trained.selected_epoch,
        "method settings": chosen,
    }
    files = inputs_of(graph, options)
    audited = Audit(audit_document(audit_in_words(figures, loaded, judged), inputs))._made_from(files)
    return Model(trained, (PredictionTable(loaded.ids, predictions, inputs=files), audited))


def load_model(folder: PathLike, *, method: str | type[Method] | None = None, backbone: str | None = None) -> Model:
    """Open a saved model. It needs the `[train]` extra.

    A model's files never import code. If it was trained with a method or a layer of your own, name that again here.

    Args:
        folder: What `Model.save` or `evenhop train` wrote.
        method: Your own method's class, or "module:Class".
        backbone: Your own layer, as "module:Class".

    Returns:
        The model, for `predict`. Its `predictions` and `audit` stay in the folder's files.

    Raises:
        InputError: A file is missing or damaged, or the model needs code that was not named.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> evenhop.train(graph, "gcn", settings={"epochs": 20}, progress=False).save("club-model")
        >>> evenhop.load_model("club-model").settings["epochs"]
        20
    """
    require_training_extra()
    from evenhop.methods import model_files

    return Model(model_files.load_model(Path(folder), method, backbone))


def predict(
    model: Model | PathLike,
    graph: GraphLike = None,
    *,
    device: str = defaults.DEVICE,
    **options: Unpack[ReadingKeywords],
) -> PredictionTable:
    """Predict every node of a graph with a trained model. It needs the `[train]` extra.

    Args:
        model: A `Model`, or the folder of a saved one.
        graph: Anything that `load` takes. It needs the features that the model was trained on. A model with a lift,
            as `even` has, also reads the training and validation labels there, and is less accurate without them.
        device: "cpu", "cuda" or "cuda:N".
        **options: How to read the graph. `load` describes each one.

    Returns:
        A class and scores for each node.

    Raises:
        InputError: The graph lacks a feature, or the method is tied to the nodes that it was trained on.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> model = evenhop.train(graph, "gcn", settings={"epochs": 20}, progress=False)
        >>> len(evenhop.predict(model, graph))
        34
    """
    trained = (model if isinstance(model, Model) else load_model(model))._trained
    with showing():
        loaded = read_graph(
            look_up(graph), with_edges_as_fitted(Options.of(options), trained.edges, graph), needs_labels=False
        )
    predictions = trained.predict(loaded, device)
    for note in predictions.notes:
        say(note)
    return PredictionTable(loaded.ids, predictions, inputs=inputs_of(graph, options))
