"""How a user turns scores into decisions: by a threshold, or by a review queue of fixed length."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evenhop.sources.model_columns import AnyGraph, AnyPredictions, Undecided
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


def flag_high_scores(
    model: Undecided, compared: Sequence[AnyPredictions], graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> AnyPredictions:
    """The model's decisions. A queue is cut on the nodes on which all the `compared` models will be judged."""
    if deciding.is_of_saved_rule:
        model = replace(model, own_flags=None)
    if deciding.top_k is None:
        assert deciding.threshold is not None
        cut = model.columns.cut_at(model, deciding.threshold)
    else:
        cut = model.columns.cut_queue(model, deciding.top_k, compared, graph)
    if cut.tied > cut.places:
        reading.note(
            f"The queue ends among {cut.tied:,} nodes with one score. The {cut.places:,} with the lowest ids are in it."
        )
    require_same_decisions(cut.differing, model.columns.where, deciding)
    return replace(model.predictions, predicted=cut.predicted, threshold=deciding.threshold, top_k=deciding.top_k)


def require_same_decisions(differing: int, where: str, deciding: DecisionRule) -> None:
    """Either set of decisions could be the model that goes live, so neither is passed over."""
    if differing:
        raise InputError(
            f"{where} has predictions of its own, and {deciding.option} would change {differing:,} of them. Leave out "
            f"{deciding.option} to judge those predictions, or pass {ColumnOptions.prediction_column('none')} to go "
            "by the scores."
        )
