"""The tables of a ranking as recommenders write them, each brought to a row for each node and item."""

import re
from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from evenhop.graph import TEST, Array, Categories
from evenhop.sources.edge_roles import only_two_columns
from evenhop.sources.foreign import Values
from evenhop.sources.ids import id_values
from evenhop.sources.model_table import id_column, role_column
from evenhop.sources.node_roles import names_among
from evenhop.sources.reading import Reading
from evenhop.sources.source import TableKind
from evenhop.sources.split_names import part_of, split_codes
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.tables.headers import USUAL_ENDS, EdgeHeader
from evenhop.sources.tables.opening import open_table
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.sources.values import is_missing, spellings_of
from evenhop.sources.vectors import holds_lists, lists_in, pairs_of
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions

_AnyTable = TypeVar("_AnyTable", bound=BaseTable)
_USUAL_PAIRS = (
    ("id", "item"), *USUAL_ENDS, ("user_id", "item_id"), ("user", "item"), ("query_id", "doc_id"),
    ("query-id", "corpus-id"), ("qid", "docno"),
)  # fmt: skip
MASKED = -1e30
"""A score up to this, such as −inf, takes its item out of the list."""
FEW_CATEGORIES = 5
_RELEVANCE = re.compile(
    r"(is_?)?(rel(evan(ce|t))?|click(ed)?|positive)|label|y|judge?ment|grade|gain|score", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class ItemTable(Generic[TableKind]):
    """A table of nodes and items, and the positions of its columns."""

    table: TableKind
    node: int
    item: int
    order: int | None = None
    """What puts a list in order."""
    is_by_rank: bool = False
    has_lists: bool = False
    """Whether a row has a list of items, in place of one."""
    relevance: int | None = None
    others: tuple[int, ...] = ()
    """Columns that may show which rows are held-out edges."""


class Relevance(NamedTuple):
    first_empty_row: int | None
    left_out: int
    has_grades: bool


class RowFilter(ABC):
    """It gathers the conditions that a row must meet to be a held-out edge."""

    @abstractmethod
    def few_categories(self, column: int) -> Categories | None:
        """As `Table.few_categories`, with `FEW_CATEGORIES` at most."""

    @abstractmethod
    def keep(self, column: int, is_kept: Array) -> int:
        """Go by a mask over the column's `few_categories`, and count the rows that it leaves out."""

    @abstractmethod
    def keep_relevant(self, column: int) -> Relevance:
        """Keep the rows with a number above 0."""


def held_out_table(truth: object, nodes: Container[str], reading: Reading) -> ItemTable[Any]:
    columns = reading.options.columns
    own = [name for name in (columns.source_column, columns.target_column) if name is not None]
    rule = EdgeHeader([*own, "id", "item"], reading.options.text.no_header, nodes)
    table = open_table(truth, "the held-out edges", rule, reading)
    if _is_trec(table, width=4):
        reading.note("The held-out edges were read as TREC judgements: query, round, document and relevance.")
        return ItemTable(table, 0, 2, relevance=3)
    node, item = _held_out_columns(table, own)
    if holds_lists(table, item):
        return ItemTable(table, node, item, has_lists=True)
    taken = {node, item, table.find(columns.time_column or ""), *table.unnamed_index}
    others = [column for column, name in enumerate(table.names) if name and column not in taken]
    return ItemTable(table, node, item, others=tuple(others))


def _held_out_columns(table: BaseTable, named_ends: list[str]) -> tuple[int, int]:
    """The columns of the nodes and the items: called as the training edges' ends, or as usual, or the only two."""
    candidates = [[table.find(name) for name in named_ends]]
    candidates += [[table.named(name) for name in pair] for pair in _USUAL_PAIRS]
    for ends in candidates:
        if len(ends) == 2 and ends[0] is not None and ends[1] is not None:
            return ends[0], ends[1]
    return only_two_columns(table)


def _is_trec(table: BaseTable, width: int) -> bool:
    """TREC's files have no header, and a second column that is 0 or Q0 throughout."""
    return table.headerless and len(table.names) == width and any(table.is_throughout(1, each) for each in ("0", "Q0"))


def filter_held_out(source: ItemTable[BaseTable], rows: RowFilter, reading: Reading) -> None:
    """Keep the rows that a relevance or a split leaves. Any other column that varies may also tell some apart."""
    table, unexplained = source.table, []
    if source.relevance is not None:
        _keep_relevant(table, source.relevance, rows, reading)
    for column in source.others:
        name = table.names[column]
        few = None if table.holds_vectors(column) else rows.few_categories(column)
        is_third_of_three = table.headerless and len(table.names) == 3 and few is not None and "0" in few.names
        if _RELEVANCE.fullmatch(name) or is_third_of_three:
            _keep_relevant(table, column, rows, reading)
        elif few is not None and len(few.names) < 2:
            continue
        elif few is not None and any(part_of(each) == TEST for each in few.names):
            left_out = rows.keep(column, split_codes(few, table.where_column(column)) == TEST)
            reading.warn(f"Rows of the held-out edges whose {name!r} is not test were left out: {left_out:,}.")
        else:
            unexplained.append(name)
    if unexplained:
        reading.warn(
            f"Every row of the held-out edges counts alike, whatever it has in {listing(unexplained)}. Remove any rows "
            "that are no true edges and then those columns, or give a column `relevance` with 0 for such rows."
        )


def _keep_relevant(table: BaseTable, column: int, rows: RowFilter, reading: Reading) -> None:
    relevance, name, where = rows.keep_relevant(column), table.names[column], table.where_column(column)
    if relevance.first_empty_row is not None:
        raise InputError(f"{where} has no relevance on {table.locate(relevance.first_empty_row)}. Give 0 or more.")
    if relevance.left_out == len(table):
        raise InputError(f"{where} gives no row a relevance above 0, so none is held out.")
    if relevance.left_out:
        reading.note(f"Rows whose {name!r} is 0 or less, and so no held-out edges: {relevance.left_out:,}.")
    if relevance.has_grades:
        reading.warn(
            f"The column {name!r} of the held-out edges has grades, and all above 0 count alike. To count only the "
            "higher ones, write 1 for those and 0 for the others."
        )


def listed_table(table: _AnyTable, reading: Reading) -> ItemTable[_AnyTable]:
    """One model's lists."""
    columns = reading.options.columns
    if columns.prediction_column is None and _is_trec(table, width=6):
        reading.note("The predictions were read as a TREC run, and go by its scores.")
        return ItemTable(table, 0, 2, order=4)
    sources, targets = zip(*_USUAL_PAIRS, strict=True)
    node = table.named(*names_among(columns.id_column, columns.source_column), *sources)
    if node is None or columns.prediction_id_column is not None:
        node = id_column(table, reading)
    item = role_column(table, "prediction", reading) if columns.prediction_column else None
    if item is None:
        item = table.named(
            "item", *names_among(columns.target_column), *targets, "items", "recommendations", "prediction"
        )
    if item is None:
        raise table.lacks(
            "item",
            f"A ranking has a row for each node and item. Name the items with {ColumnOptions.prediction_column}.",
        )
    rank, score = table.named("rank"), role_column(table, "score", reading)
    if holds_lists(table, item):
        return ItemTable(table, node, item, score, has_lists=True)
    if rank is None and score is None:
        raise table.lacks(
            "rank", f"Give each row a `rank` or a `score`, or name the scores with {ColumnOptions.score_column}."
        )
    is_by_rank = rank is not None and (score is None or not columns.score_column)
    return ItemTable(table, node, item, rank if is_by_rank else score, is_by_rank)


def held_out_items(source: ItemTable) -> ItemTable:
    """With a row for each node and item. Scores in a list are relevances."""
    if not source.has_lists:
        return source
    items = _with_a_row_for_each_item(source.table, source.node, source.item, None)
    return replace(items, order=None, relevance=None if items.is_by_rank else items.order)


def listed_items(source: ItemTable) -> ItemTable:
    """With a row for each node and item."""
    if not source.has_lists:
        return source
    items = _with_a_row_for_each_item(source.table, source.node, source.item, source.order)
    return items if items.is_by_rank else _in_given_order_if_sorted(items, source.table.names[source.item])


def _with_a_row_for_each_item(table: Table, node: int, item: int, score: int | None) -> ItemTable:
    """From one list for each node: of items, perhaps beside a list of scores, or of (item, score) pairs.

    An empty list gets a row without an item, since its node was still served.
    """
    cells = lists_in(table, item)
    if cells is None:
        raise InputError(f"{table.where_column(item)} has lists in only some of its rows.")
    beside = None if score is None else lists_in(table, score)
    rows: list[tuple[int, Values, float, int]] = []
    for row, cell in enumerate(cells):
        if is_missing(cell):
            continue
        pairs = pairs_of(cell)
        if pairs is None:
            scores = [np.nan] * len(cell) if beside is None or is_missing(beside[row]) else beside[row]
            if len(scores) != len(cell):
                raise InputError(
                    f"{table.where} has {len(cell)} items and {len(scores)} scores on {table.locate(row)}."
                )
            pairs = list(zip(cell, scores, strict=True))
        rows += [(row, *pair, place) for place, pair in enumerate(pairs or [(None, np.nan)], 1)]
    if not rows:
        raise InputError(f"{table.where_column(item)} holds no list.")
    of_row, items, scores, places = zip(*rows, strict=True)
    columns: list[tuple[object, Values]] = [
        (table.names[node], id_values(table.ids(node))[np.array(of_row)]),
        (table.names[item], spellings_of([None if each is np.ma.masked else each for each in items])),
        ("score", np.array(scores, float)),
        ("rank", np.array(places)),
    ]
    has_scores = not np.isnan(columns[2][1]).all()
    return ItemTable(
        MemoryTable(f"{table.where}, item by item,", columns), 0, 1, 2 if has_scores else 3, not has_scores
    )


def _in_given_order_if_sorted(listed: ItemTable, name: str) -> ItemTable:
    """Lists that start with their highest score keep their own order, which also settles ties."""
    scores, places = listed.table.numbers(2), listed.table.numbers(3)
    steps = np.diff(np.maximum(scores, MASKED))[places[1:] > 1]
    if not (steps > 0).any() and not (scores <= MASKED).any():
        return ItemTable(listed.table, 0, 1, 3, is_by_rank=True)
    if (steps > 0).any() and not (steps < 0).any():
        raise InputError(
            f"Every list in the column {name!r} of {listed.table.where} ends with its highest score, so that may be a "
            "distance. Put the best item first, and leave out the scores."
        )
    return listed
