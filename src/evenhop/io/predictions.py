"""From a model's outputs, in a file or in memory, to a decision for each node."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from evenhop.graph import NO_SPLIT, Array, Categories, Graph, Predictions
from evenhop.graph.classes import MAX_CLASSES, choose_positive, probabilities
from evenhop.graph.columns import as_categories, as_number, distinct_values, value_key
from evenhop.io.arrays import to_array, to_column
from evenhop.io.ids import IdIndex, spread
from evenhop.io.nodes import expected_names
from evenhop.io.objects import by_node
from evenhop.io.options import Reading
from evenhop.io.outputs import Outputs, find_output_columns, require_finite
from evenhop.io.table import MISSING_MARKS
from evenhop.io.table_files import open_table
from evenhop.support.errors import InputError, listing


def read_outputs(source: Any, graph: Graph, reading: Reading) -> Outputs:
    id_name = reading.id_column if reading.id_column not in (None, "none") else "id"
    is_table = isinstance(source, str | PathLike) or hasattr(source, "columns")
    if is_table or (isinstance(source, Mapping) and np.ndim(source.get(id_name, 0)) == 1):
        with open_table(source, "The predictions", expected_names(reading), reading.encoding) as table:
            way_out = "Predictions are joined to nodes by id, never by row order; name it with --id-column."
            ids = table.find(id_name, "id")
            rows = IdIndex(graph.ids).join(table, table.require(id_name, way_out) if ids is None else ids)
            split = None if reading.split_column == "none" else table.find(reading.split_column or "split", "split")
            return find_output_columns(table, reading, graph.classes, required=True).read(table, rows, split)
    rows, values = by_node(source, graph.ids, "predictions")
    array = to_array(values)
    if array.ndim == 2 and array.shape[1] > 1:
        if array.dtype.kind not in "biuf":
            raise InputError("A matrix of predictions must hold numbers: a score for each class.")
        return Outputs(where="The matrix of scores", rows=rows, matrix=array.astype(np.float64))
    return Outputs(where="The predictions", rows=rows, prediction=to_column(values, "predictions"))


def decide(outputs: Outputs, graph: Graph, positive: str | None, threshold: float | None) -> Predictions:
    """Classes are matched to the labels by value; scores are never taken for classes."""
    if threshold is not None and not np.isfinite(threshold):
        raise InputError(f"--threshold is {threshold}; it must be a finite number.")
    given, single = _classes_or_score(outputs, graph, threshold)
    by_class = dict(outputs.class_scores)
    if outputs.matrix is not None:
        by_class = dict(zip(_matrix_classes(outputs.matrix, graph), outputs.matrix.T, strict=True))
    if len(by_class) == 1:
        (scored_class, single), by_class = by_class.popitem(), {}
        if positive is not None and value_key(positive) != value_key(scored_class):
            raise InputError(f"--positive is {positive!r}, and {outputs.where} scores the class {scored_class!r}.")
        positive = scored_class

    predicted_names = distinct_values([*(given.names if given is not None else ()), *by_class])
    classes, notes = _shared_classes(graph.classes, predicted_names, outputs.where)
    scores = None
    if by_class:
        scores = _class_scores(by_class, classes, outputs.where, optional=given is not None)
    elif single is not None and (given is None or len(classes) == 2):
        classes = classes or ("0", "1")
        positive = _score_class(classes, positive, given, single)
        scores = _two_columns(single, classes.index(positive))
    if scores is not None:
        unscored = np.zeros(len(scores), bool) if given is None else given.codes < 0
        require_finite(np.where(unscored[:, None], 0, scores), outputs.where)

    if threshold is not None:
        if scores is None or len(classes) != 2:
            raise InputError(f"--threshold needs scores for two classes, and there are {len(classes)} classes.")
        positive = _score_class(classes, positive, None, None)
        code, scored = classes.index(positive), np.isfinite(scores).all(axis=1)
        score = single if single is not None else probabilities(scores)[:, code]
        codes = np.where(scored, np.where(score >= threshold, code, 1 - code), -1)
    elif given is not None:
        codes = given.recoded(classes).codes
    elif by_class and scores is not None:
        codes = scores.argmax(axis=1)
    else:
        raise InputError(
            f"{outputs.where} holds scores, not classes. Say from which score on a node counts as positive with "
            "--threshold, or give a column `score_<class>` for each class."
        )
    rows = outputs.rows
    return Predictions(
        predicted=Categories(spread(codes.astype(np.int32), rows, graph.nodes, -1), classes),
        scores=None if scores is None else spread(scores, rows, graph.nodes, np.nan),
        split=None if outputs.split is None else spread(outputs.split, rows, graph.nodes, NO_SPLIT),
        threshold=threshold,
        positive=None if positive is None else choose_positive(classes, positive),
        notes=notes,
    )


def _classes_or_score(
    outputs: Outputs, graph: Graph, threshold: float | None
) -> tuple[Categories | None, Array | None]:
    values, labels = outputs.prediction, {value_key(name) for name in graph.classes}
    if values is None:
        return None, outputs.score
    if isinstance(values, Categories):
        kept = [name for name in values.names if value_key(name) in labels or name.lower() not in MISSING_MARKS]
        return values.recoded(kept), outputs.score
    distinct = np.unique(values[~np.isnan(values)])
    strangers = distinct[~np.isin(distinct, [n for n in map(as_number, graph.classes) if n is not None])]
    many = len(strangers) > (max(len(labels), 2) if labels else MAX_CLASSES)
    has_scores = outputs.score is not None or bool(outputs.class_scores)
    if many or (strangers != np.floor(strangers)).any() or (threshold is not None and not has_scores):
        return None, values if outputs.score is None else outputs.score
    if np.isinf(values).any():
        require_finite(values, outputs.where)
    return as_categories(values), outputs.score


def _matrix_classes(matrix: Array, graph: Graph) -> tuple[str, ...]:
    columns, numbered = matrix.shape[1], tuple(map(str, range(matrix.shape[1])))
    if len(graph.classes) == columns:
        return graph.classes
    if {value_key(name) for name in graph.classes} <= set(numbered):
        return numbered
    raise InputError(f"The scores have {columns} columns for the classes {listing(graph.classes)}.")


def _shared_classes(
    labels: tuple[str, ...], predicted: tuple[str, ...], where: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    label_keys, predicted_keys = set(map(value_key, labels)), set(map(value_key, predicted))
    extra = [name for name in predicted if value_key(name) not in label_keys]
    if len(labels) + len(extra) > MAX_CLASSES:
        raise InputError(f"{where} has {len(predicted):,} different predictions; the limit is {MAX_CLASSES} classes.")
    renamed = label_keys - predicted_keys and (len(labels) == len(predicted) or "0" in map(value_key, extra))
    if labels and extra and (len(extra) == len(predicted) or renamed):
        raise InputError(
            f"The labels are {listing(labels)}, and {where} has {listing(predicted)}. Write both with the same "
            "names for the classes."
        )
    notes = (f"Predicted, and never a label: {listing(extra)}.",) * bool(labels and extra)
    return distinct_values([*labels, *extra]), notes


def _class_scores(by_class: Mapping[str, Array], classes: tuple[str, ...], where: str, optional: bool) -> Array:
    """A class without a column is one that the model does not know, and scores below all others."""
    columns = {value_key(name): scores for name, scores in by_class.items()}
    if len(columns) < len(by_class):
        raise InputError(f"{where} scores one class twice, among {listing(by_class)}.")
    known = np.column_stack(list(columns.values()))
    if not optional:
        require_finite(known, where)
    lowest = np.zeros(len(known)) if not (known < 0).any() else known.min(axis=1) - 50
    return np.column_stack([columns.get(value_key(name), lowest) for name in classes])


def _score_class(classes: tuple[str, ...], positive: str | None, given: Categories | None, score: Array | None) -> str:
    """The class that a single score speaks for."""
    if len(classes) != 2:
        raise InputError(
            f"One score can decide between two classes, and the classes are {listing(classes)}. Give classes, or "
            "a column `score_<class>` for each."
        )
    chosen = choose_positive(classes, positive)
    if chosen is None and given is not None and score is not None:
        codes = given.recoded(classes).codes
        if (codes == 0).any() and (codes == 1).any():
            return classes[int(np.mean(score[codes == 1]) > np.mean(score[codes == 0]))]
    if chosen is None:
        raise InputError(f"Which of {listing(classes)} does a high score stand for? Name it with --positive.")
    return chosen


def _two_columns(score: Array, positive: int) -> Array:
    is_probability = not ((score < 0) | (score > 1)).any()
    columns = [1 - score if is_probability else np.zeros(len(score)), score]
    return np.column_stack(columns if positive else columns[::-1])
