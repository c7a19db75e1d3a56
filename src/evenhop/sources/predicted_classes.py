"""From a model's outputs to a decision for each node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.graph.classes import MAX_CLASSES, choose_positive
from evenhop.graph.columns import as_number, distinct_values, value_key, zero_padded_twins
from evenhop.graph.predictions import one_against_the_rest, rest_and_positive
from evenhop.sources.classifier_table import ClassifierTable, PredictedNumbers, Repaired
from evenhop.sources.decision_columns import refuse_passed_over
from evenhop.sources.decision_rule import DecisionRule, flag_high_scores
from evenhop.sources.model_columns import (
    AnyGraph,
    AnyPredictions,
    Classes,
    ModelColumns,
    Numbers,
    Scores,
    Side,
    Undecided,
)
from evenhop.sources.reading import Reading
from evenhop.sources.scores import checked_class_scores, classes_of_columns, finite_survey, two_columns
from evenhop.sources.single_score import with_score_explained
from evenhop.sources.tables.table import MISSING_MARKS
from evenhop.support.errors import InputError, listing
from evenhop.support.files import without_folders
from evenhop.support.options import ColumnOptions, DecisionOptions, NodeOptions

_NUMBER_TASK_ADVICE = f"If they are predicted amounts, pass {NodeOptions.task('number')}."


@dataclass(frozen=True, eq=False, kw_only=True)
class _ScoredClasses:
    """The classes that the labels and the predictions share, with the model's scores for them."""

    classes: tuple[str, ...]
    scores: Scores | None
    positive: str | None
    one_of_many: str | None
    """The positive class, where it is one of more than two, and is judged against the rest."""


def decide(
    models: Sequence[ClassifierTable], graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> list[AnyPredictions]:
    """A class for each node: by a threshold or a queue if one is asked for, else the model's own or its best scored.

    Several `models` are to be compared. Classes are matched to the labels by value; scores are never taken for classes.
    """
    read = [_read(outputs, graph, deciding, reading) for outputs in models]
    compared = [each.predictions if isinstance(each, Undecided) else each for each in read]
    decided = [
        flag_high_scores(each, compared, graph, deciding, reading) if isinstance(each, Undecided) else each
        for each in read
    ]
    if reading.options.columns.prediction_column is None and not deciding.is_of_saved_rule:
        for outputs, predictions in zip(models, decided, strict=True):
            refuse_passed_over(outputs.others, outputs.columns, predictions, graph)
    return decided


def _read(
    outputs: ClassifierTable, graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> AnyPredictions | Undecided:
    if deciding.option is not None and outputs.repaired is not None:
        return _of_repair(outputs, outputs.repaired, graph, deciding, reading)
    predicted, score = _classes_or_score(outputs, graph, by_score=deciding.option is not None)
    outputs = with_score_explained(replace(outputs, predicted=predicted, score=score), graph, deciding, reading)
    outputs, positive = _with_scores_named(outputs, deciding.positive, graph, reading)
    scored = _score_classes(outputs, positive, graph, deciding, reading)
    if deciding.option is not None:
        return _undecided(scored, outputs, graph, deciding, reading)
    if predicted is not None:
        return _predictions(predicted.recoded(scored.classes), scored, outputs, graph)
    if outputs.class_scores and scored.scores is not None:
        return _predictions(outputs.columns.best_scored(scored.scores.columns, scored.classes), scored, outputs, graph)
    raise InputError(
        f"{outputs.where} holds scores, not classes. Say from which score on a node counts as positive with "
        f"{DecisionOptions.threshold}, or how many do with {DecisionOptions.top_k}, or give a column `score_<class>` "
        "for each class. " + _NUMBER_TASK_ADVICE
    )


def _of_repair(
    outputs: ClassifierTable, repaired: Repaired, graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> AnyPredictions | Undecided:
    """A repair has had the user's threshold already, and its scores alone do not give its decisions."""
    own = _read(replace(outputs, prediction=repaired.prediction), graph, DecisionRule(deciding.positive), reading)
    assert not isinstance(own, Undecided)
    name = without_folders(outputs.where)
    if deciding.top_k is None or own.against_the_rest or len(own.classes) != 2:
        reading.note(f"{name} is a repair's output, so it keeps its decisions whatever {deciding.option} says.")
        return own
    reading.note(f"{name} is a repair's output, so its queue goes by its `decision_score`.")
    columns, score, positive = outputs.columns, repaired.decision_score, _class_of_score(own.classes, own.positive)
    flags = own.predicted.changed(partial(one_against_the_rest, positive=positive))
    others, flagged = _sides_of_queue(score, flags, outputs)
    # The score is from 0 up for the class that the repair took as the positive one, which may be the other.
    if flagged.lowest < 0 or others.highest >= 0:
        score = columns.negated(score)
    return Undecided(columns, replace(own, positive=positive), score, None)


def _sides_of_queue(score: Numbers, flags: Classes, outputs: ClassifierTable) -> tuple[Side, Side]:
    """A node without a score has no place in a queue, so it is refused."""
    (sides,) = outputs.columns.sides(score, [flags])
    if any(side.scored < side.nodes for side in sides):
        finite_survey([score], replace(outputs, predicted=flags))
    return sides


def _with_scores_named(
    outputs: ClassifierTable, positive: str | None, graph: AnyGraph, reading: Reading
) -> tuple[ClassifierTable, str | None]:
    """A matrix becomes a score for each class. A lone `score_yes` becomes the one score, with `yes` as `positive`."""
    if outputs.matrix is not None:
        names = classes_of_columns(len(outputs.matrix), graph, reading)
        outputs = replace(outputs, class_scores=dict(zip(names, outputs.matrix, strict=True)))
    if len(outputs.class_scores) != 1:
        return outputs, positive
    ((scored_class, score),) = outputs.class_scores.items()
    if positive is not None and value_key(positive) != value_key(scored_class):
        raise InputError(
            f"{DecisionOptions.positive} is {positive!r}, and {outputs.where} scores the class {scored_class!r}."
        )
    return replace(outputs, score=score, class_scores={}), scored_class


def _score_classes(
    outputs: ClassifierTable, positive: str | None, graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> _ScoredClasses:
    """Find the classes, and turn whatever scores the model gave into a column for each."""
    keep_zeros = bool(zero_padded_twins(graph.classes))
    own_names = () if outputs.predicted is None else outputs.predicted.names
    predicted_names = distinct_values([*own_names, *outputs.class_scores], keep_zeros)
    classes = _shared_classes(graph.classes, predicted_names, keep_zeros, outputs.where, reading)
    one_of_many = choose_positive(classes, positive) if len(classes) > 2 else None

    scores = None
    if outputs.class_scores:
        scores = _class_scores(outputs.class_scores, classes, keep_zeros, outputs)
    elif outputs.score is not None and one_of_many is not None and deciding.option is not None:
        # One score decides between one of many classes and the rest.
        classes = rest_and_positive(one_of_many)
        positive = one_of_many
        scores = two_columns(finite_survey([outputs.score], outputs), 1, outputs)
    elif outputs.score is not None and (outputs.predicted is None or len(classes) == 2):
        # One score stands for one of two classes.
        survey = finite_survey([outputs.score], outputs)
        classes = classes or ("0", "1")
        if one_of_many is None:
            positive = _class_of_score(classes, positive, outputs)
            scores = two_columns(survey, classes.index(positive), outputs)
    return _ScoredClasses(classes=classes, scores=scores, positive=positive, one_of_many=one_of_many)


def _undecided(
    scored: _ScoredClasses, outputs: ClassifierTable, graph: AnyGraph, deciding: DecisionRule, reading: Reading
) -> Undecided:
    """Without a single score, a threshold or a queue goes by the positive class's probability."""
    if scored.scores is None:
        raise InputError(f"{deciding.option} needs scores, and {outputs.where} has none for a positive class.")
    positive = scored.one_of_many or _class_of_score(scored.classes, scored.positive)
    columns, score = outputs.columns, outputs.score
    if score is None:
        score = _probability_of(scored.classes.index(positive), scored.scores, columns, deciding, reading)
    as_yet = columns.best_scored(scored.scores.columns, scored.classes)
    predictions, own = _predictions(as_yet, replace(scored, positive=positive), outputs, graph), outputs.predicted
    if deciding.top_k is not None and outputs.score is not None and outputs.class_scores:
        _sides_of_queue(score, predictions.predicted, outputs)  # Only the scores for each class have been checked.
    own_flags = None if own is None else own.changed(partial(one_against_the_rest, positive=positive))
    return Undecided(columns, predictions, score, own_flags)


def _predictions(
    predicted: Classes, scored: _ScoredClasses, outputs: ClassifierTable, graph: AnyGraph
) -> AnyPredictions:
    """A positive class among many is set against the rest."""
    predictions = outputs.columns.predictions(
        predicted,
        scored.scores,
        split=outputs.split,
        positive=None if scored.positive is None else choose_positive(scored.classes, scored.positive),
        against_the_rest=scored.one_of_many is not None,
        score_columns=_score_columns(outputs, scored.classes, bool(zero_padded_twins(graph.classes))),
    )
    if predictions.positive is None or len(scored.classes) == 2:
        return predictions
    return outputs.columns.against_the_rest(predictions)


def _score_columns(outputs: ClassifierTable, classes: tuple[str, ...], keep_zeros: bool) -> tuple[str, ...]:
    """The names of the user's columns of scores, in the order of the classes."""
    names = {value_key(name, keep_zeros): column for name, column in outputs.class_score_names.items()}
    if len(names) == 1 or outputs.matrix is not None:
        return tuple(names.values())
    if not names:
        return () if outputs.score_name is None else (outputs.score_name,)
    return tuple(names.get(value_key(name, keep_zeros), f"score_{name}") for name in classes)


def _classes_or_score(
    outputs: ClassifierTable, graph: AnyGraph, *, by_score: bool
) -> tuple[Classes | None, Numbers | None]:
    """The predicted classes and the single score. A column of predictions that holds numbers may be either."""
    values = outputs.prediction
    if values is None:
        return None, outputs.score
    label_keys = {value_key(name) for name in graph.classes}
    if not isinstance(values, PredictedNumbers):
        kept = [name for name in values.names if value_key(name) in label_keys or name.lower() not in MISSING_MARKS]
        return values.recoded(kept), outputs.score
    has_scores = outputs.score is not None or outputs.matrix is not None or bool(outputs.class_scores)
    if not _could_be_classes(values.distinct, graph.classes, len(label_keys)) or (by_score and not has_scores):
        return None, values.values if outputs.score is None else outputs.score
    if np.isinf(values.distinct).any():
        finite_survey([values.values], outputs)
    return outputs.columns.as_classes(values.values, values.distinct), outputs.score


def _could_be_classes(distinct: Array, labels: tuple[str, ...], label_count: int) -> bool:
    """Whether those of the numbers that are not labels are few, and whole."""
    numeric_labels = [number for number in map(as_number, labels) if number is not None]
    others = distinct[~np.isin(distinct, numeric_labels)]
    most_others = max(label_count, 2) if label_count else MAX_CLASSES
    return len(others) <= most_others and bool((others == np.floor(others)).all())


def _probability_of(
    code: int, scores: Scores, columns: ModelColumns[Any], deciding: DecisionRule, reading: Reading
) -> Numbers:
    """The score of the class `code` that a threshold is compared with, and a queue is ordered by."""
    if scores.are_probabilities:
        return scores.columns[code]
    if scores.are_from_0_to_1:
        reading.warn(
            f"The scores are between 0 and 1 but their rows do not add up to 1, so {deciding.option} was applied to "
            f"the positive class's own score. Name one with {ColumnOptions.score_column} to be sure."
        )
        return scores.columns[code]
    reading.note(f"The scores were taken for logits, and {deciding.option} was applied to their softmax.")
    # Log-odds give the softmax's order, and do not round confident scores into ties.
    return (columns.softmax if deciding.top_k is None else columns.log_odds)(scores.columns, code)


def _shared_classes(
    labels: tuple[str, ...], predicted: tuple[str, ...], keep_zeros: bool, where: str, reading: Reading
) -> tuple[str, ...]:
    """The labels' classes with any that are only predicted. Two namings of the same classes are refused."""
    label_keys = {value_key(name, keep_zeros) for name in labels}
    predicted_keys = {value_key(name, keep_zeros) for name in predicted}
    extra = [name for name in predicted if value_key(name, keep_zeros) not in label_keys]
    if len(labels) + len(extra) > MAX_CLASSES:
        raise InputError(f"{where} has {len(predicted):,} different predictions; the limit is {MAX_CLASSES} classes.")
    never_predicted = label_keys - predicted_keys
    seem_renamed = bool(never_predicted) and (len(labels) == len(predicted) or "0" in map(value_key, extra))
    if labels and extra and (len(extra) == len(predicted) or seem_renamed):
        are_numbers = len(labels) > 2 and all(as_number(name) is not None for name in (*labels, *predicted))
        raise InputError(
            f"The labels are {listing(labels)}, and {where} has {listing(predicted)}. Write both with the same "
            f"names for the classes. {_NUMBER_TASK_ADVICE if are_numbers else ''}".strip()
        )
    if labels and extra:
        reading.note(f"Predicted, and never a label: {listing(extra)}.")
    return distinct_values([*labels, *extra], keep_zeros)


def _class_scores(
    by_class: Mapping[str, Numbers], classes: tuple[str, ...], keep_zeros: bool, outputs: ClassifierTable
) -> Scores:
    """In the order of `classes`. A class without a column is unknown to the model, and scores below all others."""
    survey = finite_survey(list(by_class.values()), outputs)
    keys = [value_key(name, keep_zeros) for name in by_class]
    if len(set(keys)) < len(keys):
        raise InputError(f"{outputs.where} scores one class twice, among {listing(by_class)}.")
    known = checked_class_scores(list(by_class.values()), survey, outputs)
    by_key, lowest = dict(zip(keys, known.columns, strict=True)), None
    if len(keys) < len(classes) and survey.lowest < 0 and not known.are_probabilities:
        # As a logit, 50 below the others is a probability of next to nothing.
        lowest, known = outputs.columns.below_all(known.columns, 50), replace(known, are_from_0_to_1=False)
    elif len(keys) < len(classes):
        lowest = outputs.columns.zeros()
    return replace(known, columns=[by_key.get(value_key(name, keep_zeros), lowest) for name in classes])


def _class_of_score(classes: tuple[str, ...], positive: str | None, outputs: ClassifierTable | None = None) -> str:
    """The class that a high single score stands for: the positive one, or else the one predicted at higher scores."""
    if len(classes) != 2:
        raise InputError(
            f"One score can decide between two classes, and the classes are {listing(classes)}. Name the one to judge "
            f"against the rest with {DecisionOptions.positive}, or let the highest of the columns `score_<class>` "
            "decide."
        )
    chosen = choose_positive(classes, positive)
    if chosen is not None:
        return chosen
    if outputs is not None and outputs.predicted is not None:
        ((first, second),) = outputs.columns.sides(outputs.score, [outputs.predicted.recoded(classes)])
        if first.nodes and second.nodes:
            return classes[1] if second.mean > first.mean else classes[0]
    raise InputError(
        f"Which of {listing(classes)} does a high score stand for? Name it with {DecisionOptions.positive}."
    )
