"""Files that are meant to be joined again, so ids and names are written exactly."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy import sparse

from evenhop.graph import SPLIT_NAMES, Array, Categories, Column, Graph, Predictions
from evenhop.sources.sidecar import write_sidecar
from evenhop.support.files import atomic

_ROWS_AT_ONCE = 1 << 16


def write_csv(path: Path, columns: Mapping[str, Column]) -> None:
    rows = len(next(iter(columns.values())))
    quoting = csv.QUOTE_ALL if _could_pass_for_another_line(*next(iter(columns.items()))) else csv.QUOTE_MINIMAL
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerow(columns)
        writer = csv.writer(stream, lineterminator="\n", quoting=quoting)  # type: ignore[arg-type]
        for start in range(0, rows, _ROWS_AT_ONCE):
            part = np.arange(start, min(start + _ROWS_AT_ONCE, rows))
            writer.writerows(zip(*(_cells(column[part]) for column in columns.values()), strict=True))


def write_parquet(path: Path, columns: Mapping[str, Column]) -> None:
    """Categories are written as text. No name or value is ever part of a query."""
    import duckdb

    plain, chosen = {}, []
    for place, (name, column) in enumerate(columns.items()):
        is_text = isinstance(column, Categories) or column.dtype.kind in "OU"
        values = column.texts() if isinstance(column, Categories) else column
        plain[f"c{place}"] = values.astype(object) if is_text else values
        expression = duckdb.ColumnExpression(f"c{place}")
        chosen.append((expression.cast("VARCHAR") if is_text else expression).alias(name))
    with atomic(path) as scratch, duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.register("plain", plain)
        database.table("plain").select(*chosen).write_parquet(str(scratch.resolve()))


def _could_pass_for_another_line(name: str, ids: Column) -> bool:
    """Unquoted, a row that starts with the id "# 7" would read back as a comment, and one with "id" as the header."""
    if isinstance(ids, Categories) or ids.dtype.kind != "O":
        return False
    return any(text.startswith("#") or text == name for text in map(str, ids))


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


def prediction_columns(ids: Array, predictions: Predictions, decision_score: Array | None = None) -> dict[str, Column]:
    columns: dict[str, Column] = {"id": ids, **_split_column(predictions.split), "prediction": predictions.predicted}
    if predictions.scores is not None:
        columns |= {f"score_{name}": s for name, s in zip(predictions.classes, predictions.scores.T, strict=True)}
    if decision_score is not None:
        columns["decision_score"] = decision_score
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
    write_sidecar(folder, graph)
    roles: dict[str, Column] = {"id": graph.ids, "label": graph.labels, **_split_column(graph.split)}
    others = {name: column for name, column in graph.attributes.items() if name not in roles}
    write_csv(folder / "nodes.csv", roles | others)
