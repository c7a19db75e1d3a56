"""An audit's answer, in a few sentences."""

from collections.abc import Iterator

from evenhop.audits.status import deciding_axes
from evenhop.measures.gaps import ACCURACY_GAP
from evenhop.records.audit import AuditFigures
from evenhop.records.groups import AuditedAxis
from evenhop.records.measures import RULED_OUT, means_in
from evenhop.report.wording.findings import as_a_verdict, nodes_with, roots
from evenhop.report.wording.phrases import axis_title, capitalised, joined, other_findings, plural, points
from evenhop.report.wording.privacy import shown_needs, small_groups
from evenhop.report.wording.steps import steps
from evenhop.report.wording.units import Unit

_MOST_NEEDS, _MOST_MEANS = 3, 2
_NEARLY_WIDEST = 0.95


def verdict(audit: AuditFigures, *, is_lifted: bool = False) -> str:
    deciding = deciding_axes(audit.axes, audit.uninformative)
    if audit.status == "gaps":
        first, *others = roots(audit.findings)
        advice = [f"Next: {step.text[:1].lower()}{step.text[1:]}" for step in steps(audit, first, is_lifted=is_lifted)]
        sentences = [as_a_verdict(audit, first), *advice[:1], other_findings(len(others)) if others else ""]
    elif audit.status == "clear":
        axes = joined([axis_title(name) for name in deciding])
        opening = (
            f"No gap beyond chance was found, and one above {_tolerances(audit, deciding)} is ruled out by {axes}."
        )
        sentences = [opening, _could_hide(audit, [*deciding, "homophily"] if audit.classes else [])]
    else:
        undecided = [name for name in deciding if audit.axes[name].status == "undecided"]
        hidden = _could_hide(audit, undecided or list(audit.axes))
        sentences = [
            _undecided(audit, undecided),
            hidden,
            *_obstacles(audit, undecided),
            _would_settle(audit, undecided),
        ]
    return " ".join(filter(None, sentences))


def _undecided(audit: AuditFigures, axes: list[str]) -> str:
    if not any(gap for axis in audit.axes.values() for gap in axis.gaps.values()):
        return "Nothing could be judged: no axis has two groups that are large enough."
    if not axes:
        return "Undecided: no gap beyond chance was found, but neither degree nor any attribute divides these nodes."
    return (
        f"Undecided: no gap beyond chance was found, but one above {_tolerances(audit, axes)} is not ruled out by "
        f"{joined([axis_title(name) for name in axes], 'or')}."
    )


def is_of_one_label(audit: AuditFigures, measure: str) -> bool:
    """Whether a measure is the recall of one label of a set. These may be many, and are not listed with the rest."""
    return audit.form == "labels" and measure.startswith("recall:")


def _tolerances(audit: AuditFigures, axes: list[str]) -> str:
    parts, by_label = [f"{100 * RULED_OUT:g} points"] if audit.classes else [], []
    for name in means_in(audit.measures):
        about = audit.measures[name]
        is_measured = any(group.measures.get(name) for axis in axes for group in audit.axes[axis].groups)
        if about.tolerance is None or not is_measured:
            continue
        if is_of_one_label(audit, name):
            by_label.append(about.tolerance)
        else:
            parts.append(f"{Unit(about.is_share).gap(about.tolerance)} in {about.title}")
    if by_label:
        parts.append(f"{points(max(by_label))} in any label's recall")
    return joined(parts or ["any size"], "or")


def _unsettled_means(audit: AuditFigures, axis: AuditedAxis) -> list[str]:
    return [name for name in means_in(audit.measures) if name in axis.unsettled]


def _could_hide(audit: AuditFigures, axes: list[str]) -> str:
    hidden = [
        f"{bound} in {title} by {axis_title(name)}"
        for name in axes
        for bound, title in _widest(audit, audit.axes[name])
    ]
    return f"These data could still hide a gap of up to {joined(hidden, 'or')}." if hidden else ""


def _widest(audit: AuditFigures, axis: AuditedAxis) -> Iterator[tuple[str, str]]:
    """The upper bounds of an axis's gaps, with their titles: the highest of any rate, and those of a few means."""
    if audit.classes:
        titles = {"recall": f"the recall of {audit.positive!r}", "opportunity_max": "a class's recall"}
        known = [
            (gap, title) for name, title in (titles | {"accuracy": "accuracy"}).items() if (gap := axis.gaps.get(name))
        ]
        if known:
            widest = max(gap.high for gap, _ in known)
            # A plainer rate is named if it is nearly as high.
            yield points(widest), next(title for gap, title in known if gap.high >= _NEARLY_WIDEST * widest)
        elif gap := axis.gaps["parity_max"]:
            yield points(gap.high), "prediction rates"
    for name in _unsettled_means(audit, axis)[:_MOST_MEANS]:
        about = audit.measures[name]
        if (gap := axis.gaps[name]) and gap.low <= (about.tolerance or 0) < gap.high:
            yield Unit(about.is_share).gap(gap.high), about.title


def _cannot_be_cleared(audit: AuditFigures, axis: str) -> bool:
    """Whether a classifier's gap in accuracy is surely too large for `clear`, however many labels are added."""
    gap = audit.axes[axis].gaps[ACCURACY_GAP.name] if audit.classes else None
    return gap is not None and gap.low > RULED_OUT


def _obstacles(audit: AuditFigures, axes: list[str]) -> Iterator[str]:
    if audit.classes and not audit.labelled:
        yield "Without labels, accuracy and recall cannot be judged."
        return
    for name in axes:
        axis, by = audit.axes[name], f"by {axis_title(name)}"
        if axis.uneven_coverage:
            yield f"Predictions are missing unevenly {by}: predict every test node."
        elif _cannot_be_cleared(audit, name):
            yield (
                f"Accuracy differs by over {100 * RULED_OUT:g} points {by}, as class mix would make it. More labels "
                "will not change that."
            )
        elif small := [group for group in axis.compared_groups if group.nodes and not group.in_gaps]:
            yield f"Too small to judge {by}: {small_groups(small)}."
        elif reasons := list(_obstacles_of_means(audit, axis)):
            yield f"{capitalised(by)}, {'; '.join(reasons)}."


def _obstacles_of_means(audit: AuditFigures, axis: AuditedAxis) -> Iterator[str]:
    unsettled = _unsettled_means(audit, axis)
    for name in unsettled[:_MOST_MEANS]:
        about, gap = audit.measures[name], axis.gaps[name]
        if gap is None or gap.high <= (about.tolerance or 0):
            yield f"some groups have too few {'values' if about.stratum is None else 'labels'} to judge {about.title}"
        elif gap.low > (about.tolerance or 0):
            is_explained = about.stratum is not None and (gap.chance or 0) >= gap.low
            cause = f", as the groups' {about.stratum} would make it" if is_explained else ""
            yield f"{about.title} differs by {Unit(about.is_share).gap(gap.value)}{cause}"
    if len(unsettled) > _MOST_MEANS:
        yield f"{plural(len(unsettled) - _MOST_MEANS, 'more measure')} could not be settled"


def _would_settle(audit: AuditFigures, axes: list[str]) -> str:
    axes = [name for name in axes if not _cannot_be_cleared(audit, name)]
    needs = [(name, need) for name in axes for need in shown_needs(audit.axes[name])]
    needs.sort(key=lambda each: (each[1].name != audit.positive, -each[1].more))
    parts = [
        f"{need.more:,} more of class {need.name!r} with {nodes_with(audit, name, need.group)}"
        for name, need in needs[:_MOST_NEEDS]
    ]
    if len(needs) > _MOST_NEEDS:
        parts.append(f"those of {plural(len(needs) - _MOST_NEEDS, 'more row')} in the report")
    return f"To settle it, label about {joined(parts)}." if parts else ""
