"""Matching the values in a list, an array, a mapping or a pandas object to the nodes: by id, or by position."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhop.graph import Array, Categories, Column
from evenhop.graph.arrays import spread
from evenhop.graph.classes import MAX_CLASSES
from evenhop.sources.foreign import PandasObject, Values, is_frame, is_pandas, is_tensor
from evenhop.sources.ids import IdIndex, is_in_order
from evenhop.sources.tables.frames import MemoryTable, frame_table
from evenhop.sources.tables.table import Table
from evenhop.sources.values import spread_column
from evenhop.support.errors import InputError

BY_ID_OR_POSITION = "dict(enumerate(values)) to go by id, or dict(zip(ids, values)) to go in the order of the nodes"
_FAR_BETTER, _DEVIATIONS = 1.5, 2.5


@dataclass(frozen=True, eq=False)
class Aligned:
    """A user's values, with the node that each belongs to."""

    rows: Array
    """The graph's row for each of the values."""
    values: Values
    by_position: bool

    def over_nodes(self, column: Column, nodes: int) -> Column:
        """A column that was made from these values, laid out in the order of the nodes."""
        return column if self.by_position else spread_column(column, self.rows, nodes)


@dataclass(frozen=True, eq=False)
class KeyedValues:
    """A column of a data frame, with the frame's column of ids."""

    ids: Values
    values: Values

    def __len__(self) -> int:
        return len(self.ids)


def keyed_columns(given: object, where: str) -> dict[str, KeyedValues]:
    """The other columns of a data frame that has a column `id`, by name. Anything else has none."""
    if not is_frame(given):
        return {}
    table = frame_table(given, where)
    ids = table.named("id")
    if ids is None or ids in table.index:
        return {}
    others = set(range(len(table.names))) - {ids, *table.index, *table.unnamed_index}
    return {table.names[column]: KeyedValues(table.values(ids), table.values(column)) for column in sorted(others)}


def has_ids(values: Values) -> bool:
    """Whether the values say which node each belongs to."""
    if is_pandas(values):
        return values.index.name is not None or "id" in values.index.names
    return isinstance(values, Mapping | KeyedValues)


@dataclass(frozen=True, eq=False)
class NodeOrder:
    """The graph's nodes in their order, which a user's values are aligned to."""

    index: IdIndex
    is_incidental: bool
    """Whether a user may not know this order, as with NetworkX."""

    def __len__(self) -> int:
        return len(self.index.ids)

    @property
    def ids(self) -> Array:
        return self.index.ids

    @cached_property
    def rows_by_id(self) -> Array | None:
        """Where the ids are 0 to n − 1 out of order, a bare array may be meant by id. These are its rows then."""
        rows = self.index.rows_of_numbers(0)
        return None if rows is None or is_in_order(rows) else rows

    def align(self, values: Values, what: str) -> Aligned:
        """Mappings and named indexes are joined by id. Anything else goes by position, unless that is in doubt."""
        if isinstance(values, Mapping):
            names = [str(key.tolist() if is_tensor(key) else key) for key in values]
            return self._joined(names, list(values.values()), what)
        if isinstance(values, KeyedValues):
            return self._joined(values.ids, values.values, what)
        if is_pandas(values):
            return self._by_pandas_index(values, what)
        return self._by_position(values, what)

    def refuse_rows_meant_by_id(self, labels: Array, predicted: Array) -> None:
        """Refuse predictions that went by a table's rows, if they make sense only by its ids, 0 to n − 1.

        It is McNemar's test on the nodes that one reading alone gets right, with a margin that no weak model reaches.
        """
        if self.rows_by_id is None:
            return
        known = labels >= 0
        by_id, by_row = (
            (spread(predicted, self.rows_by_id, len(self), -1) == labels)[known],
            (predicted == labels)[known],
        )
        wins, losses = int((by_id & ~by_row).sum()), int((by_row & ~by_id).sum())
        margin = _DEVIATIONS * np.sqrt(wins + losses)
        by_chance = (
            np.bincount(labels[known], minlength=MAX_CLASSES)
            @ np.bincount(predicted + 1, minlength=MAX_CLASSES + 1)[1:]
            / len(self)
        )
        if wins >= _FAR_BETTER * losses and min(wins - losses, by_id.sum() - by_chance) > margin:
            raise InputError(
                f"The nodes 0 to {len(self) - 1} are out of order, and the predictions fit the labels far better by id "
                f"than in that order. Pass {BY_ID_OR_POSITION}."
            )

    def _by_pandas_index(self, values: PandasObject, what: str) -> Aligned:
        index = values.index
        if has_ids(values):
            return self._joined(index if index.nlevels == 1 else index.get_level_values("id"), values, what)
        if index.nlevels > 1:
            raise InputError(
                f"The index of the {what} has several levels. Call the one that holds the ids `id`, or pass "
                ".to_numpy() to go by position."
            )
        if not is_in_order(np.asarray(index)):
            keys = _key_table(index, what).ids(0)
            rows = self.index.rows(keys[keys.codes >= 0] if isinstance(keys, Categories) else keys)
            # Texts that name nodes can only be ids. Numbers may also be left over from a shuffle.
            if isinstance(keys, Categories) and (rows >= 0).any():
                return self._joined(index, values, what)
            if len(rows) and (rows >= 0).all() and not np.array_equal(rows, np.arange(len(self))):
                raise InputError(
                    f"The index of the {what} may be node ids or left over from a shuffle. Name it, as "
                    ".rename_axis('id') does, to join by id, or pass .to_numpy() to go by position."
                )
        return self._by_position(values, what)

    def _joined(self, keys: Values, values: Values, what: str) -> Aligned:
        return Aligned(self.index.join(_key_table(keys, what), 0), values, by_position=False)

    def _by_position(self, values: Values, what: str) -> Aligned:
        size = count_rows(values)
        if size != len(self):
            raise InputError(
                f"There are {size:,} {what} for {len(self):,} nodes. Give one for each node, or a mapping from id."
            )
        if self.is_incidental and self.rows_by_id is not None:
            raise InputError(
                f"The nodes 0 to {len(self) - 1} were added to the graph out of order, so the {what} may be in that "
                f"order or in that of the ids. Pass {BY_ID_OR_POSITION}."
            )
        return Aligned(np.arange(size), values, by_position=True)


def count_rows(values: Values) -> int:
    """A scalar counts as one row."""
    shape = getattr(values, "shape", None)
    if shape is not None:
        return int(shape[0]) if shape else 1
    return len(values) if isinstance(values, Sized) else 1


def _key_table(keys: Values, what: str) -> Table:
    return MemoryTable(f"The index of the {what}", [("id", keys)])
