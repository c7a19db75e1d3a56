"""Typed settings, and reading them from `--set`, a study file or a model file."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import PurePath
from types import GenericAlias
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Meta

from evenhop.records.repair_setting import RepairName
from evenhop.support.conversion import convert, require_finite
from evenhop.support.errors import InputError, listing


def Between(low: float, high: float) -> Meta:
    """The limits of a number, both included, for `Annotated`."""
    return Meta(ge=low, le=high)


Count = Annotated[int, Between(0, 10**9)]
PositiveCount = Annotated[int, Between(1, 10**9)]
Width = Annotated[int, Between(1, 4096)]
Depth = Annotated[int, Between(1, 16)]
Share = Annotated[float, Between(0, 1)]
Rate = Annotated[float, Between(0, 0.99)]
Weight = Annotated[float, Between(0, 10**12)]
Selection = Literal["best", "last", "accuracy", "auc", "average_precision", "log_loss"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings that every method has.

    To add settings or change a default, subclass this as a `@dataclass(frozen=True, kw_only=True)`. A value that a user
    gives is converted to the type of its field, and is refused if it does not fit.

    Attributes:
        epochs: The most epochs to train for.
        learning_rate: Adam's learning rate.
        weight_decay: Adam's weight decay.
        width: The number of columns in a hidden layer.
        select: Which weights to keep: those of the "last" epoch, or of the best on validation nodes. That is the "best"
            by the method's own rule, or the best by "accuracy", "auc", "average_precision" or "log_loss".
        patience: Stop after this many epochs without a better one. 0 never stops early.
        row_normalize: Whether to scale each node's features so that their absolute values sum to 1.
        repair: What to fit after training: "none", a "lift" on validation nodes, or a rule that evens out the
            "parity" or "opportunity" gap between the groups.
        batch_size: The number of training nodes in a sampled batch. 0 trains on the whole graph.
        fanout: The number of neighbours sampled for each node and layer of a batch.
    """

    epochs: PositiveCount = 500
    learning_rate: Weight = 0.01
    weight_decay: Weight = 5e-4
    width: Width = 32
    select: Selection = "best"
    patience: Count = 200
    row_normalize: bool = False
    repair: RepairName = "none"
    batch_size: Count = 0
    fanout: Annotated[int, Between(1, 1000)] = 15


S = TypeVar("S", bound=Settings)


def parse_settings(kind: type[S], given: Mapping[str, object], method: str) -> S:
    """The settings of class `kind`, each converted to its field's type. `method` is for messages."""
    hints = get_type_hints(kind, include_extras=True)
    defaults = {each.name: each.default for each in fields(kind) if each.init}
    values = {}
    for written, value in given.items():
        name = str(written).replace("-", "_")
        if name not in defaults:
            raise InputError(f"{method} has no setting {written!r}. Its settings are {listing(defaults, 60)}.")
        values[name] = _setting(f"The setting {name}", value, hints[name], defaults[name])
    for each in fields(kind):
        has_default = each.default is not MISSING or each.default_factory is not MISSING
        if each.init and each.name not in values and not has_default:
            raise InputError(f"{method} needs the setting {each.name}, which has no default.")
    return kind(**values)


def _setting(what: str, value: object, hint: Any, default: object) -> Any:
    """Nothing checks the annotations of a user's own class, so their usual slips are taken as they were meant.

    Those are `int` with a default of None, `str` for a path, and `tuple[int]` for `tuple[int, ...]`.
    """
    if value is None and default is None:
        return None
    if isinstance(value, PurePath) and hint in (str, str | None):
        return value
    if get_origin(hint) is tuple and len(get_args(hint)) == 1:
        hint = GenericAlias(tuple, (*get_args(hint), ...))
    converted = convert(what, value, hint)
    require_finite(what, converted)
    return tuple(converted) if isinstance(value, tuple) and isinstance(converted, list) else converted
