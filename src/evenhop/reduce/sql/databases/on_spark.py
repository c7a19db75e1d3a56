"""Spark, on the user's own session or on one that is started for the audit. SQLGlot translates each query."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import duckdb
import numpy as np
import pyarrow
import sqlglot
from py4j.protocol import Py4JError
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from sqlglot.dialects import Spark as SparkDialect

from evenhop.graph import Array
from evenhop.reduce.sql.databases import spark_session
from evenhop.reduce.sql.databases.database import ROWS_AT_ONCE, Database, new_name
from evenhop.support.errors import EngineError, InputError, disk_is_full
from evenhop.support.table_formats import refuse_table_formats

_ROW_BITS = 33
"""`monotonically_increasing_id` is a partition's number, and below it this many bits for the row."""
_GONE = (Py4JError, PySparkException, OSError)
"""A scheduler's SIGTERM ends Java too, and what cleaning up then raises must not hide the interruption."""


class _Writer(SparkDialect.Generator):  # type: ignore[misc]
    EXPRESSIONS_WITHOUT_NESTED_CTES: ClassVar[set[type]] = set()
    """Spark takes a WITH inside another. SQLGlot would move all to the top, where their names clash."""

    def bitwisexor_sql(self, expression: Any) -> str:
        """A call becomes an operator, which SQLGlot would leave without brackets."""
        return f"({super().bitwisexor_sql(expression)})"


class Spark(Database):
    """Tables are written as Parquet, which a lost executor cannot take with it.

    A cluster without a checkpoint folder has no place for files, so two executors each keep a copy. So do those behind
    Spark Connect. There the work is done in the user's own session, since only a global view could take a DataFrame to
    another, and serverless platforms allow none.
    """

    title = "Spark"
    takes_urls = True

    def __init__(self, session: Any = None, master: str | None = None, memory_limit: int | None = None) -> None:
        super().__init__()
        self._views: dict[str, Any] = {}
        """Each with the table's folder or DataFrame, which goes when the view does."""
        self.session: Any = None
        self._context: Any = None
        """None under Spark Connect."""
        try:
            with self.explained():
                session = session or self.enter_context(spark_session.started(master, memory_limit))
                with suppress(PySparkException, AttributeError):
                    self._context = session.sparkContext
                self.session = session if self._context is None else spark_session.own_copy(session)
        except BaseException:
            self.close()
            raise
        self.callback(self._drop_all)

    @cached_property
    def is_local(self) -> bool:
        """Whether the executors see this machine's files."""
        return bool(self.session.conf.get("spark.master", "").startswith("local")) and self._context is not None

    @cached_property
    def _files(self) -> str | None:
        """The URL of a folder that the executors can write, if there is one."""
        if self.is_local:
            return f"file:{self.folder}"
        return None if self._context is None else self._context.getCheckpointDir()

    def fetch(self, query: str) -> list[Array]:
        with self.explained():
            return [column.to_numpy(zero_copy_only=False) for column in self._frame(query).toArrow().columns]

    def stream(self, query: str) -> Iterator[list[tuple[Any, ...]]]:
        with self.explained():
            rows = self._frame(query).toLocalIterator()
            yield from iter(lambda: list(islice(rows, ROWS_AT_ONCE)), [])

    def store(self, query: str) -> str:
        with self.explained():
            return self._snapshot(self._frame(query))

    def for_joins(self, query: str, joined_on: str, grouped_by: str, other_bytes: int) -> str:
        """A cached table keeps its partitions, which saves a shuffle each time. Serverless platforms cache none."""
        if self._context is None:
            return f"({query})"
        with self.explained():
            is_broadcast = other_bytes < int(self.session.conf.get("spark.sql.autoBroadcastJoinThreshold"))
            key = grouped_by if is_broadcast else joined_on
            frame = self._frame(query).repartition(key).sortWithinPartitions(key)
            return self.register(frame.persist(StorageLevel.DISK_ONLY))  # Dropping the view frees it.

    def upload(self, columns: Mapping[str, Array]) -> str:
        arrays = {
            name: pyarrow.array(each, pyarrow.string() if each.dtype == object else None, from_pandas=True)
            for name, each in columns.items()
        }
        with self.explained():
            # It came from the driver, so it is small, and a join with it need not shuffle the other table.
            return self.register(self.session.createDataFrame(pyarrow.table(arrays)).hint("broadcast"))

    def numbered(self, table: str, order: str | None = None) -> str:
        with self.explained():
            ordering = "" if order is None else f" ORDER BY {order}"
            return self.take(self._frame(f"SELECT * FROM {table} AS given{ordering}"))

    def take(self, rows: Any) -> str:
        """A numbered copy of a DataFrame, of any session. No task that runs again can then give other rows."""
        marked = self._snapshot(rows.selectExpr("*", "monotonically_increasing_id() AS mark"))
        parts, sizes = self.fetch(f"SELECT mark >> {_ROW_BITS} AS part, count(*) FROM {marked} GROUP BY 1")
        # A row's number is the rows in earlier partitions, plus its number in its own.
        starts = np.append(0, np.bincount(parts, sizes).astype(np.int64).cumsum())
        start = f"element_at(array({', '.join(f'{each}L' for each in starts)}), int(shiftright(mark, {_ROW_BITS})) + 1)"
        numbered = self.session.table(marked).selectExpr(f"{start} + (mark & {(1 << _ROW_BITS) - 1}) AS pos", "*")
        return self.register(numbered.drop("mark"))

    def adopt(self, database: duckdb.DuckDBPyConnection, query: str) -> tuple[str, bool]:
        if not self.is_local:
            raise InputError(
                "A cluster cannot read this machine's files. Give Parquet by a URL that its executors can read, such "
                "as hdfs://…, s3a://… or file://… on a shared disk, or give DataFrames in Python."
            )
        copy = self.folder / new_name()
        with self.explained():
            database.sql(f"SELECT row_number() OVER () - 1 AS pos, * FROM ({query})").write_parquet(str(copy))
            return self.register(self.session.read.parquet(f"file:{copy}")), True

    def read(self, url: str) -> Any:
        try:
            frame = self.session.read.parquet(url)
            files = frame.inputFiles()
        except (Py4JError, PySparkException) as error:
            raise InputError(f"Spark cannot read {url} as Parquet: {_cause(error)}") from error
        refuse_table_formats(url, _folders_above(files), self._has_match)
        return frame

    def _has_match(self, folder: str, pattern: str) -> bool:
        """Loading lists names and reads nothing. It also fails in a folder that the user has no right to list."""
        with suppress(Py4JError, PySparkException):
            self.session.read.format("binaryFile").load(f"{_literally(folder)}/{pattern}").schema  # noqa: B018
            return True
        return False

    def exists(self, url: str) -> bool:
        folder, _, name = url.rstrip("/").rpartition("/")
        return self._has_match(folder, _literally(name))

    def columns_of_parts(self, url: str, inputs: Iterable[Any]) -> list[str]:
        """Those of a folder that holds only parts, none of which the `inputs` read. Any other folder has none."""
        with suppress(Py4JError, PySparkException):
            listed = self.session.read.format("binaryFile").option("recursiveFileLookup", True).load(_literally(url))
            files, folder = set(map(_path_of, listed.inputFiles())), _path_of(url)
            frames = [self.read(each) if isinstance(each, str) else each for each in inputs]
            are_parts = all(file.parent == folder and file.name.startswith("part-") for file in files)
            if are_parts and files.isdisjoint(_path_of(file) for frame in frames for file in frame.inputFiles()):
                return list((self.session.read.csv(url, header=True) if _is_csv(url) else self.read(url)).columns)
        return []

    def write(self, query: str, names: list[str], url: str, *, replace: bool = False) -> None:
        """Have the executors write a query's result as a folder of parts, with `names` for its columns."""
        with self.explained():
            writer = self._frame(query).toDF(*names).write.mode("overwrite" if replace else "error")
            if _is_csv(url):
                writer.csv(url, header=True, escape='"')
            else:
                writer.parquet(url)

    def register(self, frame: Any, held: Any = None) -> str:
        """Name a DataFrame as a view, and return the name. `held` is freed when the view is dropped."""
        name = new_name()
        frame.createTempView(name)
        self._views[name] = held
        return name

    def drop(self, table: str) -> None:
        held = self._views.pop(table)
        if self.is_local and isinstance(held, str):
            shutil.rmtree(self.folder / held.rpartition("/")[2], ignore_errors=True)
        elif isinstance(held, str):
            path = self._context._jvm.org.apache.hadoop.fs.Path(held)
            path.getFileSystem(self._context._jsc.hadoopConfiguration()).delete(path, True)
        elif held is not None and self._context is not None:
            held._jdf.queryExecution().analyzed().rdd().unpersist(False)
        self.session.catalog.dropTempView(table)

    def _drop_all(self) -> None:
        # If Spark has died, so have the views, and its error is the one to tell.
        with suppress(*_GONE):
            for table in list(self._views):
                self.drop(table)

    def _snapshot(self, frame: Any) -> str:
        """Compute a DataFrame now, and return the name of a view of the result."""
        name = new_name()
        if self._files is not None:
            self._views[name] = folder = f"{self._files}/{name}"
            frame.write.parquet(folder)
            self.session.read.schema(frame.schema).parquet(folder).createTempView(name)
            return name
        copied = frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)
        if copied.sparkSession is self.session:
            return self.register(copied, copied)
        # It is of the user's session, and only a global view reaches ours.
        copied.createGlobalTempView(name)
        try:
            database = self.session.conf.get("spark.sql.globalTempDatabase")
            return self.register(self.session.table(f"{database}.{name}"), copied)
        finally:
            self.session.catalog.dropGlobalTempView(name)

    def _frame(self, query: str) -> Any:
        """The DataFrame of a query in DuckDB's dialect."""
        return self.session.sql(_Writer(dialect="spark").generate(sqlglot.parse_one(query, read="duckdb"), copy=False))

    @contextmanager
    def _cancelled_if_interrupted(self) -> Iterator[None]:
        """Only our own jobs, which carry a tag while one of our calls runs."""
        if self._context is not None:
            add, cancel, remove = self._context.addJobTag, self._context.cancelJobsWithTag, self._context.removeJobTag
        elif self.session is not None:
            add, cancel, remove = self.session.addTag, self.session.interruptTag, self.session.removeTag
        else:
            yield
            return
        tag = new_name()
        add(tag)
        try:
            yield
        except KeyboardInterrupt:
            with suppress(*_GONE):
                cancel(tag)
            raise
        finally:
            with suppress(*_GONE):
                remove(tag)

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            with self._cancelled_if_interrupted():
                yield
        except (Py4JError, PySparkException, duckdb.IOException, ConnectionError) as error:
            if _follows_an_interruption(error):
                raise KeyboardInterrupt from error
            if "getSubject is" in str(error):  # What Java 23 and later say to the Hadoop of early Spark 4 releases.
                way_out = spark_session.WAY_TO_JAVA
                raise InputError(f"This Java is too new for this Spark, which needs 17 or 21. {way_out}") from error
            if "No space left" in str(error):
                raise disk_is_full(self.folder.parent) from error
            if "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND" in str(error):
                raise EngineError(
                    "Spark lost both executors that held a table. Set spark.checkpoint.dir to a folder that all "
                    "executors can write, and the tables will be kept there."
                ) from error
            raise EngineError(f"Spark stopped: {_cause(error)}") from error


def _literally(url: str) -> str:
    """Spark takes what it is to read for a pattern."""
    return re.sub(r"[][*?{}]", r"\\\g<0>", url)


def _is_csv(url: str) -> bool:
    return url.lower().endswith(".csv")


def _path_of(url: str) -> PurePosixPath:
    return PurePosixPath(unquote(urlsplit(url).path))


def _follows_an_interruption(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_an_interruption(error.__context__))


def _cause(error: Exception) -> str:
    """The innermost cause of an error, in one line and without Java's stack."""
    lines = [line for line in str(error).splitlines() if line and not line.startswith(("\t", "An error occurred"))]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    if not lines:
        return type(error).__name__
    return (causes[-1] if causes else lines[0]).lstrip(": ")[:600]


def _folders_above(files: Iterable[str]) -> list[str]:
    """The URLs of the folders that hold these files, at any depth, but for those of partitions."""
    folders: set[str] = set()
    for file in map(urlsplit, {unquote(file).rpartition("/")[0] for file in files}):
        path = PurePosixPath(file.path)
        named = (each for each in (path, *path.parents) if each.name and "=" not in each.name)
        folders.update(file._replace(path=str(each)).geturl() for each in named)
    return sorted(folders)
