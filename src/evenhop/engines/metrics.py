"""A user's functions of labels and predictions, in each group, with the spread of resamples."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhop.engines.sums import Division
from evenhop.graph import Array
from evenhop.support.errors import InputError, is_number

Metric = Callable[[Array, Array], Any]
_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Arguments:
    """For each audited node."""

    true: Array
    predicted: Array
    has_both: Array

    def errors(self) -> tuple[Array, Array]:
        """The nodes that have both, and how wrong each is."""
        rows = np.flatnonzero(self.has_both)
        true, predicted = self.true[rows], self.predicted[rows]
        wrong = np.abs(true - predicted) if true.dtype.kind == "f" else (true != predicted).astype(float)
        return rows, wrong.sum(axis=1) if wrong.ndim == 2 else wrong


def named_metrics(given: Any) -> dict[str, Metric]:
    """From one function, several, or a mapping from names to functions."""
    if given is None or isinstance(given, Mapping):
        named = {str(name): metric for name, metric in (given or {}).items()}
    else:
        several = list(given) if isinstance(given, Iterable) else [given]
        named = {getattr(metric, "__name__", "metric"): metric for metric in several}
        if len(named) < len(several):
            raise InputError("Two of the `metrics` have one name. Give a mapping from names to functions.")
    if not all(map(callable, named.values())):
        raise InputError(f"`metrics` takes functions of the labels and the predictions, not {given!r}.")
    return named


def resample(
    name: str, metric: Metric, arguments: Arguments, division: Division, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """By group: the nodes, the value, and [resample]. Both are NaN where the metric is undefined."""
    groups = len(division.sizes)
    nodes, values, drawn = np.zeros(groups, int), np.full(groups, np.nan), np.full((groups, _RESAMPLES), np.nan)

    def of(rows: Array) -> float:
        try:
            value = metric(arguments.true[rows], arguments.predicted[rows])
        except (ValueError, ZeroDivisionError) as error:
            if groups == 2 and np.isnan(values[0]):  # It fails on all the nodes, so no group is to blame.
                raise InputError(f"The metric {name!r} failed on the labels and the predictions: {error}") from error
            return np.nan
        if np.ndim(value) or not isinstance(np.asarray(value).item(), int | float):
            raise InputError(f"The metric {name!r} must give one number, and gave {value!r}.")
        return float(value) if is_number(float(value)) else np.nan

    for group in range(groups):
        if len(rows := np.flatnonzero((division.group == group) & arguments.has_both)):
            nodes[group], values[group] = len(rows), of(rows)
            drawn[group] = [of(random.choice(rows, len(rows))) for _ in range(_RESAMPLES)]
    return nodes, values, drawn
