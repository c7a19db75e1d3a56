"""A repair rule: readable, saved as JSON, and applied to any later scores."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from evenhop.fairness.document import Document
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.classes import are_probabilities
from evenhop.graph.columns import value_key
from evenhop.rules.calibration import Calibration
from evenhop.rules.groups import RuleAxis, group_codes, group_names
from evenhop.rules.solver import Adjustments
from evenhop.support.errors import InputError, listing
from evenhop.support.files import PathLike, read_versioned_json
from evenhop.support.version import __version__

RULE_FORMAT = 1
_ROWS_AT_ONCE = 1 << 18
_READS = (
    "Predict the class with the largest weight * p * factor + offset, where p is the calibrated score. On a tie, keep "
    "the model's prediction."
)


def require_scores(predictions: Predictions) -> Array:
    if predictions.scores is None:
        raise InputError(
            "A repair needs scores, and these predictions are classes only. Add a column `score_<class>` for each "
            "class, or one score with --score-column and --threshold."
        )
    return predictions.scores


def choose(values: Array, incumbent: Array) -> Array:
    """The largest value of each row. On a tie, the prediction stays as it was."""
    rows, best = np.arange(len(values)), values.argmax(axis=1)
    largest = values[rows, best]
    return np.where(values[rows, incumbent] >= largest - 1e-12 * np.abs(largest), incumbent, best)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule:
    gap: str
    classes: tuple[str, ...]
    axes: tuple[RuleAxis, ...]
    calibration: Calibration
    weights: Array
    adjustments: Adjustments
    threshold: float | None
    positive: str | None
    fitted: Document
    """On which nodes and how well it was fitted. Applying the rule does not need it."""

    def apply(self, graph: Graph, predictions: Predictions) -> Predictions:
        """The scores stay the model's own; only the decisions change."""
        scores = require_scores(predictions)
        order = [predictions.predicted.code_of(name) for name in self.classes]
        if set(map(value_key, predictions.classes)) != set(map(value_key, self.classes)):
            raise InputError(
                f"The rule is for the classes {listing(self.classes)}, not {listing(predictions.classes)}."
            )
        codes = predictions.predicted.recoded(self.classes).codes
        scored = np.flatnonzero(codes >= 0)
        if are_probabilities(scores[scored]) != (self.calibration.scores == "probabilities"):
            raise InputError(f"The rule was fitted on {self.calibration.scores}, and these scores are not.")
        group = group_codes(self.axes, graph, predictions)
        for start in range(0, len(scored), _ROWS_AT_ONCE):
            rows = scored[start : start + _ROWS_AT_ONCE]
            weighted = self.calibration(scores[rows][:, np.array(order)]) * self.weights
            codes[rows] = choose(self.adjustments.values(weighted, group[rows]), codes[rows])
        return replace(predictions, predicted=Categories(codes, self.classes).recoded(predictions.classes))

    @property
    def attributes(self) -> list[str]:
        return [axis.name.removeprefix("attribute:") for axis in self.axes if axis.name.startswith("attribute:")]

    def cautions(self) -> list[str]:
        notes = []
        if self.attributes:
            notes.append(
                f"This rule uses {' and '.join(self.attributes)} in each decision. Using a protected attribute is "
                "unlawful in some fields, such as credit and hiring; take advice first."
            )
        if any(axis.name == "homophily" for axis in self.axes):
            notes.append("The rule estimates homophily from training labels and predictions; the audit's is true.")
        if any(axis.name == "degree" for axis in self.axes):
            notes.append("A rule by degree evens out the two tails. See degree_quantiles for the nodes between them.")
        return notes

    def to_dict(self) -> Document:
        def by_class(values: Array) -> dict[str, float]:
            return dict(zip(self.classes, values.tolist(), strict=True))

        tables = zip(group_names(self.axes), self.adjustments.factors, self.adjustments.offsets, strict=True)
        return {
            "kind": "rule",
            "format": RULE_FORMAT,
            "version": __version__,
            "reads": _READS,
            "gap": self.gap,
            "classes": list(self.classes),
            "groups": [{"name": name, "factor": by_class(f), "offset": by_class(o)} for name, f, o in tables],
            "weights": by_class(self.weights),
            "threshold": self.threshold,
            "positive": self.positive,
            "calibration": asdict(self.calibration),
            "axes": [axis.to_json() for axis in self.axes],
            "fitted": self.fitted,
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Rule:
        try:
            classes, axes = tuple(document["classes"]), tuple(map(RuleAxis.from_json, document["axes"]))
            factors, offsets = (
                np.array([[group[part][name] for name in classes] for group in document["groups"]], float)
                for part in ("factor", "offset")
            )
            weights = np.array([document["weights"][name] for name in classes], float)
            calibration = Calibration(**document["calibration"])
            if len(factors) != len(group_names(axes)) or not np.isfinite([*factors, *offsets, weights]).all():
                raise ValueError("its groups do not match its axes, or a number is not finite")
            if not calibration.temperature > 0:
                raise ValueError("its temperature is not positive")
            return cls(
                gap=document["gap"],
                classes=classes,
                axes=axes,
                calibration=calibration,
                weights=weights,
                adjustments=Adjustments(factors, offsets),
                threshold=document["threshold"],
                positive=document["positive"],
                fitted=document["fitted"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The rule is incomplete or damaged: {error!r}") from error

    @classmethod
    def load(cls, path: PathLike) -> Rule:
        return cls.from_dict(read_versioned_json(path, "rule", RULE_FORMAT))
