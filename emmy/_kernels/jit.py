"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, and cache on disk.

    Kernels release the GIL and start no threads of their own, so they are safe in the caller's
    threads and forked workers, and sum in the same order however many there are. Sums may be
    reassociated, which lets them use vector registers; NaN keeps its meaning.
    """
    options = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the package folder nor the user's cache folder can be written
        return cast(F, numba.njit(**options)(function))
