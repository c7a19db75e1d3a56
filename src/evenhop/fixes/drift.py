"""Whether the nodes that a saved rule is applied to are like those it was fitted on."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from evenhop.fixes.groups import group_names
from evenhop.graph import Array
from evenhop.support.percentages import percent

if TYPE_CHECKING:
    from evenhop.fixes.rule import Rule

_NOTABLE_SHIFT, _SIGNIFICANCE = 0.05, 0.001
"""The shift is the total variation distance between the groups' shares."""


def drifted(now: str, then: float) -> str:
    return (
        f"These nodes have drifted from those that the rule was fitted on: {now}, against {percent(then)} then. "
        "Fit it again."
    )


def group_drift(rule: "Rule", now_in_groups: Array) -> Iterator[str]:
    """A warning, if the groups' shares of the nodes have moved notably."""
    if not any(rule.group_nodes):
        return
    sizes = np.array([rule.group_nodes, now_in_groups], float)
    then, now = sizes / sizes.sum(axis=1, keepdims=True)
    if np.abs(then - now).sum() / 2 > _NOTABLE_SHIFT and _differ(sizes):
        most = int(np.abs(then - now).argmax())
        group = group_names(rule.axes)[most].replace("degree_quantiles", "degree")
        yield drifted(f"the group {group} is {percent(now[most])} of them", then[most])


def _differ(sizes: Array) -> bool:
    """Pearson's χ² test of `sizes[then and now, group]`."""
    from scipy.special import chdtrc

    sizes = sizes[:, sizes.any(axis=0)]
    expected = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
    return bool(chdtrc(sizes.shape[1] - 1, ((sizes - expected) ** 2 / expected).sum()) < _SIGNIFICANCE)
