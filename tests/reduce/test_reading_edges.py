"""Edges and rankings as a database reads them, against the same input read in memory."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import task_samples
from engine_cases import as_files, by_rank, town, with_dates, with_things, with_tied_scores

from evenhop.graph.edge_view import EdgeView
from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.reading import build as sql_build
from evenhop.reduce.sql.reading import edges as sql_edges
from evenhop.reduce.sql.reading import rankings as sql_rankings
from evenhop.reduce.sql.reading.reading import SqlReading
from evenhop.reduce.sql.rows import POS
from evenhop.sources import Options
from evenhop.sources.build import build
from evenhop.sources.counted_edges import counted_edges
from evenhop.sources.model_table import table_opener
from evenhop.sources.rankings import read_rankings
from evenhop.sources.readers import open_source
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError, NeedsMemoryError

pytestmark = pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")


@pytest.fixture(scope="module")
def database():
    with DuckDB(10**9) as opened:
        yield opened


def as_rows(*columns):
    return sorted(zip(*(np.asarray(each).tolist() for each in columns if each is not None), strict=True))


def fetched(rows, *columns):
    named = {f"v{place}": each for place, each in enumerate(columns) if each is not None}
    return as_rows(*rows.database.fetch(rows.select(**named)))


def by_position(rows, column):
    return [value for _, value in fetched(rows, POS, column)]


def edges_in_memory(given, reading):
    source = open_source(given.get("graph"), reading)
    view, ids = counted_edges(source, reading, None)
    if not isinstance(view, EdgeView):
        view = EdgeView(nodes=len(ids), sources=view.sources, targets=view.targets)
    known = len(source.nodes.table)
    return {
        "rows": as_rows(view.sources, view.targets, view.kinds and view.kinds.codes, view.weights, view.times),
        "count": len(view.sources),
        "added": ids[known:].tolist(),
        "things": None if view.things is None else (len(view.things), view.things.tolist()),
        "as_of": view.as_of[:known].tolist() if view.has_own_times else view.as_of,
        "others": (view.kinds and view.kinds.names, view.is_dated, view.choice),
    }


def edges_in_database(given, reading):
    source = open_source(given.get("graph"), reading)
    edges, added = sql_edges.counted_edges(source, reading.index_of(source.nodes), reading, None)
    kinds = edges.kinds
    return {
        "rows": fetched(edges.rows, edges.source, edges.target, kinds and kinds.codes, edges.weight, edges.time),
        "count": edges.count,
        "added": by_position(added[0], "id") if added else [],
        "things": None if edges.things is None else (edges.things, by_position(edges.thing_ids, "id")),
        "as_of": by_position(source.nodes.table.rows, edges.as_of) if isinstance(edges.as_of, str) else edges.as_of,
        "others": (kinds and kinds.names, edges.is_dated, edges.choice),
    }


def rankings_in_memory(given, reading):
    graph, order = build(open_source(given.get("graph"), reading), reading)
    tables = [table_opener(given["predictions"], reading)()]
    (found,) = read_rankings(tables, given["truth"], given.get("k", 10), graph, order.index, reading)
    return {
        "shown": as_rows(found.shown.nodes, found.shown.items, found.places, found.is_hit),
        "held_out": as_rows(found.held_out.nodes, found.held_out.items),
        "nodes": [found.has_list.tolist(), found.wanted.tolist()],
        "items": (len(found.item_degree), found.item_degree.tolist()),
    }


def rankings_in_database(given, reading):
    graph, index = sql_build.build(open_source(given.get("graph"), reading), reading)
    tables = [table_opener(given["predictions"], reading)()]
    (found,) = sql_rankings.read_rankings(tables, given["truth"], given.get("k", 10), graph, index, reading)
    graph.nodes.store()
    return {
        "shown": fetched(found.shown, "node", "item", "place", "is_hit"),
        "held_out": fetched(found.held_out, "node", "item"),
        "nodes": [by_position(graph.nodes, column) for column in (found.has_list, found.wanted)],
        "items": (found.item_count, by_position(found.items, "degree")),
    }


def outcome(read, open_reading, given):
    with open_reading(Options.of(given), needs_labels=False) as reading, warnings.catch_warnings(action="ignore"):
        try:
            found = read(given, reading)
        except NeedsMemoryError:
            raise
        except InputError as error:
            return {"said": [*reading.warnings, str(error)]}
        return found | {"said": [*reading.notes, *reading.warnings]}


def assert_read_alike(database, given, words=""):
    """`words` must be in a note, a warning or the refusal, to show that the input has the trait it was made for."""
    is_ranking = "truth" in given
    expected = outcome(rankings_in_memory if is_ranking else edges_in_memory, Reading, given)
    found = outcome(rankings_in_database if is_ranking else edges_in_database, partial(SqlReading, database), given)
    assert found["said"] == expected["said"]
    assert words in " ".join(expected["said"])
    assert repr(found) == repr(expected)  # NaN equals NaN.


def graph(*columns, text_ids=False, **options):
    nodes, edges, *_ = town(nodes=100, text_ids=text_ids)
    roles = {"kind": "edge_type_column", "amount": "weight_column", "day": "time_column"}
    edges = edges[["source", "target", *columns]]
    return {"nodes": nodes, "edges": edges} | {roles[name]: name for name in columns} | options


def changed(given, table="edges", **columns):
    return given | {table: given[table].assign(**columns)}


def spoilt(given, column, value, table="edges", rows=(17, 9)):
    cells = given[table][column].tolist()
    for row in rows:
        cells[row] = value
    return changed(given, table, **{column: cells})


def without_some_nodes(given):
    return given | {"nodes": given["nodes"].iloc[30:]}


def mirrored(given, **columns):
    pays = given["edges"].query("kind == 'pays'")
    copies = pays.assign(source=pays.target, target=pays.source, kind="paid_by", **columns)
    return given | {"edges": pd.concat([copies, given["edges"]], ignore_index=True)}


def dates_as(form, given, kind=str):
    given = with_dates(given)
    scored = pd.to_datetime(given["nodes"].scored).dt.strftime(form).map(kind, na_action="ignore")
    return changed(changed(given, day=given["edges"].day.dt.strftime(form).map(kind)), "nodes", scored=scored)


def ring(ids, ends, **columns):
    ends = list(ends)
    edges = pd.DataFrame({"source": ends, "target": ends[1:] + ends[:1]})
    return {"nodes": pd.DataFrame({"id": ids, **columns}), "edges": edges}


def ranking(**options):
    return task_samples.rankings(nodes=40, items=25) | options


def with_items_as(spell, given):
    for table, column in (("edges", "target"), ("truth", "target"), ("predictions", "item")):
        given = changed(given, table, **{column: given[table][column].map(spell)})
    return given


ADD = {"add_unknown_nodes": True}
CASES = {
    "integers": (graph, ""),
    "texts": (lambda: graph(text_ids=True), ""),
    "ids that count the rows": (lambda: ring(range(9), range(9)), ""),
    "no rows": (lambda: graph("day", since=3) | {"edges": graph("day")["edges"].iloc[:0]}, ""),
    "floats": (lambda: changed(graph(), source=lambda edges: edges.source.astype(float)), ""),
    "added nodes": (lambda: without_some_nodes(graph(**ADD)), "added as unlabelled"),
    "added texts": (lambda: without_some_nodes(graph("day", text_ids=True, as_of="scored", **ADD)), "without a time"),
    "unknown ends": (lambda: spoilt(graph(text_ids=True), "target", "ghost"), "2 edges whose 'target'"),
    "unknown floats": (lambda: spoilt(graph(), "target", 3.0), "such as '3.0'"),
    "unknown ends that do not count": (lambda: spoilt(spoilt(graph("day", since=5), "day", 0), "source", 1), "Only"),
    "an empty end": (lambda: spoilt(graph(text_ids=True), "source", None), "an empty id"),
    "an empty end that does not count": (
        lambda: spoilt(spoilt(graph("day", since=5), "day", 0), "source", None),
        "an empty id",
    ),
    "ends from 1": (lambda: ring(range(9), range(1, 10)) | ADD, "count from 1"),
    "ends from 0": (lambda: ring(range(9, 0, -1), range(9)), "count from 0"),
    "row numbers": (lambda: ring(list("abcd"), range(4)), "could be row numbers"),
    "other ids": (lambda: ring(range(4), "abc", name=list("dcba"), twice=list("abcc")) | ADD, "'name' holds every"),
    "no end is a node": (lambda: ring(list("wxyz"), "abc") | ADD, "No edge end"),
    "things": (lambda: with_things(graph("day", "kind", since=90)), "things"),
    "things and added nodes": (lambda: without_some_nodes(graph(text_ids=True, bipartite=True, **ADD)), "things"),
    "things at own times": (lambda: with_things(graph("day", as_of="scored")), "own scored"),
    "all columns": (
        lambda: with_dates(graph("kind", "amount", "day", as_of="2024-03-20", edge_type=["pays", "calls"])),
        "Only",
    ),
    "own dates": (lambda: with_dates(graph("day", as_of="scored", since="2024-01-09")), "without a time"),
    "dates with names": (lambda: dates_as("%d %b %Y", graph("day", as_of="scored")), "Only"),
    "packed dates": (lambda: dates_as("%Y%m%d", graph("day", as_of="scored"), int), "taken for dates"),
    "packed moments": (lambda: dates_as("%Y%m%d183059", graph("day", since="2024-02-29"), int), "taken for dates"),
    "no packed dates": (lambda: changed(graph("day"), day=lambda edges: edges.day + 20240101), ""),
    "two units": (lambda: spoilt(changed(graph("day"), day=17e8), "day", 17e11), "cannot be in one unit"),
    "a bound in another unit": (lambda: graph("day", as_of="2024-01-31"), "cannot be in one unit"),
    "no time": (lambda: spoilt(dates_as("%Y-%m-%d", graph("day")), "day", "soon"), "which is not a time"),
    "no edge is left": (lambda: graph("day", since=500), "No edge is left"),
    "an empty time": (lambda: spoilt(graph("day"), "day", None), "no time for 2 edges"),
    "an empty type": (lambda: spoilt(graph("kind"), "kind", None), "no type for 2 edges"),
    "an infinite weight": (lambda: spoilt(graph("amount"), "amount", np.inf), "no finite weight for 2 edges"),
    "negative weights": (lambda: spoilt(graph("amount"), "amount", -1), "negative weight"),
    "many types": (lambda: changed(graph("kind"), kind=lambda edges: edges.index % 13), "13 types"),
    "a mirror": (lambda: mirrored(graph("kind", "amount", "day")), "'paid_by' mirror those of 'pays'"),
    "a mirror with other weights": (lambda: mirrored(graph("kind", "amount"), amount=1.0), ""),
    "tied scores": (lambda: with_tied_scores(ranking()), "tied scores"),
    "tied scores of texts": (lambda: with_items_as("i{}".format, with_tied_scores(ranking(k=3))), "tied scores"),
    "ranks from 0": (
        lambda: changed(by_rank(ranking(k=20)), "predictions", rank=lambda lists: lists["rank"] - 1),
        "from 0",
    ),
    "tied scores of digits": (lambda: with_items_as(str, with_tied_scores(ranking(k=20))), "tied scores"),
    "tied scores of floats": (lambda: with_items_as(float, with_tied_scores(ranking(k=20))), "tied scores"),
    "nodes as items": (lambda: ranking(bipartite=False), "has already"),
    "padding": (lambda: spoilt(ranking(k=30), "item", -1, "predictions"), "fewer than 30"),
    "masked scores": (lambda: spoilt(ranking(k=30), "score", -np.inf, "predictions"), "fewer than 30"),
    "new items": (lambda: spoilt(spoilt(ranking(**ADD), "target", 77, "truth"), "item", 66, "predictions", [3]), ""),
    "leaked edges": (lambda: ranking(truth=pd.concat([ranking()["edges"].iloc[:9]] * 2)), "9 of the 9"),
    "items at own times": (lambda: changed(ranking(time_column="day", as_of="id"), day=20), "Only"),
    "grades": (
        lambda: changed(ranking(), "truth", relevance=lambda truth: truth.index % 3, other=lambda truth: truth.index),
        "has grades",
    ),
    "a split": (lambda: spoilt(changed(ranking(), "truth", part="test"), "part", "val", "truth"), "is not test"),
    "no relevance": (lambda: spoilt(changed(ranking(), "truth", grade=1), "grade", None, "truth"), "no relevance"),
    "unknown items": (lambda: spoilt(ranking(), "item", 99, "predictions"), "in the training or the held-out"),
    "unknown nodes": (lambda: spoilt(ranking(), "source", 99, "truth"), "Add them to the node table"),
    "no known item": (lambda: changed(ranking(), "truth", target=99), "No item"),
    "an item twice": (lambda: spoilt(ranking(), "item", 3, "predictions", [5, 7, 40, 41]), "an item twice"),
    "a rank twice": (lambda: spoilt(by_rank(ranking()), "rank", 2, "predictions", [3, 4]), "rank 2 twice"),
    "a fraction as a rank": (lambda: spoilt(by_rank(ranking()), "rank", 2.5, "predictions"), "a whole number"),
    "no score": (lambda: spoilt(ranking(), "score", None, "predictions"), "a finite number"),
}
"""By name: a function that makes the keywords, and some words that reading them gives."""


@pytest.mark.parametrize("form", ["frames", "parquet", "csv"])
@pytest.mark.parametrize("case", CASES)
def test_a_database_reads_what_memory_reads(database, case, form, tmp_path):
    make, words = CASES[case]
    assert_read_alike(database, make() if form == "frames" else as_files(make(), tmp_path, form), words)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("0,1,2\n1,2,3\n2,3,1\n3,1,3\n", "numbers the rows"),
        ("3 44\n1 2\n2 3\n", "a header or a count"),
        ("1, 2\n2.0, 3\n", ""),
    ],
)
def test_edges_without_a_header(database, lines, words, tmp_path):
    (tmp_path / "edges.txt").write_text(lines)
    assert_read_alike(database, {"nodes": pd.DataFrame({"id": [1, 2, 3]}), "edges": tmp_path / "edges.txt"}, words)


def test_trec_files(database, tmp_path):
    (tmp_path / "truth.txt").write_text("0 0 1 1\n0 0 2 0\n1 0 3 1\n")
    (tmp_path / "run.txt").write_text("0 Q0 1 1 0.5 a\n0 Q0 2 2 0.7 a\n1 Q0 3 1 0.1 a\n")
    assert_read_alike(database, ranking(truth=tmp_path / "truth.txt", predictions=tmp_path / "run.txt"), "a TREC run")


def test_a_list_in_each_row_needs_memory(database):
    given = ranking(predictions=pd.DataFrame({"id": [0, 1], "item": [[1, 2], [3]]}))
    with pytest.raises(NeedsMemoryError, match="a list of items"):
        assert_read_alike(database, given)


@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize("text_ids", [False, True])
def test_clean_edges_are_read_once(database, form, text_ids, tmp_path, monkeypatch):
    given = as_files(graph(text_ids=text_ids), tmp_path, form)
    with SqlReading(database, Options.of(given)) as reading:
        source = open_source(None, reading)
        index, queries = reading.index_of(source.nodes), []
        for name in ("fetch", "store"):
            run = getattr(database, name)
            monkeypatch.setattr(database, name, lambda query, run=run: queries.append(query) or run(query))
        sql_edges.counted_edges(source, index, reading, None)
        assert sum(source.edges.table.original.relation() in query for query in queries) == 1
