"""Recording what a result is made from."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sized
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from evenhop.api.audit_results import audit_file
from evenhop.api.results import Report
from evenhop.datasets import catalog
from evenhop.datasets.fetch import fetch
from evenhop.records.provenance import InputRecord, Provenance
from evenhop.reduce import named_metrics
from evenhop.report.page import is_outside
from evenhop.sources import Options
from evenhop.sources.attributes import could_be_names
from evenhop.sources.digests import content_digest, path_digest
from evenhop.sources.foreign import is_path, is_sparse
from evenhop.sources.readers.folders import is_folder, table_in
from evenhop.sources.seen import Seen
from evenhop.support.errors import InputError
from evenhop.support.files import is_url, strict_json, without_folders
from evenhop.support.options import ModelOptions
from evenhop.support.options.command import Command
from evenhop.support.options.config import ConfigFile
from evenhop.support.options.kinds import as_names
from evenhop.support.version import __version__

INPUTS = (
    "graph", "nodes", "edges", "labels", "sample_weight", "new_labels", "split", "predictions", "against", "reference",
    "truth", "rule", "audits", "config",
)  # fmt: skip
NAMES_OR_VALUES = ("sensitive", "features", "control", "measure")
LEFT_OUT = ("model_name", "against_name", "out", "force", "json", "progress", "export_nodes", "spark_master")


def provenance_of(
    command: Command, options: Mapping[str, Any], reading: Options | None = None, **positional: object
) -> Provenance:
    """Call it as soon as the input has been read, before a file can change.

    `options` and `positional` are the command's arguments, such as `graph=graph`. `reading` is what the input was read
    with, and so knows its rows. Stored audits need none.
    """
    seen = Seen() if reading is None else reading.seen
    given = {name: value for name, value in {**options, **positional}.items() if value is not None}
    read = [name for name in INPUTS if name in given]
    read += [name for name in NAMES_OR_VALUES if name in given and not _are_names(given[name], seen)]
    settings = {
        name: _setting(name, option.checked(given[name]))
        for name, option in command.options.items()
        if name in given and name not in (*read, *LEFT_OUT)
    }
    return Provenance(
        created=_now(),
        version=__version__,
        model_name=ModelOptions.model_name.checked(given.get("model_name")) or None,
        settings=settings,
        inputs=[record for name in read for record in _records(name, given, seen)],
    )


def _now() -> str:
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH is {fixed!r}; it must be a whole number of seconds since 1970.") from error
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _are_names(value: Any, seen: Seen) -> bool:
    return could_be_names(value) and not (isinstance(value, list | tuple) and len(value) == seen.nodes)


def _setting(name: str, value: Any) -> Any:
    if name == "metrics":
        return list(named_metrics(value))
    return as_recorded(as_names(value) if name in NAMES_OR_VALUES else value)


def as_recorded(value: Any) -> Any:
    """A setting as JSON can hold it, and without private folders. A user's own method may take anything."""
    if isinstance(value, Mapping):
        return {str(key): as_recorded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_recorded(each) for each in value]
    if is_path(value):
        return without_folders(value) if is_url(value) or is_outside(os.fspath(value)) else os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return as_recorded(value.tolist())
    return value if value is None or (isinstance(value, int | float) and abs(value) < np.inf) else str(value)


def _records(role: str, given: Mapping[str, Any], seen: Seen) -> Iterator[InputRecord]:
    value = given[role]
    if role == "graph" and isinstance(value, str) and catalog.is_dataset(value):
        for file in catalog.files_of(value, "split_index" in given and "split" not in given):
            # Fetching it has checked the published digest.
            yield InputRecord(role, without_folders(file.path), None, file.sha256 or path_digest(fetch(file)))
    elif role == "graph" and is_folder(value):
        tables = {stem: table_in(Path(value), stem) for stem in ("nodes", "edges") if stem not in given}
        files = tables | {"features": Path(value, "features.npz"), "graph": Path(value, "graph.json")}
        yield from (_record(name, file, seen) for name, file in files.items() if file and file.exists())
    elif role == "audits":
        yield from (_record(role, audit_file(each), seen) for each in value)
    else:
        yield _record(role, value, seen)


def _record(role: str, value: Any, seen: Seen) -> InputRecord:
    facts, kind = seen[value], type(value).__name__
    if isinstance(value, ConfigFile):
        return InputRecord(role, value.name, None, value.sha256)
    if isinstance(value, Report):
        return InputRecord(role, kind, None, hashlib.sha256(strict_json(value._document).encode()).hexdigest())
    if is_path(value):
        sha256 = None if is_url(value) else facts.sha256 or path_digest(Path(value))
        return InputRecord(role, without_folders(value), facts.rows, sha256, facts.checksum)
    if facts.rows is not None:
        return InputRecord(role, kind, facts.rows, facts.sha256, facts.checksum)
    return InputRecord(role, kind, seen.nodes if role == "graph" else _rows(role, value), content_digest(value))


def _rows(role: str, value: Any) -> int | None:
    """Of what is in memory and was not read as a table."""
    is_by_name = isinstance(value, Mapping) and role in ("rule", "split", *NAMES_OR_VALUES)
    if is_by_name or not hasattr(type(value), "__len__"):
        return None
    rows = int(value.shape[0]) if hasattr(type(value), "shape") else len(value)
    first = next(iter(value)) if role == "edges" and rows == 2 and not is_sparse(value) else None
    return len(first) if isinstance(first, Sized) and not isinstance(first, str) else rows  # Two rows of ends.
