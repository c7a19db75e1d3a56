"""What old audits and old comparisons have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from evenhop.measures.measure import COVERAGE
from evenhop.records.document import Document, to_document
from evenhop.records.measures import RATES
from evenhop.support.documents import damaged
from evenhop.support.errors import InputError


@contextmanager
def refusing_damage(source: str) -> Iterator[None]:
    """A migration takes its format's shape for granted, so a document that it fails on is damaged."""
    try:
        yield
    except KeyError as error:
        raise damaged(source, f"`{error.args[0]}` is missing") from error
    except InputError:
        raise
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise damaged(source, str(error)) from error


def with_defaults(table: Mapping[str, Any], **defaults: Any) -> Document:
    return {**table, **{key: value for key, value in defaults.items() if key not in table}}


def each_with_defaults(figures: Mapping[str, Document | None], **defaults: Any) -> Document:
    """Of figures by their names. One that is undefined stays so."""
    return {name: None if each is None else with_defaults(each, **defaults) for name, each in figures.items()}


def described_rates() -> Document:
    """A classifier's measures went without saying."""
    return {name: to_document(about) for name, about in RATES.items()}


def described_means(measures: Mapping[str, Document]) -> Document:
    return {name: about | {"family": "rate" if name == COVERAGE else "mean"} for name, about in measures.items()}


def migrate_gate(gate: Document) -> Document:
    # The first release did not say which way a gate fails. Its only floors were on ratios.
    fails = "below" if gate["gap"].endswith("_ratio") else "above"
    return with_defaults(gate, fails=fails, on=None, worst_case=None, reason=None, axis=None, group=None, coverage=None)


def notes_without_warnings(document: Document) -> list[str]:
    return [note for note in as_list(document["notes"]) if note not in document["warnings"]]


def as_list(value: object) -> list[Any]:
    """A text or an object can be gone through as a list can, and must not pass for one."""
    return msgspec.convert(value, list)
