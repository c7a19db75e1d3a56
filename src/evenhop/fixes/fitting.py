"""Fitting `even-out`: on which nodes, to what tolerance, and whether it helps on nodes that it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from evenhop.fixes.calibration import Calibration, class_odds
from evenhop.fixes.groups import RuleAxis, group_codes, group_names
from evenhop.fixes.operating_point import (
    as_the_model_decides,
    class_weights,
    cost_of_each_class,
    require_decisions_by_score,
)
from evenhop.fixes.queue_length import with_count_kept
from evenhop.fixes.rule import Rule, argmax_keeping_ties, require_scores
from evenhop.fixes.solver import FEW_CLASSES, Adjustments, RepairProblem
from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Graph, Predictions
from evenhop.graph.classes import choose_positive
from evenhop.graph.predictions import nodes_to_audit, split_of
from evenhop.measures.cells import count_tensor
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.margins import Margins
from evenhop.measures.settings import AuditSettings
from evenhop.records.repair import CrossValidation, FrontierPoint
from evenhop.records.rule import Gap, measured_gap
from evenhop.support import defaults
from evenhop.support.errors import InputError, listing, require_choice, require_range

_MOST_SOLVED_NODES = 200_000
_FOLDS = 5
_FRONTIER_STEPS = (1.0, 0.8, 0.6, 0.4, 0.25, 0.1, 0.0)


@dataclass(frozen=True, kw_only=True)
class RepairSettings:
    """What the user asked a repair for. None leaves the choice to the data."""

    axes: tuple[str, ...]
    gap: str = defaults.REPAIR_GAP
    tolerance: float | None = None
    fit_on: str | None = None
    costs: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if not self.axes:
            raise InputError("Say what to repair with --axis: degree, degree_quantiles, homophily or a column.")
        require_choice("--gap", self.gap, get_args(Gap))
        if self.tolerance is not None:
            require_range("--tolerance", self.tolerance, 0, 1)
        if self.fit_on is not None:
            require_choice("--fit-on", self.fit_on, ("held-out", "decided"))
        if self.costs is not None and not isinstance(self.costs, Mapping):
            raise InputError(f"`costs` is {self.costs!r}; it must map classes to numbers, such as {{'fraud': 20}}.")


def choose_axes(
    graph: Graph, predictions: Predictions, repair: RepairSettings, audit: AuditSettings
) -> tuple[RuleAxis, ...]:
    """The rule's axes with their groups. Cut points come from test nodes only where the rule is fitted on those."""
    split, scored = split_of(graph, predictions), predictions.predicted.codes >= 0
    rows = np.flatnonzero(split != TEST) if split is not None else np.flatnonzero(scored)
    if _fit_on(repair, scored, split) == "decided":
        rows = nodes_to_audit(scored, split)[0]
    names = tuple(dict.fromkeys(repair.axes))
    return tuple(RuleAxis.choose(name, graph, rows, audit, alone=len(names) == 1) for name in names)


def _fit_on(repair: RepairSettings, scored: Array, split: Array | None) -> str:
    has_validation = split is not None and (scored & (split == VAL)).any()
    return repair.fit_on or ("held-out" if has_validation else "decided")


class RuleFitter:
    """Sets up the linear program of `even-out` for one model. `rule` solves it.

    Attributes:
        before: the predictions as the model decides, at the user's operating point.
        probabilities: [node, class], calibrated, and NaN for a node without a score.
        weights: [class], under which `probabilities` give the decisions of `before`.
        is_evened: [class], whether the class's rates are evened out.
        fit_on, rows: "held-out" or "decided", and the nodes that this comes to.
        group: [node], each node's group.
        sizes, constrained: [group], how many of `rows` each group has, and whether that is enough to even it out.
        tolerance: [class], the spread that the groups' rates may keep.
    """

    def __init__(
        self,
        graph: Graph,
        predictions: Predictions,
        repair: RepairSettings,
        audit: AuditSettings,
        group: Array | None = None,
    ) -> None:
        """`group` is each node's group, where an earlier fix has settled that."""
        scores, scored = require_scores(predictions), predictions.predicted.codes >= 0
        split = split_of(graph, predictions)
        # From here on no test label exists.
        held = np.zeros(graph.nodes, bool) if split is None else (split == TRAIN) | (split == VAL)
        graph = replace(graph.with_labels_of(held), split=split)
        self.repair, self.audit = repair, audit
        self.notes: list[str] = []
        self.labels = graph.labels.recoded(predictions.classes).codes

        validation = np.flatnonzero(scored & (self.labels >= 0) & (split == VAL))
        self._validation = validation
        everything = np.flatnonzero(scored)
        self.calibration = Calibration.fit(
            scores[everything], scores[validation], self.labels[validation], with_bias=predictions.has_queue
        )
        if not len(validation):
            self.notes.append("No validation node has a label and a score, so the scores are used uncalibrated.")
        costs = cost_of_each_class(predictions, repair.costs)
        if costs is None:
            require_decisions_by_score(predictions)
        self.weights = class_weights(predictions, self.calibration, costs)
        self.probabilities = np.full(scores.shape, np.nan)
        self.probabilities[everything] = self.calibration(scores[everything])
        self.before = as_the_model_decides(predictions, costs, None).predictions
        self.is_evened = self._classes_to_even_out()

        self.fit_on, self.rows = self._rows_to_fit(scored, split)
        self.axes = choose_axes(graph, predictions, repair, audit)
        self.group = group_codes(self.axes, graph, self.before) if group is None else group
        self.groups = len(group_names(self.axes))
        self.sizes = np.bincount(self.group[self.rows], minlength=self.groups)
        self.constrained = self.sizes >= audit.min_count
        self.constrained[-1] = False  # The last group is "all others".
        if self.constrained.sum() < 2:
            names = dict.fromkeys(repair.axes)
            raise InputError(
                f"Fewer than two groups of {', '.join(names)} have {audit.min_count} of the {len(self.rows):,} nodes "
                "that the rule is fitted on. Choose another --axis, or lower --min-count."
            )
        to_decide = scored & (split == TEST)
        self._to_decide = np.flatnonzero(to_decide) if to_decide.any() else self.rows
        self.moved_to_keep_count = self.fits_noise = False
        self.problem = self._problem(self.rows)
        self.tolerance = self._tolerances(self._sampling_error() if repair.tolerance is None else repair.tolerance)

    def _classes_to_even_out(self) -> Array:
        """The false-positive rate is what the negative class's recall lacks, so only that recall is evened out."""
        classes = self.before.classes
        if self.repair.gap != "false-positive":
            return np.ones(len(classes), bool)
        positive = choose_positive(classes, self.before.positive)
        if positive is None or len(classes) != 2:
            raise InputError(
                f"--gap false-positive needs two classes, with --positive naming one. They are {listing(classes)}."
            )
        return np.array([name != positive for name in classes])

    def _tolerances(self, tolerance: Array | float) -> Array:
        return np.where(self.is_evened, tolerance, 1.0)

    def _rows_to_fit(self, scored: Array, split: Array | None) -> tuple[str, Array]:
        if _fit_on(self.repair, scored, split) == "decided":
            return "decided", np.flatnonzero(scored if split is None else scored & (split == TEST))
        if split is not None and (unseen := scored & ((split == VAL) | (split == NO_SPLIT))).any():
            return "held-out", np.flatnonzero(unseen)
        if split is None or not (scored & (split == TRAIN)).any():
            raise InputError("--fit-on held-out needs scored nodes outside the test split. Mark some as `val`.")
        self.notes.append("The rule was fitted on training nodes, whose scores are more confident than new nodes'.")
        return "held-out", np.flatnonzero(scored & (split == TRAIN))

    def _problem(self, rows: Array) -> RepairProblem:
        """The linear program on these nodes, or on a sample of each group that is large."""
        random = np.random.default_rng(self.audit.seed)
        most = _MOST_SOLVED_NODES // self.constrained.sum()
        group = self.group[rows]
        members = [rows[group == code] for code in range(self.groups)]
        samples = [each if len(each) <= most else random.choice(each, most, replace=False) for each in members]
        sizes = np.array([len(each) for each in members])
        before, is_parity = self.before, self.repair.gap == "parity"
        return RepairProblem(
            probabilities=[self.probabilities[sample] for sample in samples],
            shares=sizes / len(rows),
            constrained=self.constrained & (sizes > 0),
            weights=self.weights,
            gap="parity" if is_parity else "opportunity",
            kept_class=before.predicted.code_of(before.positive or "") if before.has_queue else None,
            odds=None if is_parity else self._odds(rows),
        )

    def _odds(self, rows: Array) -> tuple[Array, Array]:
        """The `class_odds` of all nodes, [class], and the further ones of each group, [group, class].

        They come from the validation nodes, less any that cross-validation is holding out.
        """
        known = self._validation if self.fit_on == "decided" else rows[np.isin(rows, self._validation)]
        known = known[:: len(known) // _MOST_SOLVED_NODES + 1]
        overall = class_odds(self.probabilities[known], self.labels[known])
        members = [known[(self.group[known] == code) & self.constrained[code]] for code in range(self.groups)]
        by_group = [class_odds(self.probabilities[each] * overall, self.labels[each]) for each in members]
        return overall, np.array(by_group)

    def _sampling_error(self) -> Array:
        """[class]: the mean spread that equal true rates would show on this many nodes."""
        rates = self.problem.rates(self.problem.unchanged)
        totals = self.sizes[self.constrained, None].astype(float)
        if self.repair.gap != "parity":
            totals = totals * [self.problem.probabilities[g].mean(axis=0) for g in self.problem.constrained]
        totals = np.broadcast_to(np.maximum(totals, 1), rates.shape)
        pooled = np.average(rates, axis=0, weights=totals)
        noise = np.random.default_rng(0).standard_normal((500, *rates.shape)) * np.sqrt(pooled * (1 - pooled) / totals)
        return np.asarray(np.ptp(noise, axis=1).mean(axis=0))

    def _spread(self, adjustments: Adjustments) -> Array:
        """[class]: the largest rate of a constrained group minus the smallest, as the linear program sees them."""
        return np.asarray(np.ptp(self.problem.rates(adjustments), axis=0))

    def decide(self, adjustments: Adjustments, rows: Array) -> Array:
        values = adjustments.values(self.probabilities[rows] * self.weights, self.group[rows])
        return argmax_keeping_ties(values, self.before.predicted.codes[rows])

    def gap_of(self, rows: Array, decided: Array, labels: Array) -> float | None:
        """The gap that the rule aims at, as an audit would measure it, for the decisions and the labels of `rows`."""
        group = np.where(self.constrained[self.group[rows]], self.group[rows], -1)
        counts = count_tensor(group, labels, decided, self.groups, len(self.weights))
        kind = ALL_GAPS[measured_gap(self.repair.gap)]
        rates = kind.measure.rates(Margins.of_counts(counts), self.audit.min_count)
        positive = int(self.is_evened.argmin())  # Only a gap in false positives looks at it.
        return kind.value(kind.of_its_columns(rates, positive))

    def _keeping_count(self, solved: Adjustments, rows: Array) -> Adjustments:
        """With a threshold, about as many of these nodes must be flagged as before. A queue is cut later."""
        if self.before.threshold is None or (positive := self.problem.kept_class) is None:
            return solved
        weighted, was_flagged = self.probabilities[rows] * self.weights, self.before.predicted.codes[rows] == positive
        return with_count_kept(solved, weighted, self.group[rows], positive, was_flagged)

    def rule(self) -> Rule:
        solved = self.problem.solve(self.tolerance)
        adjustments = self._keeping_count(solved, self._to_decide)
        self.moved_to_keep_count = adjustments is not solved
        return Rule(
            gap=self.repair.gap,
            classes=self.before.classes,
            axes=self.axes,
            calibration=self.calibration,
            weights=self.weights,
            adjustments=adjustments,
            threshold=self.before.threshold,
            positive=self.before.positive,
            fitted={
                "on": self.fit_on,
                "nodes": len(self.rows),
                "group_nodes": self.sizes.tolist(),
                "tolerance": self.tolerance.tolist(),
                "spread_before": self._spread(self.problem.unchanged).tolist(),
                "spread_reached": self._spread(adjustments).tolist(),
            },
        )

    def shortfall(self, rule: Rule) -> float:
        """How far the fitted rule's spread is above the tolerance, in the class where that is furthest."""
        return float((rule.fitted["spread_reached"] - self.tolerance).max())

    @property
    def small_groups(self) -> int:
        """How many groups have some nodes, and too few to be evened out."""
        return int((~self.constrained[:-1] & (self.sizes[:-1] > 0)).sum())

    def rule_if_it_helps(self) -> Rule:
        """Unless the user set a tolerance, a rule that does not narrow the gap in cross-validation changes nothing."""
        rule, checked = self.rule(), self.cross_validation
        if self.repair.tolerance is not None or self.fit_on == "decided" or rule.adjustments is self.problem.unchanged:
            return rule
        if checked.before is None or checked.after is None or checked.after < checked.before:
            return rule
        self.moved_to_keep_count, self.fits_noise = False, True
        fitted = rule.fitted | {"spread_reached": rule.fitted["spread_before"]}
        return replace(rule, adjustments=self.problem.unchanged, fitted=fitted)

    @cached_property
    def cross_validation(self) -> CrossValidation:
        """The gap on the fitting nodes, when each is decided by a rule that was fitted without it."""
        rows = np.random.default_rng(self.audit.seed).permutation(self.rows)[:_MOST_SOLVED_NODES]
        rows = rows[np.argsort(self.group[rows], kind="stable")]
        fold, decided = np.arange(len(rows)) % _FOLDS, self.before.predicted.codes[rows]
        before = self.gap_of(rows, decided, self.labels[rows])
        for held in range(_FOLDS):
            problem = self._problem(rows[fold != held])
            if len(problem.constrained) >= 2:
                adjustments = self._keeping_count(problem.solve(self.tolerance), rows[fold != held])
                decided[fold == held] = self.decide(adjustments, rows[fold == held])
        return CrossValidation(before, after=self.gap_of(rows, decided, self.labels[rows]))

    def frontier(self, rows: Array, labels: Array) -> list[FrontierPoint]:
        """Accuracy and gap on these nodes, from no repair to a tolerance of 0. It is shown, never chosen from.

        With many classes it stops at the rule's own tolerance. Below that, points are slow to find and fit noise.
        """
        widest = float(self._spread(self.problem.unchanged)[self.is_evened].max())
        least = float(self.tolerance.max()) if len(self.weights) > FEW_CLASSES else 0
        points, labelled = [], labels >= 0
        for tolerance in dict.fromkeys(min(max(widest * step, least), widest) for step in _FRONTIER_STEPS):
            decided = self.decide(self._keeping_count(self.problem.solve(self._tolerances(tolerance)), rows), rows)
            accuracy = float((decided == labels)[labelled].mean()) if labelled.any() else None
            points.append(FrontierPoint(tolerance, accuracy, self.gap_of(rows, decided, labels)))
        return points
