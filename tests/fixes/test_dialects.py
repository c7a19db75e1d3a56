"""rule.sql decides as the rule does in each dialect. Spark's turn is in test_on_spark.py, which has a session."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest
import sql_cases
import sqlglot
from databases import in_duckdb, in_sqlite, postgres_cluster, postgres_programs
from sqlglot import exp

import evenhop


@pytest.fixture(scope="module")
def in_postgres(needs):
    with postgres_cluster(needs(postgres_programs(), "Postgres")) as run:
        yield run


@pytest.mark.parametrize("database", ["duckdb", "sqlite", "postgres"])
@pytest.mark.parametrize("name", sql_cases.NAMES)
def test_a_database_decides_as_python_does_with_its_dialect_and_without(name, database, request):
    run = {"duckdb": in_duckdb, "sqlite": in_sqlite}.get(database) or request.getfixturevalue("in_postgres")
    case = sql_cases.named(name)
    if (name, database) == ("single precision", "sqlite"):
        return  # It has none.
    for dialect in (database,) if name in ("single precision", "twenty classes") else (database, None):
        assert run(case.query(dialect), case.table) == case.expected


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
@pytest.mark.parametrize("name", sql_cases.NAMES[:-2])
def test_a_warehouse_that_is_not_at_hand_gets_sql_that_parses_and_means_the_same(name, dialect):
    case = sql_cases.named(name)
    parsed = sqlglot.parse_one(case.query(dialect), read=dialect)
    assert len(list(parsed.find_all(exp.Select))) == 1
    for each in parsed.find_all(exp.Greatest, exp.Least):
        each.set("ignore_nulls", True)  # None is null, and to test that would make the translation huge.
    assert in_duckdb(parsed.sql("duckdb"), case.table) == case.expected


@pytest.mark.parametrize("dialect", ["sqlite", None])
def test_sqlite_takes_no_text_for_a_score_of_0(dialect):
    """As its .import of a CSV file leaves them."""
    case = sql_cases.named("texts")
    texts = ["", "NaN", "NA", "-inf", *map(repr, case.table[sql_cases.RISK].to_pylist()[4:])]
    table = case.table.drop_columns(sql_cases.RISK)
    assert in_sqlite(case.query(dialect), table.append_column(sql_cases.RISK, pyarrow.array(texts))) == case.expected
    if dialect:
        with pytest.raises(Exception, match="no such column"):
            in_sqlite(case.query(dialect), table)
    else:
        assert set(in_sqlite(case.query(dialect), table)) == {None}


def test_the_flag_goes_with_a_fit_and_with_a_saved_rule(cli):
    table, logits = sql_cases.nodes(2, 0, 300)
    table = table[["id", "split", "tier", "degree"]].assign(
        label=(table["label"] == sql_cases.CLASSES[1]) * 1, score=logits[:, 1] - logits[:, 0]
    )
    table.to_csv("nodes.csv", index=False)
    assert cli("repair --nodes nodes.csv --threshold 0 --axis tier --dialect spark --out fitted").status == 0
    assert "ABS(CAST(`score` AS DOUBLE))" in Path("fitted/rule.sql").read_text()
    assert "CAST(`score` AS FLOAT64)" in evenhop.repair(nodes=table, rule="fitted/rule.json", dialect="bigquery").sql
    cli("repair --nodes nodes.csv --rule fitted/rule.json --dialect oracle --out other").refused("--dialect", "duckdb")


@pytest.mark.parametrize("axis", ["tenure", "strength", "degree:pays"])
def test_an_axis_of_the_edges_is_read_from_the_column_that_the_header_describes(axis):
    table, logits = sql_cases.nodes(2, 0, 400)
    random = np.random.default_rng(0)
    pairs = np.unique(np.sort(random.integers(400, size=(1200, 2))), axis=0)
    edges = pd.DataFrame(pairs[pairs[:, 0] < pairs[:, 1]], columns=["source", "target"])
    edges = edges.assign(kind=random.choice(["pays", "calls"], len(edges)), amount=random.integers(1, 9, len(edges)))
    edges["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(300, size=len(edges)), "D")
    ends = edges.melt(["kind", "amount", "when"], value_name="id").groupby("id")
    figures = {
        "graph_tenure": (pd.Timestamp("2021-01-01") - ends["when"].min()).dt.days,
        "strength": ends["amount"].sum().reindex(table["id"], fill_value=0),
        "degree:pays": ends["kind"].agg(lambda kinds: (kinds == "pays").sum()).reindex(table["id"], fill_value=0),
    }
    nodes = table[["id", "label", "split"]].assign(tenure="freehold", **sql_cases.by_class(logits))
    columns = {"edge_type_column": "kind", "weight_column": "amount", "time_column": "when", "as_of": "2021-01-01"}
    result = evenhop.repair(nodes=nodes, edges=edges, axis=axis, tolerance=0, **columns)
    assert any(change["changed"] for change in result.to_dict()["repair"]["changes"])
    scored = pyarrow.table({name: column.tolist() for name, column in nodes.assign(**figures).items()})
    assert in_duckdb(f"SELECT {result.sql} FROM t ORDER BY id", scored) == result.decisions.tolist()


def test_a_dialect_is_refused_where_there_is_no_sql():
    table, logits = sql_cases.nodes(2, 0, 300)
    edges = {"source": table["id"], "target": (table["id"] * 7 + 1) % 300}
    with pytest.raises(evenhop.InputError, match=r"no rule\.sql.*Leave out `dialect`"):
        nodes = table[["id", "label", "split"]].assign(**sql_cases.by_class(logits))
        evenhop.repair(nodes=nodes, edges=edges, fix="calibrate", axis="homophily", dialect="spark")
