"""The family of means: those of numbers, label sets, rankings and further columns, from the sums of their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from evenhop.audits.answers import ModelAnswers, axes_of_means, held_out, require_own_names
from evenhop.audits.family import FamilyFigures, estimate
from evenhop.audits.mean_axes import MeasuredAxis, MeasuredRest
from evenhop.graph import Array
from evenhop.graph.answers import Rankings
from evenhop.measures.axes import Axis
from evenhop.measures.means import Mean, Scored, Sums
from evenhop.records.context import ItemCounts
from evenhop.records.measures import RULED_OUT, MeasureDescription
from evenhop.reduce.memory.grouped import Grouped
from evenhop.reduce.memory.metrics import Arguments, Metric, resample
from evenhop.reduce.memory.sums import Division, Summer
from evenhop.stats.means import GroupMeans
from evenhop.stats.shuffled_means import permutation_test, run_axis_tests

_SHARE_RULED_OUT = 0.2
"""`clear` rules out a gap above this share of a measure's mean size, and in a share any above `RULED_OUT`."""


def audit_means(model: ModelAnswers, grouped: Grouped, metrics: Mapping[str, Metric], seed: int) -> FamilyFigures:
    rows = grouped.rows
    of_nodes, of_items = model.score(rows), model.score_items(rows)
    own = [each.measure.name for each in (*of_nodes, *of_items)]
    taken = [*own, *model.names_of_rates]
    metrics = {(f"metric:{name}" if name in taken else name): metric for name, metric in metrics.items()}
    require_own_names([*own, *metrics], model.names_of_rates)
    measures = {each.measure.name: describe_mean(each) for each in (*of_nodes, *of_items)}
    measures |= {name: MeasureDescription(name, "mean", None, False, None, None) for name in metrics}

    random = np.random.default_rng(seed)
    measurer = _Measurer(of_nodes, metrics, model.arguments(rows) if metrics else None, random)
    overall = {name: estimate(means.mean(0)) for name, means in measurer.means(Division.whole(grouped)).items()}
    labelled = model.labelled(rows)
    measured = [measurer.axis_of_nodes(grouped, name, labelled) for name in axes_of_means(grouped)]
    if (item_axis := model.item_axis()) is not None:
        items, by_item = Division.of_items(item_axis, grouped.min_count), _Measurer(of_items, {}, None, random)
        measured.append(by_item.axis(item_axis, items, lambda: items, held_out(item_axis, of_items)))

    tested = list(zip(measured, run_axis_tests([each.weighted_tests for each in measured]), strict=True))
    axes = {each.axis.name: each.describe(measures, outcome) for each, outcome in tested}
    findings = [finding for each, outcome in tested if outcome for finding in each.findings(outcome)]
    own_keys = {"constant": model.constant(rows), "ranking": _item_counts(model, rows)}
    return FamilyFigures(measures, overall, axes, findings, own_keys)


def describe_mean(scored: Scored) -> MeasureDescription:
    """A measure's record, with the largest gap that `clear` allows in it."""
    measure, tolerance = scored.measure, None
    if measure.weight:
        size = float(np.average(np.abs(scored.values), weights=scored.weights)) if len(scored.values) else 0
        tolerance = min(_SHARE_RULED_OUT * size, RULED_OUT if measure.is_share else np.inf)
    return MeasureDescription(measure.title, "mean", measure.better, measure.is_share, measure.stratum, tolerance)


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


def _item_counts(model: ModelAnswers, rows: Array) -> ItemCounts | None:
    rankings = model.answers.predicted
    if not isinstance(rankings, Rankings):
        return None
    times_shown, _, _ = rankings.by_item(rows)
    return ItemCounts(rankings.k, len(rankings.item_degree), int(np.count_nonzero(times_shown)))
