"""What a fix's decisions do for a finding, against the model's own on the same nodes."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from evenhop.fixes.trials.weights import ErrorWeights
from evenhop.graph import Array
from evenhop.measures.measure import RECALL, SELECTION_RATE
from evenhop.records.trials import Avoidable, Fall, Trial
from evenhop.stats.falls import PairedShares
from evenhop.stats.intervals import PSEUDO_COUNT
from evenhop.support.options.auditing import Gap, Guarded

_LEFT_OF_A_CLOSED_GAP = 0.5
_BELOW, _ABOVE = 0.04, 0.01
"""How often a group's true gain may lie on each side of its interval. The lower end decides, so it gets the most."""


class Attempt(NamedTuple):
    """A fix, as the flags of `repair` name it."""

    fix: str
    axes: tuple[str, ...] = ()
    aim: Gap | None = None
    guard: Guarded | None = None


class Outcomes(NamedTuple):
    """The nodes that judge an attempt. Their classes are numbered as the audit's are."""

    rows: Array
    labels: Array
    before: Array
    after: Array
    sizes: Array
    """How many nodes each stands for."""
    unjudged: Array
    """The rows of the audited nodes that were decided otherwise, and have no label."""
    unjudged_sizes: Array | None

    def shares(self, was: Array, now: Array, weights: Array, members: Array) -> PairedShares | None:
        """Among `members`, a mask of all nodes.

        A heavy label that was not drawn leaves no trace. So the changes that may have been missed are taken to be as
        heavy as the members' labels are, unless too few of the members without a label changed for that.
        """
        if not len(sizes := self.sizes[members[self.rows]]):
            return None
        unit = sizes @ sizes / sizes.sum()
        room = np.inf if self.unjudged_sizes is None else self.unjudged_sizes @ members[self.unjudged]
        unseen = max(PSEUDO_COUNT * sizes.min() ** 2, unit * min(PSEUDO_COUNT * unit, room))
        return PairedShares.of(was, now, weights * members[self.rows], self.sizes, unseen)


class Quoted(NamedTuple):
    """A finding's two groups, as masks of all nodes, and its rate."""

    lower: Array
    higher: Array
    unlike_neighbours: Array
    measure: str
    column: int
    design_effect: float
    looks: int
    """How many findings share one risk of a false gain."""


def judged(
    quoted: Quoted, attempts: dict[Attempt, Outcomes], weights: ErrorWeights, positive: int | None
) -> list[Trial]:
    """Those of the attempts that could be judged, which takes a label in the failed group."""
    choices = sum(attempt.aim is None and (each.before != each.after).any() for attempt, each in attempts.items())

    def fall(shares: PairedShares, below: float = 0.025, above: float = 0.025) -> Fall:
        error = math.sqrt(shares.variance * quoted.design_effect)
        low, high = (shares.fall + NormalDist().inv_cdf(level) * error for level in (below, 1 - above))
        return Fall(shares.before, shares.after, shares.fall, low, high)

    trials, lower, higher, everyone = [], quoted.lower, quoted.higher, np.ones_like(quoted.lower)
    for attempt, outcomes in attempts.items():
        of_group, of_other, of_all = (_errors(outcomes, weights, each) for each in (lower, higher, everyone))
        of_unlike = _errors(outcomes, weights, quoted.unlike_neighbours)
        lower_rate, higher_rate = (_rate(quoted, outcomes, each) for each in (lower, higher))
        if of_group is None or of_all is None or lower_rate is None or higher_rate is None:
            continue
        group, gap = (
            fall(of_group, _BELOW / max(choices, 1) / quoted.looks, _ABOVE),
            fall(higher_rate.minus(lower_rate)),
        )
        if attempt.aim is None:
            helps = group.low > 0 and of_all.fall >= 0
        else:
            helps = gap.low > 0 and abs(gap.after) <= _LEFT_OF_A_CLOSED_GAP * gap.before
        missed, false_alarms = (
            (None, None) if positive is None else (_wrong(outcomes, c, everyone) for c in (positive, 1 - positive))
        )
        trials.append(
            Trial(
                *attempt,
                changed=int((outcomes.before != outcomes.after).sum()),
                helps=helps,
                group=group,
                other_group=of_other and fall(of_other),
                gap=gap,
                overall=fall(of_all),
                unlike_neighbours=of_unlike and fall(of_unlike),
                missed=missed and fall(missed),
                false_alarms=false_alarms and fall(false_alarms),
            )
        )
    return trials


def avoidable(trials: Sequence[Trial]) -> Avoidable | None:
    """Even-out only moves errors, so it has no part in this."""
    if not (free := [each for each in trials if each.aim is None]):
        return None
    if helpful := [each for each in free if each.helps]:
        best = max(helpful, key=lambda each: each.group.value)
        return Avoidable(best.group.value, best.group.low, min(best.group.high, 1), best.fix)
    return Avoidable(0, 0, min(max(0, *(each.group.high for each in free)), free[0].group.before), None)


def _errors(outcomes: Outcomes, weights: ErrorWeights, members: Array) -> PairedShares | None:
    was, now = outcomes.before != outcomes.labels, outcomes.after != outcomes.labels
    found, other = (outcomes.shares(was, now, each[outcomes.labels], members) for each in weights)
    if found is None or other is None:
        return None
    variance = found.variance
    if len(weights.by_class) == 2:
        # Unflagging a few nodes may cost no miss by luck. So no less is taken than if each had the threshold's chance.
        sizes = outcomes.sizes * members[outcomes.rows]
        total = (weights.by_class[outcomes.labels] * sizes).sum()
        variance = max(variance, (was != now) @ sizes**2 * weights.by_class.prod() / total**2)
    return found._replace(variance=float(variance + (other.fall - found.fall) ** 2))


def _wrong(outcomes: Outcomes, label: int, members: Array) -> PairedShares | None:
    return outcomes.shares(outcomes.before != label, outcomes.after != label, (outcomes.labels == label) * 1.0, members)


def _rate(quoted: Quoted, outcomes: Outcomes, members: Array) -> PairedShares | None:
    wanted = quoted.column if quoted.measure == SELECTION_RATE.name else outcomes.labels
    counts = (outcomes.labels == quoted.column) | (quoted.measure != RECALL.name)
    return outcomes.shares(outcomes.before == wanted, outcomes.after == wanted, counts * 1.0, members)
