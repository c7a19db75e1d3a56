"""Compiling a function with Numba, wherever evenhop is installed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with the machine code kept on disk where there is a place for it."""

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:
            # Numba can write neither beside the source nor in the home folder, so each process compiles anew.
            return cast(Function, numba.njit(**options)(function))

    return decorate


def operation(typed: Callable[..., Any]) -> Callable[..., Any]:
    """For use in compiled code. `typed` gets the arguments' types, and gives a signature and what writes its LLVM."""
    made: Callable[..., Any] = intrinsic(prefer_literal=True)(typed)
    return made
