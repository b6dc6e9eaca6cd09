"""The one way to compile a loop."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba import extending, types

# An unsigned index spares the test for a negative one.
unsigned = np.uintp


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, with a cache on disk, and run without the GIL."""
    return _compile(function)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """Like ``kernel``, but sums may be reordered so that they vectorise. NaN stays NaN."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _bit_counter(typing_context: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


# For kernels: the number of ones in a 64-bit word, in one instruction.
count_bits: Any = extending.intrinsic(_bit_counter)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # NumPy's error model: division by zero gives infinity, with no check in the loop.
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        dispatcher = numba.njit(**options)(function)
    if hasattr(dispatcher, "compile"):  # which it lacks under NUMBA_DISABLE_JIT
        dispatcher.compile = _without_collection()(dispatcher.compile)
    return dispatcher


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes so many objects that looking for garbage takes an eighth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
