"""Kinds of argument. They come from libraries that evenhop does not import, so a type checker is told no more."""

from typing import Any, TypeAlias

GraphLike: TypeAlias = Any
"""A dataset's name, a folder, a graph file, a PyG `Data`, a NetworkX graph, a matrix, edges or a `Graph`."""
NodeValues: TypeAlias = Any
"""A value for each node: a table, a Series or a mapping by id, or an array in the nodes' order."""
