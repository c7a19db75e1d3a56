"""What a command is: a name, and the options that it takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from evenhop.support.errors import InputError, listing
from evenhop.support.options.option import Option, OptionGroup
from evenhop.support.options.output import RunOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class Command:
    """The command line and the function of the same name are both made from it."""

    name: str
    audience: Literal["engineer", "research"] = "engineer"
    summary: str = ""
    example: str = ""
    takes: tuple[type[OptionGroup] | Option[Any], ...] = ()
    """Whole groups, and single options."""
    out: str = ""
    """The help of `--out`, where it has one."""
    default_out: str | None = None
    requires: tuple[Option[Any], ...] = ()
    """On the command line, which has no result to return. A function asks for what it cannot do without."""

    @cached_property
    def sections(self) -> dict[str, list[Option[Any]]]:
        """The options under each heading of the help. Its own come first, under no heading."""
        sections: dict[str, list[Option[Any]]] = {"": []}
        for each in self.takes:
            title, options = ("", [each]) if isinstance(each, Option) else (each.title, each.declared())
            sections.setdefault(title, []).extend(options)
        if self.out:
            sections[""] += [replace(RunOptions.out, help=self.out, default=self.default_out), RunOptions.force]
        if self.summary:
            sections[""] += [RunOptions.json, RunOptions.config]
        return sections

    @cached_property
    def options(self) -> dict[str, Option[Any]]:
        return {option.name: option for options in self.sections.values() for option in options}

    def option(self, key: str) -> Option[Any] | None:
        return self.options.get(key) or next((each for each in self.options.values() if key in each.keys), None)

    def by_name(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The same values under the options' own names, such as `costs` for `cost`."""
        named: dict[str, Any] = {}
        for key, value in keywords.items():
            if (option := self.option(key)) is None:
                raise InputError(f"There is no option {key!r}. The options are {listing(self.options, 80)}.")
            if option.name in named:
                raise InputError(f"{listing(sorted(option.keys))} are the same option. Give one of them.")
            named[option.name] = value
        return named


def require_given(options: Iterable[Option[Any]], given: Mapping[str, Any]) -> None:
    for option in options:
        if given.get(option.name) is None:
            raise InputError(f"{option} is required.")
