"""One query for degree, homophily and their counts: the least that any audit of these tables must do.

python benchmarks/bare_query.py duckdb|spark FOLDER [MEMORY LIMIT]
"""

import sys
import tempfile

QUERY = """
    WITH edges AS (
        SELECT DISTINCT least(source, target) AS a, greatest(source, target) AS b FROM edge_rows
        WHERE source <> target),
    alike AS (
        SELECT unnest([a, b]) AS id, CAST(x.label = y.label AS INTEGER) AS same
        FROM edges JOIN nodes AS x ON a = x.id JOIN nodes AS y ON b = y.id),
    structure AS (SELECT id, count(*) AS degree, sum(same) AS same FROM alike GROUP BY id)
    SELECT degree, least(5 * same // degree, 4), count(*) FROM structure GROUP BY 1, 2"""
TABLES = {"nodes": "nodes.parquet", "edge_rows": "edges.parquet"}


def on_duckdb(folder: str, limit: str = "8GB") -> None:
    import duckdb

    with tempfile.TemporaryDirectory() as spill:
        database = duckdb.connect(config={"memory_limit": limit, "temp_directory": spill})
        database.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
        for name, file in TABLES.items():
            database.read_parquet(f"{folder}/{file}").create_view(name)
        database.execute(QUERY).fetchall()


def on_spark(folder: str) -> None:
    """In the same Spark that `--engine spark` starts."""
    import sqlglot

    from evenhop.reduce.sql.databases.spark_session import started

    with started("local[2]", None) as spark:
        for name, file in TABLES.items():
            spark.read.parquet(f"{folder}/{file}").createTempView(name)
        spark.sql(sqlglot.transpile(QUERY, read="duckdb", write="spark")[0]).collect()


if __name__ == "__main__":
    {"duckdb": on_duckdb, "spark": on_spark}[sys.argv[1]](*sys.argv[2:])
