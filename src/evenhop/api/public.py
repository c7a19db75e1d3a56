"""A command's function: its keywords and their help come from the command's options."""

import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

from evenhop.records.document import to_document
from evenhop.records.written import WrittenRecord
from evenhop.support.files import strict_json
from evenhop.support.options import RunOptions
from evenhop.support.options.command import Command
from evenhop.support.options.commands import LOAD
from evenhop.support.options.config import with_config
from evenhop.support.options.option import Option
from evenhop.support.outputs.folders import OutputFolder, claim_folder
from evenhop.support.progress import say

P = ParamSpec("P")
T = TypeVar("T")


def function_of(command: Command) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The function names the options that it takes by position or needs, and gets the others as `**options`."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        written = inspect.signature(function)
        named = [each for each in written.parameters.values() if each.kind is not each.VAR_KEYWORD]
        # A file that is shared with the command line must not make a call print, or write where it need not.
        of_the_shell = {"json"} if "out" in written.parameters else {"json", "out", "force"}

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> T:
            bound = written.bind_partial(*arguments, **keywords).arguments
            given = command.by_name(
                {each.name: bound[each.name] for each in named if each.name in bound} | bound.get("options", {})
            )
            options = {
                name: value
                for name, value in with_config(command, given).items()
                if name in given or name not in of_the_shell
            }
            run: Callable[..., T] = function
            result = run(**options)
            if options.get("json") and hasattr(result, "_document"):
                sys.stdout.write(strict_json(result._document))
            return result

        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for name, option in command.options.items()
            if name not in written.parameters
        ]
        call.__signature__ = written.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
        call.__doc__ = _with_arguments(
            inspect.getdoc(function) or "", command, [each.name for each in named], function.__name__
        )
        return call

    return decorate


def _with_arguments(docstring: str, command: Command, named: list[str], function: str) -> str:
    """Options that many functions share are described once: those of reading by `load`, and the others by `audit`."""
    described, elsewhere = list(named), []
    for title, options in command.sections.items():
        home = "load" if title in LOAD.sections else "audit"
        if not title or function == home:
            described += [option.name for option in options if option.name not in named]
        elif home not in elsewhere:
            elsewhere.append(home)
    entries = [f"{name}: {_help(command.options[name])}" for name in described]
    if elsewhere:
        topics = {"load": "how to read the input, as in `load`", "audit": "how to judge it, as in `audit`"}
        entries.append(f"**options: Also {', and '.join(topics[home] for home in elsewhere)}.")
    lines = [
        textwrap.fill(entry, 116, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False)
        for entry in entries
    ]
    introduction, *sections = re.split("(?m)^(?=Returns:|Raises:)", docstring, maxsplit=1)
    return "\n".join([f"{introduction}Args:", *lines, "", *sections])


def _help(option: Option[Any]) -> str:
    return " ".join(filter(None, (option.help, option.in_python, option.values_in_words)))


class _Result(Protocol):
    def _publish(self, output: OutputFolder) -> None: ...


R = TypeVar("R", bound=_Result)


@contextmanager
def claim_out(options: Mapping[str, Any]) -> Iterator[Callable[[R], R]]:
    """Claim any `out` before the work begins, and yield a function that writes the result there and gives it back."""
    run = RunOptions.of(options)
    if run.out is None:
        yield lambda result: result
        return
    with claim_folder(run.out, run.force) as output:

        def published(result: R) -> R:
            result._publish(output)
            return result

        yield published


def announce(what: str, out: Path, nodes: int, as_json: bool) -> None:
    """For a command whose result is the file itself."""
    if as_json:
        sys.stdout.write(strict_json(to_document(WrittenRecord(path=str(out), nodes=nodes))))
    say(f"{what} of {nodes:,} nodes: {out}")
