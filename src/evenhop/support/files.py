"""Writing results so that nothing is lost, and reading our own versioned JSON."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from evenhop.support.errors import InputError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    return Path(os.environ.get("EVENHOP_CACHE") or platformdirs.user_cache_dir("evenhop"))


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the final name only once it is whole."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    scratch = final.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def strict_json(document: Mapping[str, Any]) -> str:
    # A setting may have been given as a NumPy number or array.
    return json.dumps(document, indent=1, allow_nan=False, default=lambda value: value.tolist()) + "\n"


def write_json(path: PathLike, document: Mapping[str, Any]) -> None:
    write_text(path, strict_json(document))


def read_versioned_json(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    """Read a document that names its `kind` and `format`."""
    try:
        document = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the {kind} file {path}: {error}") from error
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise InputError(f"{path} is not an evenhop {kind} file.")
    if document.get("format") not in range(1, newest + 1):
        raise InputError(
            f"{path} has {kind} format {document.get('format')!r}, and this version of evenhop reads up to "
            f"{newest}. Upgrade evenhop."
        )
    return document


def check_output_folder(path: PathLike, force: bool) -> Path:
    """Refuse, before any work is done, a folder whose contents could be overwritten."""
    folder = Path(path)
    if any(part.is_file() for part in (folder, *folder.parents)):
        raise InputError(f"{folder} cannot be a folder: a file is in the way. Choose another --out.")
    if not force and folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder} already holds files. Choose another --out, or pass --force.")
    return folder


def check_output_csv(path: PathLike, force: bool) -> Path:
    if Path(path).suffix.lower() in (".parquet", ".pq", ".gz", ".npz", ".xlsx", ".json", ".html", ".tsv"):
        raise InputError(f"--out is {path}, and this command writes CSV. End the name with .csv.")
    return check_output_file(path, force)


def check_output_file(path: PathLike, force: bool) -> Path:
    file = Path(path)
    if file.is_dir():
        raise InputError(f"{file} is a folder; --out needs a file name.")
    if file.exists() and not force:
        raise InputError(f"{file} already exists. Choose another --out, or pass --force.")
    return file
