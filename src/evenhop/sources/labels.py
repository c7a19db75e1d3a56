"""The true labels: from a column or from values, and which of them mean that there is no label."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.graph.classes import MAX_CLASSES
from evenhop.graph.columns import as_categories, as_number, distinct_values, value_key, zero_padded_twins
from evenhop.graph.label_sets import DIVIDER
from evenhop.sources.alignment import Aligned, NodeOrder, keyed_columns
from evenhop.sources.foreign import Values, is_frame, is_path, is_sparse
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable, Source
from evenhop.sources.tables.frames import CastTable, MemoryTable
from evenhop.sources.tables.parquet import ParquetTable
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable, Table, refuse_error_cells
from evenhop.sources.values import (
    are_numbers_in_rows,
    holds_vectors,
    is_missing,
    padded,
    to_matrix,
    to_spellings,
    to_vector,
)
from evenhop.sources.vectors import vectors_in
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions
from evenhop.support.options.option import Option

_LIST_OF_WORDS = re.compile(r"\[['\"].*['\"]\]")
_TOTALS = ("total", "totals", "grand total", "sum")
_LIKELY_NO_LABEL = (
    "unknown", "unk", "unlabelled", "unlabeled", "no label", "missing", "undefined", "unspecified", "not available",
    "pending", "tbd", "n.a.", "nil", "(blank)", "(null)", "-", "--", ".", "-99", "-100", "-999", "-9999",
)  # fmt: skip


def no_labels(ids: Array) -> Categories:
    return Categories(np.full(len(ids), -1, np.int32), ())


def given_values(order: NodeOrder, reading: Reading, keyword: str = "labels", what: str = "labels") -> Aligned | None:
    """The values of the keyword `labels` or `sample_weight`, matched to the nodes, or None without it."""
    if (given := getattr(reading.options.values, keyword)) is None:
        return None
    if is_path(given):
        raise InputError(
            f"`{keyword}` takes a value for each node, not {str(given)!r}. Name a column with "
            f"`{keyword.removesuffix('s')}_column`, or a table with `nodes`."
        )
    keyed = list(keyed_columns(given, f"The {what}").values())
    return order.align(keyed[0] if len(keyed) == 1 else given, what)


def read_labels(source: Source, order: NodeOrder, reading: Reading) -> Categories:
    """Each node's class: from the keyword `labels`, or else from the node table."""
    labels, listed = _as_given(source, order, reading), np.arange(len(order)) < len(source.nodes.table)
    if reading.options.values.unlabelled_as is None:
        return labels
    labels = without_mark(labels, reading)
    filled = with_unlabelled_as(labels, reading, int((labels.codes[listed] < 0).sum()))
    return Categories(np.where(listed, filled.codes, labels.recoded(filled.names).codes), filled.names)


def _as_given(source: Source, order: NodeOrder, reading: Reading) -> Categories:
    nodes, table = source.nodes, source.nodes.table
    if (aligned := given_values(order, reading)) is not None:
        spellings = as_categories(aligned.over_nodes(_spellings_of_given(aligned.values, reading), len(order)))
        return one_class_for_each_value(spellings, "labels", source, reading)
    if nodes.label is None:
        return no_labels(order.ids)
    if (labels := one_hot_labels(table, nodes.label, reading)) is None:
        labels = table.spellings(nodes.label)
        if not isinstance(table, CastTable):
            labels = one_class_for_each_value(labels, table.names[nodes.label], source, reading)
        refuse_row_of_totals(nodes, labels)
    return as_categories(padded(labels, order.ids))


def without_mark(labels: Categories, reading: Reading) -> Categories:
    """With no label for the nodes that have that of `--unlabelled`."""
    mark = reading.options.values.unlabelled
    code = None if mark is None or mark == NONE else labels.code_of(mark)
    return labels if code is None else labels.without([code])


def with_classes(labels: Categories, names: Sequence[str], option: Option[Any], reading: Reading) -> Categories:
    """The same labels, among classes that include the `names` which this option brings."""
    added = [name for name in names if labels.code_of(name) is None]
    reading.added_classes |= dict.fromkeys(added, option)
    return labels.recoded(distinct_values([*labels.names, *added], labels.keeps_zeros))


def with_unlabelled_as(labels: Categories, reading: Reading, unlabelled: int) -> Categories:
    """`unlabelled` is how many nodes that fills."""
    name, mark = reading.options.values.unlabelled_as or "", reading.options.values.unlabelled or ""
    if value_key(name) in ("", value_key(mark)):
        raise InputError(f"{NodeOptions.unlabelled_as(name)} needs a class, and that means no label.")
    labels = with_classes(labels, [name], NodeOptions.unlabelled_as, reading)
    reading.note(f"Nodes without a label were given the class {name!r}: {unlabelled:,}.")
    return Categories(np.where(labels.codes < 0, labels.code_of(name) or 0, labels.codes), labels.names)


def one_hot_labels(table: Table, column: int, reading: Reading) -> Categories | None:
    """The classes in a column of one-hot rows, which may have been saved as text. None for single values."""
    if table.holds_vectors(column):
        if not are_numbers_in_rows(table.lists(column)):
            raise InputError(
                f"The labels in {table.where} are lists. For several labels to a node, pass "
                f"{NodeOptions.task('labels')}."
            )
        return _from_one_hot(table.matrix(column), (), reading)
    written = None if isinstance(table, CastTable) else vectors_in(table, column)
    if written is not None and written.shape[1] > 1 and np.isin(np.nan_to_num(written), (0, 1)).all():
        return _from_one_hot(written, (), reading)
    return None


def labels_are_texts(source: Source[BaseTable], reading: Reading) -> bool:
    """Whether the user gave the labels as strings. A text file has no types, so it does not count."""
    given = reading.options.values.labels
    table = source.nodes.table.original
    column = source.nodes.label
    if given is None and isinstance(table, CastTable):
        return source.labels_are_texts
    if given is None and column is not None and isinstance(table, ParquetTable):
        return table.types[column] == "VARCHAR" and column not in table.partitions
    if given is None and column is not None and isinstance(table, MemoryTable) and len(table):
        given = table.values(column)
    if given is None or isinstance(given, Categories) or is_frame(given) or is_sparse(given) or holds_vectors(given):
        return False
    cells = given.values() if isinstance(given, Mapping) else to_vector(given, "labels")
    return isinstance(next((cell for cell in cells if not is_missing(cell)), None), str)


def _spellings_of_given(values: Values, reading: Reading) -> Categories:
    if not holds_vectors(values):
        return to_spellings(values, "labels")
    if isinstance(values, list | tuple) and all(np.size(row) == 1 for row in values):
        return to_spellings(values, "labels")
    names = tuple(map(str, values.columns)) if is_frame(values) else ()
    return _from_one_hot(to_matrix(values, "One-hot labels"), names, reading)


def _from_one_hot(matrix: Array, names: tuple[str, ...], reading: Reading) -> Categories:
    """The class of each one-hot row. A row of zeros has no label."""
    matrix = np.nan_to_num(matrix)
    if not np.isin(matrix, (0, 1)).all() or (matrix.sum(axis=1) > 1).any():
        raise InputError(
            f"The labels have {matrix.shape[1]} columns and are not one-hot. A node has one class: for shares or "
            f"scores, take the argmax. For several labels to a node, pass {NodeOptions.task('labels')}."
        )
    if not names and reading.options.values.classes:
        reading.mark_used("classes")
        names = reading.options.values.classes
    names = names or tuple(map(str, range(matrix.shape[1])))
    if len(names) != matrix.shape[1]:
        raise InputError(
            f"{NodeOptions.classes} names {len(names)} classes, and the labels have {matrix.shape[1]} columns."
        )
    return Categories(np.where(matrix.any(axis=1), matrix.argmax(axis=1), -1).astype(np.int32), names).merged()


def one_class_for_each_value(
    spellings: Categories, name: str, source: Source[BaseTable], reading: Reading
) -> Categories:
    keep_zeros = value_key(name) in map(value_key, (*source.categorical, *reading.options.values.categorical))
    if not keep_zeros and (twins := zero_padded_twins(spellings.names)):
        reading.warn(
            f"The labels {listing(twins, 6)} differ only in leading zeros, and were taken as the same class. To keep "
            f"them apart, pass {NodeOptions.categorical(name)}."
        )
    return spellings.merged(keep_zeros)


def refuse_row_of_totals(nodes: NodeTable, labels: Categories | None = None) -> None:
    def shares_its_class() -> bool:
        return labels is not None and labels.codes[-1] >= 0 and labels.sizes()[labels.codes[-1]] > 1

    if not isinstance(nodes.table, CastTable):
        check_last_row(nodes.table.where, str(nodes.index.ids[-1]), shares_its_class)


def check_last_row(where: str, last_id: str, shares_its_class: Callable[[], bool]) -> None:
    """Refuse a spreadsheet's last row of totals.

    A word in a vocabulary may be "total" too, but it would share its class with other nodes.
    """
    if last_id.casefold() in _TOTALS and not shares_its_class():
        raise InputError(f"{where} ends with a row called {last_id!r}. Remove it, or move it up if it is a node.")


def settle_labels(
    graph: Graph, source: Source, reading: Reading, predicted: Collection[str] = (), *, check: bool = True
) -> Graph:
    labels = settled_labels(graph.labels, source, reading, predicted, check=check)
    return graph if labels is graph.labels else replace(graph, labels=labels)


def settled_labels(
    labels: Categories, source: Source[BaseTable], reading: Reading, predicted: Collection[str], *, check: bool
) -> Categories:
    """Decide whether a label such as -1 or NA is a class or means no label, and limit the number of classes.

    `predicted` holds the `value_key` of each class that a model predicts, which is then surely a class.
    Without `check`, no label is doubted.
    """
    are_settled = not check or (source.labels_are_settled and reading.options.values.labels is None)
    unlabelled = reading.options.values.unlabelled
    labels = without_mark(labels, reading)
    refuse_error_cells(labels.names, "The column of labels", NodeOptions.unlabelled)
    _refuse_typos(labels.names, predicted, reading)
    if unlabelled is None and not are_settled:
        _check_for_unlabelled_marks(labels.names, source.name, predicted, reading)
    hint = _hint_of_other_task(labels.names)
    if hint and len(labels.names) <= MAX_CLASSES and reading.options.values.task is None and not are_settled:
        reading.warn(
            f"Each value of the labels was taken as a class. {hint} If they are classes, pass "
            f"{NodeOptions.task('classes')}."
        )
    if len(labels.names) > MAX_CLASSES:
        raise InputError(
            f"The labels have {len(labels.names):,} different values; the limit is {MAX_CLASSES} classes. Is the "
            f"label column an id or a measurement? {hint}".strip()
        )
    return labels


def _refuse_typos(classes: tuple[str, ...], predicted: Collection[str], reading: Reading) -> None:
    """A class that only an option brought can be the second, or else one of the model's."""
    strangers = [name for name in reading.added_classes if value_key(name) not in predicted]
    known = {key: key for key in sorted(predicted)} | {value_key(name): name for name in classes}
    if len(known) > max(2, len(strangers)) and strangers:
        others = [name for key, name in known.items() if key not in map(value_key, strangers)]
        raise InputError(
            f"{reading.added_classes[strangers[0]]} has {listing(strangers)}, and the classes of the node table and "
            f"the model are {listing(others)}. Correct that. If it is a class of its own, give it to a node in the "
            "node table."
        )


def _hint_of_other_task(classes: tuple[str, ...]) -> str:
    """Advice for classes that look like sets of labels or like amounts. For others it is empty."""
    if sets := [name for name in classes[: 10 * MAX_CLASSES] if DIVIDER in name or _LIST_OF_WORDS.fullmatch(name)]:
        return f"If {sets[0]!r} is a set of labels, pass {NodeOptions.task('labels')}."
    numbers = [number for name in classes[: MAX_CLASSES + 1] if (number := as_number(name)) is not None]
    if len(numbers) > MAX_CLASSES or (len(numbers) > 2 and any(number % 1 for number in numbers)):
        return f"If they are amounts, pass {NodeOptions.task('number')}."
    return ""


def _check_for_unlabelled_marks(
    classes: tuple[str, ...], graph_name: str, predicted: Collection[str], reading: Reading
) -> None:
    """Refuse a class that usually means no label, and warn of one that may."""
    words = [name for name in classes if as_number(name) is None]
    is_lone_word = len(words) == 1 and len(classes) > 2 and bool(predicted)
    for name in classes:
        key = value_key(name)
        if key in predicted:
            continue
        # The word `none` says that every label is a class, so the label `none` is given with a capital.
        as_unlabelled = NodeOptions.unlabelled(name.capitalize() if name == NONE else name)
        way_out = (
            f"If that means no label, pass {as_unlabelled}; if it is a class, pass {NodeOptions.unlabelled('none')}."
        )
        if key in ("-1", *MISSING_MARKS):
            raise InputError(f"Some nodes of {graph_name} have the label {name!r}. {way_out}")
        if key in _LIKELY_NO_LABEL or (is_lone_word and name in words):
            reading.warn(f"Some nodes have the label {name!r}, which was taken as a class. {way_out}")
