"""The keyword options that the verbs share."""

import importlib.util
import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from evenhop.fairness.axes import AuditSettings
from evenhop.io.options import Reading
from evenhop.support.errors import InputError, listing

_READING = [field.name for field in fields(Reading)]
_AUDITING = [field.name for field in fields(AuditSettings)]
_TRAINING_PACKAGES = ("torch", "safetensors", "sklearn", "psutil", "loky")


def reading_of(options: Mapping[str, Any]) -> Reading:
    _require_known(options, _READING)
    return Reading(**options)


def reading_and_auditing(options: Mapping[str, Any]) -> tuple[Reading, AuditSettings]:
    _require_known(options, [*_READING, *_AUDITING])
    reading, auditing = ({name: options[name] for name in names if name in options} for names in (_READING, _AUDITING))
    return Reading(**reading), AuditSettings(**auditing)


def _require_known(options: Mapping[str, Any], names: list[str]) -> None:
    if unknown := [name for name in options if name not in names]:
        raise InputError(f"There is no option {listing(unknown)}. The further options are {listing(names, 60)}.")


def require_training_extra() -> None:
    # Huge pages halve the time of a sparse product on a large graph. PyTorch reads this when it first allocates.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if missing := [name for name in _TRAINING_PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"This needs {', '.join(missing)}, which the core install leaves out. Install evenhop with its [train] "
            'extra: in its folder, pip install ".[train]".'
        )
