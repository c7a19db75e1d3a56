"""A split, from a column, a table, masks or row numbers."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories
from evenhop.graph.arrays import spread
from evenhop.graph.columns import as_categories, value_key
from evenhop.sources.alignment import NodeOrder, has_ids
from evenhop.sources.foreign import FilePath, Values, is_frame, is_path
from evenhop.sources.ids import is_in_order
from evenhop.sources.node_roles import chosen_column, joining_column, names_among
from evenhop.sources.numpy_files import open_archive
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable, Source
from evenhop.sources.split_names import mask_columns, part_of, split_codes
from evenhop.sources.tables.headers import NodeHeader
from evenhop.sources.tables.opening import open_table
from evenhop.sources.tables.streams import suffix_of
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.sources.values import padded, spellings_of, to_array, to_spellings
from evenhop.support.errors import InputError, listing, require_range
from evenhop.support.options import ColumnOptions, NodeOptions

Mask = TypeVar("Mask")


def read_split(source: Source, order: NodeOrder, reading: Reading) -> Array | None:
    """Each node's part of the split that the options give, or else of the source's own. None without either."""
    given, nodes = reading.options.values.split, source.nodes
    if given is not None:
        return _given_split(given, order, reading)
    if nodes.split is not None:
        column = as_categories(padded(nodes.table.categories(nodes.split), order.ids))
        return split_codes(column, f"The split in {nodes.table.where}")
    if masks := own_masks(nodes, reading):
        return _split_of_masks(nodes.table, masks, nodes.table.row_numbers(), order, reading)
    if reading.options.columns.split_column == NONE or not source.masks:
        return None
    return _split_of_parts(source.masks, order, reading)


def own_masks(nodes: NodeTable[BaseTable], reading: Reading) -> tuple[int, ...]:
    """The node table's columns of masks, if the split is to be taken from them."""
    if reading.options.columns.split_column == NONE or not nodes.masks:
        return ()
    reading.note(f"The split was taken from {listing(nodes.table.names[column] for column in nodes.masks)}.")
    return nodes.masks


def _split_of_masks(table: Table, columns: Iterable[int], rows: Array, order: NodeOrder, reading: Reading) -> Array:
    masks = {}
    for column in columns:
        name = table.names[column]
        if table.holds_vectors(column):
            masks[name] = spread(table.matrix(column), rows, len(order), 0)
            continue
        masks[name] = spread(as_mask(table.categories(column), table, column), rows, len(order), False)
    return _split_of_parts(masks, order, reading)


def as_mask(values: Categories, table: BaseTable, column: int) -> Array:
    if not set(map(value_key, values.names)) <= {"0", "1"}:
        raise InputError(
            f"{table.where_column(column)} has {listing(values.names, 5)}, and a mask is true or false. Correct it, "
            f"or pass {ColumnOptions.split_column('none')}."
        )
    is_true: Array = values.recoded(["1"]).codes == 0
    return is_true


def is_split_archive(given: object) -> bool:
    return is_path(given) and suffix_of(Path(given)) == ".npz"


def _given_split(given: Values, order: NodeOrder, reading: Reading) -> Array:
    if is_split_archive(given):
        return _split_of_archive(given, order, reading)
    if is_path(given) or is_frame(given):
        return _split_of_table(given, order, reading)
    if isinstance(given, Mapping) and all(part_of(key) is not None for key in given):
        return _split_of_parts(given, order, reading)
    aligned = order.align(given, "split values")
    column = aligned.over_nodes(to_spellings(aligned.values, "the split").merged(), len(order))
    return split_codes(as_categories(column), "The split")


def _split_of_archive(given: FilePath, order: NodeOrder, reading: Reading) -> Array:
    archive = open_archive(Path(given), reading)
    keys = [key for key in archive if part_of(key) is not None]
    if not keys:
        raise InputError(f"{given} needs masks called train, val and test. It holds {listing(archive)}.")
    if others := [key for key in archive if key not in keys]:
        reading.note(f"The split has the arrays {listing(keys)}; arrays ignored: {listing(others)}.")
    return _split_of_parts({key: archive[key] for key in keys}, order, reading)


def _split_of_table(given: object, order: NodeOrder, reading: Reading) -> Array:
    table, ids, parts = open_split_table(given, reading)
    if isinstance(parts, tuple):
        return _split_of_masks(table, parts, order.index.join(table, ids), order, reading)
    codes = split_codes(table.categories(parts), table.where)
    return spread(codes, order.index.join(table, ids), len(order), NO_SPLIT)


def open_split_table(given: object, reading: Reading) -> tuple[Any, int, int | tuple[int, ...]]:
    """The table, its column of ids, and its column of parts or its several columns of masks."""
    columns = reading.options.columns
    wanted = ["id", "split", *names_among(columns.id_column, columns.split_column)]
    table = open_table(given, "the split", NodeHeader(wanted, reading.options.text.no_header), reading)
    ids = joining_column(table, reading)
    parts = chosen_column(table, "split_column", None, reading)
    if table.headerless and len(table.names) == 2:
        ids, parts = 0, 1
    way_out = "A split file has the columns id and split."
    if ids is None:
        raise table.lacks("id", way_out)
    if parts is None:
        masks = mask_columns(table.names)
        if table.named("split") is None and masks:
            return table, ids, tuple(map(table.names.index, masks))
        parts = table.require("split", way_out)
    return table, ids, parts


def _split_of_parts(parts: Mapping[str, Values], order: NodeOrder, reading: Reading) -> Array:
    """Each part is a mask, several masks side by side, or the nodes that it holds. A part may be absent."""
    arrays = {key: _in_node_order(values, order) for key, values in parts.items() if values is not None}
    if len({part_of(key) for key in arrays}) < len(arrays):
        raise InputError(f"The split names one part twice, among {listing(arrays)}.")
    listed = {key: array.ravel() for key, array in arrays.items() if not _is_mask(key, array, len(order))}
    for key, rows in _rows_of_listed_nodes(listed, order).items():
        arrays[key] = spread(np.ones(len(rows), bool), rows, len(order), False)
    masks = {part_of(key): _mask_matrix(array, len(order)) for key, array in arrays.items()}
    nobody = np.full(len(order.ids), False)[:, None]
    matrices = [masks.get(part, nobody) for part in (TRAIN, VAL, TEST)]
    train, val, test = chosen_masks([list(matrix.T) for matrix in matrices], reading)
    if (train & val | train & test | val & test).any():
        raise masks_overlap()
    return np.where(train, TRAIN, np.where(val, VAL, np.where(test, TEST, NO_SPLIT))).astype(np.int8)


def masks_overlap() -> InputError:
    return InputError(
        "The train, validation and test masks overlap. Each node may be in only one. To do without a graph's own "
        f"masks, pass {ColumnOptions.split_column('none')}."
    )


def not_a_mask(nodes: int) -> InputError:
    return InputError(f"A split mask needs true or false for each of the {nodes:,} nodes.")


def chosen_masks(parts: Sequence[Sequence[Mask]], reading: Reading) -> list[Mask]:
    """Of each part's masks, the one that `--split-index` chooses. A single mask serves every split."""
    reading.mark_used("split_index")
    given = reading.options.values.split_index
    index = given or 0
    splits = max(map(len, parts))
    require_range(NodeOptions.split_index, index, 0, splits - 1)
    if any(len(masks) not in (1, splits) for masks in parts):
        raise InputError("The train, validation and test masks hold different numbers of splits.")
    if splits > 1 and given is None:
        reading.note(
            f"The masks hold {splits} splits, and number 0 was used; choose another with {NodeOptions.split_index}."
        )
    return [masks[index if len(masks) > 1 else 0] for masks in parts]


def _in_node_order(values: Values, order: NodeOrder) -> Array:
    """One part as an array. A mask with a named index is joined by id."""
    if has_ids(values):
        aligned = order.align(values, "masks")
        array = to_array(aligned.values)
        if np.isin(array, (0, 1)).all():
            return spread(array.astype(bool), aligned.rows, len(order), False)
        return array
    return to_array(sorted(values) if isinstance(values, set | frozenset) else values)


def _is_mask(key: str, array: Array, nodes: int) -> bool:
    if "mask" in key.lower() or array.dtype.kind == "b" or (array.ndim == 2 and 1 not in array.shape):
        return True
    # A list of nodes repeats none, so many zeros and ones are a mask, if perhaps of the wrong length.
    return array.size > min(2, nodes - 1) and bool(np.isin(array, (0, 1)).all())


def _rows_of_listed_nodes(listed: Mapping[str, Array], order: NodeOrder) -> dict[str, Array]:
    """The rows of each part's nodes, which are listed by row number, as OGB lists them, or by id."""
    rows: dict[str, Array] = {key: np.empty(0, np.int64) for key in listed}
    not_empty = {key: array for key, array in listed.items() if len(array)}
    if not all(_could_be_rows(array, len(order)) for array in not_empty.values()):
        for key, array in not_empty.items():
            rows[key] = order.index.join_ids(spellings_of(array.tolist()), f"The split's {key!r}")
        return rows
    could_be_ids = all((order.index.rows(array.astype(np.int64)) >= 0).all() for array in not_empty.values())
    if not_empty and could_be_ids and not is_in_order(order.index.ids):
        raise InputError(
            "The split's numbers could be row numbers or ids, and those differ here. Give masks, or a table with "
            "the columns id and split."
        )
    return rows | not_empty


def _could_be_rows(array: Array, nodes: int) -> bool:
    return bool(array.dtype.kind in "iu" and array.min() >= 0 and array.max() < nodes)


def _mask_matrix(array: Array, nodes: int) -> Array:
    """One mask or several, as [node, split]."""
    if array.ndim == 2 and len(array) != nodes:
        array = array.T
    if array.ndim not in (1, 2) or len(array) != nodes or not np.isin(array, (0, 1)).all():
        raise not_a_mask(nodes)
    return (array if array.ndim == 2 else array[:, None]).astype(bool)
