"""Loading graphs, and handing them on."""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import msgspec
import numpy as np

from evenhop.api.keywords import GraphLike, ReadingKeywords
from evenhop.api.options import require_training_extra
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
from evenhop.support.outputs.folders import claim_folder
from evenhop.support.progress import showing

if TYPE_CHECKING:
    from torch_geometric.data import Data


def load(graph: GraphLike = None, **options: Unpack[ReadingKeywords]) -> Graph:
    """Read a graph, with its labels, split and attributes.

    Every function that takes a graph reads it in this way, and takes the same keywords. So `load` is needed only to
    look at a graph, or to read it once for several calls.

    Args:
        graph: A dataset's name, a folder with `nodes.*` and `edges.*`, a graph file (.npz, .gml, .graphml, .mtx), a
            PyG `Data` or `HeteroData`, a NetworkX graph, an adjacency matrix, an array of edges, or a `Graph`. Leave
            it out to give `nodes` and `edges`.
        **options: The keywords below. A column is given by its name, or by its number from 1.

    Keyword Args:
        nodes: The node table: a path, a data frame or a mapping of columns.
        edges: The edge list, in the same forms, or an adjacency matrix.
        add_unknown_nodes: Take edge ends that the node table lacks as unlabelled nodes, where they would be refused.
        task: What the model predicts: "classes", a "number", a set of "labels", or a "ranking". By default classes,
            or a named dataset's own task.
        labels: The true label of each node, or a one-hot row, where the graph holds none.
        split: Which nodes are for training, validation and testing: a file, "train", "val" or "test" for each node,
            or a mapping from those names to masks, row numbers or ids.
        split_index: Which of a dataset's or an archive's numbered splits to use.
        sensitive: The attributes to audit by: names of columns, or values for each node.
        features: What to train on: names of columns, or a matrix. By default, all columns that have no other role.
        drop: Columns not to train on.
        keep: Columns to train on that would be dropped by default.
        categorical: Columns whose values are codes, to be taken as written: 01 is not 1, and NA is a value.
        missing: Values of attributes that mean no value, such as "NA" or -999.
        unlabelled: The label that means no label, such as -1. With "none", every label is a class.
        classes: The class of each column of a score matrix or of one-hot labels, such as `model.classes_`.
        edge_type: The types of edge that count. By default, all.
        as_of: Only earlier edges count: a date, a number, or the node column that holds each node's own time.
        since: Only edges from this date or number on count.
        bipartite: The edges' targets are things, such as items or devices, with ids of their own.
        node_type: The type of node to audit, of a PyG `HeteroData`.
        id_column: The nodes' ids. By default `id`; "none" goes by row number.
        label_column: The true labels. By default `label`; "none" if there are no labels.
        split_column: The split. By default `split`; "none" ignores it.
        source_column: One end of each edge. By default `source`.
        target_column: The other end. By default `target`.
        edge_type_column: The edges' types. Each type gets its own degree and homophily.
        weight_column: The edges' weights, which add up to a node's strength.
        time_column: The edges' times, as dates or numbers.
        prediction_id_column: The ids in the predictions. By default, called as in the node table, or `id`.
        prediction_column: The predicted class or number. By default `prediction`; "none" goes by the scores.
        score_column: A single score for the positive class, or a vector with a score for each class.
        encoding: That of text files. By default UTF-8.
        delimiter: What stands between the cells of text files, such as ";", "tab" or "space". By default it is found.
        skip_rows: How many lines to leave out at the top of a text file.
        no_header: The first line of a text file is a row, so its columns go by number.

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
    with showing():
        loaded = read_graph(look_up(graph), Options.of(options), any_task=True)
    return remember_inputs(loaded, inputs_of(graph, options))


def load_with_classes(graph: GraphLike, **options: Unpack[ReadingKeywords]) -> Graph:
    """For the verbs that take no other task."""
    with showing():
        return read_graph(look_up(graph), Options.of(options))


def list_datasets() -> Report:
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


def export(graph: GraphLike = None, *, out: PathLike, force: bool = False, **options: Unpack[ReadingKeywords]) -> None:
    """Write a graph as a folder, which every function and command takes as a graph.

    The folder gets nodes.csv, edges.csv with each edge once, graph.json, and features.npz for a feature matrix.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        out: The folder to write.
        force: Write there even if the folder holds files.
        **options: How to read the graph. `load` describes each one.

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
    load_and_export(graph, out, force, **options)


def load_and_export(graph: GraphLike, out: PathLike, force: bool, **options: Unpack[ReadingKeywords]) -> Graph:
    with claim_folder(out, force) as output:
        loaded = load(graph, **options)
        with output.publishing(inputs_of(loaded, {})) as folder:
            write_graph(folder, _with_target_as_labels(loaded))
    return loaded


def _with_target_as_labels(graph: Graph) -> Graph:
    """So that numbers and sets are written in the column `label`."""
    if graph.target is None:
        return graph
    labels = graph.target.spelt() if isinstance(graph.target, LabelSets) else Categories.from_numbers(graph.target)
    return replace(graph, labels=labels, target=None)


def to_pyg(graph: GraphLike = None, **options: Unpack[ReadingKeywords]) -> "Data":
    """Turn a graph into PyTorch Geometric's form. It needs the `[train]` extra.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        **options: How to read the graph. `load` describes each one.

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
