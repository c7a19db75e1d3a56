"""The nodes that a trial scores. On a large graph they are a sample, though a lift still reads all the edges."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhop.fixes.label_weights import EACH_ONCE, FEWEST_LABELS, LabelWeights, as_evidence
from evenhop.fixes.logistic import sample
from evenhop.fixes.operating_point import cut_keeping_count
from evenhop.fixes.rule import Run, final_decisions
from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories, Graph, Predictions

_USUAL = {TEST: 20_000, VAL: 10_000, TRAIN: 10_000, NO_SPLIT: 10_000}
"""How many labelled nodes of each part are scored, and how many others."""
_MOST_TIMES_USUAL, _ENOUGH_OF_A_KIND = 10, 1000
"""More are, until a rare class and each failed group have this many among the audited ones."""
_MOST_TO_CROSS_FIT, _HELD_OUT = 15_000, 1 / 4


@dataclass(frozen=True, eq=False)
class Sample:
    graph: Graph
    given: Predictions
    """Outside the sample a node has no decision. It keeps its scores, which a lift reads of its neighbours."""
    thinning: Array
    """[node]: how many like it each one in the sample stands for. Labelled nodes are kept at a rate of their own."""
    fitting: LabelWeights = EACH_ONCE
    judging: LabelWeights = EACH_ONCE
    """These two are of all the nodes, before any were left out."""

    @classmethod
    def draw(cls, graph: Graph, given: Predictions, fewest: int, random: np.random.Generator) -> Self:
        """`fewest` is the size of the smallest set of labelled audited nodes that a trial must speak of."""
        is_scored, is_labelled = given.predicted.codes >= 0, graph.labels.codes >= 0
        split = np.full(graph.nodes, TEST) if graph.split is None else graph.split
        wanted = _ENOUGH_OF_A_KIND / max(fewest, 1) * (is_scored & is_labelled & (split == TEST)).sum()
        times = np.clip(wanted / _USUAL[TEST], 1, _MOST_TIMES_USUAL)
        thinning = np.zeros(graph.nodes)
        for part, usual in _USUAL.items():
            if part == TRAIN and np.count_nonzero(thinning[is_labelled & (split == VAL)]) >= FEWEST_LABELS:
                continue  # No fix then reads a training node's decision.
            for kind in (is_labelled, ~is_labelled):
                kept = sample(rows := np.flatnonzero(is_scored & kind & (split == part)), int(usual * times), random)
                thinning[kept] = len(rows) / max(len(kept), 1)
        return cls(graph, _deciding(given, thinning > 0, split), thinning)

    @property
    def has_weights(self) -> bool:
        return self.fitting.of_labels is not None or self.judging.of_labels is not None

    @property
    def weighed(self) -> LabelWeights:
        """For a fix that sees only the sample."""
        if not self.has_weights:
            return self.fitting
        of_labels, of_rows, _ = self.fitting
        return LabelWeights(
            None if of_labels is None else of_labels * self.thinning,
            self.thinning * (1 if of_rows is None else of_rows),
        )

    @property
    def sizes(self) -> Array:
        """[node]: how many nodes its label stands for."""
        if not self.has_weights:
            return np.ones(self.graph.nodes)
        fitting, judging = (1 if each.of_labels is None else each.of_labels for each in (self.fitting, self.judging))
        return np.asarray(np.where(self._is_audited, judging, fitting) * self.thinning)

    def decisions(self, run: Run) -> Categories:
        """With a queue cut to its length among the nodes that the sample stands for."""
        if not self.has_weights or self.given.top_k is None or (positive := run.stage.positive) is None:
            return final_decisions(run.end, self.given.top_k, run.stage).predictions.predicted
        rows, score = self.audited, run.end.decision_score
        cut = cut_keeping_count(score[rows], self.given.predicted.codes[rows] == positive, self.thinning[rows])
        return Categories(np.where(score >= cut, positive, 1 - positive), self.given.classes)

    @property
    def audited(self) -> Array:
        return np.flatnonzero((self.given.predicted.codes >= 0) & self._is_audited)

    @property
    def judges(self) -> Array:
        """The rows of the audited nodes that have a label."""
        return np.flatnonzero(self._has_both & self._is_audited)

    @property
    def fitted_on(self) -> int:
        """How many nodes with a label and a score a fix may learn from."""
        return int((self._has_both & (self.graph.split != TEST)).sum())

    @property
    def effective_labels(self) -> float:
        """What those are worth."""
        return float(as_evidence(self.sizes[self._has_both & (self.graph.split != TEST)]).sum())

    @property
    def _is_audited(self) -> Array:
        return np.full(self.graph.nodes, True) if self.graph.split is None else self.graph.split == TEST

    @property
    def _has_both(self) -> Array:
        return np.asarray((self.given.predicted.codes >= 0) & (self.graph.labels.codes >= 0))

    def for_a_lift(self, random: np.random.Generator) -> Self:
        """Without a split, a fix is fitted once for each of five folds. Where that is slow, one fold has to do."""
        is_labelled = self.graph.labels.codes >= 0
        if self.graph.split is not None or is_labelled.sum() <= _MOST_TO_CROSS_FIT:
            return self
        is_kept = self.given.predicted.codes >= 0
        # Of a sample, more can be held out before a lift misses their labels.
        held_out = min(_HELD_OUT * is_labelled.sum() / self._has_both.sum(), 2 / 3)
        draw, times = random.random(len(is_kept)), self.graph.node_times
        if times is not None:  # The latest are held out.
            draw = 1 - np.sort(times[is_kept]).searchsorted(times) / is_kept.sum()
        is_test = is_kept & (draw < held_out)
        may_validate = is_kept & (random.random(len(is_kept)) < min(is_labelled.sum() / self._has_both.sum() / 2, 1))
        split = np.select([is_test, may_validate], [TEST, VAL], TRAIN).astype(np.int8)
        return replace(self, graph=replace(self.graph, split=split), given=_deciding(self.given, split != TRAIN, split))


def _deciding(given: Predictions, is_kept: Array, split: Array) -> Predictions:
    """With the decisions of these nodes alone. A queue is as long as their share of it."""
    predicted = Categories(np.where(is_kept, given.predicted.codes, -1), given.classes)
    top_k = given.top_k
    if top_k is not None:
        top_k = max(int(((predicted.codes == predicted.code_of(given.positive or "")) & (split == TEST)).sum()), 1)
    return replace(given, predicted=predicted, top_k=top_k, split=None)
