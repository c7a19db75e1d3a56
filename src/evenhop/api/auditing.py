"""Auditing predictions, and inspecting a graph before there are any."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evenhop.api.options import reading_and_auditing
from evenhop.api.results import Report
from evenhop.datasets.sources import open_graph, open_with_predictions
from evenhop.fairness import inspection
from evenhop.fairness.audit import audit as run_audit
from evenhop.fairness.document import AUDIT_FORMAT, Document, Finding, Gap
from evenhop.fairness.gates import Gate, find_gap
from evenhop.io.options import Reading, as_names
from evenhop.support.files import PathLike, read_versioned_json


class Audit(Report):
    """Who a model fails, and how sure that is. Rates are fractions, and what is undefined is None."""

    @property
    def verdict(self) -> str:
        return str(self._document["verdict"])

    @property
    def accuracy(self) -> float | None:
        accuracy: float | None = self._document["accuracy"]
        return accuracy

    @property
    def findings(self) -> list[Finding]:
        return [finding.copy() for finding in self._document["findings"]]

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate["passed"] for gate in self._document.get("gates", []))

    def gap(self, path: str) -> Gap | None:
        """`value`, `low`, `high`, `chance` and `p_value` of AXIS.GAP, such as "degree.accuracy"."""
        gap = find_gap(self._document, path)
        return None if gap is None else gap.copy()


def audit(
    graph: Any = None,
    predictions: Any = None,
    *,
    positive: str | int | None = None,
    threshold: float | None = None,
    fail_above: str | Iterable[str] = (),
    fail_below: str | Iterable[str] = (),
    gate_on: str = "interval",
    **options: Any,
) -> Audit:
    """Audit a classifier's predictions by degree, local homophily and each `sensitive` attribute.

    Args:
        graph: anything that `load` takes.
        predictions: a file or data frame with an `id` column, a mapping from id, or a class or a row of scores for
            each node in order. Leave it out if the node table holds them.
        positive: of two classes, the one that matters.
        threshold: a node is positive from this score on.
        fail_above: gates such as "degree.accuracy=0.1". `Audit.passed` gives the outcome.
        fail_below: gates on ratios, such as "gender.selection_ratio=0.8".
        gate_on: "interval" fails a gate only when the whole interval is past it; "value" uses the estimate.
        options: those of `load`, and `hops`, `tails`, `cuts`, `degree`, `bins`, `min_count`, `min_known`, `seed`.
    """
    reading, settings = reading_and_auditing(options)
    gates = [
        Gate.parse(text, above=above, gate_on=gate_on)
        for above, texts in ((True, fail_above), (False, fail_below))
        for text in as_names(texts)
    ]
    document = run_audit(*open_with_predictions(graph, predictions, reading, positive, threshold), settings)
    document["inputs"] = named_inputs(reading, predictions)
    document["gates"] = [gate.check(document) for gate in gates]
    return Audit(document)


def named_inputs(reading: Reading, predictions: Any) -> Document:
    """File names without their folders: the page gets forwarded."""
    given = {
        "node file": reading.nodes,
        "edge file": reading.edges,
        "split file": reading.split,
        "predictions": predictions,
    }
    return {role: Path(source).name for role, source in given.items() if isinstance(source, str | os.PathLike)}


def load_audit(path: PathLike) -> Audit:
    """Open a saved audit.json, or the folder that holds one."""
    file = Path(path) / "audit.json" if Path(path).is_dir() else path
    return Audit(read_versioned_json(file, "audit", AUDIT_FORMAT))


def inspect(graph: Any = None, **options: Any) -> Report:
    """Degree and homophily by class and attribute, and whom they put at risk. `options` are those of `audit`."""
    reading, settings = reading_and_auditing(options)
    return Report(inspection.inspect(open_graph(graph, reading), settings))
