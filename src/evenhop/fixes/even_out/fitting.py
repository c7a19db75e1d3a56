"""Fitting `even-out`: on which nodes, to what tolerance, and whether it helps on nodes that it has not seen."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evenhop.fixes.base import Fitted, Request, TradeOff
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.even_out.fix import EvenOut, EvenOutFit, GroupAdjustment, measured_gap
from evenhop.fixes.even_out.queue_length import with_count_kept
from evenhop.fixes.even_out.solver import FEW_CLASSES, Adjustments, LinearProgram
from evenhop.fixes.label_weights import LabelWeights, as_evidence
from evenhop.fixes.operating_point import class_weights
from evenhop.fixes.stage import Decided, Stage, argmax_keeping_ties, periods, require_scores
from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array
from evenhop.graph.classes import choose_positive
from evenhop.measures.cells import count_tensor
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.margins import Margins
from evenhop.records.repair import CrossValidation, FrontierPoint
from evenhop.support.errors import InputError, listing
from evenhop.support.options import DecisionOptions, GroupingOptions, RepairOptions
from evenhop.support.options.auditing import FitOn, Gap
from evenhop.support.percentages import points

_FOLDS, _MOST_CHECKED_NODES = 5, 200_000
_FRONTIER_STEPS = (1.0, 0.8, 0.6, 0.4, 0.25, 0.1, 0.0)
_NOTABLE_MISS = 0.01
_PRIOR_NODES, _SCALING_STEPS = 5, 100


class EvenOutFitter:
    """Sets up the linear program for one model. `fit` solves it.

    Attributes:
        probabilities: [node, class], calibrated, and NaN for a node without a score.
        weights: [class], under which `probabilities` give the decisions of `before`.
        is_evened: [class], whether the class's rates are evened out.
        fit_on, rows: "held-out" or "decided", and the nodes that this comes to.
        counts: [node], what each counts in a rate that needs no label.
        sizes, constrained: [group], how many of `rows` each group has, and whether that is enough to even it out.
        tolerance: [class], the spread that the groups' rates may keep.
    """

    def __init__(self, start: Decided, stage: Stage, request: Request) -> None:
        self.start, self.stage, self.request = start, stage, request
        self._is_forward = stage.until is not None and request.options.get("fit_on") != "decided"
        self.before = stage.so_far(start.predictions) if self._is_forward else start.predictions
        self.audit, self.group = request.settings, stage.group
        self.gap: Gap = request.options.get("gap") or "parity"
        self.notes: list[str] = []
        scores, scored, split = require_scores(self.before), self.before.predicted.codes >= 0, stage.graph.split
        # Without a split, every label is that of a node to be audited.
        self.labels = np.full_like(stage.labels, -1) if split is None else stage.labels
        if self.gap != "parity" and split is not None:
            stage.weighed.require_no_doubt(RepairOptions.gap(self.gap))

        self._validation = validation = stage.validation_rows(self.before)[: 0 if stage.weighed.doubt else None]
        known = scores[validation], self.labels[validation], stage.weights(validation)
        self.calibration = Calibration.fit(scores[scored], *known, with_bias=self.before.has_queue)
        if stage.weighed.doubt:
            self.notes.append("The labels do not stand for the other nodes, so the scores are used uncalibrated.")
        elif not len(validation):
            self.notes.append("No validation node has a label and a score, so the scores are used uncalibrated.")
        self.weights = class_weights(self.before, self.calibration, stage.costs)
        self.probabilities = np.full(scores.shape, np.nan)
        self._decided = start.predictions.predicted.codes
        self.probabilities[self._decided >= 0] = self.calibration(scores[self._decided >= 0])
        self.is_evened = self._classes_to_even_out()

        self.fit_on, rows = self._rows_to_fit(scored, split)
        self.counts = self._counts(rows)
        self.rows = rows[self.counts[rows] > 0]
        self.groups = len(stage.group_names)
        self.sizes = np.bincount(self.group[self.rows], minlength=self.groups)
        self.constrained = self.sizes >= self.audit.min_count
        self.constrained[-1] = False  # The last group is "all others".
        if self.constrained.sum() < 2:
            raise InputError(
                f"Fewer than two groups of {', '.join(dict.fromkeys(request.axes))} have {self.audit.min_count} of "
                f"the {len(self.rows):,} nodes that the rule is fitted on. Choose another {RepairOptions.axis}, or "
                f"lower {GroupingOptions.min_count}."
            )
        to_decide = scored & (split == TEST) & (self.counts > 0)
        self._to_decide = np.flatnonzero(to_decide) if to_decide.any() else self.rows
        self.program = self._program(self.rows)
        self._asked_tolerance = asked = request.options.get("tolerance")
        self.tolerance = self._tolerances(self._sampling_error() if asked is None else asked)

    def fit(self) -> Fitted:
        """Unless the user set a tolerance, a fit that does not narrow the gap in cross-validation changes nothing."""
        solved = self.program.solve(self.tolerance)
        adjustments = self._keeping_count(solved, self._to_decide)
        if self.request.must_change:
            return self._fitted(adjustments, self.notes)
        checked = self._cross_validation()
        trade_off = TradeOff(self.rows, self.fit_on == "decided", checked, self._frontier)
        no_help = _no_help(checked)
        is_free = self._asked_tolerance is None and self.fit_on == "held-out"
        if no_help and is_free and adjustments is not self.program.unchanged:
            note = (
                f"Even-out changes nothing: in cross-validation a rule did not help ({no_help}). Mark more nodes "
                f"`val`, or give a {RepairOptions.tolerance} to have one all the same."
            )
            return self._fitted(self.program.unchanged, [note], trade_off)
        return self._fitted(adjustments, [*self._remarks(solved, adjustments, checked), *self.notes], trade_off)

    def _fitted(self, adjustments: Adjustments, notes: list[str], trade_off: TradeOff | None = None) -> Fitted:
        def by_class(values: Array) -> dict[str, float]:
            return dict(zip(self.stage.classes, values.tolist(), strict=True))

        tables = zip(self.stage.group_names, adjustments.factors, adjustments.offsets, strict=True)
        before, reached = (self._spread(each).tolist() for each in (self.program.unchanged, adjustments))
        fix = EvenOut(
            gap=self.gap,
            groups=[GroupAdjustment(name, by_class(factors), by_class(offsets)) for name, factors, offsets in tables],
            weights=by_class(self.weights),
            calibration=self.calibration,
            fitted=EvenOutFit(self.fit_on, len(self.rows), self.tolerance.tolist(), before, reached),
        )
        return Fitted(fix, fix.apply(self.start, self.stage), notes, trade_off)

    def _remarks(self, solved: Adjustments, adjustments: Adjustments, checked: CrossValidation) -> Iterator[str]:
        if self.fit_on == "decided" and not self._is_forward:
            yield (
                "The rule was fitted on the very nodes it decides, so a small gap is true by construction, as it would "
                "be for random scores. It is no evidence about new nodes."
            )
        if adjustments is self.program.unchanged:
            yield "The gap on the fitting nodes was already within the tolerance, so even-out changes nothing."
            if self.gap != "parity" and self._asked_tolerance is None and self.stage.weighed.of_labels is not None:
                yield (
                    f"That tolerance is {points(self.tolerance[self.is_evened].max())}, which is as near as these "
                    f"weighted labels can tell. Label more nodes, or give a {RepairOptions.tolerance}."
                )
        elif checked.after is None or checked.before is None:
            yield "The rule could not be cross-validated: too few of the fitting nodes have a label that it may use."
        elif no_help := _no_help(checked):
            yield f"Warning: in cross-validation the rule did not help ({no_help}). It may be fitting noise."
        if (miss := (self._spread(adjustments) - self.tolerance).max()) > _NOTABLE_MISS:
            cause = "Scores are tied, or groups are small."
            if self.gap == "opportunity":
                cause = "The scores tell some groups' classes apart better, and the rule adds no random errors."
            yield f"The rule stops {points(miss)} short of its tolerance. {cause}"
        if small := (~self.constrained[:-1] & (self.sizes[:-1] > 0)).sum():
            yield f"Groups too small to fit, which the rule does not even out: {small}."
        if adjustments is not solved and not self._is_forward:
            yield (
                "To flag about as many of the audited nodes as before, the thresholds were moved by those nodes' "
                "scores."
            )

    def _classes_to_even_out(self) -> Array:
        """The false-positive rate is what the negative class's recall lacks, so only that recall is evened out."""
        classes = self.before.classes
        if self.gap != "false-positive":
            return np.ones(len(classes), bool)
        positive = choose_positive(classes, self.before.positive)
        if positive is None or len(classes) != 2:
            raise InputError(
                f"{RepairOptions.gap('false-positive')} needs two classes, with {DecisionOptions.positive} naming "
                f"one. They are {listing(classes)}."
            )
        return np.array([name != positive for name in classes])

    def _tolerances(self, tolerance: Array | float) -> Array:
        return np.where(self.is_evened, tolerance, 1.0)

    def _rows_to_fit(self, scored: Array, split: Array | None) -> tuple[FitOn, Array]:
        if self.request.fit_on(scored, split) == "decided":
            return "decided", np.flatnonzero(scored if split is None else scored & (split == TEST))
        if split is not None and (unseen := scored & ((split == VAL) | (split == NO_SPLIT))).any():
            return "held-out", np.flatnonzero(unseen)
        if split is None or not (scored & (split == TRAIN)).any():
            raise InputError(
                f"{RepairOptions.fit_on('held-out')} needs scored nodes outside the test split. Mark some as `val`."
            )
        self.notes.append("The rule was fitted on training nodes, whose scores are more confident than new nodes'.")
        return "held-out", np.flatnonzero(scored & (split == TRAIN))

    def _counts(self, rows: Array) -> Array:
        """Only a rule that is fitted on the test nodes reads their weights, where they are themselves a sample."""
        graph, counts = self.stage.graph, self.stage.counts(np.arange(self.stage.graph.nodes))
        if counts[rows].any() and any(each is not None for each in self.stage.weighed):
            return counts
        given = graph.sample_weights if self.fit_on == "decided" and graph.split is not None else None
        if given is not None and len(rows) and 0 < given[rows].min() < given[rows].max() < np.inf:
            return np.where(graph.split == TEST, given, 0)
        return np.ones(graph.nodes)

    def _program(self, rows: Array) -> LinearProgram:
        """The linear program on these nodes, or on a sample of each group that is large."""
        random = np.random.default_rng(self.audit.seed)
        most = self.request.most_nodes // self.constrained.sum()
        group = self.group[rows]
        members = [rows[group == code] for code in range(self.groups)]
        samples = [each if len(each) <= most else random.choice(each, most, replace=False) for each in members]
        sizes = np.array([self.counts[each].sum() for each in members])
        before, is_parity = self.before, self.gap == "parity"
        return LinearProgram(
            probabilities=[self.probabilities[sample] for sample in samples],
            shares=sizes / sizes.sum(),
            constrained=self.constrained & (sizes > 0),
            weights=self.weights,
            gap="parity" if is_parity else "opportunity",
            kept_class=before.predicted.code_of(before.positive or "") if before.has_queue else None,
            odds=None if is_parity else self._odds(rows),
            counts=[self.counts[sample] for sample in samples],
        )

    def _odds(self, rows: Array) -> tuple[Array, Array]:
        """The `_class_odds` of all nodes, [class], and the further ones of each group, [group, class].

        They come from the validation nodes, less any that cross-validation is holding out.
        """
        known = self._validation if self.fit_on == "decided" else rows[np.isin(rows, self._validation)]
        known = known[:: len(known) // _MOST_CHECKED_NODES + 1]
        probabilities, labels, weights = self.probabilities[known], self.labels[known], self.stage.weights(known)
        overall = _class_odds(probabilities, labels, weights)
        members = [(self.group[known] == code) & self.constrained[code] for code in range(self.groups)]
        by_group = [_class_odds(probabilities[each] * overall, labels[each], weights[each]) for each in members]
        return overall, np.array(by_group)

    def _sampling_error(self) -> Array:
        """[class]: the mean spread that equal true rates would show on this many nodes, or effective labels."""
        rates = self.program.rates(self.program.unchanged)
        rows, weights = self.rows, self.counts[self.rows]
        if self.gap != "parity" and self.stage.weighed.of_labels is not None and len(self._validation):
            rows, weights = self._validation, self.stage.weights(self._validation)
        totals = np.array([[as_evidence(weights[self.group[rows] == g]).sum()] for g in self.program.constrained])
        if self.gap != "parity":
            totals = totals * self.program.class_shares
        totals = np.broadcast_to(np.maximum(totals, 1), rates.shape)
        pooled = np.average(rates, axis=0, weights=totals)
        noise = np.random.default_rng(0).standard_normal((500, *rates.shape)) * np.sqrt(pooled * (1 - pooled) / totals)
        return np.asarray(np.ptp(noise, axis=1).mean(axis=0))

    def _spread(self, adjustments: Adjustments) -> Array:
        """[class]: the largest rate of a constrained group minus the smallest, as the linear program sees them."""
        return np.asarray(np.ptp(self.program.rates(adjustments), axis=0))

    def _decide(self, adjustments: Adjustments, rows: Array) -> Array:
        values = adjustments.values(self.probabilities[rows] * self.weights, self.group[rows])
        return argmax_keeping_ties(values, self._decided[rows])

    def _gap_of(self, rows: Array, decided: Array, labels: Array, weighed: LabelWeights) -> float | None:
        """The gap that the rule aims at, as an audit would measure it, for the decisions and the labels of `rows`."""
        group = np.where(self.constrained[self.group[rows]], self.group[rows], -1)
        counts = count_tensor(group, labels, decided, self.groups, len(self.weights))
        kind = ALL_GAPS[measured_gap(self.gap)]
        rates = kind.measure.rates(Margins.of_counts(counts), self.audit.min_count)
        if (weights := weighed.of_rows if self.gap == "parity" else weighed.of_labels) is not None:
            sums = np.zeros(counts.shape)
            np.add.at(sums, (group, labels, decided), weights[rows] * (group >= 0))
            weighted = kind.measure.rates(Margins.of_counts(sums), 0)
            rates = replace(
                rates, hits=weighted.hits, totals=weighted.totals, judged=rates.judged & (weighted.totals > 0)
            )
        positive = int(self.is_evened.argmin())  # Only a gap in false positives looks at it.
        return kind.value(kind.of_its_columns(rates, positive))

    def _keeping_count(self, solved: Adjustments, rows: Array) -> Adjustments:
        """With a threshold, about as many of these nodes must be flagged as before. A queue is cut later."""
        if self.before.threshold is None or (positive := self.program.kept_class) is None:
            return solved
        weighted, was_flagged = self.probabilities[rows] * self.weights, self._decided[rows] == positive
        return with_count_kept(solved, weighted, self.group[rows], positive, was_flagged, self.counts[rows])

    def _cross_validation(self) -> CrossValidation:
        """The gap on the fitting nodes, when each is decided by a rule that was fitted without it."""
        rows = np.random.default_rng(self.audit.seed).permutation(self.rows)[:_MOST_CHECKED_NODES]
        rows = rows[np.argsort(self.group[rows], kind="stable")]
        decided = self._decided_forward(rows) if self._is_forward else self._decided_out_of_fold(rows)
        rows, decided = rows[decided >= 0], decided[decided >= 0]
        weighed = self.stage.weighed._replace(of_rows=self.counts)
        gaps = (self._gap_of(rows, each, self.labels[rows], weighed) for each in (self._decided[rows], decided))
        return CrossValidation(*gaps)

    def _decided_out_of_fold(self, rows: Array) -> Array:
        fold, decided = np.arange(len(rows)) % _FOLDS, self._decided[rows]
        for held in range(_FOLDS):
            program = self._program(rows[fold != held])
            if len(program.constrained) >= 2:
                adjustments = self._keeping_count(program.solve(self.tolerance), rows[fold != held])
                decided[fold == held] = self._decide(adjustments, rows[fold == held])
        return np.asarray(decided)

    def _decided_forward(self, rows: Array) -> Array:
        """By whole fits, since the calibration reads labels too. -1 where too little came before."""
        decided = np.full(len(rows), -1)
        for start, held in periods(np.asarray(self.stage.graph.node_times)[rows])[1:]:
            earlier = self.stage.for_fitting(start)
            if self.before.top_k is not None and not earlier.so_far(self.before).predicted.sizes().all():
                continue  # They do not show where the queue ends.
            with suppress(InputError):
                fitter = EvenOutFitter(self.start, earlier, self.request)
                adjustments = fitter._keeping_count(fitter.program.solve(fitter.tolerance), fitter.rows)
                decided[held] = fitter._decide(adjustments, rows[held])
        return decided

    def _frontier(self, rows: Array, labels: Array, weighed: LabelWeights) -> list[FrontierPoint]:
        """Accuracy and gap on these nodes, from no repair to a tolerance of 0. It is shown, never chosen from.

        With many classes it stops at the rule's own tolerance. Below that, points are slow to find and fit noise.
        """
        widest = float(self._spread(self.program.unchanged)[self.is_evened].max())
        least = float(self.tolerance.max()) if len(self.weights) > FEW_CLASSES else 0
        points, weights = [], (labels >= 0) * (1 if weighed.of_labels is None else weighed.of_labels[rows])
        counted = rows if self.counts[rows].any() else self.rows
        for tolerance in dict.fromkeys(min(max(widest * step, least), widest) for step in _FRONTIER_STEPS):
            decided = self._decide(self._keeping_count(self.program.solve(self._tolerances(tolerance)), counted), rows)
            accuracy = float(np.average(decided == labels, weights=weights)) if weights.any() else None
            points.append(FrontierPoint(tolerance, accuracy, self._gap_of(rows, decided, labels, weighed)))
        return points


def _no_help(checked: CrossValidation) -> str | None:
    """The two gaps in words, if cross-validation found the second no smaller."""
    if checked.before is None or checked.after is None or checked.after < checked.before:
        return None
    return f"{points(checked.before)} before, {points(checked.after)} after"


def _class_odds(probabilities: Array, labels: Array, weights: Array) -> Array:
    """[class]: the factors on `probabilities[node, class]` that make each class as likely as it is among `labels`.

    They are found by iterative proportional fitting. A model that is biased against a group misjudges its own recall
    there, unless its scores are corrected so.
    """
    classes = probabilities.shape[1]
    odds, found = np.ones(classes), np.bincount(labels, weights, classes)
    for _ in range(_SCALING_STEPS):
        expected_per_factor = weights / (probabilities @ odds) @ probabilities
        # A few imagined nodes in each class hold a small group's factors near 1.
        odds = (found + _PRIOR_NODES) / (expected_per_factor + _PRIOR_NODES)
    return odds
