"""Random graphs, with awkward ids and first rows, are written in every form and read back."""

import csv
import gzip
import io
import random
import warnings
from itertools import accumulate
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy import sparse
from scipy.io import mmwrite
from torch_geometric.data import Data
from toy import assert_is

import evenhop
from evenhop.sources.options import Options
from evenhop.sources.readers import open_source
from evenhop.sources.reading import Reading

WORDS = ["source", "target", "from", "to", "id", "label", "score", "NA", "nan", "None", "true", "é", "名", "#tag", "%x"]
PUNCTUATED = ["a,b", "a;b", "a|b", "a b", "a\tb", 'say "hi"', "it's", "two\nlines", "# 7", "% 7", "=1+1", "{}"]
IDS = {
    "from 0": lambda count: list(range(count)),
    "from 1": lambda count: list(range(1, count + 1)),
    "long": lambda count: [2**62 + 3 * i for i in range(count)],
    "padded": lambda count: [f"{i // 3:0{i % 3 + 2}}" for i in range(count)],
    "words": lambda count: [*WORDS, *(f"n{i}" for i in range(count))][:count],
    "punctuated": lambda count: [*PUNCTUATED, *WORDS][:count],
}
SEEDS = range(18)


class Drawn:
    def __init__(self, seed, kinds=tuple(IDS)):
        self.random = draw = random.Random(seed)
        self.ids = IDS[kinds[seed % len(kinds)]](draw.randint(4, 24))
        # The most awkward ids are the first of their kind, so they make the first edge.
        first = tuple(draw.sample(self.ids[:4], 2))
        self.edges = [first, *(tuple(draw.choices(self.ids, k=2)) for _ in range(draw.randint(1, 40)))]
        draw.shuffle(self.ids)
        classes = draw.choice([[0, 1], [1, 2, 3], ["label", "other"], ["no", "yes"]])
        self.labels = [None if row and draw.random() < 0.1 else draw.choice(classes) for row in range(len(self.ids))]
        self.nodes = list(zip(self.ids, self.labels, strict=True))
        row = {node: row for row, node in enumerate(self.ids)}
        self.pairs = np.array([(row[u], row[v]) for u, v in self.edges])

    def check(self, graph, ids=None):
        ids = self.ids if ids is None else ids
        assert_is(graph, ids, self.labels, [(ids[u], ids[v]) for u, v in self.pairs])

    def columns(self):
        sources, targets = zip(*self.edges, strict=True)
        return {"id": self.ids, "label": self.labels}, {"source": list(sources), "target": list(targets)}


def write_text(name, header, rows, draw):
    """The file's path, and the line on which each row starts."""
    delimiter, newline = draw.choice(",;|\t "), draw.choice(["\n", "\r\n"])

    def line(cells):
        # Unquoted, an id that starts like a comment is one, and spaces cannot show an empty cell.
        needs_quotes = str(cells[0])[0] in "#%" or None in cells or any("\t" in str(cell) for cell in cells)
        quoting = csv.QUOTE_ALL if needs_quotes or draw.random() < 0.1 else csv.QUOTE_MINIMAL
        csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator="\n").writerow(cells)
        return text.getvalue()

    is_tidy, pieces = draw.random() < 0.4, []
    if header and not is_tidy:
        pieces += draw.choice([[], [("title", "Export\n"), ("empty", "\n")], [("comments", "# made today by us\n")]])
    pieces += [("header", line(header))] if header else []
    for row in rows:
        pieces.append(("rows", line(row)))
        if not is_tidy and draw.random() < 0.1:
            pieces.append(draw.choice([("empty", "\n"), ("empty", "  \n"), ("comments", "# a remark, or two\n")]))
    data = (draw.choice(["", "\ufeff"]) + "".join(text for _, text in pieces)).replace("\n", newline).encode()
    path = Path(name + draw.choice([".csv", ".txt.gz"]))
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    starts = accumulate((text.count("\n") for _, text in pieces), initial=1)
    return path, [line for (kind, _), line in zip(pieces, starts, strict=False) if kind == "rows"]


@pytest.mark.parametrize("seed", range(120))
def test_text_with_every_row_found_on_its_line(cli, seed):
    drawn = Drawn(seed)
    node_header, edge_header = (drawn.random.choice([names, None]) for names in (("id", "label"), ("src", "dst")))
    nodes, node_lines = write_text("nodes", node_header, drawn.nodes, drawn.random)
    edges, edge_lines = write_text("edges", edge_header, drawn.edges, drawn.random)
    options = {"nodes": nodes, "edges": edges} | ({} if node_header else {"id_column": 1, "label_column": 2})
    # Where the first line is words that could be names, only the user can say that it is a row.
    if (not node_header and isinstance(drawn.ids[0], str)) or (not edge_header and set(drawn.edges[0]) <= set(WORDS)):
        options["no_header"] = True
    drawn.check(evenhop.load(**options))
    with Reading(Options.of(options)) as reading:
        source = open_source(None, reading)
        for table, expected in ((source.nodes.table, node_lines), (source.edges.table, edge_lines)):
            assert [int(table.locate(row).split()[1]) for row in range(len(table))] == expected


def parquet(columns, name):
    pl.DataFrame(columns).write_parquet(f"{name}.parquet")
    return f"{name}.parquet"


def parts(write):
    def folder(columns, name):
        Path(name).mkdir()
        for number, part in enumerate(pl.DataFrame(columns).iter_slices(3)):
            write(part, f"{name}/part-{number}")
        return name

    return folder


def workbook(columns, name):
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        # A sheet keeps 15 digits of a number, and takes text that starts with = for a formula.
        book.active.append([str(cell) if isinstance(cell, int) and cell > 10**15 else cell for cell in row])
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(f"{name}.xlsx")
    return f"{name}.xlsx"


TABLES = {
    "parquet": parquet,
    "parquet parts": parts(pl.DataFrame.write_parquet),
    "csv parts": parts(lambda part, path: part.write_csv(path, quote_style="non_numeric")),
    "workbook": workbook,
    "mapping": lambda columns, _: columns,
    "pandas": lambda columns, _: pd.DataFrame(columns),
    "arrow": lambda columns, _: pa.table(columns),
    "lazy": lambda columns, _: pl.LazyFrame(columns),
    "duckdb": lambda columns, _: duckdb.connect().from_arrow(pa.table(columns)),
}


@pytest.mark.parametrize("form", TABLES)
def test_tables(tmp_path, monkeypatch, form):
    for seed in SEEDS:
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        drawn = Drawn(seed)
        nodes, edges = drawn.columns()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The first line of the edge list was taken as its header")
            graph = evenhop.load(nodes=TABLES[form](nodes, "nodes"), edges=TABLES[form](edges, "edges"))
            drawn.check(graph)
            evenhop.export(graph, out="exported")
            drawn.check(evenhop.load("exported"))


def as_networkx(drawn):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((node, {} if label is None else {"y": label}) for node, label in drawn.nodes)
    graph.add_edges_from(drawn.edges)
    return graph


@pytest.mark.parametrize("seed", SEEDS)
def test_graphs(cli, seed):
    drawn = Drawn(seed)
    graph = as_networkx(drawn)
    nx.write_gml(graph, "g.gml")
    nx.write_graphml(graph, "g.graphml")
    for given in (graph, "g.gml", "g.graphml"):
        drawn.check(evenhop.load(given, label_column="y"))

    rows, count = list(range(len(drawn.ids))), len(drawn.ids)
    matrix = sparse.coo_array((np.ones(len(drawn.pairs)), drawn.pairs.T), shape=(count, count))
    mmwrite("g.mtx", matrix)
    sparse.save_npz("matrix.npz", matrix)
    np.save("pairs.npy", drawn.pairs)
    np.savez("g.npz", edges=drawn.pairs, labels=["" if label is None else label for label in drawn.labels])
    data = Data(edge_index=torch.tensor(drawn.pairs.T), num_nodes=count)
    for given in (matrix, matrix.toarray(), drawn.pairs, data, "matrix.npz", "pairs.npy"):
        drawn.check(evenhop.load(given, labels=drawn.labels), rows)
    drawn.check(evenhop.load("g.npz"), rows)
    drawn.check(evenhop.load("g.mtx", labels=drawn.labels), [row + 1 for row in rows])


@pytest.mark.parametrize("seed", SEEDS)
def test_networkx_and_konect_edge_lists(cli, seed):
    drawn = Drawn(seed, ("from 0", "from 1", "long", "padded"))
    graph = as_networkx(drawn)
    nx.set_edge_attributes(graph, {edge: {"weight": 2, "kind": "a b"} for edge in list(graph.edges)[::2]})
    nx.write_edgelist(graph, "edges.txt")
    Path("out.graph").write_text("% asym positive\n% 1 2 3\n" + "".join(f"{u} {v}\t1 9\n" for u, v in drawn.edges))
    for edges in ("edges.txt", "out.graph"):
        drawn.check(evenhop.load(nodes=drawn.columns()[0], edges=edges))
