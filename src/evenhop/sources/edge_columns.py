"""The edges' types, weights and times, and the rows that `--edge-type`, `--as-of` and `--since` keep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

import numpy as np

from evenhop.graph import Array, Categories
from evenhop.graph.arrays import all_of
from evenhop.graph.edge_view import EdgeView
from evenhop.sources.options import NONE
from evenhop.sources.periods import Periods
from evenhop.sources.reading import Reading
from evenhop.sources.tables.table import BaseTable, Table, refuse_error_cells
from evenhop.sources.times import (
    AnyTimes,
    BaseTimes,
    Times,
    in_unit_of,
    one_time,
    read_times,
    require_one_unit,
    unpacked_dates,
)
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, EdgeOptions
from evenhop.support.options.commands import LOAD

EDGE_COLUMN_ROLES = {"edge_type_column": "type", "weight_column": "finite weight", "time_column": "time"}
"""By its keyword, what each edge needs in such a column."""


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
        held = zip(EDGE_COLUMN_ROLES, (view.kinds, view.weights, view.times), strict=True)
        reading.mark_used(*(role for role, column in held if column is not None))
        times = None if view.times is None else Times(view.times, are_dates=view.is_dated)
        return cls(view.kinds, view.weights, times)

    def counted(self, selection: "Selection[Times]") -> Array | None:
        """A mask of the selected rows, or None for all."""
        masks = []
        if self.kinds is not None and selection.kinds is not None:
            masks.append(np.isin(self.kinds.codes, selection.kinds))
        if self.times is not None and selection.since is not None:
            masks.append(self.times.values >= selection.since)
        if self.times is not None and selection.before is not None:
            masks.append(self.times.values < selection.before)
        return all_of(masks) if masks else None


@dataclass(frozen=True, eq=False)
class Selection(Generic[AnyTimes]):
    """The rows that the options keep. None is no limit."""

    kinds: list[int] | None = None
    """The codes of the chosen types."""
    since: float | None = None
    before: float | None = None
    """The `as_of` of all nodes, or the latest of their `own_times`."""
    own_times: AnyTimes | None = None
    label_times: AnyTimes | None = None
    is_dated: bool = False
    """Whether times are dates, rather than plain numbers."""
    if_none_is_left: Callable[[], str] | None = None
    """It gives the refusal, with the ranges of the times."""


def edge_column_names(reading: Reading) -> dict[str, str]:
    """The names that the options give for the columns of types, weights and times, by their keywords."""
    names = {role: getattr(reading.options.columns, role) for role in EDGE_COLUMN_ROLES}
    return {role: name for role, name in names.items() if name not in (None, NONE)}


def edge_column_positions(table: BaseTable, reading: Reading) -> dict[str, int]:
    """The positions of the columns of `edge_column_names`. One that the table lacks is refused."""
    names = edge_column_names(reading)
    return {
        keyword: table.require(name, f"Check {LOAD.options[keyword]}, or pass `none` for it.")
        for keyword, name in names.items()
    }


def read_edge_columns(table: Table | None, reading: Reading) -> EdgeColumns:
    if table is None:
        return EdgeColumns()
    reading.mark_used(*EDGE_COLUMN_ROLES)
    positions = edge_column_positions(table, reading)
    kinds = weights = times = None
    if (column := positions.get("edge_type_column")) is not None:
        kinds = table.categories(column)
        refuse_error_cells(kinds.names, table.where_column(column))
        _require_each(kinds.codes >= 0, "edge_type_column", table, column)
    if (column := positions.get("weight_column")) is not None:
        weights = table.plain_numbers(column)
        _require_each(np.isfinite(weights), "weight_column", table, column)
    if (column := positions.get("time_column")) is not None:
        times = as_edge_times(read_times(table, column), table, column, reading)
        _require_each(np.isfinite(times.values), "time_column", table, column)
    return EdgeColumns(kinds, weights, times)


def as_edge_times(times: AnyTimes, table: BaseTable, column: int, reading: Reading) -> AnyTimes:
    require_one_unit(times, table, column)
    if (dates := unpacked_dates(times)) is None:
        return times
    reading.note(f"The numbers in {table.names[column]!r} were taken for dates, with the year first.")
    return dates


def _require_each(is_given: Array, role: str, table: Table, column: int) -> None:
    if not is_given.all():
        raise missing_cells(role, table, column, int((~is_given).sum()), int(is_given.argmin()))


def missing_cells(role: str, table: BaseTable, column: int, count: int, first_row: int) -> InputError:
    return InputError(
        f"{table.where_column(column)} has no {EDGE_COLUMN_ROLES[role]} for {count:,} edges, first on "
        f"{table.locate(first_row)}. Fill them in, or remove those rows."
    )


def select_rows(
    kinds: Categories | None,
    times: BaseTimes | None,
    nodes: BaseTable,
    read_node_times: Callable[[int], AnyTimes],
    reading: Reading,
    periods: Periods[AnyTimes] | None,
    has_as_of: bool = False,
) -> Selection[AnyTimes]:
    """`read_node_times` takes a column of the node table. A loaded graph may have an as-of time already."""
    options = reading.options.edges
    reading.mark_used("edge_type", "as_of", "since", "label_time_column")
    of_labels = None if periods else reading.options.columns.label_time_column
    chosen = _of_kinds(kinds, options.edge_type) if options.edge_type else None
    if times is None:
        if options.as_of is not None or options.since is not None:
            raise InputError(
                f"{EdgeOptions.as_of} and {EdgeOptions.since} need the edges' times. Name their column with "
                f"{ColumnOptions.time_column}."
            )
        if of_labels not in (None, NONE):
            raise InputError(
                f"{ColumnOptions.label_time_column(of_labels)} needs the edges' times. Name their column with "
                f"{ColumnOptions.time_column}, and that of the nodes' own times with {EdgeOptions.as_of}."
            )
        return Selection(chosen)

    def of_nodes(name: str, option: object, way_out: str) -> AnyTimes:
        """20240131 stays a number, until `in_unit_of` sets it beside the edges' times."""
        if (column := nodes.named(name)) is None:
            raise nodes.lacks(name, f"{option} takes {way_out}.")
        found = read_node_times(column)
        require_one_unit(found, nodes, column)
        if np.isnan(found.most):
            raise InputError(f"The column {name!r} of {nodes.where} has no time for any node. Check {option}.")
        return in_unit_of(times, found, option)

    as_of = None if options.as_of is None else one_time(options.as_of)
    own_times = label_times = None
    if periods and (options.as_of == reading.options.period_column or (options.as_of is None and not has_as_of)):
        own_times = periods.as_own_times(times, is_asked_for=options.as_of is not None)
    elif options.as_of is not None and not as_of:
        own_times = of_nodes(options.as_of, EdgeOptions.as_of, "a node column, a number, or a date such as 2024-01-31")
    if of_labels is not None and of_labels != NONE:
        label_times = of_nodes(of_labels, ColumnOptions.label_time_column, "a node column")
    since = _since(options.since)
    until = own_times or (as_of and in_unit_of(times, as_of, EdgeOptions.as_of))
    since = since and in_unit_of(times, since, EdgeOptions.since)
    if since and until and since.most >= until.most:
        raise InputError(
            f"{EdgeOptions.since(options.since)} is not before {EdgeOptions.as_of(options.as_of)}, so no edge "
            "would count."
        )
    bounds = {option: bound for option, bound in ((EdgeOptions.as_of, until), (EdgeOptions.since, since)) if bound}

    def refusal() -> str:
        given = " and ".join(f"{option} is {bound.span}" for option, bound in bounds.items())
        return (
            f"No edge is left: {ColumnOptions.time_column} is {times.span}, and {given}. Check the times and their "
            "units."
        )

    return Selection(
        kinds=chosen,
        since=since.most if since else None,
        before=until.most if until else None,
        own_times=own_times,
        label_times=label_times,
        is_dated=any(each.are_dates for each in (times, *bounds.values())),
        if_none_is_left=refusal if bounds else None,
    )


def _of_kinds(kinds: Categories | None, wanted: tuple[str, ...]) -> list[int]:
    if kinds is None:
        raise InputError(
            f"{EdgeOptions.edge_type} needs the edges' types. Name their column with {ColumnOptions.edge_type_column}."
        )
    codes = {name: kinds.code_of(name) for name in wanted}
    if unknown := [name for name, code in codes.items() if code is None]:
        raise InputError(
            f"{EdgeOptions.edge_type} is {listing(unknown)}, and the edges' types are {listing(kinds.names, 30)}."
        )
    return [code for code in codes.values() if code is not None]


def _since(given: str | None) -> Times | None:
    if given is None:
        return None
    if (time := one_time(given)) is None:
        raise InputError(f"{EdgeOptions.since} is {given!r}; give a number, or a date such as 2024-01-31.")
    return time
