"""Files that are meant to be joined again, so ids and names are written exactly."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy import sparse

from evenhop.graph import SPLIT_NAMES, Array, Categories, Column, Graph, Predictions
from evenhop.io.tables import GRAPH_FORMAT
from evenhop.support.files import atomic, write_json

_ROWS_AT_ONCE = 1 << 16


def write_csv(path: Path, columns: Mapping[str, Column]) -> None:
    rows = len(next(iter(columns.values())))
    first = next(iter(columns.values()))
    # Unquoted, an id such as "# 7" would read back as a comment.
    quote = not isinstance(first, Categories) and first.dtype.kind == "O" and any(str(v)[:1] == "#" for v in first)
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL if quote else csv.QUOTE_MINIMAL)
        writer.writerow(columns)
        for start in range(0, rows, _ROWS_AT_ONCE):
            part = np.arange(start, min(start + _ROWS_AT_ONCE, rows))
            writer.writerows(zip(*(_cells(column[part]) for column in columns.values()), strict=True))


def _cells(column: Column) -> list[object]:
    if isinstance(column, Categories):
        column = column.texts()
    elif column.dtype.kind == "f":
        whole = np.isfinite(column) & (np.abs(column) < 2**53) & (column == np.floor(column))
        cells = column.astype(object)
        cells[whole], cells[np.isnan(column)] = column[whole].astype(np.int64), None
        column = cells
    return list(column.tolist())


def _split_column(split: Array | None) -> dict[str, Column]:
    return {} if split is None else {"split": Categories(split, SPLIT_NAMES)}


def write_split(path: Path, ids: Array, split: Array) -> None:
    write_csv(path, {"id": ids, **_split_column(split)})


def prediction_columns(ids: Array, predictions: Predictions) -> dict[str, Column]:
    columns: dict[str, Column] = {"id": ids, **_split_column(predictions.split), "prediction": predictions.predicted}
    if predictions.scores is not None:
        columns |= {f"score_{name}": s for name, s in zip(predictions.classes, predictions.scores.T, strict=True)}
    decided = np.flatnonzero(predictions.predicted.codes >= 0)
    return {name: column[decided] for name, column in columns.items()}


def write_graph(folder: Path, graph: Graph) -> None:
    graph.require_edges("Writing a graph")
    sources, targets = graph.edge_list()
    write_csv(folder / "edges.csv", {"source": graph.ids[sources], "target": graph.ids[targets]})
    if graph.features is None:
        (folder / "features.npz").unlink(missing_ok=True)
    else:
        with atomic(folder / "features.npz") as scratch, scratch.open("wb") as stream:
            sparse.save_npz(stream, sparse.csr_array(graph.features))
    about = {
        "kind": "graph",
        "format": GRAPH_FORMAT,
        "benchmark": graph.benchmark,
        "sensitive": graph.sensitive,
        "categorical": [name for name, column in graph.attributes.items() if isinstance(column, Categories)],
        "not_features": [name for name in graph.attributes if name not in graph.feature_columns],
    }
    write_json(folder / "graph.json", about)
    roles: dict[str, Column] = {"id": graph.ids, "label": graph.labels, **_split_column(graph.split)}
    others = {name: column for name, column in graph.attributes.items() if name not in roles}
    write_csv(folder / "nodes.csv", roles | others)
