"""The tables of a ranking as recommenders write them, each brought to a row for each node and item."""

import re
from dataclasses import dataclass

import numpy as np

from evenhop.graph import TEST, Array
from evenhop.graph.arrays import all_of
from evenhop.sources.edge_roles import only_two_columns
from evenhop.sources.foreign import Values
from evenhop.sources.ids import IdIndex, id_values
from evenhop.sources.model_table import id_column, role_column
from evenhop.sources.node_roles import names_among
from evenhop.sources.reading import Reading
from evenhop.sources.split_names import part_of, split_codes
from evenhop.sources.tables.frames import MemoryTable
from evenhop.sources.tables.headers import USUAL_ENDS, EdgeHeader
from evenhop.sources.tables.opening import open_table
from evenhop.sources.tables.table import Table
from evenhop.sources.values import is_missing, spellings_of
from evenhop.sources.vectors import holds_lists, lists_in, pairs_of
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions

_USUAL_PAIRS = (
    ("id", "item"), *USUAL_ENDS, ("user_id", "item_id"), ("user", "item"), ("query_id", "doc_id"),
    ("query-id", "corpus-id"), ("qid", "docno"),
)  # fmt: skip
MASKED = -1e30
"""A score up to this, such as −inf, takes its item out of the list."""
_RELEVANCE = re.compile(
    r"(is_?)?(rel(evan(ce|t))?|click(ed)?|positive)|label|y|judge?ment|grade|gain|score", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class ItemTable:
    """A table with a row for each node and item, and the positions of its columns."""

    table: Table
    node: int
    item: int
    order: int | None = None
    """What puts a list in order."""
    is_by_rank: bool = False
    counted: Array | None = None
    """A mask of the rows that are held-out edges, or None for all."""


def held_out_table(truth: object, nodes: IdIndex, reading: Reading) -> ItemTable:
    columns = reading.options.columns
    own = [name for name in (columns.source_column, columns.target_column) if name is not None]
    rule = EdgeHeader([*own, "id", "item"], reading.options.text.no_header, nodes)
    table = open_table(truth, "the held-out edges", rule, reading)
    if _is_trec(table, width=4):
        reading.note("The held-out edges were read as TREC judgements: query, round, document and relevance.")
        return ItemTable(table, 0, 2, counted=_relevant(table, 3, reading))
    node, item = _held_out_columns(table, own)
    if holds_lists(table, item):
        listed = _with_a_row_for_each_item(table, node, item, None, reading)
        is_relevant = None if listed.is_by_rank else _relevant(listed.table, 2, reading)
        return ItemTable(listed.table, 0, 1, counted=is_relevant)
    taken = {node, item, table.find(columns.time_column or ""), *table.unnamed_index}
    others = [column for column, name in enumerate(table.names) if name and column not in taken]
    return ItemTable(table, node, item, counted=_counted_rows(table, others, reading))


def _held_out_columns(table: Table, named_ends: list[str]) -> tuple[int, int]:
    """The columns of the nodes and the items: called as the training edges' ends, or as usual, or the only two."""
    candidates = [[table.find(name) for name in named_ends]]
    candidates += [[table.named(name) for name in pair] for pair in _USUAL_PAIRS]
    for ends in candidates:
        if len(ends) == 2 and ends[0] is not None and ends[1] is not None:
            return ends[0], ends[1]
    return only_two_columns(table)


def _is_trec(table: Table, width: int) -> bool:
    """TREC's files have no header, and a second column that is 0 or Q0 throughout."""
    return table.headerless and len(table.names) == width and set(table.spellings(1).names) in ({"0"}, {"Q0"})


def _counted_rows(table: Table, others: list[int], reading: Reading) -> Array | None:
    """The rows that a relevance or a split leaves. Any other column that varies may also tell some apart."""
    masks, unexplained = [], []
    for column in others:
        name = table.names[column]
        few = None if table.holds_vectors(column) else table.few_categories([column], 5)[0]
        is_third_of_three = table.headerless and len(table.names) == 3 and few is not None and "0" in few.names
        if _RELEVANCE.fullmatch(name) or is_third_of_three:
            masks.append(_relevant(table, column, reading))
        elif few is not None and len(few.names) < 2:
            continue
        elif few is not None and any(part_of(each) == TEST for each in few.names):
            split = split_codes(few, f"The column {name!r} of {table.where}")
            masks.append(split == TEST)
            left_out = int((split != TEST).sum())
            reading.warn(f"Rows of the held-out edges whose {name!r} is not test were left out: {left_out:,}.")
        else:
            unexplained.append(name)
    if unexplained:
        reading.warn(
            f"Every row of the held-out edges counts alike, whatever it has in {listing(unexplained)}. Remove any rows "
            "that are no true edges and then those columns, or give a column `relevance` with 0 for such rows."
        )
    return all_of(masks) if masks else None


def _relevant(table: Table, column: int, reading: Reading) -> Array:
    relevance, name = table.plain_numbers(column), table.names[column]
    if np.isnan(relevance).any():
        row = table.locate(int(np.isnan(relevance).argmax()))
        raise InputError(f"The column {name!r} of {table.where} has no relevance on {row}. Give 0 or more.")
    is_relevant: Array = relevance > 0
    if not is_relevant.any():
        raise InputError(f"The column {name!r} of {table.where} gives no row a relevance above 0, so none is held out.")
    if left_out := int((~is_relevant).sum()):
        reading.note(f"Rows whose {name!r} is 0 or less, and so no held-out edges: {left_out:,}.")
    if relevance[is_relevant].min() < relevance[is_relevant].max():
        reading.warn(
            f"The column {name!r} of the held-out edges has grades, and all above 0 count alike. To count only the "
            "higher ones, write 1 for those and 0 for the others."
        )
    return is_relevant


def listed_table(table: Table, reading: Reading) -> ItemTable:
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
        listed = _with_a_row_for_each_item(table, node, item, score, reading)
        return listed if listed.is_by_rank else _in_given_order_if_sorted(listed, table.names[item])
    if rank is None and score is None:
        raise table.lacks(
            "rank", f"Give each row a `rank` or a `score`, or name the scores with {ColumnOptions.score_column}."
        )
    is_by_rank = rank is not None and (score is None or not columns.score_column)
    return ItemTable(table, node, item, rank if is_by_rank else score, is_by_rank)


def _with_a_row_for_each_item(table: Table, node: int, item: int, score: int | None, reading: Reading) -> ItemTable:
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
