"""The monitor's page: what changed, for whom and since when, a chart for each such group, and every period."""

from collections.abc import Iterator, Sequence

from evenhop.measures.axes import column_of
from evenhop.records.monitor import Alert, AlertFigures, MonitorRecord, Period, PeriodFigure
from evenhop.report.glossary import with_definitions
from evenhop.report.page import (
    PLAIN_NUMBERS,
    UNDEFINED,
    Block,
    Chart,
    Items,
    Page,
    PageTable,
    Section,
    Sheet,
    Text,
    count,
    folded,
    gate_list,
)
from evenhop.report.provenance_section import made_from, provenance_section
from evenhop.report.sheets import grouped_by, model_in_words, not_examined, what_it_does
from evenhop.report.wording.monitor import (
    change_in_words,
    known_in_words,
    parts_in_words,
    periods_not_judged,
    standing,
    stretch,
    who,
    why_undecided,
)
from evenhop.report.wording.phrases import axis_title, capitalised, joined, plural
from evenhop.report.wording.units import Unit

_STATUS = {
    "changed": "The model no longer does as in its baseline",
    "steady": "No alert stands",
    "undecided": "Undecided",
}
_MOST_CHARTS, _MOST_SHOWN, _HARD_TO_SEE = 24, 4, 0.25
_HOW_TO_READ = (
    "An alert is a change for the worse since the baseline that is beyond chance, and that a new mix of nodes does not "
    "explain. A selection rate or a score may alert in either direction. An alert stands until the figure is back.",
    "A shift is a change in a group's share of the nodes, or one that such a change may explain. The model may be as "
    "it was, and people are affected all the same.",
    "A chart's band holds 95% of the periods that are like the baseline, so one point outside it is no alert.",
    "The rank of a score is its place among the baseline's scores. Their lowest and highest tenth are extreme.",
)


def monitor_page(monitor: MonitorRecord) -> Page:
    alerts, shifts = (standing(monitor, each) for each in (monitor.alerts, monitor.shifts))
    sheet, ended = _sheet(monitor, alerts, shifts), _ended(monitor)
    known = Items.tagged("known", [known_in_words(monitor, each) for each in monitor.known])
    not_yet = Items.tagged("not yet", [change_in_words(monitor, monitor.suspect)] if monitor.suspect else [])
    charted = [*alerts, *filter(None, [monitor.suspect]), *ended, *shifts]
    sections = [
        Section("Gates", [sheet.gates]),
        Section("What changed", [_listed("alert", alerts), not_yet, _listed("shift", shifts), _listed("over", ended)]),
        Section("Over time", _charts(monitor, charted)),
        Section("Shares or rates", [Text(parts_in_words(monitor))]),
        Section("Known gaps, which raise nothing until they grow", [known]),
        folded("Each period", [_period_table(monitor)]),
        *(folded(f"By {axis_title(axis)}", list(_axis_tables(monitor, axis))) for axis in _axes(monitor)),
        folded("How large a change would be noticed", [_reach_table(monitor)]),
        folded("Before you conclude", [Items(monitor.notes)]),
        folded("How to read this page", [Items(_HOW_TO_READ)]),
        provenance_section(monitor.provenance),
    ]
    rest = Items.tagged("alert", [each.text for each in alerts[:_MOST_SHOWN] if each.text not in monitor.verdict])
    summary: list[Block] = [
        sheet.gates,
        rest,
        Items.tagged("note", list(periods_not_judged(monitor))),
        Text(parts_in_words(monitor)),
    ]
    title = f"Monitor of {monitor.provenance.model_name or monitor.graph}"
    return with_definitions(
        Page(title, monitor.verdict, sections, monitor.warnings, summary=summary, sheet=sheet), monitor.task
    )


def _listed(tag: str, changes: Sequence[Alert]) -> Items:
    return Items([each.text for each in changes], [tag] * len(changes), _MOST_SHOWN)


def _ended(monitor: MonitorRecord) -> list[Alert]:
    """Each alert that no longer stands, as it last did. The latest comes first."""
    last = {(each.axis, each.group, each.measure, each.against): each for each in monitor.alerts}
    order = [period.name for period in monitor.periods]
    return sorted(
        (each for each in last.values() if not monitor.stands(each)), key=lambda each: -order.index(each.period)
    )


def _axes(monitor: MonitorRecord) -> list[str]:
    return list(dict.fromkeys(group.axis for period in monitor.periods for group in period.groups))


def _sheet(monitor: MonitorRecord, alerts: Sequence[Alert], shifts: Sequence[Alert]) -> Sheet:
    periods, first = monitor.periods, dict[tuple[str | None, str | None], Alert]()
    for each in alerts:
        first.setdefault((each.axis, each.group), each)
    found = [("alert", each.text) for each in first.values()] + [("shift", each.text) for each in shifts[:1]]
    found += [("not yet", change_in_words(monitor, monitor.suspect))] if monitor.suspect else []
    found += [("known", known_in_words(monitor, each)) for each in monitor.known]
    found += [("also", each.text) for each in [*alerts, *shifts[1:]] if each not in first.values()]
    watched = [about.title for about in monitor.measures.values() if about.judged_in is not None]
    tried = f"Each later period was set against the baseline in: {joined(watched)}. " if watched else ""
    return Sheet(
        status=_STATUS[monitor.status] + (", and the mix of nodes has changed" if shifts and not alerts else ""),
        verdict=list(filter(None, [monitor.verdict, parts_in_words(monitor)])),
        model=f"{model_in_words(monitor.provenance)}. {what_it_does(monitor)}",
        population=(
            f"{plural(sum(period.nodes for period in periods), 'node')} of the graph {monitor.graph!r}, in "
            f"{stretch(monitor, 0, -1)}. The baseline is "
            f"{stretch(monitor, 0, monitor.baseline - 1)}. {grouped_by(_axes(monitor))}"
        ),
        gates=gate_list(monitor.gates, monitor.measures),
        findings=Items([text for _, text in found], [tag for tag, _ in found]),
        tried=Items([f"{tried}No fix was tried."]),
        limits=list(filter(None, _limits(monitor))),
        made_from=made_from(monitor.provenance),
        notes=monitor.notes,
        names=[*monitor.classes, *{group.group: None for period in periods for group in period.groups}],
    )


def _limits(monitor: MonitorRecord) -> Iterator[str]:
    lead, unit = monitor.measures[monitor.lead], Unit.of(monitor.lead, monitor.measures)
    yield why_undecided(monitor) if monitor.doubt in ("not_judged", "stale") else ""
    yield from periods_not_judged(monitor)
    if monitor.maturity is not None:
        within = plural(round(monitor.maturity), "day") if monitor.every else f"{monitor.maturity:g}"
        yield f"In every period, a label counts only if it came within {within} of its node."
    everyone, *groups = monitor.reach
    if everyone.change is not None and not (lead.is_share and everyone.change >= 1):
        hard = sum(each.change is None or (lead.is_share and each.change > _HARD_TO_SEE) for each in groups)
        some = (
            f" In {hard} of {plural(len(groups), 'group')}, even 25 points may go unnoticed that long." if hard else ""
        )
        step = f"A sudden change of about {unit.gap(everyone.change)} in the {lead.title} of all nodes"
        yield f"{step} shows within two periods.{some}"
    yield (
        f"A steady model raises some alert within {monitor.horizon} periods up to {monitor.false_alarms:.0%} of "
        "the time. Only changes are judged: whether the baseline was fair takes an audit."
    )
    yield not_examined(_axes(monitor), monitor.task)


def _figure(period: Period, axis: str | None, group: str | None, measure: str) -> PeriodFigure | None:
    if axis is None:
        return period.overall.get(measure)
    return next(
        (each.measures.get(measure) for each in period.groups if (each.axis, each.group) == (axis, group)), None
    )


def _charts(monitor: MonitorRecord, changes: Sequence[AlertFigures]) -> list[Chart]:
    """For each group, its gravest change. All the nodes have a chart whatever happened."""
    measures: dict[tuple[str | None, str | None], str] = {}
    for each in changes:
        measures.setdefault((each.axis, each.group), each.measure)
    judged = (name for name, about in monitor.measures.items() if about.judged_in is not None)
    measures.setdefault((None, None), next(judged, monitor.lead))
    charts = []
    for (axis, group), measure in list(measures.items())[:_MOST_CHARTS]:
        about = monitor.measures[measure]
        stood = {
            each.period
            for each in (*monitor.alerts, *monitor.shifts)
            if (each.axis, each.group, each.measure) == (axis, group, measure)
        }
        rows = []
        for place, period in enumerate(monitor.periods):
            figure = _figure(period, axis, group, measure)
            state = "baseline" if place < monitor.baseline else "changed" if period.name in stood else "judged"
            row = {"period": period.name, "state": state, "status": period.status.replace("_", " ")}
            rows.append(
                row | {key: figure and getattr(figure, key) for key in ("value", "cases", "usual_low", "usual_high")}
            )
        caption = f"{capitalised(who(monitor, axis, group))}: {about.title}, with the baseline's band."
        options = {"y": capitalised(about.title)} | ({} if about.is_share else {"form": PLAIN_NUMBERS})
        if any(row["value"] is not None for row in rows):
            charts.append(Chart(caption, "over_time", rows, options))
    return charts


def _cell(monitor: MonitorRecord, measure: str, figure: PeriodFigure | None) -> str:
    return UNDEFINED if figure is None else Unit.of(measure, monitor.measures).bare(figure.value)


def _period_table(monitor: MonitorRecord) -> PageTable:
    shown = [name for name in monitor.measures if any(name in period.overall for period in monitor.periods)]
    rows = [
        [period.name, period.status.replace("_", " "), count(period.nodes), count(period.labelled)]
        + [_cell(monitor, name, period.overall.get(name)) for name in shown]
        for period in monitor.periods
    ]
    header = ["Period", "Status", "Nodes", "Labelled", *(capitalised(monitor.measures[name].title) for name in shown)]
    return PageTable(f"All nodes, with shares in percent. {_too_few(monitor)}", header, rows, labels=2)


def _too_few(monitor: MonitorRecord) -> str:
    return f"A dash is a figure that is not judged, or rests on under {monitor.min_count} cases."


def _axis_tables(monitor: MonitorRecord, axis: str) -> Iterator[PageTable]:
    """Of the leading measure, and of those that changed on this axis."""
    groups = dict.fromkeys(each.group for period in monitor.periods for each in period.groups if each.axis == axis)
    changed = {
        each.measure for each in (*monitor.alerts, *monitor.shifts) if column_of(each.axis or "") == column_of(axis)
    }
    for measure in (name for name in monitor.measures if name == monitor.lead or name in changed):
        rows = [
            [period.name, *(_cell(monitor, measure, _figure(period, axis, group, measure)) for group in groups)]
            for period in monitor.periods
        ]
        about = monitor.measures[measure]
        caption = f"{capitalised(about.title)}{', in percent' if about.is_share else ''}. {_too_few(monitor)}"
        yield PageTable(caption, ["Period", *groups], rows)


def _reach_table(monitor: MonitorRecord) -> PageTable:
    lead, unit = monitor.measures[monitor.lead], Unit.of(monitor.lead, monitor.measures)

    def size(change: float | None) -> str:
        return (
            "not watched"
            if change is None
            else "none in two periods"
            if lead.is_share and change >= 1
            else unit.gap(change)
        )

    rows = [[capitalised(who(monitor, each.axis, each.group)), size(each.change)] for each in monitor.reach]
    caption = f"About the least sudden change in {lead.title} that shows within two periods. Smaller ones take longer."
    return PageTable(caption, ["Group", "Change"], rows)
