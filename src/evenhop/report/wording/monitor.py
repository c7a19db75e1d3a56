"""A monitor's alerts, gates and verdict, as sentences."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from evenhop.measures.axes import attribute_of, column_of
from evenhop.measures.period_sums import SHARE
from evenhop.records.gates import EACH_GROUP, GateFigures, GateOutcome
from evenhop.records.monitor import Alert, AlertFigures, KnownGap, MonitorFigures, MonitorRecord, PeriodStatus
from evenhop.records.provenance import Provenance
from evenhop.records.record import extended
from evenhop.report.wording.gates import REASONS
from evenhop.report.wording.phrases import axis_title, joined, members, percent, plural
from evenhop.report.wording.units import Unit, number
from evenhop.support.options import ColumnOptions, MonitorOptions
from evenhop.support.spelling import with_flags

AnyChange = TypeVar("AnyChange", bound=AlertFigures)
_NOT_JUDGED: dict[PeriodStatus, str] = {
    "missing": "No node has a prediction in {}, which is shown as missing.",
    "immature": "Labels are still coming for {}, so only what needs none is judged there.",
    "no_labels": "There are no labels for {}, so only what needs none is judged there.",
    "labels_in_doubt": "The labels do not stand for all the nodes in {}, so what needs them all is not judged there.",
}
_FEWEST_IN_BASELINE, _MOST_STRETCHES = 3, 4


def monitor_in_words(
    figures: MonitorFigures, provenance: Provenance, warned: Sequence[str], notes: Sequence[str]
) -> MonitorRecord:
    return extended(
        figures,
        MonitorRecord,
        verdict=_verdict(figures),
        alerts=[extended(each, Alert, text=change_in_words(figures, each)) for each in figures.alerts],
        shifts=[extended(each, Alert, text=change_in_words(figures, each, is_shift=True)) for each in figures.shifts],
        gates=[_gate_in_words(figures, gate) for gate in figures.gates],
        warnings=[*warned, *_warnings(figures)],
        notes=list(notes),
        provenance=provenance,
    )


def who(monitor: MonitorFigures, axis: str | None, group: str | None) -> str:
    if axis is None or group is None:
        return "all nodes"
    if attribute_of(axis) is not None and group in ("missing", "new values"):
        return f"nodes whose {axis_title(axis)} is missing or new"
    return members(axis, group, monitor.hops, monitor.degree)


def when(first: str | None, last: str | None = None) -> str:
    """One period, or a stretch of them. A bare number would not read as one."""
    names = list(dict.fromkeys(filter(None, (first, last))))
    word = ("period " if len(names) == 1 else "periods ") if all(map(str.isdigit, names)) else ""
    return word + " to ".join(names)


def level(monitor: MonitorFigures, measure: str, value: float, beside: float | None = None) -> str:
    return percent(value) if monitor.measures[measure].is_share else number(value, beside)


def change_in_words(monitor: MonitorFigures, change: AlertFigures, *, is_shift: bool = False) -> str:
    title, unit = monitor.measures[change.measure].title, Unit.of(change.measure, monitor.measures)
    whom, way = who(monitor, change.axis, change.group), "fell" if change.value < 0 else "rose"
    before, after = (level(monitor, change.measure, each, change.value) for each in (change.before, change.after))
    subject = f"The share of {whom}" if change.measure == SHARE else f"For {whom}, the {title}"
    if change.against is not None:
        subject = f"The gap in {title} between {whom} and {who(monitor, change.axis, change.against)}"
        before, after = unit.gap(change.before), unit.gap(change.after)
    size, low, high = map(unit.signed, (change.value, change.low, change.high))
    text = (
        f"{subject} {way} from {before} in the baseline to {after} in {when(change.start, change.period)}: a "
        f"change of {size}{unit.suffix} (95% interval {low} to {high})."
    )
    if change.since != change.start:
        text += f" It began in {when(change.since)}."
    if change.measure != SHARE and (is_shift or abs(change.from_mix) >= abs(change.value) / 4):
        text += f" A new mix of nodes accounts for {unit.signed(change.from_mix)}{unit.suffix}."
    return text


def known_in_words(monitor: MonitorFigures, gap: KnownGap) -> str:
    worst, best = (level(monitor, gap.measure, each, gap.best - gap.worst) for each in (gap.worst, gap.best))
    return (
        f"In the baseline, the {monitor.measures[gap.measure].title} was {worst} for "
        f"{who(monitor, gap.axis, gap.group)}, against {best} for {who(monitor, gap.axis, gap.against)}."
    )


def stretch(monitor: MonitorFigures, first: int, last: int) -> str:
    return when(monitor.periods[first].name, monitor.periods[last].name)


def periods_not_judged(monitor: MonitorFigures) -> Iterator[str]:
    stretches: dict[PeriodStatus, list[str]] = {}
    for status, run in groupby(range(len(monitor.periods)), lambda period: monitor.periods[period].status):
        periods = list(run)
        stretches.setdefault(status, []).append(stretch(monitor, periods[0], periods[-1]))
    for status, sentence in _NOT_JUDGED.items():
        if found := stretches.get(status):
            more = [f"{len(found) - _MOST_STRETCHES:,} earlier stretches"] if len(found) > _MOST_STRETCHES + 1 else []
            yield sentence.format(joined([*found[-_MOST_STRETCHES:], *more] if more else found))


def why_undecided(monitor: MonitorFigures) -> str:
    lead = monitor.measures[monitor.lead]
    if monitor.suspect is not None:
        return f"One change is large, and needs another period to tell. {change_in_words(monitor, monitor.suspect)}"
    if monitor.doubt == "stale":
        return f"The {lead.title} has not been judged since {when(lead.judged_in)}."
    if monitor.doubt == "not_judged":
        return f"The {lead.title} could not be judged in any period after the baseline."
    if monitor.doubt == "too_few_cases":
        return f"With so few cases, or so much variation, two periods would not show 25 points less {lead.title}."
    return ""


def parts_in_words(monitor: MonitorFigures) -> str:
    """By the axis whose shares explain most, in the latest judged period."""
    lead, unit = monitor.measures[monitor.lead], Unit.of(monitor.lead, monitor.measures)
    parts = next((period.parts for period in monitor.periods if period.name == lead.judged_in), {})
    if not parts:
        return ""
    axis, part = max(parts.items(), key=lambda each: round(abs(each[1].shares), 9))
    return (
        f"In {when(lead.judged_in)}, the {lead.title} of all nodes differs from the baseline's by "
        f"{unit.signed(part.shares + part.rates)}{unit.suffix}. By {axis_title(column_of(axis))}, "
        f"{unit.signed(part.shares)} comes from which groups the cases are in, and {unit.signed(part.rates)} from how "
        "each group did."
    )


def standing(monitor: MonitorFigures, changes: Sequence[AnyChange]) -> list[AnyChange]:
    """Two axes may have the very same group, such as the nodes without a neighbour and those without a tenure."""
    found: dict[tuple[object, ...], AnyChange] = {}
    for each in filter(monitor.stands, changes):
        found.setdefault((each.measure, each.start, each.cases, round(each.before, 9), round(each.after, 9)), each)
    return list(found.values())


def _of_the_lead(monitor: MonitorFigures) -> AlertFigures | None:
    """What stands of the leading measure of all the nodes, which a reader wants to know whatever else has changed."""
    changes = (*monitor.alerts, *monitor.shifts, *filter(None, [monitor.suspect]))
    return next(
        (each for each in changes if monitor.stands(each) and (each.measure, each.axis) == (monitor.lead, None)), None
    )


def _verdict(monitor: MonitorFigures) -> str:
    alerts, shifts = (standing(monitor, each) for each in (monitor.alerts, monitor.shifts))
    lead, last = monitor.measures[monitor.lead], monitor.periods[-1].name
    if alerts:
        since = next(period.name for period in monitor.periods if any(each.since == period.name for each in alerts))
        said = [f"Changed since {when(since)}.", change_in_words(monitor, alerts[0])]
        if (overall := _of_the_lead(monitor)) is not None and overall is not alerts[0]:
            said.append(change_in_words(monitor, overall, is_shift=overall in shifts))
            said += ["That alone is no alert yet."] if overall is monitor.suspect else []
        if others := sum(each not in (alerts[0], overall) for each in alerts):
            said.append(f"{plural(others, 'other alert')} {'stands' if others == 1 else 'stand'} too.")
    elif monitor.doubt:
        said = ["No alert stands, but that is no all-clear.", why_undecided(monitor)]
    else:
        said = [
            f"No alert stands in {when(last)}, against the baseline of {stretch(monitor, 0, monitor.baseline - 1)}."
        ]
    if lead.judged_in not in (None, last) and monitor.doubt != "stale":
        said.append(f"The {lead.title} has been judged up to {when(lead.judged_in)}.")
    if not alerts:
        if shifts:
            said.append(f"The mix of nodes has changed. {change_in_words(monitor, shifts[0], is_shift=True)}")
        if monitor.alerts:
            said.append(f"An earlier alert last stood in {when(monitor.alerts[-1].period)}.")
        if monitor.known:
            said.append(f"The baseline already had {plural(len(monitor.known), 'gap')}.")
    return " ".join(said)


def _warnings(monitor: MonitorFigures) -> Iterator[str]:
    usable = sum(period.status != "missing" for period in monitor.periods[: monitor.baseline])
    if usable < _FEWEST_IN_BASELINE:
        yield with_flags(
            f"A baseline of {plural(usable, 'period')} says little of how much periods vary, so false alarms may be "
            f"more common than stated. A {MonitorOptions.baseline(6)} is safer."
        )
    if monitor.doubt == "stale" and monitor.maturity is None:
        yield with_flags(
            "The later periods have fewer labels than the baseline, so they may lack the slow ones. Say when each came "
            f"with {ColumnOptions.label_time_column}, or pass {MonitorOptions.maturity(0)} if no more will come."
        )


def _gate_in_words(monitor: MonitorFigures, gate: GateFigures) -> GateOutcome:
    measure = max((name for name in monitor.measures if gate.gap.casefold().endswith(name.casefold())), key=len)
    judged_in = monitor.measures[measure].judged_in
    if gate.reason == "missing_predictions":
        outcome = "it cannot be judged: many nodes no longer get a prediction."
    elif gate.reason is not None:
        not_judged = f"it has not been judged {f'since {when(judged_in)}' if judged_in else 'after the baseline'}"
        outcome = f"{REASONS.get(gate.reason, not_judged)}."
    elif gate.compared and gate.compared > 0:
        least, whom = "at least " if gate.on == "interval" else "", who(monitor, gate.axis, gate.group)
        outcome = f"in {when(judged_in)} it is worse by {least}{gate.compared:.4f}, for {whom}."
    else:
        outcome = f"no such change stands in {when(judged_in)}."
    if gate.passed and gate.worst_case is not None and gate.worst_case > gate.limit:
        outcome += f" It may still be worse by {gate.worst_case:.4f}."
    of_groups = any(each.measure == measure and each.axis for each in filter(monitor.stands, monitor.alerts))
    if gate.passed and of_groups and gate.gap.casefold() == measure.casefold():
        outcome += f" A group has an alert, which {EACH_GROUP}.{measure} would gate."
    return extended(gate, GateOutcome, text=f"{gate.gap} must not be worse by more than {gate.limit:g}, and {outcome}")
