"""A graph folder: nodes.* and edges.*, and perhaps features.npz and the graph.json that `export` writes."""

from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from evenhop.sources.foreign import FilePath, is_path
from evenhop.sources.readers.tables import source_of_tables
from evenhop.sources.reading import Reading
from evenhop.sources.sidecar import read_sidecar
from evenhop.sources.source import Source
from evenhop.support.errors import InputError, listing


def is_folder(given: object) -> TypeGuard[FilePath]:
    return is_path(given) and Path(given).is_dir()


def read_folder(given: FilePath, reading: Reading) -> Source:
    folder = Path(given)
    tables = reading.options.tables
    nodes = table_in(folder, "nodes") if tables.nodes is None else tables.nodes
    edges = table_in(folder, "edges") if tables.edges is None else tables.edges
    if nodes is None:
        raise InputError(f"{folder} has no node table. A graph folder holds nodes.* and edges.*, such as nodes.csv.")
    about = read_sidecar(folder) if (folder / "graph.json").exists() else None
    weights = about.sample_weight_column if about and about.sample_weight_column else None
    source = replace(source_of_tables(nodes, edges, reading, weights), name=folder.resolve().name)
    if (folder / "features.npz").exists():
        source = replace(source, feature_file=folder / "features.npz")
    if about is None:
        return source
    return replace(
        source,
        directed=False,
        sensitive=about.sensitive,
        categorical=about.categorical,
        not_features=about.not_features,
        benchmark=about.benchmark,
        labels_are_settled=source.nodes.label == source.nodes.table.named("label"),
    )


def table_in(folder: Path, stem: str) -> Path | None:
    """A file such as nodes.csv, or else a folder of parts such as nodes.parquet/ or nodes/."""
    entries = sorted(entry for entry in folder.iterdir() if entry.name.lower().partition(".")[0] == stem)
    files = [entry for entry in entries if entry.is_file() and entry.suffix]
    found = files or [entry for entry in entries if entry.is_dir()]
    if len(found) > 1:
        raise InputError(f"{folder} holds {listing(entry.name for entry in found)}. Choose one with --{stem}.")
    return found[0] if found else None
