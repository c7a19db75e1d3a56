"""graph.json: what exported tables cannot say of themselves."""

from pathlib import Path
from typing import Literal

import msgspec

from evenhop.graph import Categories, Graph
from evenhop.support.documents import read_stored
from evenhop.support.files import write_json

GRAPH_FORMAT = 1


class Sidecar(msgspec.Struct, frozen=True):
    """What the tables in an exported graph folder cannot say of themselves. Their edges have no direction."""

    kind: Literal["graph"] = "graph"
    """What the document is."""
    format: int = GRAPH_FORMAT
    """The version of its layout, which is 1."""
    benchmark: str | None = None
    """The named dataset that the graph came from, for which a method may have its own defaults. Otherwise null."""
    sensitive: tuple[str, ...] = ()
    """The columns that an audit compares groups by, unless `--sensitive` names others."""
    categorical: tuple[str, ...] = ()
    """The columns that hold categories, even where they look like numbers."""
    not_features: tuple[str, ...] = ()
    """The columns that a method must not learn from."""
    sample_weight_column: str | msgspec.UnsetType = msgspec.UNSET
    """The column that says how many nodes each label stands for. It is absent for a graph without weights."""


def read_sidecar(folder: Path) -> Sidecar:
    return read_stored(folder / "graph.json", "graph", GRAPH_FORMAT, Sidecar)


def write_sidecar(folder: Path, graph: Graph, sample_weight_column: str | None) -> None:
    categorical = [name for name, column in graph.attributes.items() if isinstance(column, Categories)]
    if graph.labels.keeps_zeros:
        # Or else the classes `01` and `1` would be read back as one number.
        categorical.append("label")
    sidecar = Sidecar(
        benchmark=graph.benchmark,
        sensitive=graph.sensitive,
        categorical=tuple(categorical),
        not_features=tuple(name for name in graph.attributes if name not in graph.feature_columns),
        sample_weight_column=sample_weight_column or msgspec.UNSET,
    )
    write_json(folder / "graph.json", msgspec.to_builtins(sidecar))
