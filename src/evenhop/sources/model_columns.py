"""The few facts about a classifier's columns that its reading goes by, and the few columns that it makes of them.

The rules and the messages are in the modules that ask. They never look into a column, so it may be held in any form.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from evenhop.graph import Array
from evenhop.graph.classes import SUM_TOLERANCE
from evenhop.graph.columns import Classes as Classes
from evenhop.graph.rounding import without_noise

Numbers = Any
"""A column of numbers, of which some may be missing."""
AnyPredictions = Any
"""It has the fields of `Predictions`, with columns in the form that `ModelColumns` holds them in."""
AnyGraph = Any
"""Likewise for a `Graph`."""

ROUNDING = 1e-3
"""How far past 0 or 1 a probability may be, after sums in low precision."""
NOISE = 1e-6


OwnClasses = TypeVar("OwnClasses", bound=Classes)


@dataclass(frozen=True)
class Found:
    """The rows of a model's table that meet a condition."""

    count: int
    first: Callable[[], tuple[int, list[float]]]
    """It finds the number of the first, from 0, and its scores."""


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Of one score, or of a score for each class. An extreme of no numbers is NaN."""

    lowest: float
    highest: float
    worst_sum: float
    """How far from 1 a row's scores add up."""
    scored: int
    """The rows whose scores are all finite."""
    unscored: Found
    """The other rows, but for those that have no predicted class either."""
    outside: Found
    """The rows with a score that is more than `ROUNDING` outside 0 to 1."""
    are_outside_whole: bool
    """Whether the first score of each of those is a whole number."""
    have_at_most: Mapping[int, bool]
    """Whether the scored rows have no more than so many decimals, but for `NOISE`. The keys are `sum_tolerances`'."""
    misfits: Mapping[int, Found]
    """For each of `sum_tolerances`: the scored rows that are outside, or do not add up to 1."""


def sum_tolerances(classes: int) -> dict[int, float]:
    """How far from 1 a row's sum may be. A score written with one or two decimals may be off by half the last.

    The keys are those decimals, and then 0 for any others.
    """
    worst = {decimals: classes * 0.5 * 10.0**-decimals for decimals in (1, 2)}
    wider = {decimals: each + NOISE for decimals, each in worst.items() if each > SUM_TOLERANCE}
    return {**wider, 0: SUM_TOLERANCE + NOISE}


@dataclass(frozen=True)
class Side:
    """The scores of the nodes that have one of two decisions. An extreme of no numbers is NaN."""

    nodes: int
    scored: int
    lowest: float
    highest: float
    total: float

    @property
    def is_finite(self) -> bool:
        return self.scored == self.nodes and not np.isinf([self.lowest, self.highest]).any()

    @property
    def mean(self) -> float:
        """Without the last digits, which depend on the order of the sum."""
        return float(np.clip(without_noise(np.array(self.total / self.scored)), self.lowest, self.highest))

    def __or__(self, other: "Side") -> "Side":
        lowest, highest = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        return Side(self.nodes + other.nodes, self.scored + other.scored, lowest, highest, self.total + other.total)


@dataclass(frozen=True, eq=False)
class Scores:
    """A column for each class."""

    columns: Sequence[Numbers]
    are_probabilities: bool
    are_from_0_to_1: bool


@dataclass(frozen=True, eq=False)
class Undecided:
    """A model of two classes, before a threshold or a queue has decided."""

    columns: "ModelColumns[Any]"
    predictions: AnyPredictions
    """Every node that has a score is in one class or the other as yet."""
    score: Numbers
    """What the threshold or the queue goes by."""
    own_flags: Any
    """Whether the model itself predicts the positive class, as `Classes`. None if it has no decisions."""


@dataclass(frozen=True, eq=False)
class Cut:
    """What a threshold or a queue decides."""

    predicted: Classes
    differing: int
    """How many judged nodes have another decision of their own. One that scores on the cut may have either."""
    tied: int = 0
    """How many audited nodes have the queue's last score."""
    places: int = 0
    """How many of those are in the queue."""


class ModelColumns(ABC, Generic[OwnClasses]):
    """`vectors`, `pairs` and `few_categories` read the `table`, and give columns with a row for each of its rows.

    All other methods work on columns with a row for each node, as `over_nodes` makes them.
    """

    def __init__(self, table: Any, taken: Collection[int | None]) -> None:
        """`taken` are the table's columns that have another role, such as the ids."""
        self.table, self.taken = table, taken
        self.where: str = table.where

    def expect(self, columns: Sequence[int]) -> None:
        """These columns of the table are about to be read, which may be quicker for all at once."""

    @abstractmethod
    def vectors(self, column: int) -> Sequence[Numbers] | None:
        """A column for each entry, or None for a column of single values."""

    @abstractmethod
    def pairs(self, column: int) -> dict[str, Numbers]:
        """Each class's scores, from cells that list (class, score) pairs. One that is left out is missing."""

    @abstractmethod
    def few_categories(self, columns: Sequence[int], most: int) -> Sequence[OwnClasses | None]:
        """For each column, its categories, or None if it has more than `most` or holds fractions."""

    @abstractmethod
    def over_nodes(self, columns: Sequence[Any]) -> list[Any]:
        """The same values, in the order of the nodes. They are missing for a node that the table does not list."""

    @abstractmethod
    def distinct(self, values: Numbers, labels: Sequence[float], most: int) -> Array:
        """The different numbers in order. Beside the `labels`, one fraction and `most` + 1 others will do."""

    @abstractmethod
    def survey(self, scores: Sequence[Numbers], predicted: OwnClasses | None) -> Survey: ...

    @abstractmethod
    def sides(self, score: Numbers, all_flags: Sequence[OwnClasses]) -> list[tuple[Side, Side]]:
        """For each column of two classes, the nodes in the first and those in the second."""

    @abstractmethod
    def beyond(self, score: Numbers, flags: OwnClasses, cuts: tuple[float, float]) -> Array:
        """[class, below or above]: how many nodes of each of two classes score beyond that class's cut."""

    @abstractmethod
    def crossed(self, *columns: OwnClasses) -> list[Array]:
        """Each column's codes in the combinations that the table's rows have, and then how many rows have each."""

    @abstractmethod
    def as_classes(self, values: Numbers, distinct: Array) -> OwnClasses:
        """`distinct` are all of the values."""

    @abstractmethod
    def best_scored(self, scores: Sequence[Numbers], classes: tuple[str, ...]) -> OwnClasses:
        """The first class with the highest score. It is missing unless all of a node's scores are finite."""

    @abstractmethod
    def is_on_the_cut(self, decided: AnyPredictions) -> OwnClasses:
        """The code is 1 where the score equals the threshold, or without one where two classes score highest."""

    @abstractmethod
    def complement(self, score: Numbers) -> Numbers:
        """1 less the score."""

    @abstractmethod
    def turned(self, score: Numbers, unless: OwnClasses | None = None) -> Numbers:
        """The complement without noise. Nodes that have the code 1 in `unless` keep their score."""

    @abstractmethod
    def negated(self, score: Numbers) -> Numbers: ...

    @abstractmethod
    def clipped(self, score: Numbers) -> Numbers:
        """From 0 to 1."""

    @abstractmethod
    def zeros(self) -> Numbers:
        """0 for each node that the table lists."""

    @abstractmethod
    def below_all(self, scores: Sequence[Numbers], by: float) -> Numbers:
        """Each node's lowest score, less so much."""

    @abstractmethod
    def as_shares(self, scores: Sequence[Numbers]) -> Sequence[Numbers]:
        """Clipped, and divided by their sum where that is not within `SUM_TOLERANCE` of 1."""

    @abstractmethod
    def softmax(self, logits: Sequence[Numbers], code: int) -> Numbers: ...

    @abstractmethod
    def log_odds(self, logits: Sequence[Numbers], code: int) -> Numbers: ...

    @abstractmethod
    def margin(self, decided: AnyPredictions) -> Numbers:
        """The second class's score less the first's."""

    @abstractmethod
    def predictions(self, predicted: OwnClasses, scores: Scores | None, **fields: Any) -> AnyPredictions: ...

    @abstractmethod
    def against_the_rest(self, predictions: AnyPredictions) -> AnyPredictions:
        """As `graph.predictions.against_the_rest`, for their positive class."""

    @abstractmethod
    def cut_at(self, model: Undecided, threshold: float) -> Cut: ...

    @abstractmethod
    def cut_queue(self, model: Undecided, length: int, compared: Sequence[AnyPredictions], graph: AnyGraph) -> Cut:
        """The queue is cut on the nodes on which all the `compared` models will be judged."""
