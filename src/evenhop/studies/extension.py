"""Whether a plan only adds to the tables that a folder holds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhop.records.document import Document
from evenhop.stored.studies import read_summary
from evenhop.studies.columns import read_table
from evenhop.studies.jobs import Job
from evenhop.studies.plan import Plan, describe_place
from evenhop.support.errors import InputError
from evenhop.support.options import OUTPUT_PATH, RunOptions
from evenhop.support.version import __version__

_PLACE = ("grid", "graph", "rewiring", "split", "method", "seed", "group")


def require_extension(folder: Path, plan: Plan) -> None:
    """Refuse a plan that would drop or change a row of the folder's tidy table."""
    if not (folder / "results.parquet").exists():
        return
    try:
        rows = read_table(folder / "results.parquet")
        version = read_summary(folder / "study.json")[1].version
    except InputError as error:
        raise InputError(
            f"{error.message.rstrip('.')}. Pass {RunOptions.force(True)} to write the tables again."
        ) from error
    planned = {
        _identity(trial.place._asdict() | {"group": trial.axis}, settings): key
        for trial in plan.trials
        for key, settings in trial.jobs.items()
    }

    def is_kept(row: Document) -> bool:
        key = planned.get(_identity(row, json.loads(row["settings"])))
        if key is None:
            return False
        # A run's key tells two graphs of one name apart, but it also changes with the version and the user's code.
        return key == row["run"] or version != __version__ or _runs_named_code(plan.jobs[key])

    dropped = [row for row in rows if not row["error"] and not is_kept(row)]
    if dropped:
        raise InputError(
            f"{folder} holds results that this run would drop or change, such as that of "
            f"{describe_place(dropped[0])}. Ask for the same graph, methods and settings too, choose another "
            f"{OUTPUT_PATH}, or pass {RunOptions.force(True)}."
        )


def _identity(place: Document, settings: Mapping[str, Any]) -> tuple[object, ...]:
    # The command line gives every setting as text.
    return *(place[column] for column in _PLACE), *sorted((name, str(value)) for name, value in settings.items())


def _runs_named_code(job: Job) -> bool:
    """An edited method is still the same method. Lambdas and closures share their names, so those say nothing."""
    names = [getattr(code, "__qualname__", "<unnamed>") for code in job.own_code]
    return bool(names) and not any("<" in name for name in names)
