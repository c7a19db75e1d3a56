"""A saved rule's decisions in a database, from its fixes' formulas. In memory, `evenhop.fixes` makes the same ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhop.graph.decisions import JUST_SHORT, SMALLEST_PROBABILITY, TIED, log_odds_of, two_class_factors
from evenhop.reduce.held import Formula
from evenhop.reduce.reducer import Key
from evenhop.reduce.sql import scores
from evenhop.reduce.sql.expressions import Sql, choose, clip, count_of, greatest, least, literal
from evenhop.reduce.sql.graph import SqlCategories, SqlPredictions
from evenhop.reduce.sql.rows import Rows


class SqlDecisions:
    def __init__(self, nodes: Rows, ids: Sql, given: SqlPredictions, positive: int | None) -> None:
        self._nodes, self._ids, self._positive = nodes, ids, positive
        self.predictions, self.score = given, "CAST(NULL AS DOUBLE)"

    @property
    def _is_scored(self) -> Sql:
        return f"{self.predictions.predicted.codes} >= 0"

    def widest_margin(self) -> float:
        given = self.predictions.scores or ()
        return float(self._nodes.totals(f"max({greatest(given)} - {least(given)})", where=self._is_scored)[0])

    def rescore(self, group: Key[Sql], formula: Formula, threshold: float | None) -> None:
        nodes, positive, before = self._nodes, self._positive, self.predictions
        logs = scores.log_softmax(nodes, self._logits(group, formula))
        new_scores = nodes.keep(*(f"exp({each})" for each in logs))
        if threshold is None or positive is None:
            values = nodes.define(
                *(f"{each} + {literal(gain)}" for each, gain in zip(logs, np.log(formula.gains[0]), strict=True))
            )
            self._decide(scores.argmax(nodes, values), self._margin(values))
        else:
            (score,) = nodes.define(f"{self._margin(logs)} - {literal(log_odds_of(threshold))}")
            self._decide(f"if({score} >= 0, {positive}, {1 - positive})", score)
        named = before.positive if threshold is None else before.classes[positive or 0]
        self.predictions = replace(
            self.predictions, scores=new_scores, are_probabilities=True, threshold=threshold, top_k=None, positive=named
        )

    def adjust(self, group: Key[Sql], formula: Formula) -> None:
        nodes = self._nodes
        chances = scores.probabilities(nodes, self._logits(group, formula), are_probabilities=False)
        terms = zip(
            chances, nodes.look_up(formula.gains, group.codes), nodes.look_up(formula.offsets, group.codes), strict=True
        )
        values = nodes.define(*(f"{chance} * {gain} + {offset}" for chance, gain, offset in terms))
        (largest,), old = nodes.define(greatest(values)), self.predictions.predicted.codes
        is_tied = f"{choose(values, f'greatest({old}, 0)')} >= {largest} - {literal(TIED)} * abs({largest})"
        codes = f"if({is_tied}, {old}, {scores.argmax(nodes, values)})"
        if self._positive is not None:
            factors = nodes.look_up(np.log(two_class_factors(formula.gains, formula.offsets)), group.codes)
            values = [
                f"(ln(greatest({chance}, 1e-150)) + {factor})" for chance, factor in zip(chances, factors, strict=True)
            ]
        self._decide(codes, self._margin(values))

    def finish(self, top_k: int | None, is_audited: Sql) -> float | None:
        if (positive := self._positive) is None:
            return None
        nodes, score, cut = self._nodes, self.score, None
        if top_k is not None:
            queue = scores.cut_queue(nodes, score, top_k, is_audited, self._ids, nodes.totals(count_of(is_audited))[0])
            cut, self.predictions = queue.last_score, replace(self.predictions, threshold=None, top_k=top_k)
            self._decide(f"if({queue.is_in}, {positive}, {1 - positive})", f"{score} - {literal(cut)}")
        codes = self.predictions.predicted.codes
        self._decide(
            codes, f"if({codes} = {positive}, greatest({self.score}, 0), least({self.score}, {literal(JUST_SHORT)}))"
        )
        return cut

    def _logits(self, group: Key[Sql], formula: Formula) -> list[Sql]:
        given = self.predictions.scores or ()
        if self.predictions.are_probabilities:
            given = [f"ln({clip(each, SMALLEST_PROBABILITY, np.inf)})" for each in given]
        slope, *biases = self._nodes.look_up(np.column_stack([formula.slopes, formula.biases]), group.codes)
        return self._nodes.define(*(f"{each} * {slope} + {bias}" for each, bias in zip(given, biases, strict=True)))

    def _margin(self, values: Sequence[Sql]) -> Sql:
        """As `fixes.stage.margins`."""
        if self._positive is not None:
            return f"({values[self._positive]} - {values[1 - self._positive]})"
        (best,) = self._nodes.define(scores.argmax(self._nodes, values))
        others = [f"if({best} = {code}, NULL, {each})" for code, each in enumerate(values)]
        return f"coalesce({greatest(values)} - {greatest(others)}, 0e0)"

    def _decide(self, codes: Sql, score: Sql) -> None:
        """A node without a prediction gets none. The nodes are stored, so that steps do not pile up."""
        is_scored = self._is_scored
        codes, self.score = self._nodes.keep(f"if({is_scored}, {codes}, -1)", f"if({is_scored}, {score}, NULL)")
        self._nodes.store()
        self.predictions = replace(self.predictions, predicted=SqlCategories.of(codes, self.predictions.classes))
