"""What the public functions make of their options."""

import importlib.util
import os
from collections.abc import Mapping
from typing import Any

from evenhop.audits.gates import Gate
from evenhop.sources.options import Options
from evenhop.support.errors import InputError
from evenhop.support.files import without_folders
from evenhop.support.options import GateOptions

_TRAINING_PACKAGES = ("torch", "safetensors", "sklearn", "loky")


def named_inputs(reading: Options, **more: object) -> dict[str, str]:
    given = {"node file": reading.tables.nodes, "edge file": reading.tables.edges, "split file": reading.values.split}
    return file_names(given | {"new labels": reading.values.new_labels} | more)


def file_names(inputs: Mapping[str, object]) -> dict[str, str]:
    """The names of those inputs that are files."""
    return {role: without_folders(each) for role, each in inputs.items() if isinstance(each, str | os.PathLike)}


def gates_of(options: Mapping[str, Any]) -> list[Gate]:
    """A gate that is given twice, as in a file and on the command line, is run once."""
    given = GateOptions.of(options)
    kinds = [option for option in GateOptions.declared() if option.adds_up]
    return [Gate(kind, text, given.gate_on) for kind in kinds for text in dict.fromkeys(getattr(given, kind.name))]


def require_training_extra() -> None:
    if missing := [name for name in _TRAINING_PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"This needs {', '.join(missing)}, which the core install leaves out. Install evenhop with its [train] "
            'extra: in its folder, pip install ".[train]".'
        )
