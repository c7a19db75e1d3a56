"""What a repair returns."""

import json
from pathlib import Path

import numpy as np

from evenhop.api.audit_results import Audit, Comparison
from evenhop.api.prediction_table import PredictionTable
from evenhop.fixes.rule import Rule
from evenhop.graph import Array
from evenhop.graph.classes import class_values
from evenhop.records.document import Document
from evenhop.support.files import strict_json, write_json, write_text


class Repair(Audit):
    """The audit of the repaired predictions: what `repair` returns.

    Saved as a folder, it also writes rule.json, predictions.csv and any rule.sql.
    """

    sql: str | None = None
    """What rule.sql holds: one expression in the `dialect` that gives the same decisions. A lift has none."""
    _rule: Rule | None = None
    _labels_are_texts = False

    def __init__(self, document: Document, predictions: PredictionTable) -> None:
        super().__init__(document)
        self.predictions: PredictionTable = predictions
        """The new decisions and scores."""

    @property
    def decisions(self) -> Array:
        """The class of each row of `predictions`, in the labels' own type: Boolean, whole number or text."""
        predicted = self.predictions._predicted
        return np.asarray(class_values(predicted.names, self._labels_are_texts)[predicted.codes])

    @property
    def before(self) -> Audit:
        """The audit of the predictions as they were given."""
        return Audit(self._part("before"))

    @property
    def comparison(self) -> Comparison:
        """The predictions before and after, as `compare` gives them."""
        return Comparison(self._part("comparison"))

    def _part(self, key: str) -> Document:
        """It can be saved alone, so it says what the whole was made from."""
        return {**self._document["repair"][key], "provenance": self._document["provenance"]}

    @property
    def rule(self) -> Document:
        """What rule.json holds. Pass it as `rule` to repair later predictions."""
        whole = self._document["repair"]["rule"] if self._rule is None else self._rule.to_dict()
        rule: Document = json.loads(strict_json(whole))
        return rule

    def _write_folder(self, folder: Path) -> None:
        write_json(folder / "rule.json", self.rule)
        if self.sql is not None:
            write_text(folder / "rule.sql", self.sql)
        self.predictions.save(folder / "predictions.csv")
        super()._write_folder(folder)
