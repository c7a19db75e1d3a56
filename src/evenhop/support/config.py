"""A TOML file of flags. Its top level holds those of any command, and a table such as `[audit]` those of one."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evenhop.support.errors import InputError, listing
from evenhop.support.files import PathLike

COMMANDS = (
    "demo", "inspect", "audit", "compare", "repair", "train", "predict",
    "split", "rewire", "theorem", "stress", "study", "datasets", "export",
)  # fmt: skip
REPLACES = {"threshold": "top_k", "top_k": "threshold"}
"""Giving the one also overrides the other in the file."""
_OF_A_MODEL = (
    "predictions", "prediction_id_column", "prediction_column", "score_column", "classes", "positive", "threshold",
    "top_k", "measure", "truth", "k", "population",
)  # fmt: skip
GATES = {"fail_above": "audit", "fail_below": "audit", "fail_if_worse": "compare"}
"""The command that runs each. Gates add up, wherever they are given, where any other flag replaces the one before."""
_ASSIGNING = (*GATES, "cost", "set")


def read_config(path: PathLike, command: str, known: Collection[str]) -> dict[str, Any]:
    """The command's flags, named as keywords are: `--min-count`, `min-count` and `min_count` are all `min_count`."""
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read the --config file {path}: {error}") from error
    tables = {
        key: _flags(value, path) for key, value in document.items() if key in COMMANDS and isinstance(value, dict)
    }
    for name, table in tables.items():
        _refuse_misplaced_gates(name, table, path)
    flags = _flags({key: value for key, value in document.items() if key not in tables}, path)
    if command == "inspect":  # It reads no model, so it can share a file with the commands that do.
        flags = {name: value for name, value in flags.items() if name in known or name not in _OF_A_MODEL}
    for name, value in tables.get(command, {}).items():
        flags[name] = [*flags.get(name, ()), *value] if name in GATES else value
    if unknown := [key for key in flags if key not in known]:
        raise InputError(
            f"The --config file {path} has {listing(unknown)}, which `{command}` does not take. Check the spelling, "
            "or put a flag that is for another command under that command's table, such as [audit]."
        )
    return flags


def _refuse_misplaced_gates(command: str, flags: Collection[str], path: PathLike) -> None:
    """Whichever command is run, since the one that the table is for may never be."""
    for name in flags:
        if name.startswith("fail") and GATES.get(name) != command:
            key = name.replace("_", "-")
            way_out = f"Move it to [{GATES[name]}]." if name in GATES else "Check the spelling."
            raise InputError(f"The --config file {path} has {key!r} under [{command}], where it never runs. {way_out}")


def _flags(table: dict[str, Any], path: PathLike) -> dict[str, Any]:
    flags: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lstrip("-").replace("-", "_")
        if name in flags:
            raise InputError(f"The --config file {path} gives {name!r} twice.")
        flags[name] = _assignments(value) if name in _ASSIGNING and isinstance(value, dict) else value
        if name in GATES and not isinstance(flags[name], list):
            flags[name] = [value]
    return flags


def _assignments(table: dict[str, Any], prefix: str = "") -> list[str]:
    """`degree.accuracy = 0.1` is a table within a table, to TOML."""
    texts = []
    for key, value in table.items():
        texts += _assignments(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}={value}"]
    return texts
