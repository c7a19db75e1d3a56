"""What a study is made of."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from evenhop.experiments.columns import COLUMNS, NUMBER_COLUMNS
from evenhop.fairness.axes import AuditSettings
from evenhop.support.errors import InputError, listing, require_choice

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Rewiring:
    beta: list[float] | None = None
    histogram: list[float] | None = None
    bins: int | None = None
    mode: str = "keep-degrees"
    seed: int = 0

    @property
    def label(self) -> str:
        goal = (
            f"{'Beta' if self.beta else 'histogram'}({', '.join(f'{n:g}' for n in self.beta or self.histogram or [])})"
        )
        details = [self.mode] * (self.mode != "keep-degrees") + [f"{self.bins} bins"] * bool(self.bins)
        return ", ".join([goal, *details, *[f"seed {self.seed}"] * bool(self.seed)])


@dataclass(frozen=True, kw_only=True)
class Shift:
    gamma: float
    by: str = "homophily"
    bins: int = 5
    scaled: bool = True

    @property
    def label(self) -> str:
        details = [f"by {self.by}"] * (self.by != "homophily") + [f"{self.bins} bins"] * (self.bins != 5)
        return ", ".join([f"γ={self.gamma:g}", *details, *["bare"] * (not self.scaled)])


@dataclass(frozen=True, kw_only=True)
class Arm:
    """One row of a results table."""

    method: Any
    label: str = ""
    backbone: str | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    search: Mapping[str, list[Any]] | None = None
    fit_on: str = "held-out"
    tolerance: float | None = None

    @property
    def name(self) -> str:
        method = self.method if isinstance(self.method, str) else getattr(self.method, "__name__", "function")
        details = [*filter(None, [self.backbone]), *(f"{key}={value}" for key, value in self.set.items())]
        return self.label or (f"{method} ({', '.join(details)})" if details else method)


@dataclass(frozen=True, kw_only=True)
class Grid:
    title: str
    graphs: list[Mapping[str, Any]]
    rewirings: list[Rewiring | None]
    splits: list[Shift | str]
    arms: list[Arm]
    seeds: list[int]
    set: Mapping[str, Any]
    search: Mapping[str, list[Any]]
    group: str | None
    axes: list[str]
    gaps: list[str]

    def candidates(self, arm: Arm) -> list[dict[str, Any]]:
        """The settings that validation nodes choose between."""
        if arm.method == "constant":
            return [{}]
        search = self.search if arm.search is None else arm.search
        if not all(isinstance(values, list) and values for values in search.values()):
            raise InputError("Each entry of `search` must be a list of values to try.")
        if both := set(search) & set(arm.set):
            raise InputError(f"{arm.name} both sets and searches {listing(both)}. Give it a `search` of its own.")
        choices = itertools.product(*search.values())
        return [{**self.set, **arm.set, **dict(zip(search, choice, strict=True))} for choice in choices]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """That the runs which match `lower` score lower than those which match `higher`."""

    text: str
    metrics: list[str]
    lower: Mapping[str, Any]
    higher: Mapping[str, Any]
    where: Mapping[str, Any] = field(default_factory=dict)
    each: Mapping[str, list[Any]] = field(default_factory=dict)
    relative: bool = False
    change: str | None = None

    def __post_init__(self) -> None:
        for metric in self.metrics:
            require_choice("A claim's metric", metric, ("sp", *NUMBER_COLUMNS))
        for table in (self.lower, self.higher, self.where, self.each):
            require_keys("A claim's selection", table, COLUMNS)
        require_choice("A claim's `change`", self.change or "signed", ("signed", "absolute"))
        if not all(isinstance(values, list) for values in self.each.values()):
            raise InputError("Each entry of a claim's `each` must be a list.")


@dataclass(frozen=True, kw_only=True)
class StudySpec:
    name: str
    budget: str
    grids: list[Grid]
    audit: AuditSettings
    variations: dict[str, AuditSettings]
    baseline: str | None
    published: Mapping[str, Any]
    claims: list[Claim]
    folder: Path
    """What paths in the file are relative to."""


def require_keys(what: str, table: Any, allowed: Collection[str]) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table with the keys {listing(allowed, 40)}, not {table!r}.")
    if unknown := [key for key in table if key not in allowed]:
        raise InputError(f"{what} has no key {listing(unknown)}. Its keys are {listing(allowed, 40)}.")


def build(kind: type[T], table: Any, what: str) -> T:
    require_keys(what, table, [each.name for each in fields(kind)])  # type: ignore[arg-type]
    return kind(**table)
