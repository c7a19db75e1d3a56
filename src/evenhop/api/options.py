"""What the public functions make of their options."""

import importlib.util
from collections.abc import Mapping
from typing import Any

from evenhop.audits.gates import Gate
from evenhop.support.errors import InputError
from evenhop.support.options import GateOptions

_TRAINING_PACKAGES = ("torch", "safetensors", "sklearn", "loky")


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
