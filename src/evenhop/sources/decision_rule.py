"""How a user turns scores into decisions: by a threshold, or by a review queue of fixed length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.graph.arrays import all_of
from evenhop.graph.predictions import joint_split, nodes_to_audit, top_of_queue
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, DecisionOptions
from evenhop.support.options.option import Option


class DecisionRule(DecisionOptions):
    """`flag_high_scores` applies it."""

    is_of_saved_rule: bool = False
    """A saved rule's operating point takes the place of whatever the model's table has decided."""

    @property
    def option(self) -> Option[Any] | None:
        """The option that asks for scores to decide, or None if the model's own classes stand."""
        if self.threshold is not None:
            return DecisionOptions.threshold
        return None if self.top_k is None else DecisionOptions.top_k


AS_GIVEN = DecisionRule()


@dataclass(frozen=True, eq=False)
class Undecided:
    """A model of two classes, before a threshold or a queue has decided."""

    where: str
    predictions: Predictions
    """Every node that has a score is in the first class as yet."""
    score: Array
    """[node]: what the threshold or the queue goes by, or NaN."""
    own_flags: Array | None
    """[node]: 1 or 0 where the model's table has a decision of its own, and otherwise -1."""


def flag_high_scores(
    model: Undecided, compared: Sequence[Predictions], graph: Graph, deciding: DecisionRule, reading: Reading
) -> Predictions:
    """The model's decisions. A queue is cut on the nodes on which all the `compared` models will be judged."""
    scored, score = model.predictions, model.score
    if deciding.top_k is None:
        assert deciding.threshold is not None
        flagged, lowest_flagged_score, is_judged = score >= deciding.threshold, deciding.threshold, ~np.isnan(score)
    else:
        split = joint_split(graph.split, *(each.split for each in compared))
        is_predicted = all_of([each.predicted.codes >= 0 for each in compared])
        audited, due = nodes_to_audit(is_predicted, split)
        flagged, is_judged = top_of_queue(score, deciding.top_k, audited, graph.ids), due & is_predicted
        lowest_flagged_score = score[audited][flagged[audited]].min()
        _note_a_tie(flagged[audited[score[audited] == lowest_flagged_score]], reading)

    if model.own_flags is not None and not deciding.is_of_saved_rule:
        # A score that was rounded onto the cut may have been decided either way.
        is_checked = is_judged & (model.own_flags >= 0) & (score != lowest_flagged_score)
        require_same_decisions(int((is_checked & ((model.own_flags == 1) != flagged)).sum()), model.where, deciding)
    positive = scored.classes.index(scored.positive or "")
    codes = np.where(scored.predicted.codes >= 0, np.where(flagged, positive, 1 - positive), -1).astype(np.int32)
    predicted = Categories(codes, scored.classes)
    return replace(scored, predicted=predicted, threshold=deciding.threshold, top_k=deciding.top_k)


def require_same_decisions(differing: int, where: str, deciding: DecisionRule) -> None:
    """Either set of decisions could be the model that goes live, so neither is passed over."""
    if differing:
        raise InputError(
            f"{where} has predictions of its own, and {deciding.option} would change {differing:,} of them. Leave out "
            f"{deciding.option} to judge those predictions, or pass {ColumnOptions.prediction_column('none')} to go "
            "by the scores."
        )


def _note_a_tie(is_flagged: Array, reading: Reading) -> None:
    """`is_flagged` is of the nodes that share the queue's last score."""
    tied, places = len(is_flagged), int(is_flagged.sum())
    if tied > places:
        reading.note(
            f"The queue ends among {tied:,} nodes with one score. The {places:,} with the lowest ids are in it."
        )
