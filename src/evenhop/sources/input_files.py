"""Which files a verb's arguments stand for, however they are named."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from weakref import WeakKeyDictionary

from evenhop.graph import Graph
from evenhop.sources.foreign import is_path
from evenhop.sources.tables.parts import find_parts
from evenhop.support.errors import InputError
from evenhop.support.files import is_url
from evenhop.support.outputs.inputs import InputFiles

_OF_LOADED_GRAPHS: WeakKeyDictionary[Graph, InputFiles] = WeakKeyDictionary()
_OF_A_GRAPH = ("nodes", "edges", "features", "graph")


def inputs_of(graph: object, options: Mapping[str, object], *tables: object) -> InputFiles:
    """`options` are the keywords of reading. Each of the `tables` is a file, a folder, a pattern or data in memory."""
    given = [*tables, *map(options.get, ("nodes", "edges", "split", "new_labels"))]
    if is_path(graph) and Path(graph).is_dir():
        given += [entry for entry in Path(graph).iterdir() if entry.name.lower().partition(".")[0] in _OF_A_GRAPH]
    else:
        given.append(graph)
    earlier = _OF_LOADED_GRAPHS.get(graph, InputFiles()) if isinstance(graph, Graph) else InputFiles()
    files = {file.resolve() for each in given for file in _files_of(each)}
    return InputFiles(earlier.files | files, earlier.has_unknown_tables or any(map(_is_lazy, given)))


def remember_inputs(graph: Graph, inputs: InputFiles) -> Graph:
    """So that a result which is made from this graph later knows its files too."""
    _OF_LOADED_GRAPHS[graph] = inputs
    return graph


def _files_of(given: object) -> Iterator[Path]:
    # Whatever is wrong with a name, reading it will say.
    with contextlib.suppress(InputError, OSError, ValueError):
        if is_path(given) and not (is_url(given) and not given.startswith("file:")):
            path = Path(given.removeprefix("file://")) if isinstance(given, str) else Path(given)
            yield from (part.path for part in find_parts(path, ""))


def _is_lazy(given: object) -> bool:
    """Polars' and Spark's lazy frames, Dask's, and DuckDB's relations."""
    return any(hasattr(type(given), name) for name in ("collect", "compute", "fetchnumpy"))
