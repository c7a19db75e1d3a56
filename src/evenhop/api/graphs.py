"""Loading graphs, and handing them on."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from evenhop.api.keywords import ReadingKeywords
from evenhop.api.options import require_training_extra
from evenhop.api.results import Report
from evenhop.datasets.catalog import describe_datasets, look_up
from evenhop.graph import SPLIT_NAMES, TRAIN, Categories, Graph
from evenhop.graph.label_sets import LabelSets
from evenhop.sources import Options, read_graph
from evenhop.sources.write import write_graph
from evenhop.support.files import PathLike
from evenhop.support.outputs.folders import claim_folder
from evenhop.support.outputs.superseded import input_files
from evenhop.support.progress import showing


def load(graph: Any = None, **options: Unpack[ReadingKeywords]) -> Graph:
    """A `Graph` from a dataset name, a folder, a graph file, a PyG `Data`, a NetworkX graph, a matrix or edges.

    Without `graph`, give `nodes` and `edges`: files or data frames. `options` are the command line's reading flags,
    such as `label_column` and `sensitive`. Every verb takes the same graphs and options.
    """
    with showing():
        return read_graph(look_up(graph), Options.of(options), any_task=True)


def load_with_classes(graph: Any, **options: Unpack[ReadingKeywords]) -> Graph:
    """For the verbs that take no other task."""
    with showing():
        return read_graph(look_up(graph), Options.of(options))


def list_datasets() -> Report:
    """The named datasets, with their sizes, licences, citations and caveats."""
    return Report({"kind": "datasets", "format": 1, "datasets": describe_datasets()})


def export(graph: Any = None, *, out: PathLike, force: bool = False, **options: Unpack[ReadingKeywords]) -> None:
    """Write a graph folder: nodes.csv, edges.csv with each edge once, and features.npz for a feature matrix."""
    load_and_export(graph, out, force, **options)


def load_and_export(graph: Any, out: PathLike, force: bool, **options: Unpack[ReadingKeywords]) -> Graph:
    with claim_folder(out, force) as output:
        loaded = load(graph, **options)
        with output.publishing(input_files(graph, *options.values())) as folder:
            write_graph(folder, _with_target_as_labels(loaded))
    return loaded


def _with_target_as_labels(graph: Graph) -> Graph:
    """So that numbers and sets are written in the column `label`."""
    if graph.target is None:
        return graph
    labels = graph.target.spelt() if isinstance(graph.target, LabelSets) else Categories.from_numbers(graph.target)
    return replace(graph, labels=labels, target=None)


def to_pyg(graph: Any = None, **options: Unpack[ReadingKeywords]) -> Any:
    """A PyG `Data` with the features that methods get, `y` (-1 if unlabelled), masks and sensitive attributes."""
    require_training_extra()
    import torch
    from torch_geometric.data import Data

    from evenhop.graph.encoding import Encoding

    loaded = load_with_classes(graph, **options)
    loaded.require_edges("A PyG graph")
    train = np.arange(loaded.nodes) if loaded.split is None else np.flatnonzero(loaded.split == TRAIN)
    x = Encoding.learn(loaded, train).apply(loaded)[0]
    data = Data(
        x=torch.tensor(x if isinstance(x, np.ndarray) else x.toarray()),
        edge_index=torch.tensor(np.array(loaded.adjacency.nonzero()), dtype=torch.long),
        y=torch.tensor(loaded.labels.codes, dtype=torch.long),
    )
    for code, part in enumerate(SPLIT_NAMES if loaded.split is not None else ()):
        data[f"{part}_mask"] = torch.tensor(loaded.split == code)
    for name in (name for name in loaded.sensitive if name not in data):
        column = loaded.attributes[name]
        data[name] = column.texts().tolist() if isinstance(column, Categories) else torch.tensor(column)
    return data
