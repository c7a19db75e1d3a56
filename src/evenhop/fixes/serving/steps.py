"""One node's way through a rule, and what each step added to its logit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhop.fixes.base import Fix
from evenhop.fixes.even_out.fix import EvenOut
from evenhop.fixes.lift.blend import BlendInputs, blend_terms
from evenhop.fixes.lift.by_node import ExpertsByNode
from evenhop.fixes.lift.fix import SHIFTED_SINCE, Lift
from evenhop.fixes.lift.guard import apply_guard
from evenhop.fixes.lift.neighbourhood import bin_chances, gates
from evenhop.fixes.lift.sources import logs_of_models, softened
from evenhop.fixes.lift.surroundings import columns_of
from evenhop.fixes.rescoring import Rescoring, decided_by
from evenhop.fixes.rule import Rule, final_decisions
from evenhop.fixes.serving.known import Known
from evenhop.fixes.stage import Decided, margins, require_scores
from evenhop.graph import TEST, Array, Categories, Graph, Predictions
from evenhop.graph.classes import softmax
from evenhop.graph.decisions import SMALLEST_PROBABILITY, log_odds_of
from evenhop.support.errors import listing
from evenhop.support.spelling import with_keywords


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a `Scorer` says of one node. `dataclasses.asdict` makes it plain data.

    Attributes:
        prediction (str): The name of the class.
        scores (dict[str, float]): By class. They are probabilities, unless the model gives logits and no step of the
            rule gives new scores.
        logit (float): The log of the odds of one class against another, by `scores`.
        logit_of (tuple[str, str]): Those two classes. Of two, the rule's scored class comes first. Of more, the
            prediction comes first, and then the best of the others.
        parts (dict[str, float]): They add up to `logit`. `model` is the model's own logit. Then come `calibrate`, and
            `lift:SOURCE` for each source, for the `bias` and for the `guard`. `even-out` adds 0, and moves `threshold`.
        threshold (float | None): The `logit` from which this node gets the scored class. None with more classes.
        model_prediction (str): The class that the model alone gives it.
        group (str): Its group among the rule's.
        unscored_neighbours (tuple[str, ...]): The ids of the neighbours whose scores the rule would read, and that
            had none. A lift takes the usual mix of classes for them, and an estimate of homophily leaves them out.
        notes (tuple[str, ...]): Every fallback that the decision rests on, in words.
    """

    prediction: str
    scores: dict[str, float]
    logit: float
    logit_of: tuple[str, str]
    parts: dict[str, float]
    threshold: float | None
    model_prediction: str
    group: str
    unscored_neighbours: tuple[str, ...]
    notes: tuple[str, ...]


class Steps:
    """A rule on a known graph. What `repair` settles by a whole batch is settled once, by that graph."""

    lift: Lift | None = None
    queue_note: str | None = None

    def __init__(self, rule: Rule, graph: Graph, given: Predictions, reference: Predictions | None) -> None:
        start, stage = rule.begin(graph, given, reference)
        self.rule, self.positive, self.notes = rule, stage.positive, list[str]()
        self.fixes: list[Fix] = []
        """Those that change anything."""
        decided = start
        for fix in rule.fixes:
            if isinstance(fix, Lift) and fix.blend is None:
                continue
            if isinstance(fix, Lift) and fix.is_shifted_since(decided.predictions, stage):
                self.notes.append(SHIFTED_SINCE)
                continue
            if isinstance(fix, Lift):
                self.lift, before_lift = fix, decided.predictions
            self.fixes.append(fix)
            if given.top_k is not None or not isinstance(fix, Lift):
                decided = fix.apply(decided, stage)

        self.known = known = Known(rule.axes, stage, start.predictions, has_lift=self.lift is not None)
        if (lift := self.lift) is not None:
            learnt = lift.learnt_for(stage)
            chances = np.exp(logs_of_models(lift.calibrations, before_lift, stage)["model"])
            self.experts = ExpertsByNode(learnt, stage, chances, known.neighbours)
            self.experts.columns.update(known.columns | {"turns": self.experts.columns["turns"]})
            known.columns, known.surroundings = self.experts.columns, self.experts.surroundings
            if lift.reads_reference and reference is not None:
                known.columns["reference"] = columns_of(graph, reference=require_scores(reference))["reference"]
            self.notes += lift.lacks_of_graph(stage, _like_new_nodes(stage.graph, given))
        self.notes = [with_keywords(note) for note in self.notes]

        nothing = np.empty(0, np.int32)
        nobody = Graph.from_edges(nothing, nothing, labels=Categories(nothing, rule.classes))
        self._stage = replace(stage, graph=nobody, labels=nothing, group=nothing, reference=None, later_labels=None)
        self._stage_of = [replace(self._stage, group=np.array([code])) for code in range(len(stage.group_names))]
        self._blank = Predictions(Categories(nothing, rule.classes), positive=given.positive)
        self._settle_thresholds(start, decided, final_decisions(decided, given.top_k, stage))

    def _settle_thresholds(self, start: Decided, end: Decided, final: Decided) -> None:
        rule, positive, scores = self.rule, self.positive, require_scores(start.predictions)
        self._queue_cut: float | None = None
        self.has_one_logit, self.thresholds = False, None
        if positive is None:
            return
        self.has_one_logit = rule.scores == "logits" and not np.nan_to_num(scores[:, 1 - positive]).any()
        self._goes_by_own_score = self.has_one_logit or (np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1)
        by_costs = 0.0 if rule.costs is None else float(np.log(rule.costs[1 - positive] / rule.costs[positive]))
        self._model_cut = by_costs
        if (top_k := start.predictions.top_k) is not None:
            self._model_cut = _between(margins(self._logits(scores), positive), start.predictions, positive)
            self._queue_cut = _between(end.decision_score, final.predictions, positive) if self.fixes else None
            self.queue_note = (
                f"One node makes no queue. It is flagged if it scores as high as the last of the top {top_k:,} that "
                "the scorer was made with."
            )
            self.notes.append(self.queue_note)
        elif rule.threshold is not None:
            self._model_cut = rule.threshold if self.has_one_logit else log_odds_of(rule.threshold)

        groups, last, cut = np.arange(len(self._stage.group_names)), self.fixes[-1:], self._queue_cut or 0.0
        self.thresholds = np.full(len(groups), self._model_cut)
        if last and isinstance(fix := last[0], Rescoring):
            self.thresholds[:] = cut + (by_costs if fix.threshold is None else log_odds_of(fix.threshold))
        elif last and isinstance(fix := last[0], EvenOut):
            undecided = self._as_decided(np.full((len(groups), 2), 0.5), 0 * groups)
            lead = fix.apply(undecided, replace(self._stage, group=groups)).decision_score
            self.thresholds = (cut - lead) * fix.calibration.temperature

    def warm_up(self) -> None:
        """Compile now what a decision runs, so that no caller waits for that."""
        row = len(self.known.ids)
        with self.known.supposing([("", False)], row, {}, [(row, 0, 0.0, None, 0.0)]):
            if self.lift is not None:
                self.experts.read(np.empty(0, np.int64), np.empty(0))

    def _logits(self, scores: Array) -> Array:
        return scores if self.rule.scores == "logits" else np.log(np.maximum(scores, SMALLEST_PROBABILITY))

    def _as_decided(self, scores: Array, codes: Array) -> Decided:
        predictions = Predictions(Categories(codes, self.rule.classes), scores, positive=self._blank.positive)
        return Decided(predictions, scores[:, 0])

    def of_scores(self, scores: Array) -> dict[str, Any]:
        """The columns that follow from one node's `scores[class]`."""
        rule, positive, logits = self.rule, self.positive, self._logits(scores)
        if positive is not None and rule.threshold is not None:
            own = scores if self._goes_by_own_score else softmax(scores[None])[0]
            code = positive if own[positive] >= rule.threshold else 1 - positive
        elif positive is not None and rule.top_k is not None:
            code = positive if logits[positive] - logits[1 - positive] >= self._model_cut else 1 - positive
        else:
            code = int((scores if rule.costs is None else logits + np.log(rule.costs)).argmax())
        return {"scores": scores, "predicted": code, "is_described": True}

    def for_neighbours(self, scores: Array) -> dict[str, Any]:
        """The columns that only other nodes' decisions read."""
        return (
            {} if self.lift is None else {"chances": np.exp(softened(scores[None], self.lift.calibrations["model"])[0])}
        )

    def decide(self, row: int, now: float, notes: list[str]) -> Decision:
        known, classes, positive = self.known, self.rule.classes, self.positive
        rows, group = np.array([row]), known.group(row, now) % len(self._stage.group_names)
        stage, by_lift = self._stage_of[group], False
        decided = self._as_decided(known.columns["scores"][rows], known.columns["predicted"][rows])
        logits = self._logits(known.columns["scores"][rows])
        parts = {"model": logits[0]}
        for fix in self.fixes:
            if not isinstance(fix, Rescoring):
                decided, parts[fix.name()] = fix.apply(decided, stage), 0 * logits[0]
                continue
            if isinstance(fix, Lift):
                terms, by_lift = self._lifted(fix, decided.predictions, rows, now)
            else:
                terms = {fix.name(): np.asarray(fix.logits(decided.predictions, stage))[0]}
            after = sum(terms.values(), 0 * logits)
            parts |= terms
            parts[next(iter(terms))] = next(iter(terms.values())) - logits[0]  # The first rescales what was there.
            logits, decided = after, decided_by(after, fix.threshold, decided.predictions, stage)

        code = int(decided.predictions.predicted.codes[0])
        if self._queue_cut is not None and positive is not None:
            code = positive if decided.decision_score[0] >= self._queue_cut else 1 - positive
        own = code if positive is None else positive
        other = max(range(len(classes)), key=lambda each: (each != own, logits[0, each]))
        unscored = tuple(known.ids[each] for each in known.unscored_around(row, now, by_lift=by_lift))
        if unscored:
            notes.append(
                f"Neighbours that had neither a label nor a score, so that a default stood in: {listing(unscored)}."
            )
        return Decision(
            prediction=classes[code],
            scores=dict(zip(classes, require_scores(decided.predictions)[0].tolist(), strict=True)),
            logit=float(logits[0, own] - logits[0, other]),
            logit_of=(classes[own], classes[other]),
            parts={name: float(each[own] - each[other]) for name, each in parts.items()},
            threshold=None if self.thresholds is None else float(self.thresholds[group]),
            model_prediction=classes[known.columns["predicted"][row]],
            group=stage.group_names[group],
            unscored_neighbours=unscored,
            notes=(*notes, *self.notes),
        )

    def _lifted(self, lift: Lift, before: Predictions, rows: Array, now: float) -> tuple[dict[str, Array], bool]:
        """The terms, each [class], that its logits are the sum of; and whether it missed a neighbour's score."""
        assert lift.blend is not None
        scores = {"model": require_scores(before)}
        if lift.reads_reference:
            scores["reference"] = self.known.columns["reference"][rows]
        self._rescore_neighbours(lift, rows[0], now)
        sources, around = self.experts.read(rows, np.array([now]))
        logs = {name: softened(scores[name], each).T for name, each in lift.calibrations.items()}
        of_models = {name: each - each.sum() / len(each) for name, each in sorted(logs.items())}
        usual = self.experts.surroundings.usual
        inputs = BlendInputs(of_models | sources, gates(around.classes, around.place["log degree"], usual))
        terms = dict(zip([*inputs.sources, "bias"], blend_terms(lift.blend, inputs), strict=True))
        if lift.guard is not None:
            chances = bin_chances(around.classes, around.links)
            terms["guard"] = apply_guard(lift.guard, 0 * terms["bias"], chances, before.predicted.codes)
        missed = bool(around.unscored[0]) and lift.reads_neighbours_scores
        return {f"lift:{name}": term[:, 0] for name, term in terms.items()}, missed

    def _rescore_neighbours(self, lift: Lift, row: int, now: float) -> None:
        """After another step, a lift reads that step's scores. They go by groups, which change with the edges."""
        earlier = [fix for fix in self.fixes[: self.fixes.index(lift)] if not fix.keeps_scores]
        if not earlier:
            return
        known, near = self.known, self.known.neighbours.of(row, now)
        near = near[known.columns["predicted"][near] >= 0]
        groups = np.array([known.group(each, known.time_of(each)) for each in near], int)
        decided = self._as_decided(known.columns["scores"][near], known.columns["predicted"][near])
        for fix in earlier:
            decided = fix.apply(decided, replace(self._stage, group=groups))
        known.columns["chances"][near] = np.exp(
            softened(require_scores(decided.predictions), lift.calibrations["model"])
        )


def _like_new_nodes(graph: Graph, given: Predictions) -> Array:
    """The rows of the latest scored nodes, or else of the scored test nodes, or else of all that are scored."""
    rows = np.flatnonzero(given.predicted.codes >= 0)
    if graph.node_times is not None:
        return rows[np.argsort(-graph.node_times[rows])[: len(rows) // 5 + 1]]
    test = rows[:0] if graph.split is None else rows[graph.split[rows] == TEST]
    return test if len(test) else rows


def _between(score: Array, queued: Predictions, positive: int) -> float:
    """A cut half way from the last in a queue to the next score, so that rounding moves nobody across it."""
    last = score[queued.predicted.codes == positive].min()
    return float((last + score[score < last].max(initial=last - 1e-3)) / 2)
