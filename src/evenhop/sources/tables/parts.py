"""The files that make up one table: a single file, a folder of parts, or those that a pattern matches."""

import glob
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from evenhop.sources.tables.connections import text_literal
from evenhop.sources.tables.streams import suffix_of
from evenhop.support.errors import InputError, listing
from evenhop.support.table_formats import refuse_table_formats

if TYPE_CHECKING:
    import duckdb

_MISSING_PARTITION = ("__HIVE_DEFAULT_PARTITION__", "NULL")


@dataclass(frozen=True)
class Part:
    path: Path
    where: str
    """What the user calls it. `path` may be a copy."""
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    """The columns that its `key=value` folders stand for."""

    def partition_values(self, names: Sequence[str]) -> list[str]:
        """SQL for this part's value of each of these partition columns."""
        return [f"{text_literal(self.partitions.get(name))}::VARCHAR" for name in names]


def find_parts(path: Path, what: str) -> list[Part]:
    if path.is_dir():
        if (path / "_temporary").exists():
            raise InputError(f"{path} cannot be read as a folder of parts: its job has not finished.")
        root, files = path, list(path.rglob("*"))
    elif path.exists():
        _require_plain(path, [path])
        return [Part(path, str(path))]
    else:
        root = next(folder for folder in path.parents if folder.is_dir())
        pattern = str(path.relative_to(root))
        matches = [root / name for name in glob.iglob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
        files = [*matches, *(file for match in matches if match.is_dir() for file in match.rglob("*"))]
    parts = [
        Part(file, str(file), _partitions(file.relative_to(root)))
        for file in sorted(set(files), key=_in_counting_order)
        if file.is_file() and file.stat().st_size and not _is_bookkeeping(file.relative_to(root))
    ]
    _require_plain(path, [part.path for part in parts])
    if not parts:
        raise InputError(f"{what} {path} " + ("holds no parts." if path.is_dir() else "is not a file."))
    return parts


def _require_plain(given: Path, files: Sequence[Path]) -> None:
    """Such tables hold no text, so a CSV file that someone put among them is a file like any other."""
    own = {file.resolve().parent for file in files if suffix_of(file) not in (".csv", ".tsv", ".txt")}
    folders = {*own, *(above for folder in own for above in folder.parents), *[given.resolve()] * given.is_dir()}

    def matches(folder: str, pattern: str) -> bool:
        return any(glob.iglob(pattern, root_dir=folder, include_hidden=True))  # noqa: PTH207, it never raises

    refuse_table_formats(str(given), sorted(map(str, folders)), matches)


def _is_bookkeeping(file: Path) -> bool:
    """`_SUCCESS`, `.part-0.crc` and their like."""
    return any(name.startswith((".", "_")) and "=" not in name for name in file.parts)


def _in_counting_order(file: Path) -> list[str | int]:
    """`part.10` comes after `part.9`, which matters where nodes go by row number."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"([0-9]+)", str(file)))]


def _partitions(file: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in file.parent.parts if "=" in name)
    return {unquote(key): None if value in _MISSING_PARTITION else unquote(value) for key, value in pairs}


def partition_names(parts: Sequence[Part], own_names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part.partitions if name not in own_names))


def different_columns(part: Part, names: Sequence[str], first: str, first_names: Sequence[str]) -> InputError:
    return InputError(
        f"{part.where} has {listing(names)}, and {first} has {listing(first_names)}. The parts of a table need the "
        "same columns; choose some with a pattern, such as 'part-*'."
    )


def create_cells_view(database: "duckdb.DuckDBPyConnection", parts: Sequence[tuple[str, Sequence[str]]]) -> None:
    """Create the view `cells` of all parts, from each one's relation and its SQL for each column."""
    selects = [f"SELECT {', '.join(columns)} FROM {relation}" for relation, columns in parts]
    aliases = ", ".join(f"c{column}" for column in range(len(parts[0][1])))
    database.execute(f"SET max_expression_depth = {1000 + 2 * len(parts)}")
    database.execute(f"CREATE VIEW cells ({aliases}) AS {' UNION ALL '.join(selects)}")
