"""From stored scores to the tidy table: one row for each trial and axis."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evenhop.fixes.fitting import fit_even_out
from evenhop.graph import TEST, TRAIN, VAL, Array, Categories, Graph, Predictions
from evenhop.graph.structure import emd
from evenhop.measures.cells import count_tensor
from evenhop.measures.gaps import GAPS, GapKind, gap_values
from evenhop.measures.margins import Margins
from evenhop.methods.lifted import Lifted, fit_lift_of_model
from evenhop.records.document import Document
from evenhop.reduce import groups_on_axes, hold
from evenhop.reduce.audited import Audited, select_classified
from evenhop.stats.chance import shuffled
from evenhop.studies.columns import CHANCE, COLUMNS, GAP_COLUMNS, GAPS_BY_COLUMN
from evenhop.studies.metrics import METRICS, ScoredNodes, gap_on
from evenhop.studies.plan import Trial
from evenhop.studies.spec import StudySpec
from evenhop.studies.store import RunStore
from evenhop.support.errors import InputError
from evenhop.support.progress import showing
from evenhop.support.spelling import with_flags

_CHANCE_DRAWS = 200


class _Candidate(NamedTuple):
    """One of a trial's runs."""

    columns: Document
    """What it adds to the trial's rows."""
    predictions: Predictions
    """On the graph that it was trained on."""
    tested: Predictions
    """On the graph with the test nodes, which is usually the same."""
    has_lift: bool = False


def score_trials(spec: StudySpec, store: RunStore, trials: Sequence[Trial]) -> list[list[Document]]:
    """The rows of each. They are of one grid, on one split of one graph."""
    with showing(False):
        evaluator = _Evaluator(spec, store, trials[0])
        return [evaluator.rows(trial) for trial in trials]


class _Evaluator:
    def __init__(self, spec: StudySpec, store: RunStore, first: Trial) -> None:
        self.spec, self.store, self.graph, self.axis = spec, store, first.graph, first.axis
        self.tested = first.tested or first.graph
        self.is_seen = np.asarray((self.graph.split == TRAIN) | (self.graph.split == VAL))
        self.axes = self._axes_of(self.tested, TEST)
        in_training = self._axes_of(self.graph, TRAIN) if first.tested else self.axes
        self.seen_bins = in_training["homophily"][np.flatnonzero(self.is_seen)].sizes()
        # Shared, so that only the first lift on this split learns from the labels.
        self.cache: dict[str, Any] = {}

    def rows(self, trial: Trial) -> list[Document]:
        blank: Document = dict.fromkeys([*COLUMNS, *self.spec.own_columns])
        common = blank | trial.place._asdict() | {"group": self.axis}
        try:
            columns, _, predictions, _ = self._chosen(trial)
        except InputError as error:
            return [common | {"axis": name, "error": with_flags(error.message)} for name in self.axes]
        model, bins = hold(self.tested, self.spec.audit).model(predictions), self.axes["homophily"]
        audited = select_classified(model, model.split, predictions.positive)
        counts = model.graph.nodes.counts(audited.is_audited, audited.labels, audited.predicted)
        sizes = counts[:-1].sum(axis=1)
        judged = ScoredNodes.of(self.tested, predictions, TEST, self.axes)
        common |= columns | {name: each.of(judged) for name, each in self.spec.overall_metrics.items()}
        common |= {
            "classes": len(audited.classes),
            "classes_predicted": int(counts.any(axis=0).sum()),
            "constant_accuracy": float(sizes.max() / sizes.sum()) if sizes.any() else None,
            "shift_emd": emd(self.seen_bins, bins[audited.is_audited].sizes()),
        }
        return [
            common | {"axis": name} | self._gaps(axis, audited) | self._own_gaps(name, judged)
            for name, axis in self.axes.items()
        ]

    def _chosen(self, trial: Trial) -> _Candidate:
        """The candidate that is best on validation nodes. A failed one leaves a hole: the search was not whole."""
        tried = [self._candidate(key, settings) for key, settings in trial.jobs.items()]
        if (measure := trial.grid.select_by) is None or len(tried) == 1:
            most_accurate = max(tried, key=lambda each: each.columns["validation_accuracy"] or 0)
            return self._repaired_if_possible(trial, most_accurate)
        repaired = [self._repaired_if_possible(trial, each) for each in tried]
        return max(repaired, key=lambda each: self._merit(measure, each.predictions))

    def _candidate(self, key: str, settings: Document) -> _Candidate:
        outcome = self.store.load(key, self.graph.nodes + (0 if self.tested is self.graph else self.tested.nodes))
        if outcome.scores is None:
            raise InputError(outcome.facts["error"])
        scores, classes = outcome.scores.astype(np.float64), tuple(outcome.facts["classes"])
        predictions, tested = (
            Predictions(Categories(part.argmax(axis=1), classes), part)
            for part in (scores[: self.graph.nodes], scores[-self.tested.nodes :])
        )
        columns = {
            "run": key,
            "settings": json.dumps(settings, sort_keys=True),
            "selected_epoch": outcome.facts.get("selected_epoch"),
            "validation_accuracy": METRICS["accuracy"].of(ScoredNodes.of(self.graph, predictions, VAL, {})),
        }
        return _Candidate(columns, predictions, tested, outcome.facts.get("has_lift", False))

    def _repaired_if_possible(self, trial: Trial, given: _Candidate) -> _Candidate:
        try:
            return self._repaired(trial, given)
        except InputError as error:
            if not trial.grid.has_every_repair:
                raise
            why = f"{trial.repair}: {with_flags(error.message)}"
            return given._replace(columns=given.columns | {"not_repaired": why})

    def _repaired(self, trial: Trial, given: _Candidate) -> _Candidate:
        """A repair is fitted on the graph that the model was trained on."""
        if trial.repair == "none" or (trial.repair == "lift" and given.has_lift):
            return given
        if trial.repair == "lift":
            rule, after = fit_lift_of_model(self.graph, given.predictions, self.spec.audit, cache=self.cache)
        else:
            options = {"gap": trial.repair, "tolerance": trial.arm.tolerance, "fit_on": trial.arm.fit_on}
            run = fit_even_out(self.graph, given.predictions, self.axis, self.spec.audit, **options)
            rule, after = run.rule, run.end.predictions
        if self.tested is self.graph:
            return _Candidate(given.columns, after, after)
        if trial.repair == "lift" and not Lifted(lift=rule, fingerprint="").with_labels(self.tested, "another", 0):
            raise InputError("The test nodes have too few labelled neighbours for a lift.")
        return _Candidate(given.columns, after, rule.apply(self.tested, given.tested))

    def _merit(self, measure: str, predictions: Predictions) -> float:
        """The measure on validation nodes, signed so that more is better."""
        judged = ScoredNodes.of(self.graph, predictions, VAL, self._validation_axes)
        if measure in GAPS_BY_COLUMN:
            if len(np.unique(judged.predicted)) == 1:
                return -np.inf  # It has no gap only because it tells no nodes apart.
            value = gap_on(GAPS_BY_COLUMN[measure], self.axis, self.spec.audit.min_count, judged)
            less_is_better = True
        else:
            metric = self.spec.overall_metrics[measure]
            value, less_is_better = metric.of(judged), metric.better == "lower"
        if value is None:
            raise InputError(f"The validation nodes are too few to give {measure}, which `select_by` names.")
        return -value if less_is_better else value

    @cached_property
    def _validation_axes(self) -> dict[str, Categories]:
        """A node's homophily depends on its neighbours' labels, so the test labels are taken out first."""
        return self._axes_of(self.graph.with_labels_of(self.is_seen), VAL)

    def _axes_of(self, graph: Graph, part: int) -> dict[str, Categories]:
        if self.axis != "degree":
            graph = graph.with_sensitive(self.axis.partition(":")[2])
        is_judged = np.asarray(graph.split == part)
        axes = groups_on_axes(graph, is_judged, self.spec.audit)
        for label, settings in self.spec.variations.items():
            axes[label] = groups_on_axes(graph, is_judged, settings)["degree"]
        return axes

    def _gaps(self, axis: Categories, audited: Audited[Array]) -> Document:
        """Each gap that the nodes can give, and its chance level: its mean over shuffles of the groups."""
        min_count = self.spec.audit.min_count
        group, labels, predicted = (
            each.codes[audited.is_audited] for each in (axis, audited.labels, audited.predicted)
        )
        counts = count_tensor(group, labels, predicted, len(axis.names), len(audited.classes))
        observed, by_chance = Margins.of_counts(counts), shuffled(counts, np.random.default_rng(0), _CHANCE_DRAWS)
        figures: Document = {}
        for gap, value in gap_values(counts, min_count).items():
            if value is not None:
                measure = GAPS[gap].measure
                simulated = GAPS[gap].of(measure.rates(observed, min_count), measure.rates(by_chance, min_count).values)
                figures |= {GAP_COLUMNS[gap]: value, GAP_COLUMNS[gap] + CHANCE: float(simulated.mean())}
        return figures

    def _own_gaps(self, axis: str, judged: ScoredNodes) -> Document:
        return {
            f"{name}_gap": gap_on(GapKind(name, each.measure, "max"), axis, self.spec.audit.min_count, judged)
            for name, each in self.spec.overall_metrics.items()
            if each.measure is not None
        }
