"""Groups that are known when a decision is made."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, convert

from evenhop.graph import TRAIN, Array, Categories, Column, Graph, Predictions
from evenhop.graph.columns import FEWEST_TO_STORE, as_number
from evenhop.graph.groups import Grouping, groups_to_store, quantiles
from evenhop.graph.structure import bin_names
from evenhop.measures.axes import attribute_of
from evenhop.measures.settings import AuditSettings
from evenhop.records.grouping import GroupingRecord
from evenhop.records.record import Record, require
from evenhop.support.errors import InputError, listing
from evenhop.support.options import GroupingOptions, RepairOptions
from evenhop.support.options.auditing import MAX_HOPS

MAX_RULE_GROUPS = 100
STRUCTURAL_AXES = ("degree", "degree_quantiles", "homophily")


class RuleAxis(Record, frozen=True):
    """One way in which a rule divides the nodes. Its groups are fixed, so that later nodes are divided alike."""

    name: str
    """`degree`, `degree_quantiles`, `homophily` or `attribute:NAME`."""
    grouping: GroupingRecord
    """Its groups."""
    hops: Annotated[int, Meta(ge=1, le=MAX_HOPS)]
    """On an axis of degree, the length of the walks that a degree counts."""
    direction: Literal["both", "in", "out"]
    """On an axis of degree, which edges it counts."""

    def __post_init__(self) -> None:
        names = self.grouping.names
        require(len(names) > 0, "`grouping.names` is empty")
        if self.name == "homophily":
            require(names == bin_names(len(names)), "`grouping.names` must be equal bins from 0 to 1, in order")
        elif self.name in STRUCTURAL_AXES:
            require(self.grouping.ranges is not None, "an axis of degree needs `grouping.ranges`")
        else:
            require(
                self.name.startswith("attribute:"),
                f"`name` is {self.name!r}, not one of {listing(STRUCTURAL_AXES)} or attribute:NAME",
            )

    @classmethod
    def choose(cls, name: str, graph: Graph, rows: Array, settings: AuditSettings, *, alone: bool) -> RuleAxis:
        """The axis with cut points from the nodes in `rows`. `alone` says that it is crossed with no other."""
        if name == "homophily":
            return cls._of(name, Grouping(bin_names(settings.bins)))
        if name not in ("degree", "degree_quantiles"):
            attribute = graph.attribute_name(name.removeprefix("attribute:"))
            fewest = min(settings.min_count, FEWEST_TO_STORE)
            groups = groups_to_store(attribute, graph.attributes[attribute][rows], fewest)
            if not groups.names:
                raise InputError(
                    f"No group of {attribute} has {fewest} nodes. Choose another {RepairOptions.axis}, or lower "
                    f"{GroupingOptions.min_count}."
                )
            return cls._of(f"attribute:{attribute}", groups)
        degree = graph.degree(settings.hops, settings.degree)[rows]
        grouping = settings.degree_groups(degree) if name == "degree" else quantiles(degree)
        if name == "degree" and not alone and settings.cuts is None and grouping.ranges:
            # Without the middle, the other axis would be repaired in the tails only.
            (_, low), (high, _) = grouping.ranges
            grouping = Grouping((*grouping.names, "middle"), (*grouping.ranges, (low, high)))
        return cls._of(name, grouping, settings.hops, settings.degree)

    @classmethod
    def _of(cls, name: str, grouping: Grouping, hops: int = 1, direction: str = "both") -> RuleAxis:
        fields = {"name": name, "grouping": grouping, "hops": hops, "direction": direction}
        return convert(fields, cls, from_attributes=True)

    @property
    def attribute(self) -> str | None:
        return attribute_of(self.name)

    def assign(self, graph: Graph, predictions: Predictions) -> Categories:
        if self.name == "homophily":
            return Categories(estimated_bins(graph, predictions, len(self.grouping.names)), self.grouping.names)
        column: Column
        if self.attribute is not None:
            column = graph.attributes[graph.attribute_name(self.attribute)]
        else:
            column = graph.degree(self.hops, self.direction)
        groups = self.grouping.to_grouping().assign(column)
        if self.grouping.ranges is None and not isinstance(column, Categories):
            self.refuse_numbers(bool(np.isfinite(column).any()))
        return groups

    def numbers(self) -> Array:
        """The names of its groups that spell a number, as those numbers in order."""
        return np.unique([number for name in self.grouping.names if (number := as_number(name)) is not None])

    def refuse_numbers(self, has_any: bool) -> None:
        """Of a column of numbers, where the groups are values."""
        if has_any and not len(self.numbers()):
            raise InputError(
                f"The rule's groups of {self.name} are the texts {listing(self.grouping.names)}, with no `ranges`, and "
                "this column has numbers."
            )


def estimated_bins(graph: Graph, predictions: Predictions, bins: int) -> Array:
    """Each node's bin of local homophily, from training labels and predictions. Other labels would leak the answer."""
    graph.require_edges("A rule by homophily")
    guessed = predictions.predicted.codes
    if graph.split is not None:
        labels = graph.labels.recoded(predictions.classes).codes
        guessed = np.where((graph.split == TRAIN) & (labels >= 0), labels, guessed)
    return replace(graph, labels=Categories(guessed, predictions.classes)).neighbour_labels.bins(bins)


def group_names(axes: Sequence[RuleAxis]) -> tuple[str, ...]:
    """Every combination of the axes' groups, and then "all others"."""
    if np.prod([len(axis.grouping.names) for axis in axes], dtype=float) > MAX_RULE_GROUPS:
        raise InputError(f"These axes combine into more than the limit of {MAX_RULE_GROUPS} groups. Use fewer.")
    named = ([f"{axis.name.removeprefix('attribute:')} {name}" for name in axis.grouping.names] for axis in axes)
    return (*map(" & ".join, itertools.product(*named)), "all others")


def group_codes(axes: Sequence[RuleAxis], graph: Graph, predictions: Predictions) -> Array:
    """Each node's position in `group_names`. A node outside any axis's groups is among the others."""
    codes, outside = np.full(len(graph.ids), 0, np.int32), np.full(len(graph.ids), False)
    for axis in axes:
        groups = axis.assign(graph, predictions)
        codes = codes * len(groups.names) + groups.codes
        outside |= groups.codes < 0
    return np.where(outside, len(group_names(axes)) - 1, codes)


def cautions(axes: Sequence[RuleAxis], *, evens_out: bool = True) -> Iterator[str]:
    """What to know before deciding by these groups."""
    if attributes := [axis.attribute for axis in axes if axis.attribute is not None]:
        yield (
            f"This rule uses {' and '.join(attributes)} in each decision. Using a protected attribute is "
            "unlawful in some fields, such as credit and hiring; take advice first."
        )
    if any(axis.name == "homophily" for axis in axes):
        yield "The rule estimates homophily from training labels and predictions; the audit's is true."
    if evens_out and any(axis.name == "degree" for axis in axes):
        yield "A rule by degree evens out the two tails. See degree_quantiles for the nodes between them."
