"""Which audited nodes to label next."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import places_within, spread
from evenhop.graph.classes import log_softmax
from evenhop.graph.columns import position_of
from evenhop.measures.cells import LEAST_PROBABILITY
from evenhop.reduce import HeldModel
from evenhop.reduce.audited import Audited, select, select_classified
from evenhop.reduce.axes import make_axes
from evenhop.reduce.hashing import draws, new_salts, scrambled
from evenhop.reduce.labelled_shares import with_few_labels
from evenhop.reduce.weighing import weigh
from evenhop.stats import allocation
from evenhop.support.errors import InputError
from evenhop.support.options import SampleOptions

_ROUND_BUDGETS = [step * 10**power for power in range(8) for step in (100, 120, 150, 200, 250, 300, 400, 500, 600, 800)]
_TRUST_IN_DECISIONS, _TRUST_IN_SCORES = 0.6, 0.9


class Plan:
    """Its arrays have a row for each audited node, in the order of the ids, so that no figure depends on the file's."""

    def __init__(self, model: HeldModel[Array]) -> None:
        held, decisions = model.graph, model.decisions
        assert held.in_memory is not None
        self.graph, self.model = held.in_memory, model
        self.audited = audited = (
            select(model, model.split)
            if decisions is None
            else select_classified(model, model.split, decisions.positive)
        )
        by_id = np.argsort(self.graph.id_ranks)
        self.rows = rows = by_id[audited.is_audited[by_id]]
        self.is_open = ~model.is_labelled[rows]
        self.unlabelled = int(self.is_open.sum())
        axes = make_axes(held, audited.is_audited)
        self.weighing = weigh([audited], lambda: axes)
        self.axes = {}
        for name, axis in axes.items():
            groups = axis.defined(held.nodes).codes[rows]
            if (name == "degree" or axis.attribute) and len(present := np.unique(groups[groups >= 0])) > 1:
                self.axes[name] = np.where(groups < 0, -1, present.searchsorted(groups))
        self.everyone = np.zeros(len(rows), np.int64)
        self.score = self.everyone if (score := audited.score()) is None else score[rows]
        self.predicted, self.positive, classes = self.everyone, None, 1
        if isinstance(audited, Audited):
            self.predicted, self.positive, classes = (
                audited.predicted.codes[rows],
                audited.positive,
                len(audited.classes),
            )
        self.is_hit = self.predicted[:, None] == np.arange(classes)

    def strata(self, budget: int) -> Array:
        """[unlabelled node]"""
        keys = [each[self.is_open] for each in (self.predicted, *self.axes.values(), self.score)]
        return allocation.strata(allocation.inclusion(self.shares, budget), keys)

    def draw(self, budget: int, seed: int) -> tuple[Array, Array]:
        """The rows of one node from each stratum, shuffled, and the sizes of their strata."""
        self._require_budget(budget)
        strata, rows = self.strata(budget), self.rows[self.is_open]
        # A second round with the same seed must not inherit the first one's luck.
        lot, place = new_salts(np.random.default_rng([seed, self.unlabelled]), 2)
        tokens = scrambled(self.graph.id_ranks[rows])
        drawn = np.flatnonzero(places_within(strata, draws(tokens, lot)) == 0)
        drawn = drawn[np.argsort(draws(tokens[drawn], place))]
        return rows[drawn], np.bincount(strata)[strata[drawn]]

    def least_budget(self, is_enough: Callable[[int], bool]) -> int | None:
        """A round one, or all the unlabelled nodes."""
        budgets = [*(each for each in _ROUND_BUDGETS if each < self.unlabelled), self.unlabelled]
        return [*budgets, None][bisect_left(budgets, True, key=is_enough)]

    def weights(self, budget: int) -> Array:
        """[node]: what its label will count, if it has one."""
        return spread(1 / allocation.inclusion(self.shares, budget), np.flatnonzero(self.is_open), len(self.rows), 1)

    def _reaches_each_decision(self, budget: int) -> bool:
        """An audit states no recall where a decision has almost no labels. The draw may fall a few short."""
        nodes, labels = np.bincount(self.predicted), 0.9 * np.bincount(self.predicted, 1 / self.weights(budget))
        return not with_few_labels(np.column_stack([nodes - labels, labels])[:, None]).any()

    def _require_budget(self, budget: int) -> None:
        option = SampleOptions.budget
        if not self.unlabelled:
            raise InputError(
                f"All {len(self.rows):,} audited nodes have a label, so there is none to draw. For narrower intervals, "
                "give predictions for more nodes, and mark them as `test` if there is a split."
            )
        if budget > self.unlabelled:
            raise InputError(
                f"{option} is {budget:,}, and only {self.unlabelled:,} of the {len(self.rows):,} audited nodes have no "
                f"label. Pass {option(self.unlabelled)} to label them all."
            )
        if budget < (fewest := self.least_budget(self._reaches_each_decision) or self.unlabelled):
            raise InputError(
                f"{option} is {budget:,}, and so few labels cannot stand for {self.unlabelled:,} nodes. Pass "
                f"{option(fewest)} or more."
            )

    @cached_property
    def logits(self) -> Array:
        """[node, class]: the logarithm of each label's chance, if the model is taken at its word."""
        decisions, logits = self.model.decisions, np.full(self.is_hit.shape, np.log(LEAST_PROBABILITY))
        if not isinstance(self.audited, Audited) or decisions is None or decisions.scores is None:
            return _logarithms(_drawn_to_the_mean(self.is_hit, _TRUST_IN_DECISIONS))
        if decisions.has_queue and not decisions.are_probabilities:
            return _logarithms(self._by_rank())  # Such a score may be on any scale.
        scores = decisions.scores[self.rows]
        columns = [position_of(name, self.audited.classes) or 0 for name in decisions.classes]
        logits[:, columns] = _logarithms(scores) if decisions.are_probabilities else log_softmax(scores)
        return logits

    @cached_property
    def shares(self) -> Array:
        """[unlabelled node]: of the budget."""
        if self.positive is None or self.score is self.everyone:
            chances = _drawn_to_the_mean(np.exp(self.logits), _TRUST_IN_SCORES)
        else:
            chances = self._by_rank()
        return np.asarray(allocation.importance(chances, self.is_hit, list(self.axes.values()))[self.is_open])

    def _by_rank(self) -> Array:
        own = allocation.chances_by_rank(self.score, self.is_hit[:, self.positive].mean())[:, None]
        return np.where(np.arange(2) == self.positive, own, 1 - own)


def _logarithms(chances: Array) -> Array:
    return np.asarray(np.log(chances.clip(LEAST_PROBABILITY)))


def _drawn_to_the_mean(chances: Array, trust: float) -> Array:
    return np.asarray(trust * chances + (1 - trust) * chances.mean(axis=0))
