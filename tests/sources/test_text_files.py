"""Files as users save them give the clean file's result, or one message."""

import gzip
from pathlib import Path

import duckdb
import numpy as np
import pytest
from samples import AUDIT, FILES, figures, rate, read_rows, tables, write_rows, write_tables

import evenhop

NAMES = ("nodes.csv", "edges.csv", "predictions.csv")
NUMBERS = [str(i) for i in range(120)]


def rewrite(change):
    for name in NAMES:
        Path(name).write_bytes(change(Path(name).read_text()).encode())


def first_line(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SPELLINGS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "bars": lambda text: text.replace(",", "|"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n", 5) + ",\n\n",
    "comments": lambda text: "# exported today\n" + text.replace("\n", "\n# a, b\n", 3),
    "padded cells": lambda text: text.replace(",", " , "),
    "a title": lambda text: "Quarterly export\n\n" + text,
    "upper-case headers": first_line(str.upper),
    "headers in words": first_line(lambda header: header.replace("_", " ").title()),
    "typeset minus": lambda text: text.replace("-", "−"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
}


@pytest.fixture
def clean(cli):
    write_tables()
    return figures(cli(AUDIT).json)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(cli, clean, spelling):
    before = evenhop.load(nodes="nodes.csv", edges="edges.csv")
    rewrite(SPELLINGS[spelling])
    audit = cli(AUDIT).json
    assert figures(audit) == clean and rate(audit["axes"]["degree"]["groups"][0], "auc") > 0.5
    after = evenhop.load(nodes="nodes.csv", edges="edges.csv")
    assert after.attributes[after.attribute_name("amount")].tolist() == before.attributes["amount"].tolist()


@pytest.mark.parametrize("suffix", [".csv.gz", ".parquet", ".parquet.gz"])
def test_formats(cli, clean, suffix):
    for name in NAMES:
        data = Path(name).read_bytes()
        if "parquet" in suffix:
            duckdb.read_csv(name, all_varchar=True).write_parquet("scratch")
            data = Path("scratch").read_bytes()
        Path(name).with_suffix(suffix).write_bytes(gzip.compress(data) if suffix.endswith("gz") else data)
    assert figures(cli(AUDIT.replace(".csv", suffix)).json) == clean


def test_another_encoding_needs_its_name(cli, clean):
    for name in NAMES:
        Path(name).write_text(Path(name).read_text(), encoding="utf-16")
    cli(AUDIT).refused("nodes.csv", "--encoding")
    assert figures(cli(AUDIT, "--encoding", "utf-16").json) == clean


@pytest.mark.parametrize("ids", [NUMBERS, None])
def test_an_edge_list_without_a_header_keeps_its_first_edge(cli, clean, ids):
    nodes, edges, predictions = tables(ids)
    write_tables((nodes, edges[1:], predictions))
    assert figures(cli(AUDIT).json) == clean


@pytest.mark.parametrize("form", ["{:.18e}", "{:.1f}"])
def test_ids_written_as_floats(cli, clean, form):
    nodes, edges, predictions = tables(NUMBERS)
    write_tables((nodes, [[form.format(int(end)) for end in edge] for edge in edges[1:]], predictions))
    assert figures(cli(AUDIT).json) == clean


def test_a_node_table_without_ids_goes_by_row_number(cli, clean):
    nodes, edges, predictions = tables(NUMBERS)
    write_tables(([row[1:] for row in nodes], edges, predictions))
    audit = cli(AUDIT).json
    assert figures(audit) == clean and any("row number" in note for note in audit["notes"])


def test_an_id_column_of_another_name_is_not_passed_over(cli, clean):
    nodes, edges, predictions = tables(NUMBERS[::-1])
    nodes[0][0] = "user_id"
    write_tables((nodes, edges, predictions))
    cli(AUDIT).refused("user_id", "--id-column")
    assert figures(cli(AUDIT, "--id-column", "user_id").json) == clean


@pytest.mark.parametrize(
    "ids",
    [
        [str(1_200_000_000_000_000_001 + i) for i in range(120)],
        ["007", "7", "07", "=1+1", "a,b", 'say "hi"', "#tag", "NA", "é", *(str(1000 * i) for i in range(1, 112))],
    ],
)
def test_ids_are_kept_exactly_in_every_output(cli, clean, ids):
    write_tables(tables(ids))
    assert figures(cli(AUDIT).json) == clean
    for command, output in {
        f"repair {FILES} --predictions predictions.csv --axis region --out repaired": "repaired/predictions.csv",
        f"split {FILES} --gamma 1 --out split.csv": "split.csv",
        f"export {FILES} --out exported": "exported/nodes.csv",
        f"rewire {FILES} --beta 3 3 --out rewired": "rewired/nodes.csv",
        f"train {FILES} --method gcn --set epochs=2 --out run": "run/predictions.csv",
        f"predict run {FILES} --out again.csv": "again.csv",
    }.items():
        assert cli(command).status == 0
        assert [row["id"] for row in read_rows(output)] == [f"'{each}" if each[0] == "=" else each for each in ids]
    assert evenhop.load("exported").ids.astype(str).tolist() == ids


def test_a_first_fraction_after_30000_whole_numbers(cli):
    write_rows("nodes.csv", [["id", "label", "amount"], *([i, i % 2, 1] for i in range(30_000)), [30_000, 0, 0.7]])
    write_rows("edges.csv", [["source", "target"], [0, 1]])
    assert evenhop.load(nodes="nodes.csv", edges="edges.csv").attributes["amount"][-1] == 0.7


@pytest.mark.parametrize("values", [("EU", "NA"), ("F", "F")])
def test_attribute_values_stay_text(cli, values):
    nodes, *others = tables()
    write_tables(([nodes[0], *([*row[:3], values[row[3] == "a"], row[4]] for row in nodes[1:])], *others))
    groups = cli(AUDIT, "--sensitive", "region").json["axes"]["attribute:region"]["groups"]
    assert [group["name"] for group in groups] == sorted(set(values))


def test_a_row_of_totals_is_not_a_node(cli):
    nodes, edges, predictions = tables()
    write_tables(([*nodes, ["Total", "", "", "", 127.9]], edges, predictions))
    cli(AUDIT).refused("'Total'")


@pytest.mark.parametrize("form", ["${}", "{} kg", "({})", "{}%"])
def test_dressed_numbers_do_not_become_categories(cli, form):
    nodes, edges, predictions = tables()
    write_tables(([nodes[0], *([*row[:4], form.format(row[4])] for row in nodes[1:])], edges, predictions))
    cli(f"train {FILES} --method mlp --out run").refused("'amount'", "--drop")


GRAPH_COMMANDS = [
    "audit --predictions predictions.csv",
    "inspect",
    "repair --predictions predictions.csv --axis degree --out out",
    "export --out out",
    "split --gamma 1 --out out.csv",
    "rewire --beta 2 2 --out out",
    "train --method gcn --out out",
    "stress --method gcn --out out",
]


@pytest.mark.parametrize("command", GRAPH_COMMANDS)
@pytest.mark.parametrize("change", [lambda row: [*row, "x"], lambda row: row[:-1]])
def test_a_ragged_row_is_refused_with_its_line(cli, command, change):
    nodes, edges, predictions = tables()
    nodes[4] = change(nodes[4])
    write_tables((nodes, edges, predictions))
    cli(f"{command} {FILES}").refused("nodes.csv", "line 5")
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize("command", GRAPH_COMMANDS)
def test_an_empty_file_and_a_missing_column(cli, command):
    nodes, edges, predictions = tables()
    nodes[0][1] = "outcome"
    write_tables((nodes, edges, predictions))
    cli(f"{command} {FILES}").refused("'outcome'", "'region'", "--label-column")
    Path("nodes.csv").write_text("")
    cli(f"{command} {FILES}").refused("nodes.csv", "empty")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_path_is_just_a_path(cli, clean, suffix):
    odd, decoy = Path(f'it\'s "a" n*[1].{suffix}'), Path(f'it\'s "a" nx1.{suffix}')
    if suffix == "parquet":
        duckdb.read_csv("nodes.csv", all_varchar=True).write_parquet("scratch")
    odd.write_bytes(Path("scratch" if suffix == "parquet" else "nodes.csv").read_bytes())
    decoy.write_bytes(odd.read_bytes())
    assert figures(cli(AUDIT.replace("--nodes nodes.csv", ""), "--nodes", odd).json) == clean


def test_a_graph_folder_and_an_archive(cli, clean):
    graph = evenhop.load(".")
    assert figures(cli("audit . --predictions predictions.csv --min-count 3 --json").json) == clean
    np.savez("graph.npz", edges=np.column_stack(graph.edge_list()), labels=graph.labels.codes)
    assert (evenhop.load("graph.npz").adjacency != graph.adjacency).nnz == 0
