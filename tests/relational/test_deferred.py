"""A deferred column gives what NumPy gives for the array."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhop.graph.rounding import without_noise
from evenhop.relational import Deferred, ordering, rowwise
from evenhop.relational.hashing import RANGE, draws, scrambled
from evenhop.relational.on_duckdb import DuckDB
from evenhop.relational.tables import in_chunks, uploaded
from evenhop.support.errors import NeedsMemoryError


def known(x):
    return x[~np.isnan(x)]


def assigned(x, k):
    x = x.copy()
    x[k > 4] = -x[k > 4]
    return x


def along_rows(x, k):
    matrix = known(x)[:, None] * np.array([1, -1, 0])
    return matrix.argmax(axis=1) + matrix.max(axis=1)


# Each takes `x`, floats with some NaN, and `k`, integers from 0 to 8.
EXPRESSIONS = {
    "arithmetic": lambda x, k: (x * k - 2) / (k + 1) + k // 3 + np.floor(x) + np.abs(x) % 1,
    "comparisons with NaN": lambda x, k: np.column_stack([x < 0, x >= 0, x == x, x != 1, ~(x > k), np.isfinite(x)]),
    "extremes with NaN": lambda x, k: np.column_stack([np.maximum(x, k), x.clip(-1, 1), np.nan_to_num(x)]),
    "along rows": along_rows,
    "reductions": lambda x, k: [
        x.max(),
        np.nanmin(x),
        np.nansum(x),
        k.sum(),
        (k > 3).mean(),
        k[k > 99].max(initial=-1),
    ],
    "first rows": lambda x, k: [(k > 5).argmax(), k[k > 2].argmin(), k[k > 2][1], k[-1], np.flatnonzero(k == 7)[0]],
    "assignment": assigned,
    "quantiles": lambda x, k: [*np.quantile(known(x), [0, 0.2, 0.5, 0.83, 1]), np.quantile(k, 0.37), np.median(k)],
    "a short search": lambda x, k: np.searchsorted(np.array([-1, 0, 0.5]), x, side="right"),
    "a long search": lambda x, k: np.searchsorted(np.arange(-1500, 1500) / 1000, x),
    "lookups": lambda x, k: rowwise.take(np.arange(300) ** 2, k - 1) + rowwise.take(np.arange(10.0), k - 1) + x[k],
    "membership": lambda x, k: np.isin(k, [1, 4]) | np.isin(k, (k + 5)[x > 1]),
    "sums": lambda x, k: rowwise.sums_to(k, x, None, np.nan_to_num(x))[1] + len(np.bincount(k)),
    "places": lambda x, k: ordering.ranks(k, -rowwise.positions(k)) + ordering.places_within(k, rowwise.positions(k)),
    "bits": lambda x, k: np.bitwise_count(np.packbits(k[:, None] > np.arange(11), axis=1)),
    "draws": lambda x, k: draws(scrambled(k * 2**40 + k), RANGE - 1),
    "rounding": lambda x, k: without_noise(x * 0.1 + 0.2),
}


@pytest.fixture(scope="module")
def backend():
    with DuckDB(10**9) as database:
        yield database


@pytest.mark.parametrize("name", EXPRESSIONS)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), few_values=st.sampled_from([3, 1000]))
def test_it_agrees_with_numpy(name, seed, few_values, backend, monkeypatch):
    monkeypatch.setattr(ordering, "_FEW_VALUES", few_values)
    random = np.random.default_rng(seed)
    x = np.where(random.random(90) < 0.1, np.nan, random.normal(size=90).round(1))
    k = random.permutation(np.arange(90) % 9)
    deferred = uploaded(backend, np.column_stack([x, k]))
    found, expected = EXPRESSIONS[name](deferred[:, 0], deferred[:, 1].astype(int)), EXPRESSIONS[name](x, k)
    if isinstance(found, Deferred):
        assert found.dtype.kind == expected.dtype.kind
        found = np.column_stack(next(in_chunks(found.T))).reshape(found.shape)
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float), rtol=1e-12, atol=1e-12)


def test_it_never_becomes_an_array_by_accident(backend):
    column = uploaded(backend, np.arange(5000))
    for collect in (np.asarray, list, np.cumsum, lambda each: np.arange(5000)[each], lambda each: each + np.ones(5000)):
        with pytest.raises(NeedsMemoryError):
            collect(column)


def test_draws_are_uniform_and_unrelated():
    tokens = scrambled(np.arange(200_000))
    first, second = (draws(tokens, salt) / RANGE for salt in (0, 1))
    assert len(np.unique(tokens)) == len(tokens) and np.histogram(first, 20)[0].std() < 150
    assert np.abs(np.corrcoef([first[1:], first[:-1], second[1:]])[np.triu_indices(3, 1)]).max() < 0.01


def test_sums_in_another_order_are_tied():
    sums = without_noise(np.array([0.1 + 0.2, 0.3, -0.1 - 0.2, 2.0**60 + 256, 1e-7 / 3]))
    assert sums.tolist() == [0.3, 0.3, -0.3, 2.0**60 + 256, pytest.approx(1e-7 / 3, rel=1e-11)]
