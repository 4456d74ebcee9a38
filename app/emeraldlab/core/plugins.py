"""Loads code that is not ours: users' tasks and models, and the libraries of optional extras."""

import hashlib
import importlib.util
import inspect
import linecache
import sys
from functools import lru_cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from emeraldlab.core.errors import UserError


def classes_in(module: ModuleType, base: type | tuple[type, ...]) -> list[Any]:
    """The subclasses of `base` that a `module` defines, in order."""
    classes = filter(inspect.isclass, vars(module).values())
    return [c for c in classes if issubclass(c, base) and c.__module__ == module.__name__]


def classes_in_file(path: Path, base: type | tuple[type, ...]) -> list[Any]:
    """The complete subclasses of `base` that a file defines."""
    found = classes_in(import_file(path), base)
    if complete := [member for member in found if not inspect.isabstract(member)]:
        return complete
    if found:
        missing = ", ".join(sorted(vars(found[0])["__abstractmethods__"]))
        raise UserError(f"{path}: {found[0].__name__} must define {missing}.")
    raise UserError(f"{path} defines no subclass of {_named(base)}.")


def installed_names(group: str) -> list[str]:
    places = [Path(place) for place in sys.path if Path(place).exists()]
    return list(_names_in(group, tuple((place, place.stat().st_mtime_ns) for place in places)))


@lru_cache(maxsize=16)
def _names_in(group: str, _places: object) -> tuple[str, ...]:
    """Reading every package's metadata takes as long as a fit, so it waits for an install."""
    return tuple(sorted(entry_points(group=group).names))


def installed_class(group: str, name: str, base: type | tuple[type, ...]) -> Any:
    """The class that an installed package offers under this name."""
    try:
        offered = entry_points(group=group)[name].load()
    except Exception as error:
        raise UserError(f"The installed plugin '{name}' failed to load: {error!r}") from error
    if not (inspect.isclass(offered) and issubclass(offered, base)):
        raise UserError(f"The installed plugin '{name}' is no {_named(base)}.")
    return offered


def is_ours(code: Any) -> bool:
    """Whether a class or function is built in, and not a user's."""
    # `functools.wraps` gives a user's function the `__module__` of ours.
    module = code.__globals__.get("__name__") if inspect.isfunction(code) else code.__module__
    return str(module).startswith("emeraldlab.")


def _named(base: type | tuple[type, ...]) -> str:
    kinds = base if isinstance(base, tuple) else (base,)
    return "emeraldlab." + " or ".join(kind.__name__ for kind in kinds)


def import_file(path: Path) -> ModuleType:
    if not (path := path.resolve()).is_file():
        raise UserError(f"There is no file {path}.")
    # Named by place and content, so that two studies' `task.py` never share a module.
    source = path.read_bytes()
    digest = hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    name = f"emeraldlab_plugin_{digest}"
    if name in sys.modules:
        return sys.modules[name]
    # Settings' descriptions are read from the source, which may have been edited since.
    linecache.checkcache(str(path))
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise UserError(f"{path} is not a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Python's cached bytecode misses an edit that keeps the file's size and second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise UserError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    return module


def from_extra(extra: str, module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        advice = f"In emeraldlab's folder, run: pip install '.[{extra}]'"
        raise UserError(f"This needs {module}. {advice}") from None
