"""Reading and checking a study file. Nothing here loads a graph."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib import resources
from pathlib import Path
from typing import Any

from evenhop.measures.gaps import GAPS
from evenhop.measures.settings import AuditSettings
from evenhop.records.repair_setting import RepairName
from evenhop.records.study import Label, PublishedBest
from evenhop.studies.columns import GAPS_BY_COLUMN
from evenhop.studies.metrics import METRICS, Metric
from evenhop.studies.own_measures import measure_named
from evenhop.studies.spec import Arm, ClaimSpec, GridKeys, GridSpec, RewiringSpec, SplitSpec, StudySpec
from evenhop.support.conversion import build, convert, require_finite, require_keys
from evenhop.support.errors import InputError, listing, require_choice, require_range
from evenhop.support.options import RepairOptions, StudyOptions
from evenhop.support.options.training import BUDGETS

STUDY_FORMAT = 1
BUILT_IN = ("degree-fairness", "homophily-shift", "contest", "official")
_Figures = dict[str, dict[str, dict[str, list[int | float]]]]


@dataclass(frozen=True, kw_only=True)
class _StudyTable:
    format: int = STUDY_FORMAT
    name: Label
    audit: dict[str, Any] = field(default_factory=dict)
    variations: dict[str, dict[str, Any]] = field(default_factory=dict)
    baseline: Label | None = None
    published: dict[str, Any] = field(default_factory=dict)
    claims: list[Any] = field(default_factory=list)
    grid: list[dict[str, Any]] = field(default_factory=lambda: [{}])


@dataclass(frozen=True, kw_only=True)
class _Published:
    best: dict[str, dict[str, PublishedBest]] = field(default_factory=dict)
    results: _Figures = field(default_factory=dict)
    changes: _Figures = field(default_factory=dict)
    levels: _Figures = field(default_factory=dict)
    rewirings: dict[str, dict[str, int | float]] = field(default_factory=dict)


_GRID_KEYS = [each.name for each in fields(GridKeys)]
_STUDY_KEYS = [each.name for each in fields(_StudyTable)]


def read_study(source: Any, budget: str) -> StudySpec:
    """`source` is a built-in name, a TOML file, or what such a file would hold."""
    StudyOptions.budget.checked(budget)
    if isinstance(source, Mapping):
        return _parse(source, "study", budget, Path())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A study is a built-in name, a TOML file or a mapping, not {source!r}.")
    file = resources.files(__package__) / "studies" / f"{source}.toml" if source in BUILT_IN else Path(source)
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the study {source}: {error}. Built in: {listing(BUILT_IN)}.") from error
    try:
        return _parse(document, Path(source).stem, budget, Path(source).parent)
    except InputError as error:
        raise InputError(f"{source}: {error.message}") from error


def _for_budget(table: Mapping[str, Any], budget: str) -> dict[str, Any]:
    """The table's keys, overridden by those under `budget.NAME`."""
    by_budget = convert("`budget`", table.get("budget", {}), dict[str, dict[str, Any]])
    require_keys("`budget`", by_budget, BUDGETS)
    overrides: dict[str, Any] = by_budget.get(budget, {})
    return {key: value for key, value in table.items() if key != "budget"} | overrides


def _parse(document: Mapping[str, Any], default_name: str, budget: str, folder: Path) -> StudySpec:
    keys = {"name": default_name} | _for_budget(document, budget)
    require_keys("The study", keys, (*_STUDY_KEYS, *_GRID_KEYS))
    study = build(_StudyTable, {key: keys[key] for key in _STUDY_KEYS if key in keys}, "The study")
    require_choice("The study's `format`", study.format, range(1, STUDY_FORMAT + 1))
    shared = {key: keys[key] for key in _GRID_KEYS if key in keys}
    grids, metrics = [], dict(METRICS)
    for number, own in enumerate(study.grid, 1):
        what = f"Grid {number}"
        table: dict[str, Any] = {"title": what} | shared | _for_budget(own, budget)
        if not convert(f"{what}: `skip`", table.get("skip") or False, bool):
            grids.append(_grid(build(GridKeys, table, what if "grid" in keys else "The study"), metrics))
    _require_distinct("grid titles", [grid.title for grid in grids])
    baseline = None if study.baseline is None else str(study.baseline)
    if baseline is not None:
        require_choice("`baseline`", baseline, [arm.name for grid in grids for arm in grid.methods])
    published = vars(build(_Published, study.published, "`published`"))
    require_finite("`published`", published)
    for grid in grids:
        for best in published["best"].get(grid.title, {}).values():
            require_choice("The `measure` of a published best", best.measure, grid.measures)
    return StudySpec(
        name=str(study.name),
        budget=budget,
        grids=grids,
        audit=build(AuditSettings, study.audit, "`audit`"),
        variations={
            label: build(AuditSettings, study.audit | changes, f"`variations.{label}`")
            for label, changes in study.variations.items()
        },
        baseline=baseline,
        published=published,
        claims=[_claim(entry) for entry in study.claims],
        folder=folder,
        overall_metrics=metrics,
    )


def _grid(table: GridKeys, metrics: dict[str, Metric]) -> GridSpec:
    """Adds the user's own measures to `metrics`."""
    entries: dict[str, Any] = {
        "graphs": [_graph(entry) for entry in table.graphs],
        "rewirings": [_rewiring(entry) for entry in table.rewirings],
        "splits": [_split(entry) for entry in table.splits],
        "methods": [each for entry in table.methods for each in _with_repairs(_arm(entry), table.repairs)],
        "measures": [measure_named(entry, metrics) for entry in table.measures],
    }
    grid = GridSpec(**vars(table) | entries)
    _check_grid(grid, metrics)
    return grid


def _check_grid(grid: GridSpec, metrics: Mapping[str, Metric]) -> None:
    if grid.select_by is not None:
        directed = [name for name, each in metrics.items() if each.better]
        require_choice("`select_by`", grid.select_by, [*directed, *GAPS_BY_COLUMN])
    _require_distinct("measures", grid.measures)
    if grid.repairs and "repair" in grid.set:
        raise InputError("A grid that has `repairs` cannot also `set` a `repair`.")
    if not grid.methods and not any(grid.rewirings):
        raise InputError("`methods` must be a list with at least one entry.")
    for seed in grid.seeds:
        require_range("A seed in `seeds`", seed, 0, 2**32 - 1)
    for gap in grid.gaps:
        require_choice("A gap in `gaps`", gap, GAPS)
    _require_distinct("seeds", grid.seeds)
    _require_distinct("method labels", [arm.name for arm in grid.methods])
    _require_distinct("splits", [split.label for split in grid.splits])
    _require_distinct("rewirings", [rewiring and rewiring.label for rewiring in grid.rewirings])
    if len(sizes := {len(grid.candidates(arm)) for arm in grid.methods if arm.method != "constant"}) > 1:
        raise InputError(
            f"Every method in a grid must search as many settings as the next; these try {sorted(sizes)}. "
            "`trials` gives each the same number."
        )


def _graph(entry: Any) -> dict[str, Any]:
    """Its other keys are reading options, which are checked when it is loaded."""
    table = dict(entry) if isinstance(entry, Mapping) else {"graph": entry}
    if "label" in table:
        table["label"] = str(convert("An entry of `graphs`: `label`", table["label"], Label))
    if "if_on_disk" in table:
        table["if_on_disk"] = convert("An entry of `graphs`: `if_on_disk`", table["if_on_disk"], bool)
    return table


def _rewiring(entry: Any) -> RewiringSpec | None:
    if isinstance(entry, str) and entry == "none":
        return None
    return build(RewiringSpec, entry, "An entry of `rewirings` other than 'none'")


def _split(entry: Any) -> SplitSpec:
    is_kind = isinstance(entry, str) and entry in ("default", "standard", "random")
    what = "An entry of `splits` other than 'default', 'standard' or 'random'"
    split = build(SplitSpec, {"kind": entry} if is_kind else entry, what)
    return split if split.test_on is None else replace(split, test_on=_graph(split.test_on))


def _arm(entry: Any) -> Arm:
    arm = build(Arm, entry if isinstance(entry, Mapping) else {"method": entry}, "An entry of `methods`")
    if not isinstance(arm.method, str) and not callable(arm.method):
        raise InputError(
            f"An entry of `methods`: `method` is {arm.method!r}; it must be a name, a class or a function."
        )
    # Built only to have `tolerance` and `fit_on` checked before anything trains.
    RepairOptions.of({"tolerance": arm.tolerance, "fit_on": arm.fit_on})
    return arm


def _with_repairs(arm: Arm, repairs: list[RepairName]) -> list[Arm]:
    repairs = repairs if arm.repairs is None else arm.repairs
    if not repairs or arm.method == "constant":
        return [arm]
    if "repair" in arm.set:
        raise InputError(f"{arm.name} sets a `repair` of its own, and also has `repairs`.")
    arms = []
    for repair in repairs:
        label = arm.name if repair == "none" else f"{arm.name} + {repair}"
        arms.append(replace(arm, label=label, set={**arm.set, "repair": repair}))
    return arms


def _claim(entry: Any) -> ClaimSpec:
    claim = build(ClaimSpec, entry, "An entry of `claims`")
    selections = {key: _labels_as_text(getattr(claim, key)) for key in ("lower", "higher", "where", "each")}
    return replace(claim, **selections)


def _labels_as_text(selection: Mapping[str, Any]) -> Any:
    """A graph or a method may be labelled by a number, which the tidy table holds as text."""

    def as_text(value: Any) -> Any:
        return [as_text(each) for each in value] if isinstance(value, list) else str(value)

    return {column: as_text(value) if column in ("graph", "method") else value for column, value in selection.items()}


def _require_distinct(what: str, values: list[Any]) -> None:
    if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
        raise InputError(f"The study repeats {listing(repeated)} among its {what}.")
