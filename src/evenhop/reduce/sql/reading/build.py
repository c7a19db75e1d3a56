"""The one step from a `Source` to a `SqlGraph`, as `sources.build` takes it in memory."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

from evenhop.graph import NO_SPLIT
from evenhop.graph.timing import Timing
from evenhop.reduce.sql.expressions import Sql, count_of, literal
from evenhop.reduce.sql.graph import SqlCategories, SqlColumn, SqlGraph, SqlSets
from evenhop.reduce.sql.reading.attributes import SqlAttributes
from evenhop.reduce.sql.reading.edges import counted_edges
from evenhop.reduce.sql.reading.ids import SqlIndex
from evenhop.reduce.sql.reading.new_labels import with_new_labels
from evenhop.reduce.sql.reading.reading import SqlReading
from evenhop.reduce.sql.reading.splits import given_split, own_split
from evenhop.reduce.sql.reading.tables import ColumnKind, DatabaseTable, SqlIds
from evenhop.reduce.sql.reading.targets import label_matrix, read_sets, true_numbers
from evenhop.reduce.sql.reading.times import SqlTimes, read_times
from evenhop.reduce.sql.rows import POS, Rows, united
from evenhop.sources.build import given_structure
from evenhop.sources.labels import (
    check_last_row,
    labels_are_texts,
    one_class_for_each_value,
    one_hot_labels,
    settled_labels,
    with_unlabelled_as,
    without_mark,
)
from evenhop.sources.model_table import id_column, output_columns_among_nodes
from evenhop.sources.node_roles import warn_of_rival_ids
from evenhop.sources.periods import read_periods
from evenhop.sources.reading import Reading
from evenhop.sources.sample_weights import IF_NO_WEIGHT, check_label_options
from evenhop.sources.source import Source
from evenhop.sources.times import OfTexts
from evenhop.support.options.tasks import form_of


class _Nodes:
    """The node table's rows, and after them any nodes that the edges added."""

    def __init__(self, table: DatabaseTable, index: SqlIndex, added: tuple[Rows, int] | None) -> None:
        self._table, self.rows, self.index = table, table.rows, index
        if added is not None:
            own = index.rows.select(pos=POS, id=f"CAST({index.ids.values} AS VARCHAR)")
            later = added[0].select(pos=f"{POS} + {index.count}", id="id")
            self.rows = Rows.stored(table.rows.database, united([own, later]), is_numbered=True)
            self.index = SqlIndex(self.rows, SqlIds("id", is_text=True), index.count + added[1])

    def kept(self, *columns: Sql, missing: object = None) -> list[Sql]:
        """Columns of the node table, as kept columns of the nodes."""
        if self.rows is self._table.rows:
            return self.rows.keep(*columns)
        joined = self.rows.join(self._table.rows, POS, POS, columns)
        return self.rows.keep(*(f"coalesce({each}, {literal(missing)})" for each in joined))

    def kept_column(self, column: SqlColumn) -> SqlColumn:
        return self.kept_categories(column) if isinstance(column, SqlCategories) else self.kept(column)[0]

    def kept_categories(self, column: SqlCategories) -> SqlCategories:
        return SqlCategories.of(self.kept(column.codes, missing=-1)[0], column.names)


def build(source: Source[DatabaseTable], reading: SqlReading) -> tuple[SqlGraph, SqlIndex]:
    """The graph, whose columns are kept but not yet stored, and the index of all its nodes."""
    table, index = source.nodes.table, reading.index_of(source.nodes)
    task = reading.options.values.task or source.task
    form = form_of(task)
    check_label_options(form, source.nodes, reading)
    _refuse_early(source, form, reading)
    periods = read_periods(table, partial(_node_times, table, index, reading), reading)
    edges, added = counted_edges(source, index, reading, periods)
    nodes, timing = _Nodes(table, index, added), None
    if periods is not None:
        labelled = None if periods.labelled is None else nodes.kept(periods.labelled.values)[0]
        timing = Timing(nodes.kept(periods.scored.values)[0], labelled, periods.scored.are_dates, periods.spellings)
    if edges is not None and isinstance(edges.as_of, str):
        edges = replace(edges, as_of=nodes.kept(edges.as_of)[0])

    labels = _labels(source, index, reading) if form == "classes" else SqlCategories.of("(-1)", ())
    if reading.options.values.unlabelled_as is not None:
        labels = labels.changed(lambda values: without_mark(values, reading))
        (unlabelled,) = table.rows.totals(count_of(f"{labels.codes} < 0"))
        labels = labels.changed(lambda values: with_unlabelled_as(values, reading, unlabelled))
    if form != "classes" or (reading.measured is not None and not labels.names):
        check_last_row(table.where, str(index.order.last), lambda: False)
    split = _split(source, nodes, reading)
    outputs = output_columns_among_nodes(source, labels.names, reading)
    attributes = SqlAttributes(source, outputs.certain, nodes.index, reading)
    attributes.read(reading.named_columns())
    warn_of_rival_ids(source.nodes, attributes, reading)
    usual = attributes.usual_features(outputs.possible)
    sensitive, controls = attributes.sensitive(), attributes.controls()
    has_features = attributes.has_features(usual)
    target = _target(form, source, nodes, reading)
    columns = {name: nodes.kept_column(column) for name, column in attributes.columns.items()}

    def numbers_up_to(column: SqlColumn, largest: float) -> Sql | None:
        if isinstance(column, SqlCategories):
            return None
        return None if nodes.rows.totals(count_of(f"{column} < 0 OR {column} > {literal(largest)}"))[0] else column

    ranks, weight = nodes.index.ranks(nodes.rows), source.nodes.weight
    graph = SqlGraph(
        nodes=nodes.rows,
        count=nodes.index.count,
        ids=nodes.rows.keep(nodes.index.ids.values)[0],
        has_text_ids=nodes.index.ids.is_text,
        ranks=ranks if ranks == POS else nodes.rows.keep(ranks)[0],
        labels=nodes.kept_categories(labels),
        target=target,
        split=split,
        sample_weights=None if weight is None else nodes.kept(table.plain_numbers(weight, IF_NO_WEIGHT))[0],
        sample_weight_column=None if weight is None else table.names[weight],
        timing=timing,
        unused_times=reading.unused_times,
        attributes=columns,
        attribute_names=tuple(attributes.names),
        sensitive=sensitive,
        controls=controls,
        edges=edges,
        given_structure=given_structure(columns, numbers_up_to, source.name, task, reading) if edges is None else {},
        name=source.name,
        task=task,
        labels_are_texts=labels_are_texts(source, reading),
        has_features=has_features,
    )
    # The node table must outlast the storing of the nodes, for a model's columns.
    return with_new_labels(replace(graph, nodes=nodes.rows.fork()), nodes.index, reading), nodes.index


def _node_times(
    nodes: DatabaseTable, index: SqlIndex, reading: Reading, table: Any, column: int, of_texts: OfTexts
) -> SqlTimes:
    times = read_times(table, column, of_texts)
    if table is nodes:
        return times
    (row,) = index.join(table, id_column(table, reading))
    return replace(times, values=nodes.rows.join(table.rows, POS, row, [times.values])[0], rows=nodes.rows)


def settle_labels(
    graph: SqlGraph,
    source: Source[DatabaseTable],
    reading: Reading,
    predicted: Collection[str] = (),
    *,
    check: bool = True,
) -> SqlGraph:
    labels = graph.labels.changed(lambda values: settled_labels(values, source, reading, predicted, check=check))
    return replace(graph, labels=labels)


def _refuse_early(source: Source[DatabaseTable], form: str, reading: SqlReading) -> None:
    """Whatever of the nodes needs memory says so now, before the edges are read."""
    table, label = source.nodes.table, source.nodes.label
    SqlAttributes(source, (), reading.index_of(source.nodes), reading).refuse_values()
    for column in reading.columns_to_read(source.nodes):
        is_text = not table.holds_vectors(column) and not table.holds_numbers(column)
        if is_text or table.kinds[column] is ColumnKind.OTHER or (column == label and form == "classes"):
            table.distinct(column)


def _labels(source: Source[DatabaseTable], index: SqlIndex, reading: Reading) -> SqlCategories:
    table, column = source.nodes.table, source.nodes.label
    if column is None:
        return SqlCategories.of("(-1)", ())
    cells = table.spellings(column)
    if (one_hot := one_hot_labels(table.in_miniature(column, cells), 0, reading)) is not None:
        return SqlCategories(cells.place, one_hot)
    labels = cells.changed(lambda values: one_class_for_each_value(values, table.names[column], source, reading))

    def shares_its_class() -> bool:
        (code,) = table.rows.first(f"{POS} = {len(table) - 1}", labels.codes)[1]
        return bool(code >= 0 and table.distinct(column)[1][labels.values.codes[:-1] == code].sum() > 1)

    check_last_row(table.where, str(index.order.last), shares_its_class)
    return labels


def _split(source: Source[DatabaseTable], nodes: _Nodes, reading: Reading) -> Sql | None:
    if reading.options.values.split is not None:
        return nodes.rows.keep(f"coalesce({given_split(nodes.rows, nodes.index, reading)}, {NO_SPLIT})")[0]
    own = own_split(source.nodes, nodes.index.count, reading)
    return None if own is None else nodes.kept(own, missing=NO_SPLIT)[0]


def _target(form: str, source: Source[DatabaseTable], nodes: _Nodes, reading: Reading) -> Sql | SqlSets | None:
    table, column = source.nodes.table, source.nodes.label
    if column is None or form not in ("number", "labels"):
        return None
    if form == "number":
        return nodes.kept(true_numbers(table, column, reading))[0]
    sets = read_sets(table, column, label_matrix(table, column, reading), reading)
    known, *members = nodes.kept(sets.known, *sets.members, missing=False)
    return SqlSets(members, known, sets.names)
