"""The changes in two models' means, on the same nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evenhop.audits.changes import ChangeEstimate, ChangeEstimates, PairedGroups
from evenhop.audits.means import by_item_degree, described_means
from evenhop.measures.axes import Axis
from evenhop.reduce import HeldModel
from evenhop.reduce.grouped import Grouped
from evenhop.reduce.sums import Division, Summer, weights_of_means
from evenhop.stats.means import GroupMeans, change_of_gap

_Summers = Mapping[str, Sequence[Summer[Any]]]
"""For each measure: before, after, and of each node's own change, in which what the models share cancels."""


class PairedMeans:
    def __init__(self, before: HeldModel[Any], after: HeldModel[Any], grouped: Grouped[Any]) -> None:
        is_audited, self._grouped, self._is_labelled = grouped.is_audited, grouped, after.is_labelled
        of_nodes, weights = after.summers(is_audited), weights_of_means(grouped)
        items, old_items = after.items(is_audited, weights), before.items(is_audited, weights)

        def weighed(summers: Sequence[Summer[Any]]) -> list[Summer[Any]]:
            return [each.weighed(weights, stands_for_all=grouped.weighing.stands_for_all) for each in summers]

        self.measures = described_means(after, [*weighed(of_nodes), *(items.summers if items else ())])
        self.axes: dict[str, Axis] = dict(grouped.axes_with_values)
        self._of_nodes = {name: weighed(three) for name, three in _paired(before.summers(is_audited), of_nodes).items()}
        self._by_item: PairedGroups | None = None
        if items is not None and old_items is not None:
            axis, division = by_item_degree(items, grouped.min_count)
            self.axes[axis.name], self._by_item = axis, _groups(_paired(old_items.summers, items.summers), division)

    def overall(self) -> ChangeEstimates:
        return _groups(self._of_nodes, Division.whole(self._grouped, self._is_labelled)).changes[0]

    def groups(self, axis: str) -> PairedGroups:
        if self._by_item is not None and axis not in self._grouped.axes:
            return self._by_item
        return _groups(self._of_nodes, Division.by_axis(self._grouped, axis, self._is_labelled))

    def rest(self, axis: str) -> PairedGroups | None:
        division = Division.of_rest(self._grouped, axis, self._is_labelled)
        return _groups(self._of_nodes, division) if division.sizes[0] else None


def _paired(before: Sequence[Summer[Any]], after: Sequence[Summer[Any]]) -> _Summers:
    return {new.measure.name: new.paired(old) for old, new in zip(before, after, strict=True)}


def _groups(summers: _Summers, division: Division[Any]) -> PairedGroups:
    means = {name: [GroupMeans.of(each.over(division)) for each in three] for name, three in summers.items()}
    changes = [_of_group(means, code) for code in range(len(division.sizes))]
    gaps = {name: _of_gap(*three) for name, three in means.items()}
    return PairedGroups(division.sizes.tolist(), division.labelled.tolist(), division.large.tolist(), changes, gaps)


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
