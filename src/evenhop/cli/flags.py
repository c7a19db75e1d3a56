"""The flags that commands share. Each group turns into the keyword options of a verb."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

from evenhop.support import defaults
from evenhop.support.errors import InputError
from evenhop.support.files import is_url

_READING = Group("Reading the graph", sort_key=0)
_SCORES = Group("Reading predictions", sort_key=1)
_AUDIT = Group("The audit", sort_key=2)
_ENGINE = Group("Large graphs", sort_key=3)
_SEVERAL = Parameter(consume_multiple=True, allow_repeating=True)


def _path_or_url(_: type, tokens: Sequence[Token]) -> Path | str:
    """A `Path` would make one slash of the two in hdfs://."""
    return tokens[0].value if is_url(tokens[0].value) else Path(tokens[0].value)


Table = Annotated[Path | None, Parameter(converter=_path_or_url)]
GraphArgument = Annotated[
    str | None, Parameter(help="A dataset name, a folder with nodes.* and edges.*, or an .npz, .gml, .graphml or .mtx.")
]
Json = Annotated[bool, Parameter(help="Print one JSON document.", show_default=False)]
Force = Annotated[bool, Parameter(help="Overwrite what is in --out.", show_default=False)]
GateOn = Annotated[
    Literal["value", "interval"],
    Parameter(help="Fail when the figure is past the limit, or only when its interval is."),
]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
TopK = Annotated[int | None, Parameter(help="Flag this many nodes, those that score highest.", group=_SCORES)]
Measures = Annotated[list[str] | None, Parameter(help="Columns of numbers to audit, such as a loss.", group=_SCORES)]
Truth = Annotated[Table, Parameter(help="For a ranking: the held-out edges.", group=_SCORES)]
Places = Annotated[int | None, Parameter(help="For a ranking: how many places count. By default 10.", group=_SCORES)]
Device = Annotated[str, Parameter(help="Where to train or predict: cpu, cuda or cuda:N.")]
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
    nodes: Table = None
    """The node table, in place of GRAPH: CSV, TSV, text, Parquet, a workbook, or a folder of parts."""
    edges: Table = None
    """The edge list, in the same forms, or a Matrix Market, GML, GraphML, .npy or .npz file."""
    split: Annotated[Table, Parameter(name="--split-file")] = None
    """A table with the columns id and split, or an .npz of masks."""
    split_index: int | None = None
    """Which of a dataset's or archive's numbered splits to use."""
    sensitive: list[str] | None = None
    """One or more attributes to audit by."""
    task: Literal["classes", "number", "labels", "ranking"] | None = None
    """What the model predicts: a class, a number, a set of labels such as a|b, or ranked items. By default classes."""
    id_column: str | None = None
    """The nodes' ids. By default `id`; `none` goes by row number. Any column may be given by its number, from 1."""
    label_column: str | None = None
    """The true labels. By default `label`; `none` if there are no labels."""
    split_column: str | None = None
    """Says train, val or test for each node. By default `split`; `none` ignores it."""
    source_column: str | None = None
    """One end of each edge. By default `source`."""
    target_column: str | None = None
    """The other end. By default `target`."""
    edge_type_column: str | None = None
    """The edges' types. Each gets its own degree and homophily."""
    edge_type: list[str] | None = None
    """The types of edge that count. By default, all."""
    weight_column: str | None = None
    """The edges' weights, which add up to a node's strength."""
    time_column: str | None = None
    """The edges' times, as dates or numbers. They give each node a tenure."""
    as_of: str | None = None
    """Only earlier edges count: a date, a number, or the node column that holds each node's own time."""
    since: str | None = None
    """Only edges from this time on count."""
    bipartite: Annotated[bool, Parameter(show_default=False)] = False
    """The edges' targets are things, such as items or devices, with ids of their own."""
    unlabelled: str | None = None
    """The label that means no label, such as -1, or `none`."""
    add_unknown_nodes: Annotated[bool, Parameter(show_default=False)] = False
    """Take edge ends that the node table lacks as unlabelled nodes."""
    encoding: str | None = None
    """The encoding of text files. By default UTF-8."""
    delimiter: str | None = None
    """What stands between cells, such as ';', tab or space. By default it is found."""
    skip_rows: int | None = None
    """How many lines to leave out at the top of a text file."""
    no_header: Annotated[bool, Parameter(show_default=False)] = False
    """The first line of a text file is a row, so its columns go by number."""
    categorical: list[str] | None = None
    """Columns whose values are codes, to be taken as written: 01 is not 1, and NA is a value."""
    missing: list[str] | None = None
    """Values of attributes that mean no value, such as NA or -999."""
    features: Names = None
    """The columns to train on. By default, all that have no other role."""
    drop: Names = None
    """Columns not to train on."""
    keep: Names = None
    """Columns to train on that a dataset drops."""


@Parameter(name="*", group=_SCORES)
@dataclass(kw_only=True)
class PredictionFlags:
    predictions: Table = None
    """A table with id and prediction or scores. By default, the node table's own columns."""
    prediction_id_column: str | None = None
    """The ids in the predictions. By default, called as in the node table, or `id`."""
    prediction_column: str | None = None
    """The predicted class or number. By default `prediction`; `none` goes by the scores."""
    score_column: str | None = None
    """A single score for the positive class, or a vector with a score for each class."""
    classes: Names = None
    """The class of each entry in a vector of scores."""
    threshold: float | None = None
    """A node is positive from this score on."""


@Parameter(name="*", group=_AUDIT)
@dataclass(kw_only=True)
class StructureFlags:
    hops: int = defaults.HOPS
    """Count walks of this many steps as the degree."""
    tails: float = defaults.TAILS
    """The share of nodes in each of the two degree groups, the lowest and the highest."""
    cuts: Annotated[list[int] | None, _SEVERAL] = None
    """Degrees at which groups start, in place of the tails."""
    degree: Literal["both", "in", "out"] = defaults.DEGREE
    """Which edges count in a degree."""
    bins: int = defaults.BINS
    """How many equal bins of local homophily there are."""
    min_count: int = defaults.MIN_COUNT
    """The fewest nodes that a rate is judged on."""
    min_known: int = defaults.MIN_KNOWN
    """The fewest labelled neighbours that give a node a homophily."""


@Parameter(name="*", group=_AUDIT)
@dataclass(kw_only=True)
class AuditFlags(StructureFlags):
    positive: str | None = None
    """The class that matters. Among many, it is judged against the rest."""
    population: Literal["this-graph", "other-graphs"] = defaults.POPULATION
    """Whom the intervals speak of. For other graphs, they also allow for errors that linked nodes share."""


@Parameter(name="*", group=_ENGINE)
@dataclass(kw_only=True)
class EngineFlags:
    engine: Literal["auto", "memory", "duckdb", "spark"] = defaults.ENGINE
    """Where to count. auto works on disk, in DuckDB, if the input would not fit in memory."""
    memory_limit: str | None = None
    """What DuckDB, or a Spark that is started here, may use: 2GB. By default, half of what is free."""
    spark_master: str | None = None
    """The cluster, such as spark://host:7077. By default, Spark runs on this machine."""


def given(*groups: GraphFlags | PredictionFlags | StructureFlags | EngineFlags | None) -> dict[str, Any]:
    """The flags of these groups that have a value, as a verb's keywords."""
    pairs = ((field.name, getattr(group, field.name)) for group in groups if group for field in fields(group))
    return {name: value for name, value in pairs if value is not None}


def assignments(flag: str, texts: list[str] | None) -> dict[str, str]:
    values = {}
    for text in texts or ():
        name, equals, value = text.rpartition("=")
        if not equals:
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}.")
        values[name.strip()] = value.strip()
    return values
