"""All that DegFairGNN's released GCN layer does to a node's row, between its matrix products.

D = (1 + γ) × mapped / degree + β, where `level` gives the node's row of `modulation` [degree, γ or β, column].
"""

from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.support.compiling import compiled

_SUMS_IN_ANY_ORDER = {"reassoc", "contract", "nsz"}


class ByNode(NamedTuple):
    level: Array
    sign: Array
    """±ε."""
    per_neighbour: Array
    per_member: Array
    """1 / (degree + 1)."""


@compiled(nogil=True, _nrt=False, fastmath=_SUMS_IN_ANY_ORDER)
def combine(
    first: int,
    last: int,
    nodes: ByNode,
    modulation: Array,
    mapped: Array,
    z: Array,
    total: Array,
    lengths: Array,
    out: Array,
) -> None:
    """(z + total + sign × D) / (degree + 1), and the length of each D."""
    for node in range(np.uint64(first), np.uint64(last)):
        level, sign, squares = np.uint64(nodes.level[node]), nodes.sign[node], np.float32(0)
        per_neighbour, per_member = nodes.per_neighbour[node], nodes.per_member[node]
        for at in range(z.shape[1]):
            scale = (np.float32(1) + modulation[level, 0, at]) * per_neighbour
            correction = scale * mapped[node, at] + modulation[level, 1, at]
            squares += correction * correction
            out[node, at] = per_member * (z[node, at] + total[node, at] + sign * correction)
        lengths[node] = np.sqrt(squares)


@compiled(nogil=True, _nrt=False, fastmath=_SUMS_IN_ANY_ORDER)
def combine_backward(
    first: int,
    last: int,
    offsets: Array,
    nodes: ByNode,
    modulation: Array,
    mapped: Array,
    per_length: Array,
    gradient: Array,
    of_mapped: Array,
    by_block: Array,
) -> None:
    """On blocks of nodes. `gradient` comes as the output's, and leaves as z's. `by_block` gains the modulation's."""
    width = mapped.shape[1]
    for block in range(first, last):
        of_modulation = by_block[block]
        for node in range(np.uint64(offsets[block]), np.uint64(offsets[block + 1])):
            level, sign, pull = np.uint64(nodes.level[node]), nodes.sign[node], per_length[node]
            per_neighbour, per_member = nodes.per_neighbour[node], nodes.per_member[node]
            for at in range(width):
                scale = (np.float32(1) + modulation[level, 0, at]) * per_neighbour
                of_z = gradient[node, at] * per_member
                of_correction = sign * of_z + pull * (scale * mapped[node, at] + modulation[level, 1, at])
                of_modulation[level, 0, at] += of_correction * mapped[node, at] * per_neighbour
                of_modulation[level, 1, at] += of_correction
                gradient[node, at], of_mapped[node, at] = of_z, of_correction * scale
