"""Loading graphs, and handing them on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from evenhop.api.keywords import GraphLike
from evenhop.api.options import require_training_extra
from evenhop.api.public import announce, function_of
from evenhop.api.results import Report
from evenhop.datasets.catalog import describe_datasets, look_up
from evenhop.graph import SPLIT_NAMES, TRAIN, Categories, Graph
from evenhop.graph.label_sets import LabelSets
from evenhop.records.datasets import Dataset, DatasetsRecord
from evenhop.records.document import to_document
from evenhop.sources import Options, read_graph
from evenhop.sources.input_files import inputs_of, remember_inputs
from evenhop.sources.write import write_graph
from evenhop.support.files import PathLike
from evenhop.support.options import RunOptions, commands
from evenhop.support.outputs.folders import claim_folder
from evenhop.support.progress import showing

if TYPE_CHECKING:
    from torch_geometric.data import Data


@function_of(commands.LOAD)
def load(graph: GraphLike = None, **options: Any) -> Graph:
    """Read a graph, with its labels, split and attributes.

    Every function that takes a graph reads it in this way, and takes the same keywords. So `load` is needed only to
    look at a graph, or to read it once for several calls.

    Returns:
        The graph, in memory.

    Raises:
        InputError: The input cannot be read, or a keyword is unknown. Input that could mean two things gives a
            `UserWarning`, which names the keyword that settles it.

    Examples:
        >>> import evenhop
        >>> graph = evenhop.load(
        ...     nodes={"id": ["ann", "bo", "cy"], "label": ["no", "no", "yes"]},
        ...     edges={"source": ["ann", "bo"], "target": ["bo", "cy"]},
        ... )
        >>> graph.degree().tolist(), graph.local_homophily().tolist()
        ([1, 2, 1], [1.0, 0.5, 0.0])
    """
    return _read(graph, options)


def _read(graph: GraphLike, options: Mapping[str, Any]) -> Graph:
    with showing():
        loaded = read_graph(look_up(graph), Options.of(options), any_task=True)
    return remember_inputs(loaded, inputs_of(graph, options))


def load_with_classes(graph: GraphLike, options: Mapping[str, Any]) -> Graph:
    """For the functions that take no other task."""
    with showing():
        return read_graph(look_up(graph), Options.of(options))


@function_of(commands.DATASETS)
def list_datasets(**options: Any) -> Report:
    """List the named datasets. Nothing is downloaded.

    Returns:
        Each dataset's size, licence, citation and caveat.

    Examples:
        >>> import evenhop
        >>> "cora" in [dataset["name"] for dataset in evenhop.list_datasets().to_dict()["datasets"]]
        True
    """
    datasets = msgspec.convert(describe_datasets(), list[Dataset])
    return Report(to_document(DatasetsRecord(datasets=datasets)))


@function_of(commands.EXPORT)
def export(graph: GraphLike = None, *, out: PathLike, **options: Any) -> None:
    """Write a graph as a folder, which every function and command takes as a graph.

    The folder gets nodes.csv, edges.csv with each edge once, graph.json, and features.npz for a feature matrix.

    Raises:
        InputError: The graph cannot be read, or `out` holds files.
        OSError: The disk is full. Any earlier result stays.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> evenhop.export(club, out="club", label_column="club")
        >>> evenhop.load("club").edges
        78
    """
    run = RunOptions.of(options)
    with claim_folder(out, run.force) as output:
        loaded = _read(graph, options)
        with output.publishing(inputs_of(loaded, {})) as folder:
            write_graph(folder, _with_target_as_labels(loaded))
    announce("Graph", Path(out), loaded.nodes, run.json)


def _with_target_as_labels(graph: Graph) -> Graph:
    """So that numbers and sets are written in the column `label`."""
    if graph.target is None:
        return graph
    labels = graph.target.spelt() if isinstance(graph.target, LabelSets) else Categories.from_numbers(graph.target)
    return replace(graph, labels=labels, target=None)


@function_of(commands.LOAD)
def to_pyg(graph: GraphLike = None, **options: Any) -> "Data":
    """Turn a graph into PyTorch Geometric's form. It needs the `[train]` extra.

    Returns:
        A `Data` with `x` (the features as evenhop's methods get them), `edge_index`, `y` (-1 if unlabelled), the masks
        of any split, and the sensitive attributes.

    Raises:
        InputError: The graph cannot be read, or has no edges or no features.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> data = evenhop.to_pyg(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> tuple(data.x.shape), tuple(data.edge_index.shape)
        ((34, 34), (2, 156))
    """
    require_training_extra()
    import torch
    from torch_geometric.data import Data

    import evenhop.methods  # noqa: F401, it asks for huge pages, which must come before the first tensor
    from evenhop.graph.encoding import Encoding

    loaded = load_with_classes(graph, options)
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
