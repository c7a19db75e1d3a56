"""Opening a user's file, plain or gzipped."""

import gzip
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evenhop.support.errors import InputError
from evenhop.support.options import TextOptions


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def suffix_of(path: Path) -> str:
    """In lower case, and without a last `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """As text with an `encoding`, and as bytes without."""
    opener: Any = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rt" if encoding else "rb", encoding=encoding) as stream:
            yield stream
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {str(encoding).removesuffix('-sig')} text. Name its encoding with {TextOptions.encoding} "
            "(cp1252 or utf-16 from Excel, say), or save it as UTF-8 CSV or as Parquet."
        ) from error
    except (FileNotFoundError, PermissionError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def starts_with(path: Path, magic: bytes) -> bool:
    with opened(path) as stream:
        return bool(stream.read(len(magic)) == magic)


def plain_copy(path: Path, copy: Path) -> Path:
    with opened(path) as stream, copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return copy
