"""What a method trains on: a ready matrix, or some of the attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhop.graph.arrays import spread
from evenhop.graph.encoding import Matrix
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.attributes import Attributes, BaseAttributes
from evenhop.sources.foreign import Values, is_frame, is_pandas
from evenhop.sources.numpy_files import load_matrix
from evenhop.sources.options import SAMPLE_WEIGHT
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.frames import frame_table
from evenhop.sources.tables.table import BaseTable, Table, name_key
from evenhop.sources.values import feature_matrix
from evenhop.support.errors import InputError
from evenhop.support.options import NodeOptions
from evenhop.support.options.kinds import as_names

_HOMOPHILY = "homophily"
"""It is computed from the true labels, so as a feature it would leak them."""
_OLD_INDEXES = ("index", "level_0", "column0", "_c0")
"""What pandas' `reset_index`, DuckDB and Spark call an index that had no name."""


@dataclass(frozen=True, eq=False)
class Features:
    matrix: Matrix | None = None
    columns: tuple[str, ...] = ()


def usual_features(source: Source, attributes: Attributes, outputs: tuple[int, ...], reading: Reading) -> Features:
    """The features before any option."""
    if source.feature_file is not None:
        return Features(matrix=feature_matrix(load_matrix(source.feature_file, reading)))
    if source.features is not None:
        return Features(matrix=source.features)
    return Features(columns=usual_columns(source, attributes, outputs, reading))


def usual_columns(
    source: Source[BaseTable], attributes: BaseAttributes[Any], outputs: tuple[int, ...], reading: Reading
) -> tuple[str, ...]:
    """The source's own feature columns, or every attribute that is fit to train on.

    A model's `outputs` are unfit. So is a stored index, from which a model could learn the order of the rows.
    """
    table = source.nodes.table
    unfit = {table.names[column] for column in (*table.index, *table.unnamed_index, *outputs)}
    unfit.update(source.not_features)
    misleading = (
        SAMPLE_WEIGHT,  # Weights give away the decisions that the labels followed, even where they are not used.
        reading.options.columns.label_time_column,  # How soon a label came gives the label away.
        reading.options.edges.as_of,  # Later nodes' times lie beyond all that were learnt from.
    )
    keys = {name_key(name) for name in misleading if name}
    unfit.update(name for name in table.names if name_key(name) in keys)
    if source.feature_columns is not None:
        names = [name for name in source.feature_columns if name in attributes.names]
    else:
        names = [name for name in attributes.names if name_key(name) != _HOMOPHILY]
        for name in _OLD_INDEXES:
            is_in_doubt = name in names and name not in unfit and name not in reading.options.values.keep
            if is_in_doubt and attributes.looks_like_row_numbers(name):
                reading.note(
                    f"The column {name!r} numbers the rows, so it is no feature without {NodeOptions.keep(name)}."
                )
                unfit.add(name)
    return tuple(name for name in names if name not in unfit)


def chosen_features(
    usual: Features, source: Source, attributes: Attributes, order: NodeOrder, reading: Reading
) -> Features:
    """The `usual` features after `--features`, `--drop` and `--keep`."""
    options, features = reading.options.values, usual
    if options.features is not None and attributes.are_named_by(options.features):
        features = _named(as_names(options.features), source.nodes.table, attributes, len(order))
    elif options.features is not None:
        features = Features(matrix=_given_matrix(options.features, order))
    has_matrix = features.matrix is not None
    return Features(features.matrix, kept_columns(features.columns, has_matrix, source.name, attributes, options))


def kept_columns(
    columns: Sequence[str], has_matrix: bool, graph_name: str, attributes: BaseAttributes[Any], options: NodeOptions
) -> tuple[str, ...]:
    """The feature columns after `--drop` and `--keep`."""
    # Ids, labels and vectors are not features to begin with, so dropping them asks for nothing.
    drop = [name for name in options.drop if not attributes.has_a_role(name) and not attributes.holds_lists(name)]
    if has_matrix and (drop or options.keep):
        raise InputError(
            f"{graph_name} has a ready feature matrix, which {NodeOptions.drop} and {NodeOptions.keep} cannot "
            f"change. Choose columns of the node table with {NodeOptions.features} instead."
        )
    dropped = set(map(attributes.name_of, drop))
    names = dict.fromkeys((*columns, *map(attributes.name_of, options.keep)))
    columns = tuple(name for name in names if name not in dropped)
    if _HOMOPHILY in map(name_key, columns):
        raise InputError("The column `homophily` is computed from true labels, so it cannot be a feature.")
    return columns


def _named(names: tuple[str, ...], table: Table, attributes: Attributes, nodes: int) -> Features:
    """The features that `--features` names.

    Columns of vectors alone make a matrix. Beside other columns, each of their entries becomes an attribute.
    """
    rows = np.arange(len(table))
    blocks = {
        name: spread(vectors, rows, nodes, np.nan)
        for name in names
        if (vectors := attributes.vectors(name)) is not None
    }
    if blocks and len(blocks) == len(names):
        return Features(matrix=np.hstack(list(blocks.values()), dtype=np.float32))
    entries = {f"{name}[{place}]": entry for name, block in blocks.items() for place, entry in enumerate(block.T)}
    attributes.columns.update(entries)
    return Features(columns=(*(attributes.name_of(name) for name in names if name not in blocks), *entries))


def _given_matrix(given: Values, order: NodeOrder) -> Matrix:
    """A user's matrix or data frame of features, in the order of the nodes."""
    if is_frame(given):
        table = frame_table(given, "The features")
        ids = table.named("id")
        columns = [column for column in range(len(table.names)) if column != ids and column not in table.index]
        matrix = _matrix_of_table(table, columns)
        if ids is not None:
            return spread(matrix, order.index.join(table, ids), len(order), np.nan)
        aligned = order.align(given if is_pandas(given) else matrix, "rows of features")
    else:
        aligned = order.align(given, "rows of features")
        matrix = feature_matrix(aligned.values)
    return matrix if aligned.by_position else spread(matrix, aligned.rows, len(order), np.nan)


def _matrix_of_table(table: Table, columns: list[int]) -> Matrix:
    if not columns:
        raise InputError("The features have no column besides the ids.")
    return np.hstack([table.matrix(column) for column in columns], dtype=np.float32)
