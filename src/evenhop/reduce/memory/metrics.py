"""A user's functions of labels and predictions, in each group, with bootstrap resamples for their spread."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evenhop.graph import Array
from evenhop.graph.columns import as_number
from evenhop.measures.means import Mean, Scored, Sums
from evenhop.reduce.memory.sums import MemorySummer
from evenhop.reduce.sums import Division
from evenhop.support.errors import InputError, is_number

Metric = Callable[..., Any]
"""It takes the labels and the predictions, and the keyword `sample_weight` where there are weights."""
_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Arguments:
    """What a metric is called with. Each is [node], or for sets of labels [node, label]."""

    true: Array
    predicted: Array
    has_both: Array
    weights: Array | None = None

    @classmethod
    def of_classes(cls, classes: Sequence[str], labels: Array, predicted: Array) -> Self:
        """Classes that are whole numbers, or true and false, are given as numbers, as scikit-learn expects."""
        numbers, names = [as_number(name) for name in classes], np.array(classes)
        if classes[0] == f"not {classes[-1]}":  # One class against the rest.
            names = np.arange(2)
        elif all(each is not None and each.is_integer() for each in numbers) and len(set(numbers)) == len(numbers):
            names = np.array(numbers).astype(np.int64)
        return cls(names[labels], names[predicted], labels >= 0)

    def errors(self) -> tuple[Array, Array]:
        """The rows that have both values, and how wrong each is: its absolute error, or its number of wrong labels."""
        rows = np.flatnonzero(self.has_both)
        true, predicted = self.true[rows], self.predicted[rows]
        wrong = np.abs(true - predicted) if true.dtype.kind == "f" else (true != predicted).astype(float)
        return rows, wrong.sum(axis=1) if wrong.ndim == 2 else wrong


def named_metrics(given: object) -> dict[str, Metric]:
    """From None, one function, several, or a mapping from names to functions."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        named = {str(name): metric for name, metric in given.items()}
    else:
        several = list(given) if isinstance(given, Iterable) else [given]
        named = {getattr(metric, "__name__", "metric"): metric for metric in several}
        if len(named) < len(several):
            raise InputError("Two of the `metrics` have one name. Give a mapping from names to functions.")
    if not all(map(callable, named.values())):
        raise InputError(f"`metrics` takes functions of the labels and the predictions, not {given!r}.")
    return named


def takes_weights(metric: Metric) -> bool:
    try:
        inspect.signature(metric).bind_partial(sample_weight=None)
    except (TypeError, ValueError):
        return False
    return True


class UsersMetrics:
    def __init__(self, functions: Mapping[str, Metric], arguments: Arguments, random: np.random.Generator) -> None:
        self._functions, self._arguments, self._random = functions, arguments, random
        errors = MemorySummer(Scored(Mean("", ""), *arguments.errors()), len(arguments.has_both))
        self._errors = errors.weighed(arguments.weights, stands_for_all=False)

    def over(self, division: Division[Any]) -> tuple[Sums, dict[str, tuple[Array, Array, Array]]]:
        """The sums of the model's errors, and by name what `_resample` gives."""
        drawn = {
            name: _resample(name, metric, self._arguments, division, self._random)
            for name, metric in self._functions.items()
        }
        return self._errors.over(division), drawn


def _resample(
    name: str, metric: Metric, arguments: Arguments, division: Division[Array], random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Each group's number of nodes, its value of the metric, and [group, resample] of bootstrap values.

    A value is NaN where the metric is undefined.
    """
    groups = len(division.sizes)
    is_whole = groups == 2  # One group, and that of the unknowns.
    nodes, values, drawn = np.zeros(groups, int), np.full(groups, np.nan), np.full((groups, _RESAMPLES), np.nan)

    def value_on(rows: Array) -> float:
        weights = {} if arguments.weights is None else {"sample_weight": arguments.weights[rows]}
        try:
            value = metric(arguments.true[rows], arguments.predicted[rows], **weights)
        except (ValueError, ZeroDivisionError) as error:
            if is_whole and np.isnan(values[0]):  # It fails on all the nodes, so no group is to blame.
                raise InputError(f"The metric {name!r} failed on the labels and the predictions: {error}") from error
            return np.nan
        if np.ndim(value) or not isinstance(np.asarray(value).item(), int | float):
            raise InputError(f"The metric {name!r} must give one number, and gave {value!r}.")
        return float(value) if is_number(float(value)) else np.nan

    for group in range(groups):
        rows = np.flatnonzero((division.key.codes == group) & arguments.has_both)
        if len(rows):
            nodes[group], values[group] = len(rows), value_on(rows)
            drawn[group] = [value_on(random.choice(rows, len(rows))) for _ in range(_RESAMPLES)]
    return nodes, values, drawn
