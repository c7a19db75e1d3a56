"""A verb's arguments as the command line would give them, for the commands that a report suggests."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any

from evenhop.measures.settings import AuditSettings
from evenhop.report.wording.steps import Invocation
from evenhop.sources.options import KEYWORDS, Options, flag_of
from evenhop.support.files import PathLike

_ONLY_IN_PYTHON = ("labels",)
_FILES = ("nodes", "edges", "split", "predictions")


def invocation_of(graph: object, reading: Options, keywords: Mapping[str, Any], nodes: int) -> Invocation | None:
    """None where an input is held in memory, which no command can name."""
    defaults = asdict(AuditSettings())
    given = {
        name: value
        for name, value in keywords.items()
        if value is not None and (name in reading.given or name not in KEYWORDS)
    }
    if not isinstance(graph, str | os.PathLike | None):
        return None
    arguments = [] if graph is None else [_from_here(graph)]
    for name, value in sorted(given.items()):
        values = list(value) if isinstance(value, list | tuple) and name not in _FILES else [value]
        is_for_each_node = name in _ONLY_IN_PYTHON or len(values) == nodes
        if is_for_each_node or not all(isinstance(each, str | os.PathLike | Real) for each in values):
            return None
        if name in _FILES:
            values = [_from_here(each) if isinstance(each, str | os.PathLike) else each for each in values]
        if name == "cuts":
            arguments += ["--cuts", *map(str, values)]
        elif values != [defaults.get(name)]:
            arguments += [token for each in values for token in _tokens(flag_of(name), each)]
    return Invocation(arguments)


def audit_command(graph: object, keywords: Mapping[str, Any], nodes: int) -> str | None:
    """The command that does what `audit(graph, **keywords)` does."""
    reading = Options.of({name: value for name, value in keywords.items() if name in KEYWORDS})
    invocation = invocation_of(graph, reading, keywords, nodes)
    return None if invocation is None else invocation.command("audit")


def _from_here(path: PathLike) -> str:
    """A path within the working folder is given from there. The dot keeps it from meaning a dataset or a flag."""
    if Path(path).is_absolute() and Path(path).is_relative_to(Path.cwd()):
        return os.path.join(os.curdir, Path(path).relative_to(Path.cwd()))  # noqa: PTH118, Path would drop the dot
    return os.fspath(path)


def _tokens(flag: str, value: object) -> list[str]:
    if value is True and flag in ("--no-header", "--add-unknown-nodes", "--bipartite"):
        return [flag]
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]
