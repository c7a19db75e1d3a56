"""An entry of a study's `measures`: a built-in name, or a `Measure` of the user's own."""

import re

import numpy as np

from evenhop.measures.margins import Margins
from evenhop.measures.measure import MEASURES, Measure
from evenhop.studies.columns import ABOVE_CHANCE, COLUMNS, GAPS_BY_COLUMN
from evenhop.studies.metrics import METRICS, Metric
from evenhop.support.errors import InputError, require_choice
from evenhop.support.importing import import_named

_BUILT_IN = [*METRICS, *(gap + ABOVE_CHANCE for gap in GAPS_BY_COLUMN)]
_OF_THE_AUDIT = {name: each for name, each in MEASURES.items() if name not in METRICS and each.better}


def measure_named(entry: object, metrics: dict[str, Metric]) -> str:
    """The name of the entry's metric. One that is not built in is added to `metrics`."""
    if isinstance(entry, str) and ":" not in entry:
        require_choice("An entry of `measures`", entry, [*_BUILT_IN, *_OF_THE_AUDIT])
        if entry in _BUILT_IN:
            return entry
    measure = entry
    if isinstance(entry, str):
        measure = _OF_THE_AUDIT.get(entry) or import_named(entry)
    if not isinstance(measure, Measure):
        raise InputError(f"An entry of `measures` is {entry!r}; it must be a name, an evenhop.Measure or module:NAME.")
    known = metrics.get(measure.name)
    if known is None or known.measure != measure:
        _require_free_name(measure.name, metrics)
        _require_counts(measure)
        metrics[measure.name] = Metric.of_measure(measure)
    return measure.name


def _require_free_name(name: str, metrics: dict[str, Metric]) -> None:
    is_plain = re.fullmatch("[a-z][a-z0-9_]*", str(name)) and not name.endswith(("_gap", ABOVE_CHANCE))
    if not is_plain or name in (*COLUMNS, *metrics, "sp"):
        raise InputError(
            f"A measure cannot be called {name!r}. Its name is a column of the results: give it a new one, of small "
            "letters, digits and underscores, that does not end in _gap or _above_chance."
        )


def _require_counts(measure: Measure) -> None:
    """Tried on a small table, so that a slip shows before anything trains."""
    if not measure.of_decisions:
        raise InputError(f"The measure {measure.name} must be made of decisions alone.")
    require_choice(f"`better` of the measure {measure.name}", measure.better, ("higher", "lower", None))
    try:
        shape = measure.rates(Margins.of_counts(np.ones((3, 3, 2), int)), min_count=1).values.shape
    except Exception as error:
        raise InputError(f"The measure {measure.name} fails on two classes: {type(error).__name__}: {error}") from error
    if shape not in ((3, 1), (3, 2)):
        raise InputError(f"`hits` of the measure {measure.name} must be [group, class] or [group, 1].")
