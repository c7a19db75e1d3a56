"""The options of judging a model's predictions, and of repairing them."""

from typing import Any, Literal, get_args

from evenhop.support.errors import InputError, as_list, as_whole, is_number
from evenhop.support.memory import as_bytes
from evenhop.support.options.fixes import DEFAULT_FIX, FIXES
from evenhop.support.options.kinds import assignments, choice, custom, number, switch, text, texts, unchecked, whole
from evenhop.support.options.option import Option, OptionGroup

MAX_HOPS, MAX_BINS, MAX_DEGREE = 8, 50, 2**62
Population = Literal["this-graph", "other-graphs"]
GateOn = Literal["value", "interval"]
Gap = Literal["parity", "opportunity", "false-positive"]
FitOn = Literal["held-out", "decided"]
Guarded = Literal["all", "known"]
DIALECTS = ("duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake")


def _degrees(option: Option[Any], cuts: Any) -> tuple[int, ...]:
    return tuple(as_whole(f"A degree in {option}", cut, 0, MAX_DEGREE) for cut in as_list(option, cuts))


class GroupingOptions(OptionGroup):
    title = "The groups"

    hops: Option[int] = whole("Count walks of this many steps as the degree.", 1, MAX_HOPS, default=1)
    tails: Option[float] = number(
        "The share of nodes in each of the two degree groups, the lowest and the highest.", 0.001, 0.5, default=0.2
    )
    cuts: Option[tuple[int, ...] | None] = custom(
        "Degrees at which groups start, in place of the tails.", list[int], _degrees
    )
    degree: Option[str] = choice("Which edges count in a degree.", ("both", "in", "out"), default="both")
    bins: Option[int] = whole("How many equal bins of local homophily there are.", 2, MAX_BINS, default=5)
    min_count: Option[int] = whole("The fewest nodes that a rate is judged on.", 1, 10**9, default=10)
    min_known: Option[int] = whole("The fewest labelled neighbours that give a node a homophily.", 1, 10**6, default=1)


class ModelOptions(OptionGroup):
    title = "The model"

    predictions: Option[Any] = unchecked(
        "A table with id and prediction or scores. By default, the node table's own columns.",
        in_python="Or a data frame, a mapping from id, or a class or a row of scores for each node in order.",
        is_of_model=True,
    )
    model_name: Option[str | None] = text("What the result and its page call the model.", is_of_model=True)
    population: Option[Population] = choice(
        "Whom the intervals speak of. For other graphs like this one, they also allow for errors that linked nodes "
        "share.",
        get_args(Population),
        default="this-graph",
        is_of_model=True,
    )


def _finite(option: Option[Any], value: Any) -> float:
    if not is_number(value):
        raise InputError(f"{option} is {value!r}; it must be a finite number.")
    return float(value)


class DecisionOptions(OptionGroup):
    title = "The model"

    positive: Option[str | None] = text(
        "The class that matters. Among many, it is judged against the rest.", is_of_model=True
    )
    threshold: Option[float | None] = custom(
        "A node is positive from this score on.", float, _finite, is_of_model=True, replaces="top_k"
    )
    top_k: Option[int | None] = whole(
        "In place of a threshold, this many audited nodes are positive: those that score highest.",
        1,
        2**62,
        is_of_model=True,
        replaces="threshold",
    )

    def __post_init__(self) -> None:
        if self.threshold is not None and self.top_k is not None:
            raise InputError(f"{DecisionOptions.top_k} replaces {DecisionOptions.threshold}: give one of them.")


class TaskOptions(OptionGroup):
    title = "Further measures, and rankings"

    measure: Option[Any] = unchecked(
        "Columns of numbers to judge too, such as a loss or a wait.",
        list[str],
        in_python="Or a mapping from names to a value for each node.",
        is_of_model=True,
    )
    truth: Option[Any] = unchecked("For a ranking, the table of held-out edges.", is_of_model=True)
    k: Option[int | None] = whole("For a ranking, how many places count. By default 10.", 1, 100_000, is_of_model=True)


class AuditOptions(OptionGroup):
    control: Option[Any] = unchecked(
        "Further columns that may explain a gap or define a slice, and are not audited themselves.",
        list[str],
        in_python="Or values for each node.",
    )
    metrics: Option[Any] = unchecked(
        "Functions of the labels and the predictions, or a mapping from names to them, as Fairlearn takes.", None
    )
    export_nodes: Option[Any] = unchecked(
        "A .csv or .parquet file for each audited node's degree, homophily, groups and findings."
    )


class VerdictOptions(OptionGroup):
    tolerance: Option[float] = number(
        "A gap or a change that is surely under this fraction is minor. `clear` rules out a gap of twice as much.",
        0,
        0.5,
        default=0.05,
    )
    no_trials: Option[bool] = switch(
        "Do not try the fixes on what an audit finds. It is quicker, and advises none. A comparison tries none anyway."
    )


class GateOptions(OptionGroup):
    fail_above: Option[tuple[str, ...]] = texts(
        "Gates that fail if a gap is above a fraction: degree.accuracy=0.1.", adds_up=True
    )
    fail_below: Option[tuple[str, ...]] = texts(
        "Gates that fail if a measure, a worst group or a ratio is below a fraction: recall=0.6, coverage=0.95, "
        "degree.worst_recall=0.5, gender.selection_ratio=0.8.",
        adds_up=True,
    )
    fail_if_worse: Option[tuple[str, ...]] = texts(
        "Gates that fail if a figure is worse by more than a fraction: recall=0.02, degree.accuracy=0.02, "
        "degree.worst_recall=0.05. each_group.recall=0.05 fails if any group that is known at decision time loses more "
        "than that, beyond chance.",
        adds_up=True,
    )
    gate_on: Option[GateOn] = choice(
        "Whether a gate fails when its figure is past the limit, or only when the whole interval is. Either way, it "
        "fails if there is too little to judge, or if a group lacks over 5% of its predictions.",
        get_args(GateOn),
        default="value",
    )


class ComparisonOptions(OptionGroup):
    against: Option[Any] = unchecked("The old model's predictions on the same nodes, read as the new one's are.")
    against_name: Option[str | None] = text("What to call the old model. By default, as its audit or its file does.")
    audits: Option[Any] = unchecked(
        "The old audit and the new one, in place of a graph and predictions. They are taken as independent samples.",
        tuple[str, str],
    )


class SampleOptions(OptionGroup):
    budget: Option[int] = whole(
        "How many nodes you can label: 100 or more, and at most those that lack a label.", 1, 2**62
    )


class RepairOptions(OptionGroup):
    fix: Option[tuple[str, ...]] = texts(
        "; ".join(f"{name} {does}" for name, (_, does) in FIXES.items())
        + f". By default {DEFAULT_FIX}. Several are applied in the order given."
    )
    axis: Option[tuple[str, ...]] = texts(
        "The groups to treat: a column, or an axis such as degree_quantiles, homophily, tenure or degree:TYPE. Several "
        "are crossed. A lift needs none."
    )
    gap: Option[Gap | None] = choice("What even-out makes equal. By default parity.", get_args(Gap))
    tolerance: Option[float | None] = number(
        "The gap that even-out may leave, as a fraction. By default, the sampling error.", 0, 1
    )
    fit_on: Option[FitOn | None] = choice(
        "The nodes that even-out is fitted on. By default held-out where there are validation nodes, and otherwise the "
        "very nodes that it decides.",
        get_args(FitOn),
    )
    costs: Option[Any] = assignments(
        "What a right prediction of a class is worth, such as fraud=20. It is 1 for the others.",
        of_numbers=True,
        in_python='Or a mapping, such as `{"fraud": 20}`.',
        flag="--cost",
    )
    guard: Option[Guarded | None] = choice(
        "Which groups a lift keeps from losing: by default all, or only those known when a decision is made. That may "
        "gain more, and cost the nodes that are unlike their neighbours.",
        get_args(Guarded),
    )
    reference: Option[Any] = unchecked("For a lift, a second model's scores, such as one that ignores the graph.")
    rule: Option[Any] = unchecked("Apply this rule.json in place of fitting one.", in_python="Or `Repair.rule`.")
    dialect: Option[str | None] = choice(
        "The database that rule.sql is written for. By default, it runs on DuckDB, SQLite and Postgres.", DIALECTS
    )


def _url(option: Option[Any], value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{option} is {value!r}; give a URL such as spark://host:7077 or local[4].")
    return value


class EngineOptions(OptionGroup):
    title = "Large graphs"

    engine: Option[str] = choice(
        "Where to count. auto takes Spark for its DataFrames and for URLs, DuckDB (on disk) for files that would not "
        "fit in memory, and memory otherwise.",
        ("auto", "memory", "duckdb", "spark"),
        default="auto",
    )
    memory_limit: Option[int | None] = custom(
        "What the work may use, such as 2GB. By default, DuckDB or a Spark that is started here takes half of what "
        "is free.",
        str,
        as_bytes,
    )
    spark_master: Option[str | None] = custom(
        "Where to start Spark if none is running, such as spark://host:7077. By default, on this machine.", str, _url
    )

    def __post_init__(self) -> None:
        if self.spark_master is not None and self.engine not in ("auto", "spark"):
            raise InputError(
                f"{EngineOptions.spark_master} is for {EngineOptions.engine('spark')}, and the engine is {self.engine}."
            )
