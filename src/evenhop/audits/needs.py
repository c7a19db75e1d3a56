"""What keeps a classifier's axis from being clear, and the labels that would settle it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from evenhop.measures.gaps import ACCURACY_GAP, OPPORTUNITY_MAX
from evenhop.measures.measure import RECALL
from evenhop.records.groups import Gap, Group, Need
from evenhop.stats.estimates import Estimates
from evenhop.stats.intervals import GAP_LEVEL, Z_OF_POWER, count_pairs, critical_value

_ALL_BUT_DETERMINED, _FEWEST_TO_TELL = 0.9, 50


def unsettled_gaps(gaps: Mapping[str, Gap | None], compared: Sequence[Group], ruled_out: float) -> list[str]:
    """The gaps say nothing of a group that is too small, or that has no label of some class."""
    groups = [group for group in compared if group.nodes]
    present = {each.name for group in groups for each in group.classes if each.labelled or each.predicted_rate}
    lacks_labels = any(each.name in present and not each.labelled for group in groups for each in group.classes)
    covers_all = all(group.in_gaps for group in groups) and not lacks_labels
    names = (ACCURACY_GAP.name, OPPORTUNITY_MAX.name)
    return [name for name in names if not (covers_all and (gap := gaps[name]) and gap.high <= ruled_out)]


def label_determines_group(estimates: Estimates) -> bool:
    """By Goodman and Kruskal's (1954) λ: the share of wrong guesses at the group that knowing the label would save."""
    members = estimates.margins.labelled[:-1]
    wrong_blind = members.sum() - members.sum(axis=1).max()
    wrong_with_label = members.sum() - members.max(axis=0).sum()
    return bool(wrong_blind >= _FEWEST_TO_TELL and 1 - wrong_with_label / wrong_blind >= _ALL_BUT_DETERMINED)


def labels_needed(estimates: Estimates, names: Sequence[str], classes: Sequence[str], ruled_out: float) -> list[Need]:
    """How many more labels would bound a recall gap or find one, if the groups fare alike.

    It is the sample size for comparing two proportions, 2 p (1 − p) ((z + z_power) / gap)², times the design effect.
    """
    recall = estimates.of(RECALL)
    # These are [group, class], without the nodes for which the axis is undefined.
    nodes, counted = estimates.margins.predicted[:-1], estimates.margins.labelled[:-1]
    hits, labelled = (each[:-1] for each in recall.rates.effective(recall.rates.pooled))
    cells = np.outer(nodes.any(axis=1), labelled.any(axis=0) | nodes.any(axis=0))
    if cells.any(axis=1).sum() < 2 or not ruled_out:
        return []
    rate = (hits.sum(axis=0) + 2) / (labelled.sum(axis=0) + 4)
    comparisons = count_pairs(int(cells.any(axis=1).sum())) * cells.any(axis=0).sum()
    z = critical_value(GAP_LEVEL, comparisons) + Z_OF_POWER
    wanted = 2 * rate * (1 - rate) * recall.effects.of_gap * (z / ruled_out) ** 2
    missing = np.where(cells, wanted - labelled, 0)
    if (missing <= 0).all():
        # The groups look some way apart, so bounding the gap takes more than it would if they were level.
        missing = np.where(cells & (labelled == labelled[cells].min()), labelled, 0)
    return [
        Need(names[group], classes[label], int(counted[group, label]), _rounded_up(missing[group, label]))
        for group, label in np.argwhere(missing > 0)
    ]


def can_be_met(needs: Sequence[Need], groups: Sequence[Group], room: float) -> bool:
    """Whether the graph has so many nodes of each group and class. It has `room` more for each audited one."""
    by_name = {group.name: group for group in groups}
    return all(
        need.more <= room * group.nodes * _share_of_class(group, need.name)
        for need in needs
        if (group := by_name[need.group])
    )


def _share_of_class(group: Group, name: str) -> float:
    sizes = {each.name: each.size + 1 for each in group.classes}
    return sizes[name] / sum(sizes.values())


def _rounded_up(count: float) -> int:
    """To two digits: it is a rough figure."""
    unit: int = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return math.ceil(count / unit) * unit
