"""Flags that take several values, where a GRAPH may still come after one of them."""

import os
from collections.abc import Sequence

_FLAGS = (
    "--sensitive",
    "--control",
    "--categorical",
    "--missing",
    "--axis",
    "--fix",
    "--edge-type",
    "--measure",
    "--fail-above",
    "--fail-below",
    "--fail-if-worse",
)
_SWITCHES = ("--json", "--force", "--bipartite", "--no-header", "--add-unknown-nodes")
_GRAPH_FILES = (".npz", ".npy", ".mtx", ".gml", ".graphml")


def with_flags_repeated(arguments: Sequence[str], has_graph: bool = False) -> list[str]:
    """`--sensitive a b` becomes `--sensitive a --sensitive b`.

    In `--sensitive a my-graph`, the last word is the GRAPH, unless the command has one elsewhere. `has_graph` says that
    its config file does.
    """
    repeated: list[str] = []
    further = []
    for argument in arguments:
        if len(repeated) >= 2 and repeated[-2] in _FLAGS and not argument.startswith("-"):
            further.append(len(repeated))
            repeated.append(repeated[-2])
        repeated.append(argument)
    graphs = [place for place in further if _is_a_graph(repeated[place + 1])]
    if graphs and not has_graph and not _names_a_graph(repeated):
        del repeated[graphs[-1]]
    return repeated


def _names_a_graph(arguments: Sequence[str]) -> bool:
    if any(word.partition("=")[0] in ("--nodes", "--audits") for word in arguments):
        return True
    is_a_value = (before.startswith("-") and "=" not in before and before not in _SWITCHES for before in arguments)
    return any(
        _is_a_graph(word) for word, follows_a_flag in zip(arguments[1:], is_a_value, strict=False) if not follows_a_flag
    )


def _is_a_graph(argument: str) -> bool:
    from evenhop.datasets.catalog import is_dataset

    if os.path.isdir(argument):  # noqa: PTH112, it never raises
        return any(name.lower().startswith("nodes") for name in os.listdir(argument))  # noqa: PTH208
    return is_dataset(argument) or argument.lower().removesuffix(".gz").endswith(_GRAPH_FILES)
