"""The errors that reach users as one message, and the checks of arguments that raise them."""

import math
from collections.abc import Collection, Hashable, Iterable
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

from evenhop.support.spelling import with_keywords

MAX_SEED = 2**32 - 1


class _NamesOptions(Exception):
    """Its text names options as keywords, and its `message` holds them for any front end. See `spelling.py`."""

    def __init__(self, message: str) -> None:
        super().__init__(with_keywords(message))
        self.message = message


class InputError(_NamesOptions, ValueError):
    """A file, argument or setting cannot be used. The message names the cause and the way out.

    It is a `ValueError`. The command line prints its message, and exits with status 2.

    Examples:
        >>> import evenhop
        >>> try:
        ...     evenhop.theorem(homophily=2)
        ... except evenhop.InputError as error:
        ...     print(error)
        `homophily` is 2; the limit is 0 to 1.
    """


class TrainingError(_NamesOptions, RuntimeError):
    """Training started and could not finish, as when its loss is no longer a number.

    It is a `RuntimeError`. The command line prints its message, and exits with status 3.
    """


class RepeatedIdsError(InputError):
    """A table names some node twice."""


class NeedsMemoryError(InputError):
    """Only the memory engine can do this. The message is what needs it, such as "fitting a rule"."""


class EngineError(OSError):
    """DuckDB or Spark could not finish, for a reason that is not in the input."""


def message_of(error: BaseException) -> str:
    """With its mentions of options, where it has any."""
    return error.message if isinstance(error, _NamesOptions) else str(error)


def disk_is_full(folder: object) -> EngineError:
    return EngineError(f"The disk that holds {folder} is full. Free some space, or set TMPDIR to a larger one.")


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote the first few values, for a message."""
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


# `what` is an option, or words for the value.


def require_choice(what: object, value: object, choices: Collection[object]) -> None:
    # A set goes by hashes, where `==` on an array or on pandas' NA would give no truth value.
    if not isinstance(value, Hashable) or value not in set(choices):
        raise InputError(f"{what} is {value!r}; choose from {listing(choices, 40)}.")


def require_range(what: object, value: float, low: float, high: float) -> None:
    if not is_number(value):
        raise InputError(f"{what} is {value!r}; it must be a number from {low:,} to {high:,}.")
    if not low <= value <= high:
        raise InputError(f"{what} is {value}; the limit is {low:,} to {high:,}.")


def as_whole(what: object, value: float, low: int, high: int) -> int:
    """A whole number within its limits, as an `int`. It may be given as 5.0."""
    if not is_number(value) or _plain(value) % 1:
        raise InputError(f"{what} is {value!r}; it must be a whole number from {low:,} to {high:,}.")
    require_range(what, value, low, high)
    return int(value)


def as_list(what: object, values: Any) -> list[Any]:
    """The entries of a list, a tuple, an array or the like."""
    if isinstance(values, str | bytes) or not isinstance(_plain(values), Iterable):
        raise InputError(f"{what} is {values!r}; it must be a list.")
    return list(values)


def is_number(value: object) -> bool:
    """Whether it is one finite number. True and False are not, nor is text that spells one."""
    number = _plain(value)
    if isinstance(number, int):
        return not isinstance(number, bool)
    return isinstance(number, Real | Decimal) and math.isfinite(number)


def _plain(value: Any) -> Any:
    """A NumPy or PyTorch scalar as Python's own, without importing either."""
    return value.item() if getattr(value, "ndim", None) == 0 else value
