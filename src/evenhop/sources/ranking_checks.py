"""What is refused in ranked lists and held-out edges, and what is said of them."""

from collections.abc import Callable, Iterable

from evenhop.sources.item_tables import ItemTable
from evenhop.sources.reading import Reading
from evenhop.sources.tables.table import MISSING_MARKS, BaseTable
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions, GraphOptions, NodeOptions

UNKNOWN_NODES_ADVICE = "Add them to the node table, or remove those rows."
_FILLERS = ("-1", "0", "-1.0", "0.0", "pad", "<pad>", "[pad]", "-100", *MISSING_MARKS)


def fillers_in(source: ItemTable[BaseTable]) -> list[str]:
    """What short lists are padded with, unless an item is so called. A held-out 0 may be an item without edges."""
    return [each for each in _FILLERS if source.order is not None or each not in ("0", "0.0")]


def no_training_edges() -> InputError:
    return InputError(f"{NodeOptions.task('ranking')} needs the training edges. Add {GraphOptions.edges}.")


def require_known_items(require_known: Callable[..., None], are_things: bool) -> None:
    """`require_known` lacks only its way out and its words."""
    if are_things:
        way_out = f"Correct them, or pass {GraphOptions.add_unknown_nodes(True)} to take them as items without edges."
        require_known(way_out, among="in the training or the held-out edges")
    else:
        require_known(f"If items have ids of their own, pass {EdgeOptions.bipartite(True)}.")


def no_item_is_known(source: ItemTable[BaseTable], examples: Iterable[object]) -> InputError:
    return InputError(
        f"No item in the column {source.table.names[source.item]!r} of {source.table.where} is in the training edges, "
        f"whose items are such as {listing(examples)}. Call the columns `id` and `item`, and write the items with the "
        "same ids in both."
    )


def item_listed_twice(source: ItemTable[BaseTable], cases: int, row: int, item: object) -> InputError:
    table = source.table
    return InputError(
        f"{table.where} lists an item twice for one node, in {cases:,} cases: in the column "
        f"{table.names[source.item]!r}, {listing([item])} on {table.locate(row)}. Keep one row for each node and item, "
        "and pad short lists with -1."
    )


def no_place(source: ItemTable[BaseTable], row: int) -> InputError:
    assert source.order is not None
    wanted = "a whole number from 0 up" if source.is_by_rank else "a finite number, or -inf to leave the item out,"
    return InputError(
        f"{source.table.where_column(source.order)} needs {wanted} in every row, and has none on "
        f"{source.table.locate(row)}. Correct it, or remove the row."
    )


def rank_given_twice(table: BaseTable, row: int, rank: float) -> InputError:
    return InputError(
        f"The column 'rank' of {table.where} gives one node the rank {rank:g} twice, on {table.locate(row)}. Give "
        f"each item its own rank, or go by scores with {ColumnOptions.score_column}."
    )


def rank_offset(least_rank: float, reading: Reading) -> int:
    """What turns a rank into a place, which counts from 1."""
    if least_rank != 0:
        return 0
    reading.note("The ranks count from 0.")
    return 1


def tell_of_lists(k: int, reading: Reading, *, tied: int, short: int, had: int) -> None:
    if tied:
        reading.note(
            f"Lists with tied scores in their first {k} places: {tied:,}. The item with the lower id comes first."
        )
    if short:
        reading.note(f"Lists with fewer than {k} items in their first {k} places: {short:,}. An empty place is a miss.")
    if had:
        reading.note(f"Items in the first {k} places that the node has already, in the training edges: {had:,}.")


def tell_of_held_out(reading: Reading, *, rows: int, edges: int, leaked: int, are_things: bool) -> None:
    if leaked:
        reading.warn(
            f"{leaked:,} of the {edges:,} held-out edges are among the training edges too, so degrees count "
            "them, and the model may have seen them. Give only the training edges as the graph."
        )
    if rows > edges:
        reading.note(f"Held-out rows that repeat another, counted once: {rows - edges:,}.")
    if not are_things:
        reading.note("A held-out edge counts for its source. To judge the lists of both ends, give it both ways.")
