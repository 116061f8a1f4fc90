"""How Numba kernels are compiled and spread over the cores."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

CORES: int = numba.config.NUMBA_NUM_THREADS


def kernel(function: F, **options: Any) -> F:
    """Compile a function on first use, without the GIL, and with NaN for 0 / 0 as in NumPy."""
    options = {"nogil": True, "error_model": "numpy", "forceinline": True} | options
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled.enable_caching()
    return cast(F, compiled)


def bare_kernel(function: F) -> F:
    """Compile a kernel that makes no array, and so need not count references to any."""
    return kernel(function, _nrt=False)


def hot_loop(function: F) -> F:
    """Compile a bare kernel without inlining it, so that it has the registers to itself."""
    return kernel(function, _nrt=False, forceinline=False)


def summing_kernel(function: F) -> F:
    """Compile a kernel that may add in any order, so that its sums use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def in_parallel(work: Callable[[T], R], items: Collection[T], threads: bool = True) -> list[R]:
    """Apply `work` to each item on threads, which unlike Numba's parallel layer survive a fork."""
    if len(items) <= 1 or not threads:
        return list(map(work, items))
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))


def batches(length: int, size: int) -> list[slice]:
    """Cut this many items into consecutive slices of at most `size`."""
    return [slice(start, start + size) for start in range(0, length, size)]
