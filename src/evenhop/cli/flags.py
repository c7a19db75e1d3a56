"""The flags that commands share. Each group turns into the keyword options of a verb."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from evenhop.support.errors import InputError

_READING, _SCORES, _AUDIT = (
    Group(name, sort_key=place) for place, name in enumerate(["Reading the graph", "Reading predictions", "The audit"])
)
_SEVERAL = Parameter(consume_multiple=True, allow_repeating=True)

GraphArgument = Annotated[str | None, Parameter(help="A dataset name, an .npz, or a folder with nodes.* and edges.*.")]
Json = Annotated[bool, Parameter(help="Print one JSON document.", show_default=False)]
Force = Annotated[bool, Parameter(help="Overwrite what is in --out.", show_default=False)]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
Device = Annotated[str, Parameter(help="cpu, cuda or cuda:N.")]
Assignments = Annotated[list[str] | None, _SEVERAL]
Names = Annotated[list[str] | None, _SEVERAL]
Numbers = Annotated[list[float] | None, _SEVERAL]
Backbone = Annotated[str | None, Parameter(help="gcn, gat, sage or module:Class, where the method takes one.")]
GroupAxis = Annotated[
    str | None,
    Parameter(help="What a fair method evens out: degree or a column. By default the first --sensitive, or degree."),
]
MethodSettings = Annotated[Assignments, Parameter(name="--set", help="The method's settings: epochs=200 width=64.")]


@Parameter(name="*", group=_READING)
@dataclass(kw_only=True)
class GraphFlags:
    nodes: Path | None = None
    """The node table, in place of GRAPH: CSV, TSV, text or Parquet."""
    edges: Path | None = None
    """The edge list."""
    split: Annotated[Path | None, Parameter(name="--split-file")] = None
    """A table with the columns id and split."""
    split_index: int | None = None
    """Which of a dataset's or archive's numbered splits to use."""
    sensitive: list[str] | None = None
    """An attribute to audit by. Repeat it for several."""
    id_column: str | None = None
    """By default `id`; `none` goes by row number."""
    label_column: str | None = None
    """By default `label`; `none` if there are no labels."""
    split_column: str | None = None
    """By default `split`; `none` ignores it."""
    source_column: str | None = None
    """By default `source`."""
    target_column: str | None = None
    """By default `target`."""
    unlabelled: str | None = None
    """The label that means no label, such as -1, or `none`."""
    add_unknown_nodes: Annotated[bool, Parameter(show_default=False)] = False
    """Take edge ends that the node table lacks as unlabelled nodes."""
    encoding: str | None = None
    """Of text files. By default UTF-8."""
    categorical: list[str] | None = None
    """A column of numbers that are category codes. Repeatable."""
    features: Names = None
    """The columns to train on. By default, all that have no other role."""
    drop: Names = None
    """Columns not to train on."""
    keep: Names = None
    """Columns to train on that a dataset drops."""


@Parameter(name="*", group=_SCORES)
@dataclass(kw_only=True)
class PredictionFlags:
    predictions: Path | None = None
    """A table with id and prediction or scores. By default, the node table's own columns."""
    prediction_column: str | None = None
    """By default `prediction`; `none` goes by the scores."""
    score_column: str | None = None
    """A single score for the positive class."""
    threshold: float | None = None
    """A node is positive from this score on."""


@Parameter(name="*", group=_AUDIT)
@dataclass(kw_only=True)
class StructureFlags:
    hops: int = 1
    """Count walks of this many steps as the degree."""
    tails: float = 0.2
    """The share of nodes in each degree tail."""
    cuts: Annotated[list[int] | None, _SEVERAL] = None
    """Degrees at which groups start, in place of the tails."""
    degree: Literal["both", "in", "out"] = "both"
    """Which edges count in a degree."""
    bins: int = 5
    """Bins of local homophily."""
    min_count: int = 10
    """The fewest nodes that a rate is judged on."""
    min_known: int = 1
    """The fewest labelled neighbours that give a node a homophily."""


@Parameter(name="*", group=_AUDIT)
@dataclass(kw_only=True)
class AuditFlags(StructureFlags):
    positive: str | None = None
    """Of two classes, the one that matters."""


def given(*groups: Any) -> dict[str, Any]:
    pairs = ((field.name, getattr(group, field.name)) for group in groups if group for field in fields(group))
    return {name: value for name, value in pairs if value is not None}


def assignments(flag: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}.")
    return {name.strip(): value.strip() for name, _, value in (text.rpartition("=") for text in texts or ())}
