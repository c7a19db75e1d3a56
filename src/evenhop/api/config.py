"""`config=`, which gives a verb the flags of a TOML file."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from evenhop.api.keywords import AuditKeywords
from evenhop.api.options import texts
from evenhop.graph.columns import as_number
from evenhop.sources.options import flag_of
from evenhop.support.config import GATES, REPLACES, read_config
from evenhop.support.spelling import KEYWORD_OF_FLAG

P = ParamSpec("P")
T = TypeVar("T")
_OF_THE_SHELL = ("out", "json", "force")


def configurable(verb: Callable[P, T]) -> Callable[P, T]:
    """Let the verb take `config=`. An argument of the call wins over the same one in the file, but gates add up."""
    signature = inspect.signature(verb)
    keywords = {*signature.parameters, *AuditKeywords.__annotations__} - {"options", "config"}
    flags = [*keywords, *_OF_THE_SHELL, *(flag for flag, keyword in KEYWORD_OF_FLAG.items() if keyword in keywords)]

    @wraps(verb)
    def configured(*arguments: Any, **given: Any) -> T:
        if (path := given.pop("config", None)) is None:
            return verb(*arguments, **given)
        named = dict(zip(signature.parameters, arguments, strict=False)) | given
        named = {name: value for name, value in named.items() if value is not None}
        overridden = {*_OF_THE_SHELL, *(REPLACES[name] for name in named if name in REPLACES)}
        values = {
            KEYWORD_OF_FLAG.get(flag, flag): _costs(value) if flag == "cost" else value
            for flag, value in read_config(path, verb.__name__, flags).items()
            if flag not in overridden
        }
        for name in GATES.keys() & values.keys() & named.keys():
            named[name] = [*texts(flag_of(name), named[name]), *values[name]]
        call: Callable[..., T] = verb
        return call(**values | named)

    return configured


def _costs(assignments: list[str]) -> dict[str, Any]:
    parts = (text.rpartition("=") for text in assignments)
    return {name.strip(): as_number(value) for name, _, value in parts}
