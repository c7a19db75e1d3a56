"""The probes of a graph in a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.memory.noise import Samples
from evenhop.reduce.probes import CODES, Draw, Noise, ProbeSet, Walks
from evenhop.reduce.sql.expressions import Sql, scrambled
from evenhop.reduce.sql.filed_noise import FiledNoise, bytes_for
from evenhop.reduce.sql.graph import SqlGraph
from evenhop.reduce.sql.noise import SqlNoise, SqlSamples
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
        self._database, self._tables = graph.nodes.database, dict[Sql, Array]()
        self._degree, self._ranks = structure.whole.degree, graph.nodes.select(own=POS, id_rank=graph.ranks)
        if self._links.ends > graph.count:
            entries = self._links.entries()
            things = f"SELECT DISTINCT own, own AS id_rank FROM ({entries}) AS entries WHERE own >= {graph.count}"
            self._ranks = united([self._ranks, things])
        self.words: list[Sql] = []
        (audited,) = graph.nodes.totals("count(*)", where=is_audited)
        super().__init__(audited, self._links.ends, self._links.count, divisions, random)

    def _chosen(self, draw: Draw, times: int = 1) -> str:
        """A table of the audited nodes' keys that are drawn: `own`, and the key's `token`."""
        keys = self._graph.nodes.select(self._is_audited, own=POS, id_rank=self._graph.ranks)
        return self._database.store(f"""
            WITH turns AS (SELECT *, unnest(generate_series(0, {times - 1})) AS turn FROM ({keys}) AS nodes),
            keys AS (SELECT own, id_rank * {times} + turn AS key FROM turns),
            tokens AS (SELECT own, {scrambled("key")} AS token FROM keys),
            salted AS (SELECT *, xor(token, {draw.salt}) AS salted FROM tokens)
            SELECT own, token FROM salted WHERE {scrambled("salted")} < {draw.limit}""")

    def _walk(self, walks: Walks) -> Array:
        starts = self._chosen(walks.chosen, walks.times)
        near = self._step(starts, walks.salts[0])
        pairs = (
            f"SELECT starts.own, stops.own AS other, {is_far} AS is_far FROM {starts} AS starts "
            f"JOIN {stops} AS stops USING (token) WHERE starts.own <> stops.own"
            for is_far, stops in enumerate([near, self._step(near, walks.salts[1])])
        )
        self._pairs = self._database.store(united(pairs))
        is_far, sizes = Rows(self._database, self._pairs).grouped(["is_far"], ["count(*)"])
        return np.bincount(is_far.astype(int), sizes, 2)

    def _step(self, walks: str, salt: int) -> str:
        """A walk at an isolated node ends."""
        near = f"({self._links.entries(among=self._database.store(f'SELECT DISTINCT own FROM {walks}'))}) AS near"
        place = "other"
        if self._graph.ranks != POS:
            near, place = f"{near} JOIN ({self._ranks}) AS ranks ON ranks.own = other", "id_rank"
        return self._database.store(f"""
            WITH turns AS (
                SELECT near.own, other, count(*) OVER (PARTITION BY near.own) AS degree,
                    row_number() OVER (PARTITION BY near.own ORDER BY {place}) - 1 AS turn
                FROM {near}),
            walks AS (SELECT *, xor(token, {salt}) AS salted FROM {walks}),
            asked AS (
                SELECT own, token, {scrambled("salted")} % degree AS turn
                FROM walks JOIN turns USING (own) WHERE turn = 0)
            SELECT other AS own, token FROM asked JOIN turns USING (own, turn)""")

    def _crossed(self, divisions: Sequence[Sql]) -> list[Array]:
        if new := [each for each in dict.fromkeys(divisions) if each not in self._tables]:
            pairs = Rows(self._database, self._pairs)
            ours, theirs = (pairs.join(self._graph.nodes, end, POS, new) for end in ("own", "other"))
            places = (
                f"if({one} >= 0 AND {other} >= 0, (({2 * n} + is_far) * {CODES} + {one}) * {CODES} + {other}, NULL)"
                for n, (one, other) in enumerate(zip(ours, theirs, strict=True))
            )
            each_place = pairs.select(place=f"unnest([{', '.join(places)}])")
            place, sizes = Rows(self._database, f"({each_place})").grouped(["place"], ["count(*)"], "place IS NOT NULL")
            tables = np.bincount(place.astype(int), sizes, len(new) * 2 * CODES**2).reshape(-1, 2, CODES, CODES)
            self._tables.update(zip(new, tables, strict=True))
        return [self._tables[each] for each in divisions]

    def _isolated(self) -> str:
        """A query for `own`. With a time for each node, a node's degree leaves out links that only the others see."""
        if self._links.own_times is None:
            return self._graph.nodes.select(f"{self._degree} = 0", own=POS)
        return f"SELECT own FROM ({self._ranks}) AS ends EXCEPT SELECT own FROM ({self._links.entries()}) AS entries"

    @contextmanager
    def _noise(self, salts: Array, sample: Draw, compared: Draw) -> Iterator[Noise]:
        database, nodes, links = self._database, self._graph.nodes, self._links
        samples = SqlSamples(self._chosen(sample), self._chosen(compared), self._pairs)
        with database.explained():
            if has_room(database, links.ends, bytes_for(probes=1)):
                (for_medians,), (for_regions,) = (database.fetch(f"SELECT own FROM {each}") for each in samples[:2])
                pairs = np.array(database.fetch(f"SELECT own, other, is_far FROM {self._pairs}"))
                ranks = None if self._graph.ranks == POS else self._ranks
                with FiledNoise(database, links, ranks, salts, Samples(for_medians, for_regions, pairs)) as filed:
                    yield filed
                table, names = filed.words()
            else:
                yield (noise := SqlNoise(links, self._ranks, self._isolated(), salts, samples))
                table, names = noise.words()
        words = nodes.join(Rows(database, table), POS, "own", names)
        self.words = nodes.keep(*(f"CAST({word} AS BIGINT)" for word in words))
        nodes.store()
