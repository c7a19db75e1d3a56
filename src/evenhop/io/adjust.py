"""Options that go with any graph: labels, split, sensitive attributes and features."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from evenhop.graph import NO_SPLIT, Array, Categories, Column, Graph
from evenhop.graph.classes import MAX_CLASSES
from evenhop.graph.columns import as_categories, value_key
from evenhop.io.arrays import feature_matrix, split_codes, split_of_masks, to_categories, to_column
from evenhop.io.ids import IdIndex, spread
from evenhop.io.objects import by_node
from evenhop.io.options import Reading, as_names
from evenhop.io.table import MISSING_MARKS
from evenhop.io.table_files import open_table
from evenhop.support.errors import InputError


def adjust(graph: Graph, reading: Reading) -> Graph:
    if reading.labels is not None:
        graph = replace(graph, labels=as_categories(_per_node(reading.labels, graph, "labels", exact=True)))
    if reading.split is not None:
        graph = replace(graph, split=_split(graph, reading))
    if reading.sensitive is not None:
        graph = _with_sensitive(graph, reading.sensitive)
    if names := [graph.attribute_name(name) for name in as_names(reading.categorical)]:
        graph = replace(
            graph, attributes={**graph.attributes, **{n: as_categories(graph.attributes[n]) for n in names}}
        )
    return _with_features(graph, reading)


def _per_node(values: Any, graph: Graph, what: str, exact: bool = False) -> Column:
    rows, values = by_node(values, graph.ids, what)
    column = to_categories(values, what) if exact else to_column(values, what)
    if isinstance(column, Categories):
        return Categories(spread(column.codes, rows, graph.nodes, -1), column.names)
    return spread(column, rows, graph.nodes, np.nan)


def _split(graph: Graph, reading: Reading) -> Array | None:
    source = reading.split
    if isinstance(source, str | PathLike) or hasattr(source, "columns"):
        id_name, name = reading.id_column or "id", reading.split_column or "split"
        with open_table(source, "The split", (id_name, name), reading.encoding) as table:
            way_out = "A split file has the columns id and split."
            ids, parts = (
                table.require(default, way_out) if (found := table.find(given)) is None else found
                for given, default in ((id_name, "id"), (name, "split"))
            )
            codes = split_codes(table.categories(parts), table.where)
            return spread(codes, IdIndex(graph.ids).join(table, ids), graph.nodes, NO_SPLIT)
    if isinstance(source, Mapping) and set(source) <= {"train", "val", "test"}:
        masks = [source.get(part) for part in ("train", "val", "test")]
        return split_of_masks(masks, graph.nodes, reading.split_index)[0]
    return split_codes(as_categories(_per_node(source, graph, "split values", exact=True)), "The split")


def _names_columns(value: Any, graph: Graph) -> bool:
    """Whether a value is one or more column names, rather than a value for each node."""
    if not (isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)):
        return isinstance(value, str)
    return len(value) != graph.nodes or all(item in graph.attributes for item in value)


def _with_sensitive(graph: Graph, sensitive: Any) -> Graph:
    if _names_columns(sensitive, graph):
        return replace(graph, sensitive=tuple(dict.fromkeys(map(graph.attribute_name, as_names(sensitive)))))
    if hasattr(sensitive, "columns"):
        sensitive = {name: sensitive[name] for name in sensitive.columns}
    if not (isinstance(sensitive, Mapping) and all(_is_many(values) for values in sensitive.values())):
        sensitive = {getattr(sensitive, "name", None) or "sensitive": sensitive}
    added = {str(name): _per_node(values, graph, f"values of {name}") for name, values in sensitive.items()}
    return replace(graph, attributes={**graph.attributes, **added}, sensitive=tuple(added))


def _is_many(values: Any) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str)


def _with_features(graph: Graph, reading: Reading) -> Graph:
    def named(value: Any) -> tuple[str, ...]:
        return tuple(map(graph.attribute_name, as_names(value)))

    if reading.features is not None and not _names_columns(reading.features, graph):
        graph = replace(graph, features=feature_matrix(reading.features), feature_columns=())
    elif reading.features is not None:
        graph = replace(graph, features=None, feature_columns=named(reading.features))
    if not reading.drop and not reading.keep and reading.features is None:
        return graph
    if graph.features is not None and (reading.drop or reading.keep):
        raise InputError(
            f"{graph.name} has a ready feature matrix, which --drop and --keep cannot change. Choose columns of "
            "the node table with --features instead."
        )
    dropped = named(reading.drop)
    chosen = tuple(
        name for name in dict.fromkeys((*graph.feature_columns, *named(reading.keep))) if name not in dropped
    )
    if "homophily" in map(str.casefold, chosen):
        raise InputError("The column `homophily` is computed from true labels, so it cannot be a feature.")
    return replace(graph, feature_columns=chosen)


def settle_labels(graph: Graph, unlabelled: str | int | None, predicted: Collection[str], vouched: bool) -> Graph:
    """Decide whether -1 or NA is a class, and hold the classes to their limit."""
    if unlabelled is None and not vouched:
        for name in graph.classes:
            if value_key(name) in ("-1", *MISSING_MARKS) and value_key(name) not in predicted:
                raise InputError(
                    f"Some nodes of {graph.name} have the label {name!r}. If that means no label, pass "
                    f"--unlabelled={name}; if it is a class, pass --unlabelled none."
                )
    if unlabelled is not None and unlabelled != "none":
        kept = [name for name in graph.classes if value_key(name) != value_key(str(unlabelled))]
        graph = replace(graph, labels=graph.labels.recoded(kept))
    if len(graph.classes) > MAX_CLASSES:
        raise InputError(
            f"The labels have {len(graph.classes):,} different values; the limit is {MAX_CLASSES} classes. Is the "
            "label column an id or a measurement?"
        )
    return graph
