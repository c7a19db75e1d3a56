"""Which two columns of an edge list are its ends."""

import re
from collections.abc import Callable, Container, Iterable

from evenhop.sources.edge_columns import edge_column_names, edge_column_positions
from evenhop.sources.foreign import Values
from evenhop.sources.reading import Reading
from evenhop.sources.source import EdgeTable
from evenhop.sources.tables.headers import USUAL_ENDS, EdgeHeader
from evenhop.sources.tables.opening import open_table, warn_of_doubtful_header
from evenhop.sources.tables.table import BaseTable, Table
from evenhop.sources.tables.text import TextTable
from evenhop.sources.times import looks_like_times
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions, TextOptions

WHAT = "the edge list"
_WAY_OUT = f"Name the two ends with {ColumnOptions.source_column} and {ColumnOptions.target_column}."
_NARROWEST_MATRIX = 5
_BIPARTITE_ADVICE = (
    "both are taken as one kind of node: an id that is in both is one node. If they are two kinds, pass "
    f"{EdgeOptions.bipartite(True)}"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_KONECT_BIPARTITE = re.compile(r"%\s*bip\b")
_WORDS_FOR_AN_END = frozenset(
    """id ids idx index key name no token node vertex source target src dst dest destination origin orig from to in
    out start end head tail left right first second other neighbor neighbour sender receiver recipient payer payee
    caller callee follower followee followed following friend parent child citing cited rater ratee""".split()  # noqa: SIM905
)


def open_edge_table(given: object, nodes: Container[str], reading: Reading) -> EdgeTable:
    """Open an edge list and find its ends. The ids in `nodes` help to tell a header from a first edge."""
    columns = reading.options.columns
    given_names = [name for name in (columns.source_column, columns.target_column) if name is not None]
    table = open_table(given, WHAT, EdgeHeader(given_names, reading.options.text.no_header, nodes), reading)
    warn_of_doubtful_header(table, WHAT, reading)
    text = table.original if isinstance(table.original, TextTable) else None
    above = () if text is None else text.files[0].layout.above
    if any(_KONECT_BIPARTITE.match(each.text) for each in above) and not reading.options.edges.bipartite:
        reading.warn(f"The edge list says `% bip`, so its columns hold different things, and {_BIPARTITE_ADVICE}.")
    ends = named_ends(table, reading)
    if ends is None:
        ends = only_two_columns(table, edge_column_positions(table, reading).values())
        if text is not None and not text.headerless:
            _tell_of_guessed_header(text, reading)
    return edge_table(table, *ends, reading)


def named_ends(table: Table, reading: Reading) -> tuple[int, int] | None:
    """The source and target columns that the options name, or that have a usual pair of names."""
    source, target = reading.options.columns.source_column, reading.options.columns.target_column
    if source is not None or target is not None:
        reading.mark_used("source_column", "target_column")
        for name in filter(None, (source, target)):  # A wrong name is reported before a missing default.
            table.require(name, _WAY_OUT)
        defaults = ("1", "2") if table.headerless else USUAL_ENDS[0]
        return table.require(source or defaults[0], _WAY_OUT), table.require(target or defaults[1], _WAY_OUT)
    for names in USUAL_ENDS:
        first, second = map(table.named, names)
        if first is not None and second is not None:
            return first, second
    return None


def edge_table(table: Table, source: int, target: int, reading: Reading) -> EdgeTable:
    """The edges between these two columns. It notes unused columns, and warns if the graph seems bipartite."""
    if source == target:
        raise InputError(f"{ColumnOptions.source_column} and {ColumnOptions.target_column} name the same column.")
    others = edge_column_positions(table, reading).values()
    if source in others or target in others:
        raise InputError(f"In {table.where}, an end of the edges is also named as their type, weight or time.")
    used = (source, target, *others, *table.unnamed_index)
    unused = [name for column, name in enumerate(table.names) if name and column not in used]
    note_ignored("columns", unused, lambda name: table.first_cells(table.names.index(name)), reading)
    source_kind = _kind_of_node(table.names[source])
    target_kind = _kind_of_node(table.names[target])
    if source_kind and target_kind and source_kind.isdisjoint(target_kind) and not reading.options.edges.bipartite:
        reading.warn(
            f"The edge columns {table.names[source]!r} and {table.names[target]!r} seem to hold different things, "
            f"and {_BIPARTITE_ADVICE}; if not, call the columns source and target."
        )
    return EdgeTable(table, source, target)


def note_ignored(what: str, names: Iterable[str], values_of: Callable[[str], Values], reading: Reading) -> None:
    """Note those of the edges' columns, arrays or attributes that no option names. `values_of` may give just a few."""
    named = edge_column_names(reading)
    if ignored := [name for name in names if name not in named.values()]:
        opening = "Of the edges," if "weight_column" in named else "Edges are unweighted here;"
        reading.note(f"{opening} {what} ignored: {listing(ignored)}.")
    if reading.options.columns.time_column is None:
        reading.unused_times = next((name for name in ignored if looks_like_times(str(name), values_of(name))), None)


def only_two_columns(table: BaseTable, taken: Iterable[int] = ()) -> tuple[int, int]:
    """The ends where no name shows them: the two columns not `taken`, or without a header the first two."""
    stored = (*taken, *table.index, *table.unnamed_index, *table.partitions)
    columns = [column for column, name in enumerate(table.names) if name and column not in stored]
    if len(columns) < 2:
        columns = [column for column, name in enumerate(table.names) if name]
    if len(columns) >= _NARROWEST_MATRIX:
        _refuse_matrix(table, len(columns))
    if len(columns) == 2 or (len(columns) > 2 and table.headerless):
        return columns[0], columns[1]
    # Counting reads the rows, and so reports a first line of another width than the others, such as a title.
    if len(table) and len(table.names) == 1:
        raise InputError(
            f"{table.where} has one column, and an edge has two ends. Say what divides them: {TextOptions.delimiter}."
        )
    raise InputError(f"{table.where} has the columns {listing(table.names, 30)}. {_WAY_OUT}")


def _refuse_matrix(table: BaseTable, width: int) -> None:
    """Refuse a table shaped like a matrix, whose first two columns would pass for edges."""
    if len(table) - width in (0, 1):  # pandas puts a line of column numbers above it.
        shape = "an adjacency matrix"
    elif len(table) in (2, 3) and width > 2 * _NARROWEST_MATRIX:
        shape = "an edge_index, with a column for each edge"
    else:
        return
    raise InputError(
        f"{table.where} has {len(table):,} rows and {width:,} columns, like {shape}. Save that as .npy, or write a "
        f"row for each edge. If it has one already, name the two ends with {ColumnOptions.source_column} and "
        f"{ColumnOptions.target_column}."
    )


def _tell_of_guessed_header(table: TextTable, reading: Reading) -> None:
    if reading.options.tables.add_unknown_nodes and not table.header_stands_out:
        raise InputError(
            f"The first line of {table.where} may be a header or an edge between unknown nodes. Name the columns with "
            f"{ColumnOptions.source_column} and {ColumnOptions.target_column}, or pass {TextOptions.no_header(True)}."
        )
    names = f": {listing(table.names)}" if table.header_stands_out else ""  # Otherwise they may be ids.
    reading.note(f"The first line of {WHAT} was taken as its header{names}.")


def _kind_of_node(name: str) -> set[str]:
    """The words of a column's name that say what its nodes are: `user` in `user_id`, and none in `src_id`."""
    return {word.lower() for word in _WORD.findall(name) if len(word) > 1} - _WORDS_FOR_AN_END
