"""What a model that ignores the groups would show: groups shuffled within each true class."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.measures.margins import Margins

_TIE = 1e-9
_EARLY_LOOKS, _ENOUGH_BEATEN = (100, 500), 25
_MOST_DRAWS, _FEWEST_DRAWS, _CELLS_TO_DRAW = 2000, 400, 1_000_000
_MANY_CELLS, _NODES_FOR_A_CELL = 200, 8
_MANY_STRATA = 10


def affordable_draws(cells: int) -> int:
    """Fewer for a large table, whose extremes are steadier."""
    return int(np.clip(_CELLS_TO_DRAW // cells, _FEWEST_DRAWS, _MOST_DRAWS))


def random_tables(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
    """Tables with these margins, as a shuffle would give them.

    The law is that of `scipy.stats.random_table`, whose import alone takes half the time of a small audit.
    """
    cells = np.count_nonzero(rows) * np.count_nonzero(columns)
    if cells >= _MANY_CELLS and rows.sum() <= _NODES_FOR_A_CELL * cells:
        return _by_dealing_nodes(rows, columns, draws, random)
    return _cell_by_cell(rows, columns, draws, random)


def _by_dealing_nodes(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
    row, column = (np.repeat(np.arange(len(margin)), margin) for margin in (rows, columns))
    cell = random.permuted(np.broadcast_to(column, (draws, len(column))), axis=1)
    cell += row * len(columns) + np.arange(draws)[:, None] * (len(rows) * len(columns))
    return np.bincount(cell.ravel(), minlength=draws * len(rows) * len(columns)).reshape(draws, len(rows), len(columns))


def _cell_by_cell(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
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


def _entropy_sum(counts: Array, axis: int | tuple[int, ...] | None = None) -> Array:
    if (largest := int(counts.max(initial=0))) < counts.size:
        possible = np.arange(largest + 1)
        return np.asarray((possible * np.log(np.maximum(possible, 1)))[counts].sum(axis=axis))
    return np.asarray((counts * np.log(np.maximum(counts, 1))).sum(axis=axis))


def likelihood_ratio(tables: Array, rows: Array, columns: Array) -> Array:
    """G² against independence, for tables with these margins."""
    independent = _entropy_sum(rows) + _entropy_sum(columns) - _entropy_sum(rows.sum(keepdims=True))
    return np.asarray(2 * (_entropy_sum(tables, (-2, -1)) - independent))


def tail_probability(simulated: Array, observed: float) -> float:
    """Counts the observed value among the draws, so that it is never 0."""
    return float((1 + (simulated >= observed - _TIE * max(1, abs(observed))).sum()) / (1 + len(simulated)))


def shuffled(counts: Array, random: np.random.Generator, draws: int) -> Margins:
    """The margins of [group, label, prediction] after each of so many shuffles."""
    observed, (groups, _, classes) = Margins.of_counts(counts), counts.shape
    # The draws lie side by side in memory, where sums over the few groups and classes are fastest.
    with_label, without_label, correct = np.zeros((3, groups, classes, draws), np.int64).transpose(0, 3, 1, 2)
    for label in np.flatnonzero(counts.sum(axis=(0, 2))):
        tables = random_tables(counts[:, label].sum(axis=1), counts[:, label].sum(axis=0), draws, random)
        if label < classes:
            with_label += tables
            correct[:, :, label] = tables[:, :, label]
        else:
            without_label += tables
    return Margins(
        observed.labelled, with_label + without_label, with_label, correct, observed.ranked_right, observed.ranked
    )


@dataclass(frozen=True, eq=False)
class IndependenceTest:
    statistic: float
    simulated: Array

    def p_value(self, design_effect: float = 1.0) -> float:
        return tail_probability(self.simulated, self.statistic / design_effect)


def independence_test(strata: Array, draws: int, random: np.random.Generator) -> IndependenceTest:
    """Is the prediction independent of the group, in each of `strata[stratum, group, prediction]`?

    It stops early once enough shuffles have beaten the data for the test to be far from failing.
    """
    filled = [table[table.any(axis=1)][:, table.any(axis=0)] for table in strata if table.any()]
    margins = [(table.sum(axis=1), table.sum(axis=0)) for table in filled]
    statistic = sum(float(likelihood_ratio(table, *each)) for table, each in zip(filled, margins, strict=True))
    by_stratum = np.empty((len(margins), 0))
    for stage in (*_EARLY_LOOKS, draws):
        more = np.empty((len(margins), stage - by_stratum.shape[1]))
        for stratum, (rows, columns) in enumerate(margins):
            if stage == draws and len(margins) >= _MANY_STRATA:
                # Strata are shuffled apart, so the shuffles so far can be dealt again into many new sums.
                more[stratum] = random.choice(by_stratum[stratum], more.shape[1])
            else:
                more[stratum] = likelihood_ratio(random_tables(rows, columns, more.shape[1], random), rows, columns)
        by_stratum = np.hstack([by_stratum, more])
        if tail_probability(by_stratum.sum(axis=0), statistic) * stage > _ENOUGH_BEATEN:
            break
    return IndependenceTest(statistic, by_stratum.sum(axis=0))


def holm(p_values: list[float], level: float) -> list[bool]:
    """Which tests fail, with the chance of any false failure held to `level`."""
    failed = [False] * len(p_values)
    for rank, test in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[test] > level / (len(p_values) - rank):
            break
        failed[test] = True
    return failed
