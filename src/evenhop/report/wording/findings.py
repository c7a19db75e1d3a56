"""Findings and the verdict as sentences."""

from collections.abc import Sequence
from typing import TypeVar

from msgspec import UNSET

from evenhop.audits.status import RULED_OUT, cannot_be_cleared, deciding_axes
from evenhop.measures.axes import is_homophily, kind_of
from evenhop.measures.measure import ACCURACY, RECALL, SELECTION_RATE
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import Contrast, FindingFigures, QuotedRate
from evenhop.records.groups import Axis
from evenhop.records.record import present
from evenhop.report.wording.phrases import (
    axis_title,
    beyond_chance,
    capitalised,
    group_phrase,
    in_points,
    joined,
    other_findings,
    percent,
    plural,
    points,
)
from evenhop.report.wording.privacy import shown_needs, small_groups
from evenhop.report.wording.steps import steps

_CLASS_MIX = {
    "too_few_labels": "The labels are too few to say whether class mix explains it.",
    "does_not_explain": "The labels that there are do not explain it by class mix.",
}
_MOST_NEEDS = 3
_NEARLY_WIDEST = 0.95
F = TypeVar("F", bound=FindingFigures)


def nodes_with(audit: AuditFigures, axis: str, group: str) -> str:
    """A group of this audit, in words that complete "nodes with …"."""
    return group_phrase(axis, group, audit.settings.hops, audit.settings.degree)


def roots(findings: Sequence[F]) -> list[F]:
    """The findings that restate no other."""
    return [each for each in findings if not isinstance(each.folded_under, int)]


def among(audit: AuditFigures, finding: FindingFigures) -> str:
    """The nodes that a finding is confined to, if any."""
    if finding.within is UNSET or finding.group is UNSET:
        return ""
    return f"among nodes with {nodes_with(audit, finding.within, finding.group)}"


def headline(audit: AuditFigures, finding: FindingFigures) -> str:
    contrast = present(finding.contrast)
    who = f"with {nodes_with(audit, finding.axis, contrast.lower.group)}"
    if is_homophily(finding.axis):
        lower, higher = (each.group.partition("–")[0] for each in (contrast.lower, contrast.higher))
        who = f"that are {'less' if lower < higher else 'more'} like their neighbours"
        if (kind := kind_of(finding.axis)) is not None:
            who += f" over {kind!r} edges"
    if contrast.measure == ACCURACY.name:
        harm = "get more wrong answers"
    elif contrast.measure == SELECTION_RATE.name:
        harm = f"are less often predicted {contrast.name!r}"
    elif audit.positive is None:
        harm = f"are missed more often in class {contrast.name!r}"
    else:
        harm = "are missed more often" if contrast.name == audit.positive else "get more false alarms"
    if confined := among(audit, finding):
        return f"{capitalised(confined)}, those {who} {harm}"
    return f"Nodes {who} {harm}"


def _is_of_false_alarms(audit: AuditFigures, contrast: Contrast) -> bool:
    """Whether it compares the recall of the class that is not the positive one. Nobody "catches" those."""
    return contrast.measure == RECALL.name and audit.positive not in (None, contrast.name)


def rate_title(audit: AuditFigures, contrast: Contrast) -> str:
    if _is_of_false_alarms(audit, contrast):
        return f"{contrast.name!r} cases left unflagged"
    if contrast.measure == ACCURACY.name:
        return "answers that are right"
    if contrast.measure == SELECTION_RATE.name:
        return f"nodes predicted {contrast.name!r}"
    return f"{contrast.name!r} cases caught"


def out_of(rate: QuotedRate) -> str:
    return f"{rate.hits:,} of {rate.nodes:,}"


def likely_range(finding: FindingFigures) -> str:
    return f"{in_points(present(finding.low))} to {in_points(present(finding.high))}"


def finding_text(audit: AuditFigures, finding: FindingFigures) -> str:
    contrast = present(finding.contrast)
    lower, higher = contrast.lower, contrast.higher
    confined = among(audit, finding)
    recognises = "rightly leaves unflagged" if _is_of_false_alarms(audit, contrast) else "catches"
    does, link = {
        ACCURACY.name: (f"is right for {percent(lower.value)} of", "of"),
        SELECTION_RATE.name: (f"predicts {contrast.name!r} for {percent(lower.value)} of", "of"),
        RECALL.name: (f"{recognises} {percent(lower.value)} of {contrast.name!r} cases among", "among"),
    }[contrast.measure]
    opening = f"{capitalised(confined)}, the model {does} those" if confined else f"The model {does} nodes"
    worse, better = (f"with {nodes_with(audit, finding.axis, rate.group)} ({out_of(rate)})" for rate in (lower, higher))
    low, high = (in_points(present(bound)) for bound in (finding.low, finding.high))
    sentences = [
        f"{opening} {worse}, against {percent(higher.value)} {link} those {better}.",
        f"The gap is {points(present(finding.value))}, and very likely between {low} and {high}.",
    ]
    if contrast.class_mix is not None:
        sentences.append(_CLASS_MIX[contrast.class_mix])
    return " ".join(sentences)


def verdict(audit: AuditFigures, *, is_lifted: bool = False) -> str:
    if audit.status == "gaps":
        return _of_gaps(audit, is_lifted)
    deciding = deciding_axes(audit.axes, present(audit.uninformative))
    if audit.status == "clear":
        return (
            f"No gap beyond chance was found, and one above {100 * RULED_OUT:g} points is ruled out by "
            f"{joined([axis_title(name) for name in deciding])}. {_could_hide(audit, [*deciding, 'homophily'])}"
        )
    undecided = [name for name in deciding if audit.axes[name].status == "undecided"]
    hidden = _could_hide(audit, undecided or list(audit.axes))
    if not _could_hide(audit, list(audit.axes)):
        opening = "Nothing could be judged: no axis has two groups that are large enough."
    elif not undecided:
        opening = "Undecided: no gap beyond chance was found, but neither degree nor any attribute divides these nodes."
    else:
        opening = (
            f"Undecided: no gap beyond chance was found, but one above {100 * RULED_OUT:g} points is not ruled out by "
            f"{joined([axis_title(name) for name in undecided], 'or')}."
        )
    return " ".join(filter(None, [opening, hidden, *_obstacles(audit, undecided), _would_settle(audit, undecided)]))


def _of_gaps(audit: AuditFigures, is_lifted: bool) -> str:
    first, *others = roots(audit.findings)
    contrast = present(first.contrast)
    lower, higher = (nodes_with(audit, first.axis, each.group) for each in (contrast.lower, contrast.higher))
    does = {
        ACCURACY.name: "is right less often",
        SELECTION_RATE.name: f"predicts {contrast.name!r} less often",
        RECALL.name: f"catches {contrast.name!r} cases less often",
    }[contrast.measure]
    if _is_of_false_alarms(audit, contrast):
        does = f"wrongly flags {contrast.name!r} cases more often"
    confined = among(audit, first)
    opening = f"{capitalised(confined)}, the model" if confined else "The model"
    beyond = "chance explains" if contrast.class_mix == "too_few_labels" else "chance and class mix explain"
    sentences = [
        f"{opening} {does} for nodes with {lower} than for those with {higher}, by {points(present(first.value))} "
        f"(very likely {likely_range(first)}).",
        beyond_chance(beyond, audit.settings.population, has_room_for_zero=present(first.low) <= 0),
    ]
    if contrast.class_mix is not None:
        sentences.append(_CLASS_MIX[contrast.class_mix])
    step = steps(audit, first, is_lifted=is_lifted)[0].text
    sentences.append(f"Next: {step[:1].lower()}{step[1:]}")
    if others:
        sentences.append(other_findings(len(others)))
    return " ".join(sentences)


def _could_hide(audit: AuditFigures, axes: list[str]) -> str:
    hidden = []
    for name in axes:
        if widest := _widest(audit.axes[name], audit.positive):
            bound, title = widest
            hidden.append(f"{points(bound)} in {title} by {axis_title(name)}")
    return f"These data could still hide a gap of up to {joined(hidden, 'or')}." if hidden else ""


def _widest(axis: Axis, positive: str | None) -> tuple[float, str] | None:
    """The highest upper bound of an axis's gaps, and its rate's title. A plainer rate is named if nearly as high."""
    titles = {"recall": f"the recall of {positive!r}", "opportunity_max": "a class's recall", "accuracy": "accuracy"}
    known = [(gap, title) for name, title in titles.items() if (gap := axis.gaps.get(name))]
    if not known and (gap := axis.gaps["parity_max"]):
        return gap.high, "prediction rates"
    widest = max((gap.high for gap, _ in known), default=0)
    return next(((widest, title) for gap, title in known if gap.high >= _NEARLY_WIDEST * widest), None)


def _obstacles(audit: AuditFigures, axes: list[str]) -> list[str]:
    if not audit.labelled:
        return ["Without labels, accuracy and recall cannot be judged."]
    obstacles = []
    for name in axes:
        axis = audit.axes[name]
        if axis.uneven_coverage:
            obstacles.append(f"Predictions are missing unevenly by {axis_title(name)}: predict every test node.")
        elif cannot_be_cleared(axis):
            obstacles.append(
                f"Accuracy differs by over {100 * RULED_OUT:g} points by {axis_title(name)}, as class mix would make "
                "it. More labels will not change that."
            )
        elif small := [group for group in axis.compared_groups if group.nodes and not group.in_gaps]:
            obstacles.append(f"Too small to judge by {axis_title(name)}: {small_groups(small)}.")
    return obstacles


def _would_settle(audit: AuditFigures, axes: list[str]) -> str:
    axes = [name for name in axes if not cannot_be_cleared(audit.axes[name])]
    needs = [(name, need) for name in axes for need in shown_needs(audit.axes[name], present(audit.axes[name].needs))]
    needs.sort(key=lambda each: (each[1].name != audit.positive, -each[1].more))
    parts = [
        f"{need.more:,} more of class {need.name!r} with {nodes_with(audit, name, need.group)}"
        for name, need in needs[:_MOST_NEEDS]
    ]
    if len(needs) > _MOST_NEEDS:
        parts.append(f"those of {plural(len(needs) - _MOST_NEEDS, 'more row')} in the report")
    return f"To settle it, label about {joined(parts)}." if parts else ""
