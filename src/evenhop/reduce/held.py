"""A graph and a model's answers, as an engine holds them. Each engine has a subclass of both."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, Protocol

import numpy as np

from evenhop.graph import SPLIT_NAMES, Array, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.graph.model import own_spelling
from evenhop.graph.predictions import joint_split
from evenhop.graph.timing import Timing
from evenhop.measures.cells import AucSums
from evenhop.measures.settings import AuditSettings
from evenhop.measures.tasks import TASKS
from evenhop.measures.tasks.kind import TaskKind
from evenhop.reduce.reducer import C, Drawn, Key, Named, Reducer
from evenhop.reduce.sql.graph import SqlAnswers, SqlGraph, SqlPredictions
from evenhop.support.warning import warn

if TYPE_CHECKING:
    from evenhop.reduce.audited import Audited
    from evenhop.reduce.memory.metrics import Metric, UsersMetrics
    from evenhop.reduce.sums import Summer

ADDS_UP = 1e-5
"""Two scores whose sum is this near to 1 are a probability and its complement."""
COMPLEMENTARY = 1e-12
"""And with this, a threshold on one is a threshold on its share."""
AnyPredictions = Predictions | SqlPredictions
AnyAnswers = Answers | SqlAnswers | AnyPredictions


class Structure(NamedTuple, Generic[C]):
    """Where each node sits, among all the edges or those of one kind."""

    degree: C
    """With the settings' hops and direction."""
    homophily: C
    """Missing for a node with too few known neighbours."""
    homophily_bin: C | None
    """None where homophily is no share, as for numbers."""


class Items(NamedTuple, Generic[C]):
    """The items of a ranking, with the measures of each."""

    reducer: Reducer[C]
    degree: C
    is_held_out: C
    summers: Sequence[Summer[C]]
    k: int
    total: int
    shown: int
    """How many are on some audited node's list."""


class OneScore(NamedTuple, Generic[C]):
    """Of two classes, the single score that a threshold applies to."""

    form: Literal["own", "share", "difference"]
    """It is the positive class's own, its share of the two scores, or its lead over the other."""
    values: C
    is_softmax: bool = False
    """Whether the user's threshold is on the probability that the difference gives."""


class Ranker(Protocol[C]):
    def within(self, divisions: Sequence[Key[C]]) -> list[AucSums]:
        """For each division of the audited nodes, the AUC in each of its groups."""


class Formula(NamedTuple):
    """Decisions that need only a node's group and its own scores, in terms that any database can work out.

    The class with the largest gain · p + offset wins, where p = softmax(slope · logits + bias).
    """

    classes: tuple[str, ...]
    slopes: Array
    """[group, 1]. The others are [group, class]."""
    biases: Array
    gains: Array
    offsets: Array


class ByFormulas(Protocol[C]):
    """A classifier's decisions in a database, which each step changes. `score` is their decision score."""

    score: C

    @property
    def predictions(self) -> AnyPredictions: ...

    def widest_margin(self) -> float:
        """The most by which a node's highest score exceeds its lowest."""

    def rescore(self, group: Key[C], formula: Formula, threshold: float | None) -> None:
        """The formula's probabilities become the scores. A threshold decides in place of its gains."""

    def adjust(self, group: Key[C], formula: Formula) -> None:
        """The formula decides, and the scores stay. On a tie, so does the decision."""

    def finish(self, top_k: int | None, is_audited: C) -> float | None:
        """As `fixes.rule.final_decisions`. With a queue, it gives the decision score that the last node had."""


class HeldGraph(ABC, Generic[C]):
    """Its columns are those of `nodes`."""

    nodes: Reducer[C]
    ids: C
    count: int
    edges: int | None
    """How many there are, or None if none were given."""
    things: int | None
    is_one_graph: bool
    """False where edges lead to things, or each node has its own time."""
    is_dated: bool
    edge_types: Sequence[str] | None
    """Even a single one. None if the edges have no types."""
    has_features: bool
    labels: Named[C]
    is_labelled: C
    """Whether a node's true class, number or set of labels is known."""
    split: Key[C] | None
    sample_weights: C | None
    """As the user gave them. Count by `Grouped.weighing`, which also covers labels that came without any."""
    timing: Timing[C] | None
    attributes: Mapping[str, Named[C] | C]
    """At least those that an option or a rule names."""
    attribute_names: Sequence[str]
    """Of them all."""
    in_memory: Graph | None = None
    """The graph itself, for the work that needs its arrays."""

    def __init__(self, graph: Graph | SqlGraph, settings: AuditSettings) -> None:
        self.settings = settings
        self.name, self.task, self.classes = graph.name, graph.task, graph.classes
        self.sensitive, self.controls = graph.sensitive, graph.controls
        self.notes, self.warnings, self.sample_weight_column = graph.notes, graph.warnings, graph.sample_weight_column
        self.unused_times = graph.unused_times
        self.has_target, self.labels_are_texts = graph.target is not None, graph.labels_are_texts

    @abstractmethod
    def structure(self, kind: str | None = None) -> Structure[C]: ...

    def degree(self, kind: str | None = None) -> C:
        return self.structure(kind).degree

    @abstractmethod
    def counting(self, hops: int, direction: str) -> HeldGraph[C]:
        """The same graph, with degree and strength counted in this way."""

    @abstractmethod
    def as_it_was(self, is_in_time: C, stand_in: int) -> HeldGraph[C]:
        """The same graph, in which no later node can change an earlier one's structure.

        A label that is not in time is replaced by the class `stand_in`, which is -1 for none.
        """

    @abstractmethod
    def estimated_bins(self, kind: str | None, bins: int, predicted: Named[C], known: Key[C]) -> Key[C]:
        """Each node's bin of local homophily, with the `predicted` class where no label is `known`."""

    @property
    def kinds(self) -> Sequence[str]:
        """The types of edge, if there are several."""
        return self.edge_types if self.edge_types and len(self.edge_types) > 1 else ()

    @property
    @abstractmethod
    def neighbours(self) -> C:
        """How many each node has, whatever the settings."""

    @property
    @abstractmethod
    def alike_neighbours(self) -> tuple[C, C]:
        """How many have a node's class, and how many have any. There must be edges, and no target but classes."""

    @property
    @abstractmethod
    def strength(self) -> C | None: ...

    @property
    @abstractmethod
    def tenure(self) -> C | None: ...

    @abstractmethod
    def model(self, answers: AnyAnswers) -> HeldModel[C]:
        """The answers must have been read with this graph."""

    @abstractmethod
    def coin(self, salt: int) -> Key[C]:
        """0 or 1 for each node at random, by its id alone."""

    @abstractmethod
    def draw_probes(self, is_audited: C, divisions: Sequence[C], random: np.random.Generator) -> Drawn[C]:
        """`divisions` are the codes of the groups that will be compared."""

    @abstractmethod
    def ranker(self, scores: Sequence[C], audited: Audited[C], probes: Drawn[C] | None, weights: C | None) -> Ranker[C]:
        """`scores` has a column for each of the models, higher for the positive class."""

    @abstractmethod
    def twins(self, is_audited: C, is_training: C) -> int | None:
        """The audited nodes that have the label and the neighbours of a training node, through which a label can leak.

        None without one graph among the nodes.
        """

    def warn(self, message: str) -> None:
        """Issue a warning, and keep it for the report."""
        self.warnings += (message,)
        warn(message)

    def attribute_name(self, name: str) -> str:
        return own_spelling(name, self.attribute_names, self.name)

    def by_formulas(self, given: AnyPredictions, positive: int | None) -> ByFormulas[C]:
        raise NotImplementedError("In memory, each fix applies itself.")

    def joint_split(self, *splits: Key[C] | None) -> Key[C] | None:
        given = list({id(each): each for each in splits if each is not None}.values())
        return self.nodes.derive(joint_split, len(SPLIT_NAMES), *given) if len(given) > 1 else next(iter(given), None)  # type: ignore[arg-type]


class HeldModel(ABC, Generic[C]):
    """Of a classifier, only the further columns and a user's metrics are means."""

    decisions: AnyPredictions | None
    """None unless the model is a classifier."""
    predicted: Named[C]
    """Only a classifier has it."""
    own_split: Key[C] | None
    has_answer: C
    is_due: C | None = None
    """For a task that says by itself who is due an answer, as a ranking does."""

    def __init__(self, graph: HeldGraph[C], answers: Answers | SqlAnswers) -> None:
        self.graph, self.has_further_columns = graph, bool(answers.columns)
        self.task = "measure" if answers.predicted is None else graph.task
        self.kind: TaskKind | None = TASKS.get(self.task)

    @cached_property
    def split(self) -> Key[C] | None:
        return None if self.is_due is not None else self.graph.joint_split(self.graph.split, self.own_split)

    @property
    def is_labelled(self) -> C:
        """Whether a node has a true value. Where the task says who is due an answer, all of those have."""
        return self.graph.is_labelled if self.is_due is None else self.is_due

    @property
    @abstractmethod
    def scores(self) -> Sequence[C]:
        """A classifier's, for each class, or none."""

    @abstractmethod
    def one_score(self, positive: int, are_probabilities: bool) -> OneScore[C]: ...

    @abstractmethod
    def positive_score(self, column: int, is_audited: C) -> C:
        """Of two classes, a score that is higher for the one in this column."""

    @abstractmethod
    def top_score(self) -> C:
        """The highest of a classifier's scores."""

    @abstractmethod
    def margin(self, column: int, where: C) -> tuple[Reducer[C], C]:
        """A class's log-odds against the likeliest other, with a reducer of the nodes that has this column too."""

    @abstractmethod
    def summers(self, is_audited: C) -> list[Summer[C]]:
        """One for each measure that is a mean: first the task's, then the further columns'."""

    @abstractmethod
    def items(self, is_audited: C, weights: C | None = None) -> Items[C] | None:
        """Only a ranking has any. The nodes' sample `weights` weigh what each adds to an item."""

    @abstractmethod
    def constant(self, is_audited: C, weights: C | None) -> float | None:
        """The first measure, for the best model that gives every node the same answer."""

    @abstractmethod
    def listed_values(self) -> dict[str, Named[C] | C]:
        """Any `label` and `prediction` that are numbers or sets, for a listing."""

    def users_metrics(
        self, functions: Mapping[str, Metric], is_audited: C, weights: C | None, random: np.random.Generator
    ) -> UsersMetrics:
        raise NotImplementedError("Python functions need the memory engine.")


def split_key(codes: C | None) -> Key[C] | None:
    return None if codes is None else Key(codes, len(SPLIT_NAMES))
