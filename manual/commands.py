"""The reference of every command and flag, from the declarations that `--help` prints."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from markdown.extensions.toc import slugify

from evenhop.cli.parser import flags_of
from evenhop.support.options.command import Command
from evenhop.support.options.commands import AUDIT, COMMANDS
from evenhop.support.options.option import Option

_SHARED = {
    title: [option for option in options if not option.is_positional]
    for title, options in flags_of(AUDIT).items()
    if title
}


def command_reference() -> str:
    blocks = [block for command in COMMANDS.values() for block in _command(command)]
    for title, options in _SHARED.items():
        blocks += [f"## {title}", *map(_entry, options)]
    return "\n\n".join(blocks)


def summary_and_example(command: str) -> tuple[str, str]:
    return COMMANDS[command].summary, f"evenhop {command} {COMMANDS[command].example}"


def _command(command: Command) -> Iterator[str]:
    summary, example = summary_and_example(command.name)
    yield from (f"## {command.name}", summary, f"```sh\n{example}\n```")
    sections, required = flags_of(command), {option.name for option in command.requires}
    positional = [option for option in command.options.values() if option.is_positional]
    for option in dict.fromkeys([*positional, *sections.pop("")]):
        yield _entry(option) + (" Required." if option.name in required else "")

    links = []
    for title, options in sections.items():
        lacking = ", ".join(f"`{option.flag}`" for option in _SHARED[title] if option not in options)
        links.append(f"- [{title}](#{slugify(title, '-')})" + (f", except {lacking}" if lacking else ""))
    if links:
        yield from ("It also takes the flags under:", "\n".join(links))


def _entry(option: Option[Any]) -> str:
    """One term of a definition list."""
    values = "" if option.is_positional else _values(option.typed_as)
    return f"`{option.flag}{values}`\n:   {option.help} {option.values_in_words}".rstrip()


def _values(typed_as: Any) -> str:
    """What follows the flag, such as " VALUE…" for several."""
    if get_origin(typed_as) is list:
        return _values(get_args(typed_as)[0]) + "…"
    if get_origin(typed_as) is tuple:
        return " VALUE" * len(get_args(typed_as))
    return "" if typed_as is bool else " VALUE"
