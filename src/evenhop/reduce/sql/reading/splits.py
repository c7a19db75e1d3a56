"""The split, from a column or from masks, as `sources.splits` reads it."""

from collections.abc import Sequence

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL
from evenhop.reduce.sql.expressions import Sql, count_of, total
from evenhop.reduce.sql.reading.ids import SqlIndex
from evenhop.reduce.sql.reading.tables import DatabaseTable
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.sources import splits
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.sources.split_names import part_of, split_codes


def own_split(nodes: NodeTable[DatabaseTable], count: int, reading: Reading) -> Sql | None:
    """That of the node table, over its rows. The graph has `count` nodes."""
    if nodes.split is not None:
        return _of_column(nodes.table, nodes.split, f"The split in {nodes.table.where}")
    masks = splits.own_masks(nodes, reading)
    return _of_masks(nodes.table, masks, count, reading) if masks else None


def given_split(nodes: Rows, index: SqlIndex, reading: Reading) -> Sql:
    """That of a table of its own, over the `nodes`. It is NULL for those that the table leaves out."""
    table, ids, parts = splits.open_split_table(reading.options.values.split, reading)
    table.study(parts if isinstance(parts, tuple) else [parts], ids=[ids])
    if isinstance(parts, tuple):
        (row,) = index.join(table, ids)
        codes = _of_masks(table, parts, index.count, reading)
    else:
        codes = _of_column(table, parts, table.where)
        (row,) = index.join(table, ids)
    return nodes.join(table.rows, POS, row, [codes])[0]


def _of_column(table: DatabaseTable, column: int, where: str) -> Sql:
    names = table.categories(column)
    return names.spread(split_codes(names.values, where))


def _of_masks(table: DatabaseTable, columns: Sequence[int], count: int, reading: Reading) -> Sql:
    masks, entries = {}, []
    for column in columns:
        if table.holds_vectors(column):
            own = table.matrix(column)
            entries += own
        else:
            values = table.categories(column)
            own = [values.spread(splits.as_mask(values.values, table, column).astype(int))]
        masks[part_of(table.names[column])] = own
    if entries and table.rows.totals(count_of(" OR ".join(f"coalesce({e}, 2) NOT IN (0, 1)" for e in entries)))[0]:
        raise splits.not_a_mask(count)
    train, val, test = splits.chosen_masks([masks.get(part, ["0"]) for part in (TRAIN, VAL, TEST)], reading)
    if table.rows.totals(count_of(f"{total([train, val, test])} > 1"))[0]:
        raise splits.masks_overlap()
    return f"if({train} = 1, {TRAIN}, if({val} = 1, {VAL}, if({test} = 1, {TEST}, {NO_SPLIT})))"
