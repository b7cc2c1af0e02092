"""Compilation with Numba, cached on disk."""

from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar, cast

import numba

from acres_ros.core.files import cache_folder, code_digest

Function = TypeVar("Function", bound=Callable[..., Any])
_CALLS_BEFORE_PINNING = 200


def _compile(function: Function, allocates: bool, inline: bool = False) -> Function:
    # Numba's own cache notices a change only in the function's file, so the folder is named for its imports too.
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "compiled" / code_digest(function.__module__))
    options = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(_nrt=allocates, forceinline=inline, **options)(function))
    finally:
        numba.config.CACHE_DIR = usual


def compiled(function: Function) -> Function:
    """Compiles on first use, with no reference counting, so the function cannot make arrays.

    Fast-math stays off: a rule gives the same bits alone in a node as inside the batch loop.
    """
    return _compile(function, allocates=False, inline=True)


def compiled_apart(function: Function) -> Function:
    """As `compiled`, but never copied into its callers: for a large function, or one that a hot loop seldom calls."""
    return _compile(function, allocates=False)


def compiled_allocating(function: Function) -> Function:
    """As `compiled`, for a function that makes arrays or calls one that does."""
    return _compile(function, allocates=True)


def pinned(function: Function) -> Function:
    """For a hot call whose arguments keep the types of its first, which nothing checks.

    Numba takes some 20 microseconds a call to find the types in a tuple of records. Finding them for
    good takes milliseconds, so the first calls go the usual way.
    """
    entries: list[Callable[..., Any]] = []
    calls = count()

    def call(*arguments: Any) -> Any:
        if not entries:
            if next(calls) < _CALLS_BEFORE_PINNING:
                return function(*arguments)
            entries.append(cast(Any, function).compile(tuple(map(numba.typeof, arguments))))
        return entries[0](*arguments)

    return cast(Function, call)
