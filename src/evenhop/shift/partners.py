"""Drawing a partner for a new edge: of a node's own class, or of any other."""

from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.support.compiling import compiled


class Pool(NamedTuple):
    members: Array
    """Sorted by class."""
    starts: Array


def make_pool(chosen: Array, labels: Array, shuffle: np.random.Generator | None = None) -> Pool:
    members = np.flatnonzero(chosen).astype(np.int32)
    if shuffle is not None:
        shuffle.shuffle(members)
    theirs = labels[members].astype(np.int16)
    sizes = np.bincount(theirs, minlength=labels.max() + 1)
    return Pool(members[np.argsort(theirs, kind="stable")], np.append(0, sizes.cumsum()))


@compiled(inline="always")
def pool_size(pool: Pool, label: int, same: bool) -> int:
    own = int(pool.starts[label + 1] - pool.starts[label])
    return own if same else len(pool.members) - own


@compiled(inline="always")
def pool_member(pool: Pool, label: int, same: bool, place: int) -> int:
    """`place` is below `pool_size`."""
    if same:
        place += pool.starts[label]
    elif place >= pool.starts[label]:
        place += pool.starts[label + 1] - pool.starts[label]
    return int(pool.members[place])
