"""What a model's one score stands for, where its own decisions show that."""

from dataclasses import replace

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.classes import choose_positive
from evenhop.graph.columns import distinct_values
from evenhop.graph.rounding import without_noise
from evenhop.sources.classifier_table import ClassifierTable
from evenhop.sources.decision_rule import DecisionRule
from evenhop.sources.reading import Reading
from evenhop.sources.scores import are_from_0_to_1
from evenhop.support.errors import InputError

_MOST_OUT_OF_ORDER = 0.2
"""Of the nodes with either decision: the share that may score beyond the mean of those with the other."""


def with_score_explained(
    outputs: ClassifierTable, graph: Graph, deciding: DecisionRule, reading: Reading
) -> ClassifierTable:
    """The outputs, with a score that is not the positive class's turned into one for each class, or left out."""
    score, decisions = outputs.score, outputs.predicted or _unnamed_decisions(outputs, graph)
    if score is None or decisions is None or not np.isfinite(score[decisions.codes >= 0]).all():
        return outputs
    classes = distinct_values([*graph.classes, *decisions.names], graph.labels.keeps_zeros)
    if len(classes) < 2 or (len(classes) > 2 and (deciding.option is None or deciding.positive is None)):
        return outputs
    named = choose_positive(classes, deciding.positive)
    positive = named or classes[1]
    is_positive = decisions.recoded([positive]).codes == 0
    flagged, others = score[is_positive], score[~is_positive & (decisions.codes >= 0)]
    if not len(others) or (len(flagged) and flagged.min() >= others.max() and flagged.max() > others.min()):
        return outputs

    what = f"The column {outputs.score_name!r} of the predictions"
    known = score[decisions.codes >= 0]
    if len(classes) == 2 and are_from_0_to_1(known) and known.min() >= 0.5:
        reading.note(f"{what} was taken for the confidence in each predicted class.")
        return _for_each_class(outputs, classes, positive, np.where(is_positive, score, without_noise(1 - score)))
    if not len(flagged) or _rises_with(flagged, others):
        return outputs
    if len(classes) == 2 and _rises_with(others, flagged):
        if named is None:
            return outputs  # The score says which class is the positive one.
        if are_from_0_to_1(known):
            reading.note(f"{what} falls as {positive!r} is predicted, so it was taken for the other class's score.")
            return _for_each_class(outputs, classes, positive, without_noise(1 - score))
    if outputs.predicted is None and len(classes) == 2:
        return outputs  # Those decisions may be another model's.
    fault = f"{what} does not rise with the prediction {positive!r}, so it is not that class's score"
    way_out = f"If it is all the same, call it score_{positive}."
    if deciding.option is not None:
        raise InputError(f"{fault}. {way_out} If not, leave out {deciding.option}.")
    reading.warn(f"{fault}, and was left out. {way_out}")
    return replace(outputs, score=None, score_name=None)


def _unnamed_decisions(outputs: ClassifierTable, graph: Graph) -> Categories | None:
    """Decisions that are not judged still show what the score means."""
    named = (each for each in outputs.others if each.is_named_like_decisions or each.name.casefold() == "label")
    return next(
        (each.values for each in named if each.holds_only(graph.classes) and not _is_true(each.values, outputs, graph)),
        None,
    )


def _is_true(values: Categories, outputs: ClassifierTable, graph: Graph) -> bool:
    labels = graph.labels.codes[outputs.rows]
    return not ((labels >= 0) & (values.recoded(graph.classes).codes != labels)).any()


def _rises_with(higher: Array, lower: Array) -> bool:
    out_of_order = max(np.mean(lower > np.mean(higher)), np.mean(higher < np.mean(lower)))
    return bool(out_of_order <= _MOST_OUT_OF_ORDER)


def _for_each_class(outputs: ClassifierTable, classes: tuple[str, ...], positive: str, score: Array) -> ClassifierTable:
    scores = {name: score if name == positive else 1 - score for name in classes}
    return replace(outputs, score=None, score_name=None, class_scores=scores)
