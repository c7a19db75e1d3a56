"""From the tidy table to the study document, which is study.json. `records.study` has its schema."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import msgspec

from evenhop.measures.measure import Direction
from evenhop.records.document import Document, to_document
from evenhop.records.study import (
    AgainstTheBest,
    Cell,
    ChangeUnderShift,
    Choice,
    Failure,
    Grid,
    RewiredGraph,
    Standing,
    StudyRecord,
)
from evenhop.report.wording.study import gap_in_short
from evenhop.studies import shifts
from evenhop.studies.cells import NO_ROWS, CellKey, CellRows, cells_of
from evenhop.studies.claims import judge
from evenhop.studies.columns import ABOVE_CHANCE
from evenhop.studies.plan import Plan, describe_place
from evenhop.studies.spec import GridSpec, StudySpec
from evenhop.studies.standings import against_the_best, standing
from evenhop.studies.tidy_table import Extremes, Figures, figures_of
from evenhop.support.version import __version__

_Tests = Mapping[str, Mapping[CellKey, AgainstTheBest]]
"""By metric, then by cell."""


def summarise(spec: StudySpec, plan: Plan, rows: list[Document], unfinished: int = 0) -> Document:
    unrepaired = dict.fromkeys((row["graph"], row["not_repaired"]) for row in rows if row["not_repaired"])
    failed = {describe_place(row): row["error"] for row in rows if row["error"]}
    with figures_of(rows) as figures:
        claims = [result for claim in spec.claims for result in judge(claim, figures, rows, spec.baseline)]
        grids = [_grid(spec, grid, rows, figures.in_grid(grid.title)) for grid in spec.grids]
    rewirings = [
        each | {"published": _published(spec, "rewirings", each["graph"], each["rewiring"])} for each in plan.rewirings
    ]
    study = StudyRecord(
        version=__version__,
        name=spec.name,
        budget=spec.budget,
        baseline=spec.baseline,
        runs=len(plan.jobs),
        unfinished_runs=unfinished,
        failures=[Failure(place, error) for place, error in failed.items()],
        claims=claims,
        grids=grids,
        rewirings=msgspec.convert(rewirings, list[RewiredGraph]),
        notes=[*plan.notes, *(f"On {graph}, some rows are without their repair, {why}" for graph, why in unrepaired)],
    )
    # Dictionaries and lists alone, so that a new study's document equals a loaded one's.
    document: Document = json.loads(json.dumps(to_document(study)))
    return document


def _published(spec: StudySpec, *keys: str) -> Any:
    """What the study file's `published` tables hold at this path, if anything."""
    table = spec.published
    for key in keys[:-1]:
        table = table.get(key, {})
    return table.get(keys[-1])


def _grid(spec: StudySpec, grid: GridSpec, rows: list[Document], figures: Figures) -> Grid:
    metrics = list(dict.fromkeys([*grid.measures, "accuracy", "worst_bin_accuracy", *grid.gap_columns]))
    # Methods are compared by their gaps on the first axis.
    compared = figures.on_axis(grid.axes[0])
    tests = {}
    for metric in metrics:
        if better := _better(spec, metric):
            tests[metric] = against_the_best(compared.of(metric), better)
    cells = cells_of(row for row in rows if row["grid"] == grid.title)
    raw = figures.on_axis("group")
    relative = raw.minus("method", spec.baseline) if any(key.method == spec.baseline for key in cells) else None
    splits = raw.extreme_splits()
    return Grid(
        title=grid.title,
        gaps=grid.gap_columns,
        cells=[_cell(spec, grid, key, by_axis, tests) for key, by_axis in cells.items()],
        changes=_changes(spec, raw, relative, splits) if splits else [],
        ranks=shifts.ranks(raw, relative, splits) if splits else [],
        gammas=(splits.least.gamma, splits.most.gamma) if splits else None,
        measures=[_standing(spec, metric, compared) for metric in grid.measures],
        published_best=_published(spec, "best", grid.title) or {},
    )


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


def _cell(spec: StudySpec, grid: GridSpec, key: CellKey, by_axis: dict[str, CellRows], tests: _Tests) -> Cell:
    first = next(iter(by_axis.values()))
    shown = [first.rows[0]["group"] if axis == "group" else axis for axis in grid.axes]
    return Cell(
        graph=key.graph,
        rewiring=key.rewiring,
        split=key.split,
        method=key.method,
        gamma=first.rows[0]["gamma"],
        seeds=len(first.rows),
        failed=first.failed,
        collapsed=first.collapsed,
        accuracy=first.figure("accuracy"),
        worst_bin_accuracy=first.figure("worst_bin_accuracy"),
        axes={axis: by_axis.get(axis, NO_ROWS).gaps(grid.gap_columns) for axis in shown},
        published=_published(spec, "results", key.grid, key.graph, key.method),
        measures={metric: by_axis[shown[0]].figure(metric) for metric in grid.measures},
        tests={metric: by_cell[key] for metric, by_cell in tests.items() if key in by_cell},
        chosen=_chosen(grid, key.method, first),
    )


def _chosen(grid: GridSpec, method: str, cell: CellRows) -> list[Choice]:
    """What validation nodes chose, of the settings that the search varies. The commonest choice comes first."""
    candidates = grid.candidates(next(arm for arm in grid.methods if arm.name == method))
    names = {name for candidate in candidates for name in candidate}
    varied = {name for name in names if len({repr(each.get(name)) for each in candidates}) > 1}
    if not varied:
        return []
    return [
        Choice({name: value for name, value in json.loads(choice).items() if name in varied}, seeds)
        for choice, seeds in Counter(row["settings"] for row in cell.rows if row["settings"]).most_common()
    ]


def _changes(spec: StudySpec, raw: Figures, relative: Figures | None, splits: Extremes) -> list[ChangeUnderShift]:
    relative_curves = shifts.curves(relative, splits) if relative else {}
    return [
        ChangeUnderShift(
            *key,
            raw=curve,
            relative=relative_curves.get(key),
            # The published figures are relative to the baseline's.
            published_change=_published(spec, "changes", *key) if relative else None,
            published_levels=_published(spec, "levels", *key) if relative else None,
        )
        for key, curve in shifts.curves(raw, splits).items()
    ]
