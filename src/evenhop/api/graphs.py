"""Loading graphs, and handing them on."""

from typing import Any

import numpy as np

from evenhop.api.options import reading_of, require_training_extra
from evenhop.api.results import Report
from evenhop.datasets.catalog import describe_datasets
from evenhop.datasets.sources import open_graph
from evenhop.graph import SPLIT_NAMES, TRAIN, Categories, Graph
from evenhop.io.write import write_graph
from evenhop.support.files import PathLike, check_output_folder
from evenhop.support.progress import showing


def load(graph: Any = None, **options: Any) -> Graph:
    """A `Graph` from a dataset name, a folder, an .npz, a PyG `Data`, a NetworkX graph, a matrix or an edge list.

    Without `graph`, give `nodes` and `edges`: files or data frames. `options` are the command line's reading flags,
    such as `label_column` and `sensitive`. Every verb takes the same graphs and options.
    """
    with showing():
        return open_graph(graph, reading_of(options))


def list_datasets() -> Report:
    """The named datasets, with their sizes, licences, citations and caveats."""
    return Report({"kind": "datasets", "format": 1, "datasets": describe_datasets()})


def export(graph: Any = None, *, out: PathLike, force: bool = False, **options: Any) -> None:
    """Write a graph folder: nodes.csv, edges.csv with each edge once, and features.npz for a feature matrix."""
    write_graph(check_output_folder(out, force), load(graph, **options))


def to_pyg(graph: Any = None, **options: Any) -> Any:
    """A PyG `Data` with the features that methods get, `y` (-1 if unlabelled), masks and sensitive attributes."""
    require_training_extra()
    import torch
    from torch_geometric.data import Data

    from evenhop.methods.encoding import Encoding

    loaded = load(graph, **options)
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
