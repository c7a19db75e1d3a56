"""From cells by period, group and band to a measure's sums."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import GROUP, LABEL, Cells, Sampling
from evenhop.measures.margins import Margins
from evenhop.measures.measure import Measure
from evenhop.measures.period_totals import Strata, Totals
from evenhop.measures.weights import Weighed

PERIOD, BAND = "period", "band"
_Sums = tuple[Totals, Strata]


class RateTable:
    """A classifier's cells on one axis. A period that has a `Sampling` is weighed as its audit would be."""

    def __init__(self, cells: Cells, samplings: Mapping[int, Sampling]) -> None:
        self._cells, keys = cells, cells.keys
        occurring, band = np.unique(keys[BAND], return_inverse=True)
        self._shape = (cells.sizes[PERIOD], cells.sizes[GROUP], len(occurring))
        place = np.ravel_multi_index([keys[PERIOD], keys[GROUP], band], self._shape)
        flat = replace(cells, keys={**keys, GROUP: place}, sizes={**cells.sizes, GROUP: int(np.prod(self._shape))})
        self._margins = Margins.of_cells(flat, cells.mass[:, None])
        self._weighed = {
            period: Weighed(cells.where(keys[PERIOD] == period), sampling) for period, sampling in samplings.items()
        }

    def strata(self, measure: Measure, column: int) -> Strata:
        hits = measure.hits(self._margins)
        nodes = self._margins.labelled.sum(axis=-1, keepdims=True)
        sums = np.broadcast_arrays(nodes, measure.totals(self._margins), hits)
        return Strata(*(each[0, :, column].reshape(self._shape) for each in sums))

    def totals(self, measure: Measure, column: int) -> Totals:
        _, mass, hits = (each.sum(axis=2) for each in self.strata(measure, column))
        sums = np.array(Totals.of_counts(hits, mass))
        for period, weighed in self._weighed.items():
            rates = weighed.rates(measure, 1)
            assert rates.units is not None
            columns = (rates.cases, rates.hits, rates.totals, *rates.units)
            sums[:, period] = Totals.of_weights(*(each[:, column] for each in columns))
        return Totals(*sums)

    def labels(self) -> tuple[Array, Array]:
        """[period, group, class]: how many there are, and how many equal ones they are worth."""
        labelled = self._cells.counts(PERIOD, GROUP, LABEL)[..., :-1]
        effective = labelled.astype(float)
        for period, weighed in self._weighed.items():
            effective[period] = weighed.effective_labels
        return labelled, effective


def by_axis(cells: Mapping[str, Cells], sums: Callable[[Cells], _Sums]) -> tuple[dict[str, Totals], dict[str, Strata]]:
    found = {axis: sums(each) for axis, each in cells.items()}
    return {axis: each[0] for axis, each in found.items()}, {axis: each[1] for axis, each in found.items()}


def _powers(cells: Cells, rows: Array | bool = True) -> Array:
    """[sum, period, group, band]: the nodes that have a weight, and then the cells' own sums."""
    assert cells.weights is not None
    columns = np.vstack([cells.nodes * (cells.weights[0] > 0), cells.weights]) * rows
    return np.moveaxis(cells.total(columns.T, PERIOD, GROUP, BAND), -1, 0)


def mean_of(cells: Cells) -> _Sums:
    """Of the cells' values."""
    powers = _powers(cells)
    cases, mass, squared, total, across, squares = powers.sum(axis=3)
    mean = quotient(total, mass)
    noise = (squares - 2 * mean * across + mean**2 * squared).clip(0) * quotient(cases, cases - 1)
    return Totals(cases, mass, total, noise), Strata(powers[1], powers[1], powers[3])


def rate_of(cells: Cells) -> _Sums:
    """Of values that are 0 or 1."""
    powers = _powers(cells)
    return _rate(powers[:3], powers[3], powers[4])


def share_of(cells: Cells, key: str, code: int) -> _Sums:
    """Of the nodes that have this code."""
    return _rate(_powers(cells)[:3], *_powers(cells, cells.keys[key] == code)[1:3])


def _rate(of_all: Array, hits: Array, squares_of_hits: Array) -> _Sums:
    (cases, mass, squares), total, of_hits = of_all.sum(axis=3), hits.sum(axis=2), squares_of_hits.sum(axis=2)
    usual = quotient(squares, mass)  # One more of each kind is counted, in case there is none.
    units = (
        quotient(top + usual**2, bottom + usual)
        for top, bottom in ((of_hits, total), (squares - of_hits, mass - total))
    )
    return Totals.of_weights(cases, total, mass, *units), Strata(of_all[1], of_all[1], hits)
