"""A finding as sentences. Those on a classifier speak of cases caught and of false alarms, and the others of means."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import UNSET, structs

from evenhop.measures.axes import is_homophily, kind_of
from evenhop.measures.measure import ACCURACY, RECALL, SELECTION_RATE
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import Contrast, FindingFigures, QuotedGroup
from evenhop.report.wording.phrases import capitalised, group_phrase, members, percent
from evenhop.report.wording.units import Unit

_CLASS_MIX = {
    "too_few_labels": "The labels are too few to say whether nodes with the same true label are treated differently.",
    "does_not_explain": "It shows in the decisions on all nodes, and not in the labelled ones alone.",
}
_NOTABLE_PART = 0.05
F = TypeVar("F", bound=FindingFigures)


def nodes_with(audit: AuditFigures, axis: str, group: str) -> str:
    """A group of this audit, in words that complete "nodes with …"."""
    return group_phrase(axis, group, audit.settings.hops, audit.settings.degree)


def who(audit: AuditFigures, axis: str, group: str) -> str:
    """Such as "nodes with at most 5 neighbours"."""
    if axis == "homophily" and audit.form == "number" and group[0] in "≤>":
        distance = group.replace(", ≤", " and at most").replace("≤", "at most").replace(">", "over")
        return f"nodes whose value is {distance} away from their neighbours'"
    return members(axis, group, audit.settings.hops, audit.settings.degree)


def roots(findings: Sequence[F]) -> list[F]:
    """The findings that restate no other."""
    return [each for each in findings if each.folded_under is None]


def among(audit: AuditFigures, finding: FindingFigures) -> str:
    """The nodes that a finding is confined to, if any."""
    if finding.within is UNSET or finding.group is UNSET:
        return ""
    return f"among nodes with {nodes_with(audit, finding.within, finding.group)}"


def is_of_mean(audit: AuditFigures, finding: FindingFigures) -> bool:
    return audit.measures[finding.contrast.measure].family == "mean"


def failed_and_other(audit: AuditFigures, finding: FindingFigures) -> tuple[QuotedGroup, QuotedGroup]:
    """The group that is worse off, and the other. Of a mean with no better direction, the higher one comes first."""
    contrast = finding.contrast
    is_higher_worse = is_of_mean(audit, finding) and audit.measures[contrast.measure].better != "higher"
    return (contrast.higher, contrast.lower) if is_higher_worse else (contrast.lower, contrast.higher)


def size(audit: AuditFigures, finding: FindingFigures) -> str:
    unit = Unit.of(finding.contrast.measure, audit.measures)
    return f"{unit.bare(finding.value, finding.high - finding.low)}{unit.suffix}"


def likely_range(audit: AuditFigures, finding: FindingFigures, link: str = "to") -> str:
    unit, width = Unit.of(finding.contrast.measure, audit.measures), finding.high - finding.low
    return f"{unit.bare(finding.low, width)} {link} {unit.bare(finding.high, width)}"


def headline(audit: AuditFigures, finding: FindingFigures) -> str:
    return _headline_of_mean(audit, finding) if is_of_mean(audit, finding) else _headline_of_rate(audit, finding)


def finding_text(audit: AuditFigures, finding: FindingFigures) -> str:
    figures = _two_means(audit, finding) if is_of_mean(audit, finding) else _two_rates(audit, finding)
    gap = f"The gap is {size(audit, finding)}, and very likely between {likely_range(audit, finding, 'and')}."
    return " ".join(filter(None, [figures, gap, _of_class_mix(finding), _of_strata(audit, finding)]))


def as_a_verdict(audit: AuditFigures, finding: FindingFigures) -> str:
    """The finding as it opens an audit: who fares worse than whom, and what the test of its axis shows."""
    if is_of_mean(audit, finding):
        _, other = failed_and_other(audit, finding)
        text = f"{headline(audit, finding)} than for {who(audit, finding.axis, other.group)}"
    else:
        text = _lower_than_for(audit, finding)
    text += f", by {size(audit, finding)} (very likely {likely_range(audit, finding)})."
    if finding.value <= 0:  # The group does worse only beside what is expected of it.
        text = f"{headline(audit, finding)}."
    return " ".join(filter(None, [text, _beyond_chance(audit, finding), _of_class_mix(finding)]))


def _beyond_chance(audit: AuditFigures, finding: FindingFigures) -> str:
    """The test compares like with like, so it shows that the groups fare differently, and nothing of why."""
    alike = audit.measures[finding.contrast.measure].stratum if is_of_mean(audit, finding) else "true label"
    shown = "the groups differ by more than chance explains"
    if alike and finding.contrast.class_mix != "too_few_labels":
        shown += f", even among nodes with the same {alike}"
    if not finding.low <= 0 < finding.value:
        return f"{capitalised(shown)}."
    where = "This one gap" if audit.settings.population == "this-graph" else "In another graph that gap"
    return f"{where} could be nothing, but {shown}."


def _of_class_mix(finding: FindingFigures) -> str:
    return _CLASS_MIX.get(finding.contrast.class_mix or "", "")


def _of_strata(audit: AuditFigures, finding: FindingFigures) -> str:
    contrast = finding.contrast
    stratum = audit.measures[contrast.measure].stratum
    by_mix = (contrast.higher.expected or 0) - (contrast.lower.expected or 0)
    if stratum is None or abs(by_mix) <= _NOTABLE_PART * abs(finding.value):
        return ""
    return f"Their {stratum} alone would give a gap of {Unit.of(contrast.measure, audit.measures).gap(by_mix)}."


def _headline_of_mean(audit: AuditFigures, finding: FindingFigures) -> str:
    about = audit.measures[finding.gap]
    failed, _ = failed_and_other(audit, finding)
    way = "lower" if about.better == "higher" else "higher"
    text = f"{capitalised(about.title)} is {way} for {who(audit, finding.axis, failed.group)}"
    return text if finding.value > 0 else f"{text} than for others with the same {about.stratum or 'strata'}"


def _two_means(audit: AuditFigures, finding: FindingFigures) -> str:
    unit = Unit.of(finding.gap, audit.measures)
    first, second = (
        f"{unit.level(each.value, finding.value)} for the {each.nodes:,} {who(audit, finding.axis, each.group)}"
        for each in failed_and_other(audit, finding)
    )
    return f"{capitalised(audit.measures[finding.gap].title)} is {first}, against {second}."


def _headline_of_rate(audit: AuditFigures, finding: FindingFigures) -> str:
    contrast = finding.contrast
    whom = f"with {nodes_with(audit, finding.axis, contrast.lower.group)}"
    if is_homophily(finding.axis):
        lower, higher = (each.group.partition("–")[0] for each in (contrast.lower, contrast.higher))
        whom = f"that are {'less' if lower < higher else 'more'} like their neighbours"
        if (kind := kind_of(finding.axis)) is not None:
            whom += f" over {kind!r} edges"
    if contrast.measure == ACCURACY.name:
        harm = "get more wrong answers"
    elif contrast.measure == SELECTION_RATE.name:
        harm = f"are less often predicted {contrast.name!r}"
    elif audit.positive is None:
        harm = f"are missed more often in class {contrast.name!r}"
    else:
        harm = "are missed more often" if contrast.name == audit.positive else "get more false alarms"
    if confined := among(audit, finding):
        return f"{capitalised(confined)}, those {whom} {harm}"
    return f"Nodes {whom} {harm}"


def quoted_rates(audit: AuditFigures, contrast: Contrast) -> list[QuotedGroup]:
    """The two rates as a reader gets them, the failed group's first. A negative class's recall becomes false alarms."""
    rates = [contrast.lower, contrast.higher]
    if not contrast.is_of_false_alarms(audit.positive):
        return rates
    return [
        structs.replace(rate, hits=rate.nodes - (rate.hits or 0), value=round(1 - rate.value, 12)) for rate in rates
    ]


def rate_title(audit: AuditFigures, contrast: Contrast) -> str:
    if contrast.is_of_false_alarms(audit.positive):
        return "false-alarm rate"
    if contrast.measure == ACCURACY.name:
        return "answers that are right"
    if contrast.measure == SELECTION_RATE.name:
        return f"nodes predicted {contrast.name!r}"
    return f"{contrast.name!r} cases caught"


def out_of(audit: AuditFigures, rate: QuotedGroup) -> str:
    return f"{'≈' * audit.has_weights}{rate.hits:,} of {rate.nodes:,}"


def _two_rates(audit: AuditFigures, finding: FindingFigures) -> str:
    contrast = finding.contrast
    failed, other = quoted_rates(audit, contrast)
    confined, rate = among(audit, finding), percent(failed.value)
    does, link = {
        ACCURACY.name: (f"is right for {rate} of", "of"),
        SELECTION_RATE.name: (f"predicts {contrast.name!r} for {rate} of", "of"),
        RECALL.name: (f"catches {rate} of {contrast.name!r} cases among", "among"),
    }[contrast.measure]
    if contrast.is_of_false_alarms(audit.positive):
        does = f"has a false-alarm rate of {rate} on {contrast.name!r} cases among"
    opening = f"{capitalised(confined)}, the model {does} those" if confined else f"The model {does} nodes"
    worse, better = (
        f"with {nodes_with(audit, finding.axis, each.group)} ({out_of(audit, each)})" for each in (failed, other)
    )
    return f"{opening} {worse}, against {percent(other.value)} {link} those {better}."


def _lower_than_for(audit: AuditFigures, finding: FindingFigures) -> str:
    contrast = finding.contrast
    lower, higher = (nodes_with(audit, finding.axis, each.group) for each in (contrast.lower, contrast.higher))
    does = {
        ACCURACY.name: "is right less often",
        SELECTION_RATE.name: f"predicts {contrast.name!r} less often",
        RECALL.name: f"catches {contrast.name!r} cases less often",
    }[contrast.measure]
    if contrast.is_of_false_alarms(audit.positive):
        does = f"wrongly flags {contrast.name!r} cases more often"
    confined = among(audit, finding)
    opening = f"{capitalised(confined)}, the model" if confined else "The model"
    return f"{opening} {does} for nodes with {lower} than for those with {higher}"
