"""The cells of a study's tables. A cell is one method on one split of one graph, over all its seeds."""

import statistics
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from evenhop.studies.tidy_table import Figures

T = TypeVar("T")


class CellKey(NamedTuple):
    grid: str
    graph: str
    rewiring: str
    split: str
    method: str


class CellOnAxis(NamedTuple):
    """A cell's rows for one axis. Only its gaps differ from axis to axis."""

    key: CellKey
    axis: str
    group: str
    """The axis that the method evens out."""
    gamma: float | None
    seeds: int
    failed: int
    collapsed: int
    """The seeds on which one class was predicted for every node."""
    settings: list[str | None]
    """For each seed, the settings that were chosen, as JSON."""
    values: dict[str, list[float | None]]
    """For each metric, its value on each seed."""


def cells_of(figures: Figures) -> dict[CellKey, list[CellOnAxis]]:
    """In the order of the tidy table."""
    by_metric = figures.then("""
        SELECT
            (grid, graph, rewiring, split, method) AS cell, axis, min("group") AS "group", gamma,
            count(*) AS seeds,
            count(*) FILTER (error != '') AS failed,
            count(*) FILTER (classes_predicted = 1) AS collapsed,
            list(settings ORDER BY position) AS settings,
            min(position) AS position, metric, list(value) AS by_seed
        GROUP BY grid, graph, rewiring, split, method, axis, gamma, metric
    """)
    by_axis = by_metric.then("""
        SELECT cell, axis, "group", gamma, seeds, failed, collapsed, settings, map(list(metric), list(by_seed))
        GROUP BY ALL ORDER BY min(position)
    """)
    cells: dict[CellKey, list[CellOnAxis]] = {}
    for each in by_axis.fetch(lambda key, *rest: CellOnAxis(CellKey(*key), *rest)):
        cells.setdefault(each.key, []).append(each)
    return cells


def over_seeds(values: Iterable[float | None], record: Callable[[float, float | None], T]) -> T | None:
    """The mean and standard deviation of the values that are known.

    `statistics` sums exactly, and SQL does not. Pages compare these means, and the order of seeds must break no tie.
    """
    known = [value for value in values if value is not None]
    if not known:
        return None
    return record(statistics.fmean(known), statistics.stdev(known) if len(known) > 1 else None)
