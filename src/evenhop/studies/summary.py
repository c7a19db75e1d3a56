"""From the tidy table to the study document, which is study.json. `records.study` has its schema."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from evenhop.measures.measure import Direction
from evenhop.records.document import Document
from evenhop.records.study import (
    STUDY_RESULTS_FORMAT,
    AgainstTheBest,
    AxisFigures,
    Cell,
    Change,
    Choice,
    Figure,
    OwnFigure,
    Rank,
    Standing,
)
from evenhop.report.wording.study import gap_in_short
from evenhop.studies import shifts
from evenhop.studies.cells import CellKey, CellOnAxis, cells_of, over_seeds
from evenhop.studies.claims import judge
from evenhop.studies.columns import ABOVE_CHANCE, CHANCE
from evenhop.studies.plan import Plan, describe_place
from evenhop.studies.spec import Grid, StudySpec
from evenhop.studies.standings import against_the_best, standing
from evenhop.studies.tidy_table import Figures, figures_of
from evenhop.support.version import __version__

_Tests = Mapping[str, Mapping[CellKey, AgainstTheBest]]
"""By metric, then by cell."""


class _UnderShift(NamedTuple):
    gammas: tuple[float, float] | None
    changes: list[Change]
    ranks: list[Rank]


def summarise(spec: StudySpec, plan: Plan, rows: list[Document], unfinished: int = 0) -> Document:
    unrepaired = dict.fromkeys((row["graph"], row["not_repaired"]) for row in rows if row["not_repaired"])
    failed = {describe_place(row): row["error"] for row in rows if row["error"]}
    with figures_of(rows) as figures:
        claims = [result for claim in spec.claims for result in judge(claim, figures, rows, spec.baseline)]
        grids = [_grid(spec, grid, figures.in_grid(grid.title)) for grid in spec.grids]
    return {
        "kind": "study",
        "format": STUDY_RESULTS_FORMAT,
        "version": __version__,
        "name": spec.name,
        "budget": spec.budget,
        "baseline": spec.baseline,
        "runs": len(plan.jobs),
        "unfinished_runs": unfinished,
        "failures": [{"run": place, "error": error} for place, error in failed.items()],
        "claims": _as_read_from_json(claims),
        "grids": _as_read_from_json(grids),
        "rewirings": [
            each | {"published": _published(spec, "rewirings", each["graph"], each["rewiring"])}
            for each in plan.rewirings
        ],
        "notes": [
            *plan.notes,
            *(f"On {graph}, some rows are without their repair, {why}" for graph, why in unrepaired),
        ],
    }


def _as_read_from_json(records: object) -> Any:
    """Dictionaries and lists alone, so that a new study's document equals a loaded one's."""
    return json.loads(json.dumps(msgspec.to_builtins(records)))


def _published(spec: StudySpec, *keys: str) -> Any:
    """What the study file's `published` tables hold at this path, if anything."""
    table = spec.published
    for key in keys[:-1]:
        table = table.get(key, {})
    return table.get(keys[-1])


def _grid(spec: StudySpec, grid: Grid, figures: Figures) -> Document:
    metrics = list(dict.fromkeys([*grid.measures, "accuracy", "worst_bin_accuracy", *grid.gap_columns]))
    # Methods are compared by their gaps on the first axis.
    compared = figures.on_axis(grid.axes[0])
    tests = {}
    for metric in metrics:
        if better := _better(spec, metric):
            tests[metric] = against_the_best(compared.of(metric), better)
    cells = cells_of(figures.of(*metrics, *(gap + CHANCE for gap in grid.gap_columns)))
    has_baseline = any(key.method == spec.baseline for key in cells)
    shifted = _under_shift(spec, figures.on_axis("group"), has_baseline)
    return {
        "title": grid.title,
        "gaps": grid.gap_columns,
        "changes": shifted.changes,
        "ranks": shifted.ranks,
        "measures": [_standing(spec, metric, compared) for metric in grid.measures],
        "gammas": shifted.gammas,
        "cells": [_cell(spec, grid, on_axes, tests) for on_axes in cells.values()],
    }


def _better(spec: StudySpec, metric: str) -> Direction | None:
    """Any metric but the overall ones is a gap."""
    return spec.overall_metrics[metric].better if metric in spec.overall_metrics else "lower"


def _standing(spec: StudySpec, metric: str, figures: Figures) -> Standing:
    if metric in spec.overall_metrics:
        title = spec.overall_metrics[metric].title
    else:
        title = f"{gap_in_short(metric.removesuffix(ABOVE_CHANCE))} above chance"
    better = _better(spec, metric)
    places, methods = standing(figures.of(metric), better) if better else (0, [])
    return Standing(name=metric, title=title, better=better, places=places, methods=methods)


def _cell(spec: StudySpec, grid: Grid, on_axes: list[CellOnAxis], tests: _Tests) -> Cell:
    first, key = on_axes[0], on_axes[0].key
    shown = [first.group if axis == "group" else axis for axis in grid.axes]
    values = {each.axis: each.values for each in on_axes}

    def figure(axis: str, metric: str) -> Figure | None:
        return over_seeds(values[axis][metric], Figure) if axis in values else None

    return Cell(
        graph=key.graph,
        rewiring=key.rewiring,
        split=key.split,
        method=key.method,
        gamma=first.gamma,
        seeds=first.seeds,
        failed=first.failed,
        collapsed=first.collapsed,
        accuracy=figure(first.axis, "accuracy"),
        worst_bin_accuracy=figure(first.axis, "worst_bin_accuracy"),
        axes={
            axis: AxisFigures(
                gaps={gap: figure(axis, gap) for gap in grid.gap_columns},
                chance={gap: figure(axis, gap + CHANCE) for gap in grid.gap_columns},
            )
            for axis in shown
        },
        published=_published(spec, "results", key.grid, key.graph, key.method),
        measures={metric: over_seeds(values[shown[0]][metric], OwnFigure) for metric in grid.measures},
        tests={metric: by_cell[key] for metric, by_cell in tests.items() if key in by_cell},
        chosen=_chosen(grid, first),
    )


def _chosen(grid: Grid, cell: CellOnAxis) -> list[Choice]:
    """What validation nodes chose, of the settings that the search varies. The commonest choice comes first."""
    candidates = grid.candidates(next(arm for arm in grid.arms if arm.name == cell.key.method))
    names = {name for candidate in candidates for name in candidate}
    varied = {name for name in names if len({repr(each.get(name)) for each in candidates}) > 1}
    if not varied:
        return []
    return [
        Choice({name: value for name, value in json.loads(choice).items() if name in varied}, seeds)
        for choice, seeds in Counter(filter(None, cell.settings)).most_common()
    ]


def _under_shift(spec: StudySpec, raw: Figures, has_baseline: bool) -> _UnderShift:
    splits = raw.extreme_splits()
    if splits is None:
        return _UnderShift(None, [], [])
    relative = raw.minus("method", spec.baseline) if has_baseline else None
    relative_curves = shifts.curves(relative, splits) if relative else {}
    changes = [
        Change(
            *key,
            raw=curve,
            relative=relative_curves.get(key),
            # The published figures are relative to the baseline's.
            published_change=_published(spec, "changes", *key) if has_baseline else None,
            published_levels=_published(spec, "levels", *key) if has_baseline else None,
        )
        for key, curve in shifts.curves(raw, splits).items()
    ]
    return _UnderShift((splits.least.gamma, splits.most.gamma), changes, shifts.ranks(raw, relative, splits))
