"""Where each node sits: its degree and its local homophily, from one aggregation over the links."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evenhop.graph.edge_view import SECONDS_IN_A_DAY, require_walks
from evenhop.graph.structure import NEAR_AN_EDGE, lacks_edges_for_degree
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.sql.expressions import INFINITY, Sql, literal, without_noise
from evenhop.reduce.sql.graph import SqlGraph
from evenhop.reduce.sql.homophily import compared_pairs, walks_across_things
from evenhop.reduce.sql.links import WHOLE, SqlLinks
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.reduce.sql.streamed import count_neighbours, has_room
from evenhop.support.progress import stage

_ZERO = "CAST(0 AS BIGINT)"


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Columns of the nodes, as a `Graph` gives them."""

    degree: Sql
    audited_degree: Sql
    """In the settings' direction. That of the whole graph has their hops too."""
    known: Sql
    """The count of `neighbour_labels` or, for numbers and sets, of `target_homophily`."""
    same: Sql
    homophily: Sql
    """Whatever `min_known` is."""
    homophily_bin: Sql
    """-1 where it is undefined. It means nothing for numbers."""


@dataclass(frozen=True, eq=False)
class SqlStructure:
    whole: Neighbours
    by_kind: Mapping[str, Neighbours] = field(default_factory=dict)
    strength: Sql | None = None
    tenure: Sql | None = None
    signature: Sql | None = None
    """A hash of a node's neighbours, where the edges make one graph among the nodes."""
    links: SqlLinks | None = None

    @property
    def edges(self) -> int | None:
        return None if self.links is None else self.links.count

    @property
    def notes(self) -> tuple[str, ...]:
        return () if self.links is None else self.links.notes


def structure_of(graph: SqlGraph, settings: AuditSettings) -> SqlStructure:
    """Where there are edges, the columns are added to `graph.nodes`, which is then stored."""
    edges, nodes = graph.edges, graph.nodes
    if edges is None:
        return _given(graph, settings)
    if settings.hops > 1 and (edges.things is not None or isinstance(edges.as_of, str)):
        require_walks(settings.degree, has_own_times=isinstance(edges.as_of, str))
    with stage("Merging the edges' directions and repeats"):
        links = SqlLinks(graph, edges, settings.degree)

    kinds = (WHOLE, *range(len(links.kinds)))
    sums = _over_links(graph, links, _sums_over_links(links, kinds))
    if (walks := walks_across_things(graph, links)) is not None:
        across = {
            (name, kind): f"sum({column}) FILTER (WHERE {links.of_kind(kind)})"
            for name, column in (("known", "walks"), ("likeness", "likeness"))
            for kind in kinds
        }
        for key, more in _add_up(nodes, walks, across).items():
            sums[key] = f"(coalesce({sums[key]}, 0) + coalesce({more}, 0))"
    if settings.hops > 1:
        with stage(f"Counting walks of {settings.hops} steps"):
            (sums["followed", WHOLE],) = nodes.join(links.walk_counts(settings.hops), POS, "own", ["walks"])

    whole, *by_kind = (_neighbours(graph, links, settings, sums, kind) for kind in kinds)
    strength = tenure = signature = None
    if edges.weight is not None:
        (weight,) = nodes.define(f"CAST(coalesce({sums['weight', WHOLE]}, 0) AS DOUBLE)")
        (strength,) = nodes.keep(_where_known(links, without_noise(weight)))
    if edges.time is not None:
        now = links.own_times or literal(links.last_time if edges.as_of is None else edges.as_of)
        (tenure,) = nodes.keep(f"({now} - {sums['first', WHOLE]}) / {SECONDS_IN_A_DAY if edges.is_dated else 1}")
    if links.is_one_graph:
        (signature,) = nodes.keep(sums["signature", WHOLE])
    with stage("Adding up over each node's edges"):
        nodes.store()
    return SqlStructure(whole, dict(zip(links.kinds, by_kind, strict=True)), strength, tenure, signature, links)


_Sums = dict[tuple[str, int], Sql]
"""By their name and the kind of edge."""


def _sums_over_links(links: SqlLinks, kinds: tuple[int, ...]) -> _Sums:
    def over(aggregate: str, kind: int, condition: Sql = "sees") -> str:
        is_of_all = condition == "sees" and links.own_times is None and not links.kinds
        return aggregate if is_of_all else f"{aggregate} FILTER (WHERE {condition} AND {links.of_kind(kind)})"

    compared = "sees"
    if links.times_to_compare is not None:
        compared += " AND NOT coalesce(if(flip, low_now > high_now, high_now > low_now), FALSE)"
    of_each = {
        "degree": ("count(*)", "sees"),
        "known": ("count(likeness)", compared),
        "likeness": ("sum(likeness)", compared),
    }
    sums = {(name, kind): over(each, kind, where) for name, (each, where) in of_each.items() for kind in kinds}
    if links.direction != "both":
        sums |= {("followed", kind): over("count(*)", kind, "follows") for kind in kinds}
    if links.edges.weight is not None:
        sums["weight", WHOLE] = over("sum(weight)", WHOLE)
    if links.edges.time is not None:
        sums["first", WHOLE] = over("min(moment)", WHOLE)
    if links.is_one_graph:
        sums["signature", WHOLE] = over("bit_xor(xxhash64(other))", WHOLE)
    return sums


def _over_links(graph: SqlGraph, links: SqlLinks, aggregates: _Sums) -> _Sums:
    nodes, database = graph.nodes, links.database
    if links.kinds or not links.is_one_graph or graph.target is not None or not has_room(database, links.ends):
        return _add_up(nodes, links.both_ways(compared_pairs(graph, links)), aggregates)
    with stage("Counting each node's neighbours"):
        table = count_neighbours(database, links, nodes.select(own=POS, label=graph.labels.codes))
    names = ("degree", "known", "likeness", "signature")
    columns = nodes.join(Rows(database, table), POS, "own", names)
    sums = {(name, WHOLE): column for name, column in zip(names, columns, strict=True)}
    rest = {key: aggregate for key, aggregate in aggregates.items() if key not in sums}
    return sums | _add_up(nodes, links.both_ways(), rest) if rest else sums


def _add_up(nodes: Rows, rows: Rows, aggregates: _Sums) -> _Sums:
    """Give each node the aggregates of the `rows` in which it is `own`. Without any, they are NULL."""
    named = {f"sum{place}": each for place, each in enumerate(aggregates.values())}
    grouped = Rows(nodes.database, f"({rows.select(own='own', **named)} GROUP BY 1)")
    return dict(zip(aggregates, nodes.join(grouped, POS, "own", list(named)), strict=True))


def _neighbours(graph: SqlGraph, links: SqlLinks, settings: AuditSettings, sums: _Sums, kind: int) -> Neighbours:
    nodes, bins = graph.nodes, settings.bins

    def counted(name: str) -> Sql:
        return f"CAST(coalesce({sums[name, kind]}, 0) AS BIGINT)"

    degree, known = nodes.keep(_where_known(links, counted("degree")), counted("known"))
    (audited,) = nodes.keep(_where_known(links, counted("followed"))) if ("followed", kind) in sums else [degree]
    if graph.target is None:
        (same,) = nodes.keep(counted("likeness"))
        homophily = f"(CAST({same} AS DOUBLE) / nullif({known}, 0))"
        code = f"CAST(least({bins} * {same} // greatest({known}, 1), {bins - 1}) AS INTEGER)"
    else:
        (mean,) = nodes.define(f"CAST({sums['likeness', kind]} AS DOUBLE) / nullif({known}, 0)")
        (homophily,) = nodes.keep(without_noise(mean))
        same, code = _ZERO, _bin_of_share(homophily, bins)
    return Neighbours(degree, audited, known, same, homophily, f"if({known} >= {settings.min_known}, {code}, -1)")


def _where_known(links: SqlLinks, values: Sql) -> Sql:
    """With NULL for the nodes that should have a time of their own, and have none."""
    return values if links.own_times is None else f"if({links.own_times} IS NULL, NULL, {values})"


def _bin_of_share(share: Sql, bins: int) -> Sql:
    """As `graph.structure.bins_of_shares`."""
    code = f"floor(least(({share} + {literal(NEAR_AN_EDGE)}) * {bins}, {bins - 1}))"
    return f"if({share} IS NULL, -1, CAST({code} AS INTEGER))"


def _given(graph: SqlGraph, settings: AuditSettings) -> SqlStructure:
    if (settings.hops, settings.degree) != (1, "both") or "degree" not in graph.given_structure:
        raise lacks_edges_for_degree(settings.hops, settings.degree)
    degree, homophily = graph.given_structure["degree"], graph.given_structure.get("homophily", "CAST(NULL AS DOUBLE)")
    known = _ZERO if graph.target is None else INFINITY
    return SqlStructure(Neighbours(degree, degree, known, _ZERO, homophily, _bin_of_share(homophily, settings.bins)))
