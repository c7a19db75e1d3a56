"""A function's arguments as the command line would give them, for the commands that a report suggests."""

import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from evenhop.measures.settings import AuditSettings
from evenhop.reduce import HeldGraph
from evenhop.report.wording.steps import Invocation
from evenhop.sources.attributes import could_be_names
from evenhop.sources.tables.table import name_key
from evenhop.support.files import PathLike
from evenhop.support.options import DecisionOptions, ModelOptions, NodeOptions
from evenhop.support.options.kinds import as_names
from evenhop.support.options.reading import READING

_FILES = ("nodes", "edges", "split", "new_labels", "predictions")
_SHARED_WITH_A_REPAIR = {
    option.name: option
    for group in (*READING, ModelOptions, DecisionOptions, AuditSettings)
    for option in group.declared()
    if not option.is_positional
}


def invocation_of(graph: object, options: Mapping[str, Any], nodes: int) -> Invocation | None:
    """None where an input is held in memory, which no command can name."""
    if not isinstance(graph, str | os.PathLike | None):
        return None
    if (control := options.get("control")) is not None and not could_be_names(control):
        return None
    arguments = [] if graph is None else [_from_here(graph)]
    for name, option in sorted(_SHARED_WITH_A_REPAIR.items()):
        if (given := options.get(name)) is None:
            continue
        value = option.checked(given)
        values = list(value) if isinstance(value, list | tuple) and name not in _FILES else [value]
        is_for_each_node = option.typed_as is None or len(values) == nodes
        if is_for_each_node or not all(isinstance(each, str | os.PathLike | Real) for each in values):
            return None
        if values and values != [option.default]:
            arguments += option.words(_from_here(value) if name in _FILES else value)
    return Invocation(arguments)


def columns_to_drop(options: Mapping[str, Any], loaded: HeldGraph[Any]) -> list[str]:
    """With the measured ones: a trial reads none of them, and a repair cannot be told which they are."""
    measured, dropped = options.get("measure"), options.get("drop")
    names = map(name_key, as_names(measured) if could_be_names(measured) else ())
    features = {name_key(name): name for name in (loaded.in_memory.feature_columns if loaded.in_memory else ())}
    own = () if dropped is None else NodeOptions.drop.checked(dropped)
    return [*own, *(features[name] for name in names if name in features)]


def _from_here(path: PathLike) -> str:
    """A path within the working folder is given from there. The dot keeps it from meaning a dataset or a flag."""
    if Path(path).is_absolute() and Path(path).is_relative_to(Path.cwd()):
        return os.path.join(os.curdir, Path(path).relative_to(Path.cwd()))  # noqa: PTH118, Path would drop the dot
    return os.fspath(path)
