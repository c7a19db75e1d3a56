"""Each runs a query on an Arrow table called t, whose texts get an en-US collation, and gives the first column."""

import csv
import io
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import unicodedata
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb


def _columns(table, text):
    types = {"string": text, "double": "DOUBLE PRECISION", "float": "REAL", "int64": "BIGINT", "bool": "BOOLEAN"}
    return ", ".join('"{}" {}'.format(each.name.replace('"', '""'), types[str(each.type)]) for each in table.schema)


def _rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def in_duckdb(query, table):
    with duckdb.connect() as database:
        database.register("given", table)
        database.execute(f"CREATE TABLE t ({_columns(table, 'TEXT COLLATE en_us')}); INSERT INTO t FROM given")
        return [row[0] for row in database.execute(query).fetchall()]


def in_sqlite(query, table):
    def like_en_us(*texts):
        first, second = ((unicodedata.normalize("NFD", each.casefold()), each.swapcase()) for each in texts)
        return (first > second) - (first < second)

    with closing(sqlite3.connect(":memory:")) as database:
        database.create_collation("en_us", like_en_us)
        database.execute(f"CREATE TABLE t ({_columns(table, 'TEXT COLLATE en_us')})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})", _rows(table))
        return [row[0] for row in database.execute(query)]


def in_spark(spark, query, table):
    from pyspark.sql.functions import collate

    frame = spark.createDataFrame(table)
    columns = {each: frame["`{}`".format(each.name.replace("`", "``"))] for each in table.schema}
    texts = {each.name: collate(column, "en_USA") for each, column in columns.items() if each.type == "string"}
    frame.withColumns(texts).coalesce(1).createTempView("t")
    try:
        return [row[0] for row in spark.sql(query).collect()]
    finally:
        spark.catalog.dropTempView("t")


def postgres_programs():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    return initdb and Path(initdb).resolve().parent


@contextmanager
def postgres_cluster(programs):
    """A throwaway cluster that listens only on a socket in its own folder. It will not run as root."""
    user = "postgres" if os.geteuid() == 0 else None
    environment = {"PATH": os.environ["PATH"], "PGCLIENTENCODING": "UTF8"}
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:

        def run(program, *arguments, script=""):
            how = {"user": user, "cwd": folder, "env": environment, "capture_output": True, "encoding": "utf-8"}
            done = subprocess.run([programs / program, *arguments], input=script, timeout=120, **how)
            assert done.returncode == 0, done.stderr
            return done.stdout

        def in_postgres(query, table):
            rows, columns = io.StringIO(), _columns(table, 'TEXT COLLATE "en-US-x-icu"')
            csv.writer(rows, lineterminator="\n").writerows(_rows(table))
            script = (
                f"CREATE TEMP TABLE t ({columns});\nCOPY t FROM STDIN (FORMAT csv);\n{rows.getvalue()}\\.\n"
                f"SELECT json_agg(prediction) FROM ({query}) AS found;"
            )
            return json.loads(run("psql", "-XqAt", "-vON_ERROR_STOP=1", "-h", folder, "postgres", script=script))

        if user:
            shutil.chown(folder, user)
        run("initdb", "-D", "data", "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-F -c listen_addresses= -k '{folder}'")
        try:
            yield in_postgres
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")
