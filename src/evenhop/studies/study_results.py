"""Opening a finished study: its summary and its tidy table, which must agree."""

import math
from collections.abc import Iterator
from pathlib import Path

from evenhop.records.document import Document
from evenhop.records.record import ROUNDING
from evenhop.records.study import Cell, OverSeeds, StudyRecord
from evenhop.stored.studies import read_summary
from evenhop.studies.cells import NO_ROWS, CellKey, CellRows, cells_of
from evenhop.studies.columns import CHANCE, GAPS_BY_COLUMN, read_table
from evenhop.support.errors import InputError


def read_results(folder: Path) -> tuple[Document, list[Document]]:
    """The study document and the tidy table."""
    summary_file, table_file = folder / "study.json", folder / "results.parquet"
    document, study = read_summary(summary_file)
    rows = read_table(table_file)
    if key := next(_disagreements(study, rows), None):
        raise InputError(
            f"{summary_file} and {table_file} disagree at `{key}`: one is damaged, or they are of two studies. "
            "Run the study again; its finished runs are kept."
        )
    return document, rows


def _disagreements(study: StudyRecord, rows: list[Document]) -> Iterator[str]:
    """The keys of the summary that the rows do not bear out."""
    unclaimed = cells_of(rows)
    for g, grid in enumerate(study.grids):
        if not set(grid.gaps) <= set(GAPS_BY_COLUMN):
            yield f"grids[{g}].gaps"
        for c, cell in enumerate(grid.cells):
            key = CellKey(grid.title, str(cell.graph), cell.rewiring, cell.split, str(cell.method))
            if by_axis := unclaimed.pop(key, None):
                yield from (f"grids[{g}].cells[{c}].{name}" for name, holds in _checks(cell, by_axis) if not holds)
            else:
                yield f"grids[{g}].cells[{c}]"
    if unclaimed:
        yield "grids"
    if bool(study.failures) != any(row["error"] for row in rows):
        yield "failures"


def _checks(cell: Cell, by_axis: dict[str, CellRows]) -> Iterator[tuple[str, bool]]:
    for each in by_axis.values():
        yield "gamma", all(row["gamma"] == cell.gamma for row in each.rows)
        yield "seeds", cell.seeds == len(each.rows)
        yield "failed", cell.failed == each.failed
        yield "collapsed", cell.collapsed == each.collapsed
        yield "accuracy", _agree(cell.accuracy, each.figure("accuracy"))
        yield "worst_bin_accuracy", _agree(cell.worst_bin_accuracy, each.figure("worst_bin_accuracy"))
    for name, figure in cell.measures.items():
        yield f"measures.{name}", any(_agree(figure, each.figure(name)) for each in by_axis.values())
    for name, axis in cell.axes.items():
        rows = by_axis.get(name, NO_ROWS)
        for gap in axis.gaps:
            yield f"axes.{name}.gaps.{gap}", _agree(axis.gaps[gap], rows.figure(gap))
            yield f"axes.{name}.chance.{gap}", _agree(axis.chance[gap], rows.figure(gap + CHANCE))


def _agree(stated: OverSeeds | None, found: OverSeeds | None) -> bool:
    if stated is None or found is None:
        return stated is found
    same_mean = math.isclose(found.mean, stated.mean, abs_tol=ROUNDING)
    return same_mean and math.isclose(found.sd or 0, stated.sd or 0, abs_tol=ROUNDING)
