"""The keyword options that the verbs share."""

import importlib.util
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Literal, get_args

from evenhop.audits.gates import Gate, GateOn
from evenhop.measures.settings import AuditSettings
from evenhop.sources.options import KEYWORDS, Options, require_known
from evenhop.support.errors import InputError, as_list, require_choice
from evenhop.support.files import without_folders

_AUDITING = [field.name for field in fields(AuditSettings)]
_TRAINING_PACKAGES = ("torch", "safetensors", "sklearn", "loky")


def reading_and_auditing(keywords: Mapping[str, Any]) -> tuple[Options, AuditSettings]:
    require_known(keywords, (*KEYWORDS, *_AUDITING))
    reading = {name: value for name, value in keywords.items() if name not in _AUDITING}
    return Options.of(reading), AuditSettings(**{name: keywords[name] for name in _AUDITING if name in keywords})


def named_inputs(reading: Options, **more: object) -> dict[str, str]:
    given = {"node file": reading.tables.nodes, "edge file": reading.tables.edges, "split file": reading.values.split}
    return file_names(given | more)


def file_names(inputs: Mapping[str, object]) -> dict[str, str]:
    """The names of those inputs that are files."""
    return {role: without_folders(each) for role, each in inputs.items() if isinstance(each, str | os.PathLike)}


def texts(flag: str, value: str | Iterable[str]) -> tuple[str, ...]:
    """One text or several."""
    entries = [value] if isinstance(value, str) else as_list(flag, value)
    if not all(isinstance(entry, str) for entry in entries):
        raise InputError(f"{flag} takes text, not {value!r}.")
    return tuple(entries)


def gates_of(flag: str, value: str | Iterable[str], on: GateOn) -> list[Gate]:
    """A gate that is given twice, as in a file and on the command line, is run once."""
    require_choice("--gate-on", on, get_args(GateOn))
    fails: Literal["above", "below"] = "below" if flag == "--fail-below" else "above"
    return [Gate(flag, text, fails, on) for text in dict.fromkeys(texts(flag, value))]


def require_training_extra() -> None:
    if missing := [name for name in _TRAINING_PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"This needs {', '.join(missing)}, which the core install leaves out. Install evenhop with its [train] "
            'extra: in its folder, pip install ".[train]".'
        )
