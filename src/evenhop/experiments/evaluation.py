"""From stored scores to the tidy table: one row for each trial and axis."""

import json

import numpy as np

from evenhop.engines.audited import Audited
from evenhop.experiments.columns import COLUMNS, GAP_COLUMNS
from evenhop.experiments.plan import Trial
from evenhop.experiments.spec import StudySpec
from evenhop.experiments.store import RunStore
from evenhop.graph import TEST, TRAIN, VAL, Categories, Graph, Predictions
from evenhop.graph.structure import emd
from evenhop.inference.chance import shuffled
from evenhop.measures.axes import Axis, make_axes
from evenhop.measures.gaps import GAPS, gap_values
from evenhop.measures.margins import Margins
from evenhop.results.document import Document
from evenhop.rules.fitting import RepairSettings, RuleFitter
from evenhop.support.errors import InputError

_CHANCE_DRAWS = 200
_SMALLEST_BIN = 10


class Evaluator:
    def __init__(self, spec: StudySpec, store: RunStore) -> None:
        self.spec, self.store = spec, store
        self._axes: dict[tuple[int, str], dict[str, Axis]] = {}

    def rows(self, trial: Trial) -> list[Document]:
        graph, axes = trial.graph, self._axes_of(trial)
        blank: Document = dict.fromkeys(COLUMNS)
        common = blank | trial.place | {"group": trial.axis}
        try:
            facts, predictions = self._chosen(trial)
        except InputError as error:
            return [common | {"axis": name, "error": str(error)} for name in axes]
        audited, bins = Audited.select(graph, predictions), axes["homophily"].groups
        by_bin = audited.counts(bins.codes[audited.rows], len(bins.names))[:, :-1]
        sizes = Categories(audited.labels, audited.classes).sizes()
        seen = np.flatnonzero((graph.split == TRAIN) | (graph.split == VAL))
        common |= facts | {
            "classes": len(audited.classes),
            "classes_predicted": len(np.unique(audited.predicted)),
            "accuracy": _accuracy(graph, predictions, TEST),
            "constant_accuracy": float(sizes.max() / sizes.sum()) if sizes.any() else None,
            "worst_bin_accuracy": min(
                (float(np.trace(t) / t.sum()) for t in by_bin if t.sum() >= _SMALLEST_BIN), default=None
            ),
            "shift_emd": emd(bins[seen].sizes(), bins[audited.rows].sizes()),
        }
        return [common | {"axis": name} | self._gaps(axis, audited) for name, axis in axes.items()]

    def _chosen(self, trial: Trial) -> tuple[Document, Predictions]:
        """The candidate that is best on validation nodes. A failed one leaves a hole: the search was not whole."""
        graph, tried = trial.graph, []
        for key, settings in trial.jobs.items():
            outcome = self.store.load(key, graph.nodes)
            if outcome.scores is None:
                raise InputError(outcome.facts["error"])
            scores = outcome.scores.astype(np.float64)
            predictions = Predictions(Categories(scores.argmax(axis=1), tuple(outcome.facts["classes"])), scores)
            facts = {
                "run": key,
                "settings": json.dumps(settings, sort_keys=True),
                "selected_epoch": outcome.facts.get("selected_epoch"),
                "validation_accuracy": _accuracy(graph, predictions, VAL),
            }
            tried.append((facts, predictions))
        facts, predictions = max(tried, key=lambda each: each[0]["validation_accuracy"] or 0)
        if trial.repair != "none":
            arm = trial.arm
            repair = RepairSettings(axes=(trial.axis,), gap=trial.repair, tolerance=arm.tolerance, fit_on=arm.fit_on)
            predictions = RuleFitter(graph, predictions, repair, self.spec.audit).rule().apply(graph, predictions)
        return facts, predictions

    def _axes_of(self, trial: Trial) -> dict[str, Axis]:
        graph, identity = trial.graph, (id(trial.graph.split), f"{trial.place['rewiring']}{trial.axis}")
        if identity not in self._axes:
            if trial.axis != "degree":
                graph = graph.with_sensitive(trial.axis.partition(":")[2])
            test = np.flatnonzero(graph.split == TEST)
            self._axes[identity] = {axis.name: axis for axis in make_axes(graph, test, self.spec.audit)} | {
                label: make_axes(graph, test, settings)[0] for label, settings in self.spec.variations.items()
            }
        return self._axes[identity]

    def _gaps(self, axis: Axis, audited: Audited) -> Document:
        min_count = self.spec.audit.min_count
        counts = audited.counts(axis.groups.codes[audited.rows], len(axis.groups.names))
        observed, by_chance = Margins.of_counts(counts), shuffled(counts, np.random.default_rng(0), _CHANCE_DRAWS)
        figures: Document = {}
        for gap, value in gap_values(counts, min_count).items():
            if value is not None:
                measure = GAPS[gap].measure
                simulated = GAPS[gap].of(measure.rates(observed, min_count), measure.rates(by_chance, min_count).values)
                figures |= {GAP_COLUMNS[gap]: value, f"{GAP_COLUMNS[gap]}_chance": float(simulated.mean())}
        return figures


def _accuracy(graph: Graph, predictions: Predictions, part: int) -> float | None:
    rows = np.flatnonzero((graph.split == part) & (graph.labels.codes >= 0))
    right = predictions.predicted[rows].recoded(graph.classes).codes == graph.labels.codes[rows]
    return float(right.mean()) if len(rows) else None
