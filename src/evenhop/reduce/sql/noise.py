"""Noise that is averaged over neighbours, as SQL. Each step is a join and a `GROUP BY` over all the links."""

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.probes import PROBES_IN_A_BYTE
from evenhop.reduce.sql.expressions import choose, literal, scrambled, total
from evenhop.reduce.sql.links import SqlLinks
from evenhop.reduce.sql.rows import united

BYTES_IN_A_WORD = 4
_VALUES = [f"v{probe}" for probe in range(PROBES_IN_A_BYTE)]
_STEPS_IN_A_QUERY = 8


class SqlNoise:
    """Its tables have a row for each end and each `byte` of probes, with `_VALUES` for those."""

    def __init__(self, links: SqlLinks, ranks: str, isolated: str, salts: Array) -> None:
        """`ranks` is a query for each end, `own`, and its `id_rank`. `isolated` is one for those without links."""
        self._database, self._bytes = links.database, len(salts) // PROBES_IN_A_BYTE
        self._sides: list[str] = []
        # An isolated node keeps its values by being its own neighbour.
        self._entries = united([links.entries(), f"SELECT own, own AS other FROM {self._database.store(isolated)}"])
        by_byte = dict(zip(_VALUES, salts.reshape(-1, PROBES_IN_A_BYTE).T, strict=True))
        salted = f"""
            SELECT own, byte, {", ".join(f"xor(token, {each}) AS {each}" for each in _VALUES)}
            FROM (SELECT own, {scrambled("id_rank")} AS token FROM ({ranks}) AS ranks) AS tokens
            CROSS JOIN {self._database.upload({"byte": np.arange(self._bytes), **by_byte})}"""
        first = ", ".join(f"CAST({scrambled(each)} >> 1 AS INTEGER) AS {each}" for each in _VALUES)
        self._table = self._database.store(f"SELECT own, byte, {first} FROM ({salted}) AS salted")

    def smooth(self, steps: int, shown: Array) -> Array:
        means = ", ".join(f"CAST(sum({each}) // count(*) AS INTEGER) AS {each}" for each in _VALUES)
        for start in range(0, steps, _STEPS_IN_A_QUERY):
            query = f"SELECT * FROM {self._table}"
            for _ in range(min(steps - start, _STEPS_IN_A_QUERY)):
                query = f"""
                    SELECT entries.own, byte, {means} FROM ({self._entries}) AS entries
                    JOIN ({query}) AS theirs ON theirs.own = other GROUP BY 1, 2"""
            self._table = self._database.store(query)
        own, byte, *values = self._database.fetch(f"""
            SELECT noise.*
            FROM {self._table} AS noise JOIN {self._database.upload({"own": shown})} AS shown USING (own)""")
        return np.column_stack(values)[np.lexsort((byte, own))].reshape(len(shown), -1)

    def divide(self, medians: Array) -> None:
        bits = total(
            f"if({each} > {choose(list(map(literal, medians[place::PROBES_IN_A_BYTE])), 'byte')}, {128 >> place}, 0)"
            for place, each in enumerate(_VALUES)
        )
        slot = f"byte + {len(self._sides) * self._bytes}"
        self._sides.append(f"SELECT own, {slot} AS slot, CAST({bits} AS BIGINT) AS bits FROM {self._table}")

    def words(self) -> tuple[str, list[str]]:
        """A table of `own` and of the words that hold the bytes of all levels, the first lowest. And their names."""
        shifted = f"bits << CAST(8 * (slot % {BYTES_IN_A_WORD}) AS INTEGER)"
        words = {
            f"w{word}": f"sum(if(slot // {BYTES_IN_A_WORD} = {word}, {shifted}, 0))"
            for word in range(-(-len(self._sides) * self._bytes // BYTES_IN_A_WORD))
        }
        chosen = ", ".join(f"{each} AS {name}" for name, each in words.items())
        return f"(SELECT own, {chosen} FROM ({united(self._sides)}) AS sides GROUP BY own)", list(words)
