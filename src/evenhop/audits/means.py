"""The family of means: those of numbers, label sets, rankings and further columns, from the sums of their values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evenhop.audits.family import FamilyFigures, estimate
from evenhop.audits.mean_axes import MeasuredAxis, MeasuredRest
from evenhop.graph.groups import quantiles
from evenhop.measures.axes import ITEM_DEGREE, Axis
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.means import Mean, Sums
from evenhop.measures.measure import COVERAGE
from evenhop.records.context import ItemCounts
from evenhop.records.measures import RATES, MeasureDescription
from evenhop.reduce import HeldModel, Metric, UsersMetrics, takes_weights
from evenhop.reduce.axes import cut_axis
from evenhop.reduce.grouped import Grouped
from evenhop.reduce.held import Items
from evenhop.reduce.sums import Division, Summer, weights_of_means
from evenhop.stats.means import GroupMeans
from evenhop.stats.shuffled_means import permutation_test, run_axis_tests
from evenhop.support.errors import InputError, listing
from evenhop.support.options import VerdictOptions

_OF_THE_MEAN_SIZE = 2
"""In a measure's own unit, a tolerance of 0.05 is a tenth of its mean size."""


def audit_means(
    model: HeldModel[Any], grouped: Grouped[Any], metrics: Mapping[str, Metric], tolerance: float
) -> FamilyFigures:
    weights, stands_for_all = weights_of_means(grouped), grouped.weighing.stands_for_all
    of_nodes = [each.weighed(weights, stands_for_all=stands_for_all) for each in model.summers(grouped.is_audited)]
    items, metrics = (
        model.items(grouped.is_audited, weights),
        metrics if weights is None else _weighable(metrics, grouped),
    )
    measures = described_means(model, [*of_nodes, *(items.summers if items else ())], tolerance)
    taken = [*measures, *_names_of_rates(model)]
    metrics = {(f"metric:{name}" if name in taken else name): metric for name, metric in metrics.items()}
    _require_own_names([*measures, *metrics], model)
    measures |= {name: MeasureDescription(name, "mean", None, False, None, None) for name in metrics}

    random = np.random.default_rng(grouped.graph.settings.seed)
    # A metric's draws must not move those of the other measures.
    own = model.users_metrics(metrics, grouped.is_audited, weights, random.spawn(1)[0]) if metrics else None
    measurer = _Measurer(of_nodes, own, random)
    whole = Division.whole(grouped, model.is_labelled)
    overall = {name: estimate(means.mean(0)) for name, means in measurer.means(whole).items()}
    measured = [measurer.axis_of_nodes(grouped, name, model.is_labelled) for name in grouped.axes_with_values]
    if items is not None:
        axis, division = by_item_degree(items, grouped.min_count)
        measured.append(_Measurer(items.summers, None, random).axis(axis, division, lambda: division))

    tested = list(zip(measured, run_axis_tests([each.weighted_tests for each in measured]), strict=True))
    axes = {each.axis.name: each.describe(measures, outcome) for each, outcome in tested}
    findings = [finding for each, outcome in tested if outcome for finding in each.findings(outcome)]
    ranking = None if items is None else ItemCounts(items.k, items.total, items.shown)
    constant = model.constant(grouped.is_audited, weights)
    return FamilyFigures(measures, overall, axes, findings, {"constant": constant, "ranking": ranking})


def _weighable(metrics: Mapping[str, Metric], grouped: Grouped[Any]) -> Mapping[str, Metric]:
    """Those that take the weights. Any other would count the labels as if they were drawn at random."""
    if unfit := [name for name, metric in metrics.items() if not takes_weights(metric)]:
        lack = f"The metrics {listing(unfit)} take no keyword `sample_weight`"
        if grouped.graph.sample_weights is not None:
            raise InputError(f"{lack}, and the labels have weights. Add it, as scikit-learn's metrics have it.")
        grouped.graph.warn(f"{lack}, and were left out: the labels follow the model, so they cannot simply be counted.")
    return {name: metric for name, metric in metrics.items() if name not in unfit}


def by_item_degree(items: Items[Any], min_count: int) -> tuple[Axis, Division[Any]]:
    reducer = items.reducer
    axis = cut_axis(reducer, ITEM_DEGREE, items.degree, reducer.distribution(items.degree, reducer.everyone), quantiles)
    return axis, Division.of_items(reducer, axis, items.is_held_out, min_count)


def described_means(
    model: HeldModel[Any], summers: Sequence[Summer[Any]], tolerance: float = VerdictOptions.tolerance.default
) -> dict[str, MeasureDescription]:
    """Each measure's record, with the largest gap that `clear` allows in it."""
    _require_own_names([each.measure.name for each in summers], model)
    described = {}
    for summer in summers:
        mean, ruled_out = summer.measure, None
        if mean.weight:
            ruled_out = 2 * tolerance * min(_OF_THE_MEAN_SIZE * summer.size(), 1 if mean.is_share else np.inf)
        described[mean.name] = MeasureDescription(
            mean.title, "mean", mean.better, mean.is_share, mean.stratum, ruled_out
        )
    return described


def _names_of_rates(model: HeldModel[Any]) -> list[str]:
    """The names that a classifier's own measures and gaps have taken."""
    return [] if model.decisions is None else [*RATES, *ALL_GAPS]


def _require_own_names(names: Sequence[str], model: HeldModel[Any]) -> None:
    """Refuse a measure whose name, in any case, is another's or is that of a column in the table of groups."""
    taken = (*_names_of_rates(model), COVERAGE, "axis", "group", "nodes", "labelled", "in_gaps")
    keys = [name.casefold() for name in (*names, *taken)]
    if repeated := [name for name in dict.fromkeys(names) if keys.count(name.casefold()) > 1]:
        raise InputError(f"The audit has a measure called {listing(repeated)} already. Rename the column or metric.")


class _Measurer:
    """Gives each measure's and each metric's means over any division of the nodes, or of the items."""

    def __init__(
        self, summers: Sequence[Summer[Any]], metrics: UsersMetrics | None, random: np.random.Generator
    ) -> None:
        self._summers = {each.measure.name: each for each in summers}
        self._metrics, self._random = metrics, random

    def means(self, division: Division[Any]) -> dict[str, GroupMeans]:
        return self._own_means(division) | self._resampled(division)

    def _own_means(self, division: Division[Any]) -> dict[str, GroupMeans]:
        return {name: GroupMeans.of(summer.over(division)) for name, summer in self._summers.items()}

    def axis_of_nodes(self, grouped: Grouped[Any], name: str, is_labelled: object) -> MeasuredAxis:
        with_links = cache(lambda: Division.by_axis(grouped.with_links, name, is_labelled))
        measured = self.axis(grouped.axes[name], Division.by_axis(grouped, name, is_labelled), with_links)
        if measured.axis.rest is None:
            return measured
        rest = Division.of_rest(grouped, name, is_labelled)
        return replace(measured, rest=MeasuredRest(rest, self._own_means(rest)))

    def axis(self, axis: Axis, division: Division[Any], with_links: Callable[[], Division[Any]]) -> MeasuredAxis:
        """`with_links` gives the division with its probes, should a finding call for them."""

        def sums_with_links(summer: Summer[Any], sums: Sums) -> Sums:
            return sums if division.links is not None else summer.over(with_links())

        means, tests = {}, {}
        for name, summer in self._summers.items():
            sums = summer.over(division)
            means[name] = GroupMeans.of(sums)
            if test := permutation_test(sums, partial(sums_with_links, summer, sums), means[name], self._random):
                tests[name] = test
        return MeasuredAxis(axis, division, means | self._resampled(division), tests, None)

    def _resampled(self, division: Division[Any]) -> dict[str, GroupMeans]:
        """A metric has no value for each node, so it takes its allowance for linked nodes from the model's errors."""
        if self._metrics is None:
            return {}
        errors, drawn = self._metrics.over(division)
        of_errors = GroupMeans.of(errors)
        return {
            name: replace(of_errors, measure=Mean(name, name, weight=0)).resampled(*each)
            for name, each in drawn.items()
        }
