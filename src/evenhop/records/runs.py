"""A study's runs: their list before training, and the files in its runs/ folder."""

from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.records.record import Count, NotNegative, Record
from evenhop.records.study import Label

PLAN_FORMAT = 1
RUNS_FORMAT = 1


class PlannedRun(Record, frozen=True):
    """One training run. A run that several cells of a study share is listed once, under the first."""

    grid: str
    """The title of its grid."""
    graph: Label
    """The graph's name in the study."""
    rewiring: str
    """The goal that the graph is rewired to, such as `Beta(3, 10)`, or `none`."""
    split: str
    """The name of the split, such as `default` or `γ=3`."""
    gamma: NotNegative | None
    """The strength of the split's shift. Null for a split that is not shifted."""
    method: Label
    """The method's name in the study."""
    seed: Count
    """The run's seed."""
    run: str
    """The run's key, which names its file in `runs/`. It is a hash of all that the run depends on."""
    settings: str
    """The settings that the study gives the method, as JSON inside the text. Empty if it gives none."""
    state: Literal["done", "to do"]
    """Whether the folder in `--out` holds the finished run."""


class PlanRecord(Record, frozen=True, kw_only=True):
    """The runs that a study would train."""

    kind: Literal["plan"] = "plan"
    """What the document is."""
    format: int = PLAN_FORMAT
    """The version of its layout, which is 1."""
    name: str
    """The study's name."""
    runs: list[PlannedRun]
    """The runs."""
    notes: list[str]
    """Remarks, such as which graphs are left out, as sentences."""


class RunsOwner(Record, frozen=True, kw_only=True):
    """Which study a folder of runs belongs to. Only that study may go on there without `--force`."""

    kind: Literal["runs"] = "runs"
    """What the document is."""
    format: int = RUNS_FORMAT
    """The version of its layout, which is 1."""
    study: Label
    """The study's name."""


class RunFacts(Record, frozen=True, kw_only=True):
    """What is kept beside the scores of a finished run."""

    selected_epoch: Count | UnsetType = UNSET
    """The epoch whose weights were kept. Absent for a training function of your own."""
    has_lift: bool | UnsetType = UNSET
    """Whether the method ends in a lift of its own, so that a study adds none. Absent for a training function."""
    classes: list[str]
    """The names of the classes, in the order of the columns of `scores`."""
    seconds: NotNegative | UnsetType = UNSET
    """The processor time that the run took."""


class RunFailure(Record, frozen=True):
    """Why a run failed. The study tries it again the next time."""

    error: str
    """What went wrong."""
