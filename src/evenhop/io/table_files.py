"""Delimited text and Parquet, plain or gzipped, parsed by DuckDB."""

import csv
import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import IO, Any, TextIO

import duckdb
import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.io.layout import SPACES, Layout, find_layout, skipped_lines
from evenhop.io.table import MISSING_MARKS, FrameTable, Table
from evenhop.support.errors import InputError

_LINES_FOR_LAYOUT = 200
_CHARACTERS_AT_ONCE = 1 << 24
_INTEGER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
_FLOAT_TYPES = ("FLOAT", "DOUBLE", "DECIMAL")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")

IsHeader = Callable[[tuple[str, ...]], bool]


@contextmanager
def open_table(
    source: Any, what: str, expected: Collection[str], encoding: str, is_header: IsHeader = lambda cells: True
) -> Iterator[Table]:
    """Open a path, a data frame or a mapping of columns. A file without a header gets columns 1, 2, …"""
    if not isinstance(source, str | PathLike):
        if not (hasattr(source, "columns") or isinstance(source, Mapping)):
            raise InputError(f"{what} must be a file, a data frame or a mapping of columns.")
        yield FrameTable(source, what)
        return
    path = Path(source)
    if not path.exists() or path.is_dir():
        raise InputError(f"{what} {path} is not a file.")
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "2GB"}
    with tempfile.TemporaryDirectory(prefix="evenhop-") as scratch:
        # DuckDB sees only a file of our naming, so `*` or a quote in a path means nothing to it.
        staged = Path(scratch) / "table"
        with duckdb.connect(config={**settings, "temp_directory": scratch}) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                if {".parquet", ".pq"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
                    yield _parquet_table(path, staged, database)
                else:
                    yield _text_table(path, staged, database, expected, encoding, is_header)
            except (duckdb.InvalidInputException, duckdb.IOException, duckdb.ConversionException) as error:
                raise _explained(error, path, staged) from error


def _opener(path: Path) -> Callable[..., IO[Any]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener  # type: ignore[no-any-return]


@contextmanager
def _reading(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with --encoding (cp1252 or "
            "utf-16 from Excel, say), or save it as UTF-8 CSV or as Parquet."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252 or utf-16.") from error
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _parquet_table(path: Path, staged: Path, database: duckdb.DuckDBPyConnection) -> Table:
    if path.suffix.lower() == ".gz" or set("*?[") & set(str(path.resolve())):
        with _reading(path, "utf-8"), _opener(path)(path, "rb") as original, staged.open("wb") as copy:
            shutil.copyfileobj(original, copy)
    else:
        staged = path.resolve()
    relation = database.read_parquet(str(staged), hive_partitioning=False)
    relation.create_view("file")
    aliases = ", ".join(f"c{i}" for i in range(len(relation.columns)))
    database.execute(f"CREATE VIEW cells ({aliases}) AS FROM file")
    return _FileTable(str(path), relation.columns, database, [str(kind) for kind in relation.types], None)


def _text_table(
    path: Path,
    staged: Path,
    database: duckdb.DuckDBPyConnection,
    expected: Collection[str],
    encoding: str,
    is_header: IsHeader,
) -> Table:
    with _reading(path, encoding), _opener(path)(path, "rt", encoding=encoding) as text:
        head = list(islice(text, _LINES_FOR_LAYOUT))
        if any("\0" in line for line in head):
            raise UnicodeError
        if head:
            head[0] = head[0].removeprefix("\ufeff")
        layout = find_layout(head, {name.casefold() for name in expected}, str(path))
        has_header = is_header(layout.first_cells)
        _stage(head, text, layout, has_header, staged)
    width = len(layout.first_cells)
    # Every option is explicit: the sniffer drops rows that do not fit its guess.
    database.execute(
        """CREATE TABLE cells AS FROM read_csv(?, auto_detect = false, header = false, delim = ?, quote = '"',
           escape = '"', new_line = '\\n', strict_mode = true, null_padding = false, columns = ?)""",
        [str(staged), layout.delimiter, {f"c{i}": "VARCHAR" for i in range(width)}],
    )
    if width == 1:
        database.execute("DELETE FROM cells WHERE c0 IS NULL")
    names = layout.first_cells if has_header else [str(i + 1) for i in range(width)]
    return _FileTable(str(path), names, database, ["VARCHAR"] * width, layout.delimiter)


def _stage(head: list[str], rest: IO[str] | TextIO, layout: Layout, has_header: bool, staged: Path) -> None:
    """Copy the rows, with every other line emptied rather than removed so that line numbers hold."""
    start, skipped = layout.first_line + has_header, skipped_lines(layout.delimiter)
    header = head[layout.first_line].rstrip("\n")
    repeated_header = re.compile(f"^{re.escape(header)}$", re.MULTILINE)
    chunk = "\n" * start + "".join(head[start:])
    with staged.open("w", encoding="utf-8", newline="\n") as copy:
        while chunk:
            chunk = skipped.sub("", chunk)
            if has_header and header in chunk:
                chunk = repeated_header.sub("", chunk)
            if layout.delimiter == SPACES:
                chunk = re.sub(r"(?m)^ +| +$|(?<= ) +", "", chunk.replace("\t", " "))
            copy.write(chunk)
            chunk = rest.read(_CHARACTERS_AT_ONCE) + rest.readline()


def _explained(error: Exception, path: Path, staged: Path) -> InputError:
    message = str(error).replace(str(staged), str(path))
    line = re.search(r"CSV Error on Line: (\d+)", message)
    if line and (counts := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message)):
        cause = "more" if int(counts[2]) > int(counts[1]) else "fewer"
        return InputError(
            f"{path}, line {line[1]}, has {cause} cells than the {counts[1]} of the table's first line. Complete "
            "or remove the line, or put quotes around a cell that holds the delimiter."
        )
    if line and "quote" in message.split("Possible")[0]:
        return InputError(f'{path}, line {line[1]}, has a quote that is not closed. Write a quote in a cell as "".')
    return InputError(f"Cannot read {path}: {message.splitlines()[0]}")


class _FileTable(Table):
    """Columns are c0, c1, … of `cells`, so no name from the file is ever part of a query."""

    def __init__(
        self, where: str, names: Any, database: duckdb.DuckDBPyConnection, types: list[str], delimiter: str | None
    ) -> None:
        super().__init__(where, [name.strip() for name in names])
        self._database, self._types, self._delimiter = database, types, delimiter

    def ids(self, column: int) -> Array | Categories:
        text = self._text(column)
        if self._types[column] in _INTEGER_TYPES:
            plain = self._all(f"c{column} IS NOT NULL")
            text = f"c{column}"
        else:
            plain = self._all(f"coalesce(TRY_CAST({text} AS BIGINT)::VARCHAR = {text}, false)")
        return self._fetch(f"{text}::BIGINT") if plain else self._distinct_texts(column)

    def categories(self, column: int) -> Categories:
        if self._types[column] in _INTEGER_TYPES and self._all(f"c{column} IS NOT NULL"):
            return Categories.from_numbers(self._fetch(f"c{column}"))
        if self._types[column].startswith(_FLOAT_TYPES):
            return Categories.from_numbers(self.numbers(column))
        texts = self._distinct_texts(column)
        if self._delimiter == ";":
            names = (name.replace(",", ".") if _DECIMAL_COMMA.fullmatch(name) else name for name in texts.names)
            texts = Categories(texts.codes, tuple(names))
        return texts.merged()

    def column(self, column: int) -> Column:
        if self._types[column].startswith((*_INTEGER_TYPES, *_FLOAT_TYPES)):
            return self._fetch(f"coalesce(c{column}::DOUBLE, 'nan')")
        text = self._text(column)
        marks = ", ".join(f"'{mark}'" for mark in MISSING_MARKS)
        # Outside a `;` file, 1,234 may be a thousand and more, unless another cell shows a decimal comma.
        thousands = f"NOT contains({text}, ',') OR regexp_full_match({text}, '[+-]?[1-9]\\d{{0,2}}(,\\d{{3}})+')"
        if self._all(f"NOT contains({text}, '.')") and (self._delimiter == ";" or not self._all(thousands)):
            text = f"replace({text}, ',', '.')"
        number = f"CASE WHEN NOT contains({text}, '_') THEN TRY_CAST(replace({text}, '−', '-') AS DOUBLE) END"
        numeric = self._all(f"{text} IS NULL OR {number} IS NOT NULL OR lower({text}) IN ({marks})")
        if numeric and not self._all(f"{number} IS NULL"):
            return self._fetch(f"coalesce({number}, 'nan')")
        return self.categories(column)

    @staticmethod
    def _text(column: int) -> str:
        return f"nullif(trim(c{column}::VARCHAR, ' \t\u00a0'), '')"

    def _all(self, condition: str) -> bool:
        return self._database.execute(f"SELECT 1 FROM cells WHERE NOT ({condition}) LIMIT 1").fetchone() is None

    def _fetch(self, expression: str) -> Array:
        return np.asarray(self._database.execute(f"SELECT {expression} AS v FROM cells").fetchnumpy()["v"])

    def _distinct_texts(self, column: int) -> Categories:
        text = self._text(column)
        if self._all(f"{text} IS NULL"):
            return Categories(self._fetch("-1"), ())
        self._database.execute(
            "CREATE OR REPLACE TYPE spelling AS ENUM "
            f"(SELECT DISTINCT {text} AS t FROM cells WHERE t NOTNULL ORDER BY t)"
        )
        names = self._database.execute("SELECT unnest(enum_range(NULL::spelling))").fetchall()
        codes = self._fetch(f"coalesce(enum_code({text}::spelling)::INTEGER, -1)")
        return Categories(codes, tuple(name for (name,) in names))
