"""A TOML file of options. Its top level holds those of any command, and a table such as `[audit]` those of one."""

import hashlib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from evenhop.support.errors import InputError, listing
from evenhop.support.files import PathLike, without_folders
from evenhop.support.options.command import Command
from evenhop.support.options.commands import AUDIT, COMMANDS, INSPECT
from evenhop.support.options.option import Option
from evenhop.support.options.output import RunOptions


class ConfigFile(NamedTuple):
    """Once the file's options are merged, this stands in its place. It may have been a pipe."""

    name: str
    sha256: str


def with_config(command: Command, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, and those in their `config` file. A given one wins, but gates add up."""
    if (path := given.get("config")) is None or isinstance(path, ConfigFile):
        return dict(given)
    try:
        content = Path(path).read_bytes()
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read the {RunOptions.config} file {path}: {error}") from error
    typed = {name: value for name, value in given.items() if value is not None}
    typed["config"] = ConfigFile(without_folders(path), hashlib.sha256(content).hexdigest())
    replaced = {command.options[name].replaces for name in typed} | ({"graph"} if "nodes" in typed else set())
    values = {name: value for name, value in _of_command(document, command, path).items() if name not in replaced}
    return values | typed | _added_up(command, typed, values)


def _of_command(document: Mapping[str, Any], command: Command, path: PathLike) -> dict[str, Any]:
    where = f"The {RunOptions.config} file {path}"
    tables = {key: value for key, value in document.items() if key in COMMANDS and isinstance(value, dict)}
    for name, table in tables.items():
        _refuse_misplaced_gates(COMMANDS[name], table, where)
    top = {key: value for key, value in document.items() if key not in tables}
    if command is INSPECT:  # It reads no model, so it can share a file with the commands that do.
        top = {key: value for key, value in top.items() if not ((of := AUDIT.option(_key(key))) and of.is_of_model)}
    of_any, own = _values(command, top, where), _values(command, tables.get(command.name, {}), where)
    return of_any | own | _added_up(command, of_any, own)


def _added_up(command: Command, first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    gates = [command.options[name] for name in first if name in second and command.options[name].adds_up]
    return {gate.name: gate.checked(first[gate.name]) + gate.checked(second[gate.name]) for gate in gates}


def _refuse_misplaced_gates(command: Command, table: Mapping[str, Any], where: str) -> None:
    """Whichever command is run, since the one that the table is for may never be."""
    for key in table:
        if _key(key).startswith("fail") and command.option(_key(key)) is None:
            homes = [other.name for other in COMMANDS.values() if other.option(_key(key))]
            way_out = f"Move it to [{homes[0]}]." if homes else "Check the spelling."
            raise InputError(f"{where} has {key!r} under [{command.name}], where it never runs. {way_out}")


def _values(command: Command, table: Mapping[str, Any], where: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in table.items():
        option = command.option(_key(key))
        if option is None or option is RunOptions.config:
            raise InputError(
                f"{where} has {listing([_key(key)])}, which `{command.name}` does not take. Check the spelling, or put "
                "a flag that is for another command under that command's table, such as [audit]."
            )
        if option.name in values:
            raise InputError(f"{where} gives {option.name!r} twice.")
        values[option.name] = _as_if_typed(option, value, f"{where} has {key} = {value!r}")
    return values


def _key(written: str) -> str:
    """`--min-count`, `min-count` and `min_count` are all one key."""
    return written.lstrip("-").replace("-", "_")


def _as_if_typed(option: Option[Any], value: Any, where: str) -> Any:
    from cyclopts import CycloptsError, convert

    if option.typed_as is bool and not isinstance(value, bool):
        raise InputError(f"{where}; it must be true or false.")
    if option.typed_as in (bool, None) or value == []:
        return value
    if isinstance(value, dict) and get_origin(option.typed_as) is not list:
        raise InputError(f"{where}; it must be a value or a list of values.")
    words = _words(value)
    if len(words) != 1 and get_origin(option.typed_as) not in (list, tuple):
        raise InputError(f"{where}; it takes one value.")
    try:
        return convert(option.typed_as, words)
    except (CycloptsError, ValueError) as error:
        raise InputError(f"{where}, which {option} does not take.") from error


def _words(value: Any, prefix: str = "") -> list[str]:
    """A table stands for NAME=VALUE. To TOML, `degree.accuracy = 0.1` is a table within a table."""
    if isinstance(value, dict):
        words: list[str] = []
        for key, inner in value.items():
            words += _words(inner, f"{prefix}{key}.") if isinstance(inner, dict) else [f"{prefix}{key}={inner}"]
        return words
    return [word for each in value for word in _words(each)] if isinstance(value, list) else [str(value)]
