"""A monitor's nodes, each in its period, with the labels that came in time and what each of those stands for."""

from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

from evenhop.graph import Array
from evenhop.graph.classes import rarer_of
from evenhop.graph.columns import position_of
from evenhop.graph.timing import Timing
from evenhop.reduce.audited import Audited, Selected, select, select_classified
from evenhop.reduce.calendar import Calendar, calendar_of
from evenhop.reduce.held import AnyAnswers, HeldGraph
from evenhop.reduce.maturity import Arrivals, maturity_of
from evenhop.reduce.reducer import C, Key
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, EdgeOptions, MonitorOptions

_MOST_IN_TIME = 0.75


@dataclass(frozen=True, eq=False)
class Timeline(Generic[C]):
    audited: Selected[C]
    calendar: Calendar
    period: Key[C]
    baseline: int
    maturity: float | None
    """In the calendar's unit. None without label times, and until it is settled."""
    stand_in: int
    """The class of the nodes that have got no label, or -1."""
    is_mature: Array
    """[period]"""

    def is_audited_in(self, periods: range) -> C:
        nodes = self.audited.graph.nodes
        return nodes.all_of(self.audited.is_audited, nodes.among(self.period, periods))

    def of_periods(self, periods: range, nodes: int) -> Selected[C]:
        """Their audited `nodes` alone."""
        return replace(self.audited, is_audited=self.is_audited_in(periods), nodes=nodes)


def require_enough_periods(names: list[str], baseline: int) -> None:
    if len(names) == 1:
        raise InputError(
            f"There is only one period, {names[0]}, and a monitor needs two or more. For one, use `audit`."
        )
    if baseline >= len(names):
        raise InputError(
            f"{MonitorOptions.baseline(baseline)} leaves no period to judge: there are {len(names):,}, from {names[0]} "
            f"to {names[-1]}. Pass {MonitorOptions.baseline(len(names) - 1)} or less."
        )


def timeline_of(
    graph: HeldGraph[C], answers: AnyAnswers, options: MonitorOptions, unlabelled_as: str | None
) -> Timeline[C]:
    nodes, timing, baseline = graph.nodes, graph.timing, options.baseline
    assert timing is not None
    if graph.unused_times is not None:
        raise InputError(
            f"The edges' column {graph.unused_times!r} looks like times, so nodes would be given neighbours from after "
            f"they were scored. Pass {ColumnOptions.time_column(graph.unused_times)}, or, if every edge was known from "
            f"the start, {ColumnOptions.time_column('none')}. {EdgeOptions.as_of} can name the nodes' exact times."
        )
    audited = _selected(graph, answers)
    times = nodes.distribution(timing.scored, audited.is_audited)
    if times.count < audited.nodes:
        raise InputError(
            f"{MonitorOptions.period_column(options.period_column)} is empty for {audited.nodes - times.count:,} of "
            f"the {audited.nodes:,} nodes that have a prediction. Fill it in, or remove those predictions."
        )
    calendar = calendar_of(times, options.every, timing.are_dates, timing.spellings)
    require_enough_periods(calendar.names, baseline)
    periods = len(calendar.names)
    stretch = nodes.search(np.nextafter(calendar.bounds, -np.inf), timing.scored)
    period = nodes.recode(stretch, np.array([-1, *range(periods), -1, -1]), periods)

    stand_in = -1 if unlabelled_as is None else position_of(unlabelled_as, graph.classes) or 0
    maturity, is_in_time, is_mature = None, nodes.everyone, np.ones(periods, bool)
    if timing.labelled is not None:
        arrivals = _arrivals(audited, timing, period, stand_in)
        given = None if options.maturity is None else options.maturity * calendar.unit
        maturity = maturity_of(arrivals, calendar, baseline, given)
        is_mature[:] = maturity.lag is not None
        if maturity.lag is not None:
            is_in_time = nodes.among(nodes.search(np.array([maturity.lag]), arrivals.lag), [-1, 0])
            is_mature = _are_over_by(arrivals.now - maturity.lag, audited, timing, period)
    elif options.maturity:
        is_mature = _are_over_by(times.extremes[1] - options.maturity * calendar.unit, audited, timing, period)

    lag = None if maturity is None or maturity.lag is None else maturity.lag / calendar.unit
    graph = graph.as_it_was(is_in_time, stand_in)
    timeline = Timeline(_selected(graph, answers), calendar, period, baseline, lag, stand_in, is_mature)
    if maturity is not None and lag is not None and maturity.share < _MOST_IN_TIME:
        graph.warn(
            f"Of one class, only {maturity.share:.0%} of the baseline's labels came within {lag:g}"
            f"{' days' if timing.are_dates else ''}, and later ones count in no period. To wait for more, pass a "
            f"larger {MonitorOptions.maturity}."
        )
    if later := int(graph.nodes.counts(timeline.audited.is_due, stretch)[periods + 1]):
        graph.warn(f"{later:,} nodes from after {calendar.names[-1]} have no prediction, and are left out.")
    return _with_the_baselines_positive(timeline)


def _selected(graph: HeldGraph[C], answers: AnyAnswers) -> Selected[C]:
    model = graph.model(answers)
    if model.decisions is None:
        return select(model, model.split)
    return select_classified(model, model.split, model.decisions.positive)


def _arrivals(audited: Selected[C], timing: Timing[C], period: Key[C], stand_in: int) -> Arrivals[C]:
    graph, nodes = audited.graph, audited.graph.nodes
    assert timing.labelled is not None
    kind = nodes.derive(lambda has_label: np.where(has_label > 0, 0, -1), 1, nodes.flag(graph.is_labelled))
    if graph.classes:
        kind = nodes.derive(lambda label: np.where(label == stand_in, -1, label), graph.labels.size, graph.labels)
    came = nodes.distribution(timing.labelled, nodes.among(kind, range(kind.size)), are_many=True)
    lag = nodes.difference(timing.labelled, timing.scored)
    return Arrivals(nodes, period, kind, lag, audited.is_audited, came.extremes[1] if came.count else -np.inf)


def _are_over_by(moment: float, audited: Selected[C], timing: Timing[C], period: Key[C]) -> Array:
    """[period]: whether all its nodes had been scored by then."""
    nodes = audited.graph.nodes
    return np.asarray(
        nodes.counts(audited.is_audited, period, nodes.search(np.array([moment]), timing.scored))[:-1, 1] == 0
    )


def _with_the_baselines_positive(timeline: Timeline[C]) -> Timeline[C]:
    """Where it is a guess, later periods must not change it."""
    audited, nodes = timeline.audited, timeline.audited.graph.nodes
    if not isinstance(audited, Audited) or not audited.positive_is_assumed or audited.graph.sample_weights is not None:
        return timeline
    in_baseline = timeline.is_audited_in(range(timeline.baseline))
    positive = rarer_of(nodes.counts(in_baseline, audited.labels, audited.predicted)[:, :2])
    return replace(timeline, audited=replace(audited, positive=positive))
