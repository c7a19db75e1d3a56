"""graph.json: what exported tables cannot say of themselves."""

from pathlib import Path

import msgspec

from evenhop.graph import Categories, Graph
from evenhop.support.files import write_json
from evenhop.support.stored import read_stored

GRAPH_FORMAT = 1


class Sidecar(msgspec.Struct, frozen=True):
    benchmark: str | None = None
    sensitive: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    not_features: tuple[str, ...] = ()


def read_sidecar(folder: Path) -> Sidecar:
    return read_stored(folder / "graph.json", "graph", GRAPH_FORMAT, Sidecar)


def write_sidecar(folder: Path, graph: Graph) -> None:
    categorical = [name for name, column in graph.attributes.items() if isinstance(column, Categories)]
    sidecar = Sidecar(
        benchmark=graph.benchmark,
        sensitive=graph.sensitive,
        categorical=(*categorical, "label") if graph.labels.keeps_zeros else tuple(categorical),
        not_features=tuple(name for name in graph.attributes if name not in graph.feature_columns),
    )
    write_json(folder / "graph.json", {"kind": "graph", "format": GRAPH_FORMAT, **msgspec.structs.asdict(sidecar)})
