"""The changes in two models' means, on the same nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhop.audits.answers import ModelAnswers, axes_of_means, held_out, require_own_names
from evenhop.audits.changes import ChangeEstimate, ChangeEstimates, PairedGroups
from evenhop.audits.means import describe_mean
from evenhop.graph import Array
from evenhop.measures.means import SHARE_BOUNDS, Scored
from evenhop.reduce.memory.grouped import Grouped
from evenhop.reduce.memory.sums import Division, Summer
from evenhop.stats.means import GroupMeans, change_of_gap

_Summers = Mapping[str, Sequence[Summer]]
"""For each measure: before, after, and of each node's own change, in which what the models share cancels."""


class PairedMeans:
    def __init__(self, before: ModelAnswers, after: ModelAnswers, grouped: Grouped) -> None:
        rows, self._grouped = grouped.rows, grouped
        of_nodes, of_items = after.score(rows), after.score_items(rows)
        require_own_names([each.measure.name for each in (*of_nodes, *of_items)], after.names_of_rates)
        self.measures = {each.measure.name: describe_mean(each) for each in (*of_nodes, *of_items)}
        self.axes = axes_of_means(grouped)
        self._of_nodes, self._labelled = _summers(before.score(rows), of_nodes), after.labelled(rows)
        self._by_item: PairedGroups | None = None
        if (axis := after.item_axis()) is not None:
            self.axes[axis.name] = axis
            summers = _summers(before.score_items(rows), of_items)
            self._by_item = _groups(summers, Division.of_items(axis, grouped.min_count), held_out(axis, of_items))

    def overall(self) -> ChangeEstimates:
        return _groups(self._of_nodes, Division.whole(self._grouped), self._labelled).changes[0]

    def groups(self, axis: str) -> PairedGroups:
        if self._by_item is not None and axis not in self._grouped.axes:
            return self._by_item
        return _groups(self._of_nodes, Division.by_axis(self._grouped, axis), self._labelled)

    def rest(self, axis: str) -> PairedGroups | None:
        division = Division.of_rest(self._grouped, axis)
        return _groups(self._of_nodes, division, self._labelled) if division.sizes[0] else None


def _summers(before: Sequence[Scored], after: Sequence[Scored]) -> _Summers:
    summers = {}
    for old, new in zip(before, after, strict=True):
        old, new = _only(old, np.isin(old.rows, new.rows)), _only(new, np.isin(new.rows, old.rows))
        bounds = (-1, 1) if new.bounds == SHARE_BOUNDS else None
        change = replace(
            new, measure=replace(new.measure, is_rate=False), values=new.values - old.values, bounds=bounds
        )
        summers[new.measure.name] = [Summer(replace(each, strata=None)) for each in (old, new, change)]
    return summers


def _only(scored: Scored, kept: Array) -> Scored:
    weights = None if scored.weights is None else scored.weights[kept]
    return replace(scored, rows=scored.rows[kept], values=scored.values[kept], weights=weights)


def _groups(summers: _Summers, division: Division, has_label: Array) -> PairedGroups:
    means = {name: [GroupMeans.of(each.over(division)) for each in three] for name, three in summers.items()}
    changes = [_of_group(means, code) for code in range(len(division.sizes))]
    gaps = {name: _of_gap(*three) for name, three in means.items()}
    labelled = division.count(has_label).tolist()
    return PairedGroups(division.sizes.tolist(), labelled, division.large.tolist(), changes, gaps)


def _of_group(means: Mapping[str, Sequence[GroupMeans]], group: int) -> ChangeEstimates:
    estimates: ChangeEstimates = dict.fromkeys(means)
    for name, (before, after, change) in means.items():
        old, new, difference = (each.mean(group) for each in (before, after, change))
        if old and new and difference:
            # Changes without bounds may have a long tail, for which only their interval allows.
            error = change.error_if_zero[group] * np.sqrt(change.effect_of_group[group])
            error_if_equal = float(error) if np.isfinite(change.bounds).all() else None
            estimates[name] = ChangeEstimate(old, new, difference, after.measure.better, error_if_equal)
    return estimates


def _of_gap(before: GroupMeans, after: GroupMeans, change: GroupMeans) -> ChangeEstimate | None:
    old, new, difference = before.gap(), after.gap(), change_of_gap(before, after, change)
    if old is None or new is None or difference is None:
        return None
    return ChangeEstimate(old, new, difference, after.measure.better_gap)
