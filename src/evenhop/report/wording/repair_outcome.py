"""What a repair did, with the harm first."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import UNSET

from evenhop.measures.measure import MEASURES
from evenhop.report.wording.comparison import shifts
from evenhop.report.wording.findings import nodes_with
from evenhop.report.wording.lift import what_lift_did
from evenhop.report.wording.phrases import axis_title, gap_title, in_points, joined, measure_title
from evenhop.results.audit import AuditRecord, Repair
from evenhop.results.comparison import ComparisonRecord
from evenhop.results.groups import Estimate, Group, PositiveCounts
from evenhop.results.lift import LiftRecord
from evenhop.results.remedy import CalibrateRecord
from evenhop.results.repair import ShownRule
from evenhop.results.rule import measured_gap


class Harm(NamedTuple):
    """A rate that got worse inside an intersection, which a comparison does not test."""

    text: str
    is_sure: bool
    """Whether its intervals before and after do not overlap."""


def outcome(audit: AuditRecord, repair: Repair) -> list[str]:
    """In paragraphs."""
    aim = _aim(audit, repair)
    if repair.comparison is UNSET:
        return [f"{aim} This repair was stored without a test of what got worse.".strip()]
    counted = _counted(audit, repair.before)
    if audit.accuracy is None:
        unknown = "No audited node has a label, so it is not known whether any decision got worse or better."
        return [unknown, " ".join([*counted["neither"], aim]).strip()]
    worse, better = ([*counted[way], *_first_shifts(repair.comparison, way)] for way in ("worse", "better"))
    worse += [harm.text for harm in harm_within(audit, repair.before)[:1]]
    gain = f"What improved: {' '.join(better)}" if better else "Nothing is shown to be better."
    harm = f"What got worse: {' '.join(worse)}" if worse else "Nothing is shown to be worse."
    return [harm, " ".join([gain, *counted["neither"], aim]).strip()]


def provenance(audit: AuditRecord, repair: Repair) -> str:
    sentences = list(_what_each_fix_does(repair))
    if audit.accuracy is not None and repair.before.accuracy is not None:
        sentences.append(f"Accuracy went from {100 * repair.before.accuracy:.2f}% to {100 * audit.accuracy:.2f}%.")
    if repair.by_construction:
        sentences.append("The rule was fitted on these very nodes, so its gap is small by construction.")
    elif repair.frontier is not None and isinstance(repair.rule, ShownRule):
        sentences.append("The rule was fitted without the test nodes, so these gaps are evidence.")
    return " ".join(sentences)


def _what_each_fix_does(repair: Repair) -> Iterator[str]:
    axes = joined([axis_title(axis.name) for axis in repair.rule.axes])
    for step in [None] if isinstance(repair.rule, ShownRule) else repair.rule.steps:
        if isinstance(step, LiftRecord):
            yield what_lift_did(step)
        elif isinstance(step, CalibrateRecord):
            yield f"The scores are recalibrated in each group, by {axes}."
        elif repair.even_out is not None:
            yield f"The rule aims at the {gap_title(measured_gap(repair.even_out.gap))}, by {axes}."


def _counted(after: AuditRecord, before: AuditRecord) -> dict[str, list[str]]:
    """Positives caught, false alarms and nodes flagged, by whether they are worse, better or neither."""
    said: dict[str, list[str]] = {"worse": [], "better": [], "neither": []}
    if (positive := after.positive_code) is None:
        return said
    positives, caught_now, alarms_now, flagged_now = PositiveCounts.of(after.all_groups, positive)
    _, caught, alarms, flagged = PositiveCounts.of(before.all_groups, positive)
    if after.accuracy is not None:
        way = "better" if caught_now > caught else "worse" if caught_now < caught else "neither"
        said[way].append(
            f"Of the {positives:,} positives ({after.positive!r}), the number caught {_went(caught, caught_now)}."
        )
        way = "better" if alarms_now < alarms else "worse" if alarms_now > alarms else "neither"
        said[way].append(f"False alarms {_went(alarms, alarms_now)}.")
    said["neither"].append(f"The number flagged {_went(flagged, flagged_now)}.")
    return said


def _went(was: int, now: int) -> str:
    return f"stayed at {was:,}" if was == now else f"{'rose' if now > was else 'fell'} from {was:,} to {now:,}"


def harm_within(after: AuditRecord, before: AuditRecord) -> list[Harm]:
    """The largest first, but those within homophily last, because it is not known when a decision is made."""
    old = {
        (each.axis, each.within, each.group, group.name): group
        for each in before.intersections
        for group in each.groups
    }
    found = []
    for each in after.intersections:
        for group in each.groups:
            for measure, was, now in _worsened(old.get((each.axis, each.within, each.group, group.name)), group):
                text = (
                    f"Among nodes with {nodes_with(after, each.within, each.group)}, {measure_title(measure)} for "
                    f"those with {nodes_with(after, each.axis, group.name)} "
                    f"{'fell' if now.value < was.value else 'rose'} from {in_points(was.value)}% to "
                    f"{in_points(now.value)}%"
                )
                is_sure = now.high < was.low or now.low > was.high
                harm = Harm(f"{text}." if is_sure else f"{text}, though that may not recur among new nodes.", is_sure)
                found.append((each.within == "homophily", -abs(now.value - was.value), harm))
    return [harm for *_, harm in sorted(found)]


def _worsened(before: Group | None, after: Group) -> Iterator[tuple[str, Estimate, Estimate]]:
    """Rates that are each outside the other's interval.

    Intervals that allow for links are wide. To ask that they part would hide large losses on these very nodes.
    """
    if before is None or before.measures is UNSET or after.measures is UNSET:
        return
    for name, measure in MEASURES.items():
        was, now = before.measures.get(name), after.measures.get(name)
        if was and now and measure.better:
            lower, higher = (now, was) if measure.better == "higher" else (was, now)
            if lower.value < higher.low and lower.high < higher.value:
                yield name, was, now


def _first_shifts(comparison: ComparisonRecord, way: str) -> list[str]:
    """One for a group, which says for whom, and one for all nodes. Failing both, one of a gap."""
    first: dict[str, str] = {}
    for each in shifts(comparison):
        if each.change.shift == way:
            first.setdefault(each.about, each.brief)
    return [first[about] for about in ("group", "all") if about in first] or list(first.values())


def _aim(audit: AuditRecord, repair: Repair) -> str:
    if repair.even_out is None:
        return ""
    name, changes = measured_gap(repair.even_out.gap), []
    for axis in (each.name for each in repair.rule.axes if each.name in audit.axes):
        was, now = (each.axes[axis].gaps.get(name) for each in (repair.before, audit))
        if was and now:
            changes.append(f"from {in_points(was.value)} to {in_points(now.value)} points by {axis_title(axis)}")
    if not changes:
        return ""
    caveat = ", by construction" if repair.by_construction else ""
    return f"The gap that the repair aimed at went {joined(changes)}{caveat}."
