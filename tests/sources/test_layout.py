"""Which lines of a text file are its header, its rows, or neither."""

import csv
import gzip
import os
import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import FILES, write_rows
from toy import EDGES, FROM_ZERO, IDS, LABELS, assert_is, assert_is_from_zero, lines, load

pytestmark = pytest.mark.usefixtures("toy")
NODES = list(zip(IDS, LABELS, strict=True))


def with_edges(text, **options):
    Path("edges.csv").write_text(text)
    return load(**options)


@pytest.mark.parametrize("options", [{}, {"add_unknown_nodes": True}, {"source_column": 1, "target_column": "2"}])
@pytest.mark.parametrize("first", [(1, 2), (2, 1), (25, 26)])
def test_an_edge_that_spells_the_column_numbers_is_an_edge(first, options):
    others = [edge for edge in EDGES if set(edge) != set(first)]
    for edges in ([first, *others], [*others[:20], first, *others[20:]]):
        graph = with_edges(lines([*edge, 5] for edge in edges), **options)
        assert_is(graph)
        assert not any("header" in note or "title" in note for note in graph.notes)


def test_bitcoin_otc_by_column_number(data_file):
    path = data_file("bitcoin_otc/soc-sign-bitcoinotc.csv")
    nodes = {"id": np.unique(np.loadtxt(path, delimiter=",", usecols=(0, 1), dtype=int))}
    graph = load(nodes=nodes, edges=path, label_column="none", source_column=1, target_column=2)
    assert (graph.nodes, graph.edges) == (5881, 21_492)


@pytest.mark.parametrize(
    "text",
    [
        "% sym unweighted\n% 42 30 30\n" + lines(EDGES),
        "% asym positive\n% 42 30 30\n" + lines([*edge, 1, 1289241912] for edge in EDGES),
        "% sym\n" + "".join(f"{u}\t{v} 1\n" for u, v in EDGES),
        "# Directed graph\n# Nodes: 30 Edges: 42\n# FromNodeId\tToNodeId\n" + lines(EDGES, "\t"),
        "# a comment\n" * 500 + lines(EDGES),
        "#source,target\n" + lines(EDGES, ","),
        "".join(f"{u} {v} {{'weight': 2, 'kind': \"it's\"}}\n" if u % 2 else f"{u} {v} {{}}\n" for u, v in EDGES),
        "".join(f"{u},{v},{{'a': 1, 'b': 2}}\n" for u, v in EDGES),
        '"Best" edges\n\nsource,target\n' + lines(EDGES, ","),
        "Exported,today\nsource,target\n" + lines(EDGES, ","),
        "".join(f'"{u}" ,  "{v}" \n' for u, v in EDGES),
        pd.DataFrame(EDGES).to_csv(),
    ],
    ids=lambda text: text[:24],
)
def test_edge_lists_as_tools_write_them(text):
    assert_is(with_edges(text))


def test_a_note_gives_the_lines_of_titles():
    graph = with_edges("Quarterly export\n\nsource,target\n" + lines(EDGES, ","))
    assert any(note.endswith("left out as a title: line 1.") for note in graph.notes)


def test_rows_above_a_line_that_looks_like_a_header_are_kept():
    ids, edges = ["a", "b", "source", "target"], [("a", "b"), ("b", "source"), ("source", "target")]
    nodes = {"id": ids, "label": [0, 1, 0, 1]}
    for header in ("", "source,target\n"):
        with pytest.warns(UserWarning, match="no_header=True") if header else nullcontext():
            assert_is(with_edges(header + lines(edges, ","), nodes=nodes), ids, nodes["label"], edges)
    assert_is(with_edges(lines(edges[::-1], ","), nodes=nodes, no_header=True), ids, nodes["label"], edges)


def test_a_header_sorted_into_the_rows_loses_none_of_them(cli):
    Path("nodes.csv").write_text(lines([*NODES[:5], ("id", "label"), *NODES[5:]], ","))
    cli(f"inspect {FILES} --add-unknown-nodes").refused("no header")


def test_files_joined_end_to_end_are_read_with_a_warning():
    with pytest.warns(UserWarning, match="repeated, and was left out, on line 12"):
        assert_is(with_edges(lines([("source", "target"), *EDGES[:10], ("source", "target"), *EDGES[10:]], ",")))


@pytest.mark.parametrize("first", [(1, 0), (2, 0), (3, 1)])
@pytest.mark.parametrize("more", [{}, {"no_header": True}])
def test_a_node_table_without_a_header_goes_by_number(first, more):
    rows = [first, *(row for row in NODES if row != first)]
    Path("nodes.csv").write_text(lines(([node, 1, 2, node % 3, label] for node, label in rows), "\t"))
    graph = load(id_column=1, label_column=5, sensitive="4", **more)
    assert_is(graph)
    assert graph.feature_columns == ("2", "3", "4") and graph.sensitive == ("4",)


def test_a_headerless_table_says_how_to_name_its_columns(cli):
    Path("nodes.csv").write_text(lines(NODES, ","))
    cli(f"inspect {FILES}").refused("no header", "from 1 to 2", "--label-column")


def test_a_first_line_of_unrepeated_words_is_asked_about(cli):
    write_rows("nodes.csv", [["ann", "rare"], ["bob", "x"], ["cy", "x"]])
    write_rows("edges.csv", [["ann", "bob"]])
    command = f"inspect {FILES} --id-column 1 --label-column 2 --json"
    cli(command).refused("--no-header")
    assert cli(command, "--no-header").json["graph"]["nodes"] == 3


def test_a_lone_zero_is_a_label_or_a_name_as_the_edges_show():
    write_rows("edges.csv", FROM_ZERO)
    Path("labels.csv.gz").write_bytes(gzip.compress(lines([label] for label in LABELS).encode()))
    for column in (0, 1):
        assert_is_from_zero(load(nodes="labels.csv.gz", label_column=column))
    pd.Series(LABELS).to_csv("nodes.csv", index=False)
    with pytest.warns(UserWarning, match="no_header=True"):
        assert_is_from_zero(load(label_column=0))


def test_an_empty_line_among_numbered_rows_is_warned_of_and_quotes_settle_it():
    write_rows("edges.csv", [[0, 1]])
    Path("nodes.csv").write_text('label\na\n""\nb\n')
    assert load().labels.texts().tolist() == ["a", None, "b"]
    Path("nodes.csv").write_text("label\na\n\nb\n")
    with pytest.warns(UserWarning, match="empty lines"):
        load()


@pytest.mark.parametrize("delimiter", [":", "::"])
def test_a_delimiter_by_request_goes_to_the_files_that_have_it(delimiter):
    assert_is(with_edges(lines(EDGES, delimiter), delimiter=delimiter))


def test_skipped_rows_spare_a_header_and_are_warned_of_if_they_look_like_rows(cli):
    Path("edges.csv").write_text("30\n" + lines(EDGES))
    cli(f"inspect {FILES}").refused("--skip-rows 1")
    assert_is(load(skip_rows=1))
    with pytest.warns(UserWarning, match="look like rows: 1"):
        assert_is(with_edges("30 42\n" + lines(EDGES), skip_rows=1))


@pytest.mark.parametrize(
    ("name", "cell"),
    [("two\nlines", "x"), ("bio", "one\n# two\n\nthree"), ("bio", "id,label,bio\n" * 300), ("bio", "é" * 3_000_000)],
    ids=["newline in the header", "comment in a cell", "table in a cell", "long cell"],
)
def test_valid_csv_is_read_exactly(name, cell):
    limit = csv.field_size_limit()
    write_rows("nodes.csv", [["id", "label", name], [*NODES[0], cell], *([*row, "y"] for row in NODES[1:])])
    graph = load()
    assert_is(graph)
    assert graph.attributes[name].texts()[0] == cell.strip() and csv.field_size_limit() == limit


def test_lines_are_numbered_as_an_editor_does(cli):
    Path("nodes.csv").write_text('# note\nid,label,bio\n1,0,"a\nb"\n\n2,0\n')
    cli(f"inspect {FILES}").refused("line 6")


@pytest.mark.parametrize("rows", ['1,"a\n2,b\n3,c\n', '1,"a\n2,"b\n3,c\n'])
def test_a_stray_quote_swallows_no_rows(cli, rows):
    Path("nodes.csv").write_text("id,label\n0,a\n" + rows)
    cli(f"inspect {FILES} --add-unknown-nodes").refused("line 3", "quote")


def test_a_wide_table_takes_few_queries_and_keeps_each_column(monkeypatch):
    from evenhop.sources.tables.sql import SqlTable

    queries, run = [], SqlTable._run
    monkeypatch.setattr(SqlTable, "_run", lambda table, query: queries.append(query) or run(table, query))
    header = ["id", "label", *(f"x{column}" for column in range(2000))]
    cells = [[f"w{node * c % 7}" if c % 2 else node * c for c in range(2000)] for node in IDS]
    write_rows("nodes.csv", [header, *([*node, *row] for node, row in zip(NODES, cells, strict=True))])
    attributes = load().attributes
    found = [column.texts() if c % 2 else column for c, column in enumerate(attributes.values())]
    assert np.array(found, dtype=object).T.tolist() == cells and len(queries) < 30


def test_a_pipe_is_read():
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=[lines(EDGES)], daemon=True).start()
    assert_is(load(edges="pipe"))
