"""Compilation with Numba, cached on disk."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload_method, register_jitable

from acres_ros.core.compiler import PART_OPTIONS, CachedFunction, InlinedFunction

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles on first use, with no reference counting, so the function cannot make arrays.

    Fast-math stays off: a rule gives the same bits alone in a node as inside the batch loop.
    """
    return cast(Function, InlinedFunction(function))


def compiled_apart(function: Function) -> Function:
    """As `compiled`, but never copied into its callers: for a large function, or one that a hot loop seldom calls."""
    return cast(Function, CachedFunction(function))


def compiled_allocating(function: Function) -> Function:
    """As `compiled`, for a function that makes arrays or calls one that does."""
    return cast(Function, CachedFunction(function, allocates=True))


def pinned(function: Function) -> Function:
    """For a hot call whose arguments keep the types of its first, which nothing checks.

    Numba takes up to 100 microseconds a call to find the types in a tuple of records.
    """
    entry: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or cast(CachedFunction, function).entry_for(arguments)
        return entry(*arguments)

    return cast(Function, call)


@cache
def _teach_numba(name: str) -> None:
    def choose(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, name).py_func

    overload_method(numba.types.BaseNamedTuple, name, inline="always", strict=False, jit_options=PART_OPTIONS)(choose)


def compiled_method(function: Function) -> Function:
    """For a method of a NamedTuple. Numba cannot call a Protocol, so it chooses the method by the tuple's class."""
    _teach_numba(function.__name__)
    return compiled_apart(function)


def generic(function: Function) -> Function:
    """For a function that calls the methods of whatever it is given. It stays Python, and compiled code may call it."""
    return cast(Function, register_jitable(**PART_OPTIONS)(function))


@cache
def specialised(function: Function, *classes: type) -> Function:
    """A generic function compiled for the methods of these classes. Its cache follows their code too."""
    return cast(Function, CachedFunction(function, modules=[each.__module__ for each in classes]))


class Stage:
    """One stage of a step, such as a driver or a judge.

    A stage that is written in Python overrides its methods. Any other sets `compiled` to a NamedTuple of its settings
    and its state, which has the same methods as `compiled_method`s.
    """

    compiled: Any = None

    @cached_property
    def _methods(self) -> dict[str, Callable[..., Any]]:
        members = vars(type(self.compiled)).items()
        return {name: pinned(member) for name, member in members if numba.extending.is_jitted(member)}

    def call_compiled(self, method: str, *arguments: Any) -> Any:
        return self._methods[method](self.compiled, *arguments)
