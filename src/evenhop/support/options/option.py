"""What an option is."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import (
    Any,
    ClassVar,
    Generic,
    Literal,
    Self,
    TypedDict,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
    overload,
)

from evenhop.support.spelling import mention

T = TypeVar("T")


class Traits(TypedDict, total=False):
    """The fields of an `Option` that any kind of option may set."""

    flag: str
    in_python: str
    is_positional: bool
    is_of_model: bool
    adds_up: bool
    replaces: str


@dataclass(eq=False)
class Option(Generic[T]):
    """A field of an `OptionGroup`. On the class it is this declaration, and on an instance it is the checked value."""

    help: str
    typed_as: Any
    """What the command line reads it as. None if only Python takes it."""
    default: T
    check: Callable[[Option[Any], Any], T]
    """It gives a value in its one form, or refuses it."""
    name: str = ""
    flag: str = ""
    """By default, the name with dashes."""
    in_python: str = ""
    """What help only Python needs, such as the further forms that it takes."""
    is_positional: bool = False
    is_of_model: bool = False
    """Whether it means nothing without predictions."""
    adds_up: bool = False
    """Whether values in a config file and typed ones both count, as gates do."""
    replaces: str = ""
    """The option in a config file that gives way when this one is typed."""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name
        self.flag = self.flag or (name.upper() if self.is_positional else f"--{name.replace('_', '-')}")

    @overload
    def __get__(self, group: None, _: type) -> Self: ...
    @overload
    def __get__(self, group: object, _: type) -> T: ...
    def __get__(self, group: object, _: type) -> Any:
        return self if group is None else group.__dict__[self.name]

    def __set__(self, group: object, value: T) -> None:
        # To a dataclass, the declaration is the field's default.
        group.__dict__[self.name] = self.default if isinstance(value, Option) else self.checked(value)

    def checked(self, value: object) -> T:
        return self.default if value is None and self.default is None else self.check(self, value)

    @property
    def keys(self) -> set[str]:
        """What Python and a config file may call it: its name, or its flag with underscores."""
        return {self.name, self.flag.removeprefix("--").replace("-", "_").lower()}

    @property
    def has_default_to_show(self) -> bool:
        """Nothing, no values and off go without saying, but 0 does not."""
        return self.default not in (None, ()) and self.default is not False

    @property
    def values_in_words(self) -> str:
        """Its choices and its default, for the reference."""
        sentences = []
        if get_origin(self.typed_as) is Literal:
            sentences.append(f"One of {', '.join(f'`{choice}`' for choice in get_args(self.typed_as))}.")
        if self.has_default_to_show:
            sentences.append(f"By default `{self.default}`.")
        return " ".join(sentences)

    def words(self, value: object) -> list[str]:
        """The arguments that give it this value on the command line."""
        if self.typed_as is bool:
            return [self.flag] if value else []
        if isinstance(value, Mapping):
            value = [f"{name}={each}" for name, each in value.items()]
        texts = [str(each) for each in (value if isinstance(value, list | tuple) else [value])]
        if any(text.startswith("-") for text in texts):
            return [f"{self.flag}={text}" for text in texts]
        return [self.flag, *texts]

    def __call__(self, value: object) -> str:
        """For a message: `--id-column none`, or `id_column='none'`."""
        return mention(shlex.join(self.words(value)), f"`{self.name}={value!r}`")

    def __str__(self) -> str:
        """For a message: `--id-column`, or `id_column`."""
        keyword = f"`{self.name}`"
        return keyword if self.typed_as is None else mention(self.flag, keyword)


@dataclass_transform(frozen_default=True)
class OptionGroup:
    """Options that one step of the work takes together. A subclass is a frozen dataclass."""

    title: ClassVar[str] = ""
    """For a group that many commands share, its heading in their help."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @classmethod
    def declared(cls) -> list[Option[Any]]:
        return [each.default for each in fields(cls) if isinstance(each.default, Option)]  # type: ignore[arg-type]

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From those of a function's keywords that are this group's."""
        return cls(**{option.name: keywords[option.name] for option in cls.declared() if option.name in keywords})
