"""The decorators behind every compiled loop.

Compiled loops allocate nothing: callers pass in the buffers. That lets numba leave out reference
counting, which would otherwise cost as much as the arithmetic in a short loop, and it compiles sooner.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, config, event
from numba.extending import register_jitable

from .files import cache_folder
from .progress import announce
from .version import code_version

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls, on first use, and keep it on disk. It runs without the GIL."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    # numba reads its cache folder when a cache is made; the user's own functions keep theirs.
    settings: Any = config
    theirs, settings.CACHE_DIR = settings.CACHE_DIR, _machine_code_folder()
    with suppress(RuntimeError):  # no folder can be written to, so every process compiles
        dispatcher._cache = _DisposableCache(function)
    settings.CACHE_DIR = theirs
    return dispatcher


def subroutine(function: Function) -> Function:
    """Let compiled loops call `function`. Called from Python, it stays plain Python."""
    return _register(function, fastmath=False, forceinline=False)


def inlined(function: Function) -> Function:
    """A `subroutine` so short that calling it would cost more than running it."""
    return _register(function, forceinline=True)


def vectorised(function: Function) -> Function:
    """A `subroutine` that may reorder sums and fuse products, as vector instructions need."""
    return _register(function, fastmath={"reassoc", "contract", "nsz"}, forceinline=False)


def _register(function: Function, **options: Any) -> Function:
    return cast(Function, cast(Any, register_jitable)(**_OPTIONS, **options)(function))


@functools.cache
def _machine_code_folder() -> str:
    """A folder named for all compiled sources: numba alone misses an edit to a callee in another file."""
    return str(cache_folder() / "compiled" / code_version("compiler import"))


class _DisposableCache(caching.FunctionCache):
    """A damaged file or a full disk costs a compilation, not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba would first import all that it can compile, and its allocator, which these loops do not call.
            return self._load_overload(sig, target_context)
        except Exception:  # bad bytes can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _CompileNotice(event.Listener):
    """Says once, and only when the cache cannot serve, that kbars is compiling."""

    given = False

    def on_start(self, event: Any) -> None:
        dispatcher = event.data["dispatcher"]
        if not self.given and dispatcher.py_func.__module__.startswith("kbars."):
            self.given = True
            how_often = "once for each kind of job"
            if not isinstance(dispatcher._cache, _DisposableCache):
                how_often = "on every run, until KBARS_CACHE_DIR names a folder that can be written to"
            announce(f"kbars is compiling its loops for this machine. This takes some seconds, {how_often}.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
