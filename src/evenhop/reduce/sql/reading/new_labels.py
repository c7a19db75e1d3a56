"""The labels and weights of a labelled sample, as `sources.new_labels` gives them in memory."""

from dataclasses import replace

from evenhop.reduce.sql.expressions import count_of, is_finite, literal
from evenhop.reduce.sql.graph import SqlCategories, SqlGraph
from evenhop.reduce.sql.reading.ids import SqlIndex
from evenhop.reduce.sql.reading.targets import true_numbers
from evenhop.reduce.sql.rows import POS
from evenhop.sources.new_labels import NewLabels
from evenhop.sources.reading import Reading


def with_new_labels(graph: SqlGraph, index: SqlIndex, reading: Reading) -> SqlGraph:
    if reading.options.values.new_labels is None:
        return graph
    file, nodes = NewLabels.opened(reading), graph.nodes
    file.table.study([file.label, file.weight], ids=[file.id])
    (row,), weight = index.join(file.table, file.id), file.table.plain_numbers(file.weight)
    if graph.task == "classes":
        classes = file.classes(graph.labels)
        own, new = (f"nullif({each.codes}, -1)" for each in classes)
    else:
        own, new = str(graph.target or literal(float("nan"))), true_numbers(file.table, file.label, reading)
    new, weight = nodes.join(file.table.rows, POS, row, [new, weight])
    filled, fit = f"{new} IS NOT NULL", f"{is_finite(weight)} AND {weight} > 0"
    totals = (count_of(fit), f"sum({weight})", count_of(filled), f"sum({weight}) FILTER (WHERE {filled})")
    scale = file.scale(*nodes.totals(*totals, count_of(f"{own} <> {new}")))
    label, weight = nodes.keep(
        f"coalesce({new}, {own}{', -1' if graph.task == 'classes' else ''})",
        f"if({filled}, {literal(scale)} * {weight}, if({own} IS NULL, NULL, 1e0))",
    )
    if graph.task != "classes":
        return replace(graph, target=label, sample_weights=weight)
    return replace(graph, labels=SqlCategories.of(label, classes[0].names), sample_weights=weight)
