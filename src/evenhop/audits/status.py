"""What an audit may claim of each axis and of the whole: `gaps`, `clear` or `undecided`."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET, structs

from evenhop.audits.family import AxisPart, interval_of
from evenhop.audits.needs import can_be_met
from evenhop.measures.axes import ITEM_DEGREE, attribute_of, is_homophily
from evenhop.measures.gaps import OPPORTUNITY_MAX
from evenhop.measures.measure import Direction
from evenhop.records.audit import Uninformative
from evenhop.records.findings import FindingFigures
from evenhop.records.groups import SMALL_GROUPS, AuditedAxis, Group, GroupCoverage, Status, Worst
from evenhop.records.measures import Measures, with_a_worst
from evenhop.records.record import extended
from evenhop.stats.worst import POOLED, worst_group


def judged_axis(
    parts: Sequence[AxisPart],
    measures: Measures,
    min_count: int,
    *,
    findings: Sequence[FindingFigures],
    room: float,
    uneven: tuple[GroupCoverage, GroupCoverage] | None,
    doubts_labels: bool,
) -> AuditedAxis:
    """One axis in the measures of all families.

    `room` is how many more nodes could be labelled for each audited one. `uneven` is the least and the best covered
    group, where they differ.
    """
    first, *others = parts
    groups = [_merged(same) for same in zip(*(part.breakdown.groups for part in parts), strict=True)]
    rest = None if first.rest is None else _merged([part.rest for part in parts if part.rest])
    unsettled = [name for part in parts for name in part.unsettled]
    status = _by_findings(findings)
    judges_nothing = all(measures[name].tolerance is None for name in groups[0].measures)
    if status == "clear" and (unsettled or uneven or judges_nothing or doubts_labels):
        status = "undecided"
    lacks_labels = (
        status != "gaps" and not uneven and not doubts_labels and not any(each.minor is None for each in findings)
    )
    return extended(
        first.breakdown,
        AuditedAxis,
        groups=groups,
        gaps={name: gap for part in parts for name, gap in part.breakdown.gaps.items()},
        cuts=None if first.axis.cuts is None else list(first.axis.cuts),
        undefined=sum(group.nodes for group in groups[len(first.axis.groups) :]),
        status=status,
        unsettled=unsettled,
        needs=list(first.needs) if lacks_labels and can_be_met(first.needs, groups, room) else [],
        worst={
            name: _worst([*groups, rest] if rest else groups, name, better, min_count)
            for name, better in with_a_worst(measures, groups[0].measures).items()
        },
        uneven_coverage=uneven,
        rest=rest,
        p_value_of_means=others[0].breakdown.p_value if others else UNSET,
    )


def _by_findings(findings: Sequence[FindingFigures]) -> Status:
    """The best status that they allow."""
    minor = {finding.minor for finding in findings}
    if False in minor:
        return "gaps"
    return "undecided" if None in minor else "clear"


def _merged(same: Sequence[Group]) -> Group:
    """The same nodes, with the measures of each family."""
    return structs.replace(
        same[0],
        measures={name: figure for group in same for name, figure in group.measures.items()},
        expected={name: value for group in same for name, value in group.expected.items()},
    )


def _worst(groups: Sequence[Group], measure: str, better: Direction, min_count: int) -> Worst | None:
    figures = [interval_of(group.measures.get(measure)) for group in groups]
    found = worst_group(figures, [group.in_gaps for group in groups], better, min_count)
    if found is None:
        return None
    return Worst(*found.interval, SMALL_GROUPS if found.place == POOLED else groups[found.place].name)


def why_uninformative(axis: AuditedAxis, parts: Sequence[AxisPart]) -> Uninformative | None:
    """An axis whose predictions are missing unevenly always counts: its other groups may be those without any."""
    if axis.status != "undecided" or axis.uneven_coverage:
        return None
    if sum(bool(group.nodes) for group in axis.compared_groups) < 2:
        return "one_group"
    in_doubt = [part for part in parts if part.unsettled]
    return "label_determines_it" if in_doubt and all(part.label_determines_it for part in in_doubt) else None


def overall_status(
    findings: Sequence[FindingFigures],
    axes: Mapping[str, AuditedAxis],
    uninformative: Mapping[str, Uninformative],
    tolerance: float,
) -> Status:
    if (status := _by_findings(findings)) != "clear":
        return status
    statuses = {axes[name].status for name in deciding_axes(axes, uninformative, tolerance)}
    return "clear" if statuses == {"clear"} else "undecided"


def deciding_axes(
    axes: Mapping[str, AuditedAxis], uninformative: Mapping[str, Uninformative], tolerance: float
) -> list[str]:
    """The axes that must be clear for the audit to be.

    The others have more groups, and would take far more labels. One still counts if it shows a gap that `clear` denies.
    """

    def decides(name: str, axis: AuditedAxis) -> bool:
        if name in ("degree", ITEM_DEGREE) or attribute_of(name):
            return True
        gap = axis.gaps.get(OPPORTUNITY_MAX.name)
        return not is_homophily(name) and gap is not None and gap.value > 2 * tolerance

    return [name for name, axis in axes.items() if name not in uninformative and decides(name, axis)]
