"""What a study is made of. docs/studies.md describes the keys of the file that these are read from."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from evenhop.measures.settings import AuditSettings
from evenhop.records.repair_setting import RepairName
from evenhop.records.study import Label
from evenhop.studies.columns import COLUMNS, GAP_COLUMNS, NUMBER_COLUMNS
from evenhop.studies.metrics import Metric
from evenhop.support.conversion import require_finite, require_keys
from evenhop.support.errors import InputError, listing, require_choice
from evenhop.support.options import RewiringOptions, RunOptions, SplitOptions, StressOptions

_NOT_EMPTY = Meta(min_length=1)
Search = Mapping[str, Annotated[list[Any], _NOT_EMPTY]] | Annotated[list[dict[str, Any]], _NOT_EMPTY]
"""The values to combine of each setting, or the candidates themselves."""
_Value = str | int | float | None
Selection = Mapping[str, _Value | list[_Value]]
"""The rows of the tidy table that have, in each of these columns, the value or one of the values."""
_MOST_COMBINATIONS = 10**6


@dataclass(frozen=True, kw_only=True)
class RewiringSpec:
    """A goal for local homophily, to which a graph is rewired."""

    beta: list[float] | None = None
    histogram: list[float] | None = None
    bins: int | None = None
    mode: str = RewiringOptions.mode.default
    seed: int = RunOptions.seed.default
    labels: Literal["training", "all"] = "training"
    """Those that it reads. New edges give away the labels at their ends, so with `all` they give away test labels."""

    @property
    def label(self) -> str:
        numbers = ", ".join(f"{number:g}" for number in self.beta or self.histogram or [])
        parts = [f"Beta({numbers})" if self.beta else f"histogram({numbers})"]
        if self.mode != RewiringOptions.mode.default:
            parts.append(self.mode)
        if self.bins:
            parts.append(f"{self.bins} bins")
        if self.seed:
            parts.append(f"seed {self.seed}")
        if self.labels == "all":
            parts.append("all labels")
        return ", ".join(parts)


@dataclass(frozen=True, kw_only=True)
class SplitSpec:
    """An entry of `splits`. One of `kind`, `gamma` and `time` draws it, and the last two keys say what is hidden."""

    kind: Literal["default", "standard", "random"] | None = None
    gamma: float | None = None
    """The test nodes differ from the training nodes, the more so the larger this is."""
    by: str = SplitOptions.by.default
    bins: int = SplitOptions.bins.default
    scaled: bool = SplitOptions.scaled.default
    time: str | None = None
    """The column by which the earliest nodes train, and the latest are tested."""
    inductive: bool | None = None
    """Whether the test nodes are absent while a method trains. By default, only in a split by time."""
    test_on: Any = None
    """Another graph, whose labelled nodes are the test nodes. It is written as an entry of `graphs` is."""

    def __post_init__(self) -> None:
        ways = sum(each is not None for each in (self.kind, self.gamma, self.time))
        if ways > 1 or (ways == 0 and self.inductive is None and self.test_on is None):
            raise InputError("An entry of `splits` takes one of `gamma`, `time` and `kind`.")
        shift = (self.by, self.bins, self.scaled)
        if self.gamma is None and shift != (SplitSpec.by, SplitSpec.bins, SplitSpec.scaled):
            raise InputError("In an entry of `splits`, the keys `by`, `bins` and `scaled` need `gamma`.")

    @property
    def hides_test_nodes(self) -> bool:
        return self.time is not None if self.inductive is None else self.inductive

    @property
    def label(self) -> str:
        if self.gamma is not None:
            parts = [f"γ={self.gamma:g}"]
        else:
            parts = [self.kind or "default"] if self.time is None else [f"by {self.time}"]
        if self.by != SplitOptions.by.default:
            parts.append(f"by {self.by}")
        if self.bins != SplitOptions.bins.default:
            parts.append(f"{self.bins} bins")
        if not self.scaled:
            parts.append("bare")
        if self.hides_test_nodes:
            parts.append("inductive")
        if self.test_on is not None:
            source = self.test_on.get("graph", self.test_on.get("nodes"))
            name = source if isinstance(source, str) else getattr(source, "name", "another graph")
            parts.append(f"tested on {self.test_on.get('label', name)}")
        return ", ".join(parts)


@dataclass(frozen=True, kw_only=True)
class Arm:
    """An entry of `methods`: a method with its settings, which makes one row of each results table."""

    method: Any
    """A name, a `Method` class or a training function."""
    label: Label | None = None
    backbone: str | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    search: Search | None = None
    fit_on: str | None = "held-out"
    tolerance: float | None = None
    repairs: list[RepairName] | None = None
    """In place of the grid's."""

    @property
    def name(self) -> str:
        if self.label:
            return str(self.label)
        method = self.method if isinstance(self.method, str) else getattr(self.method, "__name__", "function")
        details = [self.backbone] if self.backbone else []
        details += [f"{key}={value}" for key, value in self.set.items()]
        return f"{method} ({', '.join(details)})" if details else method


@dataclass(frozen=True, kw_only=True)
class GridKeys:
    """The keys of a grid. At the top of the file, they stand for every grid."""

    title: str
    graphs: Annotated[list[Any], _NOT_EMPTY]
    rewirings: Annotated[list[Any], _NOT_EMPTY] = field(default_factory=lambda: ["none"])
    splits: Annotated[list[Any], _NOT_EMPTY] = field(default_factory=lambda: ["default"])
    methods: list[Any] = field(default_factory=list)
    seeds: Annotated[list[int], _NOT_EMPTY] = field(default_factory=lambda: list(range(StressOptions.seeds.default)))
    set: dict[str, Any] = field(default_factory=dict)
    search: Search = field(default_factory=dict)
    group: str | None = None
    axes: Annotated[list[str], _NOT_EMPTY] = field(default_factory=lambda: ["group", "degree", "homophily"])
    gaps: Annotated[list[str], _NOT_EMPTY] = field(default_factory=lambda: ["parity_mean", "opportunity_mean"])
    measures: list[Any] = field(default_factory=list)
    repairs: list[RepairName] = field(default_factory=list)
    trials: Annotated[int, Meta(ge=1)] | None = None
    select_by: str | None = None
    """The metric that chooses among the candidates, after their repair. None is accuracy before the repair."""
    validation_as_input: bool = True
    skip: bool = False


@dataclass(frozen=True, kw_only=True)
class GridSpec(GridKeys):
    """With its entries read. Every combination of its graphs, rewirings, splits, methods and seeds is one trial."""

    graphs: list[Mapping[str, Any]]
    rewirings: list[RewiringSpec | None]
    splits: list[SplitSpec]
    methods: list[Arm]
    measures: list[str]
    """To show beside accuracy, and to rank the methods by."""

    @property
    def has_every_repair(self) -> bool:
        """Then a repair that a graph cannot take leaves the predictions as they are, and the graph is still ranked."""
        return bool(self.repairs)

    @property
    def gap_columns(self) -> list[str]:
        return [GAP_COLUMNS[gap] for gap in self.gaps]

    def candidates(self, arm: Arm) -> list[dict[str, Any]]:
        """The settings that validation nodes choose between."""
        if arm.method == "constant":
            return [{}]
        search = self.search if arm.search is None else arm.search
        choices = _combinations(search, self.trials) if isinstance(search, Mapping) else search[: self.trials]
        if both := {name for choice in choices for name in choice} & set(arm.set):
            raise InputError(f"{arm.name} both sets and searches {listing(both)}. Give it a `search` of its own.")
        if len(choices) < (self.trials or 0):
            raise InputError(f"`trials` is {self.trials}, and the `search` of {arm.name} has only {len(choices)}.")
        return [{**self.set, **arm.set, **choice} for choice in choices]


def _combinations(values: Mapping[str, list[Any]], trials: int | None) -> list[dict[str, Any]]:
    """All, or `trials` of them in a fixed random order, so that more trials only add to fewer."""
    if (count := math.prod(map(len, values.values()))) > _MOST_COMBINATIONS:
        raise InputError(f"A `search` has {count:,} combinations; the limit is {_MOST_COMBINATIONS:,}.")
    every = list(itertools.product(*values.values()))
    if trials is not None:
        random.Random(0).shuffle(every)
    return [dict(zip(values, choice, strict=True)) for choice in every[:trials]]


@dataclass(frozen=True, kw_only=True)
class ClaimSpec:
    """That the runs which match `lower` score lower than those which match `higher`."""

    text: str
    metrics: list[str]
    lower: Selection
    higher: Selection
    where: Selection = field(default_factory=dict)
    """What both sides must match."""
    each: Mapping[str, list[_Value | list[_Value]]] = field(default_factory=dict)
    """The claim is judged once for each combination of these values."""
    relative: bool = False
    """Whether the baseline's figure is first taken from each."""
    change: Literal["signed", "absolute"] | None = None
    """Judge each figure's change from the least shifted split to the most, or the size of that change."""

    def __post_init__(self) -> None:
        for metric in self.metrics:
            require_choice("A claim's metric", metric, ("sp", *NUMBER_COLUMNS))
        for table in (self.lower, self.higher, self.where, self.each):
            require_keys("A claim's selection", table, COLUMNS)
            require_finite("A claim's selection", table)


@dataclass(frozen=True, kw_only=True)
class StudySpec:
    name: str
    budget: str
    grids: list[GridSpec]
    audit: AuditSettings
    variations: dict[str, AuditSettings]
    """Further ways to group by degree. Each is an axis, by its label."""
    baseline: str | None
    published: Mapping[str, Any]
    claims: list[ClaimSpec]
    folder: Path
    """What paths in the file are relative to."""
    overall_metrics: dict[str, Metric]
    """The built-in ones and the user's own, by their column."""

    @property
    def own_columns(self) -> list[str]:
        """Two for each of the user's own measures: its overall figure, and its gap."""
        own = [name for name, metric in self.overall_metrics.items() if metric.measure]
        return [column for name in own for column in (name, f"{name}_gap")]
