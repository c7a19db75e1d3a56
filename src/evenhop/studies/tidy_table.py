"""Queries on the tidy table, which DuckDB holds in long form: one *figure* for each row and metric.

A figure has its row's place (grid, graph, rewiring, split, gamma, method, seed, axis and group), a `metric` and a
`value`. A NULL value is a hole: the run failed, or its nodes could not give that metric. `position` is the row's
number, from 0, by which results keep the order of the study file. `is_hollow` marks a gap of a model that predicts one
class for every test node, whose being small shows nothing.

The metrics are the table's numbers, each gap above its chance level, and `sp`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import duckdb

from evenhop.records.document import Document
from evenhop.studies.columns import ABOVE_CHANCE, CHANCE, COLUMNS, GAPS_BY_COLUMN, NUMBER_COLUMNS, database_of

Row = TypeVar("Row")

_GAPS_ABOVE_CHANCE = ", ".join(f"{gap} - {gap}{CHANCE} AS {gap}{ABOVE_CHANCE}" for gap in GAPS_BY_COLUMN)
_GAP_METRICS = ("sp", *GAPS_BY_COLUMN, *(gap + ABOVE_CHANCE for gap in GAPS_BY_COLUMN))
_NOT_METRICS = ", ".join(f'"{column}"' for column in COLUMNS if column not in NUMBER_COLUMNS)
_IN_LONG_FORM = f"""
    CREATE TABLE figures AS
    WITH numbered AS (
        -- No measure's name starts with an underscore.
        SELECT row_number() OVER () - 1 AS _position, * FROM results
    ), metrics AS (
        SELECT
            -- What Loveland and Koutra's code calls statistical parity.
            CASE classes WHEN 2 THEN parity_max ELSE opportunity_max END AS sp,
            {_GAPS_ABOVE_CHANCE},
            * EXCLUDE ({_NOT_METRICS})
        FROM numbered
    ), long AS (
        FROM metrics UNPIVOT INCLUDE NULLS (value FOR metric IN (COLUMNS(* EXCLUDE _position)))
    )
    SELECT
        _position AS position,
        grid, graph, rewiring, split, gamma, method, seed, axis, "group", long.metric, long.value,
        coalesce(classes_predicted = 1, false) AND (long.metric IN {_GAP_METRICS}) AS is_hollow
    FROM numbered JOIN long USING (_position)
"""
_IDENTITY = ("grid", "graph", "rewiring", "split", "method", "seed", "axis", "metric")


class StudySplit(NamedTuple):
    gamma: float
    label: str


class Extremes(NamedTuple):
    """The least and the most shifted of some splits."""

    least: StudySplit
    most: StudySplit


@contextmanager
def figures_of(rows: list[Document]) -> Iterator[Figures]:
    with database_of(rows) as database:
        database.execute(_IN_LONG_FORM)
        yield Figures(database, "FROM figures", ())


@dataclass(frozen=True)
class Figures:
    """A query that has not yet run. Every name that a user chose reaches it as a parameter."""

    database: duckdb.DuckDBPyConnection
    sql: str
    parameters: tuple[object, ...]

    def then(self, query: str, *parameters: object) -> Figures:
        """A query on the result of this one. It is written without its FROM clause."""
        return Figures(self.database, f"FROM ({self.sql}) {query}", (*self.parameters, *parameters))

    def fetch(self, row_type: Callable[..., Row]) -> list[Row]:
        """Run it. `row_type` takes the columns in their order."""
        return [row_type(*row) for row in self.database.execute(self.sql, self.parameters).fetchall()]

    def in_grid(self, title: str) -> Figures:
        return self.then("WHERE grid = ?", title)

    def of(self, *metrics: str) -> Figures:
        return self.then("WHERE list_contains(?, metric)", list(metrics))

    def on_axis(self, axis: str) -> Figures:
        """As in a study file, "group" stands for the axis that the methods even out."""
        return self.then('WHERE axis = "group"') if axis == "group" else self.then("WHERE axis = ?", axis)

    def on_split(self, split: StudySplit) -> Figures:
        return self.then("WHERE split = ?", split.label)

    def minus(self, column: Literal["method", "split"], reference: str | None) -> Figures:
        """Each figure less the one that has `reference` in `column`, and is otherwise alike. Those are then dropped."""
        alike = ", ".join(name for name in _IDENTITY if name != column)
        return self.then(
            f"""
            SELECT * REPLACE (value - any_value(value) FILTER ({column} = ?) OVER (PARTITION BY {alike}) AS value)
            QUALIFY {column} IS DISTINCT FROM ?
            """,
            reference,
            reference,
        )

    def extreme_splits(self) -> Extremes | None:
        """None unless two splits differ in how far they are shifted."""
        splits = self.then("SELECT DISTINCT gamma, split WHERE gamma IS NOT NULL ORDER BY gamma, split").fetch(
            StudySplit
        )
        return Extremes(splits[0], splits[-1]) if splits and splits[0].gamma < splits[-1].gamma else None

    def change(self, splits: Extremes) -> Figures:
        """Each figure under the most shift, less the same figure under the least."""
        return self.minus("split", splits.least.label).on_split(splits.most)
