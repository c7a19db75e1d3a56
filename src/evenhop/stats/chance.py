"""Permutation tests: what a model that ignores the groups would show, with groups shuffled within each true class."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.measures.margins import Margins

_TIE = 1e-9
_EARLY_STOPS, _EXCEEDANCES_TO_STOP = (100, 500), 25
"""After each of these numbers of shuffles, a test stops if more than 25 were as extreme as the data."""
_MOST_DRAWS, _FEWEST_DRAWS, _CELLS_TO_DRAW = 2000, 400, 1_000_000
_MANY_CELLS, _NODES_FOR_A_CELL = 200, 8
_MANY_STRATA = 10


def affordable_draws(cells: int) -> int:
    """How many draws to make for a table of this many cells. A large one has steadier extremes, and gets fewer."""
    return int(np.clip(_CELLS_TO_DRAW // cells, _FEWEST_DRAWS, _MOST_DRAWS))


def random_tables(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
    """[draw, row, column]: contingency tables with these row and column totals, as a shuffle would give them.

    The law is that of `scipy.stats.random_table`, whose import alone takes half the time of a small audit.
    """
    cells = np.count_nonzero(rows) * np.count_nonzero(columns)
    if cells >= _MANY_CELLS and rows.sum() <= _NODES_FOR_A_CELL * cells:
        return _by_dealing_nodes(rows, columns, draws, random)
    return _cell_by_cell(rows, columns, draws, random)


def _by_dealing_nodes(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
    """Shuffle the nodes themselves, which is quicker where cells are many and nearly empty."""
    row_of_node = np.repeat(np.arange(len(rows)), rows)
    column_of_node = np.repeat(np.arange(len(columns)), columns)
    table_size = len(rows) * len(columns)
    cell = random.permuted(np.broadcast_to(column_of_node, (draws, len(column_of_node))), axis=1)
    cell += row_of_node * len(columns) + np.arange(draws)[:, None] * table_size
    return np.bincount(cell.ravel(), minlength=draws * table_size).reshape(draws, len(rows), len(columns))


def _cell_by_cell(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
    """Draw each cell from its hypergeometric law, given the cells before it. The time does not grow with the nodes."""
    tables = np.zeros((len(rows), len(columns), draws), np.int64)
    left = np.repeat(columns[:, None], draws, axis=1)
    filled_rows, filled_columns = np.flatnonzero(rows), np.flatnonzero(columns)
    for row in filled_rows[:-1]:
        wanted, others = np.full(draws, rows[row]), left.sum(axis=0)
        for column in filled_columns[:-1]:
            others = others - left[column]
            tables[row, column] = random.hypergeometric(left[column], others, wanted)
            wanted = wanted - tables[row, column]
        tables[row, filled_columns[-1]] = wanted
        left -= tables[row]
    tables[filled_rows[-1:]] = left
    return tables.transpose(2, 0, 1)


def _sum_x_log_x(counts: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    largest = int(counts.max(initial=0))
    if largest < counts.size:
        # Few values occur, so looking them up is quicker than taking every logarithm.
        possible = np.arange(largest + 1)
        return np.asarray((possible * np.log(np.maximum(possible, 1)))[counts].sum(axis=axis))
    return np.asarray((counts * np.log(np.maximum(counts, 1))).sum(axis=axis))


def likelihood_ratio(tables: Array, rows: Array, columns: Array) -> Array:
    """The G-test's statistic, G² = 2 Σ observed · ln(observed / expected), against independence.

    `tables` is [..., row, column], and each has the totals `rows` and `columns`. The result is [...].
    """
    independent = _sum_x_log_x(rows) + _sum_x_log_x(columns) - _sum_x_log_x(rows.sum(keepdims=True))
    return np.asarray(2 * (_sum_x_log_x(tables, (-2, -1)) - independent))


def tail_probability(simulated: Array, observed: float) -> float:
    """The Monte Carlo p-value. The observed value counts as a draw, so it is never 0 (Phipson and Smyth, 2010)."""
    return float((1 + (simulated >= observed - _TIE * max(1, abs(observed))).sum()) / (1 + len(simulated)))


def shuffled(counts: Array, random: np.random.Generator, draws: int, scale: Array | None = None) -> Margins:
    """The margins of `counts[group, label, prediction]`, with the groups shuffled within each label.

    They are [draw, group, class]. `scale` is what a node weighs in each cell.
    """
    groups, _, classes = counts.shape
    # The draws lie side by side in memory, where sums over the few groups and classes are fastest.
    labelled, with_label, without_label, correct = np.zeros((4, groups, classes, draws)).transpose(0, 3, 1, 2)
    for label in np.flatnonzero(counts.sum(axis=(0, 2))):
        tables = random_tables(counts[:, label].sum(axis=1), counts[:, label].sum(axis=0), draws, random)
        tables = tables if scale is None else tables * scale[:, label]
        if label < classes:
            with_label += tables
            labelled[:, :, label], correct[:, :, label] = tables.sum(axis=2), tables[:, :, label]
        else:
            without_label += tables
    unranked = np.zeros((groups, 1))
    return Margins(labelled, with_label + without_label, with_label, correct, unranked, unranked)


@dataclass(frozen=True, eq=False)
class IndependenceTest:
    statistics: Array
    simulated: Array
    """[statistic, draw]: after each shuffle."""

    def p_value(self) -> float:
        """Of the statistic that is furthest from its shuffles."""
        centre, spread = self.simulated.mean(axis=1), self.simulated.std(axis=1).clip(min=1)
        observed = (self.statistics - centre) / spread
        return tail_probability(((self.simulated.T - centre) / spread).max(axis=1), observed.max())

    def p_value_if_linked(self, design_effect: float) -> float:
        """Of G² over its design effect, as in Rao and Scott's (1981) correction. Links inflate a pooled table more."""
        return tail_probability(self.simulated[0], self.statistics[0] / design_effect)


def independence_test(strata: Array, draws: int, random: np.random.Generator) -> IndependenceTest:
    """Is the prediction independent of the group, in each of `strata[stratum, group, prediction]`?

    It is a permutation test of the sum of the strata's G². It stops early once enough shuffles are as extreme as the
    data for the test to be far from failing (Besag and Clifford, 1991).

    Several classes thin the cells out, and G² then misses a class that one group is given more often whatever its
    label. So the strata's pooled table is tested too, as by Mantel and Haenszel (1959).
    """
    strata = strata[strata.any(axis=(1, 2))]
    filled = [np.ix_(table.any(axis=1), table.any(axis=0)) for table in strata]
    tables = [table[cells] for table, cells in zip(strata, filled, strict=True)]
    margins = [(table.sum(axis=1), table.sum(axis=0)) for table in tables]
    pools = 2 < len(strata) < _MANY_STRATA
    statistics = [sum(float(likelihood_ratio(table, *each)) for table, each in zip(tables, margins, strict=True))]
    if pools:
        statistics.append(float(_pooled_distance(strata.sum(axis=0), strata)))
    by_stratum, of_pooled = np.empty((len(margins), 0)), np.empty(0)  # The first is G², as [stratum, draw].
    for wanted_draws in (*_EARLY_STOPS, draws):
        new_draws = wanted_draws - by_stratum.shape[1]
        more, pooled = np.empty((len(margins), new_draws)), np.zeros((new_draws * pools, *strata.shape[1:]))
        for stratum, (rows, columns) in enumerate(margins):
            if wanted_draws == draws and len(margins) >= _MANY_STRATA:
                # Strata are shuffled apart, so the shuffles so far can be dealt again into many new sums.
                more[stratum] = random.choice(by_stratum[stratum], new_draws)
                continue
            drawn = random_tables(rows, columns, new_draws, random)
            more[stratum] = likelihood_ratio(drawn, rows, columns)
            if pools:
                pooled[:, filled[stratum][0], filled[stratum][1]] += drawn
        by_stratum, of_pooled = np.hstack([by_stratum, more]), np.append(of_pooled, _pooled_distance(pooled, strata))
        test = IndependenceTest(np.array(statistics), np.array([by_stratum.sum(axis=0), of_pooled][: len(statistics)]))
        if test.p_value() * wanted_draws > _EXCEEDANCES_TO_STOP:
            break
    return test


def _pooled_distance(pooled: Array, strata: Array) -> Array:
    """Σ (observed − expected)² / variance over `pooled[..., group, prediction]`, with the moments of a shuffle."""
    rows, columns = strata.sum(axis=2, keepdims=True), strata.sum(axis=1, keepdims=True)
    nodes = rows.sum(axis=1, keepdims=True).astype(float)
    expected = rows / nodes * columns
    variance = (expected * (1 - rows / nodes) * (nodes - columns) / np.maximum(nodes - 1, 1)).sum(axis=0)
    return np.asarray((np.square(pooled - expected.sum(axis=0)) / variance.clip(min=1e-9)).sum(axis=(-2, -1)))


def holm(p_values: list[float], level: float) -> list[bool]:
    """Which tests fail, that is, reject their null hypothesis, by Holm's (1979) step-down correction.

    The chance of any false failure is held to `level`, however the tests depend on one another.
    """
    failed = [False] * len(p_values)
    for rank, test in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[test] > level / (len(p_values) - rank):
            break
        failed[test] = True
    return failed
