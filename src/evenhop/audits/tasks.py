"""Whom an audit of means judges, and the values that it judges them by."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evenhop.engines.audited import Audited, Selected
from evenhop.engines.metrics import Arguments
from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.answers import Answers, Rankings
from evenhop.graph.columns import as_number
from evenhop.graph.groups import quantiles
from evenhop.graph.predictions import joint_split, nodes_to_audit
from evenhop.measures.axes import Axis, cut_axis
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.means import Scored
from evenhop.measures.measure import BETTER_OVERALL, COVERAGE
from evenhop.measures.targets import TARGETS, Target, score_columns
from evenhop.records.task_audit import ITEM_DEGREE
from evenhop.relational.rowwise import all_of
from evenhop.support.errors import InputError, listing


@dataclass(frozen=True, eq=False)
class Task:
    """A model's answers with their target. Of a classifier, only the further columns and metrics are means."""

    graph: Graph
    answers: Answers

    @property
    def target(self) -> Target | None:
        return None if self.answers.predicted is None else TARGETS.get(self.graph.task)

    @property
    def name(self) -> str:
        return "measure" if self.target is None else self.graph.task

    @property
    def names_in_use(self) -> list[str]:
        """The names of measures and gaps that a classifier's own audit has taken."""
        return [*BETTER_OVERALL, *ALL_GAPS] if isinstance(self.answers.predicted, Predictions) else []

    @property
    def split(self) -> Array | None:
        """None also for a target that says by itself who is due an answer, as a ranking does."""
        if self.target is not None and self.target.due is not None:
            return None
        return joint_split(self.graph.split, self.answers.split)

    def _has_answer(self) -> Array:
        if isinstance(self.answers.predicted, Predictions):
            return self.answers.predicted.predicted.codes >= 0
        if self.target is not None:
            return self.target.has_answer(self.answers.predicted)
        has_none: Array = all_of([np.isnan(column) for column in self.answers.columns.values()])
        return ~has_none

    def select(self, split: Array | None) -> Selected:
        """The nodes to audit."""
        if self.target is None or self.target.due is None:
            return Selected(*nodes_to_audit(self._has_answer(), split, self.graph))
        due = self.target.due(self.answers.predicted)
        rows = np.flatnonzero(due & self._has_answer())
        if not rows.size:
            raise InputError("No node has both a list and a held-out edge. Check --predictions and --truth.")
        return Selected(rows, due)

    def score(self, rows: Array) -> list[Scored]:
        """Each measure's values for the audited nodes in `rows`: first the target's, then the further columns'."""
        own = self.target.score(self.graph.target, self.answers.predicted, rows) if self.target else ()
        return [*own, *score_columns(self.answers.columns, rows)]

    def score_items(self, rows: Array) -> list[Scored]:
        """Each measure's values for the items. Only a ranking has any."""
        score = self.target.score_items if self.target else None
        return [] if score is None else list(score(self.answers.predicted, rows))

    def item_axis(self) -> Axis | None:
        rankings = self.answers.predicted
        if not isinstance(rankings, Rankings):
            return None
        return cut_axis(ITEM_DEGREE, rankings.item_degree, quantiles(rankings.item_degree))

    def constant(self, rows: Array) -> float | None:
        """The first measure, for the best model that gives every node the same answer."""
        truth = self.graph.target
        return None if self.target is None or truth is None else self.target.constant(truth[rows])

    def arguments(self, rows: Array) -> Arguments:
        """The true and the predicted values, as a user's metric takes them."""
        predictions = self.answers.predicted
        if isinstance(predictions, Predictions):
            return _of_classes(Audited.select(self.graph, predictions), self.graph.nodes, rows)
        if self.target is None or self.target.as_arguments is None:
            raise InputError("`metrics` need a label and a prediction for each node: a class, a number or a set.")
        return Arguments(*(each[rows] for each in self.target.as_arguments(self.graph.target, predictions)))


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


def require_own_names(names: Sequence[str], taken: Iterable[str]) -> None:
    """Refuse a measure whose name, in any case, is another's or is that of a column in the table of groups."""
    keys = [name.casefold() for name in (*names, *taken, COVERAGE, "axis", "group", "nodes", "labelled", "in_gaps")]
    if repeated := [name for name in dict.fromkeys(names) if keys.count(name.casefold()) > 1]:
        raise InputError(f"The audit has a measure called {listing(repeated)} already. Rename the column or metric.")
