"""Methods against each other: in each place, paired by seed; and over all places, by rank (Demšar, JMLR 2006).

A *place* is one split of one graph, rewired or not. Each function takes the figures of one grid, metric and axis.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from evenhop.graph import Array
from evenhop.measures.measure import Direction
from evenhop.records.study import AgainstTheBest, Contestant
from evenhop.studies.cells import CellKey
from evenhop.studies.tidy_table import Figures

_DECIMALS = 12
"""Figures that agree this far are equal. Two equal means can differ in their last bit, and must still tie."""
_MORE_THAN_ANY_GAP = 2


class RankedMethod(NamedTuple):
    method: str
    mean: float
    mean_rank: float
    costs: list[float]
    """One for each place."""


def _ranked(figures: Figures, better: Direction) -> Figures:
    """One row for each place and method that has a figure there. The constant predictor is no contestant.

    A `cost` is a mean over seeds, signed so that less is better. Methods that tie share the mean of their ranks.
    In a gap, a method that predicted one class on any seed costs more than any other can.
    """
    means = figures.then(
        f"""
        SELECT
            grid, graph, rewiring, split, method, min(position) AS position,
            map_from_entries(list((seed, value) ORDER BY position)) AS by_seed,
            avg(value) AS mean, bool_or(is_hollow) AS is_hollow,
            if(bool_or(is_hollow), {_MORE_THAN_ANY_GAP}, round(? * avg(value), {_DECIMALS})) AS cost
        WHERE value IS NOT NULL AND method != 'constant'
        GROUP BY grid, graph, rewiring, split, method
        """,
        1 if better == "lower" else -1,
    )
    return means.then("""
        SELECT
            *,
            rank() OVER (place ORDER BY cost) + (count(*) OVER tie - 1) / 2 AS rank,
            count(*) OVER place AS contestants,
            first(by_seed) OVER (place ORDER BY cost, position) AS best_by_seed,
            cost = min(cost) OVER place AS is_best,
            min(position) OVER (PARTITION BY method) AS method_position
        WINDOW place AS (PARTITION BY graph, rewiring, split), tie AS (PARTITION BY graph, rewiring, split, cost)
        QUALIFY NOT bool_and(is_hollow) OVER place
    """)


def _over_places(ranked: Figures) -> list[RankedMethod]:
    return ranked.then("""
        SELECT method, avg(mean), avg(rank), list(cost ORDER BY graph, rewiring, split)
        GROUP BY method ORDER BY min(method_position)
    """).fetch(RankedMethod)


def mean_ranks(figures: Figures, better: Direction) -> dict[str, float]:
    """Each method's mean rank over the places where it has a figure. 1 is best."""
    return {each.method: each.mean_rank for each in _over_places(_ranked(figures, better))}


def standing(figures: Figures, better: Direction) -> tuple[int, list[Contestant]]:
    """The number of places where every method has a figure, and each method's record there against the leader."""
    complete = _ranked(figures, better).then("QUALIFY contestants = count(DISTINCT method) OVER ()")
    methods = _over_places(complete)
    if len(methods) < 2:
        return 0, []
    leader = min(methods, key=lambda each: each.mean_rank)
    return len(leader.costs), [_against(leader, each) for each in methods]


def _against(leader: RankedMethod, other: RankedMethod) -> Contestant:
    behind = np.subtract(other.costs, leader.costs)
    return Contestant(
        method=other.method,
        mean=other.mean,
        mean_rank=other.mean_rank,
        behind_on=int((behind > 0).sum()),
        ahead_on=int((behind < 0).sum()),
        p_value=_signed_rank_test(behind),
    )


class _Pairing(NamedTuple):
    cell: tuple[str, str, str, str, str]
    is_best: bool
    by_seed: dict[int, float]
    best_by_seed: dict[int, float]


def against_the_best(figures: Figures, better: Direction) -> dict[CellKey, AgainstTheBest]:
    """For each cell, whether its mean is the best of its place, and a paired t-test against the one that is."""
    pairings = _ranked(figures, better).then("""
        SELECT (grid, graph, rewiring, split, method), is_best, by_seed, best_by_seed WHERE contestants > 1
        AND NOT is_hollow
    """)
    return {
        CellKey(*each.cell): AgainstTheBest(each.is_best, _paired_t_test(each.by_seed, each.best_by_seed))
        for each in pairings.fetch(_Pairing)
    }


def _paired_t_test(own: Mapping[int, float], other: Mapping[int, float]) -> float | None:
    """The two-sided p-value. None where the differences do not vary, since nothing then shows how large noise is."""
    differences = np.round([own[seed] - other[seed] for seed in own if seed in other], _DECIMALS)
    if len(np.unique(differences)) < 2:
        return None
    t = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(t)))


def _signed_rank_test(differences: Array) -> float | None:
    """The two-sided p-value of Wilcoxon's (1945) test, without the places that tie."""
    from scipy.stats import wilcoxon

    unequal = differences[differences != 0]
    return float(wilcoxon(unequal).pvalue) if len(unequal) > 1 else None
