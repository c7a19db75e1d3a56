"""How alike linked nodes are, as `graph.structure` and `graph.homophily` measure it in memory."""

from collections.abc import Sequence

from evenhop.reduce.sql.expressions import Sql, total
from evenhop.reduce.sql.graph import SqlGraph, SqlSets
from evenhop.reduce.sql.links import SqlLinks
from evenhop.reduce.sql.rows import POS, Rows

_LABELS_IN_A_WORD = 62
_SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


def compared_pairs(graph: SqlGraph, links: SqlLinks) -> str:
    """`links.pairs` with their `likeness`, which is NULL unless both ends are nodes with a label.

    Where later nodes do not count, they also have `low_now` and `high_now`, their ends' own times.
    """
    pairs, likeness = Rows(links.database, links.pairs), "CAST(NULL AS INTEGER)"
    if graph.classes or graph.target is not None:
        likeness = _likeness(graph, *(pairs.join(graph.nodes, end, POS, _values(graph)) for end in ("low", "high")))
    columns = {name: name for name in links.columns}
    if links.times_to_compare is not None:
        columns |= {
            f"{end}_now": pairs.join(graph.nodes, end, POS, [links.times_to_compare])[0] for end in ("low", "high")
        }
    return f"({pairs.select(likeness=likeness, **columns)})"


def _values(graph: SqlGraph) -> list[Sql]:
    """A node's class, number or set, or NULL. A set has a bit for each label."""
    if not isinstance(graph.target, SqlSets):
        return [graph.target or f"nullif({graph.labels.codes}, -1)"]
    bits = [
        f"CAST(if({member}, {1 << place % _LABELS_IN_A_WORD}, 0) AS BIGINT)"
        for place, member in enumerate(graph.target.members)
    ]
    words = (total(bits[start : start + _LABELS_IN_A_WORD]) for start in range(0, len(bits) or 1, _LABELS_IN_A_WORD))
    return [f"if({graph.target.known}, {word}, NULL)" for word in words]


def _likeness(graph: SqlGraph, ours: Sequence[Sql], theirs: Sequence[Sql]) -> Sql:
    if graph.target is None:
        return f"CAST({ours[0]} = {theirs[0]} AS INTEGER)"
    if not isinstance(graph.target, SqlSets):
        return f"abs({ours[0]} - {theirs[0]})"
    both, either = (
        total(f"CAST(bit_count({a} {sign} {b}) AS DOUBLE)" for a, b in zip(ours, theirs, strict=True)) for sign in "&|"
    )
    return f"if({either} = 0, 1, {both} / nullif({either}, 0))"


def walks_across_things(graph: SqlGraph, links: SqlLinks) -> Rows | None:
    """For each node `own` and each of its things: the `walks` to other labelled nodes, and their summed `likeness`."""
    if links.edges.things is None or isinstance(graph.target, SqlSets):
        return None
    if graph.target is None and graph.classes:
        walks = _to_classes if links.own_times is None else _to_classes_at_own_times
    elif graph.target is not None and links.own_times is None:
        walks = _to_numbers
    else:
        return None
    pairs = Rows(links.database, links.pairs)
    level, now = pairs.join(graph.nodes, "low", POS, [*_values(graph), links.own_times or "0"])
    members = pairs.select(
        f"high >= {links.nodes} AND {level} IS NOT NULL",
        own="low",
        thing="high",
        kind="kind" if links.kinds else "0",
        level=level,
        moment="0" if links.own_times is None else "moment",
        now=now,
        waits="FALSE" if links.times_to_compare is None else f"coalesce({now} > moment, FALSE)",
    )
    return Rows(links.database, f"({walks(f'({members})')})")


def _to_classes(members: str) -> str:
    return f"""
        WITH of_class AS (SELECT kind, thing, level, count(*) AS alike FROM {members} AS members GROUP BY 1, 2, 3),
        of_thing AS (SELECT *, sum(alike) OVER (PARTITION BY kind, thing) AS labelled FROM of_class)
        SELECT own, kind, alike - 1 AS likeness, labelled - 1 AS walks
        FROM {members} AS members JOIN of_thing USING (kind, thing, level)"""


def _to_classes_at_own_times(members: str) -> str:
    """Each node counts, at its own time, the others that have arrived at each of its things.

    A member that `waits` arrives at its own time, and before whoever counts then.
    """
    in_order = f"ORDER BY instant, if(waits, -arrives, arrives) {_SO_FAR}"
    return f"""
        WITH events AS (SELECT *, unnest([0, 1]) AS arrives FROM {members} AS members),
        timed AS (
            SELECT *, if(arrives = 1 AND NOT waits, moment, now) AS instant
            FROM events WHERE arrives = 1 OR moment < now),
        counted AS (
            SELECT own, kind, arrives,
                sum(arrives) OVER (PARTITION BY kind, thing, level {in_order}) - 1 AS likeness,
                sum(arrives) OVER (PARTITION BY kind, thing {in_order}) - 1 AS walks
            FROM timed)
        SELECT * FROM counted WHERE arrives = 0"""


def _to_numbers(members: str) -> str:
    """Running sums give the distances to a thing's lower and higher values. Starting at 0 keeps them precise."""
    return f"""
        WITH raised AS (
            SELECT *, level - min(level) OVER (PARTITION BY kind, thing) AS height FROM {members} AS members),
        running AS (
            SELECT own, kind, height, count(*) OVER rising AS place, sum(height) OVER rising AS so_far,
                count(*) OVER of_thing AS members, sum(height) OVER of_thing AS in_all
            FROM raised
            WINDOW of_thing AS (PARTITION BY kind, thing),
                rising AS (PARTITION BY kind, thing ORDER BY height {_SO_FAR}))
        SELECT own, kind, greatest(height * (2 * place - members) + in_all - 2 * so_far, 0) AS likeness,
            members - 1 AS walks
        FROM running"""
