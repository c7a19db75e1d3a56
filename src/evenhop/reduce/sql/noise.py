"""Noise that is averaged over neighbours, as SQL. Each step is a join and a `GROUP BY` over all the links."""

import math
from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.probes import MOST_COMPARED, PROBES_IN_A_BYTE
from evenhop.reduce.sql.expressions import choose, literal, scrambled, total
from evenhop.reduce.sql.links import SqlLinks
from evenhop.reduce.sql.rows import united

BYTES_IN_A_WORD = 4
_BYTES_OF_A_ROW = 42
"""Of noise, in Parquet."""
_VALUES = [f"v{probe}" for probe in range(PROBES_IN_A_BYTE)]


class SqlSamples(NamedTuple):
    """Tables of the ends that a level is judged on: two of `own`, and one of `own`, `other` and `is_far`."""

    for_medians: str
    for_regions: str
    pairs: str


class SqlNoise:
    """Its tables have a row for each end and each `byte` of probes, with `_VALUES` for those."""

    def __init__(self, links: SqlLinks, ranks: str, isolated: str, salts: Array, samples: SqlSamples) -> None:
        """`ranks` is a query for each end, `own`, and its `id_rank`. `isolated` is one for those without links."""
        self._samples = samples
        self._database, self._bytes = links.database, len(salts) // PROBES_IN_A_BYTE
        self._sides: list[str] = []
        # An isolated node keeps its values by being its own neighbour.
        entries = united([links.entries(), f"SELECT own, own AS other FROM {self._database.store(isolated)}"])
        self._entries = self._database.for_joins(entries, "other", "own", links.ends * self._bytes * _BYTES_OF_A_ROW)
        by_byte = dict(zip(_VALUES, salts.reshape(-1, PROBES_IN_A_BYTE).T, strict=True))
        salted = f"""
            SELECT own, byte, {", ".join(f"xor(token, {each}) AS {each}" for each in _VALUES)}
            FROM (SELECT own, {scrambled("id_rank")} AS token FROM ({ranks}) AS ranks) AS tokens
            CROSS JOIN {self._database.upload({"byte": np.arange(self._bytes), **by_byte})}"""
        first = ", ".join(f"CAST({scrambled(each)} >> 1 AS INTEGER) AS {each}" for each in _VALUES)
        self._table = self._database.store(f"SELECT own, byte, {first} FROM ({salted}) AS salted")

    def add_level(self, steps: int) -> tuple[Array, Array]:
        database, (for_medians, for_regions, pairs) = self._database, self._samples
        means = ", ".join(f"CAST(sum({each}) // count(*) AS INTEGER) AS {each}" for each in _VALUES)
        for _ in range(steps):
            before, self._table = (
                self._table,
                database.store(f"""
                SELECT entries.own, byte, {means} FROM {self._entries} AS entries
                JOIN {self._table} AS theirs ON theirs.own = other GROUP BY 1, 2"""),
            )
            database.drop(before)
        medians = database.fetch(f"""
            SELECT {", ".join(f"floor(median({each}))" for each in _VALUES)}
            FROM {self._table} JOIN {for_medians} USING (own) GROUP BY byte ORDER BY byte""")
        bits = total(
            f"if({each} > {choose(list(map(literal, median.astype(int))), 'byte')}, {128 >> place}, 0)"
            for place, (each, median) in enumerate(zip(_VALUES, medians, strict=True))
        )
        sides = database.store(f"SELECT own, byte, {bits} AS bits FROM {self._table}")
        self._sides.append(f"SELECT own, byte + {len(self._sides) * self._bytes} AS slot, bits FROM {sides}")
        is_far, differing = database.fetch(f"""
            SELECT is_far, CAST(sum(bit_count(xor(ours.bits, theirs.bits))) AS BIGINT)
            FROM {pairs} AS pairs JOIN {sides} AS ours ON ours.own = pairs.own
            JOIN {sides} AS theirs ON theirs.own = other AND theirs.byte = ours.byte GROUP BY 1""")
        return np.bincount(is_far, differing, 2), self._correlations(sides, for_regions)

    def _correlations(self, sides: str, among: str) -> Array:
        places = range(PROBES_IN_A_BYTE - 1, -1, -1)
        differ = ", ".join(f"avg(xor(a.bits >> {one}, b.bits >> {other}) & 1)" for one in places for other in places)
        shares = self._database.fetch(f"""
            WITH compared AS (
                SELECT * FROM {sides} JOIN {among} USING (own) WHERE byte < {MOST_COMPARED // PROBES_IN_A_BYTE})
            SELECT {differ} FROM compared AS a JOIN compared AS b USING (own)
            GROUP BY a.byte, b.byte ORDER BY a.byte, b.byte""")
        size = math.isqrt(len(shares[0]))
        by_bit_and_byte = np.reshape(shares, (PROBES_IN_A_BYTE, PROBES_IN_A_BYTE, size, size))
        return np.asarray(1 - 2 * by_bit_and_byte.transpose(2, 0, 3, 1).reshape(size * PROBES_IN_A_BYTE, -1))

    def words(self) -> tuple[str, list[str]]:
        """A table of `own` and of the words that hold the bytes of all levels, the first lowest. And their names."""
        shifted = f"CAST(bits AS BIGINT) << CAST(8 * (slot % {BYTES_IN_A_WORD}) AS INTEGER)"
        words = {
            f"w{word}": f"sum(if(slot // {BYTES_IN_A_WORD} = {word}, {shifted}, 0))"
            for word in range(-(-len(self._sides) * self._bytes // BYTES_IN_A_WORD))
        }
        chosen = ", ".join(f"{each} AS {name}" for name, each in words.items())
        return f"(SELECT own, {chosen} FROM ({united(self._sides)}) AS sides GROUP BY own)", list(words)
