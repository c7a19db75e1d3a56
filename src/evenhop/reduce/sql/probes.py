"""The probes of a graph in a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.probes import PROBES_IN_A_BYTE, Noise, ProbeSet
from evenhop.reduce.sql.expressions import Sql, scrambled
from evenhop.reduce.sql.filed_noise import FiledNoise, bytes_for
from evenhop.reduce.sql.graph import SqlGraph
from evenhop.reduce.sql.noise import BYTES_IN_A_WORD, SqlNoise
from evenhop.reduce.sql.rows import POS, Rows, united
from evenhop.reduce.sql.streamed import has_room
from evenhop.reduce.sql.structure import SqlStructure


class SqlProbes(ProbeSet[Sql]):
    """Its `words` are added to the graph's nodes, which are then stored. They have a bit for each probe."""

    def __init__(
        self,
        graph: SqlGraph,
        structure: SqlStructure,
        is_audited: Sql,
        divisions: Sequence[Sql],
        random: np.random.Generator,
    ) -> None:
        assert structure.links is not None
        self._graph, self._links, self._is_audited = graph, structure.links, is_audited
        self._database, self._codes = graph.nodes.database, dict[Sql, Array]()
        self._degree, self._ranks = structure.whole.degree, graph.nodes.select(own=POS, id_rank=graph.ranks)
        if self._links.ends > graph.count:
            entries = self._links.entries()
            things = f"SELECT DISTINCT own, own AS id_rank FROM ({entries}) AS entries WHERE own >= {graph.count}"
            self._ranks = united([self._ranks, things])
        self.words: list[Sql] = []
        (audited,) = graph.nodes.totals("count(*)", where=is_audited)
        super().__init__(audited, self._links.ends, self._links.count, divisions, random)

    @property
    def sides(self) -> list[Sql]:
        """For each probe, level after level: 1 or -1."""
        sides = []
        for probe in range(len(self._levels) * self._probes):
            byte, place = divmod(probe, PROBES_IN_A_BYTE)
            bit = 128 >> place << 8 * (byte % BYTES_IN_A_WORD)
            sides.append(f"if(({self.words[byte // BYTES_IN_A_WORD]} & {bit}) > 0, 1, -1)")
        return sides

    def _drawn_below(self, salt: int, limit: int) -> Sequence[Array]:
        nodes, ranks = self._graph.nodes.fork(), self._graph.ranks
        (token,) = nodes.define(f"xor({scrambled(ranks)}, {salt})")
        chosen = nodes.select(f"{self._is_audited} AND {scrambled(token)} < {limit}", own=POS, id_rank=ranks)
        return [column.astype(np.int64) for column in self._database.fetch(chosen)]

    def _step(self, ends: Array, chances: Array) -> Array:
        walks = self._database.upload({"walk": np.arange(len(ends)), "own": ends, "chance": chances})
        near = f"({self._links.entries(among=self._database.upload({'own': np.unique(ends)}))}) AS near"
        place = "other"
        if self._graph.ranks != POS:
            near, place = f"{near} JOIN ({self._ranks}) AS ranks ON ranks.own = other", "id_rank"
        walk, reached = self._database.fetch(f"""
            WITH turns AS (
                SELECT near.own, other, count(*) OVER (PARTITION BY near.own) AS degree,
                    row_number() OVER (PARTITION BY near.own ORDER BY {place}) - 1 AS turn
                FROM {near}),
            asked AS (SELECT walk, own, chance % degree AS turn FROM {walks} JOIN turns USING (own) WHERE turn = 0)
            SELECT walk, other FROM asked JOIN turns USING (own, turn)""")
        onward = ends.copy()
        onward[walk] = reached
        return onward

    def _groups_of(self, ends: Array, divisions: Sequence[Sql]) -> list[Array]:
        """It is always asked for the same ends."""
        if new := [each for each in dict.fromkeys(divisions) if each not in self._codes]:
            nodes = self._graph.nodes.select(own=POS, **{f"c{place}": each for place, each in enumerate(new)})
            wanted = self._database.upload({"own": ends})
            found, *columns = self._database.fetch(
                f"SELECT nodes.* FROM ({nodes}) AS nodes JOIN {wanted} AS wanted USING (own)"
            )
            for division, codes in zip(new, columns, strict=True):
                self._codes[division] = np.full(len(ends), -1)
                self._codes[division][ends.searchsorted(found)] = codes
        return [self._codes[each] for each in divisions]

    def _isolated(self) -> str:
        """A query for `own`. With a time for each node, a node's degree leaves out links that only the others see."""
        if self._links.own_times is None:
            return self._graph.nodes.select(f"{self._degree} = 0", own=POS)
        return f"SELECT own FROM ({self._ranks}) AS ends EXCEPT SELECT own FROM ({self._links.entries()}) AS entries"

    @contextmanager
    def _noise(self, salts: Array) -> Iterator[Noise]:
        database, nodes, links = self._database, self._graph.nodes, self._links
        with database.explained():
            if has_room(database, links.ends, bytes_for(probes=1)):
                with FiledNoise(database, links, None if self._graph.ranks == POS else self._ranks, salts) as filed:
                    yield filed
                table, names = filed.words()
            else:
                yield (noise := SqlNoise(links, self._ranks, self._isolated(), salts))
                table, names = noise.words()
        words = nodes.join(Rows(database, table), POS, "own", names)
        self.words = nodes.keep(*(f"CAST({word} AS BIGINT)" for word in words))
        nodes.store()
