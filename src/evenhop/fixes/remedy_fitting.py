"""Fitting the fixes in turn: on which labels each learns, and at which operating point it decides."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from msgspec import structs

from evenhop.fixes.calibrating import calibrated_logits, fit_calibrate
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.fitting import RepairSettings, RuleFitter, choose_axes
from evenhop.fixes.groups import group_names
from evenhop.fixes.lift.experts import LiftCache
from evenhop.fixes.lift.fitting import fit_lift
from evenhop.fixes.operating_point import cost_of_each_class, require_decisions_by_score
from evenhop.fixes.remedy import Remedy, Step
from evenhop.fixes.rule import require_scores
from evenhop.fixes.stage import Decided, Stage, decided_by, scored_class, threshold_keeping_count, usable_labels
from evenhop.graph import NO_SPLIT, TRAIN, VAL, Array, Graph, Predictions
from evenhop.graph.predictions import split_of
from evenhop.measures.settings import AuditSettings
from evenhop.records.lift import LiftRecord
from evenhop.records.remedy import CalibrateRecord, Fix
from evenhop.support.errors import InputError, require_choice
from evenhop.support.progress import track

FittedOn = Literal["validation", "training", "cross-fitting"]
Scoring = CalibrateRecord | LiftRecord
"""A step that gives new scores, where `even-out` gives only decisions."""
_Fit = Callable[[Stage, Array, bool], tuple[Scoring, Array | None]]
"""From a stage, the rows to score and whether it must change them, to the step and their logits."""

FEWEST_LABELS, _FOLDS = 20, 5


@dataclass(frozen=True, eq=False)
class Run:
    """A remedy with its decisions on some nodes, before any queue is cut to its length."""

    remedy: Remedy
    stage: Stage
    start: Decided
    """As the model decides."""
    end: Decided
    """After the last step."""
    is_fitted_here: bool = False
    fitter: RuleFitter | None = None
    """Of `even-out`, if it was fitted here."""
    fitted_on: FittedOn | None = None
    """Which labels `calibrate` and `lift` learnt from, if they were fitted here."""


def require_fixes(fixes: tuple[str, ...]) -> None:
    for fix in fixes:
        require_choice("--fix", fix, get_args(Fix))
        if fixes.count(fix) > 1:
            raise InputError(f"--fix names {fix} twice. Give each fix once.")


def apply_remedy(remedy: Remedy, graph: Graph, given: Predictions, reference: Predictions | None) -> Run:
    start, stage = remedy.begin(graph, given, reference)
    return Run(remedy, stage, start, remedy.take_steps(start, stage))


def fit_remedy(
    graph: Graph,
    given: Predictions,
    reference: Predictions | None,
    fixes: tuple[str, ...],
    wanted: RepairSettings,
    settings: AuditSettings,
    cache: LiftCache | None = None,
    must_change: bool = False,
) -> Run:
    """Fit the `fixes` in turn, each on the decisions of the one before.

    Lifts of several models on one graph may share a `learning`. With `must_change`, a lift need show no gain.
    """
    graph = replace(graph, split=split_of(graph, given))
    remedy = _without_steps(graph, given, wanted, settings)
    graph = graph.with_sensitive(*remedy.attributes)
    start, stage = remedy.begin(graph, given, reference)
    # From here on no test label exists.
    stage = replace(stage, graph=graph.with_labels_of(stage.labels >= 0))

    steps: list[Step] = []
    decided, fitter, fitted_on = start, None, None
    for fix in fixes:
        if fix == "even-out":
            fitter = RuleFitter(stage.graph, decided.predictions, wanted, settings, stage.group)
            rule = fitter.rule_if_it_helps()
            steps.append(rule)
            decided = rule.decide(fitter.before, stage.group, stage.positive)
        else:
            fit = _fit_of(fix, decided.predictions, remedy, settings, cache)
            step, logits, fitted_on = _fit_scoring(fix, fit, decided.predictions, stage, settings.seed, must_change)
            if logits is not None:
                step = structs.replace(step, threshold=_threshold(step, logits, decided.predictions, stage))
                decided = decided_by(logits, step.threshold, decided.predictions, stage)
            steps.append(step)

    rows = fitter.rows if fitter else _reference_rows(start.predictions, stage)
    sizes = np.bincount(stage.group[rows], minlength=len(group_names(remedy.axes)))
    remedy = replace(remedy, steps=tuple(steps), group_nodes=sizes.tolist())
    return Run(
        remedy, replace(stage, graph=graph), start, decided, is_fitted_here=True, fitter=fitter, fitted_on=fitted_on
    )


def _without_steps(graph: Graph, given: Predictions, wanted: RepairSettings, settings: AuditSettings) -> Remedy:
    scores, costs = require_scores(given), cost_of_each_class(given, wanted.costs)
    if costs is None:
        require_decisions_by_score(given)
    positive = scored_class(given, usable_labels(graph, given.classes))
    return Remedy(
        classes=given.classes,
        scores=Calibration.unfitted(scores[given.predicted.codes >= 0]).scores,
        positive=given.positive,
        threshold=given.threshold,
        top_k=given.top_k,
        costs=None if costs is None else costs.tolist(),
        scored_class=None if positive is None else given.classes[positive],
        axes=choose_axes(graph, given, wanted, settings),
        group_nodes=None,
        steps=(),
        edges=graph.edge_choice,
    )


def _fit_of(fix: str, before: Predictions, remedy: Remedy, settings: AuditSettings, cache: LiftCache | None) -> _Fit:
    def calibrate(stage: Stage, _due: Array, _must_change: bool) -> tuple[Scoring, Array]:
        step = fit_calibrate(before, stage, group_names(remedy.axes), settings.seed)
        return step, calibrated_logits(step, require_scores(before), stage.group)

    def lift(stage: Stage, due: Array, must_change: bool) -> tuple[Scoring, Array | None]:
        return fit_lift(before, stage, settings, due, must_change=must_change, cache=cache or LiftCache())

    return lift if fix == "lift" else calibrate


def _fit_scoring(
    fix: str, fit: _Fit, before: Predictions, stage: Stage, seed: int, must_change: bool
) -> tuple[Scoring, Array | None, FittedOn]:
    """The step, its logits as [node, class] unless it changes nothing, and which labels it learnt from.

    Without a split, it is cross-fitted: each node is scored by a fit that never saw its label, while the step itself
    learns from all.
    """
    is_scored, split = before.predicted.codes >= 0, stage.graph.split
    scored = np.flatnonzero(is_scored)
    # Drawn for every node, labelled or not, so that no label decides a node's part.
    random = np.random.default_rng(seed)
    may_validate = is_scored & (random.random(len(is_scored)) < 0.5)
    fold = random.integers(_FOLDS, size=len(is_scored))
    if fix == "calibrate":
        may_validate = is_scored  # It needs no training nodes.

    def stage_with(labels: Array, parts: Array) -> Stage:
        graph = replace(stage.graph.with_labels_of(labels >= 0), split=parts.astype(np.int8))
        return _require_labels(fix, replace(stage, graph=graph, labels=labels), before)

    if split is not None and len(stage.validation_rows(before)) >= FEWEST_LABELS:
        step, logits = fit(stage_with(stage.labels, split), scored, must_change)
        return step, logits, "validation"
    if split is not None:
        parts = np.where((split == TRAIN) & may_validate, VAL, split)
        step, logits = fit(stage_with(stage.labels, parts), scored, False)
        return step, logits, "training"

    parts = np.where(may_validate, VAL, TRAIN)
    # One row tells whether the step changes anything. The folds then fill in every row.
    step, logits = fit(stage_with(stage.labels, parts), scored[:1], False)
    if logits is not None:
        for part in track(range(_FOLDS), f"Cross-fitting {fix}", _FOLDS):
            hidden = fold == part
            due = np.flatnonzero(is_scored & hidden)
            without_fold = stage_with(np.where(hidden, -1, stage.labels), np.where(hidden, NO_SPLIT, parts))
            _, found = fit(without_fold, due, True)
            assert found is not None
            logits[due] = found[due]
    return step, logits, "cross-fitting"


def _require_labels(fix: str, stage: Stage, before: Predictions) -> Stage:
    labels = stage.labels[stage.validation_rows(before)]
    if len(labels) < FEWEST_LABELS:
        raise InputError(
            f"--fix {fix} learns from nodes that have a label and a score and are not test nodes, and there are too "
            f"few. Score at least {FEWEST_LABELS} labelled nodes that the model was not trained on, and mark them "
            "`val` in the split column."
        )
    if len(np.unique(labels)) < 2:
        raise InputError(
            f"--fix {fix} needs labels of two classes or more, and all {len(labels):,} nodes that it can learn from "
            f"are {before.classes[labels[0]]!r}. Label more nodes, and mark them `val` in the split column."
        )
    return stage


def _threshold(step: Scoring, logits: Array, before: Predictions, stage: Stage) -> float | None:
    """The threshold on the step's new score, or None where the largest score decides.

    A queue keeps its length. So does a rare class that a model leans towards, which calibrating would undo.
    """
    rare, rows = stage.rare_class, stage.new_rows(before)
    undoes_a_lean = (
        isinstance(step, CalibrateRecord)
        and stage.costs is None
        and (logits[rows].argmax(axis=1) == rare).sum() < (before.predicted.codes[rows] == rare).sum()
    )
    return threshold_keeping_count(logits, before, stage) if before.has_queue or undoes_a_lean else None


def _reference_rows(before: Predictions, stage: Stage) -> Array:
    """The nodes whose groups' sizes are saved, for later nodes to be checked against for drift."""
    validation = stage.validation_rows(before)
    if len(validation) >= FEWEST_LABELS:
        return validation
    is_scored = before.predicted.codes >= 0
    return np.flatnonzero(is_scored if stage.graph.split is None else is_scored & (stage.labels >= 0))
