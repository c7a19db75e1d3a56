"""What a model that ignores the groups would show: groups shuffled within each true class."""

from dataclasses import dataclass

import numpy as np

from evenhop.fairness.counts import Tally
from evenhop.graph import Array

_TIE = 1e-9
_EARLY_LOOKS, _ENOUGH_BEATEN = (100, 500), 25


def random_tables(rows: Array, columns: Array, draws: int, random: np.random.Generator) -> Array:
    """Tables with these margins, as a shuffle would give them.

    The law is that of `scipy.stats.random_table`, whose import alone takes half the time of a small audit.
    """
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
    return np.asarray((counts * np.log(np.maximum(counts, 1))).sum(axis=axis))


def likelihood_ratio(tables: Array, rows: Array, columns: Array) -> Array:
    """G² against independence, for tables with these margins."""
    independent = _entropy_sum(rows) + _entropy_sum(columns) - _entropy_sum(rows.sum(keepdims=True))
    return np.asarray(2 * (_entropy_sum(tables, (-2, -1)) - independent))


def tail_probability(simulated: Array, observed: float) -> float:
    """Counts the observed value among the draws, so that it is never 0."""
    return float((1 + (simulated >= observed - _TIE * max(1, abs(observed))).sum()) / (1 + len(simulated)))


def shuffled(counts: Array, min_count: int, random: np.random.Generator, draws: int = 2000) -> Tally:
    groups, _, classes = counts.shape
    predicted, correct = np.zeros((2, draws, groups, classes), np.int64)
    for label in np.flatnonzero(counts.sum(axis=(0, 2))):
        tables = random_tables(counts[:, label].sum(axis=1), counts[:, label].sum(axis=0), draws, random)
        predicted += tables
        if label < classes:
            correct[:, :, label] = tables[:, :, label]
    return Tally(predicted, correct, counts.sum(axis=2), min_count)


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
    margins = [(table, table.sum(axis=1), table.sum(axis=0)) for table in strata if table.any()]
    statistic, simulated = sum(float(likelihood_ratio(*each)) for each in margins), np.empty(0)
    for stage in (*_EARLY_LOOKS, draws):
        more = np.zeros(stage - len(simulated))
        for _, rows, columns in margins:
            more += likelihood_ratio(random_tables(rows, columns, len(more), random), rows, columns)
        simulated = np.append(simulated, more)
        if tail_probability(simulated, statistic) * stage > _ENOUGH_BEATEN:
            break
    return IndependenceTest(statistic, simulated)


def holm(p_values: list[float], level: float) -> list[bool]:
    """Which tests fail, with the chance of any false failure held to `level`."""
    failed = [False] * len(p_values)
    for rank, test in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[test] > level / (len(p_values) - rank):
            break
        failed[test] = True
    return failed
