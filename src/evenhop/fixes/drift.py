"""Whether the nodes that a saved remedy is applied to are like those it was fitted on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from evenhop.fixes.groups import group_names
from evenhop.fixes.lift.fitting import labelled_neighbours
from evenhop.fixes.remedy_fitting import Run
from evenhop.graph import Array

_NOTABLE_SHIFT, _SIGNIFICANCE = 0.05, 0.001
"""The shift is the total variation distance between the groups' shares."""
_FAR_FEWER = 2 / 3


@dataclass(frozen=True)
class Drift:
    """A share as it was when the remedy was fitted, and as it is now."""

    group: str | None
    """The one whose share of the nodes moved most. None for the share of neighbours that have a label."""
    fitted: float
    now: float


def drifts(run: Run, rows: Array) -> list[Drift]:
    """The shares that have moved notably among `rows`, which are the nodes being decided."""
    remedy, stage = run.remedy, run.stage
    found = []
    if remedy.group_nodes is not None and any(remedy.group_nodes):
        sizes = np.array([remedy.group_nodes, np.bincount(stage.group[rows], minlength=len(remedy.group_nodes))], float)
        fitted, now = sizes / sizes.sum(axis=1, keepdims=True)
        if np.abs(fitted - now).sum() / 2 > _NOTABLE_SHIFT and _differ(sizes):
            most = int(np.abs(fitted - now).argmax())
            found.append(Drift(group_names(remedy.axes)[most], float(fitted[most]), float(now[most])))
    if remedy.lift is not None and remedy.lift.blend is not None:
        then, share = remedy.lift.fitted.labelled_neighbours, labelled_neighbours(stage.graph, stage.labels, rows)
        if share < _FAR_FEWER * then:
            found.append(Drift(None, then, share))
    return found


def _differ(sizes: Array) -> bool:
    """Pearson's χ² test of `sizes[then and now, group]`."""
    sizes = sizes[:, sizes.any(axis=0)]
    expected = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
    return bool(chdtrc(sizes.shape[1] - 1, ((sizes - expected) ** 2 / expected).sum()) < _SIGNIFICANCE)
