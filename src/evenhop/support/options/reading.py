"""The options of reading a graph and its predictions, grouped by the step that takes them."""

import codecs
from typing import Any

from evenhop.support.errors import InputError
from evenhop.support.options.kinds import choice, custom, names, switch, text, unchecked, whole
from evenhop.support.options.option import Option, OptionGroup
from evenhop.support.options.tasks import TASKS

_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "spaces": " "}
_MOST_ROWS_OR_SPLITS = 100_000


class GraphOptions(OptionGroup):
    title = "The graph"

    graph: Option[Any] = unchecked(
        "A dataset's name, a folder with nodes.* and edges.*, or an .npz, .gml, .graphml or .mtx file. Leave it out to "
        "give nodes and edges.",
        in_python="Or a PyG `Data` or `HeteroData`, a NetworkX graph, a matrix, an array of edges, or a `Graph`.",
        is_positional=True,
    )
    nodes: Option[Any] = unchecked(
        "The node table: CSV, TSV, text, Parquet, a workbook, or a folder of parts.",
        in_python="Or a data frame, or a mapping of columns.",
    )
    edges: Option[Any] = unchecked(
        "The edge list, in the same forms, or a Matrix Market, GML, GraphML, .npy or .npz file.",
        in_python="Or an adjacency matrix.",
    )
    add_unknown_nodes: Option[bool] = switch("Take edge ends that the node table lacks as unlabelled nodes.")


class NodeOptions(OptionGroup):
    title = "What is known of the nodes"

    task: Option[str | None] = choice(
        "What the model predicts: a class, a number, a set of labels such as a|b, or ranked items. By default classes, "
        "or a named dataset's own task.",
        tuple(TASKS),
    )
    labels: Option[Any] = unchecked("The true label of each node, or a one-hot row, where the graph holds none.", None)
    sample_weight: Option[Any] = unchecked("For each node, how many nodes its label stands for.", None)
    new_labels: Option[Any] = unchecked(
        "The file that `evenhop sample` wrote, with a column `label` filled in. Earlier labels get the weight 1.",
        in_python="Or a data frame.",
    )
    split: Option[Any] = unchecked(
        "A table with the columns id and split, or an .npz of masks.",
        in_python='Or "train", "val" or "test" for each node, or a mapping from those to masks, row numbers or ids.',
        flag="--split-file",
    )
    split_index: Option[int | None] = whole(
        "Which of a dataset's or an archive's numbered splits to use.", 0, _MOST_ROWS_OR_SPLITS
    )
    sensitive: Option[Any] = unchecked("The attributes to audit by.", list[str], in_python="Or values for each node.")
    features: Option[Any] = unchecked(
        "The columns to train on. By default, all that have no other role.", list[str], in_python="Or a matrix."
    )
    drop: Option[tuple[str, ...]] = names("Columns not to train on.")
    keep: Option[tuple[str, ...]] = names("Columns to train on that would be dropped by default.")
    categorical: Option[tuple[str, ...]] = names(
        "Columns whose values are codes, to be taken as written: 01 is not 1, and NA is a value."
    )
    missing: Option[tuple[str, ...]] = names("Values of attributes that mean no value, such as NA or -999.")
    unlabelled: Option[str | None] = text("The label that means no label, such as -1. With `none`, each is a class.")
    unlabelled_as: Option[str | None] = text(
        "The class of every node that has no label, as when only chargebacks are recorded."
    )
    classes: Option[tuple[str, ...]] = names(
        "The class of each entry in a vector of scores, or in one-hot labels.",
        in_python="For scikit-learn, `model.classes_`.",
        is_of_model=True,
    )


class EdgeOptions(OptionGroup):
    title = "Which edges count"

    edge_type: Option[tuple[str, ...]] = names("The types of edge that count. By default, all.")
    as_of: Option[str | None] = text(
        "Only earlier edges count: a date, a number, or the node column that holds each node's own time."
    )
    since: Option[str | None] = text("Only edges from this date or number on count.")
    bipartite: Option[bool] = switch("The edges' targets are things, such as items or devices, with ids of their own.")
    node_type: Option[str | None] = custom(
        "The type of node to audit, of a PyG `HeteroData`.", None, lambda _, name: str(name)
    )


class ColumnOptions(OptionGroup):
    title = "Columns, by name or by number from 1"

    id_column: Option[str | None] = text("The nodes' ids. By default `id`; `none` goes by row number.")
    label_column: Option[str | None] = text("The true labels. By default `label`; `none` if there are no labels.")
    split_column: Option[str | None] = text("Says train, val or test. By default `split`; `none` ignores it.")
    sample_weight_column: Option[str | None] = text(
        "How many nodes each labelled one stands for: 1 over its chance of getting a label. `none` ignores any."
    )
    source_column: Option[str | None] = text("One end of each edge. By default `source`.")
    target_column: Option[str | None] = text("The other end. By default `target`.")
    edge_type_column: Option[str | None] = text("The edges' types. Each gets its own degree and homophily.")
    weight_column: Option[str | None] = text("The edges' weights, which add up to a node's strength.")
    time_column: Option[str | None] = text("The edges' times, as dates or numbers. They give each node a tenure.")
    label_time_column: Option[str | None] = text(
        "When each node's label became known, as dates or numbers. By default, just after the node's own time."
    )
    prediction_id_column: Option[str | None] = text(
        "The ids in the predictions. By default, called as in the node table, or `id`.", is_of_model=True
    )
    prediction_column: Option[str | None] = text(
        "The predicted class or number. By default `prediction`; `none` goes by the scores.", is_of_model=True
    )
    score_column: Option[str | None] = text(
        "A single score for the positive class, or a vector with a score for each class.", is_of_model=True
    )


def _encoding(option: Option[Any], name: Any) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, TypeError) as error:
        raise InputError(f"{option(name)} is not a text encoding. Try utf-8, cp1252 or utf-16.") from error
    return str(name)


def _delimiter(option: Option[Any], value: Any) -> str:
    if not isinstance(value, str) or not value or set(value) & set('"\r\n'):
        raise InputError(f"{option} is {value!r}. Give what stands between cells, such as ';', tab or space.")
    return _DELIMITER_NAMES.get(value.lower(), value)


class TextOptions(OptionGroup):
    title = "Text files"

    encoding: Option[str] = custom("That of text files.", str, _encoding, default="utf-8-sig")
    delimiter: Option[str | None] = custom(
        "What stands between cells, such as ';', tab or space. By default it is found.", str, _delimiter
    )
    skip_rows: Option[int] = whole("How many lines to leave out at the top.", 0, _MOST_ROWS_OR_SPLITS, default=0)
    no_header: Option[bool] = switch("The first line is a row, so the columns go by number.")


READING = (GraphOptions, NodeOptions, EdgeOptions, ColumnOptions, TextOptions)
