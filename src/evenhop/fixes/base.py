"""What a fix is: a record that can be fitted, applied, written as SQL and described.

Every audit imports each fix's class for its page, so a fix imports Numba, and what is slow in SciPy, on use.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from evenhop.fixes.label_weights import LabelWeights
from evenhop.fixes.stage import Decided, Stage
from evenhop.graph import VAL, Array
from evenhop.measures.settings import AuditSettings
from evenhop.records.record import Record
from evenhop.records.repair import CrossValidation, FrontierPoint
from evenhop.reduce import AnyPredictions
from evenhop.reduce.held import Formula as Formula


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a rule is to be fitted for."""

    fixes: tuple[str, ...]
    axes: tuple[str, ...]
    settings: AuditSettings
    options: Mapping[str, Any] = field(default_factory=dict)
    """`costs`, and the fixes' own, by keyword. None leaves the choice to the fix."""
    must_change: bool = False
    """Whether a fix is kept without showing a gain in cross-validation."""
    protects_decisions: bool = True
    """Whether a lift keeps each group from losing. An ensemble's networks decide nothing before their lift."""
    most_nodes: int = 200_000
    """The most that one model or linear program is fitted on."""
    cache: dict[str, Any] | None = None
    """Shared by the fits on one graph, for what a fix learns without the model."""
    weighed: LabelWeights | None = None
    """For nodes that were thinned after their labels were weighed."""

    def fit_on(self, is_scored: Array, split: Array | None) -> str:
        has_validation = split is not None and (is_scored & (split == VAL)).any()
        return self.options.get("fit_on") or ("held-out" if has_validation else "decided")


class TradeOff(NamedTuple):
    """What a fix that aims at a gap learnt about the price of closing it."""

    rows: Array
    """The nodes that it was fitted on."""
    by_construction: bool
    cross_validation: CrossValidation
    frontier: Callable[[Array, Array, LabelWeights], list[FrontierPoint]]
    """For some rows, their labels, and what those stand for."""


class Fitted(NamedTuple):
    fix: "Fix"
    decided: Decided
    notes: Sequence[str] = ()
    """On how the fit went."""
    trade_off: TradeOff | None = None


class Titles(NamedTuple):
    """What a page calls the parts of a rule."""

    classes: Sequence[str]
    groups: Sequence[str]
    axes: str
    aim: str


class Description(NamedTuple):
    """What a fix does, and a table of its figures. A cell is None where there is no figure."""

    summary: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | None]]


class Fix(Record, frozen=True, kw_only=True, tag_field="fix"):
    """A subclass's tag is its name, and its fields are what rule.json holds of it."""

    options: ClassVar[tuple[str, ...]] = ()
    """The keywords of `repair` that are its own."""
    decides_by_group: ClassVar[bool] = True
    keeps_scores: ClassVar[bool] = False
    """Whether it changes only decisions, so that a later fix would undo it."""

    @classmethod
    def name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def fit(cls, before: Decided, stage: Stage, request: Request) -> Fitted:
        """The stage holds no test label."""
        raise NotImplementedError

    def apply(self, before: Decided, stage: Stage) -> Decided:
        """A note that it adds to the predictions becomes a warning."""
        raise NotImplementedError

    def to_sql(self, before: Formula) -> Formula | None:
        """The formula after this fix. With None, the rule has no SQL and no thresholds, and needs memory."""
        return None

    def describe(self, titles: Titles) -> Description:
        raise NotImplementedError

    def check(self, classes: Sequence[str], groups: Sequence[str]) -> None:
        """Raise `ValueError` unless its tables are for the rule's classes and groups."""

    def for_audit(self) -> "Fix":
        """The copy that an audit holds, which may leave out what is large."""
        return self

    @property
    def aim(self) -> str | None:
        """The audit's name for the gap that it narrows."""
        return None

    @property
    def reads_reference(self) -> bool:
        """Whether it needs a second model's scores."""
        return False

    @property
    def reads_neighbours_scores(self) -> bool:
        return False

    def notes(self, given: AnyPredictions) -> Iterable[str]:
        return ()

    def warnings(self) -> Iterable[str]:
        return ()

    def later_warnings(self, stage: Stage, rows: Array) -> Iterable[str]:
        """Those that hold when it has been saved, and decides these rows."""
        return ()
