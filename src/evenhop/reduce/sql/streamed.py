"""Passes over DuckDB's links beside arrays of the nodes. Where those fit its limit, that is faster than its joins."""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeGuard

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.sql.databases.database import Database
from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.links import SqlLinks

_SHARE_OF_LIMIT = 0.6
"""Of DuckDB's memory limit: how much may be borrowed for arrays."""
_PAIRS_AT_ONCE = 1 << 20
_BYTES_TO_COUNT = 32
_ONE_QUERY_AT_A_TIME = Lock()


def has_room(database: Database, ends: int, bytes_for_each: int = _BYTES_TO_COUNT) -> TypeGuard[DuckDB]:
    if not isinstance(database, DuckDB) or ends >= 2**31:
        return False
    return ends * bytes_for_each <= _SHARE_OF_LIMIT * database.memory_limit


def parts_of(links: SqlLinks) -> list[range]:
    """The rows of its pairs, some at a time."""
    (rows,) = links.database.fetch(f"SELECT coalesce(max(rowid) + 1, 0) FROM {links.pairs}")[0]
    return [range(start, start + _PAIRS_AT_ONCE) for start in range(0, rows, _PAIRS_AT_ONCE)]


def pairs_in(links: SqlLinks, part: range) -> list[Array]:
    """The `low` and the `high` ends of the simple graph's edges. Several threads may ask."""
    in_part = f"rowid >= {part.start} AND rowid < {part.stop} AND {links.is_in_simple_graph}"
    with _ONE_QUERY_AT_A_TIME:
        ends = links.database.fetch(f"SELECT low, high FROM {links.pairs} WHERE {in_part}")
    return [each.astype(np.int64) for each in ends]


def fill(array: Array, database: Database, query: str) -> Array:
    """From a query for places and their values."""
    places, values = database.fetch(f"SELECT COLUMNS(*)::INTEGER FROM ({query})")
    array[places] = values
    return array


def count_neighbours(database: DuckDB, links: SqlLinks, labels: str) -> str:
    """A table of `own`, `degree`, `known`, `likeness` and `signature`. `labels` is a query for rows and their codes."""
    with database.lending(_BYTES_TO_COUNT * links.ends), ThreadPoolExecutor(1) as helper:
        codes = fill(np.empty(links.ends, np.int32), database, labels)
        # Two counts share a word, because every write waits for the memory.
        degree, counts, signature = (np.zeros(links.ends, each) for each in (np.int32, "<i8", np.uint64))

        def sign(low: Array, high: Array) -> None:
            for own, other in ((low, high), (high, low)):
                np.add.at(signature, own, _mixed(other))

        for part in parts_of(links):
            low, high = pairs_in(links, part)
            signed = helper.submit(sign, low, high)
            ours, theirs = codes[low], codes[high]
            known_and_same = ((ours | theirs) >= 0) * (1 + ((ours == theirs).astype(np.int64) << 32))
            for own in (low, high):
                np.add.at(degree, own, np.int32(1))
                np.add.at(counts, own, known_and_same)
            signed.result()
        del codes
        rows = np.arange(links.ends, dtype=np.int32)
        known, same = counts.view("<i4").reshape(-1, 2).T
        return database.upload(
            {"own": rows, "degree": degree, "known": known, "likeness": same, "signature": signature}
        )


def _mixed(ends: Array) -> Array:
    """64 random bits for each, as SplitMix64 makes them."""
    mixed = (ends.view(np.uint64) + 1) * 0x9E3779B97F4A7C15
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> shift
        mixed *= factor
    return np.asarray(mixed ^ (mixed >> 31))
