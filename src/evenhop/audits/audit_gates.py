"""Ceilings and floors on an audit's figures: `--fail-above` and `--fail-below`."""

from collections.abc import Sequence
from typing import NamedTuple

from evenhop.audits.gates import (
    WORST,
    WORST_RATES,
    Gate,
    Gauge,
    axis_and_name,
    find_named,
    lacking_predictions,
    least_covered,
    names_coverage,
    rests_on_positives,
    unless_lacking,
)
from evenhop.audits.groups import interval_of
from evenhop.measures.axes import find_axis
from evenhop.measures.gaps import ALL_GAPS, OPPORTUNITY_MEAN
from evenhop.measures.measure import BETTER_OVERALL, COVERAGE, RECALL, Direction
from evenhop.records.audit import AuditFigures
from evenhop.records.gates import GateFigures
from evenhop.records.groups import Estimate, Gap, PositiveCounts
from evenhop.records.record import present
from evenhop.records.task_audit import FigureGap, TaskAuditFigures
from evenhop.stats.intervals import Interval
from evenhop.support.errors import require_choice

_BETTER_BY_AXIS: dict[str, Direction | None] = {name: kind.better for name, kind in ALL_GAPS.items()}
_BETTER_BY_AXIS |= {name: measure.better for name, measure in WORST_RATES.items()}
_POINTLESS: dict[str, Direction] = {"above": "higher", "below": "lower"}
"""A figure that is better when higher takes no ceiling, and one that is better when lower takes no floor."""
_RARE = 0.1


def check_limits(
    gates: Sequence[Gate], classes: AuditFigures | None, means: TaskAuditFigures | None
) -> tuple[list[GateFigures], list[GateFigures]]:
    """The outcomes of the gates on a classifier's audit, and of those on an audit of means, which may be inside it."""
    whole = classes or means
    assert whole is not None
    coverage, min_count = present(present(whole.scope).coverage), int(whole.settings.min_count)
    of_classes: list[GateFigures] = []
    of_means: list[GateFigures] = []
    for gate in gates:
        if means is not None and (classes is None or names_a_mean(gate.path, means)):
            outcomes, gauge = of_means, _gauge_of_mean(gate, means)
        else:
            assert classes is not None
            outcomes, gauge = of_classes, _gauge_of_rate(gate, classes)
        if names_coverage(gate.path) and (least := least_covered(coverage)):
            gauge = Gauge(Interval(least.share, least.share, least.share, least.due), coverage=least)
        outcomes.append(gate.judge(gauge, min_count))

    floors = [gate for gate in (*of_classes, *of_means) if names_coverage(gate.gap)]
    lacking = lacking_predictions(coverage)
    if floors:
        lacking = None if all(gate.passed for gate in floors) else least_covered(coverage)
    return unless_lacking(of_classes, lacking), unless_lacking(of_means, lacking)


def require_limit_on_rate(gate: Gate) -> None:
    overall = [name for name, better in BETTER_OVERALL.items() if better != _POINTLESS[gate.fails]]
    gate.require_name(overall, [name for name, better in _BETTER_BY_AXIS.items() if better != _POINTLESS[gate.fails]])


def _gauge_of_rate(gate: Gate, audit: AuditFigures) -> Gauge:
    require_limit_on_rate(gate)

    def gauge(figure: Estimate | None, measure: str, axis: str | None = None) -> Gauge:
        of_positives = rests_on_positives(measure, audit.positive)
        is_rare = of_positives and _has_a_rare_class(audit)
        return Gauge(interval_of(figure), of_positives=of_positives, axis=axis, is_rare=is_rare)

    if "." not in gate.path:
        return gauge(present(audit.overall).get(gate.path), gate.path)
    axis, name = axis_and_name(gate.path, audit.axes)
    if name in WORST_RATES:
        measure = WORST_RATES[name].name
        worst = present(audit.axes[axis].worst).get(measure)
        return gauge(worst, measure, axis)._replace(group=worst.group if worst else None)
    gaps = audit.axes[axis].gaps
    found = gauge(gaps.get(name), ALL_GAPS[name].measure.name, axis)
    if name == OPPORTUNITY_MEAN.name and found.is_rare:
        # A mean over both classes would hide half of the doubt about the rare one.
        return found._replace(grounds=interval_of(gaps[RECALL.name]))
    return found


def _has_a_rare_class(audit: AuditFigures) -> bool:
    positive = audit.positive_code
    return positive is not None and PositiveCounts.of(audit.all_groups, positive).positives < _RARE * audit.labelled


class _Mean(NamedTuple):
    gauge: Gauge
    better: Direction | None


def _means(audit: TaskAuditFigures) -> dict[str, _Mean]:
    """Every figure that a gate may name, by that name."""
    about = audit.measures
    named = {
        key: _Mean(Gauge(interval_of(each), about[key].is_share), about[key].better)
        for key, each in audit.overall.items()
    }
    for name, axis in audit.axes.items():
        for key, gap in axis.gaps.items():
            named[f"{name}.{key}"] = _Mean(Gauge(interval_of(gap), about[key].is_share), "lower")
        for key, worst in axis.worst.items():
            gauge = Gauge(interval_of(worst), about[key].is_share, axis=name, group=worst.group if worst else None)
            named[f"{name}.{WORST}{key}"] = _Mean(gauge, about[key].better)
    return named


def _gauge_of_mean(gate: Gate, audit: TaskAuditFigures) -> Gauge:
    known = {name: each.gauge for name, each in _means(audit).items() if each.better != _POINTLESS[gate.fails]}
    return find_named(gate.flag, gate.path, known)


def names_a_mean(path: str, audit: TaskAuditFigures) -> bool:
    """Whether a figure is of this audit, and not of the classifier's audit that it may be a part of."""
    return find_axis(path, _means(audit)) not in (None, COVERAGE)


def find_gap(audit: AuditFigures | TaskAuditFigures, path: str) -> Gap | FigureGap | None:
    """`path` is AXIS.GAP. An attribute's axis may leave out its `attribute:` prefix."""
    if isinstance(audit, TaskAuditFigures):
        gaps = {f"{name}.{key}": gap for name, axis in audit.axes.items() for key, gap in axis.gaps.items()}
        return find_named("A gap", path, gaps)
    axis, name = axis_and_name(path, audit.axes)
    require_choice(f"The gap in {path!r}", name, ALL_GAPS)
    return audit.axes[axis].gaps.get(name)
