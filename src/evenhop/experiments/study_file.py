"""Reading and checking a study file. Nothing here loads a graph."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from evenhop.experiments.spec import Arm, Claim, Grid, Rewiring, Shift, StudySpec, build, require_keys
from evenhop.fairness.axes import AuditSettings
from evenhop.fairness.counts import GAPS
from evenhop.rules.fitting import RepairSettings
from evenhop.support.errors import InputError, listing, require_choice, require_seed

STUDY_FORMAT = 1
BUILT_IN = ("degree-fairness", "homophily-shift")
BUDGETS = ("quick", "standard", "full")
_GRID_KEYS = (
    "title",
    "graphs",
    "rewirings",
    "splits",
    "methods",
    "seeds",
    "set",
    "search",
    "group",
    "axes",
    "gaps",
    "skip",
)
_STUDY_KEYS = ("format", "name", "audit", "variations", "baseline", "published", "claims", "grid")
_PUBLISHED_DEPTHS = {"results": 3, "changes": 3, "levels": 3, "rewirings": 2}


def read_study(source: Any, budget: str) -> StudySpec:
    """`source` is a built-in name, a TOML file, or what such a file would hold."""
    require_choice("--budget", budget, BUDGETS)
    if isinstance(source, Mapping):
        document, name, folder = source, "study", Path()
    else:
        file = resources.files(__package__) / "studies" / f"{source}.toml" if source in BUILT_IN else Path(source)
        try:
            document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the study {source}: {error}. Built in: {listing(BUILT_IN)}.") from error
        name, folder = Path(source).stem, Path(source).parent
    try:
        return _parse(_for_budget(document, budget), name, budget, folder)
    except (TypeError, AttributeError) as error:
        raise InputError(f"A value in the study has the wrong type: {error}") from error


def _for_budget(table: Mapping[str, Any], budget: str) -> dict[str, Any]:
    require_keys("`budget`", table.get("budget", {}), BUDGETS)
    return {key: value for key, value in table.items() if key != "budget"} | dict(
        table.get("budget", {}).get(budget, {})
    )


def _parse(document: Mapping[str, Any], name: str, budget: str, folder: Path) -> StudySpec:
    require_keys("The study", document, (*_STUDY_KEYS, *_GRID_KEYS))
    require_choice("The study's format", document.get("format", STUDY_FORMAT), range(1, STUDY_FORMAT + 1))
    shared = {key: document[key] for key in _GRID_KEYS if key in document}
    tables = [shared | _for_budget(table, budget) for table in document.get("grid", [{}])]
    grids = [_grid(table, f"Grid {i}") for i, table in enumerate(tables, 1) if not table.get("skip")]
    _require_distinct("grid titles", [grid.title for grid in grids])
    audit, published = document.get("audit", {}), document.get("published", {})
    require_keys("`published`", published, _PUBLISHED_DEPTHS)
    for kind, table in published.items():
        _require_figures(f"published.{kind}", table, _PUBLISHED_DEPTHS[kind], kind != "rewirings")
    if "baseline" in document:
        require_choice("`baseline`", document["baseline"], [arm.name for grid in grids for arm in grid.arms])
    return StudySpec(
        name=document.get("name", name),
        budget=budget,
        grids=grids,
        audit=build(AuditSettings, audit, "`audit`"),
        variations={
            label: build(AuditSettings, audit | changes, "A variation")
            for label, changes in document.get("variations", {}).items()
        },
        baseline=document.get("baseline"),
        published=published,
        claims=[build(Claim, claim, "A claim") for claim in document.get("claims", [])],
        folder=folder,
    )


def _grid(table: Mapping[str, Any], default_title: str) -> Grid:
    require_keys("A grid", table, _GRID_KEYS)

    def entries(key: str, default: list[Any]) -> list[Any]:
        values = table.get(key, default)
        if not isinstance(values, list) or (not values and key != "methods"):
            raise InputError(f"`{key}` must be a list with at least one entry.")
        return values

    grid = Grid(
        title=table.get("title", default_title),
        graphs=[entry if isinstance(entry, Mapping) else {"graph": entry} for entry in entries("graphs", [])],
        rewirings=[None if e == "none" else build(Rewiring, e, "A rewiring") for e in entries("rewirings", ["none"])],
        splits=[
            e if e in ("default", "standard") else build(Shift, e, "A split") for e in entries("splits", ["default"])
        ],
        arms=[build(Arm, e if isinstance(e, Mapping) else {"method": e}, "A method") for e in entries("methods", [])],
        seeds=entries("seeds", [0, 1, 2]),
        set=table.get("set", {}),
        search=table.get("search", {}),
        group=table.get("group"),
        axes=entries("axes", ["group", "degree", "homophily"]),
        gaps=entries("gaps", ["parity_mean", "opportunity_mean"]),
    )
    if not grid.arms and not any(grid.rewirings):
        raise InputError("`methods` must be a list with at least one entry.")
    for seed in grid.seeds:
        require_seed(seed)
    for gap in grid.gaps:
        require_choice("A gap in `gaps`", gap, GAPS)
    for arm in grid.arms:
        RepairSettings(axes=("degree",), tolerance=arm.tolerance, fit_on=arm.fit_on)
    _require_distinct("seeds", grid.seeds)
    _require_distinct("method labels", [arm.name for arm in grid.arms])
    _require_distinct("splits", [getattr(split, "label", split) for split in grid.splits])
    _require_distinct("rewirings", [rewiring and rewiring.label for rewiring in grid.rewirings])
    if len(sizes := {len(grid.candidates(arm)) for arm in grid.arms if arm.method != "constant"}) > 1:
        raise InputError(f"Every method in a grid must search as many settings as the next; these try {sorted(sizes)}.")
    return grid


def _require_figures(where: str, value: Any, depth: int, as_list: bool) -> None:
    if depth:
        for key, inner in value.items():
            _require_figures(f"{where}.{key}", inner, depth - 1, as_list)
    elif not all(isinstance(figure, int | float) for figure in (value if as_list else [value])):
        raise InputError(f"{where} must be {'a list of numbers' if as_list else 'a number'}.")


def _require_distinct(what: str, values: list[Any]) -> None:
    if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
        raise InputError(f"The study repeats {listing(repeated)} among its {what}.")
