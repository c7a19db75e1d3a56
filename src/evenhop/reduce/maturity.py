"""How long labels take to come. Periods are alike only if each has had the same time to get them."""

from typing import Generic, NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.reduce.calendar import Calendar
from evenhop.reduce.labelled_shares import FEWEST_LABELS
from evenhop.reduce.reducer import C, Key, Reducer
from evenhop.support.options.monitoring import MAX_PERIODS

_LAGS = np.r_[
    np.arange(0, 1, 1 / 8), np.arange(1, 3, 1 / 4), np.arange(3, 16), np.geomspace(16, MAX_PERIODS, 30).round()
]
"""The maturities that are tried, in periods."""
_MOST_LABELS, _DIED_DOWN = 0.9, 0.75
"""So many labels must have come within so much of the longest lag that could be seen."""


class Arrivals(NamedTuple, Generic[C]):
    nodes: Reducer[C]
    period: Key[C]
    kind: Key[C]
    """The class of a label that came, or -1 for a node that has got none."""
    lag: C
    is_audited: C
    now: float
    """When the latest label came."""


class Maturity(NamedTuple):
    lag: float | None
    """None while the baseline's labels are still coming."""
    share: float
    """Of the baseline's labels as they are now, the least share of any class that came within it."""


def maturity_of(arrivals: Arrivals[C], calendar: Calendar, baseline: int, given: float | None) -> Maturity:
    """It is settled at the first end of a period that allows it, from what was known then. So it never changes."""
    length = float(np.diff(calendar.bounds[: baseline + 1]).max())
    lags = np.unique(np.ceil(_LAGS * length / calendar.unit) * calendar.unit) if given is None else np.array([given])
    nodes = arrivals.nodes
    in_baseline = nodes.all_of(arrivals.is_audited, nodes.among(arrivals.period, range(baseline)))
    counts = nodes.counts(in_baseline, arrivals.period, arrivals.kind, nodes.search(lags, arrivals.lag))[:baseline]
    counts[..., 0] += counts[..., -1]  # A label without a time is taken to be there from the start.
    sizes, came = counts[..., :-1].sum(axis=(1, 2)), counts[:, :-1, :-1]
    lag = given
    for moment in calendar.bounds[baseline] + length * np.arange(MAX_PERIODS):
        if lag is not None or moment > arrivals.now:
            break
        lag = _settled(came[..., :-1], sizes, calendar.bounds[1 : baseline + 1, None] + lags <= moment, lags)
    within, in_all = came[..., :-1][..., lags <= (lag or 0)].sum(axis=(0, 2)), came.sum(axis=(0, 2))
    return Maturity(lag, float(quotient(within, in_all)[in_all >= FEWEST_LABELS].min(initial=1)))


def _settled(came: Array, sizes: Array, is_seen: Array, lags: Array) -> float | None:
    """`came` is [period, class, lag]. `is_seen`, [period, lag], says which of those counts are complete."""
    seen = (came * is_seen[:, None]).sum(axis=0)
    so_far = quotient(seen, sizes @ is_seen).cumsum(axis=1)
    if not seen.any():
        return None
    common = so_far[seen.sum(axis=1) >= min(FEWEST_LABELS, seen.sum(axis=1).max())]
    lag = float(lags[(common >= _MOST_LABELS * common[:, -1:]).all(axis=0).argmax()])
    is_settled = lag < _DIED_DOWN * lags[(sizes @ is_seen) > 0].max() or so_far[:, -1].sum() >= _MOST_LABELS
    return lag if is_settled else None
