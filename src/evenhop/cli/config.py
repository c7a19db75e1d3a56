"""`--config FILE.toml`, as the arguments that it stands for."""

from collections.abc import Sequence
from typing import Any

from cyclopts import App

from evenhop.cli.several import with_flags_repeated
from evenhop.support.config import COMMANDS, GATES, REPLACES, read_config
from evenhop.support.errors import InputError

_SEVERAL_AT_ONCE = ("audits", "beta")


def with_config(app: App, arguments: Sequence[str]) -> list[str]:
    """A flag on the command line wins over the same flag in the file, but gates add up."""
    arguments, paths = _without_config(arguments)
    if not paths:
        return with_flags_repeated(arguments)
    if len(paths) > 1 or not arguments or arguments[0] not in COMMANDS:
        raise InputError("--config takes one file, after a command: evenhop audit --config audit.toml")
    command, parameters = arguments[0], app[arguments[0]].assemble_argument_collection()
    flags = {_keyword(each.name): each for each in parameters if each.name.startswith("--") and not each.children}
    starts_with_graph = bool(parameters) and parameters[0].field_info.name == "graph"
    values = read_config(paths[0], command, [*flags, "graph"] if starts_with_graph else flags)
    arguments = with_flags_repeated(arguments, has_graph=bool({"graph", "nodes"} & set(values)))

    typed = {_keyword(argument.partition("=")[0]) for argument in arguments if argument.startswith("--")}
    typed |= {REPLACES[name] for name in typed & set(REPLACES)}
    added = []
    for name, value in values.items():
        if name in flags and (name in GATES or name not in typed):
            added += _arguments(flags[name].name, value, paths[0], is_switch=flags[name].hint is bool)
    whole = [*arguments, *added]
    if "graph" in values and not typed & {"nodes", "help"}:
        _, bound, _ = app.parse_args(whole, exit_on_error=False, print_error=False)
        if bound.arguments.get("graph") is None:
            whole.insert(1, str(values["graph"]))
    return whole


def _without_config(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    kept, paths, remaining = [], [], iter(arguments)
    for argument in remaining:
        flag, has_value, value = argument.partition("=")
        if flag == "--config":
            paths.append(value if has_value else next(remaining, ""))
        else:
            kept.append(argument)
    return kept, paths


def _keyword(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def _arguments(flag: str, value: Any, path: str, *, is_switch: bool) -> list[str]:
    if is_switch:
        if not isinstance(value, bool):
            raise InputError(f"In --config {path}, {_keyword(flag)} must be true or false, not {value!r}.")
        return [flag] if value else []
    entries = value if isinstance(value, list) else [value]
    if _keyword(flag) in _SEVERAL_AT_ONCE and entries and all(isinstance(entry, list) for entry in entries):
        return [str(argument) for entry in entries for argument in (flag, *entry)]
    if any(isinstance(entry, dict | list) for entry in entries):
        raise InputError(f"In --config {path}, {_keyword(flag)} must be a value or a list of values.")
    if _keyword(flag) in _SEVERAL_AT_ONCE:
        return [flag, *map(str, entries)]
    return [f"{flag}={entry}" for entry in entries]
