"""A result as the plain data of its JSON file. Rates are fractions, and whatever is undefined is None."""

from typing import Any

import msgspec

from evenhop.results.record import Record

Document = dict[str, Any]
_FIRST_KEYS = ("kind", "format", "version", "status", "verdict")


def to_document(record: Record) -> Document:
    document: Document = msgspec.to_builtins(record, enc_hook=lambda value: value.tolist())
    return {key: document[key] for key in _FIRST_KEYS if key in document} | document


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
