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


def with_flags_repeated(arguments: Sequence[str]) -> list[str]:
    """`--sensitive a b` becomes `--sensitive a --sensitive b`, and `--sensitive a my-graph` stays as it is."""
    repeated: list[str] = []
    has_node_table = any(argument.partition("=")[0] == "--nodes" for argument in arguments)
    for argument in arguments:
        follows_a_value = len(repeated) >= 2 and repeated[-2] in _FLAGS and not argument.startswith("-")
        if follows_a_value and not _is_a_graph(argument, has_node_table):
            repeated.append(repeated[-2])
        repeated.append(argument)
    return repeated


def _is_a_graph(argument: str, has_node_table: bool) -> bool:
    from evenhop.datasets.catalog import is_dataset

    # A node table goes with no dataset, so a column may be called `credit` beside one.
    return os.path.exists(argument) or (is_dataset(argument) and not has_node_table)  # noqa: PTH110, it never raises
