"""Repairing predictions with a rule."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhop.api.auditing import Audit, named_inputs
from evenhop.api.options import reading_and_auditing
from evenhop.api.prediction_table import PredictionTable
from evenhop.datasets.sources import open_with_predictions
from evenhop.fairness.audited import split_of
from evenhop.fairness.document import Document
from evenhop.io.options import as_names
from evenhop.rules.account import apply_and_audit
from evenhop.rules.fitting import RepairSettings, RuleFitter
from evenhop.rules.rule import Rule
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike, write_json


class Repair(Audit):
    """The audit of the repaired predictions, with those predictions, the rule, and the audit before."""

    def __init__(self, document: Document, predictions: PredictionTable) -> None:
        super().__init__(document)
        self.predictions = predictions

    @property
    def before(self) -> Audit:
        return Audit(self._document["repair"]["before"])

    @property
    def rule(self) -> Document:
        """What rule.json holds. Pass it as `rule` to repair later predictions."""
        rule: Document = self.to_dict()["repair"]["rule"]
        return rule

    def _write_folder(self, folder: Path) -> None:
        write_json(folder / "rule.json", self.rule)
        self.predictions.save(folder / "predictions.csv")
        super()._write_folder(folder)


def repair(
    graph: Any = None,
    predictions: Any = None,
    *,
    axis: str | Iterable[str] = (),
    gap: str | None = None,
    tolerance: float | None = None,
    fit_on: str | None = None,
    costs: Mapping[Any, float] | None = None,
    rule: PathLike | Mapping[str, Any] | None = None,
    positive: str | int | None = None,
    threshold: float | None = None,
    **options: Any,
) -> Repair:
    """Fit a rule that evens out a gap at the least cost, or apply a saved one. It needs scores.

    Args:
        axis: "degree", "degree_quantiles", "homophily" or an attribute. Several are crossed.
        gap: "parity" (the default) or "opportunity".
        tolerance: the spread allowed in each class. By default, the sampling error of the nodes fitted on.
        fit_on: "held-out" (the default where there are validation nodes) or "decided".
        costs: what a right prediction of each class is worth; 1 for those left out.
        rule: a rule.json, or `Repair.rule`, to apply in place of fitting one.

    The other arguments are those of `audit`.
    """
    reading, settings = reading_and_auditing(options)
    fitter, axes = None, as_names(axis)
    if rule is None:
        wanted = RepairSettings(axes=axes, gap=gap or "parity", tolerance=tolerance, fit_on=fit_on, costs=costs)
        loaded, before = open_with_predictions(graph, predictions, reading, positive, threshold)
        fitter = RuleFitter(loaded, before, wanted, settings)
        chosen, before = fitter.rule(), fitter.before
    else:
        if axes or any(value is not None for value in (gap, tolerance, fit_on, costs)):
            raise InputError(
                "--rule applies a rule as it was fitted. Leave out --axis, --gap, --tolerance, --fit-on and --cost."
            )
        chosen = Rule.from_dict(rule) if isinstance(rule, Mapping) else Rule.load(rule)
        if threshold not in (None, chosen.threshold):
            raise InputError(f"The rule was fitted with --threshold {chosen.threshold}. Fit a new one for another.")
        named = chosen.positive if positive is None else positive
        loaded, before = open_with_predictions(graph, predictions, reading, named, chosen.threshold, chosen.classes)
    after, document = apply_and_audit(loaded, before, chosen, settings, fitter)
    document["inputs"] = named_inputs(reading, predictions)
    return Repair(document, PredictionTable(loaded.ids, replace(after, split=split_of(loaded, before))))
