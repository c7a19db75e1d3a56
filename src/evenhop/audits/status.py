"""What an audit may claim: `gaps`, `clear` or `undecided`, and what would settle the last."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import structs

from evenhop.measures.axes import attribute_of
from evenhop.measures.gaps import ACCURACY_GAP, OPPORTUNITY_MAX
from evenhop.measures.measure import RECALL
from evenhop.records.audit import Uninformative
from evenhop.records.groups import Axis, Need, Status
from evenhop.records.task_audit import ITEM_DEGREE, TaskAxis
from evenhop.stats.estimates import Estimates
from evenhop.stats.intervals import GAP_LEVEL, count_pairs, critical_value

RULED_OUT = 0.1
"""`clear` rules out any larger gap."""
_Z_OF_POWER = critical_value(0.8)
"""For a power of 90%."""
_ALL_BUT_DETERMINED, _FEWEST_TO_TELL = 0.9, 50


def with_status(
    axis: Axis, estimates: Estimates, classes: Sequence[str], *, has_finding: bool
) -> tuple[Axis, Uninformative | None]:
    """The axis with its status and the labels that it needs; and why it counts for nothing, if so."""
    gaps = (axis.gaps[kind.name] for kind in (ACCURACY_GAP, OPPORTUNITY_MAX))
    is_bounded = all(gap is not None and gap.high <= RULED_OUT for gap in gaps) and not _unjudged(axis)
    if has_finding:
        return structs.replace(axis, status="gaps", needs=[]), None
    if axis.uneven_coverage:
        return structs.replace(axis, status="undecided", needs=[]), None
    if is_bounded:
        return structs.replace(axis, status="clear", needs=[]), None
    reason = _why_uninformative(estimates)
    needs = [] if reason else _needs(estimates, [group.name for group in axis.groups], classes)
    return structs.replace(axis, status="undecided", needs=needs), reason


def _unjudged(axis: Axis) -> list[str]:
    """The groups that the gaps say nothing of, for some class: they are too small, or have no label of it."""
    groups = [group for group in axis.compared_groups if group.nodes]
    present = {each.name for group in groups for each in group.classes if each.labelled or each.predicted_rate}
    return [
        group.name
        for group in groups
        if not group.in_gaps or any(each.name in present and not each.labelled for each in group.classes)
    ]


def overall_status(axes: Mapping[str, Axis | TaskAxis], uninformative: Mapping[str, Uninformative]) -> Status:
    if any(axis.status == "gaps" for axis in axes.values()):
        return "gaps"
    statuses = {axes[name].status for name in deciding_axes(axes, uninformative)}
    return "clear" if statuses == {"clear"} else "undecided"


def deciding_axes(axes: Mapping[str, Axis | TaskAxis], uninformative: Mapping[str, Uninformative]) -> list[str]:
    """The axes that must be clear for the audit to be."""
    return [
        name for name in axes if (name in ("degree", ITEM_DEGREE) or attribute_of(name)) and name not in uninformative
    ]


def cannot_be_cleared(axis: Axis) -> bool:
    """Whether its gap in accuracy is surely too large for `clear`, however many labels are added."""
    gap = axis.gaps[ACCURACY_GAP.name]
    return gap is not None and gap.low > RULED_OUT


def _why_uninformative(estimates: Estimates) -> Uninformative | None:
    if np.count_nonzero(estimates.margins.predicted[:-1].sum(axis=1)) < 2:
        return "one_group"
    # Goodman and Kruskal's (1954) λ: the share of wrong guesses at the group that knowing the label would save.
    members = estimates.margins.labelled[:-1]
    wrong_blind = members.sum() - members.sum(axis=1).max()
    wrong_with_label = members.sum() - members.max(axis=0).sum()
    is_determined = wrong_blind >= _FEWEST_TO_TELL and 1 - wrong_with_label / wrong_blind >= _ALL_BUT_DETERMINED
    return "label_determines_it" if is_determined else None


def _needs(estimates: Estimates, names: Sequence[str], classes: Sequence[str]) -> list[Need]:
    """How many more labels would bound a recall gap or find one, if the groups fare alike.

    It is the sample size for comparing two proportions, 2 p (1 − p) ((z + z_power) / gap)², times the design effect.
    """
    recall = estimates.of(RECALL)
    # These are [group, class], without the nodes for which the axis is undefined.
    nodes, hits, labelled = estimates.margins.predicted[:-1], recall.rates.hits[:-1], recall.rates.totals[:-1]
    cells = np.outer(nodes.any(axis=1), labelled.any(axis=0) | nodes.any(axis=0))
    rate = (hits.sum(axis=0) + 2) / (labelled.sum(axis=0) + 4)
    comparisons = count_pairs(int(cells.any(axis=1).sum())) * cells.any(axis=0).sum()
    z = critical_value(GAP_LEVEL, comparisons) + _Z_OF_POWER
    wanted = 2 * rate * (1 - rate) * recall.effects.of_gap * (z / RULED_OUT) ** 2
    missing = np.where(cells, wanted - labelled, 0)
    if (missing <= 0).all():
        # The groups look some way apart, so bounding the gap takes more than it would if they were level.
        missing = np.where(cells & (labelled == labelled[cells].min()), labelled, 0)
    return [
        Need(names[group], classes[label], int(labelled[group, label]), _rounded_up(missing[group, label]))
        for group, label in np.argwhere(missing > 0)
    ]


def _rounded_up(count: float) -> int:
    """To two digits: it is a rough figure."""
    unit: int = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return math.ceil(count / unit) * unit
