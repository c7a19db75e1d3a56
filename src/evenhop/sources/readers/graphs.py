"""A `Graph`, made already or by the catalogue. It is read again only so that options apply to it as to any source."""

from collections.abc import Callable
from dataclasses import dataclass

from evenhop.graph import SPLIT_NAMES, Categories, Graph
from evenhop.graph.label_sets import LabelSets
from evenhop.sources.foreign import Values
from evenhop.sources.node_roles import with_chosen_roles
from evenhop.sources.options import Options
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable, Source
from evenhop.sources.tables.frames import CastTable
from evenhop.support.options.tasks import form_of

_ID, _LABEL, _SPLIT = range(3)


@dataclass(frozen=True)
class CatalogueEntry:
    """A named dataset, not yet loaded."""

    load: Callable[[int | None], Graph]
    """It takes the number of a standard split, or None for the usual one."""
    task: str = "classes"


def task_of(given: object, options: Options) -> str:
    """What the model predicts, which is known before anything is read: by `--task`, or by the graph's own."""
    return options.values.task or (given.task if isinstance(given, CatalogueEntry | Graph) else "classes")


def is_catalogued(given: object) -> bool:
    return isinstance(given, CatalogueEntry)


def read_catalogued(entry: CatalogueEntry, reading: Reading) -> Source:
    values = reading.options.values
    if values.split is not None:
        return read_loaded(entry.load(None), reading)
    reading.mark_used("split_index")
    return read_loaded(entry.load(values.split_index), reading)


def is_graph(given: object) -> bool:
    return isinstance(given, Graph)


def read_loaded(graph: Graph, reading: Reading) -> Source:
    roles: dict[str, Values] = {"id": graph.ids, "label": graph.labels if graph.target is None else graph.target}
    if isinstance(graph.target, LabelSets) and form_of(task_of(graph, reading.options)) != "labels":
        roles["label"] = graph.target.spelt()
    if graph.split is not None:
        roles["split"] = Categories(graph.split, SPLIT_NAMES)
    # An attribute keeps its name, even if a role is called the same.
    columns = [("" if name in graph.attributes else name, column) for name, column in roles.items()]
    weight = None if graph.sample_weights is None else len(columns)
    if weight is not None:
        columns.append((graph.sample_weight_column or "", graph.sample_weights))
    table, split = CastTable(graph.name, [*columns, *graph.attributes.items()]), _SPLIT if "split" in roles else None
    own = NodeTable(table=table, id=_ID, label=_LABEL, split=split, weight=weight, known_ids=graph.ids)
    nodes = with_chosen_roles(own, reading)
    return Source(
        nodes=nodes,
        edges=graph,
        name=graph.name,
        features=graph.features,
        feature_columns=graph.feature_columns,
        sensitive=graph.sensitive,
        benchmark=graph.benchmark,
        labels_are_texts=graph.labels_are_texts and nodes.label == _LABEL,
        task=graph.task,
        labels_are_settled=nodes.label == _LABEL and graph.target is None,
    )
