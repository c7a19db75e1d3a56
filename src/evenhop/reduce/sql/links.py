"""The simple graph in the database: each pair of linked ends once, however many edge rows join them."""

from evenhop.graph.adjacency import merging_notes
from evenhop.graph.edge_view import require_directions, require_inward_edges
from evenhop.graph.structure import require_few_walks
from evenhop.reduce.sql.expressions import Sql, count_of
from evenhop.reduce.sql.graph import SqlEdges, SqlGraph
from evenhop.reduce.sql.rows import POS, Rows

WHOLE = -1
"""In place of a kind's code: the edges of all kinds together."""


class SqlLinks:
    """`pairs` has the columns `low` and `high`, for the ends, `moment`, for its first time, and those of `_of_end`.

    With `kinds`, a pair has one row for each of its kinds, and one for `WHOLE`.
    """

    def __init__(self, graph: SqlGraph, edges: SqlEdges, direction: str) -> None:
        self.database, self.edges, self.direction = graph.nodes.database, edges, direction
        self.nodes, self.ends = graph.count, graph.count + (edges.things or 0)
        self.kinds = edges.kinds.names if edges.kinds is not None and len(edges.kinds.names) > 1 else ()
        self.own_times = edges.as_of if isinstance(edges.as_of, str) else None
        """A column of the nodes."""
        self.times_to_compare = None if edges.counts_later_nodes else self.own_times
        self.is_one_graph = edges.things is None and self.own_times is None
        require_directions(direction, edges.directed, graph.name if self.is_one_graph else None)

        rows, seen = edges.rows.fork(), ["TRUE", "TRUE"]
        if self.own_times is not None:
            nows = [rows.join(graph.nodes, end, POS, [self.own_times])[0] for end in (edges.source, edges.target)]
            seen = [f"coalesce({edges.time} < {now}, FALSE)" for now in nows]
        kind = edges.kinds.codes if edges.kinds is not None and self.kinds else str(WHOLE)
        is_seen = f"({seen[0]} OR {seen[1]})"
        _, counted, loops, lowest_target, last_time = rows.grouped(
            rows.define(kind),
            [count_of(is_seen), count_of(f"{is_seen} AND {edges.source} = {edges.target}")]
            + [f"min({edges.target})", f"max({edges.time or 0})"],
        )
        require_inward_edges(direction, any(lowest_target >= self.nodes))
        self.last_time = float(max(last_time, default=0))

        merged, self.columns = self._merged(rows, kind, *seen)
        self.pairs = self.database.store(merged)
        (self.count,) = Rows(self.database, self.pairs).totals("count(*)", where=self.is_in_simple_graph)
        self.notes = merging_notes(int(counted.sum()), int(loops.sum()), self.count)

    def _merged(self, rows: Rows, kind: Sql, source_sees: Sql, target_sees: Sql) -> tuple[str, tuple[str, ...]]:
        """A query for the pairs, and its columns."""
        source, target = self.edges.source, self.edges.target
        keys = {"low": f"least({source}, {target})", "high": f"greatest({source}, {target})"}
        if self.ends < 2**31:
            keys = {name: f"CAST({end} AS INTEGER)" for name, end in keys.items()}
        if self.kinds:
            keys["kind"] = f"unnest([{WHOLE}, {kind}])"
        given = rows.select(
            f"{source} <> {target}",
            **keys,
            low_is_source=f"{source} < {target}",
            high_is_source=f"{source} > {target}",
            low_sees=f"if({source} < {target}, {source_sees}, {target_sees})",
            high_sees=f"if({source} > {target}, {source_sees}, {target_sees})",
            weight=self.edges.weight or "0",
            moment=self.edges.time or "0",
        )
        sums = {f"{end}_{name}": each for end in ("low", "high") for name, each in self._of_end(end).items()}
        if self.edges.time is not None:
            sums["moment"] = "min(moment)"
        chosen = ", ".join([*keys, *(f"{each} AS {name}" for name, each in sums.items())])
        return f"SELECT {chosen} FROM ({given}) AS given GROUP BY {', '.join(keys)}", (*keys, *sums)

    def _of_end(self, end: str) -> dict[str, str]:
        """Aggregates of a pair's rows, as one end has them. Those that would be the same for all are left out."""
        sees = f"{end}_sees"
        follows = sees + {"both": "", "out": f" AND {end}_is_source", "in": f" AND NOT {end}_is_source"}[self.direction]
        sums = {}
        if self.own_times is not None:
            sums["sees"] = f"bool_or({sees})"
        if self.direction != "both":
            sums["follows"] = f"bool_or({follows})"
        if self.edges.weight is not None:
            sums["weight"] = f"sum(if({follows}, weight, 0))"
        return sums

    def of_kind(self, kind: int) -> Sql:
        return f"kind = {kind}" if self.kinds else "TRUE"

    @property
    def is_in_simple_graph(self) -> Sql:
        return self.of_kind(WHOLE) + ("" if self.own_times is None else " AND (low_sees OR high_sees)")

    def both_ways(self, pairs: str | None = None) -> Rows:
        """Two rows for each of `pairs`, with its columns, and with `own`, `other`, and those of `_of_end`.

        `sees` says that the own end had the link when it was scored, and `follows` that it is in the direction too.
        """
        columns = {"own": "if(flip, high, low)", "other": "if(flip, low, high)", "sees": "TRUE"} | {
            name: f"if(flip, high_{name}, low_{name})" for name in self._of_end("low")
        }
        chosen = ", ".join(f"{each} AS {name}" for name, each in {"follows": columns["sees"], **columns}.items())
        doubled = f"SELECT *, unnest([FALSE, TRUE]) AS flip FROM {pairs or self.pairs} AS pairs"
        return Rows(self.database, f"(SELECT *, {chosen} FROM ({doubled}) AS doubled)")

    def entries(self, among: str | None = None) -> str:
        """A query for `own` and `other`: the entries of `Graph.links`. `among` is a small table of `own` to keep."""
        return " UNION ALL ".join(
            f"SELECT {own} AS own, {other} AS other FROM {self.pairs} "
            f"{f'JOIN {among} AS among ON among.own = {own}' if among else ''} WHERE {self.is_in_simple_graph}"
            for own, other in (("low", "high"), ("high", "low"))
        )

    def walk_counts(self, hops: int) -> Rows:
        """`own` and `walks`, as `graph.structure.walk_counts` gives them. Decimals hold sums that pass its limit."""
        steps = self.both_ways().select(f"follows AND {self.of_kind(WHOLE)}", own="own", other="other")
        table = f"(SELECT own, count(*) AS walks FROM ({steps}) AS steps GROUP BY own)"
        for _ in range(hops - 1):
            table = self.database.store(f"""
                SELECT steps.own, sum(CAST(walks AS DECIMAL(20, 0))) AS walks
                FROM ({steps}) AS steps JOIN {table} AS onward ON onward.own = steps.other GROUP BY steps.own""")
            (most,) = Rows(self.database, table).totals("CAST(max(walks) AS DOUBLE)")
            require_few_walks(most, hops)
        return Rows(self.database, table)
