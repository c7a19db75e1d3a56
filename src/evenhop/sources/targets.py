"""Numbers and sets of labels, as the true values or as a model's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.arrays import spread
from evenhop.graph.columns import as_number, value_key
from evenhop.graph.label_sets import DIVIDER, LabelSets, require_few_labels
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.foreign import Values, is_frame
from evenhop.sources.labels import given_values
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.frames import MemoryTable, one_column
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable, Table, refuse_error_cells
from evenhop.sources.values import are_numbers_in_rows, is_missing
from evenhop.sources.vectors import vectors_in, written_lists
from evenhop.support.errors import InputError, listing
from evenhop.support.options import NodeOptions
from evenhop.support.options.tasks import Form

_ENTRY = re.compile(r"'([^']*)'|\"([^\"]*)\"|([^,'\"\s](?:[^,]*[^,\s])?)")
"""One entry of a written list: in single quotes, in double quotes, or bare up to a comma."""
_LIKELY_NO_VALUE = (-99, -999, -9999)
LARGEST_NUMBER = 1e50
IF_NO_NUMBER = f"If it means no label, pass {NodeOptions.unlabelled}; for classes, {NodeOptions.task('classes')}"


@dataclass(frozen=True, eq=False)
class LabelMatrix:
    values: Array
    """[row, label]: 0 and 1, or a model's scores."""
    names: tuple[str, ...]


def read_target(form: Form, source: Source, order: NodeOrder, reading: Reading) -> Array | LabelSets | None:
    """Each node's true number or set of labels, or None where there are no labels."""
    table, column = source.nodes.table, source.nodes.label
    if (aligned := given_values(order, reading)) is not None:
        table, column, rows = one_column(aligned.values, "The column of labels", "labels"), 0, aligned.rows
    elif column is not None:
        rows = table.row_numbers()
    else:
        return None
    if form == "labels":
        return over_nodes(read_sets(table, column, reading), rows, order.ids)
    return spread(true_numbers(table, column, reading), rows, len(order), np.nan)


def over_nodes(sets: LabelSets, rows: Array, ids: Array) -> LabelSets:
    """The sets of some `rows`, laid out over all nodes."""
    return LabelSets(spread(sets.members, rows, len(ids), False), spread(sets.known, rows, len(ids), False), sets.names)


def finite_numbers(table: Table, column: int, way_out: str = "Correct the cell") -> Array:
    """A column's numbers, with NaN for an empty cell. One that is infinite or absurdly large is refused."""
    if (matrix := vectors_in(table, column)) is not None:
        require_one_number(table, column, matrix.shape[1])
        numbers = matrix[:, 0]
    else:
        numbers = table.plain_numbers(column, way_out)
    is_huge = np.abs(numbers) > LARGEST_NUMBER
    if is_huge.any():
        row = int(is_huge.argmax())
        raise huge_number(table, column, row, numbers[row])
    return numbers


def require_one_number(table: BaseTable, column: int, width: int) -> None:
    if width != 1:
        raise InputError(
            f"{table.where_column(column)} has {width} numbers for each node, and one is needed. Check "
            f"{NodeOptions.task}."
        )


def huge_number(table: BaseTable, column: int, row: int, number: float) -> InputError:
    return InputError(f"{table.where_column(column)} has {number} on {table.locate(row)}. Give a number below 1e50.")


def no_label_mark(reading: Reading) -> float | str | None:
    """The number or the word that stands for no label among numbers."""
    unlabelled = reading.options.values.unlabelled
    if unlabelled is None or unlabelled == NONE:
        return None
    return unlabelled if (number := as_number(unlabelled)) is None else number


def true_numbers(table: Table, column: int, reading: Reading) -> Array:
    mark = no_label_mark(reading)
    if isinstance(mark, str) and not table.holds_vectors(column):
        # A word for no label must go before the other cells can be read as numbers.
        cells = table.categories(column).without_values([mark])
        table = MemoryTable(table.where, [(table.names[column], cells)])
        column = 0
    numbers = finite_numbers(table, column, IF_NO_NUMBER)
    if isinstance(mark, float):
        numbers = np.where(numbers == mark, np.nan, numbers)
    if len(known := numbers[~np.isnan(numbers)]):
        least, most = known.min(), known.max()
        check_true_numbers(len(known), least, known[known > least].min(initial=most), most, reading)
    return numbers


def check_true_numbers(count: int, least: float, next_least: float, most: float, reading: Reading) -> None:
    """`next_least` is the second of the different numbers, or the only one."""
    # Among other large losses, it is just a number.
    is_far_below = least == most or next_least > least / 2
    if reading.options.values.unlabelled is None and least in _LIKELY_NO_VALUE and is_far_below:
        raise InputError(
            f"Some nodes have the label {least:g}, far below the others. If that means no label, pass "
            f"{NodeOptions.unlabelled(f'{least:g}')}; if not, {NodeOptions.unlabelled('none')}."
        )
    if count > 2 and next_least == most:
        reading.warn(
            "The labels have at most two values, and were taken as numbers. For classes, pass "
            f"{NodeOptions.task('classes')}."
        )


def read_sets(table: Table, column: int, reading: Reading, true_names: tuple[str, ...] | None = None) -> LabelSets:
    """Sets of labels from `a|b`, from lists, or from rows of 0 and 1. A model's come with the `true_names`."""
    where = table.where_column(column)
    if isinstance(table, MemoryTable) and isinstance(held := table.values(column), LabelSets):
        return held
    if (by_label := label_matrix(table, column, reading)) is not None:
        matrix = by_label.values
        if not (np.isin(matrix, (0, 1)) | np.isnan(matrix)).all():
            raise not_zeros_and_ones(where)
        return LabelSets(matrix == 1, np.isnan(matrix).sum(axis=1) == 0, by_label.names)
    if table.holds_vectors(column):
        return LabelSets.of_spellings(table.spelt_lists(column), where)
    spellings = table.spellings(column)
    empty = int((spellings.codes < 0).sum())
    return LabelSets.of_spellings(written_sets(spellings, empty, where, reading, true_names), where)


def not_zeros_and_ones(where: str) -> InputError:
    return InputError(
        f"{where} has a row of numbers for each node, and they are not all 0 or 1. Check {NodeOptions.task}."
    )


def label_matrix(table: Table, column: int, reading: Reading) -> LabelMatrix | None:
    """A column of vectors with an entry for each label. None for any other column, such as lists of labels."""
    given = table.values(column) if isinstance(table, MemoryTable) else None
    if table.holds_vectors(column):
        is_matrix = len(getattr(given, "shape", ())) == 2 or _are_rows_of_a_matrix(table.lists(column))
        matrix = vectors_in(table, column) if is_matrix else None
    else:
        written = written_lists(table, column)
        matrix = None if written is None else written.matrix()
        if written is not None and matrix is not None and not _are_rows_of_a_matrix(written.lists):
            return None
    if matrix is None:
        return None
    own = tuple(map(str, given.columns)) if given is not None and is_frame(given) else ()
    return LabelMatrix(matrix, names_of_entries(matrix.shape[1], table.where, reading, own))


def names_of_entries(width: int, where: str, reading: Reading, own: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The label that each entry of a vector stands for."""
    require_few_labels(width, where)
    names = own or reading.options.values.classes
    reading.mark_used("classes")
    if names and len(set(map(value_key, names))) != width:
        raise InputError(f"{where} has {width} columns, and needs a name for each: {listing(names)}.")
    return names or tuple(map(str, range(width)))


def _are_rows_of_a_matrix(cells: list[Values]) -> bool:
    """Whether vectors of numbers cannot be lists of labels, which name none twice and hold no fraction."""
    if not are_numbers_in_rows(cells):
        return False
    if any(isinstance(cell, Mapping) for cell in cells):  # As Spark stores a vector.
        return True
    rows = (list(cell) for cell in cells if not is_missing(cell))
    return any(len(set(map(float, row))) < len(row) or any(float(entry) % 1 for entry in row) for row in rows)


def written_sets(
    spellings: Categories, empty: int, where: str, reading: Reading, true_names: tuple[str, ...] | None
) -> Categories:
    """Sets that are written as text, each respelt as `a|b`. Each of the `empty` cells is the empty set."""
    names = [*map(_without_brackets, spellings.names), ""]
    odd = [name for name in names if "," in name or ";" in name]
    if odd and not any(DIVIDER in name for name in names):
        raise InputError(f"{where} has {odd[0]!r}. Divide the labels of a set with {DIVIDER}, as in a{DIVIDER}b.")
    if _are_divided_by_spaces(names, true_names or ()):
        reading.note("The labels of a set were taken to be divided by spaces.")
        names = [DIVIDER.join(name.split()) for name in names]
    sets = Categories(np.where(spellings.codes < 0, len(names) - 1, spellings.codes), tuple(names))
    refuse_error_cells((name for name in spellings.names if name != reading.options.values.unlabelled), where)
    if true_names is not None:
        return sets
    unlabelled, spelt = reading.options.values.unlabelled, [*spellings.names, ""]
    if unlabelled is not None:
        marked = [code for code, name in enumerate(spelt) if value_key(name) == value_key(unlabelled)]
        return sets if unlabelled == NONE else sets.without(marked)
    if marks := [name for name in spelt if name.lower() in ("-1", *MISSING_MARKS)]:
        raise InputError(
            f"{where} has {marks[0]!r}. If that means no labels are known, pass "
            f"{NodeOptions.unlabelled(marks[0].capitalize())}; if it is a label, pass "
            f"{NodeOptions.unlabelled('none')}."
        )
    if empty:
        reading.warn(
            f"Empty cells among the labels were taken as empty sets: {empty:,}. If those nodes' labels are unknown, "
            f"pass {NodeOptions.unlabelled('')}; if they have none, {NodeOptions.unlabelled('none')}."
        )
    return sets


def _are_divided_by_spaces(sets: Sequence[str], true_names: Sequence[str]) -> bool:
    """Whether `art news` is two labels, where `machine learning` may be one."""
    several = [words for words in map(str.split, sets) if len(words) > 1]
    if not several or any(DIVIDER in each for each in sets):
        return False
    if true_names:
        return not any(" " in name for name in true_names)
    words, alone = {word for each in several for word in each}, set(sets)
    are_codes = all(word.isdigit() or word.startswith("__label__") for word in words)
    return are_codes or len(several) >= len(words) or any(alone.issuperset(each) for each in several)


def _without_brackets(text: str) -> str:
    """A written list as `a|b|`, and any other text as it is.

    pandas writes a list as `['a', 'b']`, NumPy as `['a' 'b']` or `[1 2]`, and PostgreSQL as `{a,b}`.
    """
    if text == "set()":
        return DIVIDER
    if DIVIDER in text or text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return text
    inner = text[1:-1]
    if re.fullmatch(r"[\d\s]+", inner):
        return DIVIDER.join(inner.split()) + DIVIDER
    return DIVIDER.join("".join(entry) for entry in _ENTRY.findall(inner)) + DIVIDER
