"""Reading what evenhop stored: a document is decoded to its schema, or refused with its file and key.

A schema is any type that msgspec decodes. Keys that it does not name are ignored. A check across keys goes in the
schema's `__post_init__`, and raises `ValueError`.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evenhop.support.errors import InputError
from evenhop.support.files import WORK_FOLDER, PathLike

T = TypeVar("T")


def read_stored(path: PathLike, kind: str, newest: int, schema: type[T]) -> T:
    """Read a JSON file that names its `kind` and `format`."""
    return decode(read_json(path, kind, newest), schema, f"The {kind} file {path}")


def read_json(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    try:
        # The standard parser lets NaN through, so that the message can name the key that holds it.
        document = json.loads(Path(path).read_text(encoding="utf-8-sig"), object_pairs_hook=_without_repeats)
    except (OSError, ValueError, RecursionError) as error:
        fault = str(error)
        if isinstance(error, FileNotFoundError) and (Path(path).parent / WORK_FOLDER).exists():
            fault += (
                ". A run is replacing this folder's result, or was killed while it did. The earlier files are in "
                f"{WORK_FOLDER / 'old'} there, and the next run that writes to the folder puts them back."
            )
        raise InputError(f"Cannot read the {kind} file {path}: {fault}") from error
    if not isinstance(document, dict) or document.get("kind") != kind:
        raise InputError(f"{path} is not an evenhop {kind} file.")
    require_format(document.get("format"), kind, newest, str(path))
    return document


def require_format(found: object, kind: str, newest: int, source: str) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{source} has {kind} format {found!r}, and this version of evenhop reads up to {newest}. Upgrade evenhop."
        )


def decode(document: object, schema: type[T], source: str) -> T:
    """`source` names the document at the start of a sentence."""
    try:
        return msgspec.convert(_as_json(document, "$"), schema)
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise damaged(source, str(error)) from error


def damaged(source: str, fault: str) -> InputError:
    return InputError(f"{source} is incomplete or damaged: {fault.removesuffix('.')}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is repeated")
        table[key] = value
    return table


def _as_json(value: Any, key: str) -> Any:
    """The same data in JSON's own types. msgspec takes no NumPy values, and would let NaN pass for a float."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_as_json(name, key): _as_json(inner, f"{key}.{name}") for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(inner, f"{key}[{place}]") for place, inner in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"Expected a finite number, got {value} - at `{key}`")
    if not isinstance(value, str | int | float | None):
        raise ValueError(f"Expected what JSON can hold, got `{type(value).__name__}` - at `{key}`")
    return value
