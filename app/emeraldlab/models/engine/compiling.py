"""Compiles a plain function with all that it calls, around the traps of numba's disk cache.

numba notices a change only in the cached function's own file, and fails where nothing is writable.
So each entry point is cached in a folder of its own, named by a digest of all the code and all the
constants that it can reach.
"""

import dis
import gc
import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from emeraldlab.core.plugins import is_ours
from emeraldlab.models.engine import primitives

PACKAGE = Path(__file__).parent
# Reordering sums lets loops use vector instructions. Infinities and NaNs keep their meaning.
FAST = {"reassoc", "contract", "arcp", "nsz"}
LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}

_helpers: dict[str, Any] = {}


class Kernel(NamedTuple):
    run: Callable[..., Any]
    address: Any
    """What `primitives.call` takes."""


def is_wanted() -> bool:
    return os.environ.get("EMERALDLAB_COMPILE") != "0" and not os.environ.get("NUMBA_DISABLE_JIT")


def exact(function: Any) -> Any:
    """Marks arithmetic that must round as Python's does."""
    function.is_exact = True
    return function


def plain(function: Any, bindings: Mapping[str, Any]) -> Kernel:
    """The function with some of its module's names given other values."""
    names = dict(function.__globals__)
    for name, value in function.__globals__.items():
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            names[name] = FunctionType(value.__code__, names)
            vars(names[name]).update(vars(value))
    names.update(bindings)
    return Kernel(names[function.__name__], names[function.__name__])


def compiled(
    function: Any, examples: tuple[Any, ...], bindings: Mapping[str, Any], *, counted: bool = False
) -> Kernel:
    """As machine code, for arguments like the examples. It can allocate only if `counted`."""
    import numba

    from emeraldlab.models.engine import intrinsics

    linker = _Linker(counted)
    copy, digest = linker.copy(plain(function, bindings).run)
    folder, is_inner = cache_folder(), any(isinstance(x, primitives.Lines) for x in examples)
    options = linker.options(function) | {"no_cpython_wrapper": is_inner, "cache": bool(folder)}
    # numba reads this setting as it decorates, and another thread may be compiling too.
    with numba.core.compiler_lock.global_compiler_lock:
        usual = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder / digest) if folder else usual
        try:
            entry = numba.njit(copy, pipeline_class=intrinsics.Entry, **options)
        finally:
            numba.config.CACHE_DIR = usual
    # Compiling makes millions of small objects, which are slow to collect as it goes.
    collects = gc.isenabled()
    gc.disable()
    try:
        entry.compile(tuple(map(intrinsics.type_of, examples)))
    except OSError:
        # A full disk only keeps the code from being saved.
        if not entry.overloads:
            raise
    finally:
        if collects:
            gc.enable()
    entry.disable_compile()
    [result] = entry.overloads.values()
    return Kernel(entry, result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


class _Linker:
    """Copies functions, with the functions that they name replaced by compiled ones."""

    def __init__(self, counted: bool) -> None:
        self.counted = counted
        self.open: set[Any] = set()

    def options(self, function: Any) -> dict[str, Any]:
        return {
            "fastmath": set() if hasattr(function, "is_exact") else FAST,
            "error_model": "numpy",
            "boundscheck": not is_ours(function),
            "no_cfunc_wrapper": True,
            "nogil": True,
            "_nrt": self.counted,
        }

    def copy(self, function: Any) -> tuple[Any, str]:
        code, names = function.__code__, dict(function.__globals__)
        used = sorted({step.argval for step in _steps(code) if step.opname == "LOAD_GLOBAL"})
        attributes = sorted({step.argval for step in _steps(code) if step.opcode in dis.hasname})
        self.open.add(function)
        linked = {name: self.link(names[name], attributes) for name in used if name in names}
        cells = [self.link(cell.cell_contents, attributes) for cell in function.__closure__ or ()]
        self.open.remove(function)
        keys = [key for _, key in (*linked.values(), *cells)]
        manner = [self.counted, is_ours(function), hasattr(function, "is_exact"), _own_source()]
        digest = _digest([_spelled(code), function.__defaults__, list(linked), keys, manner])
        names.update({name: value for name, (value, _) in linked.items()})
        # Cached code imports its functions' module, and the same code may come from another file.
        names["__name__"] = __name__
        closure = tuple(CellType(value) for value, _ in cells)
        copy = FunctionType(code, names, None, function.__defaults__, closure)
        # Machine code is linked by name, also when it was cached by another process.
        copy.__qualname__ = f"{code.co_name}_{digest}"
        return copy, digest

    def link(self, value: Any, attributes: list[str]) -> tuple[Any, str]:
        from emeraldlab.models.engine import intrinsics

        value = getattr(value, "py_func", value)
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if isinstance(value, np.ndarray):
            return value, _digest([value.dtype, value.shape, value.tobytes()])
        if not isinstance(value, FunctionType | ModuleType | type):
            return value, repr(value)
        if str(home).partition(".")[0] in LIBRARIES or hasattr(value, "_fields"):
            return value, repr([home, value.__name__, getattr(value, "_fields", ())])
        if home == primitives.__name__ and value is not primitives:
            return getattr(intrinsics, value.__name__), value.__name__
        if value in self.open:
            return value, "itself"
        if not isinstance(value, FunctionType):
            self.open.add(value)
            present = (name for name in attributes if hasattr(value, name))
            members = {name: self.link(getattr(value, name), attributes) for name in present}
            self.open.remove(value)
            stand_in = ModuleType(value.__name__)
            vars(stand_in).update({name: member for name, (member, _) in members.items()})
            return stand_in, _digest([(name, key) for name, (_, key) in members.items()])
        copy, digest = self.copy(value)
        # The place is part of the key here, so that a mistake is reported in the right file.
        key = f"{digest} {value.__code__.co_filename} {value.__code__.co_firstlineno}"
        if key not in _helpers:
            _helpers[key] = intrinsics.inlined(copy, self.options(value))
        return _helpers[key], digest


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from _instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


@cache
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opcode in dis.hasname]


def _spelled(code: Any) -> Any:
    if not isinstance(code, CodeType):
        return sorted(map(repr, code)) if isinstance(code, frozenset) else code
    return [code.co_code, code.co_names, code.co_varnames, *map(_spelled, code.co_consts)]


def _digest(parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@cache
def _own_source() -> str:
    files = ("compiling.py", "intrinsics.py", "job.py", "wide_numbers.py")
    return _digest([np.__version__, *((PACKAGE / name).read_bytes() for name in files)])


@cache
def cache_folder() -> Path | None:
    """The first writable place for compiled code. With none, each process compiles anew."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for place in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), PACKAGE / "__pycache__", home)):
        folder = Path(str(place)) / "emeraldlab"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None
