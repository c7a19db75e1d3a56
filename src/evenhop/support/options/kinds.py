"""The kinds of option: how each is typed on the command line, and how its value is checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack

from evenhop.support.errors import InputError, as_list, as_whole, require_choice, require_range
from evenhop.support.options.option import Option, Traits


def custom(
    help: str, typed_as: Any, check: Callable[[Option[Any], Any], Any], default: Any = None, **traits: Unpack[Traits]
) -> Option[Any]:
    return Option(help, typed_as, default, check, **traits)


def unchecked(help: str, typed_as: Any = str, default: Any = None, **traits: Unpack[Traits]) -> Option[Any]:
    """For a file, a table or another value that only its reader can judge."""
    return Option(help, typed_as, default, lambda _, value: value, **traits)


def whole(help: str, low: int, high: int, default: int | None = None, **traits: Unpack[Traits]) -> Option[Any]:
    return Option(help, int, default, lambda option, value: as_whole(option, value, low, high), **traits)


def number(help: str, low: float, high: float, default: float | None = None, **traits: Unpack[Traits]) -> Option[Any]:
    def check(option: Option[Any], value: Any) -> float:
        require_range(option, value, low, high)
        return value if isinstance(value, int) else float(value)

    return Option(help, float, default, check, **traits)


def choice(help: str, choices: Sequence[str], default: str | None = None, **traits: Unpack[Traits]) -> Option[Any]:
    def check(option: Option[Any], value: Any) -> str:
        require_choice(option, value, choices)
        return str(value)

    return Option(help, Literal[*choices], default, check, **traits)


def switch(help: str, default: bool = False, *, has_flag: bool = True, **traits: Unpack[Traits]) -> Option[bool]:
    def check(option: Option[Any], value: Any) -> bool:
        require_choice(option, value, (True, False))
        return bool(value)

    return Option(help, bool if has_flag else None, default, check, **traits)


def text(help: str, **traits: Unpack[Traits]) -> Option[Any]:
    """A name, or a value such as a class, which Python may give as a number."""

    def check(option: Option[Any], value: Any) -> str:
        if isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", True):
            raise InputError(f"{option} takes one value, not a {type(value).__name__}.")
        return str(value)

    return Option(help, str, None, check, **traits)


def names(help: str, **traits: Unpack[Traits]) -> Option[tuple[str, ...]]:
    """Several of what `text` takes."""
    return Option(help, list[str], (), lambda _, value: as_names(value), **traits)


def texts(help: str, **traits: Unpack[Traits]) -> Option[tuple[str, ...]]:
    """One text or several, where a number would be a mistake."""

    def check(option: Option[Any], value: Any) -> tuple[str, ...]:
        entries = _one_or_several(option, value)
        if not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"{option} takes text, not {value!r}.")
        return tuple(entries)

    return Option(help, list[str], (), check, **traits)


def assignments(help: str, *, of_numbers: bool = False, **traits: Unpack[Traits]) -> Option[Any]:
    """A mapping, or texts of the form NAME=VALUE."""

    def check(option: Option[Any], value: Any) -> Mapping[Any, Any]:
        if isinstance(value, Mapping):
            return value
        assigned = {}
        for entry in _one_or_several(option, value):
            name, equals, given = str(entry).rpartition("=")
            parsed = _as_number(given) if of_numbers else given.strip()
            if not equals or parsed is None:
                raise InputError(f"{option} takes NAME={'NUMBER' if of_numbers else 'VALUE'}, not {entry!r}.")
            assigned[name.strip()] = parsed
        return assigned

    return Option(help, list[str], None, check, **traits)


def as_names(value: Any) -> tuple[str, ...]:
    """One name or several, as a tuple of texts."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(str, plain)) if isinstance(plain, Iterable) and not isinstance(plain, str) else (str(plain),)


def _one_or_several(option: Option[Any], value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else as_list(option, value)


def _as_number(written: str) -> float | None:
    try:
        return float(written)
    except ValueError:
        return None
