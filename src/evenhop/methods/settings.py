"""Typed settings, and reading them from `--set`, a study file or a model file."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from evenhop.support.errors import InputError, listing, require_choice, require_range


@dataclass(frozen=True)
class Between:
    low: float
    high: float


Count = Annotated[int, Between(0, 10**9)]
PositiveCount = Annotated[int, Between(1, 10**9)]
Width = Annotated[int, Between(1, 4096)]
Depth = Annotated[int, Between(1, 16)]
Share = Annotated[float, Between(0, 1)]
Rate = Annotated[float, Between(0, 0.99)]
Weight = Annotated[float, Between(0, 10**12)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every method has. A method's own class adds fields and changes defaults."""

    epochs: PositiveCount = 500
    learning_rate: Weight = 0.01
    weight_decay: Weight = 5e-4
    width: Width = 32
    select: Literal["best", "last"] = "best"
    """Keep the weights of the best epoch on validation nodes, or of the last."""
    patience: Count = 200
    """Stop after this many epochs without a better one; 0 never stops early."""
    row_normalize: bool = False
    """Scale each node's features so that their absolute values sum to 1."""
    repair: Literal["none", "parity", "opportunity"] = "none"
    """After training, fit a rule on validation nodes that evens out this gap over `--group`."""
    batch_size: Count = 0
    """Training nodes per sampled batch; 0 trains on the whole graph."""
    fanout: Annotated[int, Between(1, 1000)] = 15
    """Neighbours sampled per node and layer in a batch."""


S = TypeVar("S", bound=Settings)


def parse_settings(kind: type[S], given: Mapping[str, object], method: str) -> S:
    hints = get_type_hints(kind, include_extras=True)
    names = [field.name for field in fields(kind)]
    values = {}
    for written, value in given.items():
        name = written.replace("-", "_")
        if name not in names:
            raise InputError(f"{method} has no setting {written!r}. Its settings are {listing(names, 60)}.")
        values[name] = _convert(f"The setting {name}", value, hints[name])
    return kind(**values)


def _convert(what: str, value: object, hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        kind, bounds = get_args(hint)
        number = _convert(what, value, kind)
        require_range(what, number, bounds.low, bounds.high)
        return number
    if get_origin(hint) is Literal:
        require_choice(what, value, get_args(hint))
        return value
    if hint is bool:
        require_choice(what, str(value).lower(), ("true", "false"))
        return str(value).lower() == "true"
    if hint in (int, float):
        return _number(what, value, hint)
    return value


def _number(what: str, value: object, kind: type) -> Any:
    try:
        number = float(value) if isinstance(value, str | numbers.Real) and not isinstance(value, bool) else math.nan
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise InputError(f"{what} is {value!r}; it must be a {'whole ' if kind is int else ''}number.")
    return kind(number)
