"""Groups that are known when a decision is made."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import UNSET, Meta, UnsetType, convert

from evenhop.graph import TRAIN, Array, Graph, Predictions
from evenhop.graph.columns import FEWEST_TO_STORE, as_number, number_name, position_of
from evenhop.graph.distribution import distribution_of
from evenhop.graph.groups import Grouping, groups_to_store
from evenhop.graph.structure import NEAR_AN_EDGE, bin_names, lacks_edges
from evenhop.measures.axes import (
    STRENGTH,
    TENURE,
    attribute_of,
    has_only_tails,
    is_homophily,
    is_structural,
    kind_of,
)
from evenhop.measures.settings import AuditSettings
from evenhop.records.grouping import GroupingRecord
from evenhop.records.record import Record, require
from evenhop.reduce import HeldGraph, hold
from evenhop.reduce.audited import recoded
from evenhop.reduce.axes import by_value, grouping_on
from evenhop.reduce.reducer import Key, Named
from evenhop.support.errors import InputError, listing
from evenhop.support.options import ColumnOptions, GroupingOptions, RepairOptions
from evenhop.support.options.auditing import MAX_HOPS

MAX_RULE_GROUPS = 100
_EDGE_COLUMNS = {TENURE: "time_column", STRENGTH: "weight_column"}


class RuleAxis(Record, frozen=True):
    """One way in which a rule divides the nodes. Its groups are fixed, so that later nodes are divided alike."""

    name: str
    """`degree`, `degree_quantiles`, `homophily`, `degree:TYPE`, `homophily:TYPE`, `strength`, `tenure` or
    `attribute:NAME`."""
    grouping: GroupingRecord
    """Its groups."""
    hops: Annotated[int, Meta(ge=1, le=MAX_HOPS)]
    """On an axis of degree, the length of the walks that a degree counts."""
    direction: Literal["both", "in", "out"]
    """On an axis of degree or strength, which edges it counts."""
    edge_column: str | UnsetType = UNSET
    """The column of the edges' types, weights or times that it was fitted on. It is read again unless you name
    another."""
    in_days: bool | UnsetType = UNSET
    """On the axis `tenure`, whether the times were dates."""

    def __post_init__(self) -> None:
        names = self.grouping.names
        require(len(names) > 0, "`grouping.names` is empty")
        if is_homophily(self.name):
            require(names == bin_names(len(names)), "`grouping.names` must be equal bins from 0 to 1, in order")
        elif is_structural(self.name):
            require(self.grouping.ranges is not None, f"an axis of {self.name} needs `grouping.ranges`")
        else:
            require(self.attribute is not None, f"`name` is {self.name!r}, not an axis of structure or attribute:NAME")

    @classmethod
    def choose(cls, name: str, graph: Graph, rows: Array, settings: AuditSettings, *, alone: bool) -> RuleAxis:
        """The axis with cut points from the nodes in `rows`. `alone` says that it is crossed with no other."""
        held = hold(graph, settings)
        name = _axis_meant(name, held)
        fields: dict[str, Any] = {"name": name, "hops": 1, "direction": "both"}
        if graph.view is not None and (column := graph.view.column_names.get(_edge_role(name) or "")):
            fields["edge_column"] = column
        if is_homophily(name):
            grouping = Grouping(bin_names(settings.bins))
        elif (attribute := attribute_of(name)) is not None:
            fewest = min(settings.min_count, FEWEST_TO_STORE)
            grouping = groups_to_store(attribute, graph.attributes[attribute][rows], fewest)
            if not grouping.names:
                raise InputError(
                    f"No group of {attribute} has {fewest} nodes. Choose another {RepairOptions.axis}, or lower "
                    f"{GroupingOptions.min_count}."
                )
        else:
            fields |= {"in_days": held.is_dated} if name == TENURE else {"direction": settings.degree}
            fields["hops"] = 1 if _edge_role(name) else settings.hops
            grouping = grouping_on(held, name)(distribution_of(_figure(held, name)[rows]))
            if has_only_tails(name) and not alone and (settings.cuts is None or name == STRENGTH) and grouping.ranges:
                # Without the middle, the other axis would be repaired in the tails only.
                (_, low), (high, _) = grouping.ranges
                grouping = Grouping((*grouping.names, "middle"), (*grouping.ranges, (low, high)))
        return convert(fields | {"grouping": grouping}, cls, from_attributes=True)

    @property
    def attribute(self) -> str | None:
        return attribute_of(self.name)

    def group_of(self, value: float | str | None) -> int:
        """One node's place in `grouping.names`, or -1, from its figure or its attribute's value.

        The figure of homophily is the share, and that of tenure is in days if `in_days`.
        """
        names, ranges = self.grouping.names, self.grouping.ranges
        if value is None or (not isinstance(value, str) and np.isnan(value)):
            return -1
        if is_homophily(self.name):
            return min(int((float(value) + NEAR_AN_EDGE) * len(names)), len(names) - 1)
        if ranges is None:
            self._refuse_numbers(not isinstance(value, str))
            place = position_of(value if isinstance(value, str) else number_name(value), names)
            return -1 if place is None else place
        if (number := as_number(value) if isinstance(value, str) else value) is None:
            raise self.grouping.to_grouping().needs_numbers()
        holds = [(low is None or low < number) and (high is None or number <= high) for low, high in ranges]
        return holds.index(True) if any(holds) else -1

    def key(self, graph: HeldGraph[Any], predicted: Named[Any]) -> Key[Any]:
        """Every node's place in `grouping.names`, or -1."""
        nodes, grouping, kind = graph.nodes, self.grouping.to_grouping(), kind_of(self.name)
        if self.attribute is not None:
            column = graph.attributes[graph.attribute_name(self.attribute)]
            if grouping.ranges is not None:
                if isinstance(column, Named):
                    raise grouping.needs_numbers()
                return nodes.cut(column, grouping)
            if not isinstance(column, Named):
                self._refuse_numbers(nodes.counts(nodes.everyone, nodes.search(np.empty(0), column))[0] > 0)
                column = by_value(nodes, column, self._numbers())
            return recoded(nodes, column, grouping.names)
        if kind is not None and position_of(kind, _edge_types(graph, self.name)) is None:
            # No edge has the type yet.
            alone = -1 if is_homophily(self.name) else self.group_of(0)
            return nodes.recode(nodes.search(np.empty(0), graph.neighbours), np.array([alone, -1]), len(grouping.names))
        if is_homophily(self.name):
            if graph.edges is None:
                raise lacks_edges("A rule by homophily")
            known = _training_labels(graph, predicted.names)
            return graph.estimated_bins(_own_kind(graph, self.name), len(grouping.names), predicted, known)
        figure = _figure(graph if self.name == TENURE else graph.counting(self.hops, self.direction), self.name)
        if self.in_days is not UNSET and self.in_days != graph.is_dated:
            form = "dates" if self.in_days else "plain numbers"
            raise InputError(f"The rule's tenure was fitted on times that were {form}. Give these times as {form} too.")
        return nodes.cut(figure, grouping)

    def _numbers(self) -> Array:
        """The names of its groups that spell a number, as those numbers in order."""
        return np.unique([number for name in self.grouping.names if (number := as_number(name)) is not None])

    def _refuse_numbers(self, has_any: bool) -> None:
        """Of a column of numbers, where the groups are values."""
        if has_any and not len(self._numbers()):
            raise InputError(
                f"The rule's groups of {self.name} are the texts {listing(self.grouping.names)}, with no `ranges`, and "
                "this column has numbers."
            )


def edge_columns(axes: Sequence[RuleAxis]) -> dict[str, str]:
    """The columns of the edges that these axes were fitted on, by their options' keywords."""
    return {role: axis.edge_column for axis in axes if axis.edge_column and (role := _edge_role(axis.name))}


def _edge_role(axis: str) -> str | None:
    return "edge_type_column" if kind_of(axis) is not None else _EDGE_COLUMNS.get(axis)


def _axis_meant(name: str, graph: HeldGraph[Any]) -> str:
    """A column called `tenure` or `strength` is meant where the edges give no such figure."""
    is_column = name.casefold() in map(str.casefold, graph.attribute_names)
    if not is_structural(name) or (name in _EDGE_COLUMNS and is_column and getattr(graph, name) is None):
        return f"attribute:{graph.attribute_name(name.removeprefix('attribute:'))}"
    if (kind := kind_of(name)) is None:
        return name
    if (place := position_of(kind, types := _edge_types(graph, name))) is None:
        raise InputError(f"{RepairOptions.axis} is {name}, and the edges' types are {listing(types, 30)}.")
    return name.removesuffix(kind) + types[place]


def _edge_types(graph: HeldGraph[Any], axis: str) -> Sequence[str]:
    if graph.edge_types is None:
        raise _lacks_column(axis, "types")
    return graph.edge_types


def _own_kind(graph: HeldGraph[Any], axis: str) -> str | None:
    """The graph's spelling of the axis's type of edge. None where that is all the edges."""
    place = None if (kind := kind_of(axis)) is None else position_of(kind, graph.kinds)
    return None if place is None else graph.kinds[place]


def _figure(graph: HeldGraph[Any], axis: str) -> Any:
    """Each node's degree, strength or tenure, as the audit has it."""
    if axis not in _EDGE_COLUMNS:
        return graph.degree(_own_kind(graph, axis))
    if (figure := graph.tenure if axis == TENURE else graph.strength) is None:
        raise _lacks_column(axis, "times" if axis == TENURE else "weights")
    return figure


def _lacks_column(axis: str, what: str) -> InputError:
    option = getattr(ColumnOptions, _edge_role(axis) or "")
    return InputError(f"A rule by {axis} needs the edges' {what}. Name their column with {option}.")


def _training_labels(graph: HeldGraph[Any], classes: Sequence[str]) -> Key[Any]:
    """Other labels would leak the answer into an estimate of homophily."""
    nodes, labels = graph.nodes, recoded(graph.nodes, graph.labels, classes)
    if graph.split is None:
        return nodes.derive(lambda label: np.full_like(label, -1), labels.size, labels)
    return nodes.derive(lambda label, split: np.where(split == TRAIN, label, -1), labels.size, labels, graph.split)


def group_names(axes: Sequence[RuleAxis]) -> tuple[str, ...]:
    """Every combination of the axes' groups, and then "all others"."""
    if np.prod([len(axis.grouping.names) for axis in axes], dtype=float) > MAX_RULE_GROUPS:
        raise InputError(f"These axes combine into more than the limit of {MAX_RULE_GROUPS} groups. Use fewer.")
    named = ([f"{axis.name.removeprefix('attribute:')} {name}" for name in axis.grouping.names] for axis in axes)
    return (*map(" & ".join, itertools.product(*named)), "all others")


def group_key(axes: Sequence[RuleAxis], graph: HeldGraph[Any], predicted: Named[Any]) -> Key[Any]:
    """Each node's position in `group_names`. A node outside any axis's groups is among the others."""
    keys, others = [axis.key(graph, predicted) for axis in axes], len(group_names(axes)) - 1

    def crossed(*codes: Array) -> Array:
        place = np.ravel_multi_index(codes, [key.size for key in keys], mode="clip")
        return np.where(np.min(codes, axis=0) < 0, others, place).astype(np.int32)

    return graph.nodes.derive(crossed, others + 1, *keys)


def group_codes(axes: Sequence[RuleAxis], graph: Graph, predictions: Predictions) -> Array:
    held = hold(graph, AuditSettings())
    return np.asarray(group_key(axes, held, held.model(predictions).predicted).codes)


def cautions(axes: Sequence[RuleAxis], *, evens_out: bool = True) -> Iterator[str]:
    """What to know before deciding by these groups."""
    if attributes := [axis.attribute for axis in axes if axis.attribute is not None]:
        yield (
            f"This rule uses {' and '.join(attributes)} in each decision. Using a protected attribute is "
            "unlawful in some fields, such as credit and hiring; take advice first."
        )
    if any(is_homophily(axis.name) for axis in axes):
        yield "The rule estimates homophily from training labels and predictions; the audit's is true."
    if evens_out and any(axis.name == "degree" for axis in axes):
        yield "A rule by degree evens out the two tails. See degree_quantiles for the nodes between them."
