"""Which class a score is for, and whether it is a probability or a logit. One row never decides that for the others."""

from collections.abc import Sequence

from evenhop.graph.classes import SUM_TOLERANCE
from evenhop.graph.columns import as_number, distinct_values, value_key, zero_padded_twins
from evenhop.sources.classifier_table import ClassifierTable
from evenhop.sources.model_columns import ROUNDING, AnyGraph, Numbers, Scores, Side, Survey, sum_tolerances
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions


def classes_of_columns(columns: int, graph: AnyGraph, reading: Reading) -> tuple[str, ...]:
    """The class that each column of an unnamed matrix of scores stands for."""
    way_out = f"Name the class of each column with {NodeOptions.classes}: for scikit-learn, model.classes_."
    if named := reading.options.values.classes:
        reading.mark_used("classes")
        if len(distinct_values(named, bool(zero_padded_twins(graph.classes)))) != columns or len(named) != columns:
            raise InputError(f"The scores have {columns} columns, and {NodeOptions.classes} is {listing(named)}.")
        return named
    if len(graph.classes) == columns:
        # We sort numbers by size and text in any case. NumPy, and so scikit-learn, sorts text by code point.
        are_texts = graph.labels_are_texts or any(as_number(name) is None for name in graph.classes)
        if are_texts and (as_text := tuple(sorted(graph.classes))) != graph.classes:
            raise InputError(
                f"The columns of scores may stand for {listing(graph.classes)}, or for {listing(as_text)}. {way_out}"
            )
        return tuple(graph.classes)
    numbered = tuple(map(str, range(columns)))
    if {value_key(name) for name in graph.classes} <= set(numbered):
        return numbered
    raise InputError(f"The scores have {columns} columns for the classes {listing(graph.classes)}. {way_out}")


def finite_survey(scores: Sequence[Numbers], outputs: ClassifierTable) -> Survey:
    """A missing or infinite score is refused, except in a row that has no predicted class either."""
    survey = outputs.columns.survey(scores, outputs.predicted)
    if survey.unscored.count:
        row = outputs.columns.table.locate(survey.unscored.first()[0])
        raise InputError(
            f"{outputs.where} has a missing or infinite score, first on {row}. Correct it, or leave out the rows of "
            "nodes that have no score."
        )
    return survey


def are_from_0_to_1(scores: Survey | Side) -> bool:
    """Whether every score could be a probability, but for rounding."""
    return not (scores.lowest < -ROUNDING or scores.highest > 1 + ROUNDING)


def checked_class_scores(scores: Sequence[Numbers], survey: Survey, outputs: ClassifierTable) -> Scores:
    """Probabilities with their rounding taken out, or any other scores as they are."""
    misfits = survey.misfits[next(n for n in sum_tolerances(len(scores)) if not n or survey.have_at_most[n])]
    if misfits.count >= survey.scored - misfits.count:
        are_probabilities = not (survey.lowest < 0 or survey.highest > 1 or survey.worst_sum > SUM_TOLERANCE)
        return Scores(scores, are_probabilities, are_from_0_to_1(survey))
    if misfits.count:
        row, shares = misfits.first()
        raise InputError(
            f"{outputs.where} holds probabilities, but those on {outputs.columns.table.locate(row)} are not shares "
            f"that add up to 1: {', '.join(f'{score:g}' for score in shares[:6])}. Rows like that: {misfits.count:,}. "
            "Correct them, or leave out the rows of nodes that have no score."
        )
    return Scores(outputs.columns.as_shares(scores), are_probabilities=True, are_from_0_to_1=True)


def two_columns(survey: Survey, positive: int, outputs: ClassifierTable) -> Scores:
    """The one score as a score for each of two classes: a probability if it stays from 0 to 1, and else a logit."""
    columns, outside = outputs.columns, survey.outside
    if not outside.count:
        score = columns.clipped(outputs.score)
        both = [columns.complement(score), score]
    else:
        both = [columns.zeros(), outputs.score]
        # A few whole numbers among probabilities are codes, such as -1 for no score. A long tail is no such thing.
        if outside.count <= 0.01 * len(columns.table) and survey.are_outside_whole:
            row, (example,) = outside.first()
            raise InputError(
                f"{outputs.where} has scores from 0 to 1 but for {outside.count:,}, such as {example:g} on "
                f"{columns.table.locate(row)}. Correct them, or leave out the rows of nodes that have no score."
            )
    return Scores(both if positive else both[::-1], not outside.count, not outside.count)
