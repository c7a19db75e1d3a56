"""What a model's one score stands for, where its own decisions show that."""

from dataclasses import replace
from functools import partial

from evenhop.graph.classes import choose_positive
from evenhop.graph.columns import distinct_values, zero_padded_twins
from evenhop.graph.predictions import one_against_the_rest
from evenhop.sources.classifier_table import ClassifierTable
from evenhop.sources.decision_rule import DecisionRule
from evenhop.sources.model_columns import AnyGraph, Classes, Numbers
from evenhop.sources.reading import Reading
from evenhop.sources.scores import are_from_0_to_1
from evenhop.support.errors import InputError

_MOST_OUT_OF_ORDER = 0.2
"""Of the nodes with either decision: the share that may score beyond the mean of those with the other."""


def with_score_explained(
    outputs: ClassifierTable, graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> ClassifierTable:
    """The outputs, with a score that is not the positive class's turned into one for each class, or left out."""
    if outputs.score is None or (decisions := outputs.predicted or _unnamed_decisions(outputs, graph)) is None:
        return outputs
    columns, score = outputs.columns, outputs.score
    classes = distinct_values([*graph.classes, *decisions.names], bool(zero_padded_twins(graph.classes)))
    if len(classes) < 2 or (len(classes) > 2 and (deciding.option is None or deciding.positive is None)):
        return outputs
    named = choose_positive(classes, deciding.positive)
    positive = named or classes[1]
    flags = decisions.changed(partial(one_against_the_rest, positive=positive))
    ((others, flagged),) = columns.sides(score, [flags])
    known = others | flagged
    if (
        not known.is_finite
        or not others.nodes
        or (flagged.lowest >= others.highest and flagged.highest > others.lowest)
    ):
        return outputs

    what = f"The column {outputs.score_name!r} of the predictions"
    if len(classes) == 2 and are_from_0_to_1(known) and known.lowest >= 0.5:
        reading.note(f"{what} was taken for the confidence in each predicted class.")
        return _for_each_class(outputs, classes, positive, columns.turned(score, unless=flags))
    if not flagged.nodes:
        return outputs
    shares = columns.beyond(score, flags, (flagged.mean, others.mean)) / [[others.nodes], [flagged.nodes]]
    (others_below, others_above), (flagged_below, flagged_above) = shares
    if max(others_above, flagged_below) <= _MOST_OUT_OF_ORDER:
        return outputs
    if len(classes) == 2 and max(others_below, flagged_above) <= _MOST_OUT_OF_ORDER:
        if named is None:
            return outputs  # The score says which class is the positive one.
        if are_from_0_to_1(known):
            reading.note(f"{what} falls as {positive!r} is predicted, so it was taken for the other class's score.")
            return _for_each_class(outputs, classes, positive, columns.turned(score))
    if outputs.predicted is None and len(classes) == 2:
        return outputs  # Those decisions may be another model's.
    fault = f"{what} does not rise with the prediction {positive!r}, so it is not that class's score"
    way_out = f"If it is all the same, call it score_{positive}."
    if deciding.option is not None:
        raise InputError(f"{fault}. {way_out} If not, leave out {deciding.option}.")
    reading.warn(f"{fault}, and was left out. {way_out}")
    return replace(outputs, score=None, score_name=None)


def _unnamed_decisions(outputs: ClassifierTable, graph: AnyGraph) -> Classes | None:
    """Decisions that are not judged still show what the score means."""
    named = (each for each in outputs.others if each.is_named_like_decisions or each.name.casefold() == "label")
    return next(
        (each.values for each in named if each.holds_only(graph.classes) and not _is_true(each.values, outputs, graph)),
        None,
    )


def _is_true(values: Classes, outputs: ClassifierTable, graph: AnyGraph) -> bool:
    own, labels, _ = outputs.columns.crossed(values.recoded(graph.classes), graph.labels)
    return not ((labels >= 0) & (own != labels)).any()


def _for_each_class(
    outputs: ClassifierTable, classes: tuple[str, ...], positive: str, score: Numbers
) -> ClassifierTable:
    scores = {name: score if name == positive else outputs.columns.complement(score) for name in classes}
    return replace(outputs, score=None, score_name=None, class_scores=scores)
