"""From an edge list in the database to the edges that count, as `sources.counted_edges` gives them in memory."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from evenhop.reduce.sql.expressions import Sql, count_of, is_finite, literal, literals
from evenhop.reduce.sql.graph import SqlCategories, SqlEdges
from evenhop.reduce.sql.reading.edge_ends import SOURCE, TARGET, join_edges
from evenhop.reduce.sql.reading.ids import SqlIndex
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable
from evenhop.reduce.sql.reading.times import SqlTimes, read_times
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.sources.counted_edges import require_two_sides, tell_of_edges, used_kinds
from evenhop.sources.edge_choice import choice_of
from evenhop.sources.edge_columns import (
    EDGE_COLUMN_ROLES,
    as_edge_times,
    edge_column_positions,
    missing_cells,
    select_rows,
)
from evenhop.sources.mirrors import CHECKSUM_FACTORS, CHECKSUM_TOLERANCE, copies_among
from evenhop.sources.periods import Periods
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeTable, Source
from evenhop.sources.tables.table import refuse_error_cells
from evenhop.support.errors import InputError

_KIND, _WEIGHT, _TIME = "edge_kind", "edge_weight", "edge_time"


def counted_edges(
    source: Source[DatabaseTable], index: SqlIndex, reading: Reading, periods: Periods[SqlTimes] | None
) -> tuple[SqlEdges | None, tuple[Rows, int] | None]:
    """The edges that the options select, and any unknown ends that become nodes: (`POS` from 0, `id`), and how many.

    Their ids are text. An `as_of` for each node is over the node table's `rows`, so the caller must `keep` it.
    """
    given, nodes = source.edges, source.nodes.table
    table = given.table if isinstance(given, EdgeTable) else None
    kinds, weights, times = (None, None, None) if table is None else _read_columns(table, reading)
    selection = select_rows(kinds.values if kinds else None, times, nodes, partial(read_times, nodes), reading, periods)
    require_two_sides(table is not None, reading)
    if not isinstance(given, EdgeTable):
        return None, None

    limits = [f"{kinds.codes} IN ({literals(selection.kinds)})"] if kinds and selection.kinds else []
    for sign, limit in ((">=", selection.since), ("<", selection.before)):
        if times and limit is not None:
            limits.append(f"{times.values} {sign} {literal(limit)}")
    columns = {_KIND: kinds.codes if kinds else None, _WEIGHT: weights, _TIME: times.values if times else None}
    present = {name: column for name, column in columns.items() if column}
    rows, count, ids, things = join_edges(given, source.nodes, index, " AND ".join(limits) or "TRUE", present, reading)
    own_times = selection.own_times
    if own_times and not things:
        rows = _seen_by_either_end(rows, own_times, [SOURCE, TARGET, *present])
        (count,) = rows.totals("count(*)")
    if selection.if_none_is_left is not None and not count and len(given.table):
        raise InputError(selection.if_none_is_left())

    edges = SqlEdges(
        rows=rows,
        source=SOURCE,
        target=TARGET,
        count=count,
        directed=source.directed,
        things=things.count if things else None,
        thing_ids=things.rows if things else None,
        has_text_things=bool(things and things.ids.is_text),
        weight=_WEIGHT if weights else None,
        time=_TIME if times else None,
        is_dated=selection.is_dated,
        as_of=own_times.values if own_times else selection.before,
        choice=choice_of(reading.options, own_times is not None, None),
    )
    if kinds:
        edges = _with_kinds(edges, SqlCategories.of(_KIND, kinds.names), ids.count, reading)
    tell_of_edges(
        reading,
        rows=edges.count,
        negative=edges.rows.totals(count_of(f"{_WEIGHT} < 0"))[0] if weights else 0,
        untimed=ids.count - own_times.rows.totals(f"count({own_times.values})")[0] if own_times else None,
        things=edges.things,
        kinds=len(edges.kinds.names) if edges.kinds else 0,
    )
    return edges, ids.added() if ids.count > index.count else None


def _read_columns(table: DatabaseTable, reading: Reading) -> tuple[SqlCategories | None, Sql | None, SqlTimes | None]:
    """The types, weights and times, as `sources.edge_columns.read_edge_columns`."""
    reading.mark_used(*EDGE_COLUMN_ROLES)
    positions = edge_column_positions(table, reading)
    table.study(column for column in positions.values() if table.kinds[column] is ColumnKind.TEXT)

    def require_each(is_given: Sql, role: str) -> None:
        if count := table.rows.totals(count_of(f"NOT {is_given}"))[0]:
            raise missing_cells(role, table, positions[role], count, int(table.rows.first(f"NOT {is_given}")[0][0]))

    kinds = weights = times = None
    if (column := positions.get("edge_type_column")) is not None:
        kinds = table.categories(column)
        refuse_error_cells(kinds.names, table.where_column(column))
        require_each(f"({kinds.codes} >= 0)", "edge_type_column")
    if (column := positions.get("weight_column")) is not None:
        weights = table.plain_numbers(column)
        require_each(is_finite(weights), "weight_column")
    if (column := positions.get("time_column")) is not None:
        times = as_edge_times(read_times(table, column), table, column, reading)
        require_each(is_finite(times.values), "time_column")
    return kinds, weights, times


def _seen_by_either_end(rows: Rows, as_of: SqlTimes, columns: list[str]) -> Rows:
    seen = [f"{_TIME} < {rows.join(as_of.rows, end, POS, [as_of.values])[0]}" for end in (SOURCE, TARGET)]
    return Rows.stored(rows.database, rows.select(" OR ".join(seen), **{name: name for name in columns}))


def _with_kinds(edges: SqlEdges, kinds: SqlCategories, nodes: int, reading: Reading) -> SqlEdges:
    """With the types that have edges, and without the edges that mirror another type's."""
    codes, counts = edges.rows.grouped([_KIND], ["count(*)"])
    sizes = np.bincount(codes, counts, len(kinds.names))
    used_kinds(kinds.values, sizes)  # Too many are refused before they are compared in pairs.
    # Every edge of a bipartite table leads to a thing, so none is another reversed.
    copies = [] if edges.things else copies_among(kinds.names, sizes, partial(_is_reversed, edges, nodes), (), reading)
    if copies:
        sizes[copies] = 0
        columns = {name: name for name in (SOURCE, TARGET, _KIND, edges.weight, edges.time) if name}
        rows = Rows(edges.rows.database, f"({edges.rows.select(f'{_KIND} NOT IN ({literals(copies)})', **columns)})")
        edges = replace(edges, rows=rows, count=int(sizes.sum()))
    return replace(edges, kinds=kinds.changed(lambda values: used_kinds(values, sizes)))


def _is_reversed(edges: SqlEdges, nodes: int, one: int, other: int) -> bool:
    rows, is_one, is_either = edges.rows, f"{_KIND} = {one}", f"{_KIND} IN ({one}, {other})"
    pair = f"CAST(if({is_one}, {SOURCE}, {TARGET}) AS BIGINT) * {nodes} + if({is_one}, {TARGET}, {SOURCE})"
    lonely = f"{rows.select(is_either, pair=pair)} GROUP BY 1 HAVING min({_KIND}) = max({_KIND}) LIMIT 1"
    if len(rows.database.fetch(lonely)[0]):
        return False
    for values in filter(None, (edges.weight, edges.time)):
        (least,) = rows.totals(f"min({values})", where=is_one)
        checksum = f"sum(({values} - {literal(least)}) * (({pair}) % {CHECKSUM_FACTORS} + 1))"
        if not math.isclose(*rows.grouped([_KIND], [checksum], is_either)[1], rel_tol=CHECKSUM_TOLERANCE):
            return False
    return True
