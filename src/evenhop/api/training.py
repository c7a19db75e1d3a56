"""Training a method, and predicting with the model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from evenhop.api.audit_results import Audit
from evenhop.api.audit_steps import audit_answers
from evenhop.api.keywords import GraphLike
from evenhop.api.options import require_training_extra
from evenhop.api.prediction_table import PredictionTable
from evenhop.api.provenance import as_recorded, provenance_of
from evenhop.api.public import announce, claim_out, function_of
from evenhop.datasets.catalog import look_up
from evenhop.graph import TEST, Graph, Predictions
from evenhop.graph.classes import choose_positive
from evenhop.graph.predictions import against_the_rest
from evenhop.measures.settings import AuditSettings
from evenhop.records.document import Document
from evenhop.reduce import hold
from evenhop.sources import Options, read_graph
from evenhop.sources.edge_choice import with_edges_as_fitted
from evenhop.sources.input_files import inputs_of
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike
from evenhop.support.options import (
    DecisionOptions,
    PredictOptions,
    RunOptions,
    TrainingOptions,
    VerdictOptions,
    commands,
)
from evenhop.support.outputs.folders import OutputFolder, claim_folder
from evenhop.support.outputs.inputs import NO_INPUTS, InputFiles
from evenhop.support.outputs.tables import claim_table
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

    @property
    def _document(self) -> Document:
        return self.audit._document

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


@function_of(commands.TRAIN)
def train(
    graph: GraphLike = None, method: str | type[Method] = TrainingOptions.method.default, **options: Any
) -> Model:
    """Train a method, and audit it on the test nodes. It needs the `[train]` extra.

    The method never sees a test label. Without a split, a stratified 64/16/20 one is drawn from `seed`.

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
    with claim_out(options) as publish:
        return publish(_train(graph, method, options))


def _train(graph: GraphLike, method: str | type[Method], options: Mapping[str, Any]) -> Model:
    from evenhop.methods.fitting import Recipe, fit, with_split

    own, run, reading = TrainingOptions.of(options), RunOptions.of(options), Options.of(options)
    # The seed is that of training. An audit of the saved predictions must give the same figures without it.
    auditing = replace(AuditSettings.of(options), seed=RunOptions.seed.default)
    judging = VerdictOptions.of(options)
    backbone, group, seed, positive = own.backbone, own.group, run.seed, DecisionOptions.of(options).positive
    settings = dict(own.settings or {}) | ({} if own.batch_size is None else {"batch_size": own.batch_size})
    Recipe.resolve(method, backbone, settings, None)
    with showing(run.progress):
        attributes = [] if group in (None, "degree") else [str(group).removeprefix("attribute:")]
        loaded = with_split(read_graph(look_up(graph), reading, audited_by=attributes), seed)
        provenance = provenance_of(commands.TRAIN, options, reading, graph=graph)
        if not np.any(loaded.split == TEST):
            raise InputError(f"The split of {loaded.name} has no test nodes to audit. Mark some as `test`.")
        loaded = loaded.with_sensitive(*attributes)
        named = None if positive is None else choose_positive(loaded.classes, positive)
        recipe = Recipe.resolve(method, backbone, settings, loaded.benchmark)
        trained, predictions = fit(loaded, recipe, group=group, seed=seed, device=own.device, audit=auditing)
        judged = replace(predictions, positive=named)
        if named is not None and len(loaded.classes) > 2:
            judged = against_the_rest(predictions, named)
    how = {"method": recipe.name, "backbone": recipe.backbone, "seed": seed, "selected_epoch": trained.selected_epoch}
    chosen = provenance.settings | as_recorded(how | {"settings": asdict(trained.network.settings)})
    provenance = structs.replace(provenance, model_name=provenance.model_name or recipe.name, settings=chosen)
    files = inputs_of(graph, options)
    with showing(run.progress):
        audited = audit_answers(hold(loaded, auditing), judged, judging=judging, provenance=provenance)
    return Model(trained, (_table(loaded, predictions, files), audited._made_from(files)))


def _table(graph: Graph, predictions: Predictions, inputs: InputFiles) -> PredictionTable:
    model = hold(graph, AuditSettings()).model(predictions)
    return PredictionTable(model, model.own_split, inputs)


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


@function_of(commands.PREDICT)
def predict(model: Model | PathLike, graph: GraphLike = None, **options: Any) -> PredictionTable:
    """Predict every node of a graph with a trained model. It needs the `[train]` extra.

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
    own, run, inputs = PredictOptions.of(options), RunOptions.of(options), inputs_of(graph, options)
    with nullcontext() if run.out is None else claim_table(Path(run.out), run.force, inputs) as output:
        if not isinstance(model, Model):
            model = load_model(model, method=own.method, backbone=own.backbone)
        reading = with_edges_as_fitted(Options.of(options), model._trained.edges, graph)
        with showing():
            loaded = read_graph(look_up(graph), reading, needs_labels=False)
        predictions = model._trained.predict(loaded, TrainingOptions.of(options).device)
        for note in predictions.notes:
            say(note)
        table = _table(loaded, predictions, inputs)
        if output is not None:
            with output.publishing() as folder:
                table.save(folder / output.table.name)
            announce("Predictions", output.table, len(table), run.json)
    return table
