"""Ranked lists and held-out edges in the database, as `sources.rankings` reads them in memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from evenhop.reduce.sql.expressions import Sql, count_of, floor, literal, literals
from evenhop.reduce.sql.graph import SqlEdges, SqlGraph, SqlRankings
from evenhop.reduce.sql.reading.growing_ids import SqlGrowingIds, require_known, spelt_ids
from evenhop.reduce.sql.reading.held_out import SqlRowFilter
from evenhop.reduce.sql.reading.ids import SqlIndex, id_keys, read_ids
from evenhop.reduce.sql.reading.tables import DatabaseTable, SqlIds
from evenhop.reduce.sql.rows import POS, Rows, united
from evenhop.sources import ranking_checks as checks
from evenhop.sources.item_tables import MASKED, ItemTable, filter_held_out, held_out_table, listed_table
from evenhop.sources.reading import Reading
from evenhop.support.errors import NeedsMemoryError


class _Pairs:
    """A table's nodes and items, as positions. Its columns are over `stored`, and for a message over `given`."""

    def __init__(
        self,
        source: ItemTable[DatabaseTable],
        value: Sql,
        nodes: SqlIndex,
        items: SqlGrowingIds,
        are_things: bool,
        may_add: bool,
    ) -> None:
        """`value` is one more column to keep. The `item` of a row that only pads a short list is NULL."""
        self.source, table = source, source.table
        table.study((), ids=(source.node, source.item))
        table.require_rows()
        ids = spelt_ids(table, source.item)
        is_filler = f"coalesce(lower(CAST({ids.values} AS VARCHAR)) IN ({literals(checks.fillers_in(source))}), TRUE)"
        if may_add and are_things:
            items.add(table.rows, ids, f"NOT {is_filler}")
        self.given = rows = table.rows.fork()
        node, item = nodes.rows_of(rows, read_ids(table, source.node))[0], items.rows_of(rows, ids)
        self.node, self.item, self.value, self.id, is_unknown = rows.keep(
            node, item, value, id_keys(rows, ids), f"{item} IS NULL AND NOT {is_filler}"
        )
        self.stored = rows.fork()
        self.stored.store(numbered=False)
        if self.stored.totals(count_of(f"{self.node} IS NULL OR {is_unknown}"))[0]:
            require_known(rows, f"{self.node} IS NULL", table, source.node, checks.UNKNOWN_NODES_ADVICE)
            checks.require_known_items(partial(require_known, rows, is_unknown, table, source.item), are_things)

    def repeats(self, key: Sql, where: Sql, shown: Sql) -> tuple[int, int, Any] | None:
        """How often a node has a `key` twice, and of the first such case the second row, and what it has in `shown`."""
        query = f"({self.stored.select(where, node=self.node, twin=key)} GROUP BY 1, 2 HAVING count(*) > 1)"
        database = self.stored.database
        if not (cases := Rows(database, query).totals("count(*)")[0]):
            return None
        (node,), (twin,) = database.fetch(f"SELECT * FROM {query} AS twice ORDER BY 1, 2 LIMIT 1")
        rows, values = self.given.first(f"{where} AND {self.node} = {node} AND {key} = {literal(twin)}", shown, rows=2)
        return cases, int(rows[1]), values[1]


def read_rankings(
    tables: Sequence[DatabaseTable], truth: object, k: int, graph: SqlGraph, nodes: SqlIndex, reading: Reading
) -> list[SqlRankings]:
    """The rankings of each model's table, over the same items. It `keep`s columns in `graph.nodes`."""
    if (edges := graph.edges) is None:
        raise checks.no_training_edges()
    database, known, are_things = graph.nodes.database, nodes, edges.things is not None
    if edges.thing_ids is not None:
        known = SqlIndex(edges.thing_ids, SqlIds("id", edges.has_text_things), edges.things or 0)
    items = SqlGrowingIds(known)
    source = with_one_item_a_row(held_out_table(truth, nodes, reading))
    row_filter = SqlRowFilter(source.table)
    filter_held_out(source, row_filter, reading)
    held = _Pairs(source, row_filter.is_kept, nodes, items, are_things, may_add=True)
    is_held_out = f"{held.value} AND {held.item} IS NOT NULL"
    held_rows, of_known_items = held.stored.totals(count_of(is_held_out), count_of(f"{held.item} < {known.count}"))
    if not of_known_items:
        raise checks.no_item_is_known(source, known.examples())
    listed = [_listed(table, nodes, items, are_things, reading) for table in tables]

    linked = Rows.stored(database, _linked_pairs(graph, edges))
    held_out = Rows.stored(database, f"{held.stored.select(is_held_out, node=held.node, item=held.item)} GROUP BY 1, 2")
    count, leaked = _among(held_out, linked)
    checks.tell_of_held_out(reading, rows=held_rows, edges=count, leaked=leaked, are_things=are_things)
    (wanted,) = graph.nodes.keep(_count_in(held_out, "node", graph.nodes))
    positions = items.positions()
    degree = _count_in(linked, "item", positions)
    all_items = Rows.stored(database, positions.select(pos=POS, degree=degree), is_numbered=True)

    def rankings_of(pairs: _Pairs) -> SqlRankings:
        top = Rows.stored(database, _first_places(pairs, k, reading))
        lists = Rows(database, f"({pairs.stored.select(node=pairs.node)} GROUP BY 1)")
        lists = Rows.stored(database, lists.select(node="node", filled=_count_in(top, "node", lists, "node")))
        (short,), (tied,) = lists.totals(count_of(f"filled < {k}")), top.totals("count(DISTINCT node)", where="is_tied")
        checks.tell_of_lists(k, reading, tied=tied, short=short, had=_among(top, linked)[1])
        (has_list,) = graph.nodes.keep(f"{graph.nodes.join(lists, POS, 'node', ['filled'])[0]} IS NOT NULL")
        is_hit = _is_in(top, held_out)
        shown = Rows.stored(database, top.select(node="node", item="item", place="place", is_hit=is_hit))
        return SqlRankings(k, shown, has_list, held_out, wanted, all_items, items.count)

    return list(map(rankings_of, listed))


def with_one_item_a_row(source: ItemTable[DatabaseTable]) -> ItemTable[DatabaseTable]:
    if source.has_lists:
        raise NeedsMemoryError("a list of items in each row, in place of a row for each item")
    return source


def _listed(table: DatabaseTable, nodes: SqlIndex, items: SqlGrowingIds, are_things: bool, reading: Reading) -> _Pairs:
    source = with_one_item_a_row(listed_table(table, reading))
    assert source.order is not None
    may_add = reading.options.tables.add_unknown_nodes
    pairs = _Pairs(source, table.plain_numbers(source.order), nodes, items, are_things, may_add)
    if twice := pairs.repeats(pairs.item, f"{pairs.item} IS NOT NULL", spelt_ids(table, source.item).values):
        raise checks.item_listed_twice(source, *twice)
    return pairs


def _first_places(pairs: _Pairs, k: int, reading: Reading) -> str:
    """A query for the `node`, `item` and `place` of the rows that are shown, and if each `is_tied` with the next."""
    rows, value, is_item = pairs.stored, pairs.value, f"{pairs.item} IS NOT NULL"
    is_wrong = f"{value} IS NULL OR {value} > {literal(-MASKED)}"
    if pairs.source.is_by_rank:
        is_wrong += f" OR {value} < 0 OR {value} <> {floor(value)}"
    wrong, least = rows.totals(count_of(is_wrong), f"min({value})", where=is_item)
    if wrong:
        raise checks.no_place(pairs.source, int(pairs.given.first(f"{is_item} AND ({is_wrong})")[0][0]))
    if pairs.source.is_by_rank:
        place = f"{value} + {checks.rank_offset(least, reading)}"
        is_shown = f"{is_item} AND {place} <= {k}"
        if twice := pairs.repeats(value, is_shown, value):
            raise checks.rank_given_twice(pairs.source.table, *twice[1:])
        return rows.select(
            is_shown, node=pairs.node, item=pairs.item, place=f"TRY_CAST({place} AS INTEGER)", is_tied="FALSE"
        )
    in_list = f"OVER (PARTITION BY {pairs.node} ORDER BY {value} DESC, {pairs.id})"
    placed = rows.select(
        f"{is_item} AND {value} > {literal(MASKED)}",
        node=pairs.node,
        item=pairs.item,
        place=f"CAST(row_number() {in_list} AS INTEGER)",
        is_tied=f"lead({value}) {in_list} = {value}",
    )
    return f"SELECT * FROM ({placed}) AS placed WHERE place <= {k}"


def _linked_pairs(graph: SqlGraph, edges: SqlEdges) -> str:
    """A query for each `node` and `item` that a training edge links, once."""
    rows, source, target = edges.rows.fork(), edges.source, edges.target
    if edges.things is None:
        ways = [
            rows.select(f"{source} <> {target}", node=one, item=other)
            for one, other in ((source, target), (target, source))
        ]
    else:
        is_seen = "TRUE"
        if isinstance(edges.as_of, str):
            is_seen = f"{edges.time} < {rows.join(graph.nodes, source, POS, [edges.as_of])[0]}"
        ways = [rows.select(is_seen, node=source, item=f"{target} - {graph.count}")]
    return f"SELECT DISTINCT node, item FROM ({united(ways)}) AS linked"


def _count_in(pairs: Rows, column: str, rows: Rows, key: Sql = POS) -> Sql:
    """For each of `rows`, how many of the `pairs` have its `key` in that column."""
    counts = Rows(rows.database, f"({pairs.select(counted=column, size='count(*)')} GROUP BY 1)")
    return f"coalesce({rows.join(counts, key, 'counted', ['size'])[0]}, 0)"


def _is_in(pairs: Rows, others: Rows) -> Sql:
    key = f"CAST(node AS BIGINT) * {2**32} + item"
    return f"{pairs.join(others, key, key, ['node'])[0]} IS NOT NULL"


def _among(pairs: Rows, others: Rows) -> list[int]:
    """How many pairs there are, and how many of them are among the `others`."""
    pairs = pairs.fork()
    return pairs.totals("count(*)", count_of(_is_in(pairs, others)))
