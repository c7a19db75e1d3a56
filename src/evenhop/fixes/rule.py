"""A rule: fitted fixes in a row, saved as JSON and applied to any later scores."""

import operator
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from msgspec import UNSET, Meta, UnsetType, field

from evenhop.fixes.base import Fitted, Fix, Formula, TradeOff
from evenhop.fixes.calibration import ScoreKind, require_kind
from evenhop.fixes.even_out.fix import READS
from evenhop.fixes.groups import RuleAxis, group_codes, group_names
from evenhop.fixes.operating_point import as_the_model_decides
from evenhop.fixes.stage import Decided, Stage, require_scores, scored_class, usable_labels
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.classes import are_probabilities
from evenhop.graph.columns import value_key, zero_padded_twins
from evenhop.graph.decisions import JUST_SHORT
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.predictions import nodes_to_audit, split_of, top_of_queue
from evenhop.records.document import Document, to_document
from evenhop.records.record import Count, Record, require, require_distinct
from evenhop.support.errors import InputError, listing
from evenhop.support.options.fixes import FIXES

RULE_FORMAT = 3
FIX_TYPES: dict[str, type[Fix]] = {name: pkgutil.resolve_name(home) for name, (home, _) in FIXES.items()}
if TYPE_CHECKING:
    AnyFix = Fix
else:
    AnyFix = reduce(operator.or_, FIX_TYPES.values())

RULE_READS = (
    "Take the steps in order. After one that gives new scores, predict `scored_class` from its `threshold` on, or else "
    f"the class with the largest cost * score. `even-out` keeps the scores. For it: {READS} With `top_k`, flag that "
    "many nodes, those furthest past their threshold."
)


class Rule(Record, frozen=True, kw_only=True, tag_field="format", tag=RULE_FORMAT):
    """One fix or several in a row. Its tables go by position, in the order of `classes`."""

    kind: Literal["rule"] = "rule"
    """What the document is."""
    version: str | UnsetType = UNSET
    """The version of evenhop that fitted it."""
    reads: str = RULE_READS
    """How to apply the rule, in words."""
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The names of the classes."""
    scores: ScoreKind
    """What the model's scores were when the rule was fitted. Later scores must be of the same kind."""
    positive: str | None
    """The class that you named with `--positive`, or that your score column speaks for. Otherwise null."""
    threshold: float | None
    """Your `--threshold`, on the model's own score. Otherwise null."""
    top_k: Annotated[int, Meta(ge=1, le=2**62)] | None
    """Your `--top-k`: the number of nodes to flag. Otherwise null."""
    costs: list[Annotated[float, Meta(ge=1e-6, le=1e14)]] | None
    """Your `--cost` of each class: what a right prediction of it is worth. Otherwise null."""
    scored_class: str | None
    """Of two classes, the one that the steps' thresholds and `decision_score` speak of. If it is null, that is the
    positive class, or else the rarer."""
    axes: Annotated[list[RuleAxis], Meta(min_length=1)]
    """The axes whose groups, crossed with each other, are the rule's groups."""
    group_nodes: list[Count]
    """How many of the nodes that it was fitted on were in each group, and last in `all others`."""
    fixes: Annotated[list[AnyFix], Meta(min_length=1)] = field(name="steps")
    """The fixes, in the order in which they apply."""
    edges: EdgeChoice | UnsetType = UNSET
    """Which edges counted. Absent if all did."""

    def __post_init__(self) -> None:
        self._check_classes()
        groups = group_names(self.axes)
        require(
            len(self.group_nodes) == len(groups), f"`group_nodes` must hold a number for each of {len(groups)} groups"
        )
        require_distinct("steps", (fix.name() for fix in self.fixes))
        operating_points = [each for each in (self.threshold, self.top_k, self.costs) if each is not None]
        require(len(operating_points) <= 1, "only one of `threshold`, `top_k` and `costs` may be set")
        has_queue = self.threshold is not None or self.top_k is not None
        require(self.positive is not None or not has_queue, "a `threshold` or `top_k` needs a `positive` class")
        for fix in self.fixes:
            fix.check(self.classes, groups)
            require(
                fix.keeps_scores or self.scored_class is not None or len(self.classes) != 2, "`scored_class` is null"
            )

    def _check_classes(self) -> None:
        keeps_zeros = bool(zero_padded_twins(self.classes))  # Whether `01` and `1` are two classes here.
        keys = [value_key(name, keeps_zeros) for name in self.classes]
        require_distinct("classes", keys)
        require("" not in keys, "one of `classes` has no name")
        require(
            self.costs is None or len(self.costs) == len(keys), "`costs` must hold one number for each of `classes`"
        )
        if self.positive is not None:
            is_a_class = value_key(self.positive, keeps_zeros) in keys
            require(len(keys) == 2 and is_a_class, "`positive` must be one of two `classes`")
        if self.scored_class is not None:
            require(len(keys) == 2 and self.scored_class in self.classes, "`scored_class` is not one of two `classes`")
            require(self.positive in (None, self.scored_class), "`positive` is not the `scored_class`")

    @property
    def attributes(self) -> list[str]:
        return [axis.attribute for axis in self.axes if axis.attribute is not None]

    @property
    def aim(self) -> str | None:
        """The audit's name for the gap that one of its fixes narrows."""
        return next((fix.aim for fix in self.fixes if fix.aim is not None), None)

    def to_dict(self) -> Document:
        return to_document(self)

    def require_fit(self, classes: Sequence[str], are_probabilities: bool) -> None:
        """Refuse a model of other classes, or with another kind of scores."""
        if list(map(value_key, classes)) != list(map(value_key, self.classes)):
            raise InputError(f"The rule is for the classes {listing(self.classes)}, not {listing(classes)}.")
        require_kind(are_probabilities, self.scores)

    def begin(self, graph: Graph, given: Predictions, reference: Predictions | None) -> tuple[Decided, Stage]:
        """The model's own decisions, and what the fixes need."""
        self.require_fit(given.classes, are_probabilities(require_scores(given)))
        graph = replace(graph, split=split_of(graph, given))
        costs = None if self.costs is None else np.array(self.costs)
        labels = usable_labels(graph, given.classes)
        positive = scored_class(given, labels) if self.scored_class is None else self.classes.index(self.scored_class)
        start = as_the_model_decides(given, costs, positive)
        group = group_codes(self.axes, graph, start.predictions)
        return start, Stage(
            graph=graph,
            classes=self.classes,
            labels=labels,
            group_names=group_names(self.axes),
            group=group,
            positive=positive,
            costs=costs,
            reference=reference,
            later_labels=None if graph.node_times is None else graph.labels.recoded(given.classes).codes,
        )

    def decide(self, decided: Decided, stage: Stage) -> Decided:
        for fix in self.fixes:
            decided = fix.apply(decided, stage)
        return decided

    def run(self, graph: Graph, given: Predictions, reference: Predictions | None = None) -> "Run":
        start, stage = self.begin(graph, given, reference)
        return Run(self, stage, start, self.decide(start, stage))

    def apply(self, graph: Graph, given: Predictions, reference: Predictions | None = None) -> Predictions:
        return self.run(graph, given, reference).end.predictions

    def plain_formula(self) -> Formula:
        """The model's own decisions, under the rule's costs."""
        ones = np.ones((len(self.group_nodes), len(self.classes)))
        return Formula(self.classes, ones[:, :1], 0 * ones, ones * (self.costs or 1), 0 * ones)

    def formula(self) -> Formula | None:
        """What the fixes come to, unless one needs more than a node's group and its own scores."""
        scores = last = self.plain_formula()
        for fix in self.fixes:
            if (after := fix.to_sql(scores)) is None:
                return None
            scores, last = scores if fix.keeps_scores else after, after
        return last


@dataclass(frozen=True, eq=False)
class Run:
    """A rule with its decisions on some nodes, before any queue is cut to its length."""

    rule: Rule
    stage: Stage
    start: Decided
    """As the model decides."""
    end: Decided
    """After the last fix."""
    fits: Sequence[Fitted] = ()
    """One for each fix, if the rule was fitted on these nodes."""

    @property
    def trade_off(self) -> TradeOff | None:
        return next((each.trade_off for each in self.fits if each.trade_off), None)


def final_decisions(decided: Decided, top_k: int | None, stage: Stage) -> Decided:
    """The last fix's decisions, with the queue cut to `top_k`.

    Of two classes, the positive one is then predicted just where the decision score is 0 or more.
    """
    predictions, score, positive = decided.predictions, decided.decision_score, stage.positive
    if positive is None:
        return decided
    codes = predictions.predicted.codes
    if top_k is not None:
        audited, _ = nodes_to_audit(codes >= 0, stage.graph.split)
        flagged = top_of_queue(score, top_k, audited, stage.graph.ids)
        codes = np.where(codes < 0, -1, np.where(flagged, positive, 1 - positive)).astype(np.int32)
        predictions = replace(
            predictions, predicted=Categories(codes, predictions.classes), threshold=None, top_k=top_k
        )
        score = score - last_in_queue(decided.decision_score, flagged)
    return Decided(predictions, np.where(codes == positive, np.maximum(score, 0), np.minimum(score, JUST_SHORT)))


def last_in_queue(score: Array, flagged: Array) -> float:
    """The lowest score that is flagged."""
    return float(score[flagged].min())
