"""What a shift changes: accuracy and SP from the least shifted split to the most, and the methods' ranks on each.

Each function takes the figures of one grid, on the axis that its methods even out.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from evenhop.measures.measure import Direction
from evenhop.records.study import Curve, OverSeeds, Rank
from evenhop.studies.cells import over_seeds
from evenhop.studies.plan import describe_place
from evenhop.studies.standings import mean_ranks
from evenhop.studies.tidy_table import Extremes, Figures


class CurveKey(NamedTuple):
    graph: str
    rewiring: str
    method: str


class _BySeed(NamedTuple):
    key: tuple[str, str, str]
    accuracy: list[float | None]
    sp: list[float | None]


class _ChangeOfRun(NamedTuple):
    graph: str
    rewiring: str
    split: str
    method: str
    seed: int
    value: float


def curves(figures: Figures, splits: Extremes) -> dict[CurveKey, Curve]:
    """For each graph and method that has a row under the most shift. A stopped study may lack its other end."""
    figures = figures.of("accuracy", "sp")
    least, most = (_accuracy_and_sp(figures.on_split(split)) for split in splits)
    changes = _accuracy_and_sp(figures.change(splits))
    return {key: Curve(levels=(least.get(key, (None, None)), most[key]), change=changes[key]) for key in most}


def _accuracy_and_sp(figures: Figures) -> dict[CurveKey, tuple[OverSeeds | None, OverSeeds | None]]:
    by_curve = figures.then("""
        SELECT (graph, rewiring, method), list(value) FILTER (metric = 'accuracy'), list(value) FILTER (metric = 'sp')
        WHERE method != 'constant' GROUP BY graph, rewiring, method ORDER BY min(position)
    """)
    return {CurveKey(*each.key): (over_seeds(each.accuracy), over_seeds(each.sp)) for each in by_curve.fetch(_BySeed)}


def ranks(raw: Figures, relative: Figures | None, splits: Extremes) -> list[Rank]:
    """The ranks are by the raw figures. Each run's change in SP is relative to the baseline's, where there is one."""

    def at_both_ends(metric: str, better: Direction) -> list[dict[str, float]]:
        return [mean_ranks(raw.of(metric).on_split(split), better) for split in splits]

    accuracy_least, accuracy_most = at_both_ends("accuracy", "higher")
    sp_least, sp_most = at_both_ends("sp", "lower")
    changes = _changes_by_method((relative or raw).of("sp").change(splits))
    return [
        Rank(
            method=method,
            accuracy_ranks=(accuracy_least[method], accuracy_most.get(method)),
            sp_ranks=(sp_least.get(method), sp_most.get(method)),
            sp_changes=changes[method],
            sp_change_quartiles=_five_number_summary([value for _, value in changes[method]]),
        )
        for method in accuracy_least
    ]


def _changes_by_method(changes: Figures) -> defaultdict[str, list[tuple[str, float]]]:
    """Each change, after the name of its run."""
    runs = changes.then("SELECT graph, rewiring, split, method, seed, value WHERE value IS NOT NULL ORDER BY position")
    by_method = defaultdict(list)
    for run in runs.fetch(_ChangeOfRun):
        by_method[run.method].append((describe_place(run._asdict()), run.value))
    return by_method


def _five_number_summary(values: list[float]) -> list[float]:
    return np.quantile(values, [0, 0.25, 0.5, 0.75, 1]).tolist() if values else []
