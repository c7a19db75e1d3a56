"""Short vectors that stay in the processor's registers.

Numba vectorises a loop, but keeps its sums in memory unless their number is known when it compiles. A sparse product
spends its time on just such sums. LLVM turns these vectors into whichever instructions the processor has.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

from evenhop.support.compiling import operation

HAS_WIDE_REGISTERS = "+avx512f" in get_host_cpu_features()
"""Without AVX-512, a few sums of 64 lanes would not fit in the registers."""
_INT32 = ir.IntType(32)


class Lanes(numba.types.Type):
    """`count` numbers in single precision."""

    def __init__(self, count: int) -> None:
        self.count, self.vector = count, ir.VectorType(ir.FloatType(), count)
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)  # type: ignore[no-untyped-call]


@operation
def zeros(_: Any, count: Any) -> Any:
    """`count` must be a constant."""
    kind = Lanes(count.literal_value)
    return kind(count), lambda *_: ir.Constant(kind.vector, None)


@operation
def add_scaled(_: Any, total: Any, factor: Any, values: Any) -> Any:
    """total + factor × values"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(_repeated(builder, arguments[1], total.count), arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return total(total, numba.float32, total), generate


@operation
def load(_: Any, like: Any, array: Any, start: Any, count: Any) -> Any:
    """Up to `count` elements of a contiguous array, from the flat index `start`. The other lanes are 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _place(context, builder, like, array, *arguments[1:])
        given = [address, _INT32(4), mask, ir.Constant(like.vector, None)]
        return _call(builder, f"llvm.masked.load.v{like.count}f32.p0", like.vector, given)

    return like(like, array, numba.int64, numba.int64), generate


@operation
def store(_: Any, values: Any, array: Any, start: Any, count: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _place(context, builder, values, array, *arguments[1:])
        _call(
            builder, f"llvm.masked.store.v{values.count}f32.p0", ir.VoidType(), [arguments[0], address, _INT32(4), mask]
        )
        return context.get_dummy_value()

    return numba.void(values, array, numba.int64, numba.int64), generate


def _repeated(builder: Any, value: Any, count: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(blank, value, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT32, count), None))


def _place(context: Any, builder: Any, lanes: Lanes, kind: Any, array: Any, start: Any, count: Any) -> tuple[Any, Any]:
    """The address, and which lanes are in use."""
    data = context.make_array(kind)(context, builder, array).data
    positions = ir.Constant(ir.VectorType(_INT32, lanes.count), list(range(lanes.count)))
    mask = builder.icmp_signed("<", positions, _repeated(builder, builder.trunc(count, _INT32), lanes.count))
    return builder.bitcast(builder.gep(data, [start]), lanes.vector.as_pointer()), mask


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
