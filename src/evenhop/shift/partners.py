"""Drawing a partner for a new edge: of a node's own class, or of any other."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from evenhop.graph import Array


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


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading an element. On a large graph, rewiring is mostly waiting for one random read after another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, int32 = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


@numba.njit(cache=True, inline="always")
def pool_size(pool: Pool, label: int, same: bool) -> int:
    own = int(pool.starts[label + 1] - pool.starts[label])
    return own if same else len(pool.members) - own


@numba.njit(cache=True, inline="always")
def pool_member(pool: Pool, label: int, same: bool, place: int) -> int:
    """`place` is below `pool_size`."""
    if same:
        place += pool.starts[label]
    elif place >= pool.starts[label]:
        place += pool.starts[label + 1] - pool.starts[label]
    return int(pool.members[place])
