"""Running a compiled kernel on PyTorch's own OpenMP team.

After each of PyTorch's steps, its threads spin for a while. A second pool would have to fight them for the cores. And
no thread of the team enters Python, since waiting for its lock takes longer than half of a small kernel.
"""

import ctypes
import hashlib
from functools import cache
from typing import Any, NamedTuple

import numba
import torch
from llvmlite import ir
from numba.core import cgutils

from evenhop.graph import Array
from evenhop.support.compiling import compiled, operation

_INT32, _NOTHING = ir.IntType(32), ir.VoidType()
_TASK = ir.FunctionType(_NOTHING, [cgutils.voidptr_t])
_START = ir.FunctionType(_NOTHING, [_TASK.as_pointer(), cgutils.voidptr_t, _INT32, _INT32])
_QUESTION = ir.FunctionType(_INT32, [])
_addresses: dict[tuple[Any, int], int] = {}
"""Of the machine code, by kernel and by the digest of its arguments' types."""


class Team(NamedTuple):
    """The addresses of three of OpenMP's functions."""

    start: int
    place: int
    size: int


@cache
def pytorchs_team() -> Team | None:
    """From the very library that PyTorch is linked to. None where it lacks them, as on Windows."""
    library = ctypes.CDLL(torch._C.__file__)
    if not hasattr(library, "GOMP_parallel"):
        return None
    functions = library.GOMP_parallel, library.omp_get_thread_num, library.omp_get_num_threads
    return Team(*(int(ctypes.cast(each, ctypes.c_void_p).value or 0) for each in functions))


def run_on_team(team: Team, kernel: Any, bounds: Array, arguments: tuple[Any, ...]) -> None:
    """Calls `kernel(first, last, *arguments)` for each run between the `bounds`. A thread always gets the same runs."""
    if (address := _addresses.get((kernel, _digest_of_types(arguments)))) is None:
        types = numba.typeof(arguments)
        signature = (numba.int64, numba.int64, *types)
        kernel.compile(signature)
        made = kernel.overloads[signature]
        address = _addresses[kernel, _digest(types)] = made.library.get_pointer_to_function(made.fndesc.llvm_func_name)
    # With fewer than PyTorch's threads, OpenMP would end the others.
    if _start(*team, address, torch.get_num_threads(), bounds, arguments):
        raise RuntimeError(f"The kernel {kernel.__name__} failed. It may have run out of memory.")


def _digest(types: Any) -> int:
    return int.from_bytes(hashlib.sha256(repr(types.name).encode()).digest()[:7], "big")


@operation
def _digest_when_compiled(_: Any, arguments: Any) -> Any:
    return numba.int64(arguments), lambda context, *_: context.get_constant(numba.int64, _digest(arguments))


@compiled()
def _digest_of_types(arguments: Any) -> int:
    """Numba's dispatcher finds the types far faster than `numba.typeof` does."""
    digest: int = _digest_when_compiled(arguments)
    return digest


@operation
def _in_parallel(_: Any, start: Any, threads: Any, shared: Any) -> Any:
    """Has each thread take its runs, and gives whether any of them raised an error. `shared` is as in `_start`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, threads, given = values
        slot = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, [given, cgutils.false_bit]))
        task = _task(context, builder.module, slot.type, shared)
        function, address = builder.inttoptr(start, _START.as_pointer()), builder.bitcast(slot, cgutils.voidptr_t)
        builder.call(function, [task, address, builder.trunc(threads, _INT32), _INT32(0)])
        return builder.load(cgutils.gep_inbounds(builder, slot, 0, 1))

    return numba.boolean(start, threads, shared), generate


def _task(context: Any, module: Any, slot_type: Any, shared: Any) -> Any:
    """The function that each thread runs. Its slot holds `shared`, and then a flag for failure."""
    task = ir.Function(module, _TASK, module.get_unique_name("task"))
    task.linkage = "internal"
    builder = ir.IRBuilder(task.append_basic_block())
    slot = builder.bitcast(task.args[0], slot_type)
    *questions, kernel, bounds, runs, arguments = cgutils.unpack_tuple(
        builder, builder.load(cgutils.gep_inbounds(builder, slot, 0, 0))
    )
    place, size = (
        builder.sext(builder.call(builder.inttoptr(each, _QUESTION.as_pointer()), []), runs.type) for each in questions
    )
    types = (numba.int64, numba.int64, *shared[-1])
    kernel = builder.inttoptr(kernel, context.call_conv.get_function_type(numba.none, types).as_pointer())
    edges = context.make_array(shared[-3])(context, builder, bounds).data
    with cgutils.for_range_slice(builder, place, runs, size) as (run, _):
        ends = [builder.load(builder.gep(edges, [at])) for at in (run, builder.add(run, run.type(1)))]
        given = [*ends, *cgutils.unpack_tuple(builder, arguments)]
        status, _ = context.call_conv.call_function(builder, kernel, numba.none, types, given)
        with builder.if_then(status.is_error):
            builder.store(cgutils.true_bit, cgutils.gep_inbounds(builder, slot, 0, 1))
    builder.ret_void()
    return task


@compiled(nogil=True)
def _start(start: int, place: int, size: int, kernel: int, threads: int, bounds: Array, arguments: Any) -> bool:
    failed: bool = _in_parallel(start, threads, (place, size, kernel, bounds, len(bounds) - 1, arguments))
    return failed
