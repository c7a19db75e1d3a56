"""From a graph and a method's name to a trained model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from evenhop.fixes.fitting import fit_even_out
from evenhop.fixes.groups import cautions
from evenhop.graph import TRAIN, VAL, Graph, Predictions
from evenhop.graph.columns import FEWEST_TO_STORE
from evenhop.graph.encoding import Encoding
from evenhop.graph.splits import stratified_split
from evenhop.measures.settings import AuditSettings
from evenhop.methods.base import Method, Task
from evenhop.methods.ensemble import Ensemble
from evenhop.methods.groups import TrainingGroups, default_axis
from evenhop.methods.inputs import Inputs
from evenhop.methods.lifted import keep_lift
from evenhop.methods.loop import choose_device, run_epochs, seeded
from evenhop.methods.memory import require_memory
from evenhop.methods.registry import BUILT_IN, choose_backbone, find_method
from evenhop.methods.settings import Settings, parse_settings
from evenhop.methods.trained import Trained, node_fingerprint
from evenhop.support.errors import InputError, listing
from evenhop.support.options import RunOptions, TrainingOptions


@dataclass(frozen=True)
class Recipe:
    """A method with its backbone and settings, all checked."""

    name: str
    method: type[Method]
    backbone: str | None
    settings: Settings

    @classmethod
    def resolve(
        cls, name: str | type[Method], backbone: str | None, given: Mapping[str, object], benchmark: str | None
    ) -> Recipe:
        """`given` are the user's settings. `benchmark` names the dataset, for which a method may have defaults."""
        method = find_method(name)
        name = name if isinstance(name, str) else f"{name.__module__}:{name.__qualname__}"
        backbone = choose_backbone(name, method, backbone)
        if not isinstance(given, Mapping):
            raise InputError(f"The settings must be a mapping, such as {{'epochs': 200}}, not {given!r}.")
        settings = parse_settings(method.settings_class(), {**method.defaults(benchmark, backbone), **given}, name)
        if settings.batch_size and not method.batchable:
            raise InputError(f"{name} trains on the whole graph only; leave out {TrainingOptions.batch_size}.")
        if issubclass(method, Ensemble):
            method = method.variant(settings)
        return cls(name, method, backbone, settings)


def with_split(graph: Graph, seed: int) -> Graph:
    if graph.split is not None:
        return graph
    return replace(graph, split=stratified_split(graph.labels.codes, seed)).with_note(
        f"No split was given, so a stratified 64/16/20 one was drawn with seed {seed}."
    )


def set_up(
    graph: Graph, recipe: Recipe, group: str | None, seed: int, device: torch.device, data: Inputs | None = None
) -> tuple[Trained, Inputs]:
    """An untrained model and its inputs, which are `data` if an earlier candidate has made them.

    The test labels are erased here, before anything is learnt from the graph.
    """
    graph.require_edges("Training")
    seen = (graph.labels.codes >= 0) & np.isin(graph.split if graph.split is not None else -1, (TRAIN, VAL))
    train = np.flatnonzero(seen & (graph.split == TRAIN))
    if len(np.unique(graph.labels.codes[train])) < 2:
        raise InputError(f"Training needs labelled nodes of two classes or more in the train split of {graph.name}.")
    # Even the list of classes must not depend on test labels.
    classes = tuple(name for name, size in zip(graph.classes, graph.labels[seen].sizes(), strict=True) if size)
    graph = replace(graph, labels=graph.with_labels_of(seen).labels.recoded(classes))

    uses_group = group is not None or recipe.method.needs_group
    chosen = TrainingGroups.choose(graph, group) if uses_group else None
    if chosen and recipe.method.needs_group and len(set(np.unique(chosen.codes(graph))) - {-1}) < 2:
        raise InputError(
            f"{recipe.name} evens out groups, and {chosen.axis} gives only one. Choose another {TrainingOptions.group}."
        )
    encoding = Encoding.learn(graph, train)
    require_memory(graph, recipe.name, recipe.method, recipe.settings, encoding.width, device)
    task = Task(
        features=encoding.width,
        classes=len(classes),
        groups=len(chosen.grouping.names) if chosen else 0,
        nodes=graph.nodes,
        mean_degree=2 * graph.edges / graph.nodes,
        backbone=recipe.backbone,
        group_axis=chosen.axis if chosen else None,
        group_columns=chosen.feature_columns(graph, encoding) if chosen else (),
    )
    network = recipe.method(recipe.settings, task).to(device)
    trained = Trained(
        name=recipe.name,
        network=network,
        classes=classes,
        encoding=encoding,
        group=chosen,
        seed=seed,
        fingerprint=node_fingerprint(graph) if network.tied_to_nodes else None,
        edges=graph.edge_choice,
    )
    if data is not None:
        return trained, data
    data, notes = trained.inputs(graph, device)
    if rare := encoding.left_out(graph):
        notes.append(f"No features, since under {FEWEST_TO_STORE} training nodes share any value: {listing(rare)}.")
    if recipe.settings.select != "last" and not len(data.val):
        notes.append("There are no validation nodes, so the last epoch was kept.")
    return replace(trained, notes=tuple(notes)), data


def fit(
    graph: Graph,
    recipe: Recipe,
    *,
    group: str | None = None,
    seed: int = RunOptions.seed.default,
    device: str = TrainingOptions.device.default,
    audit: AuditSettings | None = None,
) -> tuple[Trained, Predictions]:
    """Train, and predict every node of the graph. `audit` gives the groups of a repair."""
    graph, audit = with_split(graph, seed), audit or AuditSettings()
    trained, data = _best_candidate(graph, recipe, group, seed, choose_device(device))
    unrepaired = predictions = trained.unrepaired(graph, data)
    if isinstance(trained.network, Ensemble):
        trained = trained.with_notes(*trained.network.remarks)
    if trained.wants_a_lift:
        reference = trained.second_opinion(graph, data)
        lifted, predictions, note = keep_lift(
            trained.for_lift(graph), node_fingerprint(graph), unrepaired, reference, audit
        )
        trained = replace(trained, lifted=lifted).with_notes(note)
    trained = _with_rules(trained, graph, unrepaired, predictions, group or default_axis(graph), audit)
    ignores_groups = recipe.name in BUILT_IN and not recipe.method.needs_group
    if group is not None and ignores_groups and recipe.settings.repair in ("none", "lift"):
        trained = trained.with_notes(
            f"{recipe.name} does not use {TrainingOptions.group}. To even out the groups, add "
            f"{TrainingOptions.settings({'repair': 'parity'})}."
        )
    rule = trained.lifted.rule if trained.lifted else trained.rule
    if rule is not None:
        predictions = rule.apply(graph, predictions)
    return trained, replace(predictions, notes=trained.notes)


def _best_candidate(
    graph: Graph, recipe: Recipe, group: str | None, seed: int, device: torch.device
) -> tuple[Trained, Inputs]:
    """Train each of the method's `candidates`, and keep the best on validation nodes. Without those, the first."""
    best, best_score, data = None, -math.inf, None
    for settings in recipe.method.candidates(recipe.settings):
        with seeded(seed, device):
            candidate, data = set_up(graph, replace(recipe, settings=settings), group, seed, device, data)
            epoch = run_epochs(candidate.network, data, f"Training {recipe.name}")
            with torch.no_grad():
                score = candidate.network.validate(data).score if len(data.val) else -math.inf
        if best is None or score > best_score:
            # The notes are about the inputs, which only the first candidate makes.
            notes = candidate.notes if best is None else best.notes
            best, best_score = replace(candidate, selected_epoch=epoch, notes=notes), score
        if not len(data.val):
            break
    assert best is not None and data is not None
    return best, data


def _with_rules(
    trained: Trained, graph: Graph, unrepaired: Predictions, after_lift: Predictions, axis: str, audit: AuditSettings
) -> Trained:
    """With the rule that `repair` asks for. A lift gets a second one, since not every graph has the labels for it."""
    gap = trained.network.settings.repair
    if gap in ("none", "lift"):
        return trained
    lifted, even_out = trained.lifted, partial(fit_even_out, axis=axis, settings=audit, gap=gap, fit_on="held-out")
    try:
        run = even_out(graph, unrepaired)
        if lifted is not None:
            lifted = replace(lifted, rule=even_out(graph, after_lift).rule)
    except InputError as error:
        return trained.with_notes(f"The predictions were not repaired. {error.message}")
    rule = run.rule
    note = f"The predictions were repaired for {gap} by {axis}, with a rule fitted without the test nodes."
    return replace(trained, rule=rule, lifted=lifted).with_notes(note, *run.fits[0].notes, *cautions(rule.axes))
