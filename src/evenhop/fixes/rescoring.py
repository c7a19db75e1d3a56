"""A fix that gives new scores: which labels it learns from, and how its scores become decisions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from msgspec import structs

from evenhop.fixes.base import Fitted, Fix, Request
from evenhop.fixes.label_weights import FEWEST_LABELS
from evenhop.fixes.operating_point import cut_keeping_count
from evenhop.fixes.stage import Decided, Stage, margins
from evenhop.graph import NO_SPLIT, TRAIN, VAL, Array, Categories, Predictions
from evenhop.graph.classes import log_softmax
from evenhop.graph.decisions import log_odds_of
from evenhop.records.record import Share, require
from evenhop.support.errors import InputError
from evenhop.support.options import RepairOptions
from evenhop.support.progress import track

_FOLDS = 5
_ON_TRAINING_NODES = (
    "Too few validation nodes have a label and a score, so training nodes stood in for them. A model "
    "is too confident on those, so the fix may trust it too much. Mark some nodes that it has not seen as `val`."
)
_CROSS_FITTED = (
    "There is no split, so each node's new score comes from a fit that never saw its label. The saved rule learnt "
    "from all the labels, and may decide some of these nodes otherwise."
)


class Rescoring(Fix, frozen=True, kw_only=True):
    """A subclass writes `learn` and `logits`, from which `fit` and `apply` follow."""

    threshold: Share | None
    """The new score from which a node gets the rule's `scored_class`. Null where the largest score decides."""

    needs_training_nodes: ClassVar[bool] = False
    keeps_rare_class: ClassVar[bool] = False
    """Whether it sees to that itself. If not, a threshold keeps a rare class that the model leans towards."""

    @classmethod
    def learn(cls, before: Predictions, stage: Stage, request: Request, due: Array) -> tuple[Self, Array | None]:
        """The fix without a threshold, learnt on the stage's validation nodes, and its `logits` for the rows `due`."""
        raise NotImplementedError

    def logits(self, before: Predictions, stage: Stage) -> Array | None:
        """[node, class], or None if it changes nothing."""
        raise NotImplementedError

    def apply(self, before: Decided, stage: Stage) -> Decided:
        logits = self.logits(before.predictions, stage)
        return before if logits is None else decided_by(logits, self.threshold, before.predictions, stage)

    def check(self, classes: Sequence[str], groups: Sequence[str]) -> None:
        require(self.threshold is None or len(classes) == 2, "a `threshold` needs two `classes`")

    @classmethod
    def fit(cls, before: Decided, stage: Stage, request: Request) -> Fitted:
        stage.weighed.require_no_doubt(RepairOptions.fix(cls.name()))
        given = stage.so_far(before.predictions)
        fix, logits, notes = cls._learn_on_best_labels(given, stage, request)
        if logits is None:
            return Fitted(fix, before, notes)
        if given.has_queue or (not cls.keeps_rare_class and _undoes_a_lean(logits, given, stage)):
            fix = structs.replace(fix, threshold=_threshold_keeping_count(logits, given, stage))
        return Fitted(fix, decided_by(logits, fix.threshold, given, stage), notes)

    @classmethod
    def _learn_on_best_labels(
        cls, before: Predictions, stage: Stage, request: Request
    ) -> tuple[Self, Array | None, list[str]]:
        """The fix, its logits, and a note unless it learnt on validation nodes.

        Without a split, it is cross-fitted: each node is scored by a fit that never saw its label, while the fix itself
        learns from all. Where nodes have their own times, `fit_rule` sees to that, forward in time.
        """
        is_scored, split = before.predicted.codes >= 0, stage.graph.split
        scored = np.flatnonzero(is_scored)
        # Drawn for every node, labelled or not, so that no label decides a node's part.
        random = np.random.default_rng(request.settings.seed)
        in_half = random.random(len(is_scored)) < 0.5
        may_validate = is_scored & in_half if cls.needs_training_nodes else is_scored
        fold = random.integers(_FOLDS, size=len(is_scored))

        def learn(labels: Array, parts: Array, due: Array, must_change: bool) -> tuple[Self, Array | None]:
            graph = replace(stage.graph.with_labels_of(labels >= 0), split=parts.astype(np.int8))
            seen = replace(stage, graph=graph, labels=labels)
            _require_labels(cls.name(), seen, before)
            return cls.learn(before, seen, replace(request, must_change=must_change), due)

        if split is not None and len(stage.validation_rows(before)) >= FEWEST_LABELS:
            return *learn(stage.labels, split, scored, request.must_change), []
        if split is not None:
            parts = np.where((split == TRAIN) & may_validate, VAL, split)
            return *learn(stage.labels, parts, scored, False), [_ON_TRAINING_NODES]

        parts = np.where(may_validate, VAL, TRAIN)
        if stage.until is not None:
            return *learn(stage.labels, parts, scored, False), []
        # One row tells whether the fix changes anything. The folds then fill in every row.
        fix: Self
        fix, logits = learn(stage.labels, parts, scored[:1], False)
        if logits is not None:
            for part in track(range(_FOLDS), f"Cross-fitting {cls.name()}", _FOLDS):
                hidden = fold == part
                due = np.flatnonzero(is_scored & hidden)
                _, found = learn(np.where(hidden, -1, stage.labels), np.where(hidden, NO_SPLIT, parts), due, True)
                assert found is not None
                logits[due] = found[due]
        return fix, logits, [_CROSS_FITTED]


def _require_labels(fix: str, stage: Stage, before: Predictions) -> None:
    labels = stage.labels[stage.validation_rows(before)]
    if len(labels) < FEWEST_LABELS:
        raise InputError(
            f"{RepairOptions.fix(fix)} learns from nodes that have a label and a score and are not test nodes, and "
            f"there are too few. Score at least {FEWEST_LABELS} labelled nodes that the model was not trained on, and "
            "mark them `val` in the split column."
        )
    if len(np.unique(labels)) < 2:
        raise InputError(
            f"{RepairOptions.fix(fix)} needs labels of two classes or more, and all {len(labels):,} nodes that it can "
            f"learn from are {before.classes[labels[0]]!r}. Label more nodes, and mark them `val` in the split column."
        )


def _undoes_a_lean(logits: Array, before: Predictions, stage: Stage) -> bool:
    rare, rows = stage.rare_class, stage.new_rows(before)
    counts = stage.counts(rows)
    is_rarer = counts @ (logits[rows].argmax(axis=1) == rare) < counts @ (before.predicted.codes[rows] == rare)
    return stage.costs is None and bool(is_rarer)


def decided_by(logits: Array, threshold: float | None, before: Predictions, stage: Stage) -> Decided:
    """The scores and decisions that a fix's new `logits[node, class]` give, for the nodes that had a prediction."""
    is_scored, positive = before.predicted.codes >= 0, stage.positive
    logs = log_softmax(np.where(is_scored[:, None], logits, 0))
    if threshold is None or positive is None:
        values = logs if stage.costs is None else logs + np.log(stage.costs)
        codes, score = values.argmax(axis=1), margins(values, positive)
    else:
        score = margins(logs, positive) - log_odds_of(threshold)
        codes = np.where(score >= 0, positive, 1 - positive)
    predictions = replace(
        before,
        predicted=Categories(np.where(is_scored, codes, -1).astype(np.int32), before.classes),
        scores=np.where(is_scored[:, None], np.exp(logs), np.nan),
        threshold=threshold,
        top_k=None,
        positive=before.positive if threshold is None else before.classes[positive or 0],
    )
    return Decided(predictions, np.where(is_scored, score, np.nan))


def _threshold_keeping_count(logits: Array, before: Predictions, stage: Stage) -> float:
    """The threshold on the new score that flags about as many nodes as before."""
    from scipy.special import expit

    rows = stage.new_rows(before)
    was_flagged = before.predicted.codes[rows] == stage.positive
    return float(expit(cut_keeping_count(margins(logits[rows], stage.positive), was_flagged, stage.counts(rows))))
