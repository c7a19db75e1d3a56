"""From what a user wrote (text, TOML or a Python value) to the type that a setting declares.

Unlike a stored document, a setting may come in any form that has one meaning: `"64"`, `64.0` and NumPy's 64 are all
the whole number 64.
"""

import contextlib
import json
import math
import numbers
import reprlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import MISSING, fields
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect as kinds

from evenhop.support.errors import InputError, listing
from evenhop.support.options.option import Option

T = TypeVar("T")

_WORDS = {
    kinds.IntType: "a whole number",
    kinds.FloatType: "a number",
    kinds.BoolType: "true or false",
    kinds.StrType: "text",
    kinds.NoneType: "none",
    kinds.ListType: "a list",
    kinds.TupleType: "a list",
    kinds.VarTupleType: "a list",
    kinds.DictType: "a table",
}


def build(kind: type[T], table: Any, what: str) -> T:
    """The dataclass `kind` from a table of its fields. `what` names the table at the start of a sentence."""
    declared = [field for field in fields(kind) if field.init]  # type: ignore[arg-type]
    require_keys(what, table, [field.name for field in declared])
    for field in declared:
        if field.name not in table and field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"{what} needs the key `{field.name}`.")
    hints = get_type_hints(kind, include_extras=True)
    return kind(**{key: convert(f"{what}: `{key}`", value, hints[key]) for key, value in table.items()})


def require_keys(what: str, table: Any, allowed: Collection[str]) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table with the keys {listing(allowed, 40)}, not {reprlib.repr(table)}.")
    if unknown := [key for key in table if key not in allowed]:
        raise InputError(f"{what} has no key {listing(unknown)}. Its keys are {listing(allowed, 40)}.")


def convert(what: str, value: object, hint: Any) -> Any:
    """A value for a type that is not data, such as a function or a graph, is passed on as it is."""
    if get_origin(hint) is Option:
        (hint,) = get_args(hint)
    if get_origin(hint) is Literal:
        return _chosen(what, value, get_args(hint))
    try:
        wanted = kinds.type_info(hint)
    except TypeError:
        return value
    if not _is_data(wanted):
        return value
    fault = ""
    for reading in _readings(value):
        try:
            return msgspec.convert(reading, hint, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            # A fault inside a list or a table has a path. One in the value itself needs no more words.
            if " - at `" in str(error):
                fault = f": {error}"
    if fault:
        raise InputError(f"{what} is {reprlib.repr(value)}{fault}.")
    raise InputError(f"{what} is {reprlib.repr(value)}; it must be {_in_words(wanted)}.")


def require_finite(what: str, value: object) -> None:
    """msgspec lets NaN and infinity pass for a float that has no limits."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for inner in value:
            require_finite(what, inner)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{what} holds {value}; it must be a finite number.")


def _chosen(what: str, value: object, choices: tuple[object, ...]) -> object:
    """msgspec takes only text and whole numbers for choices."""
    for reading in _readings(value):
        if not hasattr(reading, "tolist") and reading in choices:
            return choices[choices.index(reading)]
    raise InputError(f"{what} is {reprlib.repr(value)}; choose from {listing(choices, 40)}.")


def _is_data(kind: kinds.Type) -> bool:
    if isinstance(kind, kinds.UnionType):
        return all(map(_is_data, kind.types))
    if isinstance(kind, kinds.CollectionType):
        return isinstance(kind.item_type, kinds.AnyType) or _is_data(kind.item_type)
    return not isinstance(kind, kinds.AnyType | kinds.CustomType)


def _readings(value: object) -> Iterator[object]:
    """The value itself, and then what else it may stand for."""
    yield value
    yield _plain(value)
    if isinstance(value, str):
        # msgspec reads numbers as JSON spells them, which leaves out `.5` and `1_000`.
        with contextlib.suppress(ValueError):
            yield float(value)
        if value.lower() == "none":
            yield None
        with contextlib.suppress(ValueError):
            yield json.loads(value)
        if "," in value:
            yield [part.strip() for part in value.strip("()[],").split(",")]


def _plain(value: Any) -> Any:
    """In Python's own types. msgspec takes no NumPy values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(inner) for inner in value]
    if isinstance(value, numbers.Real) and not isinstance(value, int):
        return float(value)
    return value


def _in_words(kind: kinds.Type) -> str:
    if isinstance(kind, kinds.UnionType):
        return " or ".join(map(_in_words, kind.types))
    if isinstance(kind, kinds.LiteralType):
        return f"one of {listing(kind.values, 40)}"
    words = _WORDS.get(type(kind), "of the type that it declares")
    if isinstance(kind, kinds.IntType | kinds.FloatType) and kind.ge is not None and kind.le is not None:
        return f"{words} from {kind.ge:,} to {kind.le:,}"
    if isinstance(kind, kinds.CollectionType) and kind.min_length == 1:
        return f"{words} with at least one entry"
    return words
