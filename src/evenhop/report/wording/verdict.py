"""An audit's answer, in a few sentences."""

from collections.abc import Iterator, Sequence

from evenhop.audits.roots import is_fixable
from evenhop.audits.status import deciding_axes
from evenhop.measures.axes import column_of
from evenhop.measures.gaps import ACCURACY_GAP
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import FindingFigures
from evenhop.records.groups import AuditedAxis, Gap
from evenhop.records.measures import describe_gap, means_in
from evenhop.report.wording.findings import F, as_a_verdict, headline, likely_range, nodes_with, roots, size
from evenhop.report.wording.phrases import axis_title, capitalised, gap_title, joined, other_findings, plural, points
from evenhop.report.wording.privacy import shown_needs, small_groups
from evenhop.report.wording.steps import steps
from evenhop.report.wording.trials import nothing_helped, why_set_aside
from evenhop.report.wording.units import Unit
from evenhop.support.options import VerdictOptions

_MOST_NEEDS, _MOST_MEANS = 3, 2
_NEARLY_WIDEST, _SELDOM = 0.95, 0.005


def verdict(audit: AuditFigures) -> str:
    deciding = deciding_axes(audit.axes, audit.uninformative, audit.settings.tolerance)
    if audit.status == "gaps":
        sentences = list(_of_gaps(audit))
    elif audit.status == "clear":
        axes = joined(list(dict.fromkeys(axis_title(name) for name in deciding)))
        found = "No gap that matters" if audit.findings else _nothing_found(audit).capitalize()
        opening = f"{found} was found, and one above {_tolerances(audit, deciding)} is ruled out by {axes}."
        hidden = _could_hide(audit, deciding if audit.findings else [*deciding, "homophily"]) if audit.classes else ""
        sentences = [opening, hidden]
    elif audit.doubts_labels:
        sentences = ["Undecided: a gap of any size could hide."]
    else:
        undecided = [name for name in deciding if audit.axes[name].status == "undecided"]
        sentences = [
            _undecided(audit, undecided),
            _stands_out(audit),
            _could_hide(audit, undecided or ([] if audit.findings else list(audit.axes))),
            *_obstacles(audit, undecided),
            _would_settle(audit, undecided),
        ]
    if audit.status != "gaps":
        sentences += [_set_aside(audit, finding) for finding in roots(audit.findings)]
    return " ".join(filter(None, sentences))


def leading_finding(findings: Sequence[F]) -> F | None:
    """The one that the verdict opens with: the first that a fix reaches, or else the first that counts."""
    counting = [each for each in roots(findings) if each.minor is False]
    return next(filter(is_fixable, counting), counting[0] if counting else None)


def _of_gaps(audit: AuditFigures) -> Iterator[str]:
    first = leading_finding(audit.findings)
    assert first is not None
    advice, *trades = (step.text for step in steps(audit, first))
    yield as_a_verdict(audit, first)
    if is_fixable(first):
        yield f"Next: {advice[:1].lower()}{advice[1:]}"
    else:
        yield from (nothing_helped(first), trades[0]) if trades and first.avoidable else (advice, *trades[:1])
    others = [each for each in roots(audit.findings) if each is not first]
    unreached = [each for each in others if each.minor is False and each.avoidable and not is_fixable(each)]
    if unreached:
        yield f"Also real, and no fix that was tried reaches it: {_in_short(audit, unreached[0])}."
    if rest := [each for each in others if each not in unreached[:1]]:
        minor = sum(bool(each.minor) for each in rest)
        of_them = "" if not minor else ", minor" if len(rest) == 1 else f", {minor} of them minor"
        yield f"{other_findings(len(rest)).removesuffix('.')}{of_them}."


def _in_short(audit: AuditFigures, finding: FindingFigures) -> str:
    found = headline(audit, finding)
    return f"{found[:1].lower()}{found[1:]}, by {size(audit, finding)}"


def _set_aside(audit: AuditFigures, finding: FindingFigures) -> str:
    """A finding that does not make the status `gaps`."""
    found = f"{_in_short(audit, finding)} (very likely {likely_range(audit, finding)})"
    return f"{'Minor' if finding.minor else 'Not judged'}: {found}. {why_set_aside(audit, finding)}".strip()


def _most_unlikely(audit: AuditFigures) -> tuple[str, str, Gap] | None:
    """An axis without a finding, and its gap that chance alone would seldom give, if there is one."""
    with_findings = {column_of(finding.axis) for finding in audit.findings}
    gaps = [
        (axis, name, gap)
        for axis, each in audit.axes.items()
        for name, gap in each.gaps.items()
        if gap and gap.p_value is not None and gap.p_value < _SELDOM and column_of(axis) not in with_findings
        if not describe_gap(name, audit.measures).is_ratio
    ]
    return min(gaps, key=lambda each: (each[2].p_value, -each[2].value), default=None)


def _nothing_found(audit: AuditFigures) -> str:
    return "no sure gap" if _most_unlikely(audit) else "no gap beyond chance"


def _stands_out(audit: AuditFigures) -> str:
    if (found := _most_unlikely(audit)) is None:
        return ""
    axis, name, gap = found
    amount = Unit.of(describe_gap(name, audit.measures).measure, audit.measures).gap(gap.value)
    return (
        f"One stands out: by {axis_title(axis)}, the {gap_title(name, audit.measures)} is {amount}. Chance seldom "
        "gives that, but may among so many gaps, so take it as a lead."
    )


def _undecided(audit: AuditFigures, axes: list[str]) -> str:
    if not any(gap for axis in audit.axes.values() for gap in axis.gaps.values()):
        return "Nothing could be judged: no axis has two groups that are large enough."
    found = "no gap that counts" if audit.findings else _nothing_found(audit)
    if axes:
        titles = joined([axis_title(name) for name in axes], "or")
        return f"Undecided: {found} was found, but one above {_tolerances(audit, axes)} is not ruled out by {titles}."
    if deciding := deciding_axes(audit.axes, audit.uninformative, audit.settings.tolerance):
        titles = joined([axis_title(name) for name in deciding])
        return f"Undecided, though a gap above {_tolerances(audit, deciding)} is ruled out by {titles}."
    return f"Undecided: {found} was found, but neither degree nor any attribute divides these nodes."


def is_of_one_label(audit: AuditFigures, measure: str) -> bool:
    """Whether a measure is the recall of one label of a set. These may be many, and are not listed with the rest."""
    return audit.form == "labels" and measure.startswith("recall:")


def _tolerances(audit: AuditFigures, axes: list[str]) -> str:
    parts, by_label = [f"{200 * audit.settings.tolerance:g} points"] if audit.classes else [], []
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
    return gap is not None and gap.low > 2 * audit.settings.tolerance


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
                f"Accuracy differs by over {200 * audit.settings.tolerance:g} points {by}, as class mix would make it. "
                "More labels will not change that."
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
    if any(_lacks_nodes(audit, audit.axes[name]) for name in axes):
        return (
            f"All {audit.graph.nodes:,} nodes would be too few to settle it. Audit a larger graph, or accept a wider "
            f"{VerdictOptions.tolerance}."
        )
    return f"To settle it, label about {joined(parts)}." if parts else ""


def _lacks_nodes(audit: AuditFigures, axis: AuditedAxis) -> bool:
    """Whether a classifier's axis wants more labels than the graph can give."""
    in_doubt = not set(axis.unsettled) <= set(means_in(audit.measures))
    return bool(audit.labelled) and in_doubt and not axis.needs and not axis.uneven_coverage
