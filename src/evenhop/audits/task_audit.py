"""The audit of every measure that is a mean over nodes: of numbers, label sets, rankings and further columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Literal, cast

import numpy as np

from evenhop.audits.context import graph_summary, settings_record
from evenhop.audits.coverage import MissingPredictions, overall_coverage
from evenhop.audits.roots import under_their_roots
from evenhop.audits.status import RULED_OUT, overall_status
from evenhop.audits.task_axes import MeasuredAxis, MeasuredRest, figure
from evenhop.audits.tasks import Task, require_own_names
from evenhop.engines.grouped import Grouped, LazyProbes
from evenhop.engines.metrics import Arguments, Metric, resample
from evenhop.engines.sums import Division, Summer
from evenhop.graph import Array
from evenhop.graph.answers import Rankings, labelled_nodes
from evenhop.measures.axes import Axis, column_of, is_homophily, is_of_edge_view
from evenhop.measures.means import Mean, Scored, Sums
from evenhop.measures.measure import COVERAGE
from evenhop.measures.settings import AuditSettings
from evenhop.records.context import Scope
from evenhop.records.task_audit import (
    ItemCounts,
    MeasureDescription,
    TaskAuditFigures,
    TaskAxis,
    TaskFindingFigures,
)
from evenhop.relational.rowwise import filled, positions
from evenhop.stats.means import GroupMeans
from evenhop.stats.shuffled_means import permutation_test, run_axis_tests
from evenhop.support.version import __version__

SHARE_RULED_OUT = 0.2
"""`clear` rules out a gap above this share of a measure's mean size, and in a share any above `RULED_OUT`."""
ABOUT_COVERAGE = MeasureDescription(COVERAGE, better="higher", is_share=True, stratum=None, tolerance=None)
_TaskName = Literal["number", "labels", "ranking", "measure"]


def audit_task(
    task: Task,
    settings: AuditSettings,
    metrics: Mapping[str, Metric] = {},
    threshold: float | None = None,
    probes: LazyProbes | None = None,
) -> TaskAuditFigures:
    """The audit of a task's measures, and of the user's `metrics`. `threshold` is only recorded."""
    graph, audited = task.graph, task.select(task.split)
    of_nodes, of_items = task.score(audited.rows), task.score_items(audited.rows)
    own = [each.measure.name for each in (*of_nodes, *of_items)]
    taken = [*own, *task.names_in_use]
    metrics = {(f"metric:{name}" if name in taken else name): metric for name, metric in metrics.items()}
    require_own_names([*own, *metrics], task.names_in_use)
    grouped = Grouped(graph, audited, settings, probes)
    random = np.random.default_rng(settings.seed)
    measurer = _Measurer(of_nodes, metrics, task.arguments(audited.rows) if metrics else None, random)
    labelled = filled(audited.rows, True) if of_items else labelled_nodes(graph)[audited.rows]

    overall = measurer.means(Division.whole(grouped))
    node_axes = defined_axes(grouped)
    measured = [measurer.axis_of_nodes(grouped, name, labelled) for name in node_axes]
    missing = MissingPredictions(graph, audited, node_axes)
    if (item_axis := task.item_axis()) is not None:
        is_held_out = np.isin(positions(item_axis.groups.codes), of_items[0].rows)
        by_item = _Measurer(of_items, {}, None, random)
        items = Division.of_items(item_axis, settings.min_count)
        measured.append(by_item.axis(item_axis, items, lambda: items, is_held_out))
    about = {each.measure.name: about_measure(each) for each in (*of_nodes, *of_items)}
    about |= {
        name: MeasureDescription(name, better=None, is_share=False, stratum=None, tolerance=None) for name in metrics
    }

    axes: dict[str, TaskAxis] = {}
    findings: list[TaskFindingFigures] = []
    outcomes = run_axis_tests([each.weighted_tests for each in measured])
    for each, outcome in zip(measured, outcomes, strict=True):
        uneven = missing.uneven(each.axis.name, settings.min_count, random)
        axes[each.axis.name] = each.describe(about, outcome, uneven)
        if outcome is not None:
            findings += each.findings(outcome)
    with_one_group: dict[str, Literal["one_group"]] = {
        name: "one_group" for name, axis in axes.items() if sum(bool(group.nodes) for group in axis.compared_groups) < 2
    }
    coverage = figure(overall_coverage(audited))
    return TaskAuditFigures(
        version=__version__,
        task=cast(_TaskName, task.name),
        graph=graph_summary(graph),
        audited=len(audited.rows),
        labelled=int(labelled.sum()),
        status=overall_status(axes, with_one_group),
        measures=about | {COVERAGE: ABOUT_COVERAGE},
        overall={name: figure(means.mean(0)) for name, means in overall.items()} | {COVERAGE: coverage},
        constant=task.constant(audited.rows),
        ranking=_item_counts(task, audited.rows),
        findings=_folded(findings, list(about)),
        axes=axes,
        uninformative=with_one_group,
        settings=settings_record(settings, threshold),
        scope=Scope(
            due=int(audited.due.sum()),
            has_split=task.split is not None,
            has_scores=False,
            positive_is_assumed=False,
            coverage=missing.coverage(),
        ),
        gates=[],
    )


def defined_axes(grouped: Grouped) -> dict[str, Axis]:
    """The axes, without any of homophily that no node has a value for, as in a ranking or without labels."""
    return {name: axis for name, axis in grouped.axes.items() if not (is_homophily(name) and axis.undefined[1].all())}


def about_measure(scored: Scored) -> MeasureDescription:
    """A measure's record, with the largest gap that `clear` allows in it."""
    measure, tolerance = scored.measure, None
    if measure.weight:
        size = float(np.average(np.abs(scored.values), weights=scored.weights)) if len(scored.values) else 0
        tolerance = min(SHARE_RULED_OUT * size, RULED_OUT if measure.is_share else np.inf)
    return MeasureDescription(measure.title, measure.better, measure.is_share, measure.stratum, tolerance)


class _Measurer:
    """Gives each measure's and each metric's means over any division of the nodes, or of the items."""

    def __init__(
        self,
        scored: Sequence[Scored],
        metrics: Mapping[str, Metric],
        arguments: Arguments | None,
        random: np.random.Generator,
    ) -> None:
        self._summers = {each.measure.name: Summer(each) for each in scored}
        self._metrics, self._arguments, self._random = metrics, arguments, random
        # A metric's draws must not move those of the other measures.
        self._of_metrics = random.spawn(1)[0]

    def means(self, division: Division) -> dict[str, GroupMeans]:
        return self._own_means(division) | self._resampled(division)

    def _own_means(self, division: Division) -> dict[str, GroupMeans]:
        return {name: GroupMeans.of(summer.over(division)) for name, summer in self._summers.items()}

    def axis_of_nodes(self, grouped: Grouped, name: str, labelled: Array) -> MeasuredAxis:
        with_links = cache(lambda: Division.by_axis(grouped.with_links, name))
        measured = self.axis(grouped.axes[name], Division.by_axis(grouped, name), with_links, labelled)
        if measured.axis.rest is None:
            return measured
        rest = Division.of_rest(grouped, name)
        return replace(measured, rest=MeasuredRest(rest, self._own_means(rest)))

    def axis(self, axis: Axis, division: Division, with_links: Callable[[], Division], labelled: Array) -> MeasuredAxis:
        """`with_links` gives the division with its probes, should a finding call for them."""

        def sums_with_links(summer: Summer, sums: Sums) -> Sums:
            return sums if division.links is not None else summer.over(with_links())

        means, tests = {}, {}
        for name, summer in self._summers.items():
            sums = summer.over(division)
            means[name] = GroupMeans.of(sums)
            if test := permutation_test(sums, partial(sums_with_links, summer, sums), means[name], self._random):
                tests[name] = test
        return MeasuredAxis(axis, division, labelled, means | self._resampled(division), tests, None)

    def _resampled(self, division: Division) -> dict[str, GroupMeans]:
        """A metric has no value for each node, so it takes its allowance for linked nodes from the model's errors."""
        if self._arguments is None:
            return {}
        errors = Scored(Mean("", ""), *self._arguments.errors())
        of_errors = GroupMeans.of(Summer(errors).over(division))
        means = {}
        for name, metric in self._metrics.items():
            nodes, values, drawn = resample(name, metric, self._arguments, division, self._of_metrics)
            means[name] = replace(of_errors, measure=Mean(name, name, weight=0)).resampled(nodes, values, drawn)
        return means


def _item_counts(task: Task, rows: Array) -> ItemCounts | None:
    rankings = task.answers.predicted
    if not isinstance(rankings, Rankings):
        return None
    times_shown, _, _ = rankings.by_item(rows)
    return ItemCounts(rankings.k, len(rankings.item_degree), int(np.count_nonzero(times_shown)))


def _folded(findings: Sequence[TaskFindingFigures], measures: Sequence[str]) -> list[TaskFindingFigures]:
    """One root for each column that divides the nodes. Homophily is hindsight, so it comes last."""
    families: dict[str, list[TaskFindingFigures]] = {}
    for each in sorted(findings, key=lambda each: (not each.robust, measures.index(each.gap), each.axis != "degree")):
        family = families.setdefault(column_of(each.axis), [])
        # The outer quantiles are often the tails themselves, and are not said again.
        if all(_quoted(each) != _quoted(other) for other in family):
            family.append(each)
    return under_their_roots(sorted(families.values(), key=_importance))


def _importance(family: Sequence[TaskFindingFigures]) -> tuple[bool, ...]:
    root = family[0]
    return is_homophily(root.axis), not root.robust, is_of_edge_view(root.axis)


def _quoted(finding: TaskFindingFigures) -> tuple[str, ...]:
    return finding.gap, finding.contrast.lower.group, finding.contrast.higher.group
