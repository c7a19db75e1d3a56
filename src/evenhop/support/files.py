"""Writing results so that nothing is lost, and reading our own versioned JSON."""

import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, TypeGuard

import platformdirs

from evenhop.support.errors import InputError
from evenhop.support.options import OUTPUT_PATH, RunOptions

PathLike = str | os.PathLike[str]
WORK_FOLDER = Path(".evenhop-moving")
"""Inside an output folder, while its result is replaced."""


def cache_folder() -> Path:
    return Path(os.environ.get("EVENHOP_CACHE") or platformdirs.user_cache_dir("evenhop"))


@contextmanager
def naming_failures(output: PathLike) -> Iterator[None]:
    """A full disk is reported with the output that the user named, not with a scratch file. The errno is kept."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(output)) from error


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the final name only once it is whole."""
    final = Path(path)
    final.parent.mkdir(parents=True, exist_ok=True)
    scratch = final.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with naming_failures(final):
            yield scratch
            scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Clear what `atomic` left when its process was killed. Nobody else may be writing in `folder`."""
    for scratch in folder.glob(".*.partial"):
        scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def strict_json(document: Mapping[str, Any]) -> str:
    # A setting may have been given as a NumPy number or array.
    return json.dumps(document, indent=1, allow_nan=False, default=lambda value: value.tolist()) + "\n"


def write_json(path: PathLike, document: Mapping[str, Any]) -> None:
    write_text(path, strict_json(document))


def check_output_folder(path: PathLike, force: bool) -> Path:
    """Refuse, before any work is done, a folder whose contents could be overwritten."""
    folder = Path(path)
    if any(part.is_file() for part in (folder, *folder.parents)):
        raise InputError(f"{folder} cannot be a folder: a file is in the way. Choose another {OUTPUT_PATH}.")
    if not force and folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(
            f"{folder} already holds files. Choose another {OUTPUT_PATH}, or pass {RunOptions.force(True)}."
        )
    return folder


def check_output_csv(path: PathLike, force: bool) -> Path:
    if Path(path).suffix.lower() in (".parquet", ".pq", ".gz", ".npz", ".xlsx", ".json", ".html", ".tsv"):
        raise InputError(f"{RunOptions.out} is {path}, and this command writes CSV. End the name with .csv.")
    return check_output_file(path, force)


def check_output_file(path: PathLike, force: bool, option: object = OUTPUT_PATH) -> Path:
    file = Path(path)
    if file.is_dir():
        raise InputError(f"{file} is a folder; {option} needs a file name.")
    if file.exists() and not force:
        raise InputError(f"{file} already exists. Choose another {option}, or pass {RunOptions.force(True)}.")
    return file


def is_url(given: object) -> TypeGuard[str]:
    """Such as hdfs://host/table. One letter is a drive."""
    return isinstance(given, str) and bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", given))


def without_folders(path: PathLike) -> str:
    """A file's name, for a page. A page gets forwarded, and folders name people, hosts and projects."""
    if is_url(path):  # Its host, its credentials and its query are as private.
        path = re.split("[?#]", path)[0].partition("://")[2].rpartition("@")[2].partition("/")[2]
    return PureWindowsPath(os.fspath(path)).name  # It divides at both kinds of slash.
