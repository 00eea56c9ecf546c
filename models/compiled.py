"""How numba kernels are compiled and where they are cached."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# The files whose constants are compiled into the kernels.
_CONSTANTS = ("forecast.py", "model.py", "../schemas/limits.py", "../schemas/mastery_event.py")


def compiled(function: Function, **options: Any) -> Function:
    """Compile a function on its first call. It releases the GIL, so threads can share the work."""
    before = numba.config.CACHE_DIR
    root = Path(before) if before else user_cache_path("mastery-tracker") / "kernels"
    # numba checks only a kernel's own file, and would keep one whose callees have changed.
    numba.config.CACHE_DIR = str(root / _digest(Path(inspect.getfile(function)).parent))
    try:
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, jit(function))
    finally:
        numba.config.CACHE_DIR = before


def in_place(function: Function) -> Function:
    """Compile a function that allocates nothing, and so need not count references to arrays."""
    return compiled(function, _nrt=False, no_cfunc_wrapper=True)


def inner(function: Function, **options: Any) -> Function:
    """Like `in_place`, for a function that only kernels call. Python cannot call it.

    A wrapper that unpacks the whole state from Python takes longer to compile than most bodies.
    """
    return compiled(function, _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, **options)


def summing(function: Function) -> Function:
    """Like `inner`, but sums may be taken in any order, which lets them be vectorised."""
    return inner(function, fastmath={"reassoc", "contract"})


@cache
def _digest(folder: Path) -> str:
    """Hash the kernels in a folder, with the student models' that any of them may call."""
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    kernels = [source for source in sources if __name__.encode() in source]
    models = Path(__file__).parent
    constants = [models / name for name in _CONSTANTS]
    shared = [path.read_bytes() for path in sorted(models.glob("kernels/*.py")) + constants]
    return hashlib.sha256(b"".join(kernels + shared)).hexdigest()[:16]
