"""Ceilings and floors on an audit's figures: `--fail-above` and `--fail-below`."""

from collections.abc import Sequence

from msgspec import structs

from evenhop.audits.family import interval_of
from evenhop.audits.figure_names import figure_of, look_up, named_figures
from evenhop.audits.gates import (
    Gate,
    Gauge,
    lacking_predictions,
    least_covered,
    names_coverage,
    rests_on_positives,
    unless_doubted,
    unless_lacking,
)
from evenhop.measures.gaps import OPPORTUNITY_MEAN
from evenhop.measures.measure import COVERAGE, RECALL
from evenhop.records.audit import AuditFigures
from evenhop.records.groups import Gap
from evenhop.stats.intervals import Interval

_RARE = 0.1


def with_limits(audit: AuditFigures, gates: Sequence[Gate]) -> AuditFigures:
    """The audit with the outcomes of its gates."""
    outcomes = [gate.judge(_gauge(gate, audit), int(audit.settings.min_count)) for gate in gates]
    lacking = lacking_predictions(audit.scope.coverage)
    if floors := [each for each in outcomes if names_coverage(each.gap)]:
        lacking = None if all(each.passed for each in floors) else least_covered(audit.scope.coverage)
    return structs.replace(audit, gates=unless_lacking(unless_doubted(outcomes, audit.labelling), lacking))


def find_gap(audit: AuditFigures, path: str) -> Gap | None:
    """`path` is AXIS.GAP. An attribute's axis may leave out its `attribute:` prefix."""
    gaps = _gaps(audit)
    named = [each for each in named_figures(audit.measures, audit.axes, gaps) if each.of == "gap"]
    return gaps.get(look_up(path, named, audit.axes, repr(path)).path)


def _gaps(audit: AuditFigures) -> dict[str, Gap | None]:
    return {f"{axis}.{name}": gap for axis, each in audit.axes.items() for name, gap in each.gaps.items()}


def _gauge(gate: Gate, audit: AuditFigures) -> Gauge:
    figures = audit.overall | _gaps(audit)
    named = figure_of(gate, audit.measures, audit.axes, figures)
    if named.measure == COVERAGE and (least := least_covered(audit.scope.coverage)):
        return Gauge(Interval(least.share, least.share, least.share, least.due), coverage=least)
    of_positives = rests_on_positives(named.measure, audit.positive)
    gauge = Gauge(
        interval_of(figures.get(named.path)),
        audit.measures[named.measure].is_share,
        of_positives,
        named.axis,
        is_rare=of_positives and _has_a_rare_class(audit),
    )
    if named.of == "worst" and (worst := audit.axes[named.axis or ""].worst.get(named.measure)):
        return gauge._replace(figure=interval_of(worst), group=worst.group)
    if named.name == OPPORTUNITY_MEAN.name and gauge.is_rare:
        # A mean over both classes would hide half of the doubt about the rare one.
        return gauge._replace(grounds=interval_of(figures[f"{named.axis}.{RECALL.name}"]))
    return gauge


def _has_a_rare_class(audit: AuditFigures) -> bool:
    if audit.positive_code is None:
        return False
    sizes = [sum(group.classes[code].size for group in audit.all_groups) for code in range(2)]
    return sizes[audit.positive_code] < _RARE * sum(sizes)
