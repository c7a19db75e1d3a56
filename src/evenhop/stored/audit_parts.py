"""What old audits and old comparisons have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from evenhop.measures.measure import COVERAGE
from evenhop.records.document import Document, to_document
from evenhop.records.measures import RATES
from evenhop.records.provenance import InputRecord, Provenance
from evenhop.support.documents import damaged
from evenhop.support.errors import InputError

_ROLES = {
    "node file": "nodes",
    "edge file": "edges",
    "split file": "split",
    "old audit": "audits",
    "new audit": "audits",
}
_OF_TRAINING = {
    "method": "method",
    "backbone": "backbone",
    "training seed": "seed",
    "selected epoch": "selected_epoch",
    "method settings": "settings",
}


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


def with_provenance(old: Document) -> Document:
    """In place of `inputs`, which held the files' names, or after training the method."""
    new = dict(old)
    named = new.pop("inputs", {})
    settings = {_OF_TRAINING[key]: value for key, value in named.items() if key in _OF_TRAINING}
    files = [
        InputRecord(_ROLES.get(key, key.replace(" ", "_")), str(name), None, None)
        for key, name in named.items()
        if key not in _OF_TRAINING
    ]
    provenance = Provenance(None, old["version"], settings.get("method"), settings, files)
    return new | {"provenance": to_document(provenance)}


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
