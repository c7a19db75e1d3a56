"""A result as the plain data of its JSON file. Rates are fractions, and whatever is undefined is None."""

from typing import Any

import msgspec

from evenhop.records.record import Record
from evenhop.support.spelling import with_flags

Document = dict[str, Any]
FIRST_KEYS = ("kind", "format", "version", "status", "verdict")
"""A document begins with those of these that it has, so that a reader sees the answer first."""


def to_document(record: Record) -> Document:
    # The hook is for NumPy's numbers and arrays.
    document: Document = _naming_flags(msgspec.to_builtins(record, enc_hook=lambda value: value.tolist()))
    return {key: document[key] for key in FIRST_KEYS if key in document} | document


def _naming_flags(part: Any) -> Any:
    """What is stored must not depend on who asked, so its sentences name options as the command line does."""
    if isinstance(part, dict):
        return {key: _naming_flags(inner) for key, inner in part.items()}
    if isinstance(part, list | tuple):
        return [_naming_flags(inner) for inner in part]
    return with_flags(part) if isinstance(part, str) else part


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
