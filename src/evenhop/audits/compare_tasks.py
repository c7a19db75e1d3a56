"""Two models whose measures are means: on the same nodes, or as two stored audits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from evenhop.audits.changes import (
    AxisEstimates,
    ChangeEstimate,
    ChangeEstimates,
    ComparisonEstimates,
    GroupEstimates,
)
from evenhop.audits.compare import change_of_coverage, in_common, paired_figures
from evenhop.audits.task_audit import ABOUT_COVERAGE, about_measure, defined_axes
from evenhop.audits.tasks import Task, require_own_names
from evenhop.engines.audited import Selected
from evenhop.engines.grouped import Grouped, LazyProbes
from evenhop.engines.sums import Division, Summer
from evenhop.graph import Array
from evenhop.graph.answers import labelled_nodes
from evenhop.graph.predictions import joint_split
from evenhop.measures.axes import Axis
from evenhop.measures.means import Scored
from evenhop.measures.measure import COVERAGE
from evenhop.measures.settings import AuditSettings
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.task_audit import MeasureDescription
from evenhop.relational.rowwise import filled, positions
from evenhop.stats.means import GroupMeans, change_of_gap


def compare_tasks(
    before: Task, after: Task, settings: AuditSettings, probes: LazyProbes | None = None
) -> ComparisonFigures:
    """The paired comparison, on the audited nodes that both models answer for."""
    graph, split = after.graph, joint_split(before.split, after.split)
    old, new = before.select(split), after.select(split)
    rows = in_common(old.rows, new.rows)
    grouped = Grouped(graph, Selected(rows, new.due), settings, probes)
    of_nodes = _PairedMeasures(before.score(rows), after.score(rows))
    of_items = _PairedMeasures(before.score_items(rows), after.score_items(rows))
    require_own_names([*of_nodes.about, *of_items.about], after.names_in_use)
    labelled = filled(rows, True) if of_items.about else labelled_nodes(graph)[rows]

    overall = _of_group(of_nodes.over(Division.whole(grouped)), 0)
    overall[COVERAGE] = change_of_coverage(old, new)
    gaps: ChangeEstimates = {}
    axes: dict[str, AxisEstimates] = {}

    def add_axis(axis: Axis, division: Division, measures: _PairedMeasures, has_label: Array) -> None:
        means = measures.over(division)
        gaps.update({f"{axis.name}.{name}": _of_gap(*each) for name, each in means.items()})
        groups = _groups((*axis.groups.names, axis.undefined[0]), division, means, has_label)
        rest = None
        if axis.rest is not None:
            of_rest = Division.of_rest(grouped, axis.name)
            (rest,) = _groups([axis.rest], of_rest, measures.over(of_rest), has_label)
        better = {name: each.better for name, each in measures.about.items()}
        axes[axis.name] = AxisEstimates.of_same_nodes(groups, division.large.tolist(), rest, better, settings.min_count)

    node_axes = defined_axes(grouped)
    for name, axis in node_axes.items():
        add_axis(axis, Division.by_axis(grouped, name), of_nodes, labelled)
    if (item_axis := after.item_axis()) is not None:
        is_held_out = np.isin(positions(item_axis.groups.codes), of_items.first_rows)
        add_axis(item_axis, Division.of_items(item_axis, settings.min_count), of_items, is_held_out)

    estimates = ComparisonEstimates(overall, gaps, axes)
    figures = paired_figures(estimates, graph, settings, node_axes, (old, new), len(rows))
    about = of_nodes.about | of_items.about | {COVERAGE: ABOUT_COVERAGE}
    return structs.replace(figures, task=after.name, measures=about)


class _PairedMeasures:
    """Each measure before, after, and as each node's own change, in which what the models share cancels."""

    def __init__(self, before: Sequence[Scored], after: Sequence[Scored]) -> None:
        self.about: dict[str, MeasureDescription] = {each.measure.name: about_measure(each) for each in after}
        self.first_rows = after[0].rows if after else np.empty(0, int)
        self._summers: dict[str, list[Summer]] = {}
        for old, new in zip(before, after, strict=True):
            old, new = _only(old, np.isin(old.rows, new.rows)), _only(new, np.isin(new.rows, old.rows))
            bounds = (-1, 1) if new.bounds == (0, 1) else None
            change = replace(
                new, measure=replace(new.measure, is_rate=False), values=new.values - old.values, bounds=bounds
            )
            self._summers[new.measure.name] = [Summer(replace(each, strata=None)) for each in (old, new, change)]

    def over(self, division: Division) -> dict[str, list[GroupMeans]]:
        """For each measure, the groups' means before, after, and of the change."""
        return {name: [GroupMeans.of(each.over(division)) for each in three] for name, three in self._summers.items()}


def _only(scored: Scored, kept: Array) -> Scored:
    weights = None if scored.weights is None else scored.weights[kept]
    return replace(scored, rows=scored.rows[kept], values=scored.values[kept], weights=weights)


def _groups(
    names: Sequence[str], division: Division, means: Mapping[str, Sequence[GroupMeans]], has_label: Array
) -> list[GroupEstimates]:
    nodes, labelled = division.sizes.tolist(), division.count(has_label).tolist()
    return [
        GroupEstimates.of_same_nodes(name, nodes[code], labelled[code], _of_group(means, code))
        for code, name in enumerate(names)
    ]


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
