"""A model's answers on a graph: whom they are judged on, and the values that their means are taken of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.answers import Answers, Rankings, labelled_nodes
from evenhop.graph.arrays import all_of
from evenhop.graph.columns import as_number
from evenhop.graph.groups import quantiles
from evenhop.graph.predictions import joint_split, nodes_to_audit
from evenhop.measures.axes import ITEM_DEGREE, Axis, cut_axis, is_homophily
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.means import Mean, Scored
from evenhop.measures.measure import COVERAGE
from evenhop.measures.tasks import TASKS
from evenhop.measures.tasks.kind import TaskKind
from evenhop.records.measures import RATES
from evenhop.reduce.memory.audited import Audited, Selected
from evenhop.reduce.memory.grouped import Grouped
from evenhop.reduce.memory.metrics import Arguments
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ModelOptions, TaskOptions


@dataclass(frozen=True, eq=False)
class ModelAnswers:
    """Of a classifier, only the further columns and metrics are means."""

    graph: Graph
    answers: Answers

    @classmethod
    def of(cls, graph: Graph, given: Answers | Predictions) -> ModelAnswers:
        return cls(graph, given if isinstance(given, Answers) else Answers(given, split=given.split))

    @property
    def decisions(self) -> Predictions | None:
        """None unless the model is a classifier."""
        return self.answers.predicted if isinstance(self.answers.predicted, Predictions) else None

    @property
    def task(self) -> str:
        return "measure" if self.answers.predicted is None else self.graph.task

    @property
    def kind(self) -> TaskKind | None:
        return TASKS.get(self.task)

    @property
    def names_of_rates(self) -> list[str]:
        """The names that a classifier's own measures and gaps have taken."""
        return [] if self.decisions is None else [*RATES, *ALL_GAPS]

    @property
    def split(self) -> Array | None:
        """None also for a task that says by itself who is due an answer, as a ranking does."""
        if self.kind is not None and self.kind.due is not None:
            return None
        return joint_split(self.graph.split, self.answers.split)

    def _has_answer(self) -> Array:
        if self.decisions is not None:
            return self.decisions.predicted.codes >= 0
        if self.kind is not None:
            return self.kind.has_answer(self.answers.predicted)
        has_none: Array = all_of([np.isnan(column) for column in self.answers.columns.values()])
        return ~has_none

    def select(self, split: Array | None) -> Selected:
        """The nodes to audit."""
        if self.kind is None or self.kind.due is None:
            return Selected(*nodes_to_audit(self._has_answer(), split, self.graph))
        due = self.kind.due(self.answers.predicted)
        rows = np.flatnonzero(due & self._has_answer())
        if not rows.size:
            raise InputError(
                f"No node has both a list and a held-out edge. Check {ModelOptions.predictions} and "
                f"{TaskOptions.truth}."
            )
        return Selected(rows, due)

    def score(self, rows: Array) -> list[Scored]:
        """Each measure's values for the audited nodes in `rows`: first the task's, then the further columns'."""
        own = self.kind.score(self.graph.target, self.answers.predicted, rows) if self.kind else ()
        return [*own, *self._score_columns(rows)]

    def _score_columns(self, rows: Array) -> Iterator[Scored]:
        """They have no better direction and no strata, since nobody has named any."""
        for name, column in self.answers.columns.items():
            known = np.flatnonzero(~np.isnan(column[rows]))
            yield Scored(Mean(name, name), known, column[rows[known]])

    def labelled(self, rows: Array) -> Array:
        """[audited node]: whether it has a true value. Where the task says who is due an answer, all of those have."""
        return np.full(len(rows), True) if self.kind and self.kind.due else labelled_nodes(self.graph)[rows]

    def score_items(self, rows: Array) -> list[Scored]:
        """Each measure's values for the items. Only a ranking has any."""
        score = self.kind.score_items if self.kind else None
        return [] if score is None else list(score(self.answers.predicted, rows))

    def item_axis(self) -> Axis | None:
        rankings = self.answers.predicted
        if not isinstance(rankings, Rankings):
            return None
        return cut_axis(ITEM_DEGREE, rankings.item_degree, quantiles(rankings.item_degree))

    def constant(self, rows: Array) -> float | None:
        """The first measure, for the best model that gives every node the same answer."""
        truth = self.graph.target
        return None if self.kind is None or truth is None else self.kind.constant(truth[rows])

    def arguments(self, rows: Array) -> Arguments:
        """The true and the predicted values, as a user's metric takes them."""
        if self.decisions is not None:
            return _of_classes(Audited.select(self.graph, self.decisions), self.graph.nodes, rows)
        if self.kind is None or self.kind.as_arguments is None:
            raise InputError("`metrics` need a label and a prediction for each node: a class, a number or a set.")
        return Arguments(*(each[rows] for each in self.kind.as_arguments(self.graph.target, self.answers.predicted)))


def _of_classes(audited: Audited, nodes: int, rows: Array) -> Arguments:
    """Classes that are whole numbers, or true and false, are given as numbers, as scikit-learn's defaults expect."""
    numbers = [as_number(name) for name in audited.classes]
    names = np.array(audited.classes)
    is_against_the_rest = audited.classes[0] == f"not {audited.classes[-1]}"
    if is_against_the_rest:
        names = np.arange(2)
    elif all(number is not None and number.is_integer() for number in numbers) and len(set(numbers)) == len(numbers):
        names = np.array(numbers).astype(np.int64)
    true, predicted = np.full((2, nodes), -1)
    true[audited.rows], predicted[audited.rows] = audited.labels, audited.predicted
    return Arguments(names[true[rows]], names[predicted[rows]], true[rows] >= 0)


def axes_of_means(grouped: Grouped) -> dict[str, Axis]:
    """The axes, without any of homophily that no node has a value for, as in a ranking or without labels."""
    return {name: axis for name, axis in grouped.axes.items() if not (is_homophily(name) and axis.undefined[1].all())}


def held_out(items: Axis, of_items: Sequence[Scored]) -> Array:
    """[item]: whether it has a held-out edge, and so a value of the first measure."""
    return np.isin(np.arange(len(items.groups.codes)), of_items[0].rows)


def require_own_names(names: Sequence[str], taken: Sequence[str]) -> None:
    """Refuse a measure whose name, in any case, is another's or is that of a column in the table of groups."""
    keys = [name.casefold() for name in (*names, *taken, COVERAGE, "axis", "group", "nodes", "labelled", "in_gaps")]
    if repeated := [name for name in dict.fromkeys(names) if keys.count(name.casefold()) > 1]:
        raise InputError(f"The audit has a measure called {listing(repeated)} already. Rename the column or metric.")
