"""The file that `evenhop sample` wrote, once it has labels. They stand for the nodes that had none."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evenhop.graph import Array, Categories, Graph
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.labels import with_classes, without_mark
from evenhop.sources.node_roles import joining_column, names_among
from evenhop.sources.options import SAMPLE_WEIGHT
from evenhop.sources.reading import Reading
from evenhop.sources.tables.headers import NodeHeader
from evenhop.sources.tables.opening import open_table
from evenhop.sources.targets import true_numbers
from evenhop.support.errors import InputError
from evenhop.support.options import NodeOptions
from evenhop.support.options.tasks import form_of


@dataclass(frozen=True, eq=False)
class NewLabels:
    """Its table, of the kind that the reading makes, and the roles of its columns."""

    table: Any
    id: int
    label: int
    weight: int
    reading: Reading

    @classmethod
    def opened(cls, reading: Reading) -> Self:
        options = reading.options
        names = [*names_among(options.columns.label_column), "label"]
        rule = NodeHeader(["id", SAMPLE_WEIGHT, *names, *names_among(options.columns.id_column)], False)
        table = open_table(options.values.new_labels, "the file of new labels", rule, reading)
        way_out = f"Keep the columns that `evenhop sample` wrote, and add the labels in a column {names[0]!r}."
        if (ids := joining_column(table, reading)) is None:
            raise table.lacks("id", way_out)
        if (label := table.named(*names)) is None:
            raise table.lacks(names[0], way_out)
        weight = table.require(SAMPLE_WEIGHT, way_out)
        table.require_rows()
        return cls(table, ids, label, weight, reading)

    def classes(self, own: Any) -> tuple[Any, Any]:
        """The nodes' `own` classes and this table's, with the same codes."""
        new = self.table.spellings(self.label).changed(lambda values: without_mark(values.merged(True), self.reading))
        own = own.changed(
            lambda values: with_classes(
                without_mark(values, self.reading), new.names, NodeOptions.new_labels, self.reading
            )
        )
        return own, new.recoded(own.names)

    def scale(self, weighted: int, total: float, filled: int, filled_total: float, changed: int) -> float:
        """What the weights are multiplied by. The counts are of rows: with a fit weight, a label, and another label."""
        table, rows = self.table, len(self.table)
        if weighted < rows:
            raise InputError(
                f"{table.where_column(self.weight)} has no number above 0 in {rows - weighted:,} rows. Keep it as "
                "`evenhop sample` wrote it, and put other labels in the node table."
            )
        if not filled:
            raise InputError(f"{table.where_column(self.label)} is empty. Fill it in.")
        if filled < rows:
            self.reading.warn(
                f"The file of new labels has no label in {rows - filled:,} of its {rows:,} rows, so the others stand "
                "for those too. That misleads if the hard cases were the ones left blank."
            )
        if changed:
            self.reading.warn(f"Nodes whose new label differs from the node table's, and replaces it: {changed:,}.")
        self.reading.note(f"New labels, with their own weights: {filled:,}. Each earlier label has the weight 1.")
        return total / filled_total


def with_new_labels(graph: Graph, order: NodeOrder, reading: Reading) -> Graph:
    if reading.options.values.new_labels is None:
        return graph
    file = NewLabels.opened(reading)
    rows, weights = order.index.join(file.table, file.id), file.table.plain_numbers(file.weight)
    if is_classes := form_of(graph.task) == "classes":
        classes = file.classes(graph.labels)
        own, new = (np.where(each.codes < 0, np.nan, each.codes) for each in classes)
    else:
        own = np.full(graph.nodes, np.nan) if graph.target is None else np.array(graph.target, float)
        new = true_numbers(file.table, file.label, reading)
    is_new: Array = ~np.isnan(new)
    weighted, changed = (np.isfinite(weights) & (weights > 0)).sum(), (np.abs(own[rows] - new) > 0).sum()
    scale = file.scale(weighted, weights.sum(), is_new.sum(), weights[is_new].sum(), changed)
    all_weights = np.where(np.isnan(own), np.nan, 1)
    own[rows[is_new]], all_weights[rows[is_new]] = new[is_new], scale * weights[is_new]
    if not is_classes:
        return replace(graph, target=own, sample_weights=all_weights)
    labels = Categories(np.nan_to_num(own, nan=-1).astype(np.int32), classes[0].names)
    return replace(graph, labels=labels, sample_weights=all_weights)
