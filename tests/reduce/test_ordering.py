"""Quantiles and ties, in memory and in a database, against NumPy's."""

import numpy as np
import pytest

from evenhop.graph.distribution import distribution_of
from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.ordering import ManyValues, distribution
from evenhop.reduce.sql.rows import Rows

COLUMNS = {
    "spread": lambda random: random.lognormal(0, 3, 5000) * random.choice([-1, 1], 5000),
    "tied": lambda random: np.where(random.random(5000) < 0.2, np.nan, random.poisson(3, 5000)),
    "crowded": lambda random: 1.7e9 + random.random(5000),
    "single": lambda _: np.array([np.nan, 0.25]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_quantiles_and_ties_are_exact(name):
    random = np.random.default_rng(0)
    values = COLUMNS[name](random)
    rising, shares = np.sort(values[~np.isnan(values)]), np.append(random.random(40), [0, 0.5, 1])
    places = random.integers(len(rising), size=30)
    with DuckDB(10**9) as database:
        rows = Rows(database, database.upload({"v": values}))
        for found in (distribution_of(values), distribution(rows, "v"), ManyValues(rows, "v", "TRUE")):
            assert (found.count, found.extremes) == (len(rising), (rising[0], rising[-1]))
            assert found.is_whole == (name == "tied")
            assert found.quantiles(shares).tolist() == np.quantile(rising, shares).tolist()
            expected = [rising[places], *(rising.searchsorted(rising[places], side) for side in ("left", "right"))]
            assert np.array_equal(found.at(places), expected)


def test_a_column_without_values_has_none():
    with DuckDB(10**9) as database:
        rows = Rows(database, database.upload({"v": np.ones(3)}))
        assert ManyValues(rows, "v", "v > 1").count == distribution(rows, "v", "v > 1").count == 0
