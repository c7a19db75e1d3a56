"""From whatever a user calls a graph (a name, a path, tables or an object) to a `Graph`."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from evenhop.datasets.catalog import NAMES, is_dataset, load_dataset
from evenhop.graph import Graph, Predictions
from evenhop.graph.columns import value_key
from evenhop.io.adjust import adjust, settle_labels
from evenhop.io.npz import read_npz
from evenhop.io.objects import from_matrix, from_pyg, networkx_tables
from evenhop.io.options import IF_PRESENT, Reading
from evenhop.io.outputs import Outputs
from evenhop.io.predictions import decide, read_outputs
from evenhop.io.tables import read_folder, read_tables
from evenhop.support.errors import InputError, listing


def open_graph(source: Any, reading: Reading) -> Graph:
    graph, _, vouched = _open(source, reading, with_outputs=False)
    return settle_labels(adjust(graph, reading), reading.unlabelled, (), vouched)


def open_with_predictions(
    source: Any,
    predictions: Any,
    reading: Reading,
    positive: str | int | None,
    threshold: float | None,
    classes: tuple[str, ...] = (),
) -> tuple[Graph, Predictions]:
    """`classes` are those of a saved rule. New nodes may have labels of only some of them, or none."""
    if classes and reading.label_column is None:
        reading = replace(reading, label_column=IF_PRESENT)
    graph, outputs, vouched = _open(source, reading, with_outputs=predictions is None)
    graph = adjust(graph, reading)
    if predictions is not None:
        outputs = read_outputs(predictions, graph, reading)
    if outputs is None:
        raise InputError(f"{graph.name} holds no predictions. Give them with --predictions.")
    graph = settle_labels(graph, reading.unlabelled, outputs.class_keys(), vouched)
    if classes and set(map(value_key, graph.classes)) < set(map(value_key, classes)):
        graph = replace(graph, labels=graph.labels.recoded(classes))
    if reading.split_column == "none":
        graph = replace(graph, split=None)
    if reading.split is not None or reading.split_index is not None:
        outputs = _under_named_split(outputs, graph)
    return graph, decide(outputs, graph, None if positive is None else str(positive), threshold)


def _under_named_split(outputs: Outputs, graph: Graph) -> Outputs:
    if outputs.split is not None and graph.split is not None and (outputs.split != graph.split[outputs.rows]).any():
        raise InputError(
            f"The split in {outputs.where} differs from the one you named. Leave out --split-file or --split-index, "
            "or remove that column."
        )
    return replace(outputs, split=None)


def _open(source: Any, reading: Reading, with_outputs: bool) -> tuple[Graph, Outputs | None, bool]:
    """The graph, any outputs in its node table, and whether its labels are known to mean what they say."""
    if source is None:
        if reading.nodes is None:
            raise InputError("Name a GRAPH (a dataset, a folder or an .npz), or give --nodes and --edges.")
        return *read_tables(reading, with_outputs), False
    is_path = isinstance(source, str | PathLike)
    is_name = isinstance(source, str) and is_dataset(source)
    if is_path and Path(source).is_dir() and (not is_name or any(Path(source).glob("nodes.*"))):
        if is_name:
            raise InputError(f"{source!r} is a dataset and also a graph folder here. Write ./{source} for the folder.")
        return read_folder(Path(source), reading, with_outputs)
    if hasattr(source, "columns") and reading.nodes is not None and reading.edges is None:
        return *read_tables(replace(reading, edges=source), with_outputs), False
    if reading.nodes is not None or reading.edges is not None:
        raise InputError("Give either a GRAPH, or --nodes and --edges, not both.")
    if isinstance(source, Graph):
        return source, None, reading.labels is None
    if is_name:
        return load_dataset(source, reading.split_index), None, True
    if is_path and Path(source).suffix.lower() == ".npz":
        return read_npz(Path(source), reading.split_index), None, False
    if is_path:
        raise InputError(
            f"{source} is not a graph folder, an .npz or a dataset ({listing(NAMES, 30)}). For tables, use --nodes "
            "and --edges."
        )
    return *_from_object(source, reading, with_outputs), False


def _from_object(source: Any, reading: Reading, with_outputs: bool) -> tuple[Graph, Outputs | None]:
    if hasattr(source, "num_nodes") and hasattr(source, "stores"):
        return from_pyg(source, reading), None
    if hasattr(source, "adj") and hasattr(source, "is_directed"):
        nodes, edges = networkx_tables(source)
        graph, outputs = read_tables(replace(reading, nodes=nodes, edges=edges, id_column="id"), with_outputs)
        return graph if source.is_directed() else replace(graph, outgoing=None), outputs
    return from_matrix(source, None if reading.labels is None else len(reading.labels)), None
