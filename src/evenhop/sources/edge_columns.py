"""The edges' types, weights and times, and the rows that `--edge-type`, `--as-of` and `--since` keep."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.arrays import all_of
from evenhop.graph.edge_view import EdgeView
from evenhop.sources.options import NONE
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable
from evenhop.sources.tables.table import Table, refuse_error_cells
from evenhop.sources.times import Times, in_unit_of, one_time, read_times
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions
from evenhop.support.options.commands import LOAD

_EDGE_COLUMN_KEYWORDS = ("edge_type_column", "weight_column", "time_column")


@dataclass(frozen=True, eq=False)
class EdgeColumns:
    kinds: Categories | None = None
    weights: Array | None = None
    times: Times | None = None

    @property
    def arrays(self) -> list[Array | None]:
        codes = None if self.kinds is None else self.kinds.codes
        return [codes, self.weights, None if self.times is None else self.times.values]

    @classmethod
    def of_view(cls, view: EdgeView, reading: Reading) -> "EdgeColumns":
        """A loaded graph has chosen its columns already, so naming one again changes nothing."""
        held = zip(_EDGE_COLUMN_KEYWORDS, (view.kinds, view.weights, view.times), strict=True)
        reading.mark_used(*(role for role, column in held if column is not None))
        return cls(view.kinds, view.weights, None if view.times is None else Times(view.times, view.is_dated))


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows that the options keep."""

    rows: Array | None = None
    """A mask, or None for all."""
    as_of: Array | float | None = None
    """The time before which edges count: one for all nodes, or one for each."""
    is_dated: bool = False
    """Whether times are dates, rather than plain numbers."""
    if_none_is_left: Callable[[], str] | None = None
    """It gives the refusal, with the ranges of the times."""


def edge_column_names(reading: Reading) -> dict[str, str]:
    """The names that the options give for the columns of types, weights and times, by their keywords."""
    names = {role: getattr(reading.options.columns, role) for role in _EDGE_COLUMN_KEYWORDS}
    return {role: name for role, name in names.items() if name not in (None, NONE)}


def edge_column_positions(table: Table, reading: Reading) -> dict[str, int]:
    """The positions of the columns of `edge_column_names`. One that the table lacks is refused."""
    names = edge_column_names(reading)
    return {
        keyword: table.require(name, f"Check {LOAD.options[keyword]}, or pass `none` for it.")
        for keyword, name in names.items()
    }


def read_edge_columns(table: Table | None, reading: Reading) -> EdgeColumns:
    if table is None:
        return EdgeColumns()
    reading.mark_used(*_EDGE_COLUMN_KEYWORDS)
    positions = edge_column_positions(table, reading)
    kinds = weights = times = None
    if (column := positions.get("edge_type_column")) is not None:
        kinds = table.categories(column)
        refuse_error_cells(kinds.names, table.where_column(column))
        _require_each(kinds.codes >= 0, "type", table, column)
    if (column := positions.get("weight_column")) is not None:
        weights = table.plain_numbers(column)
        _require_each(np.isfinite(weights), "finite weight", table, column)
    if (column := positions.get("time_column")) is not None:
        times = read_times(table, column)
        if times.are_packed:
            reading.note(f"The numbers in {table.names[column]!r} were taken for dates, with the year first.")
        _require_each(np.isfinite(times.values), "time", table, column)
    return EdgeColumns(kinds, weights, times)


def _require_each(is_given: Array, what: str, table: Table, column: int) -> None:
    if not is_given.all():
        raise InputError(
            f"{table.where_column(column)} has no {what} for {(~is_given).sum():,} edges, first on "
            f"{table.locate(int(is_given.argmin()))}. Fill them in, or remove those rows."
        )


def select_rows(columns: EdgeColumns, nodes: NodeTable, reading: Reading) -> Selection:
    options = reading.options.edges
    reading.mark_used("edge_type", "as_of", "since")
    masks = []
    if options.edge_type:
        masks.append(_of_kinds(columns.kinds, options.edge_type))
    times = columns.times
    if times is None:
        if options.as_of is not None or options.since is not None:
            raise InputError(
                f"{EdgeOptions.as_of} and {EdgeOptions.since} need the edges' times. Name their column with "
                f"{ColumnOptions.time_column}."
            )
        return Selection(masks[0] if masks else None)

    as_of = _as_of(options.as_of, nodes)
    since = _since(options.since)
    bounds = {
        option: bound for option, bound in ((EdgeOptions.as_of, as_of), (EdgeOptions.since, since)) if bound is not None
    }
    bounds = {option: in_unit_of(times, bound, option) for option, bound in bounds.items()}
    as_of, since = bounds.get(EdgeOptions.as_of), bounds.get(EdgeOptions.since)
    if since is not None:
        masks.append(times.values >= since.values)
    cutoff: Array | float | None = None
    if as_of is not None:
        # Where each node has its own time, only the edges that are too late for every node are dropped here.
        latest = np.nanmax(as_of.values)
        masks.append(times.values < latest)
        if since is not None and since.values >= latest:
            raise InputError(
                f"{EdgeOptions.since(options.since)} is not before {EdgeOptions.as_of(options.as_of)}, so no edge "
                "would count."
            )
        cutoff = as_of.values if as_of.values.ndim else float(as_of.values)
    is_dated = any(each.are_dates for each in (times, *bounds.values()))

    def refusal() -> str:
        given = " and ".join(f"{option} is {bound.span}" for option, bound in bounds.items())
        return (
            f"No edge is left: {ColumnOptions.time_column} is {times.span}, and {given}. Check the times and their "
            "units."
        )

    return Selection(all_of(masks) if masks else None, cutoff, is_dated, refusal if bounds else None)


def _of_kinds(kinds: Categories | None, wanted: tuple[str, ...]) -> Array:
    if kinds is None:
        raise InputError(
            f"{EdgeOptions.edge_type} needs the edges' types. Name their column with {ColumnOptions.edge_type_column}."
        )
    codes = {name: kinds.code_of(name) for name in wanted}
    if unknown := [name for name, code in codes.items() if code is None]:
        raise InputError(
            f"{EdgeOptions.edge_type} is {listing(unknown)}, and the edges' types are {listing(kinds.names, 30)}."
        )
    return np.isin(kinds.codes, np.array(list(codes.values())))


def _as_of(given: str | None, nodes: NodeTable) -> Times | None:
    """The value of `--as-of`: one time, or a time for each node from the column that it names."""
    if given is None:
        return None
    if (time := one_time(given)) is not None:
        return time
    column = nodes.table.named(given)
    if column is None:
        raise nodes.table.lacks(
            given, f"{EdgeOptions.as_of} takes a node column, a number, or a date such as 2024-01-31."
        )
    times = read_times(nodes.table, column, unpack=False)
    if np.isnan(times.values).all():
        raise InputError(
            f"The column {given!r} of {nodes.table.where} has no time for any node. Check {EdgeOptions.as_of}."
        )
    return times


def _since(given: str | None) -> Times | None:
    if given is None:
        return None
    if (time := one_time(given)) is None:
        raise InputError(f"{EdgeOptions.since} is {given!r}; give a number, or a date such as 2024-01-31.")
    return time
