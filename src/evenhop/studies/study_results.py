"""Opening a finished study: its summary and its tidy table, which must agree."""

import math
from pathlib import Path

from evenhop.records.document import Document
from evenhop.records.record import ROUNDING
from evenhop.records.study import OwnFigure, StudyRecord
from evenhop.studies.cells import CellKey, CellOnAxis, cells_of, over_seeds
from evenhop.studies.columns import CHANCE, GAP_COLUMNS, read_table
from evenhop.studies.tidy_table import figures_of
from evenhop.support.documents import read_whole
from evenhop.support.errors import InputError


def read_results(folder: Path) -> tuple[Document, list[Document]]:
    """The study document and the tidy table."""
    summary_file, table_file = folder / "study.json", folder / "results.parquet"
    summary = read_whole(summary_file, "study", [StudyRecord])
    rows = read_table(table_file)
    if key := _disagreement(summary, rows):
        raise InputError(
            f"{summary_file} and {table_file} disagree at `{key}`: one is damaged, or they are of two studies. "
            "Run the study again; its finished runs are kept."
        )
    for grid in summary["grids"]:
        _put_gaps_in_order(grid)
    return summary, rows


def _put_gaps_in_order(grid: Document) -> None:
    """The tables list a cell's gaps as they come, and a tool that rewrote the file may have sorted its keys."""
    for cell in grid["cells"]:
        for axis in cell["axes"].values():
            for part in ("gaps", "chance"):
                axis[part] = {gap: axis[part][gap] for gap in grid["gaps"]}


def _disagreement(summary: Document, rows: list[Document]) -> str | None:
    """The first key of the summary that the rows do not bear out."""
    with figures_of(rows) as figures:
        unclaimed = cells_of(figures)
    for g, grid in enumerate(summary["grids"]):
        if not set(grid["gaps"]) <= set(GAP_COLUMNS.values()):
            return f"grids[{g}].gaps"
        for c, cell in enumerate(grid["cells"]):
            place = CellKey(grid["title"], str(cell["graph"]), cell["rewiring"], cell["split"], str(cell["method"]))
            if place not in unclaimed:
                return f"grids[{g}].cells[{c}]"
            if key := _cell_disagreement(cell, unclaimed.pop(place)):
                return f"grids[{g}].cells[{c}].{key}"
    if unclaimed:
        return "grids"
    if bool(summary["failures"]) != any(row["error"] for row in rows):
        return "failures"
    return None


def _cell_disagreement(cell: Document, on_axes: list[CellOnAxis]) -> str | None:
    if any(each.gamma != cell["gamma"] for each in on_axes):
        return "gamma"
    for each in on_axes:
        for key, count in (("seeds", each.seeds), ("failed", each.failed), ("collapsed", each.collapsed)):
            if cell[key] != count:
                return key
        for key in ("accuracy", "worst_bin_accuracy"):
            if not _bears_out(each.values[key], cell[key]):
                return key
    for name, figure in cell.get("measures", {}).items():
        if not any(name in each.values and _bears_out(each.values[name], figure) for each in on_axes):
            return f"measures.{name}"
    values = {each.axis: each.values for each in on_axes}
    for name, axis in cell["axes"].items():
        for part, suffix in (("gaps", ""), ("chance", CHANCE)):
            for gap, figure in axis[part].items():
                if not _bears_out(values[name][gap + suffix] if name in values else [], figure):
                    return f"axes.{name}.{part}.{gap}"
    return None


def _bears_out(by_seed: list[float | None], figure: Document | None) -> bool:
    found = over_seeds(by_seed, OwnFigure)
    if found is None or figure is None:
        return found is None and figure is None
    same_mean = math.isclose(found.mean, figure["mean"], abs_tol=ROUNDING)
    return same_mean and math.isclose(found.sd or 0, figure["sd"] or 0, abs_tol=ROUNDING)
