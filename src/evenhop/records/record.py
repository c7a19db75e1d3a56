"""What the records share."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Any, TypeVar

from msgspec import UNSET, Meta, Struct, structs

from evenhop.support.errors import listing

ROUNDING = 1e-9
"""How far floating-point arithmetic may carry a figure past its bounds."""

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
NotNegative = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(ge=-ROUNDING, le=1 + ROUNDING)]
Difference = Annotated[float, Meta(ge=-1 - ROUNDING, le=1 + ROUNDING)]


class Record(Struct, frozen=True):
    """A key without a default is required, even where it may be null. Keys that a record does not name are ignored."""


R = TypeVar("R", bound=Record)


def extended(record: Record, kind: type[R], **more: Any) -> R:
    """A new record of `kind`, with the fields of `record` and some more."""
    return kind(**structs.asdict(record) | more)


def require(holds: bool, fault: str) -> None:
    """For `__post_init__`. The decoder adds where in the document the record is."""
    if not holds:
        raise ValueError(fault)


def require_set(where: str, record: Record, *keys: str) -> None:
    for key in keys:
        require(getattr(record, key) is not UNSET, f"`{where}{key}` is missing")


def require_distinct(key: str, values: Iterable[Hashable]) -> None:
    repeated = [value for value, times in Counter(values).items() if times > 1]
    require(not repeated, f"`{key}` repeats {listing(repeated)}")


def require_rising(keys: str, low: float, value: float, high: float) -> None:
    require(low - ROUNDING <= value <= high + ROUNDING, f"{keys} are {low}, {value} and {high}, which is no interval")
