"""The cells of a study's tables. A cell is one method on one split of one graph, over all its seeds."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from evenhop.records.document import Document
from evenhop.records.study import AxisFigures, OverSeeds
from evenhop.studies.columns import ABOVE_CHANCE, CHANCE


class CellKey(NamedTuple):
    grid: str
    graph: str
    rewiring: str
    split: str
    method: str


@dataclass(frozen=True)
class CellRows:
    """A cell's rows of the tidy table for one axis, one for each seed. Only its gaps differ from axis to axis."""

    rows: list[Document]

    @property
    def failed(self) -> int:
        return sum(bool(row["error"]) for row in self.rows)

    @property
    def collapsed(self) -> int:
        return sum(row["classes_predicted"] == 1 for row in self.rows)

    def figure(self, metric: str) -> OverSeeds | None:
        return over_seeds(_value(row, metric) for row in self.rows)

    def gaps(self, columns: list[str]) -> AxisFigures:
        return AxisFigures(
            gaps={gap: self.figure(gap) for gap in columns},
            chance={gap: self.figure(gap + CHANCE) for gap in columns},
        )


NO_ROWS = CellRows([])


def cells_of(rows: Iterable[Document]) -> dict[CellKey, dict[str, CellRows]]:
    """By cell and then by axis, in the order of the tidy table."""
    cells: dict[CellKey, dict[str, CellRows]] = defaultdict(dict)
    for row in rows:
        by_axis = cells[CellKey(*(row[column] for column in CellKey._fields))]
        by_axis.setdefault(row["axis"], CellRows([])).rows.append(row)
    return dict(cells)


def _value(row: Document, metric: str) -> float | None:
    if metric.endswith(ABOVE_CHANCE):
        gap = metric.removesuffix(ABOVE_CHANCE)
        value, chance = _value(row, gap), _value(row, gap + CHANCE)
        return None if value is None or chance is None else value - chance
    # Nothing has checked the column of a user's own measure in a stored table.
    found = row.get(metric)
    return float(found) if isinstance(found, Real) and math.isfinite(found) else None


def over_seeds(values: Iterable[float | None]) -> OverSeeds | None:
    """The mean and standard deviation of the values that are known.

    `statistics` sums exactly, and SQL does not. Pages compare these means, and the order of seeds must break no tie.
    """
    known = [value for value in values if value is not None]
    if not known:
        return None
    return OverSeeds(statistics.fmean(known), statistics.stdev(known) if len(known) > 1 else None)
