"""The further keys that explain a gap: other columns in fine groups, score bins, and the two halves of the nodes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from evenhop.graph import Array, Categories, Column, Graph, Predictions
from evenhop.graph.classes import are_probabilities
from evenhop.graph.groups import Grouping, attribute_groups, quantiles
from evenhop.measures.axes import Axis, is_homophily, is_of_edge_view
from evenhop.measures.cells import GROUP, HALF, LABEL, Cells, ScoreBins
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.hashing import draws, new_salts, scrambled
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.engine import Engine, Within
from evenhop.reduce.memory.grouping import group_by
from evenhop.reduce.memory.sides import no_sides

_FINE_GROUPS = 20
_COARSE_GROUPS = 5
_SCORE_BINS = 40
_MOST_CELLS = 500_000
"""The most cells that a database hands over for slices. With many columns there would be nearly one for each node."""
_LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column that is known when the decision is made, or homophily."""

    grouping: Grouping
    codes: Array
    """[audited node]: its group. These are so fine that little of the column's effect is left inside one."""
    coarse: Array
    """[fine group]: the coarse group, of about five, that it is part of."""


class Columns:
    """`GROUP BY`s without probes, for the keys that only a finding or a slice needs."""

    def __init__(
        self, engine: Engine, graph: Graph, audited: Audited, predictions: Predictions, settings: AuditSettings
    ) -> None:
        self._engine, self._graph, self._audited = engine, graph, audited
        self._predictions, self._seed = predictions, settings.seed
        self.covariates = _covariates(graph, engine.axes, audited.rows, settings)

    @cached_property
    def half(self) -> Array:
        """[audited node]: 0 or 1 at random. See `HALF`."""
        (salt,) = new_salts(np.random.default_rng(self._seed).spawn(3)[2], 1).tolist()
        half: Array = draws(scrambled(self._graph.id_ranks[self._audited.rows]), salt) >> 31
        return half

    def cells(self, keys: Sequence[str], axis: str | None = None, within: Within | None = None) -> Cells:
        """By label, prediction and these covariates, or `HALF`. An axis's groups go under `GROUP`."""
        engine = self._engine
        columns, sizes = dict(engine.outcomes), dict(engine.sizes)
        for key in keys:
            columns[key] = self.half if key == HALF else self.covariates[key].codes
            sizes[key] = 2 if key == HALF else len(self.covariates[key].grouping.names)
        if axis is not None:
            columns[GROUP], sizes[GROUP] = engine.groups[axis], engine.sizes[axis]
        if within is not None:
            is_within = self._is_within(within)
            columns = {key: codes[is_within] for key, codes in columns.items()}
        return group_by(columns, sizes, no_sides(columns[LABEL]), most=_MOST_CELLS if axis is None else None)

    def _is_within(self, within: Within) -> Array:
        axis, code = within
        is_within: Array = self._engine.groups[axis] == code
        return is_within

    @cached_property
    def _log_scores(self) -> Array | None:
        """[audited node, class]: logits, or the logs of probabilities. None unless every class has a score."""
        predictions = self._predictions
        places = [predictions.predicted.code_of(name) for name in self._audited.classes]
        if predictions.scores is None or None in places:
            return None
        scores = predictions.scores[self._audited.rows][:, np.array(places)]
        return np.log(scores.clip(_LEAST_PROBABILITY)) if are_probabilities(scores) else scores

    def score_bins(self, axis: str, within: Within | None, groups: tuple[int, int], label: int) -> ScoreBins | None:
        """How two groups of an axis are scored for the class `label`. None without scores."""
        if self._log_scores is None:
            return None
        group = self._engine.groups[axis]
        is_counted = (group == groups[0]) | (group == groups[1])
        if within is not None:
            is_counted &= self._is_within(within)
        rows = np.flatnonzero(is_counted)
        scores, labels = self._log_scores[rows], self._audited.labels[rows]
        margin = scores[:, label] - np.delete(scores, label, axis=1).max(axis=1)
        edges = _bin_edges(margin, labels == label)

        is_second = group[rows] == groups[1]
        score_bin = (np.searchsorted(edges, margin) - 1).clip(0)
        truth = np.where(labels < 0, 2, labels == label)
        decision = self._audited.predicted[rows] == label
        shape = (2, len(edges) - 1, 3, 2)
        counts = np.bincount(
            np.ravel_multi_index([is_second, score_bin, truth, decision], shape), minlength=math.prod(shape)
        )
        return ScoreBins(edges, counts.reshape(shape), self._threshold(label))

    def _threshold(self, label: int) -> float | None:
        """See `ScoreBins.threshold`."""
        threshold = 0.5 if self._predictions.threshold is None else self._predictions.threshold
        if self._audited.positive is None or self._predictions.top_k is not None or not 0 < threshold < 1:
            return None
        log_odds = float(np.log(threshold / (1 - threshold)))
        return log_odds if label == self._audited.positive else -log_odds


def _bin_edges(margin: Array, is_of_class: Array) -> Array:
    """Quantiles of all the margins, and of the class's own: a rare class lies in only a few of everyone's."""
    shares = np.linspace(0, 1, _SCORE_BINS + 1)
    samples = [sample for sample in (margin, margin[is_of_class]) if len(sample)]
    edges: Array = np.unique([np.quantile(sample, shares) for sample in samples])
    return edges if len(edges) > 1 else np.append(edges, edges + 1)


def _covariates(graph: Graph, axes: Mapping[str, Axis], rows: Array, settings: AuditSettings) -> dict[str, Covariate]:
    covariates = {"degree": _of_numbers(graph.degree(settings.hops, settings.degree)[rows])}
    for name, axis in axes.items():
        if is_of_edge_view(name) and not is_homophily(name) and axis.values is not None:
            covariates[name] = _of_numbers(axis.values[rows])
    for name in graph.sensitive:
        covariates[f"attribute:{name}"] = _of_attribute(name, graph.attributes[name][rows])
    for name in graph.controls:
        if name not in graph.sensitive:
            covariates[f"control:{name}"] = _of_attribute(name, graph.attributes[name][rows])
    bins = axes["homophily"].groups[rows]
    bounds = [None, *(edge / settings.bins for edge in range(1, settings.bins)), None]
    by_share = Grouping(bins.names, tuple(pairwise(bounds)))
    covariates["homophily"] = Covariate(by_share, bins.codes, np.arange(settings.bins))
    return covariates


def _of_attribute(name: str, column: Column) -> Covariate:
    grouping = attribute_groups(name, column)
    if grouping.ranges is None or isinstance(column, Categories):
        return Covariate(grouping, grouping.assign(column).codes, np.arange(len(grouping.names)))
    return _of_numbers(column)


def _of_numbers(values: Array) -> Covariate:
    grouping = quantiles(values, _FINE_GROUPS)
    groups = grouping.assign(values)
    sizes = groups.sizes()
    # A fine group joins the coarse one that its middle node falls in.
    middles = (sizes.cumsum() - sizes / 2) / max(sizes.sum(), 1)
    return Covariate(grouping, groups.codes, (_COARSE_GROUPS * middles).astype(int).clip(0, _COARSE_GROUPS - 1))
