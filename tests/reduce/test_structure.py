"""Degrees, homophily and probes in a database, against those of the same graph in memory."""

from dataclasses import replace

import numpy as np
import pytest

from evenhop.graph import Categories, Graph
from evenhop.graph.edge_view import EdgeView
from evenhop.graph.label_sets import LabelSets
from evenhop.measures.settings import AuditSettings
from evenhop.reduce.memory.held import MemoryGraph, groups_on_axes
from evenhop.reduce.memory.probes import Probes, sides_at
from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.graph import SqlCategories, SqlEdges, SqlGraph, SqlSets
from evenhop.reduce.sql.probes import SqlProbes
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.reduce.sql.structure import structure_of
from evenhop.support.errors import InputError

LIMITS = {
    "roomy": {},
    # Many parts and blocks, and two probes at a time.
    "tight": {
        "streamed._PAIRS_AT_ONCE": 50,
        "filed_noise._ENTRIES_AT_ONCE": 64,
        "filed_noise._BYTES_FOR_A_PROBE": 4_000_000,
    },
    "only SQL": {"streamed._SHARE_OF_LIMIT": 0},
}


@pytest.fixture(params=LIMITS)
def database(request, monkeypatch):
    for name, value in LIMITS[request.param].items():
        monkeypatch.setattr(f"evenhop.reduce.sql.{name}", value)
    with DuckDB(10**9) as opened:
        yield opened


def drawn(*traits: str, nodes: int = 60, rows: int = 400) -> Graph:
    """With repeats, loops, isolated and unlabelled nodes, tied times, and ids in another order than the rows."""
    random = np.random.default_rng(len(traits))
    things = 6 if "things" in traits else 0
    sources, targets = random.integers(5, nodes + things, (2, rows))
    sources = np.where(targets >= nodes, np.minimum(sources, nodes - 1), sources)
    if "bipartite" in traits:
        sources, targets = sources % nodes, nodes + targets % things
    if "ring" in traits:
        targets = (sources + random.integers(1, 6, rows)) % nodes
    own_times = np.where(random.random(nodes) < 0.1, np.nan, random.integers(20, size=nodes))
    view = EdgeView(
        nodes=nodes,
        sources=sources,
        targets=targets,
        directed="undirected" not in traits,
        things=np.arange(things) if things else None,
        kinds=Categories(random.integers(3, size=rows), ("a", "b", "c")) if "kinds" in traits else None,
        weights=random.normal(size=rows).round(1) if "weights" in traits else None,
        times=random.integers(20, size=rows).astype(float) if {"times", "own", "as_of"} & set(traits) else None,
        is_dated="as_of" in traits,
        as_of=own_times if "own" in traits else 25.0 if "as_of" in traits else None,
    )
    is_known = random.random(nodes) < 0.8
    fields = {"ids": random.permutation(nodes), "labels": Categories(np.full(nodes, -1), ())}
    if "number" in traits:
        fields |= {"task": "number", "target": np.where(is_known, 1000 + random.normal(size=nodes).round(1), np.nan)}
    elif "sets" in traits:
        members = (random.random((nodes, 70)) < 0.3) & (is_known & (random.random(nodes) < 0.7))[:, None]
        fields |= {
            "task": "labels",
            "target": LabelSets(members=members, known=is_known, names=tuple(map(str, range(70)))),
        }
    elif "unlabelled" not in traits:
        fields["labels"] = Categories(np.where(is_known, random.integers(3, size=nodes), -1), ("x", "y", "z"))
    if "given" not in traits:
        return Graph.from_view(view, **fields)
    shares = np.where(is_known, random.integers(6, size=nodes).astype(np.float32) / 5, np.nan).astype(float)
    given = {"degree": random.integers(9, size=nodes), "homophily": shares}
    return Graph.from_edges(sources[:0], targets[:0], given_structure=given, **fields)


def uploaded(database, graph: Graph, **more) -> tuple[SqlGraph, dict[str, str]]:
    """The graph, and the names of `more` columns of its nodes."""
    view, target = graph.view, graph.target
    columns = {"id": graph.ids, "id_rank": graph.id_ranks, "label": graph.labels.codes, **more}
    columns |= graph.given_structure or {}
    if isinstance(target, LabelSets):
        columns |= {"known": target.known} | {f"m{name}": target.members[:, int(name)] for name in target.names}
    elif target is not None:
        columns["target"] = target
    if view is not None and view.has_own_times:
        columns["as_of"] = view.as_of
    nodes = Rows(database, database.upload({POS: np.arange(graph.nodes), **columns}), is_numbered=True)
    kept = dict(zip(columns, nodes.keep(*columns), strict=True))
    edges = None
    if view is not None:
        given = {"u": view.sources, "v": view.targets, "k": view.kinds and view.kinds.codes}
        given = {
            name: each for name, each in (given | {"w": view.weights, "t": view.times}).items() if each is not None
        }
        edges = SqlEdges(
            rows=Rows(database, database.upload(given)),
            source="u",
            target="v",
            count=len(view.sources),
            directed=view.directed,
            things=None if view.things is None else len(view.things),
            kinds=SqlCategories.of("k", view.kinds.names) if "k" in given else None,
            weight="w" if "w" in given else None,
            time="t" if "t" in given else None,
            is_dated=view.is_dated,
            as_of=kept.get("as_of", view.as_of),
        )
    if isinstance(target, LabelSets):
        kept["target"] = SqlSets([kept[f"m{name}"] for name in target.names], kept["known"], target.names)
    in_database = SqlGraph(
        nodes=nodes,
        count=graph.nodes,
        ids=kept["id"],
        has_text_ids=False,
        ranks=kept["id_rank"],
        labels=SqlCategories.of(kept["label"], graph.classes),
        target=kept.get("target"),
        edges=edges,
        given_structure={name: kept[name] for name in graph.given_structure or {}},
        task=graph.task,
    )
    return in_database, kept


def fetched(graph: SqlGraph, *columns: str):
    named = {f"c{place}": each for place, each in enumerate((POS, *columns))}
    return graph.nodes.database.fetch(f"{graph.nodes.select(**named)} ORDER BY c0")[1:]


CASES = [
    ("", {}),
    ("unlabelled", {}),
    ("weights times", {"bins": 3, "min_known": 8}),
    ("weights", {"degree": "in", "hops": 2}),
    ("kinds weights as_of", {"degree": "out"}),
    ("kinds", {"degree": "in", "hops": 3}),
    ("kinds own weights", {"degree": "in"}),
    ("things kinds", {"hops": 2}),
    ("things bipartite", {"degree": "out"}),
    ("things own kinds weights", {}),
    ("number kinds", {}),
    ("number things kinds", {}),
    ("number things own", {}),
    ("sets things kinds", {"min_known": 3}),
    ("given", {}),
    ("given sets", {}),
]


@pytest.mark.parametrize(("traits", "options"), CASES)
def test_the_structure_is_that_in_memory(database, traits, options):
    graph, settings = drawn(*traits.split()), AuditSettings(**options)
    in_database, _ = uploaded(database, graph)
    found = structure_of(in_database, settings)
    assert (found.edges, found.notes) == (graph.edges if graph.has_edges else None, graph.notes)

    held = MemoryGraph(graph, settings)
    views = {} if graph.view is None else graph.view.by_kind
    assert list(found.by_kind) == list(views)
    expected = [pair for pair in ((found.strength, held.strength), (found.tenure, held.tenure)) if pair[1] is not None]
    for kind, columns in {"": found.whole, **found.by_kind}.items():
        part, in_memory = replace(graph, view=views[kind]) if kind else graph, held.structure(kind or None)
        expected += [
            (columns.degree, views[kind].degree() if kind else graph.degree()),
            (columns.audited_degree, in_memory.degree),
            (columns.known, part.neighbour_labels.known if graph.target is None else part.target_homophily.counts),
            (columns.same, part.neighbour_labels.same),
            (columns.homophily, part.local_homophily()),
        ]
        if graph.task != "number":
            expected.append((columns.homophily_bin, in_memory.homophily_bin))
    for values, (column, wanted) in zip(fetched(in_database, *(each for each, _ in expected)), expected, strict=True):
        np.testing.assert_allclose(values, wanted, rtol=1e-11, atol=1e-12, err_msg=column)


@pytest.mark.parametrize("traits", ["plain", "kinds"])
def test_signatures_are_equal_where_neighbours_are(database, traits):
    graph = drawn(traits, nodes=200, rows=150)
    in_database, _ = uploaded(database, graph)
    signature = structure_of(in_database, AuditSettings()).signature
    (signatures,) = fetched(in_database, f"CAST({signature} AS TEXT)")
    neighbours = [tuple(row) for row in graph.adjacency.tolil().rows]
    assert len(set(zip(signatures, neighbours, strict=True))) == len(set(signatures)) == len(set(neighbours)) < 180


@pytest.mark.parametrize("database", ["roomy"], indirect=True)
@pytest.mark.parametrize(
    ("traits", "options"),
    [
        ("undirected", {"degree": "in"}),
        ("undirected things", {"degree": "out"}),
        ("things bipartite", {"degree": "in"}),
        ("things", {"hops": 2, "degree": "out"}),
        ("own", {"hops": 2}),
        ("given", {"hops": 2}),
        ("dense", {"hops": 8}),
    ],
)
def test_refusals_are_those_in_memory(database, traits, options):
    graph = drawn(nodes=300, rows=80_000) if traits == "dense" else drawn(*traits.split())
    settings = AuditSettings(**options)
    with pytest.raises(InputError) as in_memory:
        groups_on_axes(graph, np.ones(graph.nodes, bool), settings)
    with pytest.raises(InputError) as in_database:
        structure_of(uploaded(database, graph)[0], settings)
    assert str(in_database.value) == str(in_memory.value)


@pytest.mark.parametrize(("traits", "pairs"), [("ring", 20_000), ("things", 100), ("things own kinds", 25)])
def test_the_probes_are_those_in_memory(database, monkeypatch, traits, pairs):
    for name, value in {"_PAIRS": pairs, "_MOST_PROBES": 24, "_SAMPLE": 20, "_MOST_ROWS": 30}.items():
        monkeypatch.setattr(f"evenhop.reduce.probes.{name}", value)
    graph = drawn(*traits.split())
    is_audited, halves = np.arange(graph.nodes) % 4 > 0, np.arange(graph.nodes) // 30
    expected = Probes(graph, np.flatnonzero(is_audited), [halves], np.random.default_rng(3))
    in_database, kept = uploaded(database, graph, is_audited=is_audited, halves=halves)
    structure = structure_of(in_database, AuditSettings())
    found = SqlProbes(in_database, structure, kept["is_audited"], [kept["halves"]], np.random.default_rng(3))

    words = np.column_stack(fetched(in_database, *found.words)).astype("<u4")
    bits = np.unpackbits(words.view(np.uint8), axis=1)[:, : found.count]
    np.testing.assert_array_equal(bits, sides_at(expected, np.arange(graph.nodes)) > 0)
    for column, codes in ((kept["halves"], halves), (kept["label"], graph.labels.codes), (None, None)):
        for own, wanted in zip(vars(found.links(column)).values(), vars(expected.links(codes)).values(), strict=True):
            np.testing.assert_allclose(own, wanted, rtol=1e-12)


def test_a_graph_of_loops_has_no_probes(database):
    graph = Graph.from_view(EdgeView(nodes=9, sources=np.arange(3), targets=np.arange(3)), labels=drawn().labels[:9])
    in_database, kept = uploaded(database, graph)
    structure = structure_of(in_database, AuditSettings())
    found = SqlProbes(in_database, structure, "TRUE", [kept["label"]], np.random.default_rng(0))
    assert (structure.edges, structure.notes) == (0, graph.notes)
    assert (found.words, found.count, found.links(kept["label"]).group_smoothness) == ([], 0, 0)
