"""The errors that reach users as one message."""

from collections.abc import Collection, Iterable
from itertools import islice


class InputError(ValueError):
    """A file, argument or setting cannot be used. The message names the cause and the way out."""


class TrainingError(RuntimeError):
    """A run started and could not finish."""


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote the first few values, for a message."""
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def require_choice(what: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{what} is {value!r}; choose from {listing(choices, 40)}.")


def require_range(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{what} is {value}; the limit is {low:,} to {high:,}.")


def require_seed(seed: int) -> None:
    require_range("--seed", seed, 0, 2**32 - 1)
