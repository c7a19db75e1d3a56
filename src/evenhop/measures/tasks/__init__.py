"""The tasks whose measures are means, a file each. A classifier's measures are rates: see `measures.measure`."""

from importlib import import_module

from evenhop.measures.tasks.kind import TaskKind
from evenhop.support.options import tasks

TASKS: dict[str, TaskKind] = {
    name: import_module(f"{__name__}.{entry.module}").TASK for name, entry in tasks.TASKS.items() if entry.module
}
"""By the name that `--task` takes."""
