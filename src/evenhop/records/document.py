"""A result as the plain data of its JSON file. Rates are fractions, and whatever is undefined is None."""

from typing import Any

import msgspec

from evenhop.records.record import Record

Document = dict[str, Any]
FIRST_KEYS = ("kind", "format", "version", "status", "verdict")
"""A document begins with those of these that it has, so that a reader sees the answer first."""


def to_document(record: Record) -> Document:
    # The hook is for NumPy's numbers and arrays.
    document: Document = msgspec.to_builtins(record, enc_hook=lambda value: value.tolist())
    return {key: document[key] for key in FIRST_KEYS if key in document} | document


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
