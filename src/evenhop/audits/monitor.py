"""The whole monitor: sums by period in, its figures out."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from evenhop.audits.gates import Gate
from evenhop.audits.monitor_gates import judged_gates, least_limits
from evenhop.audits.watched import Found, WatchedSums
from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.period_sums import EVERYONE, SHARE, Observed, PeriodSums
from evenhop.measures.settings import AuditSettings
from evenhop.records.monitor import MonitorFigures, Period, PeriodFigure, PeriodGroup, PeriodStatus, WatchedMeasure
from evenhop.stats.watching import FALSE_ALARMS, HORIZON
from evenhop.support.options import MonitorOptions
from evenhop.support.version import __version__

_OF_THE_LEAD, _OF_THE_REST, _OF_KNOWN_GAPS, _OF_SHARES = 0.7, 0.06, 0.01, 0.2
"""Parts of the false alarms, with some to spare for misjudged variation. A change in the shares is no alert."""
_FEWER_LABELS, _NEARLY_ALL = 0.95, 0.9
_SUSPECT, _BLIND = 3, 0.25
"""A change of so many standard errors is no all-clear. Nor is a monitor that would miss one of so much."""
_FEWEST_SHOWN = 5
"""A page gets forwarded, and a figure of fewer cases would give them away."""
_LONGEST_WAIT = 3
"""For labels that no time says are coming: so many periods, or as many as the baseline has."""


def monitor(
    observed: Observed,
    options: MonitorOptions,
    settings: AuditSettings,
    tolerance: float,
    gates: Sequence[Gate],
    every: str | None = None,
    maturity: float | None = None,
) -> MonitorFigures:
    baseline, is_mature, min_count = options.baseline, observed.is_mature, max(settings.min_count, _FEWEST_SHOWN)
    if options.maturity is None:
        is_mature = is_mature & ~_lack_labels(observed, baseline)
    has_labels = is_mature & np.array([doubt != "weights_do_not_fit" for doubt in observed.doubts])
    limits, (first, *others) = least_limits(gates, observed), observed.measures

    def watch(sums: PeriodSums, part: float, alarmed: Container[int] = ()) -> WatchedSums:
        return WatchedSums(
            _only(sums, has_labels) if sums.needs_label else sums,
            observed,
            baseline,
            level=FALSE_ALARMS * part,
            tolerance=tolerance,
            gated=limits.get(sums.name, np.inf),
            min_count=min_count,
            alarmed=alarmed,
        )

    rest = [watch(sums, _OF_SHARES if sums.name == SHARE else _OF_THE_REST / (len(others) - 1)) for sums in others]
    found = [each for own in rest for each in own.found()]
    lead = watch(first, _OF_THE_LEAD, {each.period for each in found if each.is_alert})
    found += [*lead.found(), *lead.grown_gaps(FALSE_ALARMS * _OF_KNOWN_GAPS)]
    watched = {own.sums.name: own for own in (lead, *rest)}
    order = list(watched)
    found.sort(key=lambda each: (each.period, order.index(each.figures.measure), -round(each.gravity, 6)))
    standing = [each for each in found if each.period == watched[each.figures.measure].judged_in]

    stale = {
        name
        for name, own in watched.items()
        if own.judged_in is not None and observed.is_mature[own.judged_in + 1 :].sum() > max(baseline, _LONGEST_WAIT)
    }
    suspect, reach = _suspect(lead, standing), lead.reach()
    doubt: Literal["not_judged", "stale", "too_few_cases", "possible_change"] | None = None
    if lead.judged_in is None or lead.sums.name in stale:
        doubt = "not_judged" if lead.judged_in is None else "stale"
    elif suspect is not None:
        doubt = "possible_change"
    elif lead.sums.is_share and (reach[0].change or 1) > _BLIND:
        doubt = "too_few_cases"
    return MonitorFigures(
        version=__version__,
        status="changed" if any(each.is_alert for each in standing) else "undecided" if doubt else "steady",
        doubt=doubt,
        task=observed.task,
        graph=observed.graph,
        classes=list(observed.classes),
        positive=observed.positive,
        hops=settings.hops,
        degree=settings.degree,
        min_count=min_count,
        baseline=baseline,
        every=every,
        maturity=maturity,
        false_alarms=FALSE_ALARMS,
        horizon=HORIZON,
        measures={name: _described(own, observed.names) for name, own in watched.items()},
        alerts=[each.figures for each in found if each.is_alert],
        shifts=[each.figures for each in found if not each.is_alert],
        suspect=suspect and suspect.figures,
        known=lead.known(),
        reach=reach,
        gates=judged_gates(gates, observed, watched, standing, stale, min_count),
        periods=_periods(observed, watched, is_mature, baseline, min_count),
    )


def _only(sums: PeriodSums, is_kept: Array) -> PeriodSums:
    return replace(
        sums,
        by_axis={axis: totals.only(is_kept) for axis, totals in sums.by_axis.items()},
        strata={axis: strata.only(is_kept) for axis, strata in sums.strata.items()},
    )


def _lack_labels(observed: Observed, baseline: int) -> Array:
    """[period]: whether some decision has clearly fewer labels than in any period of the baseline.

    Those that are missing may be the slow kind, such as the cases that the model missed. A team that labels a fixed
    number of a growing population has a falling share and nothing missing, so there the number must fall too.
    """
    nodes, labelled = observed.decided, observed.labelled
    shares = quotient(labelled, nodes)
    is_usual = (nodes[:baseline] > 0) & labelled[:baseline].any(axis=1, keepdims=True)
    least_share, fewest = (np.where(is_usual, each[:baseline], np.inf).min(axis=0) for each in (shares, labelled))
    least_share, fewest = (np.where(is_usual.any(axis=0), each, 0) for each in (least_share, fewest))
    error = np.sqrt(quotient(least_share * (1 - least_share), nodes))
    is_behind = (nodes > 0) & (shares < _FEWER_LABELS * least_share - 2 * error)
    is_behind &= (least_share >= _NEARLY_ALL) | (labelled < fewest)
    return np.asarray(is_behind.any(axis=1) & [design != "weighted" for design in observed.designs])


def _suspect(lead: WatchedSums, standing: Sequence[Found]) -> Found | None:
    told = {(each.figures.axis, each.figures.group) for each in standing if each.figures.measure == lead.sums.name}
    worse = [
        each
        for each in [*lead.latest(1), *lead.latest(2)]
        if each.is_alert
        and each.gravity >= _SUSPECT
        and (not told or (each.figures.axis is None and (None, None) not in told))
    ]
    return max(worse, key=lambda each: (each.figures.axis is None, round(each.gravity, 6)), default=None)


def _described(watched: WatchedSums, names: Sequence[str]) -> WatchedMeasure:
    sums, judged_in = watched.sums, None if watched.judged_in is None else names[watched.judged_in]
    family: Literal["rate", "mean"] = "rate" if sums.is_rate else "mean"
    return WatchedMeasure(
        sums.title,
        family,
        sums.better,
        sums.is_share,
        None,
        watched.least,
        sums.needs_label,
        judged_in,
        watched.variation,
    )


def _periods(
    observed: Observed, watched: Mapping[str, WatchedSums], is_mature: Array, baseline: int, min_count: int
) -> list[Period]:
    figures: dict[tuple[int, tuple[str, str]], dict[str, PeriodFigure]] = defaultdict(dict)
    for name, own in watched.items():
        for period, group, figure in own.figures():
            figures[period, group][name] = figure
    lead, periods = next(iter(watched.values())), []
    in_baseline = {axis: sizes[:baseline].sum(axis=0) for axis, sizes in observed.nodes.items()}
    for period, name in enumerate(observed.names):
        nodes, labelled = int(observed.nodes[EVERYONE][period, 0]), int(observed.labelled[period].sum())
        status: PeriodStatus = "baseline" if period < baseline else "judged"
        if not nodes:
            status = "missing"
        elif observed.doubts[period] == "no_labels" and observed.is_mature[period]:
            status = "no_labels"
        elif not is_mature[period]:
            status = "immature"
        elif observed.doubts[period]:
            status = "labels_in_doubt"
        groups = [
            PeriodGroup(axis, group, int(size), figures[period, (axis, group)])
            for axis, sizes in observed.nodes.items()
            for group, size, usual in zip(observed.groups[axis], sizes[period], in_baseline[axis], strict=True)
            if axis != EVERYONE and sizes[period].any() and max(size, usual) >= min_count
        ]
        design, parts = observed.designs[period] if nodes else None, lead.parts(period) if period >= baseline else {}
        periods.append(Period(name, status, nodes, labelled, design, figures[period, (EVERYONE, "")], groups, parts))
    return periods
