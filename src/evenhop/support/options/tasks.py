"""Every task, by the name that `--task` takes."""

from typing import Literal, NamedTuple

Form = Literal["classes", "number", "labels", "ranking"]
"""What a node's label and prediction are, which says how they are read and what local homophily means."""


class TaskEntry(NamedTuple):
    form: Form
    module: str | None = None
    """In `measures.tasks`, with the task's measures as its `TASK`. A classifier's are rates, and need none."""


TASKS = {
    "classes": TaskEntry("classes"),
    "number": TaskEntry("number", "numbers"),
    "labels": TaskEntry("labels", "label_sets"),
    "ranking": TaskEntry("ranking", "rankings"),
}


def form_of(task: str) -> Form:
    return TASKS[task].form
