"""Groups that are known when a decision is made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhop.graph import TRAIN, Array, Categories, Column, Graph, Predictions
from evenhop.graph.columns import FEWEST_TO_STORE, as_number
from evenhop.graph.groups import Grouping, groups_to_store, quantiles
from evenhop.graph.structure import bin_names
from evenhop.measures.axes import attribute_of
from evenhop.measures.settings import AuditSettings
from evenhop.records.rule import AxisRecord, crossed_names
from evenhop.relational.rowwise import filled
from evenhop.support.errors import InputError, listing

MAX_RULE_GROUPS = 100


@dataclass(frozen=True)
class RuleAxis:
    """An axis with its groups fixed, so that later nodes are divided as these were."""

    name: str
    grouping: Grouping
    hops: int = 1
    direction: str = "both"

    @classmethod
    def choose(cls, name: str, graph: Graph, rows: Array, settings: AuditSettings, *, alone: bool) -> RuleAxis:
        """The axis with cut points from the nodes in `rows`. `alone` says that it is crossed with no other."""
        if name == "homophily":
            return cls(name, Grouping(bin_names(settings.bins)))
        if name not in ("degree", "degree_quantiles"):
            attribute = graph.attribute_name(name.removeprefix("attribute:"))
            fewest = min(settings.min_count, FEWEST_TO_STORE)
            groups = groups_to_store(attribute, graph.attributes[attribute][rows], fewest)
            if not groups.names:
                raise InputError(
                    f"No group of {attribute} has {fewest} nodes. Choose another --axis, or lower --min-count."
                )
            return cls(f"attribute:{attribute}", groups)
        degree = graph.degree(settings.hops, settings.degree)[rows]
        grouping = settings.degree_groups(degree) if name == "degree" else quantiles(degree)
        if name == "degree" and not alone and settings.cuts is None and grouping.ranges:
            # Without the middle, the other axis would be repaired in the tails only.
            (_, low), (high, _) = grouping.ranges
            grouping = Grouping((*grouping.names, "middle"), (*grouping.ranges, (low, high)))
        return cls(name, grouping, settings.hops, settings.degree)

    @classmethod
    def from_record(cls, record: AxisRecord) -> RuleAxis:
        return cls(record.name, record.grouping.to_grouping(), record.hops, record.direction)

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
        groups = self.grouping.assign(column)
        if self.grouping.ranges is None and _holds_numbers(column) and _are_texts(groups.names):
            raise InputError(
                f"The rule's groups of {self.name} are the texts {listing(groups.names)}, with no `ranges`, and "
                "this column has numbers."
            )
        return groups


def _holds_numbers(column: Column) -> bool:
    return not isinstance(column, Categories) and bool(np.isfinite(column).any())


def _are_texts(names: Sequence[str]) -> bool:
    return len(names) > 0 and all(as_number(name) is None for name in names)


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
    return crossed_names([(axis.name, axis.grouping.names) for axis in axes])


def group_codes(axes: Sequence[RuleAxis], graph: Graph, predictions: Predictions) -> Array:
    """Each node's position in `group_names`. A node outside any axis's groups is among the others."""
    codes, outside = filled(graph.ids, 0, np.int32), filled(graph.ids, False)
    for axis in axes:
        groups = axis.assign(graph, predictions)
        codes = codes * len(groups.names) + groups.codes
        outside |= groups.codes < 0
    return np.where(outside, len(group_names(axes)) - 1, codes)
