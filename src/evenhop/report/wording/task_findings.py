"""The findings and the verdict of an audit of means, as sentences."""

from evenhop.audits.status import deciding_axes
from evenhop.records.task_audit import QuotedMean, TaskAuditFigures, TaskFindingFigures
from evenhop.report.wording.phrases import (
    axis_title,
    beyond_chance,
    capitalised,
    joined,
    members,
    other_findings,
    plural,
)
from evenhop.report.wording.privacy import small_groups
from evenhop.report.wording.units import Unit

_NOTABLE_PART = 0.05
_MOST_MEASURES = 2


def unit_of(audit: TaskAuditFigures, measure: str) -> Unit:
    return Unit(audit.measures[measure].is_share)


def who(audit: TaskAuditFigures, axis: str, group: str) -> str:
    """Such as "nodes with at most 5 neighbours"."""
    if axis == "homophily" and audit.task == "number" and group[0] in "≤>":
        distance = group.replace(", ≤", " and at most").replace("≤", "at most").replace(">", "over")
        return f"nodes whose value is {distance} away from their neighbours'"
    return members(axis, group, audit.settings.hops, audit.settings.degree)


def failed_and_other(audit: TaskAuditFigures, finding: TaskFindingFigures) -> tuple[QuotedMean, QuotedMean]:
    """The group that is worse off, and the other. Where neither direction is better, the higher one comes first."""
    lower, higher = finding.contrast.lower, finding.contrast.higher
    return (lower, higher) if audit.measures[finding.gap].better == "higher" else (higher, lower)


def headline(audit: TaskAuditFigures, finding: TaskFindingFigures) -> str:
    about = audit.measures[finding.gap]
    failed, _ = failed_and_other(audit, finding)
    way = "lower" if about.better == "higher" else "higher"
    text = f"{capitalised(about.title)} is {way} for {who(audit, finding.axis, failed.group)}"
    return text if finding.value > 0 else f"{text} than for others with the same {about.stratum or 'strata'}"


def finding_text(audit: TaskAuditFigures, finding: TaskFindingFigures) -> str:
    about, unit = audit.measures[finding.gap], unit_of(audit, finding.gap)
    failed, other = failed_and_other(audit, finding)
    first, second = (
        f"{unit.level(each.value, finding.value)} for the {each.nodes:,} {who(audit, finding.axis, each.group)}"
        for each in (failed, other)
    )
    text = (
        f"{capitalised(about.title)} is {first}, against {second}. The gap is {unit.gap(finding.value)}, and very "
        f"likely between {unit.bare(finding.low)} and {unit.bare(finding.high)}."
    )
    by_mix = finding.contrast.higher.expected - finding.contrast.lower.expected
    if about.stratum is None or abs(by_mix) <= _NOTABLE_PART * abs(finding.value):
        return text
    return f"{text} Their {about.stratum} alone would give a gap of {unit.gap(by_mix)}."


def verdict(audit: TaskAuditFigures) -> str:
    if audit.findings:
        return _of_gaps(audit)
    if all(each.tolerance is None for each in audit.measures.values()):
        return "A metric gets intervals and no test, so it makes no finding."
    deciding = deciding_axes(audit.axes, audit.uninformative)
    if audit.status == "clear":
        axes = joined([axis_title(name) for name in deciding])
        return f"No gap beyond chance was found, and by {axes} one above {_tolerances(audit, deciding)} is ruled out."
    undecided = [name for name in deciding if audit.axes[name].status == "undecided"]
    if not undecided:
        return "Undecided: no gap beyond chance was found, but neither degree nor any attribute divides these nodes."
    reasons = " ".join(_why_undecided(audit, name) for name in undecided)
    return f"Undecided: no gap beyond chance was found, but a large one is not ruled out. {reasons}"


def _of_gaps(audit: TaskAuditFigures) -> str:
    first, *others = (each for each in audit.findings if each.folded_under is None)
    stratum = audit.measures[first.gap].stratum
    beyond = f"chance and their {stratum} explain" if stratum else "chance explains"
    unit = unit_of(audit, first.gap)
    _, other = failed_and_other(audit, first)
    text = f"{headline(audit, first)}."
    if first.value > 0:
        text = (
            f"{headline(audit, first)} than for {who(audit, first.axis, other.group)}, by {unit.gap(first.value)} "
            f"(very likely {unit.bare(first.low)} to {unit.bare(first.high)})."
        )
    has_room_for_zero = first.value > 0 and first.low <= 0
    sentences = [text, beyond_chance(beyond, audit.settings.population, has_room_for_zero=has_room_for_zero)]
    if others:
        sentences.append(other_findings(len(others)))
    return " ".join(sentences)


def is_of_one_label(audit: TaskAuditFigures, measure: str) -> bool:
    """Whether a measure is the recall of one label of a set. These may be many, and are not listed with the rest."""
    return audit.task == "labels" and measure.startswith("recall:")


def _tolerances(audit: TaskAuditFigures, axes: list[str]) -> str:
    parts, by_label = [], []
    for name in dict.fromkeys(name for axis in axes for name in audit.axes[axis].gaps):
        about = audit.measures[name]
        if about.tolerance is None:
            continue
        if is_of_one_label(audit, name):
            by_label.append(about.tolerance)
        else:
            parts.append(f"{unit_of(audit, name).gap(about.tolerance)} in {about.title}")
    if by_label:
        parts.append(f"{Unit(is_share=True).gap(max(by_label))} in any label's recall")
    return joined(parts, "or")


def _why_undecided(audit: TaskAuditFigures, name: str) -> str:
    axis, by = audit.axes[name], f"By {axis_title(name)}"
    if axis.uneven_coverage:
        return f"{by}, predictions are missing unevenly: predict every test node."
    if small := [group for group in axis.compared_groups if group.nodes and not group.in_gaps]:
        return f"{by}, these groups are too small to judge: {small_groups(small)}."
    parts = []
    for measure in axis.unsettled[:_MOST_MEASURES]:
        about, gap, unit = audit.measures[measure], axis.gaps[measure], unit_of(audit, measure)
        limit = about.tolerance or 0
        if gap is None or gap.high <= limit:
            lacking = "values" if about.stratum is None else "labels"
            parts.append(f"some groups have too few {lacking} to judge {about.title}")
        elif gap.low > limit:
            is_explained = about.stratum is not None and (gap.chance or 0) >= gap.low
            cause = f", as the groups' {about.stratum} would make it" if is_explained else ""
            parts.append(f"{about.title} differs by {unit.gap(gap.value)}{cause}")
        else:
            parts.append(f"the gap in {about.title} may be up to {unit.gap(gap.high)} (clear needs {unit.bare(limit)})")
    if len(axis.unsettled) > _MOST_MEASURES:
        parts.append(f"{plural(len(axis.unsettled) - _MOST_MEASURES, 'more measure')} unsettled")
    return f"{by}, {'; '.join(parts)}."
