"""The rule of `even-out`: readable, saved as JSON, and applied to any later scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from evenhop.fixes.calibration import Calibration, Kind, require_kind
from evenhop.fixes.groups import RuleAxis, group_codes, group_names
from evenhop.fixes.solver import Adjustments
from evenhop.fixes.stage import Decided, margins
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.columns import value_key
from evenhop.records.document import Document
from evenhop.records.rule import RULE_FORMAT, RULE_READS, RuleRecord
from evenhop.relational.rowwise import entries, filled, in_blocks, take
from evenhop.support.errors import InputError, listing
from evenhop.support.version import __version__

_ROWS_AT_ONCE = 1 << 18


def require_scores(predictions: Predictions) -> Array:
    if predictions.scores is None:
        raise InputError(
            "A repair needs scores, and these predictions are classes only. Add a column `score_<class>` for each "
            "class, or one score with --score-column and --threshold."
        )
    return predictions.scores


def require_fit(classes: tuple[str, ...], scores: Kind, predictions: Predictions) -> None:
    """Refuse predictions that a rule for these classes and this kind of scores does not apply to."""
    given = require_scores(predictions)[predictions.predicted.codes >= 0]
    if list(map(value_key, predictions.classes)) != list(map(value_key, classes)):
        raise InputError(f"The rule is for the classes {listing(classes)}, not {listing(predictions.classes)}.")
    require_kind(given, scores)


def argmax_keeping_ties(values: Array, incumbent: Array) -> Array:
    """Each node's class with the largest of `values[node, class]`. On a tie, its `incumbent` class stays."""
    best = values.argmax(axis=1)
    largest = entries(values, best)
    return np.where(entries(values, incumbent) >= largest - 1e-12 * np.abs(largest), incumbent, best)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    """Predicts the class with the largest weight × calibrated probability × factor + offset, by the node's group."""

    gap: str
    classes: tuple[str, ...]
    axes: tuple[RuleAxis, ...]
    calibration: Calibration
    weights: Array
    """[class]: the user's operating point."""
    adjustments: Adjustments
    threshold: float | None
    positive: str | None
    fitted: Document
    """On which nodes and how well it was fitted. Applying the rule does not need it."""

    def apply(self, graph: Graph, predictions: Predictions) -> Predictions:
        """The scores stay the model's own; only the decisions change."""
        require_fit(self.classes, self.calibration.scores, predictions)
        return self.decide(predictions, group_codes(self.axes, graph, predictions), None).predictions

    def decide(self, predictions: Predictions, group: Array, positive: int | None) -> Decided:
        codes, scores = predictions.predicted.codes.copy(), require_scores(predictions)
        scored, margin = np.flatnonzero(codes >= 0), filled(codes, np.nan)
        for rows in in_blocks(scored, _ROWS_AT_ONCE):
            probabilities = self.calibration(scores[rows])
            values = self.adjustments.values(probabilities * self.weights, group[rows])
            codes[rows] = argmax_keeping_ties(values, codes[rows])
            margin[rows] = margins(
                values if positive is None else self._as_log_odds(probabilities, group[rows]), positive
            )
        return Decided(replace(predictions, predicted=Categories(codes, predictions.classes)), margin)

    def _as_log_odds(self, probabilities: Array, group: Array) -> Array:
        """[node, class]: logits that decide as the rule does, for two classes.

        Two probabilities add up to 1, so offsets can be factors. A longer queue then takes from every group alike.
        """
        offsets = self.adjustments.offsets
        factors = self.weights * self.adjustments.factors + offsets - offsets[:, ::-1]
        odds: Array = np.log(probabilities.clip(min=1e-150)) + take(np.log(factors.clip(min=1e-300)), group)
        return odds

    def to_dict(self) -> Document:
        def by_class(values: Array) -> dict[str, float]:
            return dict(zip(self.classes, values.tolist(), strict=True))

        tables = zip(group_names(self.axes), self.adjustments.factors, self.adjustments.offsets, strict=True)
        return {
            "kind": "rule",
            "format": RULE_FORMAT,
            "version": __version__,
            "reads": RULE_READS,
            "gap": self.gap,
            "classes": list(self.classes),
            "groups": [{"name": name, "factor": by_class(f), "offset": by_class(o)} for name, f, o in tables],
            "weights": by_class(self.weights),
            "threshold": self.threshold,
            "positive": self.positive,
            "calibration": asdict(self.calibration),
            "axes": [asdict(axis) for axis in self.axes],
            "fitted": self.fitted,
        }

    @classmethod
    def from_record(cls, record: RuleRecord) -> Rule:
        """The rule, with its classes in the order of any predictions', whatever the order of the document."""
        classes, groups = record.classes_in_order(), record.groups_in_order()

        def in_order(by_class: Mapping[str, float]) -> list[float]:
            return [by_class[name] for name in classes]

        bias = in_order(dict(zip(record.classes, record.calibration.bias, strict=True)))
        return cls(
            gap=record.gap,
            classes=classes,
            axes=tuple(map(RuleAxis.from_record, record.axes)),
            calibration=replace(Calibration.of(record.calibration), bias=tuple(bias)),
            weights=np.array(in_order(record.weights)),
            adjustments=Adjustments(
                factors=np.array([in_order(group.factor) for group in groups]),
                offsets=np.array([in_order(group.offset) for group in groups]),
            ),
            threshold=record.threshold,
            positive=record.positive,
            fitted=record.fitted,
        )
