"""What we change in Numba's compiler, so that a first run compiles less and a later one loads less.

Numba treats every function as a program of its own: it optimises it, makes machine code and a wrapper for Python, and
writes all that to disk. A mission has two hundred small rules, and most of them are needed only within their callers.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from acres_ros.core.files import cache_folder, code_digest, digest
from acres_ros.core.record_arguments import taking_records_directly

OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _Unfinished(JITCodeLibrary):
    """Code that is linked into its callers, and is optimised and assembled only there."""

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        state, context = self.state, self.state.targetctx
        state.library, state.flags.no_compile = _Unfinished(context.codegen(), function.__qualname__), True
        # Numba knows a function by its entry point, so each gets a built-in method that nothing calls.
        part = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        context.insert_user_function(part.entry_point, part.fndesc, [part.library])
        return part


PART_OPTIONS = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": _PartCompiler}


class _WholeCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        with taking_records_directly():
            return super().compile_extra(function)


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own method first imports all that it could compile, which takes 0.3 s."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class CachedFunction(CPUDispatcher):
    """Numba's own cache notices a change only in the function's file. This one follows its imports and `modules`."""

    _cache: Any

    def __init__(self, function: Callable[..., Any], allocates: bool = False, modules: Iterable[str] = ()) -> None:
        super().__init__(function, targetoptions=OPTIONS | {"_nrt": allocates}, pipeline_class=_WholeCompiler)
        self._modules = [function.__module__, *modules]
        self._entries: dict[bytes, Callable[..., Any]] = {}

    def entry_for(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        """The machine code for the types of these arguments. It does not look at those that it is called with."""
        if (types := compute_fingerprint(arguments)) not in self._entries:
            self._entries[types] = self.compile(tuple(map(numba.typeof, arguments)))
        return self._entries[types]

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:  # Numba's folder for caches is one setting for all threads.
            if not isinstance(self._cache, _Cache):
                usual = numba.config.CACHE_DIR
                numba.config.CACHE_DIR = str(cache_folder() / "compiled" / digest(*map(code_digest, self._modules)))
                try:
                    self._cache = _Cache(self.py_func)
                finally:
                    numba.config.CACHE_DIR = usual
        return super().compile(signature)


class InlinedFunction(CachedFunction):
    """Python calls it as any other. Compiled code takes a copy of its unfinished code."""

    @cached_property
    def _part(self) -> Any:
        return numba.jit(**PART_OPTIONS)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_
